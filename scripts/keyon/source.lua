--- What `keyon diff` and `keyon plot` listen to: an audio file, or a track on a machine of its own.
--- Either can be played any number of times.
local files = require("keyon.files")
local keyon = require("keyon")
local traces = require("keyon.trace")

local sources = {}

local AUDIO =
  { wav = true, flac = true, ogg = true, opus = true, mp3 = true, aiff = true, aif = true }
--- What is played of a piece after its last note.
local TAIL_SECONDS = 2
local SKIP_FRAMES = 1 << 16

---@class keyon.Input
---@field path string
---@field track? keyon.Track unless it is an audio file
---@field among_others? boolean its file has more tracks
---@field trace? keyon.Trace if it is one
---@field seconds? number how much to play; of a file or a trace, at most

---@class keyon.Source
---@field input keyon.Input
---@field use? table<string, string>
---@field set? table<string, keyon.Options>
---@field without? string[] what a trace is played without

---@class keyon.Playback
---@field name string
---@field rate number
---@field sample "s16"|"f32"
---@field frames integer in all
---@field position integer
---@field reader? any of an audio file
---@field machine? keyon.Machine
---@field device? keyon.Device
---@field chip? keyon.Device the one that makes the sound
---@field lacks string[] what was left out of a trace
local Player = {}
Player.__index = Player

---@param player keyon.Playback
---@param frames integer
---@return integer frames that are left of those
local function take(player, frames)
  frames = math.min(frames, player.frames - player.position)
  player.position = player.position + frames
  return frames
end

--- Gives fewer frames at the end.
---@param frames integer
---@return string
function Player:read(frames)
  if self.device then
    return self.device:render(take(self, frames))
  end
  frames = take(self, frames)
  local bytes, message = self.reader:read(frames)
  if bytes and #bytes < frames * (self.sample == "f32" and 8 or 4) then
    bytes, message = nil, "it is cut short"
  end
  return bytes or error(("%s: %s"):format(self.name, message), 0)
end

---@param frames integer
function Player:skip(frames)
  if self.device then
    self.device:run(take(self, frames))
    return
  end
  for done = 0, frames - 1, SKIP_FRAMES do
    self:read(math.min(SKIP_FRAMES, frames - done))
  end
end

function Player:close()
  local source = self.machine or self.reader
  source:close()
end
Player.__close = Player.close

---@param path string
---@param trace keyon.Trace
---@param seconds? number
---@return keyon.Input
function sources.of_trace(path, trace, seconds)
  local track = { path = path, number = 1 }
  return { path = path, trace = trace, track = track, seconds = seconds }
end

--- Raises an error if the file is bad. Without a number, takes its first track of music.
---@param path string
---@param options { track?: integer, bank?: string, seconds?: number }
---@return keyon.Input
function sources.open(path, options)
  if AUDIO[files.extension(path)] then
    return { path = path, seconds = options.seconds }
  elseif traces.recognise(path) then
    local trace, message = traces.load(path)
    return sources.of_trace(path, trace or error(message, 0), options.seconds)
  end
  local album, message = keyon.open(path, { bank = options.bank })
  local chosen
  for _, track in ipairs((album or error(message, 0)).entries) do
    if track.path ~= album.entries[1].path then
      local refusal =
        "%s: it holds several files, and only one track is played; name one, such as %s"
      error(refusal:format(path, album.entries[1].path), 0)
    end
    local wanted = track.number == options.track
      or not options.track and (track.kind or "music") == "music"
    chosen = chosen or wanted and track or nil
  end
  chosen = chosen or not options.track and album.tracks[1]
  if not chosen then
    error(("%s: it has no track %s"):format(path, options.track or "to play"), 0)
  end
  local plan, refusal = keyon.length(chosen, { loops = 1, fade = 0, seconds = options.seconds })
  local seconds = (plan or error(refusal, 0)).seconds + (plan.tail and TAIL_SECONDS or 0)
  return { path = path, track = chosen, seconds = seconds, among_others = #album.entries > 1 }
end

---@param player keyon.Playback
---@param source keyon.Source
---@return integer frames
local function start_track(player, source)
  local input, machine = source.input, player.machine --[[@as keyon.Machine]]
  local track = input.track --[[@as keyon.Track]]
  local device, extra
  if input.trace then
    device, extra = traces.play(machine, input.path, input.trace, source.without)
  else
    device, extra = keyon.start(machine, track, { rate = "native" })
  end
  if not device then
    error(extra, 0)
  end
  for _, choices in ipairs({ source.use or {}, source.set or {} }) do
    for name in pairs(choices) do
      if not machine:device(name) then
        machine:warn(
          ("%s plays on no %s, so the choice for that has no effect"):format(input.path, name)
        )
      end
    end
  end
  local format = device:format()
  player.device, player.chip = device, machine:devices()[1]
  player.rate, player.sample = format.rate, format.sample
  if input.trace then
    player.lacks = extra --[[@as string[] ]]
    return (select(3, input.trace:header()))
  end
  return math.floor(input.seconds * format.rate + 0.5)
end

--- Starts a source from its beginning, or raises an error.
---@param source keyon.Source
---@param prepare? fun(machine: keyon.Machine) gets a track's machine while that is empty
---@return keyon.Playback
function sources.play(source, prepare)
  local input = source.input
  local player = setmetatable({ name = input.path, position = 0, lacks = {} }, Player)
  if input.track then
    player.machine = keyon.machine({ use = source.use, set = source.set, quiet = true })
    if prepare then
      prepare(player.machine)
    end
    player.frames = start_track(player, source)
  else
    local reader, message = keyon.audio.open(input.path)
    local format = (reader or error(message, 0)):format()
    player.reader, player.rate, player.sample, player.frames =
      reader, format.rate, format.sample, format.frames
  end
  if input.seconds then
    player.frames = math.min(player.frames, math.floor(input.seconds * player.rate + 0.5))
  end
  return player
end

--- What the players' machines have warned of.
---@param players keyon.Playback[]
---@return string[]
function sources.warnings(players)
  local all = {}
  for _, player in ipairs(players) do
    local own = player.machine and player.machine:warnings() or {}
    table.move(own, 1, #own, #all + 1, all)
  end
  return all
end

--- Gives sources that leave out of a trace whatever any of them lacks, so that all get the same.
---@param list keyon.Source[]
---@return keyon.Source[]
function sources.level(list)
  local lacks, all, levelled = {}, {}, {}
  for index, source in ipairs(list) do
    local player <close> = source.input.trace and sources.play(source)
    lacks[index] = {}
    for _, lack in ipairs(player and player.lacks or {}) do
      lacks[index][lack], all[lack] = true, true
    end
  end
  for index, source in ipairs(list) do
    local without = {}
    for lack in pairs(all) do
      without[#without + 1] = not lacks[index][lack] and lack or nil
    end
    levelled[index] =
      { input = source.input, use = source.use, set = source.set, without = without }
  end
  return levelled
end

return sources
