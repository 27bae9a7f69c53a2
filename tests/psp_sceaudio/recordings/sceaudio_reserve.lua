local h = require("harness")
local audio = h.audio

-- stylua: ignore
local COUNTS = {
  -64, -2, -1, 0, 1, 2, 3, 16, 17, 18, 32, 64, 96, 128, 256, 1024, 2048, 2049,
  4096, 4110, 4111, 4112, 65472, 65504, 65536,
}
-- stylua: ignore
local CHANNELS = {
  -9, -7, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 256, 0x10001, -0x80000000, 0x7fffffff,
}
local RATES = { 0, 8000, 11025, 12000, 16000, 22050, 24000, 32000, 48000, 64000 }

local function line(label, result)
  h.marked("%s: %08x", label, result)
end

-- Runs `steps` while every mixer channel is reserved.
local function when_full(steps)
  for channel = 0, 7 do
    audio:sceAudioChReserve(channel, 1024, 0)
  end
  steps()
  for channel = 0, 7 do
    audio:sceAudioChRelease(channel)
  end
end

local function mixer_channels()
  h.section("sceAudioChReserve:")
  line("Normal", audio:sceAudioChReserve(7, 1024, 0))
  line("Same channel twice", audio:sceAudioChReserve(7, 1024, 0))
  audio:sceAudioChRelease(7)
  when_full(function()
    line("No channels left", audio:sceAudioChReserve(-1, 1024, 0))
  end)

  h.section("Channel values:")
  for _, channel in ipairs(CHANNELS) do
    local result = audio:sceAudioChReserve(channel, 1024, 0)
    h.check(channel, result)
    audio:sceAudioChRelease(result)
  end
  h.section("Sample counts:")
  for _, frames in ipairs(COUNTS) do
    local stereo = audio:sceAudioChReserve(0, frames, 0)
    h.check(frames, stereo)
    local mono = audio:sceAudioChReserve(1, frames, 0x10)
    if mono ~= 1 and mono ~= stereo then
      h.check("Mono differs", mono)
    end
    audio:sceAudioChRelease(0)
    audio:sceAudioChRelease(1)
  end
  h.section("Formats:")
  for _, format in ipairs({ -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 16, 17, 18 }) do
    h.check(format, audio:sceAudioChReserve(0, 1024, format))
    audio:sceAudioChRelease(0)
  end
end

-- One way to the SRC channel. Its `try` takes the arguments that differ from the usual ones.
local function front(reserve, release, usual_frames)
  local api = {}
  function api.try(changed)
    changed = changed or {}
    return reserve(
      audio,
      changed.frames or usual_frames,
      changed.rate or 48000,
      changed.channels or 2
    )
  end
  function api.release()
    release(audio)
  end
  function api.basics(title)
    h.section(title)
    line("Normal", api.try())
    line("Twice", api.try())
    api.release()
    when_full(function()
      line("No channels left", api.try())
      api.release()
    end)
  end
  function api.sweep(title, argument, values)
    h.section(title)
    for _, value in ipairs(values) do
      h.check(value, api.try({ [argument] = value }))
      api.release()
    end
  end
  return api
end

local output2 = front(function(_, frames)
  return audio:sceAudioOutput2Reserve(frames)
end, audio.sceAudioOutput2Release, 1024)
local src = front(audio.sceAudioSRCChReserve, audio.sceAudioSRCChRelease, 1024)
local vaudio = front(audio.sceVaudioChReserve, audio.sceVaudioChRelease, 256)

local function against_output2(api, last)
  output2.try()
  line("Output2 channel taken", api.try())
  output2.release()
  output2.try()
  api.release()
  line("Output2 channel taken (wrong release)", api.try())
  last.release()
end

h.run(function()
  mixer_channels()

  output2.basics("sceAudioOutput2Reserve:")
  src.try()
  line("SRC channel taken", output2.try())
  src.release()
  output2.sweep("Sample counts:", "frames", COUNTS)

  src.basics("sceAudioSRCChReserve:")
  against_output2(src, output2)
  src.sweep("Sample counts:", "frames", COUNTS)
  src.sweep("Frequencies:", "rate", { -1, -48000, table.unpack(RATES) })
  src.sweep("Channel counts:", "channels", { -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8 })

  vaudio.basics("sceVaudioChReserve:")
  against_output2(vaudio, vaudio)
  vaudio.sweep("Sample counts:", "frames", COUNTS)
  vaudio.sweep("Channel counts:", "channels", { -2, -1, 0, 1, 2, 3, 5, 6, 7, 8 })
  vaudio.sweep("Frequencies:", "rate", RATES)
end)
