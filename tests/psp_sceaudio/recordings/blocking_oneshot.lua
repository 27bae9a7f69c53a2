local h = require("harness")
local audio, buf, V = h.audio, h.buf, 0x7fff

local function shot(channel, frames, format)
  return audio:sceAudioOneshotOutput(channel, frames, format or 0, V, V, buf)
end

local function sweep(title, pause_us, values, try)
  h.section(title)
  for _, value in ipairs(values) do
    h.show(value, try(value))
    h.delay(5000)
  end
  h.delay(pause_us)
end

h.run(function()
  h.section("Basic")
  h.show("oneshot on channel 0", shot(0, 1024))
  h.plain("  rest right after: %04x", audio:sceAudioGetChannelRestLen(0))
  h.show("release", audio:sceAudioChRelease(0))
  h.show("reserve while playing", audio:sceAudioChReserve(0, 1024, 0))
  h.show("output while playing", audio:sceAudioOutput(0, V, buf))
  h.show("release", audio:sceAudioChRelease(0))
  h.delay(200000)
  local c = audio:sceAudioChReserve(-1, 1024, 0)
  h.show("automatic reserve after draining", c)
  h.show("release", audio:sceAudioChRelease(c))

  h.section("Automatic channel")
  h.show("oneshot on channel -1", shot(-1, 1024))
  h.delay(200000)

  h.section("On a reserved channel")
  h.show("reserve", audio:sceAudioChReserve(3, 1024, 0))
  h.show("oneshot on it", shot(3, 1024))
  h.show("release", audio:sceAudioChRelease(3))

  h.section("Twice in a row")
  h.show("first", shot(1, 2048))
  h.show("second while it plays", shot(1, 2048))
  h.delay(200000)

  sweep("Channels", 100000, { -2, -1, 0, 7, 8, 9 }, function(channel)
    return shot(channel, 64)
  end)
  sweep("Sample counts", 200000, { -64, 0, 1, 63, 64, 100, 1024, 65472, 65536 }, function(frames)
    return shot(2, frames)
  end)
  sweep("Formats", 100000, { -1, 0, 1, 2, 15, 16, 17 }, function(format)
    return shot(2, 64, format)
  end)

  h.section("Volumes")
  h.show("left 0x10000", audio:sceAudioOneshotOutput(2, 64, 0, 0x10000, V, buf))
  h.show("right 0x10000", audio:sceAudioOneshotOutput(2, 64, 0, V, 0x10000, buf))
  h.show("left -1", audio:sceAudioOneshotOutput(2, 64, 0, -1, V, buf))
  h.delay(100000)

  h.section("Null buffer")
  h.show("null", audio:sceAudioOneshotOutput(2, 64, 0, V, V, nil))
  h.delay(100000)
end)
