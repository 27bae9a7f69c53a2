-- Each scenario in recordings/ must print what its test program printed on a console.
local files = require("keyon.files")
local support = require("support.init")

local FOLDER = "tests/psp_sceaudio/recordings"

describe("the PSP's hardware recording", function()
  local scenarios = {}
  for _, name in ipairs(assert(files.list(FOLDER))) do
    scenarios[#scenarios + 1] = name:match("^(%w+_%w+)%.lua$")
  end
  assert(#scenarios == 21)

  for _, name in ipairs(scenarios) do
    local recording = name:gsub("_", "/")
    it(recording, function()
      local path = support.data(("conformance/psp_sceaudio/%s.expected"):format(recording))
        or pending("needs KEYON_TEST_DATA")
      local ended = support.keyon("run", ("%s/%s.lua"):format(FOLDER, name))
      assert.are.equal("", ended.stderr)
      assert.are.equal(support.read(path), ended.stdout)
    end)
  end
end)
