-- Legend of Legaia's music director, scene by scene, on the demo piece in place of the game's.
--
--   keyon run legaia.lua [SCENARIO [OUT.wav]]
--
-- Without a name it runs them all. Each prints what happens, by vsync.
local build = require("keyon.plugins.libsnd.build")
local keyon = require("keyon")
local legaia = require("keyon.plugins.libsnd.legaia")

local VSYNC, op35 = 735, legaia.op35
local demo_seq = assert(keyon.files.read(keyon.demo .. "/demo.seq"))
local demo_vab = assert(keyon.files.read(keyon.demo .. "/demo.vab"))

--- A stand-in for SCUS_942.54 that has only the victory tables, with Vahn's five clips.
---@return string
local function executable()
  local clips = string.char(0xb9, 0xba, 0xbb, 0xbb, 0xbc, 0xbd, 0, 0):rep(4)
  local poses = string.char(0x11, 0x12, 0x13, 0x14, 0x15, 0x16):rep(4)
  return ("c" .. 0x69080):pack("PS-X EXE") .. clips .. poses
end

--- Each starts 3 s into track 2000. Track 2001 is a single long note.
---@type { name: string, title: string, play: fun(game: keyon.Device, machine: keyon.Machine) }[]
local scenarios = {
  {
    name = "change",
    title = "A plain track change",
    play = function(game)
      game:script(op35(1, 2001))
      game:run(180 * VSYNC)
    end,
  },
  {
    name = "cutscene",
    title = "The cutscene change: 9 reads ahead, 5 fades, 10 cuts over",
    play = function(game)
      game:script(op35(9, 2001) .. op35(5, 60) .. op35(10))
      game:run(180 * VSYNC)
    end,
  },
  {
    name = "stall",
    title = "The same without the 10, which stalls for good",
    play = function(game)
      game:script(op35(9, 2001) .. op35(5, 60))
      game:run(600 * VSYNC)
      print(("  ten seconds on, the poller is still in stage %d"):format(game:probe(nil, "stage")))
    end,
  },
  {
    name = "pause",
    title = "A pause, then sub-op 4, which replays from the first event",
    play = function(game)
      game:script(op35(3))
      game:run(60 * VSYNC)
      game:script(op35(4))
      game:run(180 * VSYNC)
    end,
  },
  {
    name = "level",
    title = "A level of 210 plays at 105, one frame later",
    play = function(game, machine)
      local snd = assert(machine:device("libsnd"))
      game:set_level(210)
      for frame = 1, 2 do
        game:run(2 * VSYNC)
        print(("  after frame %d the track's volume is %d"):format(frame, (snd:SsSeqGetVol(0, 0))))
      end
    end,
  },
  {
    name = "duck",
    title = "A note held across a summon's duck",
    play = function(game, machine)
      local snd, spu = assert(machine:device("libsnd")), assert(machine:device("psx_spu"))
      ---@param moment string
      local function wait_and_show(moment)
        game:run(90 * VSYNC)
        for voice = 0, 23 do
          if snd:probe(voice, "held") == 1 then
            local level, volume = game:probe(nil, "live_level"), spu:read16(0x1f801c00 + 16 * voice)
            print(("  %-6s  live level %d, voice %d at %04x"):format(moment, level, voice, volume))
          end
        end
      end
      game:script(op35(1, 2001))
      wait_and_show("before")
      game:duck()
      wait_and_show("during")
      game:end_duck()
      wait_and_show("after")
    end,
  },
  {
    name = "victory",
    title = "Each victory tier, for Vahn with 400 HP at most",
    play = function(game)
      assert(game:read_executable(executable()))
      for _, state in ipairs({ { 300, 0 }, { 200, 0 }, { 100, 0 }, { 99, 0 }, { 400, 0x0001 } }) do
        local pick = game:pick_victory(1, state[1], 400, state[2])
        print(
          ("  %3d HP, status %04x: tier %d, pose %02x, clip %02x"):format(
            state[1],
            state[2],
            pick.tier,
            pick.pose,
            pick.clip
          )
        )
        -- With a disc, the bank is legaia.victory_clip(monster_snd, pick.clip).
        assert(
          game:play_victory(build.bank({ [0] = { { centre = 72 + pick.tier, adsr2 = 0x4a08 } } }))
        )
        game:run(30 * VSYNC)
      end
    end,
  },
}

local wanted, path = ...
local found = false
for _, scenario in ipairs(scenarios) do
  if scenario.name == (wanted or scenario.name) then
    found = true
    print(("%s: %s"):format(scenario.name, scenario.title))
    local machine <close> = keyon.machine()
    local game = machine:add("legaia")
    local take = machine:capture(game)
    local vh, vb = build.bank()
    assert(game:put_entry(legaia.entry_of(2000), demo_vab, nil, demo_seq))
    assert(game:put_entry(legaia.entry_of(2001), vh, vb, build.seq(build.note({}, 0, 3600, 0, 60))))
    game:script(op35(1, 2000))
    game:run(250 * VSYNC)

    local log, origin = machine:events(game), game:cycles()
    scenario.play(game, machine)
    for _, event in ipairs(log:list()) do
      if event.name ~= "level" then
        local what = event.stage and "passes stage " .. event.stage or event.name
        print(("  vsync %3d  %s"):format((event.cycle - origin) // VSYNC, what))
      end
    end
    if path then
      assert(take:save(path))
    end
  end
end
assert(found, "the scenarios are change, cutscene, stall, pause, level, duck and victory")
