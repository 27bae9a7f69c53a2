-- keyon play, heard through SDL's disk driver.
local keyon = require("keyon")
local pieces = require("batch.pieces")
local support = require("support.init")

local DISK = "export SDL_AUDIODRIVER=disk SDL_DISKAUDIOFILE=heard.raw SDL_DISKAUDIODELAY=4; "
local folder

-- The driver writes silence whenever it has to wait, so compare without it.
local function sound(pcm)
  return (pcm:gsub("....", { ["\0\0\0\0"] = "" }))
end

local function heard()
  return sound(support.read(folder.path .. "/heard.raw"))
end

local function rendered(arguments)
  return sound(pieces.must(folder, "keyon render --format raw -o - " .. arguments).stdout)
end

local function play(keys, arguments)
  folder:write("keys", keys)
  return pieces.must(folder, DISK .. "keyon play <keys " .. arguments)
end

local function ends_with(whole, part)
  return #part > 4000 and whole:sub(-#part) == part
end

describe("keyon play", function()
  before_each(function()
    folder = pieces.game()
  end)
  after_each(function()
    folder:close()
  end)

  it("plays each track as render writes it, with its tail or its fade", function()
    play("", "game --loops 1 --fade 0.5")
    assert.is_true(
      heard() == rendered("game/ends.seq") .. rendered("game/loops.seq --loops 1 --fade 0.5")
    )
  end)

  it("moves to the next and the previous track, and quits", function()
    local order = {}
    for title in play("npnq", "game --seconds 1000").stderr:gmatch("%] game %- (%a+)") do
      order[#order + 1] = title
    end
    assert.same({ "ends", "loops", "ends", "loops" }, order)
  end)

  it("seeks", function()
    play("\27[C\27[C\27[D\27[C", "game/loops.seq --seconds 11")
    local whole, part = rendered("game/loops.seq --seconds 11"), heard()
    assert.is_true(#part < #whole / 3)
    assert.is_true(ends_with(whole, part:sub(-40000)))
  end)

  it("mutes and solos", function()
    play("3", "game/loops.seq --seconds 2")
    local dry = rendered("game/loops.seq --seconds 2 --mute reverb")
    assert.is_true(ends_with(heard(), dry:sub(-40000)))
    play("\27[B\27[As", "game/loops.seq --seconds 2")
    assert.is_true(
      ends_with(heard(), rendered("game/loops.seq --seconds 2 --solo channel01"):sub(-40000))
    )
  end)

  it("keeps a mute through a seek in either direction", function()
    local dry = rendered("game/loops.seq --seconds 6 --mute reverb")
    for _, keys in ipairs({ "3\27[C", "3\27[C\27[D\27[C" }) do
      play(keys, "game/loops.seq --seconds 6")
      assert.is_true(ends_with(heard(), dry:sub(-40000)))
    end
  end)

  it("stands still while it is paused", function()
    pieces.must(folder, DISK .. "{ printf ' '; sleep 0.5; printf q; } | keyon play game/loops.seq")
    assert.is_true(#heard() < pieces.RATE)
  end)

  it("shows meters on a terminal", function()
    local shown = pieces.must(
      folder,
      DISK .. [[script -qec "'$program' play game/ends.seq --seconds 1" /dev/null]]
    ).stdout
    assert.matches("channel01 %[#+ *%]", shown)
    assert.matches("voices %[[^%]]*\xe2\x96", shown)
  end)

  it("says when there is no audio device", function()
    local ended = pieces.shell(folder, "SDL_AUDIODRIVER=none keyon play " .. keyon.demo)
    assert.equal(1, ended.status)
    support.contains(ended.stderr, "keyon: cannot open an audio device")
  end)
end)
