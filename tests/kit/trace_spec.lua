local files = require("keyon.files")
local helpers = require("kit.helpers")
local keyon = require("keyon")
local support = require("support.init")
local traces = require("keyon.trace")

local expect = helpers.expect

-- Four frames of silence have the CRC-32 ecbb4b55.
local CLEAN = ([[
device psx_spu model=console
poke 2000 my data.bin
poke 2004 hex:0102abcd
w16 1f801da6 0400
r16 1f801da6 0400
dmaread 4 %08x
run 4
pcm ecbb4b55
ram 2004 4 %08x
irq 0
]]):format(keyon.crc32("\1\2\xab\xcd"), keyon.crc32("\1\2\xab\xcd"))

describe("traces", function()
  local folder
  before_each(function()
    folder = support.scratch()
    folder:write("my data.bin", "\1\2\xab\xcd")
  end)
  after_each(function()
    folder:close()
  end)

  local function verify(text)
    return traces.verify(folder:write("t.trace", text))
  end

  for name, text in pairs({
    ["as written"] = CLEAN,
    ["with CR LF"] = CLEAN:gsub("\n", "\r\n"),
    ["with CR alone"] = CLEAN:gsub("\n", " # why\r"),
    ["with a BOM"] = "\xef\xbb\xbf" .. CLEAN,
    ["with tabs"] = CLEAN:gsub(" (%x+%s)", "\t%1"):gsub("\n", "\t\n\t"),
    ["with blank lines and comments"] = "\n# top\n" .. CLEAN:gsub("\n", " # why\n\n"),
    ["in upper case"] = CLEAN:gsub("\n.*", string.upper),
    ["with 0x"] = CLEAN:gsub(" 1f8", " 0x1f8"),
    ["with spaced data"] = CLEAN:gsub("0102abcd", " 01 02 ab cd"),
    ["with no final newline"] = CLEAN:sub(1, -2),
  }) do
    it("pass " .. name, function()
      local result, verdict = verify(text)
      assert.equal("passed", result.status, result.message)
      assert.same({ r16 = 1, dmaread = 1, pcm = 1, ram = 1, irq = 1 }, verdict.checks)
    end)
  end

  it("report the first mismatch, and count them all", function()
    local result, verdict = verify(CLEAN:gsub("pcm e", "pcm f"):gsub("irq 0", "irq 1"))
    support.contains(result.message, "t.trace:8: at frame 4, pcm has CRC ecbb4b55, not fcbb4b55")
    assert.same({ pcm = 1, irq = 1 }, verdict.failures)
  end)

  for line, message in pairs({
    ["w32 0 0"] = ':2: unknown command "w32"',
    ["w16 1f801c00"] = ':2: expected "w16 ADDRESS VALUE"',
    ["w16 1f801c00 0 0"] = ':2: expected "w16 ADDRESS VALUE"',
    ["w16 1f801c00 10000"] = ':2: "10000" is not a hex number of at most 16 bits',
    ["run 1f"] = ':2: "1f" is not a decimal number',
    ["run 1\r\nrun 1\r\rrun x"] = ':5: "x" is not a decimal number',
    ["run -1"] = ':2: "-1" is not a decimal number',
    ["run 4294967295\nrun 1"] = ":3: the trace passes the limit of 4294967295 frames",
    ["dma hex:00112"] = ":2: byte 3 of the data is not two hex digits",
    ["dma hex:001g"] = ":2: byte 2 of the data is not two hex digits",
    ["dma hex:0011"] = ":2: the data's size, 2, is not a multiple of 4",
    ["dmaread fffffffc 0"] = ":2: the trace moves more than the limit of 1024 MiB",
    ["poke 7fffe hex:00112233"] = ":2: 4 bytes at 7fffe pass the end of RAM",
    ["ram ffffffff 2 0"] = ":2: 2 bytes at ffffffff pass the end of RAM",
    ["cd none.bin"] = "none.bin: No such file",
    ["run 1"] = ": the trace checks nothing",
  }) do
    it("refuse " .. line:gsub("%c+", "; "), function()
      local result = verify("device psx_spu\n" .. line)
      assert.equal("failed", result.status)
      support.contains(result.message, "t.trace:")
      support.contains(result.message, message)
    end)
  end

  it("refuse a wrong first line, and never load a library that it names", function()
    support.contains(verify("").message, "the trace is empty")
    support.contains(verify("run 1").message, ':1: a trace starts with "device NAME"')
    support.contains(verify("device psx_spu model").message, "is not OPTION=VALUE")
    support.contains(verify("device psx_spu model=x").message, 'cannot be "x"')
    support.contains(verify("device " .. helpers.faulty).message, "is not the name of a device")
  end)
end)

