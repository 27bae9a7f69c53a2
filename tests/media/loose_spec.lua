local build = require("keyon.plugins.libsnd.build")
local make = require("media.make")
local support = require("support.init")
local use = require("media.use")

describe("scores and banks as files", function()
  local folder, seq, vh, vb
  before_each(function()
    math.randomseed(1)
    folder, seq = support.scratch(), make.seq({ 0, 5 })
    vh, vb = make.bank({ 0, 5 })
  end)
  after_each(function()
    folder:close()
  end)

  local function bank_file(name, programs)
    return folder:write(name, table.concat({ make.bank(programs) }))
  end

  it("takes --bank as a VAB, a VH, a VB in any letter case, or a container", function()
    local score = folder:write("song.seq", seq)
    for _, bank in ipairs({
      folder:write("a/x.vab", vh .. vb),
      folder:write("b/X.VH", vh),
      folder:write("b/x.Vb", vb),
      folder:write("c/pack.dat", make.junk(99) .. vb .. make.junk(7) .. vh),
    }) do
      local track = use.tracks(score, { bank = bank })[1]
      assert.same({ seq, vh, vb }, { use.parts(track) })
      assert.is_true(use.sounds(use.render(track, 22050)))
    end
  end)

  it("lets --bank override a bank that suits better, and says what it lacks", function()
    bank_file("song.vab", { 0, 5 })
    local track =
      use.tracks(folder:write("song.seq", seq), { bank = bank_file("b/odd.vab", { 0 }) })[1]
    assert.equal("bank odd.vab, which lacks 1 of its 2 keys", track.note)
  end)

  it("names the file and the cause of each fault", function()
    local score, bank = folder:write("good/song.seq", seq), folder:write("bank/x.vab", vh .. vb)
    local function says(path, text, options)
      local message = use.refusal(options and options.score or path, options)
      assert.equal(path .. ": ", message:sub(1, #path + 2))
      support.contains(message, text)
    end
    local function bank_says(path, text, given)
      says(path, text, { score = score, bank = given or path })
    end
    says(score, "there is no bank in its folder; name one with --bank")
    says(folder:write("short.seq", seq:sub(1, -5)), "cut short", { bank = bank })
    says(folder:write("text.seq", "hello"), "not a SEQ or SEP score")
    says(folder:write("empty.sep", ""), "not a SEQ or SEP score")
    says(folder:write("short.vab", vh .. vb:sub(1, -2)), "the bank is cut short")
    says(folder:write("alone.vb", vb:sub(17)), "alone.vh is not beside it")
    bank_says(folder.path .. "/none.vh", "No such file")
    bank_says(folder.path .. "/none.dat", "No such file")
    bank_says(score, "not a VAB or VH bank")
    bank_says(folder:write("head.vh", vh:sub(1, 2000)), "header is cut short")
    bank_says(folder:write("d/lone.vh", vh), "lone.vb, is not beside it")
    bank_says(
      folder:write("e/x.vb", vb:sub(1, 100)),
      "cut short: 100 of",
      folder:write("e/x.vh", vh)
    )
    bank_says(
      folder:write("f/x.vb", make.junk(#vb)),
      "not the body of x.vh",
      folder:write("f/x.vh", vh)
    )
    bank_says(
      folder:write("g/x.vb", make.adpcm(2000)),
      "not the body of x.vh",
      folder:write("g/x.vh", vh)
    )
    says(folder:write("d/song.seq", seq), "lone.vb, is not beside it")
    bank_file("h/other.vab", { 9 })
    says(folder:write("h/song.seq", seq), "no bank that was found has the programs")
  end)

  it("prefers a bank that covers, then a shared name, then few unused programs", function()
    local score = folder:write("battle2.seq", seq)
    bank_file("battle2.vab", { 0 })
    bank_file("general.vab", { 0, 1, 2, 3, 4, 5 })
    assert.equal("bank general.vab", use.tracks(score)[1].note)
    bank_file("small.vab", { 0, 5 })
    assert.equal("bank small.vab; close call with general.vab", use.tracks(score)[1].note)
    bank_file("battle21.vab", { 0, 5 })
    bank_file("BATTLE.VAB", { 0, 1, 5 })
    assert.equal("bank BATTLE.VAB", use.tracks(score)[1].note)
  end)

  it("prefers instruments to effects that span every key, unless those fit exactly", function()
    local score, split = folder:write("song.seq", seq), { { highest = 59 }, { lowest = 60 } }
    local instruments = { [0] = split, split, split, split, split, split }
    folder:write("piano.vab", table.concat({ build.bank(instruments) }))
    bank_file("effects.vab", { 0, 1, 5 })
    assert.equal("bank piano.vab; close call with effects.vab", use.tracks(score)[1].note)
    bank_file("own.vab", { 0, 5 })
    assert.equal("bank own.vab; close call with piano.vab", use.tracks(score)[1].note)
  end)

  it("warns of a close call when it plays the score", function()
    local score = folder:write("song.seq", seq)
    bank_file("a.vab", { 0, 5 })
    assert.same({}, select(2, use.start(use.tracks(score)[1])):warnings())
    bank_file("b.vab", { 0, 1, 5 })
    local warnings = select(2, use.start(use.tracks(score)[1])):warnings()
    support.contains(warnings[1], "on the bank a.vab, but b.vab suits it about as well")
  end)

  it("looks in a VAB folder next door, unless its own folder has a bank", function()
    local score = folder:write("SEQ/S01.SEQ", seq)
    bank_file("other/S01.VAB", { 0, 5 })
    support.contains(use.refusal(score), "name one with --bank")
    folder:write("VAB/S01.VH", vh)
    folder:write("VAB/S01.VB", vb)
    assert.same({ seq, vh, vb }, { use.parts(use.tracks(score)[1]) })
    bank_file("SEQ/near.vab", { 0, 5 })
    assert.equal("bank near.vab", use.tracks(score)[1].note)
  end)

  it("does not take a copy of the bank for a rival", function()
    folder:write("a.vab", vh .. vb)
    folder:write("b.vh", vh)
    folder:write("b.vb", vb)
    assert.equal("bank a.vab", use.tracks(folder:write("song.seq", seq))[1].note)
  end)

  it("pairs files whose names say nothing, and looks inside the folder's other files", function()
    folder:write("a/1.bin", vb)
    folder:write("a/2.bin", seq)
    folder:write("a/3.bin", vh)
    folder:write("b/song.seq", seq)
    folder:write("b/banks.dat", make.junk(50) .. vh .. vb)
    local a, b = use.folder(folder.path .. "/a"), use.folder(folder.path .. "/b")
    assert.same(
      { 0, 1, 0, 1, 0 },
      { #a["1.bin"], #a["2.bin"], #a["3.bin"], #b["song.seq"], #b["banks.dat"] }
    )
    assert.same({ seq, vh, vb }, { use.parts(a["2.bin"][1]) })
    assert.same({ seq, vh, vb }, { use.parts(b["song.seq"][1]) })
  end)

  for _, order in ipairs({ "hbs", "shb", "hbss" }) do
    it("pairs numbered files with their neighbours, in the order " .. order, function()
      local wanted, number = {}, 0
      for _ = 1, 70 do
        local part = { s = seq }
        part.h, part.b = make.bank({ 0, 5 })
        for letter in order:gmatch(".") do
          number = number + 1
          wanted[("F%d.BIN"):format(number)] = letter == "s" and part.b or nil
          folder:write(("F%d.BIN"):format(number), part[letter])
        end
      end
      for name, tracks in pairs(use.folder(folder.path)) do
        assert(wanted[name] == (tracks[1] and select(3, use.parts(tracks[1]))), name)
      end
    end)
  end

  it("lists a SEP's tracks from 0, and keeps the whole ones of a SEP that is cut short", function()
    local sep = build.sep({ make.tune({ 0 }), make.tune({ 5, 5, 5 }), make.tune({ 0, 5 }) })
    folder:write("x.vab", vh .. vb)
    local tracks = use.tracks(folder:write("set.sep", sep))
    assert.same({ 0, 1, 2 }, use.field(tracks, "number"))
    assert.equal(3, use.start(tracks[2]):length().notes)
    local kept, problems = use.open(folder:write("cut.sep", sep:sub(1, -3)))
    assert.equal(2, #kept)
    assert.same({ folder.path .. "/cut.sep: the SEP is cut short in track 2" }, problems)
  end)

  it("renders the samples of a bank in a folder only if no score uses it", function()
    folder:write("song.seq", seq)
    folder:write("song.vh", vh)
    folder:write("song.vb", vb)
    folder:write("readme.txt", "pQES is the magic")
    bank_file("effects.vab", { 7, 8, 9, 10 })
    local found = use.folder(folder.path)
    assert.same(
      { 1, 0, 0, 0 },
      { #found["song.seq"], #found["song.vh"], #found["song.vb"], #found["readme.txt"] }
    )
    assert.same(
      { "programs 7 10; 44100 Hz", "program 8; 44100 Hz", "program 9; 44100 Hz" },
      use.field(found["effects.vab"], "note")
    )
    assert.equal(3, #use.tracks(folder.path .. "/song.vh"))
  end)

  it("pairs the corpus as its sources do, and plays all of it", function()
    local corpus = support.data("corpus/psx") or pending("no data")
    local banks, count = {}, 0
    for _, name in ipairs({ "nolibgs", "psyq", "redux", "yaroze" }) do
      for file, tracks in pairs(use.folder(corpus .. "/" .. name)) do
        banks[file] = tracks[1] and tracks[1].note:match("^bank (.*)")
        for _, track in ipairs(tracks) do
          count = count + 1
          assert(track.kind == "empty" or use.sounds(use.render(track, 4 * 44100)), track.title)
        end
      end
    end
    assert.same({
      ["fuga.seq"] = "sample.vh",
      ["mozart.seq"] = "sample.vh",
      ["sinfonie.seq"] = "sample.vh",
      ["sample.sep"] = "sample.vh",
      ["mutual1.seq"] = "mutual.vh",
      ["gogo.seq"] = "std0.vh",
      ["hazy.seq"] = "std0.vh",
      ["space.seq"] = "std0.vh",
    }, banks)
    assert.equal(10 + 2 + 3 + 18 + 47 + 1 + 12, count)
  end)
end)
