--- Checks a `.calls` file: makes its library calls, and compares the census of the SPU's bus with
--- the `.tsv` file beside it. docs/census.md gives both formats.
local census = require("keyon.plugins.libsnd.census")
local files = require("keyon.files")
local keyon = require("keyon")

local calls = {}

local SPU_RATE, NO_TIMER, MAX_TICKS = 44100, 0x1000, 1 << 22

--- The chip runs this long, still switched off, before a case. That leaves every voice in release,
--- and sets the phase of the noise clock.
local IDLE_FRAMES = 512

---@class keyon.libsnd.Case
---@field path string
---@field machine keyon.Machine
---@field snd? keyon.Device
---@field profile string
---@field rate integer
---@field log keyon.AccessLog
---@field events keyon.EventLog
---@field census keyon.libsnd.Census
---@field rows string[]
---@field tick integer
---@field frames integer since the last pcm row
---@field crc integer
---@field heads table<integer, string> the header under each bank id
local Case = {}
Case.__index = Case

--- Adds the rows of the call or tick that has just run.
---@param rows string[]
function Case:observe(rows)
  for _, access in ipairs(self.log:take()) do
    self.census:write(access.address, access.value)
  end
  self.census:flush(self.tick, rows)
  for _, event in ipairs(self.events:take()) do
    if event.name == "mark" then
      rows[#rows + 1] = ("%d\tmark\t%d\t%d\t%d"):format(
        self.tick,
        event.slot,
        event.track,
        event.value
      )
    end
  end
end

---@param rate integer
function Case:begin(rate)
  if self.snd or rate < 6 or rate >= NO_TIMER then
    error("a case has one rate, from 6 to 4095", 0)
  end
  assert(self.machine:add_named("psx_spu", {})):run(IDLE_FRAMES)
  local snd = assert(self.machine:add_named("libsnd", { profile = self.profile }))
  self.snd, self.rate = snd, rate
  self.log = self.machine:record(snd, { writes_only = true })
  self.events = self.machine:events(snd)
  snd:SsInit()
  snd:SsSetTableSize(8, 8)
  snd:SsSetTickMode(NO_TIMER | rate)
  self:observe({})
end

