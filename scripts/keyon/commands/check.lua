local check = require("keyon.check")
local cli = require("keyon.cli")

local command = { summary = "Run conformance vectors.", makes_devices = true }

---@param parser any
function command.configure(parser)
  parser
    :argument("paths", "Vectors, or folders of them. By default, those that ship with keyon.")
    :argname("PATH")
    :args("*")
  parser:flag("-v --verbose", "List what passed too.")
end

---@param args table
---@return integer
function command.run(args)
  local counts = { passed = 0, failed = 0, unsupported = 0 }
  local noted = {}
  ---@param result keyon.CheckResult
  local function report(result)
    counts[result.status] = counts[result.status] + 1
    for _, note in ipairs(result.notes or {}) do
      if not noted[note] then
        noted[note] = true
        cli.say(note)
      end
    end
    if result.status ~= "passed" or args.verbose then
      print(("%s: %s"):format(result.status, result.message or result.name))
    end
  end
  for _, path in ipairs(#args.paths > 0 and args.paths or check.shipped()) do
    check.run(path, report)
  end
  if counts.unsupported > 0 then
    print(("%d unsupported"):format(counts.unsupported))
  end
  print(("%d passed, %d failed"):format(counts.passed, counts.failed))
  return counts.failed == 0 and counts.passed > 0 and cli.OK or cli.FAILED
end

return command
