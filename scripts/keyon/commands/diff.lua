local cli = require("keyon.cli")
local diff = require("keyon.diff")
local report = require("keyon.diff.report")
local sides = require("keyon.sides")

local command = {
  summary = "Compare two files, or two plugins or models on one input.",
  makes_devices = true,
}

---@param parser any
function command.configure(parser)
  sides.configure(parser)
  parser:flag("--events", "Compare only the timelines of events.")
  parser
    :option("--tolerance", "How far apart two matching events may be.")
    :argname("MS")
    :convert(cli.number(0, 1e6))
  parser
    :option("--ignore", "Leave out a probe, a region of memory, an event's value, irq or accesses.")
    :argname("FIELD")
    :count("*")
  parser
    :option("--shrink", "Write the smallest trace found that still differs.")
    :argname("OUT.trace")
  parser:flag("--force", "Replace that file if it exists.")
  parser:flag("--json", "Print the result as JSON.")
end

--- Plays a source to its end, into a trace.
---@param source keyon.Source
---@param path string
---@param force? boolean
local function record(source, path, force)
  local recording
  local player <close> = require("keyon.source").play(source, function(machine)
    local refusal
    recording, refusal = require("keyon.recording").start(machine, path, { force = force })
    assert(recording, refusal)
  end)
  player:skip(player.frames)
  local done, message = recording:finish()
  if not done then
    error(message, 0)
  end
end

--- The trace's checks come from the side that has no stand-in, or else from A.
---@param a keyon.Source
---@param b keyon.Source
---@param args table
local function shrink(a, b, args)
  local sources = require("keyon.source")
  local reference = next(a.use) and not next(b.use) and b or a
  local input = a.input
  if not input.trace then
    local folder <close> = require("keyon.scratch").new()
    record(reference, folder.path .. "/whole.trace")
    input = sources.open(folder.path .. "/whole.trace", {})
  end
  local function on(side, played)
    return { input = played, use = side.use, set = side.set }
  end
  local smallest, steps = require("keyon.diff.shrink")(on(a, input), on(b, input), args)
  if not smallest then
    error("the chips do not differ on the same traffic, so there is nothing to shrink", 0)
  end
  record(
    sources.level({ on(reference, smallest), on(a, smallest), on(b, smallest) })[1],
    args.shrink,
    args.force
  )
  cli.say(
    ("wrote %s: %d steps, with the checks of %s"):format(
      args.shrink,
      steps,
      reference == a and "A" or "B"
    )
  )
end

---@param args table
---@return integer
function command.run(args)
  local refusal = args.shrink and require("keyon.recording").refuse(args.shrink, args.force)
  if refusal then
    return cli.fail(refusal, cli.WRONG_CALL)
  end
  local a, b, status = sides.choose(args)
  if not a then
    return cli.fail(b --[[@as string]], status)
  elseif not b then
    return cli.fail("diff needs two inputs, or one with --use or --against", cli.WRONG_CALL)
  elseif args.shrink and (a.input ~= b.input or args.events) then
    return cli.fail("--shrink needs one input, and does not go with --events", cli.WRONG_CALL)
  end
  ---@cast b keyon.Source
  local compared, difference = pcall(diff.compare, a, b, args)
  if not compared then
    return cli.fail(difference --[[@as string]])
  end
  cli.say_once(difference.notes)
  if args.json then
    cli.print_json(difference)
  else
    io.write(("A: %s\nB: %s\n"):format(sides.label(a), sides.label(b)), report.text(difference))
  end
  if args.shrink and not difference.same then
    io.flush()
    local shrunk, message = pcall(shrink, a, b, args)
    if not shrunk then
      cli.say(message --[[@as string]])
    end
  end
  return difference.same and cli.OK or cli.FAILED
end

return command
