--- Runs conformance vectors, each through the checker for its extension.
local files = require("keyon.files")
local plugins = require("keyon.plugins")
local traces = require("keyon.trace")

local check = {}

---@param path string
---@return keyon.Checker?
local function checker_for(path)
  if traces.recognise(path) then
    return traces.check
  end
  for _, manifest in ipairs(plugins.manifests()) do
    local module = (manifest.checkers or {})[files.extension(path)]
    if module then
      return require(module).check
    end
  end
end

--- Says which of a chip's vectors are run, and how to get the rest.
---@param name string
---@param chip keyon.Chip
---@param options keyon.Options
---@return string
local function note_on_vectors(name, chip, options)
  local folder = chip.vectors(options)
  local note = ("these were the vectors in %s/%s"):format(name, folder)
  for _, option in ipairs(assert(plugins.class(name)).options) do
    for value in (option.choices or ""):gmatch("[^|]+") do
      if chip.vectors(setmetatable({ [option.name] = value }, { __index = options })) ~= folder then
        note = ("%s; --set %s.%s=%s picks others"):format(note, name, option.name, value)
      end
    end
  end
  return note
end

--- The folders of vectors that ship with the plugins. Where the choices name some of those
--- plugins, it is only theirs, and of a chip's only those of the chosen model.
---@param choices? keyon.Choices
---@return string[] folders
---@return string[] notes
function check.shipped(choices)
  local all, chosen, notes = {}, {}, {}
  for _, name in ipairs(plugins.names()) do
    local folder = plugins.folder(name)
    if folder and files.kind(folder .. "/vectors") then
      all[#all + 1] = folder .. "/vectors"
      if choices and (choices.use[name] or choices.set[name]) then
        local chip, options = plugins.chip(name), choices.set[name] or {}
        chosen[#chosen + 1] = all[#all] .. (chip and "/" .. chip.vectors(options) or "")
        notes[#notes + 1] = chip and note_on_vectors(name, chip, options)
      end
    end
  end
  return #chosen > 0 and chosen or all, notes
end

local MAX_DEPTH = 32

---@param path string
---@param found string[]
---@param depth integer
local function gather(path, found, depth)
  if files.kind(path) == "folder" and depth < MAX_DEPTH then
    for _, name in ipairs(files.list(path) or {}) do
      gather(files.join(path, name), found, depth + 1)
    end
  elseif checker_for(path) then
    found[#found + 1] = path
  end
end

--- Checks a file, or every vector under a folder. Finding nothing to check is a failure.
---@param path string
---@param report fun(result: keyon.CheckResult) called for each trace or case
function check.run(path, report)
  local found = {}
  gather(path, found, 0)
  if #found == 0 then
    local reasons =
      { file = "keyon has no checker for this kind of file", folder = "it holds no vectors" }
    local reason = reasons[files.kind(path)] or "No such file or directory"
    report({ name = path, status = "failed", message = ("%s: %s"):format(path, reason) })
  end
  for _, vector in ipairs(found) do
    local ran, results, message = pcall(assert(checker_for(vector)), vector)
    if not ran then
      results, message = nil, ("%s: %s"):format(vector, results)
    end
    for _, result in ipairs(results or { { name = vector, status = "failed", message = message } }) do
      report(result)
    end
  end
end

return check
