--- One playing of a track, on a machine of its own, into any number of streams.
local albums = require("keyon.album")
local audio = require("keyon.audio")
local keyon = require("keyon")

local passes = {}

--- Between two reports of progress.
local STEP_SECONDS = 10
--- A tap that is this far behind the machine has stopped.
local STALL_SECONDS = 5

--- A tail has ended when it has stayed quiet for longer than any echo takes to come back. One
--- that has not by the limit is a held note, and is faded.
local QUIET_LEVEL, QUIET_SECONDS, TAIL_STEP_SECONDS = 4 / 32768, 1, 0.05
local TAIL_FADE_SECONDS = 3
passes.TAIL_SECONDS = 20

---@class keyon.Pass
---@field machine keyon.Machine
---@field device keyon.Device
---@field track keyon.Track
---@field options keyon.RenderOptions
---@field muted table<string, true>
---@field lines { gate: keyon.Stream, fader: keyon.Stream }[]
---@field rate number of the lines
---@field sample "s16"|"f32" of the signal, before any resampling
---@field report fun(seconds: number) called after each step
---@field step_seconds number
---@field skipped number the seconds before the lines began
local Pass = {}
Pass.__index = Pass

--- The stems that --mute and --solo leave out.
---@param machine keyon.Machine
---@param track keyon.Track
---@param options keyon.RenderOptions
---@return string[]? stems
---@return string? reason
local function muted_stems(machine, track, options)
  local source, lack = albums.stem_source(machine)
  if not source then
    return nil, lack
  end
  local stems, by_name, names = source:describe().stems, {}, {}
  for _, stem in ipairs(stems) do
    local label = albums.stem_label(track, stem.name)
    -- A bare number stands for the first label that ends in it.
    local number = label:match("(%d+)$")
    number = number and tostring(tonumber(number)) or label
    by_name[number] = by_name[number] or stem.name
    by_name[label] = by_name[label] or stem.name
    if not (track.stem_names and tonumber(label)) then
      names[#names + 1] = label
    end
  end
  local chosen = { mute = {}, solo = {} }
  for option, set in pairs(chosen) do
    for _, name in ipairs(options[option] or {}) do
      if not by_name[tostring(name)] then
        return nil,
          ('it has no stem "%s"; its stems are %s'):format(name, table.concat(names, ", "))
      end
      set[by_name[tostring(name)]] = true
    end
  end
  local muted = {}
  for _, stem in ipairs(stems) do
    if chosen.mute[stem.name] or options.solo and not chosen.solo[stem.name] then
      muted[#muted + 1] = stem.name
    end
  end
  return muted
end

--- A message that starts with the track's path.
---@param reason string?
---@return string
function Pass:fault(reason)
  return ("%s: %s"):format(self.track.path, reason)
end

--- Adds a line: the signal or one stem of it, at the wanted rate and cut to the track's length.
---@param stem? string
---@return keyon.Stream
function Pass:line(stem)
  local options = self.options
  local root, reason = self.device:stream(stem or albums.stem_name(self.track, options.tap))
  if not root then
    error(self:fault(reason), 0)
  end
  local rate = albums.wanted_rate(self.track, options)
  local stream = audio.at_rate(options.mono and root:mono() or root, tonumber(rate))
  local gate = stream:gate()
  local fader = gate:fader()
  table.insert(self.lines, { gate = gate, fader = fader })
  self.rate, self.sample = stream:format().rate, root:format().sample
  return fader
end

--- Seconds as frames, at the whole rate that a file states.
---@param seconds number
---@return integer
function Pass:frames(seconds)
  return math.floor(seconds * math.floor(self.rate + 0.5) + 0.5)
end

---@param seconds number
function Pass:advance(seconds)
  self.device:run(math.ceil(seconds * self.device:format().rate))
end

--- Removes the lines.
function Pass:hang_up()
  for _, line in ipairs(self.lines) do
    line.gate:close()
  end
  self.lines = {}
end

--- Passes over the track up to a time, while it has no lines.
---@param seconds number
function Pass:skip_to(seconds)
  self:advance(seconds - self.machine:now() / 1e6)
  self.skipped = self.machine:now() / 1e6
end

--- The seconds since the lines began.
---@return number
function Pass:now()
  return self.machine:now() / 1e6 - self.skipped
end

--- Plays until the lines have had that many frames in all.
---@param frames integer
---@return boolean complete false if a line has failed
function Pass:play_to(frames)
  for _, line in ipairs(self.lines) do
    line.gate:allow(frames)
  end
  while true do
    local fewest = frames
    for _, line in ipairs(self.lines) do
      if line.gate:failed() then
        return false
      end
      fewest = math.min(fewest, (line.gate:frames()))
    end
    if fewest == frames then
      return true
    elseif self:now() > frames / self.rate + STALL_SECONDS then
      error(self:fault(("its signal stops after %.1f seconds"):format(fewest / self.rate)), 0)
    end
    self:advance(math.min(math.max((frames - fewest) / self.rate, 0.002), self.step_seconds))
    self.report(self:now())
  end
end

---@param frames integer
---@param seconds number the fade, which ends there
function Pass:fade_to(frames, seconds)
  local fade = self:frames(seconds)
  for _, line in ipairs(fade > 0 and self.lines or {}) do
    line.fader:fade(frames, fade)
  end
end

--- Plays on from `frames` until the sound has died away.
---@param frames integer
function Pass:play_tail(frames)
  local listener <close> =
    assert(self.device:stream(albums.stem_name(self.track, self.options.tap)))
  local meter = listener:meter()
  local start = self:now()
  local loud = start
  repeat
    self:advance(TAIL_STEP_SECONDS)
    local now = self:now()
    if meter:level() > QUIET_LEVEL then
      loud, frames = now, math.max(frames, math.floor(now * self.rate))
      if loud - start >= passes.TAIL_SECONDS - TAIL_FADE_SECONDS then
        frames = frames + self:frames(TAIL_FADE_SECONDS)
        self:fade_to(frames, TAIL_FADE_SECONDS)
        break
      end
      for _, line in ipairs(self.lines) do
        line.gate:allow(frames)
      end
      self.report(now)
    end
  until now - loud >= QUIET_SECONDS
  self:play_to(frames)
end

--- Plays the whole track.
---@param plan keyon.Plan
---@param loop? keyon.Loop
function Pass:play(plan, loop)
  local frames = loop and loop.start + loop.length or self:frames(plan.seconds)
  self:fade_to(frames, plan.fade)
  if self:play_to(frames) and plan.tail then
    self:play_tail(frames)
  end
end

function Pass:close()
  self:hang_up()
  self.machine:close()
end
Pass.__close = Pass.close

--- Raises an error if the track does not start.
---@param track keyon.Track
---@param options keyon.RenderOptions
---@param report? fun(seconds: number)
---@param prepare? fun(machine: keyon.Machine) gets the machine while it is empty
---@return keyon.Pass
function passes.start(track, options, report, prepare)
  local machine = keyon.machine({ use = options.use, set = options.set, quiet = true })
  if prepare then
    prepare(machine)
  end
  local device, message = albums.start(machine, track, options)
  if not device then
    machine:close()
    error(message, 0)
  end
  local self = setmetatable({
    machine = machine,
    device = device,
    track = track,
    options = options,
    muted = {},
    lines = {},
    step_seconds = STEP_SECONDS,
    skipped = 0,
    report = report or function() end,
  }, Pass)
  if options.mute or options.solo then
    local muted, reason = muted_stems(machine, track, options)
    if not muted then
      self:close()
      error(self:fault(reason), 0)
    end
    device:mute(muted)
    for _, stem in ipairs(muted) do
      self.muted[stem] = true
    end
  end
  return self
end

return passes
