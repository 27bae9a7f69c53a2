local h = require("harness")
local audio, buf, V = h.audio, h.buf, 0x7fff

local function show_timed(label, ...)
  local result, us = h.timed(...)
  h.plain("  %s: %08x (%s)", label, result, us < 5000 and "fast" or "waited")
end

local function park_helper(...)
  local helper = h.spawn(...)
  h.plain("  helper parked: done=%d", helper.done)
  return helper
end

h.run(function()
  h.section("Channel, second thread arrives while the first waits")
  local c = audio:sceAudioChReserve(-1, 2048, 0)
  h.show("reserve", c)
  h.show("first output", audio:sceAudioOutputBlocking(c, V, buf))
  local helper = park_helper(audio.sceAudioOutputBlocking, c, V, buf)
  show_timed("second blocking output", audio.sceAudioOutputBlocking, c, V, buf)
  show_timed("non-blocking output", audio.sceAudioOutput, c, V, buf)
  h.show("release", audio:sceAudioChRelease(c))
  h.show("setDataLen", audio:sceAudioSetChannelDataLen(c, 1024))
  h.show("changeConfig", audio:sceAudioChangeChannelConfig(c, 0x10))
  h.show("changeVolume", audio:sceAudioChangeChannelVolume(c, 0x4000, 0x4000))
  local more = audio:sceAudioGetChannelRestLen(c) > 2048
  h.plain("  restLen with one waiting: %s", more and "more than one buffer" or "one buffer or less")
  h.show("helper result", h.join(helper))
  h.delay(200000)
  h.show("release when idle", audio:sceAudioChRelease(c))

  h.section("Output2, third buffer with no slot free")
  h.show("reserve", audio:sceAudioOutput2Reserve(2048))
  h.show("first output", audio:sceAudioOutput2OutputBlocking(V, buf))
  helper = park_helper(audio.sceAudioOutput2OutputBlocking, V, buf)
  show_timed("third output", audio.sceAudioOutput2OutputBlocking, V, buf)
  h.show("helper result", h.join(helper))
  h.delay(200000)
  h.show("release", audio:sceAudioOutput2Release())

  h.section("Null pointer drains")
  c = audio:sceAudioChReserve(-1, 1024, 0)
  h.show("reserve", c)
  h.show("drain when idle", audio:sceAudioOutputBlocking(c, V, nil))
  h.show("output", audio:sceAudioOutputBlocking(c, V, buf))
  show_timed("drain when busy", audio.sceAudioOutputBlocking, c, V, nil)
  h.plain("  restLen after drain: %04x", audio:sceAudioGetChannelRestLen(c))
  h.plain("  release: %08x", audio:sceAudioChRelease(c))
end)
