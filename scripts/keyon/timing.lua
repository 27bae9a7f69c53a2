--- How long a track plays: from its sequencer's state, its file's tags and the user's wishes.
local albums = require("keyon.album")
local keyon = require("keyon")
local text = require("keyon.text")

local timing = {
  LOOPS = 2,
  FADE_SECONDS = 10,
  --- The most that anyone can ask for.
  MAX_SECONDS = 24 * 3600,
  --- The most that a file can ask for by itself.
  MAX_UNASKED_SECONDS = 3 * 3600,
  --- How far ahead a loop or an end is looked for, and what a track without either gets.
  SEARCH_SECONDS = 3600,
  ENDLESS_SECONDS = 600,
}

---@class keyon.Survey
---@field length? keyon.Length if the device can tell
---@field stems string[] those that its notes reach, and the reverb return; all, without a length
---@field warnings string[]
---@field message? string in place of all else, if the track does not start

--- Starts a track on a machine of its own and asks about it, without making sound.
---@param task { track: keyon.Track, options: keyon.RenderOptions }
---@return keyon.Survey
function timing.survey(task)
  local options = task.options
  local machine <close> = keyon.machine({ use = options.use, set = options.set, quiet = true })
  local device, message = albums.start(machine, task.track, options)
  if not device then
    return { message = message }
  end
  local length = device:has("keyon.track/1") and device:length(timing.SEARCH_SECONDS) or nil
  local source, lack = albums.stem_source(machine)
  if options.stems and not source then
    return { message = ("%s: %s"):format(task.track.path, lack) }
  end
  local stems, reached = {}, { reverb = true }
  for _, name in ipairs(length and length.stems or {}) do
    reached[name] = true
  end
  for _, stem in ipairs(source and source:describe().stems or {}) do
    stems[#stems + 1] = (not length or reached[stem.name]) and stem.name or nil
  end
  return {
    length = length,
    stems = stems,
    warnings = machine:warnings(),
  }
end

--- Whether `plan` needs the sequencer's own length.
---@param track keyon.Track
---@param options keyon.RenderOptions
---@return boolean
function timing.needs_length(track, options)
  return not options.seconds
    and (not track.seconds or options.loops ~= nil or options.loop_points == true)
end

---@class keyon.Plan
---@field seconds number with the fade, and without the tail
---@field fade number the last part of `seconds`
---@field tail? boolean it goes on until it has died away
---@field loop? keyon.Length it is to be cut as an intro and one loop, which ends a little later
---@field warning? string

---@param track keyon.Track
---@param length keyon.Length?
---@param options keyon.RenderOptions
---@return keyon.Plan
local function choose(track, length, options)
  local loops = length and length.ending == "loops" and length.loop > 0 and length or nil
  local fade = options.fade or track.fade or timing.FADE_SECONDS
  if options.seconds then
    return { seconds = options.seconds, fade = math.min(options.fade or 0, options.seconds) }
  elseif loops and options.loop_points then
    return { seconds = loops.intro + loops.loop, fade = 0, loop = loops }
  elseif track.seconds and not (loops and options.loops) then
    fade = track.fade and fade or 0
    return { seconds = track.seconds + fade, fade = fade }
  elseif loops then
    return {
      seconds = loops.intro + loops.loop * (options.loops or timing.LOOPS) + fade,
      fade = fade,
    }
  elseif length and length.ending ~= "too_long" then
    return { seconds = length.intro, fade = 0, tail = true }
  end
  return {
    seconds = timing.ENDLESS_SECONDS + fade,
    fade = fade,
    warning = ("no loop or end was found, so it stops after %s"):format(
      text.time(timing.ENDLESS_SECONDS)
    ),
  }
end

---@param track keyon.Track
---@param length keyon.Length?
---@param options keyon.RenderOptions
---@return keyon.Plan? plan
---@return string? message
function timing.plan(track, length, options)
  local plan = choose(track, length, options)
  local asked = options.seconds or options.loops and length and length.ending == "loops"
  local limit = asked and timing.MAX_SECONDS or timing.MAX_UNASKED_SECONDS
  if plan.seconds - (not asked and options.fade or 0) <= limit then
    return plan
  end
  return nil,
    ("%s would last longer than the limit of %d hours; --seconds sets its length"):format(
      albums.label(track),
      limit // 3600
    )
end

--- keyon.length: the plan that `keyon render` would follow.
---@param track keyon.Track
---@param options? keyon.RenderOptions
---@return keyon.Plan? plan
---@return string? message
function timing.of(track, options)
  if not albums.is_track(track) then
    error("keyon.length takes a track from keyon.open", 2)
  end
  options = options or {}
  local survey = timing.needs_length(track, options)
      and timing.survey({ track = track, options = options })
    or {}
  if survey.message then
    return nil, survey.message
  end
  return timing.plan(track, survey.length, options)
end

return timing
