--- A private temporary folder: `local folder <close> = scratch.new()`.
local files = require("keyon.files")
local lfs = require("lfs")
local native = require("keyon.native")

local scratch = {}

---@class keyon.Scratch
---@field path string
local Scratch = {}
Scratch.__index = Scratch

---@param path string
local function remove(path)
  if lfs.symlinkattributes(path, "mode") == "directory" then
    for _, name in ipairs(files.list(path) or {}) do
      remove(path .. "/" .. name)
    end
  end
  os.remove(path)
end

--- Removes the folder and all that is in it.
function Scratch:close()
  remove(self.path)
end
Scratch.__close = Scratch.close

--- Writes a file, and any folders on the way to it.
---@param name string
---@param bytes string
---@return string path
function Scratch:write(name, bytes)
  for slash in name:gmatch("()/") do
    lfs.mkdir(self.path .. "/" .. name:sub(1, slash --[[@as integer]]))
  end
  local file = assert(io.open(self.path .. "/" .. name, "wb"))
  assert(file:write(bytes))
  assert(file:close())
  return self.path .. "/" .. name
end

---@return keyon.Scratch
function scratch.new()
  local pattern = (os.getenv("TMPDIR") or "/tmp") .. "/keyon-XXXXXX"
  return setmetatable({ path = native.make_unique_folder(pattern) }, Scratch)
end

return scratch
