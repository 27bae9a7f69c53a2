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

---The paths of the other files in a file's folder.
---@param path string
---@return string[]
function loose.siblings(path)
  local folder, paths = files.folder(path), {}
  for _, name in ipairs(files.list(folder) or {}) do
    if name ~= files.name(path) then
      paths[#paths + 1] = files.join(folder, name)
    end
  end
  return paths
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
---@return string? path
local function fitting_sibling(bank, header)
  local best, best_fit = nil, 0
  for _, path in ipairs(loose.siblings(bank.path)) do
    local _, size = places.head(path, 0)
    local its_fit = size >= bank.body_size
      and size < bank.body_size + PADDING_BYTES
      and fit(header, path)
    if its_fit and its_fit > best_fit then
      best, best_fit = path, its_fit
    end
  end
  return best
end

---@param bank media.Bank
---@param file_size integer
---@return media.Place?
---@return string? message
local function find_body(bank, file_size)
  local path, size = bank.path, bank.body_size
  local extension, name = files.extension(path), files.stem(path) .. ".vb"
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
  local body = beside or fitting_sibling(bank, header)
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
---@return media.Bank?
---@return string? message
function loose.bank(path)
  local bank, size = read_item(path, functions.describe_bank, MAX_HEADER_BYTES)
  if not bank then
    return nil, tostring(size)
  end
  bank.body, bank.fault = find_body(bank, size --[[@as integer]])
  return bank
end

---@param path string of a .vb
---@return string? path of its .vh
---@return string? message
function loose.header_of(path)
  local name = files.stem(path) .. ".vh"
  local header = files.kind(path) and files.beside(path, name)
  if header then
    return header
  end
  local _, message = files.open(path)
  return nil, message or ("%s: a body needs its header, and %s is not beside it"):format(path, name)
end

---@class media.Folder
---@field scores string[] paths
---@field banks media.Bank[]
---@field others string[] paths of files that may be containers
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
  for _, name in ipairs(files.list(path) or {}) do
    local sibling = files.join(path, name)
    local head = places.head(sibling, 4)
    local kind = kinds.of(sibling, head)
    local content = kind or kinds.of_content(head)
    if content == "score" then
      table.insert(folder.scores, sibling)
    elseif content == "bank" then
      local bank, message = loose.bank(sibling)
      table.insert(folder.banks, bank and (kind or bank.body) and bank or nil)
      folder.fault = folder.fault or message
    elseif kind == "cue" then
      table.insert(folder.cues, sibling)
    end
    if not kind and head ~= "" then
      table.insert(folder.others, sibling)
    end
  end
  cache[key] = folder
  return folder
end

return loose
