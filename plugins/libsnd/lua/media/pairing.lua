-- Chooses the bank for a score. docs/ps1_files.md states the order of preference.
local files = require("keyon.files")
local keyon = require("keyon")
local places = require("keyon.plugins.libsnd.media.places")

local compare_keys = keyon.plugin("libsnd").functions.compare_keys

local pairing = {}

-- Real scores hold a few notes that their own bank has no tone for.
local STRAY_KEYS = 0.02
local LEAST_COVER = 0.5
local SECTOR_BYTES = 2048
local REACH = 16 -- banks on each side of a score that are weighed before all the others
local FAR = math.maxinteger // 8

---@class media.Candidate
---@field bank media.Bank
---@field keys integer
---@field missing integer
---@field distance integer
---@field ranks number[] lower is better, and the first that differs decides

---@class media.Pair
---@field bank media.Bank
---@field keys integer
---@field missing integer
---@field rival? media.Bank a different bank that came close

---@param item media.Place
---@return media.Place
local function spot(item)
  return item.spot or item
end

---@param bank media.Bank
---@return string
local function digest(bank)
  if not bank.digest then
    -- A header that was lifted from memory holds addresses, so only the body is compared.
    local body = bank.body and places.read(bank.body)
    local header = places.read(bank) or ""
    local tones = header:sub(2081)
    bank.digest = body and ("%08x%08x"):format(keyon.crc32(tones), keyon.crc32(body)) or bank.label
  end
  return bank.digest
end

---Whether two banks are copies of each other.
---@param a media.Bank
---@param b media.Bank
---@return boolean
local function same(a, b)
  return a == b or a.body_size == b.body_size and a.keys == b.keys and digest(a) == digest(b)
end

---A set in which copies of a bank count as one. It is a function that adds a bank, and returns the
---copy that was there first, if any.
---@return fun(bank: media.Bank): media.Bank?
function pairing.bank_set()
  local buckets = {}
  return function(bank)
    local key = bank.keys .. bank.body_size
    buckets[key] = buckets[key] or {}
    for _, other in ipairs(buckets[key]) do
      if same(bank, other) then
        return other
      end
    end
    table.insert(buckets[key], bank)
  end
end

