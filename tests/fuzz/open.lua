-- The fuzz target `open`. An input's first line is a file name, and the rest is that file. A bad
-- file may be refused with a message; a Lua error is a fault.
local keyon = require("keyon")
local scratch = require("keyon.scratch")

local folder = scratch.new()
for _, name in ipairs({ "demo.seq", "demo.vab" }) do
  folder:write(name, assert(keyon.files.read(keyon.demo .. "/" .. name)))
end
local cleaner = setmetatable({ folder = folder }, {
  __gc = function()
    folder:close()
  end,
})

local function require_message(message)
  assert(type(message) == "string" and not message:find("scripts/.-%.lua:%d+: "), message)
  assert(not message:find("/lua/.-%.lua:%d+: "), message)
end

local function play(path, options)
  local album, message = keyon.open(path, options)
  for _, problem in ipairs(album and album.problems or { message or false }) do
    require_message(problem)
  end
  for index = 1, math.min(album and #album.tracks or 0, 2) do
    local machine <close> = keyon.machine({ quiet = true })
    local device, refusal = keyon.start(machine, album.tracks[index])
    if device then
      device:run(1000)
    else
      require_message(refusal)
    end
  end
end

local function adler32(bytes)
  local low, high = 1, 0
  for index = 1, #bytes do
    low = (low + bytes:byte(index)) % 65521
    high = (high + low) % 65521
  end
  return high << 16 | low
end

-- Mutation cannot get past two checksums, so `NAME.psf.bare` is a version byte, a bare program and
-- perhaps tags, and is packed here.
local function pack_psf(bytes)
  local version, program, tags = bytes:match("^(.?)(.-)(%[TAG%].*)$")
  program = (program or bytes:sub(2)):sub(1, 0xffff)
  local packed = "\x78\x01\x01" .. string.pack("<I2I2", #program, #program ~ 0xffff) .. program
  packed = packed .. string.pack(">I4", adler32(program))
  local header = "PSF"
    .. (version or bytes:sub(1, 1))
    .. string.pack("<I4I4I4", 0, #packed, keyon.crc32(packed))
  return header .. packed .. (tags or "")
end

-- The same for the checksums of a machine's sections.
local function seal_state(bytes)
  local parts, at = {}, 1
  while at + 27 <= #bytes do
    local size = string.unpack("<I4", bytes, at + 20)
    local body = bytes:sub(at + 28, at + 27 + size)
    parts[#parts + 1] = bytes:sub(at, at + 23) .. string.pack("<I4", adler32(body)) .. body
    at = at + 28 + size
  end
  return table.concat(parts) .. bytes:sub(at)
end

local function load_state(bytes)
  local machine <close> = keyon.machine({ quiet = true })
  local device = machine:add("psp_sceaudio")
  local loaded, message = machine:load(seal_state(bytes))
  if loaded then
    device:run(1000)
  else
    require_message(message)
  end
end

return function(input)
  local name, bytes = input:match("^(%w[%w.]*)\n(.*)$")
  if not name or #name > 40 or name:lower():find("^demo") then
    return
  elseif name:find("%.machine$") then
    return load_state(bytes)
  elseif name:find("%.log$") then
    local found = require("keyon.plugins.psp_sceaudio.ppsspp_log").parse(bytes)
    return require("keyon.plugins.psp_sceaudio.ppsspp_replay").run(found)
  elseif name:find("%.bare$") then
    name, bytes = name:sub(1, -6), pack_psf(bytes)
  end
  local path = cleaner.folder:write(name, bytes)
  if name:find("%.m3u$") then
    play(folder.path .. "/demo.seq", { tags = path })
  else
    play(path)
  end
  os.remove(path)
end
