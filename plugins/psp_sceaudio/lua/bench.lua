--- Eight stereo channels at different volumes, each fed 1024-frame buffers by blocking calls.
local keyon = require("keyon")
local native = require("keyon.native")

local RATE, CHANNELS, BUFFER_FRAMES, BUFFERS_EACH = 44100, 8, 1024, 2
local BUFFER_BYTES = BUFFER_FRAMES * 4
local CYCLE_FRAMES = BUFFER_FRAMES * BUFFERS_EACH
local CYCLES, ROUNDS = 200, 10

--- What an emulator pulls for one picture at 60 Hz.
local BLOCK_FRAMES = 735

--- The first channel starts the mixer 2 us in, and is heard 88 frames later. The others join it at
--- the next block.
local LATENCY_FRAMES, JOIN_FRAMES = 89, 64
local FRAMES = LATENCY_FRAMES + CYCLES * CYCLE_FRAMES

---@param channel integer
---@return integer left
---@return integer right
local function volumes(channel)
  return 0x1000 + channel * 0x611, 0x4321 - channel * 0x533
end

--- Noise, as interleaved samples. Channel c plays buffers c and c + 8 in turn.
---@return integer[]
local function make_samples()
  local samples, seed = {}, 1
  for index = 1, CHANNELS * CYCLE_FRAMES * 2 do
    seed = (seed * 1103515245 + 12345) & 0x7fffffff
    samples[index] = (seed >> 15) - 0x8000
  end
  return samples
end

--- One cycle of the output, by the firmware's formula.
---@param samples integer[]
---@param first integer its first frame
---@return string
local function mix_cycle(samples, first)
  local frames = {}
  for frame = first, first + CYCLE_FRAMES - 1 do
    local left, right = 0, 0
    for channel = 0, CHANNELS - 1 do
      local played = frame - (channel > 0 and JOIN_FRAMES or 0)
      if played >= 0 then
        local buffer = played // BUFFER_FRAMES % BUFFERS_EACH * CHANNELS + channel
        local at = (buffer * BUFFER_FRAMES + played % BUFFER_FRAMES) * 2
        local left_volume, right_volume = volumes(channel)
        left = left + samples[at + 1] * left_volume // 128
        right = right + samples[at + 2] * right_volume // 128
      end
    end
    frames[#frames + 1] = string.pack(
      "<hh",
      math.max(-32768, math.min(32767, left // 256)),
      math.max(-32768, math.min(32767, right // 256))
    )
  end
  return table.concat(frames)
end

--- Times `render`, which gives at least FRAMES frames of output and the CPU seconds of its slowest
--- block. Reading the clock takes about as long as a short block, so the mean comes from runs that
--- are one block each.
---@param render fun(memory: string, block_frames: integer): string, number
---@return keyon.Timing
local function measure(render)
  local samples, packed = make_samples(), {}
  for index, sample in ipairs(samples) do
    packed[index] = string.pack("<h", sample)
  end
  local memory = table.concat(packed)
  local expected = ("\0"):rep(LATENCY_FRAMES * 4)
    .. mix_cycle(samples, 0)
    .. mix_cycle(samples, CYCLE_FRAMES):rep(CYCLES - 1)
  local function time(block_frames)
    local pcm, seconds = render(memory, block_frames)
    assert(pcm:sub(1, #expected) == expected, "the output differs from the mixer's formula")
    return seconds
  end
  local timing = { audio_seconds = ROUNDS * FRAMES / RATE, cpu_seconds = 0 }
  for _ = 1, ROUNDS do
    timing.cpu_seconds = timing.cpu_seconds + time(FRAMES)
  end
  timing.slowest_block_seconds = time(BLOCK_FRAMES)
  return timing
end

---@param memory string
---@param block_frames integer
---@return string pcm
---@return number slowest_block_seconds
local function through_c(memory, block_frames)
  local packed = {}
  for channel = 0, CHANNELS - 1 do
    packed[channel + 1] = string.pack("<HH", volumes(channel))
  end
  local options = require("keyon.machine").overrides.set.psp_sceaudio or {}
  local feed = keyon.plugin("psp_sceaudio").functions.feed_channels
  return feed(memory, table.concat(packed), FRAMES, block_frames, options.kernels == "baseline")
end

---@param memory string
---@param block_frames integer
---@return string pcm
---@return number slowest_block_seconds
local function through_lua(memory, block_frames)
  local start = native.cpu_time()
  local machine <close> = keyon.machine()
  local audio = machine:add("psp_sceaudio")
  local take <close> = machine:capture(audio)
  for channel = 0, CHANNELS - 1 do
    local buffers = {}
    for index = 0, BUFFERS_EACH - 1 do
      local at = (index * CHANNELS + channel) * BUFFER_BYTES
      buffers[index] = machine:buffer(memory:sub(at + 1, at + BUFFER_BYTES))
    end
    machine:thread("channel " .. channel, function()
      local left, right = volumes(channel)
      audio:sceAudioChReserve(channel, BUFFER_FRAMES, 0)
      for sent = 0, CYCLES * BUFFERS_EACH - 1 do
        audio:sceAudioOutputPannedBlocking(channel, left, right, buffers[sent % BUFFERS_EACH])
      end
    end)
  end
  local slowest, settings = 0, { limit = block_frames * 1e6 / RATE, quiet = true }
  while take:frames() < FRAMES do
    if machine:run(settings) then
      audio:run(FRAMES - math.min(FRAMES, take:frames()))
    end
    local now = native.cpu_time()
    slowest, start = math.max(slowest, now - start), now
  end
  return take:pcm(), slowest
end

---@type keyon.Benchmark[]
return {
  {
    name = "psp/c",
    title = "PSP, eight channels through the C interface",
    target = 9000,
    peer = 2900,
    run = function()
      return measure(through_c)
    end,
  },
  {
    name = "psp/lua",
    title = "PSP, eight channels through Lua threads",
    target = 2900,
    peer = 2900,
    run = function()
      return measure(through_lua)
    end,
  },
}
