--- The chunks of a WAV file around its samples. libsndfile cannot serve here: it writes no WAV to
--- a pipe, and no gain tags.
local wav = {}

--- RIFF sizes have 32 bits. This leaves room for the tags.
wav.MAX_BYTES = (1 << 32) - (1 << 20)

local UNKNOWN_SIZE = 0xffffffff
local INFO_IDS = {
  TITLE = "INAM",
  ALBUM = "IPRD",
  ARTIST = "IART",
  TRACKNUMBER = "ITRK",
  DATE = "ICRD",
  GENRE = "IGNR",
  COPYRIGHT = "ICOP",
  COMMENT = "ICMT",
}
local ID3_IDS = { TITLE = "TIT2", ALBUM = "TALB", ARTIST = "TPE1", TRACKNUMBER = "TRCK" }

---@param id string
---@param body string
---@return string
local function chunk(id, body)
  return string.pack("<c4s4", id, body) .. ("\0"):rep(#body % 2)
end

--- An ID3v2.4 size has seven bits in each byte.
---@param body string
---@return string
local function id3_size(body)
  return string.char(#body >> 21 & 127, #body >> 14 & 127, #body >> 7 & 127, #body & 127)
end

---@param comments string[]
---@return string
local function id3(comments)
  local frames = {}
  for index, comment in ipairs(comments) do
    local name, value = comment:match("^(.-)=(.*)$")
    local body = "\3" .. (ID3_IDS[name] and value or name .. "\0" .. value)
    frames[index] = (ID3_IDS[name] or "TXXX") .. id3_size(body) .. "\0\0" .. body
  end
  local body = table.concat(frames)
  return chunk("id3 ", "ID3\4\0\0" .. id3_size(body) .. body)
end

--- The tags and the loop. Gain tags bring an ID3 chunk, which is where players look for them.
---@param rate integer
---@param comments string[] each NAME=value
---@param loop? keyon.Loop
---@return string
function wav.extras(rate, comments, loop)
  local info, has_gain = {}, false
  for _, comment in ipairs(comments) do
    local name, value = comment:match("^(.-)=(.*)$")
    info[#info + 1] = INFO_IDS[name] and chunk(INFO_IDS[name], value .. "\0")
    has_gain = has_gain or name == "REPLAYGAIN_TRACK_GAIN"
  end
  local chunks = #info > 0 and chunk("LIST", "INFO" .. table.concat(info)) or ""
  if loop then
    local middle_c, last = 60, loop.start + loop.length - 1
    local sampler = string.pack("<I4I4I4I4I4I4I4I4I4", 0, 0, 1e9 // rate, middle_c, 0, 0, 0, 1, 0)
    chunks = chunks
      .. chunk("smpl", sampler .. string.pack("<I4I4I4I4I4I4", 0, 0, loop.start, last, 0, 0))
  end
  return has_gain and chunks .. id3(comments) or chunks
end

--- All that comes before the samples.
---@param format { rate: integer, channels: integer, bits: integer }
---@param frames integer? unknown on some pipes
---@param before string chunks to put before the samples
---@param after string what will follow them
---@return string
function wav.header(format, frames, before, after)
  local each, floats = format.channels * format.bits // 8, format.bits == 32
  local fields = string.pack(
    "<I2I2I4I4I2I2",
    floats and 3 or 1,
    format.channels,
    format.rate,
    format.rate * each,
    each,
    format.bits
  )
  local head = "WAVE" .. chunk("fmt ", floats and fields .. "\0\0" or fields)
  if floats then
    head = head .. chunk("fact", string.pack("<I4", frames or UNKNOWN_SIZE))
  end
  local size = frames and frames * each or UNKNOWN_SIZE
  head = head .. before .. string.pack("<c4I4", "data", size)
  return string.pack("<c4I4", "RIFF", math.min(#head + size + #after, UNKNOWN_SIZE)) .. head
end

return wav
