--- Finds where a difference starts when no probe or register shows it: replays the traffic with
--- one feature switched off, or with fewer voices, and sees whether the chips then agree.
local plugins = require("keyon.plugins")
local sources = require("keyon.source")
local traces = require("keyon.trace")

--- A feature is blamed only if the chips agree without it for this long after they had parted.
local FEATURE_FRAMES = 4096
--- Without the other voices, a small error may take a little longer to pass the rounding.
local VOICE_FRAMES = 64
local MAX_STEPS, STRIDE = 100000, 16384

local COMMANDS = {
  write16 = "w16",
  read16 = "r16",
  dma_write = "dma",
  dma_read = "dmaread",
  poke = "poke",
  feed = "cd",
}

--- Gives a step in place of one, which it must not change; or nil to leave it out.
---@alias keyon.StepEdit fun(step: keyon.Step): keyon.Step?

---@class keyon.Trial
---@field feature string
---@field edit keyon.StepEdit switches the feature off
---@field first? keyon.Step[] go before all other steps
---@field of_voice? boolean

---@class keyon.Chip
---@field trials keyon.Trial[] one that could hide another feature's fault comes after that one's
---@field voices integer
---@field only_voices fun(count: integer): keyon.StepEdit keeps all but the first voices silent

--- What a source's chip receives in its first frames, or nil if that is too much.
---@param source keyon.Source
---@param frames integer
---@return keyon.Step[]?
local function traffic_of(source, frames)
  local log
  local player <close> = sources.play(source, function(machine)
    machine:on_device(function(device)
      log = log or machine:record(device)
    end)
  end)
  local steps, now = {}, 0
  local function run_to(frame)
    steps[#steps + 1] = frame > now and { command = "run", value = frame - now } or nil
    now = frame
  end
  frames = math.min(frames, player.frames)
  repeat
    player:skip(math.min(STRIDE, frames - player.position))
    for _, access in ipairs(log:take()) do
      run_to(access.frame)
      local step = { command = COMMANDS[access.kind], address = access.address }
      if step.command == "dmaread" then
        step.value = #access.data
      else
        step.value, step.data = access.value, access.data
      end
      steps[#steps + 1] = step
    end
    if #steps > MAX_STEPS then
      return nil
    end
  until player.position == frames
  run_to(frames)
  return steps
end

---@param sides keyon.Source[] levelled, and of one input
---@param interface string of a chip that a plugin knows
---@param frame integer by which the sides have parted
---@param parting fun(sides: keyon.Source[], frames: integer): integer? whether they do within that
---@return { voice?: integer, feature?: string }? cause unless the trials cannot be made
return function(sides, interface, frame, parting)
  local chip = assert(plugins.chip(interface))
  local steps, whole = traffic_of(sides[1], frame + FEATURE_FRAMES), sides[1].input.trace
  if not steps then
    return nil
  end
  local options = whole and select(2, whole:header()) or {}

  ---@param trial { edit: keyon.StepEdit, first?: keyon.Step[] }
  ---@param frames integer
  ---@return boolean
  local function differs(trial, frames)
    local edited = { table.unpack(trial.first or {}) }
    for _, step in ipairs(steps) do
      edited[#edited + 1] = trial.edit(step)
    end
    local trace = traces.from_steps(interface, options, edited)
    local input, replays = sources.of_trace(sides[1].input.path, trace), {}
    for index, side in ipairs(sides) do
      replays[index] = { input = input, use = side.use, set = side.set, without = side.without }
    end
    return parting(replays, frames) ~= nil
  end
  ---@param count integer
  ---@return boolean
  local function differs_with(count)
    return differs({ edit = chip.only_voices(count) }, frame + VOICE_FRAMES)
  end

  -- The traffic alone does not bring back a loaded state, or a difference between drivers.
  if not differs_with(chip.voices) then
    return nil
  end
  local found
  for _, trial in ipairs(chip.trials) do
    found = found or not differs(trial, frame + FEATURE_FRAMES) and trial or nil
  end
  if found and not found.of_voice or differs_with(0) then
    return { feature = found and found.feature }
  end
  local too_few, enough = 0, chip.voices
  while enough - too_few > 1 do
    local middle = (too_few + enough) // 2
    if differs_with(middle) then
      enough = middle
    else
      too_few = middle
    end
  end
  return { voice = enough - 1, feature = found and found.feature }
end
