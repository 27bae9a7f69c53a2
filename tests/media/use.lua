-- Opens and plays PS1 files through their keyon.Format.
local format = require("keyon.plugins.libsnd.media.format")
local keyon = require("keyon")
local places = require("keyon.plugins.libsnd.media.places")

local use = {}

function use.open(path, options)
  options = options or {}
  options.cache = options.cache or {}
  return format.open(path, options)
end

-- The tracks of a file that must open without a problem.
function use.tracks(path, options)
  local tracks, problems = use.open(path, options)
  assert(tracks, problems)
  assert(not (problems and problems[1]), problems and problems[1])
  return tracks
end

-- The message for a file that must be refused.
function use.refusal(path, options)
  local tracks, message = use.open(path, options)
  assert(not tracks, path .. " was opened")
  return message
end

-- The tracks of each of a folder's files, by its name.
function use.folder(folder)
  local cache, found = {}, {}
  for _, name in ipairs(keyon.files.list(folder)) do
    found[name] = use.tracks(folder .. "/" .. name, { in_folder = true, cache = cache })
  end
  return found
end

function use.start(track)
  local machine = keyon.machine({ quiet = true })
  track.format = "keyon.plugins.libsnd.media.format"
  return assert(keyon.start(machine, track)), machine
end

function use.render(track, frames)
  local _, machine = use.start(track)
  return machine:device("psx_spu"):render(frames)
end

-- A track's score, header and body.
function use.parts(track)
  return places.read(track.score), places.read(track.vh), (places.read(track.vb))
end

function use.field(tracks, name)
  local values = {}
  for index, track in ipairs(tracks) do
    values[index] = track[name]
  end
  return values
end

function use.samples(pcm)
  local values = {}
  for at = 1, #pcm, 2 do
    values[#values + 1] = ("<i2"):unpack(pcm, at)
  end
  return values
end

function use.sounds(pcm)
  return pcm:find("[^\0]") ~= nil
end

return use
