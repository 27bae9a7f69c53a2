-- Archives, tag files and their limits.
local json = require("dkjson")
local keyon = require("keyon")
local pieces = require("batch.pieces")
local support = require("support.init")

local folder

local function at(name)
  return folder.path .. "/" .. name
end

-- A zip with its entries stored. Each is { name, bytes }, and may claim another `size` or `crc`.
local function zip(entries)
  local bodies, records, offset = {}, {}, 0
  for index, entry in ipairs(entries) do
    local name, bytes = entry[1], entry[2]
    local crc, size = entry.crc or keyon.crc32(bytes), entry.size or #bytes
    local fields = ("<I2I2I2I4I4I4I4I2I2"):pack(20, 0x800, 0, 0, crc, #bytes, size, #name, 0)
    bodies[index] = "PK\3\4" .. fields .. name .. bytes
    records[index] = "PK\1\2\20\0" .. fields .. ("<I2I2I2I4I4"):pack(0, 0, 0, 0, offset) .. name
    offset = offset + #bodies[index]
  end
  local directory, count = table.concat(records), #entries & 0xffff
  local tail = ("<c4I4I2I2I4I4I2"):pack("PK\5\6", 0, count, count, #directory, offset, 0)
  return table.concat(bodies) .. directory .. tail
end

-- Runs keyon with 2 seconds of CPU time and, unless a sanitizer needs more, 200 MB of memory.
local function capped(arguments)
  local plain = not support.read("/proc/self/exe"):find("__%asan_init")
  local caps = plain and "ulimit -t 2 -v 200000" or "ulimit -t 20"
  return pieces.shell(folder, ("%s; keyon %s"):format(caps, arguments))
end

describe("inputs", function()
  before_each(function()
    folder = pieces.game()
  end)
  after_each(function()
    folder:close()
  end)

  it("play from zip and 7z archives as from a folder", function()
    pieces.must(folder, [[
      export LC_ALL=C.UTF-8; mv game 'Jeu é' && 7zz a -tzip A.ZIP 'Jeu é' && 7zz a b.7z 'Jeu é' &&
      export LC_ALL=C; keyon render 'Jeu é' -o plain/ && keyon render A.ZIP -o zip/ -j 2 &&
      keyon render b.7z -o 7z/ -j 2 && diff -r plain zip && diff -r plain 7z]])
    assert.equal(3, #pieces.tree(folder, "7z/'Jeu é'"))
    assert.equal(pieces.ending(), keyon.files.read(at("b.7z/Jeu é/ends.seq")))
    assert.equal(at("b.7z/Jeu é/../Jeu é/bank.vab"), keyon.files.beside(at("b.7z/Jeu é/x"), "..\\JEU é\\BANK.VAB"))
    assert.equal("ends", assert(keyon.open(at("A.ZIP/Jeu é/ends.seq"))).tracks[1].title)
  end)

  it("take an archive's names as text, and lose no entry", function()
    folder:write("in/My Game.zip", zip({
      { "../../bank.vab", pieces.bank },
      { "/a.seq", pieces.ending(60) },
      { "..\\a.seq", pieces.ending(62) },
      { "./$(b)\n.seq", pieces.ending(64) },
    }))
    pieces.must(folder, "keyon render in --seconds 0.1 -o 'out/{game}/{title}.raw' --no-playlist")
    assert.same({ "My Game/$(b).raw", "My Game/3 a.raw", "My Game/a.raw" }, pieces.tree(folder, "out"))
    assert.is_nil(keyon.files.kind(at("in/My Game.zip/../My Game.zip")))
  end)

  it("report a damaged entry or archive, and play the rest", function()
    local good = { { "bank.vab", pieces.bank }, { "bad.seq", pieces.ending(), crc = 1 }, { "good.seq", pieces.ending() }, { "inner.zip", "PK" } }
    folder:write("in/a.zip", zip(good))
    folder:write("in/cut.zip", zip(good):sub(1, 1000))
    local album = assert(keyon.open(at("in")))
    assert.same({ 1, "good" }, { #album.tracks, album.tracks[1].title })
    local problems = table.concat(album.problems, "\n")
    support.contains(problems, "a.zip/bad.seq: it cannot be unpacked")
    support.contains(problems, "a.zip/inner.zip: an archive inside an archive")
    support.contains(problems, "cut.zip: it is not a whole zip or 7z archive")
  end)

  it("are refused quickly past a limit", function()
    local many = {}
    for index = 1, 65537 do
      many[index] = { tostring(index), "" }
    end
    folder:write("many.zip", zip(many))
    folder:write("large.zip", zip({ { "a", "x", size = 3 << 30 }, { "b", "x", size = 3 << 30 } }))
    folder:write("long.zip", zip({ { ("a/"):rep(600) .. "a", "x" } }))
    folder:write("long.m3u", "# %LENGTH 99:00:00\nloops.seq\n")
    pieces.must(folder, "truncate -s 2G large.trace large.m3u")
    for arguments, part in pairs({
      ["many.zip"] = "many.zip: it passes the limit of 65536 entries",
      ["large.zip"] = "large.zip: it unpacks to more than the limit of 4 GiB",
      ["long.zip"] = "long.zip: a name in it passes the limit of 1024 bytes",
      ["large.trace"] = "large.trace: it is larger than the limit of 256 MiB",
      ["game --tags large.m3u"] = "large.m3u: it is larger than the limit of 4 MiB",
      ["game/loops.seq --tags long.m3u"] = "loops.seq: track 1 would last longer than the limit of 3 hours",
    }) do
      local ended = capped("render -o out/ " .. arguments)
      assert.equal(1, ended.status, arguments)
      support.contains(ended.stderr, part)
    end
    assert.same({}, pieces.tree(folder, "out"))
  end)

  describe("with a tag file", function()
    local TAGS = table.concat({
      "#EXTM3U",
      "# @ALBUM The Game",
      "# @ALBUM ARTIST@ Somebody",
      "# %TITLE Finale, part 1",
      "# %YEAR 1998",
      "ends.seq",
      "#EXTINF:12,Théme",
      "game/loops.seq",
      "set.sep::SEP,$A,One\\, two,0:02.5,,1",
      "# %TITLE Third",
      "set.sep#2",
      "",
    }, "\n")

    local function open_with(text)
      local build, scores = require("keyon.plugins.libsnd.build"), {}
      for index = 1, 11 do
        scores[index] = build.note({}, 0, 10, 0, 60 + index)
      end
      folder:write("game/set.sep", build.sep(scores))
      return keyon.open(at("game"), { tags = folder:write("tags.m3u", text) })
    end

    it("get their titles, tags and lengths", function()
      local list = assert(open_with(TAGS)).tracks
      local titles = { list[1].title, list[2].title, list[3].title, list[5].title, list[13].title }
      assert.same({ "Finale, part 1", "Théme", "set 0", "Third", "One, two" }, titles)
      assert.same({ "The Game", "The Game" }, { list[1].game, list[3].game })
      local results = keyon.render({ list[1], list[13] }, { output = at("out/") })
      assert.equal(3.5, results[2].seconds)
      local bytes = support.read(at("out/The Game/001 Finale, part 1.flac"))
      for _, tag in ipairs({ "DATE=1998", "ALBUM ARTIST=Somebody", "ALBUM=The Game" }) do
        support.contains(bytes, ("<s4"):pack(tag))
      end
    end)

    it("get the same from the file as people save it", function()
      local clean = assert(open_with(TAGS)).tracks
      for name, text in pairs({
        windows = "\xef\xbb\xbf" .. TAGS:gsub("\n", "\r\n"):gsub("/", "\\"),
        old_mac = TAGS:gsub("\n", "\r"),
        loose = TAGS:gsub("\n", " \t\n\n  "):gsub("(%u) (%a%l)", "%1\t%2"),
        no_last_newline = TAGS:sub(1, -2),
        cases = TAGS:gsub("%%TITLE", "%%title"):gsub("%.se.", string.upper):gsub("$A", "$a"),
        latin1 = TAGS:gsub("é", "\xe9"),
      }) do
        assert.same(clean, assert(open_with(text)).tracks, name)
      end
    end)

    it("are refused if it is wrong", function()
      for text, part in pairs({
        ["other.seq"] = "tags.m3u: it names none of the input files",
        ["\nset.sep::SEP,x,Title"] = "tags.m3u:2: a track number must follow",
        ["# %LENGTH long\nends.seq"] = 'tags.m3u:2: the length "long" is not a time',
        ["\xff\xfe#\0"] = "tags.m3u: it is not UTF-8 text",
      }) do
        support.contains(select(2, open_with(text)), part)
      end
    end)
  end)

  it("are listed by info as a table and as JSON", function()
    assert.matches(
      "\n +1  music +0:12%.%d%d +0:00%.%d%d +0:01%.00  loops  loops.seq: bank bank.vab\n",
      pieces.must(folder, "keyon info game").stdout
    )
    local rows = json.decode(pieces.must(folder, "keyon info game --json").stdout).tracks
    assert.same({ "game/ends.seq", 1, "ends" }, { rows[1].path, rows[1].number, rows[1].ending })
  end)
end)

describe("the corpus", function()
  it("plans a file for everything playable, and lists the empty entries too", function()
    local corpus = support.data("corpus") or pending("needs KEYON_TEST_DATA")
    local album = assert(keyon.open(corpus))
    assert.same({}, album.problems)
    local paths = {}
    for _, result in ipairs(keyon.render(album.tracks, { output = "none/", dry_run = true })) do
      if result.status ~= "skipped" then
        assert.equal("planned", result.status)
        assert.is_true(result.seconds > 0 and result.seconds < 600)
        assert.is_nil(paths[result.files[1]])
        paths[result.files[1]] = true
      end
    end
    local rom = assert(keyon.open(corpus .. "/gba/firered.gba"))
    assert.same({ 363, "empty", 1 }, { #rom.entries, rom.entries[1].kind, rom.tracks[1].number })
  end)
end)
