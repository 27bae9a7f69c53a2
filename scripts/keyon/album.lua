--- Finds the tracks in files, folders and archives, and starts them.
local files = require("keyon.files")
local lfs = require("lfs")
local native = require("keyon.native")
local plugins = require("keyon.plugins")

local albums = {}

local HEAD_BYTES = 4096

---@class keyon.Album
---@field tracks keyon.Track[] those to play
---@field entries keyon.Track[] the same with the empty and duplicate ones
---@field problems string[] each starts with a path

---@class keyon.AlbumOptions
---@field bank? string the bank for every score
---@field tags? string an M3U file with titles and tags
---@field set? table<string, keyon.Options> devices' options that steer how a file is read

---@class keyon.Search
---@field album keyon.Album
---@field options keyon.AlbumOptions
---@field cache table
---@field seen table<string, integer> by real path, with what each added to `met`
---@field listed table<string, true> the identities of the tracks
---@field told table<string, true> the album's problems
---@field met integer grows with each track, each problem and each input that is met again

---@param track { kind: string? }
---@return boolean
function albums.is_playable(track)
  return track.kind ~= "empty" and track.kind ~= "duplicate"
end

--- Whether it is one of the tracks that keyon.open gives.
---@param value any
---@return boolean
function albums.is_track(value)
  return type(value) == "table" and type(value.path) == "string" and type(value.format) == "string"
end

--- Names a track in a message.
---@param track { path: string, number: integer }
---@return string
function albums.label(track)
  return ("%s: track %d"):format(track.path, track.number)
end

--- The track's own name for one of its device's stems.
---@param track keyon.Track
---@param stem string
---@return string
function albums.stem_label(track, stem)
  return (track.stem_names or {})[stem] or stem
end

--- The device's name for the stem that a track calls `label`, or else the label itself.
---@param track keyon.Track
---@param label? string
---@return string?
function albums.stem_name(track, label)
  for stem, own in pairs(track.stem_names or {}) do
    if own == label then
      return stem
    end
  end
  return label
end

--- Nil where the signal is to keep its own rate.
---@param track keyon.Track
---@param options keyon.StartOptions
---@return number|"native"|nil
function albums.wanted_rate(track, options)
  return options.rate or not options.tap and track.default_rate or nil
end

---@type string[]?
local format_modules

