local h = require("harness")
local audio, buf, U = h.audio, h.buf, 0x8000

-- stylua: ignore
local VOLUMES = {
  -256, -2, -1, 0, 1, 2, 256, 0xfffe, 0xffff, 0x10000, 0x10001, 0xffffe, 0xfffff,
  0x100000, 0x100001, -0x80000000, 0x7fffffff,
}
-- stylua: ignore
local DURATIONS = {
  "very little time", 1000,
  "less than 85ms", 85000,
  "about the right time for 48kHz", 86000,
  "less than 90ms", 90000,
  "less than 92ms", 92000,
  "about the right time for 44.1kHz", 93000,
  "less than 98ms", 98000,
  "a long time",
}

-- The output after the delay loop races the mixer's stop. Of four alike on the console, the last
-- came just too late. A stall of this length stands in for that jitter.
local JITTER_US = 200

local function line(label, result)
  h.marked("%s: %08x", label, result)
end

local function set_up(channel, frames)
  local c = audio:sceAudioChReserve(channel, frames, 0)
  audio:sceAudioSetChannelDataLen(c, frames)
  audio:sceAudioChangeChannelVolume(c, U, U)
  return c
end

local function mixer_arguments()
  local c = set_up(-1, 256)
  h.section("sceAudioOutput:")
  line("Normal", audio:sceAudioOutput(c, U, buf))
  line("Twice", audio:sceAudioOutput(c, U, buf))
  line("Blocking", audio:sceAudioOutputBlocking(c, U, buf))
  line("Bad channel (blocking)", audio:sceAudioOutputBlocking(-1, U, buf))
  line("Unreserved channel (blocking)", audio:sceAudioOutputBlocking(5, U, buf))
  line("NULL data (blocking)", audio:sceAudioOutputBlocking(c, U, nil))
  line("NULL data (non blocking)", audio:sceAudioOutput(c, U, nil))

  h.section("Volumes:")
  for _, volume in ipairs(VOLUMES) do
    h.check("Non-blocking " .. volume, audio:sceAudioOutput(c, volume, nil))
    h.check("Blocking " .. volume, audio:sceAudioOutputBlocking(c, volume, nil))
  end
  h.section("Panned volumes:")
  for _, volume in ipairs(VOLUMES) do
    h.check("Non-blocking " .. volume, audio:sceAudioOutputPanned(c, volume, volume, nil))
    h.check("Blocking " .. volume, audio:sceAudioOutputPannedBlocking(c, volume, volume, nil))
  end
  audio:sceAudioChRelease(c)
end

local function src_arguments(api, ...)
  api.reserve(audio, 256, ...)
  h.section(("sceAudio%sOutputBlocking:"):format(api.name))
  line("Normal", api.output(audio, U, buf))
  line("NULL data", api.output(audio, U, nil))
  h.section("Volumes:")
  for _, volume in ipairs(VOLUMES) do
    h.check(volume, api.output(audio, volume, buf))
  end
  audio:sceAudioSRCOutputBlocking(0, nil)
  api.release(audio)
end

local function series(output, rest, stall_us)
  local function run(label, buffer)
    local result, us = h.timed(output, buffer)
    local format = "  %s: 0x%x (took %s, remaining: 0x%x samples)"
    h.marked(format, label, result, h.classify(us, DURATIONS), rest(audio))
  end
  run("first", buf)
  run("second", buf)
  local start = h.clock()
  while h.clock() - start < 94000 do
    h.delay(2000)
  end
  h.machine:burn(stall_us)
  h.marked("    after delay, before output - remaining: 0x%x samples", rest(audio))
  run("after delay", buf)
  for _ = 1, 3 do
    run("NULL", nil)
  end
end

local function mixer_series(channel, suffix, stall_us)
  local c = set_up(channel, 4160)
  local function rest()
    return audio:sceAudioGetChannelRestLength(c)
  end
  h.section("sceAudioOutputBlocking" .. suffix)
  series(function(_, buffer)
    return audio:sceAudioOutputBlocking(c, -1, buffer)
  end, rest, 0)
  h.section("sceAudioOutputPannedBlocking" .. suffix)
  series(function(_, buffer)
    return audio:sceAudioOutputPannedBlocking(c, U, U, buffer)
  end, rest, stall_us)
  audio:sceAudioChRelease(c)
end

h.run(function()
  mixer_arguments()
  src_arguments(h.src_apis[1])
  src_arguments(h.src_apis[2], 48000)
  mixer_series(-1, ":", 0)
  mixer_series(0, " channel 0:", JITTER_US)
  for _, api in ipairs(h.src_apis) do
    h.section(("sceAudio%sOutputBlocking:"):format(api.name))
    api.reserve(audio, 4096)
    series(function(_, buffer)
      return api.output(audio, U, buffer)
    end, audio.sceAudioOutput2GetRestSample, 0)
    api.release(audio)
  end
end)
