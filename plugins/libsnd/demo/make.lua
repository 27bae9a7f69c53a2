-- Writes the demo piece: `keyon run make.lua FOLDER` makes demo.seq and demo.vab there.
-- It has two bars of intro and a loop of eight, for flute, keys, strings, bass and drums.
local build = require("keyon.plugins.libsnd.build")

local TURN = 2 * math.pi

-- A period of 224 samples is 196.9 Hz: key 56, raised by 118/128 of a semitone.
local PERIOD, CENTRE, SHIFT = 224, 56, 118

--- A pitched sample. Each harmonic moves from one strength to another, then one period loops.
---@param periods integer
---@param first number[]
---@param last number[]
---@return string
local function pitched(periods, first, last)
  local wave = {}
  for at = 0, (periods + 1) * PERIOD - 1 do
    local youth, sum = math.max(0, 1 - at / (periods * PERIOD)) ^ 2, 0
    for harmonic, strength in ipairs(first) do
      local level = strength * youth + (last[harmonic] or 0) * (1 - youth)
      sum = sum + level * math.sin(TURN * harmonic * at / PERIOD)
    end
    wave[at + 1] = sum
  end
  return build.adpcm(wave, periods * PERIOD)
end

--- A drum at 22050 Hz: a falling sine and noise, both dying away.
---@param length integer
---@param hz number
---@param body number
---@param hiss number
---@return string
local function drum(length, hz, body, hiss)
  local wave, phase, seed, before = {}, 0, 1, 0
  for at = 1, length do
    local life = (1 - at / length) ^ 3
    seed = (seed * 1103515245 + 12345) & 0x7fffffff
    local noise = seed / 0x40000000 - 1
    phase = phase + TURN * hz * (1 + 1.5 * life ^ 3) / 22050
    wave[at] = life * (body * math.sin(phase) + hiss * (noise - before) / 2)
    before = noise
  end
  return build.adpcm(wave)
end

local samples = {
  pitched(4, { 0.35, 0.2, 0.12, 0.05 }, { 0.62, 0.14, 0.06, 0.02 }),
  pitched(16, { 0.4, 0.22, 0.08, 0.12, 0.03, 0, 0.06 }, { 0.5, 0.1, 0.02, 0.02 }),
  pitched(
    1,
    { 0.4, 0.2, 0.13, 0.09, 0.06, 0.04, 0.02 },
    { 0.4, 0.2, 0.13, 0.09, 0.06, 0.04, 0.02 }
  ),
  pitched(6, { 0.45, 0.28, 0.16, 0.08, 0.04 }, { 0.6, 0.24, 0.06 }),
  drum(3600, 52, 0.85, 0.02),
  drum(3000, 170, 0.3, 0.5),
  drum(1100, 0, 0, 0.5),
}

---@param sample integer
---@param adsr1 integer
---@param adsr2 integer
---@param fields? keyon.libsnd.Tone
---@return keyon.libsnd.Tone
local function tone(sample, adsr1, adsr2, fields)
  local plain =
    { sample = sample, adsr1 = adsr1, adsr2 = adsr2, centre = CENTRE, shift = SHIFT, mode = 4 }
  return setmetatable(fields or {}, { __index = plain })
end

---@param sample integer
---@param key integer
---@param mode integer
---@return keyon.libsnd.Tone
local function hit(sample, key, mode)
  return {
    sample = sample,
    lowest = key,
    highest = key,
    centre = key + 12,
    mode = mode,
    adsr2 = 0x1fcd,
  }
end

