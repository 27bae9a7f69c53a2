--- Writes a key-on census and a voice trace of whatever a machine's SPU does, vsync by vsync.
--- docs/census.md gives the formats.
local census = require("keyon.plugins.libsnd.census")

local watch = {}

local SPU_RATE, BUS_ADDRESS, VOICES = 44100, 0x1f801c00, 24
local START, MAIN_VOLUME, KON, KOFF_HIGH, DATA = 6, 0x180, 0x188, 0x18e, 0x1a8

watch.HEADING = "vsync\tactive\tmain_left\tmain_right"
for voice = 0, VOICES - 1 do
  watch.HEADING = watch.HEADING .. "\tstart" .. voice
end

---@class keyon.libsnd.Watch
---@field private spu keyon.Device
---@field private rate integer
---@field private origin integer the SPU's frame at vsync 0
---@field private log keyon.AccessLog
---@field private events? keyon.EventLog
---@field private tally keyon.libsnd.Census
---@field private pending table<integer, (keyon.Access|keyon.Event)[]> by vsync
---@field private vsync integer the first that has no rows yet
---@field private active integer
---@field private rows string[]
---@field private records string[]
local Watch = {}
Watch.__index = Watch

--- Starts watching; now is vsync 0. The machine may then run in any way.
---@param machine keyon.Machine
---@param rate? integer vsyncs in a second; 60
---@return keyon.libsnd.Watch
function watch.new(machine, rate)
  local spu = machine:device("psx_spu") or error("the machine has no psx_spu", 2)
  local tally = census.new()
  for offset = 0, 0x1fe, 2 do
    if offset ~= DATA and (offset < KON or offset > KOFF_HIGH) then
      tally:write(BUS_ADDRESS + offset, spu:read16(BUS_ADDRESS + offset))
    end
    -- The census opens with the chip's settings, but not with 24 rows for idle voices.
    if offset == MAIN_VOLUME - 2 then
      tally:flush(0, {})
    end
  end

  local traced, active = spu:has("keyon.events/1") and spu:has("keyon.probes/1"), 0
  for voice = 0, VOICES - 1 do
    active = active | (traced and spu:probe(voice).sounding or 0) << voice
  end
  return setmetatable({
    spu = spu,
    rate = rate or 60,
    origin = spu:frames(),
    tally = tally,
    active = active,
    log = machine:record(spu, { writes_only = true }),
    events = traced and machine:events(spu) or nil,
    pending = {},
    vsync = 0,
    rows = { census.HEADING },
    records = { watch.HEADING },
  }, Watch)
end

---@private
---@param frame integer
---@return integer
function Watch:vsync_of(frame)
  return ((frame - self.origin + 1) * self.rate - 1) // SPU_RATE
end

---@private
---@param frame integer
---@param item keyon.Access|keyon.Event
function Watch:file_under(frame, item)
  local vsync = math.max(self:vsync_of(frame), self.vsync)
  self.pending[vsync] = self.pending[vsync] or {}
  table.insert(self.pending[vsync], item)
end

---@private
function Watch:close_vsync()
  for _, item in ipairs(self.pending[self.vsync] or {}) do
    if item.address then
      self.tally:write(item.address, item.value)
    elseif item.name == "key_on" then
      self.active = self.active | 1 << item.unit
    elseif item.name == "stop" then
      self.active = self.active & ~(1 << item.unit)
    end
  end
  self.tally:flush(self.vsync, self.rows)

  local registers = self.tally.registers
  local main_left, main_right = registers[MAIN_VOLUME], registers[MAIN_VOLUME + 2]
  local columns =
    { ("%d\t%06x\t%04x\t%04x"):format(self.vsync, self.active, main_left, main_right) }
  for voice = 0, VOICES - 1 do
    local sounds = self.active >> voice & 1 == 1
    columns[voice + 2] = sounds and ("%x"):format(registers[voice * 16 + START] * 8) or "-"
  end
  self.records[#self.records + 1] = table.concat(columns, "\t")
  self.pending[self.vsync], self.vsync = nil, self.vsync + 1
end

--- Turns the whole vsyncs so far into rows. A long run saves memory by calling this now and then.
function Watch:update()
  for _, access in ipairs(self.log:take()) do
    self:file_under(access.frame, access)
  end
  local frame_cycles = self.spu:format().clock_hz // SPU_RATE
  for _, event in ipairs(self.events and self.events:take() or {}) do
    self:file_under(event.cycle // frame_cycles, event)
  end
  for _ = self.vsync, self:vsync_of(self.spu:frames()) - 1 do
    self:close_vsync()
  end
end

---@return string
function Watch:census()
  self:update()
  return table.concat(self.rows, "\n") .. "\n"
end

---@return string? trace
---@return string? message
function Watch:trace()
  if not self.events then
    return nil, ("%s has no events or probes, so it gives no voice trace"):format(self.spu.name)
  end
  self:update()
  return table.concat(self.records, "\n") .. "\n"
end

return watch
