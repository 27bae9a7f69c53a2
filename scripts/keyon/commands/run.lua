local cli = require("keyon.cli")
local files = require("keyon.files")

local command = { summary = "Run a Lua script.", makes_devices = true }

---@param parser any
function command.configure(parser)
  parser:argument("script", "The script."):argname("SCRIPT.lua")
  parser
    :argument("arguments", "Its arguments. After --, they may be --use or --set too.")
    :argname("ARG")
    :args("*")
  parser
    :option("--record", "Write the chip's register traffic. It stands before the script.")
    :argname("OUT.trace")
  parser:flag("--force", "Replace that file if it exists.")
end

--- keyon takes --use and --set wherever they stand. Any other option after the script is its own.
---@param arguments string[]
---@return string[]
function command.prepare(arguments)
  local ours, theirs = { arguments[1] }, {}
  local index = 2
  while arguments[index] and arguments[index] ~= "--" do
    local argument = arguments[index]
    if argument == "--use" or argument == "--set" or argument == "--record" and #theirs == 0 then
      table.move(arguments, index, index + 1, #ours + 1, ours)
      index = index + 1
    elseif
      argument:find("^%-%-use=")
      or argument:find("^%-%-set=")
      or #theirs == 0 and argument:find("^%-")
    then
      ours[#ours + 1] = argument
    else
      theirs[#theirs + 1] = argument
    end
    index = index + 1
  end
  table.move(arguments, index + 1, #arguments, #theirs + 1, theirs)
  ours[#ours + 1] = "--"
  return table.move(theirs, 1, #theirs, #ours + 1, ours)
end

--- The traceback, without the frames of the command line under the script.
---@param message any
---@return string
local function explain(message)
  local text = debug.traceback(tostring(message), 2)
  return text:match("^(.*)\n\t%[C%]: in function 'xpcall'") or text
end

--- Records until the script ends, however it does.
---@param args table
---@return fun(): boolean finish says whether all was written
local function record(args)
  local finish_all, exit = require("keyon.recording").start_all(args.record, args.force), os.exit
  local function finish()
    rawset(os, "exit", exit)
    local faults = finish_all()
    cli.say_once(faults)
    return #faults == 0
  end
  rawset(os, "exit", function(status, close)
    exit(not finish() and cli.FAILED or status == nil or status, close)
  end)
  return finish
end

---@param args table
---@return integer
function command.run(args)
  local script, message = loadfile(args.script, "t")
  if not script then
    return cli.fail(message)
  end
  rawset(_G, "arg", { [0] = args.script, table.unpack(args.arguments) })
  package.path = package.path .. ";" .. files.folder(args.script) .. "/?.lua"
  local refusal = args.record and require("keyon.recording").refuse(args.record, args.force)
  if refusal then
    return cli.fail(refusal, cli.WRONG_CALL)
  end
  local finish = args.record and record(args)
  local ran, fault = xpcall(script, explain, table.unpack(args.arguments))
  local status = ran and cli.OK or cli.fail(fault)
  return finish and not finish() and cli.FAILED or status
end

return command
