local h = require("harness")
local audio, buf = h.audio, h.buf

local RATES = { -1, 0, 1, 8000, 11025, 12000, 16000, 22050, 24000, 32000, 48000, 44100 }
-- stylua: ignore
local COUNTS = {
  -64, -1, 0, 1, 63, 64, 65, 128, 160, 0xffc0, 0x10000, 0x100000, 0x100001, 0x1000000, 0x7fffffc0,
}

local function try(label, frames, rate, buffer)
  local result = audio:sceAudioInput(frames, rate, buffer)
  h.show(label, result)
  if h.signed(result) < 0 then
    return
  end
  h.delay(frames * 1000000 // rate + 20000)
  for _ = 1, 200 do
    if audio:sceAudioPollInputEnd() == 0 then
      return
    end
    h.delay(10000)
  end
  h.plain("  The capture does not end")
end

local function try_list()
  try("Rate 0", 64, 0, buf)
  try("Rate 0, NULL buf", 64, 0, nil)
  try("NULL buf", 64, 44100, nil)
  for _, rate in ipairs(RATES) do
    try("Rate " .. rate, 64, rate, buf)
  end
  for _, frames in ipairs(COUNTS) do
    try(frames .. " samples at 0 Hz", frames, 0, buf)
  end
  for _, frames in ipairs({ 64, 0xffc0, 0x10000 }) do
    try(frames .. " samples at 44100 Hz", frames, 44100, buf)
  end
end

h.run(function()
  h.section("Before init:")
  try_list()
  h.section("sceAudioInputInit:")
  h.check("Init", audio:sceAudioInputInit(0, 0, 0))
  try_list()
  h.section("sceAudioInputBlocking:")
  h.check("Rate 0", audio:sceAudioInputBlocking(64, 0, buf))
  h.check("0 samples", audio:sceAudioInputBlocking(0, 0, buf))
  h.check("64 samples at 44100 Hz", audio:sceAudioInputBlocking(64, 44100, buf))
end)