function Case:add_pcm_row()
  if self.frames > 0 then
    self.rows[#self.rows + 1] = ("%d\tpcm\t%d\t%08x"):format(self.tick, self.frames, self.crc)
  end
  self.frames, self.crc = 0, 0
end

---@param snd keyon.Device
---@param count integer
function Case:run_ticks(snd, count)
  if self.tick + count > MAX_TICKS then
    error(("a case has at most %d ticks"):format(MAX_TICKS), 0)
  end
  for _ = 1, count do
    snd:SsSeqCalledTbyT()
    self:observe(self.rows)
    local frames = (self.tick + 1) * SPU_RATE // self.rate - self.tick * SPU_RATE // self.rate
    self.crc = keyon.crc32(snd:render(frames), self.crc)
    self.tick, self.frames = self.tick + 1, self.frames + frames
    if self.tick % self.rate == 0 then
      self:add_pcm_row()
    end
  end
end

---@param word string
---@return integer|string
function Case:argument(word)
  if word:sub(1, 1) ~= "@" then
    return math.tointeger(tonumber(word)) or error(('"%s" is not a number'):format(word), 0)
  end
  local name, offset = word:match("^@(.*)%+(%w+)$")
  name = name or word:sub(2)
  local path = files.beside(self.path, name) or files.join(files.folder(self.path), name)
  local bytes, message = files.read(path)
  return (bytes or error(message, 0)):sub(self:argument(offset or "0") + 1)
end

---@param snd keyon.Device
---@param name string
---@param arguments (integer|string)[]
function Case:call(snd, name, arguments)
  if not (name:match("^Ss") or name:match("^Spu")) or not snd[name] then
    error(('libsnd has no call named "%s"'):format(name), 0)
  end
  local results = { snd[name](snd, table.unpack(arguments)) }
  if #results > 0 then
    self.rows[#self.rows + 1] = ("%d\tret\t%s\t%s"):format(
      self.tick,
      name,
      table.concat(results, "\t")
    )
  end
  local bank = results[1]
  if name:match("^SsVabOpenHead") and bank >= 0 then
    self.heads[bank] = arguments[1] --[[@as string]]
  elseif name:match("^SsVabTransBody") and bank >= 0 then
    local size = keyon.plugin("libsnd").functions.parse_bank(self.heads[bank], true).body_size
    self.census:add_bank(bank, snd:SsUtGetVBaddrInSB(bank), size)
  end
  self:observe(self.rows)
end

---@param line string
function Case:run_line(line)
  local name, rest = line:gsub("#.*", ""):match("^%s*(%S+)%s*(.-)%s*$")
  if name == "library" then
    self.profile = rest
  elseif name == "rate" then
    self:begin(self:argument(rest) --[[@as integer]])
  elseif name then
    local snd = self.snd or error("a line with the rate must come first", 0)
    local arguments = {}
    for word in rest:gmatch("%S+") do
      arguments[#arguments + 1] = self:argument(word)
    end
    if name ~= "tick" then
      self:call(snd, name, arguments)
    elseif #arguments == 1 and math.type(arguments[1]) then
      self:run_ticks(snd, arguments[1])
    else
      error("tick takes one number", 0)
    end
  end
end

---@param row? string
---@return string
local function quoted(row)
  return row and ('"%s"'):format((row:gsub("%s+", " "))) or "no more rows"
end

--- The first row that differs, or nil.
---@param path string
---@param expected string
---@param rows string[]
---@param with_pcm boolean
---@return string? message
local function first_mismatch(path, expected, rows, with_pcm)
  local index, last = 0, 0
  for number, line in files.lines(expected) do
    local row = line:gsub("%s+", "\t"):match("^\t?(.-)\t?$"):lower()
    if row ~= "" and not row:match("^tick") then
      index, last = index + 1, number
      local got = (rows[index] or ""):lower()
      local excused = not with_pcm and row:match("^%d+\tpcm\t") and got:match("^%d+\tpcm\t")
      if got ~= row and not excused then
        return ("%s:%d: expected %s, got %s"):format(
          path,
          number,
          quoted(line),
          quoted(rows[index])
        )
      end
    end
  end
  if rows[index + 1] then
    return ("%s:%d: expected no more rows, got %s"):format(path, last + 1, quoted(rows[index + 1]))
  end
end

---@type keyon.Checker
function calls.check(path)
  local census_path = path:gsub("[^.]*$", "tsv", 1)
  census_path = files.beside(path, files.name(census_path)) or census_path
  local text, message = files.read(path)
  local expected, census_message = files.read(census_path)
  if not text or not expected then
    return nil, message or census_message
  end

  local machine <close> = keyon.machine({ quiet = true })
  local case = setmetatable({
    path = path,
    machine = machine,
    profile = "4.7",
    census = census.new(),
    rows = {},
    heads = {},
    tick = 0,
    frames = 0,
    crc = 0,
  }, Case)
  for number, line in files.lines(text) do
    local ran, fault = pcall(case.run_line, case, line)
    if not ran then
      return nil,
        ("%s:%d: %s"):format(path, number, (tostring(fault):gsub("^[^\n]-%.lua:%d+: ", "")))
    end
  end
  if not case.snd then
    return nil, ("%s: it has no line with the rate"):format(path)
  end
  case:add_pcm_row()

  local with_pcm = case.snd:format().sample == "s16"
  local mismatch = first_mismatch(census_path, expected, case.rows, with_pcm)
  local note = "%s has floating-point output, so libsnd cases compare every row but pcm"
  return {
    {
      name = path,
      status = mismatch and "failed" or "passed",
      message = mismatch,
      notes = not with_pcm and { note:format(machine:device("psx_spu").name) } or nil,
    },
  }
end

return calls
