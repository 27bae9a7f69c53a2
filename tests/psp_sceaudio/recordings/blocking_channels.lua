local h = require("harness")
local audio, buf, V = h.audio, h.buf, 0x7fff

local function compare_automatic(label, channel)
  local picked = audio:sceAudioChReserve(-1, 2048, 0)
  h.plain("  %s: %s", label, picked == channel and "same channel" or "a different one")
  return audio:sceAudioChRelease(picked)
end

local function draining()
  h.section("Reserving around a draining channel")
  local a = audio:sceAudioChReserve(-1, 2048, 0)
  h.show("first reserve", a)
  h.show("output", audio:sceAudioOutputBlocking(a, V, buf))
  h.show("release while playing", audio:sceAudioChRelease(a))
  h.show("release that one", compare_automatic("next automatic reserve", a))
  h.show("explicit reserve of it", audio:sceAudioChReserve(a, 2048, 0))
  h.show("output to it", audio:sceAudioOutput(a, V, buf))
  h.show("release", audio:sceAudioChRelease(a))
  h.delay(200000)
  h.show("release", compare_automatic("automatic reserve once drained", a))
  h.delay(100000)
end

local function joining()
  h.section("Second channel joining a running mixer")
  local a, b = audio:sceAudioChReserve(-1, 2048, 0), audio:sceAudioChReserve(-1, 2048, 0)
  h.plain("  reserved two: %s", h.signed(a) >= 0 and h.signed(b) >= 0 and a ~= b and "yes" or "no")
  for _, channel in ipairs({ a, b }) do
    audio:sceAudioOutputBlocking(channel, V, buf)
    local state = audio:sceAudioGetChannelRestLen(channel) < 2048 and "a block already gone"
      or "untouched"
    h.plain("  %s channel after its output: %s", channel == a and "first" or "second", state)
  end
  h.delay(200000)
  h.plain("  release: %08x %08x", audio:sceAudioChRelease(a), audio:sceAudioChRelease(b))
end

local function mono()
  h.section("Mono")
  local c = audio:sceAudioChReserve(-1, 2048, 0x10)
  h.show("reserve", c)
  h.show("output", audio:sceAudioOutputBlocking(c, V, buf))
  local steps, us = h.timed(function()
    return h.count_steps(c)
  end)
  h.plain("  %s", steps)
  local classes = { "some other time", 81, "about one buffer", 120, "some other time" }
  h.plain("  drained in %s", h.classify(us * 100 // 46439, classes))
  h.delay(100000)
  h.show("release", audio:sceAudioChRelease(c))
end

h.run(function()
  draining()
  joining()
  mono()
  h.section("Panned blocking, low and high channels")
  local classes = { "under 10us", 10, "10-100us", 100, "100us-1ms", 1000, "over 1ms" }
  for _, c in ipairs({ 0, 4, 5, 6, 7 }) do
    audio:sceAudioChReserve(c, 2048, 0)
    local result, us = h.timed(audio.sceAudioOutputPannedBlocking, c, V, V, buf)
    h.plain("  channel %d: %08x (%s)", c, result, h.classify(us, classes))
    h.delay(100000)
    audio:sceAudioChRelease(c)
  end
end)
