-- Scores and banks that are files of their own, and the folders that they lie in.
local files = require("keyon.files")
local keyon = require("keyon")
local kinds = require("keyon.plugins.libsnd.media.kinds")
local places = require("keyon.plugins.libsnd.media.places")

local functions = keyon.plugin("libsnd").functions

local loose = {}

---@class media.Item: media.Place
---@field keys string the programs and keys that it uses or has
---@field name string of the file that holds it, on the disc if it is on one, with folders there
---@field container string the same for items in one file
---@field label string for a listing
---@field where string for a message: its path and, unless it is a file of its own, its label
---@field offset? integer in the file that holds it, if a scan found it
---@field on_disc? boolean

---@class media.Score: media.Item
---@field is_sep boolean
---@field cut_short boolean
---@field tracks { notes: integer?, error: string? }[]

---@class media.Bank: media.Item
---@field body_size integer
---@field has_key_ranges boolean
---@field body? media.Place
---@field fault? string why it has no body; starts with a path
---@field digest? string

local MAX_SCORE_BYTES = 2 << 20
local MAX_HEADER_BYTES = 68128
local PADDING_BYTES = 2048 -- files that were taken from a disc may be rounded up to a sector
local SPOT_BYTES = 4096 -- one file between a score and a bank is enough to end a close call

---@param path string
---@param describe function
---@param limit integer
---@return any item
---@return integer|string size of the file, or a message
local function read_item(path, describe, limit)
  local file <close>, message = files.open(path)
  if not file then
    return nil, message --[[@as string]]
  end
  local item, reason = describe(file:read(0, limit))
  if not item then
    return nil, path .. ": " .. reason
  end
  item.path, item.container, item.name, item.label = path, path, files.name(path), files.name(path)
  item.where = path
  return item, file:size()
end

---@param path string
---@return media.Score?
---@return string? message
function loose.score(path)
  local score, message = read_item(path, functions.describe_score, MAX_SCORE_BYTES)
  return score, not score and tostring(message) or nil
end

---@class media.Entry
---@field path string
---@field head string its first four bytes
---@field size integer

---@param folder string
---@param cache table
---@return media.Entry[]
local function entries(folder, cache)
  local key = "entries " .. folder
  if not cache[key] then
    cache[key] = {}
    for index, name in ipairs(files.list(folder) or {}) do
      local path = files.join(folder, name)
      local head, size = places.head(path, 4)
      cache[key][index] = { path = path, head = head, size = size }
    end
  end
  return cache[key]
end

---The name of a bank's other half, in the letter case of this one's extension.
---@param path string
---@param extension string
---@return string
local function other_half(path, extension)
  return files.stem(path) .. (path:find("%.%u+$") and extension:upper() or extension)
end

---@param header string
---@param path string
---@return integer fit
---@return boolean is_adpcm
local function fit(header, path)
  local file <close> = files.open(path)
  if not file then
    return 0, false
  end
  local how_well, is_adpcm = functions.fit_body(header, file)
  return how_well or 0, is_adpcm == true
end

---Finds a body whose name says nothing, by its size and the bank's table of samples.
---@param bank media.Bank
---@param header string
---@param cache table
---@return string? path
local function fitting_sibling(bank, header, cache)
  local best, best_fit = nil, 0
  for _, slack in ipairs({ 1, PADDING_BYTES }) do
    for _, entry in ipairs(best and {} or entries(files.folder(bank.path), cache)) do
      local spare = entry.size - bank.body_size
      local its_fit = spare >= 0 and spare < slack and fit(header, entry.path)
      if its_fit and its_fit > best_fit then
        best, best_fit = entry.path, its_fit
      end
    end
  end
  return best
end

