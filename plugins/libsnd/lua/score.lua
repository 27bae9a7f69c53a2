--- Plays one score on one bank, as `keyon render` does.
local keyon = require("keyon")

local score = {}

local DEPTH, HEAP_START, RAM_BYTES, SS_TICKVSYNC = 50, 0x1010, 0x80000, 5

--- Sony's reverb types, from 1, by the names that the `reverb` option takes.
local ROOMS =
  { "room", "studio_a", "studio_b", "studio_c", "hall", "space", "echo", "delay", "pipe" }

--- The plain rooms, from the largest work area to the smallest.
local FALLBACKS = { 4, 3, 1, 2 }

--- For keyon.Track: a sequencer puts each MIDI channel in the SPU's stem of that number.
---@type table<string, string>
score.stem_names = {}
for channel = 0, 15 do
  score.stem_names[tostring(channel)] = ("channel%02d"):format(channel + 1)
end

---@class keyon.libsnd.Piece
---@field score string a SEQ or a SEP
---@field sep_track? integer from 0
---@field repeats? boolean plays again from the start at each end of track
---@field vh string a bank's header, or a whole VAB
---@field vb? string the bank's body; by default, what follows the header

--- Checks a piece, and gives the score and the bank's body at their exact sizes.
---@param piece keyon.libsnd.Piece
---@return { score: string, is_sep: boolean, vb: string }? parts
---@return string? message
function score.check(piece)
  local functions = keyon.plugin("libsnd").functions
  local parsed, score_message = functions.parse_score(piece.score)
  local bank, bank_message = functions.parse_bank(piece.vh, true)
  if not parsed or not bank then
    return nil, score_message or bank_message
  end
  local track = parsed.tracks[(piece.sep_track or 0) + 1]
  local vb = piece.vb or piece.vh:sub(bank.header_size + 1)
  if not track then
    return nil,
      ("the score has no track %d; its tracks are 0 to %d"):format(
        piece.sep_track,
        #parsed.tracks - 1
      )
  elseif track.error then
    return nil, track.error
  elseif bank.body_size > RAM_BYTES - HEAP_START then
    return nil,
      ("the bank's samples take %d bytes, and the SPU has room for %d"):format(
        bank.body_size,
        RAM_BYTES - HEAP_START
      )
  elseif #vb < bank.body_size then
    return nil, ("the bank's body is cut short: %d of %d bytes"):format(#vb, bank.body_size)
  end
  return {
    score = piece.score:sub(1, parsed.size),
    is_sep = parsed.is_sep,
    vb = vb:sub(1, bank.body_size),
  }
end

--- The library silently refuses a room whose work area overlaps the bank.
---@param machine keyon.Machine
---@param snd keyon.Device
---@param wanted integer
local function open_room(machine, snd, wanted)
  snd:SsUtSetReverbType(wanted)
  for _, smaller in ipairs(FALLBACKS) do
    if snd:SsUtGetReverbType() == 0 then
      snd:SsUtSetReverbType(smaller)
    end
  end
  local room = snd:SsUtGetReverbType()
  if room ~= wanted then
    local outcome = room == 0 and "without reverb" or "in " .. ROOMS[room]
    machine:warn(
      ("the bank reaches into the work area of reverb %s, which Sony's library would leave off; it plays %s"):format(
        ROOMS[wanted],
        outcome
      )
    )
  end
  if room ~= 0 then
    snd:SsUtReverbOn()
    snd:SsUtSetReverbDepth(DEPTH, DEPTH)
  end
end

--- Adds a libsnd device to the machine and plays the piece once from now; its own loops repeat.
---@param machine keyon.Machine
---@param piece keyon.libsnd.Piece
---@return keyon.Device? device
---@return string? message without the file's name
function score.start(machine, piece)
  local parts, message = score.check(piece)
  if not parts then
    return nil, message
  end
  local snd, refusal = machine:add_named("libsnd", { repair = "on" })
  if not snd then
    return nil, refusal
  end
  local track = piece.sep_track or 0
  snd:SsSetTickMode(SS_TICKVSYNC)
  snd:SsSetTableSize(1, track + 1)
  if snd:SsVabOpenHead(piece.vh, 0) < 0 then
    -- The allocator rounds up, so it refuses a bank that fills the memory to the last bytes.
    snd:SpuMalloc(RAM_BYTES - HEAP_START)
    snd:SsVabOpenHeadSticky(piece.vh, 0, HEAP_START)
  end
  snd:SsVabTransBody(parts.vb, 0)
  snd:SsVabTransCompleted(1)
  local slot = parts.is_sep and snd:SsSepOpen(parts.score, 0, track + 1)
    or snd:SsSeqOpen(parts.score, 0)
  local room = snd:probe(nil, "room")
  if room ~= 0 then
    open_room(machine, snd, room)
  end
  snd:SsSepPlay(slot, track, 1, piece.repeats and 0 or 1)
  snd:SsStart()
  return snd
end

return score
