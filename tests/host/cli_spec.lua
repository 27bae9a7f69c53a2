local support = require("support.init")

local TOY = support.build .. "/tests/host/toy.so"

local function assert_ends(status, part, ended)
  assert.equal(status, ended.status, ended.stderr)
  support.contains(status == 0 and ended.stdout or ended.stderr, part)
end

local function run_script(code, ...)
  local folder <close> = support.scratch()
  return support.keyon("run", folder:write("script.lua", code), ...)
end

describe("the command line", function()
  it("gives status 2 for a wrong call", function()
    assert_ends(2, "a command is required", support.keyon())
    assert_ends(2, "unknown command 'chek'", support.keyon("chek"))
    assert_ends(2, "keyon run --help", support.keyon("run"))
    assert_ends(2, "--use takes INTERFACE=PLUGIN", support.keyon("check", "--use", "toy"))
    assert_ends(2, "--set takes DEVICE.OPTION=VALUE", support.keyon("check", "--set", "mood=fine"))
    assert_ends(
      2,
      'no plugin or device named "absent"',
      support.keyon("check", "--set", "absent.a=b")
    )
    assert_ends(2, "no benchmark is named", support.keyon("bench", "absent"))
  end)

  it("gives status 1 for a plugin that cannot serve", function()
    assert_ends(1, "./absent.so: cannot load", support.keyon("check", "--use", "toy=./absent.so"))
    assert_ends(1, "provides toy, not other", support.keyon("check", "--use", "other=" .. TOY))
  end)

  it("refuses a plugin that is cut short", function()
    local folder <close> = support.scratch()
    local path = folder:write("cut.so", support.read(TOY):sub(1, 5000))
    assert_ends(
      1,
      "cut.so: cannot load the plugin: the file is cut short",
      support.keyon("plugins", path)
    )
  end)

  it("searches LUA_PATH after its own libraries", function()
    local folder <close> = support.scratch()
    folder:write("lib/argparse.lua", "error('hidden')")
    folder:write("lib/own.lua", "print('own')")
    local script, path = folder:write("script.lua", "require('own')"), folder.path .. "/lib/?.lua"
    assert_ends(
      0,
      "own",
      support.run({ "env", "LUA_PATH=" .. path, support.build .. "/keyon", "run", script })
    )
  end)

  it("loads no code from the current folder", function()
    local folder <close> = support.scratch()
    folder:write("planted.lua", "print('planted')")
    local script = folder:write("sub/script.lua", "print((pcall(require, 'planted')))")
    local ended =
      support.run({ "env", "-C", folder.path, support.build .. "/keyon", "run", script })
    assert.equal("false\n", ended.stdout)
  end)
end)

describe("keyon bench", function()
  it("times an inexact core, and fails it", function()
    local use = "--use=psx_spu=" .. support.build .. "/tests/kit/my_spu.so"
    local ended = support.keyon("bench", "sparse", "--runs", "1", "--json", use)
    local result = require("dkjson").decode(ended.stdout)[1]
    assert.equal(1, ended.status)
    assert.equal("failed", result.status)
    assert.is_number(result.realtime)
    support.contains(result.message, "at frame")
  end)
end)

describe("keyon run", function()
  it("passes the script its arguments, options included", function()
    local code = "print(table.concat(arg, ','), ...)"
    assert.equal("a,-v\ta\t-v\n", run_script(code, "a", "--use", "toy=" .. TOY, "-v").stdout)
    assert.equal("--use\t--use\n", run_script(code, "--", "--use").stdout)
  end)

  it("lets --use and --set outrank the script", function()
    local code =
      "require('keyon').machine({ use = { toy = 'absent' } }):add('toy', { mood = 'fine' })"
    assert_ends(0, "", run_script(code, "--use", "toy=" .. TOY))
    assert_ends(
      1,
      "it is broken",
      run_script(code, "--use", "toy=" .. TOY, "--set", "toy.mood=broken")
    )
  end)

  it("reads a script as Windows editors save it", function()
    assert.equal("a\nb\n", run_script("\xef\xbb\xbf-- note\r\n\tprint([[a\r\nb]])").stdout)
  end)

  it("reports an error at the script's line", function()
    assert_ends(1, "script.lua:2: wrong", run_script("\nerror('wrong')"))
    assert_ends(1, "absent.lua", support.keyon("run", "absent.lua"))
  end)
end)

describe("KEYON_PLUGIN_PATH", function()
  local function with_path(...)
    local path = "KEYON_PLUGIN_PATH=" .. support.build .. "/tests/host"
    return support.run({ "env", path, support.build .. "/keyon", ... })
  end

  it("adds plugins, and a broken one does not hide the rest", function()
    local ended = with_path("plugins")
    support.contains(ended.stdout, "toy_driver")
    assert_ends(1, "toy_future.so: cannot load the plugin", ended)
    assert_ends(0, "`fetch(buffer: address, size)`", with_path("plugins", "toy"))
    assert_ends(0, "Extensions: none.", with_path("plugins", "toy_bare"))
    assert_ends(0, "Extensions: `keyon.bus/1`, ", with_path("plugins", "toy"))
  end)

  it("lets a driver refuse a chip by name, with what it lacks", function()
    local folder <close> = support.scratch()
    local script = folder:write("script.lua", "require('keyon').machine():add('toy_driver')")
    local message = "toy_bare cannot serve as its toy: it lacks the extension keyon.bus/1"
    assert_ends(1, message, with_path("run", script, "--use", "toy=toy_bare"))
  end)
end)
