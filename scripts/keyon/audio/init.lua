--- Reading and writing audio files. Every message starts with the path.
local encoders = require("keyon.audio.encoders")
local files = require("keyon.files")
local native = require("keyon.native")
local output = require("keyon.output")

local audio = { KINDS = "wav, flac, ogg, opus or raw" }

--- Adds a resampler, unless the stream has that rate already.
---@param stream keyon.Stream
---@param rate number?
---@return keyon.Stream
function audio.at_rate(stream, rate)
  if not rate or math.abs(stream:format().rate - rate) < 1e-6 then
    return stream
  end
  return require("keyon.modules.resampler").new(stream, rate)
end

--- The depth that keeps what a signal has, as far as the kind of file can.
---@param encoder keyon.Encoder
---@param sample "s16"|"f32"
---@return integer
function audio.default_bits(encoder, sample)
  return sample == "f32" and encoder.float_bits or 16
end

--- Completes and publishes a file whose stream has had all its frames.
---@param encoder keyon.Encoder
---@param sink keyon.Stream
---@param out keyon.Output
---@param encoding keyon.Encoding
---@return true? completed
---@return string? message
function audio.complete(encoder, sink, out, encoding)
  local done, reason = sink:finish()
  if done and encoder.finish and out.draft then
    done, reason = encoder.finish(sink, out, encoding)
  end
  if not done then
    return out:fail(reason)
  end
  return out:publish()
end

--- Writes stereo frames to a file of the kind that its extension names, replacing any that is there.
---@param path string
---@param pcm string
---@param format { rate: number, sample: "s16"|"f32" }
---@return true? saved
---@return string? message
function audio.save(path, pcm, format)
  local encoder = encoders[files.extension(path)]
  if not encoder then
    return nil, ("%s: the name must end in %s"):format(path, audio.KINDS)
  elseif #pcm > (encoder.max_bytes or math.huge) then
    return nil, ("%s: it is too long for a WAV file"):format(path)
  end
  local out <close>, message = output.open(path, true)
  if not out then
    return nil, message
  end
  local stream <close> = native.new_stream(format.sample, format.rate)
  local encoding = { bits = audio.default_bits(encoder, format.sample), comments = {} }
  local sink = encoder.start(audio.at_rate(stream, encoder.rate), out, encoding)
  stream:write(pcm)
  return audio.complete(encoder, sink, out, encoding)
end

--- Opens a file to read in blocks.
---@param path string
---@return keyon.AudioReader? reader
---@return string? message
function audio.open(path)
  local file <close>, message = files.open(path)
  if not file then
    return nil, message
  end
  local reader, reason = require("keyon.modules.sndfile").open(path)
  return reader, reason and ("%s: %s"):format(path, reason)
end

--- Reads a whole file as stereo frames: 16-bit if the file is, and otherwise floats.
---@param path string
---@return string? pcm
---@return keyon.FileFormat|string|nil format_or_message
function audio.read(path)
  local reader <close>, message = audio.open(path)
  if not reader then
    return nil, message
  end
  local blocks = {}
  repeat
    local block, reason = reader:read(1 << 18)
    if not block then
      return nil, ("%s: %s"):format(path, reason)
    end
    blocks[#blocks + 1] = block
  until block == ""
  return table.concat(blocks), reader:format()
end

return audio
