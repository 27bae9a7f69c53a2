--- Paths and input files. A path may lead into a zip or 7z archive, as in game.zip/dir/file.
--- Every message starts with the path.
local lfs = require("lfs")
local native = require("keyon.native")

---@class keyon.files
local files = {}

--- The most that is read into memory at once. Larger files are read in parts, through `open`.
files.MAX_BYTES = 256 << 20

---@param path string
---@return string
function files.folder(path)
  local folder = path:match("^(.*)/[^/]*$")
  return folder == "" and "/" or folder or "."
end

---@param path string
---@return string name with its extension
function files.name(path)
  return path:match("([^/]*)/*$")
end

---@param path string
---@return string name without its extension
function files.stem(path)
  local name = files.name(path)
  return name:match("^(.+)%.[^.]*$") or name
end

---@param path string
---@return string extension in lower case, without the dot; empty if there is none
function files.extension(path)
  return (files.name(path):match("^.+%.([^.]*)$") or ""):lower()
end

---@param folder string
---@param name string
---@return string
function files.join(folder, name)
  if folder == "." or name:sub(1, 1) == "/" then
    return name
  end
  return folder:gsub("/+$", "") .. "/" .. name
end

--- The names on the way to a path from the root, with no "." or "..".
---@param path string
---@return string[]
function files.absolute_parts(path)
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

---@param path string
---@return boolean
function files.is_archive(path)
  local extension = files.extension(path)
  return extension == "zip" or extension == "7z"
end

--- Splits a path at the archive on disk that it leads into, if it does.
---@param path string
---@return string? archive
---@return string inner empty for the archive itself
function files.split(path)
  for stop in (path:lower() .. "/"):gmatch("%.[z7][iz]p?()/") do
    local archive = path:sub(1, stop - 1)
    if files.is_archive(archive) and lfs.attributes(archive, "mode") == "file" then
      return archive, path:sub(stop + 1)
    end
  end
  return nil, path
end

--- An archive counts as a folder.
---@param path string
---@return "file"|"folder"|nil
function files.kind(path)
  local archive, inner = files.split(path)
  if archive then
    local found = inner == "" or require("keyon.archives").find(archive, inner)
    return math.type(found) and "file" or found and "folder" or nil
  end
  local mode = lfs.attributes(path, "mode")
  return mode == "directory" and "folder" or mode and "file" or nil
end

---@param path string
---@return keyon.File? file
---@return string? message
function files.open(path)
  local archive, inner = files.split(path)
  local file, reason
  if archive and inner ~= "" then
    file, reason = require("keyon.archives").open(archive, inner)
  else
    file, reason = native.open_file(path)
  end
  return file, reason and ("%s: %s"):format(path, reason)
end

---@param path string
---@param limit? integer a whole number of MiB, in bytes; by default, MAX_BYTES
---@return string? bytes
---@return string? message
function files.read(path, limit)
  limit = limit or files.MAX_BYTES
  local file <close>, message = files.open(path)
  if not file then
    return nil, message
  elseif file:size() > limit then
    return nil, ("%s: it is larger than the limit of %d MiB"):format(path, limit >> 20)
  end
  local bytes = file:read(0, file:size())
  if #bytes < file:size() then
    return nil, ("%s: only %d of its %d bytes could be read"):format(path, #bytes, file:size())
  end
  return bytes
end

--- The names in a folder, sorted.
---@param folder string
---@return string[]? names
---@return string? message
function files.list(folder)
  local archive, inner = files.split(folder)
  local names = {}
  if archive then
    local found, reason = require("keyon.archives").find(archive, inner)
    if type(found) ~= "table" then
      return nil, ("%s: %s"):format(folder, reason or "Not a directory")
    end
    for name in pairs(found) do
      names[#names + 1] = name
    end
  else
    local opened, entries, state = pcall(lfs.dir, folder)
    if not opened then
      return nil, ("%s: %s"):format(folder, tostring(entries):match("[^:]*$"):sub(2))
    end
    for name in entries, state do
      names[#names + 1] = name ~= "." and name ~= ".." and name or nil
    end
  end
  table.sort(names)
  return names
end

---@param folder string
---@param name string
---@return string?
local function in_any_case(folder, name)
  if files.kind(files.join(folder, name)) then
    return files.join(folder, name)
  end
  for _, entry in ipairs(files.list(folder) or {}) do
    if entry:lower() == name:lower() then
      return files.join(folder, entry)
    end
  end
end

--- Finds the file that `path` names as `name`, as Windows would: in any letter case, and with
--- either kind of slash.
---@param path string
---@param name string
---@return string? found
function files.beside(path, name)
  ---@type string?
  local found = name:sub(1, 1) == "/" and "/" or files.folder(path)
  for part in name:gmatch("[^/\\]+") do
    found = found and in_any_case(found, part)
  end
  return found
end

--- Iterates over a text's lines, giving the number and the line without a BOM or a line end.
---@param text string
---@return fun(): integer?, string
function files.lines(text)
  local at, number = text:sub(1, 3) == "\xef\xbb\xbf" and 4 or 1, 0
  return function()
    if at > #text then
      return nil, ""
    end
    local line
    line, at = text:match("([^\r\n]*)\r?\n?()", at)
    number = number + 1
    return number, line
  end
end

return files
