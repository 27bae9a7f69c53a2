--- Titles and tags from an M3U file. docs/rendering.md gives the three forms that it may take.
local files = require("keyon.files")
local psf = require("keyon.psf")
local text = require("keyon.text")

local tags = {}

local MAX_BYTES, MAX_TAGS = 4 << 20, 64

---@class keyon.TagEntry
---@field parts string[] of the file's path, in lower case
---@field number? integer
---@field own table<string, string>
---@field shared table<string, string>

---@param path string
---@return string[]
local function parts_of(path)
  local parts = {}
  for part in text.line(path):lower():gmatch("[^/\\]+") do
    parts[#parts + 1] = part ~= "." and part ~= ".." and part or nil
  end
  return parts
end

--- A copy of some tags with others over them, up to the limit.
---@param old table<string, string>
---@param new table<string, string>
---@return table<string, string>
local function merged(old, new)
  local all, count = {}, 0
  for _, layer in ipairs({ new, old }) do
    for name, value in pairs(layer) do
      if not all[name] and count < MAX_TAGS then
        all[name], count = value, count + 1
      end
    end
  end
  return all
end

--- Reads "@NAME value" or "@TWO WORDS@ value", and the same with %.
---@param comment string
---@return string? mark
---@return string name
---@return string value
local function parse_tag(comment)
  local mark, name, value = comment:match("^([@%%])([%w_ ]+)%1%s+(.*)$")
  if not mark then
    mark, name, value = comment:match("^([@%%])([%w_]+)%s+(.*)$")
  end
  return mark, name and name:lower(), value
end

--- Reads "FILE::TYPE,NUMBER,TITLE,LENGTH,LOOP,FADE", "FILE#NUMBER" or "FILE".
---@param line string
---@param own table<string, string>
---@return string? path
---@return integer? number
local function parse_entry(line, own)
  local path, rest = line:match("^(.-)::%w*,(.*)$")
  if not path then
    local name, number = line:gsub("%.txtp$", ""):match("^(.*)#s?(%d+)$")
    return text.trim(name or line), math.tointeger(tonumber(number))
  end
  local fields = {}
  for field in (rest:gsub("\\([\\,])", { [","] = "\0", ["\\"] = "\\" }) .. ","):gmatch("(.-),") do
    fields[#fields + 1] = text.trim((field:gsub("%z", ",")))
  end
  local hex = fields[1]:match("^%$(%x+)$")
  local number = hex and tonumber(hex, 16) or math.tointeger(tonumber(fields[1]:match("^%d+$")))
  for index, name in pairs({ [2] = "title", [3] = "length", [5] = "fade" }) do
    own[name] = own[name] or fields[index] ~= "" and fields[index] or nil
  end
  return number and path, number
end

---@param path string
---@param content string
---@return keyon.TagEntry[]? entries
---@return string|table<string, string> message_or_shared
local function parse(path, content)
  if content:find("%z") then
    return nil, ("%s: it is not UTF-8 text; save it as that"):format(path)
  end
  local entries, shared, own = {}, {}, {}
  for number, raw in files.lines(content) do
    local line = text.trim(text.line(raw))
    local mark, name, value = parse_tag(line:match("^#%s*(.*)$") or "")
    local wide = line:upper():match("^#EXT(A[LR][BT]):")
    if wide then
      mark, name, value = "@", wide == "ALB" and "album" or "artist", text.trim(line:sub(9))
    end
    if mark == "%" then
      own[name] = value
    elseif mark then
      -- The entries so far keep the old table, so a shared tag holds from its line on.
      shared = merged(shared, { [name] = value })
    elseif line:upper():find("^#EXTINF:") then
      own.title = own.title or line:match(",%s*(.+)$")
    elseif line:find("^[^#]") then
      local file, track = parse_entry(line, own)
      if not file then
        return nil, ("%s:%d: a track number must follow the first comma"):format(path, number)
      end
      for _, time in ipairs({ "length", "fade" }) do
        if own[time] and not psf.seconds(own[time]) then
          return nil,
            ('%s:%d: the %s "%s" is not a time such as 2:30.5'):format(
              path,
              number,
              time,
              own[time]
            )
        end
      end
      table.insert(entries, { parts = parts_of(file), number = track, own = own, shared = shared })
      own = {}
    end
  end
  return entries, shared
end

--- How many of two paths' last parts are equal.
---@param a string[]
---@param b string[]
---@return integer
local function shared_ending(a, b)
  local count = 0
  while count < math.min(#a, #b) and a[#a - count] == b[#b - count] do
    count = count + 1
  end
  return count
end

---@param track keyon.Track
---@param values table<string, string>
local function set_tags(track, values)
  track.tags, track.title = merged(track.tags or {}, values), values.title or track.title
  track.game = values.album or values.game or track.game
  if values.length and psf.seconds(values.length) then
    track.seconds = psf.seconds(values.length)
    track.fade = track.fade or 0
  end
  track.fade = values.fade and psf.seconds(values.fade) or track.fade
end

--- Gives each track the tags of the line that names it most closely.
---@param path string
---@param tracks keyon.Track[]
---@return true? applied
---@return string? message
function tags.apply(path, tracks)
  local content, message = files.read(path, MAX_BYTES)
  if not content then
    return nil, message
  end
  local entries, shared = parse(path, content)
  if not entries then
    return nil, shared --[[@as string]]
  end
  local named, matched = {}, #entries == 0
  for _, entry in ipairs(entries) do
    local key = ("%s\0%s"):format(entry.parts[#entry.parts], entry.number)
    named[key] = named[key] or {}
    table.insert(named[key], entry)
    named[entry.parts[#entry.parts] or ""] = { entry }
  end
  for _, track in ipairs(tracks) do
    local parts, best, closest = parts_of(track.path), nil, 0
    local name = parts[#parts]
    for _, key in ipairs({ name .. "\0" .. track.number, name .. "\0nil" }) do
      for _, entry in ipairs(named[key] or {}) do
        local closeness = shared_ending(entry.parts, parts)
        if closeness > closest then
          best, closest = entry, closeness
        end
      end
    end
    local sibling = best or named[name] and named[name][1]
    set_tags(track, sibling and sibling.shared or #entries == 0 and shared --[[@as table]] or {})
    set_tags(track, best and best.own or {})
    matched = matched or sibling ~= nil
  end
  if not matched then
    return nil, ("%s: it names none of the input files"):format(path)
  end
  return true
end

return tags
