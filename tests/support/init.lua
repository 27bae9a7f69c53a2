-- What the specs share: `local support = require("support.init")`.
local files = require("keyon.files")
local process = require("keyon.process")
local scratch = require("keyon.scratch")

local support = {
  build = require("keyon.native").home,
  keyon = process.keyon,
  run = process.run,
  scratch = scratch.new,
}

-- The path of someone else's data, or nil: `local path = support.data(name) or pending("no data")`.
function support.data(name)
  return (require("keyon.bench").data(name))
end

function support.read(path)
  return assert(files.read(path))
end

function support.contains(text, part)
  if not tostring(text):find(part, 1, true) then
    error(("expected to find %q in %q"):format(part, tostring(text)), 2)
  end
end

return support
