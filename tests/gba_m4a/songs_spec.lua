local images = require("gba_m4a.image")
local keyon = require("keyon")
local support = require("support.init")

local NOTE, FRAME_SECONDS = images.NOTE, 280896 / 2 ^ 24

local function start(bytes, options)
  local machine = keyon.machine({ quiet = true })
  local gba = machine:add("gba_m4a", options)
  assert(gba:load(bytes))
  gba:m4aSongNumStart(0)
  return gba, machine
end

describe("a GBA song's length", function()
  local function length(tracks, limit)
    local image = images.new()
    return (start(image:game({ image:song(tracks) }))):length(limit or 600)
  end

  for name, case in pairs({
    ["one that ends"] = { { NOTE .. "b1", "b0 b1" }, "ends", 96, 0 },
    ["a loop from the start"] = { { "a: " .. NOTE .. "b2 @a" }, "loops", 0, 24 },
    ["an intro"] = { { "b0 a: " .. NOTE .. "8c b2 @a" }, "loops", 96, 36 },
    ["tracks that loop at different points"] = {
      { "8a a: " .. NOTE .. "b2 @a", "b0 a: " .. NOTE .. "8c b2 @a" },
      "loops",
      96,
      72,
    },
    ["a track that ends, up to the next command"] = {
      { "a: " .. NOTE .. "b2 @a", "b0 81 b1" },
      "loops",
      120,
      24,
    },
    ["patterns and repeats"] = {
      { "a: b3 @p b5 03 @a 81 b2 @a p: " .. NOTE .. "b4" },
      "loops",
      0,
      73,
    },
    ["a counted loop through MEMACC"] = {
      { "a: " .. NOTE .. "b9 01 00 01 b9 0b 00 03 @a b1" },
      "ends",
      72,
      0,
    },
    ["a loop of rests"] = { { NOTE .. "a: 8c b2 @a" }, "ends", 36, 0 },
    ["a loop that holds a tie"] = { { "bd 00 be 7f cf 3c 7f a: 8c b2 @a" }, "loops", 0, 12 },
    ["a tempo of zero"] = { { NOTE .. "bb 00 81 b1" }, "ends", 25, 0 },
  }) do
    it("is right for " .. name, function()
      local found = length(case[1])
      assert.same({ table.unpack(case, 2) }, { found.ending, found.intro_ticks, found.loop_ticks })
    end)
  end

  it("follows the tempo to the frame", function()
    local image = images.new()
    local gba, machine =
      start(image:game({ image:song({ "bb 21 " .. NOTE .. "bb d3 b0 b0 81 b1" }) }))
    local found, events = gba:length(), machine:events(gba)
    machine:burn(3e6)
    local ended = {}
    for _, event in ipairs(events:list()) do
      ended[event.name] = event.cycle / 2 ^ 24
    end
    assert.near(found.intro, ended.song_end, 1.01 * FRAME_SECONDS)
    assert.same({ 1, { "track0" } }, { found.notes, found.stems })
  end)

  it("stops looking at the limit", function()
    assert.equal("too_long", length({ "a: " .. NOTE .. "b5 ff @a b1" }, 60).ending)
  end)
end)

describe("malformed GBA data", function()
  local function voiced(type, sample, envelope)
    return function(image)
      local data = math.type(sample) and sample or image:sample(sample)
      return { NOTE .. "b1", voices = image:add(images.voice(type, data, envelope)) }, data
    end
  end
  local function tracked(text, offset)
    return function(image)
      return { text }, offset < 0x100 and image:here() + offset or offset
    end
  end

  for name, case in pairs({
    ["a loop with no wait"] = { tracked("81 a: b2 @a", 1), "loop that has no wait" },
    ["an argument with no command"] = { tracked("81 3c b1", 1), "follows no command" },
    ["an unknown XCMD"] = { tracked("81 cd 0e 00 b1", 1), "XCMD" },
    ["a MEMACC index"] = { tracked("81 b9 00 10 01 b1", 1), "index above 15" },
    ["a PORT outside the PSG"] = { tracked("81 cc 66 00 b1", 1), "outside the PSG" },
    ["a jump out of memory"] = { tracked("81 b2 @0c000000", 0x0C000000), "leaving memory" },
    ["a voice type"] = { tracked("cd 02 05 d0 81 b1", 4), "unknown type" },
    ["a voice group outside memory"] = {
      function()
        return { NOTE .. "b1", voices = 0x09000000 }, 0x09000000
      end,
      "voice that lies outside",
    },
    ["a drum table outside memory"] = { voiced(0x80, 0x09000000), "group lies outside" },
    ["a sample outside memory"] = { voiced(0, 0x09000000), "sample lies outside" },
    ["a wave outside memory"] = { voiced(3, 0x09000000, "\0\0\15\0"), "wave lies outside" },
    ["a wave's sustain"] = {
      voiced(3, 0x08000000, "\0\0\200\0"),
      "sustain above 15",
      sounds = true,
    },
    ["an empty fixed-rate sample"] = { voiced(8, { size = 0 }), "is empty" },
    ["a loop start"] = { voiced(0, { loop = 33 }), "loop starts beyond" },
    ["a sample that is cut short"] = {
      voiced(0, { size = 1 << 20 }),
      "runs past the end",
      sounds = true,
    },
    ["a sample's offset"] = {
      function(image)
        local song, address = voiced(0, {})(image)
        song[1] = "cd 0d 20 00 00 00 " .. song[1]
        return song, address
      end,
      "starts beyond the end",
    },
  }) do
    it(
      "gives a warning with the song and address for " .. name .. ", and spares the rest",
      function()
        local image = images.new()
        local song, address = case[1](image)
        local bad, good = image:song(song), image:song({ NOTE .. "b1" })
        local bytes = image:game({ good, { bad, 1 } }, nil, 0x200)
        local alone = start(bytes):render(24000)
        local gba, machine = start(bytes)
        gba:m4aSongNumStart(1)
        local together = gba:render(24000)
        local warning = assert(machine:warnings()[1])
        support.contains(warning, "song 1: ")
        support.contains(warning, case[2])
        support.contains(warning, ("0x%08X"):format(address))
        assert.is_true(case.sounds or together == alone)
      end
    )
  end

  it("limits a mode's channels and rate", function()
    local image = images.new()
    local gba, machine = start(image:game({ image:song({ NOTE .. "b1" }) }, 0x009FFF00))
    support.contains(machine:warnings()[1], "mode word 0x009FFF00 has a channel count of 15")
    support.contains(machine:warnings()[2], "a rate index of 15")
    assert.same(
      { 12, 704 },
      { gba:peek("SoundArea", 6, 1):byte(), gba:probe(nil, "pcmSamplesPerVBlank") }
    )
  end)

  it("does not keep a ROM's other songs from being rendered", function()
    local image = images.new()
    local entries = {
      image:song({ "a: b2 @a" }),
      0x0A000000,
      { image:song({ NOTE .. "b1" }), 9 },
      image:song({ NOTE .. "b1" }),
    }
    local folder <close> = support.scratch()
    local ended = support.keyon(
      "render",
      folder:write("a.gba", image:game(entries)),
      "-o",
      folder.path .. "/{track}.wav"
    )
    for _, text in ipairs({
      "song 0: a track ends in a loop",
      "song 1: the header lies outside",
      "song 2: its entry names player 9",
    }) do
      support.contains(ended.stderr, text)
    end
    assert.truthy(assert(keyon.audio.read(folder.path .. "/3.wav")):find("[^%z]"))
  end)
end)
