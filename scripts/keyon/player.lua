--- Plays a list of tracks on the speaker, and takes the commands that steer it.
local albums = require("keyon.album")
local passes = require("keyon.render.pass")
local timing = require("keyon.timing")

local players = {}

--- Audio is made in steps, and this much is kept ahead of the speaker.
local STEP_SECONDS, LEAD_SECONDS = 0.02, 0.2

---@class keyon.PlayerStem
---@field name string
---@field label string
---@field meter keyon.Stream

---@class keyon.TrackPlayer
---@field tracks keyon.Track[]
---@field options keyon.RenderOptions
---@field index integer of the present track
---@field plan keyon.Plan
---@field stems keyon.PlayerStem[]
---@field stem_names string[]
---@field muted table<string, true>
---@field paused boolean
---@field speaker? keyon.Speaker
---@field pass? keyon.Pass
---@field playing? thread runs the pass, a step at a time
local Player = {}
Player.__index = Player

--- Stops listening to the pass.
function Player:hang_up()
  if self.playing then
    coroutine.close(self.playing)
    self.pass:hang_up()
  end
  for _, stem in ipairs(self.stems) do
    stem.meter:close()
  end
  self.playing, self.stems = nil, {}
end

function Player:stop()
  self:hang_up()
  if self.pass then
    self.pass:close()
  end
  self.pass = nil
end

--- Connects a stream, through a new speaker if it has another rate or sample type.
---@param stream keyon.Stream
function Player:connect(stream)
  local module = require("keyon.modules.speaker")
  if self.speaker and module.feed(stream, self.speaker) then
    return
  elseif self.speaker then
    self.speaker:close()
  end
  local reason
  self.speaker, reason = module.open(stream)
  if not self.speaker then
    error({ fatal = "cannot open an audio device: " .. reason })
  end
  module.feed(stream, self.speaker)
end

--- Puts the present track at its start. Raises an error if it does not start.
function Player:rewind()
  self:stop()
  self.pass = passes.start(self.tracks[self.index], self.options, coroutine.yield)
  self.pass.step_seconds = STEP_SECONDS
end

--- Plays from a time that the pass has not gone beyond.
---@param seconds number
function Player:play_from(seconds)
  self:hang_up()
  local pass, plan = self.pass, self.plan
  ---@cast pass -?
  self.playing = coroutine.create(function()
    pass:play({ seconds = plan.seconds - seconds, fade = plan.fade, tail = plan.tail })
  end)
  pass:skip_to(seconds)
  self:connect(pass:line())
  for index, name in ipairs(self.stem_names) do
    local label = albums.stem_label(pass.track, name)
    self.stems[index] = { name = name, label = label, meter = pass.device:stream(name):meter() }
  end
end

--- Moves to a track. Raises an error if it does not start.
---@param index integer
function Player:select(index)
  self:stop()
  self.index = index
  local task = { track = self.tracks[index], options = self.options }
  local survey = timing.survey(task)
  local plan, message = timing.plan(task.track, survey.length, self.options)
  self.plan = not survey.message and plan or error(survey.message or message, 0)
  self.stem_names = survey.stems
  self:rewind()
  self.muted = self.pass.muted
  self:play_from(0)
end

--- The seconds of the track that have been heard.
---@return number
function Player:position()
  return math.max(0, self.pass.machine:now() / 1e6 - self.speaker:queued())
end

---@param seconds number forward or back
function Player:seek(seconds)
  local position = self:position()
  if seconds > 0 and position >= self.plan.seconds then
    return
  end
  local target = math.max(0, math.min(position + seconds, self.plan.seconds))
  self.speaker:clear()
  if target < self.pass.machine:now() / 1e6 then
    self:rewind()
    if #self.stem_names > 0 then
      self:apply_mutes()
    end
  end
  self:play_from(target)
end

function Player:apply_mutes()
  local names = {}
  for name in pairs(self.muted) do
    names[#names + 1] = name
  end
  self.pass.device:mute(names)
end

---@param place integer among `stems`
function Player:toggle_mute(place)
  local stem = self.stems[place]
  if stem then
    self.muted[stem.name] = not self.muted[stem.name] or nil
    self:apply_mutes()
  end
end

--- Leaves only that stem, or brings all back if it is alone already.
---@param place integer
function Player:toggle_solo(place)
  local alone = #self.stems > 0
  for index, stem in ipairs(self.stems) do
    alone = alone and (self.muted[stem.name] == nil) == (index == place)
  end
  for index, stem in ipairs(self.stems) do
    self.muted[stem.name] = not alone and index ~= place or nil
  end
  if #self.stems > 0 then
    self:apply_mutes()
  end
end

--- The level of each voice from 0 to 1, where the device has a probe for it.
---@return number[]
function Player:voice_levels()
  local source, levels = albums.stem_source(self.pass.machine), {}
  if not source or not source:has("keyon.probes/1") then
    return levels
  end
  for voice = 1, source:describe().voices do
    local probes = source:probe(voice - 1)
    levels[voice] = (probes.level or probes.envelope or 0) / 32767
  end
  return levels
end

--- Tops up the speaker's queue.
---@return boolean more false once the whole track is in the queue
function Player:fill()
  while self.speaker:queued() < LEAD_SECONDS and coroutine.status(self.playing) ~= "dead" do
    local ran, fault = coroutine.resume(self.playing)
    if not ran then
      error(fault, 0)
    end
  end
  self.speaker:pause(self.paused)
  return coroutine.status(self.playing) ~= "dead"
end

function Player:close()
  self:stop()
  if self.speaker then
    self.speaker:close()
  end
end
Player.__close = Player.close

---@param tracks keyon.Track[]
---@param options keyon.RenderOptions
---@return keyon.TrackPlayer
function players.new(tracks, options)
  return setmetatable({ tracks = tracks, options = options, stems = {}, paused = false }, Player)
end

return players
