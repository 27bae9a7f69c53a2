--- A timeline of a run: what each thread did, from the scheduler's record, and what each voice or
--- channel did, from its device's events.
local native = require("keyon.native")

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

---@param self keyon.Timeline
---@param window? keyon.Window
---@return keyon.Story
local function story(self, window)
  local told = require("keyon.timeline.story").tell(self)
  for name, value in pairs(window or {}) do
    if name ~= "from" and name ~= "to" or type(value) ~= "number" then
      error("a timeline's window takes `from` and `to`, in microseconds", 3)
    end
    told[name] = value
  end
  if told.to < told.from then
    error("the timeline's window ends before it begins", 3)
  end
  return told
end

--- A table for the terminal.
---@param window? keyon.Window
---@return string
function Timeline:table(window)
  return require("keyon.timeline.text")(story(self, window))
end

--- A picture with a lane for each thread and channel.
---@param window? keyon.Window
---@return string
function Timeline:svg(window)
  return require("keyon.timeline.picture")(story(self, window))
end

--- Chrome trace JSON, which Perfetto opens.
---@param window? keyon.Window
---@return string
function Timeline:json(window)
  return require("keyon.timeline.chrome")(story(self, window))
end

--- The events that are faults, each with `text`, which says what happened and where.
---@return keyon.Event[]
function Timeline:diagnostics()
  return story(self).faults
end

local WRITERS = { svg = "picture", json = "chrome", txt = "text" }

--- Writes the form that the extension names, in place of any file of that name.
---@param path string
---@param window? keyon.Window
---@return true? saved
---@return string? message
function Timeline:save(path, window)
  local writer = type(path) == "string" and WRITERS[require("keyon.files").extension(path)]
  if not writer then
    error("a timeline is saved as .svg, .json or .txt", 2)
  end
  local text = require("keyon.timeline." .. writer)(story(self, window))
  return require("keyon.output").write(path, writer == "text" and text .. "\n" or text, true)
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
  table.insert(native.fields_of(machine).observers, watch)
  return self
end

return timeline
