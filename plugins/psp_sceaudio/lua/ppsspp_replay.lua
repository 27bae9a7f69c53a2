--- Replays the calls of a PPSSPP log against the driver, and finds results that differ.
---
--- Calls are always made in the log's order. Where the log has thread switches, they give the
--- times, to within DOUBT_US. Elsewhere all sound is left to finish between calls, and a result that depends on time is
--- not judged.
local keyon = require("keyon")
local log = require("keyon.plugins.psp_sceaudio.ppsspp_log")

local replay = {}

---@class keyon.ReplayDifference
---@field call keyon.LoggedCall
---@field console? integer nil if the call would never return
---@field depends_on_time boolean

---@class keyon.Replayed
---@field differences keyon.ReplayDifference[] by line
---@field calls integer
---@field agreed integer
---@field unjudged integer their results were not logged, or depend on time that was not
---@field notes string[]

---@class keyon.Replay: keyon.Replayed
---@field machine keyon.Machine
---@field audio keyon.Device
---@field conductor keyon.Thread
---@field awaited? keyon.Attempt
---@field latest table<string|integer, keyon.Attempt> of each thread
---@field events keyon.EventLog
---@field finished table<integer, number> when each unit last spent a buffer
---@field lag number how far the replay's clock is ahead of the log's
---@field known table<integer, true> units that the log has reserved or released
---@field began_late? boolean false once the log has shown a reserve first
---@field writers table<integer, string|false> the thread that has written to each unit; false for several

---@class keyon.Attempt
---@field call keyon.LoggedCall
---@field thread keyon.Thread
---@field result? integer

local BUSY, SRC_IN_USE = log.ERRORS.AUDIO_CHANNEL_BUSY, log.ERRORS.AUDIO_CHANNEL_ALREADY_RESERVED
local CANNOT_WAIT, IN_INTERRUPT = log.ERRORS.CAN_NOT_WAIT, log.ERRORS.ILLEGAL_CONTEXT
local SRC_UNIT, BLOCK_FRAMES, RETRY_US = 8, 64, 250

--- How far a buffer's end in the replay may be from a console's. The log tells neither the mixer's
--- phase nor which of two passes a buffer has caught.
local DOUBT_BLOCKS = 2
local DOUBT_US = DOUBT_BLOCKS * BLOCK_FRAMES * 1e6 / 44100

--- Two of the longest buffers play in less.
local QUIET_US = 4000000

---@param result? integer
---@return boolean
local function is_success(result)
  return result ~= nil and result < 0x80000000
end

---@param call keyon.LoggedCall
---@return boolean
local function picks_channel(call)
  return (call.name == "sceAudioChReserve" or call.name == "sceAudioOneshotOutput")
    and call.arguments[1] >= 0x80000000
end

---@param call keyon.LoggedCall
---@return integer? unit
local function unit_of(call)
  if call.name:find("SRC") or call.name:find("Output2") or call.name:find("Vaudio") then
    return SRC_UNIT
  end
  local channel = picks_channel(call) and call.result or call.arguments[1]
  return channel and channel < SRC_UNIT and channel or nil
end

--- A refusal that the same call would not get once the sound had finished.
---@param call keyon.LoggedCall
---@param result? integer
---@return boolean
local function is_passing_refusal(call, result)
  return result == BUSY or result == SRC_IN_USE and call.name:find("Release") ~= nil
end

--- Whether time alone could turn one result into the other.
---@param call keyon.LoggedCall
---@param console integer
---@return boolean
local function depends_on_time(call, console)
  if is_success(console) and is_success(call.result) then
    return call.name:find("Rest") ~= nil
  end
  return is_success(console) and is_passing_refusal(call, call.result)
    or is_success(call.result) and is_passing_refusal(call, console)
end

---@param call keyon.LoggedCall
---@param console integer
---@return boolean
local function agrees(call, console)
  if call.result == log.REFUSED then
    return not is_success(console)
  end
  local is_rest = call.name:find("ChannelRest") and is_success(console)
  return math.abs(console - call.result) <= (is_rest and DOUBT_BLOCKS * BLOCK_FRAMES or 0)
end

--- Whether the call's channel has spent a buffer so lately that a console may still hold it.
---@param self keyon.Replay
---@param call keyon.LoggedCall
---@return boolean
local function is_in_doubt(self, call)
  local finished = self.finished[unit_of(call)]
  return finished ~= nil and self.machine:now() - finished <= DOUBT_US
end

