--- Makes machines, and chooses the plugin and the options for each of their devices.
local native = require("keyon.native")
local plugins = require("keyon.plugins")

local machines = {}

--- What the command line asks of every machine. It outranks a script's own choices.
---@type keyon.Choices
machines.overrides = { use = {}, set = {} }

--- While keyon.explore runs a scenario: the machines that it has made, which are quiet.
---@type keyon.Machine[]?
machines.explored = nil

--- Is told of each new machine, so that the command line can record them all.
---@type fun(machine: keyon.Machine)?
machines.on_machine = nil

--- Gets a new device, and those of its options that are not the defaults.
---@alias keyon.Observer fun(device: keyon.Device, options: table<string, string>)

--- What a machine's Lua side keeps.
---@class keyon.MachineFields
---@field use table<string, string>
---@field set table<string, keyon.Options>
---@field devices keyon.Device[]
---@field observers keyon.Observer[]

---@class keyon.Machine
local Machine = native.Machine

--- Why a device has no such option or value, or nil if it has.
---@param class keyon.Class
---@param name string
---@param value string
---@return string? message
---@return boolean? unknown whether it is the name that is wrong
function machines.refuse_option(class, name, value)
  local names = {}
  for index, option in ipairs(class.options) do
    names[index] = option.name
    if option.name == name then
      local choices = option.choices
      if
        choices
        and (value:find("|") or not ("|" .. choices .. "|"):find("|" .. value .. "|", 1, true))
      then
        return ('%s.%s cannot be "%s"; it takes %s'):format(
          class.name,
          name,
          value,
          (choices:gsub("|", ", "))
        )
      end
      return nil
    end
  end
  local known = #names > 0 and "its options are " .. table.concat(names, ", ") or "it has none"
  return ('%s has no option "%s"; %s'):format(class.name, name, known), true
end

--- Adds options that were chosen for other plugins to `choices`, as far as its own have them.
---@param choices keyon.Choices
---@param set table<string, keyon.Options>
---@return keyon.Choices choices
function machines.inherit(choices, set)
  for device, options in pairs(set) do
    local class, own = plugins.class(choices.use[device] or device), choices.set[device] or {}
    for name, value in pairs(options) do
      if
        own[name] == nil and not (class and machines.refuse_option(class, name, tostring(value)))
      then
        own[name], choices.set[device] = value, own
      end
    end
  end
  return choices
end

