--- A timeline in Chrome's trace event format: a process for the threads and one for each device.
local json = require("dkjson")

local KEYS = { keyorder = { "ph", "name", "cat", "pid", "tid", "ts", "dur", "s", "args" } }

--- JSON is UTF-8, and a thread's name need not be.
---@param text string
---@return string
local function valid(text)
  return utf8.len(text) and text or (text:gsub("[\128-\255]", "?"))
end

--- Viewers keep whole nanoseconds, in which neighbours must not overlap.
---@param us number
---@return integer
local function nanoseconds(us)
  return math.floor(us * 1000 + 0.5)
end

---@param story keyon.Story
---@return string
return function(story)
  local events, processes, process_count = {}, {}, 0
  local function add(event)
    event.name = valid(event.name)
    for key, text in pairs(event.args) do
      event.args[key] = type(text) == "string" and valid(text) or text
    end
    events[#events + 1] = json.encode(event, KEYS)
  end

  for index, lane in ipairs(story.lanes) do
    if not processes[lane.group] then
      process_count = process_count + 1
      processes[lane.group] = process_count
      add({ ph = "M", name = "process_name", pid = process_count, args = { name = lane.group } })
    end
    -- A viewer takes a thread whose id is its process's for the main one.
    local pid, tid = processes[lane.group], 100 + index
    add({ ph = "M", name = "thread_name", pid = pid, tid = tid, args = { name = lane.name } })
    add({
      ph = "M",
      name = "thread_sort_index",
      pid = pid,
      tid = tid,
      args = { sort_index = index },
    })
    for _, span in ipairs(lane.spans) do
      local from = nanoseconds(math.max(span.from, story.from))
      local to = nanoseconds(math.min(span.to, story.to))
      -- Slices of one track must nest, which a fault's need not; its mark tells its duration.
      if to > from and span.state ~= "fault" then
        add({
          ph = "X",
          name = span.state == span.label and span.state or span.state .. ": " .. span.label,
          cat = span.state,
          pid = pid,
          tid = tid,
          ts = from / 1000,
          dur = (to - from) / 1000,
          args = { detail = span.detail or span.label },
        })
      end
    end
    for _, mark in ipairs(lane.marks) do
      if mark.time >= story.from and mark.time <= story.to then
        add({
          ph = "i",
          name = mark.label,
          cat = mark.role,
          pid = pid,
          tid = tid,
          ts = nanoseconds(mark.time) / 1000,
          s = "t",
          args = { detail = mark.detail },
        })
      end
    end
  end
  return '{"traceEvents":[\n' .. table.concat(events, ",\n") .. "\n]}\n"
end
