--- A timeline in Chrome's trace event format: a process for the threads and one for each device.
local decode = require("keyon.text").decode
local json = require("dkjson")

local NAMING = '{"ph":"M","name":"%s","pid":%d,"tid":%d,"args":{"%s":%s}}'
local SLICE =
  '{"ph":"X","name":%s,"cat":"%s","pid":%d,"tid":%d,"ts":%.3f,"dur":%.3f,"args":{"detail":%s}}'
local INSTANT =
  '{"ph":"i","name":%s,"cat":"%s","pid":%d,"tid":%d,"ts":%.3f,"s":"t","args":{"detail":%s}}'

--- Gives each text as a JSON string. JSON is UTF-8, and a thread's name need not be.
local QUOTING = {
  __index = function(quoted, text)
    quoted[text] = json.quotestring(decode(text))
    return quoted[text]
  end,
}

--- Viewers keep whole nanoseconds, in which neighbours must not overlap.
---@param us number
---@return number
local function rounded(us)
  return math.floor(us * 1000 + 0.5) / 1000
end

---@param story keyon.Story
---@return string
return function(story)
  local events, processes, process_count, quoted = {}, {}, 0, setmetatable({}, QUOTING)
  local function add(format, ...)
    events[#events + 1] = format:format(...)
  end

  for index, lane in ipairs(story.lanes) do
    -- A viewer takes a thread whose id is its process's for the main one.
    local pid, tid = processes[lane.group] or process_count + 1, 100 + index
    if pid > process_count then
      processes[lane.group], process_count = pid, pid
      add(NAMING, "process_name", pid, tid, "name", quoted[lane.group])
    end
    add(NAMING, "thread_name", pid, tid, "name", quoted[lane.name])
    add(NAMING, "thread_sort_index", pid, tid, "sort_index", index)
    for _, span in ipairs(lane.spans) do
      local from, to =
        rounded(math.max(span.from, story.from)), rounded(math.min(span.to, story.to))
      -- Slices of one track must nest, which a fault's need not; its mark tells its duration.
      if to > from and span.state ~= "fault" then
        local name = span.state == span.label and span.state or (span.state .. ": " .. span.label)
        add(SLICE, quoted[name], span.state, pid, tid, from, to - from, quoted[span.detail or name])
      end
    end
    for _, mark in ipairs(lane.marks) do
      local label, detail = quoted[mark.label], quoted[mark.detail]
      add(INSTANT, label, mark.role, pid, tid, rounded(mark.time), detail)
    end
  end
  return '{"traceEvents":[\n' .. table.concat(events, ",\n") .. "\n]}\n"
end
