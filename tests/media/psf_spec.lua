local make = require("media.make")
local places = require("keyon.plugins.libsnd.media.places")
local psf = require("keyon.psf")
local support = require("support.init")
local use = require("media.use")

describe("PSF", function()
  local folder
  before_each(function()
    math.randomseed(4)
    folder = support.scratch()
  end)
  after_each(function()
    folder:close()
  end)

  local function write(name, at, bytes, tags)
    return folder:write(name, make.psf(make.exe(0x80010000 + at, bytes), tags))
  end

  it("reads tags as people save them", function()
    local text =
      "\xef\xbb\xbf Title\t= A = B \r\n\r\nno value\r\ncomment=one\rCOMMENT=two\nempty=\nx=1"
    assert.same(
      { title = "A = B", comment = "one\ntwo", empty = "", x = "1" },
      psf.parse_tags(text)
    )
  end)

  it("reads times", function()
    for text, seconds in pairs({
      ["7"] = 7,
      ["2:05"] = 125,
      ["1:00:01,5"] = 3601.5,
      [".25"] = 0.25,
      ["3."] = 3,
    }) do
      assert.equal(seconds, psf.seconds(text))
    end
    for _, text in ipairs({ "", ".", "abc", "-1", "1e9", "1::2", "1:2:3:4", "1.5:2" }) do
      assert.is_nil(psf.seconds(text), text)
    end
  end)

  it("lays _lib under the program and _lib2 over it, with zeros between", function()
    write("libs/base.psflib", 2, "bbbb", "_lib=deep.psflib")
    write("libs/deep.psflib", 0, "ddd")
    write("two.psflib", 5, "2")
    write("three.psflib", 9, "3")
    local tags = "_lib=LIBS\\Base.psflib\n_lib2=two.psflib\n_lib3=three.psflib\n_lib5=none"
    local rip = assert(psf.load(write("a.minipsf", 4, "ooo", tags), places.PSF))
    assert.same({ 0x10000, "ddbbo2o\0\0003" }, { rip.address, rip.image })
    assert.same({ address = 0x10004, bytes = "ooo" }, rip.own)
  end)

  it("refuses damage, and stops at its limits", function()
    local function says(path, text)
      support.contains(use.refusal(path), text)
    end
    local good = make.psf(make.exe(0x80010000, "data"))
    says(folder:write("a.psf", good:sub(1, 9)), "a.psf: the header is cut short")
    says(folder:write("b.psf", good:sub(1, -2)), "b.psf: the file is cut short")
    says(folder:write("c.psf", good:sub(1, -2) .. "?"), "c.psf: the program is damaged")
    says(folder:write("d.psf", "PSF\2" .. good:sub(5)), "d.psf: it does not start with")
    says(folder:write("e.psf", make.psf("text")), 'e.psf: its program does not start with a "PS-X')
    says(write("f.psf", 8 << 20, "x"), "f.psf: its program at address 00810000 lies outside")
    says(write("g.psf", 0, "x", "_lib=gone"), 'g.psf: its library "gone" is missing')
    says(write("h.psf", 0, "x", ("x"):rep(65537)), "h.psf: the tags are larger than the limit")
    write("back.psflib", 0, "x", "_lib2=I.PSF")
    says(write("i.psf", 0, "x", "_lib=back.psflib"), '"I.PSF" leads back to itself')
    local wide = {}
    for number = 2, 40 do
      write(number .. ".psflib", 0, "x", ("_lib=%d.psflib"):format(number + 1))
      wide[number - 1] = ("_lib%d=ok.psflib"):format(number)
    end
    write("ok.psflib", 0, "x")
    says(write("j.psf", 0, "x", "_lib=2.psflib"), "j.psf: its libraries nest deeper than the limit")
    says(write("k.psf", 0, "x", table.concat(wide, "\n")), "k.psf: it needs more than the limit")
    local small = { version = 1, max_bytes = 2049, place = places.PSF.place }
    support.contains(
      select(2, psf.load(folder:write("l.psf", good), small)),
      "l.psf: cannot unpack"
    )
  end)

  it("says that a rip without a SEQ uses another driver", function()
    local path = write("akao.psf", 0, "AKAO" .. make.junk(5000) .. make.adpcm(99))
    support.contains(use.refusal(path), "akao.psf: it uses another sound driver")
  end)

  it("plays a minipsf's own score on its library's bank, with its tags", function()
    local seq, vh, vb = make.seq({ 0, 1 }), make.bank({ 0, 1 })
    write("game.psflib", 0, make.seq({ 1 }) .. vb .. make.junk(100) .. vh)
    local tags =
      "_lib=game.psflib\ntitle=Town\ngame=My Game\nartist=Me\nlength=1:02\nfade=5\nreplaygain_track_gain=+5 dB"
    write("01.minipsf", 0x80000, seq, tags)
    local found = use.folder(folder.path)
    assert.same({ 1, 0 }, { #found["01.minipsf"], #found["game.psflib"] })
    local track = found["01.minipsf"][1]
    assert.same({ seq, vh, vb }, { use.parts(track) })
    assert.same(
      { "Town", "My Game", 62, 5, { artist = "Me" } },
      { track.title, track.game, track.seconds, track.fade, track.tags }
    )
    assert.is_true(use.sounds(use.render(track, 22050)))
  end)

  it("repeats a score that ends long before the rip's fade", function()
    local data = make.seq({ 0, 0, 0, 0, 0, 0, 0, 0, 0 }) .. table.concat({ make.bank({ 0 }) })
    for tags, ending in pairs({
      ["length=9\nfade=2"] = "loops",
      ["length=9"] = "ends",
      ["length=1.2\nfade=2"] = "ends",
    }) do
      assert.equal(ending, use.start(use.tracks(write("a.psf", 0, data, tags))[1]):length().ending)
    end
  end)

  it("lists a library's scores once for a set whose files only pick one", function()
    write(
      "game.psflib",
      4,
      make.seq({ 0 }) .. make.seq({ 0, 0 }) .. table.concat({ make.bank({ 0 }) })
    )
    write("1.minipsf", 0, "\0", "_lib=game.psflib\ntitle=One\nlength=9")
    write("2.minipsf", 0, "\1", "_lib=game.psflib\ntitle=Two")
    local found = use.folder(folder.path)
    assert.same({ "music", "music" }, use.field(found["1.minipsf"], "kind"))
    assert.same({ "duplicate", "duplicate" }, use.field(found["2.minipsf"], "kind"))
    assert.same({}, use.field(found["1.minipsf"], "seconds"))
  end)
end)
