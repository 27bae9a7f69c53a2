local h = require("harness")
local audio, buf, V = h.audio, h.buf, 0x7fff

local function rests(c)
  return audio:sceAudioGetChannelRestLen(c), audio:sceAudioGetChannelRestLength(c)
end

local function both(label, c)
  h.plain("  %-24s len=%08x length=%08x", label, rests(c))
end

h.run(function()
  h.section("Channel rest length")
  both("not reserved", 3)
  local c = audio:sceAudioChReserve(-1, 1024, 0)
  both("reserved, idle", c)
  audio:sceAudioOutputBlocking(c, V, buf)
  both("playing", c)
  h.delay(50000)
  both("drained", c)
  audio:sceAudioOutputBlocking(c, V, nil)
  both("after null output", c)
  audio:sceAudioOutputBlocking(c, V, buf)
  local helper = h.spawn(audio.sceAudioOutputBlocking, c, V, buf)
  local len, length = rests(c)
  local format = "  %-24s len>1024=%d length>1024=%d"
  h.plain(format, "one thread waiting", len > 1024 and 1 or 0, length > 1024 and 1 or 0)
  h.join(helper)
  h.delay(100000)
  h.show("release", audio:sceAudioChRelease(c))
  both("channel 8", 8)

  h.section("Output2 rest sample")
  h.show("not reserved", audio:sceAudioOutput2GetRestSample())
  h.show("reserve", audio:sceAudioOutput2Reserve(1024))
  h.show("reserved, idle", audio:sceAudioOutput2GetRestSample())
  audio:sceAudioOutput2OutputBlocking(V, buf)
  h.show("one buffer", audio:sceAudioOutput2GetRestSample())
  h.show("changeLength 64", audio:sceAudioOutput2ChangeLength(64))
  h.show("after changeLength", audio:sceAudioOutput2GetRestSample())
  h.delay(200000)
  h.show("release", audio:sceAudioOutput2Release())
end)
