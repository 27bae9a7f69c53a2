--- Cuts a trace down to the few steps on which two devices still differ, by delta debugging.
local diff = require("keyon.diff")
local plugins = require("keyon.plugins")
local sources = require("keyon.source")
local traces = require("keyon.trace")

--- Data is cut in pieces down to this size, but not once a trace has this many of them.
local SMALLEST_PIECE, MAX_PIECES = 16, 64

---@alias keyon.StepTest fun(steps: keyon.Step[]): integer? the frames that it takes to differ

--- Drops all after `frames` frames, and joins steps that can be one.
---@param steps keyon.Step[]
---@param frames integer
---@return keyon.Step[]
local function tidy(steps, frames)
  local kept = {}
  for _, step in ipairs(steps) do
    local last = kept[#kept] or {}
    if step.command == "run" then
      if frames == 0 then
        break
      end
      local count, joined = math.min(step.value, frames), last.command == "run"
      kept[#kept + (joined and 0 or 1)] =
        { command = "run", value = count + (joined and last.value or 0) }
      frames = frames - count
    else
      kept[#kept + 1] = step
    end
  end
  return kept
end

--- Removes ever shorter stretches, from the end backwards.
---@param steps keyon.Step[]
---@param test keyon.StepTest
---@return keyon.Step[]
local function remove_steps(steps, test)
  local size = #steps
  while size > 1 do
    size = (size + 1) // 2
    local last = #steps
    while last > 0 do
      local first = math.max(1, last - size + 1)
      local rest =
        table.move(steps, last + 1, #steps, first, table.move(steps, 1, first - 1, 1, {}))
      steps = test(rest) and rest or steps
      last = first - 1
    end
  end
  return steps
end

--- Makes each wait as short as bisection finds that it can be.
---@param steps keyon.Step[]
---@param test keyon.StepTest
local function shorten_runs(steps, test)
  for index = #steps, 1, -1 do
    local too_short, enough = 0, steps[index].command == "run" and steps[index].value or 0
    while enough - too_short > 1 do
      local middle = too_short == 0 and 1 or (too_short + enough) // 2
      steps[index] = { command = "run", value = middle }
      if test(steps) then
        enough = middle
      else
        too_short = middle
      end
      steps[index] = { command = "run", value = enough }
    end
  end
end

---@param steps keyon.Step[]
---@return keyon.Step[] steps with each large piece of data in two
local function split_data(steps)
  local split, pieces = {}, 0
  for _, step in ipairs(steps) do
    local half = #(step.data or "") // (2 * SMALLEST_PIECE) * SMALLEST_PIECE
    pieces = pieces + (step.data and 1 or 0)
    if half > 0 then
      local command, address, data = step.command, step.address, step.data --[[@as string]]
      split[#split + 1] = { command = command, address = address, data = data:sub(1, half) }
      split[#split + 1] = { command = command, address = address + half, data = data:sub(half + 1) }
    else
      split[#split + 1] = step
    end
  end
  return pieces < MAX_PIECES and split or steps
end

---@param steps keyon.Step[]
---@return integer
local function weight(steps)
  local sum = 0
  for _, step in ipairs(steps) do
    sum = sum + 1 + (step.command == "run" and step.value or #(step.data or ""))
  end
  return sum
end

--- Keeps a difference in the output if there is one, and otherwise one in the state.
---@param a keyon.Source whose input is a trace
---@param b keyon.Source of the same input
---@param options keyon.DiffOptions
---@return keyon.Input? smallest unless they do not differ
---@return integer? steps in it
return function(a, b, options)
  local sides = sources.level({ a, b })
  local whole = a.input.trace --[[@as keyon.Trace]]
  local device, device_options = whole:header()
  local output = diff.parting(sides, options, "output")
  local frames = output or diff.parting(sides, options, "state")
  if not frames then
    return nil
  end

  ---@param steps keyon.Step[]
  ---@return keyon.Input
  local function input_of(steps)
    return sources.of_trace(a.input.path, traces.from_steps(device, device_options, steps))
  end
  ---@type keyon.StepTest
  local function test(steps)
    sides[1].input = input_of(steps)
    sides[2].input = sides[1].input
    return diff.parting(sides, options, output and "output" or "state")
  end

  local steps = tidy(whole:steps(frames), frames)
  local chip = plugins.chip(device)
  local poked = chip and chip.as_pokes(steps)
  steps = poked and test(poked) and poked or steps
  repeat
    local before = weight(steps)
    steps = remove_steps(steps, test)
    steps = tidy(steps, assert(test(steps)))
    shorten_runs(steps, test)
    local split = split_data(steps)
    local settled = #split == #steps and weight(steps) == before
    steps = split
  until settled
  return input_of(steps), #steps
end