---@param bank media.Bank
---@param file_size integer
---@param cache table
---@return media.Place?
---@return string? message
local function find_body(bank, file_size, cache)
  local path, size = bank.path, bank.body_size
  local extension, name = files.extension(path), other_half(path, ".vb")
  local only_header = file_size < bank.size + PADDING_BYTES
  if file_size >= bank.size + size and not (extension == "vh" and only_header) then
    return { path = path, at = bank.size, size = size }
  end

  local beside = (extension == "vh" or only_header) and files.beside(path, name)
  if not beside and (extension == "vab" or not only_header) then
    local text = "%s: the bank is cut short: %d of %d bytes"
    return nil, text:format(path, file_size, bank.size + size)
  end
  local header = places.read(bank) or ""
  local body = beside or fitting_sibling(bank, header, cache)
  if not body then
    return nil, ("%s: its body, %s, is not beside it"):format(path, name)
  end
  local _, body_size = places.head(body, 0)
  local how_well, is_adpcm = fit(header, body)
  if body_size < size then
    local text = "%s: the body is cut short: %d of the %d bytes that %s lists"
    return nil, text:format(body, body_size, size, files.name(path))
  elseif how_well == 0 and (body_size >= size + PADDING_BYTES or not is_adpcm) then
    local text = "%s: it is not the body of %s: it does not hold the samples that the header lists"
    return nil, text:format(body, files.name(path))
  end
  return { path = body, at = 0, size = size }
end

---Reads a VAB, or a VH with the body beside it. A bank whose body is lacking has a `fault`.
---@param path string
---@param cache table
---@return media.Bank?
---@return string? message
function loose.bank(path, cache)
  local bank, size = read_item(path, functions.describe_bank, MAX_HEADER_BYTES)
  if not bank then
    return nil, tostring(size)
  end
  bank.body, bank.fault = find_body(bank, size --[[@as integer]], cache)
  return bank
end

---@param path string of a .vb
---@return string? path of its .vh
---@return string? message
function loose.header_of(path)
  local name = other_half(path, ".vh")
  local header = files.kind(path) and files.beside(path, name)
  if header then
    return header
  end
  local _, message = files.open(path)
  return nil, message or ("%s: a body needs its header, and %s is not beside it"):format(path, name)
end

---Lays out each series of numbered files, such as F1.BIN to F99.BIN, as the archive that they were
---probably taken from.
---@param list media.Entry[]
---@return table<string, media.Place> spots by path
local function series_spots(list)
  local numbered, spots = {}, {}
  for order, entry in ipairs(list) do
    local series, digits = files.stem(entry.path):lower():match("^(%D*)(%d+)")
    numbered[#numbered + 1] = series
      and { path = entry.path, series = series, number = tonumber(digits), order = order }
  end
  table.sort(numbered, function(a, b)
    if a.series ~= b.series then
      return a.series < b.series
    end
    return a.number < b.number or a.number == b.number and a.order < b.order
  end)
  for index, file in ipairs(numbered) do
    spots[file.path] = { path = "\0" .. file.series, at = index * SPOT_BYTES, size = SPOT_BYTES }
  end
  return spots
end

---@class media.Folder
---@field scores media.Score[]
---@field banks media.Bank[]
---@field others media.Entry[] files that may be containers
---@field cues string[] paths
---@field fault? string of a bank that cannot be read at all

---Sorts the files of a folder.
---@param path string of the folder
---@param cache table
---@return media.Folder
function loose.folder(path, cache)
  local key = "folder " .. path
  if cache[key] then
    return cache[key]
  end
  local folder = { scores = {}, banks = {}, others = {}, cues = {} }
  local spots = series_spots(entries(path, cache))
  local function placed(item)
    if item then
      item.spot = spots[item.path]
    end
    return item
  end
  for _, entry in ipairs(entries(path, cache)) do
    local kind = kinds.of(entry.path, entry.head)
    local content = kind or kinds.of_content(entry.head)
    if content == "score" then
      folder.scores[#folder.scores + 1] = placed(loose.score(entry.path))
    elseif content == "bank" then
      local bank, message = loose.bank(entry.path, cache)
      if bank and (placed(bank.body) or kind) then
        table.insert(folder.banks, placed(bank))
      end
      folder.fault = folder.fault or message
    elseif kind == "cue" then
      table.insert(folder.cues, entry.path)
    end
    if not kind and entry.head ~= "" then
      table.insert(folder.others, entry)
    end
  end
  cache[key] = folder
  return folder
end

return loose
