local images = require("gba_m4a.image")
local keyon = require("keyon")
local support = require("support.init")

local VECTORS = "plugins/gba_m4a/vectors/"

-- With one stored block, since only unpacking is at hand.
local function gsf(address, bytes, tags)
  local program, low, high = images.words(0x08000000, address, #bytes) .. bytes, 1, 0
  for index = 1, #program do
    low = (low + program:byte(index)) % 65521
    high = (high + low) % 65521
  end
  local packed = "\x78\1\1"
    .. string.pack("<I2I2", #program, ~#program & 0xFFFF)
    .. program
    .. string.pack(">I2I2", high, low)
  return "PSF\x22"
    .. images.words(0, #packed, keyon.crc32(packed))
    .. packed
    .. "[TAG]"
    .. (tags or "")
end

-- The CRCs of a track's first second, as a `run` line has them.
local function first_run(track)
  local machine <close> = keyon.machine()
  local gba = assert(keyon.start(machine, track))
  local mixer, log, psg = machine:capture(gba, "mixer"), machine:events(gba), {}
  for _ = 1, 60 do
    machine:burn(280896 / 16.777216 * (#psg + 1) - 1 - machine:now())
    local frame = ""
    for _, event in ipairs(log:take()) do
      for byte = 0, event.name == "write" and event.address < 0x040000A0 and event.size - 1 or -1 do
        frame = frame .. string.char((event.address + byte) & 0xFF, event.value >> 8 * byte & 0xFF)
      end
    end
    psg[#psg + 1] = frame .. "\0"
  end
  return ("%08x %08x"):format(
    keyon.crc32((mixer:pcm():gsub(".(.)", "%1"))),
    keyon.crc32(table.concat(psg))
  )
end

describe("GSF files", function()
  it("match their cases, and keep their tags", function()
    local cases = support.read(VECTORS .. "focus.cases")
    local drums, wave, third = table.unpack(assert(keyon.open(VECTORS .. "gsf")).entries)
    assert.equal(cases:match("case drum_table\n.-run 60 (%x+ %x+)"), first_run(drums))
    assert.equal(cases:match("case psg_wave\n.-run 60 (%x+ %x+)"), first_run(wave))
    assert.same({ 19, 48, nil }, { drums.number, wave.number, third })
    assert.same(
      { "psg_wave ♪", 3.014, 1, { comment = "line one\nline two" } },
      { wave.title, wave.seconds, wave.fade, wave.tags }
    )
    assert.equal(97, #assert(keyon.open(VECTORS .. "gsf/focus.gsflib")).entries)
  end)

  it("may hold the whole of one song", function()
    local image = images.new()
    local bytes = image:game({ 0, 0, image:song({ images.NOTE .. "b1" }) })
    local folder <close> = support.scratch()
    local tracks = assert(
      keyon.open(folder:write("a.gsf", gsf(0x08000000, bytes, "title=T\ngame=G\nlength=1:02")))
    ).entries
    assert.same(
      { 1, 2, "T", "G", 62 },
      { #tracks, tracks[1].number, tracks[1].title, tracks[1].game, tracks[1].seconds }
    )
  end)

  it("are refused with the reason", function()
    local folder <close> = support.scratch()
    folder:write("a.gsflib", support.read(VECTORS .. "gsf/focus.gsflib"))
    folder:write("other.gsflib", gsf(0x08000000, ("code"):rep(100)))
    for bytes, reason in pairs({
      [gsf(0x08000200, "\200", "_lib=a.gsflib")] = "its song, 200, is not in",
      [gsf(0x08000200, "some code", "_lib=a.gsflib")] = "needs a CPU emulator",
      [gsf(0x08000200, "\1", "_lib=none.gsflib")] = "is missing",
      [gsf(0x08000200, "\1", "_lib=x.minigsf")] = "leads back to itself",
      [gsf(0x08000200, "\1", "_lib=other.gsflib")] = "another sound driver",
      [gsf(0x09FFFFFF, "\1\2")] = "lie outside memory",
    }) do
      local album, message = keyon.open(folder:write("x.minigsf", bytes))
      assert.is_nil(album)
      support.contains(message, "x.minigsf: ")
      support.contains(message, reason)
    end
  end)
end)

describe("a .cases file", function()
  it("passes as people save it", function()
    local text = support.read(VECTORS .. "focus.cases"):match("^(.-)\ncase pcm_one_shot")
    text = text:gsub(" %x%x%x%x%x%x%x%x", string.upper):gsub(" ", "\t"):gsub("\n", " \r\n\r\n")
    local folder <close> = support.scratch()
    folder:write("FOCUS.GBA", support.read(VECTORS .. "focus.gba"))
    local ended =
      support.keyon("check", folder:write("a.cases", "\xEF\xBB\xBF" .. text:gsub("%s+$", "")))
    support.contains(ended.stdout .. ended.stderr, "2 passed, 0 failed")
  end)
end)

describe("FireRed", function()
  local rom, vectors = support.data("corpus/gba/firered.gba"), support.data("conformance/gba_m4a")
  if not rom or not vectors then
    pending("needs KEYON_TEST_DATA")
    return
  end

  it("passes its cases", function()
    local ended = support.keyon("check", vectors .. "/firered.cases")
    support.contains(ended.stdout .. ended.stderr, "363 passed, 0 failed")
  end)

  it("opens with no option, and its mixer tap is the original driver's", function()
    assert.equal(363, #assert(keyon.open(rom)).entries)
    local folder <close> = support.scratch()
    local path = folder.path .. "/t.wav"
    assert.equal(
      0,
      support.keyon(
        "render",
        rom,
        "--track",
        "297",
        "--tap",
        "mixer",
        "--seconds",
        "20",
        "-o",
        path
      ).status
    )
    local expected = assert(keyon.audio.read(vectors .. "/pcm/firered_297_mus_vs_trainer.flac"))
    assert.is_true(assert(keyon.audio.read(path)) == expected:sub(1, 20 * 13379 * 4))
  end)
end)
