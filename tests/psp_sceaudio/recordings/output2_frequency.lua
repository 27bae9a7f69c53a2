local h = require("harness")
local audio, buf, V = h.audio, h.buf, 0x7fff

local function duration_us(rate)
  return 2048000000 // (rate == 0 and 44100 or rate)
end

local function time_buffer(label, rate)
  h.check(label .. " Reserve", audio:sceAudioSRCChReserve(2048, rate, 2))
  h.check(label .. " OutputBlocking", audio:sceAudioSRCOutputBlocking(V, buf))
  local start = h.clock()
  repeat
    local ended = audio:sceAudioOutput2GetRestSample() == 0
  until ended or h.clock() > start + 1000000
  h.marked("  %s: %dXXX / %d", label, (h.clock() - start) // 1000, duration_us(rate))
  h.check(label .. " Release", audio:sceAudioSRCChRelease())
end

local function time_both()
  local start, channel_us, src_us = h.clock(), nil, nil
  repeat
    local us = h.clock() - start
    if audio:sceAudioGetChannelRestLen(0) == 0 then
      channel_us = channel_us or us
    end
    if audio:sceAudioOutput2GetRestSample() == 0 then
      src_us = src_us or us
    end
  until channel_us and src_us or us > 1000000
  return src_us // 1000, channel_us // 1000, duration_us(48000), duration_us(44100)
end

local function check_two(label, first, second)
  h.marked("  48kHz %s: %08x %08x", label, first, second)
end

h.run(function()
  h.section("SRC")
  time_buffer("22.05kHz", 22050)
  time_buffer("36kHz", 36000)
  time_buffer("44.1kHz", 44100)
  time_buffer("48kHz", 48000)
  time_buffer("Zero", 0)

  h.section("Multi-channel")
  check_two(
    "Reserve",
    audio:sceAudioChReserve(0, 2112, 0),
    audio:sceAudioSRCChReserve(2048, 48000, 2)
  )
  local mixed = audio:sceAudioOutputBlocking(0, V, buf)
  check_two("OutputBlocking", mixed, audio:sceAudioSRCOutputBlocking(V, buf))
  h.marked("  48kHz: src=%dXXX, ch=%dXXX / f=%d, 44.1=%d", time_both())
  check_two("Release", audio:sceAudioSRCChRelease(), audio:sceAudioChRelease(0))
end)
