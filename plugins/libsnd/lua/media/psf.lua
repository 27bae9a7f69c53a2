-- A PSF is a program that plays music. keyon runs no code: it plays the SEQ inside.
local contents = require("keyon.plugins.libsnd.media.contents")
local files = require("keyon.files")
local keyon = require("keyon")
local places = require("keyon.plugins.libsnd.media.places")
local psf = require("keyon.psf")
local scores = require("keyon.plugins.libsnd.media.scores")

local rips = {}

---The scores that a file's own program brings, as opposed to its libraries; or else all.
---@param list media.Score[]
---@param rip keyon.Psf
---@return media.Score[]
local function own_scores(list, rip)
  local own, from = {}, rip.own and rip.own.address - rip.address
  for _, score in ipairs(list) do
    local inside = from and score.at + score.size > from and score.at < from + #rip.own.bytes
    own[#own + 1] = inside and score or nil
  end
  return #own > 0 and own or list
end

---@param track keyon.Track
---@param tags table<string, string>
---@param alone boolean the title and the length are this track's
local function tag(track, tags, alone)
  track.tags = {}
  for name, value in pairs(tags) do
    -- Gains were measured on another player's output.
    local technical = name:find("^_")
      or name:find("^replaygain_")
      or name == "utf8"
      or name == "volume"
    local own_field = name == "title" or name == "game" or name == "length" or name == "fade"
    track.tags[name] = not (technical or own_field) and value or nil
  end
  track.game = tags.game ~= "" and tags.game or nil
  if alone then
    track.title = tags.title ~= "" and tags.title or files.stem(track.score.path)
    track.seconds = psf.seconds(tags.length)
    track.seconds = track.seconds ~= 0 and track.seconds or nil
    track.fade = track.seconds and (psf.seconds(tags.fade) or 0)
    track.may_repeat = track.seconds and track.fade > 0
  end
end

---@type media.Opener
function rips.open(path, options)
  if options.in_folder and files.extension(path):find("lib$") then
    return {}
  end
  local rip, message = psf.load(path, places.PSF)
  if not rip then
    return nil, message
  end
  local found, reason = contents.of_psf(path, rip)
  if not found then
    return nil, reason
  elseif #found.scores == 0 then
    local text = "%s: it uses another sound driver than Sony's libsnd: it holds no SEQ or SEP score"
    return nil, text:format(path)
  end

  local own, problems = own_scores(found.scores, rip), {}
  local made, refusal = scores.tracks(own, found.banks, options, problems)
  if not made then
    return nil, refusal --[[@as string]]
  end
  local list = {}
  for _, score in ipairs(own) do
    for _, track in ipairs(made[score] or {}) do
      list[#list + 1] = track
      track.number = #list
      track.identity = ("psf %08x %s"):format(
        keyon.crc32(rip.image:sub(score.at + 1, score.at + score.size)),
        track.sep_track
      )
    end
  end
  for _, track in ipairs(list) do
    tag(track, rip.tags, #list == 1)
    -- Which of several a rip plays is up to its code, so each file of a set lists them all.
    if #list > 1 then
      track.note = ("one of %d scores in the rip; %s"):format(#list, track.note)
      track.kind = options.in_folder and options.cache[track.identity] and "duplicate" or track.kind
      options.cache[track.identity] = true
    end
    track.identity = nil
  end
  return list, problems
end

return rips
