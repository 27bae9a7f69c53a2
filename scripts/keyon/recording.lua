--- Records the traffic to a machine's chip as a trace that checks itself.
local files = require("keyon.files")
local machines = require("keyon.machine")
local native = require("keyon.native")
local output = require("keyon.output")
local plugins = require("keyon.plugins")
local traces = require("keyon.trace")

local recordings = {}

---@class keyon.Recording
---@field path string
---@field force? boolean
---@field choices keyon.Choices
---@field out? keyon.Output once there is a chip
---@field recorder? keyon.Recorder
---@field listed? boolean for recordings.start_all
local Recording = {}
Recording.__index = Recording

--- The trace names the interface, so it keeps only the options that the stock device has.
---@param device keyon.Device
---@param options table<string, string>
---@return string
local function header_of(device, options)
  local stock, kept = plugins.class(device.provides), {}
  for name, value in pairs(options) do
    kept[name] = not (stock and machines.refuse_option(stock, name, value)) and value or nil
  end
  return traces.device_line(device.provides, kept)
    .. ("# Recorded from %s by keyon %s.\n"):format(device.name:gsub("%c", " "), native.version)
end

---@param device keyon.Device
---@param options table<string, string>
function Recording:attach(device, options)
  -- One that plays tracks by itself is not steered by its registers alone.
  if self.out or not device:has("keyon.bus/1") or device:has("keyon.track/1") then
    return
  end
  local out, message = output.open(self.path, self.force)
  if not out then
    error(message, 0)
  end
  self.out = out
  local compress = files.extension(self.path) == "gz"
  self.recorder, message =
    native.new_recorder(device, out.file, compress, header_of(device, options))
  if not self.recorder then
    error(("%s: %s"):format(self.path, message), 0)
  end
end

--- Discards the trace unless it has been finished.
function Recording:close()
  if self.recorder then
    self.recorder:abandon()
  end
  if self.out then
    self.out:close()
  end
end
Recording.__close = Recording.close

--- Replays the file, since a method, muting, a reset or a loaded state changes a chip in ways that
--- leave no line in a trace.
---@return string? fault
function Recording:prove()
  local on_machine = machines.on_machine
  machines.on_machine = nil
  local result = traces.verify(self.path, nil, self.choices)
  machines.on_machine = on_machine
  if result.status == "passed" then
    return nil
  end
  local hint = result.verdict
      and "; a trace holds only register traffic, and no method call, muting, reset or loaded state"
    or ""
  return ("the recording does not replay: %s%s"):format(result.message, hint)
end

--- Ends the trace at the machine's present, or where it was closed, and gives the file its name.
---@param unless_silent? boolean discards a trace of no frames, and then gives 0
---@return integer? frames
---@return string? message
function Recording:finish(unless_silent)
  local _ <close> = self
  local out = self.out
  if not out or not self.recorder then
    return nil, ("%s: there was no chip with registers to record"):format(self.path)
  end
  local frames, reason = self.recorder:finish()
  if not frames then
    return out:fail(reason)
  elseif frames == 0 and unless_silent then
    return 0
  end
  out.path = self.path
  local published, message = out:publish()
  message = message or out.draft and self:prove() or nil
  return published and not message and frames or nil, message
end

--- Why a trace cannot be written there, or nil.
---@param path string
---@param force? boolean
---@return string?
function recordings.refuse(path, force)
  if not traces.recognise(path) and not output.is_stream(path) then
    return ("%s: a trace's name must end in .trace or .trace.gz"):format(path)
  elseif output.exists(path) and not force then
    return ("%s: it exists already; --force replaces it"):format(path)
  end
end

---@param machine keyon.Machine
---@param path string
---@param force? boolean
---@return keyon.Recording
local function start(machine, path, force)
  local fields = native.fields_of(machine)
  local choices = { use = fields.use, set = fields.set }
  local self = setmetatable({ path = path, force = force, choices = choices }, Recording)
  machine:on_device(function(device, options)
    self:attach(device, options)
  end)
  return self
end

--- keyon.record: records the first chip that is added to an empty machine.
---@param machine keyon.Machine
---@param path string
---@param options? { force?: boolean }
---@return keyon.Recording? recording
---@return string? message
function recordings.start(machine, path, options)
  if #machine:devices() > 0 then
    error("a recording starts on an empty machine, before machine:add", 2)
  end
  local force = options and options.force
  local refusal = recordings.refuse(path, force)
  return not refusal and start(machine, path, force) or nil, refusal
end

--- Records each machine from now on whose chip runs: the first to end as `path`, and the next as
--- NAME-2.trace and so on.
---@param path string
---@param force? boolean
---@return fun(): string[] finish gives what went wrong
function recordings.start_all(path, force)
  local open, faults, count = {}, {}, 0
  local base, extension = path:match("^(.*)(%.[Tt][Rr][Aa][Cc][Ee].*)$")

  ---@param all boolean and not only those whose machines have been closed
  local function finish(all)
    local waiting = {}
    for _, recording in ipairs(open) do
      if recording.recorder and (all or not recording.recorder:running()) then
        recording.path = count > 0 and base and ("%s-%d%s"):format(base, count + 1, extension)
          or path
        local frames, message = recording:finish(true)
        count, faults[#faults + 1] = count + (frames == 0 and 0 or 1), message
      else
        waiting[#waiting + 1] = recording
      end
    end
    open = waiting
  end

  function machines.on_machine(machine)
    local recording = start(machine, path, force)
    machine:on_device(function()
      if recording.recorder and not recording.listed then
        finish(false)
        recording.listed, open[#open + 1] = true, recording
      end
    end)
  end
  return function()
    machines.on_machine = nil
    finish(true)
    return count > 0 and faults
      or { ("%s: no chip with registers ran, so nothing was recorded"):format(path) }
  end
end

return recordings