local FLUTE, KEYS, STRINGS, BASS, DRUMS = 0, 1, 2, 3, 4
local KICK, SNARE, HAT = 36, 38, 42
local vh, vb = build.bank({
  [FLUTE] = { tone(1, 0x2cfe, 0xd32c) },
  [KEYS] = { tone(2, 0x10df, 0xcdad) },
  [STRINGS] = {
    tone(3, 0x38ff, 0x1fee, { pan = 20, shift = SHIFT - 8 }),
    tone(3, 0x38ff, 0x1fee, { pan = 108, shift = SHIFT + 8 }),
  },
  [BASS] = { tone(4, 0x14ef, 0xcfaa, { mode = 0 }) },
  [DRUMS] = { hit(5, KICK, 0), hit(6, SNARE, 4), hit(7, HAT, 4) },
}, samples)

local EIGHTH, BAR, INTRO_BARS = 24, 192, 2

-- For each bar the bass, three chord keys, and the tune as pairs of a key and its eighths.
---@type [integer, integer[], integer[]][]
local bars = {
  { 41, { 57, 60, 64 }, {} },
  { 43, { 55, 59, 62 }, {} },
  { 36, { 55, 60, 64 }, { 76, 3, 74, 1, 72, 2, 67, 2 } },
  { 40, { 55, 59, 64 }, { 71, 3, 72, 1, 74, 2, 79, 2 } },
  { 41, { 57, 60, 65 }, { 81, 3, 79, 1, 77, 1, 76, 1, 72, 2 } },
  { 43, { 55, 59, 62 }, { 74, 6, 67, 1, 71, 1 } },
  { 45, { 57, 60, 64 }, { 72, 3, 71, 1, 72, 2, 76, 2 } },
  { 41, { 57, 60, 65 }, { 77, 2, 81, 2, 79, 1, 77, 1, 76, 2 } },
  { 38, { 57, 62, 65 }, { 74, 3, 76, 1, 77, 2, 69, 2 } },
  { 43, { 55, 59, 62 }, { 71, 2, 72, 2, 74, 4 } },
}

---@type keyon.libsnd.Score
local events = { resolution = 48, tempo_us = 60000000 // 105 }
for channel, mix in ipairs({ { 76, 60 }, { 66, 44 }, { 40, 64 }, { 72, 64 }, { 72, 72 } }) do
  events[#events + 1] = { 0, 0xb0 | channel - 1, 7, mix[1] }
  events[#events + 1] = { 0, 0xb0 | channel - 1, 10, mix[2] }
end

for number, bar in ipairs(bars) do
  local start, root, chord, tune = (number - 1) * BAR, bar[1], bar[2], bar[3]
  for _, key in ipairs(chord) do
    build.note(events, start, BAR - 6, STRINGS, key, 100)
  end
  for step, place in ipairs({ 1, 2, 3, 4, 5, 4, 3, 2 }) do
    local key = chord[(place - 1) % 3 + 1] + (place - 1) // 3 * 12
    build.note(events, start + (step - 1) * EIGHTH, EIGHTH - 2, KEYS, key, step % 2 * 14 + 92)
  end
  local at = start
  for index = 1, #tune, 2 do
    build.note(events, at, tune[index + 1] * EIGHTH - 4, FLUTE, tune[index], 112)
    at = at + tune[index + 1] * EIGHTH
  end
  if number > INTRO_BARS then
    for _, beat in ipairs({ { 0, 3, 0 }, { 3, 1, 0 }, { 4, 2, 7 }, { 6, 2, 0 } }) do
      build.note(events, start + beat[1] * EIGHTH, beat[2] * EIGHTH - 4, BASS, root + beat[3], 116)
    end
    for step, key in ipairs({ KICK, HAT, SNARE, KICK, KICK, HAT, SNARE, HAT }) do
      build.note(events, start + (step - 1) * EIGHTH, 16, DRUMS, key, key == KICK and 120 or 92)
    end
  end
end
build.loop(events, INTRO_BARS * BAR, #bars * BAR)

for name, bytes in pairs({ ["demo.seq"] = build.seq(events), ["demo.vab"] = vh .. vb }) do
  local file <close> = assert(io.open((arg[1] or ".") .. "/" .. name, "wb"))
  assert(file:write(bytes))
end
