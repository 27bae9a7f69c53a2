local keyon = require("keyon")
local support = require("support.init")

local U, BUSY = 0x8000, 0x80260002

local function line(offset)
  return ("threads_spec.lua:%d"):format(debug.getinfo(2, "l").currentline + offset)
end

local function fails(...)
  local ran, message = pcall(...)
  assert.is_false(ran)
  return message
end

describe("guest threads", function()
  local machine, audio, buffer, log

  local function note(text)
    log[#log + 1] = ("%s@%d"):format(text, math.floor(machine:now()))
  end

  local function thread(name, priority, body)
    return machine:thread(name, { priority = priority }, body)
  end

  local function assert_log(text)
    assert.is_true(machine:run())
    assert.are.equal(text, table.concat(log, " "))
  end

  before_each(function()
    machine, log = keyon.machine({ quiet = true }), {}
    audio = machine:add("psp_sceaudio")
    buffer = machine:buffer(string.pack("<hh", 1000, 1000):rep(1024))
  end)

  it("run by priority, and in order of arrival within one", function()
    for index, priority in ipairs({ 30, 10, 30, 20 }) do
      thread("t" .. index, priority, function(self)
        machine:burn(100)
        note(self.name)
      end)
    end
    assert_log("t2@100 t4@200 t1@300 t3@400")
  end)

  it("keep that order by the hundred, through waits, terminations and a saved state", function()
    math.randomseed(5)
    local threads, expected = {}, {}
    for index = 1, 500 do
      local settings = { priority = math.random(5), start = math.random(0, 4) * 10 }
      threads[index] = machine:thread(tostring(index), settings, print)
      expected[index] = { index = index, key = settings.start * 10 + settings.priority }
    end
    for _ = 1, 200 do
      threads[table.remove(expected, math.random(#expected)).index]:terminate()
    end
    assert(machine:load(machine:save()))
    table.sort(expected, function(a, b)
      return a.key < b.key or a.key == b.key and a.index < b.index
    end)
    for at, item in ipairs(expected) do
      expected[at] = ("%d@%d"):format(item.index, item.key // 100 * 10)
      machine:thread(tostring(item.index), function(self)
        note(self.name)
      end)
    end
    assert_log(table.concat(expected, " "))
  end)

  it("are woken from a join in the order in which they joined, after a load too", function()
    local awaited = machine:thread("awaited", { start = 100 }, print)
    for index, start in ipairs({ 3, 1, 4, 2 }) do
      machine:thread("t" .. index, { start = start }, function()
        awaited:join()
      end)
    end
    machine:run({ limit = 50 })
    assert(machine:load(machine:save()))
    for _, name in ipairs({ "awaited", "t1", "t2", "t3", "t4" }) do
      machine:thread(name, function()
        note(name)
      end)
    end
    assert_log("awaited@100 t2@100 t4@100 t1@100 t3@100")
  end)

  it("are preempted in a burn, keep their place, and then owe the rest", function()
    for _, name in ipairs({ "first", "second" }) do
      thread(name, 20, function()
        machine:burn(1000)
        note(name)
      end)
    end
    machine:thread("urgent", { priority = 10, start = 300 }, function()
      note("in")
      machine:burn(50)
    end)
    assert_log("in@300 first@1050 second@2050")
  end)

  it("give way at once only to a more urgent thread that they start", function()
    thread("parent", 20, function()
      for _, priority in ipairs({ 20, 19 }) do
        thread("child", priority, function()
          note(priority)
        end)
      end
      note("parent")
    end)
    assert_log("19@0 parent@0 20@0")
  end)

  it("go behind their equals on a yield or a change of priority", function()
    thread("a", 20, function(self)
      coroutine.yield()
      note("a")
      self:set_priority(30)
      note("a" .. self.priority)
    end)
    thread("b", 20, function()
      note("b")
    end)
    thread("c", 30, function()
      note("c")
    end)
    assert_log("b@0 a@0 c@0 a30@0")
  end)

  it("come after the hardware at an equal time", function()
    audio:sceAudioOutput2Reserve(441)
    audio:sceAudioOutput2OutputBlocking(U, buffer)
    machine:thread("late", { start = 10000 - 110 }, function()
      note(audio:sceAudioOutput2GetRestSample())
    end)
    assert_log("0@10004")
  end)

  it("join, and get the results or the reason for none", function()
    local worker = thread("worker", 30, function()
      machine:delay(500)
      return 1, nil, "three"
    end)
    local victim = thread("victim", 30, function()
      machine:delay(1e6)
    end)
    thread("main", 20, function()
      assert.are.same({ n = 3, 1, nil, "three" }, table.pack(worker:join()))
      note(worker:status())
      thread("killer", 40, function()
        assert.is_true(victim:terminate())
        note(victim:status())
      end)
      note(select(2, victim:join()))
    end)
    assert_log("ended@500 terminated@500 terminated@500")
    assert.are.equal(1, worker:join())
    assert.is_false(victim:terminate())
  end)

  it("can terminate themselves, even from a handler that then fails", function()
    thread("plain", 20, function(self)
      self:terminate()
      note("plain")
    end)
    thread("handled", 20, function(self)
      pcall(machine.interrupt, machine, function()
        self:terminate()
        collectgarbage()
        error("late")
      end)
      note("handled")
    end)
    assert_log("")
  end)

  it("have a released wait fail, which leaves a mixer channel stuck", function()
    audio:sceAudioChReserve(0, 1024, 0)
    local feeder = thread("feeder", 10, function()
      audio:sceAudioOutputBlocking(0, U, buffer)
      note(("%x"):format(audio:sceAudioOutputBlocking(0, U, buffer)))
      note(("%x"):format(audio:sceKernelDelayThread(1e6)))
      note(tostring(machine:delay(1e6)))
    end)
    thread("main", 20, function(self)
      assert.is_false(self:release_wait())
      for _ = 1, 3 do
        assert.is_true(feeder:release_wait())
      end
    end)
    assert_log("800201aa@114 800201aa@114 false@114")
    assert.are.equal(BUSY, audio:sceAudioChRelease(0))
    support.contains(machine:warnings()[1], "channel 0: stuck")
  end)

  it("are not switched while dispatch is disabled, or in a handler", function()
    for _, start in ipairs({ 100, 1100, 2100 }) do
      machine:thread("urgent", { priority = 1, start = start }, function()
        note("urgent")
      end)
    end
    thread("main", 20, function()
      local state = audio:sceKernelSuspendDispatchThread()
      note(("%x"):format(audio:sceKernelDelayThread(5)))
      machine:burn(996)
      audio:sceKernelResumeDispatchThread(state)
      note(("%x"):format(machine:interrupt(function(us)
        machine:burn(us)
        return audio:sceKernelDelayThread(5)
      end, 996)))
      audio:sceKernelCpuSuspendIntr()
      machine:burn(998)
    end)
    assert_log("800201a7@4 urgent@1000 urgent@2000 80020064@2000 urgent@3000")
  end)

  it("leave the run going until their buffers have been heard", function()
    local take = machine:capture(audio)
    machine:thread("once", function()
      audio:sceAudioOneshotOutput(0, 1024, 0, U, U, buffer)
    end)
    machine:run()
    assert.are.equal(("\0"):rep(88 * 4) .. buffer:read(), take:pcm())
  end)

  it("report a deadlock with each one's wait and line", function()
    local places = {}
    local function drain()
      places[1] = line(1)
      audio:sceAudioOutput2OutputBlocking(U, nil)
    end
    audio:sceAudioOutput2Reserve(64)
    audio:sceAudioOutput2OutputBlocking(U, buffer)
    thread("first", 10, drain)
    thread("second", 10, drain)
    local third = thread("third", 10, drain)
    thread("main", 20, function()
      places[2] = line(1)
      third:join()
    end)
    local report = fails(machine.run, machine)
    support.contains(report, "deadlock at 2107 us\n")
    local wait = '"third" (priority 10) waits for SRC channel in sceAudioOutput2OutputBlocking, at '
    support.contains(report, wait .. "tests/psp_sceaudio/" .. places[1])
    wait = '"main" (priority 20) waits for thread "third" to end, at '
    support.contains(report, wait .. "tests/psp_sceaudio/" .. places[2])
    assert.is_nil(report:find("second"))
  end)

  it("stop at a limit with a report, and can carry on", function()
    thread("busy", 10, function()
      machine:burn(1500)
      note("busy")
    end)
    thread("starved", 20, function()
      note("starved")
    end)
    local finished, report = machine:run({ limit = 1000 })
    assert.is_false(finished)
    assert.are.equal(1000, machine:now())
    support.contains(report, '"busy" (priority 10) runs, at tests/psp_sceaudio/threads_spec.lua:')
    support.contains(report, '"starved" (priority 20) is ready, and waits for the CPU')
    assert.are.same({ report }, machine:warnings())
    assert_log("busy@1500 starved@1500")
  end)

  it("have not finished at a limit that cuts their last buffer short", function()
    audio:sceAudioOneshotOutput(0, 1024, 0, U, U, buffer)
    local finished, report = machine:run({ limit = 1000 })
    assert.is_false(finished)
    support.contains(report, "at 1110 us\n  every thread has ended, but a buffer still plays")
    assert.is_true(machine:run({ limit = 30000 }))
    assert.is_true(machine:run({ limit = 0 }))
  end)

  it("meet the limit even if they only run a device", function()
    thread("puller", 10, function()
      while true do
        audio:run(1)
      end
    end)
    assert.is_false(machine:run({ limit = 1000 }))
  end)

  it("never run for ever", function()
    local sleeper = thread("sleeper", 10, function()
      while true do
        machine:delay(1e6)
      end
    end)
    support.contains(fails(machine.run, machine), "the default limit of an hour at 3600000000 us")
    sleeper:terminate()
    thread("spinner", 10, function()
      repeat
        local done = false
      until done
    end)
    support.contains(fails(machine.run, machine), 'thread "spinner" (priority 10) runs, at ')
  end)

  it("raise misuse at the script's line", function()
    local function assert_raises(text, body)
      local message = fails(body)
      support.contains(
        message,
        ("threads_spec.lua:%d: "):format(debug.getinfo(body).linedefined + 1)
      )
      support.contains(message, text)
    end
    audio:sceAudioChReserve(0, 1024, 0)
    audio:sceAudioOutputBlocking(0, U, buffer)
    assert_raises("sceAudioOutputBlocking would wait, which only a thread can do", function()
      audio:sceAudioOutputBlocking(0, U, buffer)
    end)
    assert.are.equal(0, audio:probe(0, "waiter"))
    assert_raises("would wait", function()
      audio:sceKernelDelayThread(1)
    end)
    assert_raises("delay would wait", function()
      machine:delay(1)
    end)
    assert_raises("argument 3 (buffer) must be a buffer", function()
      audio:sceAudioOutput(0, U, "samples")
    end)
    assert_raises('no setting "prio"', function()
      machine:thread("typo", { prio = 1 }, print)
    end)
    assert_raises("priority must be", function()
      machine:thread("text", { priority = "1" }, print)
    end)
    assert_raises("limit must be", function()
      machine:run({ limit = -1 })
    end)
  end)

  it("refuse what cannot be done from inside one", function()
    thread("main", 20, function(self)
      support.contains(fails(machine.run, machine), "inside a thread")
      support.contains(fails(machine.close, machine), "cannot close")
      support.contains(fails(machine.save, machine), "cannot save")
      support.contains(fails(self.join, self), "cannot join itself")
      support.contains(fails(coroutine.wrap(machine.burn), machine, 1), "from a coroutine")
      note("checked")
    end)
    assert_log("checked@0")
  end)

  it("survive a script that resumes their coroutine", function()
    local stolen
    thread("victim", 10, function()
      stolen = coroutine.running()
      audio:sceKernelDelayThread(100)
    end)
    thread("thief", 20, function()
      support.contains(select(2, coroutine.resume(stolen)), "only machine:run")
    end)
    support.contains(fails(machine.run, machine), "victim")
  end)

  it("end the run with their own error and name", function()
    local place
    thread("faulty", 10, function()
      place = line(1) .. ": no good"
      error("no good")
    end)
    local message = fails(machine.run, machine)
    support.contains(message, place .. '\nin thread "faulty"')
    assert.is_true(machine:run())
  end)

  it("hear silence from an address that is not guest memory", function()
    local take = machine:capture(audio, "mixer")
    for channel, address in ipairs({ 4, 0x7fff0000, buffer:address() + 4092 }) do
      assert.are.equal(channel, audio:sceAudioOneshotOutput(channel, 128, 0, U, U, address))
    end
    machine:run()
    assert.are.equal(("\0"):rep(256) .. buffer:read(0, 4) .. ("\0"):rep(508), take:pcm())
    assert.are.equal(3, #machine:warnings())
  end)
end)

describe("a machine saved with live threads", function()
  -- Each thread keeps its progress in `progress`, which the test saves beside the state.
  local function start(machine, progress, log)
    local audio = machine:device("psp_sceaudio")
    local function worker(name, priority, step)
      if progress[name] == "ended" then
        return
      end
      machine:thread(name, { priority = priority }, function(_, result)
        while progress[name] ~= 12 do
          if not progress[name] then
            progress[name] = 0
          else
            log[#log + 1] = ("%s %s %.3f"):format(name, result, machine:now())
            progress[name] = progress[name] + 1
          end
          result = progress[name] < 12 and step(progress[name])
        end
        progress[name] = "ended"
      end)
    end
    worker("mixer", 20, function(count)
      return audio:sceAudioOutputBlocking(0, U, 0x08800000 + count * 64)
    end)
    worker("src", 20, function(count)
      return audio:sceAudioSRCOutputBlocking(U, 0x08800000 + count * 32)
    end)
    worker("hog", 10, function(count)
      if count % 4 == 0 then
        return audio:sceKernelDelayThread(1500)
      elseif count % 4 == 1 then
        return audio:sceKernelSuspendDispatchThread()
      elseif count % 4 == 2 then
        return machine:burn(3000)
      end
      return audio:sceKernelResumeDispatchThread()
    end)
  end

  local function new_machine()
    local machine = keyon.machine({ quiet = true })
    return machine, machine:add("psp_sceaudio")
  end

  local function carry_on(machine, audio)
    local take, events = machine:capture(audio), machine:events(audio)
    machine:run()
    return { take:pcm(), events:list(), machine:now() }
  end

  it("carries on alike once each has a function again", function()
    math.randomseed(3)
    local noise = {}
    for index = 1, 2048 do
      noise[index] = string.char(math.random(0, 255))
    end
    for _ = 1, 100 do
      local first, first_audio = new_machine()
      first:buffer(table.concat(noise))
      first_audio:sceAudioChReserve(0, 128, 0)
      first_audio:sceAudioSRCChReserve(64, 22050, 2)
      local progress, log = {}, {}
      start(first, progress, log)
      first:run({ limit = math.random(0, 36000) })

      local second, second_audio = new_machine()
      assert(second:load(first:save()))
      local copy, second_log = {}, table.move(log, 1, #log, 1, {})
      for name, count in pairs(progress) do
        copy[name] = count
      end
      start(second, copy, second_log)
      assert.are.same(carry_on(first, first_audio), carry_on(second, second_audio))
      assert.are.same(log, second_log)
    end
  end)

  it("is reached through buffers that are made alike before the load", function()
    local first, second = new_machine(), new_machine()
    first:buffer(16):write(4, "kept")
    local buffer = second:buffer(16)
    assert(second:load(first:save()))
    assert.are.equal("kept", buffer:read(4, 4))
  end)

  it("names a thread that has none, and disowns the threads that it replaced", function()
    local machine = new_machine()
    local old = machine:thread("sleeper", function()
      machine:delay(1000)
    end)
    machine:run({ limit = 10 })
    assert(machine:load(machine:save()))
    assert.are.equal("terminated", old:status())
    support.contains(fails(machine.run, machine), 'thread "sleeper" of the loaded state')
    machine:thread("sleeper", function() end)
    machine:run()
    assert.are.equal(1000, machine:now())
  end)

  it("is refused or runs safely when its threads are damaged", function()
    local machine, audio = new_machine()
    machine:buffer(2048)
    audio:sceAudioChReserve(0, 128, 0)
    audio:sceAudioSRCChReserve(64, 22050, 2)
    start(machine, {}, {})
    machine:run({ limit = 3500 })
    local state = machine:save()
    local header = state:find("threads\0", 1, true)
    local body = state:sub(header + 28, header + 27 + string.unpack("<I4", state, header + 20))
    local refused = 0
    for at = 1, #body do
      local damaged = body:sub(1, at - 1)
        .. string.char(body:byte(at) ~ 1 << at % 8)
        .. body:sub(at + 1)
      local low, high = 1, 0
      for index = 1, #damaged do
        low = (low + damaged:byte(index)) % 65521
        high = (high + low) % 65521
      end
      local copy <close> = new_machine()
      local sum = string.pack("<I4", high << 16 | low)
      if
        copy:load(state:sub(1, header + 23) .. sum .. damaged .. state:sub(header + 28 + #body))
      then
        start(copy, {}, {})
        pcall(copy.run, copy, { limit = 20000 })
      else
        refused = refused + 1
      end
    end
    assert.is_true(refused > 20 and refused < #body)
  end)
end)
