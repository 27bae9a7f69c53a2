--- The SPU's registers by name, for reports and for making traffic.
local registers = { BASE = 0x1f801c00, BYTES = 0x260, VOICES = 24 }

---@class keyon.psx_spu.Register
---@field name string
---@field voice? integer that it belongs to
---@field first_voice? integer that its bit 0 stands for
---@field feature? string
---@field shows? string the probe that a read tells of

---@type table<integer, keyon.psx_spu.Register> by offset
local by_offset = {}
---@type table<string, integer> the first offset with each name
local by_name = {}

local SHOWS = {
  ENVX = "envelope",
  LOOP = "loop",
  VOLXL = "volume_left",
  VOLXR = "volume_right",
  MVOLXL = "main_left",
  MVOLXR = "main_right",
  ENDX = "endx",
  SPUSTAT = "status",
}

---@param offset integer
---@param names string of registers that follow each other
---@param common table
local function define(offset, names, common)
  for name in names:gmatch("%S+") do
    by_offset[offset] = setmetatable({ name = name, shows = SHOWS[name] }, { __index = common })
    by_name[name] = by_name[name] or offset
    offset = offset + 2
  end
end

for voice = 0, registers.VOICES - 1 do
  define(0x10 * voice, "VOLL VOLR PITCH START ADSR1 ADSR2 ENVX LOOP", { voice = voice })
  define(0x200 + 4 * voice, "VOLXL VOLXR", { voice = voice })
end
for index, name in ipairs({ "KON", "KOFF", "PMON", "NON", "EON", "ENDX" }) do
  define(0x184 + 4 * index, name, { first_voice = 0 })
  define(0x186 + 4 * index, name, { first_voice = 16 })
end
define(0x180, "MVOLL MVOLR", { feature = "sweeps" })
define(0x184, "RVOLL RVOLR", { feature = "reverb" })
define(0x1a2, "RBASE", { feature = "reverb" })
define(0x1a4, "IRQA", { feature = "interrupt" })
define(0x1a6, "TSA DATA", { feature = "transfers" })
define(0x1aa, "SPUCNT TCTL SPUSTAT", { feature = "status" })
define(0x1b0, "CDVOLL CDVOLR", { feature = "CD input" })
define(0x1b8, "MVOLXL MVOLXR", { feature = "sweeps" })
define(
  0x1c0,
  [[dAPF1 dAPF2 vIIR vCOMB1 vCOMB2 vCOMB3 vCOMB4 vWALL vAPF1 vAPF2 mLSAME mRSAME mLCOMB1 mRCOMB1
    mLCOMB2 mRCOMB2 dLSAME dRSAME mLDIFF mRDIFF mLCOMB3 mRCOMB3 mLCOMB4 mRCOMB4 dLDIFF dRDIFF
    mLAPF1 mRAPF1 mLAPF2 mRAPF2 vLIN vRIN]],
  { feature = "reverb" }
)

---@param address integer
---@return keyon.psx_spu.Register?
function registers.at(address)
  return by_offset[(address & 0x1ffffffe) - registers.BASE]
end

--- The bus address of a register; of voice 0's, or of the low half, where there are several.
---@param name string
---@return integer
function registers.address(name)
  return registers.BASE + by_name[name]
end

---@param address integer
---@return string?
function registers.name(address)
  local register = registers.at(address)
  if register and register.voice then
    return ("voice %d %s"):format(register.voice, register.name)
  elseif register and register.first_voice then
    return register.name .. (register.first_voice == 0 and " 0-15" or " 16-23")
  end
  return register and register.name
end

return registers
