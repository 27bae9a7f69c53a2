-- Finds the banks that a file's scores may use, and makes their tracks.
local contents = require("keyon.plugins.libsnd.media.contents")
local files = require("keyon.files")
local kinds = require("keyon.plugins.libsnd.media.kinds")
local loose = require("keyon.plugins.libsnd.media.loose")
local pairing = require("keyon.plugins.libsnd.media.pairing")
local places = require("keyon.plugins.libsnd.media.places")
local tracks = require("keyon.plugins.libsnd.media.tracks")

local scores = {}

-- Other files of a folder are scanned for a bank only up to this many bytes in all.
local MAX_NEIGHBOUR_BYTES = 256 << 20

---The banks in the file that the user named.
---@param path string
---@param cache table
---@return media.Bank[]?
---@return string? message
local function given_banks(path, cache)
  local kind = kinds.of(path, (places.head(path, 4)))
  local named, found, message = path, nil, nil
  if kind == "body" then
    named, message = loose.header_of(path)
  elseif kind == "cue" then
    local sheet, reason = require("keyon.plugins.libsnd.media.cue").read(path)
    named, message = sheet and sheet.data, reason
  end
  if not named then
    return nil, message
  elseif kind == "psf" then
    local rip, reason = require("keyon.psf").load(named, places.PSF)
    if not rip then
      return nil, reason
    end
    found, message = contents.of_psf(named, rip)
  elseif kind ~= "bank" and kind ~= "body" then
    found, message = contents.of_file(named, (contents.image(named)))
  end
  if message or found and (#found.banks > 1 or found.banks[1] and found.banks[1].body) then
    return found and found.banks, message
  end
  local bank, reason = loose.bank(named, cache)
  return bank and { bank }, reason
end

---The banks inside the folder's other files.
---@param folder media.Folder|table
---@return media.Bank[]
local function contained_banks(folder)
  if not folder.contained then
    folder.contained = {}
    local allowance = MAX_NEIGHBOUR_BYTES
    for _, entry in ipairs(folder.others) do
      if entry.size <= allowance then
        allowance = allowance - entry.size
        local found = contents.of_file(entry.path, (contents.image(entry.path)))
        for _, bank in ipairs(found and found.banks or {}) do
          folder.contained[#folder.contained + 1] = bank.body and bank or nil
        end
      end
    end
  end
  return folder.contained
end

---@alias media.BankSource fun(path: string, cache: table): media.Bank[]

---Where the bank of a score in `path` may lie, if not in that file; the likeliest place first.
---@type media.BankSource[]
local SOURCES = {
  function(path, cache)
    return loose.folder(files.folder(path), cache).banks
  end,
  function(path, cache)
    return contained_banks(loose.folder(files.folder(path), cache))
  end,
  -- Sony's SDK keeps its files in folders by type.
  function(path, cache)
    local next_door = files.beside(path, "../vab")
    return next_door and loose.folder(next_door, cache).banks or {}
  end,
}

---Looks ever further afield until each score is covered.
---@param list media.Score[] of one file
---@param own media.Bank[]
---@param cache table
---@return table<media.Score, media.Pair>
function scores.pair(list, own, cache)
  local path, banks = list[1].path, table.move(own, 1, #own, 1, {})
  local chosen = pairing.pair(list, banks)
  if #list == 1 and #own == 0 and list[1].at == 0 and not list[1].in_psf then
    ---@type media.Folder|table
    local folder = loose.folder(files.folder(path), cache)
    folder.pairs = folder.pairs or pairing.pair_files(folder.scores, folder.banks)
    chosen[list[1]] = folder.pairs[files.name(path)]
  end
  for _, source in ipairs(SOURCES) do
    local wanting = {}
    for _, score in ipairs(list) do
      local pair = chosen[score]
      wanting[#wanting + 1] = not (pairing.covers(pair) and pair.bank.body) and score or nil
    end
    -- A disc is whole in itself.
    if #wanting == 0 or list[1].on_disc then
      break
    end
    for _, bank in ipairs(source(path, cache)) do
      banks[#banks + 1] = bank.path ~= path and bank or nil
    end
    for score, pair in pairs(pairing.pair(wanting, banks)) do
      chosen[score] = pair
    end
  end
  return chosen
end

---@param score media.Score
---@param pair media.Pair?
---@param cache table
---@return string
local function no_bank(score, pair, cache)
  local fault = not score.offset and loose.folder(files.folder(score.path), cache).fault
  local cause = fault and "the bank beside it cannot be read (" .. fault .. ")"
    or pair and "no bank that was found has the programs and keys that it uses"
    or score.offset and "no bank was found for this score"
    or "there is no bank in its folder"
  return ("%s: %s; name one with --bank"):format(score.where, cause)
end

---Makes the tracks of one file's scores.
---@param list media.Score[]
---@param own media.Bank[] the banks in the same file
---@param options keyon.OpenOptions
---@param problems string[]
---@return table<media.Score, keyon.Track[]>?
---@return media.Bank[]|string used the banks that they play on, or a message
function scores.tracks(list, own, options, problems)
  local chosen = {}
  if #list > 0 and options.bank then
    local key = "given " .. options.bank
    options.cache[key] = options.cache[key] or { given_banks(options.bank, options.cache) }
    local banks, message = options.cache[key][1], options.cache[key][2]
    if not banks then
      return nil, message
    end
    chosen = pairing.pair(list, banks)
  elseif #list > 0 then
    chosen = scores.pair(list, own, options.cache)
  end

  local made, used, told = {}, {}, {}
  for _, score in ipairs(list) do
    local pair = chosen[score]
    if not (options.bank or pairing.will_do(pair)) then
      problems[#problems + 1] = no_bank(score, pair, options.cache)
    elseif pair.bank.body then
      made[score] = tracks.of_score(score, pair, problems)
      used[#used + 1] = pair.bank
    elseif not told[pair.bank] then
      told[pair.bank] = true
      local fault = pair.bank.fault
      if not options.bank and pair.bank.path ~= score.path then
        fault = ("%s: its bank cannot be used: %s"):format(score.path, fault)
      end
      problems[#problems + 1] = options.bank and fault or fault .. "; name another with --bank"
    end
  end
  return made, used
end

---Whether a bank that was met in a folder is heard by way of another file there: a score that
---plays on it, or an earlier copy of it.
---@param bank media.Bank
---@param cache table
---@return boolean
function scores.is_heard_elsewhere(bank, cache)
  ---@type media.Folder|table
  local folder = loose.folder(files.folder(bank.path), cache)
  if not folder.add_heard then
    folder.add_heard, folder.used = pairing.bank_set(), {}
    for _, score in ipairs(folder.scores) do
      local pair = scores.pair({ score }, {}, cache)[score]
      if pair and pairing.will_do(pair) then
        folder.used[folder.add_heard(pair.bank) or pair.bank] = true
      end
    end
    for _, other in ipairs(folder.banks) do
      folder.add_heard(other)
    end
  end
  local first = folder.add_heard(bank)
  return first ~= nil and (folder.used[first] or files.name(first.path) ~= files.name(bank.path))
end

return scores
