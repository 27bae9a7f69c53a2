--- Compares a voice trace or a key-on census with a reference. docs/census.md gives the rules.
local census = require("keyon.plugins.libsnd.census")
local files = require("keyon.files")
local watch = require("keyon.plugins.libsnd.watch")

local compare = {}

local VOICES, MAX_FAILURES = 24, 100

---@class keyon.libsnd.Record
---@field vsync integer
---@field active integer a bit for each voice
---@field starts table<integer, integer> by voice, where it is known
---@field main table<integer, integer> left and right, where known

---@class keyon.libsnd.Capture
---@field kind "trace"|"census"
---@field records keyon.libsnd.Record[]
---@field key_ons { vsync: integer, sound: string }[] of a census

---@param word? string
---@param base integer
---@return integer
local function number(word, base)
  if not word then
    error("a column is missing", 0)
  end
  local kind = base == 16 and "a hex number" or "a number"
  return tonumber((word:gsub("^0x", "")), base) or error(('"%s" is not %s'):format(word, kind), 0)
end

---@param word? string
---@return integer?
local function if_known(word)
  return (word or "-") ~= "-" and number(word, 16) or nil
end

---@param words string[]
---@param capture keyon.libsnd.Capture
local function read_trace_row(words, capture)
  local record = {
    vsync = number(words[1], 10),
    active = number(words[2], 16),
    main = { if_known(words[3]), if_known(words[4]) },
    starts = {},
  }
  for voice = 0, VOICES - 1 do
    record.starts[voice] = if_known(words[5 + voice])
  end
  table.insert(capture.records, record)
end

