--- Turns the register writes that an SPU receives into the rows of a key-on census.
--- docs/census.md gives the format.
local census = {}

census.HEADING = "tick\tevent\tvoice\tbank\toffset\tpitch\tadsr1\tadsr2\tleft\tright\treverb"

local BUS_ADDRESS, VOICES = 0x1f801c00, 24
local LEFT, RIGHT, PITCH, START, ADSR1, ADSR2 = 0, 2, 4, 6, 8, 10
local KON, KOFF, EON, SPUCNT = 0x188, 0x18c, 0x198, 0x1aa

--- For each register that has `reg` rows, the bits that count.
---@type table<integer, integer>
local REPORTED = { [0x1a2] = 0xffff, [SPUCNT] = 0xffcf }
for _, range in ipairs({ { 0x180, 0x186 }, { 0x190, 0x196 }, { 0x1b0, 0x1b6 }, { 0x1c0, 0x1fe } }) do
  for offset = range[1], range[2], 2 do
    REPORTED[offset] = 0xffff
  end
end

--- The registers as they have been written, by offset.
---@class keyon.libsnd.Census
---@field registers table<integer, integer>
---@field private before table<integer, integer> the old values of those written since the last rows
---@field private keys table<integer, integer> the bits written to each half of KON and KOFF
---@field private banks { id: integer, address: integer, size: integer }[] the latest first
local Census = {}
Census.__index = Census

---@return keyon.libsnd.Census
function census.new()
  local registers = {}
  for offset = 0, 0x1fe, 2 do
    registers[offset] = 0
  end
  return setmetatable({ registers = registers, before = {}, keys = {}, banks = {} }, Census)
end

--- Makes later rows give start addresses within this bank.
---@param id integer
---@param address integer
---@param size integer
function Census:add_bank(id, address, size)
  table.insert(self.banks, 1, { id = id, address = address, size = size })
end

---@param address integer
---@param value integer
function Census:write(address, value)
  local offset = (address & 0x1fffffff) - BUS_ADDRESS
  local old = self.registers[offset]
  if offset >= KON and offset <= KOFF + 2 then
    self.keys[offset] = (self.keys[offset] or 0) | value
  elseif old and old ~= value then
    self.before[offset] = self.before[offset] or old
    self.registers[offset] = value
  end
end

---@param halves table<integer, integer>
---@param offset integer
---@return integer
local function mask_at(halves, offset)
  return (halves[offset] or 0) | (halves[offset + 2] or 0) << 16
end

---@private
---@param voice integer
---@return string
function Census:columns(voice)
  local registers, at = self.registers, voice * 16
  local bank, offset = "-", registers[at + START] * 8
  for _, open in ipairs(self.banks) do
    if offset >= open.address and offset < open.address + open.size then
      bank, offset = tostring(open.id), offset - open.address
      break
    end
  end
  return ("%d\t%s\t%x\t%04x\t%04x\t%04x\t%04x\t%04x\t%d"):format(
    voice,
    bank,
    offset,
    registers[at + PITCH],
    registers[at + ADSR1],
    registers[at + ADSR2],
    registers[at + LEFT],
    registers[at + RIGHT],
    mask_at(registers, EON) >> voice & 1
  )
end

--- Appends a row for all that has happened since the last call.
---@param tick integer
---@param rows string[]
function Census:flush(tick, rows)
  local changed, globals = 0, {}
  for offset, old in pairs(self.before) do
    local difference = old ~ self.registers[offset]
    if offset < VOICES * 16 then
      changed = changed | (difference ~= 0 and offset % 16 <= ADSR2 and 1 << offset // 16 or 0)
    elseif offset == EON or offset == EON + 2 then
      changed = changed | difference << (offset - EON) * 8
    elseif difference & (REPORTED[offset] or 0) ~= 0 then
      globals[#globals + 1] = offset
    end
  end
  table.sort(globals)
  for _, offset in ipairs(globals) do
    local value = self.registers[offset] & REPORTED[offset]
    rows[#rows + 1] = ("%d\treg\t%03x\t%04x"):format(tick, (BUS_ADDRESS + offset) & 0xfff, value)
  end

  local on, off = mask_at(self.keys, KON), mask_at(self.keys, KOFF)
  for voice = 0, on | off | changed ~= 0 and VOICES - 1 or -1 do
    if off >> voice & 1 == 1 then
      rows[#rows + 1] = ("%d\toff\t%d"):format(tick, voice)
    end
    if (on | changed) >> voice & 1 == 1 then
      local event = on >> voice & 1 == 1 and "on" or "set"
      rows[#rows + 1] = ("%d\t%s\t%s"):format(tick, event, self:columns(voice))
    end
  end
  self.before, self.keys = {}, {}
end

return census
