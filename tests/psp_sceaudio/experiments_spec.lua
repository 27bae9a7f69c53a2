local json = require("dkjson")
local keyon = require("keyon")
local support = require("support.init")

local U, QUIET = 0x8000, { quiet = true }

describe("keyon.explore", function()
  it("groups runs, and gives the setting that is the fewest steps from the start", function()
    local ranges = { a = { from = 0, to = 90, step = 10 }, b = { 3, 1, 2 }, fixed = "x" }
    local outcomes = keyon.explore(ranges, function(setting)
      return setting.a * setting.b >= 90 and { late = true, 0x80260002 } or "fine"
    end, QUIET)
    assert.are.same({
      { outcome = "fine", runs = 17, setting = { a = 0, b = 1, fixed = "x" } },
      { outcome = "0x80260002 late=true", runs = 13, setting = { a = 30, b = 3, fixed = "x" } },
    }, outcomes)
  end)

  it("reaches the end of a range of fractions, and takes false as a value", function()
    local ranges = { x = { from = 0, to = 0.3, step = 0.1 }, on = { false, true } }
    local outcomes = keyon.explore(ranges, function(setting)
      return setting.on
    end, QUIET)
    assert.are.same({ "false", 4, 4 }, { outcomes[1].outcome, outcomes[1].runs, outcomes[2].runs })
  end)

  it("takes a deadlock at any time as one outcome, and an error as another", function()
    local outcomes = keyon.explore({ us = { from = 0, to = 9 } }, function(setting)
      local machine, threads = keyon.machine(), {}
      assert(setting.us ~= 7, "seven")
      for index = 1, 2 do
        threads[index] = machine:thread("t", { start = setting.us }, function()
          threads[3 - index]:join()
        end)
      end
      machine:run()
    end, QUIET)
    assert.are.same({ "deadlock", 9 }, { outcomes[1].outcome, outcomes[1].runs })
    support.contains(outcomes[1].message, 'waits for thread "t" to end')
    assert.are.same({ us = 7 }, outcomes[2].setting)
  end)

  it("prints each outcome on one short line", function()
    local folder <close> = support.scratch()
    local script = 'require("keyon").explore({}, function() return ("a\\n\\27"):rep(500) end)'
    local printed = support.keyon("run", folder:write("a.lua", script)).stdout
    support.contains(printed, "  " .. ("a "):rep(100) .. "...\n        1  in all")
  end)

  it("refuses bad and huge ranges", function()
    local huge = { from = 1, to = 1e5 }
    for text, ranges in pairs({
      ["rising range"] = { x = { from = 2, to = 1 } },
      ['no setting "stp"'] = { x = { from = 1, to = 9, stp = 2 } },
      ["needs a name"] = { { 1, 2 } },
      ["more than the limit"] = { x = huge, y = huge },
    }) do
      support.contains(select(2, pcall(keyon.explore, ranges, print)), text)
    end
  end)
end)

