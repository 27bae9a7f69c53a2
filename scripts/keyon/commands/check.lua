local check = require("keyon.check")
local cli = require("keyon.cli")
local scores = require("keyon.scores")

local command = { summary = "Run conformance vectors.", makes_devices = true }

---@param parser any
function command.configure(parser)
  parser
    :argument(
      "paths",
      "Vectors, or folders of them. By default, those that ship with keyon; "
        .. "with --use or --set, only those for that device and its options."
    )
    :argname("PATH")
    :args("*")
  parser:flag("-v --verbose", "List what passed too.")
  parser:flag("--scores", "Print a score for each feature of a chip, as --use does.")
end

---@param args table
---@return integer
function command.run(args)
  local counts = { passed = 0, failed = 0, unsupported = 0 }
  local choices, sheet = require("keyon.machine").overrides, scores.new()
  local checked = false
  ---@param result keyon.CheckResult
  local function report(result)
    -- An unsupported trace may still have had some of its checks run.
    checked = checked
      or result.status == "passed"
      or next((result.verdict or {}).checks or {}) ~= nil
    counts[result.status] = counts[result.status] + 1
    cli.say_once(result.notes)
    if result.status ~= "passed" or args.verbose then
      print(("%s: %s"):format(result.status, result.message or result.name))
    end
    local explanation = scores.explain(result)
    if explanation.place then
      print(("  beside %s, %s"):format(result.interface, explanation.place))
    end
    sheet:add(result, explanation)
  end
  local paths, notes = args.paths, nil
  if #paths == 0 then
    paths, notes = check.shipped(choices)
  end
  for _, path in ipairs(paths) do
    check.run(path, report)
  end
  io.flush()
  cli.say_once(notes)
  for _, line in ipairs((args.scores or next(choices.use)) and sheet:lines() or {}) do
    print(line)
  end
  if counts.unsupported > 0 then
    print(("%d unsupported"):format(counts.unsupported))
  end
  print(("%d passed, %d failed"):format(counts.passed, counts.failed))
  return counts.failed == 0 and checked and cli.OK or cli.FAILED
end

return command
