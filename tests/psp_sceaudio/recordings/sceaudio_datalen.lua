local h = require("harness")
local audio = h.audio

local COUNTS = { -1, 0, 1, 32, 64, 96, 256, 1024, 4111, 4112, 65472, 65536 }

h.run(function()
  local c = audio:sceAudioChReserve(-1, 4096, 0)
  h.section("sceAudioSetChannelDataLen:")
  h.check("Normal", audio:sceAudioSetChannelDataLen(c, 4096))
  h.check("Bad channel", audio:sceAudioSetChannelDataLen(-1, 4096))
  h.check("Unreseved channel", audio:sceAudioSetChannelDataLen(5, 4096)) -- sic
  for _, frames in ipairs(COUNTS) do
    h.check(frames .. " samples", audio:sceAudioSetChannelDataLen(c, frames))
  end

  h.section("sceAudioOutput2ChangeLength:")
  h.check("Reserve", audio:sceAudioOutput2Reserve(1024))
  for _, frames in ipairs(COUNTS) do
    h.check(frames .. " samples", audio:sceAudioOutput2ChangeLength(frames))
  end
  h.check("Release", audio:sceAudioOutput2Release())
end)
