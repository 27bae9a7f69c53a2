--- The keyon library. Each part loads when it is first used.
local native = require("keyon.native")

--- Finds the library's own modules, and those that plugins bring.
---@param name string
---@return function|string|nil loader
---@return string? path
local function search(name)
  local inner = name:match("^keyon%.(.+)$")
  if not inner then
    return nil
  end
  local compiled = inner:match("^modules%.([%w_]+)$")
  if compiled then
    local path = ("%s/modules/%s.so"):format(native.home, compiled)
    local loader, message = package.loadlib(path, "luaopen_keyon_modules_" .. compiled)
    return loader or message, path
  end
  local base = native.home .. "/scripts/keyon/" .. inner:gsub("%.", "/")
  local plugin, rest = inner:match("^plugins%.([^.]+)(.*)$")
  if plugin then
    local folder = require("keyon.plugins").folder(plugin)
    if not folder then
      return ("no plugin named '%s'"):format(plugin)
    end
    base = folder .. "/lua" .. rest:gsub("%.", "/")
  end
  for _, path in ipairs({ base .. ".lua", base .. "/init.lua" }) do
    local file <close> = io.open(path)
    if file then
      return assert(loadfile(path, "t")), path
    end
  end
  return ("no file '%s.lua'"):format(base)
end
table.insert(package.searchers, 2, search)

---@class keyon
---@field machine fun(settings?: keyon.MachineSettings): keyon.Machine
---@field plugin fun(name: string): keyon.Plugin
---@field files keyon.files
---@field [string] any
local keyon = {
  version = native.version,
  --- The folder with the demo piece.
  demo = native.home .. "/demo",
  crc32 = native.crc32,
  inflate = native.inflate,
}

--- The module behind each name, and the field of it if the name is not the whole module.
---@type table<string, string[]>
local parts = {
  machine = { "keyon.machine", "new" },
  plugin = { "keyon.plugins", "get" },
  files = { "keyon.files" },
  explore = { "keyon.explore", "run" },
  open = { "keyon.album", "open" },
  start = { "keyon.album", "start" },
  length = { "keyon.timing", "of" },
  render = { "keyon.render", "batch" },
  audio = { "keyon.audio" },
  record = { "keyon.recording", "start" },
}

---@class keyon.Take
local Take = native.Take

--- Writes the take to an audio file, replacing any that is there.
---@param path string
---@return true? saved
---@return string? message
function Take:save(path)
  return require("keyon.audio").save(path, self:pcm(), self:format())
end

return setmetatable(keyon, {
  __index = function(_, name)
    local part = parts[name]
    if part then
      local module = require(part[1])
      keyon[name] = part[2] and module[part[2]] or module
      return keyon[name]
    end
  end,
})
