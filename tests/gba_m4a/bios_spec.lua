local images = require("gba_m4a.image")
local keyon = require("keyon")
local support = require("support.init")

local AREA, IDENT, FRAME_US = 0x03001000, 0x68736D53, 280896 / 16.777216

local function initialised(options)
  local machine = keyon.machine()
  local gba = machine:add("gba_m4a", options or { calls = "manual" })
  gba:SoundDriverInit(AREA)
  return gba, machine
end

local function writes(log)
  local list = {}
  for _, event in ipairs(log:take()) do
    list[#list + 1] = event.name == "write" and ("%08X=%X"):format(event.address, event.value)
      or nil
  end
  return list
end

describe("the GBA's BIOS calls", function()
  it("set up a SoundArea with the true offsets", function()
    local gba = initialised()
    assert.equal(AREA, string.unpack("<I4", gba:peek("iwram", 0x7FF0, 4)))
    local function fields()
      return { string.unpack("<I4BBBBBxxBxxxxI4I4I4", gba:peek("SoundArea", 0, 0x1C)) }
    end
    assert.same({ IDENT, 0, 0, 8, 15, 4, 7, 224, 13379, 627, 0x1D }, fields())
    gba:SoundDriverMode(0x00A9C5B2)
    assert.same({ IDENT, 0, 50, 5, 12, 9, 3, 528, 31536, 266, 0x1D }, fields())
    assert.same(
      { 0xA90E, 0x8200, 65536 - 532 },
      { gba:read16(0x04000082), gba:read16(0x04000088), gba:read16(0x04000100) }
    )
  end)

  it("count VSync down and restart DMA, with its registers and cost", function()
    local gba, machine = initialised()
    local log = machine:events(gba)
    for _ = 1, 2 do
      local before = gba:cycles()
      assert.same(
        { r0 = 0, r1 = 0xB600, r2 = 3, r3 = 0x040000D2, cycles = 106 },
        gba:SoundDriverVSync(1, 2, 3, 4)
      )
      assert.equal(106, gba:cycles() - before)
      assert.same({ "040000C6=0", "040000D2=0", "040000C6=B600", "040000D2=B600" }, writes(log))
      assert.equal(AREA + 0x980, gba:probe(nil, "dma2_source"))
      for counter = 6, 1, -1 do
        assert.same(
          { r0 = AREA, r1 = counter, r2 = 0, r3 = IDENT, cycles = 82 },
          gba:SoundDriverVSync()
        )
      end
      assert.same({}, writes(log))
    end
    gba:poke("SoundArea", 0x0B, "\3")
    gba:SoundDriverVSync()
    assert.equal(3, gba:probe(nil, "pcmDmaCounter"))
  end)

  it("lose a VSync that interrupts Main, unlike the library", function()
    local gba = initialised()
    gba:poke("SoundArea", 0, string.pack("<I4B", IDENT + 1, 5))
    assert.same(
      { r0 = AREA, r1 = 77, r2 = 0, r3 = IDENT + 1, cycles = 82 },
      gba:SoundDriverVSync(0, 77)
    )
    assert.equal(5, gba:probe(nil, "pcmDmaCounter"))

    local library, machine = initialised({ calls = "manual", variant = "sdk" })
    local log = machine:events(library)
    library:poke("SoundArea", 0, string.pack("<I4", IDENT + 1))
    library:SoundDriverVSync()
    assert.same({
      "040000C4=84400004",
      "040000D0=84400004",
      "040000C6=400",
      "040000D2=400",
      "040000C6=B600",
      "040000D2=B600",
    }, writes(log))
  end)

  it("play a song from RAM, and sound the same made by hand as by the device", function()
    local function play(calls)
      local gba, machine = initialised({ calls = calls })
      local take = machine:capture(gba)
      local sample = string.pack("<I2I2I4I4I4", 0, 0x4000, 8000 * 1024, 0, 4) .. "\80\80\176\176\80"
      gba:poke("ewram", 0, sample)
      gba:poke("ewram", 0x100, images.voice(0, 0x02000000))
      gba:poke(
        "ewram",
        0x200,
        images.words(1, 0x02000100, 0x0200020C) .. "\xbd\0\xbe\x7f\xe7\x3c\x7f\x98\xb1"
      )
      assert.equal(16000, gba:MidiKey2Freq(0x02000000, 72, 0))
      gba:MusicPlayerOpen(0x03000000, 0x03000040, 2)
      gba:MusicPlayerStart(0x03000000, 0x02000200)
      for frame = 1, 20 do
        if calls == "manual" then
          gba:SoundDriverVSync()
          gba:SoundDriverMain()
        end
        machine:burn(frame * FRAME_US - machine:now())
      end
      assert.equal(1, gba:status(0))
      gba:MusicPlayerStop(0x03000000)
      assert.equal(0, gba:probe(0, "active"))
      return take:pcm()
    end
    local by_hand = play("manual")
    assert.truthy(by_hand:find("[^%z]"))
    assert.is_true(by_hand == play("auto"))
  end)

  it("move the bias, copy the jump list, and refuse what they cannot do", function()
    local gba = initialised()
    gba:SoundBias(0)
    assert.equal(0x4000, gba:read16(0x04000088))
    gba:SoundBias(1)
    assert.equal(0x4200, gba:read16(0x04000088))
    gba:SoundGetJumpList(0x02000000)
    assert.equal(images.words(0x23B1, 0), gba:peek("ewram", 140, 8))
    assert.error_matches(function()
      gba:SoundDriverInit(0x03007F00)
    end, "must be aligned and in RAM")
    assert.error_matches(function()
      gba:MusicPlayerStop(0x03000000)
    end, "no player is open at 0x03000000")
    assert.error_matches(function()
      gba:delay_vsync(5)
    end, "calls=manual")
    assert.error_matches(function()
      keyon.machine():add("gba_m4a"):SoundDriverMain()
    end, "initialise the driver first")
  end)

  it("must restart DMA before the FIFO's next request, as the example finds", function()
    local ended = support.keyon("run", "scripts/examples/late_vsync.lua")
    assert.equal(0, ended.status, ended.stderr)
    local slacks, expected = {}, {}
    for cycles in ended.stdout:gmatch("\n +%d+ +%d+ +(%d+)") do
      slacks[#slacks + 1] = tonumber(cycles)
    end
    -- The timer starts a scanline early. Its third overflow makes a request, and then each 16th.
    for index, samples in ipairs({ 96, 132, 176, 224, 264, 304, 352, 448, 528, 608, 672, 704 }) do
      local period = 280896 // samples
      expected[index] = (3 * period - 1232) % (16 * period)
    end
    assert.same(expected, slacks)
  end)
end)
