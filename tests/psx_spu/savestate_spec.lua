-- The fixtures were saved by Mednafen 1.29.0, the second after playing on from the first. In place of a BIOS it
-- ran a loop that sent the start of the `hostile` benchmark to the SPU, and then did nothing.
local keyon = require("keyon")
local savestate = require("keyon.plugins.psx_spu.savestate")
local support = require("support.init")

local EARLIER, LATER = "tests/psx_spu/fixtures/earlier.mc0", "tests/psx_spu/fixtures/later.mc0"
local FRAMES_APART = 64131

local function new_spu()
  return keyon.machine():add("psx_spu", { model = "mednafen" })
end

local function snapshot(spu)
  local all = { chip = spu:probe(), ram = keyon.crc32(spu:peek("ram", 0, 0x80000)) }
  for voice = 0, 23 do
    all[voice] = spu:probe(voice)
  end
  all.next_audio = keyon.crc32(spu:render(2000))
  return all
end

-- A zlib stream of one stored block.
local function deflate(bytes)
  local low, high = 1, 0
  for index = 1, #bytes do
    low = (low + bytes:byte(index)) % 65521
    high = (high + low) % 65521
  end
  return string.pack("<c3I2I2", "\x78\x01\x01", #bytes, #bytes ~ 0xffff)
    .. bytes
    .. string.pack(">I2I2", high, low)
end

-- The state's SPU section alone, after `change` has had each entry.
local function rebuild(change, flags)
  local state = assert(savestate.read(EARLIER))
  local body = string.unpack("<s4", state, state:find("SPU" .. ("\0"):rep(29), 1, true) + 32)
  local entries, at = {}, 1
  while at <= #body do
    local name, data
    name, data, at = string.unpack("<s1s4", body, at)
    entries[#entries + 1] = string.pack("<s1s4", change(name, data))
  end
  local rest = "rgbrgb" .. string.pack("<c32s4", "SPU", table.concat(entries))
  return string.pack("<c20I4I4I4", "MDFNSVST", 32 + #rest | (flags or 0), 2, 1) .. rest
end

local function replacing(wanted, new_name, new_data)
  return rebuild(function(name, data)
    return name == wanted and new_name or name, name == wanted and new_data or data
  end)
end

describe("a Mednafen save state", function()
  local function assert_is_earlier(spu)
    assert.same(snapshot(assert(savestate.load(new_spu(), EARLIER))), snapshot(spu))
  end

  it("plays on to the state that Mednafen itself reached", function()
    local spu = assert(savestate.load(new_spu(), EARLIER))
    spu:run(FRAMES_APART)
    assert.same(snapshot(assert(savestate.load(new_spu(), LATER))), snapshot(spu))
  end)

  it("loads from a big-endian host", function()
    local spu = new_spu()
    assert(spu:load_mednafen(rebuild(function(name, data)
      return name, (data:gsub(#data == 4 and "...." or "..", string.reverse))
    end, 1 << 31)))
    assert_is_earlier(spu)
  end)

  it("loads as Beetle PSX and RetroArch write it", function()
    local folder <close> = support.scratch()
    local state = replacing("Regs", "regs.Regs")
    local wrapped = string.pack("<c8c4s4xxxxxc4s4", "RASTATE\1", "ACHV", "odd", "MEM ", state)
    local parts = { string.pack("<c8I4I8", "#RZIPv\1#", 60000, #wrapped) }
    for at = 1, #wrapped, 60000 do
      parts[#parts + 1] = string.pack("<s4", deflate(wrapped:sub(at, at + 59999)))
    end
    local path = folder:write("game.state", table.concat(parts))
    assert.is_true(savestate.recognise(path, parts[1]))
    assert_is_earlier(assert(savestate.load(new_spu(), path)))
  end)

  it("is refused whole, with the cause", function()
    local spu = assert(savestate.load(new_spu(), EARLIER))
    local good = replacing()
    for cause, state in pairs({
      ["not a Mednafen"] = "something else",
      ["cut short"] = good:sub(1, -2),
      ["no SPU section"] = good:gsub("SPU\0", "APU\0", 1),
      ['no entry "LFSR"'] = replacing("LFSR", "other"),
      ['"CWA" has 1 bytes, not 4'] = replacing("CWA", "CWA", "x"),
      ["bad voice position"] = replacing("Voices[9].DecodeAvail", nil, "\0\1\0\0"),
    }) do
      local loaded, message = spu:load_mednafen(state)
      assert.is_nil(loaded)
      support.contains(message, cause)
    end
    assert_is_earlier(spu)
  end)

  it("opens as a track, and names the file that it cannot open", function()
    assert.is_true(savestate.recognise(EARLIER, support.read(EARLIER)))
    assert.equal("24 of 24 voices are sounding", savestate.open(EARLIER, {})[1].note)
    local folder <close> = support.scratch()
    local cut = folder:write("cut.mc1", support.read(EARLIER):sub(1, 5000))
    support.contains(
      select(2, savestate.open(cut, {})),
      cut .. ": its compressed data is cut short"
    )
    local other = folder:write("other.state", "RASTATE\1MEM \4\0\0\0SNES")
    assert.same({}, savestate.open(other, { in_folder = true }))
  end)
end)
