--- Runs a function over a list of tasks on several threads. Tasks and results are plain data.
local machines = require("keyon.machine")
local native = require("keyon.native")

local workers = {}

local MAX_DEPTH = 32

---@param value any
---@param parts string[]
---@param depth integer
local function add_source(value, parts, depth)
  local kind = type(value)
  if kind == "function" or kind == "userdata" or kind == "thread" or depth > MAX_DEPTH then
    error(("only plain data can go to another thread, not this %s"):format(kind), 0)
  elseif kind ~= "table" then
    parts[#parts + 1] = ("%q"):format(value)
    return
  end
  parts[#parts + 1] = "{"
  for key, field in pairs(value) do
    parts[#parts + 1] = "["
    add_source(key, parts, depth + 1)
    parts[#parts + 1] = "]="
    add_source(field, parts, depth + 1)
    parts[#parts + 1] = ","
  end
  parts[#parts + 1] = "}"
end

---@param value table
---@return string
local function pack(value)
  local parts = { "return " }
  add_source(value, parts, 1)
  return table.concat(parts)
end

---@param letter string
---@return table
local function unpack(letter)
  return assert(load(letter, "=letter", "t", {}))()
end

---@class keyon.Work
---@field module string
---@field name string of the module's function, which takes a task and a function to report progress
---@field tasks table[] started in this order
--- Called on the caller's thread as each task ends; `fault` is the error, if it raised one.
---@field done fun(index: integer, result: any, fault: string?)
---@field progress? fun(index: integer, amount: number)
--- Threads start only for what is left after this long. They cannot share what the caller has read.
---@field alone_seconds? number

---@param work { module: string, name: string }
---@param task table
---@param report fun(amount: number)
---@return any result
---@return string? fault
local function perform(work, task, report)
  local ran, result = pcall(require(work.module)[work.name], task, report)
  if not ran then
    return nil, tostring(result)
  end
  return result
end

--- The life of a worker thread.
---@param receive fun(): string?
---@param send fun(letter: string)
function workers.serve(receive, send)
  for letter in receive do
    local order = unpack(letter)
    machines.overrides = order.overrides
    local result, fault = perform(order, order.task, function(amount)
      send(pack({ index = order.index, amount = amount }))
    end)
    send(pack({ index = order.index, result = result, fault = fault }))
  end
end

---@class keyon.Pool
---@field threads integer
---@field crew? keyon.Crew
local Pool = {}
Pool.__index = Pool

--- Returns when every task is done.
---@param work keyon.Work
function Pool:run(work)
  local progress = work.progress or function() end
  local done, hire_at = 0, native.wall_time() + (work.alone_seconds or 0)
  while self.threads == 1 or #work.tasks - done <= 1 or native.wall_time() < hire_at do
    if done == #work.tasks then
      return
    end
    done = done + 1
    work.done(
      done,
      perform(work, work.tasks[done], function(amount)
        progress(done, amount)
      end)
    )
  end
  local sent = done
  self.crew = self.crew or native.new_crew()
  self.crew:hire(math.min(self.threads, #work.tasks - done))
  while done < #work.tasks do
    -- A few tasks wait in the queue, so that no thread does.
    while sent < math.min(#work.tasks, done + 4 * self.threads) do
      sent = sent + 1
      self.crew:send(pack({
        module = work.module,
        name = work.name,
        index = sent,
        task = work.tasks[sent],
        overrides = machines.overrides,
      }))
    end
    local reply = unpack(self.crew:receive() or error("a worker thread has failed", 0))
    if reply.amount then
      progress(reply.index, reply.amount)
    else
      done = done + 1
      work.done(reply.index, reply.result, reply.fault)
    end
  end
end

function Pool:close()
  if self.crew then
    self.crew:close()
  end
end
Pool.__close = Pool.close

--- With one thread, or one task, the work is done on the caller's own.
---@param threads integer
---@return keyon.Pool
function workers.pool(threads)
  return setmetatable({ threads = threads }, Pool)
end

workers.cores = native.count_cores

return workers
