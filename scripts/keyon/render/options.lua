--- The options of keyon.render: checking them, and filling in what they imply.
local audio = require("keyon.audio")
local encoders = require("keyon.audio.encoders")
local files = require("keyon.files")
local lfs = require("lfs")
local names = require("keyon.render.names")
local output = require("keyon.output")
local timing = require("keyon.timing")

local options = {}

---@class keyon.RenderOptions: keyon.StartOptions
---@field output? string a name pattern, a folder, or "-"
---@field format? string by default, the output's extension
---@field bits? integer
---@field loops? number
---@field fade? number
---@field seconds? number
---@field loop_points? boolean
---@field stems? boolean
---@field mute? (string|integer)[]
---@field solo? (string|integer)[]
---@field mono? boolean
---@field record? boolean also writes the chip's traffic, as the file's name and ".trace"
---@field replaygain? boolean
---@field force? boolean
---@field use? table<string, string>
---@field set? table<string, keyon.Options>

--- These hold for a whole batch, so a track cannot have its own.
---@class keyon.BatchOptions: keyon.RenderOptions
---@field jobs? integer
---@field dry_run? boolean
---@field playlist? string|boolean a name pattern; true for one in each game's folder
---@field on_result? fun(result: keyon.Result) called as each track is settled
---@field on_progress? fun(done: number, total: number) in seconds of audio

local NAME_PATTERN = "{game}/{track:03} {title}"

--- The type of each option, or the range of a number.
local OF_TRACK = {
  output = "string",
  format = "string",
  bits = { 16, 32, whole = true },
  loops = { 0, 1000 },
  fade = { 0, 3600 },
  seconds = { 0, timing.MAX_SECONDS },
  loop_points = "boolean",
  rate = { 1000, 768000, whole = true },
  tap = "string",
  stems = "boolean",
  mute = "table",
  solo = "table",
  mono = "boolean",
  record = "boolean",
  replaygain = "boolean",
  force = "boolean",
  use = "table",
  set = "table",
}
local OF_BATCH = {
  jobs = { 1, 1024, whole = true },
  dry_run = "boolean",
  playlist = "string or boolean",
  on_result = "function",
  on_progress = "function",
}

local CONFLICTS = {
  { "seconds", "loops" },
  { "loop_points", "seconds" },
  { "loop_points", "loops" },
  { "loop_points", "fade" },
  { "stems", "tap" },
  { "record", "mute" },
  { "record", "solo" },
}

---@param name string
---@param value any
---@param rule string|table|nil
---@return string?
local function refuse_value(name, value, rule)
  if not rule then
    return ('there is no option "%s"'):format(name)
  elseif type(rule) == "string" then
    return not rule:find(type(value), 1, true) and ("%s must be a %s"):format(name, rule) or nil
  end
  local fits = math.type(value) and value >= rule[1] and value <= rule[2]
  if fits and (not rule.whole or value % 1 == 0) or name == "rate" and value == "native" then
    return nil
  end
  local whole = rule.whole and "whole " or ""
  return ("%s must be a %snumber from %d to %d"):format(name, whole, rule[1], rule[2])
end

--- Settles the output's pattern and kind.
---@param own keyon.RenderOptions
---@return string? refusal
local function settle_output(own)
  local pattern = own.output or "./"
  if pattern:find("/$") or lfs.attributes(pattern, "mode") == "directory" then
    pattern = files.join(pattern, NAME_PATTERN .. "." .. (own.format or "flac")):gsub("^%./", "")
  end
  local is_stream, extension = output.is_stream(pattern), files.extension(pattern)
  own.output = pattern
  own.format = own.format or encoders[extension] and extension or is_stream and "wav" or nil
  local encoder = encoders[own.format]
  if not own.format then
    return ("%s: the output's name must end in %s, or in / for a folder"):format(
      pattern,
      audio.KINDS
    )
  elseif not encoder then
    return ("format must be %s"):format(audio.KINDS)
  elseif encoders[extension] and extension ~= own.format then
    return ("%s: the name does not fit the format %s"):format(pattern, own.format)
  elseif own.bits and not (encoder.bits or {})[own.bits] then
    return ("a %s file cannot have %d bits"):format(own.format, own.bits)
  elseif encoder.rate and (own.rate or encoder.rate) ~= encoder.rate then
    return ("a %s file always has a rate of %d"):format(own.format, encoder.rate)
  elseif is_stream and own.stems then
    return "stems cannot go to a pipe"
  elseif is_stream and own.record then
    return "a recording needs an audio file to be named after"
  elseif own.loop_points and own.format == "raw" then
    return "a raw file cannot hold loop points"
  end
  own.rate = encoder.rate or own.rate
  return names.refuse(pattern)
end

--- The options for one track: the batch's, and over them the track's own.
---@param batch keyon.BatchOptions
---@param track_options? keyon.RenderOptions
---@return keyon.RenderOptions? options
---@return string? refusal
function options.settle(batch, track_options)
  local own = {}
  for index, layer in ipairs({ batch, track_options }) do
    for _, pair in ipairs(CONFLICTS) do
      if layer[pair[1]] and layer[pair[2]] then
        return nil, (("%s and %s do not go together"):format(pair[1], pair[2]):gsub("_", "-"))
      elseif layer[pair[1]] or layer[pair[2]] then
        own[pair[1]], own[pair[2]] = nil, nil
      end
    end
    for name, value in pairs(layer) do
      local refusal =
        refuse_value(name, value, OF_TRACK[name] or index == 1 and OF_BATCH[name] or nil)
      if refusal then
        return nil, refusal
      elseif OF_TRACK[name] then
        own[name] = value
      end
    end
  end
  local refusal = settle_output(own)
    or type(batch.playlist) == "string" and names.refuse(batch.playlist --[[@as string]])
  if refusal then
    return nil, refusal
  end
  return own
end

return options