--- The value of each of the class's options. A stand-in may lack those of the device it replaces.
---@param machine keyon.Machine
---@param class keyon.Class
---@param given keyon.Options
---@return string[]? values
---@return string? message
local function option_values(machine, class, given)
  local layers = { given }
  for _, set in ipairs({ native.fields_of(machine).set, machines.overrides.set }) do
    layers[#layers + 1] = set[class.provides]
    layers[#layers + 1] = set[class.name]
  end
  local chosen = {}
  for _, layer in ipairs(layers) do
    for name, value in pairs(layer) do
      chosen[name] = tostring(math.type(value) and math.tointeger(value) or value)
    end
  end
  for name, value in pairs(chosen) do
    local message, unknown = machines.refuse_option(class, name, value)
    if unknown and class.name ~= class.provides then
      machine:warn(('%s has no option "%s", so it is dropped'):format(class.name, name))
    elseif message then
      return nil, message
    end
  end
  local values = {}
  for index, option in ipairs(class.options) do
    values[index] = chosen[option.name] or option.default
  end
  return values
end

---@param machine keyon.Machine
---@param name string
---@param options keyon.Options
---@param waiting table<string, true> the devices that wait for this one, to catch a circle
---@return keyon.Device? device
---@return string? message
local function add(machine, name, options, waiting)
  local fields = native.fields_of(machine)
  local stand_in = machines.overrides.use[name] or fields.use[name]
  local class, message = plugins.class(stand_in or name, stand_in and name)
  if not class then
    return nil, message
  elseif waiting[class.name] then
    return nil, ("%s needs itself"):format(class.name)
  end
  local values, refusal = option_values(machine, class, options)
  if not values then
    return nil, refusal
  end

  waiting[class.name] = true
  local needs = {}
  for index, interface in ipairs(class.needs) do
    needs[index] = machine:device(interface)
    if not needs[index] then
      needs[index], message = add(machine, interface, {}, waiting)
      if not needs[index] then
        return nil, message
      end
    end
  end
  local device, reason = native.create_device(machine, class.handle, values, needs)
  if not device then
    return nil, ("cannot create %s: %s"):format(class.name, reason)
  end
  table.insert(fields.devices, device)
  local changed = {}
  for index, option in ipairs(class.options) do
    changed[option.name] = values[index] ~= option.default and values[index] or nil
  end
  for _, observer in ipairs(fields.observers) do
    observer(device, changed)
  end
  return device
end

--- Adds a device, after any that it needs and the machine lacks.
---@param name string a device's name, or a plugin's path
---@param options? keyon.Options
---@return keyon.Device
function Machine:add(name, options)
  if type(name) ~= "string" or type(options or {}) ~= "table" then
    error("machine:add takes a device's name and a table of options", 2)
  end
  local device, message = add(self, name, options or {}, {})
  return device or error(message, 2)
end

--- As `add`, for a name that a data file gives: it is never taken as a path.
---@param name string
---@param options keyon.Options
---@return keyon.Device? device
---@return string? message
function Machine:add_named(name, options)
  if plugins.is_path(name) then
    return nil, ('"%s" is not the name of a device'):format(name)
  end
  return add(self, name, options, {})
end

--- Calls `observer` for each device that is added from now on, before any driver can use it.
---@param observer keyon.Observer
function Machine:on_device(observer)
  table.insert(native.fields_of(self).observers, observer)
end

--- The latest device with that name or interface.
---@param name string
---@return keyon.Device?
function Machine:device(name)
  local devices = native.fields_of(self).devices
  for index = #devices, 1, -1 do
    if devices[index].provides == name or devices[index].name == name then
      return devices[index]
    end
  end
end

--- The devices, each after those that it needs.
---@return keyon.Device[]
function Machine:devices()
  return { table.unpack(native.fields_of(self).devices) }
end

--- Records what the threads and the devices do from now on.
---@return keyon.Timeline
function Machine:timeline()
  return require("keyon.timeline").new(self)
end

--- The class that a device's name stands for under these stand-ins.
---@param use table<string, string>
---@param device string
---@return keyon.Class? class
---@return string? message
function machines.class_of(use, device)
  local class, message = plugins.class(use[device] or device)
  for interface, plugin in pairs(use) do
    local stand_in = plugins.class(plugin, interface)
    class = class or stand_in and stand_in.name == device and stand_in or nil
  end
  return class, not class and message or nil
end

---@param settings? keyon.MachineSettings
---@return keyon.Machine
function machines.new(settings)
  settings = settings or {}
  for name in pairs(settings) do
    if name ~= "use" and name ~= "set" and name ~= "quiet" then
      error(('a machine has no setting "%s"; it takes use, set and quiet'):format(name), 2)
    end
  end
  local fields =
    { use = settings.use or {}, set = settings.set or {}, devices = {}, observers = {} }
  for interface, plugin in pairs(fields.use) do
    local class, message = plugins.class(machines.overrides.use[interface] or plugin, interface)
    if not class then
      error(message, 2)
    end
  end
  local explored = machines.explored
  local machine = native.new_machine(fields, settings.quiet or explored ~= nil)
  -- Only a warning, since a device can still be added by its path.
  for device in pairs(fields.set) do
    local class, message = machines.class_of(fields.use, device)
    if not class then
      machine:warn("set: " .. message)
    end
  end
  if explored then
    explored[#explored + 1] = machine
  end
  if machines.on_machine then
    machines.on_machine(machine)
  end
  return machine
end

return machines
