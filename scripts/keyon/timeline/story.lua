--- Turns a timeline's records and events into lanes and rows, which each of its forms then writes.
local story = {}

---@class keyon.Span
---@field from number
---@field to number
---@field state "running"|"ready"|"parked"|"masked"|"playing"|"fault"
---@field label string short
---@field detail? string

---@class keyon.Mark
---@field time number
---@field role "mark"|"call"|"refusal"|"fault" a mark that names a thread counts as its call
---@field label string
---@field detail string

---@class keyon.Lane
---@field name string
---@field note? string
---@field group string "threads", or a device's name
---@field order integer within its group
---@field spans keyon.Span[]
---@field marks keyon.Mark[]
---@field open? keyon.Span
---@field taken? boolean by a thread that has not ended

---@class keyon.Row
---@field time number
---@field who string
---@field text string
---@field rank integer among the rows of one time

---@class keyon.Story
---@field from number
---@field to number
---@field lanes keyon.Lane[]
---@field rows keyon.Row[]
---@field faults keyon.Event[]

--- What is gathered on the way.
---@class keyon.Telling: keyon.Story
---@field threads table<integer, { name: string, priority: integer? }>
---@field lane_of table<integer, keyon.Lane> by thread
---@field namesakes table<string, keyon.Lane[]>
---@field returns table<string, keyon.Row> by thread and time

--- At one time, a sound stops before the calls that this lets through, and their effects follow.
local BEFORE_CALLS, CALLS, AFTER_CALLS = 0, 1 << 40, 2 << 40

---@param told keyon.Telling
---@param lane { name: string, group: string, order: integer, note: string? }
---@return keyon.Lane
local function add_lane(told, lane)
  local added = lane --[[@as keyon.Lane]]
  added.spans, added.marks = {}, {}
  table.insert(told.lanes, added)
  return added
end

