-- What is in the files: samples, lengths, loops, stems and tags.
local build = require("keyon.plugins.libsnd.build")
local json = require("dkjson")
local keyon = require("keyon")
local pieces = require("batch.pieces")
local support = require("support.init")

local RATE = pieces.RATE
local folder

local function at(name)
  return folder.path .. "/" .. name
end

local function render(input, output, options)
  options = options or {}
  options.output = at(output)
  local result = keyon.render(assert(keyon.open(at(input))).tracks, options)[1]
  assert.equal("rendered", result.status, result.message)
  return result
end

local function left(name)
  return pieces.left(at(name))
end

describe("rendered audio", function()
  before_each(function()
    folder = pieces.game()
  end)
  after_each(function()
    folder:close()
  end)

  it("is the device's own, for exactly the seconds asked, in each lossless kind", function()
    local expected = pieces.direct(at("game/loops.seq"), 66150)
    for _, kind in ipairs({ "wav", "FLAC", "raw" }) do
      for jobs = 1, 2 do
        local name = ("%d.%s"):format(jobs, kind)
        render("game/loops.seq", name, { seconds = 1.5, jobs = jobs })
        assert.is_true(expected == (kind == "raw" and support.read or keyon.audio.read)(at(name)))
      end
    end
    local piped = pieces.must(folder, "keyon render game/loops.seq --seconds 1.5 -o - | cat >p.wav")
    assert.equal("", piped.stdout)
    assert.is_true(expected == keyon.audio.read(at("p.wav")))
  end)

  it("keeps its length and its sound in the lossy kinds", function()
    for kind, rate in pairs({ ogg = RATE, opus = 48000 }) do
      render("game/ends.seq", kind .. ".wav", { seconds = 1, rate = rate })
      render("game/ends.seq", "a." .. kind, { seconds = 1 })
      local exact, lossy = left(kind .. ".wav"), left("a." .. kind)
      assert.equal(rate, #lossy)
      local signal, noise = 0, 0
      for index, value in ipairs(exact) do
        signal, noise = signal + value ^ 2, noise + (value - lossy[index]) ^ 2
      end
      assert.is_true(noise < signal / 100)
    end
  end)

  it("keeps a float device's values as far as each kind can", function()
    local use = { psx_spu = "psx_spu_hifi" }
    render("game/ends.seq", "32.wav", { seconds = 0.5, use = use })
    assert.is_true(
      pieces.direct(at("game/ends.seq"), RATE // 2, use) == keyon.audio.read(at("32.wav"))
    )
    local exact = left("32.wav")
    assert.is_true(pieces.peak(exact) > 1000)
    for name, bits in pairs({
      ["24.flac"] = false,
      ["24.wav"] = 24,
      ["16.flac"] = 16,
      ["16.wav"] = 16,
    }) do
      render("game/ends.seq", name, { seconds = 0.5, use = use, bits = bits or nil })
      local step = bits == 16 and 1 or 1 / 256
      assert.is_true(pieces.worst_difference(exact, (left(name))) <= step * 0.501, name)
    end
  end)

  it("clips floats that pass full scale, and never wraps them", function()
    local pcm = ("<ffff"):pack(1.5, -1.5, 1, -1)
    assert(keyon.audio.save(at("a.flac"), pcm, { rate = RATE, sample = "f32" }))
    local top = 1 - 2 ^ -23
    assert.equal(("<ffff"):pack(top, -1, top, -1), (keyon.audio.read(at("a.flac"))))
  end)

  it("is resampled without a change of pitch or length", function()
    local function crossings(name, rate)
      render("game/ends.seq", name, { seconds = 0.3, rate = rate })
      local samples, format = left(name)
      assert.same({ rate, rate * 3 // 10 }, { format.rate, #samples })
      local count, low = 0, false
      for _, value in ipairs(samples) do
        count = count + (low and value > 500 and 1 or 0)
        low = value < -500 or low and value <= 500
      end
      return count
    end
    local own = crossings("a.wav", RATE)
    assert.is_true(own > 100)
    assert.near(own, crossings("b.wav", 96000), 1)
    assert.near(own, crossings("c.wav", 8000), 1)
  end)

  it("is the mean of both sides in mono", function()
    folder:write("game/pan.seq", build.seq(build.note({ { 0, 0xb0, 10, 20 } }, 1, 20, 0, 60)))
    local stereo = pieces.direct(at("game/pan.seq"), 4410)
    render("game/pan.seq", "m.wav", { seconds = 0.1, mono = true })
    local mono, format = left("m.wav")
    assert.same({ 1, 4410 }, { format.channels, #mono })
    assert.is_true(pieces.peak(mono) > 1000)
    for index, value in ipairs(mono) do
      local l, r = ("<hh"):unpack(stereo, index * 4 - 3)
      assert(math.abs((l + r) / 2 - value) <= 0.5)
    end
  end)

  it("has two loops and a fade of ten seconds, and is exact before the fade", function()
    local row =
      json.decode(pieces.must(folder, "keyon info game/loops.seq --json").stdout).tracks[1]
    assert.same({ "loops", 60 }, { row.ending, row.loop_ticks })
    render("game/loops.seq", "a.wav")
    local samples = left("a.wav")
    assert.near((row.intro + 2 * row.loop + 10) * RATE, #samples, 0.5)
    assert.near(row.seconds * RATE, #samples, 0.5)
    local exact, start = pieces.direct(at("game/loops.seq"), #samples), #samples - 10 * RATE
    for index, value in ipairs(samples) do
      local gain = math.min(1, (#samples - index) / (10 * RATE))
      local error = math.abs(("<h"):unpack(exact, index * 4 - 3) * gain - value)
      assert(error <= (index <= start and 0 or 0.51))
    end
    assert.near(
      row.intro + 3 * row.loop + 1,
      render("game/loops.seq", "b.wav", { loops = 3, fade = 1 }).seconds,
      1e-4
    )
  end)

  it("keeps the whole tail of a piece that ends, and no silence after it", function()
    render("game/ends.seq", "a.wav")
    render("game/ends.seq", "long.wav", { seconds = 8 })
    local samples, long = left("a.wav"), left("long.wav")
    assert.is_true(#samples > 1.5 * RATE and #samples < 7 * RATE)
    assert.equal(0, pieces.worst_difference(samples, table.move(long, 1, #samples, 1, {})))
    assert.is_true(pieces.peak(long, #samples) <= 16)
    assert.is_true(pieces.peak(samples, #samples - RATE // 10) > 2)
  end)

  it("fades a note that is never released", function()
    folder:write(
      "held/bank.vab",
      table.concat({ build.bank({ [0] = { { adsr2 = 0x5fdf } }, { {} } }) })
    )
    folder:write("held/a.seq", pieces.ending())
    assert.near(21, render("held/a.seq", "a.wav").seconds, 0.2)
    local samples = left("a.wav")
    assert.is_true(pieces.peak(samples, 15 * RATE, 16 * RATE) > 1000)
    assert.is_true(pieces.peak(samples, #samples - 10) <= 2)
  end)

  -- At the second tempo a loop is no whole number of ticks, so notes move from pass to pass.
  for _, tempo_us in ipairs({ 800000, 613000, 437000 }) do
    it("loops with no click and no note lost or doubled, at tempo " .. tempo_us, function()
      folder:write("game/a.seq", pieces.looping(tempo_us))
      local set = { libsnd = { tempo = "exact" } }
      local loop = render("game/a.seq", "a.wav", { loop_points = true, set = set }).loop
      local samples = left("a.wav")
      local bytes = support.read(at("a.wav"))
      local first, last = ("<I4I4"):unpack(bytes, bytes:find("smpl", 44 + 4 * #samples, true) + 52)
      assert.same({ loop.start, #samples - 1, #samples - loop.start }, { first, last, loop.length })

      -- Only the last 20 ms depart from the exact output.
      render("game/a.seq", "exact.wav", { seconds = #samples / RATE, set = set })
      local exact = left("exact.wav")
      for index = 1, #samples - 884 do
        assert(samples[index] == exact[index])
      end

      -- The loop's last frames are those that truly come before its start, and the way there
      -- bends no more sharply than the music does.
      assert.near(exact[loop.start], samples[#samples], 1)
      local function sharpest(list, from, to)
        local worst = 0
        for index = from, to do
          worst = math.max(worst, math.abs(list[index - 1] - 2 * list[index] + list[index + 1]))
        end
        return worst
      end
      local joined = table.move(
        samples,
        loop.start + 1,
        #samples,
        #samples + 1,
        table.move(samples, 1, #samples, 1, {})
      )
      local around = math.max(
        sharpest(exact, #exact - 900, #exact - 1),
        sharpest(exact, loop.start - 900, loop.start + 10)
      )
      assert.is_true(sharpest(joined, #samples - 900, #samples + 10) <= around + 4)

      -- The loop holds each of its notes equally often, and none begins in the blend.
      local machine <close> = keyon.machine({ set = set })
      local device = keyon.start(machine, keyon.open(at("game/a.seq")).tracks[1])
      local log, counts = machine:events(machine:device("psx_spu")), {}
      device:run(#samples)
      for _, event in ipairs(log:list()) do
        local frame = event.time * RATE / 1e6
        if event.name == "key_on" and frame >= loop.start - 884 then
          assert.is_true(frame >= loop.start and frame < #samples - 884)
          counts[event.pitch] = (counts[event.pitch] or 0) + 1
        end
      end
      local found = {}
      for _, count in pairs(counts) do
        found[#found + 1] = count
      end
      assert.same({ found[1], found[1], found[1], found[1] }, found)
    end)
  end

  it("has loop points as tags in FLAC and Ogg, in the file's own frames", function()
    for _, kind in ipairs({ "flac", "ogg", "opus" }) do
      local loop = render("game/loops.seq", "a." .. kind, { loop_points = true }).loop
      local bytes, rate = support.read(at("a." .. kind)), kind == "opus" and 48000 or RATE
      assert.near(rate, loop.length, rate / 100)
      support.contains(bytes, ("<s4"):pack("LOOPSTART=" .. loop.start))
      support.contains(bytes, ("<s4"):pack("LOOPLENGTH=" .. loop.length))
      assert.equal(loop.start + loop.length, #left("a." .. kind))
    end
  end)

  it("splits into stems that add up to the mix, within 1 for each stem", function()
    render("game/loops.seq", "mix.wav", { fade = 1 })
    local result = render("game/loops.seq", "stems/a.flac", { fade = 1, stems = true, jobs = 2 })
    assert.same(
      { "a - channel01.flac", "a - channel02.flac", "a - reverb.flac" },
      pieces.tree(folder, "stems")
    )
    local sum = {}
    for _, path in ipairs(result.files) do
      local stem = pieces.left(path)
      assert.is_true(pieces.peak(stem) > 100)
      for index, value in ipairs(stem) do
        sum[index] = (sum[index] or 0) + value
      end
    end
    assert.is_true(pieces.worst_difference(sum, (left("mix.wav"))) <= #result.files)
  end)

  it("mutes and solos stems by name", function()
    render("game/loops.seq", "{stem}.wav", { seconds = 1, stems = true })
    render("game/loops.seq", "solo.wav", { seconds = 1, solo = { "channel02" } })
    render("game/loops.seq", "mute.wav", { seconds = 1, mute = { "channel01", "reverb" } })
    assert.is_true(pieces.worst_difference(left("channel02.wav"), (left("solo.wav"))) <= 1)
    assert.equal(0, pieces.worst_difference(left("mute.wav"), (left("solo.wav"))))
    local ended = pieces.shell(folder, "keyon render game/loops.seq --mute drums -o x.wav")
    assert.equal(1, ended.status)
    support.contains(ended.stderr, 'game/loops.seq: it has no stem "drums"')
  end)

  it("has ReplayGain tags that follow the standard's reference", function()
    -- EBU Tech 3341: a stereo sine of 1 kHz at -23 dBFS measures -23 LUFS.
    local frames = {}
    for index = 1, 48 do
      local value = 10 ^ (-23 / 20) * math.sin(2 * math.pi * index / 48)
      frames[index] = ("<ff"):pack(value, value)
    end
    local loudness = require("keyon.modules.loudness")
    local stream <close> = require("keyon.native").new_stream("f32", 48000)
    local meter = loudness.new(stream)
    stream:write(table.concat(frames):rep(2000))
    local lufs, peak = loudness.result(meter)
    assert.near(-23, lufs, 0.1)
    assert.near(10 ^ (-23 / 20), peak, 1e-6)

    for _, kind in ipairs({ "flac", "ogg", "wav" }) do
      local gain = render("game/ends.seq", "a." .. kind, { replaygain = kind == "wav" or nil }).gain
      local written = support.read(at("a." .. kind)):match("REPLAYGAIN_TRACK_GAIN.(%S+) dB")
      assert.near(-18 - gain.lufs, tonumber(written), 0.01)
    end
    local gain = render("game/ends.seq", "a.opus").gain
    local written = support.read(at("a.opus")):match("R128_TRACK_GAIN=(%-?%d+)")
    assert.near(-23 - gain.lufs, written / 256, 0.01)
    assert.is_nil(render("game/ends.seq", "part.flac", { seconds = 1 }).gain)
  end)

  it("can be saved from a take", function()
    local machine <close> = keyon.machine()
    local device = keyon.start(machine, keyon.open(at("game/ends.seq")).tracks[1])
    local take = machine:capture(device)
    device:run(5000)
    assert(take:save(at("new/take.flac")))
    assert.is_true(take:pcm() == keyon.audio.read(at("new/take.flac")))
    support.contains(select(2, take:save(at("take.mp3"))), "take.mp3: the name must end in")
  end)
end)
