--- M3U playlists for a finished batch.
local files = require("keyon.files")
local lfs = require("lfs")
local names = require("keyon.render.names")
local output = require("keyon.output")
local text = require("keyon.text")

local playlist = {}

---@class keyon.PlaylistResult
---@field path string
---@field status "written"|"kept"|"planned"|"failed"
---@field message? string

---@param path string
---@return string[]
local function absolute_parts(path)
  local parts = {}
  for part in files.join(lfs.currentdir(), path):gmatch("[^/]+") do
    if part == ".." then
      parts[#parts] = nil
    elseif part ~= "." then
      parts[#parts + 1] = part
    end
  end
  return parts
end

--- A path as the list must give it: from its own folder, and never like a comment or a URL.
---@param list string
---@param path string
---@return string
local function seen_from(list, path)
  local from, to, shared = absolute_parts(files.folder(list)), absolute_parts(path), 0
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

---@param path string
---@param results keyon.Result[]
---@return string
local function compose(path, results)
  local music = false
  for _, result in ipairs(results) do
    music = music or result.track.kind == "music"
  end
  local lines = { "#EXTM3U" }
  for _, result in ipairs(results) do
    for _, file in ipairs((not music or result.track.kind == "music") and result.files or {}) do
      local title = text.line(result.track.title)
      lines[#lines + 1] = ("#EXTINF:%d,%s"):format(math.ceil(result.planned), title)
      lines[#lines + 1] = seen_from(path, file)
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

--- A list holds its tracks' music, or all of them if none is music.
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
      table.insert(
        members[path],
        { track = entry.track, files = entry.result.files, planned = entry.plan.seconds }
      )
    end
  end
  for _, list in ipairs(lists) do
    if output.exists(list.path) and not batch.force then
      list.status = "kept"
    elseif batch.dry_run then
      list.status = "planned"
    else
      local written
      written, list.message =
        output.write(list.path, compose(list.path, members[list.path]), batch.force)
      list.status = written and "written" or "failed"
    end
  end
  return lists
end

return playlist
