-- Reads cue sheets.
local files = require("keyon.files")

local cue = {}

local MAX_BYTES = 1 << 20

---@class media.Cue
---@field data string the path of the file with the first data track
---@field paths string[] of all its files that exist
---@field more_tracks boolean it names other files too

---Tools write the path that the file had on their own machine, so its last part is tried too.
---@param path string
---@param name string
---@return string?
local function find(path, name)
  for _, try in ipairs({ name, name:match("[^/\\]*$") }) do
    local found = files.beside(path, try)
    if found and files.kind(found) == "file" then
      return found
    end
  end
end

---@param rest string what follows FILE
---@return string
local function file_name(rest)
  local last_word = rest:match("^.*%S()%s+%S+%s*$")
  return rest:match('^"(.*)"') or last_word and rest:sub(1, last_word - 1) or rest:match("^%S*")
end

---@param path string
---@return media.Cue?
---@return string? message
---@return boolean? no_data it is a sound sheet, but only of audio tracks
function cue.read(path)
  local file <close>, message = files.open(path)
  if not file then
    return nil, message
  elseif file:size() > MAX_BYTES then
    return nil, ("%s: it is larger than a cue sheet's limit of %d bytes"):format(path, MAX_BYTES)
  end

  local names, data, tracks = {}, nil, 0
  for number, line in files.lines(file:read(0, MAX_BYTES)) do
    local command, rest = line:sub(1, 4096):match("^%s*(%a+)%s*(.*)")
    command = command and command:upper()
    if command == "FILE" then
      names[#names + 1] = { name = file_name(rest), line = number }
    elseif command == "TRACK" and #names == 0 then
      return nil, ("%s:%d: a TRACK comes before any FILE"):format(path, number)
    elseif command == "TRACK" then
      tracks = tracks + 1
      data = data or not rest:upper():find("AUDIO", 1, true) and names[#names] or nil
    end
    if #names > 99 then
      return nil, ("%s:%d: it names more files than a disc has tracks"):format(path, number)
    end
  end
  if tracks == 0 then
    return nil, path .. ": it is not a cue sheet: it has no FILE with a TRACK"
  elseif not data then
    return nil, path .. ": it has only CD audio tracks, which need no rendering", true
  end

  local sheet = { data = find(path, data.name), paths = {}, more_tracks = #names > 1 }
  if not sheet.data then
    return nil, ('%s:%d: the file "%s" is missing'):format(path, data.line, data.name)
  end
  for _, entry in ipairs(names) do
    sheet.paths[#sheet.paths + 1] = find(path, entry.name)
  end
  return sheet
end

return cue
