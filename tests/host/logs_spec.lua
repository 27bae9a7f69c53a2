-- What takes and event logs keep when their device is reset or its machine is closed.
local keyon = require("keyon")
local support = require("support.init")

local TOY, LEVEL, RATE = support.build .. "/tests/host/toy.so", 0x10, 1024

describe("a take", function()
  it("has all the audio up to its machine's closing", function()
    local machine = keyon.machine()
    local take = machine:capture(machine:add(TOY))
    machine:burn(1e6)
    machine:close()
    assert.equal(RATE, take:frames())
  end)
end)

describe("an event log", function()
  it("keeps its times and its order across a reset", function()
    local machine <close> = keyon.machine()
    local toy = machine:add(TOY)
    local log = machine:events(toy)
    toy:run(RATE)
    toy:write16(LEVEL, 1)
    toy:run(RATE)
    toy:reset()
    toy:run(RATE // 2)
    toy:write16(LEVEL, 2)
    assert.same({
      { name = "write", value = 1, unit = 0, cycle = 1 << 20, time = 1e6 },
      { name = "write", value = 2, unit = 0, cycle = 1 << 19, time = 2.5e6 },
    }, log:list())
  end)
end)
