--- Compares two sources of sound. Runs are repeatable, so a first pass in long strides finds the
--- stretch in which they part, and later passes find the frame.
local albums = require("keyon.album")
local native = require("keyon.native")
local plugins = require("keyon.plugins")
local sources = require("keyon.source")
local state = require("keyon.diff.state")

local diff = {}

local STRIDE, FINER_STRIDE = 16384, 128

---@class keyon.DiffOptions
---@field ignore? string[] fields that are not compared
---@field events? boolean compares the event timelines, and nothing else
---@field tolerance? number milliseconds by which matching events may differ
---@field first_only? boolean leaves out the overall error and the events
---@field frames? integer looks no further than this

---@class keyon.Moment
---@field frame integer the frames made by then
---@field findings keyon.Finding[] the likeliest cause first
---@field writes keyon.WatchedAccess[] that led there

---@class keyon.OutputDifference: keyon.Moment
---@field a number[] left and right, in 16-bit steps
---@field b number[]
---@field stems string[] those that differ; or if one side has none, those that sound on the other
---@field stems_differ boolean

---@class keyon.Difference
---@field same boolean
---@field rates number[]
---@field lengths integer[] in frames
---@field notes string[]
---@field interface? string of the chip
---@field fields_compared integer
---@field output? keyon.OutputDifference its frame is the first that differs, from 0
---@field state? keyon.Moment from which the state differs
---@field error? keyon.Measure
---@field events? keyon.EventComparison
---@field voice? integer in which the difference starts, where that is known
---@field feature? string likewise

--- Two players, side by side.
---@class keyon.Lockstep
---@field players keyon.Playback[]
---@field pairs keyon.DevicePair[]
---@field watches table<keyon.Device, keyon.Watch>
---@field ignore table<string, true>
---@field frame integer
local Lockstep = {}
Lockstep.__index = Lockstep

function Lockstep:__close()
  for _, player in ipairs(self.players) do
    player:close()
  end
  for _, watch in pairs(self.watches) do
    local _ <close> = watch
  end
end

---@param frames integer
---@return keyon.Measure
function Lockstep:step(frames)
  local a, b = self.players[1], self.players[2]
  self.frame = self.frame + frames
  return native.measure(a:read(frames), a.sample, b:read(frames), b.sample)
end

---@param frame integer
function Lockstep:skip_to(frame)
  for _, player in ipairs(self.players) do
    player:skip(frame - self.frame)
  end
  self.frame = frame
end

---@param voice? integer
---@param feature? string
---@param frame? integer
---@return keyon.WatchedAccess[]
function Lockstep:writes(voice, feature, frame)
  return self.pairs[1] and self.pairs[1]:writes(voice, feature, frame) or {}
end

---@param sides keyon.Source[]
---@param options keyon.DiffOptions
---@param output_only? boolean
---@return keyon.Lockstep
local function start(sides, options, output_only)
  local self =
    setmetatable({ players = {}, pairs = {}, watches = {}, ignore = {}, frame = 0 }, Lockstep)
  for _, name in ipairs(options.ignore or {}) do
    self.ignore[name] = true
  end
  for index, side in ipairs(sides) do
    self.players[index] = sources.play(side, function(machine)
      machine:on_device(function(device)
        self.watches[device] = native.watch(device)
      end)
    end)
  end
  if sides[1].input == sides[2].input and not output_only then
    self.pairs = state.pair(self.players[1], self.players[2], self.watches, self.ignore)
  end
  return self
end

---@param total keyon.Measure
---@param part keyon.Measure
---@param offset integer the frame at which the part starts
local function accumulate(total, part, offset)
  if part.first and not total.first then
    total.first, total.a, total.b = offset + part.first, part.a, part.b
  end
  if part.peak > total.peak then
    total.peak, total.peak_frame = part.peak, offset + part.peak_frame
  end
  total.differing = total.differing + part.differing
  total.signal_energy = total.signal_energy + part.signal_energy
  total.error_energy = total.error_energy + part.error_energy
end

--- The state agrees after `from` frames, unless that is 0, and differs after `to`.
---@alias keyon.Stretch { from: integer, to: integer }

--- The first pass.
---@param run keyon.Lockstep
---@param first_only? boolean stops at the first stride in which the output differs
---@param most? integer frames
---@return keyon.Measure total
---@return keyon.Stretch? first in which the state was seen to part
---@return keyon.Stretch? lasting in which it parted for good before the output did
local function survey(run, first_only, most)
  local total = native.measure("", "s16", "", "s16")
  local frames = math.max(run.players[1].frames, run.players[2].frames)
  frames = math.min(frames, most or frames)
  local first, lasting
  repeat
    local from = run.frame
    accumulate(total, run:step(math.min(STRIDE, frames - from)), from)
    if not (first and total.first) then
      local parted = state.differs(run.pairs) and { from = from, to = run.frame } or nil
      first = first or parted
      if not total.first then
        lasting = parted and (lasting or parted)
      end
    end
  until run.frame == frames or first_only and total.first
  return total, first, lasting
