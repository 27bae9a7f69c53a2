local h = require("harness")
local audio, buf, V = h.audio, h.buf, 0x7fff

local function round(rest, ...)
  for index = 0, 5 do
    local result, us = h.timed(...)
    h.plain("  [%d] ret=%08x %s rest=%04x", index, result, h.wait_class(us, 1024), rest(audio))
  end
end

local function on_channel(title, pause_us, steps)
  local c = audio:sceAudioChReserve(-1, 1024, 0)
  h.plain("%s 1024 samples: reserve=%08x", title, c)
  steps(c)
  h.delay(pause_us)
  h.plain("  release=%08x", audio:sceAudioChRelease(c))
end

h.run(function()
  for _, api in ipairs(h.src_apis) do
    local rate = api.name == "SRC" and " @44100" or ""
    h.plain("%s 1024 samples%s: reserve=%08x", api.name, rate, api.reserve(audio, 1024))
    round(audio.sceAudioOutput2GetRestSample, api.output, V, buf)
    h.delay(200000)
    h.plain("  release=%08x", api.release(audio))
  end
  on_channel("Channel", 200000, function(c)
    local function rest()
      return audio:sceAudioGetChannelRestLen(c)
    end
    round(rest, audio.sceAudioOutputBlocking, c, V, buf)
  end)
  on_channel("Channel (non-blocking)", 200000, function(c)
    for index = 0, 5 do
      h.plain("  [%d] ret=%08x", index, audio:sceAudioOutput(c, V, buf))
    end
  end)
  on_channel("Rest steps,", 100000, function(c)
    audio:sceAudioOutputBlocking(c, V, buf)
    h.plain("  %s, ended at %04x", h.count_steps(c))
  end)
end)
