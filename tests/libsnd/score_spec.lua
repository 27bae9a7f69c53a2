-- The player behind `keyon render`, the length of a track, and the library's undefined corners.
local build = require("keyon.plugins.libsnd.build")
local keyon = require("keyon")
local player = require("keyon.plugins.libsnd.score")
local support = require("support.init")

-- In a built score a pulse is one tick.
local TICK = 735
local VH, VB = build.bank()
local functions = keyon.plugin("libsnd").functions

local function start(events, options, vh, vb)
  local machine = keyon.machine({ quiet = true, set = { libsnd = options } })
  local bytes = type(events) == "string" and events or build.seq(events)
  return assert(
    player.start(machine, { score = bytes, vh = vh or VH, vb = vb or not vh and VB or nil })
  ),
    machine
end

-- The ticks at which the SPU gets a key-on, and the machine's warnings.
local function play(events, ticks, options, vh, vb)
  local snd, machine = start(events, options, vh, vb)
  local log, heard = machine:events(machine:device("psx_spu")), {}
  snd:run(ticks * TICK)
  for _, event in ipairs(log:list()) do
    heard[#heard + 1] = event.name == "key_on" and event.cycle // 768 // TICK or nil
  end
  return heard, table.concat(machine:warnings(), "\n"), machine
end

local function notes(...)
  local events = {}
  for _, at in ipairs({ ... }) do
    build.note(events, at, 2, 0, 60)
  end
  return events
end

local function with(events, ...)
  for index, event in ipairs({ ... }) do
    table.insert(events, index, event)
  end
  return events
end

describe("the parsers", function()
  it("give exact sizes whatever follows", function()
    local seq = build.seq(build.loop(with(notes(0, 10), { 0, 0xc0, 5 }), 0, 20))
    local parsed = functions.parse_score(seq .. "junk")
    assert.equal(#seq, parsed.size)
    assert.same({ { number = 5, keys = { 60 } } }, parsed.tracks[1].programs)
    assert.is_true(parsed.tracks[1].loops)
    local bank = functions.parse_bank(VH .. VB .. "junk")
    assert.same({ #VH, #VB }, { bank.header_size, bank.body_size })
    assert.same({ { at = 0, size = #VB } }, bank.samples)
  end)

  it("count a SEP's tracks, and keep those before a cut", function()
    local sep = build.sep({ notes(0), notes(0, 5), notes(0, 5, 9) })
    assert.equal(3, #functions.parse_score(sep .. ("\0"):rep(40)).tracks)
    local cut = functions.parse_score(sep:sub(1, -5))
    assert.same({ 2, true }, { #cut.tracks, cut.cut_short })
  end)

  it("refuse every cut of a score or a bank, and say why", function()
    local seq = build.seq(notes(0, 10))
    for size = 4, #seq - 2 do
      support.contains(select(2, functions.parse_score(seq:sub(1, size))), "cut short")
    end
    for size = 4, #VH - 1, 97 do
      support.contains(select(2, functions.parse_bank(VH:sub(1, size))), "cut short")
    end
    support.contains(select(2, functions.parse_score(VH)), "not a SEQ")
    support.contains(select(2, functions.parse_bank(seq)), "not a VAB")
    support.contains(
      select(2, functions.parse_score(build.seq({ resolution = 0 }))),
      "resolution of 0"
    )
    support.contains(select(2, functions.parse_score("pQES\0\1" .. seq:sub(9))), "version")
  end)
end)

describe("the player", function()
  it("equals Sony's library on a real score", function()
    local reference = support.data("conformance/libsnd/real/gogo-15s.flac") or pending("no data")
    local folder = support.data("corpus/psx/yaroze")
    local parts = { "/gogo.seq", "/std0.vh", "/std0.vb" }
    for index, name in ipairs(parts) do
      parts[index] = support.read(folder .. name)
    end
    local snd, machine = start(parts[1], nil, parts[2], parts[3])
    assert.is_true(snd:render(15 * 44100) == keyon.audio.read(reference))
    assert.same({}, machine:warnings())
  end)

  it("equals the C example on the demo", function()
    local folder <close> = support.scratch()
    local seq, vab, out =
      keyon.demo .. "/demo.seq", keyon.demo .. "/demo.vab", folder.path .. "/o.raw"
    assert.equal(
      0,
      support.run({ support.build .. "/tests/libsnd/libsnd_example", seq, vab, out }).status
    )
    local snd =
      assert(player.start(keyon.machine(), { score = support.read(seq), vh = support.read(vab) }))
    local length = snd:length()
    assert.is_true(snd:render((length.intro_ticks + length.loop_ticks) * TICK) == support.read(out))
  end)

  it("has a demo that its script makes", function()
    local folder <close> = support.scratch()
    assert.equal(0, support.keyon("run", keyon.demo .. "/make.lua", folder.path).status)
    for _, name in ipairs({ "/demo.seq", "/demo.vab" }) do
      assert.is_true(support.read(folder.path .. name) == support.read(keyon.demo .. name))
    end
  end)

  it("has a demo that does not clip", function()
    local snd =
      start(support.read(keyon.demo .. "/demo.seq"), nil, support.read(keyon.demo .. "/demo.vab"))
    local pcm, peak = snd:render(24 * 44100), 0
    for at = 1, #pcm, 2 do
      peak = math.max(peak, math.abs((("<h"):unpack(pcm, at))))
    end
    assert.is_true(peak > 16000 and peak < 31000, peak)
  end)

  it("plays any track of a SEP", function()
    local tracks = {}
    for index = 1, 40 do
      tracks[index] = notes(index + 1)
    end
    local machine, piece =
      keyon.machine(), { score = build.sep(tracks), sep_track = 39, vh = VH .. VB }
    assert.equal(43, assert(player.start(machine, piece)):length().intro_ticks)
    piece.sep_track = 40
    support.contains(select(2, player.start(machine, piece)), "no track 40")
  end)

  it("refuses a short body and one that cannot fit", function()
    local piece = { score = build.seq(notes(0)), vh = VH, vb = VB:sub(1, -2) }
    support.contains(select(2, player.start(keyon.machine(), piece)), "body is cut short")
    piece.vh, piece.vb = build.bank(nil, { VB, ("\0"):rep(0x7f000) })
    support.contains(select(2, player.start(keyon.machine(), piece)), "room for 520176")
  end)

  it("uses the room that the option names", function()
    for name, base in pairs({ off = 0xfffe, room = 0xfb28, studio_c = 0xf204, pipe = 0xf880 }) do
      local spu = select(2, start(notes(0), { reverb = name })):device("psx_spu")
      assert.same(
        { base, name == "off" and 0 or 0x3264 },
        { spu:read16(0x1f801da2), spu:read16(0x1f801d84) }
      )
    end
  end)

  it("takes a smaller room, or none, when the bank is in the way", function()
    for size, outcome in pairs({
      [0x7a000] = "in studio_b",
      [0x7cf00] = "in studio_a",
      [0x7efd0] = "without reverb",
    }) do
      local heard, warnings = play(notes(0), 5, nil, build.bank(nil, { VB, ("\0"):rep(size) }))
      assert.same({ 1 }, heard)
      support.contains(warnings, "work area of reverb studio_c")
      support.contains(warnings, outcome)
    end
  end)

  it("keeps the written tempo on request", function()
    -- The library rounds 48 * 100 / 360 to 13 tenths of a pulse a tick, which is 2.5% slow.
    local events = notes(4801)
    events.tempo_us = 600000
    assert.same({ 3694 }, (play(events, 3800)))
    assert.same({ 3601 }, (play(events, 3800, { tempo = "exact" })))
    -- After 20 s at 100 beats a minute, 3201 pulses at 7.
    table.insert(events, { 1600, 0xff, 0x51, (">I3"):pack(60000000 // 7):byte(1, 3) })
    events[2] = { 4802, 0x90, 60, 0 }
    assert.equal(
      1200 + math.ceil(3202 / 48 * 60 / 7 * 60),
      start(events, { tempo = "exact" }):length().intro_ticks
    )
  end)

  it("ticks at the video rate", function()
    assert.equal(60, start(notes(0)):probe(nil, "rate"))
    assert.equal(50, start(notes(0), { video = "pal" }):probe(nil, "rate"))
  end)

  it("gives each channel its own stem", function()
    local snd, machine = start(with(build.note({}, 0, 9, 3, 60), { 0, 0xc3, 0 }))
    assert.same({ "3", "reverb" }, snd:length().stems)
    local own, other = machine:capture(snd, "3"), machine:capture(snd, "0")
    assert.is_true(snd:render(5 * TICK) == own:pcm())
    assert.is_truthy(own:pcm():find("[^%z]"))
    assert.is_nil(other:pcm():find("[^%z]"))
  end)
end)

describe("a score that the library gets wrong", function()
  local cases = {
    { "selects bank 8", with(notes(0, 10), { 0, 0xb0, 0, 8 }), { 1, 10 }, {} },
    {
      "status 80",
      { { 0, 0x90, 60, 100 }, { 5, 0x80, 60, 64 }, { 10, 0x90, 62, 100 }, length = 20 },
      { 1, 10 },
    },
    { "status A0", with(notes(5), { 0, 0xa0, 60, 64 }), { 5 } },
    { "status D0", with(notes(5), { 0, 0xd0, 64 }), { 5 } },
    {
      "CC98",
      with(notes(2), { 0, 0xb0, 99, 20 }, { 0, 0xb0, 98, 3 }, { 10, 0xb0, 99, 30 }),
      { 2, 12, 22 },
      { 2 },
    },
  }
  for _, case in ipairs(cases) do
    it(("is repaired, with a warning: %s"):format(case[1]), function()
      local heard, warnings = play(case[2], 60)
      assert.same(case[3], heard)
      support.contains(warnings, case[1])
      local plain = play(case[2], 60, { repair = "off" })
      assert.are_not.same(heard, plain)
      assert.same(case[4] or plain, plain)
    end)
  end

  it("says which program is missing", function()
    support.contains(select(2, play(build.note({}, 0, 2, 7, 60), 5)), "program 7")
  end)
end)

describe("a track's length", function()
  local function length(events)
    local found = start(events):length()
    assert.near(found.intro_ticks / 60, found.intro, 1e-9)
    assert.near(found.loop_ticks / 60, found.loop, 1e-9)
    return { found.ending, found.intro_ticks, found.loop_ticks, found.notes }
  end

  it("is the tick of the last release, with counted loops played out", function()
    assert.same({ "ends", 52, 0, 2 }, length(notes(0, 50)))
    assert.same({ "ends", 90, 0, 3 }, length(build.loop(notes(5), 0, 30, 3)))
    assert.same({ "ends", 1, 0, 0 }, length({}))
  end)

  it("is an intro and a loop", function()
    assert.same({ "loops", 40, 60, 3 }, length(build.loop(notes(0, 40, 70), 40, 100)))
  end)

  it("holds each note of the loop once, whatever the tempo's remainder", function()
    for bpm = 70, 130, 3 do
      local from = bpm % 2 * 37
      local events = build.loop(notes(from, from + 50), from, from + 101)
      events.tempo_us = 60000000 // bpm
      local found, inside = start(events):length(), 0
      local last = found.intro_ticks + found.loop_ticks
      for _, tick in ipairs((play(events, last))) do
        inside = inside + (tick >= found.intro_ticks and tick < last and 1 or 0)
      end
      assert.equal(2, inside, bpm)
      assert.near(from * 75 / bpm, found.intro_ticks, 4)
    end
  end)

  it("counts as intro what sounds different the first time", function()
    local events = with(notes(40, 70), { 60, 0xb0, 7, 50 })
    assert.same({ "loops", 41, 60, 3 }, length(build.loop(events, 20, 80)))
  end)

  it("covers tracks that loop at different points", function()
    local snd = start(build.loop(notes(10), 10, 40))
    snd:SsSetTableSize(1, 2)
    snd:SsSepOpen(build.sep({ build.loop(notes(10), 10, 50), build.loop(notes(25), 25, 85) }), 0, 2)
    snd:SsSepPlay(0, 0, 1, 1)
    snd:SsSepPlay(0, 1, 1, 1)
    local found = snd:length()
    assert.same({ 26, 120 }, { found.intro_ticks, found.loop_ticks })
  end)

  it("stops at the limit of events", function()
    local head = build.seq({}):sub(1, 15) .. "\0\xb0\99\20\0\6\126\0"
    local busy = (("\1\1\0"):rep(8000) .. "\1\1\1"):rep(5)
    assert.equal("too_long", start(head .. busy .. "\99\30\0\xff\x2f\0"):length().ending)
    assert.equal("ends", start(head .. busy .. "\xff\x2f\0"):length().ending)
  end)

  it("stops at the limit of time", function()
    local found = start(notes(0, 1 << 27)):length(100)
    assert.same({ "too_long", 100.0 }, { found.ending, found.intro })
  end)
end)

describe("what the library leaves undefined", function()
  it("ends a loop with no time in it", function()
    local snd, machine = start(notes(0))
    snd:SsSeqClose(0)
    snd:SsSeqPlay(snd:SsSeqOpen(build.seq(build.loop({}, 5, 5)), 0), 1, 1)
    snd:run(20 * TICK)
    support.contains(machine:warnings()[1], "more than 10000 events in one tick")
    assert.equal(0, snd:SsIsEos(0, 0))
  end)

  it("refuses to render a score past the limit of events in a tick, but none within it", function()
    local function refusal(bytes)
      return select(2, player.check({ score = bytes, vh = VH, vb = VB }))
    end
    local function burst(count)
      return build.seq({}):sub(1, 15) .. "\0\xb0" .. ("\1\1\0"):rep(count - 1) .. "\1\1\9\xff\x2f\0"
    end
    support.contains(refusal(build.seq(build.loop(notes(0), 5, 5))), "loop with no time in it")
    assert.is_nil(refusal(build.seq(build.loop(notes(0), 5, 6))))
    support.contains(refusal(burst(10001)), "the limit of 10000 events in one tick")
    assert.equal("", (select(2, play(burst(10000), 20))))
  end)

  it("ends a score with its data", function()
    local snd, machine = start(notes(0))
    snd:SsSeqClose(0)
    snd:SsSeqPlay(snd:SsSeqOpen(build.seq(notes(0, 9)):sub(1, -6), 0), 1, 0)
    snd:run(20 * TICK)
    assert.equal(0, snd:SsIsEos(0, 0))
    support.contains(machine:warnings()[1], "no end of track")
  end)

  it("ignores a tempo event of 0, and refuses such a header", function()
    local heard, warnings, machine = play(with(notes(10), { 0, 0xff, 0x51, 0, 0, 0 }), 20)
    assert.same({ 10 }, heard)
    support.contains(warnings, "tempo of 0")
    machine:device("libsnd"):SsSeqClose(0)
    assert.equal(-1, machine:device("libsnd"):SsSeqOpen(build.seq({ tempo_us = 0 }), 0))
  end)

  it("takes an NRPN tone above 16 for a later program's, up to the bank's end", function()
    local vh, vb = build.bank({ [0] = { {} }, { {} }, { {} } })
    local function heard(tone)
      local events = { { 0, 0xb0, 99, tone }, { 0, 0xb0, 98, 2 }, { 0, 0xb0, 6, 61 } }
      return (play(build.note(events, 5, 2, 2, 60), 10, nil, vh, vb))
    end
    assert.same({ {}, { 5 } }, { heard(32), heard(48) })
  end)

  it("leaves out a tone whose sample the bank lacks", function()
    local heard, warnings = play(notes(0), 5, nil, build.bank({ [0] = { { sample = 9 }, {} } }))
    assert.same({ 1 }, heard)
    support.contains(warnings, "sample 9")
  end)

  it("takes a slide of 0 ticks as one, and a deep key at its true pitch", function()
    local snd, machine = start(build.note({}, 0, 30, 0, 12), { profile = "4.1" })
    snd:SsSeqSetDecrescendo(0, 127, 0)
    snd:run(3 * TICK)
    assert.same({ 0, 0 }, { snd:SsSeqGetVol(0, 0) })
    assert.equal(0x1000 >> 6, machine:device("psx_spu"):read16(0x1f801c04))
  end)
end)

describe("a track that is its own next", function()
  -- As PsyQ 4.7's code does. The second pass meets the loop's end with a count left over.
  it("starts each pass with its loop point at the first event", function()
    local events = with(notes(0), { 5, 0xb0, 99, 30 }, { 10, 0xb0, 99, 20 }, { 10, 0xb0, 6, 2 })
    events.length = 20
    local snd, machine = start(events)
    local log = machine:events(snd)
    snd:SsSetNext(0, 0, 0, 0)
    snd:run(30 * TICK)
    local heard = {}
    for _, event in ipairs(log:list()) do
      heard[#heard + 1] = event.name
    end
    assert.same({ "end", "note", "loop", "note" }, heard)
  end)
end)

describe("the timer", function()
  it("puts tick k at frame k * 44100 / rate", function()
    local machine = keyon.machine()
    local snd = machine:add("libsnd")
    snd:SsSetTickMode(240)
    local log = machine:record(snd, { writes_only = true })
    snd:run(7)
    snd:SsStart()
    snd:run(800)
    snd:SsEnd()
    snd:run(800)
    local frames = {}
    for _, access in ipairs(log:take()) do
      frames[#frames + 1] = access.address == 0x1f801d88 and access.frame - 7 or nil
    end
    assert.same({ 0, 183, 367, 551, 735 }, frames)
  end)
end)

describe("a machine's state", function()
  it("carries the score and the bank to a new machine", function()
    local vab = support.read(keyon.demo .. "/demo.vab")
    local machine, other = keyon.machine(), keyon.machine()
    local snd =
      assert(player.start(machine, { score = support.read(keyon.demo .. "/demo.seq"), vh = vab }))
    snd:run(234567)
    local copy = other:add("libsnd")
    assert(other:load(machine:save()))
    assert.is_true(snd:render(88200) == copy:render(88200))
  end)
end)