---@param self keyon.Replay
---@param call keyon.LoggedCall
---@param console? integer
local function judge(self, call, console)
  local timely = console ~= nil and depends_on_time(call, console)
  if console and (not call.result or timely and not call.earliest) then
    self.unjudged = self.unjudged + 1
  elseif console and agrees(call, console) then
    self.agreed = self.agreed + 1
  elseif timely and call.name:find("Rest") and is_in_doubt(self, call) then
    self.unjudged = self.unjudged + 1
  else
    table.insert(self.differences, { call = call, console = console, depends_on_time = timely })
  end
end

---@param self keyon.Replay
---@param call keyon.LoggedCall
---@return integer
local function make(self, call)
  return self.audio[call.name](self.audio, table.unpack(call.arguments))
end

--- The log places a call only between two switches, so one that has changed nothing is tried again
--- until the second.
---@param self keyon.Replay
---@param call keyon.LoggedCall
---@return integer
local function make_in_time(self, call)
  local machine = self.machine
  local latest = call.earliest and call.latest and call.latest + self.lag + DOUBT_US or 0
  latest = math.min(latest, machine:now() + QUIET_US)
  local result = make(self, call)
  while
    machine:now() < latest
    and is_success(call.result)
    and depends_on_time(call, result)
    and not agrees(call, result)
    and result > call.result
  do
    machine:burn(math.min(RETRY_US, latest - machine:now()))
    coroutine.yield()
    result = make(self, call)
  end
  return result
end

--- Makes a call with no known time. If the log shows a passing refusal, it must leave no mark.
---@param self keyon.Replay
---@param call keyon.LoggedCall
---@return integer
local function make_at_rest(self, call)
  local audio, unit = self.audio, unit_of(call)
  if not (unit and is_passing_refusal(call, call.result)) then
    return make(self, call)
  end
  local length, rate = audio:probe(unit, "length"), audio:probe(nil, "src_rate")
  local result = make(self, call)
  if unit == SRC_UNIT and length > 0 then
    audio:sceAudioSRCChReserve(length, rate, 2)
  elseif length > 0 then
    audio:sceAudioChReserve(unit, length, 0)
    audio:sceAudioSetChannelDataLen(unit, length)
  end
  return result
end

--- The program goes on with the channel that it was given, so the replay must too. With no time
--- to go by, a channel that has played may have been passed over because it still did.
---@param self keyon.Replay
---@param call keyon.LoggedCall
---@param console integer
---@return integer
local function follow_pick(self, call, console)
  local logged = call.result --[[@as integer]]
  if not (console < SRC_UNIT and logged < SRC_UNIT and console ~= logged) then
    return console
  end
  local followed = self.audio:probe(logged, "length") == 0
  if call.name == "sceAudioChReserve" then
    self.audio:sceAudioChRelease(console)
    self.audio:sceAudioChReserve(logged, call.arguments[2], call.arguments[3])
  end
  local could_be_taken = self.began_late and not self.known[console]
    or not call.earliest and self.writers[console] ~= nil
  return followed and logged < console and could_be_taken and logged or console
end

--- A log that begins in the middle of a game lacks the reserves that came before.
---@param self keyon.Replay
---@param call keyon.LoggedCall
---@param unit integer
local function assume_reserved(self, call, unit)
  local name, result = call.name, call.result
  if
    self.known[unit]
    or name:find("Volume")
    or name:find("ChannelRest")
    or name:find("Oneshot")
  then
    return
  elseif name:find("Reserve") then
    self.known[unit] = (not result or is_success(result)) or nil
    self.began_late = self.began_late or false
    return
  elseif
    self.began_late == false
    or result and not is_success(result) and not is_passing_refusal(call, result)
  then
    return
  end
  self.began_late, self.known[unit] = true, true
  local length = name:find("Output") and is_success(result) and result > 0 and result or 1024
  if unit == SRC_UNIT then
    self.audio:sceAudioOutput2Reserve(length)
  else
    self.audio:sceAudioChReserve(unit, length, 0)
  end
  local note = "line %d: %s is taken to have been reserved before the log began"
  table.insert(self.notes, note:format(call.line, self.audio:describe().units[unit + 1].name))
end

---@param self keyon.Replay
---@param call keyon.LoggedCall
---@param unit integer
local function watch_writers(self, call, unit)
  local writer = self.writers[unit]
  if call.name:find("Reserve") and writer then
    self.writers[unit] = ""
  elseif call.name:find("Output$") or call.name:find("Panned$") or call.name:find("Blocking$") then
    local is_second = writer and writer ~= "" and writer ~= call.thread and not call.earliest
    self.writers[unit] = not is_second and writer ~= false and call.thread
    if is_second then
      local note = 'line %d: threads "%s" and "%s" both write to %s. A console refuses one while '
        .. "the other waits, which cannot be checked without the thread switches"
      local name = self.audio:describe().units[unit + 1].name
      table.insert(self.notes, note:format(call.line, writer, call.thread, name))
    end
  end
