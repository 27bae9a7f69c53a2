--- Joins the legaia device to the game's files. docs/legaia.md has examples.
local keyon = require("keyon")
local score = require("keyon.plugins.libsnd.score")

local legaia = {}

local SECTOR_BYTES = 2048

--- Adds the device and plays a piece from now, with the game's settings.
---@param machine keyon.Machine
---@param piece keyon.libsnd.Piece
---@return keyon.Device? device
---@return string? message without the file's name
function legaia.start(machine, piece)
  local parts, message = score.check(piece)
  if not parts then
    return nil, message
  end
  local game, refusal = machine:add_named("libsnd", { repair = "on" })
  if game then
    game, refusal = machine:add_named("legaia", {})
  end
  if not game then
    return nil, refusal
  end
  local started, fault = game:play_alone(parts.score, piece.vh, parts.vb)
  return started and game, fault
end

--- The PROT.DAT entry that holds a track's bank.
---@param id integer from 2000
---@return integer
function legaia.entry_of(id)
  return 990 + id - 2000
end

--- Reads the chunks of an entry.
---@param prot keyon.File|string PROT.DAT, or a disc image
---@param entry integer by the game's numbering
---@param at? integer where PROT.DAT starts in the image's data
---@return { vh?: string, vb?: string, seq?: string }? chunks
---@return string? message
function legaia.read_entry(prot, entry, at)
  local functions = keyon.plugin("libsnd").functions
  local places, message = functions.read_prot_entry(prot, at or 0, entry)
  if not places or places.fault then
    return nil, ("entry %d: %s"):format(entry, message or places.fault)
  end
  local chunks = {}
  for name, place in pairs(places) do
    chunks[name] = functions.read_data(prot, place.at, place.size)
  end
  return chunks
end

--- Gives the device some entries of PROT.DAT.
---@param game keyon.Device
---@param prot keyon.File|string PROT.DAT, or a disc image
---@param entries integer[]
---@param at? integer where PROT.DAT starts in the image's data
---@return true? done
---@return string? message
function legaia.insert(game, prot, entries, at)
  for _, entry in ipairs(entries) do
    local chunks, message = legaia.read_entry(prot, entry, at)
    if not chunks then
      return nil, message
    end
    local put, fault = game:put_entry(entry, chunks.vh, chunks.vb, chunks.seq)
    if not put then
      return nil, ("entry %d: %s"):format(entry, fault)
    end
  end
  return true
end

--- The bank of one clip in monster.snd, for play_victory.
---@param monster string the whole file
---@param clip integer
---@return string? vh
---@return string vb_or_message
function legaia.victory_clip(monster, clip)
  if clip < 0 or #monster < 12 + 4 * clip or clip >= ("<I4"):unpack(monster, 5) then
    return nil, ("monster.snd has no clip %d"):format(clip)
  end
  local at = ("<I4"):unpack(monster, 9 + 4 * clip) * SECTOR_BYTES
  -- A word stands before each part if the bank is stored as a chain of chunks.
  local gap = monster:sub(at + 2, at + 4) == "BAV" and 0 or 4
  local rest = monster:sub(at + gap + 1, at + (1 << 20))
  local bank, message = keyon.plugin("libsnd").functions.parse_bank(rest, true)
  if not bank then
    return nil, ("monster.snd, clip %d: %s"):format(clip, message)
  end
  local body_at = bank.header_size + gap
  return rest:sub(1, bank.header_size), rest:sub(body_at + 1, body_at + bank.body_size)
end

--- Encodes opcode 0x35, for the device's script method.
---@param sub_op integer
---@param operand? integer
---@return string
function legaia.op35(sub_op, operand)
  return ("<Bi2B"):pack(0x35, operand or 0, sub_op)
end

return legaia
