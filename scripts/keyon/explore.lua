--- Runs one scenario over ranges of settings, and groups the runs by their outcome.
local native = require("keyon.native")
local text = require("keyon.text")

local explore = {}

--- A hundred million runs would take hours.
local MAX_RUNS = 1e8
local LONGEST_CELL = 200

--- A list of values, or `{ from = 0, to = 1000, step = 10 }`.
---@alias keyon.Range any[]|{ from: number, to: number, step: number? }

---@class keyon.Outcome
---@field outcome string
---@field runs integer
---@field setting table<string, any> the smallest that gives it
---@field message? string the whole error of that run, if it raised one

---@class keyon.Axis
---@field name string
---@field count integer
---@field values? any[]
---@field from? number
---@field step? number

--- The same text for equal values, whatever the order of a table's keys.
---@param value any
---@param depth? integer
---@return string
local function as_text(value, depth)
  if type(value) ~= "table" or getmetatable(value) then
    local is_code = math.type(value) == "integer" and value >> 31 == 1
    return is_code and ("0x%08x"):format(value) or tostring(value)
  elseif depth == 16 then
    return "..."
  end
  local listed, named, inner = {}, {}, (depth or 0) + 1
  for index, item in ipairs(value) do
    listed[index] = as_text(item, inner)
  end
  for key, item in pairs(value) do
    if not listed[key] then
      named[#named + 1] = as_text(key, inner) .. "=" .. as_text(item, inner)
    end
  end
  table.sort(named)
  local joined = table.concat(table.move(named, 1, #named, #listed + 1, listed), " ")
  return depth and "{" .. joined .. "}" or joined
end

---@param name any
---@param range any
---@return keyon.Axis? axis
---@return string? message
local function make_axis(name, range)
  if type(name) ~= "string" then
    return nil, "each range needs a name, as in { priority = { 16, 32 } }"
  elseif type(range) ~= "table" then
    return { name = name, count = 1, values = { range } }
  elseif #range > 0 then
    local values, numeric = table.move(range, 1, #range, 1, {}), true
    for _, value in ipairs(values) do
      numeric = numeric and type(value) == "number" and value == value
    end
    if numeric then
      table.sort(values)
    end
    return { name = name, count = #values, values = values }
  end
  for key in pairs(range) do
    if key ~= "from" and key ~= "to" and key ~= "step" then
      return nil, ('%s has no setting "%s"; a range takes from, to and step'):format(name, key)
    end
  end
  local from, to, step = range.from, range.to, range.step or 1
  if not (math.type(from) and math.type(to) and math.type(step) and step > 0 and to >= from) then
    return nil, ("%s must be a list, or { from =, to =, step = } with a rising range"):format(name)
  end
  -- The margin keeps the end of a range such as 0 to 0.3 by 0.1.
  local steps = math.min((to - from) / step + 1e-9, MAX_RUNS)
  return { name = name, count = math.floor(steps) + 1, from = from, step = step }
end

---@param ranges table<string, keyon.Range>
---@return keyon.Axis[]? axes in the order of their names
---@return string? message
local function make_axes(ranges)
  local axes, runs = {}, 1.0
  for name, range in pairs(ranges) do
    local axis, message = make_axis(name, range)
    if not axis then
      return nil, message
    end
    axes[#axes + 1], runs = axis, runs * axis.count
  end
  if runs > MAX_RUNS then
    return nil, ("the ranges make more than the limit of %d runs"):format(MAX_RUNS)
  end
  table.sort(axes, function(a, b)
    return a.name < b.name
  end)
  return axes
end

---@param axes keyon.Axis[]
---@param steps integer[] from each axis's first value
---@return table<string, any>
local function setting_at(axes, steps)
  local setting = {}
  for index, axis in ipairs(axes) do
    if axis.values then
      setting[axis.name] = axis.values[steps[index] + 1]
    else
      setting[axis.name] = axis.from + steps[index] * axis.step
    end
  end
  return setting
end

--- Moves on to the next setting, if there is one.
---@param axes keyon.Axis[]
---@param steps integer[]
---@return boolean
local function advance(axes, steps)
  for index = #axes, 1, -1 do
    steps[index] = (steps[index] + 1) % axes[index].count
    if steps[index] > 0 then
      return true
    end
  end
  return false
end

--- A report's first words name its kind. Its time differs from run to run.
---@param message any
---@return string
local function error_outcome(message)
  local first_line = tostring(message):match("[^\n]*")
  return first_line:match("^(.*) at %d+ us$") or ("error: " .. first_line)
end

---@param scenario function
---@param setting table<string, any>
---@return string outcome
---@return string? message
local function run_once(scenario, setting)
  local machines = require("keyon.machine")
  local made, outer = {}, machines.explored
  machines.explored = made
  local results = table.pack(pcall(scenario, setting))
  machines.explored = outer
  -- The collector cannot see how much memory they hold.
  for _, machine in ipairs(made) do
    native.Machine.close(machine)
  end
  if not results[1] then
    return error_outcome(results[2]), tostring(results[2])
  end
  for index = 2, results.n do
    results[index] = as_text(results[index])
  end
  return results.n > 1 and table.concat(results, " ", 2, results.n) or "nothing"
end

--- An outcome may be a whole report, or audio.
---@param value string
---@return string
local function as_cell(value)
  local line = text.line(value)
  return #line > LONGEST_CELL and text.cut(line, LONGEST_CELL) .. "..." or line
end

---@param outcomes keyon.Outcome[]
---@return string
local function report(outcomes)
  local rows, total, width = { { "runs", "smallest setting", "outcome" } }, 0, 0
  for _, found in ipairs(outcomes) do
    rows[#rows + 1] = { found.runs, as_cell(as_text(found.setting)), as_cell(found.outcome) }
    total = total + found.runs
  end
  for _, row in ipairs(rows) do
    width = math.max(width, #row[2])
  end
  local lines = {}
  for index, row in ipairs(rows) do
    lines[index] = ("%9s  %s%s  %s"):format(row[1], row[2], (" "):rep(width - #row[2]), row[3])
  end
  lines[#lines + 1] = ("%9d  in all, with %s"):format(total, text.count(#outcomes, "outcome"))
  return table.concat(lines, "\n")
end

--- Calls `scenario(setting)` for every combination. What it returns, or the error that it raises,
--- is the outcome. The smallest setting is the one that is the fewest steps from the start of the
--- ranges.
---@param ranges table<string, keyon.Range>
---@param scenario fun(setting: table<string, any>): ...
---@param options? { quiet: boolean } keeps the table off standard output
---@return keyon.Outcome[] outcomes the most frequent first
function explore.run(ranges, scenario, options)
  if type(ranges) ~= "table" or type(scenario) ~= "function" then
    error("keyon.explore takes a table of ranges and a function", 2)
  end
  local axes, refusal = make_axes(ranges)
  if not axes then
    error(refusal, 2)
  end
  local steps, outcomes, by_text, distances = {}, {}, {}, {}
  for index = 1, #axes do
    steps[index] = 0
  end
  repeat
    local outcome, message = run_once(scenario, setting_at(axes, steps))
    local found, distance = by_text[outcome], 0
    for index = 1, #steps do
      distance = distance + steps[index]
    end
    if not found then
      found = { outcome = outcome, runs = 0 }
      outcomes[#outcomes + 1], by_text[outcome], distances[outcome] = found, found, math.huge
    end
    found.runs = found.runs + 1
    if distance < distances[outcome] then
      distances[outcome], found.setting, found.message = distance, setting_at(axes, steps), message
    end
  until not advance(axes, steps)

  table.sort(outcomes, function(a, b)
    return a.runs > b.runs or a.runs == b.runs and a.outcome < b.outcome
  end)
  if not (options and options.quiet) then
    print(report(outcomes))
  end
  return outcomes
end

return explore
