local h = require("harness")
local audio, buf, U = h.audio, h.buf, 0x8000

local function reserve()
  return audio:sceVaudioChReserve(2048, 44100, 2)
end

local function timed_release()
  local result, us = h.timed(audio.sceVaudioChRelease)
  h.plain("  release: %08x (%s)", result, h.wait_class(us, 2048))
end

h.run(function()
  h.section("Release without reserving")
  h.show("release", audio:sceVaudioChRelease())

  h.section("Release with nothing playing")
  h.show("reserve", reserve())
  timed_release()

  h.section("Release with a buffer still playing")
  h.show("reserve", reserve())
  h.show("output", audio:sceVaudioOutputBlocking(U, buf))
  h.plain("  rest before release: %04x", audio:sceAudioOutput2GetRestSample())
  timed_release()
  h.show("rest after release", audio:sceAudioOutput2GetRestSample())
  h.show("release again", audio:sceVaudioChRelease())

  h.section("Shared with Output2")
  h.show("output2 reserve", audio:sceAudioOutput2Reserve(2048))
  h.show("vaudio reserve", reserve())
  h.show("output2 release", audio:sceAudioOutput2Release())
  h.show("vaudio reserve after", reserve())
  h.show("output", audio:sceVaudioOutputBlocking(U, buf))
  h.show("vaudio release", audio:sceVaudioChRelease())
end)