---@param told keyon.Telling
---@param time number
---@param phase integer
---@param who string
---@param text string
---@return keyon.Row
local function add_row(told, time, phase, who, text)
  local row = { time = time, who = who, text = text, rank = phase + #told.rows }
  told.rows[#told.rows + 1] = row
  return row
end

--- Ends the lane's open span, and opens another if a state is given.
---@param lane keyon.Lane
---@param time number
---@param state? string
---@param label? string
---@param detail? string
local function change(lane, time, state, label, detail)
  if lane.open then
    lane.open.to = time
  end
  lane.open = state and { from = time, to = time, state = state, label = label, detail = detail }
    or nil
  lane.spans[#lane.spans + 1] = lane.open
end

---@param value integer
---@return string
local function as_result(value)
  return (value >= 0x80000000 and value <= 0xffffffff and "0x%08x" or "%d"):format(value)
end

--- Threads of one name share a lane, unless they live at the same time.
---@param told keyon.Telling
---@param id integer
---@return keyon.Lane
local function thread_lane(told, id)
  if told.lane_of[id] then
    return told.lane_of[id]
  end
  local thread = told.threads[id] or { name = "thread " .. id }
  local namesakes = told.namesakes[thread.name] or {}
  told.namesakes[thread.name] = namesakes
  local index = 1
  while namesakes[index] and namesakes[index].taken do
    index = index + 1
  end
  namesakes[index] = namesakes[index]
    or add_lane(told, {
      name = index == 1 and thread.name or ("%s #%d"):format(thread.name, index),
      note = thread.priority and "priority " .. thread.priority,
      group = "threads",
      order = id,
    })
  namesakes[index].taken = true
  told.lane_of[id] = namesakes[index]
  return namesakes[index]
end

---@param told keyon.Telling
---@param record keyon.Record
---@param lane keyon.Lane
---@param call? keyon.Row the row of the thread's call, if it has only just been made
local function tell_state(told, record, lane, call)
  local kind, before = record.kind, lane.open and lane.open.state
  local text
  if kind == "parked" then
    text = "waits for " .. (record.text or "a device")
    change(lane, record.time, kind, record.text or "parked", call and call.text)
  elseif kind == "ended" or kind == "terminated" then
    text = kind == "ended" and "ends" or "is terminated"
    change(lane, record.time)
    lane.taken = false
  else
    text = kind == "ready" and before == "running" and "is preempted" or nil
    change(lane, record.time, kind, kind)
  end
  if call and text then
    call.text = call.text .. " " .. text
  elseif text then
    add_row(told, record.time, CALLS, lane.name, text)
  end
end

---@param told keyon.Telling
---@param records keyon.Record[]
local function tell_threads(told, records)
  local masks, calls = nil, {}
  for _, record in ipairs(records) do
    local kind, time = record.kind, record.time
    if kind == "masked" or kind == "unmasked" then
      masks = masks or add_lane(told, { name = "dispatch", group = "threads", order = -1 })
      change(masks, time, kind == "masked" and kind or nil, record.text)
      add_row(told, time, CALLS, masks.name, "is " .. record.text)
    else
      local lane, call = thread_lane(told, record.thread), calls[record.thread]
      calls[record.thread] = nil
      if kind == "call" then
        call =
          add_row(told, time, CALLS, lane.name, ("%s(%s)"):format(record.text, record.arguments))
        calls[record.thread] = call
      elseif kind == "return" then
        call = call or add_row(told, time, CALLS, lane.name, record.text .. " returns")
        call.text = call.text .. (record.result and " = " .. as_result(record.result) or "")
        told.returns[record.thread .. " " .. time] = call
        table.insert(
          lane.marks,
          { time = time, role = "call", label = record.text, detail = call.text }
        )
      else
        tell_state(told, record, lane, call)
      end
    end
  end
end

---@param told keyon.Telling
---@param event keyon.Event
---@param names string[] of its values
---@param cycle_us number
---@return string
local function list_values(told, event, names, cycle_us)
  local words = {}
  for index, name in ipairs(names) do
    local value = event[name]
    local text = name == "address" and ("0x%08x"):format(value)
      or name == "duration" and ("%.0f us"):format(value * cycle_us)
      or name == "thread" and thread_lane(told, value).name
      or as_result(value)
    words[index] = name .. " " .. text
  end
  return table.concat(words, ", ")
end

---@param told keyon.Telling
---@param event keyon.Event
---@param kind { role: string, doc: string, values: string[] }
---@param lane keyon.Lane
---@param cycle_us number
local function tell_event(told, event, kind, lane, cycle_us)
  local role, time = kind.role, event.time
  local values = list_values(told, event, kind.values, cycle_us)
  local text = values == "" and event.name or ("%s: %s"):format(event.name, values)
  local thread = event.thread and thread_lane(told, event.thread)
  if role == "begins" then
    change(lane, time, "playing", thread and thread.name or "on", text)
  elseif role == "stops" then
    change(lane, time)
  else
    local mark = { time = time, role = role, label = event.name, detail = text }
    mark.role = role == "mark" and thread and "call" or role
    table.insert(lane.marks, mark)
    if thread and role ~= "mark" then
      table.insert(thread.marks, mark)
    end
  end

  local call = thread and told.returns[event.thread .. " " .. time]
  if role == "fault" then
    event.text = ("%s: %s. %s"):format(lane.name, text, kind.doc)
    table.insert(told.faults, event)
    add_row(told, time, AFTER_CALLS, lane.name, "! " .. text)
    if event.duration then
      local from = time - event.duration * cycle_us
      table.insert(
        lane.spans,
        { from = from, to = time, state = role, label = event.name, detail = text }
      )
    end
  elseif role == "refusal" and call then
    call.text = call.text .. ", refused"
  elseif role ~= "mark" or not thread then
    add_row(told, time, role == "stops" and BEFORE_CALLS or AFTER_CALLS, lane.name, text)
  end
end

---@param told keyon.Telling
---@param watched keyon.Watched
local function tell_device(told, watched)
  local device = watched.device
  local description, kinds, lanes = device:describe(), {}, {}
  for _, kind in ipairs(description.events) do
    kinds[kind.name] = kind
  end
  local cycle_us = 1e6 / device:format().clock_hz
  for _, event in ipairs(watched.log:list()) do
    local unit = event.unit or -1
    local named = description.units[unit + 1]
    lanes[unit] = lanes[unit]
      or add_lane(told, {
        name = named and named.name or unit < 0 and device.name or "voice " .. unit,
        group = device.name,
        order = unit,
      })
    tell_event(told, event, kinds[event.name], lanes[unit], cycle_us)
  end
end

---@param told keyon.Telling
local function put_in_order(told)
  local groups = { threads = 0 }
  for index, lane in ipairs(told.lanes) do
    groups[lane.group] = groups[lane.group] or index
    change(lane, told.to)
  end
  table.sort(told.lanes, function(a, b)
    return groups[a.group] < groups[b.group] or a.group == b.group and a.order < b.order
  end)
  table.sort(told.rows, function(a, b)
    return a.time < b.time or a.time == b.time and a.rank < b.rank
  end)
end

---@param timeline keyon.Timeline
---@return keyon.Story
function story.tell(timeline)
  local records, threads = timeline.schedule:list()
  ---@type keyon.Telling
  local told = {
    from = timeline.from,
    to = math.max(timeline.from, timeline.machine:now()),
    lanes = {},
    rows = {},
    faults = {},
    threads = { [0] = { name = "script" } },
    lane_of = {},
    namesakes = {},
    returns = {},
  }
  for _, thread in ipairs(threads) do
    told.threads[thread.id] = thread
  end
  tell_threads(told, records)
  for _, watched in ipairs(timeline.watched) do
    tell_device(told, watched)
  end
  put_in_order(told)
  return told
end

return story
