--- Puts a keyon.Difference into words.
local diff = require("keyon.diff")
local plugins = require("keyon.plugins")

local report = {}

local MAX_FINDINGS = 8

---@param difference keyon.Difference
---@param frame integer
---@return string
local function at(difference, frame)
  return ("%d (%.6f s)"):format(frame, frame / difference.rates[1])
end

---@param interface string?
---@param access keyon.WatchedAccess?
---@return string
local function access_text(interface, access)
  if not access then
    return "none"
  elseif access.kind ~= "write16" and access.kind ~= "read16" then
    return ("%s of %d bytes with CRC %08x"):format(access.kind, access.size, access.value)
  end
  local chip = interface and plugins.chip(interface)
  local name = chip and chip.register_name(access.address)
  local text = ("%s16 %08x %04x"):format(access.kind:sub(1, 1), access.address, access.value)
  return name and ("%s (%s)"):format(text, name) or text
end

---@param value integer
---@return string
local function number(value)
  return value > 9 and ("0x%x"):format(value) or tostring(value)
end

--- What differs, without the values.
---@param finding keyon.Finding
---@param interface? string one that goes without saying
---@return string
local function place(finding, interface)
  local prefix = finding.interface ~= interface and finding.interface .. " " or ""
  if finding.offset then
    local use = finding.use and (" (%s)"):format(finding.use) or ""
    return ("%s%s at 0x%x%s"):format(prefix, finding.field, finding.offset, use)
  end
  return prefix .. (finding.voice and ("voice %d "):format(finding.voice) or "") .. finding.field
end

---@param finding keyon.Finding
---@param interface? string
---@return string
local function finding_text(finding, interface)
  local a, b = finding.a, finding.b
  if type(a) == "number" and type(b) == "number" then
    local via = finding.register and (", read from %08x"):format(finding.register) or ""
    return ("%s: A %s, B %s%s"):format(place(finding, interface), number(a), number(b), via)
  end
  ---@cast a keyon.WatchedAccess?
  ---@cast b keyon.WatchedAccess?
  return ("%s: A %s, B %s"):format(
    place(finding, interface),
    access_text(finding.interface, a),
    access_text(finding.interface, b)
  )
end

