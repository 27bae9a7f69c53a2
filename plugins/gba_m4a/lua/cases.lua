--- Checks `.cases` files. They are parsed and run in C, which the tests on other processors share.
local keyon = require("keyon")

local cases = {}

---@type keyon.Checker
function cases.check(path)
  local functions = keyon.plugin("gba_m4a").functions
  local text, message = keyon.files.read(path)
  if not text then
    return nil, message
  end
  local name, fault = functions.cases_image(text)
  if not name then
    return nil, ("%s:%s"):format(path, fault)
  end
  local image_path = keyon.files.beside(path, name)
  if not image_path then
    return nil, ('%s: its image "%s" is missing'):format(path, name)
  end
  local image, reason = keyon.files.read(image_path)
  if not image then
    return nil, reason
  end

  local options = require("keyon.machine").overrides.set.gba_m4a or {}
  local results = {}
  for index, case in ipairs(assert(functions.run_cases(text, image, options.kernels == "baseline"))) do
    results[index] = {
      name = ("%s: %s"):format(path, case.name),
      status = case.mismatch and "failed" or "passed",
      message = case.mismatch and ("%s:%s, in case %s"):format(path, case.mismatch, case.name),
    }
  end
  return results
end

return cases