describe("a timeline", function()
  local NAME = '<a & "b">\n\xff'

  -- A hog makes the music late, and the effects are refused five times.
  local function record()
    local machine = keyon.machine(QUIET)
    local timeline = machine:timeline()
    local audio = machine:add("psp_sceaudio")
    local buffer = machine:buffer(4096)
    audio:sceAudioChReserve(3, 256, 0)
    machine:thread("music", { priority = 20 }, function()
      for _ = 1, 3 do
        audio:sceAudioOutputBlocking(3, U, buffer)
      end
    end)
    machine:thread(NAME, { priority = 30 }, function()
      for _ = 1, 5 do
        audio:sceAudioOutput(3, U, buffer)
      end
      machine:burn(7000)
    end)
    machine:thread("hog", { priority = 10, start = 6000 }, function()
      machine:burn(10000)
    end)
    machine:run()
    return timeline
  end

  it("is a table in which repeats are folded", function()
    local text = tostring(record()):gsub(" +", " ")
    for _, row in ipairs({
      "112.0 music sceAudioOutputBlocking(3, 32768, 0x08800000) waits for channel 3",
      "sceAudioOutput(3, 32768, 0x08800000) = 0x80260002, refused\n ... the last row 4 more times",
      '4355.7 channel 3 finish\n 4355.7 <a & "b"> \xff is preempted',
      "4355.7 music sceAudioOutputBlocking returns = 256\n 4355.7 channel 3 play",
      '6002.0 <a & "b"> \xff is preempted',
      "16002.0 channel 3 ! underrun: frames 193, duration 4390 us",
    }) do
      support.contains(text, row)
    end
  end)

  it("shows only its window", function()
    local text = record():table({ from = 6000, to = 7000 })
    assert.are.equal(1, select(2, text:gsub("\n", "")))
    assert.is_nil(record():svg({ to = 9000 }):find("channel 3: underrun"))
  end)

  it("shows all of a bar that reaches into its window", function()
    local picture = record():svg({ from = 12000, to = 13000 })
    support.contains(picture, "<title>running, 6002.0 to 16002.0 us")
    support.contains(picture, "<title>fault, 11612.0 to 16002.0 us")
    assert.is_nil(picture:find("<title>parked"))
  end)

  it("refuses a window that is not two times", function()
    local timeline = record()
    for _, window in ipairs({ 5, { start = 1 }, { to = "1" }, { to = math.huge }, { to = 0 / 0 } }) do
      support.contains(select(2, pcall(timeline.svg, timeline, window)), "takes `from` and `to`")
    end
  end)

  it("ends the bar of a buffer that a null one-shot stops", function()
    local machine = keyon.machine(QUIET)
    local audio, timeline = machine:add("psp_sceaudio"), machine:timeline()
    audio:sceAudioOneshotOutput(5, 1000, 0, U, U, machine:buffer(4000))
    audio:sceAudioOneshotOutput(5, 1000, 0, U, U, nil)
    machine:burn(5000)
    support.contains(timeline:svg(), "<title>playing, 0.0 to 110.0 us")
  end)

  it("lists its diagnostics", function()
    local faults = record():diagnostics()
    assert.are.same({ 1, "underrun", 3 }, { #faults, faults[1].name, faults[1].unit })
  end)

  it("is a picture in which names stay text", function()
    local picture = record():svg()
    for _, part in ipairs({
      ">&lt;a &amp; &quot;b&quot;&gt; \u{FFFD}</text>",
      ">channel 3</text>",
      "<title>running, 6002.0 to 16002.0 us",
      "<title>ready, 10160.7 to 16002.0 us",
      "<title>parked, 112.0 to 4355.7 us",
      ">underrun</text>",
    }) do
      support.contains(picture, part)
    end
  end)

  it("is a Chrome trace whose slices do not overlap", function()
    local text = record():json()
    assert.is_truthy(utf8.len(text))
    local names, ends, running, refusals = {}, {}, 0, 0
    for _, event in ipairs(json.decode(text).traceEvents) do
      if event.name == "thread_name" then
        names[event.tid] = event.args.name
      elseif event.ph == "X" then
        assert.is_true(event.ts >= (ends[event.tid] or 0) - 1e-6)
        ends[event.tid] = event.ts + event.dur
        running = running + (event.name == "running" and event.dur or 0)
      elseif event.cat == "refusal" and names[event.tid] == "channel 3" then
        refusals = refusals + 1
      end
    end
    assert.are.equal(5, refusals)
    assert.is_near(10000 + 7000 + 5 * 2 + 110 + 2 + 110, running, 0.01)
  end)

  it("is saved in the form that the name asks for", function()
    local folder <close> = support.scratch()
    local timeline = record()
    assert(timeline:save(folder.path .. "/run.JSON"))
    assert.are.equal(timeline:json(), support.read(folder.path .. "/run.JSON"))
    support.contains(select(2, pcall(timeline.save, timeline, "run.png")), ".svg, .json or .txt")
  end)

  it("works for an empty run, and for a chip with no threads", function()
    local machine = keyon.machine()
    local timeline = machine:timeline()
    support.contains(timeline:svg(), "</svg>")
    assert.are.same({}, json.decode(timeline:json()).traceEvents)
    local spu = machine:add("psx_spu")
    spu:write16(0x1f801daa, 0xc000)
    spu:write16(0x1f801d88, 4)
    spu:run(100)
    support.contains(timeline:table(), "voice 2  key_on")
    support.contains(timeline:svg(), ">voice 2</text>")
  end)
end)
