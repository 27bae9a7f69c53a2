--- Chooses where a looped file's loop starts.
local albums = require("keyon.album")
local passes = require("keyon.render.pass")

local seam = {}

--- The loop starts this long after the sequencer's does, so that it opens with the tails of the
--- loop's own last notes and not the intro's; and at most SEARCH_SECONDS later still.
local SETTLE_SECONDS, SEARCH_SECONDS = 3, 3

--- The passes are compared in steps. The blend takes BLEND_STEPS, and GUARD_STEPS on each side
--- count too. A seam is best where no note begins in either pass, in the blend or the guard before
--- it. That is longer than a tick, so no note can lie before it in one pass and after in the other.
local STEP_SECONDS, BLEND_STEPS, GUARD_STEPS = 0.005, 4, 6

--- A shorter loop is repeated to this length, or rounding it to whole frames would detune it.
local SHORTEST_SECONDS = 0.5

---@class keyon.Seam: keyon.Loop
---@field blend integer the loop's last frames, which are blended

--- Notes are listened for from this long before a stretch, since a resampler runs ahead. The log
--- has room for the events of one report's time.
local LEAD_SECONDS, REPORT_SECONDS, KEPT_EVENTS = 0.5, 0.1, 1 << 15

--- Plays up to a frame, and tells of each note that begins on the way, if the device reports them.
---@param pass keyon.Pass
---@param frames integer
---@param on_note fun(seconds: number)
local function listen_to(pass, frames, on_note)
  local source = albums.stem_source(pass.machine) or pass.device
  local log = source:has("keyon.events/1") and pass.machine:events(source, { keep = KEPT_EVENTS })
  local begins, report, step_seconds = {}, pass.report, pass.step_seconds
  for _, kind in ipairs(source:describe().events) do
    begins[kind.name] = kind.role == "begins"
  end
  pass.step_seconds = REPORT_SECONDS
  function pass.report()
    for _, event in ipairs(log and log:take() or {}) do
      if begins[event.name] then
        on_note(event.time / 1e6)
      end
    end
  end
  pass:play_to(frames)
  pass.report, pass.step_seconds = report, step_seconds
end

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
  local starts, has_note, played = { from, from + period }, {}, 0
  local function on_note(seconds)
    for _, start in ipairs(starts) do
      local frame = math.floor(seconds * pass.rate) - start
      if frame >= 0 and frame < span then
        has_note[frame // step + 1] = true
      end
    end
  end
  for _, start in ipairs(starts) do
    pass:play_to(math.max(played, start - pass:frames(LEAD_SECONDS)))
    played = start + span
    listen_to(pass, played, on_note)
  end

  local differences, width = comparer:differences(step), BLEND_STEPS + 2 * GUARD_STEPS
  local best, least, clear = 0, math.huge, false
  for first = 0, #differences - width do
    local sum, own_clear = 0, true
    for index = first + 1, first + width do
      sum = sum + differences[index]
      own_clear = own_clear and not (has_note[index] and index <= first + width - GUARD_STEPS)
    end
    if own_clear and not clear or own_clear == clear and sum < least then
      best, least, clear = first, sum, own_clear
    end
  end
  return {
    start = from + (best + GUARD_STEPS + BLEND_STEPS) * step,
    length = period,
    blend = BLEND_STEPS * step,
  }
end

return seam
