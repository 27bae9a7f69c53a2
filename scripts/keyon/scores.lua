--- A chip's score for each feature, and the feature in which each of its failures starts.
local plugins = require("keyon.plugins")
local traces = require("keyon.trace")

local scores = {}

--- The table's columns of checks, and the commands that each counts.
local COLUMNS = {
  { "audio", "pcm" },
  { "reads", "r16", "dmaread" },
  { "RAM", "ram" },
  { "interrupts", "irq" },
}

--- The feature that a trace tests, going by its name.
---@param result keyon.CheckResult
---@return string?
local function feature_of(result)
  local chip = result.interface and plugins.chip(result.interface)
  for _, feature in ipairs(chip and chip.features or {}) do
    for _, pattern in ipairs(feature.vectors) do
      if traces.title(result.name):find("^" .. pattern .. "$") then
        return feature.name
      end
    end
  end
end

---@class keyon.Explanation
---@field place? string where the two had parted by the first mismatch, in words
---@field feature? string in which that was
---@field error_db? number the RMS error over the whole trace, against the stock device's sound

--- Runs a trace that a stand-in did not pass beside the stock device.
---@param result keyon.CheckResult
---@return keyon.Explanation
function scores.explain(result)
  local machines = require("keyon.machine")
  local choices, explanation = machines.overrides, {}
  if result.status == "passed" or not result.verdict or not choices.use[result.interface] then
    return explanation
  end
  machines.overrides = { use = {}, set = {} }
  local ran, fault = pcall(function()
    local diff = require("keyon.diff")
    local input = require("keyon.source").open(result.name, {})
    local stock = { input = input, set = machines.inherit({ use = {}, set = {} }, choices.set).set }
    local stand_in = { input = input, set = choices.set, use = choices.use }
    local total = diff.measure(stock, stand_in)
    if total.first and total.signal_energy > 0 then
      explanation.error_db = 10 * math.log(total.error_energy / total.signal_energy, 10)
    end
    local options = { first_only = true, frames = result.verdict.frame }
    local difference = result.status == "failed" and diff.compare(stock, stand_in, options)
    if difference and not difference.same then
      explanation.place = require("keyon.diff.report").beginning(difference)
      explanation.feature = difference.feature
    end
  end)
  machines.overrides = choices
  return ran and explanation or { place = fault }
end

---@class keyon.Tally
---@field passed integer
---@field failed integer
---@field unsupported integer
---@field checks table<string, integer>
---@field failures table<string, integer>
---@field error_db? number the worst

---@class keyon.Scores
---@field interfaces string[]
---@field tallies table<string, table<string, keyon.Tally>> by interface and feature
---@field causes table<string, integer> failures, by the feature in which they start
local Scores = {}
Scores.__index = Scores

---@param result keyon.CheckResult
---@param explanation keyon.Explanation
function Scores:add(result, explanation)
  local feature, interface = feature_of(result), result.interface
  if not feature or not interface then
    return
  elseif not self.tallies[interface] then
    self.tallies[interface], self.interfaces[#self.interfaces + 1] = {}, interface
  end
  local tally = self.tallies[interface][feature]
    or { passed = 0, failed = 0, unsupported = 0, checks = {}, failures = {} }
  self.tallies[interface][feature] = tally
  tally[result.status] = tally[result.status] + 1
  for _, part in ipairs(result.verdict and { "checks", "failures" } or {}) do
    for command, count in pairs(result.verdict[part]) do
      tally[part][command] = (tally[part][command] or 0) + count
    end
  end
  local cause, error_db = explanation.feature, explanation.error_db
  tally.error_db = error_db and math.max(error_db, tally.error_db or error_db) or tally.error_db
  if cause then
    self.causes[cause] = (self.causes[cause] or 0) + 1
  end
end

---@param passed integer
---@param all integer
---@return string
local function fraction(passed, all)
  return all > 0 and ("%d/%d"):format(passed, all) or "-"
end

---@param name string
---@param tally keyon.Tally
---@return string[]
local function row_of(name, tally)
  local row = { name, fraction(tally.passed, tally.passed + tally.failed) }
  for _, column in ipairs(COLUMNS) do
    local checks, failures = 0, 0
    for index = 2, #column do
      checks = checks + (tally.checks[column[index]] or 0)
      failures = failures + (tally.failures[column[index]] or 0)
    end
    row[#row + 1] = fraction(checks - failures, checks)
  end
  row[#row + 1] = tally.unsupported > 0 and tostring(tally.unsupported) or "-"
  row[#row + 1] = tally.error_db and ("%d dB"):format(math.floor(tally.error_db + 0.5)) or "-"
  return row
end

---@return string? line
function Scores:list_causes()
  local names = {}
  for name in pairs(self.causes) do
    names[#names + 1] = name
  end
  table.sort(names, function(a, b)
    return self.causes[a] > self.causes[b] or self.causes[a] == self.causes[b] and a < b
  end)
  for index, name in ipairs(names) do
    names[index] = ("%s (%d)"):format(name, self.causes[name])
  end
  return names[1] and "Failures start in: " .. table.concat(names, ", ")
end

--- A table for each chip: the vectors and the single checks that passed, out of those run.
---@return string[] lines
function Scores:lines()
  local layout, lines = "%-18s %8s %11s %11s %8s %11s %12s %12s", {}
  for _, interface in ipairs(self.interfaces) do
    local heading = { interface, "vectors" }
    for _, column in ipairs(COLUMNS) do
      heading[#heading + 1] = column[1]
    end
    heading[#heading + 1] = "unsupported"
    heading[#heading + 1] = "worst error"
    lines[#lines + 1] = layout:format(table.unpack(heading))
    for _, feature in ipairs(assert(plugins.chip(interface)).features) do
      local tally = self.tallies[interface][feature.name]
      lines[#lines + 1] = tally and layout:format(table.unpack(row_of(feature.name, tally)))
    end
  end
  lines[#lines + 1] = self:list_causes()
  return lines
end

---@return keyon.Scores
function scores.new()
  return setmetatable({ interfaces = {}, tallies = {}, causes = {} }, Scores)
end

return scores
