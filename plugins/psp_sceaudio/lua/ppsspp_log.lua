--- Reads the audio calls out of a PPSSPP debug log, in the forms of old and new builds.
local files = require("keyon.files")
local trim = require("keyon.text").trim

local log = {}

---@class keyon.LoggedCall
---@field line integer
---@field thread string its name
---@field thread_key string|integer its id where the log gives that, since cut names may collide
---@field name string
---@field text string the call as it was logged
---@field arguments integer[]
---@field result? integer unsigned; some lines have none
---@field earliest? integer emulated microseconds at the switch to its thread
---@field latest? integer at the next switch

---@class keyon.PpssppLog
---@field calls keyon.LoggedCall[]
---@field unreadable integer[] the lines of calls and switches that could not be read

--- How new builds print the result and each argument: "i" in decimal, "x" in hex.
local FORMATS = {
  sceAudioOutput = "xixx",
  sceAudioOutputBlocking = "xixx",
  sceAudioOutputPanned = "xixxx",
  sceAudioOutputPannedBlocking = "xixxx",
  sceAudioOneshotOutput = "xiiiiix",
  sceAudioChReserve = "xiii",
  sceAudioChRelease = "xi",
  sceAudioSetChannelDataLen = "xii",
  sceAudioChangeChannelConfig = "xii",
  sceAudioChangeChannelVolume = "xixx",
  sceAudioGetChannelRestLen = "ii",
  sceAudioGetChannelRestLength = "ii",
  sceAudioSRCChReserve = "xiii",
  sceAudioSRCChRelease = "x",
  sceAudioSRCOutputBlocking = "xxx",
  sceAudioOutput2Reserve = "xi",
  sceAudioOutput2Release = "x",
  sceAudioOutput2OutputBlocking = "xxx",
  sceAudioOutput2ChangeLength = "xi",
  sceAudioOutput2GetRestSample = "i",
  sceVaudioChReserve = "xiii",
  sceVaudioChRelease = "x",
  sceVaudioOutputBlocking = "xix",
}

--- PPSSPP's names, after any SCE_KERNEL_ERROR_ or SCE_ERROR_.
log.ERRORS = {
  AUDIO_CHANNEL_NOT_INIT = 0x80260001,
  AUDIO_CHANNEL_BUSY = 0x80260002,
  AUDIO_INVALID_CHANNEL = 0x80260003,
  AUDIO_PRIV_REQUIRED = 0x80260004,
  AUDIO_NO_CHANNELS_AVAILABLE = 0x80260005,
  AUDIO_OUTPUT_SAMPLE_DATA_SIZE_NOT_ALIGNED = 0x80260006,
  AUDIO_INVALID_FORMAT = 0x80260007,
  AUDIO_CHANNEL_NOT_RESERVED = 0x80260008,
  AUDIO_NOT_OUTPUT = 0x80260009,
  AUDIO_INVALID_FREQUENCY = 0x8026000a,
  AUDIO_INVALID_VOLUME = 0x8026000b,
  AUDIO_CHANNEL_ALREADY_RESERVED = 0x80268002,
  BUSY = 0x80000021,
  INVALID_SIZE = 0x80000104,
  INVALID_FORMAT = 0x80000108,
  ILLEGAL_CONTEXT = 0x80020064,
  CAN_NOT_WAIT = 0x800201a7,
  RELEASE_WAIT = 0x800201aa,
}

--- The result of a call that is logged with a reason for its failure, but with no code.
log.REFUSED = 0xffffffff

--- No line of interest is nearly as long, and patterns are slow on very long ones.
local LONGEST_LINE = 600

