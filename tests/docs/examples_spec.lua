-- Runs the manual's examples, each page's in a scratch folder: every block marked `lua`, and every
-- block marked `sh tested`. A block marked `lua fragment` need only compile.
local files = require("keyon.files")
local lfs = require("lfs")
local support = require("support.init")

local pages = { "README.md" }
for _, name in ipairs(assert(files.list("docs"))) do
  pages[#pages + 1] = files.extension(name) == "md" and "docs/" .. name or nil
end

local function run_in(folder, ...)
  local path = ("PATH=%s:%s"):format(support.build, os.getenv("PATH"))
  local ended = support.run({ "env", "-C", folder.path, path, ... })
  assert.equal(0, ended.status, ended.stdout .. ended.stderr)
end

local function anchors(path)
  local found = {}
  for heading in ("\n" .. support.read(path)):gmatch("\n#+ ([^\n]*)") do
    found[heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-")] = true
  end
  return found
end

for _, page in ipairs(pages) do
  describe(page, function()
    local text = support.read(page)
    for at, kind, code in text:gmatch("()\n```([^\n]*)\n(.-)\n```%f[\n]") do
      local name = ("the example at line %d"):format(select(2, text:sub(1, at):gsub("\n", "")) + 1)
      if kind == "lua fragment" then
        it(name .. " compiles", function()
          assert(load(code))
        end)
      elseif kind == "lua" or kind == "sh tested" then
        it(name .. " runs", function()
          local folder <close> = support.scratch()
          assert(lfs.link(support.build, folder.path .. "/build", true))
          for _, part in ipairs({ "/core", "/plugins", "/scripts" }) do
            assert(lfs.link(lfs.currentdir() .. part, folder.path .. part, true))
          end
          if kind == "lua" then
            run_in(folder, "keyon", "run", folder:write("example.lua", code))
          else
            run_in(folder, "sh", "-ec", code)
          end
        end)
      end
    end

    it("links only to files and headings that exist", function()
      local missing = {}
      for target, anchor in text:gsub("```.-```", ""):gmatch("%]%(([^)#:]*)#?([^):]*)%)") do
        local path = target == "" and page or files.join(files.folder(page), target)
        local found = files.kind(path) and (anchor == "" or anchors(path)[anchor])
        missing[#missing + 1] = not found and target .. "#" .. anchor or nil
      end
      assert.same({}, missing)
    end)
  end)
end

describe("docs/reference", function()
  for _, name in ipairs(require("keyon.plugins").names()) do
    it(("has %s as ./dev reference writes it"):format(name), function()
      local page = ("docs/reference/%s.md"):format(name)
      assert.equal(support.keyon("plugins", name).stdout, support.read(page))
    end)
  end
end)
