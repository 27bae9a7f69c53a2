-- Finds a race on the PSP's SRC channel: a buffer that comes just after the last one has ended is
-- accepted, and never played.
local keyon = require("keyon")

local ranges = { frames = { 256, 1024 }, pause_us = { from = 0, to = 30000, step = 10 } }

keyon.explore(ranges, function(setting)
  local machine = keyon.machine()
  local audio = machine:add("psp_sceaudio")
  local take = machine:capture(audio, "src")
  local buffer = machine:buffer(setting.frames * 4)
  machine:thread("music", { priority = 0x12 }, function()
    audio:sceAudioOutput2Reserve(setting.frames)
    audio:sceAudioOutput2OutputBlocking(0x8000, buffer)
    audio:sceKernelDelayThread(setting.pause_us)
    audio:sceAudioOutput2OutputBlocking(0x8000, buffer)
  end)
  machine:run()
  local fault = (machine:warnings()[1] or ""):match(": ([%w_]+),")
  return { played = take:frames() // setting.frames, fault = fault }
end)
