-- What a scan finds in a container: a disc image, a game's archive, a dump of memory.
local files = require("keyon.files")
local keyon = require("keyon")
local places = require("keyon.plugins.libsnd.media.places")

local contents = {}

local SECTOR_BYTES = 2048

---@class media.DiscFile
---@field path string
---@field at integer
---@field size integer

---@class media.Image
---@field size integer
---@field sector_bytes? integer
---@field spare_bytes? integer
---@field label? string
---@field files? media.DiscFile[] in the order in which they lie
---@field fault? string

---@class media.Contents
---@field finds table[] scores, banks, VAGs and XA streams, in the order in which they lie
---@field scores media.Score[]
---@field banks media.Bank[]
---@field problems string[]

---@param path string
---@return media.Image?
---@return string? message
function contents.image(path)
  local image, message = places.call(path, "describe_image")
  table.sort(image and image.files or {}, function(a, b)
    if a.at ~= b.at then
      return a.at < b.at
    end
    return a.size < b.size or a.size == b.size and a.path < b.path
  end)
  return image, message
end

---Says how an image is damaged, if it is.
---@param path string
---@param image media.Image
---@param more_tracks? boolean the disc goes on in other files, to which its folders may point
---@return string[] problems
function contents.damage(path, image, more_tracks)
  local lost = {}
  for _, file in ipairs(image.files or {}) do
    if
      file.size > 0
      and file.at + file.size > image.size
      and (file.at < image.size or not more_tracks)
    then
      lost[#lost + 1] = file.path
    end
  end
  local problems = {}
  if #lost > 0 then
    local others = #lost > 1 and (" and %d more are"):format(#lost - 1) or " is"
    local text = "%s: the image is cut short at sector %d, so %s%s incomplete or missing"
    problems[1] = text:format(path, image.size // SECTOR_BYTES, lost[1], others)
  elseif (image.spare_bytes or 0) > 0 then
    local text = "%s: it is cut short: its last sector has %d of %d bytes"
    problems[1] = text:format(path, image.spare_bytes, image.sector_bytes)
  end
  if image.fault then
    problems[#problems + 1] = ("%s: its directory is damaged: %s"):format(path, image.fault)
  end
  return problems
end

---The sectors at which the disc's files start and end, as the scan takes them.
---@param listed media.DiscFile[]
---@return string
local function bounds_of(listed)
  local sectors = {}
  for _, file in ipairs(listed) do
    sectors[#sectors + 1] = file.at // SECTOR_BYTES
    sectors[#sectors + 1] = (file.at + file.size + SECTOR_BYTES - 1) // SECTOR_BYTES
  end
  table.sort(sectors)
  for index, sector in ipairs(sectors) do
    sectors[index] = string.pack("<I4", math.min(sector, 0xFFFFFFFF))
  end
  return table.concat(sectors)
end

---Gives each find the name of the file that holds it.
---@param path string
---@param finds table[]
---@param listed? media.DiscFile[]
local function name_finds(path, finds, listed)
  local whole = { path = files.name(path), at = 0 }
  local last = 0
  for _, find in ipairs(finds) do
    while listed and listed[last + 1] and listed[last + 1].at <= find.at do
      last = last + 1
    end
    local file = listed and listed[last]
    file = file and find.at < file.at + file.size and file or whole
    find.path, find.name, find.on_disc = path, file.path, listed ~= nil
    find.container = file == whole and path or path .. "\0" .. file.path
    find.offset = find.at - file.at
    find.label = find.offset > 0 and ("%s+0x%x"):format(file.path, find.offset) or file.path
    find.where = find.label == whole.path and path or path .. ": " .. find.label
  end
end

---@param path string
---@param finds table[]
---@param listed? media.DiscFile[]
---@param in_psf? boolean
---@return media.Contents
local function sort_out(path, finds, listed, in_psf)
  table.sort(finds, function(a, b)
    return a.at < b.at
  end)
  name_finds(path, finds, listed)
  local found = { finds = finds, scores = {}, banks = {}, problems = {} }
  for _, find in ipairs(finds) do
    find.in_psf = in_psf
    if find.kind == "score" then
      table.insert(found.scores, find)
    elseif find.kind == "damage" then
      table.insert(found.problems, find.where .. ": " .. find.message)
    elseif find.kind == "bank" then
      table.insert(found.banks, find)
      if find.body_at then
        find.body = { path = path, at = find.body_at, size = find.body_size, in_psf = in_psf }
      else
        find.fault = ("%s: the body of the bank %s is missing or cut short"):format(
          path,
          find.label
        )
      end
    end
  end
  return found
end

---@param path string
---@param image? media.Image
---@return media.Contents?
---@return string? message
function contents.of_file(path, image)
  local listed = image and image.files
  local finds, message = places.call(path, "scan", bounds_of(listed or {}))
  return finds and sort_out(path, finds, listed), message
end

---@param path string
---@param rip keyon.Psf
---@return media.Contents?
---@return string? message
function contents.of_psf(path, rip)
  local finds, message = keyon.plugin("libsnd").functions.scan(rip.image)
  return finds and sort_out(path, finds, nil, true), message and path .. ": " .. message
end

return contents
