-- Lists the tracks of each kind of file. Each function is a keyon.Format's `open`.
local contents = require("keyon.plugins.libsnd.media.contents")
local files = require("keyon.files")
local loose = require("keyon.plugins.libsnd.media.loose")
local pairing = require("keyon.plugins.libsnd.media.pairing")
local places = require("keyon.plugins.libsnd.media.places")
local scores = require("keyon.plugins.libsnd.media.scores")
local tracks = require("keyon.plugins.libsnd.media.tracks")

---@alias media.Opener fun(path: string, options: keyon.OpenOptions): keyon.Track[]?, string|string[]|nil

---@type table<string, media.Opener>
local open = {}

---@param list any[]
---@param more any[]
local function append(list, more)
  table.move(more, 1, #more, #list + 1, list)
end

function open.score(path, options)
  local score, message = loose.score(path)
  if not score then
    return nil, message
  end
  local problems = {}
  local made, reason = scores.tracks({ score }, {}, options, problems)
  if not made then
    return nil, reason --[[@as string]]
  end
  return made[score] or {}, problems
end

function open.bank(path, options)
  local bank, message = loose.bank(path, options.cache)
  if not bank or not bank.body then
    return nil, message or bank and bank.fault
  elseif options.in_folder and scores.is_heard_elsewhere(bank, options.cache) then
    return {}
  end
  return tracks.of_bank(bank)
end

function open.body(path, options)
  if options.in_folder then
    return {}
  end
  local header, message = loose.header_of(path)
  if not header then
    return nil, message
  end
  return open.bank(header, options)
end

function open.vag(path)
  local vag, message = places.call(path, "describe_vag")
  if not vag then
    return nil, message
  end
  vag.path, vag.name = path, files.name(path)
  return { tracks.of_vag(vag) }
end

---The banks to render sample by sample: one copy of each that no score plays on.
---@param banks media.Bank[]
---@param used media.Bank[]
---@return table<media.Bank, true>
local function unused_banks(banks, used)
  local add, unused = pairing.bank_set(), {}
  for _, bank in ipairs(used) do
    add(bank)
  end
  for _, bank in ipairs(banks) do
    unused[bank] = bank.body and not add(bank) or nil
  end
  return unused
end

---The XA streams among the finds.
---@param finds table[]
---@return keyon.Track[]
local function xa_tracks(finds)
  local streams, list = {}, {}
  for _, find in ipairs(finds) do
    streams[find.container] = (streams[find.container] or 0) + (find.kind == "xa" and 1 or 0)
  end
  for _, find in ipairs(finds) do
    list[#list + 1] = find.kind == "xa" and tracks.of_xa(find, streams[find.container] == 1) or nil
  end
  return list
end

---Scores come first, then XA streams, then samples.
---@param found media.Contents
---@param options keyon.OpenOptions
---@param problems string[]
---@return keyon.Track[]?
---@return string? message
local function found_tracks(found, options, problems)
  append(problems, found.problems)
  local made, used = scores.tracks(found.scores, found.banks, options, problems)
  if not made then
    return nil, used --[[@as string]]
  end
  local list = {}
  for _, score in ipairs(found.scores) do
    append(list, made[score] or {})
  end
  append(list, xa_tracks(found.finds))
  local unused = unused_banks(found.banks, used --[[@as media.Bank[] ]])
  for _, find in ipairs(found.finds) do
    local in_folder = options.in_folder and not find.on_disc
    if find.kind == "vag" then
      list[#list + 1] = tracks.of_vag(find)
    elseif unused[find] and not (in_folder and scores.is_heard_elsewhere(find, options.cache)) then
      append(list, tracks.of_bank(find))
    end
  end
  return list
end

---@param list keyon.Track[]
---@return keyon.Track[]
local function numbered(list)
  for number, track in ipairs(list) do
    track.number = number
  end
  return list
end

---Any file that may hold sound among other things.
---@param path string
---@param options keyon.OpenOptions
---@param image media.Image
---@param problems string[] found so far
---@return keyon.Track[]?
---@return string|string[]|nil
local function open_container(path, options, image, problems)
  local found, message = contents.of_file(path, image)
  if not found then
    return nil, message
  end

  local list, game = nil, image.label ~= "" and image.label or nil
  for _, file in ipairs(image.files or {}) do
    if file.path:upper() == "PROT.DAT" and not list then
      local legaia = require("keyon.plugins.libsnd.media.legaia")
      local damage
      list, damage = legaia.tracks(path, file.at, options)
      append(problems, damage)
      game = list and legaia.GAME or game
    end
  end
  if list then
    for _, track in ipairs(numbered(xa_tracks(found.finds))) do
      track.kind = "effect"
      list[#list + 1] = track
    end
  else
    list, message = found_tracks(found, options, problems)
    if not list then
      return nil, message
    end
    numbered(list)
  end
  for _, track in ipairs(list) do
    track.game = game or image.files and files.stem(path) or nil
  end
  return list, problems
end

---@param path string
---@param options keyon.OpenOptions
---@param more_tracks? boolean
---@return keyon.Track[]?
---@return string|string[]|nil
local function open_disc(path, options, more_tracks)
  local image, message = contents.image(path)
  if not image then
    return nil, message
  elseif not image.files and not image.sector_bytes then
    return nil, path .. ": it is not a disc image, or is cut short before its ISO 9660 directory"
  end
  local list, problems =
    open_container(path, options, image, contents.damage(path, image, more_tracks))
  if list and #list + #problems == 0 and not options.in_folder then
    return nil,
      path .. ": no SEQ, VAB, VAG or XA is on this disc; its game may use another sound driver"
  end
  return list, problems
end

---Whether a file that was met in a folder is opened by way of a cue sheet there.
---@param path string
---@param options keyon.OpenOptions
---@return boolean
local function has_cue(path, options)
  if not options.in_folder then
    return false
  end
  ---@type media.Folder|table
  local folder = loose.folder(files.folder(path), options.cache)
  if not folder.in_cues then
    folder.in_cues = {}
    for _, cue in ipairs(folder.cues) do
      local sheet = require("keyon.plugins.libsnd.media.cue").read(cue)
      for _, named in ipairs(sheet and sheet.paths or {}) do
        folder.in_cues[named] = true
      end
    end
  end
  return folder.in_cues[files.join(files.folder(path), files.name(path))] or false
end

function open.disc(path, options)
  if has_cue(path, options) then
    return {}
  end
  return open_disc(path, options)
end

function open.cue(path, options)
  local sheet, message, no_data = require("keyon.plugins.libsnd.media.cue").read(path)
  if no_data and options.in_folder then
    return {}
  elseif not sheet then
    return nil, message
  end
  return open_disc(sheet.data, options, sheet.more_tracks)
end

function open.other(path, options)
  if has_cue(path, options) then
    return {}
  end
  local image, message = contents.image(path)
  if not image then
    return nil, message
  elseif image.files then
    return open_disc(path, options)
  end
  local list, problems = open_container(path, options, image, {})
  if list and #list > 0 then
    append(problems --[[@as string[] ]], contents.damage(path, image))
  end
  return list, problems
end

function open.prot(path, options)
  local legaia = require("keyon.plugins.libsnd.media.legaia")
  local list, problems = legaia.tracks(path, 0, options)
  if not list then
    return open.other(path, options)
  end
  for _, track in ipairs(list) do
    track.game = legaia.GAME
  end
  return list, problems
end

function open.xa(path, options)
  local image, message = contents.image(path)
  if not image then
    return nil, message
  end
  local list, problems = open_container(path, options, image, contents.damage(path, image))
  if list and #list == 0 then
    local cause = image.sector_bytes and "none of its sectors holds audio"
      or "it is not made of whole 2336-byte or 2352-byte sectors; a copy of only 2048 bytes of each has lost its sound"
    return nil, ("%s: it is not XA audio: %s"):format(path, cause)
  end
  return list, problems
end

function open.psf(path, options)
  return require("keyon.plugins.libsnd.media.psf").open(path, options)
end

return open
