--- Register traces: loading one, checking it, and playing it as a track.
local files = require("keyon.files")
local keyon = require("keyon")
local native = require("keyon.native")

local traces = { name = "trace" }

--- What each of a trace's needs means to a reader.
local NEEDS = {
  dma = "DMA",
  ram = "access to RAM",
  input = "an audio input",
  interrupt = "an interrupt line",
  s16 = "16-bit output",
  dma_read = "DMA reads",
}

---@param path string
---@return boolean
function traces.recognise(path)
  return path:lower():find("%.trace$") ~= nil or path:lower():find("%.trace%.gz$") ~= nil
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

--- Loads a trace and adds the device that it names.
---@param machine keyon.Machine
---@param path string
---@return keyon.Trace? trace
---@return keyon.Device|string device_or_message
local function load_on(machine, path)
  local trace, message = traces.load(path)
  if not trace then
    return nil, message --[[@as string]]
  end
  local name, options = trace:header()
  local device, refusal = machine:add_named(name, options)
  if not device then
    return nil, located(path, refusal)
  end
  return trace, device
end

---@param device keyon.Device
---@param lacks string[]
---@return string
local function describe_lacks(device, lacks)
  local words = {}
  for index, lack in ipairs(lacks) do
    words[index] = NEEDS[lack]
  end
  return ("%s lacks %s"):format(device.name, table.concat(words, " and "))
end

--- Runs a trace up to its first mismatch.
---@param path string
---@param block? integer the most frames between two pulls of audio
---@return keyon.CheckResult result
---@return keyon.Verdict? verdict
---@return number? seconds of audio
function traces.verify(path, block)
  local machine <close> = keyon.machine({ quiet = true })
  local trace, device = load_on(machine, path)
  if not trace then
    return {
      name = path,
      status = "failed",
      message = device --[[@as string]],
    }
  end
  ---@cast device keyon.Device
  local verdict, message = trace:check(device, block)
  local result = { name = path, status = "failed", notes = machine:warnings() }
  if not verdict then
    result.message = located(path, message)
    return result
  end
  -- Without an input or a transfer, later values are bound to differ.
  local lacks = table.concat(verdict.lacks, " ")
  if verdict.line and not (lacks:find("dma") or lacks:find("ram") or lacks:find("input")) then
    result.message = ("%s:%d: at frame %d, %s"):format(
      path,
      verdict.line,
      verdict.frame,
      verdict.mismatch
    )
  elseif lacks ~= "" then
    result.status, result.message =
      "unsupported", located(path, describe_lacks(device, verdict.lacks))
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
  local trace, device = load_on(machine, path)
  if not trace then
    return nil, device --[[@as string]]
  end
  ---@cast device keyon.Device
  local _, _, frames = trace:header()
  local title = files.name(path):gsub("%.[Gg][Zz]$", "")
  return {
    { path = path, number = 1, title = files.stem(title), seconds = frames / device:format().rate },
  }
end

---@param machine keyon.Machine
---@param track keyon.Track
---@return keyon.Device? device
---@return string? message
function traces.start(machine, track)
  local trace, device = load_on(machine, track.path)
  if not trace then
    return nil, device --[[@as string]]
  end
  ---@cast device keyon.Device
  local lacks, message = trace:play(device)
  if not lacks then
    return nil, located(track.path, message)
  end
  for _, lack in ipairs(lacks) do
    if lack ~= "s16" and lack ~= "interrupt" then
      machine:warn(describe_lacks(device, { lack }) .. ", so those lines are left out")
    end
  end
  return device
end

return traces