--- Old builds print eight hex digits where new ones print decimal.
---@param word string
---@param letter string
---@param is_old boolean
---@return integer?
local function read_number(word, letter, is_old)
  local digits = word:match("^0[xX](%x+)$")
    or (letter == "x" or #word == 8 and (is_old or word:find("^0") or word:find("%a")))
      and word:match("^%x+$")
  if digits then
    return #digits <= 8 and tonumber(digits, 16) or nil
  end
  local value = word:find("^%-?%d+$") and math.tointeger(tonumber(word))
  return value and value >= -0x80000000 and value <= 0xffffffff and value & 0xffffffff or nil
end

--- Fills in the call's arguments and result.
---@param call keyon.LoggedCall
---@param before string what stands before its name
---@param list string what stands in its brackets
---@return boolean readable
local function read_values(call, before, list)
  local format = FORMATS[call.name]
  -- Backwards, since a pattern can be anchored only at its start.
  local gap, word = before:reverse():match("^%s*=(%s*)([%w_-]+)")
  word = word and word:reverse()
  local is_old = gap ~= "" and not call.name:find("^sceVaudio")
  if word then
    call.result = log.ERRORS[word:gsub("^SCE_KERNEL_ERROR_", ""):gsub("^SCE_ERROR_", "")]
      or read_number(word, format:sub(1, 1), is_old)
    if not call.result then
      return false
    end
  end
  for item in list:gmatch("[^,%s]+") do
    local at = #call.arguments + 2
    call.arguments[at - 1] = read_number(item, format:sub(at, at), is_old)
    if not call.arguments[at - 1] and item ~= "..." then
      return false
    end
  end
  return #call.arguments == #format - 1
end

--- The thread's name stands between the time and the level, unless a source file does.
---@param line string
---@return string
local function thread_name(line)
  local name = trim(line:match("%d+:%d+:%d+%s(.-)%s%u%[[%w_]+%]:") or "")
  return (name == "" or name:find("%.%a+:%d+$")) and "(no thread)" or name
end

---@param found keyon.PpssppLog
---@param number integer
---@param line string
---@return keyon.LoggedCall?
local function read_call(found, number, line)
  local at, name, list, after = line:match("()(sce%a?[Aa]udio%w+)%(([^()]*)%)()")
  if not name then
    local cut_short = line:match("(sce%a?[Aa]udio%w+)%([^)]*$")
    found.unreadable[#found.unreadable + 1] = FORMATS[cut_short] and number or nil
    return nil
  end
  local before, has_reason = line:sub(1, at - 1), line:find("^%s*%-", after)
  -- Old builds may explain an error on a line of its own, with no arguments.
  if not FORMATS[name] or has_reason and list == "" and not before:find("=%s*$") then
    return nil
  end
  -- Some of them log sceAudioOutput under this name.
  if name == "sceAudioOutputPanned" and list:find("^[^,]*,[^,]*,[^,]*$") then
    name = "sceAudioOutput"
  end
  local thread = thread_name(before)
  local call = { line = number, thread = thread, thread_key = thread, name = name, arguments = {} }
  call.text = ("%s(%s)"):format(name, (list:gsub("%s+", " "):lower()))
  if read_values(call, before, list) then
    call.result = call.result or has_reason and log.REFUSED
    return call
  end
  table.insert(found.unreadable, number)
  return nil
end

---@param text string
---@return keyon.PpssppLog
function log.parse(text)
  local found = { calls = {}, unreadable = {} }
  local calls, now, thread_id, first_of_run = found.calls, nil, nil, 1
  for number, line in files.lines(text) do
    line = line:sub(1, LONGEST_LINE)
    -- A log that was copied from a web page has no-break spaces.
    line = line:find("\u{a0}", 1, true) and line:gsub("\u{a0}", " ") or line
    local switch = line:find("Context", 1, true) and select(2, line:find("Context%s+switch:"))
    if switch then
      local id, us = line:match("%(%-?%d+%->(%-?%d+),.*%+(%d+)us", switch)
      if id then
        now, thread_id = (now or 0) + math.min(tonumber(us) --[[@as number]], 1 << 40), id
        for index = first_of_run, #calls do
          calls[index].latest = now
        end
        first_of_run = #calls + 1
      elseif now then
        table.insert(found.unreadable, number)
      end
    elseif line:find("udio", 1, true) then
      local call = read_call(found, number, (line:gsub("\27%[[%d;]*m", "")))
      if call then
        call.earliest, call.thread_key = now, thread_id or call.thread_key
        -- Old builds follow a reason with the same call and its code.
        local last = calls[#calls]
        local is_code = last and last.result == log.REFUSED and last.text == call.text
        calls[#calls + (is_code and call.result and call.result ~= log.REFUSED and 0 or 1)] = call
      end
    end
  end
  return found
end

return log
