--- Titles and tags from an M3U file. docs/rendering.md gives the three forms that it may take.
local files = require("keyon.files")
local psf = require("keyon.psf")
local text = require("keyon.text")

local tags = {}

local MAX_BYTES, MAX_TAGS = 4 << 20, 64

---@class keyon.TagEntry
---@field file string as the line gives it, with forward slashes
---@field number? integer
---@field own table<string, string>
---@field shared table<string, string>

--- A path as it is compared: from the root, and in lower case.
---@param path string
---@return string
local function full_name(path)
  return "/" .. text.line(table.concat(files.absolute_parts(path), "/")):lower()
end

--- Iterates over the endings of a path, from the whole of it down to "/NAME".
---@param name string
---@return fun(): string?
local function endings(name)
  ---@type integer?
  local at = 0
  return function()
    at = name:find("/", at + 1, true)
    return at and name:sub(at)
  end
end

--- A copy of some tags with others over them, and how many there are.
---@param old table<string, string>
---@param new table<string, string>
---@return table<string, string> all
---@return integer count
local function merged(old, new)
  local all, count = {}, 0
  for _, layer in ipairs({ old, new }) do
    for name, value in pairs(layer) do
      all[name], count = value, count + (all[name] and 0 or 1)
    end
  end
  return all, count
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

--- Reads a line that gives a tag, in any of its forms.
---@param line string
---@return string? mark "@" if it holds from here on, and "%" if only for the next file
---@return string name
---@return string value
local function parse_comment(line)
  local directive, value = line:match("^#(%a+):%s*(.*)$")
  directive = directive and directive:upper()
  if directive == "EXTALB" or directive == "EXTART" then
    return "@", directive == "EXTALB" and "album" or "artist", value
  end
  return parse_tag(line:match("^#%s*(.*)$") or "")
end

--- Why some tags cannot be used, or nil.
---@param values table<string, string>
---@return string?
local function refuse_times(values)
  for _, name in ipairs({ "length", "fade" }) do
    if values[name] and not psf.seconds(values[name]) then
      return ('the %s "%s" is not a time such as 2:30.5'):format(name, values[name])
    end
  end
end

---@class keyon.TagList
---@field entries keyon.TagEntry[]
---@field shared table<string, string> as of the last line
---@field own table<string, string> for the next entry

---@param list keyon.TagList
---@param line string
---@return string? fault
local function add_line(list, line)
  local mark, name, value = parse_comment(line)
  if mark then
    -- The entries so far keep the old table, so a shared tag holds from its line on.
    local layer = mark == "@" and "shared" or "own"
    local all, count = merged(list[layer], { [name] = value })
    list[layer] = all
    return count > MAX_TAGS and ("it passes the limit of %d tags"):format(MAX_TAGS)
      or refuse_times(all)
  elseif line:upper():find("^#EXTINF:") then
    list.own.title = list.own.title or line:match(",%s*(.+)$")
  elseif line:find("^[^#]") then
    local own = list.own
    local file, number = parse_entry(line, own)
    if not file then
      return "a track number must follow the first comma"
    end
    local entry = { file = file:gsub("\\", "/"), number = number, own = own, shared = list.shared }
    table.insert(list.entries, entry)
    list.own = {}
    return refuse_times(own)
  end
end

---@param path string
---@return keyon.TagList? list
---@return string? message
local function read_list(path)
  local content, message = files.read(path, MAX_BYTES)
  if not content then
    return nil, message
  elseif content:find("%z") or not utf8.len(content) then
    return nil, ("%s: it is not UTF-8 text; save it as that"):format(path)
  end
  local list = { entries = {}, shared = {}, own = {} }
  for number, line in files.lines(content) do
    local fault = #line > text.MAX_BYTES
        and ("the line passes the limit of %d bytes"):format(text.MAX_BYTES)
      or add_line(list, text.trim(text.line(line)))
    if fault then
      return nil, ("%s:%d: %s"):format(path, number, fault)
    end
  end
  return list
end

--- Gives each entry to the file that it leads to from the list's folder. Where that is no input,
--- it goes to the inputs whose paths end most like its own.
---@param folder string
---@param entries keyon.TagEntry[]
---@param tracks keyon.Track[]
---@return table<string, table<integer|"all"|"first", keyon.TagEntry>> by a path's ending, then by track
local function assign(folder, entries, tracks)
  local assigned, present = {}, {}
  for _, track in ipairs(tracks) do
    for ending in endings(full_name(track.path)) do
      present[ending] = true
    end
  end
  for _, entry in ipairs(entries) do
    local key = full_name(files.join(folder, entry.file))
    for ending in endings(full_name("/" .. entry.file)) do
      key = present[key] and key or ending
    end
    if present[key] then
      assigned[key] = assigned[key] or { first = entry }
      assigned[key][entry.number or "all"] = assigned[key][entry.number or "all"] or entry
    end
  end
  return assigned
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
  local list, message = read_list(path)
  if not list then
    return nil, message
  end
  local assigned = assign(files.folder(path), list.entries, tracks)
  local for_all = #list.entries == 0 and list.shared or {}
  if not next(assigned) and not next(for_all) then
    return nil, ("%s: it names none of the input files"):format(path)
  end
  for _, track in ipairs(tracks) do
    local best, sibling
    for ending in endings(full_name(track.path)) do
      local named = assigned[ending] or {}
      best, sibling = best or named[track.number] or named.all, sibling or named.first
    end
    set_tags(track, sibling and (best or sibling).shared or for_all)
    set_tags(track, best and best.own or {})
  end
  return true
end

return tags
