--- Renders one track to its files. It runs on any thread, and raises an error if it fails.
local audio = require("keyon.audio")
local encoders = require("keyon.audio.encoders")
local output = require("keyon.output")
local passes = require("keyon.render.pass")

local job = {}

---@class keyon.Target
---@field path string
---@field stem? string
---@field comments string[] each NAME=value

---@class keyon.Job
---@field track keyon.Track
---@field options keyon.RenderOptions
---@field plan keyon.Plan
---@field targets keyon.Target[]
---@field records? boolean it writes the trace; only one of a track's jobs does
---@field overlap? boolean a second thread may encode

---@class keyon.JobOutcome
---@field files string[]
---@field seconds number
---@field rate number
---@field loop? keyon.Loop
---@field gain? keyon.Gain
---@field warnings string[]
---@field clipped? integer samples

---@param task keyon.Job
---@param encoder keyon.Encoder
---@return boolean
local function wants_gain(task, encoder)
  local options = task.options
  if not encoder.gain or options.stems or options.replaygain == false then
    return false
  end
  return options.replaygain
    or encoder.compresses and not options.seconds and not options.tap
    or false
end

---@param meter keyon.Stream
---@return keyon.Gain?
local function read_gain(meter)
  meter:finish()
  local lufs, peak = require("keyon.modules.loudness").result(meter)
  return lufs and { lufs = lufs, peak = peak }
end

--- For files whose tags come first. Synthesis costs little beside their encoders.
---@param task keyon.Job
---@param loop keyon.Loop?
---@return keyon.Gain?
local function measure_gain(task, loop)
  local pass <close> = passes.start(task.track, task.options)
  local meter = require("keyon.modules.loudness").new(pass:line())
  pass:play(task.plan, loop)
  return read_gain(meter)
end

---@class keyon.OpenTarget
---@field out keyon.Output
---@field encoding keyon.Encoding
---@field sink keyon.Stream
---@field loudness? keyon.Stream
---@field meter? keyon.Stream

---@param task keyon.Job
---@param pass keyon.Pass
---@param target keyon.Target
---@param shared { seam: keyon.Seam?, gain: keyon.Gain? }
---@param opened keyon.OpenTarget[] gets the new one
local function open_target(task, pass, target, shared, opened)
  local options, plan, seam = task.options, task.plan, shared.seam
  local encoder = encoders[options.format]
  local stream = pass:line(target.stem)
  local frames = seam and seam.start + seam.length or pass:frames(plan.seconds)
  local bits = options.bits or audio.default_bits(encoder, pass.sample)
  local most = frames + (plan.tail and pass:frames(passes.TAIL_SECONDS + 1) or 0)
  if most * stream:format().channels * bits // 8 > (encoder.max_bytes or math.huge) then
    error(("%s: it would pass the 4 GiB that a WAV file holds; use FLAC"):format(target.path), 0)
  end
  local out, message = output.open(target.path, options.force)
  local open = {
    out = out or error(message, 0),
    encoding = {
      bits = bits,
      comments = target.comments,
      frames = not plan.tail and frames or nil,
      loop = seam,
      gain = shared.gain,
    },
  }
  opened[#opened + 1] = open
  if seam then
    stream = stream:blender(seam.start - seam.blend, seam.blend, seam.length)
  end
  if wants_gain(task, encoder) and encoder.gain == "last" and open.out.draft then
    open.loudness = require("keyon.modules.loudness").new(stream)
  end
  open.meter = target.stem and stream:meter()
  open.sink = encoder.start(task.overlap and stream:relay() or stream, open.out, open.encoding)
end

---@param task keyon.Job
---@param machine keyon.Machine
---@return keyon.Recording
local function start_recording(task, machine)
  local path = task.targets[1].path .. ".trace"
  local recording, message = require("keyon.recording").start(machine, path, task.options)
  return recording or error(message, 0)
end

local closes_outputs = {
  __close = function(opened)
    for _, open in ipairs(opened) do
      open.out:close()
    end
  end,
}

---@param task keyon.Job
---@param report fun(seconds: number)
---@return keyon.JobOutcome
function job.run(task, report)
  local options, encoder, shared = task.options, encoders[task.options.format], {}
  if task.plan.loop then
    shared.seam = require("keyon.render.seam").find(task.track, options, task.plan.loop)
  end
  if wants_gain(task, encoder) and encoder.gain == "first" then
    shared.gain = measure_gain(task, shared.seam)
  end

  ---@type keyon.OpenTarget[]
  local opened <close> = setmetatable({}, closes_outputs)
  local recording
  local started, result = pcall(passes.start, task.track, options, report, function(machine)
    recording = task.records and start_recording(task, machine) or nil
  end)
  local pass <close> = started and result or nil
  local _ <close> = recording
  if not pass then
    error(result, 0)
  end
  for _, target in ipairs(task.targets) do
    if not pass.muted[target.stem] then
      open_target(task, pass, target, shared, opened)
    end
  end
  local outcome = { files = {}, seconds = 0, rate = pass.rate }
  if #opened > 0 then
    pass:play(task.plan, shared.seam)
  end

  -- One failure cuts every line short, so nothing is published until all have finished.
  local clipped = 0
  for _, open in ipairs(opened) do
    local finished, reason = open.sink:finish()
    if not finished then
      error(select(2, open.out:fail(reason)), 0)
    end
    local frames, own = open.sink:frames()
    outcome.seconds, clipped = frames / math.floor(pass.rate + 0.5), clipped + own
  end
  for _, open in ipairs(opened) do
    open.encoding.gain = open.loudness and read_gain(open.loudness) or shared.gain
    outcome.gain = open.encoding.gain
    if not open.meter or open.meter:level() > 0 then
      local completed, message = audio.complete(encoder, open.sink, open.out, open.encoding)
      table.insert(outcome.files, completed and open.out.path or error(message, 0))
    end
  end
  if recording and recording.recorder then
    local frames, message = recording:finish()
    table.insert(outcome.files, frames and recording.path or error(message, 0))
  elseif recording then
    pass.machine:warn("it has no chip that registers alone steer, so nothing was recorded")
  end
  outcome.loop = shared.seam and { start = shared.seam.start, length = shared.seam.length }
  outcome.warnings, outcome.clipped = pass.machine:warnings(), clipped
  return outcome
end

return job
