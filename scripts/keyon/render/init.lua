--- keyon.render: plans a batch, names its files, and shares the work among threads.
local albums = require("keyon.album")
local encoders = require("keyon.audio.encoders")
local names = require("keyon.render.names")
local output = require("keyon.output")
local settle = require("keyon.render.options").settle
local text = require("keyon.text")
local timing = require("keyon.timing")
local workers = require("keyon.workers")

local render = {}

---@class keyon.Result: keyon.JobOutcome
---@field track keyon.Track
---@field status "rendered"|"kept"|"planned"|"skipped"|"failed"
---@field message? string why it failed or was skipped
---@field kept string[] those of `files` that were there already

--- A track on its way through a batch.
---@class keyon.Entry: keyon.Job
---@field result keyon.Result
---@field survey? keyon.Survey
---@field mark? string tells its name from those of others
---@field parts integer its jobs that have not ended
---@field clipped integer samples, in those that have

--- Tags whose Vorbis name is another than their own, and those that only steer playback.
local TAG_NAMES = {
  year = "DATE",
  track = "TRACKNUMBER",
  title = false,
  game = false,
  length = false,
  fade = false,
  volume = false,
  utf8 = false,
}

---@param track keyon.Track
---@param stem? string
---@return string[]
local function comments_of(track, stem)
  local tags = {}
  for name, value in pairs(track.tags or {}) do
    if
      TAG_NAMES[name] ~= false
      and name:find("^%a[%w_ ]*$")
      and not name:find("^replaygain_")
      and not name:find("^loop")
    then
      tags[TAG_NAMES[name] or name:upper()] = value
    end
  end
  tags.TITLE = stem and ("%s - %s"):format(track.title, stem) or track.title
  tags.ALBUM = tags.ALBUM or track.game
  tags.TRACKNUMBER = tags.TRACKNUMBER or track.number
  local comments = {}
  for name, value in pairs(tags) do
    comments[#comments + 1] = text.line(name .. "=" .. value)
  end
  table.sort(comments)
  return comments
end

---@param entry keyon.Entry
---@param status string
---@param message string?
---@param batch keyon.BatchOptions
local function conclude(entry, status, message, batch)
  local track = entry.track
  if message and not message:find(track.path, 1, true) then
    message = ("%s: %s"):format(albums.label(track), message)
  end
  entry.result.status, entry.result.message = status, message
  if batch.on_result then
    batch.on_result(entry.result)
  end
end

---@param entries keyon.Entry[]
---@param pool keyon.Pool
local function survey(entries, pool)
  local asking, tasks = {}, {}
  for _, entry in ipairs(entries) do
    if entry.options.stems or timing.needs_length(entry.track, entry.options) then
      table.insert(asking, entry)
      table.insert(tasks, { track = entry.track, options = entry.options })
    end
  end
  pool:run({
    module = "keyon.timing",
    name = "survey",
    tasks = tasks,
    done = function(index, found, fault)
      asking[index].survey = found or { message = fault }
    end,
  })
end

--- Gives a mark to each of the tracks that would share a name.
---@param entries keyon.Entry[]
local function mark_namesakes(entries)
  local groups = {}
  for _, entry in ipairs(entries) do
    local name = names.expand(entry.options.output, entry.track):lower()
    groups[name] = groups[name] or { tracks = {} }
    table.insert(groups[name], entry)
    table.insert(groups[name].tracks, entry.track)
  end
  for _, group in pairs(groups) do
    for index, mark in ipairs(#group > 1 and names.marks(group.tracks) or {}) do
      group[index].mark = mark
    end
  end
end

--- Decides a track's length and files.
---@param entry keyon.Entry
---@param register fun(path: string): string
---@return string? status unless it is to be rendered
---@return string? message
local function prepare(entry, register)
  local track, options, result, found = entry.track, entry.options, entry.result, entry.survey or {}
  -- A track that fails still holds its name, so that it is not another's when it is mended.
  local own_path = not options.stems
    and register(names.expand(options.output, track, nil, entry.mark))
  if found.message then
    return "failed", found.message
  elseif found.length and found.length.notes == 0 and not options.seconds then
    result.warnings = found.warnings
    return "skipped", "it has no notes"
  elseif options.stems and #found.stems == 0 then
    return "failed", "it has no stems"
  end
  local plan, message = timing.plan(track, found.length, options)
  if not plan then
    return "failed", message
  end
  entry.plan, entry.targets, result.seconds = plan, {}, plan.seconds
  for _, stem in ipairs(options.stems and found.stems or { false }) do
    local label = stem and albums.stem_label(track, stem) or nil
    local path = own_path or register(names.expand(options.output, track, label, entry.mark))
    if output.exists(path) and not options.force then
      table.insert(result.kept, path)
      table.insert(result.files, path)
    else
      table.insert(
        entry.targets,
        { path = path, stem = stem or nil, comments = comments_of(track, label) }
      )
    end
  end
  return #entry.targets == 0 and "kept" or nil
end

--- Each game's tracks stay together, since they share what has been read and unpacked. Its
--- longest go first, so that no thread is left alone with one at the end.
---@param entries keyon.Entry[]
local function sort_for_threads(entries)
  local place, game_place = {}, {}
  for index, entry in ipairs(entries) do
    local game = entry.track.game or ""
    game_place[game] = game_place[game] or index
    place[entry] = { game_place[game], -entry.plan.seconds, index }
  end
  table.sort(entries, function(a, b)
    local key = place[a][1] ~= place[b][1] and 1 or place[a][2] ~= place[b][2] and 2 or 3
    return place[a][key] < place[b][key]
  end)
end

--- Makes one job for each track. A thread that would have none takes a share of a track's stems,
--- or else its encoder.
---@param entries keyon.Entry[]
---@param threads integer
---@return keyon.Job[] jobs
---@return keyon.Entry[] owners
local function share_out(entries, threads)
  local jobs, owners, spare = {}, {}, threads - #entries
  for place, entry in ipairs(entries) do
    local helpers = math.max(0, math.ceil(spare / (#entries - place + 1)))
    local slow = encoders[entry.options.format].compresses
    spare, entry.parts = spare - helpers, slow and math.min(1 + helpers, #entry.targets) or 1
    for part = 1, entry.parts do
      local targets = {}
      for index = part, #entry.targets, entry.parts do
        targets[#targets + 1] = entry.targets[index]
      end
      owners[#jobs + 1] = entry
      jobs[#jobs + 1] = {
        track = entry.track,
        options = entry.options,
        plan = entry.plan,
        targets = targets,
        records = entry.options.record and part == 1,
        overlap = slow and helpers > 0 and #entry.targets == 1,
      }
    end
  end
  return jobs, owners
end

--- Each of a track's jobs plays the whole track, so most warnings come from all of them.
---@param warnings string[]
---@param more string[]
local function add_warnings(warnings, more)
  local known = {}
  for _, warning in ipairs(warnings) do
    known[warning] = true
  end
  for _, warning in ipairs(more) do
    warnings[#warnings + 1] = not known[warning] and warning or nil
  end
end

--- Adds what one of a track's jobs gave, and concludes after the last.
---@param entry keyon.Entry
---@param outcome keyon.JobOutcome?
---@param fault string?
---@param batch keyon.BatchOptions
local function gather(entry, outcome, fault, batch)
  local result = entry.result
  entry.parts, result.message = entry.parts - 1, result.message or fault
  if outcome then
    table.move(outcome.files, 1, #outcome.files, #result.files + 1, result.files)
    for _, name in ipairs(outcome.rate and { "seconds", "rate", "loop", "gain" } or {}) do
      result[name] = outcome[name]
    end
    add_warnings(result.warnings, outcome.warnings)
    entry.clipped = entry.clipped + outcome.clipped
  end
  if entry.parts > 0 then
    return
  end
  table.sort(result.files)
  if entry.clipped > 0 then
    local form = "%d samples were clipped; a WAV file with --bits 32 keeps them"
    table.insert(result.warnings, form:format(entry.clipped))
  end
  result.warnings[#result.warnings + 1] = entry.plan.warning
  if result.message then
    conclude(entry, "failed", result.message, batch)
  elseif #result.files == 0 then
    conclude(entry, "skipped", "its stems are silent", batch)
  else
    conclude(entry, #result.files > #result.kept and "rendered" or "kept", nil, batch)
  end
end

---@param entries keyon.Entry[]
---@param pool keyon.Pool
---@param batch keyon.BatchOptions
local function run_jobs(entries, pool, batch)
  if pool.threads > 1 then
    sort_for_threads(entries)
  end
  local jobs, owners = share_out(entries, pool.threads)
  local amounts, done, total = {}, 0, 0
  for _, job in ipairs(jobs) do
    total = total + job.plan.seconds
  end
  local function progress(index, seconds)
    seconds = math.min(seconds, jobs[index].plan.seconds)
    done, amounts[index] = done + seconds - (amounts[index] or 0), seconds
    if batch.on_progress then
      batch.on_progress(done, total)
    end
  end
  pool:run({
    module = "keyon.render.job",
    name = "run",
    tasks = jobs,
    progress = progress,
    done = function(index, outcome, fault)
      progress(index, math.huge)
      gather(owners[index], outcome, fault, batch)
    end,
  })
end

--- Why these options cannot render that many tracks, or nil.
---@param batch keyon.BatchOptions
---@param count integer
---@return string?
function render.refuse(batch, count)
  local options, refusal = settle(batch)
  if options and count > 1 and output.is_stream(options.output) then
    return ("%s takes one track, and there are %d"):format(options.output, count)
  end
  return refusal
end

--- Gives one result for each track, in their order; a bad track fails alone. The second value
--- lists what became of each playlist.
---@param tracks keyon.Track[] each may have `options` of its own
---@param batch? keyon.BatchOptions
---@return keyon.Result[] results
---@return keyon.PlaylistResult[] playlists
function render.batch(tracks, batch)
  batch = batch or {}
  if type(tracks) ~= "table" or type(batch) ~= "table" or #tracks == 0 and next(tracks) then
    error("keyon.render takes a list of tracks and a table of options", 2)
  end
  local refusal = render.refuse(batch, #tracks)
  local common, entries, results = settle(batch), {}, {}
  for index, track in ipairs(not refusal and tracks or {}) do
    local options = common
    if not albums.is_track(track) then
      refusal = ("item %d is not a track from keyon.open"):format(index)
    elseif track.options then
      options, refusal = settle(batch, track.options)
    end
    if refusal then
      break
    end
    results[index] = { track = track, files = {}, kept = {}, warnings = {} }
    entries[index] = { track = track, options = options, result = results[index], clipped = 0 }
  end
  if refusal then
    error("keyon.render: " .. refusal, 2)
  end

  local pool <close> = workers.pool(math.tointeger(batch.jobs) or workers.cores())
  survey(entries, pool)
  mark_namesakes(entries)
  local register, pending = names.new_register(), {}
  for _, entry in ipairs(entries) do
    local status, message = prepare(entry, register)
    if not status and batch.dry_run then
      status = "planned"
      for _, target in ipairs(entry.targets) do
        table.insert(entry.result.files, target.path)
      end
    end
    if status then
      conclude(entry, status, message, batch)
    else
      table.insert(pending, entry)
    end
  end
  run_jobs(pending, pool, batch)
  if batch.playlist == false or not batch.playlist and #entries < 2 then
    return results, {}
  end
  return results, require("keyon.render.playlist").write(entries, batch)
end

return render
