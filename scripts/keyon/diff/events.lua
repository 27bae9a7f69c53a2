--- Compares two players' event timelines, unit by unit. This needs no common sample rate.
local events = {}

local STEP_US = 250000
--- Times are exact in each device's own clock, but not as floating-point microseconds.
local ROUNDING_US = 0.01

---@class keyon.EventComparison
---@field matched integer events before the first mismatch
---@field offset_us number how much later B's first event is, if the timelines were aligned on that
---@field largest_shift_us number among those matched
---@field mismatch? { time: number, a?: keyon.Event, b?: keyon.Event }

---@class keyon.EventRules
---@field tolerance_us number how far apart two matching events may be
---@field align boolean counts each timeline from its first event
---@field ignore table<string, true> names of values

---@class keyon.EventQueues
---@field player keyon.Playback
---@field log keyon.EventLog
---@field origin number
---@field units table<integer, keyon.Event[]> what has not been matched yet

---@param side keyon.EventQueues
---@param time number from the origin
---@return keyon.Event? first of those that this adds
local function advance(side, time)
  local machine = side.player.machine --[[@as keyon.Machine]]
  local last = side.player.frames / side.player.rate * 1e6
  machine:burn(math.max(0, math.min(side.origin + time, last) - machine:now()))
  local taken = side.log:take()
  for _, event in ipairs(taken) do
    local unit = event.unit or -1
    side.units[unit] = side.units[unit] or {}
    table.insert(side.units[unit], event)
  end
  return taken[1]
end

---@param a keyon.Event
---@param b keyon.Event
---@param ignore table<string, true> names of values
---@return boolean
local function alike(a, b, ignore)
  for key, value in pairs(a) do
    if
      key ~= "time"
      and key ~= "cycle"
      and not ignore[key]
      and b[key] ~= nil
      and b[key] ~= value
    then
      return false
    end
  end
  return true
end

--- Matches one unit's events in order, and drops those that matched.
---@param sides keyon.EventQueues[]
---@param unit integer
---@param overdue number an event from before this time should have its partner by now
---@param rules keyon.EventRules
---@param matches { time: number, shift: number }[] gets one for each
---@return table? mismatch
local function match_unit(sides, unit, overdue, rules, matches)
  local a, b = sides[1].units[unit] or {}, sides[2].units[unit] or {}
  local count = 0
  while a[count + 1] or b[count + 1] do
    local left, right = a[count + 1], b[count + 1]
    local left_time = left and left.time - sides[1].origin or math.huge
    local right_time = right and right.time - sides[2].origin or math.huge
    local time, shift = math.min(left_time, right_time), math.abs(left_time - right_time)
    if not (left and right) and time >= overdue then
      break
    elseif shift > rules.tolerance_us + ROUNDING_US or not alike(left, right, rules.ignore) then
      return { time = time, a = left, b = right }
    end
    matches[#matches + 1] = { time = time, shift = shift }
    count = count + 1
  end
  sides[1].units[unit] = table.move(a, count + 1, #a, 1, {})
  sides[2].units[unit] = table.move(b, count + 1, #b, 1, {})
end

--- Both players are new, and their chips have events.
---@param players keyon.Playback[]
---@param rules keyon.EventRules
---@return keyon.EventComparison
function events.compare(players, rules)
  local sides, length = {}, math.huge
  for index, player in ipairs(players) do
    local side =
      { player = player, log = player.machine:events(player.chip), origin = 0, units = {} }
    local last = player.frames / player.rate * 1e6
    for time = STEP_US, rules.align and last + STEP_US or 0, STEP_US do
      local first = advance(side, time)
      if first then
        side.origin = first.time
        break
      end
    end
    sides[index], length = side, math.min(length, last - side.origin)
  end

  local result =
    { matched = 0, offset_us = sides[2].origin - sides[1].origin, largest_shift_us = 0 }
  for time = STEP_US, length + STEP_US, STEP_US do
    local units, matches = {}, {}
    for _, side in ipairs(sides) do
      advance(side, time)
      for unit in pairs(side.units) do
        units[unit] = true
      end
    end
    local overdue = math.min(time, length) - rules.tolerance_us - 1e6 / players[1].rate
    for unit in pairs(units) do
      local mismatch = match_unit(sides, unit, overdue, rules, matches)
      local first = result.mismatch
      if
        mismatch
        and (
          not first
          or mismatch.time < first.time
          or mismatch.time == first.time and unit < first.unit
        )
      then
        mismatch.unit = unit
        result.mismatch = mismatch
      end
    end
    for _, match in ipairs(matches) do
      if not result.mismatch or match.time < result.mismatch.time then
        result.matched = result.matched + 1
        result.largest_shift_us = math.max(result.largest_shift_us, match.shift)
      end
    end
    if result.mismatch then
      break
    end
  end
  return result
end

return events
