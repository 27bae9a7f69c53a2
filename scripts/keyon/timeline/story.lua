--- Turns a timeline's records and events into lanes and rows, which each of its forms then writes.
--- Only the window is told, and only in the parts that a form uses: a long run has millions of each.
local story = {}

--- Without either, a story has only its faults.
---@alias keyon.StoryParts { rows: boolean?, lanes: boolean? }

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
---@field state? string at the point that the telling has reached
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
---@field parts keyon.StoryParts
---@field threads table<integer, { name: string, priority: integer? }>
---@field lane_of table<integer, keyon.Lane> by thread
---@field namesakes table<string, keyon.Lane[]>
---@field returns table<keyon.Lane, table<number, keyon.Row>> by thread and time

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
---@return keyon.Row?
local function add_row(told, time, phase, who, text)
  if not (told.parts.rows and time >= told.from and time <= told.to) then
    return nil
  end
  local row = { time = time, who = who, text = text, rank = phase + #told.rows }
  told.rows[#told.rows + 1] = row
  return row
end

---@param told keyon.Telling
---@param lane keyon.Lane
---@param time number
---@param role string
---@param label string
---@param detail string
local function add_mark(told, lane, time, role, label, detail)
  if told.parts.lanes and time >= told.from and time <= told.to then
    lane.marks[#lane.marks + 1] = { time = time, role = role, label = label, detail = detail }
  end
end

--- Ends the lane's open span, and opens another if a state is given.
---@param told keyon.Telling
---@param lane keyon.Lane
---@param time number
---@param state? string
---@param label? string
---@param detail? string
local function change(told, lane, time, state, label, detail)
  local open = lane.open
  if open and time > told.from then
    open.to = time
    lane.spans[#lane.spans + 1] = open
  end
  lane.state, lane.open = state, nil
  if state and told.parts.lanes and time <= told.to then
    lane.open = { from = time, to = time, state = state, label = label or state, detail = detail }
  end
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

--- Gives the words for a thread's change of state, if it is worth any.
---@param told keyon.Telling
---@param lane keyon.Lane
---@param time number
---@param state string
---@param awaited? string
---@param call? string which it has only just made
---@return string?
local function tell_state(told, lane, time, state, awaited, call)
  local was_running = lane.state == "running"
  if state == "parked" then
    change(told, lane, time, state, awaited, call)
    return "waits for " .. (awaited or "a device")
  elseif state == "ended" or state == "terminated" then
    change(told, lane, time)
    lane.taken = false
    return state == "ended" and "ends" or "is terminated"
  end
  change(told, lane, time, state)
  return state == "ready" and was_running and "is preempted" or nil
end

--- A call has one row with what it led to at once: its return, or its wait.
---@param told keyon.Telling
---@param schedule keyon.Schedule
local function tell_threads(told, schedule)
  local masks, calls, rows = nil, {}, {}
  for index = 1, schedule:count() do
    local time, kind, id, text, value = schedule:at(index)
    if kind == "masked" or kind == "unmasked" then
      masks = masks or add_lane(told, { name = "dispatch", group = "threads", order = -1 })
      change(told, masks, time, kind == "masked" and kind or nil, text)
      add_row(told, time, CALLS, masks.name, "is " .. text)
    elseif kind == "call" then
      calls[id] = text .. "(" .. value .. ")"
      rows[id] = add_row(told, time, CALLS, thread_lane(told, id).name, calls[id])
    else
      local lane, call, row = thread_lane(told, id), calls[id], rows[id]
      local words
      calls[id], rows[id] = nil, nil
      if kind == "return" then
        words = (call or text .. " returns") .. (value and " = " .. as_result(value) or "")
        add_mark(told, lane, time, "call", text, words)
      else
        words = tell_state(told, lane, time, kind, text, call)
        words = call and words and call .. " " .. words or words
      end
      row = row or words and add_row(told, time, CALLS, lane.name, words)
      if row and words then
        row.text = words
      end
      if row and kind == "return" then
        told.returns[lane] = told.returns[lane] or {}
        told.returns[lane][time] = row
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
---@param lane keyon.Lane
---@param text string
---@param cycle_us number
local function tell_fault(told, event, lane, text, cycle_us)
  local time = event.time
  if time >= told.from and time <= told.to then
    table.insert(told.faults, event)
  end
  add_row(told, time, AFTER_CALLS, lane.name, "! " .. text)
  if event.duration then
    local from = time - event.duration * cycle_us
    local span = { from = from, to = time, state = "fault", label = event.name, detail = text }
    table.insert(lane.spans, span)
  end
end

---@param told keyon.Telling
---@param event keyon.Event
---@param kind { role: string, doc: string, values: string[] }
---@param lane keyon.Lane
---@param cycle_us number
local function tell_event(told, event, kind, lane, cycle_us)
  local role, time = kind.role, event.time
  local values = list_values(told, event, kind.values, cycle_us)
  local text = values == "" and event.name or event.name .. ": " .. values
  local thread = event.thread and thread_lane(told, event.thread)
  local is_call = role == "mark" and thread
  if role == "begins" then
    change(told, lane, time, "playing", thread and thread.name or "on", text)
  elseif role == "stops" then
    change(told, lane, time)
  else
    add_mark(told, lane, time, is_call and "call" or role, event.name, text)
    if thread and not is_call then
      add_mark(told, thread, time, role, event.name, text)
    end
  end

  local call = role == "refusal" and told.returns[thread] and told.returns[thread][time]
  if role == "fault" then
    event.text = ("%s: %s. %s"):format(lane.name, text, kind.doc)
    tell_fault(told, event, lane, text, cycle_us)
  elseif call then
    call.text = call.text .. ", refused"
  elseif not is_call then
    add_row(told, time, role == "stops" and BEFORE_CALLS or AFTER_CALLS, lane.name, text)
  end
end

--- What happens outside the window matters only if it lasts into it.
---@param told keyon.Telling
---@param time number
---@param role string
---@param lane keyon.Lane
---@return boolean
local function matters(told, time, role, lane)
  if time >= told.from and time <= told.to then
    return told.parts.rows or told.parts.lanes or role == "fault"
  end
  local changes = (role == "begins" or role == "stops") and (time < told.from or lane.open ~= nil)
  return told.parts.lanes == true and (changes or role == "fault")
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
    if matters(told, event.time, kinds[event.name].role, lanes[unit]) then
      tell_event(told, event, kinds[event.name], lanes[unit], cycle_us)
    end
  end
end

---@param told keyon.Telling
---@param now number
local function put_in_order(told, now)
  local groups = { threads = 0 }
  for index, lane in ipairs(told.lanes) do
    groups[lane.group] = groups[lane.group] or index
    change(told, lane, now)
  end
  table.sort(told.lanes, function(a, b)
    return groups[a.group] < groups[b.group] or a.group == b.group and a.order < b.order
  end)
  table.sort(told.rows, function(a, b)
    return a.time < b.time or a.time == b.time and a.rank < b.rank
  end)
end

---@param timeline keyon.Timeline
---@param from number
---@param to number
---@param parts keyon.StoryParts
---@return keyon.Story
function story.tell(timeline, from, to, parts)
  ---@type keyon.Telling
  local told = {
    from = from,
    to = to,
    parts = parts,
    lanes = {},
    rows = {},
    faults = {},
    threads = timeline.schedule:threads(),
    lane_of = {},
    namesakes = {},
    returns = {},
  }
  told.threads[0] = { name = "script" }
  tell_threads(told, timeline.schedule)
  for _, watched in ipairs(timeline.watched) do
    tell_device(told, watched)
  end
  put_in_order(told, timeline.machine:now())
  return told
end

return story
