local h = require("harness")
local audio, buf, V = h.audio, h.buf, 0x7fff

local function on_channel(frames, steps)
  local c = audio:sceAudioChReserve(-1, frames, 0)
  steps(c)
  h.show("release", audio:sceAudioChRelease(c))
end

local function release()
  h.section("sceAudioChRelease")
  h.show("never reserved", audio:sceAudioChRelease(3))
  h.show("bad channel", audio:sceAudioChRelease(8))
  local c = audio:sceAudioChReserve(-1, 1024, 0)
  h.show("reserved", audio:sceAudioChRelease(c))
  h.show("released twice", audio:sceAudioChRelease(c))
  c = audio:sceAudioChReserve(-1, 1024, 0)
  audio:sceAudioOutputBlocking(c, V, buf)
  h.show("while playing", audio:sceAudioChRelease(c))
  h.delay(100000)
end

local function settings()
  h.section("sceAudioChangeChannelConfig")
  h.show("not reserved", audio:sceAudioChangeChannelConfig(3, 0))
  h.show("bad channel", audio:sceAudioChangeChannelConfig(8, 0))
  on_channel(1024, function(c)
    for _, format in ipairs({ -1, 0, 1, 2, 4, 8, 15, 16, 17, 32 }) do
      h.show("format " .. format, audio:sceAudioChangeChannelConfig(c, format))
    end
  end)

  h.section("sceAudioChangeChannelVolume")
  h.show("not reserved", audio:sceAudioChangeChannelVolume(3, 0x4000, 0x4000))
  h.show("bad channel", audio:sceAudioChangeChannelVolume(8, 0x4000, 0x4000))
  on_channel(1024, function(c)
    h.show("too loud left", audio:sceAudioChangeChannelVolume(c, 0x10000, 0x4000))
    h.show("too loud right", audio:sceAudioChangeChannelVolume(c, 0x4000, 0x10000))
    h.show("negative left", audio:sceAudioChangeChannelVolume(c, -1, 0x4000))
    h.show("max", audio:sceAudioChangeChannelVolume(c, 0xffff, 0xffff))
  end)
end

local function lengths()
  h.section("sceAudioSetChannelDataLen")
  h.show("not reserved", audio:sceAudioSetChannelDataLen(3, 1024))
  h.show("not reserved, bad len", audio:sceAudioSetChannelDataLen(3, 1000))
  h.show("bad channel", audio:sceAudioSetChannelDataLen(8, 1024))
  on_channel(1024, function(c)
    for _, frames in ipairs({ -64, 0, 1, 63, 64, 1024, 65472, 65536 }) do
      h.show("len " .. frames, audio:sceAudioSetChannelDataLen(c, frames))
    end
  end)

  h.section("sceAudioOutput2ChangeLength")
  h.show("not reserved", audio:sceAudioOutput2ChangeLength(1024))
  h.show("not reserved, bad len", audio:sceAudioOutput2ChangeLength(0))
  h.show("reserve", audio:sceAudioOutput2Reserve(1024))
  for _, frames in ipairs({ -64, 0, 16, 17, 64, 1000, 4111, 4112, 65536 }) do
    h.show("len " .. frames, audio:sceAudioOutput2ChangeLength(frames))
  end
  h.show("release", audio:sceAudioOutput2Release())
end

h.run(function()
  release()
  settings()
  lengths()
  h.section("Output volume limits")
  on_channel(64, function(c)
    h.show("output 0x10000", audio:sceAudioOutput(c, 0x10000, buf))
    h.show("output -1", audio:sceAudioOutput(c, -1, buf))
    h.show("panned 0x10000/0", audio:sceAudioOutputPanned(c, 0x10000, 0, buf))
    h.show("panned -1/0", audio:sceAudioOutputPanned(c, -1, 0, buf))
    h.show("blocking -1", audio:sceAudioOutputBlocking(c, -1, buf))
    h.delay(50000)
    h.show("panned blocking -1/0", audio:sceAudioOutputPannedBlocking(c, -1, 0, buf))
    h.delay(50000)
  end)
  h.show("output2 reserve", audio:sceAudioOutput2Reserve(64))
  h.show("output2 0xFFFFF", audio:sceAudioOutput2OutputBlocking(0xfffff, buf))
  h.show("output2 0x100000", audio:sceAudioOutput2OutputBlocking(0x100000, buf))
  h.delay(50000)
  h.show("output2 release", audio:sceAudioOutput2Release())
end)
