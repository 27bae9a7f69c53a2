-- Runs busted inside the keyon program, so that a sanitizer build covers the Lua tests too:
--   build/keyon run tests/specs.lua [SPEC or FOLDER ...]
package.path = "tests/?.lua;" .. package.path
if #arg == 0 then
  table.insert(arg, "tests")
end
require("busted.runner")({ standalone = false, output = "plainTerminal" })