describe("recording", function()
  local folder, path
  before_each(function()
    folder = support.scratch()
    path = folder.path .. "/out.trace"
  end)
  after_each(function()
    folder:close()
  end)

  local function play(machine)
    local spu = machine:add("psx_spu", { model = "mednafen" })
    spu:poke("ram", 0x1000, "\0\7" .. ("\x37\xc9"):rep(7))
    spu:write16(0x1f801da6, 0x300)
    spu:dma_write("abcd")
    spu:write16(0x1f801da6, 0x300)
    assert.equal("abcd", spu:dma_read(4))
    spu:feed(("<hh"):pack(500, -500):rep(50))
    for address, value in pairs({ [0x1aa] = 0xc001, [0x180] = 0x3fff, [0x1b0] = 0x4000 }) do
      spu:write16(0x1f801c00 + address, value)
    end
    for address, value in pairs({ [0] = 0x2000, [4] = 0x1000, [6] = 0x200, [0x188] = 1 }) do
      spu:write16(0x1f801c00 + address, value)
    end
    for step = 1, 100 do
      machine:burn(3000)
      spu:write16(0x1f801c04, 0x800 + step)
    end
    spu:read16(0x1f801c0c)
    machine:burn(200000)
    return spu
  end

  it("holds every kind of access, and appears only when it is whole", function()
    local machine <close> = keyon.machine()
    local recording = assert(keyon.record(machine, path))
    play(machine)
    assert.same({}, files.list(folder.path))
    assert.equal(22050, recording:finish())
    local text = support.read(path)
    for _, part in ipairs({
      "device psx_spu model=mednafen\n",
      "\ndma hex:61626364\n",
      "\ndmaread 4 ",
      "\ncd hex:f401",
      "\nr16 1f801c0c ",
      "\nram 0 80000 ",
    }) do
      support.contains(text, part)
    end
    assert.equal("passed", traces.verify(path).status)
    assert.equal(
      "failed",
      traces.verify(folder:write("t.trace", (text:gsub(" 0832", " 0833")))).status
    )
  end)

  it("ends where its machine was closed, and can be compressed", function()
    local machine = keyon.machine()
    local recording = assert(keyon.record(machine, path .. ".gz"))
    play(machine)
    machine:close()
    assert.equal(22050, recording:finish())
    assert.equal("\x1f\x8b", support.read(path .. ".gz"):sub(1, 2))
  end)

  it("leaves nothing if it is dropped, and says so if it does not replay", function()
    local machine <close> = keyon.machine()
    local dropped = assert(keyon.record(machine, folder.path .. "/dropped.trace"))
    local recording = assert(keyon.record(machine, path))
    local spu = play(machine)
    dropped:close()
    spu:mute({ "0" })
    spu:run(100)
    support.contains(select(2, recording:finish()), "no method call, muting")
    assert.same({ "out.trace" }, files.list(folder.path))
  end)

  it("reports a full disk", function()
    local machine <close> = keyon.machine()
    local recording = assert(keyon.record(machine, "/dev/full"))
    play(machine)
    assert.equal("/dev/full: No space left on device", select(2, recording:finish()))
  end)

  it("works for keyon render, and plays as the same sound", function()
    local wav = folder.path .. "/demo.wav"
    expect(support.keyon("render", helpers.demo, "--seconds=2", "--record", "-o", wav), 0)
    expect(support.keyon("diff", wav, wav .. ".trace"), 0, "all 88200 frames")
  end)

  it("works for keyon run, with a file for each machine that ran", function()
    local script = folder:write(
      "two.lua",
      [[
      local keyon = require("keyon")
      keyon.machine():add("psx_spu")
      for frames = 10, 20, 10 do
        local machine <close> = keyon.machine()
        machine:add("psx_spu"):run(frames)
      end
      os.exit()
    ]]
    )
    expect(support.keyon("run", "--record", path, script), 0)
    assert.same({ "out-2.trace", "out.trace", "two.lua" }, files.list(folder.path))
    support.contains(support.read(path), "run 10\n")
    support.contains(support.read(folder.path .. "/out-2.trace"), "run 20\n")
    expect(support.keyon("run", "--record", path, script), 2, "exists already")
    expect(
      support.keyon("run", "--record", path, "--force", folder:write("none.lua", "")),
      1,
      "nothing was recorded"
    )
  end)
end)
