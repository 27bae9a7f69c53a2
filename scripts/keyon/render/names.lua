--- File names from patterns such as "{game}/{track:03} {title}.flac".
local files = require("keyon.files")
local text = require("keyon.text")

local names = {}

local FIELDS = { game = true, track = true, title = true, stem = true, file = true, kind = true }
local FIELD_LIST = "{game}, {track}, {track:03}, {title}, {stem}, {file} and {kind}"

--- File systems take 255 bytes in a name. This leaves room for a mark and a number.
local MAX_NAME_BYTES, MAX_MARK_BYTES = 200, 40

--- Why a pattern is wrong, or nil.
---@param pattern string
---@return string?
function names.refuse(pattern)
  for field in pattern:gmatch("{(.-)}") do
    if not FIELDS[field] and not field:find("^track:0?%d$") then
      return ("the output pattern has no field {%s}; it takes %s"):format(field, FIELD_LIST)
    end
  end
end

--- Text that is one visible name on any common file system.
---@param value string
---@return string
local function safe(value)
  local name = text.line(value):gsub('[/\\:*?"<>|]', "_")
  name = text.trim(name):gsub("^[.-]", "_"):gsub("%.$", "_")
  return name ~= "" and name or "_"
end

---@param part string of a pattern, between two slashes
---@param values table<string, any>
---@return string
local function fill(part, values)
  if not part:find("{.-}") then
    return part
  end
  local function expand(room)
    return (
      part:gsub("{(%a+):?(%d*)}", function(field, width)
        if field == "track" then
          return ("%0" .. (tonumber(width) and math.max(1, tonumber(width)) or 1) .. "d"):format(
            values.track
          )
        end
        return safe(text.cut(safe(values[field]), room))
      end)
    )
  end
  local room = MAX_NAME_BYTES
  while #expand(room) > MAX_NAME_BYTES and room > 10 do
    room = room - 10
  end
  return expand(room)
end

---@param path string
---@param suffix string
---@return string
local function before_extension(path, suffix)
  local base, extension = path:match("^(.*[^/])(%.[^./{}]*)$")
  return (base or path) .. suffix .. (extension or "")
end

---@param pattern string
---@param track keyon.Track
---@param stem? string
---@param mark? string from names.marks
---@return string
function names.expand(pattern, track, stem, mark)
  if stem and not pattern:find("{stem}", 1, true) then
    pattern = before_extension(pattern, " - {stem}")
  end
  local values = {
    game = track.game or "",
    track = track.number,
    title = track.title or "",
    stem = stem or "mix",
    file = files.stem(track.path),
    kind = track.kind or "music",
  }
  local path = pattern:gsub("[^/]+", function(part)
    return fill(part, values)
  end)
  local suffix = mark and (" (%s)"):format(text.cut(safe(mark), MAX_MARK_BYTES))
  return suffix and before_extension(path, suffix) or path
end

--- What tells apart tracks that would get one name: where their paths part, and their numbers.
--- Numbering them in order would let a later run, with one more or less of them, keep one track's
--- file for another's.
---@param tracks keyon.Track[]
---@return string[]
function names.marks(tracks)
  local first, shared = tracks[1].path, tracks[1].path:match("^.*/") or ""
  local numbers, several_numbers, several_paths, marks = {}, {}, false, {}
  for _, track in ipairs(tracks) do
    local path = track.path
    numbers[path] = numbers[path] or track.number
    several_numbers[path] = several_numbers[path] or numbers[path] ~= track.number
    several_paths = several_paths or path ~= first
    while path:sub(1, #shared) ~= shared do
      shared = shared:match("^(.*/).") or ""
    end
  end
  for index, track in ipairs(tracks) do
    local place = several_paths and track.path:sub(#shared + 1):gsub("/", " ") or nil
    local number = several_numbers[track.path] and ("track %d"):format(track.number) or nil
    marks[index] = place and number and number .. " of " .. place or place or number
  end
  return marks
end

--- Makes a function that gives each path once, and after that "NAME (2).EXT" and so on. Names that
--- differ only in letter case count as one, as they do on many file systems.
---@return fun(path: string): string
function names.new_register()
  local uses = {}
  return function(path)
    local key, free = path:lower(), path
    while uses[free:lower()] do
      uses[key] = uses[key] + 1
      free = before_extension(path, (" (%d)"):format(uses[key]))
    end
    uses[free:lower()] = 1
    return free
  end
end

return names
