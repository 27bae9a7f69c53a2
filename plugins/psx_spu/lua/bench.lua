--- The SPU's benchmarks: register traces of 60 s, each of which checks its own output.
local bench = require("keyon.bench")
local plugins = require("keyon.plugins")

local TICK_FRAMES = 735

---@param name string
---@param block? integer the most frames between two pulls of audio
---@return fun(): keyon.Timing
local function shipped(name, block)
  return function()
    local path = ("%s/lua/loads/%s.trace.gz"):format(plugins.folder("psx_spu"), name)
    return bench.trace(path, block or TICK_FRAMES)
  end
end

---@return keyon.Timing?
---@return string? reason
local function chatty()
  local path, reason = bench.data("bench/psx_spu/chatty.trace.gz")
  return path and bench.trace(path, TICK_FRAMES), reason
end

---@type keyon.Benchmark[]
return {
  {
    name = "psx_spu/dense",
    title = "24 voices, hall reverb",
    target = 600,
    peer = 119,
    run = shipped("dense"),
  },
  {
    name = "psx_spu/music",
    title = "About 10 voices, studio reverb",
    target = 700,
    peer = 219,
    run = shipped("music"),
  },
  {
    name = "psx_spu/sparse",
    title = "2 voices, no reverb",
    target = 2450,
    peer = 1223,
    run = shipped("sparse"),
  },
  {
    name = "psx_spu/hostile",
    title = "24 voices with modulation, noise, sweeps and interrupts",
    target = 250,
    peer = 110,
    run = shipped("hostile"),
  },
  {
    name = "psx_spu/chatty",
    title = "The music, with a write every 1 to 8 frames",
    target = 270,
    peer = 135,
    run = chatty,
  },
  {
    name = "psx_spu/single",
    title = "The music, pulled one frame a call",
    target = 135,
    run = shipped("music", 1),
  },
}
