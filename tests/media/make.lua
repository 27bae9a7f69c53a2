-- Makes PS1 files and discs from the project's own scores and banks.
local build = require("keyon.plugins.libsnd.build")
local keyon = require("keyon")

local make = {}

function make.junk(size)
  local words = {}
  for index = 1, size // 8 + 1 do
    words[index] = ("<i8"):pack(math.random(0))
  end
  return table.concat(words):sub(1, size)
end

local function padded(bytes, unit)
  return bytes .. ("\0"):rep(-#bytes % unit)
end

-- Noise as SPU ADPCM. `loop` is the block that the loop starts at, from 0.
function make.adpcm(blocks, loop)
  local list = {}
  for block = 0, blocks - 1 do
    local flags = (block == blocks - 1 and 1 or 0) | (loop and block >= loop and 2 or 0)
    local header = math.random(0, 4) << 4 | math.random(5, 12)
    list[block + 1] = string.char(header, flags | (block == loop and 4 or 0)) .. make.junk(14)
  end
  return table.concat(list)
end

-- A bank with these programs, over samples of its own.
function make.bank(programs, sample_count)
  local samples, tones = {}, {}
  for index = 1, sample_count or 3 do
    samples[index] = ("\0"):rep(16) .. make.adpcm(math.random(20, 400), index == 2 and 3 or nil)
  end
  for index, program in ipairs(programs) do
    tones[program] = { { sample = (index - 1) % #samples + 1, centre = 60 } }
  end
  return build.bank(tones, samples)
end

-- The events of a tune that uses these programs.
function make.tune(programs)
  local events = {}
  for index, program in ipairs(programs) do
    events[#events + 1] = { 6 * index, 0xc0, program }
    build.note(events, 6 * index, 5, 0, math.random(48, 72))
  end
  return events
end

function make.seq(programs)
  return build.seq(make.tune(programs))
end

function make.vag(data, rate)
  return (">c4I4I4I4I4c12c16"):pack("VAGp", 32, 0, #data, rate, "", "test") .. data
end

-- Two channels of equal size, `run` bytes of each in turn.
function make.stereo_vag(left, right, rate, run)
  local header = (">c4I4<I4>I4I4c10<I2"):pack("VAGi", 32, run, #left, rate, "", 2)
  local parts = { padded(header, 2048) }
  for at = 1, #left, run do
    parts[#parts + 1] = padded(left:sub(at, at + run - 1), run)
    parts[#parts + 1] = padded(right:sub(at, at + run - 1), run)
  end
  return table.concat(parts)
end

-- A 2336-byte sector of noise.
function make.xa_sector(file, channel, coding)
  local parts = { string.char(file, channel, 0x64, coding or 1):rep(2) }
  for group = 1, 18 do
    local parameters = {}
    for unit = 1, 8 do
      parameters[unit] = string.char(math.random(0, 3) << 4 | math.random(4, 8))
    end
    local low, high = table.concat(parameters, "", 1, 4), table.concat(parameters, "", 5, 8)
    parts[group + 1] = low .. low .. high .. high .. make.junk(112)
  end
  return padded(table.concat(parts), 2336)
end

local function data_sectors(bytes)
  return (
    padded(bytes, 2048):gsub(("."):rep(2048), function(data)
      return "\0\0\8\0\0\0\8\0" .. data .. ("\0"):rep(280)
    end)
  )
end

-- Puts the sync pattern and an address before each 2336-byte sector.
function make.raw(sectors)
  local parts = {}
  for index = 0, #sectors // 2336 - 1 do
    local frame = index + 150
    local address = ("%02d%02d%02d"):format(frame // 4500, frame // 75 % 60, frame % 75)
    parts[index + 1] = ("\0" .. ("\xff"):rep(10) .. "\0" .. (">I3"):pack(tonumber(address, 16)))
      .. "\2"
      .. sectors:sub(index * 2336 + 1, (index + 1) * 2336)
  end
  return table.concat(parts)
end

function make.riff(raw)
  return ("<c4I4c8s4c4s4"):pack("RIFF", #raw + 36, "CDXAfmt ", ("\0"):rep(16), "data", raw)
end

local function both(value)
  return ("<I4>I4"):pack(value, value)
end

local function record(name, sector, size, is_folder)
  local body = "\0" .. both(sector) .. both(size) .. ("\0"):rep(7) .. (is_folder and "\2" or "\0")
  body = padded("\0" .. body .. "\0\0\1\0\0\1" .. string.char(#name) .. name, 2)
  return string.char(#body) .. body:sub(2)
end

-- A disc of `{ path, bytes }` or `{ path, xa = sectors }` in that order, with folders one deep.
-- Returns its 2352-byte image, and its 2048-byte one.
function make.disc(files, label)
  local folders, order = { [""] = { sector = 18 } }, { "" }
  for _, file in ipairs(files) do
    local name = file[1]:match("^(.*)/") or ""
    if not folders[name] then
      folders[name], order[#order + 1] = { sector = 18 + #order }, name
      table.insert(folders[""], record(name, folders[name].sector, 2048, true))
    end
  end
  local sector, body = 18 + #order, {}
  for index, file in ipairs(files) do
    body[index] = file.xa or data_sectors(file[2])
    local size = file.xa and #file.xa // 2336 * 2048 or #file[2]
    local entry = record(file[1]:match("[^/]*$") .. ";1", sector, size)
    table.insert(folders[file[1]:match("^(.*)/") or ""], entry)
    sector = sector + #body[index] // 2336
  end

  local volume = ("c8c32c32c8c76"):pack("\1CD001\1", "PLAYSTATION", label or "", "", both(sector))
  local head = { ("\0"):rep(16 * 2048), volume .. record("\0", 18, 2048, true), "\xffCD001\1" }
  for _, name in ipairs(order) do
    local dots = record("\0", folders[name].sector, 2048, true) .. record("\1", 18, 2048, true)
    head[#head + 1] = ("c2048"):pack(dots .. table.concat(folders[name]))
  end
  for index, part in ipairs(head) do
    head[index] = data_sectors(part)
  end
  local sectors = table.concat(head) .. table.concat(body)
  return make.raw(sectors),
    (sectors:gsub(("."):rep(2336), function(one)
      return one:sub(9, 2056)
    end))
end

function make.cue(bin)
  return ('FILE "%s" BINARY\n  TRACK 01 MODE2/2352\n    INDEX 01 00:00:00\n'):format(bin)
end

-- A chain of `{ type, bytes }`.
function make.chunks(...)
  local parts = {}
  for index, chunk in ipairs({ ... }) do
    local bytes = padded(chunk[2], 4)
    parts[index] = ("<I4"):pack(chunk[1] << 24 | (chunk.size or #bytes)) .. bytes
  end
  return table.concat(parts) .. "\0\0\0\0"
end

-- PROT.DAT from its entries by the game's numbers. Those not given hold nothing.
function make.prot(entries)
  local words, parts, sector = { ("<I4I4"):pack(1234, 3) }, {}, 3
  for number = 0, 1235 do
    words[#words + 1] = ("<I4"):pack(sector)
    parts[#parts + 1] = padded(entries[number] or "", 2048)
    sector = sector + #parts[#parts] // 2048
  end
  return padded(table.concat(words), 2048) .. table.concat(parts)
end

-- A zlib stream of stored blocks.
local function zlib(bytes)
  local parts, low, high = { "\x78\x01" }, 1, 0
  for at = 1, math.max(#bytes, 1), 65535 do
    local part = bytes:sub(at, at + 65534)
    parts[#parts + 1] = ("<BI2I2"):pack(at + 65535 > #bytes and 1 or 0, #part, ~#part & 0xffff)
      .. part
  end
  for at = 1, #bytes do
    low = (low + bytes:byte(at)) % 65521
    high = (high + low) % 65521
  end
  return table.concat(parts) .. (">I2I2"):pack(high, low)
end

function make.exe(address, bytes)
  return padded(("<c16I4I4I4I4"):pack("PS-X EXE", address, 0, address, #bytes), 2048) .. bytes
end

function make.psf(program, tags)
  local packed = zlib(program)
  local header = ("<c4I4I4I4"):pack("PSF\1", 0, #packed, keyon.crc32(packed))
  return header .. packed .. (tags and "[TAG]" .. tags or "")
end

return make
