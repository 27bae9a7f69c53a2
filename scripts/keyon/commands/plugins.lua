local cli = require("keyon.cli")
local plugins = require("keyon.plugins")

local command =
  { summary = "List the plugins, or print the reference for one.", makes_devices = true }

---@param parser any
function command.configure(parser)
  parser:argument("name", "A plugin or a device, by name or path."):argname("NAME"):args("?")
end

---@return integer status
local function list()
  local status = cli.OK
  for _, name in ipairs(plugins.names()) do
    local plugin, message = plugins.load(name)
    status = plugin and status or cli.fail(message)
    for _, class in ipairs(plugin and plugin.classes or {}) do
      print(("%-14s %s"):format(class.name, class.doc:match("^.-%.%f[%s\0]") or class.doc))
    end
  end
  return status
end

---@param args table
---@return integer
function command.run(args)
  if not args.name then
    return list()
  end
  local reference = require("keyon.reference")
  local plugin = plugins.load(args.name)
  if plugin then
    io.write(reference.plugin(plugin))
    return cli.OK
  end
  local class, message = plugins.class(args.name)
  if not class then
    return cli.fail(message)
  end
  io.write(reference.device(class, args.name))
  return cli.OK
end

return command