---@param say fun(format: string, ...)
---@param difference keyon.Difference
---@param findings keyon.Finding[]
local function list_findings(say, difference, findings)
  for index = 1, math.min(#findings, MAX_FINDINGS) do
    say("  %s", finding_text(findings[index], difference.interface))
  end
  if #findings > MAX_FINDINGS then
    say("  and %d more", #findings - MAX_FINDINGS)
  end
end

---@param say fun(format: string, ...)
---@param difference keyon.Difference
local function tell_output(say, difference)
  local output = difference.output
  if not output then
    local frames = math.min(table.unpack(difference.lengths))
    say("The output is the same for all %d frames (%.3f s).", frames, frames / difference.rates[1])
    return
  end
  say("The output first differs in frame %s:", at(difference, output.frame))
  say("  left: A %.7g, B %.7g", output.a[1], output.b[1])
  say("  right: A %.7g, B %.7g", output.a[2], output.b[2])
  if #output.stems > 0 then
    local which = output.stems_differ and "differ" or "sound"
    say("  stems that %s in it: %s", which, table.concat(output.stems, ", "))
  end
  if not (difference.state and difference.state.frame == output.frame + 1) then
    list_findings(say, difference, output.findings)
  end
end

---@param say fun(format: string, ...)
---@param difference keyon.Difference
local function tell_state(say, difference)
  local moment, output = difference.state, difference.output
  if moment then
    say("The state parts after %s frames:", moment.frame)
    list_findings(say, difference, moment.findings)
  elseif difference.fields_compared > 0 then
    say("The state is the same in all %d fields that were compared.", difference.fields_compared)
  end
  local earliest = diff.state_parts_first(difference) and moment or output
  if earliest and #earliest.writes > 0 then
    say("The last writes that led there:")
    for _, write in ipairs(earliest.writes) do
      say("  frame %-8d %s", write.frame, access_text(difference.interface, write))
    end
  end
end

---@param energy number
---@param whole number
---@return number
local function decibels(energy, whole)
  return 10 * math.log(energy / whole, 10)
end

---@param say fun(format: string, ...)
---@param difference keyon.Difference
---@param total keyon.Measure
local function tell_error(say, difference, total)
  local frames = math.max(table.unpack(difference.lengths))
  say(
    "Overall, %d of %d frames differ (%.2f%%):",
    total.differing,
    frames,
    100 * total.differing / frames
  )
  say("  peak error: %.7g, in frame %s", total.peak, at(difference, total.peak_frame))
  local relative = total.signal_energy > 0
      and (", %.1f dB against A"):format(decibels(total.error_energy, total.signal_energy))
    or ""
  say("  RMS error: %.1f dBFS%s", decibels(total.error_energy, 2 * frames), relative)
end

---@param event keyon.Event?
---@return string
local function event_text(event)
  if not event then
    return "nothing by then"
  end
  local values = {}
  for key, value in pairs(event) do
    if key ~= "name" and key ~= "time" and key ~= "cycle" and key ~= "unit" then
      values[#values + 1] = (" %s=%s"):format(key, number(value))
    end
  end
  table.sort(values)
  return ("%s%s at %.6f s"):format(event.name, table.concat(values), event.time / 1e6)
end

---@param say fun(format: string, ...)
---@param events keyon.EventComparison
local function tell_events(say, events)
  local mismatch = events.mismatch
  if mismatch then
    local unit = (mismatch.a or mismatch.b).unit
    say(
      "The events first differ%s, after %d that match:",
      unit and " on voice " .. unit or "",
      events.matched
    )
    say("  A: %s", event_text(mismatch.a))
    say("  B: %s", event_text(mismatch.b))
  else
    say("All %d events match.", events.matched)
  end
  if events.offset_us ~= 0 then
    say(
      "  B's events start %.3f ms %s.",
      math.abs(events.offset_us) / 1000,
      events.offset_us > 0 and "later" or "earlier"
    )
  end
  if events.largest_shift_us >= 1 then
    say("  Those that match are up to %.3f ms apart.", events.largest_shift_us / 1000)
  end
end

--- The first thing that differs, in a few words.
---@param difference keyon.Difference
---@return string
function report.beginning(difference)
  local moment, output = difference.state, difference.output
  if output and not diff.state_parts_first(difference) then
    local stems = output.stems_differ and #output.stems > 0
    local where = stems and ", in stem " .. table.concat(output.stems, ", ") or ""
    return ("the output differs from frame %d%s"):format(output.frame, where)
  end
  return moment
      and ("%s differs after %d frames"):format(
        place(moment.findings[1], difference.interface),
        moment.frame
      )
    or "the lengths differ"
end

--- Where the difference starts, as in "voice 3, envelopes"; nil if that is not known.
---@param difference keyon.Difference
---@return string?
function report.cause(difference)
  local words = { difference.voice and "voice " .. difference.voice or nil }
  words[#words + 1] = difference.feature
  return words[1] and table.concat(words, ", ")
end

---@param difference keyon.Difference
---@return string lines
function report.text(difference)
  local lines = {}
  local function say(format, ...)
    lines[#lines + 1] = format:format(...) .. "\n"
  end
  if difference.rates[1] ~= difference.rates[2] then
    say(
      "The rates differ (%g and %g Hz), so only the events are compared.",
      table.unpack(difference.rates)
    )
  elseif difference.error then
    if difference.lengths[1] ~= difference.lengths[2] then
      say(
        "The lengths differ: A has %d frames, B %d. The shorter one is taken to end in silence.",
        table.unpack(difference.lengths)
      )
    end
    tell_output(say, difference)
    tell_state(say, difference)
    if difference.output then
      tell_error(say, difference, difference.error)
    end
  end
  if difference.events then
    tell_events(say, difference.events)
  end
  if report.cause(difference) then
    say("It starts in: %s", report.cause(difference))
  end
  return table.concat(lines)
end

return report
