--- M3U playlists for a finished batch.
local files = require("keyon.files")
local names = require("keyon.render.names")
local output = require("keyon.output")
local text = require("keyon.text")

local playlist = {}

---@class keyon.PlaylistResult
---@field path string
---@field status "written"|"kept"|"planned"|"failed"
---@field message? string why it failed, or what a kept one lacks

--- A path as the list must give it: from its own folder, and never like a comment or a URL.
---@param list string
---@param path string
---@return string
local function seen_from(list, path)
  local from, to, shared = files.absolute_parts(files.folder(list)), files.absolute_parts(path), 0
  while shared < #from and from[shared + 1] == to[shared + 1] do
    shared = shared + 1
  end
  local relative = ("../"):rep(#from - shared) .. table.concat(to, "/", shared + 1)
  return (relative:find("^[#%s]") or relative:find("^[^/]*:")) and "./" .. relative or relative
end

--- By default a pattern with a folder for each game gets a list in it, and no other does.
---@param options keyon.RenderOptions
---@param wish string|boolean|nil
---@return string?
local function list_pattern(options, wish)
  if type(wish) == "string" then
    return wish
  end
  local folder = options.output:match("^(.*{game}[^/]*)/")
  if folder and not folder:find("{t") and not folder:find("{stem") then
    return folder .. "/{game}.m3u"
  end
  return wish and files.join(files.folder(options.output:match("^[^{]*")), "{game}.m3u") or nil
end

--- The music, or all the tracks if none is music.
---@param results keyon.Result[]
---@return keyon.Result[]
local function worth_listing(results)
  local music = {}
  for _, result in ipairs(results) do
    music[#music + 1] = result.track.kind == "music" and result or nil
  end
  return #music > 0 and music or results
end

--- Lists the audio files, and not the recordings that are written beside them.
---@param path string
---@param results keyon.Result[]
---@return string
local function compose(path, results)
  local lines = { "#EXTM3U" }
  for _, result in ipairs(results) do
    for _, file in ipairs(result.files) do
      if files.extension(file) ~= "trace" then
        local title = text.line(result.track.title)
        lines[#lines + 1] = ("#EXTINF:%d,%s"):format(math.ceil(result.seconds), title)
        lines[#lines + 1] = seen_from(path, file)
      end
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

--- Says so if a list that is kept lacks tracks that have just been rendered.
---@param path string
---@param results keyon.Result[]
---@return string?
local function find_gaps(path, results)
  local listed, missing = {}, 0
  for _, line in files.lines(files.read(path) or "") do
    listed[line] = true
  end
  for _, result in ipairs(results) do
    if result.status == "rendered" and not listed[seen_from(path, result.files[1])] then
      missing = missing + 1
    end
  end
  local form = "warning: %s lacks %s; delete it and run again for a whole list"
  return missing > 0 and form:format(path, text.count(missing, "new track")) or nil
end

---@param entries keyon.Entry[]
---@param batch keyon.BatchOptions
---@return keyon.PlaylistResult[]
function playlist.write(entries, batch)
  local lists, members = {}, {}
  for _, entry in ipairs(entries) do
    local options = entry.options
    local pattern = list_pattern(options, batch.playlist)
    local listed = #entry.result.files > 0 and not output.is_stream(options.output)
    if pattern and listed and (batch.playlist or not options.stems) then
      local path = names.expand(pattern, entry.track)
      lists[#lists + 1] = not members[path] and { path = path } or nil
      members[path] = members[path] or {}
      table.insert(members[path], entry.result)
    end
  end
  for _, list in ipairs(lists) do
    local results = worth_listing(members[list.path])
    if output.exists(list.path) and not batch.force then
      list.status, list.message = "kept", find_gaps(list.path, results)
    elseif batch.dry_run then
      list.status = "planned"
    else
      local written
      written, list.message = output.write(list.path, compose(list.path, results), batch.force)
      list.status = written and "written" or "failed"
    end
  end
  return lists
end

return playlist
