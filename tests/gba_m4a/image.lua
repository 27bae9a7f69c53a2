-- Builds small ROMs for the specs.
local Image = {}
Image.__index = Image

local ROM = 0x08000000

local function words(...)
  return string.pack("<" .. ("I4"):rep(select("#", ...)), ...)
end

function Image:here()
  return self.address + #self.bytes
end

-- Appends bytes, and returns their address.
function Image:add(bytes)
  local address = self:here()
  self.bytes = self.bytes .. bytes .. ("\0"):rep(-#bytes % 4)
  return address
end

function Image:patch(address, bytes)
  self.bytes = self.bytes:sub(1, address - self.address)
    .. bytes
    .. self.bytes:sub(address - self.address + #bytes + 1)
end

function Image:sample(fields)
  local data = fields.data or ("\96\96\96\96\160\160\160\160"):rep(4)
  local header = string.pack("<I2I2", fields.format or 0, fields.flags or 0x4000)
  return self:add(
    header .. words(13379 * 1024, fields.loop or 0, fields.size or #data) .. data .. "\0"
  )
end

-- A track is hex bytes. `name:` is a label, and `@name` or `@HEX` a pointer.
function Image:track(text)
  local labels, bytes = {}, ""
  for _ = 1, 2 do
    bytes = ""
    for word in text:gmatch("%S+") do
      if word:sub(-1) == ":" then
        labels[word:sub(1, -2)] = self:here() + #bytes
      elseif word:sub(1, 1) == "@" then
        bytes = bytes .. words(labels[word:sub(2)] or tonumber(word:sub(2), 16) or 0)
      else
        bytes = bytes .. string.char(tonumber(word, 16))
      end
    end
  end
  return self:add(bytes)
end

-- Takes the tracks' texts, and perhaps `voices`.
function Image:song(song)
  local tracks = {}
  for index, text in ipairs(song) do
    tracks[index] = self:track(text)
  end
  return self:add(words(#song, song.voices or self.voices, table.unpack(tracks)))
end

-- An entry is a header's address, or that and a player.
function Image:table(entries)
  local bytes = ""
  for _, entry in ipairs(entries) do
    local header, player = table.unpack(type(entry) == "table" and entry or { entry, 0 })
    bytes = bytes .. string.pack("<I4I2I2", header, player, player)
  end
  local address = self:add(bytes)
  self:add(words(0xFFFFFFFF, 0xFFFFFFFF))
  return address
end

function Image:players()
  return self:add(words(0x03006000, 0x03001000, 8, 0x03006040, 0x03001500, 0x10002))
end

function Image:init_pool(players, mode, mixer_words)
  local control = 0x04000000 + (mixer_words or 0x100)
  self:add(
    words(
      self.address + 1,
      0x03002000,
      control,
      0x03004000,
      0x03005000,
      mode,
      2,
      players,
      0x03005F00
    )
  )
end

-- Adds the tables and pools of a whole game, and returns the ROM.
function Image:game(entries, mode, mixer_words)
  local players = self:players()
  self:add(words(players, self:table(entries)))
  self:init_pool(players, mode or 0x0094F800, mixer_words)
  return self.bytes
end

local function voice(type, data, envelope)
  return string.char(type, 60, 0, 0) .. words(data) .. (envelope or "\255\0\255\0")
end

-- Voice 0 is a sample and voice 1 a square.
local function new(address)
  local image = setmetatable({ bytes = ("\0"):rep(0xA0) .. "SPEC GAME" .. ("\0"):rep(0x17) }, Image)
  image.address = address or ROM
  image.voices = image:add(voice(0, image:sample({})) .. voice(1, 2, "\0\0\15\0"))
  return image
end

return { new = new, voice = voice, words = words, NOTE = "bd 00 be 7f e7 3c 7f 98 " }
