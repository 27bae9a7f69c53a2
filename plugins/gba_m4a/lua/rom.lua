--- Cartridge dumps, and multiboot images.
local album = require("keyon.plugins.gba_m4a.album")
local keyon = require("keyon")

local addresses = { gba = album.ROM, agb = album.ROM, mb = album.EWRAM }

--- Whether the header has its fixed byte and its checksum, as the BIOS demands.
---@param head string
---@return boolean
local function has_header(head)
  if #head < 0xC0 or head:byte(0xB3) ~= 0x96 then
    return false
  end
  local sum = 0x19
  for _, byte in ipairs({ head:byte(0xA1, 0xBE) }) do
    sum = sum + byte
  end
  return sum & 0xFF == 0
end

---@type keyon.GbaLoader
local function load(path)
  local file <close>, message = keyon.files.open(path)
  if not file then
    return nil, message
  elseif file:size() > album.ROM_BYTES then
    return nil, ("%s: it is larger than a cartridge's limit of 32 MiB"):format(path)
  end
  local bytes, reason = keyon.files.read(path)
  return bytes and { bytes = bytes, address = addresses[keyon.files.extension(path)] or album.ROM },
    reason
end

---@type keyon.Format
return {
  name = "GBA ROM",
  recognise = function(path, head)
    return addresses[keyon.files.extension(path)] ~= nil or has_header(head)
  end,
  open = function(path, options)
    local image, message = load(path)
    if not image then
      return nil, message
    end
    return album.tracks(path, image, options)
  end,
  start = album.starter(load),
}
