--- What the commands that take tracks share: their arguments, and opening and choosing the tracks.
local albums = require("keyon.album")
local cli = require("keyon.cli")
local text = require("keyon.text")

local inputs = {}

--- Reads a list such as "3,5-9".
---@param list string
---@return integer[][]? ranges
---@return string? message
local function parse_ranges(list)
  local ranges = {}
  for part in (list .. ","):gmatch("%s*(.-)%s*,") do
    local first, last = part:match("^(%d+)%-(%d+)$")
    first, last = tonumber(first or part:match("^%d+$")), tonumber(last or part:match("^%d+$"))
    if not first or first > last then
      return nil, ("--track takes numbers and ranges such as 3,5-9, not '%s'"):format(list)
    end
    ranges[#ranges + 1] = { first, last }
  end
  return ranges
end

---@param list string
---@return string[]
local function split(list)
  local names = {}
  for name in list:gmatch("[^,]+") do
    names[#names + 1] = text.trim(name)
  end
  return names
end

---@param value string
---@return string|number
local function parse_rate(value)
  return tonumber(value) or value
end

--- The action of an option that takes a list, and may be given again for more.
---@param args table
---@param name string
---@param list any[]
local function extend(args, name, list)
  local all = args[name] or {}
  args[name] = table.move(list, 1, #list, #all + 1, all)
end

---@param parser any
function inputs.configure(parser)
  parser:argument("inputs", "Files, folders, and zip or 7z archives."):argname("INPUT"):args("+")
  parser
    :option("--track", "Only these of the game's own numbers, as in 3,5-9.")
    :argname("LIST")
    :convert(parse_ranges)
    :action(extend)
  parser:option("--kind", "Only tracks of this kind."):choices({ "music", "effect", "sample" })
  parser:option("--bank", "The bank for every score."):argname("FILE")
  parser:option("--tags", "Take titles and tags from an M3U file."):argname("FILE")
end

--- The arguments of `configure_playing`, which are keyon.render's options under the same names.
inputs.PLAYING = "loops fade seconds rate tap mute solo mono"

--- Adds the options that decide how a track is played.
---@param parser any
function inputs.configure_playing(parser)
  local number = cli.number(0, 86400)
  parser
    :option("--loops", "Passes of a loop before the fade (default: 2).")
    :argname("N")
    :convert(number)
  parser:option("--fade", "The fade after them (default: 10)."):argname("SECONDS"):convert(number)
  parser
    :option("--seconds", "Exactly this long, with no fade unless --fade is given.")
    :argname("SECONDS")
    :convert(number)
  parser:option("--rate", "The sample rate."):argname("HZ|native"):convert(parse_rate)
  parser:option("--tap", "Take a signal from inside the device."):argname("NAME")
  parser:option("--mute", "Leave these stems out."):argname("LIST"):convert(split):action(extend)
  parser
    :option("--solo", "Leave all other stems out.")
    :argname("LIST")
    :convert(split)
    :action(extend)
  parser:flag("--mono", "Mix left and right down to one channel.")
end

--- Prints a message that may hold other people's text.
---@param message string
function inputs.say(message)
  cli.say(text.line(message))
end

--- A range takes the playable tracks in it. A single number takes its entry whatever that is.
---@param entries keyon.Track[]
---@param args table
---@param everything boolean
---@param problems string[]
---@return keyon.Track[]
local function choose(entries, args, everything, problems)
  local chosen, matched = {}, {}
  for _, track in ipairs(entries) do
    local playable = everything or albums.is_playable(track)
    local wanted = playable and not args.track
    for _, range in ipairs(args.track or {}) do
      if track.number >= range[1] and track.number <= range[2] then
        local takes = playable or range[1] == range[2] and track.kind ~= "empty"
        wanted, matched[range] = wanted or takes, takes and true or matched[range] or false
      end
    end
    if wanted and (args.kind or track.kind) == track.kind then
      chosen[#chosen + 1] = track
    end
  end
  local where = table.concat(args.inputs, ", ")
  for _, range in ipairs(args.track or {}) do
    if not matched[range] then
      local name = range[1] == range[2] and range[1] or ("from %s to %s"):format(range[1], range[2])
      local form = matched[range] == false and range[1] == range[2] and "%s: track %s is empty"
        or "%s: there is no track %s"
      table.insert(problems, form:format(where, name))
    end
  end
  if #chosen == 0 and #problems == 0 then
    table.insert(problems, ("%s: there is no %s to play"):format(where, args.kind or "track"))
  end
  return chosen
end

--- Opens the inputs and prints their problems.
---@param args table
---@param everything? boolean keeps empty and duplicate entries
---@return keyon.Track[] tracks
---@return string[] problems
function inputs.open(args, everything)
  local album, _, problems = albums.open(args.inputs, { bank = args.bank, tags = args.tags })
  problems = album and album.problems or problems or {}
  local tracks = album and choose(album.entries, args, everything or false, problems) or {}
  for _, problem in ipairs(problems) do
    inputs.say(problem)
  end
  return tracks, problems
end

--- Prints a track's warnings. One about its whole file is printed once.
---@param track { path: string, number: integer, warning: string? }
---@param warnings string[]?
function inputs.warn(track, warnings)
  for _, warning in ipairs(warnings or {}) do
    local where = warning == track.warning and track.path or albums.label(track)
    cli.say_once({ text.line(("warning: %s: %s"):format(where, warning)) })
  end
end

return inputs
