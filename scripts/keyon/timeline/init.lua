--- A timeline of a run: what each thread did, from the scheduler's record, and what each voice or
--- channel did, from its device's events.
local native = require("keyon.native")
local story = require("keyon.timeline.story")

local timeline = {}

---@class keyon.Window
---@field from? number microseconds
---@field to? number

---@class keyon.Watched
---@field device keyon.Device
---@field log keyon.EventLog

---@class keyon.Timeline
---@field machine keyon.Machine
---@field from number
---@field schedule keyon.Schedule
---@field watched keyon.Watched[]
local Timeline = {}
Timeline.__index = Timeline

--- By the extension that each is saved with.
local FORMS = {
  txt = { writer = "keyon.timeline.text", parts = { rows = true } },
  svg = { writer = "keyon.timeline.picture", parts = { lanes = true } },
  json = { writer = "keyon.timeline.chrome", parts = { lanes = true } },
}

---@param self keyon.Timeline
---@param extension string
---@param window? keyon.Window
---@return string
local function write(self, extension, window)
  window = window or {}
  for name, value in pairs(type(window) == "table" and window or { window }) do
    local is_time = type(value) == "number" and math.abs(value) < 1e15
    if name ~= "from" and name ~= "to" or not is_time then
      error("a timeline's window takes `from` and `to`, in microseconds", 3)
    end
  end
  local from, to = window.from or self.from, window.to or math.max(self.from, self.machine:now())
  if to < from then
    error("the timeline's window ends before it begins", 3)
  end
  local form = FORMS[extension]
  return require(form.writer)(story.tell(self, from, to, form.parts))
end

--- A table for the terminal.
---@param window? keyon.Window
---@return string
function Timeline:table(window)
  return (write(self, "txt", window))
end

--- A picture with a lane for each thread and channel.
---@param window? keyon.Window
---@return string
function Timeline:svg(window)
  return (write(self, "svg", window))
end

--- Chrome trace JSON, which Perfetto opens.
---@param window? keyon.Window
---@return string
function Timeline:json(window)
  return (write(self, "json", window))
end

--- The events that are faults, each with `text`, which says what happened and where.
---@return keyon.Event[]
function Timeline:diagnostics()
  return story.tell(self, 0, math.huge, {}).faults
end

--- Writes the form that the extension names, in place of any file of that name.
---@param path string
---@param window? keyon.Window
---@return true? saved
---@return string? message
function Timeline:save(path, window)
  local extension = type(path) == "string" and require("keyon.files").extension(path) or ""
  if not FORMS[extension] then
    error("a timeline is saved as .svg, .json or .txt", 2)
  end
  local text = write(self, extension, window)
  return require("keyon.output").write(path, extension == "txt" and text .. "\n" or text, true)
end

function Timeline:__tostring()
  return self:table()
end

--- Records from now on, devices that are added later included.
---@param machine keyon.Machine
---@return keyon.Timeline
function timeline.new(machine)
  local self = setmetatable({
    machine = machine,
    from = machine:now(),
    schedule = native.record_schedule(machine),
    watched = {},
  }, Timeline)
  local function watch(device)
    if device:has("keyon.events/1") then
      table.insert(self.watched, { device = device, log = machine:events(device) })
    end
  end
  for _, device in ipairs(machine:devices()) do
    watch(device)
  end
  machine:on_device(watch)
  return self
end

return timeline
