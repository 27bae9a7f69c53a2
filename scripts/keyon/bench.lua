--- Benchmarks: the plugins list them, and this runs them.
local plugins = require("keyon.plugins")

local bench = {}

---@return keyon.Benchmark[]
function bench.list()
  local all = {}
  for _, manifest in ipairs(plugins.manifests()) do
    local own = manifest.benchmarks and require(manifest.benchmarks) or {}
    table.move(own, 1, #own, #all + 1, all)
  end
  return all
end

---@class keyon.BenchResult
---@field name string
---@field title string
---@field target? number
---@field peer? number
---@field status "ok"|"skipped"|"failed"
---@field message? string
---@field realtime? number seconds of audio for a second of CPU time
---@field slowest_block_us? number

--- Takes the best of several runs.
---@param benchmark keyon.Benchmark
---@param runs integer
---@return keyon.BenchResult
function bench.run(benchmark, runs)
  local result = {
    name = benchmark.name,
    title = benchmark.title,
    target = benchmark.target,
    peer = benchmark.peer,
    status = "ok",
  }
  for _ = 1, runs do
    local ran, timing, reason = pcall(benchmark.run)
    if not ran or not timing then
      result.status, result.message =
        ran and "skipped" or "failed", ran and reason or tostring(timing)
      result.realtime, result.slowest_block_us = nil, nil
      break
    end
    if timing.mismatch then
      result.status, result.message = "failed", timing.mismatch
    end
    result.realtime = math.max(result.realtime or 0, timing.audio_seconds / timing.cpu_seconds)
    if timing.slowest_block_seconds then
      result.slowest_block_us =
        math.min(result.slowest_block_us or math.huge, timing.slowest_block_seconds * 1e6)
    end
  end
  return result
end

--- The path of a file in the folder that KEYON_TEST_DATA names, or nil and the reason to skip.
---@param name string
---@return string? path
---@return string? reason
function bench.data(name)
  local folder = os.getenv("KEYON_TEST_DATA")
  local path = folder and folder .. "/" .. name
  if path and require("keyon.files").kind(path) then
    return path
  end
  return nil, ("needs %s under KEYON_TEST_DATA"):format(name)
end

--- Times a trace's replay. A check that fails does not stop it, so an inexact core can be timed.
---@param path string
---@param block integer the most frames between two pulls of audio
---@return keyon.Timing
function bench.trace(path, block)
  local result, verdict, seconds = require("keyon.trace").verify(path, block)
  if not verdict then
    error(result.message, 0)
  end
  return {
    audio_seconds = seconds,
    cpu_seconds = verdict.cpu_seconds,
    slowest_block_seconds = verdict.slowest_block_seconds,
    mismatch = result.status ~= "passed" and result.message or nil,
  }
end

--- Times the whole keyon process, with this run's --use and --set, and raises an error if it fails.
---@param ... string the command and its arguments
---@return number cpu_seconds
function bench.process(...)
  local arguments = { ... }
  local overrides = require("keyon.machine").overrides
  for interface, plugin in pairs(overrides.use) do
    table.insert(arguments, ("--use=%s=%s"):format(interface, plugin))
  end
  for device, options in pairs(overrides.set) do
    for name, value in pairs(options) do
      table.insert(arguments, ("--set=%s.%s=%s"):format(device, name, value))
    end
  end
  local ended = require("keyon.process").keyon(table.unpack(arguments))
  if ended.status ~= 0 then
    error(ended.stderr, 0)
  end
  return ended.cpu_seconds
end

return bench
