-- The music director, on scores and banks made here.
local build = require("keyon.plugins.libsnd.build")
local keyon = require("keyon")
local legaia = require("keyon.plugins.libsnd.legaia")
local support = require("support.init")

local VSYNC, op35 = 735, legaia.op35
local VH, VB = build.bank()
local KEPT, SETTLED = 4, 8

-- A short note on `key`, then one on the key above, held for a minute.
local function tune(key)
  return build.seq(build.note(build.note({}, 0, 10, 0, key), 20, 3600, 0, key + 1))
end

local machine, game, snd, spu, origin, logs

local function wait(vsyncs)
  game:run(vsyncs * VSYNC)
end

local function mark()
  origin = game:cycles()
  logs = { game = machine:events(game), snd = machine:events(snd) }
end

-- The events of one name since the mark, each as "vsync" or "vsync:field".
local function seen(name, field)
  local list = {}
  for _, event in ipairs(logs[name == "note" and "snd" or "game"]:list()) do
    if event.name == name then
      list[#list + 1] = (event.cycle - origin) // VSYNC .. (field and ":" .. event[field] or "")
    end
  end
  return table.concat(list, " ")
end

local function register(offset)
  return spu:read16(0x1f801c00 + offset)
end

local function held_voice()
  for voice = 0, 23 do
    if snd:probe(voice, "held") == 1 then
      return voice
    end
  end
end

local function volume()
  return (snd:SsSeqGetVol(game:probe(nil, "track"), 0))
end

-- Each test starts on a frame, in the held note of track 2000.
before_each(function()
  machine = keyon.machine({ quiet = true })
  game = machine:add("legaia")
  snd, spu = machine:device("libsnd"), machine:device("psx_spu")
  for id, key in pairs({ [2000] = 60, [2001] = 70, [2002] = 80 }) do
    assert(game:put_entry(legaia.entry_of(id), VH, VB, tune(key)))
  end
  game:op35(1, 2000)
  wait(100)
  mark()
end)

describe("the director", function()
  it("boots with the game's settings", function()
    assert.same(
      { 0xc081, 0xf204, 0x3264, 0x3fff, 0 },
      { register(0x1aa), register(0x1a2), register(0x184), register(0x180), register(0x1b0) }
    )
    assert.same({ 107, 0x10010 }, { volume(), snd:SsUtGetVBaddrInSB(1) })
  end)

  it("changes track on the schedule that was seen under an emulator", function()
    game:op35(1, 2001)
    wait(80)
    assert.equal("2:0 4:1 6:2 60:3 62:4 64:5 66:6", seen("stage", "stage"))
    assert.same({ "6", "66", "67:70" }, { seen("stop"), seen("start"), seen("note", "key") })
    assert.same(
      { 991, 991, 0 },
      { game:probe().requested, game:probe().loaded, game:probe().stage }
    )
  end)

  it("waits for the settle counter when the drive is quick", function()
    machine = keyon.machine()
    game = machine:add("legaia", { read_vsyncs = 0 })
    snd = machine:device("libsnd")
    game:put_entry(990, VH, VB, tune(60))
    mark()
    game:op35(1, 2000)
    wait(40)
    assert.equal("2:0 4:1 6:2 8:3 32:4 34:5 36:6", seen("stage", "stage"))
  end)

  it("makes the cutscene change 9, 5, 10", function()
    local voice = held_voice()
    local full = register(16 * voice)
    game:script(op35(9, 2001) .. op35(5, 100) .. op35(10))
    wait(50)
    assert.same({ "", voice }, { seen("stop"), held_voice() })
    assert.is_true(register(16 * voice) < full / 2 and register(16 * voice) > 0)
    wait(30)
    assert.same({ "64", "70", "71:70" }, { seen("stop"), seen("start"), seen("note", "key") })
    assert.same({ 0, 0, 107 }, { game:probe().flags, game:probe().script_left, volume() })
  end)

  it("stalls for good without the 10", function()
    game:script(op35(9, 2001) .. op35(5, 60) .. op35(9, 2002))
    wait(1200)
    local state = game:probe()
    assert.same(
      { 4, 1 | SETTLED, 990, 4 },
      { state.stage, state.flags, state.loaded, state.script_left }
    )
    assert.same({ "64", "", "" }, { seen("stop"), seen("start"), seen("note") })
  end)

  it("replays from the first event after a pause and sub-op 4", function()
    game:op35(3)
    wait(30)
    assert.is_nil(held_voice())
    game:op35(4)
    game:run(3700 * VSYNC)
    -- The library keeps the wait that the pause interrupted, so the replay starts late.
    assert.matches("^%d+:60 %d+:61$", seen("note", "key"))
  end)

  it("replays at once after a stop and sub-op 4", function()
    game:op35(2)
    wait(10)
    game:op35(4)
    wait(30)
    assert.equal("11:60 30:61", seen("note", "key"))
  end)

  it("loads but does not start a track while paused", function()
    game:script(op35(1, 2001) .. op35(2))
    wait(100)
    assert.same({ 991, "" }, { game:probe().loaded, seen("start") })
    game:op35(4)
    wait(2)
    assert.equal("101:70", seen("note", "key"))
  end)

  it("cancels a timed stop on a start", function()
    game:op35(5, 20)
    wait(10)
    game:op35(4)
    wait(100)
    assert.equal("", seen("stop"))
  end)

  it("records as loaded what was asked for after the read", function()
    game:op35(1, 2001)
    wait(20)
    game:op35(1, 2002)
    wait(200)
    assert.same({ 992, "67:70 86:71" }, { game:probe().loaded, seen("note", "key") })
  end)

  it("maps ids to entries", function()
    for id, entry in pairs({ [5] = 992, [2068] = 1058 }) do
      game:op35(1, id)
      assert.equal(entry, game:probe().requested)
    end
    game:op35(1, 0x1000)
    wait(100)
    assert.equal("", seen("stage"))
  end)

  it("plays the ending from two entries in slot 10", function()
    game:put_entry(1058, VH, VB)
    game:put_entry(1064, nil, nil, tune(50))
    game:op35(1, 2068)
    wait(70)
    assert.same({ "67:50", 0x1010 }, { seen("note", "key"), snd:SsUtGetVBaddrInSB(10) })
  end)

  it("reloads on sub-op 11, and does nothing on 8", function()
    game:script(op35(8) .. op35(11))
    wait(70)
    assert.equal("69:60", seen("note", "key"))
  end)

  it("restarts the track at a scene load, unless sub-op 6 keeps it", function()
    game:op35(6)
    assert.equal(KEPT, game:probe().flags)
    game:load_scene()
    wait(200)
    assert.same({ 0, "" }, { game:probe().flags, seen("stop") })
    game:load_scene()
    wait(200)
    assert.same(
      { "320", "385:60", 0 },
      { seen("stop"), seen("note", "key"), game:probe().loading_scene }
    )
  end)

  it("plays the battle set's music, or keeps the field's", function()
    game:op35(7, 0xff)
    game:enter_battle()
    assert.equal("", seen("stop"))
    game:put_entry(879 + 3, VH, VB, tune(40))
    game:op35(7, 3)
    game:enter_battle()
    wait(10)
    game:leave_battle()
    wait(70)
    assert.same({ "1:40 20:41 77:60", "0 72" }, { seen("note", "key"), seen("stop") })
  end)

  it("warns of an entry that it was not given", function()
    game:op35(1, 2030)
    wait(70)
    support.contains(machine:warnings()[1], "no score for entry 1020")
  end)

  it("refuses bad input and keeps what it had", function()
    assert.error_matches(function()
      game:script("\x37\0\0\0")
    end, "opcode 37")
    assert.error_matches(function()
      game:script("\x35\0")
    end, "cut short")
    assert.error_matches(function()
      game:load_bank(9, VH, VB)
    end, "bank slots")
    support.contains(select(2, game:put_entry(990, "junk")), "not a VAB")
    support.contains(
      select(2, game:load_bank(1, build.bank(nil, { ("\0"):rep(0x70000) }))),
      "does not fit"
    )
    assert.equal(0x10010, snd:SsUtGetVBaddrInSB(1))
  end)
end)

describe("the level", function()
  it("plays 210 at 105, one frame later", function()
    game:set_level(210)
    wait(2)
    assert.same({ 210, 107 }, { game:probe().live_level, volume() })
    wait(2)
    assert.same({ 105, "4:105" }, { volume(), seen("level", "volume") })
  end)

  it("ducks a held note and brings it back", function()
    local voice = held_voice()
    local function expected(track_volume)
      local linear = 16383 * track_volume // 127
      return linear * linear // 16383
    end
    assert.equal(expected(107), register(16 * voice))
    game:duck()
    wait(60)
    assert.same(
      { 161, 80, expected(80) },
      { game:probe().live_level, volume(), register(16 * voice) }
    )
    assert.matches("^4:213 6:211 .* 56:161$", seen("level", "level"))
    game:duck(0x99)
    wait(60)
    assert.equal(107, game:probe().live_level)
    game:end_duck()
    wait(120)
    assert.same({ voice, expected(107), "" }, { held_voice(), register(16 * voice), seen("note") })
  end)

  it("folds a voice to its louder side in mono", function()
    game:load_bank(0, build.bank({ [0] = { { pan = 0 } } }))
    game:set_cues(0, "\0\0\60\1\0\0\0\0")
    for _, mono in ipairs({ false, true }) do
      game:set_mono(mono)
      game:cue(0)
      wait(4)
      local voice = tonumber(seen("cue", "voice"):match("%d+$"))
      assert.equal(mono and register(16 * voice) or 0, register(16 * voice + 2))
      assert.is_true(register(16 * voice) > 0)
    end
  end)
end)

describe("cues", function()
  before_each(function()
    local vh, vb = build.bank({ [0] = { {}, {}, {} } })
    game:load_bank(0, vh, vb)
    game:load_bank(6, vh, vb)
    game:set_cues(0, "\0\0\84\1\0\0\0\0" .. "\0\0\84\3\6\0\0\0")
    game:set_cues(0x200, "\0\0\84\x23\6\0\0\0" .. "\0\1\84\x21\6\0\0\0")
  end)

  it("sound half a semitone up, at half the effects level and not squared", function()
    game:cue(0)
    wait(4)
    assert.same({ 100 * 16383 // 127, 0x1078 }, { register(16 * 23), register(16 * 23 + 4) })
  end)

  it("share two voices in the field and four elsewhere", function()
    game:cue(1)
    wait(2)
    game:set_game_mode(0x15)
    game:cue(1)
    game:cue(0)
    wait(2)
    assert.equal("2:23 2:22 2:23 4:22 4:21 4:20 4:23", seen("cue", "voice"))
  end)

  it("release the sustained cue before", function()
    game:cue(0x200)
    wait(2)
    game:cue(0x201)
    wait(2)
    assert.equal("2:7 2:8 2:9 4:7", seen("cue", "voice"))
    assert.same({ 1, 0, 0 }, { snd:probe(7, "held"), snd:probe(8, "held"), snd:probe(9, "held") })
  end)

  it("wait out a script's delay, and are overwritten when the ring is full", function()
    game:script("\x36\0\x80\0\0" .. "\x36\4\x80\9\0")
    wait(20)
    game:cue(1, 10)
    for _ = 1, 4 do
      game:cue(0)
    end
    wait(20)
    assert.equal("12:0 22:0 22:0 22:0 22:0", seen("cue", "id"))
  end)

  it("are silent in a disabled category", function()
    game:enable_category(6, false)
    game:cue(1)
    game:cue(0)
    wait(2)
    assert.equal("2:0", seen("cue", "id"))
  end)

  it("find side banks by request", function()
    for _, case in ipairs({
      { 2005, 1077, 3 },
      { 3001, 1073, 6 },
      { 5, 1074, 3 },
      { 1005, 1074, 6 },
    }) do
      game:close_bank(case[3])
      game:put_entry(case[2], VH, VB)
      assert.is_true(game:load_side_bank(case[1]))
      assert.equal(case[3] == 3 and 0x60010 or 0x33010, snd:SsUtGetVBaddrInSB(case[3]))
      game:put_entry(case[2])
    end
  end)
end)

describe("the victory voice", function()
  -- Noa, the second character, has clip 0xC4 for pose 0x11, and so on. Her weak pair is 0x17, 0x18.
  local clips = ("\0"):rep(8) .. "\xc5\xc6\xc7\xc8\xc9\xca\xcb\xcc" .. ("\0"):rep(16)
  local executable = ("c" .. 0x69080):pack("PS-X EXE")
    .. clips
    .. ("\x11\x12\x13\x14\x17\x18"):rep(4)

  for _, case in ipairs({
    { tier = 0, hp = 300, weak = 0 },
    { tier = 1, hp = 299, weak = 0 },
    { tier = 1, hp = 200, weak = 0 },
    { tier = 2, hp = 199, weak = 0.5 },
    { tier = 2, hp = 100, weak = 0.5 },
    { tier = 3, hp = 99, weak = 0.75 },
    { tier = 4, hp = 400, status = 0x1000, weak = 1 },
    { tier = 0, hp = 400, status = ~0x107b & 0xffff, weak = 0 },
  }) do
    it(
      ("is of tier %d at %d HP and status %04x"):format(case.tier, case.hp, case.status or 0),
      function()
        assert(game:read_executable(executable))
        local weak = 0
        for _ = 1, 2000 do
          local pick = game:pick_victory(2, case.hp, 400, case.status or 0)
          assert(pick.tier == case.tier and pick.clip == 0xc4 + pick.pose - 0x11)
          weak = weak + (pick.pose >= 0x17 and 1 or 0)
        end
        assert.near(case.weak, weak / 2000, case.weak % 1 == 0 and 0 or 0.04)
      end
    )
  end

  it("plays its clip of monster.snd from slot 7", function()
    local chain = ("<I4"):pack(#VH) .. VH .. ("<I4"):pack(1 << 24 | #VB) .. VB
    local monster = ("c2048"):pack(("<I4I4I4I4"):pack(0, 2, 1, 3))
      .. ("c4096"):pack(VH .. VB)
      .. chain
    assert.same({ VH, VB }, { legaia.victory_clip(monster, 0) })
    assert(game:play_victory(legaia.victory_clip(monster, 1)))
    wait(4)
    assert.same({ "2:573", 0x65010 // 8 }, { seen("cue", "id"), register(16 * 23 + 6) })
    support.contains(select(2, legaia.victory_clip(monster, 2)), "no clip 2")
  end)

  it("refuses another executable", function()
    support.contains(select(2, game:read_executable(("c500000"):pack("PS-X EXE"))), "no pose table")
  end)
end)

describe("XA lines", function()
  -- Channel 0 is silent. Channel 1 holds a steady level for 30 sectors, which is 96 vsyncs.
  local function sector(channel)
    local group = ("\4"):rep(16) .. (channel == 1 and "\x77" or "\0"):rep(112)
    return ("c2336"):pack(string.char(1, channel, 0x64, 1):rep(2) .. group:rep(18))
  end
  local clip = (sector(0) .. sector(1)):rep(30)

  local function level_now()
    return (("<h"):unpack(game:render(10 * VSYNC), -4))
  end

  it("play at the game's volume, and for their length", function()
    game:op35(2)
    assert(game:play_line(clip, 1, 40))
    local line_level = level_now()
    assert.equal(0x75ea, register(0x1b0))
    wait(50)
    assert(game:play_movie(clip, 1))
    assert.near(127 / 117, level_now() / line_level, 0.002)
    assert.equal(0x7ffe, register(0x1b0))
    wait(100)
    assert.equal("2:117 42:0 62:127 158:0", seen("line", "volume"))
    support.contains(select(2, game:play_line(clip, 2)), "no XA audio on channel 2")
  end)

  it("keep the drive from the poller", function()
    game:play_line(clip, 1, 40)
    game:op35(1, 2001)
    wait(50)
    assert.equal("44:0 46:1 48:2", seen("stage", "stage"))
  end)

  it("reach the reverb in the two minigames", function()
    for _, step in ipairs({
      { "enter_duel", 0xc085 },
      { "leave", 0xc081 },
      { "enter_dome", 0xc085 },
      { "dome_fight", 0xc081 },
    }) do
      game:minigame(step[1])
      assert.equal(step[2], register(0x1aa))
    end
  end)
end)

describe("the game's library", function()
  it("zeroes the staged ADSR2 of voice 0 when a tone is dropped", function()
    local events = {}
    for key = 40, 63 do
      build.note(events, 0, 10, 0, key)
    end
    build.note(events, 0, 10, 1, 60)
    local vh, vb = build.bank({ [0] = { { priority = 9 } }, { {} } })
    for setting, adsr2 in pairs({ on = 0, off = 0x5fc8 }) do
      machine = keyon.machine({ set = { legaia = { stray_store = setting } } })
      assert(legaia.start(machine, { score = build.seq(events), vh = vh, vb = vb })):run(2 * VSYNC)
      assert.equal(adsr2, machine:device("psx_spu"):read16(0x1f801c0a))
    end
  end)

  it("plays a lone track as profile 4.1 does at volume 107", function()
    local piece = {
      score = support.read(keyon.demo .. "/demo.seq"),
      vh = support.read(keyon.demo .. "/demo.vab"),
    }
    local alone = assert(legaia.start(keyon.machine(), piece))
    local plain = keyon.machine():add("libsnd", { profile = "4.1" })
    local header_size = keyon.plugin("libsnd").functions.parse_bank(piece.vh).header_size
    plain:SsVabTransBody(
      piece.vh:sub(header_size + 1),
      plain:SsVabOpenHeadSticky(piece.vh, 1, 0x10010)
    )
    plain:SsUtSetReverbType(4)
    plain:SsUtReverbOn()
    plain:SsUtSetReverbDepth(50, 50)
    plain:SsSeqSetVol(plain:SsSeqOpen(piece.score, 1), 107, 107)
    plain:SsSeqPlay(0, 1, 1)
    plain:SsStart()
    assert.same(plain:length(), alone:length())
    assert.is_true(plain:render(441000) == alone:render(441000))
  end)

  it("takes entries from PROT.DAT", function()
    local seq = ("c64"):pack(tune(33))
    local chain = ("<I4"):pack(#VH)
      .. VH
      .. ("<I4"):pack(2 << 24 | #seq)
      .. seq
      .. ("<I4"):pack(1 << 24 | #VB)
      .. VB
    local words = ("<I4I4"):pack(1234, 3) .. ("<I4"):pack(3):rep(996) .. ("<I4"):pack(5):rep(200)
    assert(legaia.insert(game, ("c6144"):pack(words) .. ("c4096"):pack(chain), { 995 }))
    game:op35(1, 2005)
    wait(70)
    assert.equal("67:33", seen("note", "key"))
  end)

  it("has an example that runs every scenario", function()
    local ended = support.keyon("run", "scripts/examples/legaia.lua")
    assert.same({ 0, "" }, { ended.status, ended.stderr })
    for _, line in ipairs({
      "still in stage 4",
      "volume is 105",
      "during  live level 161",
      "tier 4",
    }) do
      support.contains(ended.stdout, line)
    end
  end)
end)
