local keyon = require("keyon")
local make = require("media.make")
local support = require("support.init")
local use = require("media.use")

local SPU = 0x1f801c00

local samples = use.samples

-- The SPU playing ADPCM that lies whole in its memory.
local function played_whole(data, rate, frames, left, right)
  local spu = keyon.machine():add("psx_spu")
  spu:write16(SPU + 0x1a6, 0x400)
  spu:dma_write(data)
  for _, write in ipairs({
    { 0x1aa, 0xc000 },
    { 0x180, 0x3fff },
    { 0x182, 0x3fff },
    { 0, left or 0x3fff },
    { 2, right or 0x3fff },
    { 4, rate * 4096 // 44100 },
    { 6, 0x400 },
    { 8, 0xff },
    { 0x188, 1 },
  }) do
    spu:write16(SPU + write[1], write[2])
  end
  return spu:render(frames)
end

describe("streams", function()
  local folder
  before_each(function()
    math.randomseed(5)
    folder = support.scratch()
  end)
  after_each(function()
    folder:close()
  end)

  local function track_of(name, bytes)
    return use.tracks(folder:write(name, bytes))[1]
  end

  describe("of XA", function()
    it("gives a track for each file and channel, the same in every framing", function()
      local streams, mixed = { "", "", "" }, {}
      for _ = 1, 3 do
        for index, sector in ipairs({
          make.xa_sector(1, 0, 1),
          make.xa_sector(1, 3, 4),
          make.xa_sector(2, 0, 0x11),
        }) do
          streams[index], mixed[#mixed + 1] = streams[index] .. sector, sector
        end
        mixed[#mixed + 1] = ("\0"):rep(2336) .. make.xa_sector(1, 255)
      end
      local sectors = table.concat(mixed)
      for _, bytes in ipairs({ sectors, make.raw(sectors), make.riff(make.raw(sectors)) }) do
        local tracks = use.tracks(folder:write("voice.xa", bytes))
        assert.same({
          "XA file 1 channel 0; 37800 Hz 4-bit stereo",
          "XA file 1 channel 3; 18900 Hz 4-bit mono",
          "XA file 2 channel 0; 37800 Hz 8-bit stereo",
        }, use.field(tracks, "note"))
        for index, frames in ipairs({ 3 * 2352, 3 * 9408, 3 * 1176 }) do
          assert.equal(frames / 44100, tracks[index].seconds)
          assert.near(frames / 44100, use.start(tracks[index]):length().intro, 1e-9)
          local pcm = use.render(tracks[index], frames + 99)
          assert.is_true(pcm == use.render(track_of("one.xa", streams[index]), frames + 99))
          assert.is_true(use.sounds(pcm:sub(4 * frames - 39, 4 * frames)))
          assert.is_false(use.sounds(pcm:sub(4 * frames + 1)))
        end
      end
    end)

    it("keeps a last sector whose two subheaders differ in the end-of-file bit", function()
      local last = make.xa_sector(0, 5)
      local track = track_of("x.xa", make.xa_sector(0, 5) .. "\0\5\xe4" .. last:sub(4))
      assert.equal(2 * 2352 / 44100, track.seconds)
    end)

    it("plays the whole sectors of a file that is cut short, and refuses other data", function()
      local sectors = make.xa_sector(0, 0) .. make.xa_sector(0, 0)
      local tracks, problems = use.open(folder:write("x.xa", sectors:sub(1, -2)))
      assert.equal(2352 / 44100, tracks[1].seconds)
      support.contains(problems[1], "x.xa: it is cut short: its last sector has 2335 of 2336 bytes")
      support.contains(
        use.refusal(folder:write("y.xa", make.junk(8192))),
        "y.xa: it is not XA audio"
      )
    end)

    it("follows set_mix and stop from the next sector", function()
      local track =
        track_of("x.xa", make.xa_sector(0, 0) .. make.xa_sector(0, 0) .. make.xa_sector(0, 0))
      local plain = samples(use.render(track, 3 * 2352))
      local device, machine = use.start(track)
      device:set_mix(0, 128, 128, 0)
      local pcm = machine:device("psx_spu"):render(3000)
      device:stop()
      local mixed = samples(pcm .. machine:device("psx_spu"):render(3 * 2352 - 3000))
      for at = 1, #mixed do
        local swapped = plain[(at - 1 ~ 1) + 1]
        assert.equal(({ plain[at], swapped, 0 })[(at - 1) // (2 * 2352) + 1], mixed[at])
      end
    end)
  end)

  describe("of SPU ADPCM", function()
    it("sounds as the sample does when it lies whole in the SPU", function()
      for _, case in ipairs({
        { 2, nil, 44100 },
        { 512, nil, 44100 },
        { 1025, nil, 88200 },
        { 2500, nil, 176399 },
        { 3, 2, 170000 },
        { 700, 123, 160000 },
        { 40, 0, 8000 },
      }) do
        local data = make.adpcm(case[1], case[2])
        local pcm = use.render(track_of("x.vag", make.vag(data, case[3])), 20000)
        assert.is_true(use.sounds(pcm) and pcm == played_whole(data, case[3], 20000))
      end
    end)

    it("plays a sample larger than the SPU's memory to its end", function()
      local data = make.adpcm(100):sub(1, -17):rep(400) .. make.adpcm(1)
      local track = track_of("x.vag", make.vag(data, 88200))
      local frames = #data // 16 * 14 + 5
      assert.near(frames / 44100, use.start(track):length().intro, 1e-9)
      local pcm = use.render(track, frames + 99)
      assert.is_true(use.sounds(pcm:sub(4 * (frames - 20))))
      assert.is_false(use.sounds(pcm:sub(4 * frames + 1)))
    end)

    it("plays the two channels of an interleaved VAG on their sides", function()
      local left, right = make.adpcm(1100), make.adpcm(1100)
      local ours =
        samples(use.render(track_of("x.vag", make.stereo_vag(left, right, 88200, 4096)), 16000))
      local sides = {
        samples(played_whole(left, 88200, 16000, nil, 0)),
        samples(played_whole(right, 88200, 16000, 0)),
      }
      for at = 1, #ours do
        assert(ours[at] == sides[2 - at % 2][at])
      end
    end)

    it("reports a loop, but takes a loop of silence for the end", function()
      local length = use.start(track_of("a.vag", make.vag(make.adpcm(30, 10), 22050))):length()
      assert.same({ "loops", 10, 20 }, { length.ending, length.intro_ticks, length.loop_ticks })
      assert.near(20 * 28 / 22050, length.loop, 1e-9)
      local resting = make.adpcm(9):sub(1, -17) .. "\0\7" .. ("\x77"):rep(14)
      length = use.start(track_of("b.vag", make.vag(resting, 22050))):length()
      assert.same({ "ends", 8 }, { length.ending, length.intro_ticks })
    end)

    it("says what is wrong with a VAG", function()
      local good = make.vag(make.adpcm(30), 22050)
      for text, bytes in pairs({
        ["not a VAG sample"] = "RIFF" .. good,
        ["the VAG's header is cut short"] = good:sub(1, 40),
        ["the VAG is cut short: 300 of 528 bytes"] = good:sub(1, 300),
        ["the VAG's rate is 0 Hz"] = make.vag(make.adpcm(30), 0),
        ["the VAG is empty"] = make.vag("", 22050),
        ["VAG version 00030000 is for a later console"] = "VAGp\0\3\0\0" .. good:sub(9),
      }) do
        support.contains(use.refusal(folder:write("x.vag", bytes)), "x.vag: " .. text)
      end
    end)
  end)

  describe("in a saved state", function()
    local function files()
      local sectors = {}
      for index = 1, 12 do
        sectors[index] = make.xa_sector(1, index % 2, 1)
      end
      return {
        psx_xa = folder:write("x.xa", table.concat(sectors)),
        psx_sample = folder:write("x.vag", make.vag(make.adpcm(900, 77), 170000)),
      }
    end
    local function loaded(name, path, state)
      local machine = keyon.machine()
      machine:add(name):insert((keyon.files.open(path)))
      assert(machine:load(state))
      return machine
    end
    local function rest(machine)
      local spu = machine:device("psx_spu")
      local events = machine:events(spu)
      return { spu:render(12000), events:list() }
    end

    it("go on from any moment with the same audio and events", function()
      for name, path in pairs(files()) do
        for _ = 1, 8 do
          local _, machine = use.start(use.tracks(path)[1])
          machine:device("psx_spu"):render(math.random(13000))
          local copy = loaded(name, path, machine:save())
          local wanted = rest(machine)
          assert.is_true(use.sounds(wanted[1]))
          assert.same(wanted, rest(copy))
        end
      end
    end)

    it("need their file", function()
      for name, path in pairs(files()) do
        local _, playing = use.start(use.tracks(path)[1])
        local machine = keyon.machine()
        machine:add(name)
        support.contains(select(2, machine:load(playing:save())), "insert it first")
      end
    end)
  end)
end)
