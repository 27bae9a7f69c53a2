-- Where bytes lie, as plain data that can travel with a track.
local keyon = require("keyon")

local places = {}

---@class media.Place
---@field path string
---@field at integer in the file's data, as the plugin's scan counts
---@field size integer
---@field in_psf? boolean the data is the memory image that the file unpacks to
---@field spot? media.Place where a file of its own lies in a series of numbered files

local EXE_HEADER_BYTES = 0x800
local MEMORY_BYTES = 8 << 20 -- of a development console

---@type keyon.PsfKind
places.PSF = {
  version = 0x01,
  max_bytes = EXE_HEADER_BYTES + MEMORY_BYTES,
  place = function(program)
    if #program < EXE_HEADER_BYTES or program:sub(1, 8) ~= "PS-X EXE" then
      return nil, 'its program does not start with a "PS-X EXE" header'
    end
    -- The header's size is often rounded up or left stale, so what is there counts.
    local address = string.unpack("<I4", program, 0x19) & 0x1FFFFFFF
    if address + #program - EXE_HEADER_BYTES > MEMORY_BYTES then
      return nil, ("its program at address %08x lies outside the console's memory"):format(address)
    end
    return address, program:sub(EXE_HEADER_BYTES + 1)
  end,
}

---Calls one of the plugin's functions on a file, which is open only for that time.
---@param path string
---@param name string
---@param ... any its further arguments
---@return any result
---@return string? message which starts with the path
function places.call(path, name, ...)
  local file <close>, message = keyon.files.open(path)
  if not file then
    return nil, message
  end
  local result, reason = keyon.plugin("libsnd").functions[name](file, ...)
  return result, reason and path .. ": " .. reason
end

---@param place media.Place
---@param rips? table<string, keyon.Psf> those unpacked so far, by path
---@return string? bytes all of them
---@return string? message
function places.read(place, rips)
  local bytes, message
  if place.in_psf then
    rips = rips or {}
    if not rips[place.path] then
      rips[place.path], message = require("keyon.psf").load(place.path, places.PSF)
    end
    bytes = rips[place.path] and rips[place.path].image:sub(place.at + 1, place.at + place.size)
  else
    bytes, message = places.call(place.path, "read_data", place.at, place.size)
  end
  if bytes and #bytes < place.size then
    local text = "%s: it is cut short: %d of %d bytes at offset %d"
    return nil, text:format(place.path, #bytes, place.size, place.at)
  end
  return bytes, message
end

---@param path string
---@param size integer
---@return string head the file's first bytes; empty if it cannot be read
---@return integer size of the file
function places.head(path, size)
  local file <close> = keyon.files.kind(path) == "file" and keyon.files.open(path) or nil
  if not file then
    return "", 0
  end
  return file:read(0, size), file:size()
end

return places
