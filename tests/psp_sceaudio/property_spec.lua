-- Random threads make random calls. Every frame that they send has its own number, so that the taps
-- tell which were played.
local keyon = require("keyon")

local U, SRC_UNIT, SEEDS = 0x8000, 8, 150

-- Channel 0 is heard on the left and channel 1 on the right, so that their numbers do not add up.
local SIDES = { [0] = { U, 0 }, { 0, U } }

local function is_error(result)
  return result >= 0x80000000
end

local function new_world(seed)
  local machine = keyon.machine({ quiet = true })
  local audio = machine:add("psp_sceaudio")
  local world = { machine = machine, audio = audio, threads = {}, log = {}, numbers = 0 }
  world.mixer, world.src = machine:capture(audio, "mixer"), machine:capture(audio, "src")
  world.events, world.timeline = machine:events(audio), machine:timeline()
  world.buffers, world.accepted, world.inside = {}, {}, { [0] = {}, {} }
  function world.random(low, high)
    seed = seed * 6364136223846793005 + 1442695040888963407
    return low + (seed >> 33) % (high - low + 1)
  end
  world.lengths = { [0] = 64 * world.random(1, 3), 64 * world.random(1, 3) }
  world.lengths[SRC_UNIT] = world.random(17, 150)
  return world
end

local function new_buffer(world, count)
  local frames = {}
  for index = 1, count do
    frames[index] = string.pack("<hh", world.numbers + index, world.numbers + index)
  end
  local buffer = world.machine:buffer(table.concat(frames))
  world.buffers[buffer:address()] = { first = world.numbers + 1, count = count }
  world.numbers = world.numbers + count
  return buffer
end

-- The driver's own events say what it took; a call's result must agree with them.
local function send(world, unit, output)
  local buffer = world.random(1, 8) > 1 and new_buffer(world, world.lengths[unit]) or nil
  local result = output(buffer)
  if buffer and not is_error(result) then
    world.accepted[buffer:address()] = true
  end
  return result
end

local function blocking_output(world, thread, channel)
  local inside, left, right = world.inside[channel], table.unpack(SIDES[channel])
  return send(world, channel, function(buffer)
    inside[thread] = true
    local result = world.audio:sceAudioOutputPannedBlocking(channel, left, right, buffer)
    inside[thread] = nil
    return result
  end)
end

local function audio_call(world, thread)
  local audio, channel, choice = world.audio, world.random(0, 1), world.random(1, 20)
  local left, right = table.unpack(SIDES[channel])
  if choice <= 7 then
    return blocking_output(world, thread, channel)
  elseif choice <= 9 then
    return send(world, channel, function(buffer)
      return audio:sceAudioOutputPanned(channel, left, right, buffer)
    end)
  elseif choice <= 15 then
    return send(world, SRC_UNIT, function(buffer)
      return audio:sceAudioOutput2OutputBlocking(U, buffer)
    end)
  elseif choice == 16 then
    return send(world, channel, function(buffer)
      return audio:sceAudioOneshotOutput(channel, world.lengths[channel], 0, left, right, buffer)
    end)
  elseif choice == 17 then
    return audio:sceAudioChRelease(channel)
  elseif choice == 18 then
    return audio:sceAudioOutput2Release()
  elseif choice == 19 then
    return audio:sceAudioOutput2Reserve(world.lengths[SRC_UNIT])
  end
  return audio:sceAudioChReserve(channel, world.lengths[channel], 0)
end

