--- The driver's benchmarks: eight songs of a real game, through the whole program.
local bench = require("keyon.bench")
local keyon = require("keyon")
local scratch = require("keyon.scratch")

local SONGS = { 275, 278, 291, 297, 298, 299, 300, 309 }
local SECONDS = 60
local RUN_BYTES = 60 * 224 * 4 -- of the mixer tap, for one line of a case

--- What a song must sound like, rendered apart from the run that is timed. Raises an error unless
--- its mixer stream is the original driver's.
---@param track keyon.Track
---@param cases string
---@param options keyon.StartOptions
---@return string pcm a little more than is needed
local function reference(track, cases, options)
  local machine <close> = keyon.machine({ set = { gba_m4a = { kernels = "baseline" } } })
  local device = assert(keyon.start(machine, track, options))
  local mixer = machine:capture(device, "mixer")
  local output = device:render(device:format().rate // 1 * (SECONDS + 1))
  local stream, at = mixer:pcm(), 1
  local case = assert(cases:match(("\ncase %d_.-\n\n"):format(track.number)))
  for crc in case:gmatch("run 60 (%x+)") do
    local run = stream:sub(at, at + RUN_BYTES - 1)
    if #run == RUN_BYTES and keyon.crc32((run:gsub(".(.)", "%1"))) ~= tonumber(crc, 16) then
      error(("song %d differs from the original driver"):format(track.number), 0)
    end
    at = at + RUN_BYTES
  end
  return options.tap and stream or output
end

--- Plays a song in sixtieths of a second, the first included, and keeps the least CPU time that each
--- has ever taken. That leaves out what other processes and the garbage collector add.
---@param track keyon.Track
---@param options keyon.StartOptions
---@param quickest number[]
---@return number seconds of the slowest block
local function time_blocks(track, options, quickest)
  local machine <close> = keyon.machine()
  local device = assert(keyon.start(machine, track, options))
  local take, frames = machine:capture(device, options.tap), device:format().rate // 60
  local slowest = 0
  for block = 1, 60 * SECONDS do
    local started = os.clock()
    device:run(frames)
    quickest[block] = math.min(quickest[block] or math.huge, os.clock() - started)
    slowest = math.max(slowest, quickest[block])
    take:clear()
  end
  return slowest
end

---@param options keyon.StartOptions
---@return fun(): keyon.Timing?, string?
local function rendering(options)
  local verified = {} -- the CRC of each song's output
  local block_seconds = {} -- for each song
  return function()
    local rom, reason = bench.data("corpus/gba/firered.gba")
    local cases, cases_reason = bench.data("conformance/gba_m4a/firered.cases")
    if not rom or not cases then
      return nil, reason or cases_reason
    end
    local folder <close> = scratch.new()
    local arguments = { "render", rom, "--track", table.concat(SONGS, ","), "-j", "1" }
    table.insert(arguments, ("--seconds=%d"):format(SECONDS))
    table.insert(arguments, ("--output=%s/{track}.wav"):format(folder.path))
    for name, value in pairs(options) do
      table.insert(arguments, ("--%s=%s"):format(name, value))
    end
    local cpu_seconds = bench.process(table.unpack(arguments))

    local tracks, slowest = assert(keyon.open(rom)).entries, 0
    for _, song in ipairs(SONGS) do
      block_seconds[song] = block_seconds[song] or {}
      slowest = math.max(slowest, time_blocks(tracks[song + 1], options, block_seconds[song]))
      local pcm, format = assert(keyon.audio.read(("%s/%d.wav"):format(folder.path, song)))
      verified[song] = verified[song]
        or keyon.crc32(
          reference(tracks[song + 1], assert(keyon.files.read(cases)), options):sub(1, #pcm)
        )
      if keyon.crc32(pcm) ~= verified[song] or #pcm // 4 ~= SECONDS * format.rate then
        error(("the output of song %d is wrong"):format(song), 0)
      end
    end
    return {
      audio_seconds = #SONGS * SECONDS,
      cpu_seconds = cpu_seconds,
      slowest_block_seconds = slowest,
    }
  end
end

---@type keyon.Benchmark[]
return {
  {
    name = "gba_m4a/48k",
    title = "GBA to 48 kHz WAV, whole process",
    target = 840,
    peer = 278,
    run = rendering({}),
  },
  {
    name = "gba_m4a/native",
    title = "GBA at the native rate, whole process",
    target = 2000,
    run = rendering({ rate = "native" }),
  },
  {
    name = "gba_m4a/mixer",
    title = "GBA mixer tap, whole process",
    target = 6000,
    run = rendering({ tap = "mixer" }),
  },
}
