-- The `.calls` checker, and the census and voice trace of any run.
local compare = require("keyon.plugins.libsnd.compare")
local keyon = require("keyon")
local support = require("support.init")

local VECTORS = "plugins/libsnd/vectors/"

describe("keyon check on .calls", function()
  -- Checks a copy of one case, after an edit to each of its two texts.
  local function check(edit_calls, edit_rows, ...)
    local folder <close> = support.scratch()
    for _, name in ipairs({ "plain.vh", "waves.vb", "one-note.seq" }) do
      folder:write(name, support.read(VECTORS .. name))
    end
    folder:write("case.tsv", (edit_rows(support.read(VECTORS .. "one-note.tsv"))))
    local ended = support.keyon(
      "check",
      folder:write("case.calls", (edit_calls(support.read(VECTORS .. "one-note.calls")))),
      ...
    )
    return ended.status, ended.stdout .. ended.stderr
  end

  local function replace(old, new)
    return function(text)
      return text:gsub(old, new)
    end
  end

  it("passes the shipped cases", function()
    support.contains(support.keyon("check", VECTORS).stdout, "50 passed, 0 failed")
  end)

  it("passes the real scores", function()
    local folder = support.data("conformance/libsnd/real") or pending("no data")
    support.contains(support.keyon("check", folder).stdout, "10 passed, 0 failed")
  end)

  it("names the first mismatch", function()
    for _, case in ipairs({
      {
        "3fff\t3fff",
        "3fff\t3ffe",
        'case.tsv:6: expected "1 on 0 0 0 1000 80ff 5fc8 3fff 3ffe 0", got',
      },
      {
        "7278f0ee",
        "7278f0ef",
        'case.tsv:9: expected "60 pcm 44100 7278f0ef", got "60 pcm 44100 7278f0ee"',
      },
      { "70\tpcm.*", "", "expected no more rows" },
      { "\n$", "\n71\toff\t3", "got no more rows" },
    }) do
      local status, text = check(tostring, replace(case[1], case[2]))
      assert.equal(1, status)
      support.contains(text, case[3])
    end
  end)

  it("names a bad line", function()
    for line, message in pairs({
      ["SsNothing 1"] = 'case.calls:9: libsnd has no call named "SsNothing"',
      ["render 5"] = "no call named",
      ["tick many"] = '"many" is not a number',
      ["tick 99999999"] = "at most",
      ["SsSeqOpen @absent.seq 0"] = "absent.seq",
      ["SsSeqStop"] = "case.calls:9: ",
    }) do
      local status, text = check(replace("tick 30", line), tostring)
      assert.equal(1, status)
      support.contains(text, message)
    end
  end)

  it("reads files as people save them", function()
    local function mangle(text)
      return "\xef\xbb\xbf"
        .. text:gsub("5fc8", "5FC8"):gsub(" ", " \t"):gsub("\n", "\r\n\r\n"):sub(1, -5)
    end
    assert.equal(0, (check(mangle, mangle)))
  end)

  it("compares all but pcm on a floating-point SPU, and says so", function()
    local status, text = check(tostring, tostring, "--use", "psx_spu=psx_spu_hifi")
    assert.equal(0, status)
    support.contains(text, "every row but pcm")
    assert.equal(1, (check(tostring, replace("80ff", "80fe"), "--use", "psx_spu=psx_spu_hifi")))
  end)
end)

