local keyon = require("keyon")

local SPU = 0x1f801c00

local function play_note(spu)
  spu:poke("ram", 0x1000, "\x00\x07" .. ("\x44"):rep(7) .. ("\xcc"):rep(7))
  for _, write in ipairs({
    { 0x1aa, 0xc000 },
    { 0x180, 0x3fff },
    { 0x20, 0x3fff },
    { 0x24, 0x800 },
    { 0x26, 0x200 },
    { 0x28, 0xff },
    { 0x188, 4 },
  }) do
    spu:write16(SPU + write[1], write[2])
  end
end

for name, sample in pairs({ psx_spu = "s16", psx_spu_hifi = "f32" }) do
  describe(name, function()
    local machine, spu
    before_each(function()
      machine = keyon.machine({ use = { psx_spu = name } })
      spu = machine:add("psx_spu")
    end)

    it("describes itself", function()
      assert.equal(44100, spu:format().rate)
      assert.equal(sample, spu:format().sample)
      local stems = spu:describe().stems
      assert.same(
        { 26, "0", "reverb", "cd" },
        { #stems, stems[1].name, stems[25].name, stems[26].name }
      )
    end)

    it("shows a note in its events and probes", function()
      local events = machine:events(spu)
      spu:run(10)
      play_note(spu)
      spu:run(30)
      local event = events:list()[1]
      assert.same(
        { "key_on", 2, 7680, 0x1000, 0x800 },
        { event.name, event.unit, event.cycle, event.start, event.pitch }
      )
      assert.equal(0x7ffe, spu:probe(2, "volume_left"))
      assert.equal(0x1000, spu:probe(2, "loop"))
      assert.equal(40, spu:probe(nil, "capture_cursor"))
    end)

    it("takes the CD input and then silence", function()
      spu:feed(string.pack("<hhhh", 1, 2, 3, 4))
      spu:poke("ram", 0, ("\xff"):rep(6))
      spu:run(3)
      assert.equal(string.pack("<hhh", 1, 3, 0), spu:peek("ram", 0, 6))
    end)

    it("mutes a stem", function()
      play_note(spu)
      assert.truthy(spu:render(50):find("[^\0]"))
      spu:mute({ "2" })
      assert.falsy(spu:render(50):find("[^\0]"))
    end)

    it("plays on from a machine's state", function()
      play_note(spu)
      spu:run(123)
      local state, expected = machine:save(), spu:render(500)
      local other = keyon.machine({ use = { psx_spu = name } })
      local copy = other:add("psx_spu")
      assert(other:load(state))
      assert.equal(expected, copy:render(500))
    end)
  end)
end
