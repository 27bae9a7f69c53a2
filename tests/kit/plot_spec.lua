local helpers = require("kit.helpers")
local keyon = require("keyon")
local scopes = require("keyon.modules.scope")
local support = require("support.init")

local expect = helpers.expect

describe("a scope", function()
  it("keeps each column's peaks, however the audio is split", function()
    local pcm = ("<hhhhhhhhhhhh"):pack(0, 0, 16384, 0, -8192, 4096, 0, 0, 0, -32768, 0, 0)
    for block = 4, #pcm, 4 do
      local scope = scopes.new(3, 6)
      for at = 1, #pcm, block do
        scope:add(pcm:sub(at, at + block - 1), "s16")
      end
      assert.same({ { 0, -0.25, 0 }, { 0.5, 0, 0 } }, { scope:peaks(1) })
      assert.same({ { 0, -0.25, -1 }, { 0.5, 0.125, 0 } }, { scope:peaks() })
    end
  end)

  it("spreads a frame over several columns", function()
    local scope = scopes.new(4, 2)
    scope:add(("<ffff"):pack(1, 0, 0.5, 0), "f32")
    assert.same({ 1, 1, 0.5, 0.5 }, select(2, scope:peaks(1)))
  end)

  it("shows a tone at its frequency and level, also in opposite phases", function()
    local frames = {}
    for frame = 1, 8192 do
      local value = 0.1 * math.sin(2 * math.pi * frame * 3 / 16)
      frames[frame] = ("<ff"):pack(value, -value)
    end
    local scope = scopes.new(1, #frames, true)
    scope:add(table.concat(frames), "f32")
    local rows = { scope:spectrogram({ 0.5, 0.25, 0.125, 0 }, -100.5, -0.5, 101):byte(1, -1) }
    assert.equal(80, rows[2])
    assert.is_true(rows[1] < 30 and rows[3] < 30)
  end)
end)

describe("keyon plot", function()
  local folder
  before_each(function()
    folder = support.scratch()
  end)
  after_each(function()
    folder:close()
  end)

  local function labels(path)
    local found = {}
    for label in support.read(path):gmatch(">(voice %d+)</text>") do
      found[#found + 1] = label
    end
    return found
  end

  it("writes a PNG of the width asked for, and keeps one that exists", function()
    local path = folder.path .. "/a.png"
    expect(support.keyon("plot", helpers.demo, "--seconds=1", "--width=640", "-o", path), 0)
    assert.same({ "\x89PNG", 640, 21 }, { (">c4xxxxxxxxxxxxI4"):unpack(support.read(path)) })
    expect(support.keyon("plot", helpers.demo, "-o", path), 1, "exists already")
  end)

  it("gives a lane to just the voice that differs", function()
    local path = folder.path .. "/a.svg"
    local arguments =
      { "--random=1", "--seconds=1", "--against=psx_spu=psx_spu", "--force", "-o", path }
    expect(helpers.with_fault("sweep", "all", "plot", table.unpack(arguments)), 0)
    assert.same({ "voice 7" }, labels(path))
    expect(
      helpers.with_fault("sweep", "all", "plot", "--probe=volume_left", table.unpack(arguments)),
      0
    )
    assert.same({ "voice 7" }, labels(path))
    expect(helpers.with_fault("none", "all", "plot", table.unpack(arguments)), 0)
    support.contains(support.read(path), "every sample is 0")
  end)

  it("draws a file of one frame, whose name stays text", function()
    local wav, path = folder.path .. "/<b>&\xff.wav", folder.path .. "/a.svg"
    assert(keyon.audio.save(wav, "\1\0\1\0", { rate = 8000, sample = "s16" }))
    expect(support.keyon("plot", wav, "-o", path), 0)
    support.contains(support.read(path), "&lt;b&gt;&amp;\u{FFFD}.wav")
    expect(support.keyon("plot", wav, "-o", folder.path .. "/a.png"), 0)
  end)

  it("refuses what it cannot draw", function()
    local path = folder.path .. "/a.png"
    expect(support.keyon("plot", helpers.demo, "-o", "a.jpg"), 2, ".png or .svg")
    expect(support.keyon("plot", helpers.demo, "--from=9999", "-o", path), 1, "nothing to plot")
    expect(support.keyon("plot", helpers.demo, "--probe=x", "-o", path), 1, "they have envelope")
    assert.is_nil(keyon.files.kind(path))
  end)
end)
