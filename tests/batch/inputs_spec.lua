-- Archives, tag files, and text as people save it.
local json = require("dkjson")
local keyon = require("keyon")
local pieces = require("batch.pieces")
local support = require("support.init")

local zip = pieces.zip
local folder

local function at(name)
  return folder.path .. "/" .. name
end

describe("inputs", function()
  before_each(function()
    folder = pieces.game()
  end)
  after_each(function()
    folder:close()
  end)

  it("list a sound once, however many of them lead to it", function()
    local vh, vb = require("keyon.plugins.libsnd.build").bank()
    local header, body = folder:write("pair/a.vh", vh), folder:write("pair/a.vb", vb)
    assert.equal(#assert(keyon.open(header)).tracks, #assert(keyon.open({ body, header })).tracks)
    local album = assert(keyon.open({ at("game/ends.seq"), at("game/loops.seq"), at("game") }))
    assert.same({ 2, {} }, { #album.tracks, album.problems })
  end)

  it("are refused by diff if they hold several files", function()
    local ended = pieces.shell(folder, "keyon diff game game")
    assert.equal(1, ended.status)
    support.contains(ended.stderr, "game: it holds several files")
  end)

  it("are compared whole where an audio file does not state its length", function()
    local render = "keyon render game/loops.seq --seconds 9 "
    pieces.must(
      folder,
      render .. "-o - --format flac | cat >piped.flac && " .. render .. "-o a.flac"
    )
    pieces.must(folder, "keyon diff piped.flac a.flac && keyon plot piped.flac -o a.svg")
    pieces.must(
      folder,
      render .. "-o a.ogg && head -c -3000 a.ogg >cut.ogg && head -c -9000 a.flac >cut.flac"
    )
    assert.equal(1, pieces.shell(folder, "keyon diff cut.ogg a.ogg").status)
    local ended = pieces.shell(folder, "keyon diff cut.flac cut.flac")
    assert.equal(1, ended.status)
    support.contains(ended.stderr, "cut.flac: ")
  end)

  it("play from zip and 7z archives as from a folder", function()
    pieces.must(
      folder,
      [[
      export LC_ALL=C.UTF-8; mv game 'Jeu é' && 7zz a -tzip A.ZIP 'Jeu é' && 7zz a b.7z 'Jeu é' &&
      export LC_ALL=C; keyon render 'Jeu é' -o plain/ && keyon render A.ZIP -o zip/ -j 2 &&
      keyon render b.7z -o 7z/ -j 2 && diff -r plain zip && diff -r plain 7z]]
    )
    assert.equal(3, #pieces.tree(folder, "7z/'Jeu é'"))
    assert.equal(pieces.ending(), keyon.files.read(at("b.7z/Jeu é/ends.seq")))
    assert.equal(
      at("b.7z/Jeu é/../Jeu é/bank.vab"),
      keyon.files.beside(at("b.7z/Jeu é/x"), "..\\JEU é\\BANK.VAB")
    )
    assert.equal("ends", assert(keyon.open(at("A.ZIP/Jeu é/ends.seq"))).tracks[1].title)
  end)

  it("take an archive's names as text, and lose no entry", function()
    folder:write(
      "in/My Game.zip",
      zip({
        { "../../bank.vab", pieces.bank },
        { "/a.seq", pieces.ending(60) },
        { "..\\a.seq", pieces.ending(62) },
        { "./$(b)\n.seq", pieces.ending(64) },
      })
    )
    pieces.must(folder, "keyon render in --seconds 0.1 -o 'out/{game}/{title}.raw' --no-playlist")
    assert.same(
      { "My Game/$(b).raw", "My Game/3 a.raw", "My Game/a.raw" },
      pieces.tree(folder, "out")
    )
    assert.is_nil(keyon.files.kind(at("in/My Game.zip/../My Game.zip")))
  end)

  it("report a damaged entry or archive, and play the rest", function()
    local good = {
      { "bank.vab", pieces.bank },
      { "bad.seq", pieces.ending(), crc = 1 },
      { "good.seq", pieces.ending() },
      { "inner.zip", "PK" },
    }
    folder:write("in/a.zip", zip(good))
    folder:write("in/cut.zip", zip(good):sub(1, 1000))
    local album = assert(keyon.open(at("in")))
    assert.same({ 1, "good" }, { #album.tracks, album.tracks[1].title })
    local problems = table.concat(album.problems, "\n")
    support.contains(problems, "a.zip/bad.seq: it cannot be unpacked")
    support.contains(problems, "a.zip/inner.zip: an archive inside an archive")
    support.contains(problems, "cut.zip: it is not a whole zip or 7z archive")
  end)

  it("report one bad bank once, however many scores need it", function()
    local _, _, problems = keyon.open(at("game"), { bank = folder:write("bad.vab", "text") })
    assert.equal(1, #problems)
    support.contains(problems[1], "bad.vab: ")
  end)

  it("unpack whole, however tightly they are packed and in however many gzip parts", function()
    pieces.must(folder, "seq 20000 >a && head -c 3000000 /dev/zero >b && : >c && gzip -k a b c")
    for _, names in ipairs({ "a", "b", "c", "acba" }) do
      local plain = names:gsub(".", function(name)
        return support.read(at(name))
      end)
      local packed = names:gsub(".", function(name)
        return support.read(at(name .. ".gz"))
      end)
      assert.is_true(plain == keyon.inflate(packed, #plain), names)
      assert.is_true(plain == "" or not keyon.inflate(packed, #plain - 1), names)
      support.contains(select(2, keyon.inflate(packed:sub(1, -2), #plain)), "cut short")
    end
  end)

  it("run as scripts that were saved on Windows", function()
    local script = "-- A comment\n\n\tprint(#[[a\nb]], 0xAB)"
    folder:write("a.lua", "\xef\xbb\xbf" .. script:gsub("\n", "\r\n"))
    assert.equal("3\t171\n", pieces.must(folder, "keyon run a.lua").stdout)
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
      }) do
        assert.same(clean, assert(open_with(text)).tracks, name)
      end
    end)

    it("keep the tags of one game from another's files of the same name", function()
      pieces.must(folder, "cp -r game other")
      local function games(path, text)
        local both = { at("game/ends.seq"), at("other/ends.seq") }
        local list = assert(keyon.open(both, { tags = folder:write(path, text) })).tracks
        return { list[1].game, list[2].game }
      end
      assert.same({ "A", "other" }, games("game/!tags.m3u", "# @ALBUM A\nends.seq"))
      assert.same({ "game", "A" }, games("tags.m3u", "# @ALBUM A\nC:\\Rips\\OTHER\\ends.seq"))
      assert.same({ "A", "A" }, games("tags.m3u", "# @ALBUM A\nends.seq"))
      assert.same({ "A", "A" }, games("tags.m3u", "# @ALBUM A"))
    end)

    it("are refused if it is wrong", function()
      for text, part in pairs({
        [""] = "tags.m3u: it names none of the input files",
        ["# @FADE slow"] = 'tags.m3u:1: the fade "slow" is not a time',
        ["other.seq"] = "tags.m3u: it names none of the input files",
        ["\nset.sep::SEP,x,Title"] = "tags.m3u:2: a track number must follow",
        ["# %LENGTH long\nends.seq"] = 'tags.m3u:1: the length "long" is not a time',
        [TAGS:gsub("é", "\xe9")] = "tags.m3u: it is not UTF-8 text",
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
