local keyon = require("keyon")
local make = require("media.make")
local support = require("support.init")
local use = require("media.use")

describe("discs", function()
  local folder, seq, vh, vb, xa
  before_each(function()
    math.randomseed(3)
    folder, seq = support.scratch(), make.seq({ 0 })
    vh, vb = make.bank({ 0 })
    xa = make.xa_sector(1, 0) .. make.xa_sector(1, 1) .. make.xa_sector(1, 0)
  end)
  after_each(function()
    folder:close()
  end)

  local function game()
    return make.disc({
      { "BGM/TOWN.VH", vh },
      { "BGM/TOWN.VB", vb },
      { "BGM/TOWN.SEQ", seq },
      { "A.XA", xa = xa },
      { "B.XA", xa = make.xa_sector(1, 0) },
      { "DUMMY.DAT", make.junk(9000) },
    }, "MY GAME  ")
  end
  local TITLES = { "TOWN", "A file 1 channel 0", "A file 1 channel 1", "B" }

  it("gives the same tracks from every kind of image", function()
    local raw, iso = game()
    local function each_sector(change)
      return (raw:gsub(("."):rep(2352), change))
    end
    local gap = ("\0" .. ("\xff"):rep(10) .. "\0\0\0\0\2" .. ("\0"):rep(2336)):rep(150)
    local voice = use.render(use.tracks(folder:write("a.xa", xa))[1], 5000)
    for _, image in ipairs({
      raw,
      gap .. raw,
      each_sector(function(sector)
        return sector:sub(17)
      end),
      each_sector(function(sector)
        return sector .. make.junk(96)
      end),
    }) do
      local tracks = use.tracks(folder:write("game.img", image))
      assert.same(TITLES, use.field(tracks, "title"))
      assert.same({ 1, 2, 3, 4 }, use.field(tracks, "number"))
      assert.equal("MY GAME", tracks[1].game)
      assert.same({ seq, vh, vb }, { use.parts(tracks[1]) })
      assert.is_true(voice == use.render(tracks[2], 5000))
    end
    local tracks = use.tracks(folder:write("game.iso", iso))
    assert.same({ "TOWN" }, use.field(tracks, "title"))
    assert.same({ seq, vh, vb }, { use.parts(tracks[1]) })
  end)

  it("opens cue sheets as people save them", function()
    folder:write("Rips/My Game (USA).bin", (game()))
    folder:write("game.bin", (game()))
    for _, text in ipairs({
      make.cue("game.bin"),
      "\xef\xbb\xbf" .. make.cue("RIPS\\MY GAME (usa).BIN"):gsub("\n", "\r\n"),
      make.cue("C:\\Users\\me\\GAME.BIN"),
      'REM FILE "no.bin"\n\n\tfile\trips/My Game (USA).bin\tbinary \n\ttrack 1 mode2/2352',
      make.cue("game.bin") .. 'FILE "lost.wav" WAVE\r TRACK 02 AUDIO\r',
    }) do
      assert.same(TITLES, use.field(use.tracks(folder:write("game.cue", text)), "title"))
    end
  end)

  it("says what is wrong with a cue sheet or an image", function()
    local function says(name, bytes, text)
      support.contains(use.refusal(folder:write(name, bytes)), folder.path .. "/" .. name .. text)
    end
    says("a.cue", "\n" .. make.cue("gone.bin"), ':2: the file "gone.bin" is missing')
    says("b.cue", "TRACK 01 MODE2/2352", ":1: a TRACK comes before any FILE")
    says("c.cue", make.junk(300), ": it is not a cue sheet")
    says("d.cue", 'FILE "a.wav" WAVE\nTRACK 01 AUDIO', ": it has only CD audio tracks")
    says("e.cue", (" "):rep(1 << 20) .. "x", ": it is larger than a cue sheet's limit")
    says("f.iso", make.junk(9000), ": it is not a disc image")
    says("g.bin", make.disc({ { "AKAO.DAT", make.junk(99) } }), ": no SEQ, VAB, VAG or XA is on")
  end)

  it("opens a disc in a folder once, by its cue sheet", function()
    folder:write("game.bin", (game()))
    folder:write("game.cue", make.cue("GAME.BIN"))
    local found = use.folder(folder.path)
    assert.same({ 4, 0 }, { #found["game.cue"], #found["game.bin"] })
  end)

  it("keeps the intact tracks of a truncated image", function()
    local raw = game()
    local path = folder:write("game.bin", raw:sub(1, -6 * 2352 + 100))
    local tracks, problems = use.open(folder:write("game.cue", make.cue("game.bin")))
    assert.same({ table.unpack(TITLES, 1, 3) }, use.field(tracks, "title"))
    local text =
      "%s: the image is cut short at sector %d, so B.XA and 1 more are incomplete or missing"
    assert.same({ text:format(path, #raw // 2352 - 6) }, problems)
    assert.is_true(use.sounds(use.render(tracks[1], 22050)))
  end)

  it("still scans a disc whose folder holds itself", function()
    local _, iso = game()
    local at = iso:find("\3BGM", 1, true) - 30
    local looped = iso:sub(1, at - 1) .. "\18" .. iso:sub(at + 1)
    local tracks, problems = use.open(folder:write("game.iso", looped))
    assert.same({ seq, vh, vb }, { use.parts(tracks[1]) })
    support.contains(problems[1], "the folder at sector 18 holds itself")
  end)

  describe("of Legend of Legaia", function()
    local entries
    before_each(function()
      entries = {
        [870] = make.chunks({ 0, vh }, { 1, vb }),
        [990] = make.chunks({ 0, vh }, { 1, vb }, { 2, seq }),
        [992] = make.chunks({ 0, vh }, { 2, seq }, { 1, vb }),
        [993] = make.chunks({ 0, vh }, { 2, seq }, { 3, vb, size = 64 }),
        [1058] = make.chunks({ 0, vh }, { 1, vb }),
        [1064] = make.chunks({ 2, seq }),
        [1066] = ("pochi"):rep(400),
        [1070] = make.chunks({ 0, vh }, { 1, vb }, { 2, seq }),
      }
    end)
    local function disc()
      return (make.disc({ { "XA/XA1.XA", xa = xa }, { "PROT.DAT", make.prot(entries) } }))
    end

    it("lists music by track id, and plays it with the game's settings", function()
      local tracks = use.tracks(folder:write("game.bin", disc()))
      assert.same({ 2000, 2002, 2003, 2068, 2080, 1, 2 }, use.field(tracks, "number"))
      assert.same({ "Legend of Legaia", "effect" }, { tracks[1].game, tracks[6].kind })
      for index = 1, 5 do
        assert.same({ seq, vh, vb }, { use.parts(tracks[index]) })
      end
      local machine = keyon.machine()
      assert(
        require("keyon.plugins.libsnd.legaia").start(machine, { score = seq, vh = vh, vb = vb })
      )
      local wanted = machine:device("psx_spu"):render(22050)
      assert.is_true(use.sounds(wanted) and wanted == use.render(tracks[2], 22050))
    end)

    it("says that --bank does not apply", function()
      local bank = folder:write("x.vab", vh .. vb)
      local _, machine = use.start(use.tracks(folder:write("game.bin", disc()), { bank = bank })[1])
      support.contains(machine:warnings()[1], "--bank does not apply")
    end)

    it("opens PROT.DAT by itself", function()
      local tracks = use.tracks(folder:write("prot.dat", make.prot(entries)))
      assert.same({ 2000, 2002, 2003, 2068, 2080 }, use.field(tracks, "number"))
    end)

    it("reports each broken chain, and keeps the other tracks", function()
      entries[990] = make.chunks({ 0, vh }, { 1, vb, size = 0x700000 }, { 2, seq })
      entries[992] = make.chunks({ 0, vh, size = #vh + 8 }, { 2, seq }, { 1, vb })
      entries[994] = make.chunks({ 0, vh }, { 1, vb:sub(17) }, { 2, seq })
      entries[995] = make.chunks({ 0, vh }, { 2, seq })
      entries[996] = make.chunks({ 0, vh }, { 1, vb }, { 2, "junk" })
      local tracks, problems = use.open(folder:write("game.bin", disc()))
      assert.same({ 2003, 2068, 2080, 1, 2 }, use.field(tracks, "number"))
      assert.equal(5, #problems)
      support.contains(
        problems[1],
        "game.bin: track 2000, in PROT.DAT entry 990: its chunk chain is broken"
      )
      support.contains(problems[2], "track 2002, in PROT.DAT entry 992: its chunk chain is broken")
      support.contains(problems[3], "track 2004, in PROT.DAT entry 994: the bank's body has")
      support.contains(problems[4], "ends before the bank's body")
      support.contains(problems[5], "not a SEQ")
    end)

    it("keeps the intact tracks of a truncated image", function()
      local tracks, problems = use.open(folder:write("game.bin", disc():sub(1, -2 * 2352 - 1)))
      assert.same({ 2000, 2002, 2003, 2068, 1, 2 }, use.field(tracks, "number"))
      support.contains(problems[1], "so PROT.DAT is incomplete")
      support.contains(problems[2], "track 2080, in PROT.DAT entry 1070: it is cut short")
    end)
  end)
end)
