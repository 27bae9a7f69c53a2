local h = require("harness")
local audio, buf, V = h.audio, h.buf, 0x7fff

local CLASSES = { "under 10us", 10, "10-30us", 30, "30-100us", 100, "over 100us" }

local function show_timed(label, ...)
  local result, us = h.timed(...)
  h.plain("  %s: %08x (%s)", label, result, h.classify(us, CLASSES))
end

local function show_contended(label, ...)
  local helper = h.spawn(...)
  show_timed(label, ...)
  h.join(helper)
  h.delay(200000)
end

h.run(function()
  h.section("Baseline")
  local start = h.clock()
  h.plain("  reading the clock twice: %s", h.classify(h.clock() - start, CLASSES))

  h.section("Output2")
  h.show("reserve", audio:sceAudioOutput2Reserve(2048))
  show_timed("first output", audio.sceAudioOutput2OutputBlocking, V, buf)
  show_contended("refused output", audio.sceAudioOutput2OutputBlocking, V, buf)
  h.show("release", audio:sceAudioOutput2Release())
  show_timed("unreserved output", audio.sceAudioOutput2OutputBlocking, V, buf)

  h.section("Channel")
  local c = audio:sceAudioChReserve(-1, 2048, 0)
  h.show("reserve", c)
  show_timed("first output", audio.sceAudioOutput, c, V, buf)
  show_timed("refused output", audio.sceAudioOutput, c, V, buf)
  show_contended("refused blocking output", audio.sceAudioOutputBlocking, c, V, buf)
  h.show("release", audio:sceAudioChRelease(c))
end)
