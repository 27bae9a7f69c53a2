--- Random traffic for `keyon diff --random`: notes, and now and then every other feature.
local registers = require("keyon.plugins.psx_spu.registers")

local at = registers.address
local BANK_AT, BLOCK_BYTES, SAMPLES = 0x1000, 16, 16
local REVERB_BASE = 0xfc00 -- a work area of 8 KiB, so that echoes come soon

---@class keyon.psx_spu.Traffic
---@field state integer
---@field steps keyon.Step[]
---@field starts integer[] of the samples, in units of 8 bytes
---@field bank_end integer in the same units
---@field control integer
local Traffic = {}
Traffic.__index = Traffic

--- From 0 to `count` - 1, by SplitMix64, so that a seed means the same under any Lua.
---@param count integer
---@return integer
function Traffic:below(count)
  self.state = self.state + 0x9e3779b97f4a7c15
  local mixed = (self.state ~ self.state >> 30) * 0xbf58476d1ce4e5b9
  mixed = (mixed ~ mixed >> 27) * 0x94d049bb133111eb
  return ((mixed ~ mixed >> 31) >> 1) % count
end

---@param count integer
---@return string
function Traffic:bytes(count)
  local bytes = {}
  for index = 1, count do
    bytes[index] = string.char(self:below(256))
  end
  return table.concat(bytes)
end

---@param command string
---@param address? integer
---@param value? integer
---@param data? string
function Traffic:add(command, address, value, data)
  table.insert(self.steps, { command = command, address = address, value = value, data = data })
end

---@param name string
---@param value integer
---@param voice? integer
function Traffic:write(name, value, voice)
  self:add("w16", at(name) + 0x10 * (voice or 0), value & 0xffff)
end

--- Writes the half of a pair that holds a voice's bit.
---@param name string
---@param voice integer
---@param value? integer in place of that bit alone
function Traffic:write_bits(name, voice, value)
  self:add("w16", at(name) + 2 * (voice // 16), value or (1 << voice % 16))
end

---@param flags integer
---@return string
function Traffic:block(flags)
  return string.char(self:below(5) << 4 | 2 + self:below(11), flags) .. self:bytes(BLOCK_BYTES - 2)
end

function Traffic:upload_bank()
  local blocks = {}
  for sample = 1, SAMPLES do
    self.starts[sample] = (BANK_AT + #blocks * BLOCK_BYTES) // 8
    local length = 2 + self:below(24)
    local loop_start, ending = 1 + self:below(length), sample % 4 == 0 and 1 or 3
    for block = 1, length do
      local flags = (block == loop_start and 4 or 0) | (block == length and ending or 0)
      blocks[#blocks + 1] = self:block(flags)
    end
  end
  self.bank_end = (BANK_AT + #blocks * BLOCK_BYTES) // 8
  self:add("poke", BANK_AT, nil, table.concat(blocks))
end

function Traffic:set_reverb()
  self:write("RBASE", REVERB_BASE)
  for address = at("dAPF1"), at("vRIN"), 2 do
    local value
    if address <= at("dAPF2") then
      value = 1 + self:below(0x3f)
    elseif address == at("vIIR") or address >= at("vLIN") then
      value = 0x5000 + self:below(0x3000)
    elseif address < at("mLSAME") then
      value = (0x2000 + self:below(0x3000)) * (1 - 2 * self:below(2))
    else
      value = 0x40 + self:below(0x3c0)
    end
    self:add("w16", address, value & 0xffff)
  end
end

--- A level, or one time in four a sweep.
---@return integer
function Traffic:volume()
  if self:below(4) == 0 then
    return 0x8000 | self:below(8) << 12 | self:below(0x50)
  end
  return self:below(0x1800) - 0x400 & 0x7fff
end

---@return integer
function Traffic:few_bits()
  return self:below(0x10000) & self:below(0x10000) & self:below(0x10000)
end

--- Each is a weight, and what is done to a random voice.
---@type { [1]: integer, [2]: fun(self: keyon.psx_spu.Traffic, voice: integer) }[]
local ACTIONS = {
  {
    8,
    function(self, voice)
      self:write("VOLL", self:volume(), voice)
      self:write("VOLR", self:volume(), voice)
      self:write("PITCH", self:below(self:below(8) == 0 and 0x10000 or 0x2000), voice)
      self:write("START", self.starts[1 + self:below(SAMPLES)], voice)
      self:write("ADSR1", self:below(2) << 15 | self:below(0x38) << 8 | self:below(0x100), voice)
      self:write("ADSR2", self:below(0x10000) & 0xdfef, voice)
      self:write_bits("KON", voice)
    end,
  },
  {
    4,
    function(self, voice)
      self:write_bits("KOFF", voice)
    end,
  },
  {
    4,
    function(self, voice)
      local values = { self:volume(), self:volume(), self:below(0x4000) }
      local which = 1 + self:below(#values)
      self:write(({ "VOLL", "VOLR", "PITCH" })[which], values[which], voice)
    end,
  },
  {
    3,
    function(self, voice)
      self:write_bits(({ "NON", "PMON", "EON", "EON" })[1 + self:below(4)], voice, self:few_bits())
    end,
  },
  {
    3,
    function(self, voice)
      local addresses = { at("ENVX") + 0x10 * voice, at("ENDX") + 2 * (voice // 16), at("SPUSTAT") }
      self:add("r16", addresses[1 + self:below(#addresses)], 0)
    end,
  },
  {
    1,
    function(self, voice)
      self:write("LOOP", self.starts[1 + self:below(SAMPLES)], voice)
    end,
  },
  {
    1,
    function(self)
      self.control = self.control & 0xc0ff | self:below(0x40) << 8
      self:write("SPUCNT", self.control & ~0x40)
      self:write("IRQA", self.starts[1] + self:below(self.bank_end - self.starts[1]) & ~1)
      self:write("SPUCNT", self.control)
    end,
  },
  {
    1,
    function(self)
      self:write("TSA", self.starts[1 + self:below(SAMPLES)])
      self:add("dma", nil, nil, self:block(0))
    end,
  },
  {
    1,
    function(self)
      self:add("cd", nil, nil, self:bytes(4 * (1 + self:below(64))))
    end,
  },
}

---@param seed integer
---@param frames integer
---@return keyon.Step[]
return function(seed, frames)
  local self = setmetatable({ state = seed, steps = {}, starts = {}, control = 0xc0c5 }, Traffic)
  self:upload_bank()
  self:set_reverb()
  self:write("TCTL", 4)
  for _, name in ipairs({ "MVOLL", "MVOLR", "RVOLL", "RVOLR", "CDVOLL", "CDVOLR" }) do
    self:write(name, 0x2000 + self:below(0x2000))
  end
  self:write("SPUCNT", self.control)
  -- Cores disagree on what a voice does that nobody has set up, so this does as a driver would.
  for voice = 0, registers.VOICES - 1 do
    self:write("ADSR1", 0, voice)
  end
  self:write_bits("KOFF", 0, 0xffff)
  self:write_bits("KOFF", 16, 0xff)

  local weighted = {}
  for _, action in ipairs(ACTIONS) do
    for _ = 1, action[1] do
      weighted[#weighted + 1] = action[2]
    end
  end
  while frames > 0 do
    weighted[1 + self:below(#weighted)](self, self:below(registers.VOICES))
    local gap = math.min(frames, self:below(self:below(4) == 0 and 8 or 400))
    if gap > 0 then
      self:add("run", nil, gap)
    end
    frames = frames - gap
  end
  return self.steps
end
