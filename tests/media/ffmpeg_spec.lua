-- ffmpeg rounds XA's prediction to the nearest, where keyon rounds each term down. One plain model
-- with a switch for that must equal both to the bit.
local make = require("media.make")
local support = require("support.init")
local use = require("media.use")

local WEIGHTS = { [0] = { 0, 0 }, { 60, 0 }, { 115, -52 }, { 98, -55 } }

local function saturate(value)
  return math.max(-32768, math.min(32767, value))
end

-- Decodes 4-bit stereo sectors to interleaved samples. A unit's parameters stand twice. ffmpeg
-- reads the inner copy; keyon reads the first, and silences the unit if they differ.
local function decode(sectors, as_keyon)
  local out, silent, frames = {}, {}, 0
  for sector = 0, #sectors // 2336 - 1 do
    for group = sector * 2336 + 9, sector * 2336 + 9 + 17 * 128, 128 do
      for unit = 0, 7 do
        local first = group + unit + unit // 4 * 4
        local parameters = sectors:byte(as_keyon and first or group + 4 + unit)
        local weight = WEIGHTS[parameters >> 4] or WEIGHTS[0]
        for index = 0, 27 do
          local nibble = sectors:byte(group + 16 + 4 * index + unit // 2) >> unit % 2 * 4 & 15
          local at = 2 * (frames + unit // 2 * 28 + index) + unit % 2 + 1
          local last, before = (out[at - 2] or 0) * weight[1], (out[at - 4] or 0) * weight[2]
          local prediction = as_keyon and last // 64 + before // 64 or (last + before + 32) // 64
          silent[at] = as_keyon and parameters ~= sectors:byte(first + 4) or nil
          out[at] = saturate(((nibble ~ 8) - 8) * 4096 // (1 << (parameters & 15)) + prediction)
        end
      end
      frames = frames + 4 * 28
    end
  end
  for at in pairs(silent) do
    out[at] = 0
  end
  return out
end

describe("XA decoding", function()
  for _, name in ipairs({ "5_come.xa", "channel6.xa" }) do
    it("differs from ffmpeg's on " .. name .. " only as its model does", function()
      local path = support.data("corpus/psx/nolibgs/" .. name) or pending("no data")
      local folder <close> = support.scratch()
      local sectors, out = support.read(path), folder.path .. "/out.raw"
      local raw = folder:write("in.str", make.raw(sectors))
      support.run({ "ffmpeg", "-v", "error", "-f", "psxstr", "-i", raw, "-f", "s16le", out })
      local theirs = use.samples(support.read(out))
      local nearest = decode(sectors, false)
      assert.equal(#nearest, #theirs)
      for at = 1, #theirs do
        assert(theirs[at] == nearest[at], at)
      end

      -- The fifth output of every seven has the resampler's symmetric row of weights.
      local half = { -1, 3, -2, -5, 31, -74, 179, -402, 689, -926, 1272, -1446, 31033 }
      local down = decode(sectors, true)
      local ours = use.samples(use.render(use.tracks(path)[1], #down // 12 * 7))
      for cycle = 0, #down // 12 - 1 do
        for side = 1, 2 do
          local sum = 0
          for tap = 0, 24 do
            sum = sum
              + half[13 - math.abs(tap - 12)] * (down[2 * (6 * cycle - 22 + tap) + side] or 0)
          end
          local through_volumes = saturate(sum // 32768) * 0x7fff // 32768 * 0x7ffe // 32768
          assert(ours[2 * (7 * cycle + 4) + side] == through_volumes, cycle)
        end
      end
    end)
  end
end)
