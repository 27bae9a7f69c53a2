--- Finds and loads plugins: those on KEYON_PLUGIN_PATH first, then those beside the host.
local files = require("keyon.files")
local native = require("keyon.native")

local plugins = {}

---@type string[]?
local names
---@type table<string, string> the library of each name
local libraries = {}
---@type table<string, keyon.Plugin> by path
local loaded = {}

--- A plugin is NAME.so, or a folder NAME that holds NAME.so and perhaps lua/ and vectors/.
---@param folder string
---@param found string[]
local function survey(folder, found)
  for _, entry in ipairs(files.list(folder) or {}) do
    local name = entry:match("^([%w_-]+)%.so$")
    local path = name and folder .. "/" .. entry or ("%s/%s/%s.so"):format(folder, entry, entry)
    name = name or entry
    if not libraries[name] and files.kind(path) == "file" then
      libraries[name] = path
      found[#found + 1] = name
    end
  end
end

---@return string[]
function plugins.names()
  if not names then
    names = {}
    for folder in (os.getenv("KEYON_PLUGIN_PATH") or ""):gmatch("[^:]+") do
      survey(folder, names)
    end
    survey(native.home .. "/plugins", names)
  end
  return names
end

--- The plugin's own folder, if it has one.
---@param name string
---@return string?
function plugins.folder(name)
  plugins.names()
  local folder = libraries[name] and files.folder(libraries[name])
  return folder and files.name(folder) == name and folder or nil
end

---@param name string
---@return boolean
function plugins.is_path(name)
  return name:find("/", 1, true) ~= nil or files.extension(name) == "so"
end

---@param name string a name or a path
---@return keyon.Plugin? plugin
---@return string? message
function plugins.load(name)
  local known = table.concat(plugins.names(), ", ")
  local path = libraries[name]
  if plugins.is_path(name) then
    path = name:find("/", 1, true) and name or "./" .. name
  elseif not path then
    return nil, ('there is no plugin or device named "%s"; the plugins are %s'):format(name, known)
  end
  if not loaded[path] then
    local plugin, message = native.load_plugin(path)
    if not plugin then
      return nil, ("%s: cannot load the plugin: %s"):format(path, message)
    end
    plugin.path = path
    loaded[path] = plugin
  end
  return loaded[path]
end

--- As `load`, but raises the error.
---@param name string
---@return keyon.Plugin
function plugins.get(name)
  local plugin, message = plugins.load(name)
  return plugin or error(message, 2)
end

---@param plugin keyon.Plugin?
---@param field "name"|"provides"
---@param value string
---@return keyon.Class?
local function class_with(plugin, field, value)
  for _, class in ipairs(plugin and plugin.classes or {}) do
    if class[field] == value then
      return class
    end
  end
end

--- The device class with that name, or else the first of the plugin with that name or path.
---@param name string
---@param interface? string what the class must provide
---@return keyon.Class? class
---@return string? message
function plugins.class(name, interface)
  local plugin, message = plugins.load(name)
  local class = class_with(plugin, "name", name)
  if plugin then
    class = class or interface and class_with(plugin, "provides", interface) or plugin.classes[1]
    message = ("%s: the plugin has no device"):format(plugin.path)
  elseif not libraries[name] and not plugins.is_path(name) then
    for _, other in ipairs(plugins.names()) do
      class = class or class_with(plugins.load(other), "name", name)
    end
  end
  if not class then
    return nil, message
  elseif interface and class.provides ~= interface then
    return nil, ("%s provides %s, not %s"):format(name, class.provides, interface)
  end
  return class
end

--- What the plugins' Lua modules register, in the order of the plugins.
---@return keyon.Manifest[]
function plugins.manifests()
  local manifests = {}
  for _, name in ipairs(plugins.names()) do
    local folder = plugins.folder(name)
    if folder and files.kind(folder .. "/lua/init.lua") then
      manifests[#manifests + 1] = require("keyon.plugins." .. name)
    end
  end
  return manifests
end

--- What the plugin with an interface's name says of that chip.
---@param interface string
---@return keyon.Chip?
function plugins.chip(interface)
  local folder = plugins.folder(interface)
  local manifest = folder
    and files.kind(folder .. "/lua/init.lua")
    and require("keyon.plugins." .. interface)
  local module = manifest and manifest.chip
  return module and require(module) or nil
end

return plugins
