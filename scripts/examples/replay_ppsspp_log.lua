-- Replays a PPSSPP debug log against the PSP's audio driver, and lists the calls whose results
-- differ from a console's:  keyon run scripts/examples/replay_ppsspp_log.lua LOG
-- Log the sceAudio channel at Debug level, and sceKernel too, so that timing can be checked.
local keyon = require("keyon")
local log = require("keyon.plugins.psp_sceaudio.ppsspp_log")
local replay = require("keyon.plugins.psp_sceaudio.ppsspp_replay")

local function fail(status, message)
  io.stderr:write(message, "\n")
  os.exit(status)
end

local function say(format, ...)
  print((format:format(...):gsub("%c", " ")))
end

if #arg ~= 1 then
  fail(2, ("usage: keyon run %s LOG"):format(arg[0]))
end
local path = arg[1]
local text, message = keyon.files.read(path)
if not text then
  return fail(1, message)
end
local found = log.parse(text)
for _, line in ipairs(found.unreadable) do
  io.stderr:write(("%s:%d: this line cannot be read, and is left out\n"):format(path, line))
end
if #found.calls == 0 then
  fail(1, path .. ": it has no sceAudio calls; is that log channel at Debug level?")
end

local replayed = replay.run(found)
for _, difference in ipairs(replayed.differences) do
  local call = difference.call
  local logged = call.result and replay.describe(call.result) or "nothing"
  local remark = difference.depends_on_time and ", by the log's timing" or ""
  local console = replay.describe(difference.console) .. remark
  say(
    "%s:%d: %s: %s gave %s; a console gives %s",
    path,
    call.line,
    call.thread,
    call.text,
    logged,
    console
  )
end
for _, note in ipairs(replayed.notes) do
  say("note: %s", note)
end
if not found.calls[#found.calls].earliest then
  say("note: the log has no thread switches, so only arguments and reservations are checked")
end
local differing = #replayed.differences
say(
  "%d calls: %d agree, %d differ, %d cannot be judged",
  replayed.calls,
  replayed.agreed,
  differing,
  replayed.unjudged
)
os.exit(differing == 0 and #found.unreadable == 0)
