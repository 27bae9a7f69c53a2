-- The cases of contention_test.c that need a scheduler, through the host's own.
local keyon = require("keyon")
local support = require("support.init")

local U, BUSY = 0x8000, 0x80260002

local function frames(count, value)
  return string.pack("<hh", value, value):rep(count)
end

describe("contention on the PSP", function()
  local machine, audio, a, b

  local function now()
    return math.floor(machine:now())
  end

  local function run(main)
    machine:thread("main", { priority = 0x20 }, main)
    assert.is_true(machine:run())
  end

  before_each(function()
    machine = keyon.machine({ quiet = true })
    audio = machine:add("psp_sceaudio")
    a, b = machine:buffer(frames(1024, 1000)), machine:buffer(frames(1024, -2000))
  end)

  local function assert_movie_wins(tap, last_us, output)
    local take, results, ended_us = machine:capture(audio, tap), { movie = {}, effects = {} }, nil
    run(function()
      machine:thread("movie", { priority = 0x12 }, function()
        for _ = 1, 100 do
          results.movie[output(a)] = true
        end
        ended_us = now()
      end)
      machine:thread("effects", { priority = 0x14 }, function()
        while not ended_us do
          results.effects[output(b)] = true
          audio:sceKernelDelayThread(1000)
        end
      end)
    end)
    assert.are.same({ movie = { [1024] = true }, effects = { [BUSY] = true } }, results)
    assert.are.equal(last_us, ended_us)
    assert.is_true(take:pcm() == frames(102400, 1000))
  end

  it("refuses a second thread on Output2", function()
    audio:sceAudioOutput2Reserve(1024)
    assert_movie_wins("src", 2298887, function(buffer)
      return audio:sceAudioOutput2OutputBlocking(U, buffer)
    end)
  end)

  it("refuses a second thread on a mixer channel", function()
    audio:sceAudioChReserve(0, 1024, 0)
    assert_movie_wins("mixer", 2297328, function(buffer)
      return audio:sceAudioOutputBlocking(0, U, buffer)
    end)
  end)

  it("plays a refill of the one buffer, and says so", function()
    local take = machine:capture(audio, "mixer")
    run(function()
      audio:sceAudioChReserve(0, 256, 0)
      for k = 1, 3 do
        a:write(0, frames(256, 1000 * k))
        audio:sceAudioOutputBlocking(0, U, a)
      end
    end)
    assert.are.equal(frames(64, 1000) .. frames(192, 2000) .. frames(512, 3000), take:pcm())
    support.contains(machine:warnings()[1], "channel 0: rewritten, first at 112 us")
  end)

  it("plays an edit after the call, unless the call has mixed it", function()
    local take = machine:capture(audio, "mixer")
    run(function()
      audio:sceAudioChReserve(0, 128, 0)
      for _, buffer in ipairs({ a, b, a }) do
        buffer:write(0, frames(128, 1000))
        audio:sceAudioOutputBlocking(0, U, buffer)
        buffer:write(0, frames(16, -1000))
      end
    end)
    assert.are.equal(
      frames(128, 1000) .. (frames(16, -1000) .. frames(112, 1000)):rep(2),
      take:pcm()
    )
  end)

  it("refuses a release under a sleeping thread", function()
    local returns = {}
    run(function()
      audio:sceAudioChReserve(0, 512, 0)
      machine:thread("feeder", { priority = 0x12 }, function()
        for index = 1, 4 do
          returns[index] = audio:sceAudioOutputBlocking(0, U, a) == 512 and now()
        end
      end)
      audio:sceKernelDelayThread(5000)
      assert.are.equal(BUSY, audio:sceAudioChRelease(0))
      audio:sceKernelDelayThread(100000)
      assert.are.equal(0, audio:sceAudioChRelease(0))
    end)
    assert.are.same({ 112, 10162, 21772, 33382 }, returns)
  end)

  it("lets a bad channel number starve the less urgent, until the limit", function()
    local calls, starved = 0, true
    machine:thread("sound", { priority = 0x12 }, function()
      while audio:sceAudioOutputPannedBlocking(0x10080000, U, U, a) == 0x80260003 do
        calls = calls + 1
      end
    end)
    machine:thread("game", { priority = 0x20 }, function()
      starved = false
    end)
    assert.is_false(machine:run({ limit = 100000 }))
    assert.are.same({ 50000, true }, { calls, starved })
  end)

  it("leaves no gap for a thread that polls", function()
    local take, refusals = machine:capture(audio), 0
    run(function()
      audio:sceAudioChReserve(0, 1024, 0)
      audio:sceAudioOutput(0, U, a)
      while audio:sceAudioOutput(0, U, b) == BUSY do
        refusals = refusals + 1
        audio:sceKernelDelayThread(1000)
      end
      assert.are.same({ 21, 21870, 1024 }, { refusals, now(), audio:sceAudioGetChannelRestLen(0) })
    end)
    assert.are.equal(frames(89, 0) .. a:read() .. b:read(), take:pcm())
    assert.are.same({}, machine:warnings())
  end)
end)

describe("the example", function()
  local function run_example(folder, name)
    local script = require("lfs").currentdir() .. "/scripts/examples/" .. name
    local program = require("keyon.process").program
    local ended = support.run({ "env", "-C", folder.path, program, "run", script })
    assert.are.equal("", ended.stderr)
    return ended.stdout
  end

  it("contention.lua shows the movie at its full rate, and writes both files", function()
    local folder <close> = support.scratch()
    local lines = "effects  0 played, 16 refused\nmovie   16 played,  0 refused\n372 ms for"
    support.contains(run_example(folder, "contention.lua"), lines)
    assert.is_true(#support.read(folder.path .. "/contention.wav") > 16 * 4096)
    support.contains(support.read(folder.path .. "/contention.svg"), ">effects</text>")
  end)

  it("race.lua finds the buffer that is lost in the tail", function()
    local folder <close> = support.scratch()
    -- 256 frames end 5805 us after their call began, and the next begins 144 us after the pause.
    local row = "frames=256 pause_us=5670  fault=lost_in_tail played=1"
    support.contains(run_example(folder, "race.lua"), row)
  end)
end)
