--- From an image to its tracks, and from a track to a device that plays it. ROMs and rips share this.
local keyon = require("keyon")

local album = {}

album.ROM = 0x08000000
album.ROM_BYTES = 32 << 20
album.EWRAM = 0x02000000
album.EWRAM_BYTES = 256 << 10

---@class keyon.GbaImage
---@field bytes string
---@field address integer

---@alias keyon.GbaLoader fun(path: string): keyon.GbaImage?, string?

--- One of the results of the plugin's `scan`.
---@class keyon.GbaTable
---@field variant string
---@field mode integer
---@field table integer
---@field songs integer
---@field player_table? integer
---@field players { tracks: integer, guard: boolean }[]
---@field cut_songs? integer those that lead past the end of an image that is cut short
---@field doubts? string what the scan had to guess
---@field entries { header: integer, player: integer, tracks: integer, brief: boolean, silent: boolean }[]

--- The image that was used last, so that a file is read once and not for each song.
---@type { path: string?, image: keyon.GbaImage? }
local latest = {}

--- The device's options for a table, which spare it a scan of its own.
---@param found keyon.GbaTable
---@return keyon.Options
local function setup_of(found)
  local players = {}
  for index, player in ipairs(found.players) do
    players[index] = ("%d:%d"):format(player.tracks, player.guard and 1 or 0)
  end
  return {
    variant = found.variant,
    mode = ("0x%08X"):format(found.mode),
    table = ("0x%08X"):format(found.table),
    songs = found.songs,
    players = found.player_table and ("0x%08X"):format(found.player_table)
      or table.concat(players, ","),
  }
end

--- A game plays its music on the player that it gives the most tracks over all its songs that
--- last, unless that has just one. Elsewhere, only a piece of several tracks, such as a fanfare, is.
---@param found keyon.GbaTable
---@return fun(entry: table): boolean
local function music_test(found)
  local weights, main = {}, 0
  for _, entry in ipairs(found.entries) do
    weights[entry.player] = (weights[entry.player] or 0) + (entry.brief and 0 or entry.tracks ^ 2)
    main = weights[entry.player] > (weights[main] or 0) and entry.player or main
  end
  local has_music = found.players[main + 1] and found.players[main + 1].tracks > 1
  return function(entry)
    return entry.tracks >= 4 or has_music and entry.player == main and not entry.brief
  end
end

---@param image keyon.GbaImage
---@return string?
local function game_name(image)
  return image.bytes:sub(0xA1, 0xAC):match("^ *([!-~][ -~]-)[ %z]*$")
end

--- Lists every entry of every song table. The main table's keep their numbers, and others follow.
---@param path string
---@param image keyon.GbaImage
---@param options keyon.OpenOptions
---@return keyon.Track[]? tracks
---@return string|string[] message_or_problems
function album.tracks(path, image, options)
  local chosen = {}
  for _, set in ipairs({ options.set or {}, require("keyon.machine").overrides.set }) do
    for name, value in pairs(set.gba_m4a or {}) do
      chosen[name] = tostring(value)
    end
  end
  local tables, message = keyon.plugin("gba_m4a").functions.scan(
    image.bytes,
    image.address,
    chosen.variant,
    chosen.mode,
    chosen.table,
    chosen.songs,
    chosen.players
  )
  if not tables then
    return nil, ("%s: %s"):format(path, message)
  end
  latest = { path = path, image = image }

  local tracks, first_with, game = {}, {}, game_name(image)
  for index, found in ipairs(tables) do
    local setup, is_music = setup_of(found), music_test(found)
    for position, entry in ipairs(found.entries) do
      ---@type keyon.Track
      local track = {
        path = path,
        number = #tracks,
        game = game,
        song = position - 1,
        address = image.address,
        setup = setup,
        warning = found.doubts,
      }
      if entry.silent then
        track.kind = "empty"
      elseif first_with[entry.header] then
        track.kind, track.note = "duplicate", ("same as %d"):format(first_with[entry.header])
      else
        first_with[entry.header] = track.number
        track.kind = is_music(entry) and "music" or "effect"
        track.note = index > 1 and ("song %d of the table at %s"):format(track.song, setup.table)
          or nil
      end
      tracks[#tracks + 1] = track
    end
  end
  local cut = "%s: it is cut short: %d songs lead past its end"
  return tracks, { tables[1].cut_songs and cut:format(path, tables[1].cut_songs) }
end

--- The rate to ask of the device. It makes any whole number of Hz in its range by itself.
---@param wanted number|"native"|nil
---@return integer|"native"|nil
local function device_rate(wanted)
  if type(wanted) ~= "number" then
    return wanted
  end
  return math.tointeger(math.min(math.max(wanted // 1, 4000), 262144))
end

--- Makes a format's `start`.
---@param load keyon.GbaLoader
---@return fun(machine: keyon.Machine, track: keyon.Track, options: keyon.StartOptions): keyon.Device?, string?
function album.starter(load)
  return function(machine, track, options)
    local path = track.library or track.path
    if latest.path ~= path then
      local image, message = load(path)
      if not image then
        return nil, message
      end
      latest = { path = path, image = image }
    end
    local settings = { rate = device_rate(options.rate) }
    for name, value in pairs(track.setup) do
      settings[name] = value
    end
    local device, message = machine:add_named("gba_m4a", settings)
    local found
    if device then
      found, message = device:load(latest.image.bytes, track.address)
    end
    if not device or not found then
      return nil, ("%s: %s"):format(track.path, message)
    elseif track.song >= found.songs then
      return nil, ("%s: the song table has no entry %d"):format(track.path, track.song)
    end
    device:m4aSongNumStart(track.song)
    return device
  end
end

return album
