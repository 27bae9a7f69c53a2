local keyon = require("keyon")
local make = require("media.make")
local support = require("support.init")
local use = require("media.use")

local function scores_of(path)
  local list = {}
  for _, track in ipairs(use.tracks(path)) do
    list[#list + 1] = track.score and (track.sep_track or 0) == 0 and track or nil
  end
  return list
end

-- Packs groups of files with junk between them, in one file and on a disc, and checks each pair.
-- A group is a list of parts, with `vh`, `vb` and `scores` saying which is which.
local function check_packed(folder, groups)
  local parts, listed, wanted = {}, {}, {}
  for _, group in ipairs(groups) do
    for _, part in ipairs(group) do
      parts[#parts + 1] = make.junk(math.random(3000)) .. part
      listed[#listed + 1] = { ("F%03d.BIN"):format(#listed + 7), part }
    end
    for _, score in ipairs(group.scores) do
      wanted[#wanted + 1] = { score = score, vh = group.vh, vb = group.vb }
    end
  end
  local raw, iso = make.disc(listed)
  for _, path in ipairs({
    folder:write("a/pack", table.concat(parts) .. make.junk(500)),
    folder:write("b/disc.bin", raw),
    folder:write("c/disc.iso", iso),
  }) do
    local tracks = scores_of(path)
    assert.equal(#wanted, #tracks)
    for index, track in ipairs(tracks) do
      local score, vh, vb = use.parts(track)
      assert(score == wanted[index].score:sub(1, #score), track.title .. " is another score")
      assert(vh == wanted[index].vh and vb == wanted[index].vb, track.title .. ": " .. track.note)
    end
  end
end

describe("the scan", function()
  local folder
  before_each(function()
    math.randomseed(2)
    folder = support.scratch()
  end)
  after_each(function()
    folder:close()
  end)

  for _, order in ipairs({ "hbs", "shb", "hsb", "bhs" }) do
    it("pairs pieces whose banks all cover them, packed in the order " .. order, function()
      local groups = {}
      for index = 1, 6 do
        local seq, vh, vb = make.seq({ 0, 1 }), make.bank({ 0, 1, 2 }, index)
        local part = { h = vh, b = vb, s = seq }
        groups[index] = { vh = vh, vb = vb, scores = { seq } }
        for letter in order:gmatch(".") do
          table.insert(groups[index], part[letter])
        end
      end
      check_packed(folder, groups)
    end)
  end

  it("finds and pairs the corpus's scores and banks", function()
    local corpus = support.data("corpus/psx") or pending("no data")
    local function read(name)
      return support.read(corpus .. "/" .. name)
    end
    local function group(bank, first, ...)
      local vh, vb, scores = read(bank .. ".vh"), read(bank .. ".vb"), {}
      for index, name in ipairs({ ... }) do
        scores[index] = read(name)
      end
      local parts = first and { vh, vb, table.unpack(scores) } or { table.unpack(scores) }
      if not first then
        table.move({ vh, vb }, 1, 2, #parts + 1, parts)
      end
      parts.vh, parts.vb, parts.scores = vh, vb, scores
      return parts
    end
    for _, first in ipairs({ true, false }) do
      check_packed(folder, {
        group(
          "psyq/sample",
          first,
          "psyq/mozart.seq",
          "psyq/sample.sep",
          "psyq/sinfonie.seq",
          "psyq/fuga.seq"
        ),
        { read("yaroze/sfx.vab"), scores = {} },
        group("psyq/mutual", first, "psyq/mutual1.seq"),
        group("yaroze/myu", first),
        group("yaroze/std0", first, "yaroze/gogo.seq", "yaroze/hazy.seq", "yaroze/space.seq"),
        { read("psyq/simple.vab"), read("redux/test.vab"), scores = {} },
      })
    end
  end)

  it("finds each body far from its header, at any offset and across windows", function()
    local headers, bodies, wanted = {}, {}, {}
    for index = 1, 12 do
      local vh, vb = make.bank({ index }, index % 4 + 1)
      headers[index], wanted[index] = vh, vb
      local filler = index % 2 == 0 and make.junk(200001) or ("\0"):rep(300003)
      table.insert(bodies, math.random(#bodies + 1), filler .. vb)
    end
    local data = table.concat(bodies, "", 1, 6)
      .. table.concat(headers)
      .. table.concat(bodies, "", 7)
    local finds = keyon.plugin("libsnd").functions.scan(data)
    assert.equal(12, #finds)
    for index, find in ipairs(finds) do
      assert.equal(data:find(wanted[index], 1, true) - 1, find.body_at)
    end
  end)

  it("is not misled by junk after a body that looks like a sample's last block", function()
    for samples = 1, 3 do
      local vh, vb = make.bank({ 0 }, samples)
      local gap, decoy = ("\xff"):rep(99), "\0\1" .. make.junk(14)
      local data = vh .. gap .. vb .. decoy .. gap .. vb .. gap
      assert.equal(#vh + #gap, keyon.plugin("libsnd").functions.scan(data)[1].body_at)
    end
  end)

  it("prefers the same file on a disc, then a shared name, to the nearest bank", function()
    local seq = make.seq({ 0 })
    local function vab()
      return table.concat({ make.bank({ 0 }) })
    end
    local tracks = scores_of(folder:write(
      "disc.bin",
      make.disc({
        { "SND/TOWN.VAB", vab() },
        { "SND/ALL.DAT", vab() .. make.junk(90000) .. seq },
        { "SND/NEAR.VAB", vab() },
        { "SND/TOWN1.SEQ", seq },
      })
    ))
    assert.same({ "bank SND/ALL.DAT", "bank SND/TOWN.VAB" }, use.field(tracks, "note"))
  end)

  it("pairs among many banks, also with one that is far away", function()
    local parts, wanted = { table.concat({ make.bank({ 9 }, 2) }) }, {}
    for index = 1, 80 do
      local vh, vb = make.bank({ 0 }, 2)
      parts[index + 1], wanted[index] = vh .. vb .. make.seq({ 0 }), vb
    end
    local tracks = scores_of(folder:write("p.dat", table.concat(parts) .. make.seq({ 9 })))
    for index, vb in ipairs(wanted) do
      assert.is_true(vb == select(3, use.parts(tracks[index])))
    end
    assert.equal("bank p.dat", tracks[81].note)
  end)

  it("takes the nearest bank, and flags one that is nearly as near", function()
    local seq = make.seq({ 0 })
    local wide, narrow =
      table.concat({ make.bank({ 0, 1, 2 }) }), table.concat({ make.bank({ 0 }) })
    local function note(gap)
      local data = wide .. make.junk(1000) .. seq .. make.junk(gap) .. narrow
      return scores_of(folder:write("p.dat", data))[1].note, #data - #narrow
    end
    assert.equal("bank p.dat", (note(9000)))
    local text, at = note(1500)
    assert.equal(("bank p.dat; close call with p.dat+0x%x"):format(at), text)
  end)

  it("says so when a dump of memory holds a bank's header but not its body", function()
    local path = folder:write("ram.bin", make.junk(999) .. make.bank({ 0 }) .. make.seq({ 0 }))
    support.contains(use.refusal(path), "the body of the bank ram.bin+0x3e7 is missing")
  end)

  it("finds XA and VAG among junk, and nothing in junk alone", function()
    local xa = make.xa_sector(1, 2) .. make.xa_sector(1, 2)
    local vag = make.vag(make.adpcm(50), 22050)
    local data = make.junk(33) .. xa .. make.junk(5) .. vag .. make.raw(xa) .. make.junk(77)
    local tracks = use.tracks(folder:write("pack.dat", data))
    local plain = use.render(use.tracks(folder:write("x.xa", xa))[1], 5000)
    assert.equal(3, #tracks)
    assert.is_true(plain == use.render(tracks[1], 5000) and plain == use.render(tracks[2], 5000))
    assert.is_true(
      use.render(tracks[3], 3000) == use.render(use.tracks(folder:write("x.vag", vag))[1], 3000)
    )

    local silence, cut = ("\0"):rep(2048), {}
    for index = 1, 300 do -- as an .iso holds XA: 2048 bytes of each sector
      cut[index] = make.xa_sector(1, 0):sub(9, 2056) .. silence
    end
    assert.same({}, use.tracks(folder:write("cut", table.concat(cut))))

    local decoys = "pQES\0\0\0\1" .. make.junk(70000) .. "pBAV" .. make.junk(70000) .. "VAGp"
    assert.same(
      {},
      use.tracks(folder:write("junk", decoys .. make.junk(1 << 20) .. ("\x24\0"):rep(9999)))
    )
  end)

  it("refuses a file of endless headers", function()
    local path = folder:write("many", ("pQES\0\0\0\1\0\x30\7\7\7\4\2\0\x90"):rep(200000))
    support.contains(use.refusal(path), "more than the limit")
  end)
end)
