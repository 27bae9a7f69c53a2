--- GSF rips. A .gsflib is the game's ROM, and a .minigsf writes a song number into its start-up
--- code. That code is not run: the number is read from the file.
local album = require("keyon.plugins.gba_m4a.album")
local is_playable = require("keyon.album").is_playable
local keyon = require("keyon")
local psf = require("keyon.psf")

local PROGRAM_HEADER_BYTES = 12

---@param address integer
---@return integer start of the memory in which a program at that address lies
---@return integer size
local function memory_of(address)
  if address < album.ROM then
    return album.EWRAM, album.EWRAM_BYTES
  end
  return album.ROM, album.ROM_BYTES
end

---@type keyon.PsfKind
local kind = {
  version = 0x22,
  max_bytes = album.ROM_BYTES + PROGRAM_HEADER_BYTES,
  place = function(program)
    if #program < PROGRAM_HEADER_BYTES then
      return nil, "the program's header is cut short"
    end
    local entry, address, size = string.unpack("<I4I4I4", program)
    -- Some tools write an offset in place of an address.
    address = address < album.EWRAM and memory_of(entry) + address or address
    local start, room = memory_of(address)
    if size > #program - PROGRAM_HEADER_BYTES then
      return nil,
        ("the program is cut short: %d of %d bytes"):format(#program - PROGRAM_HEADER_BYTES, size)
    elseif address + size > start + room then
      return nil, ("the program's %d bytes at 0x%08X lie outside memory"):format(size, address)
    end
    return address, program:sub(PROGRAM_HEADER_BYTES + 1, PROGRAM_HEADER_BYTES + size)
  end,
}

---@type keyon.GbaLoader
local function load(path)
  local rip, message = psf.load(path, kind)
  if not rip then
    return nil, message
  elseif rip.image == "" then
    return nil, path .. ": it holds no program"
  end
  local start = memory_of(rip.address)
  local gap = rip.address - start
  return { bytes = gap > 0 and ("\0"):rep(gap) .. rip.image or rip.image, address = start }
end

--- Tags that steer the player, or that have a field of their own in a track.
local own_tags = { length = true, fade = true, utf8 = true, title = true, game = true }

---@param track keyon.Track
---@param tags table<string, string>
local function add_album_tags(track, tags)
  track.game, track.tags = tags.game ~= "" and tags.game or track.game, {}
  for name, value in pairs(tags) do
    if not own_tags[name] and name:sub(1, 1) ~= "_" then
      track.tags[name] = value
    end
  end
end

---@param track keyon.Track
---@param tags table<string, string>
---@return keyon.Track
local function as_only_song(track, tags)
  add_album_tags(track, tags)
  track.title = tags.title ~= "" and tags.title or keyon.files.stem(track.path)
  track.note = nil
  local seconds = psf.seconds(tags.length)
  if seconds and seconds > 0 then
    track.seconds, track.fade = seconds, psf.seconds(tags.fade) or 0
  end
  -- Whoever ripped it wanted it, whatever else in the library has the same score.
  track.kind = track.kind == "duplicate" and "music" or track.kind
  return track
end

--- Lists the songs of a file with all its libraries.
---@param path string
---@param options keyon.OpenOptions
---@return keyon.Track[]? tracks
---@return string? message
local function list(path, options)
  local image, message = load(path)
  if not image then
    return nil, message
  end
  -- A rip leaves out the songs that it does not need, so it is never called cut short.
  local tracks, reason = album.tracks(path, image, options)
  return tracks, not tracks and tostring(reason) or nil
end

--- The same for a .minigsf. A set shares one library, which is then unpacked and scanned once.
---@param path string
---@param tags table<string, string>
---@param options keyon.OpenOptions
---@return keyon.Track[]? tracks
---@return string? message
local function list_library(path, tags, options)
  local library = (tags._lib2 or "") == "" and keyon.files.beside(path, tags._lib)
  if not library then
    return list(path, options)
  end
  options.cache.gsf = options.cache.gsf or {}
  options.cache.gsf[library] = options.cache.gsf[library] or { list(library, options) }
  local tracks, message = table.unpack(options.cache.gsf[library], 1, 2)
  return tracks, message and ("%s: %s"):format(path, message)
end

---@param path string
---@param rip keyon.Psf without its libraries
---@param options keyon.OpenOptions
---@return keyon.Track[]? tracks
---@return string? message
local function open_mini(path, rip, options)
  local tracks, message = list_library(path, rip.tags, options)
  if not tracks then
    return nil, message
  elseif #rip.image < 1 or #rip.image > 4 then
    local reason = "its program is not a song number, so it needs a CPU emulator"
    return nil, ("%s: %s; its library can be opened by itself"):format(path, reason)
  end
  local number = string.unpack("<I" .. #rip.image, rip.image)
  local listed = tracks[number + 1]
  if not listed or listed.song ~= number then
    return nil, ("%s: its song, %d, is not in its library's table"):format(path, number)
  end
  local track = {}
  for name, value in pairs(listed) do
    track[name] = value
  end
  track.path, track.library = path, listed.path
  return { as_only_song(track, rip.tags) }
end

---@type keyon.Format
return {
  name = "GSF",
  recognise = function(_, head)
    return psf.recognise(head, kind)
  end,
  open = function(path, options)
    local is_library = keyon.files.extension(path) == "gsflib"
    if is_library and options.in_folder then
      return {}
    end
    local rip, message = psf.load(path, kind, true)
    if not rip then
      return nil, message
    elseif (rip.tags._lib or "") ~= "" and not is_library then
      return open_mini(path, rip, options)
    end
    local tracks, reason = list(path, options)
    if not tracks then
      return nil, reason
    end

    -- A whole rip of one song has had the others zeroed. Failing that, each song is offered.
    local playable = {}
    for _, track in ipairs(tracks) do
      add_album_tags(track, rip.tags)
      if is_playable(track) then
        playable[#playable + 1] = track
      end
    end
    return #playable == 1 and { as_only_song(playable[1], rip.tags) } or tracks
  end,
  start = album.starter(load),
}
