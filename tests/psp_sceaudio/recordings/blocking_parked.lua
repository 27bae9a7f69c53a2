local h = require("harness")
local audio, V = h.audio, 0x7fff

h.run(function()
  local a, b = h.machine:buffer(4096), h.machine:buffer(4096)
  local c = audio:sceAudioChReserve(-1, 1024, 0)
  h.plain("reserve: %s", h.signed(c) >= 0 and "ok" or "failed")

  local function output(label, buffer)
    audio:sceAudioOutputBlocking(c, V, buffer)
    h.plain("%s: rest %08x", label, audio:sceAudioGetChannelRestLen(c))
  end
  output("from idle", a)
  for index = 0, 5 do
    output("after waiting, " .. index, index % 2 == 0 and b or a)
  end
  for index = 0, 2 do
    output("same buffer, " .. index, a)
  end
  h.delay(100000)
  h.plain("release: %08x", audio:sceAudioChRelease(c))
end)