end

--- Waits for a call to return, and gives up on one that never would.
---@param self keyon.Replay
---@param attempt? keyon.Attempt
local function await(self, attempt)
  if not attempt or attempt.result then
    return
  end
  self.awaited = attempt
  self.machine:delay(2 * QUIET_US)
  self.awaited = nil
  if not attempt.result and attempt.thread:terminate() then
    judge(self, attempt.call, nil)
  end
end

--- Each call has a thread of its own, so that it can sleep while the later ones are made.
---@param self keyon.Replay
---@param call keyon.LoggedCall
---@return keyon.Attempt
local function start(self, call)
  local attempt = { call = call }
  attempt.thread = self.machine:thread("call", { priority = 1 }, function()
    local result = (call.earliest and make_in_time or make_at_rest)(self, call)
    attempt.result = picks_channel(call) and call.result and follow_pick(self, call, result)
      or result
    judge(self, call, attempt.result)
    if self.awaited == attempt then
      self.conductor:release_wait()
    end
  end)
  return attempt
end

--- A thread that a console would still hold in its last call delays all that follows.
---@param self keyon.Replay
---@param call keyon.LoggedCall
local function wait_for_turn(self, call)
  local machine = self.machine
  local gap = call.earliest + self.lag - machine:now()
  if gap > 0 then
    machine:delay(math.min(gap, QUIET_US))
    self.lag = self.lag - math.max(0, gap - QUIET_US)
  end
  local due = machine:now()
  await(self, self.latest[call.thread_key])
  self.lag = self.lag + machine:now() - due
end

---@param self keyon.Replay
---@param call keyon.LoggedCall
local function conduct(self, call)
  local unit = unit_of(call)
  if call.earliest then
    wait_for_turn(self, call)
  end
  for _, event in ipairs(self.events:take()) do
    if event.name == "finish" then
      self.finished[event.unit] = event.time
    end
  end
  if unit then
    assume_reserved(self, call, unit)
    watch_writers(self, call, unit)
  end
  if call.result == CANNOT_WAIT or call.result == IN_INTERRUPT then
    -- The log tells a call's context only through these two results.
    self.machine:interrupt(make, self, call)
    self.unjudged = self.unjudged + 1
  elseif call.earliest and is_passing_refusal(call, call.result) and is_in_doubt(self, call) then
    -- If it were accepted, the replay would be a buffer ahead of the log from here on.
    self.unjudged = self.unjudged + 1
  elseif call.earliest then
    self.latest[call.thread_key] = start(self, call)
  else
    await(self, start(self, call))
    self.machine:delay(QUIET_US)
    self.lag = self.machine:now()
  end
end

---@param found keyon.PpssppLog
---@param sdk_version? integer the program's; by default, 2.00 or later
---@return keyon.Replayed
function replay.run(found, sdk_version)
  local machine <close> = keyon.machine({ quiet = true })
  local audio = machine:add("psp_sceaudio", { sdk_version = sdk_version or 0x02000000 })
  local self = { differences = {}, calls = #found.calls, agreed = 0, unjudged = 0, notes = {} }
  self.machine, self.audio, self.lag = machine, audio, 0
  self.events, self.finished = machine:events(audio), {}
  self.latest, self.known, self.writers = {}, {}, {}
  self.conductor = machine:thread("conductor", { priority = 2 }, function()
    for _, call in ipairs(found.calls) do
      conduct(self, call)
    end
    -- The log may end before the call that would have woken them.
    machine:delay(2 * QUIET_US)
    for _, attempt in pairs(self.latest) do
      self.unjudged = self.unjudged + (attempt.thread:terminate() and 1 or 0)
    end
  end)
  machine:run({ limit = math.huge })
  table.sort(self.differences, function(a, b)
    return a.call.line < b.call.line
  end)
  return self
end

---@param result? integer
---@return string
function replay.describe(result)
  for name, code in pairs(log.ERRORS) do
    if code == result then
      return ("%08x (%s)"):format(result, name)
    end
  end
  if result == log.REFUSED then
    return "an error"
  end
  return result and ("%08x"):format(result) or "no return"
end

return replay
