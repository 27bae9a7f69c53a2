--- The inside of zip and 7z archives, for keyon.files.
local lfs = require("lfs")

local archives = {}

local MAX_FOLDERS = 65536
local MISSING = "No such file or directory"

--- By name, a folder's folders and its files' places in the archive.
---@alias keyon.ArchiveFolder table<string, table|integer>

--- The archives that were listed last.
---@type { key: string, root: keyon.ArchiveFolder?, reason: string? }[]
local listed = {}
local MAX_LISTED = 8

--- An entry's name is only text: "..", "." and a leading slash mean nothing in it. Where two
--- entries claim one name, the later gets a number before it.
---@param names string[]
---@return keyon.ArchiveFolder? root
---@return string? reason
local function arrange(names)
  local root, folders = {}, 0
  for place, name in ipairs(names) do
    local parts = {}
    for part in name:gmatch("[^/\\]+") do
      parts[#parts + 1] = part ~= "." and part ~= ".." and part or nil
    end
    local folder, last = root, table.remove(parts) or "unnamed"
    for _, part in ipairs(parts) do
      while math.type(folder[part]) do
        part = part .. "_"
      end
      if not folder[part] then
        folder[part], folders = {}, folders + 1
      end
      folder = folder[part]
    end
    if folders > MAX_FOLDERS then
      return nil, ("it passes the limit of %d folders"):format(MAX_FOLDERS)
    end
    while folder[last] do
      last = ("%d %s"):format(place, last)
    end
    folder[last] = place
  end
  return root
end

---@param path string
---@return keyon.ArchiveFolder? root
---@return string? reason
local function contents(path)
  local file = lfs.attributes(path)
  local key = table.concat({ path, file.ino, file.size, file.change }, "\0")
  for _, archive in ipairs(listed) do
    if archive.key == key then
      return archive.root, archive.reason
    end
  end
  local root, reason = require("keyon.modules.archive").list(path)
  if root then
    root, reason = arrange(root)
  end
  table.insert(listed, 1, { key = key, root = root, reason = reason })
  listed[MAX_LISTED + 1] = nil
  return root, reason
end

--- What a path leads to inside an archive.
---@param archive string
---@param inner string
---@return keyon.ArchiveFolder|integer|nil found
---@return string? reason
function archives.find(archive, inner)
  local root, reason = contents(archive)
  if not root then
    return nil, reason
  end
  ---@type (keyon.ArchiveFolder|integer)[]
  local way = { root }
  for part in inner:gmatch("[^/]+") do
    local folder = way[#way]
    if type(folder) ~= "table" or part == ".." and #way == 1 then
      return nil, MISSING
    elseif part == ".." then
      way[#way] = nil
    elseif folder[part] then
      way[#way + 1] = folder[part]
    elseif part ~= "." then
      return nil, MISSING
    end
  end
  return way[#way]
end

---@param archive string
---@param inner string
---@return keyon.File? file
---@return string? reason
function archives.open(archive, inner)
  local place, reason = archives.find(archive, inner)
  if not math.type(place) then
    return nil, reason or "it is a folder"
  end
  local file, fault =
    require("keyon.modules.archive").open(archive, place, os.getenv("TMPDIR") or "/tmp")
  return file, fault and "it cannot be unpacked: " .. fault
end

return archives
