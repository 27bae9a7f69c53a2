-- Prints as the test programs of hrydgard/pspautotests do on a console, and takes as long over it.
-- Each other file here makes the calls of one of those programs: `keyon run FILE` prints its text.
local keyon = require("keyon")

local machine = keyon.machine({ quiet = true })
local audio = machine:add("psp_sceaudio")
local harness = { machine = machine, audio = audio, buf = machine:buffer(4 << 20) }

local MAIN_PRIORITY, MARKED_LINE_US, SECTION_US = 0x20, 15, 2000

-- A probe thread of the main thread's priority shows whether that has slept since the last marker.
local marker, probe, has_printed = "x", nil, false

function harness.plain(format, ...)
  print(format:format(...))
  has_printed = true
end

function harness.marked(format, ...)
  harness.plain("[%s] " .. format, marker, ...)
  if probe then
    probe:terminate()
  end
  marker = "x"
  probe = machine:thread("probe", { priority = MAIN_PRIORITY }, function()
    marker = "r"
  end)
  machine:burn(MARKED_LINE_US)
end

-- For contexts in which the probe cannot be restarted.
function harness.unprobed(label, result)
  harness.plain("[%s]   %s: %08x", marker, label, result)
  probe:terminate()
  marker = "?"
  machine:burn(MARKED_LINE_US)
end

function harness.section(title)
  if has_printed then
    print()
    machine:burn(SECTION_US)
  end
  marker = "x"
  harness.marked("%s", title)
end

-- The usual plain and marked lines.
function harness.show(label, result)
  harness.plain("  %s: %08x", label, result)
end

function harness.check(label, result)
  harness.marked("  %s: %08x", label, result)
end

function harness.signed(value)
  return (value + 0x80000000) % 0x100000000 - 0x80000000
end

function harness.delay(us)
  audio:sceKernelDelayThread(us)
end

function harness.clock()
  return audio:sceKernelGetSystemTimeWide()
end

-- The result of a call, and the microseconds that it took.
function harness.timed(method, ...)
  local start = harness.clock()
  local result = method(audio, ...)
  return result, harness.clock() - start
end

-- The first name whose limit is above the value, from a list of name, limit, name, ..., name.
function harness.classify(value, classes)
  local index = 1
  while classes[index + 1] and value >= classes[index + 1] do
    index = index + 2
  end
  return classes[index]
end

function harness.wait_class(us, frames)
  local percent = us * 100 // (frames * 1000000 // 44100)
  return harness.classify(percent, { "no wait", 25, "one buffer", 150, "longer" })
end

-- Makes a call in a more urgent thread.
function harness.spawn(method, ...)
  local helper, arguments = { done = 0 }, table.pack(...)
  machine:thread("helper", { priority = MAIN_PRIORITY - 1 }, function()
    helper.result = method(audio, table.unpack(arguments, 1, arguments.n))
    helper.done = 1
  end)
  return helper
end

function harness.join(helper)
  while helper.done == 0 do
    harness.delay(1000)
  end
  return helper.result
end

-- Watches a channel's rest length fall. Returns a description, and the last value.
function harness.count_steps(channel)
  local first = audio:sceAudioGetChannelRestLen(channel)
  local start, rest, steps, size, uneven = harness.clock(), first, 0, 0, 0
  while rest ~= 0 and harness.clock() - start < 500000 do
    local drop = rest - audio:sceAudioGetChannelRestLen(channel)
    if drop ~= 0 then
      steps, rest = steps + 1, rest - drop
      size = steps == 1 and drop or size
      uneven = uneven + (drop == size and 0 or 1)
    end
  end
  return ("first=%04x steps=%d of %d, uneven=%d"):format(first, steps, size, uneven), rest
end

-- The two sets of names for the SRC channel's calls.
harness.src_apis = {
  {
    name = "Output2",
    reserve = audio.sceAudioOutput2Reserve,
    output = audio.sceAudioOutput2OutputBlocking,
    release = audio.sceAudioOutput2Release,
  },
  {
    name = "SRC",
    reserve = function(_, frames, rate)
      return audio:sceAudioSRCChReserve(frames, rate or 44100, 2)
    end,
    output = audio.sceAudioSRCOutputBlocking,
    release = audio.sceAudioSRCChRelease,
  },
}

function harness.run(main)
  machine:thread("main", { priority = MAIN_PRIORITY }, main)
  machine:run()
end

return harness
