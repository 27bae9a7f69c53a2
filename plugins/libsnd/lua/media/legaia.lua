-- The music in Legend of Legaia's PROT.DAT, by the game's track ids.
local keyon = require("keyon")

local functions = keyon.plugin("libsnd").functions

local legaia = {}

legaia.GAME = "Legend of Legaia"

local FIRST_ID, LAST_ID = 2000, 2081 -- the side banks follow
local FIRST_ENTRY = 990
local ENDING_ID, ENDING_SCORE_ENTRY = 2068, 1064

---Reads and checks the chunks that make up one piece.
---@param file keyon.File
---@param bank table the entry with the bank
---@param music table the entry with the score
---@return table? parts their offsets and sizes
---@return string? message
local function check(file, bank, music)
  -- The walk rounds a chunk's size down to a word, and a score has no length of its own.
  local size = math.min(music.seq.size + 3, 2 << 20)
  local score, message = functions.describe_score(functions.read_data(file, music.seq.at, size))
  if not score then
    return nil, message
  end
  local header, reason =
    functions.describe_bank(functions.read_data(file, bank.vh.at, bank.vh.size))
  if not header then
    return nil, reason
  elseif bank.vb.size < header.body_size then
    return nil, ("the bank's body has %d of %d bytes"):format(bank.vb.size, header.body_size)
  elseif #functions.read_data(file, bank.vb.at + header.body_size - 1, 1) == 0 then
    return nil, "it is cut short by the end of the image"
  end
  return {
    score = { at = music.seq.at, size = score.size },
    vh = { at = bank.vh.at, size = header.size },
    vb = { at = bank.vb.at, size = header.body_size },
  }
end

---@param path string of the disc image, or of PROT.DAT itself
---@param at integer where PROT.DAT starts
---@param options keyon.OpenOptions
---@return keyon.Track[]? tracks nil if this is not the game's archive
---@return string[] problems
function legaia.tracks(path, at, options)
  local file <close> = keyon.files.open(path)
  if not file or not functions.read_prot_entry(file, at, FIRST_ENTRY) then
    return nil, {}
  end
  local list, problems = {}, {}
  for id = FIRST_ID, LAST_ID do
    local number = FIRST_ENTRY + id - FIRST_ID
    local bank = functions.read_prot_entry(file, at, number)
    local split = id == ENDING_ID and not bank.seq
    local music = split and functions.read_prot_entry(file, at, ENDING_SCORE_ENTRY) or bank

    -- A few ids have no bank or no score, and are no tracks. Damage after a piece does no harm.
    local parts, message = nil, bank.fault or bank.vh and music.fault
    if bank.vh and not bank.vb then
      message = message or "its chunk chain is broken: it ends before the bank's body"
    elseif bank.vh and music.seq then
      parts, message = check(file, bank, music)
    end
    if parts then
      local note = split and "%d, score in %d" or "%d"
      parts.score.path, parts.vh.path, parts.vb.path = path, path, path
      parts.number, parts.title, parts.is_legaia = id, "Track " .. id, true
      parts.note = "PROT.DAT entry " .. note:format(number, ENDING_SCORE_ENTRY)
      parts.warning = options.bank and "it plays on the game's own bank; --bank does not apply"
      parts.stem_names = require("keyon.plugins.libsnd.score").stem_names
      list[#list + 1] = parts
    elseif message then
      local text = "%s: track %d, in PROT.DAT entry %d: %s"
      problems[#problems + 1] = text:format(path, id, number, message)
    end
  end
  return #list + #problems > 0 and list or nil, problems
end

return legaia
