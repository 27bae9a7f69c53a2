--- The command line. Each file in commands/ is a subcommand.
local argparse = require("argparse")
local files = require("keyon.files")
local native = require("keyon.native")

local cli = { OK = 0, FAILED = 1, WRONG_CALL = 2 }

---@class keyon.Command
---@field summary string
---@field configure fun(parser: any) adds its arguments to an argparse command
---@field run fun(args: table): integer returns the exit status
---@field makes_devices? boolean gives it --use and --set, which then hold for every machine
---@field prepare? fun(arguments: string[]): string[] rearranges the arguments before they are parsed

--- Prints a message on standard error.
---@param message string
function cli.say(message)
  io.stderr:write("keyon: ", message, "\n")
end

---@type table<string, true>
local said = {}

--- Prints those of the notes that have not been printed yet.
---@param notes string[]?
function cli.say_once(notes)
  for _, note in ipairs(notes or {}) do
    if not said[note] then
      said[note] = true
      cli.say(note)
    end
  end
end

--- Prints a message and gives the exit status.
---@param message string?
---@param status? integer
---@return integer
function cli.fail(message, status)
  cli.say(tostring(message))
  return status or cli.FAILED
end

---@param value any
---@return any
local function as_unicode(value)
  if type(value) == "string" then
    return require("keyon.text").decode(value)
  elseif type(value) ~= "table" then
    return value
  end
  local copy = {}
  for key, field in pairs(value) do
    copy[as_unicode(key)] = as_unicode(field)
  end
  return copy
end

--- Prints JSON, which must be UTF-8 even where a file's name is not.
---@param value table
---@param order? string[] of the keys
function cli.print_json(value, order)
  print(require("dkjson").encode(as_unicode(value), { indent = true, keyorder = order }))
end

--- Makes an argparse converter for a number.
---@param low number
---@param high number
---@param whole? boolean
---@return fun(text: string): number?, string?
function cli.number(low, high, whole)
  return function(text)
    local value = tonumber(text)
    if value and whole then
      value = math.tointeger(value)
    end
    if value and value >= low and value <= high then
      return value
    end
    return nil,
      ("'%s' is not a %snumber from %s to %s"):format(text, whole and "whole " or "", low, high)
  end
end

---@param parser any
local function add_device_options(parser)
  parser
    :option("--use", "Let a plugin, by name or path, stand in for a device.")
    :argname("INTERFACE=PLUGIN")
    :count("*")
  parser:option("--set", "Set a device's option."):argname("DEVICE.OPTION=VALUE"):count("*")
end

--- Reads --use and --set, and makes sure that their plugins load and have those options.
---@param uses string[]
---@param sets string[]
---@return keyon.Choices? choices
---@return string? message
---@return integer? status
function cli.choices(uses, sets)
  local plugins = require("keyon.plugins")
  local choices = { use = {}, set = {} }
  for _, text in ipairs(uses) do
    local interface, plugin = text:match("^([^=]+)=(.+)$")
    if not interface then
      return nil, ("--use takes INTERFACE=PLUGIN, not '%s'"):format(text), cli.WRONG_CALL
    end
    local class, message = plugins.class(plugin, interface)
    if not class then
      return nil, message, cli.FAILED
    end
    choices.use[interface] = plugin
  end
  for _, text in ipairs(sets) do
    local device, name, value = text:match("^([^.=]+)%.([^=]+)=(.*)$")
    if not device then
      return nil, ("--set takes DEVICE.OPTION=VALUE, not '%s'"):format(text), cli.WRONG_CALL
    end
    local class, message = require("keyon.machine").class_of(choices.use, device)
    if class then
      local unknown
      message, unknown = require("keyon.machine").refuse_option(class, name, value)
      message = not (unknown and class.name ~= device) and message or nil
    end
    if message then
      return nil, message, cli.WRONG_CALL
    end
    choices.set[device] = choices.set[device] or {}
    choices.set[device][name] = value
  end
  return choices
end

---@return string[]
local function command_names()
  local names = {}
  for index, file in ipairs(assert(files.list(native.home .. "/scripts/keyon/commands"))) do
    names[index] = files.stem(file)
  end
  return names
end

--- The parser for the named commands, or for all of them.
---@param names? string[]
---@return any
function cli.parser(names)
  local parser = argparse("keyon", "Runs console sound hardware and drivers exactly, and fast.")
  parser:command_target("command"):help_max_width(100):usage_max_width(100)
  parser:flag("--version", "Show the version and exit."):action(function()
    print("keyon " .. native.version)
    os.exit(cli.OK)
  end)
  for _, name in ipairs(names or command_names()) do
    ---@type keyon.Command
    local command = require("keyon.commands." .. name)
    local own = parser:command(name, command.summary)
    command.configure(own)
    if command.makes_devices then
      add_device_options(own)
    end
  end
  return parser
end

---@param arguments string[]
---@return integer status
function cli.main(arguments)
  local only
  for _, name in ipairs(command_names()) do
    only = only or name == arguments[1] and { name } or nil
  end
  local parser = cli.parser(only or arguments[1] == "--version" and {} or nil)
  local command = only and require("keyon.commands." .. only[1])
  local parsed, args =
    parser:pparse(command and command.prepare and command.prepare(arguments) or arguments)
  if not parsed then
    local help = only and ("keyon %s --help"):format(only[1]) or "keyon --help"
    return cli.fail(("%s\nTry '%s'."):format(args, help), cli.WRONG_CALL)
  end
  command = require("keyon.commands." .. args.command)
  if command.makes_devices and #args.use + #args.set > 0 then
    local choices, message, status = cli.choices(args.use, args.set)
    if not choices then
      return cli.fail(message, status)
    end
    require("keyon.machine").overrides = choices
  end
  return command.run(args)
end

return cli
