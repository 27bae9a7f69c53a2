--- Cartridge dumps, and multiboot images.
local album = require("keyon.plugins.gba_m4a.album")
local keyon = require("keyon")

local extensions = { gba = true, agb = true, mb = true }

--- An image starts with a branch over its header. Homebrew, which is often named .bin, may have
--- left the header blank, or its checksum wrong.
---@param path string
---@param head string
---@return boolean
local function recognise(path, head)
  local extension = keyon.files.extension(path)
  return extensions[extension]
    or #head >= 0xC0 and head:byte(4) == 0xEA and (head:byte(0xB3) == 0x96 or extension == "bin")
end

---@type keyon.GbaLoader
local function load(path)
  local bytes, message = keyon.files.read(path, album.ROM_BYTES)
  return bytes and { bytes = bytes, address = album.ROM }, message
end

---@type keyon.Format
return {
  name = "GBA ROM",
  recognise = recognise,
  open = function(path, options)
    local image, message = load(path)
    if not image then
      return nil, message
    end
    local tracks, problems = album.tracks(path, image, options)
    if not tracks and #image.bytes <= album.EWRAM_BYTES then
      -- Neither the name nor the header tells a multiboot image; where its pointers lead does.
      local found, own = album.tracks(path, { bytes = image.bytes, address = album.EWRAM }, options)
      return found, found and own or problems
    end
    return tracks, problems
  end,
  start = album.starter(load),
}
