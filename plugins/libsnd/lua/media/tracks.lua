-- Makes tracks from what was found, and starts them.
local files = require("keyon.files")
local keyon = require("keyon")
local pairing = require("keyon.plugins.libsnd.media.pairing")
local places = require("keyon.plugins.libsnd.media.places")
local player = require("keyon.plugins.libsnd.score")

local tracks = {}

local FRAME_RATE = 44100
local MIDDLE_C = 60

---@param item media.Place
---@return media.Place
local function place_of(item)
  return { path = item.path, at = item.at, size = item.size, in_psf = item.in_psf }
end

---@param item table a find, or a file of its own
---@return string
local function title_of(item)
  local stem = files.stem(item.name)
  return (item.offset or 0) > 0 and ("%s %06x"):format(stem, item.offset) or stem
end

---A track for a SEQ, or one for each part of a SEP, numbered as libsnd does.
---@param score media.Score
---@param pair media.Pair
---@param problems string[]
---@return keyon.Track[]
function tracks.of_score(score, pair, problems)
  local list, bank = {}, pair.bank
  for index, part in ipairs(score.tracks) do
    if part.error then
      problems[#problems + 1] = ("%s: track %d: %s"):format(score.where, index - 1, part.error)
    else
      list[#list + 1] = {
        number = score.is_sep and index - 1 or 1,
        title = title_of(score) .. (score.is_sep and " " .. index - 1 or ""),
        kind = part.notes == 0 and "empty" or "music",
        note = pairing.describe(pair),
        warning = pairing.doubt(pair),
        score = place_of(score),
        sep_track = score.is_sep and index - 1 or nil,
        vh = place_of(bank),
        vb = place_of(bank.body),
        stem_names = player.stem_names,
      }
    end
  end
  if score.cut_short then
    problems[#problems + 1] = ("%s: the SEP is cut short in track %d"):format(
      score.where,
      #score.tracks
    )
  end
  return list
end

---The programs that use each sample, and the rate at which its first tone plays middle C or the
---nearest key that it has.
---@param programs table[]
---@return table<integer, { rate: integer, programs: integer[] }>
local function uses_of(programs)
  local uses = {}
  for _, program in ipairs(programs) do
    for _, tone in ipairs(program.tones) do
      local key = math.max(tone.lowest, math.min(MIDDLE_C, tone.highest))
      local rate = FRAME_RATE * 2 ^ ((key - tone.centre + math.min(tone.shift, 127) / 128) / 12)
      local use = uses[tone.sample] or { rate = math.ceil(rate), programs = {} }
      uses[tone.sample] = use
      if use.programs[#use.programs] ~= program.number then
        table.insert(use.programs, program.number)
      end
    end
  end
  return uses
end

---A track for each of a bank's samples, numbered as its tones do.
---@param bank media.Bank
---@return keyon.Track[]
function tracks.of_bank(bank)
  local parsed = keyon.plugin("libsnd").functions.parse_bank(places.read(bank) or "")
  local list, uses = {}, uses_of(parsed and parsed.programs or {})
  for number, sample in ipairs(parsed and parsed.samples or {}) do
    local use = uses[number] or { rate = FRAME_RATE, programs = {} }
    local rate = math.max(FRAME_RATE // 32, math.min(use.rate, 4 * FRAME_RATE))
    local users = (#use.programs > 1 and "programs " or "program ")
      .. table.concat(use.programs, " ")
    list[number] = {
      number = number,
      title = ("%s sample %d"):format(title_of(bank), number),
      kind = sample.size < 16 and "empty" or "sample",
      note = ("%s; %d Hz"):format(#use.programs > 0 and users or "no program", rate),
      sample = {
        path = bank.body.path,
        at = bank.body.at + sample.at,
        size = sample.size,
        rate = rate,
      },
    }
  end
  return list
end

---@param vag table a find
---@return keyon.Track
function tracks.of_vag(vag)
  return {
    number = 1,
    title = title_of(vag),
    kind = "sample",
    note = ("VAG; %d Hz %s"):format(vag.rate, vag.channels == 2 and "stereo" or "mono"),
    sample = {
      path = vag.path,
      at = vag.data_at,
      size = vag.size,
      rate = vag.rate,
      channels = vag.channels,
      interleave = vag.interleave,
    },
  }
end

---@param xa table a find
---@param alone boolean no other stream lies in its file
---@return keyon.Track
function tracks.of_xa(xa, alone)
  local coding = ("%d Hz %d-bit %s"):format(xa.rate, xa.bits, xa.stereo and "stereo" or "mono")
  local stream = ("file %d channel %d"):format(xa.file, xa.channel)
  return {
    number = 1,
    title = files.stem(xa.name) .. (alone and "" or " " .. stream),
    note = ("XA %s; %s"):format(stream, coding),
    seconds = xa.frames / FRAME_RATE,
    fade = 0,
    xa = { xa.first, xa.sector_bytes, xa.sectors, xa.file, xa.channel, path = xa.path },
  }
end

---@param machine keyon.Machine
---@param name string of the device
---@param path string
---@param ... integer? what its play method takes
---@return keyon.Device?
---@return string? message
local function stream(machine, name, path, ...)
  local file, message = files.open(path)
  if not file then
    return nil, message
  end
  local device, refusal = machine:add_named(name, {})
  if not device then
    return nil, refusal
  end
  device:insert(file)
  device:play(...)
  return device
end

---Whether a rip that fades out after so long must have had its driver repeat the score.
---@param music keyon.libsnd.Piece
---@param seconds number
---@return boolean
local function is_repeated(music, seconds)
  local machine = keyon.machine({ quiet = true })
  local device = player.start(machine, music)
  local length = device and device:length(seconds / 1.5)
  machine:close()
  return length ~= nil and length.ending == "ends"
end

---@param machine keyon.Machine
---@param track keyon.Track
---@return keyon.Device?
---@return string? message
function tracks.start(machine, track)
  local sample = track.sample
  if track.xa then
    return stream(machine, "psx_xa", track.xa.path, table.unpack(track.xa))
  elseif sample then
    local at, size, rate = sample.at, sample.size, sample.rate
    return stream(
      machine,
      "psx_sample",
      sample.path,
      at,
      size,
      rate,
      sample.channels,
      sample.interleave
    )
  end

  local music = { sep_track = track.sep_track }
  local rips = {}
  for _, part in ipairs({ "score", "vh", "vb" }) do
    local bytes, message = places.read(track[part], rips)
    if not bytes then
      return nil, message
    end
    music[part] = bytes
  end
  music.repeats = track.may_repeat and is_repeated(music, track.seconds)
  local start = track.is_legaia and require("keyon.plugins.libsnd.legaia").start or player.start
  local device, message = start(machine, music)
  return device, message and ("%s: %s"):format(track.path, message)
end

return tracks
