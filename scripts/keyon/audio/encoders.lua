--- The kinds of audio file, by extension.
local native = require("keyon.native")
local wav = require("keyon.audio.wav")

---@class keyon.Loop in frames
---@field start integer
---@field length integer

---@class keyon.Gain
---@field lufs number
---@field peak number

---@class keyon.Encoding
---@field bits integer
---@field comments string[] each NAME=value
---@field frames? integer if it is known already
---@field loop? keyon.Loop
---@field gain? keyon.Gain

---@class keyon.Encoder
---@field bits? table<integer, true> the depths that it stores; a lossy kind has none
---@field float_bits? integer the depth for a floating-point signal
---@field rate? integer the only rate that it stores
---@field gain? "first"|"last" when it must know the loudness: before the samples, or after
---@field compresses? boolean so it is worth a thread of its own, and gets gain tags unasked
---@field max_bytes? integer of samples
---@field start fun(stream: keyon.Stream, out: keyon.Output, encoding: keyon.Encoding): keyon.Stream
--- Completes the file once its stream has finished.
---@field finish? fun(sink: keyon.Stream, out: keyon.Output, encoding: keyon.Encoding): any, string?

local REPLAYGAIN_LUFS, R128_LUFS = -18, -23

---@param gain keyon.Gain?
---@return string[]
local function replaygain(gain)
  return gain
      and {
        ("REPLAYGAIN_TRACK_GAIN=%+.2f dB"):format(REPLAYGAIN_LUFS - gain.lufs),
        ("REPLAYGAIN_TRACK_PEAK=%.6f"):format(gain.peak),
      }
    or {}
end

---@param encoding keyon.Encoding
---@param more string[]
---@return string[]
local function all_comments(encoding, more)
  local comments = { table.unpack(encoding.comments) }
  if encoding.loop then
    comments[#comments + 1] = "LOOPSTART=" .. encoding.loop.start
    comments[#comments + 1] = "LOOPLENGTH=" .. encoding.loop.length
  end
  return table.move(more, 1, #more, #comments + 1, comments)
end

--- Differs between tracks, so that Ogg files can be chained, but not between runs.
---@param encoding keyon.Encoding
---@return integer
local function serial_number(encoding)
  return native.crc32(table.concat(encoding.comments, "\n")) >> 1
end

---@param stream keyon.Stream
---@param encoding keyon.Encoding
---@return table format
---@return string chunks
local function describe_wav(stream, encoding)
  local given = stream:format()
  local rate = math.floor(given.rate + 0.5)
  return { rate = rate, channels = given.channels, bits = encoding.bits },
    wav.extras(rate, all_comments(encoding, replaygain(encoding.gain)), encoding.loop)
end

---@type table<string, keyon.Encoder>
local encoders = {}

encoders.raw = {
  bits = { [16] = true, [24] = true, [32] = true },
  float_bits = 32,
  start = function(stream, out, encoding)
    return stream:pcm(out.file, encoding.bits, "", encoding.frames)
  end,
}

encoders.wav = {
  bits = encoders.raw.bits,
  float_bits = 32,
  gain = "last",
  max_bytes = wav.MAX_BYTES,
  start = function(stream, out, encoding)
    local format, extras = describe_wav(stream, encoding)
    local before = out.draft and "" or extras
    local header = wav.header(format, encoding.frames, before, "")
    return stream:pcm(out.file, encoding.bits, header, encoding.frames)
  end,
  finish = function(sink, out, encoding)
    local format, extras = describe_wav(sink, encoding)
    local frames = sink:frames()
    local after = ("\0"):rep(frames * format.channels * format.bits // 8 % 2) .. extras
    local header = wav.header(format, frames, "", after)
    ---@type any, string?
    local done, reason = out.file:write(after)
    if done then
      done, reason = out.file:seek("set")
    end
    if done then
      done, reason = out.file:write(header)
    end
    return done, reason
  end,
}

encoders.flac = {
  bits = { [16] = true, [24] = true },
  float_bits = 24,
  gain = "last",
  compresses = true,
  start = function(stream, out, encoding)
    local comments, seekable = all_comments(encoding, {}), out.draft ~= nil
    return require("keyon.modules.flac").encode(
      stream,
      out.file,
      comments,
      encoding.bits,
      seekable,
      encoding.frames
    )
  end,
  finish = function(_, out, encoding)
    if not encoding.gain then
      return true
    end
    return require("keyon.modules.flac").add_tags(out.draft, replaygain(encoding.gain))
  end,
}

encoders.ogg = {
  gain = "first",
  compresses = true,
  start = function(stream, out, encoding)
    local comments = all_comments(encoding, replaygain(encoding.gain))
    return require("keyon.modules.vorbis").encode(
      stream,
      out.file,
      comments,
      serial_number(encoding)
    )
  end,
}

encoders.opus = {
  rate = 48000,
  gain = "first",
  compresses = true,
  start = function(stream, out, encoding)
    -- RFC 7845 has its own gain tag, in 256ths of a decibel, in place of ReplayGain's.
    local gain = encoding.gain and math.floor((R128_LUFS - encoding.gain.lufs) * 256 + 0.5)
    local comments = all_comments(encoding, { gain and "R128_TRACK_GAIN=" .. gain })
    return require("keyon.modules.opus").encode(stream, out.file, comments, serial_number(encoding))
  end,
}

return encoders
