local h = require("harness")
local audio, buf, V = h.audio, h.buf, 0x7fff

h.run(function()
  for _, api in ipairs(h.src_apis) do
    h.section(api.name)
    h.check("Reserve", api.reserve(audio, 4096))
    h.check("OutputBlocking", api.output(audio, V, buf))
    h.check("Length to 64", audio:sceAudioOutput2ChangeLength(64))
    h.check("Rest", audio:sceAudioOutput2GetRestSample())
    h.delay(1000)
    h.check("Length to 64 (after 1ms)", audio:sceAudioOutput2ChangeLength(64))
    h.delay(3000)
    local changed = audio:sceAudioOutput2ChangeLength(64)
    local rest = audio:sceAudioOutput2GetRestSample()
    h.marked("  Length to 64 (after 4ms): %08x, rest %08x", changed, rest)
    while api.release(audio) ~= 0 do
      h.delay(500)
    end
    h.marked("  Released")
    h.check("Not reserved", audio:sceAudioOutput2ChangeLength(64))
  end
end)
