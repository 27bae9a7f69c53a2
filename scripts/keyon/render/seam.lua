--- Chooses where a looped file's loop starts.
local passes = require("keyon.render.pass")

local seam = {}

--- The loop starts this long after the sequencer's does, so that it opens with the tails of the
--- loop's own last notes and not the intro's; and at most SEARCH_SECONDS later still.
local SETTLE_SECONDS, SEARCH_SECONDS = 3, 3

--- The passes are compared in steps. The blend takes BLEND_STEPS, and a further GUARD_STEPS on
--- each side count too: a note that comes a tick late in one pass makes the passes differ, which
--- keeps the seam away from it.
local STEP_SECONDS, BLEND_STEPS, GUARD_STEPS = 0.005, 4, 6

--- A shorter loop is repeated to this length, or rounding it to whole frames would detune it.
local SHORTEST_SECONDS = 0.5

---@class keyon.Seam: keyon.Loop
---@field blend integer the loop's last frames, which are blended

--- Plays the track once, and finds where two passes of its loop agree best.
---@param track keyon.Track
---@param options keyon.RenderOptions
---@param length keyon.Length
---@return keyon.Seam
function seam.find(track, options, length)
  local pass <close> = passes.start(track, options)
  local line = pass:line()
  local step = math.ceil(STEP_SECONDS * pass.rate)
  local period =
    math.floor(math.ceil(SHORTEST_SECONDS / length.loop) * length.loop * pass.rate + 0.5)
  local from, span = pass:frames(length.intro + SETTLE_SECONDS), pass:frames(SEARCH_SECONDS)
  local comparer = line:comparer(from, span, period)
  pass:play_to(from + span + period)

  local differences, width = comparer:differences(step), BLEND_STEPS + 2 * GUARD_STEPS
  local best, least = 0, math.huge
  for first = 0, #differences - width do
    local sum = 0
    for index = first + 1, first + width do
      sum = sum + differences[index]
    end
    if sum < least then
      best, least = first, sum
    end
  end
  return {
    start = from + (best + GUARD_STEPS + BLEND_STEPS) * step,
    length = period,
    blend = BLEND_STEPS * step,
  }
end

return seam
