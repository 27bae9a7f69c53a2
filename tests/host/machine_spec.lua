local keyon = require("keyon")
local support = require("support.init")

local TOY = support.build .. "/tests/host/toy.so"
local LEVEL, FRAME_COUNT = 0x10, 0x12

local function toy_machine()
  local machine = keyon.machine({ use = { toy = TOY, toy_driver = TOY }, quiet = true })
  return machine, machine:add("toy")
end

local function frames(...)
  return string.pack("<" .. ("h"):rep(select("#", ...)), ...)
end

-- The message must also point at the line of the call.
local function assert_raises(part, call)
  local ran, message = pcall(call)
  assert.is_false(ran)
  support.contains(message, part)
  support.contains(message, "machine_spec.lua:")
end

describe("a machine", function()
  it("applies each access after the frames that have ended", function()
    local machine, toy = toy_machine()
    local take = machine:capture(toy)
    toy:write16(LEVEL, 5)
    toy:spend(2047)
    toy:write16(LEVEL, -7)
    toy:spend(1)
    assert.equal(frames(5, 0, -7, 0), take:pcm())
    assert.equal(2, toy:read16(FRAME_COUNT))
  end)

  it("does not pass over a mistyped choice", function()
    assert_raises("provides toy, not toi", function()
      keyon.machine({ use = { toi = TOY } })
    end)
    local machine <close> = keyon.machine({ set = { toi = { mood = "fine" } }, quiet = true })
    support.contains(machine:warnings()[1], 'no plugin or device named "toi"')
  end)

  it("does not pile up when a script drops it without closing it", function()
    local alive = setmetatable({}, { __mode = "v" })
    for index = 1, 200 do
      alive[index] = keyon.machine()
      assert.is_nil(alive[index - 20])
    end
  end)

  it("converts between clocks without drift", function()
    local machine, toy = toy_machine()
    for _ = 1, 1 << 16 do
      toy:spend(16)
    end
    assert.equal(1000000, machine:now())
    machine:burn(3600e6)
    assert.equal(3601 << 20, toy:cycles())
  end)

  it("starts a device that is added later at its own time 0", function()
    local machine = toy_machine()
    machine:burn(1234)
    local late = machine:add("toy")
    assert.equal(0, late:spend(10))
    assert.equal(10, late:spend(0))
  end)

  it("runs a driver at its times, on the chip that it needs", function()
    local machine = keyon.machine({ use = { toy = TOY, toy_driver = TOY } })
    local driver = machine:add("toy_driver")
    local log = machine:record(driver, { writes_only = true })
    assert.equal(frames(0, 0):rep(10) .. frames(1, 0):rep(10) .. frames(2, 0), driver:render(21))
    assert.same({ kind = "write16", frame = 20, address = LEVEL, value = 2 }, log:take()[2])
    assert.same({}, log:take())
  end)

  it("queues an input across renders", function()
    local _, toy = toy_machine()
    toy:feed(frames(0, 1, 0, 2, 0, 3))
    assert.equal(frames(0, 1, 0, 2), toy:render(2))
    toy:feed(frames(0, 4))
    assert.equal(frames(0, 3, 0, 4, 0, 0), toy:render(3))
  end)

  it("keeps all events, or only the latest", function()
    local machine, toy = toy_machine()
    local all, latest = machine:events(toy), machine:events(toy, { keep = 2 })
    for value = 1, 1024 do
      toy:run(1)
      toy:write16(LEVEL, value)
    end
    assert.equal(1024, #all:list())
    local kept = latest:take()
    assert.equal(1023, kept[1].value)
    assert.same({ name = "write", value = 1024, unit = 0, cycle = 1 << 20, time = 1e6 }, kept[2])
    assert.same({}, latest:take())
  end)

  it("lets a device see only whole guest buffers", function()
    local machine, toy = toy_machine()
    local buffer = machine:buffer("abcd")
    machine:buffer(64)
    buffer:write(1, "X")
    assert.equal("aXcd", toy:fetch(buffer, 4))
    assert.equal("cd", toy:fetch(buffer:address() + 2, 2))
    assert.same({ nil, "unmapped" }, { toy:fetch(buffer, 5) })
    assert.is_nil(toy:fetch(nil, 1))
    assert.is_nil(toy:fetch(0xffffffff, 2))
    assert_raises("pass the end", function()
      buffer:write(3, "XY")
    end)
  end)

  it("refuses all use once it is closed, and keeps its takes", function()
    local machine, toy = toy_machine()
    local take, buffer = machine:capture(toy), machine:buffer(4)
    toy:run(3)
    machine:close()
    assert.equal(3, take:frames())
    for _, call in ipairs({ { toy.spend, toy, 1 }, { toy.render, toy, 1 }, { buffer.read, buffer } }) do
      support.contains(select(2, pcall(table.unpack(call))), "closed")
    end
  end)
end)

describe("the binding", function()
  it("names a wrong argument at the caller's line", function()
    local _, toy = toy_machine()
    local foreign = toy_machine():buffer(4)
    for part, arguments in pairs({
      ["argument 1 (cycles) must be an integer, got string"] = { "spend", "1" },
      ["must be an integer, got 1.5"] = { "spend", 1.5 },
      ["must be a 32-bit integer"] = { "spend", 1 << 32 },
      ["must be an integer, got no value"] = { "spend" },
      ["spend takes 1 argument, got 2"] = { "spend", 1, 2 },
      ["spend: time cannot run backwards"] = { "spend", -1 },
      ["a buffer of this machine"] = { "fetch", foreign, 1 },
      ['pass the end of "ram"'] = { "peek", "ram", 15, 2 },
      ["toy lacks the extension keyon.probes/1"] = { "probe" },
    }) do
      assert_raises(part, function()
        toy[arguments[1]](toy, table.unpack(arguments, 2))
      end)
    end
    assert_raises("call it as device:spend(...)", function()
      toy.spend(1)
    end)
  end)

  it("builds nested results, from a string or a file", function()
    local survey = keyon.plugin(TOY).functions.survey
    local expected = { { tail = "c", list = { { nested = true }, 0.5 } }, 3 }
    local folder <close> = support.scratch()
    assert.same(expected, { survey("abc") })
    assert.same(expected, { survey(assert(keyon.files.open(folder:write("file", "abc")))) })
  end)

  it("keeps bytes alive for a device that borrows them", function()
    local _, toy = toy_machine()
    toy:keep(("kept"):rep(100))
    toy:keep(("kept"):rep(100))
    collectgarbage()
    assert.equal(("kept"):rep(100), toy:keep())
  end)
end)

describe("choosing a plugin", function()
  for part, choice in pairs({
    ["toy_future.so: cannot load the plugin: it was built for version 99"] = {
      TOY:gsub("toy%.", "toy_future."),
    },
    ["it lacks the symbol keyon_entry"] = { TOY:gsub("toy%.", "toy_nameless.") },
    ["./absent.so: cannot load the plugin: cannot open"] = { "absent.so" },
    ['there is no plugin or device named "absent"'] = { "absent" },
    ['toy has no option "colour"; its options are mood'] = { TOY, options = { colour = 1 } },
    ['toy.mood cannot be "odd"; it takes fine, broken'] = { TOY, options = { mood = "odd" } },
    ["cannot create toy: it is broken"] = { TOY, options = { mood = "broken" } },
  }) do
    it("says " .. part, function()
      assert_raises(part, function()
        keyon.machine():add(choice[1], choice.options)
      end)
    end)
  end
end)

describe("a machine's state", function()
  local function running()
    local machine, toy = toy_machine()
    machine:add("toy_driver")
    return machine, toy
  end

  local function saved()
    local machine, toy = running()
    machine:buffer("guest")
    toy:poke("ram", 3, "ram")
    toy:feed(frames(0, 9):rep(100))
    machine:burn(54321)
    return machine:save(), machine, toy
  end

  it("carries the clock, the devices, their input and guest memory to a new machine", function()
    local state, first, first_toy = saved()
    local machine, toy = running()
    local buffer = machine:buffer(5)
    assert.is_true(machine:load(state))
    assert.equal(first:now(), machine:now())
    assert.equal("guest", buffer:read())
    assert.equal("ram", toy:peek("ram", 3, 3))
    assert.equal(first_toy:render(500), toy:render(500))
  end)

  it("loads as version 1 stored it", function()
    local machine, toy = running()
    local buffer = machine:buffer(5)
    assert.is_true(machine:load(support.read("tests/host/version1.state")))
    assert.equal(54321, machine:now())
    assert.equal("guest", buffer:read())
    assert.equal("ram", toy:peek("ram", 3, 3))
    local _, _, first_toy = saved()
    assert.equal(first_toy:render(100), toy:render(100))
    local woken_at
    machine:thread("sleeper", function()
      woken_at = machine:now()
    end)
    machine:run()
    assert.equal(1000000, woken_at)
  end)

  it("is refused whole when any byte is damaged or it is cut short", function()
    local state = saved()
    local machine = running()
    machine:burn(99999)
    local before = machine:save()
    for at = 1, #state do
      assert.is_nil(machine:load(state:sub(1, at - 1)))
      local damaged = state:sub(1, at - 1)
        .. string.char(state:byte(at) ~ 0x10)
        .. state:sub(at + 1)
      assert.is_nil(machine:load(damaged), at)
    end
    assert.equal(before, machine:save())
  end)

  it("is refused if it is from a newer version or from other devices", function()
    local state = saved()
    local machine, toy = toy_machine()
    support.contains(
      select(2, machine:load(state:sub(1, 16) .. "\2" .. state:sub(18))),
      "newer keyon"
    )
    support.contains(
      select(2, machine:load(state)),
      "the state has 2 devices, and this machine has 1"
    )
    machine:add("toy")
    support.contains(select(2, machine:load(state)), "has toy_driver where this machine has toy")
    assert.equal(0, toy:read16(LEVEL))
  end)
end)
