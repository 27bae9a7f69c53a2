--- Makes small scores and banks from tables, for demos, examples and tests.
local build = {}

--- A pulse, then the event's bytes with its status first: `{ 48, 0xb0, 7, 100 }`.
---@alias keyon.libsnd.Event integer[]

---@class keyon.libsnd.Score
---@field [integer] keyon.libsnd.Event in any order; those of one pulse keep theirs
---@field resolution? integer pulses to a quarter note; 48
---@field tempo_us? integer microseconds to a quarter note; 800000, so a pulse is a sixtieth of a second
---@field length? integer the pulse of the end of track; that of the last event

--- Adds a note's two events.
---@param events keyon.libsnd.Score
---@param at integer
---@param length integer
---@param channel integer
---@param key integer
---@param velocity? integer
---@return keyon.libsnd.Score events
function build.note(events, at, length, channel, key, velocity)
  events[#events + 1] = { at, 0x90 | channel, key, velocity or 127 }
  events[#events + 1] = { at + length, 0x90 | channel, key, 0 }
  return events
end

--- Adds a loop around the events that the score has between two pulses.
---@param events keyon.libsnd.Score
---@param from integer
---@param to integer
---@param count? integer by default, endless
---@return keyon.libsnd.Score events
function build.loop(events, from, to, count)
  table.insert(events, 1, { from, 0xb0, 99, 20 })
  table.insert(events, 2, { from, 0xb0, 6, count or 127 })
  events[#events + 1] = { to, 0xb0, 99, 30 }
  return events
end

---@param pulses integer
---@return string
local function delta(pulses)
  local bytes = string.char(pulses & 0x7f)
  while pulses > 0x7f do
    pulses = pulses >> 7
    bytes = string.char(pulses & 0x7f | 0x80) .. bytes
  end
  return bytes
end

---@param events keyon.libsnd.Score
---@return string timing
---@return string data
local function track(events)
  local order = {}
  for index, event in ipairs(events) do
    order[index] = event[1] << 24 | index
  end
  table.sort(order)
  local parts, now = {}, 0
  for index, place in ipairs(order) do
    local event = events[place & 0xffffff]
    parts[index] = delta(event[1] - now) .. string.char(table.unpack(event, 2))
    now = event[1]
  end
  return (">I2I3BB"):pack(events.resolution or 48, events.tempo_us or 800000, 4, 2),
    table.concat(parts) .. delta((events.length or now) - now) .. "\xff\x2f\0"
end

---@param events keyon.libsnd.Score
---@return string
function build.seq(events)
  local timing, data = track(events)
  return "pQES\0\0\0\1" .. timing .. data
end

---@param tracks keyon.libsnd.Score[]
---@return string
function build.sep(tracks)
  local parts = { "pQES\0\0" }
  for index, events in ipairs(tracks) do
    local timing, data = track(events)
    parts[index + 1] = (">I2"):pack(index - 1) .. timing .. (">s4"):pack(data)
  end
  return table.concat(parts)
end

local BLOCK_SAMPLES = 28

--- One block with no prediction, at the finest shift that holds it.
---@param wave number[]
---@param at integer
---@param flags integer
---@return string
local function block(wave, at, flags)
  local peak, shift = 0, 12
  for index = at + 1, at + BLOCK_SAMPLES do
    peak = math.max(peak, math.abs(wave[index] or 0) * 32767)
  end
  while shift > 0 and peak > 7.4 * (1 << 12 - shift) do
    shift = shift - 1
  end
  local bytes = { shift, flags }
  for index = 0, BLOCK_SAMPLES - 1 do
    local steps = math.floor((wave[at + index + 1] or 0) * 32767 / (1 << 12 - shift) + 0.5)
    local nibble = math.max(-8, math.min(7, steps)) & 15
    bytes[3 + index // 2] = (bytes[3 + index // 2] or 0) | nibble << index % 2 * 4
  end
  return string.char(table.unpack(bytes))
end

--- Encodes a wave as SPU ADPCM, after the usual silent block.
---@param wave number[] from -1 to 1; a looped one is a multiple of 28 long
---@param loop_at? integer the number of values before the loop, a multiple of 28
---@return string
function build.adpcm(wave, loop_at)
  local blocks = { ("\0"):rep(16) }
  for at = 0, #wave - 1, BLOCK_SAMPLES do
    local ends = at + BLOCK_SAMPLES >= #wave and 1 or 0
    local repeats = loop_at and at >= loop_at and 2 or 0
    blocks[#blocks + 1] = block(wave, at, ends | repeats | (at == loop_at and 4 or 0))
  end
  return table.concat(blocks)
end

--- A looped sine, at 1575 Hz on its centre key.
---@return string
function build.sine()
  local wave = {}
  for index = 1, BLOCK_SAMPLES do
    wave[index] = 0.4 * math.sin(2 * math.pi * index / BLOCK_SAMPLES)
  end
  return build.adpcm(wave, 0)
end

--- A tone's fields, by the names that parse_bank gives, and priority, bend_down and bend_up.
---@alias keyon.libsnd.Tone table<string, integer>

---@param tone keyon.libsnd.Tone
---@param program integer
---@return string
local function tone_record(tone, program)
  return ("<BBBBBBBBxxxxBBxxI2I2I2I2xxxxxxxx"):pack(
    tone.priority or 0,
    tone.mode or 0,
    tone.volume or 127,
    tone.pan or 64,
    tone.centre or 84,
    tone.shift or 0,
    tone.lowest or 0,
    tone.highest or 127,
    tone.bend_down or 2,
    tone.bend_up or 2,
    tone.adsr1 or 0x80ff,
    tone.adsr2 or 0x5fc8,
    program,
    tone.sample or 1
  )
end

--- Makes a bank. A VAB file is the header followed by the body.
---@param programs? table<integer, keyon.libsnd.Tone[]> by number, from 0; by default one tone
---@param samples? string[] ADPCM; by default, build.sine()
---@return string vh
---@return string vb
function build.bank(programs, samples)
  programs, samples = programs or { [0] = { {} } }, samples or { build.sine() }
  local records, pages, tone_count = {}, {}, 0
  for number = 0, 127 do
    local tones, page = programs[number] or {}, {}
    records[number + 1] = ("<BBxxB"):pack(#tones, 127, 64) .. ("\0"):rep(11)
    for index, tone in ipairs(tones) do
      page[index] = tone_record(tone, number)
    end
    if #tones > 0 then
      pages[#pages + 1] = ("c512"):pack(table.concat(page))
    end
    tone_count = tone_count + #tones
  end
  local sizes = { "\0\0" }
  for index, sample in ipairs(samples) do
    sizes[index + 1] = ("<I2"):pack(#sample // 8)
  end
  local tables = table.concat(records) .. table.concat(pages) .. ("c512"):pack(table.concat(sizes))
  local body = table.concat(samples)
  local head = ("<c4I4I4I4I2I2I2I2BBxxi4"):pack(
    "pBAV",
    7,
    0,
    32 + #tables + #body,
    0xeeee,
    #pages,
    tone_count,
    #samples,
    127,
    64,
    -1
  )
  return head .. tables, body
end

return build
