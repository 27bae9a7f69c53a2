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

---@param name string
---@param title string
---@param target number
---@param peer? number
---@param run? fun(): keyon.Timing?, string? by default, the shipped trace of that name
---@return keyon.Benchmark
local function row(name, title, target, peer, run)
  return {
    name = "psx_spu/" .. name,
    title = title,
    target = target,
    peer = peer,
    run = run or shipped(name),
  }
end

return {
  row("dense", "24 voices, hall reverb", 600, 119),
  row("music", "About 10 voices, studio reverb", 700, 219),
  row("sparse", "2 voices, no reverb", 2450, 1223),
  row("hostile", "24 voices with modulation, noise, sweeps and interrupts", 250, 110),
  row("chatty", "The music, with a write every 1 to 8 frames", 270, 135, chatty),
  row("single", "The music, pulled one frame a call", 135, nil, shipped("music", 1)),
}
