--- Files that appear under their names only when they are whole. Every message starts with the path.
local files = require("keyon.files")
local lfs = require("lfs")
local native = require("keyon.native")

local output = {}

---@class keyon.Output
---@field path string the name that it is to get
---@field file file*
---@field draft? string leads to the file until it is published; a pipe or a device has none
---@field force? boolean
---@field hideout? string a private folder beside `path`, if one has been needed
local Output = {}
Output.__index = Output

local EEXIST = 17

--- Whether writing to the path feeds a pipe or a device, and makes no file.
---@param path string
---@return boolean
function output.is_stream(path)
  local mode = lfs.attributes(path, "mode")
  local is_descriptor = path == "-" or path == "/dev/stdout" or path:find("^/dev/fd/") ~= nil
  return is_descriptor or mode == "named pipe" or mode == "char device"
end

---@param path string
---@return boolean
function output.exists(path)
  local mode = lfs.symlinkattributes(path, "mode")
  return (mode == "file" or mode == "link") and not output.is_stream(path)
end

---@param folder string
---@return true? made
---@return string? reason
local function make_folders(folder)
  if not lfs.attributes(folder, "mode") and folder ~= "." then
    local made, reason = make_folders(files.folder(folder))
    if made then
      made, reason = lfs.mkdir(folder)
    end
    -- Another thread may have made it meanwhile.
    if not made and not lfs.attributes(folder, "mode") then
      return nil, reason
    end
  end
  return true
end

---@param reason string? as Lua's library gives it, perhaps after a path
---@return nil
---@return string message
function Output:fail(reason)
  return nil, ("%s: %s"):format(self.path, (tostring(reason):gsub("^.*: ", "")))
end

---@return string? path in the hideout
---@return string? reason
function Output:hide()
  local made, folder = pcall(native.make_unique_folder, files.folder(self.path) .. "/.keyon-XXXXXX")
  if not made then
    return nil, folder
  end
  self.hideout = folder
  return folder .. "/draft"
end

--- Gives the file its name.
---@return true? published
---@return string? message
function Output:publish()
  local done, reason = self.file:flush()
  if not done then
    return self:fail(reason)
  elseif not self.draft then
    return true
  end
  local linked, refusal, code = native.link(self.draft, self.path)
  if linked then
    return true
  elseif not self.force and (code == EEXIST or output.exists(self.path)) then
    return self:fail("it exists already; --force replaces it")
  end
  -- It replaces a file, or the file system has no links.
  local named = self.hideout and self.draft
  if not named then
    named, refusal = self:hide()
    if named then
      linked, refusal = native.link(self.draft, named)
      named = linked and named
    end
  end
  if named then
    linked, refusal = os.rename(named, self.path)
  end
  if not linked then
    return self:fail(refusal)
  end
  return true
end

--- Discards the file unless it has been published.
function Output:close()
  if io.type(self.file) == "file" and self.file ~= io.stdout then
    self.file:close()
  end
  if self.hideout then
    os.remove(self.hideout .. "/draft")
    os.remove(self.hideout)
  end
end
Output.__close = Output.close

--- Starts a file, and makes any folders on the way to it. "-" is standard output.
---@param path string
---@param force? boolean lets it replace a file
---@return keyon.Output? output
---@return string? message
function output.open(path, force)
  local self = setmetatable({ path = path, force = force }, Output)
  local file, reason
  if path == "-" then
    file = io.stdout
  elseif output.is_stream(path) then
    file, reason = io.open(path, "ab")
  elseif lfs.symlinkattributes(path, "mode") and not output.exists(path) then
    reason = "it exists, and is not a plain file"
  else
    local made, refusal = make_folders(files.folder(path))
    if not made then
      return self:fail(refusal)
    end
    file, self.draft = native.open_unnamed(files.folder(path))
    if not file then
      self.draft, reason = self:hide()
      if self.draft then
        file, reason = io.open(self.draft, "w+b")
      end
    end
  end
  if not file then
    self:close()
    return self:fail(reason)
  end
  self.file = file
  return self
end

--- Writes a whole file.
---@param path string
---@param bytes string
---@param force? boolean
---@return true? written
---@return string? message
function output.write(path, bytes, force)
  local out <close>, message = output.open(path, force)
  if not out then
    return nil, message
  end
  local written, reason = out.file:write(bytes)
  if not written then
    return out:fail(reason)
  end
  return out:publish()
end

return output
