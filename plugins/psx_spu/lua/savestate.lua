--- Mednafen's and Beetle PSX's save states, as a format: the SPU plays on with no CPU to steer it.
local files = require("keyon.files")
local keyon = require("keyon")

local savestate = { name = "Mednafen save state" }

--- The most that a state may unpack to. A real one has about 4 MiB, or 16 under RetroArch.
savestate.MAX_BYTES = 64 << 20

local MAX_PARTS = 4096 -- of a RetroArch file
local SECONDS, FADE_SECONDS = 10, 1
local GZIP, RZIP, RETROARCH, MEDNAFEN = "\x1f\x8b", "#RZIPv", "RASTATE", "MDFNSVST"

---@param text string
---@param prefix string
---@return boolean
local function starts(text, prefix)
  return text:sub(1, #prefix) == prefix
end

--- RetroArch's compression: a 20-byte header, then zlib streams, each after its size.
---@param bytes string
---@return string? unpacked
---@return string? message
local function unpack_rzip(bytes)
  local parts, room, at = {}, savestate.MAX_BYTES, 21
  while at <= #bytes do
    local whole, packed, after = pcall(string.unpack, "<s4", bytes, at)
    if not whole then
      return nil, "its compressed data is cut short"
    elseif #parts == MAX_PARTS then
      return nil, ("it has more than the limit of %d compressed parts"):format(MAX_PARTS)
    end
    local part, message = keyon.inflate(packed, room)
    if not part then
      return nil, message
    end
    parts[#parts + 1], room, at = part, room - #part, after
  end
  return table.concat(parts)
end

--- RetroArch's wrapper: 8 bytes, then tagged blocks, each padded to 8 bytes. One is the core's.
---@param bytes string
---@return string? state
---@return string? message
local function unwrap(bytes)
  local at = 9
  for _ = 1, MAX_PARTS do
    if at + 7 > #bytes then
      break
    end
    local tag, size, body = string.unpack("<c4I4", bytes, at)
    if tag == "MEM " then
      return bytes:sub(body, body + size - 1)
    end
    at = body + (size + 7) // 8 * 8
  end
  return nil, "it holds no emulator's state"
end

--- Reads a state and takes off its compression and wrapper, for Device:load_mednafen.
---@param path string
---@return string? state
---@return string? message
function savestate.read(path)
  local bytes, message = files.read(path)
  if not bytes then
    return nil, message
  elseif starts(bytes, GZIP) then
    bytes, message = keyon.inflate(bytes, savestate.MAX_BYTES)
  elseif starts(bytes, RZIP) then
    bytes, message = unpack_rzip(bytes)
  end
  if bytes and starts(bytes, RETROARCH) then
    bytes, message = unwrap(bytes)
  end
  return bytes, message and ("%s: %s"):format(path, message)
end

--- Loads a state's SPU into a device.
---@param device keyon.Device
---@param path string
---@return keyon.Device? device
---@return string? message
function savestate.load(device, path)
  if not device.load_mednafen then
    return nil, ("%s: %s cannot load a Mednafen save state"):format(path, device.name)
  end
  local bytes, message = savestate.read(path)
  if not bytes then
    return nil, message
  end
  local loaded, reason = device:load_mednafen(bytes)
  return loaded and device, reason and ("%s: %s"):format(path, reason)
end

---@param path string
---@param head string
---@return boolean
function savestate.recognise(path, head)
  if starts(head, GZIP) then
    return files.extension(path):find("^mc[%da]$") ~= nil
  end
  return starts(head, MEDNAFEN) or starts(head, RETROARCH) or starts(head, RZIP)
end

---@param machine keyon.Machine
---@param track { path: string }
---@return keyon.Device? device
---@return string? message
function savestate.start(machine, track)
  local device, message = machine:add_named("psx_spu", { model = "mednafen" })
  if not device then
    return nil, message
  end
  return savestate.load(device, track.path)
end

---@param path string
---@param options keyon.OpenOptions
---@return keyon.Track[]? tracks
---@return string? message
function savestate.open(path, options)
  local machine <close> = keyon.machine({ quiet = true })
  local device, message = savestate.start(machine, { path = path })
  if not device then
    -- A folder of states may well hold those of other consoles and emulators.
    local foreign = tostring(message):find("no SPU section")
      or tostring(message):find("not a Mednafen")
    if options.in_folder and foreign then
      return {}
    end
    return nil, message
  end
  local voices, sounding = device:describe().voices, 0
  for voice = 0, voices - 1 do
    sounding = sounding + (device:probe(voice, "envelope") ~= 0 and 1 or 0)
  end
  return {
    {
      path = path,
      number = 1,
      title = files.name(path),
      seconds = SECONDS,
      fade = FADE_SECONDS,
      note = ("%d of %d voices are sounding"):format(sounding, voices),
    },
  }
end

return savestate
