local cli = require("keyon.cli")
local inputs = require("keyon.inputs")

local command = { summary = "Render tracks to audio files.", makes_devices = true }

--- The arguments that are keyon.render's options under the same name.
local PASSED_ON = inputs.PLAYING
  .. " output format bits loop_points stems record replaygain playlist jobs force dry_run"

local JSON_ORDER =
  { "tracks", "playlists", "problems", "path", "number", "game", "title", "status" }

---@param parser any
function command.configure(parser)
  inputs.configure(parser)
  parser
    :option(
      "-o --output",
      "A file, a folder, - for a pipe, or a pattern with {game}, {track:03}, {title}, {stem}, "
        .. "{file} or {kind} (default: '{game}/{track:03} {title}.flac')."
    )
    :argname("PATTERN")
  parser:option("--format", "wav, flac, ogg, opus or raw (default: the output's extension).")
  parser:option("--bits", "16, 24, or 32 for floats."):convert(cli.number(16, 32, true))
  inputs.configure_playing(parser)
  parser:flag("--loop-points", "Write the intro and one seamless loop, with loop points.")
  parser:flag("--stems", "Write one file for each track or channel, and one for the reverb.")
  parser:flag("--record", "Also write the register traffic, as each file's name and .trace.")
  parser:flag("--replaygain", "Write ReplayGain tags also for WAV, --seconds and --tap.")
  parser:flag("--no-replaygain", "Write none."):target("replaygain"):action("store_false")
  parser:option("--playlist", "Write an M3U playlist under this name."):argname("PATTERN")
  parser
    :flag("--no-playlist", "Write none in the games' folders.")
    :target("playlist")
    :action("store_false")
  parser
    :option("-j --jobs", "Busy threads, encoders included (default: one for each core).")
    :argname("N")
    :convert(cli.number(1, 1024, true))
  parser:flag("--force", "Replace files that exist.")
  parser:flag("--dry-run", "Say what would be written, and write nothing.")
  parser:flag("--json", "Print the results as JSON.")
end

---@param result keyon.Result
---@param place string as in "[3/9]"
---@param briefly boolean a bar shows what has been rendered
local function tell(result, place, briefly)
  local text = require("keyon.text")
  inputs.warn(result.track, result.warnings)
  if result.message then
    inputs.say((result.status == "skipped" and "skipped " or "") .. result.message)
  end
  for _, path in ipairs(result.files) do
    local verb = result.status == "planned" and "would write" or not briefly and "wrote"
    for _, kept in ipairs(result.kept) do
      verb = kept == path and "kept" or verb
    end
    if verb then
      local length = verb == "kept" and "" or (" (%s)"):format(text.time(result.seconds))
      io.stderr:write(text.line(("%s %s %s%s"):format(place, verb, path, length)), "\n")
    end
  end
end

---@param results keyon.Result[]
---@param problems integer
---@param wall_seconds number
---@return string
local function summarise(results, problems, wall_seconds)
  local text = require("keyon.text")
  local counts, seconds = { rendered = 0, planned = 0, kept = 0, skipped = 0, failed = 0 }, 0
  for _, result in ipairs(results) do
    counts[result.status] = counts[result.status] + 1
    local made = result.status == "rendered" or result.status == "planned"
    seconds = seconds + (made and result.seconds or 0)
  end
  local tracks = text.count(counts.rendered + counts.planned, "track")
  local parts = {
    counts.planned > 0 and ("%s to render (%s)"):format(tracks, text.time(seconds))
      or ("%s rendered (%s in %.1f s)"):format(tracks, text.time(seconds), wall_seconds),
  }
  parts[#parts + 1] = counts.kept > 0 and counts.kept .. " kept (--force replaces them)" or nil
  parts[#parts + 1] = counts.skipped > 0 and counts.skipped .. " skipped" or nil
  parts[#parts + 1] = counts.failed > 0 and counts.failed .. " failed" or nil
  parts[#parts + 1] = problems > 0 and text.count(problems, "problem") .. " with the inputs" or nil
  return table.concat(parts, ", ")
end

---@param results keyon.Result[]
---@return table[]
local function rows_of(results)
  local rows = {}
  for index, result in ipairs(results) do
    local track = result.track
    rows[index] =
      { path = track.path, number = track.number, game = track.game, title = track.title }
    for name, value in pairs(result) do
      rows[index][name] = name ~= "track" and value or nil
    end
  end
  return rows
end

---@param args table
---@return integer
function command.run(args)
  local render, bar = require("keyon.render"), require("keyon.progress").new()
  local native = require("keyon.native")
  local options = {}
  for name in PASSED_ON:gmatch("%S+") do
    options[name] = args[name]
  end
  if args.playlist == nil and (args.track or args.kind) then
    options.playlist = false -- a later run would keep this partial list
  end
  local refusal = render.refuse(options, 1)
  if args.output == "-" and (args.json or native.is_terminal(io.stdout)) then
    refusal = "-o - needs standard output to itself, as a pipe or a file"
  end
  if refusal then
    return cli.fail(refusal, cli.WRONG_CALL)
  end
  local tracks, problems = inputs.open(args)
  refusal = render.refuse(options, #tracks)
  if refusal then
    return cli.fail(refusal .. "; --track chooses one", cli.WRONG_CALL)
  end

  local settled, failed, made = 0, #problems > 0, false
  function options.on_result(result)
    settled, failed = settled + 1, failed or result.status == "failed"
    made = made or result.status ~= "failed"
    if result.status ~= "rendered" or #result.warnings > 0 or #tracks == 1 then
      bar:clear()
    end
    tell(result, ("[%d/%d]"):format(settled, #tracks), bar.on_terminal and #tracks > 1)
  end
  function options.on_progress(done, total)
    bar:show(total > 0 and math.min(done / total, 1) or 1, ("%d/%d"):format(settled, #tracks))
  end
  local results, playlists = render.batch(tracks, options)
  bar:clear()
  for _, list in ipairs(playlists) do
    failed = failed or list.status == "failed"
    local verb = ({ written = "wrote", kept = "kept", planned = "would write" })[list.status]
    if verb then
      io.stderr:write(require("keyon.text").line(verb .. " " .. list.path), "\n")
    end
    if list.message then
      inputs.say(list.message)
    end
  end
  if made or #tracks > 1 then
    io.stderr:write(summarise(results, #problems, native.wall_time() - bar.started), "\n")
  end
  if args.json then
    cli.print_json(
      { tracks = rows_of(results), playlists = playlists, problems = problems },
      JSON_ORDER
    )
  end
  return failed and cli.FAILED or cli.OK
end

return command