end

---@param run keyon.Lockstep
---@return keyon.Moment
local function moment_of(run)
  local findings = state.findings(run.pairs)
  local cause = findings[1]
  local writes = run:writes(cause.voice, cause.feature)
  for _, write in ipairs(cause.register and writes or {}) do
    local chip = assert(plugins.chip(cause.interface))
    cause.feature = chip.reconsider(cause, write.address, run.frame - write.frame) or cause.feature
  end
  -- A state that parts just as a register is written may well have parted because of that.
  if (writes[#writes] or {}).frame ~= run.frame then
    writes = run:writes(cause.voice, cause.feature, run.frame)
  end
  return { frame = run.frame, findings = findings, writes = writes }
end

--- Finds the frame from which the state differs until the end of a stretch. What comes to agree
--- again is passed over: real cores often differ for a frame or two in ways that nobody hears.
---@param sides keyon.Source[]
---@param options keyon.DiffOptions
---@param stretch keyon.Stretch
---@return keyon.Moment
local function narrow(sides, options, stretch)
  local stride = stretch.to - stretch.from > FINER_STRIDE and FINER_STRIDE or 1
  local run <close> = start(sides, options)
  local finer, moment
  local from = stretch.from
  for frame = stretch.from, stretch.to + stride - 1, stride do
    run:skip_to(math.min(frame, stretch.to))
    if not state.differs(run.pairs) then
      finer = nil
    elseif not finer then
      finer, moment = { from = from, to = run.frame }, stride == 1 and moment_of(run) or nil
    end
    from = run.frame
  end
  if not finer then
    error("two runs on the same input gave different results", 0)
  end
  return moment or narrow(sides, options, finer)
end

--- Makes one frame, and gives what each stem of each player holds in it.
---@param run keyon.Lockstep
---@return table<string, string>[] f32 frames, by stem
---@return string[] names
local function step_with_stems(run)
  local takes, names = { {}, {} }, {}
  for index, player in ipairs(run.players) do
    for _, stem in ipairs(player.chip and player.chip:describe().stems or {}) do
      takes[index][stem.name] = player.machine:capture(player.chip, stem.name)
      names[#names + 1] = (index == 1 or not takes[1][stem.name]) and stem.name or nil
    end
  end
  run:skip_to(run.frame + 1)
  for _, own in ipairs(takes) do
    for name, take in pairs(own) do
      own[name] = native.subtract(take:pcm(), take:format().sample, "", "s16")
    end
  end
  return takes, names
end

--- Looks inside both sides at the first frame of output that differs.
---@param sides keyon.Source[]
---@param options keyon.DiffOptions
---@param total keyon.Measure
---@return keyon.OutputDifference
---@return integer? voice
---@return string? feature
local function inspect_output(sides, options, total)
  local output =
    { frame = total.first, a = total.a, b = total.b, stems = {}, findings = {}, writes = {} }
  if not (sides[1].input.track and sides[2].input.track) then
    return output
  end
  local run <close> = start(sides, options)
  run:skip_to(total.first)
  local stems, names = step_with_stems(run)
  output.stems_differ = next(stems[1]) ~= nil and next(stems[2]) ~= nil
  for _, name in ipairs(names) do
    if native.measure(stems[1][name] or "", "f32", stems[2][name] or "", "f32").first then
      table.insert(output.stems, name)
    end
  end
  local chip, only = run.pairs[1] and run.pairs[1].chip, #output.stems == 1 and output.stems[1]
  local feature = chip and only and chip.stem_features[only] or nil
  -- Under a driver, a stem is one of its channels and not a voice.
  local voice = only and #run.pairs == 1 and chip and math.tointeger(tonumber(only)) or nil
  for index, name in ipairs(output.stems) do
    output.stems[index] = albums.stem_label(sides[1].input.track, name)
  end
  output.findings, output.writes = state.findings(run.pairs), run:writes(voice, feature)
  return output, voice, feature
end

--- Whether the state differs by the end of the first frame of output that does.
---@param difference keyon.Difference
---@return boolean
function diff.state_parts_first(difference)
  local moment, output = difference.state, difference.output
  return moment ~= nil and (not output or moment.frame <= output.frame + 1)
end

--- Whichever parts first, the state or the output, is taken for the cause.
---@param result keyon.Difference
local function blame(result)
  local moment, output = result.state, result.output
  if not moment or not diff.state_parts_first(result) then
    return
  end
  local cause = moment.findings[1]
  -- Memory that holds a voice's sound is bound to differ once that sound does.
  local only_echoes = cause.offset
    and cause.voice
    and output
    and output.frame < moment.frame + STRIDE
  result.voice, result.feature = cause.voice, not only_echoes and cause.feature or nil
end

--- Output and memory show a fault only after it has passed through other features, so where
--- nothing else shows it, trials decide.
---@param sides keyon.Source[]
---@param options keyon.DiffOptions
---@param result keyon.Difference
local function blame_by_trial(sides, options, result)
  local moment = diff.state_parts_first(result) and result.state or nil
  local earliest = moment or result.output
  if
    not earliest
    or (moment and not moment.findings[1].offset)
    or (not moment and result.feature)
  then
    return
  end
  local frame = earliest.frame + (moment and 0 or 1)
  local cause = require("keyon.diff.trials")(sides, result.interface, frame, function(pair, frames)
    return diff.parting(pair, { ignore = options.ignore, frames = frames }, "state")
  end)
  if not cause then
    return
  end
  for _, trial in ipairs(assert(plugins.chip(result.interface)).trials) do
    result.feature = result.feature ~= trial.feature and result.feature or nil
  end
  result.voice, result.feature = result.voice or cause.voice, cause.feature or result.feature
  local run <close> = start(sides, options)
  run:skip_to(frame)
  earliest.writes = run:writes(result.voice, result.feature)
end

---@param sides keyon.Source[]
---@param options keyon.DiffOptions
---@param run keyon.Lockstep
---@param result keyon.Difference
local function compare_samples(sides, options, run, result)
  local total, stretch, lasting = survey(run, options.first_only, options.frames)
  result.error = not options.first_only and total or nil
  if total.first then
    result.output, result.voice, result.feature = inspect_output(sides, options, total)
    if #result.output.findings > 0 then
      stretch = lasting or { from = total.first // STRIDE * STRIDE, to = total.first + 1 }
    end
  end
  result.state = stretch and narrow(sides, options, stretch)
  blame(result)
  if run.pairs[1] and run.pairs[1].chip then
    blame_by_trial(sides, options, result)
  end
  result.same = not total.first and not stretch and result.lengths[1] == result.lengths[2]
end

--- A number of frames after which two levelled sources differ, or nil. Does no more than it must.
---@param sides keyon.Source[]
---@param options keyon.DiffOptions
---@param what "output"|"state"
---@return integer?
function diff.parting(sides, options, what)
  local run <close> = start(sides, options, what == "output")
  local total, stretch = survey(run, true, options.frames)
  return total.first and total.first + 1 or stretch and stretch.to
end

--- The error in the output alone, over the whole length.
---@param a keyon.Source
---@param b keyon.Source
---@return keyon.Measure
function diff.measure(a, b)
  local run <close> = start(sources.level({ a, b }), {}, true)
  return (survey(run))
end

--- Raises an error if a source cannot be played, or the two cannot be compared.
---@param a keyon.Source
---@param b keyon.Source
---@param options? keyon.DiffOptions
---@return keyon.Difference
function diff.compare(a, b, options)
  options = options or {}
  local sides = sources.level({ a, b })
  local run <close> = start(sides, options)
  local left, right = run.players[1], run.players[2]
  ---@type keyon.Difference
  local result = {
    same = true,
    rates = { left.rate, right.rate },
    lengths = { left.frames, right.frames },
    interface = left.chip and left.chip.provides,
    fields_compared = 0,
    notes = {},
  }
  for _, pair in ipairs(run.pairs) do
    result.fields_compared = result.fields_compared + #pair.fields + #pair.regions
  end

  local by_events = options.events or left.rate ~= right.rate
  local has_events = true
  for _, player in ipairs(run.players) do
    has_events = has_events and player.chip ~= nil and player.chip:has("keyon.events/1")
    if by_events and not has_events then
      local why = options.events and ""
        or ("the rates differ (%g and %g Hz), and "):format(left.rate, right.rate)
      local lack = player.chip and player.chip.name .. " lacks the extension keyon.events/1"
      error(("%s%s: %s"):format(why, player.name, lack or "an audio file has no events"), 0)
    end
  end
  if not by_events then
    compare_samples(sides, options, run, result)
  end
  if by_events or has_events and not result.same and not options.first_only then
    local again <close> = start(sides, options, true)
    result.events = require("keyon.diff.events").compare(again.players, {
      tolerance_us = (options.tolerance or 0) * 1000,
      align = a.input ~= b.input,
      ignore = again.ignore,
    })
    result.same = result.same and not result.events.mismatch
  end
  result.notes = sources.warnings(run.players)
  return result
end

return diff