describe("watching a run", function()
  it("gives the rows of Sony's library, and the voices of each vsync", function()
    local machine = keyon.machine()
    local piece = {
      score = support.read(VECTORS .. "one-note.seq"),
      vh = support.read(VECTORS .. "plain.vh"),
      vb = support.read(VECTORS .. "waves.vb"),
    }
    local snd = assert(require("keyon.plugins.libsnd.score").start(machine, piece))
    local watch = require("keyon.plugins.libsnd.watch").new(machine)
    snd:run(1000)
    watch:update()
    snd:run(43100)
    support.contains(
      watch:census(),
      "\n1\ton\t0\t-\t1010\t1000\t80ff\t5fc8\t3fff\t3fff\t0\n30\toff\t0\n"
    )
    local records = assert(compare.parse(watch:trace(), "trace")).records
    assert.equal(60, #records)
    assert.same(
      { vsync = 1, active = 1, main = { 0x3fff, 0x3fff }, starts = { [0] = 0x1010 } },
      records[2]
    )
    assert.same({ 0, 1, 0 }, { records[1].active, records[30].active, records[40].active })
  end)
end)

describe("a comparison", function()
  local function trace(rows)
    return assert(compare.parse("vsync active\n" .. rows, "trace"))
  end
  local ours =
    trace("0 000000 3fff 3fff\n1 000007 3fff 3fff 1010 2020 3030\n2 000009 3fff 3fff 4040 - - 5050")

  for _, case in ipairs({
    { "converges on a covering record at another vsync", "90 3 3FFF 3FFF 1010 2020", "converged" },
    { "converges where a side gives no address", "0 9 - - - 7777", "converged" },
    { "looks on past a record with other addresses", "0 1 3fff 3fff 4040", "converged" },
    { "calls voices that never sound together drift", "0 1 - -\n1 a 3fff 3fff", "drift" },
    {
      "fails on a start address",
      "4 3 - - 1010 2028",
      "hard failure",
      "voice 1 starts at 2028, but at 2020",
    },
    {
      "fails on the main volume",
      "4 1 3fff 2000 4040",
      "hard failure",
      "main volume is 2000, but 3fff",
    },
  }) do
    it(case[1], function()
      local result = assert(compare.run(ours, trace(case[2])))
      assert.equal(case[3], result.verdict)
      support.contains(result.failures[1] or "", case[4] or "")
    end)
  end

  it("fails on silence", function()
    assert.equal("hard failure", compare.run(trace("0 0 - -"), trace("0 1 - -")).verdict)
  end)

  it("refuses what it cannot read or compare", function()
    support.contains(
      select(2, compare.parse("vsync active\n\n1 xyz", "t.tsv")),
      't.tsv:3: "xyz" is not a hex'
    )
    support.contains(
      select(2, compare.parse("hello", "t.tsv")),
      "neither a census nor a voice trace"
    )
    support.contains(select(2, compare.run(ours, trace(""))), "no records")
    support.contains(
      select(2, compare.run(ours, compare.parse("tick event", "c"))),
      "cannot be compared"
    )
  end)

  it("never reads a value from another column", function()
    local heading = "vsync\tactive\tmain_left\tmain_right\tstart0\tstart1\n"
    local wanted = { vsync = 4, active = 3, main = { 1, 2 }, starts = { [1] = 0x2020 } }
    for _, row in ipairs({ "4\t3\t1\t2\t\t2020", "4\t\t3\t\t1\t\t2\t\t-\t\t2020" }) do
      assert.same({ wanted }, compare.parse(heading .. row, "t.tsv").records)
    end
    assert.same(
      { nil, 't.tsv:1: column 3 must be "main_left", not "start0"' },
      { compare.parse("vsync active start0\n4 1 1010", "t.tsv") }
    )
  end)

  it("takes a record from a chip as it is", function()
    local machine = keyon.machine()
    local vh, vb = require("keyon.plugins.libsnd.build").bank()
    local snd = machine:add("libsnd")
    snd:SsVabTransBody(vb, snd:SsVabOpenHead(vh, 0))
    snd:SsUtKeyOnV(5, 0, 0, 0, 60, 0, 127, 127)
    snd:SsUtFlush()
    snd:run(500)
    local record = compare.snapshot(machine:device("psx_spu")).records[1]
    assert.same(
      { vsync = 0, active = 32, starts = { [5] = 0x1010 }, main = { 0x3fff, 0x3fff } },
      record
    )
  end)

  it("runs from the command line", function()
    local folder <close> = support.scratch()
    local function run(...)
      return support.keyon("run", "scripts/examples/census.lua", ...)
    end
    local census, voices = folder.path .. "/census.tsv", folder.path .. "/voices.tsv"
    assert.equal(
      0,
      run(
        "write",
        keyon.demo .. "/demo.seq",
        "--seconds",
        "3",
        "--census",
        census,
        "--trace",
        voices
      ).status
    )
    support.contains(run("compare", census, census).stdout, "23 of 23 key-ons are identical")
    support.contains(
      run("compare", voices, voices).stdout,
      "converged: of 180 reference records, 180 converged"
    )
    local ended = run("compare", voices, folder:write("other.tsv", "vsync active\n0 1 - - 70000\n"))
    assert.equal(1, ended.status)
    support.contains(ended.stdout, "hard failure")
  end)

  it("takes a Mednafen save state as the reference", function()
    local folder <close> = support.scratch()
    local voices, script = folder.path .. "/voices.tsv", "scripts/examples/census.lua"
    local state = "tests/psx_spu/fixtures/earlier.mc0"
    assert.equal(
      0,
      support.keyon("run", script, "write", state, "--seconds", "1", "--trace", voices).status
    )
    support.contains(support.keyon("run", script, "compare", voices, state).stdout, "1 converged")
    local silent = folder:write("silent.tsv", "vsync active\n0 0\n")
    support.contains(
      support.keyon("run", script, "compare", silent, state).stdout,
      "no voice ever sounds"
    )
  end)
end)