local function act(world, thread)
  local machine, audio, choice = world.machine, world.audio, world.random(1, 100)
  local other = world.threads[world.random(1, #world.threads)]
  if choice <= 70 then
    return audio_call(world, thread)
  elseif choice <= 82 then
    return audio:sceKernelDelayThread(world.random(0, 4000))
  elseif choice <= 92 then
    return machine:burn(world.random(0, 3000))
  elseif choice <= 94 then
    return machine:interrupt(audio_call, world, thread)
  elseif choice <= 97 then
    audio:sceKernelSuspendDispatchThread()
    machine:burn(world.random(0, 3000))
    audio_call(world, thread)
    return audio:sceKernelResumeDispatchThread()
  elseif choice <= 99 then
    return other:release_wait()
  end
  return other:terminate()
end

local function check_waiters(world)
  for channel = 0, 1 do
    local waiting = 0
    for thread in pairs(world.inside[channel]) do
      waiting = waiting + (thread:status() == "waiting" and 1 or 0)
    end
    assert(waiting <= 1, "two threads wait on one mixer channel")
    assert(waiting == world.audio:probe(channel, "sleepers"), "the driver counts other sleepers")
  end
end

local function play(seed)
  local world = new_world(seed)
  local machine, audio = world.machine, world.audio
  audio:sceAudioChReserve(0, world.lengths[0], 0)
  audio:sceAudioChReserve(1, world.lengths[1], 0)
  audio:sceAudioOutput2Reserve(world.lengths[SRC_UNIT])
  for index = 1, world.random(2, 6) do
    local settings = { priority = world.random(16, 19), start = world.random(0, 3000) }
    world.threads[index] = machine:thread("thread " .. index, settings, function(thread)
      for _ = 1, 25 do
        local result = act(world, thread)
        table.insert(world.log, ("%d %s %.4f"):format(index, result, machine:now()))
        check_waiters(world)
      end
    end)
  end
  -- More null outputs may wait on the SRC channel than it will ever complete.
  local finished, report = pcall(machine.run, machine)
  assert(finished or report:find("^deadlock"), report)
  machine:burn(100000)
  return world
end

local function count_played(world)
  local played = {}
  for take, step in pairs({ [world.mixer] = 2, [world.src] = 4 }) do
    local pcm = take:pcm()
    for at = 1, #pcm, step do
      local number = string.unpack("<h", pcm, at)
      played[number] = (played[number] or 0) + 1
    end
  end
  return played
end

-- For each number that the driver took: 1 if it must be played, or 0 if a diagnostic excuses it.
local function expect_played(world, seen)
  local expected, holding = {}, {}
  local function set(buffer, count, times)
    for number = buffer.first + buffer.count - count, buffer.first + buffer.count - 1 do
      expected[number] = times
    end
  end
  for _, event in ipairs(world.events:list()) do
    seen[event.name] = true
    if event.name == "arm" or event.name == "play" then
      holding[event.unit] = world.buffers[event.address]
      world.accepted[event.address] = nil
      set(holding[event.unit], event.frames, 1)
    elseif event.name == "lost_in_tail" then
      set(world.buffers[event.address], event.frames, 0)
    elseif event.name == "replaced" or event.name == "silenced" then
      set(holding[event.unit], event.frames, 0)
    end
  end
  assert(next(world.accepted) == nil, "a call accepted a buffer that the driver never took")
  return expected
end

describe("random threads on the PSP's driver", function()
  it("play each frame once, or lose it with a diagnostic", function()
    local seen = {}
    for seed = 1, SEEDS do
      local world = play(seed)
      local played, expected = count_played(world), expect_played(world, seen)
      assert(world.numbers < 32768)
      for number = 1, world.numbers do
        if (played[number] or 0) ~= (expected[number] or 0) then
          error(("seed %d: frame %d was played %d times"):format(seed, number, played[number] or 0))
        end
      end
    end
    for _, name in ipairs({ "lost_in_tail", "replaced", "silenced", "stuck", "underrun", "cut" }) do
      assert(seen[name], name)
    end
  end)

  it("run the same every time", function()
    for seed = 1, SEEDS // 5 do
      local first, second = play(seed), play(seed)
      assert.are.equal(table.concat(first.log, "\n"), table.concat(second.log, "\n"))
      assert.is_true(first.mixer:pcm() .. first.src:pcm() == second.mixer:pcm() .. second.src:pcm())
      assert.are.equal(first.timeline:table(), second.timeline:table())
    end
  end)
end)