---How much of their names two files share. A number counts whole or not at all, and one or two
---letters are chance, so that names which only count files up say nothing.
---@param a string
---@param b string
---@return number
local function shared_name(a, b)
  a, b = a:lower(), b:lower()
  local same_folder = files.folder(a) == files.folder(b) and 1000 or 0
  a, b = files.stem(a), files.stem(b)
  local size = 0
  while size < #a and a:byte(size + 1) == b:byte(size + 1) do
    size = size + 1
  end
  if a == b then
    return same_folder + size + 3
  elseif a:find("^%d", size + 1) or b:find("^%d", size + 1) then
    size = #a:sub(1, size):gsub("%d+$", "")
  end
  return same_folder + (size < 3 and 0 or size == #b and size + 0.5 or size)
end

---The number of entries at the start of a sorted list that pass a test.
---@generic T
---@param list T[]
---@param test fun(entry: T): boolean
---@return integer
local function count_while(list, test)
  local low, high = 0, #list
  while low < high do
    local middle = (low + high + 1) // 2
    if test(list[middle]) then
      low = middle
    else
      high = middle - 1
    end
  end
  return low
end

---Maps an offset to one that leaves out the scores, as those lie in a row beside their bank.
---@param scores media.Score[] in the order in which they lie
---@return fun(at: integer): integer
local function without_scores(scores)
  local before, known = { [0] = 0 }, {}
  for index, score in ipairs(scores) do
    before[index] = before[index - 1] + spot(score).size
  end
  return function(at)
    if not known[at] then
      known[at] = at
        - before[count_while(scores, function(score)
          return spot(score).at < at
        end)]
    end
    return known[at]
  end
end

---The bytes between a score and the nearer part of a bank.
---@param score media.Score
---@param bank media.Bank
---@param position fun(at: integer): integer
---@return integer
local function distance(score, bank, position)
  local from = spot(score)
  local function to(part)
    if part.path ~= from.path then
      return FAR
    end
    local offset = position(part.at) - position(from.at)
    return math.max(offset, -offset - part.size, 0)
  end
  return math.min(to(spot(bank)), to(spot(bank.body or bank)))
end

---Whether a bank lies before a score in the same file or series.
---@param bank media.Bank
---@param score media.Score
---@return boolean
local function lies_before(bank, score)
  return spot(bank).path == spot(score).path and spot(bank).at < spot(score).at
end

---The banks just before and just after each score, and on which side the scores that leave no
---doubt have theirs: games pack all their music alike.
---@param scores media.Score[]
---@param banks media.Bank[]
---@return table<media.Score, table<"before"|"after", media.Bank>>
---@return "before"|"after"|nil
local function neighbours(scores, banks)
  local sides, votes, next_bank = {}, { before = 0, after = 0 }, 1
  for _, score in ipairs(scores) do
    while banks[next_bank] and lies_before(banks[next_bank], score) do
      next_bank = next_bank + 1
    end
    sides[score] = {}
    for side, bank in pairs({ before = banks[next_bank - 1], after = banks[next_bank] }) do
      if
        spot(bank).path == spot(score).path
        and select(2, compare_keys(score.keys, bank.keys)) == 0
      then
        sides[score][side] = bank
      end
    end
    local side = next(sides[score])
    if side and not next(sides[score], side) then
      votes[side] = votes[side] + 1
    end
  end
  local before, after = votes.before, votes.after
  return sides, before > 3 * after and "before" or after > 3 * before and "after" or nil
end

local COVER, CONTAINER, NAME, STRAYS, DISTANCE, EFFECTS, UNUSED = 1, 2, 3, 4, 5, 6, 7

---@param a media.Candidate
---@param b media.Candidate
---@return integer? rank the first in which they differ
local function deciding_rank(a, b)
  for index, rank in ipairs(a.ranks) do
    if rank ~= b.ranks[index] then
      return index
    end
  end
end

---@param score media.Score
---@param banks media.Bank[]
---@param position fun(at: integer): integer
---@param shared fun(a: string, b: string): number
---@return media.Candidate[]
local function candidates(score, banks, position, shared)
  local list, least_missing = {}, math.maxinteger
  for order, bank in ipairs(banks) do
    local keys, missing, unused = compare_keys(score.keys, bank.keys)
    local covers = missing <= keys * STRAY_KEYS
    least_missing = math.min(least_missing, missing)
    if covers or missing == least_missing then
      local gap = distance(score, bank, position)
      local ranks = {
        [COVER] = covers and 0 or missing,
        [CONTAINER] = bank.container == score.container and 0 or 1,
        [NAME] = -shared(score.name, bank.name),
        [STRAYS] = missing,
        -- Padding is no distance.
        [DISTANCE] = gap // (score.on_disc and SECTOR_BYTES or 16),
        -- A small bank of effects covers any score on its few programs, and leaves few unused.
        [EFFECTS] = (bank.has_key_ranges or unused == 0) and 0 or 1,
        [UNUSED] = unused,
      }
      local ties = { bank.has_key_ranges and 0 or 1, bank.body and 0 or 1, order }
      table.move(ties, 1, #ties, UNUSED + 1, ranks)
      list[#list + 1] =
        { bank = bank, keys = keys, missing = missing, distance = gap, ranks = ranks }
    end
  end
  return list
end

---@param list media.Candidate[]
---@param wanted fun(candidate: media.Candidate): boolean
---@return media.Candidate?
local function best_of(list, wanted)
  local best
  for _, candidate in ipairs(list) do
    local rank = best and deciding_rank(candidate, best)
    if (not rank or candidate.ranks[rank] < best.ranks[rank]) and wanted(candidate) then
      best = candidate
    end
  end
  return best
end

---@param list media.Candidate[]
---@param usual? media.Bank the neighbour on the side where this file's scores have their banks
---@return media.Pair?
local function choose(list, usual)
  local best = best_of(list, function()
    return true
  end)
  if not best then
    return nil
  end
  -- The usual side wins unless it is much farther, or leaves many more programs unused.
  local nearest = best
  best = best_of(list, function(candidate)
    return candidate.bank == usual
      and (deciding_rank(candidate, nearest) or DISTANCE) >= DISTANCE
      and candidate.distance <= 4 * nearest.distance + 16 * SECTOR_BYTES
      and candidate.ranks[UNUSED] <= 2 * nearest.ranks[UNUSED] + 4
  end) or nearest

  local rival = best_of(list, function(candidate)
    local rank = deciding_rank(candidate, best) or 0
    local close = rank >= STRAYS and candidate.distance <= 2 * best.distance + SECTOR_BYTES
    return close and not same(candidate.bank, best.bank)
  end)
  return { bank = best.bank, keys = best.keys, missing = best.missing, rival = rival and rival.bank }
end

---For a score, the banks that lie nearest to it and those whose names sort nearest to its own.
---@param banks media.Bank[]
---@return fun(score: media.Score): media.Bank[]
local function shortlister(banks)
  local by_name = table.move(banks, 1, #banks, 1, {})
  table.sort(by_name, function(a, b)
    local x, y = a.name:lower(), b.name:lower()
    return x < y or x == y and a.at < b.at
  end)
  return function(score)
    local name = score.name:lower()
    local in_place = count_while(banks, function(bank)
      return lies_before(bank, score)
    end)
    local in_name = count_while(by_name, function(bank)
      local other = bank.name:lower()
      return other < name or other == name and bank.at < score.at
    end)
    local list = {}
    table.move(
      banks,
      math.max(1, in_place - REACH + 1),
      math.min(#banks, in_place + REACH),
      1,
      list
    )
    return table.move(
      by_name,
      math.max(1, in_name - REACH + 1),
      math.min(#banks, in_name + REACH),
      #list + 1,
      list
    )
  end
end

---Pairs each score with the bank that suits it best, however badly.
---@param scores media.Score[] of one file or series, in the order in which they lie
---@param banks media.Bank[] those of that file or series first, in the same order
---@return table<media.Score, media.Pair>
function pairing.pair(scores, banks)
  local position = without_scores(scores)
  local sides, habit = neighbours(scores, banks)
  local shortlist = #banks > 4 * REACH and shortlister(banks) or nil
  local chosen, names, names_of = {}, {}, nil
  local function shared(a, b)
    if a ~= names_of then
      names, names_of = {}, a
    end
    names[b] = names[b] or shared_name(a, b)
    return names[b]
  end
  for _, score in ipairs(scores) do
    local usual = sides[score][habit]
    local pair = shortlist and choose(candidates(score, shortlist(score), position, shared), usual)
    chosen[score] = pairing.covers(pair) and pair
      or choose(candidates(score, banks, position, shared), usual)
  end
  return chosen
end

---Pairs scores with banks that are all files of their own.
---@param scores media.Score[]
---@param banks media.Bank[]
---@return table<string, media.Pair> by the name of the score's file
function pairing.pair_files(scores, banks)
  local groups, chosen = { [""] = { scores = {}, banks = {} } }, {}
  for _, bank in ipairs(banks) do
    local series = bank.spot and bank.spot.path or ""
    groups[series] = groups[series] or { scores = {}, banks = {} }
    table.insert(groups[series].banks, bank.spot and bank)
  end
  for _, score in ipairs(scores) do
    table.insert((groups[spot(score).path] or groups[""]).scores, score)
  end
  local function in_order(a, b)
    return spot(a).at < spot(b).at
  end
  for series, group in pairs(groups) do
    if #group.scores > 0 then
      table.sort(group.scores, in_order)
      table.sort(group.banks, in_order)
      for _, bank in ipairs(banks) do
        table.insert(group.banks, spot(bank).path ~= series and bank or nil)
      end
      for score, pair in pairs(pairing.pair(group.scores, group.banks)) do
        chosen[score.name] = pair
      end
    end
  end
  return chosen
end

---@param pair media.Pair?
---@return boolean
function pairing.covers(pair)
  return pair ~= nil and pair.missing <= pair.keys * STRAY_KEYS
end

---Whether a pair is good enough to play without the user's asking for it.
---@param pair media.Pair?
---@return boolean
function pairing.will_do(pair)
  return pair ~= nil and pair.missing <= pair.keys * (1 - LEAST_COVER)
end

---@param pair media.Pair
---@return string
function pairing.describe(pair)
  local text = "bank " .. pair.bank.label
  if pair.missing > 0 then
    text = text .. (", which lacks %d of its %d keys"):format(pair.missing, pair.keys)
  end
  return pair.rival and text .. "; close call with " .. pair.rival.label or text
end

---A warning, if the choice was a close call.
---@param pair media.Pair
---@return string?
function pairing.doubt(pair)
  local text = "it plays on the bank %s, but %s suits it about as well; --bank names another"
  return pair.rival and text:format(pair.bank.label, pair.rival.label)
end

return pairing
