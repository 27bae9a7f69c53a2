local albums = require("keyon.album")
local cli = require("keyon.cli")
local inputs = require("keyon.inputs")

local command = { summary = "List tracks, with their lengths and loops.", makes_devices = true }

local JSON_ORDER = { "tracks", "problems", "path", "number", "kind", "game", "title", "seconds" }

---@param parser any
function command.configure(parser)
  inputs.configure(parser)
  parser:flag("--json", "Print the tracks as JSON.")
end

---@param track keyon.Track
---@param survey keyon.Survey
---@return table
local function describe(track, survey)
  local length = survey.length or {}
  local row = {
    path = track.path,
    number = track.number,
    kind = length.notes == 0 and "empty" or track.kind,
    game = track.game,
    title = track.title,
    tags = track.tags and next(track.tags) and track.tags or nil,
    note = track.note,
    message = survey.message,
    warnings = survey.warnings,
  }
  if not albums.is_playable(row) or survey.message then
    return row
  end
  local plan
  plan, row.message = require("keyon.timing").plan(track, survey.length, {})
  row.seconds, row.ending, row.notes = plan and plan.seconds, length.ending, length.notes
  if length.ending == "loops" then
    row.intro, row.loop = length.intro, length.loop
    row.intro_ticks, row.loop_ticks = length.intro_ticks, length.loop_ticks
  end
  for _, stem in ipairs(survey.stems or {}) do
    row.stems = row.stems or {}
    table.insert(row.stems, albums.stem_label(track, stem))
  end
  return row
end

---@param tracks keyon.Track[]
---@return table[]
local function describe_all(tracks)
  local workers = require("keyon.workers")
  local rows, tasks = {}, {}
  for index, track in ipairs(tracks) do
    -- A length with no fade is that of a recording, which has no loop to find.
    if not albums.is_playable(track) or track.seconds and not track.fade then
      rows[index] = describe(track, { stems = {}, warnings = {} })
    else
      tasks[#tasks + 1] = { track = track, options = {}, row = index }
    end
  end
  local pool <close> = workers.pool(workers.cores())
  pool:run({
    module = "keyon.timing",
    name = "survey",
    tasks = tasks,
    alone_seconds = 0.25,
    done = function(index, survey, fault)
      local task = tasks[index]
      local failure = fault and { message = ("%s: %s"):format(albums.label(task.track), fault) }
      rows[task.row] = describe(task.track, survey or failure)
    end,
  })
  return rows
end

--- One table for each game in each folder.
---@param rows table[]
local function print_tables(rows)
  local files, text = require("keyon.files"), require("keyon.text")
  local groups, group = {}, nil
  for _, row in ipairs(rows) do
    local folder = files.folder(row.path)
    if not group or group.game ~= row.game or group.folder ~= folder then
      group = { game = row.game, folder = folder, path = row.path, width = #"Title" }
      groups[#groups + 1] = group
    end
    group.path = group.path == row.path and row.path or nil
    group.width = math.max(group.width, utf8.len(text.line(row.title)) --[[@as integer]])
    table.insert(group, row)
  end
  local function time(seconds)
    return seconds and text.time(seconds, 2) or "-"
  end
  for index, own in ipairs(groups) do
    local function line(number, kind, length, intro, loop, title, note)
      local padding = (" "):rep(own.width - utf8.len(title))
      local cells = ("%5s  %-9s %9s %9s %9s  %s%s  %s"):format(
        number,
        kind,
        length,
        intro,
        loop,
        title,
        padding,
        note
      )
      print(cells:match("^(.*%S)"))
    end
    print(
      (index > 1 and "\n" or "") .. text.line(("%s (%s)"):format(own.game, own.path or own.folder))
    )
    line("Track", "Kind", "Length", "Intro", "Loop", "Title", "Note")
    for _, row in ipairs(own) do
      local notes = { not own.path and files.name(row.path) or nil }
      notes[#notes + 1] = row.ending == "too_long" and "no loop or end found" or nil
      notes[#notes + 1] = row.note
      local title, note = text.line(row.title), text.line(table.concat(notes, ": "))
      line(row.number, row.kind, time(row.seconds), time(row.intro), time(row.loop), title, note)
    end
  end
end

---@param args table
---@return integer
function command.run(args)
  local tracks, problems = inputs.open(args, true)
  local rows = describe_all(tracks)
  for index, row in ipairs(rows) do
    inputs.warn(tracks[index], row.warnings)
    if row.message then
      inputs.say(row.message)
      problems[#problems + 1] = row.message
    end
  end
  if args.json then
    cli.print_json({ tracks = rows, problems = problems }, JSON_ORDER)
  else
    print_tables(rows)
  end
  return #problems > 0 and cli.FAILED or cli.OK
end

return command
