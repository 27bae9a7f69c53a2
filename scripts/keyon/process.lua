--- Runs other programs, with no shell between.
local files = require("keyon.files")
local native = require("keyon.native")
local scratch = require("keyon.scratch")

local process = {}

---@class keyon.Ended
---@field status integer the exit status, or 128 plus a signal's number
---@field cpu_seconds number
---@field stdout string
---@field stderr string

--- Waits for the program to end.
---@param arguments string[] the program first
---@return keyon.Ended
function process.run(arguments)
  local folder <close> = scratch.new()
  local ended = native.spawn(arguments, folder.path .. "/out", folder.path .. "/err")
  ended.stdout = assert(files.read(folder.path .. "/out"))
  ended.stderr = assert(files.read(folder.path .. "/err"))
  return ended
end

--- The path of the keyon program, when that is what runs this script.
process.program = require("lfs").symlinkattributes("/proc/self/exe", "target")

--- Runs the keyon program again.
---@param ... string
---@return keyon.Ended
function process.keyon(...)
  return process.run({ process.program, ... })
end

return process
