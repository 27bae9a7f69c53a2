--- The arguments that `keyon diff` and `keyon plot` share: a side A, and perhaps a side B.
local cli = require("keyon.cli")
local machines = require("keyon.machine")
local plugins = require("keyon.plugins")
local sources = require("keyon.source")

local sides = {}

--- Random traffic is made whole, in memory.
local RANDOM_SECONDS, MAX_RANDOM_SECONDS = 10, 600

---@param parser any
function sides.configure(parser)
  parser
    :argument("inputs", "Audio files, or anything that keyon renders.")
    :argname("INPUT")
    :args("0-2")
  parser
    :option(
      "--against",
      "What side B has in place of A's: INTERFACE=PLUGIN or DEVICE.OPTION=VALUE."
    )
    :argname("CHOICE")
    :count("*")
  parser
    :option("--random", "Make random register traffic the input.")
    :argname("SEED")
    :convert(cli.number(0, math.maxinteger, true))
  parser
    :option("--track", "The song number. By default, the first piece of music.")
    :argname("N")
    :convert(cli.number(0, math.maxinteger, true))
  parser:option("--bank", "The bank for a score."):argname("FILE")
  parser
    :option("--seconds", "How much to play. By default, the intro and one loop.")
    :argname("SECONDS")
    :convert(cli.number(0.001, 36000))
end

--- A's choices, with those of --against over them. Without that, B has no stand-ins.
---@param args table
---@param a keyon.Choices
---@return keyon.Choices? choices
---@return string? message
---@return integer? status
local function choices_of_b(args, a)
  local uses = #args.against > 0 and { table.unpack(args.use) } or {}
  local sets = {}
  for _, text in ipairs(args.against) do
    if not text:find("^[^=]+=.") then
      local message = "--against takes INTERFACE=PLUGIN or DEVICE.OPTION=VALUE, not '%s'"
      return nil, message:format(text), cli.WRONG_CALL
    end
    table.insert(text:find("^[^=]*%.") and sets or uses, text)
  end
  local choices, message, status = cli.choices(uses, sets)
  if not choices then
    return nil, message, status
  end
  for interface, plugin in pairs(choices.use) do
    choices.use[interface] = plugin ~= interface and plugin or nil
  end
  return machines.inherit(choices, a.set)
end

--- Traffic for the first chip that the choices name, or else for the first that there is.
---@param args table
---@param a keyon.Choices
---@param b keyon.Choices
---@return keyon.Input
local function random_input(args, a, b)
  local first, chosen
  for _, interface in ipairs(plugins.names()) do
    local named = a.use[interface] or a.set[interface] or b.use[interface] or b.set[interface]
    if plugins.chip(interface) then
      first, chosen = first or interface, chosen or named and interface
    end
  end
  chosen = chosen or first or error("no plugin can make random traffic", 0)
  local machine <close> = machines.new({ quiet = true })
  local rate = machine:add(chosen):format().rate
  local frames = math.floor((args.seconds or RANDOM_SECONDS) * rate + 0.5)
  local steps = assert(plugins.chip(chosen)).random(args.random, frames)
  local trace = require("keyon.trace").from_steps(chosen, {}, steps)
  return sources.of_trace(("random traffic %d"):format(args.random), trace)
end

--- Takes --use and --set away from all machines, and gives them to the sides.
---@param args table
---@param alone? boolean one input with --use but no --against is side A alone
---@return keyon.Source? a
---@return keyon.Source|string|nil b_or_message
---@return integer? status
function sides.choose(args, alone)
  if (#args.inputs == 0) ~= (args.random ~= nil) then
    return nil, "give either an input or --random", cli.WRONG_CALL
  elseif args.random and (args.seconds or 0) > MAX_RANDOM_SECONDS then
    local refusal = "random traffic lasts at most %d seconds; for more, take further seeds"
    return nil, refusal:format(MAX_RANDOM_SECONDS), cli.WRONG_CALL
  end
  local a = machines.overrides
  machines.overrides = { use = {}, set = {} }
  local b, message, status = choices_of_b(args, a)
  if not b then
    return nil, message, status
  end
  local opened, inputs = pcall(function()
    local first = args.random and random_input(args, a, b) or sources.open(args.inputs[1], args)
    return { first, args.inputs[2] and sources.open(args.inputs[2], args) }
  end)
  if not opened then
    return nil,
      inputs, --[[@as string]]
      cli.FAILED
  end
  local has_b = inputs[2] or #args.against > 0 or not alone and #args.use > 0
  if has_b and not inputs[2] and not inputs[1].track then
    return nil,
      ("%s: no plugin plays an audio file; give two"):format(inputs[1].path),
      cli.WRONG_CALL
  end
  return { input = inputs[1], use = a.use, set = a.set },
    has_b and { input = inputs[2] or inputs[1], use = b.use, set = b.set } or nil
end

--- The input, and the choices under which it is played.
---@param source keyon.Source
---@return string
function sides.label(source)
  local words, track = {}, source.input.track
  for interface, plugin in pairs(track and source.use or {}) do
    words[#words + 1] = ("%s=%s"):format(interface, plugin)
  end
  for device, options in pairs(track and source.set or {}) do
    for name, value in pairs(options) do
      words[#words + 1] = ("%s.%s=%s"):format(device, name, value)
    end
  end
  table.sort(words)
  local number = track and source.input.among_others and (", track %d"):format(track.number) or ""
  return source.input.path .. number .. (#words > 0 and " with " .. table.concat(words, " ") or "")
end

return sides