--- The key-ons of one vsync make a record.
---@param words string[]
---@param capture keyon.libsnd.Capture
---@param main table<integer, integer> as of this row
local function read_census_row(words, capture, main)
  local vsync = number(words[1], 10)
  if words[2] == "reg" and (words[3] == "d80" or words[3] == "d82") then
    main[words[3] == "d80" and 1 or 2] = number(words[4], 16)
  elseif words[2] == "on" then
    local record, voice = capture.records[#capture.records], number(words[3], 10)
    if voice < 0 or voice >= VOICES then
      error(("there is no voice %d"):format(voice), 0)
    elseif not record or record.vsync ~= vsync then
      record = { vsync = vsync, active = 0, starts = {}, main = { main[1], main[2] } }
      table.insert(capture.records, record)
    end
    record.active = record.active | 1 << voice
    -- An offset within a bank says nothing of the address.
    record.starts[voice] = words[4] == "-" and if_known(words[5]) or nil
    local sound = {}
    for column = 6, 10 do
      sound[#sound + 1] = number(words[column], 16)
    end
    table.insert(capture.key_ons, { vsync = vsync, sound = table.concat(sound, " ") })
  end
end

local ROW_READERS = { trace = read_trace_row, census = read_census_row }

--- Columns are read by their place, so a heading must not name others there.
---@param words string[]
---@return keyon.libsnd.Capture
local function read_heading(words)
  local kind = ({ active = "trace", event = "census" })[words[2] or ""]
  if not kind then
    error("it is the heading of neither a census nor a voice trace", 0)
  end
  local column = 0
  for name in (kind == "trace" and watch.HEADING or census.HEADING):gmatch("%S+") do
    column = column + 1
    if column > 2 and (words[column] or name) ~= name then
      error(('column %d must be "%s", not "%s"'):format(column, name, words[column]), 0)
    end
  end
  return { kind = kind, records = {}, key_ons = {} }
end

--- In a row with a tab for each of the heading's, an empty cell is an unknown value.
---@param line string
---@param heading_tabs? integer
---@return string[] words
---@return integer tabs
local function words_of(line, heading_tabs)
  local words, text = {}, line:gsub("#.*", ""):lower()
  local tabs = select(2, text:gsub("\t", ""))
  if tabs == heading_tabs and text:find("%S") then
    text = (text .. "\t"):gsub("([^\t]*)\t", function(cell)
      return cell:find("%S") and cell .. " " or "- "
    end)
  end
  for word in text:gmatch("%S+") do
    words[#words + 1] = word
  end
  return words, tabs
end

--- Reads either format; the heading tells which.
---@param text string
---@param name string for messages
---@return keyon.libsnd.Capture? capture
---@return string? message
function compare.parse(text, name)
  ---@type keyon.libsnd.Capture?
  local capture
  local main, heading_tabs = {}, nil
  for line_number, line in files.lines(text) do
    local words, tabs = words_of(line, heading_tabs)
    if #words > 0 then
      local done, result =
        pcall(capture and ROW_READERS[capture.kind] or read_heading, words, capture, main)
      if not done then
        return nil, ("%s:%d: %s"):format(name, line_number, result)
      end
      capture, heading_tabs = capture or result, heading_tabs or tabs
    end
  end
  if not capture then
    return nil, name .. ": it is empty"
  end
  return capture
end

--- The one record of an SPU as it is now, as after loading a save state.
---@param spu keyon.Device
---@return keyon.libsnd.Capture
function compare.snapshot(spu)
  local chip = spu:probe()
  local record = {
    vsync = 0,
    active = 0,
    starts = {},
    main = { chip.main_control_left, chip.main_control_right },
  }
  for voice = 0, VOICES - 1 do
    if spu:probe(voice, "envelope") ~= 0 then
      record.active, record.starts[voice] = record.active | 1 << voice, spu:probe(voice, "start")
    end
  end
  return { kind = "trace", records = { record }, key_ons = {} }
end

--- Why a record that has all the wanted voices still does not match; nil if it does.
---@param wanted keyon.libsnd.Record
---@param record keyon.libsnd.Record
---@return integer? voice or -1 for the main volume
local function objection(wanted, record)
  for voice = 0, VOICES - 1 do
    local start = wanted.active >> voice & 1 == 1 and wanted.starts[voice]
    if start and (record.starts[voice] or start) ~= start then
      return voice
    end
  end
  for side = 1, 2 do
    local volume = wanted.main[side]
    if volume and (record.main[side] or volume) ~= volume then
      return -1
    end
  end
end

---@param wanted keyon.libsnd.Record
---@param record keyon.libsnd.Record
---@return string
local function explain(wanted, record)
  local voice = objection(wanted, record)
  if voice ~= -1 then
    return ("reference vsync %d: voice %d starts at %x, but at %x in vsync %d"):format(
      wanted.vsync,
      voice,
      wanted.starts[voice],
      record.starts[voice],
      record.vsync
    )
  end
  local side = (wanted.main[1] and record.main[1] and wanted.main[1] ~= record.main[1]) and 1 or 2
  return ("reference vsync %d: the main volume is %04x, but %04x in vsync %d"):format(
    wanted.vsync,
    wanted.main[side],
    record.main[side],
    record.vsync
  )
end

--- Looks for a match, from where the last one was found.
---@param wanted keyon.libsnd.Record
---@param records keyon.libsnd.Record[]
---@param from integer
---@return integer? match
---@return keyon.libsnd.Record? closest of those that have the voices
local function search(wanted, records, from)
  local closest
  for step = 0, #records - 1 do
    local index = (from + step - 1) % #records + 1
    local record = records[index]
    if wanted.active & ~record.active == 0 then
      local voice = objection(wanted, record)
      if not voice then
        return index
      end
      closest = (voice == -1 or not closest) and record or closest
    end
  end
  return nil, closest
end

--- How many of the reference's key-ons have a twin, with times counted from each side's first.
---@param ours keyon.libsnd.Capture
---@param reference keyon.libsnd.Capture
---@return integer
local function count_twins(ours, reference)
  local unmatched, twins = {}, 0
  for _, key_on in ipairs(ours.key_ons) do
    local key = key_on.vsync - ours.key_ons[1].vsync .. " " .. key_on.sound
    unmatched[key] = (unmatched[key] or 0) + 1
  end
  for _, key_on in ipairs(reference.key_ons) do
    local key = key_on.vsync - reference.key_ons[1].vsync .. " " .. key_on.sound
    if (unmatched[key] or 0) > 0 then
      unmatched[key], twins = unmatched[key] - 1, twins + 1
    end
  end
  return twins
end

---@param capture keyon.libsnd.Capture
---@return boolean
local function sounds(capture)
  for _, record in ipairs(capture.records) do
    if record.active ~= 0 then
      return true
    end
  end
  return false
end

---@class keyon.libsnd.Comparison
---@field verdict "converged"|"drift"|"hard failure"
---@field converged integer reference records
---@field drifted integer[] the vsyncs of those that no record covers
---@field failures string[] at most 100, after which the comparison stops
---@field twins? integer for two censuses: the reference's key-ons that are also identical

---@param ours keyon.libsnd.Capture
---@param reference keyon.libsnd.Capture
---@return keyon.libsnd.Comparison? comparison
---@return string? message
function compare.run(ours, reference)
  if ours.kind ~= reference.kind then
    return nil, ("a %s cannot be compared with a %s"):format(ours.kind, reference.kind)
  elseif #reference.records == 0 then
    return nil, "the reference has no records"
  end
  local converged, drifted, failures, uncovered, last = 0, {}, {}, {}, 1
  if sounds(reference) and not sounds(ours) then
    failures[1] = "no voice ever sounds, but the reference has voices"
  end
  for _, wanted in ipairs(reference.records) do
    local match, closest
    if not uncovered[wanted.active] then
      match, closest = search(wanted, ours.records, last)
    end
    if match then
      converged, last = converged + 1, match
    elseif not closest then
      drifted[#drifted + 1], uncovered[wanted.active] = wanted.vsync, true
    else
      failures[#failures + 1] = explain(wanted, closest)
      if #failures == MAX_FAILURES then
        break
      end
    end
  end
  return {
    verdict = #failures > 0 and "hard failure" or #drifted > 0 and "drift" or "converged",
    converged = converged,
    drifted = drifted,
    failures = failures,
    twins = ours.kind == "census" and count_twins(ours, reference) or nil,
  }
end

return compare
