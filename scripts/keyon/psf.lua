-- The Portable Sound Format, which rips of many consoles share: a zlib-compressed program, tags,
-- and a chain of libraries that the program is laid over. Programs are only ever data here.
local keyon = require("keyon")

local psf = {}

psf.MAX_DEPTH = 10 -- libraries within libraries
psf.MAX_FILES = 32 -- loaded for one track
psf.MAX_TAG_BYTES = 65536

local HEADER_BYTES = 16

---What one console puts in the container.
---@class keyon.PsfKind
---@field version integer the fourth byte of the file
---@field max_bytes integer the limit on one unpacked program
---@field place fun(program: string): integer?, string its address and its bytes, or nil and a message. It must refuse what lies outside the console's memory

---@class keyon.Psf
---@field tags table<string, string> of the first file, under lower-case names
---@field address integer where the image starts
---@field image string every program, later ones over earlier ones, with zeros in the gaps
---@field own { address: integer, bytes: string }? the first file's own program, unless it is empty

---Whether a file that starts with `head` is of this kind.
---@param head string
---@param kind keyon.PsfKind
---@return boolean
function psf.recognise(head, kind)
  return head:sub(1, 4) == "PSF" .. string.char(kind.version)
end

---Drops white space, which here is any byte up to the space, from both ends.
---@param text string
---@return string
local function trim(text)
  return text:match("^.*[^\0- ]", text:find("[^\0- ]") or #text + 1) or ""
end

---Reads the text that follows `[TAG]`. A repeated name continues its value on a new line.
---@param text string
---@return table<string, string>
function psf.parse_tags(text)
  local tags = {}
  for _, line in keyon.files.lines(text) do
    local name, value = line:match("^([^=]*)=(.*)")
    if name then
      name, value = trim(name):lower(), trim(value)
      tags[name] = tags[name] and tags[name] .. "\n" .. value or value
    end
  end
  return tags
end

---Reads `[[h:]m:]s[.fraction]`, in which a comma may stand for the point.
---@param text string?
---@return number? seconds nil for any other text
function psf.seconds(text)
  local whole, fraction = (text or ""):match("^([%d:]*)[.,](%d*)$")
  local seconds, parts = 0.0, 0
  for part in ((whole or text or "") .. ":"):gmatch("([^:]*):") do
    if not (part:match("^%d+$") or part == "" and whole == "" and fraction ~= "") then
      return nil
    end
    seconds, parts = seconds * 60 + (tonumber(part) or 0), parts + 1
  end
  return parts <= 3 and seconds + tonumber("0." .. (fraction or "") .. "0") or nil
end

---Reads one file's tags and its program, which is still compressed.
---@param path string
---@param kind keyon.PsfKind
---@return { tags: table<string, string>, packed: string }?
---@return string? message
local function read_file(path, kind)
  local file <close>, message = keyon.files.open(path)
  if not file then
    return nil, message
  end
  local function refuse(text, ...)
    return nil, path .. ": " .. text:format(...)
  end

  local header = file:read(0, HEADER_BYTES)
  if not psf.recognise(header, kind) then
    return refuse('it does not start with "PSF" and the version byte 0x%02x', kind.version)
  elseif #header < HEADER_BYTES then
    return refuse("the header is cut short: %d of %d bytes", #header, HEADER_BYTES)
  end
  local reserved, size, crc = string.unpack("<I4I4I4", header, 5)
  local tags_at = HEADER_BYTES + reserved + size
  if tags_at > file:size() then
    return refuse("the file is cut short: %d of at least %d bytes", file:size(), tags_at)
  elseif size > 2 * kind.max_bytes then
    return refuse("the program is larger than the limit of %d bytes", kind.max_bytes)
  end
  local packed = file:read(HEADER_BYTES + reserved, size)
  if keyon.crc32(packed) ~= crc then
    return refuse("the program is damaged: its CRC is %08x, not %08x", keyon.crc32(packed), crc)
  end

  if file:read(tags_at, 5) ~= "[TAG]" then
    return { tags = {}, packed = packed }
  elseif file:size() - tags_at - 5 > psf.MAX_TAG_BYTES then
    return refuse("the tags are larger than the limit of %d bytes", psf.MAX_TAG_BYTES)
  end
  return { tags = psf.parse_tags(file:read(tags_at + 5, psf.MAX_TAG_BYTES)), packed = packed }
end

---@param rip keyon.Psf
---@param address integer
---@param bytes string
local function lay_over(rip, address, bytes)
  if rip.image == "" then
    rip.address, rip.image = address, bytes
    return
  end
  local image, at = rip.image, address - rip.address
  if at < 0 then
    rip.address, image, at = address, ("\0"):rep(-at) .. image, 0
  end
  rip.image = image:sub(1, at) .. ("\0"):rep(at - #image) .. bytes .. image:sub(at + #bytes + 1)
end

---@param path string
---@return string
local function identity_of(path)
  return table.concat(keyon.files.absolute_parts(path), "/")
end

---Loads a file with its libraries: `_lib` first, then its own program, then `_lib2` and so on.
---@param path string
---@param kind keyon.PsfKind
---@param alone? boolean leaves the libraries out
---@return keyon.Psf?
---@return string? message which names the file at fault
function psf.load(path, kind, alone)
  local rip = { tags = {}, address = 0, image = "" }
  local loading, files = {}, 0
  local load_file

  ---@param parent string
  ---@param name string
  ---@param depth integer
  ---@return string? message
  local function load_library(parent, name, depth)
    if alone then
      return nil
    end
    local library = keyon.files.beside(parent, name)
    files = files + 1
    if not library then
      return ('%s: its library "%s" is missing'):format(parent, name)
    elseif loading[identity_of(library)] then
      return ('%s: its library "%s" leads back to itself'):format(parent, name)
    elseif depth > psf.MAX_DEPTH then
      return ("%s: its libraries nest deeper than the limit of %d"):format(path, psf.MAX_DEPTH)
    elseif files >= psf.MAX_FILES then
      return ("%s: it needs more than the limit of %d files"):format(path, psf.MAX_FILES)
    end
    return load_file(library, depth)
  end

  ---@param name string
  ---@param packed string
  ---@param depth integer
  ---@return string? message
  local function load_program(name, packed, depth)
    local program, message = keyon.inflate(packed, kind.max_bytes)
    if not program then
      return ("%s: cannot unpack the program: %s"):format(name, message)
    elseif program == "" then
      return nil
    end
    local address, bytes = kind.place(program)
    if not address then
      return name .. ": " .. bytes
    elseif bytes ~= "" then
      lay_over(rip, address, bytes)
      rip.own = depth == 0 and { address = address, bytes = bytes } or rip.own
    end
  end

  ---@param name string
  ---@param depth integer
  ---@return string? message
  function load_file(name, depth)
    local file, message = read_file(name, kind)
    if not file then
      return message
    end
    rip.tags = depth == 0 and file.tags or rip.tags
    loading[identity_of(name)] = true
    if (file.tags._lib or "") ~= "" then
      message = load_library(name, file.tags._lib, depth + 1)
    end
    if not message and file.packed ~= "" then
      message = load_program(name, file.packed, depth)
    end
    local number = 2
    while not message and (file.tags["_lib" .. number] or "") ~= "" do
      message = load_library(name, file.tags["_lib" .. number], depth + 1)
      number = number + 1
    end
    loading[identity_of(name)] = nil
    return message
  end

  local message = load_file(path, 0)
  if message then
    return nil, message
  end
  return rip
end

return psf
