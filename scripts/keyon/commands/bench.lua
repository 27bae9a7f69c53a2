local bench = require("keyon.bench")
local cli = require("keyon.cli")

local command = { summary = "Measure speed, and check each run's output.", makes_devices = true }

---@param parser any
function command.configure(parser)
  parser
    :argument("names", "Run only the benchmarks whose names contain one of these.")
    :argname("NAME")
    :args("*")
  parser
    :option("--runs", "Take the best of this many runs.", "5")
    :argname("N")
    :convert(cli.number(1, 1000, true))
  parser:flag("--json", "Print the results as JSON.")
end

---@param names string[]
---@return keyon.Benchmark[]? benchmarks
---@return string? message
local function choose(names)
  local chosen, all, matched = {}, {}, {}
  for index, benchmark in ipairs(bench.list()) do
    all[index] = benchmark.name
    local wanted = #names == 0
    for _, name in ipairs(names) do
      if benchmark.name:find(name, 1, true) then
        wanted, matched[name] = true, true
      end
    end
    chosen[#chosen + 1] = wanted and benchmark or nil
  end
  for _, name in ipairs(names) do
    if not matched[name] then
      return nil, ("no benchmark is named '%s'; there are %s"):format(name, table.concat(all, ", "))
    end
  end
  return chosen
end

local ROW = "%-16s %10s %8s %8s %14s  %s"

---@param value number?
---@param format string
---@return string
local function cell(value, format)
  return value and format:format(value) or "-"
end

---@param args table
---@return integer
function command.run(args)
  local chosen, message = choose(args.names)
  if not chosen then
    return cli.fail(message, cli.WRONG_CALL)
  end
  if not args.json then
    print(ROW:format("name", "x realtime", "target", "peer", "slowest block", "load"))
  end
  local results, status = {}, cli.OK
  for index, benchmark in ipairs(chosen) do
    local result = bench.run(benchmark, args.runs)
    results[index] = result
    status = result.status == "failed" and cli.FAILED or status
    if not args.json then
      local speed = result.realtime and cell(result.realtime, "%.0f") or result.status
      local target, peer = cell(result.target, "%.0f"), cell(result.peer, "%.0f")
      local slowest = cell(result.slowest_block_us, "%.0f us")
      local remark = result.message and (result.realtime and "INEXACT: " or "") .. result.message
      print(ROW:format(result.name, speed, target, peer, slowest, remark or result.title))
    end
  end
  if args.json then
    local order =
      { "name", "title", "status", "message", "realtime", "slowest_block_us", "target", "peer" }
    cli.print_json(results, order)
  else
    print("\nTargets and peers are those of the reference machine; see docs/performance.md.")
  end
  return status
end

return command
