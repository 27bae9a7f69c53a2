-- The output stage against recordings of mGBA. Oscillator phases differ, so spectrograms are compared.
local keyon = require("keyon")
local support = require("support.init")

local BLOCK = 4096

local cosines, sines, window, reversed = {}, {}, {}, { [0] = 0 }
for i = 0, BLOCK - 1 do
  cosines[i], sines[i] = math.cos(2 * math.pi * i / BLOCK), math.sin(2 * math.pi * i / BLOCK)
  window[i] = 1 - math.cos(2 * math.pi * i / (BLOCK - 1))
  reversed[i] = reversed[i >> 1] >> 1 | (i & 1) * (BLOCK >> 1)
end

-- The magnitudes of bins 2 to 999 of both sides, from one complex transform.
local function spectrum(pcm, block)
  local re, im, left_mean, right_mean = {}, {}, 0, 0
  local samples = { string.unpack("<" .. ("h"):rep(2 * BLOCK), pcm, block * BLOCK * 4 + 1) }
  for i = 1, 2 * BLOCK, 2 do
    left_mean, right_mean = left_mean + samples[i] / BLOCK, right_mean + samples[i + 1] / BLOCK
  end
  for i = 0, BLOCK - 1 do
    local j = reversed[i]
    re[i], im[i] =
      (samples[2 * j + 1] - left_mean) * window[j], (samples[2 * j + 2] - right_mean) * window[j]
  end
  for stage = 0, 11 do
    local half = 1 << stage
    for k = 0, half - 1 do
      local c, s = cosines[k << 11 - stage], sines[k << 11 - stage]
      for a = k, BLOCK - 1, 2 * half do
        local b = a + half
        local x, y = re[b] * c + im[b] * s, im[b] * c - re[b] * s
        re[a], im[a], re[b], im[b] = re[a] + x, im[a] + y, re[a] - x, im[a] - y
      end
    end
  end
  local magnitudes = {}
  for k = 2, 999 do
    magnitudes[2 * k - 3] = math.sqrt((re[k] + re[BLOCK - k]) ^ 2 + (im[k] - im[BLOCK - k]) ^ 2)
    magnitudes[2 * k - 2] = math.sqrt((re[k] - re[BLOCK - k]) ^ 2 + (im[k] + im[BLOCK - k]) ^ 2)
  end
  return magnitudes
end

local function compare(expected, made)
  local both, theirs, ours = 0, 0, 0
  for block = 0, #expected // (4 * BLOCK) - 1 do
    local a, b = spectrum(expected, block), spectrum(made, block)
    for i = 1, #a do
      both, theirs, ours = both + a[i] * b[i], theirs + a[i] ^ 2, ours + b[i] ^ 2
    end
  end
  return both / math.sqrt(theirs * ours), 10 * math.log(ours / theirs, 10)
end

describe("the GBA's final audio", function()
  local vectors, firered =
    support.data("conformance/gba_m4a"), support.data("corpus/gba/firered.gba")
  if not vectors or not firered then
    pending("needs KEYON_TEST_DATA")
    return
  end

  -- The least similarity and the largest difference of level in dB: what a plain model reaches.
  for name, bounds in pairs({
    pcm_one_note = { 0.997, 0.03 },
    pcm_wrap = { 0.997, 0.03 },
    psg_square1 = { 0.997, 0.03 },
    psg_square2 = { 0.997, 0.03 },
    psg_envelopes_1 = { 0.997, 0.03 },
    psg_envelopes_3 = { 0.997, 0.03 },
    psg_envelopes_4 = { 0.976, 0.31 },
    psg_sweep = { 0.976, 0.31 },
    psg_wave = { 0.976, 0.31 },
    psg_keys = { 0.976, 0.31 },
    psg_pan = { 0.941, 0.21 },
    psg_length = { 0.852, 1.0 },
    psg_noise = { 0.778, 1.6 },
    firered_278_mus_title = { 0.941, 0.11 },
    firered_297_mus_vs_trainer = { 0.941, 0.11 },
    firered_300_mus_pallet = { 0.941, 0.11 },
  }) do
    it("is close to mGBA's for " .. name, function()
      local song = name:match("^firered_(%d+)")
      local machine <close> = keyon.machine()
      local gba = machine:add("gba_m4a", { variant = "pokemon", rate = "native" })
      assert(gba:load(support.read(song and firered or vectors .. "/focus.gba")))
      if not song then
        local mode
        mode, song = support
          .read(vectors .. "/focus.cases")
          :match("case " .. name .. "\n.-mode (%x+)\nstart (%d+)")
        gba:SoundDriverMode(tonumber(mode, 16))
      end
      gba:m4aSongNumStart(tonumber(song))
      local expected = assert(keyon.audio.read(("%s/output/%s.flac"):format(vectors, name)))
      local similarity, level_db = compare(expected, gba:render(#expected // 4))
      assert.is_true(similarity >= bounds[1], tostring(similarity))
      assert.is_true(math.abs(level_db) <= bounds[2], tostring(level_db))
    end)
  end
end)
