local helpers = require("kit.helpers")
local json = require("dkjson")
local keyon = require("keyon")
local support = require("support.init")

local expect, with_fault = helpers.expect, helpers.with_fault

local NOTE = [[
device psx_spu
poke 1000 hex:0007 1357 9bdf 2468 ace0 7f7f 8080 1234
w16 1f801daa c000
w16 1f801d80 3fff
w16 1f801d40 3000
w16 1f801d46 0200
w16 1f801d48 000f
run %d
w16 1f801d44 1000
w16 1f801d8a 0010
run 300
]]

describe("keyon diff", function()
  local folder
  before_each(function()
    folder = support.scratch()
  end)
  after_each(function()
    folder:close()
  end)

  local function save(name, samples, rate)
    local path = folder.path .. "/" .. name
    local pcm = ("<" .. ("h"):rep(#samples)):pack(table.unpack(samples))
    assert(keyon.audio.save(path, pcm, { rate = rate or 44100, sample = "s16" }))
    return path
  end

  local function random(fault, offers, ...)
    local ended = with_fault(fault, offers, "diff", "--random=1", "--seconds=1", "--json", ...)
    return json.decode(ended.stdout), ended.status
  end

  describe("on audio files", function()
    it("finds them the same across formats", function()
      local samples = { 1, -1, 32767, -32768, 0, 5 }
      expect(
        support.keyon("diff", save("a.wav", samples), save("b.flac", samples)),
        0,
        "all 3 frames"
      )
    end)

    it("gives the first frame and the size of the error", function()
      local a, b = save("a.wav", { 9, 9, 4, 4, 0, 100 }), save("b.wav", { 9, 9, 4, 7, 0, -100 })
      local ended = support.keyon("diff", a, b)
      expect(
        ended,
        1,
        "in frame 1 ",
        "right: A 4, B 7",
        "2 of 3 frames",
        "peak error: 200, in frame 2"
      )
      -- sqrt((9 + 40000) / 6) / 32768
      expect(ended, 1, "RMS error: -52.1 dBFS")
    end)

    it("counts a longer file as different, even if the rest is silence", function()
      local ended = support.keyon("diff", save("a.wav", { 1, 1 }), save("b.wav", { 1, 1, 0, 0 }))
      expect(ended, 1, "A has 1 frames, B 2")
    end)

    it("refuses what it cannot compare", function()
      local a = save("a.wav", { 1, 1 })
      expect(support.keyon("diff", a, save("b.wav", { 1, 1 }, 48000)), 1, "44100 and 48000 Hz")
      expect(support.keyon("diff", a, folder:write("bad.wav", "no")), 1, "bad.wav: ")
      expect(support.keyon("diff", a, "missing.wav"), 1, "missing.wav: No such file")
      expect(support.keyon("diff", a), 2, "two inputs")
      expect(support.keyon("diff", a, "--random=1"), 2, "either")
      expect(support.keyon("diff", "--random=1", "--seconds=601"), 2, "at most 600 seconds")
      expect(support.keyon("diff", "--random=1", "--against=x"), 2, "--against takes")
    end)

    it("compares one with a score", function()
      local wav = folder.path .. "/demo.wav"
      expect(support.keyon("render", helpers.demo, "--seconds=1", "-o", wav), 0)
      expect(support.keyon("diff", wav, helpers.demo, "--seconds=1"), 0, "all 44100 frames")
    end)
  end)

  describe("in lockstep", function()
    it("finds a faithful copy the same, however little it offers", function()
      for _, offers in ipairs({ "all", "least" }) do
        local result, status = random("none", offers)
        assert.same({ 0, true }, { status, result.same })
        assert.is_true(result.fields_compared > 96 and result.error.signal_energy > 0)
      end
    end)

    it("names the voice, the field and the feature of each planted fault", function()
      local function found(fault, offers)
        local result, status = random(fault, offers)
        assert.equal(1, status)
        return { result.feature, result.state.findings[1].field, result.voice }
      end
      assert.same({ "noise", "noise", 22 }, found("noise", "all"))
      assert.same({ "sweeps", "control_left", 7 }, found("sweep", "all"))
      assert.same({ "reverb", "ram" }, found("reverb", "all"))
      assert.same({ "key-on", "key_delay", 20 }, found("late", "all"))
      assert.same({ "sweeps", "volume_left", 7 }, found("sweep", "least"))
      assert.same({ "key-on", "envelope", 20 }, found("late", "least"))
    end)

    it("names by trial the voice and the feature that only the sound shows", function()
      local function cause(fault, lines)
        local text = NOTE:format(0):gsub("run 300", lines .. "\nrun 300")
        local path = folder:write("t.trace", text)
        return with_fault(fault, "least", "diff", path).stdout:match("It starts in: (.*)\n")
      end
      assert.equal("voice 20, noise", cause("noise", "w16 1f801daa ff00\nw16 1f801d96 0010"))
      local voice_21 =
        "w16 1f801d50 3000\nw16 1f801d54 1000\nw16 1f801d56 0200\nw16 1f801d58 000f\n"
      assert.equal(
        "voice 21, pitch modulation",
        cause("pmon", voice_21 .. "w16 1f801d92 0020\nw16 1f801d8a 0030")
      )
      -- Here the first thing to differ is the reverb's memory.
      assert.equal("noise", random("noise", "least").feature)
      assert.equal("reverb", random("reverb", "least").feature)
      local score = with_fault("reverb", "least", "diff", helpers.demo, "--seconds=1")
      expect(score, 1, "It starts in: reverb")
    end)

    it("finds the very frame, and the write, early or late in a trace", function()
      for _, wait in ipairs({ 0, 16383, 16384, 100001 }) do
        local path = folder:write("note.trace", NOTE:format(wait))
        local result = json.decode(with_fault("late", "all", "diff", path, "--json").stdout)
        assert.equal(wait + 1, result.state.frame)
        assert.equal(wait + 7, result.output.frame)
        assert.same({ "20" }, result.output.stems)
        local write = result.state.writes[#result.state.writes]
        assert.same({ wait, 0x1f801d8a, 0x10 }, { write.frame, write.address, write.value })
      end
    end)

    it("names the plugin that lacks something", function()
      local ended = with_fault("none", "least", "diff", "--random=1", "--seconds=1")
      expect(ended, 0, "faulty_spu lacks an audio input")
      assert.is_nil(ended.stderr:find("psx_spu lacks"))
      ended = with_fault("none", "least", "diff", helpers.demo, "--events")
      expect(ended, 1, "faulty_spu lacks the extension keyon.events/1")
    end)

    it("lists a write at which the state parts, whatever its register", function()
      local path = folder:write("endx.trace", "device psx_spu\nrun 9\nw16 1f801d9c 0040\nrun 9")
      local ended = with_fault("endx", "all", "diff", path, "--ignore=ended")
      expect(ended, 1, "parts after 9 frames", "w16 1f801d9c 0040 (ENDX 0-15)")
    end)

    it("says so if the input does not use the device that was chosen", function()
      local ended =
        support.keyon("diff", "--against=libsnd.tempo=exact", helpers.vectors .. "gauss.trace")
      expect(ended, 0, "gauss.trace plays on no libsnd")
    end)

    it("leaves out what is ignored", function()
      local result = random("sweep", "all", "--ignore=control_left", "--ignore=control_right")
      assert.equal("volume_left", result.state.findings[1].field)
    end)

    it("compares two models under a driver", function()
      local ended = support.keyon("diff", helpers.demo, "--against=psx_spu.model=mednafen")
      expect(
        ended,
        1,
        "B: " .. helpers.demo .. " with psx_spu.model=mednafen",
        "(KON 0-15)",
        "stems that differ in it: channel0",
        ", envelopes"
      )
    end)

    it("makes the same traffic from the same seed, and other traffic from another", function()
      local chip = require("keyon.plugins").chip("psx_spu")
      assert.same(chip.random(7, 5000), chip.random(7, 5000))
      assert.are_not.same(chip.random(7, 5000), chip.random(8, 5000))
    end)
  end)

  describe("on events", function()
    it("reports a late one, unless it is within the tolerance", function()
      local path = folder:write("note.trace", NOTE:format(20000))
      expect(with_fault("late", "all", "diff", path, "--events"), 1, "differ on voice 20, after 0")
      local lenient = with_fault("late", "all", "diff", path, "--events", "--tolerance=0.1")
      expect(lenient, 0, "events match", "up to 0.023 ms apart")
    end)

    it("aligns two inputs on their first", function()
      local a, b =
        folder:write("a.trace", NOTE:format(9)), folder:write("b.trace", NOTE:format(22059))
      expect(support.keyon("diff", a, b, "--events"), 0, "start 500.000 ms later")
    end)

    it("reports one that is missing", function()
      local a = folder:write("a.trace", NOTE:format(9))
      local b = folder:write("b.trace", (NOTE:format(9):gsub("d8a 0010", "d8a 0030")))
      expect(support.keyon("diff", a, b, "--events"), 1, "on voice 21", "A: nothing", "B: key_on")
    end)
  end)

  describe("--shrink", function()
    local function shrink(fault, ...)
      local path = folder.path .. "/" .. fault .. ".trace"
      expect(with_fault(fault, "all", "diff", "--shrink", path, ...), 1, "wrote " .. path)
      expect(support.keyon("check", path), 0)
      expect(with_fault(fault, "all", "check", path), 1)
      local text = support.read(path)
      assert.is_true(#text < 600, text)
      return text
    end

    it("gives a short trace that the real SPU passes and the faulty one fails", function()
      assert.truthy(shrink("noise", "--random=1", "--seconds=1"):find("w16 1f801d9[46] "))
      assert.truthy(shrink("late", "--random=1", "--seconds=1"):find("w16 1f801d8a "))
    end)

    it("records a score first", function()
      assert.truthy(shrink("reverb", helpers.demo, "--seconds=1"):find("w16 1f801dd8 "))
    end)

    it("keeps a file that exists", function()
      local path = folder:write("mine.trace", "mine")
      expect(with_fault("late", "all", "diff", "--random=1", "--shrink", path), 2, "--force")
      assert.equal("mine", support.read(path))
    end)
  end)
end)