---@param path string
---@param head string
---@return string? module
local function choose_format(path, head)
  if not format_modules then
    format_modules = { "keyon.trace" }
    for _, manifest in ipairs(plugins.manifests()) do
      local own = manifest.formats or {}
      table.move(own, 1, #own, #format_modules + 1, format_modules)
    end
  end
  for _, last_resort in ipairs({ false, true }) do
    for _, module in ipairs(format_modules) do
      ---@type keyon.Format
      local format = require(module)
      if (format.last_resort or false) == last_resort and format.recognise(path, head) then
        return module
      end
    end
  end
end

--- The name of the folder or archive that holds a file.
---@param path string
---@return string
local function home_name(path)
  local folder = files.folder(path)
  folder = native.real_path(folder) or folder
  return select(2, files.split(folder)) == "" and files.stem(folder) or files.name(folder)
end

---@param track keyon.Track
---@param alone boolean whether it is its file's only track
local function fill_in(track, alone)
  track.kind = track.kind or "music"
  if (track.title or "") == "" then
    local stem = files.stem(track.path)
    track.title = alone and stem or ("%s %d"):format(track.game and "Song" or stem, track.number)
  end
  if (track.game or "") == "" then
    track.game = home_name(track.path)
  end
end

---@param search keyon.Search
---@param path string
---@param in_folder boolean
---@return keyon.Track[]? tracks
---@return string|string[]|nil problems
local function read_tracks(search, path, in_folder)
  local file <close>, message = files.open(path)
  if not file then
    return nil, message
  end
  if files.is_archive(path) then
    return nil, path .. ": an archive inside an archive is not opened; unpack the outer one"
  end
  local module = choose_format(path, file:read(0, HEAD_BYTES))
  local tracks, problems = {}, nil
  if module then
    tracks, problems = require(module).open(path, {
      bank = search.options.bank,
      set = search.options.set,
      in_folder = in_folder,
      cache = search.cache,
    })
  end
  if tracks and #tracks == 0 and #(problems or {}) == 0 and not in_folder then
    local reason = file:size() == 0 and "it is empty" or "it holds nothing that keyon can play"
    return nil, ("%s: %s"):format(path, reason)
  end
  for _, track in ipairs(tracks or {}) do
    track.format = track.format or module
    fill_in(track, #tracks == 1)
  end
  return tracks, problems
end

--- Lists each problem once: one bad bank fails every score that needs it.
---@param search keyon.Search
---@param problems string[]
local function note(search, problems)
  local listed = search.album.problems
  for _, problem in ipairs(problems) do
    listed[#listed + 1] = not search.told[problem] and problem or nil
    search.told[problem], search.met = true, search.met + 1
  end
end

---@param search keyon.Search
---@param path string
---@param in_folder boolean
local function visit(search, path, in_folder)
  local identity = native.real_path(path) or path
  if search.seen[identity] then
    search.met = search.met + (in_folder and search.seen[identity] or 1)
    return
  end
  search.seen[identity] = 0
  local album, before = search.album, search.met
  if files.kind(path) == "folder" then
    local names, message = files.list(path)
    note(search, { message })
    for _, name in ipairs(names or {}) do
      local inner = files.join(path, name)
      local mode = lfs.attributes(inner, "mode") or "file"
      if name:sub(1, 1) ~= "." and (mode == "file" or mode == "directory") then
        visit(search, inner, true)
      end
    end
    search.seen[identity] = search.met - before
    return
  end
  local ran, tracks, problems = pcall(read_tracks, search, path, in_folder)
  if not ran then
    tracks, problems = nil, ("%s: %s"):format(path, tracks)
  end
  note(search, type(problems) == "table" and problems or { problems })
  for _, track in ipairs(tracks or {}) do
    album.entries[#album.entries + 1] = not search.listed[track.identity] and track or nil
    search.listed[track.identity or track], search.met = true, search.met + 1
  end
  search.seen[identity] = search.met - before
end

--- keyon.open. One bad file among good ones is only a problem in the album. If there is no track
--- at all, the message has one line for each problem, and the list of them follows it.
---@param inputs string|string[] files, folders and archives
---@param options? keyon.AlbumOptions
---@return keyon.Album? album
---@return string? message
---@return string[]? problems
function albums.open(inputs, options)
  inputs = type(inputs) == "string" and { inputs } or inputs
  if type(inputs) ~= "table" or #inputs == 0 then
    error("keyon.open takes a path or a list of paths", 2)
  end
  local album = { tracks = {}, entries = {}, problems = {} }
  local search = {
    album = album,
    options = options or {},
    cache = {},
    seen = {},
    listed = {},
    told = {},
    met = 0,
  }
  for _, path in ipairs(inputs) do
    local before = search.met
    visit(search, path, false)
    if search.met == before then
      table.insert(album.problems, path .. ": it holds nothing that keyon can play")
    end
  end
  if #album.entries == 0 then
    return nil, table.concat(album.problems, "\n"), album.problems
  end
  if search.options.tags then
    local applied, message = require("keyon.tags").apply(search.options.tags, album.entries)
    if not applied then
      return nil, message, { message }
    end
  end
  for _, track in ipairs(album.entries) do
    if albums.is_playable(track) then
      table.insert(album.tracks, track)
    end
  end
  return album
end

--- keyon.start: adds a track's devices to an empty machine, and starts it at time 0.
---@param machine keyon.Machine
---@param track keyon.Track
---@param options? keyon.StartOptions
---@return keyon.Device? device
---@return string? message
function albums.start(machine, track, options)
  if not albums.is_track(track) then
    error("keyon.start takes a machine and a track from keyon.open", 2)
  end
  options = options or {}
  if track.warning then
    machine:warn(track.warning)
  end
  local wanted = { rate = albums.wanted_rate(track, options), tap = options.tap }
  local device, message = require(track.format).start(machine, track, wanted)
  if not device and not tostring(message):find(track.path, 1, true) then
    message = ("%s: %s"):format(track.path, message)
  end
  return device, message
end

--- The device that makes a driver's sound, and so has its stems.
---@param machine keyon.Machine
---@return keyon.Device? source
---@return string? reason
function albums.stem_source(machine)
  for _, device in ipairs(machine:devices()) do
    if device:has("keyon.stems/1") then
      return device
    end
  end
  return nil, machine:devices()[1].name .. " lacks the extension keyon.stems/1"
end

return albums
