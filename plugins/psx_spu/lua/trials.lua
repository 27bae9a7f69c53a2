--- How `keyon diff` switches the SPU's features and voices off in a trace.
local registers = require("keyon.plugins.psx_spu.registers")

local BLOCK_BYTES, REVERB_WRITES, FASTEST_NOISE = 16, 0x80, 0x3f00

--- Changes what is written to some registers.
---@param changes table<string, fun(value: integer, register: keyon.psx_spu.Register): integer>
---@return keyon.StepEdit
local function rewriting(changes)
  return function(step)
    local register = step.command == "w16" and registers.at(step.address)
    local change = register and changes[register.name]
    return register
        and change
        and { command = "w16", address = step.address, value = change(step.value, register) }
      or step
  end
end

---@return integer
local function zero()
  return 0
end

--- Takes DMA to start at a block, as a sample's does.
---@type keyon.StepEdit
local function without_filters(step)
  if step.command ~= "poke" and step.command ~= "dma" then
    return step
  end
  local lead = step.command == "poke" and -step.address % BLOCK_BYTES or 0
  local blocks = step.data
    :sub(lead + 1)
    :gsub("(.)(" .. (".?"):rep(BLOCK_BYTES - 1) .. ")", function(header, rest)
      return string.char(header:byte() & 0x0f) .. rest
    end)
  return { command = step.command, address = step.address, data = step.data:sub(1, lead) .. blocks }
end

local trials = {}

---@type keyon.Trial[]
trials.features = {
  {
    feature = "reverb",
    edit = rewriting({
      RVOLL = zero,
      RVOLR = zero,
      SPUCNT = function(value)
        return value & ~REVERB_WRITES
      end,
    }),
  },
  {
    feature = "CD input",
    edit = function(step)
      return step.command ~= "cd" and step or nil
    end,
  },
  { feature = "pitch modulation", of_voice = true, edit = rewriting({ PMON = zero }) },
  { feature = "noise", of_voice = true, edit = rewriting({ NON = zero }) },
  { feature = "ADPCM", of_voice = true, edit = without_filters },
  {
    -- Every voice plays loud noise in place of its sample.
    feature = "ADPCM or interpolation",
    of_voice = true,
    first = {
      { command = "w16", address = registers.address("NON"), value = 0xffff },
      { command = "w16", address = registers.address("NON") + 2, value = 0xffff },
    },
    edit = rewriting({
      NON = function()
        return 0xffff
      end,
      SPUCNT = function(value)
        return value | FASTEST_NOISE
      end,
    }),
  },
}

---@param count integer
---@return keyon.StepEdit
function trials.only_voices(count)
  return rewriting({
    KON = function(value, register)
      return value & ((1 << count) - 1) >> register.first_voice
    end,
  })
end

return trials
