-- The PS1's files that have a magic number or an extension of their own.
local kinds = require("keyon.plugins.libsnd.media.kinds")

---@class media.Format: keyon.Format
local format = { name = "ps1" }

function format.recognise(path, head)
  return kinds.of(path, head) ~= nil
end

function format.open(path, options)
  local head = require("keyon.plugins.libsnd.media.places").head(path, 4)
  local open = require("keyon.plugins.libsnd.media.open")[kinds.of(path, head) or "other"]
  options.cache.ps1 = options.cache.ps1 or {}
  local list, problems =
    open(path, { bank = options.bank, in_folder = options.in_folder, cache = options.cache.ps1 })
  if not list then
    return nil, problems
  elseif #list == 0 and problems and #problems == 1 then
    return nil, problems[1]
  end
  for _, track in ipairs(list) do
    -- A VB leads to the same sounds as its VH, and a cue sheet as its image.
    local data = track.sample or track.xa or track.score
    local source = not data.in_psf and require("keyon.native").real_path(data.path)
    track.path = path
    track.identity = source and table.concat({ source, track.number, track.title }, "\0") or nil
  end
  return list, problems
end

function format.start(machine, track)
  return require("keyon.plugins.libsnd.media.tracks").start(machine, track)
end

return format
