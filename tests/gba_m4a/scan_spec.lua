local images = require("gba_m4a.image")
local keyon = require("keyon")
local support = require("support.init")

local scan, words, NOTE = keyon.plugin("gba_m4a").functions.scan, images.words, images.NOTE

local function songs(image, count)
  local headers = {}
  for index = 1, count do
    headers[index] = image:song({ NOTE .. "b1" })
  end
  return headers
end

local function only(bytes, ...)
  local tables = assert(scan(bytes, nil, ...))
  assert.equal(1, #tables)
  return tables[1]
end

describe("the GBA scan", function()
  it("finds the table, players, mode and variant", function()
    for mixer_words, variant in pairs({ [0x100] = "sdk", [0x200] = "pokemon", [0xE0] = "mono" }) do
      local image = images.new()
      local found = only(image:game(songs(image, 3), 0x0095C500, mixer_words))
      assert.same(
        { variant, 0x0095C500, 3 },
        { found.variant, found.mode, found.songs, found.doubts }
      )
      assert.same({ { tracks = 8, guard = false }, { tracks = 2, guard = true } }, found.players)
    end
  end)

  it("warns of a mixer that it does not know, unless the user names one", function()
    for mixer_words, variant in pairs({ [0x180] = "sdk", [0x300] = "pokemon" }) do
      local image = images.new()
      local bytes = image:game(songs(image, 2), nil, mixer_words)
      assert.equal(variant, only(bytes).variant)
      support.contains(only(bytes).doubts, "mixer is not one that keyon knows")
      assert.is_nil(only(bytes, "mono").doubts)
    end
  end)

  it("keeps the players' numbers when the first ones are unused", function()
    local image = images.new()
    local players = image:add(("\0"):rep(12 * 30))
    image:players()
    image:add(words(players, image:table({ { songs(image, 1)[1], 31 } })))
    local found = only(image.bytes)
    assert.same({ 32, { tracks = 2, guard = true } }, { #found.players, found.players[32] })
    assert.is_false(found.entries[1].silent)
  end)

  it("finds pools in the order that GCC gives them", function()
    local image = images.new()
    local players = image:players()
    local headers = songs(image, 2)
    image:add(words(image:table(headers), players))
    image:add(words(0x04000200, 0x03001250, 0x030002A0, 0x03000110, 0x0094D700, 9, players))
    local found = only(image.bytes)
    assert.same(
      { "pokemon", 0x0094D700, players },
      { found.variant, found.mode, found.player_table }
    )
  end)

  it("finds a mode that lies four words before the player table's address", function()
    local image = images.new()
    local players = image:players()
    image:add(words(players, image:table(songs(image, 2)), 0x0194F700, 1, 2, 3, players))
    assert.equal(0x0194F700, only(image.bytes).mode)
  end)

  it("takes a table of one song", function()
    local image = images.new()
    assert.equal(1, only(image:game(songs(image, 1))).songs)
  end)

  it("keeps the numbers of a trimmed table", function()
    local image = images.new()
    local entries = {}
    for index = 1, 500 do
      entries[index] = 0
    end
    entries[41], entries[450] = table.unpack(songs(image, 2))
    local address = only(image:game(entries)).table
    image:add(words(address + 449 * 8)) -- sample data may happen to look like this
    local found = only(image.bytes)
    assert.equal(450, found.songs)
    assert.same({ true, false }, { found.entries[40].silent, found.entries[41].silent })
  end)

  it("goes on past a bad entry, and stops at other data", function()
    local image = images.new()
    local entries = songs(image, 5)
    entries[2], entries[4] = 0x0A123456, { entries[4], 200 }
    assert.equal(5, only(image:game(entries)).songs)
  end)

  it("ignores the copy of the player's number, as the driver does", function()
    local image = images.new()
    local empty, song = image:add(words(0)), songs(image, 1)[1]
    local players = image:players()
    local entries = words(empty, 0x50000):rep(12) .. words(song, 0x50001)
    image:add(words(players, image:add(entries)))
    assert.equal(13, only(image.bytes).songs)
  end)

  it("does not take other data with the shape of songs for a table", function()
    local image = images.new()
    local tiles = image:add(("\x88\x99\xAA\xBB"):rep(16))
    local sprite = image:add(words(1, tiles, tiles))
    image:add(words(image:table({ sprite, sprite, sprite })))
    support.contains(select(2, scan(image.bytes)), "another sound driver")
    assert.equal(2, only(image:game(songs(image, 2))).songs)
  end)

  it("lists several tables, the one with a pool first, but not a lone pointer", function()
    local image = images.new()
    local other = image:table(songs(image, 6))
    local lone = image:table(songs(image, 1))
    image:add(words(other, 0, lone))
    local tables = assert(scan(image:game(songs(image, 2))))
    assert.same({ 2, 2, 6, other }, { #tables, tables[1].songs, tables[2].songs, tables[2].table })

    local folder <close> = support.scratch()
    local tracks = assert(keyon.open(folder:write("two.gba", image.bytes))).entries
    assert.same({ 8, 7, "SPEC GAME" }, { #tracks, tracks[8].number, tracks[8].game })
    support.contains(tracks[8].note, ("song 5 of the table at 0x%08X"):format(other))
  end)

  it("says what it assumes when there is no pool", function()
    local image = images.new()
    local headers = songs(image, 3)
    headers[3] = { headers[3], 2 }
    local address = image:table(headers)
    local found = only(image.bytes)
    assert.same({ address, 3, 3 }, { found.table, found.songs, #found.players })
    for _, option in ipairs({ "table", "players", "mode", "variant" }) do
      support.contains(found.doubts, ("(see gba_m4a.%s)"):format(option))
    end

    local folder <close> = support.scratch()
    local ended = support.keyon("info", folder:write("bare.gba", image.bytes))
    assert.equal(0, ended.status)
    assert.equal(1, select(2, ended.stderr:gsub("no mode word was found", "")))
  end)

  it("reports a ROM that is cut short, and still lists its whole songs", function()
    local image, folder <close> = images.new(), support.scratch()
    local entries = songs(image, 2)
    for index = 1, 9 do
      entries[2 + index] = 0x08100000 + 16 * index
    end
    local album = assert(keyon.open(folder:write("cut.gba", image:game(entries))))
    assert.equal(2, #album.tracks)
    assert.same(
      { folder.path .. "/cut.gba: it is cut short: 9 songs lead past its end" },
      album.problems
    )
  end)

  it("gives a doubt with every song that it bears on, and records no trace", function()
    local image, folder <close> = images.new(), support.scratch()
    local album = assert(keyon.open(folder:write("a.gba", image:game(songs(image, 2), nil, 0x180))))
    local results =
      keyon.render(album.tracks, { output = folder.path .. "/{track}.wav", record = true })
    for number = 0, 1 do
      local result = results[number + 1]
      support.contains(result.warnings[1], "mixer is not one that keyon knows")
      support.contains(result.warnings[2], "nothing was recorded")
      assert.same({ ("%s/%d.wav"):format(folder.path, number) }, result.files)
    end
  end)

  it("lets the user replace each finding", function()
    local image = images.new()
    local hidden = image:table(songs(image, 4))
    local bytes = image:game(songs(image, 2))
    local found =
      only(bytes, "mono", "0x00971200", ("0x%x"):format(hidden & 0xFFFFFF), "3", "5:1,0:0")
    assert.same(
      { "mono", 0x00971200, hidden, 3 },
      { found.variant, found.mode, found.table, found.songs }
    )
    assert.same({ { tracks = 5, guard = true }, { tracks = 0, guard = false } }, found.players)

    local folder <close> = support.scratch()
    local set = { gba_m4a = { table = hidden } }
    assert.equal(4, #assert(keyon.open(folder:write("a.gba", bytes), { set = set })).entries)
    support.contains(select(2, scan(bytes, nil, "auto", "C500")), 'gba_m4a.mode cannot be "C500"')
    support.contains(
      select(2, scan(bytes, nil, "auto", "auto", "0xA0")),
      "no song table at 0x080000A0"
    )
    support.contains(
      select(2, scan(bytes, nil, "auto", "auto", "auto", "auto", "17:0")),
      "up to 16 tracks"
    )
  end)

  it("refuses a ROM with another driver, or one that is too large", function()
    local folder <close> = support.scratch()
    local code = support.read(support.build .. "/plugins/gba_m4a/vectors/focus.cases")
    local focus = support.read(support.build .. "/plugins/gba_m4a/vectors/focus.gba")
    for name, case in pairs({
      ["plain.gba"] = { code, "it has no MP2K song table, so it uses another sound driver" },
      ["GAX.GBA"] = { code .. "GAX Sound Engine 3.05A", "another sound driver, Shin'en's GAX" },
      ["maxmod.gba"] = { code .. "*maxmod*", "another sound driver, Maxmod" },
      ["tableless.gba"] = { code .. words(0x68736D53), "have the MP2K driver" },
      ["short.gba"] = { focus:sub(1, 50000), "may be cut short" },
      ["huge.gba"] = { ("\0"):rep((32 << 20) + 1), "limit of 32 MiB" },
    }) do
      local ended =
        support.keyon("render", folder:write(name, case[1]), "-o", folder.path .. "/x.wav")
      assert.equal(1, ended.status)
      support.contains(ended.stderr, name .. ": ")
      support.contains(ended.stderr, case[2])
    end
  end)

  it("opens homebrew with a blank header, and a multiboot image, by any usual name", function()
    local folder <close> = support.scratch()
    local expected
    for _, address in ipairs({ 0x08000000, 0x02000000 }) do
      local image = images.new(address)
      image:patch(address, words(0xEA00002E))
      local bytes = image:game(songs(image, 1))
      for _, name in ipairs({ "a.gba", "a.bin", "a.mb" }) do
        local path = folder:write(name, bytes)
        local machine <close> = keyon.machine()
        local pcm = assert(keyon.start(machine, assert(keyon.open(path)).entries[1])):render(4800)
        expected = expected or pcm
        assert.is_true(pcm == expected and pcm:find("[^%z]") ~= nil)
      end
    end
  end)

  it("tells music, effects, duplicates and empty entries apart", function()
    local image = images.new()
    local music, click =
      image:song({ "a: " .. NOTE .. "b0 b0 b2 @a" }), image:song({ NOTE .. "b1" })
    local entries = { image:add(words(0)), music, { click, 1 }, music, image:song({ "98 b1" }) }
    local folder <close> = support.scratch()
    local album, kinds = assert(keyon.open(folder:write("a.gba", image:game(entries)))), {}
    for index, track in ipairs(album.entries) do
      kinds[index] = track.kind
    end
    assert.same({ "empty", "music", "effect", "duplicate", "empty" }, kinds)

    local set = { gba_m4a = { players = "1:0,1:0" } }
    assert.equal(
      "effect",
      assert(keyon.open(folder.path .. "/a.gba", { set = set })).entries[2].kind
    )
  end)
end)
