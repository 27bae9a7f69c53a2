--- Register traces: loading one, making one, checking it, and playing it as a track.
local files = require("keyon.files")
local keyon = require("keyon")
local native = require("keyon.native")

local traces = { name = "trace" }

--- What each of a trace's needs means to a reader, and whether the sound depends on it.
local NEEDS = {
  dma = { "DMA", heard = true },
  dma_read = { "DMA reads", heard = true },
  ram = { "access to RAM", heard = true },
  input = { "an audio input", heard = true },
  interrupt = { "an interrupt line" },
  s16 = { "16-bit output" },
}

---@param path string
---@return boolean
function traces.recognise(path)
  return path:lower():find("%.trace$") ~= nil or path:lower():find("%.trace%.gz$") ~= nil
end

---@param path string
---@return string name without its folder and extensions
function traces.title(path)
  return files.stem((files.name(path):gsub("%.[Gg][Zz]$", "")))
end

---@param path string
---@param message string? starts with a line number, or else with the path of a data file
---@return string
local function located(path, message)
  return ("%s:%s%s"):format(path, tostring(message):find("^%d+: ") and "" or " ", message)
end

--- Reads a trace and the files that it names.
---@param path string
---@return keyon.Trace? trace
---@return string? message
function traces.load(path)
  local text, message = files.read(path)
  if not text then
    return nil, message
  elseif files.extension(path) == "gz" then
    text, message = keyon.inflate(text, files.MAX_BYTES)
    if not text then
      return nil, located(path, message)
    end
  end
  local total = 0
  local trace, fault = native.parse_trace(text, function(name)
    local bytes, reason =
      files.read(files.beside(path, name) or files.join(files.folder(path), name))
    total = total + #(bytes or "")
    if total > files.MAX_BYTES then
      return nil, ("its files pass the limit of %d MiB in all"):format(files.MAX_BYTES >> 20)
    end
    return bytes, reason
  end)
  return trace, fault and located(path, fault)
end

--- A trace's first line.
---@param device string
---@param options table<string, string>
---@return string
function traces.device_line(device, options)
  local words = {}
  for name, value in pairs(options) do
    words[#words + 1] = (" %s=%s"):format(name, value)
  end
  table.sort(words)
  return ("device %s%s\n"):format(device, table.concat(words))
end

--- Makes a trace to be played; the values that its reads expect mean nothing.
---@param device string
---@param options table<string, string>
---@param steps keyon.Step[]
---@return keyon.Trace
function traces.from_steps(device, options, steps)
  local lines, data = { traces.device_line(device, options) }, {}
  for index, step in ipairs(steps) do
    local command = step.command
    local operands
    if step.data then
      data[tostring(index)] = step.data
      operands = command == "poke" and ("%x %d"):format(step.address, index) or index
    elseif command == "run" then
      operands = step.value
    elseif command == "dmaread" then
      operands = ("%x 0"):format(step.value)
    else
      operands = ("%x %x"):format(step.address, step.value)
    end
    lines[index + 1] = ("%s %s\n"):format(command, operands)
  end
  local trace, message = native.parse_trace(table.concat(lines), function(name)
    return data[name]
  end)
  return trace or error(message, 0)
end

---@param machine keyon.Machine
---@param path string
---@param trace keyon.Trace
---@return keyon.Device? device
---@return string? message
local function add_device(machine, path, trace)
  local name, options = trace:header()
  local device, refusal = machine:add_named(name, options)
  return device, refusal and located(path, refusal)
end

--- Loads a trace and adds the device that it names.
---@param machine keyon.Machine
---@param path string
---@return keyon.Trace? trace
---@return keyon.Device? device
---@return string? message
local function load_on(machine, path)
  local trace, message = traces.load(path)
  if not trace then
    return nil, nil, message
  end
  return trace, add_device(machine, path, trace)
end

--- Runs a trace to its end, and reports its first mismatch.
---@param path string
---@param block? integer the most frames between two pulls of audio
---@param choices? keyon.Choices
---@return keyon.CheckResult result
---@return keyon.Verdict? verdict
---@return number? seconds of audio
function traces.verify(path, block, choices)
  local use, set = choices and choices.use, choices and choices.set
  local machine <close> = keyon.machine({ quiet = true, use = use, set = set })
  local trace, device, message = load_on(machine, path)
  local result = { name = path, status = "failed", message = message }
  if not trace or not device then
    return result
  end
  local verdict, fault = trace:check(device, block)
  result.notes, result.interface = machine:warnings(), device.provides
  if not verdict then
    result.message = located(path, fault)
    return result
  end
  -- Without an input or a transfer, later values are bound to differ.
  local words, spoilt = {}, false
  for index, lack in ipairs(verdict.lacks) do
    words[index], spoilt = NEEDS[lack][1], spoilt or NEEDS[lack].heard
  end
  result.verdict = not spoilt and verdict or nil
  if verdict.line and not spoilt then
    result.message = ("%s:%d: at frame %d, %s"):format(
      path,
      verdict.line,
      verdict.frame,
      verdict.mismatch
    )
  elseif #words > 0 then
    local lacking = ("%s lacks %s"):format(device.name, table.concat(words, " and "))
    result.status, result.message = "unsupported", located(path, lacking)
  elseif not next(verdict.checks) then
    result.message = located(path, "the trace checks nothing")
  else
    result.status = "passed"
  end
  return result, verdict, verdict.frame / device:format().rate
end

---@type keyon.Checker
function traces.check(path)
  return { (traces.verify(path)) }
end

---@param path string
---@return keyon.Track[]? tracks
---@return string? message
function traces.open(path)
  local machine <close> = keyon.machine({ quiet = true })
  local trace, device, message = load_on(machine, path)
  if not trace or not device then
    return nil, message
  end
  local _, _, frames = trace:header()
  local seconds = frames / device:format().rate
  return { { path = path, number = 1, title = traces.title(path), seconds = seconds } }
end

--- Adds the trace's device to a machine, and plays it there as time passes, with no checks.
---@param machine keyon.Machine
---@param path string for messages
---@param trace keyon.Trace
---@param without? string[] what to leave out with no warning, though the device has it
---@return keyon.Device? device
---@return string[]|string|nil lacks_or_message
function traces.play(machine, path, trace, without)
  local device, message = add_device(machine, path, trace)
  if not device then
    return nil, message
  end
  local lacks, fault = trace:play(device, without)
  if not lacks then
    return nil, located(path, fault)
  end
  local unwanted = {}
  for _, lack in ipairs(without or {}) do
    unwanted[lack] = true
  end
  for _, lack in ipairs(lacks) do
    if NEEDS[lack].heard and not unwanted[lack] then
      local warning = "%s lacks %s, so the trace's lines for that are left out"
      machine:warn(warning:format(device.name, NEEDS[lack][1]))
    end
  end
  return device, lacks
end

---@param machine keyon.Machine
---@param track keyon.Track
---@return keyon.Device? device
---@return string? message
function traces.start(machine, track)
  local trace, message = traces.load(track.path)
  if not trace then
    return nil, message
  end
  local device, fault = traces.play(machine, track.path, trace)
  return device, not device and fault --[[@as string]] or nil
end

return traces
