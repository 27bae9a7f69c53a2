-- How late may a GBA game call SoundDriverVSync?
--
-- DMA knows nothing of the mix ring's end: the call that restarts it must come before the FIFO
-- next asks for data. For each mixer rate, this plays a tone, makes that one call later and later,
-- and compares what is heard with a punctual run.
--
--   keyon run scripts/examples/late_vsync.lua [bios|sdk|pokemon|mono]
local keyon = require("keyon")

local variant = arg[1] or "bios"
local FRAME_CYCLES, SCANLINE_CYCLES, OUTPUT_CYCLES = 280896, 1232, 256
local EWRAM, FIRST_CHANNEL = 0x02000000, 0x50

-- A looped ramp with no zero in it, so that any stray byte is heard.
local ramp = {}
for index = 1, 101 do
  ramp[index] = 20 + index
end
local sample = string.pack("<I2I2I4I4I4", 0, 0x4000, 0, 0, #ramp) .. string.char(table.unpack(ramp))

--- Plays the tone, with one restart of DMA late.
---@param rate_index integer
---@param late_cycles integer
---@return string pcm from the start of that frame on
---@return number mixer_hz
local function play(rate_index, late_cycles)
  local machine <close> = keyon.machine()
  local mode = 0x0090F100 | rate_index << 16
  local gba = machine:add("gba_m4a", { variant = variant, mode = mode, rate = "native" })

  -- A game can do without a player, and fill in a channel: START, fixed rate, volumes, envelope.
  gba:poke("ewram", 0, sample)
  gba:poke("SoundArea", FIRST_CHANNEL, string.char(0x80, 0x08, 255, 255, 255, 0, 255, 0))
  gba:poke("SoundArea", FIRST_CHANNEL + 0x24, string.pack("<I4", EWRAM))

  gba:run(2 * gba:probe(nil, "pcmDmaPeriod") * FRAME_CYCLES // OUTPUT_CYCLES)
  assert(gba:probe(nil, "pcmDmaCounter") == 1, "the next VSync must be one that restarts DMA")
  gba:delay_vsync(late_cycles)
  return gba:render(FRAME_CYCLES // OUTPUT_CYCLES), gba:format("mixer").rate
end

print("rate index  mixer Hz  slack, cycles  scanlines  first wrong sample, cycles")
for rate_index = 1, 12 do
  local punctual, mixer_hz = play(rate_index, 0)

  -- Sweep by scanlines, then close in on the cycle.
  local safe, harmful = 0, SCANLINE_CYCLES
  while play(rate_index, harmful) == punctual do
    safe, harmful = harmful, harmful + SCANLINE_CYCLES
  end
  while harmful - safe > 1 do
    local middle = (safe + harmful) // 2
    if play(rate_index, middle) == punctual then
      safe = middle
    else
      harmful = middle
    end
  end

  local late, same = play(rate_index, harmful), 0
  while late:byte(same + 1) == punctual:byte(same + 1) do
    same = same + 1
  end
  local row = "%10d  %8.0f  %13d  %9.2f  %26d"
  print(row:format(rate_index, mixer_hz, safe, safe / SCANLINE_CYCLES, same // 4 * OUTPUT_CYCLES))
end
