-- Two threads write to one PSP output. The console has no queue, so the movie keeps its full rate.
local machine = require("keyon").machine()
local audio = machine:add("psp_sceaudio")
local take, timeline = machine:capture(audio), machine:timeline()
local tone = string.pack("<hh", 4000, 4000):rep(64) .. string.pack("<hh", -4000, -4000):rep(64)
local frames = machine:buffer(tone:rep(8))
audio:sceAudioOutput2Reserve(1024)

local function feed(thread)
  local refused = 0
  for _ = 1, 16 do
    if audio:sceAudioOutput2OutputBlocking(0x8000, frames) == 0x80260002 then
      refused = refused + 1
      audio:sceKernelDelayThread(20000)
    end
  end
  print(("%-7s %2d played, %2d refused"):format(thread.name, 16 - refused, refused))
end
machine:thread("movie", { priority = 0x12 }, feed)
machine:thread("effects", { priority = 0x14 }, feed)
machine:run()
print(("%.0f ms for 16 buffers of 23.2 ms"):format(machine:now() / 1000))
assert(take:save("contention.wav"))
assert(timeline:save("contention.svg"))
