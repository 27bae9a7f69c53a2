local h = require("harness")
local audio, buf = h.audio, h.buf

local function pair(label, method, ...)
  local state = audio:sceKernelCpuSuspendIntr()
  h.unprobed(label .. " - interrupts disabled", method(audio, ...))
  audio:sceKernelCpuResumeIntr(state)
  state = audio:sceKernelSuspendDispatchThread()
  h.unprobed(label .. " - dispatch disabled", method(audio, ...))
  audio:sceKernelResumeDispatchThread(state)
end

local function in_vblank()
  local name = "sceAudioOutputBlocking - "
  h.unprobed(name .. "invalid channel", audio:sceAudioOutputBlocking(1, 0, buf))
  h.unprobed(name .. "valid channel - 64", audio:sceAudioOutputBlocking(0, 0, buf))
  name = "sceAudioSRCOutputBlocking - "
  h.unprobed(name .. "valid channel - 64", audio:sceAudioSRCOutputBlocking(0, buf))
end

h.run(function()
  audio:sceAudioChReserve(0, 64, 0)
  h.section("sceAudioOutputBlocking:")
  pair("Invalid channel", audio.sceAudioOutputBlocking, 1, 0, buf)
  pair("Valid channel - 64", audio.sceAudioOutputBlocking, 0, 0, buf)
  audio:sceAudioSetChannelDataLen(0, 128)
  pair("Valid channel - 128", audio.sceAudioOutputBlocking, 0, 0, buf)
  audio:sceAudioChRelease(0)

  audio:sceAudioSRCChReserve(64, 44100, 2)
  h.section("sceAudioSRCOutputBlocking:")
  pair("Valid channel - 64", audio.sceAudioSRCOutputBlocking, 0, buf)
  audio:sceAudioSRCOutputBlocking(0, nil)
  audio:sceAudioSRCChRelease()
  audio:sceAudioSRCChReserve(128, 44100, 2)
  pair("Valid channel - 128", audio.sceAudioSRCOutputBlocking, 0, buf)
  audio:sceAudioSRCChRelease()

  h.plain("")
  h.delay(100000)
  audio:sceAudioChReserve(0, 64, 0)
  audio:sceAudioSRCChReserve(64, 44100, 2)
  h.machine:interrupt(in_vblank)
end)
