local h = require("harness")
local audio = h.audio

local output2, src = table.unpack(h.src_apis)

-- stylua: ignore
local COUNTS = {
  0, -1, 16, 17, 18, 2048, 2049, 4110, 4111, 4112, 8222,
  0x8000100f, 0x4000100f, 0x80000010, 0x80000011,
}
-- stylua: ignore
local RATES = {
  0, -1, 1, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000,
  4000, 40000, 88200, 64000, 360000, 0x8000ac44,
}

local function twice(label, api)
  api.reserve(audio, 17)
  h.check(label, api.reserve(audio, 17))
  api.release(audio)
end

-- The first two values have names, which stand alone if `bare` is set.
local function sweep(api, unit, values, reserve, bare)
  for index, value in ipairs(values) do
    local result = reserve(value)
    if result == 0 then
      api.release(audio)
    end
    local name = ({ "Zero", "Negative" })[index]
    h.check(bare and name or (name or h.signed(value)) .. " " .. unit, result)
  end
end

h.run(function()
  h.section("Output2")
  twice("Twice", output2)
  sweep(output2, "samples", COUNTS, function(frames)
    return audio:sceAudioOutput2Reserve(frames)
  end, true)

  h.section("SRC")
  twice("SRC Twice", src)
  h.section("SRC samples")
  sweep(src, "SRC samples", COUNTS, function(frames)
    return audio:sceAudioSRCChReserve(frames, 44100, 2)
  end)
  h.section("SRC frequencies")
  sweep(src, "frequency", RATES, function(rate)
    return audio:sceAudioSRCChReserve(64, rate, 2)
  end)
  h.section("SRC formats")
  sweep(src, "format", { 0, -2, 1, 2, 3, 4, 5, 8, 0x80000002 }, function(channels)
    return audio:sceAudioSRCChReserve(64, 0, channels)
  end)
end)
