local helpers = require("kit.helpers")
local support = require("support.init")

local expect, with_fault = helpers.expect, helpers.with_fault

describe("keyon check with a stand-in", function()
  it("runs one model's vectors", function()
    local console = expect(with_fault("none", "all", "check", "-v"), 0, "69 passed, 0 failed")
    assert.is_nil(console:find("/mednafen/"))
    local other = with_fault("none", "all", "check", "-v", "--set=psx_spu.model=mednafen")
    local hint = "in psx_spu/mednafen; --set psx_spu.model=console picks others\n"
    assert.is_nil(expect(other, 0, "69 passed, 0 failed", hint):find("/console/"))
  end)

  it("scores every shipped vector under some feature", function()
    local scored = 0
    for count in with_fault("none", "all", "check").stdout:gmatch("\n%a[%a -]*%s(%d+)/") do
      scored = scored + count
    end
    assert.equal(69, scored)
  end)

  for fault, feature in pairs({
    noise = "noise",
    sweep = "sweeps",
    reverb = "reverb",
    late = "key-on",
  }) do
    it("names " .. feature .. " for a fault there", function()
      local text = expect(with_fault(fault, "all", "check"), 1, "Failures start in: " .. feature)
      local passed, all = text:match("\n" .. feature:gsub("%-", "%%-") .. " +(%d+)/(%d+)")
      assert.is_true(tonumber(passed) < tonumber(all))
      assert.truthy(text:find("\ntransfers +1/1"))
    end)
  end

  it("explains a mismatch by what came before it, though that has healed since", function()
    local ended = with_fault("sweep", "all", "check", helpers.vectors .. "mixed_06.trace")
    expect(ended, 1, "at frame 1958, ram", "voice 7 control_left differs after 1479 frames")
  end)

  it("gives the size of the error, and still checks all but the audio of a float chip", function()
    local silent = support.keyon("check", "--use", "psx_spu=" .. helpers.template).stdout
    assert.truthy(silent:find("\npitch +0/2 [^\n]* 0 dB\n"))
    local path = helpers.vectors .. "sweep_main.trace"
    local ended = support.keyon("check", "--use=psx_spu=psx_spu_hifi", path)
    local text = expect(ended, 0, "lacks 16-bit output", "1 unsupported")
    assert.truthy(text:find("\nsweeps +%- +%- +(%d+)/%1 [^\n]* %-%d+ dB\n"))
  end)

  it("names them from registers and RAM alone", function()
    local text = expect(with_fault("noise", "least", "check"), 1, "Failures start in: noise")
    assert.truthy(text:find("\nnoise +0/2"))
    expect(with_fault("sweep", "least", "check"), 1, "Failures start in: sweeps", "voice 7 volume")
    expect(with_fault("reverb", "least", "check"), 1, "Failures start in: reverb")
    expect(with_fault("late", "least", "check"), 1, "Failures start in: key-on", "voice 20")
  end)

  it("reports what needs more than the plugin offers as unsupported", function()
    local text = expect(
      with_fault("none", "least", "check"),
      0,
      "cd_input.trace: faulty_spu lacks an audio input",
      "irq_voice.trace: faulty_spu lacks an interrupt line",
      " passed, 0 failed"
    )
    assert.truthy(text:find("\nADPCM +7/7"))
  end)

  it("scores the template's RAM apart from its silence", function()
    local ended = support.keyon("check", "--use", "psx_spu=" .. helpers.template)
    local text = expect(ended, 1, 'my_spu has no option "model"')
    assert.truthy(text:find("\npitch +0/2 +0/17 +%- +2/2"))
  end)
end)

describe("a plugin with global state", function()
  it("gives each of its devices its own, however many come and go", function()
    local function add(count)
      local machine = require("keyon").machine()
      machine:add(support.build .. "/tests/kit/global_chip.so"):run(count)
      return machine
    end
    for _ = 1, 3 do
      local a, b, c = add(1), add(20), add(300)
      for count, machine in pairs({ [1] = a, [20] = b, [300] = c }) do
        assert(machine:devices()[1]:render(1) == ("<hh"):pack(count, 0))
        machine:close()
      end
    end
    local _, copies = io.open("/proc/self/maps"):read("a"):gsub("r%-xp[^\n]*memfd:global_chip", "")
    assert.equal(2, copies)
  end)
end)

describe("a plugin is refused by name", function()
  local function use(path)
    return support.keyon("check", "--use", "psx_spu=" .. support.build .. path)
  end

  it("for its version", function()
    expect(use("/tests/host/toy_future.so"), 1, "toy_future.so", "version 99", "not 1")
  end)

  it("for a missing symbol", function()
    expect(use("/tests/host/toy_nameless.so"), 1, "toy_nameless.so", "lacks the symbol keyon_entry")
  end)

  it("for a missing function", function()
    local ended = with_fault("no_poke", "all", "check", helpers.vectors .. "noise.trace")
    expect(ended, 1, "faulty_spu", "its keyon.memory/1 lacks `poke`")
  end)

  it("for a missing extension", function()
    local lack = "lacks the extension keyon.bus/1"
    expect(
      with_fault("none", "nothing", "check", helpers.vectors .. "noise.trace"),
      1,
      "faulty_spu",
      lack
    )
    expect(with_fault("none", "nothing", "diff", helpers.demo), 1, "faulty_spu", lack)
  end)
end)
