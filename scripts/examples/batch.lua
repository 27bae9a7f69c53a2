-- Renders folders of games into a tagged library, as `keyon render INPUT -o FOLDER/` does:
--   keyon run scripts/examples/batch.lua [INPUT [FOLDER]]
local keyon = require("keyon")

local input, folder = arg[1] or keyon.demo, arg[2] or "out"
local album = assert(keyon.open(input))
local results = keyon.render(album.tracks, {
  output = folder .. "/{game}/{track:03} {title}.flac",
  on_result = function(result)
    print(result.status, result.message or result.files[1])
  end,
})

local problems = album.problems
for _, result in ipairs(results) do
  problems[#problems + 1] = result.status == "failed" and result.message or nil
end
if #problems > 0 then
  io.stderr:write(table.concat(problems, "\n"), "\n")
  os.exit(1)
end
