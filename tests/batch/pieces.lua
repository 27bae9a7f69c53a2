-- Small pieces and audio measures for the batch specs.
local build = require("keyon.plugins.libsnd.build")
local keyon = require("keyon")
local support = require("support.init")

local REVERB = { { mode = 4 } }
local pieces = { RATE = 44100, bank = table.concat({ build.bank({ [0] = REVERB, REVERB }) }) }

-- Two channels, and an end after one second. A pulse is a sixtieth of a second.
function pieces.ending(key)
  return build.seq(build.note(build.note({}, 0, 60, 0, key or 60, 80), 20, 20, 1, 67, 80))
end

-- Half a second of intro, then a loop of four short notes that lasts a second at the usual tempo.
function pieces.looping(tempo_us)
  local events = build.note({ tempo_us = tempo_us }, 0, 20, 1, 72, 80)
  for index = 0, 3 do
    build.note(events, 30 + 15 * index, 6, 0, 60 + index, 80)
  end
  return build.seq(build.loop(events, 30, 90))
end

-- A scratch folder whose `game` folder holds a bank, ends.seq and loops.seq.
function pieces.game()
  local folder = support.scratch()
  folder:write("game/bank.vab", pieces.bank)
  folder:write("game/ends.seq", pieces.ending())
  folder:write("game/loops.seq", pieces.looping())
  return folder
end

-- A zip with its entries stored. Each is { name, bytes }, and may claim another `size` or `crc`.
function pieces.zip(entries)
  local bodies, records, offset = {}, {}, 0
  for index, entry in ipairs(entries) do
    local name, bytes = entry[1], entry[2]
    local crc, size = entry.crc or keyon.crc32(bytes), entry.size or #bytes
    local fields = ("<I2I2I2I4I4I4I4I2I2"):pack(20, 0x800, 0, 0, crc, #bytes, size, #name, 0)
    bodies[index] = "PK\3\4" .. fields .. name .. bytes
    records[index] = "PK\1\2\20\0" .. fields .. ("<I2I2I2I4I4"):pack(0, 0, 0, 0, offset) .. name
    offset = offset + #bodies[index]
  end
  local directory, count = table.concat(records), #entries & 0xffff
  local tail = ("<c4I4I2I2I4I4I2"):pack("PK\5\6", 0, count, count, #directory, offset, 0)
  return table.concat(bodies) .. directory .. tail
end

-- Runs a shell command in a folder, with the program as `keyon`.
function pieces.shell(folder, command)
  local script = 'cd "$1" && program=$2 && keyon() { "$program" "$@"; } && ' .. command
  return support.run({ "bash", "-c", script, "bash", folder.path, require("keyon.process").program })
end

-- As `shell`, but the command must succeed.
function pieces.must(folder, command)
  local ended = pieces.shell(folder, command)
  assert(ended.status == 0, ("%s\n%s"):format(command, ended.stderr))
  return ended
end

-- Every file under a folder, hidden ones too, sorted.
function pieces.tree(folder, name)
  local list = {}
  local ended = pieces.shell(folder, ("cd %s && find . ! -type d -printf '%%P\\0'"):format(name))
  for path in ended.stdout:gmatch("[^\0]+") do
    list[#list + 1] = path
  end
  table.sort(list)
  return list
end

-- The left channel, with 32768 as full scale, and the file's format.
function pieces.left(path)
  local pcm, format = assert(keyon.audio.read(path))
  local layout, scale, samples = "<h", 1, {}
  if format.sample == "f32" then
    layout, scale = "<f", 32768
  end
  local each = 2 * layout:packsize()
  for index = 1, #pcm // each do
    samples[index] = layout:unpack(pcm, (index - 1) * each + 1) * scale
  end
  return samples, format
end

function pieces.peak(samples, first, last)
  local peak = 0
  for index = first or 1, last or #samples do
    peak = math.max(peak, math.abs(samples[index]))
  end
  return peak
end

function pieces.worst_difference(a, b)
  assert(#a == #b, ("%d frames against %d"):format(#a, #b))
  local worst = 0
  for index = 1, #a do
    worst = math.max(worst, math.abs(a[index] - b[index]))
  end
  return worst
end

-- What the device itself gives for a file's first track.
function pieces.direct(path, frames, use)
  local machine <close> = keyon.machine({ use = use })
  return assert(keyon.start(machine, assert(keyon.open(path)).tracks[1])):render(frames)
end

return pieces
