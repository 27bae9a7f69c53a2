local h = require("harness")
local audio, machine = h.audio, h.machine

-- A released delay stands in for each worker's mailbox.
local order

local function worker(thread)
  while not machine:delay(1000000) do
    if order.frames then
      h.check(thread.name .. " Reserve", audio:sceAudioOutput2Reserve(order.frames))
    else
      h.check(thread.name .. " Release", audio:sceAudioOutput2Release())
    end
  end
end

h.run(function()
  local first = machine:thread("[1]", { priority = 0x1a }, worker)
  local second = machine:thread("[2]", { priority = 0x1a }, worker)
  local function post(thread, frames)
    order = { frames = frames }
    thread:release_wait()
  end
  post(first, 256)
  post(second, 2048)
  post(first)
  post(second)
  post(first, 256)
  post(second)
  post(second, 2048)
  post(first)
end)
