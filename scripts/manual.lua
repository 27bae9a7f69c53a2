--- Writes the man page and the shells' completions from the command line's own parser, so that
--- they cannot differ from it. The build runs: keyon run manual.lua FOLDER
local cli = require("keyon.cli")
local files = require("keyon.files")
local native = require("keyon.native")

local CLOSING = [[
.SH ENVIRONMENT
.TP
.B KEYON_PLUGIN_PATH
Folders to look for plugins in before keyon's own, with colons between them.
.TP
.B KEYON_TEST_DATA
The folder with the inputs that some benchmarks need.
.TP
.B TMPDIR
Where temporary files go.
.SH EXIT STATUS
0 for success; 1 for a failed check, a difference or a bad input; 2 for a wrong call.
.SH SEE ALSO
The manual, in share/doc/keyon under the prefix that keyon is installed in.
]]

--- A line of text that roff takes as text.
---@param text string
---@return string
local function roff(text)
  return "\\&"
    .. text:gsub("%s+", " "):gsub("[\\'-]", { ["\\"] = "\\e", ["-"] = "\\-", ["'"] = "\\(aq" })
end

---@param lines string[]
---@param parser any
local function add_elements(lines, parser)
  for _, elements in ipairs({ parser._arguments, parser._options }) do
    for _, element in ipairs(elements) do
      local label = elements == parser._arguments and element:_get_argname(1)
        or table.concat(element:_get_label_lines(), " ")
      lines[#lines + 1] = (".TP\n\\fB%s\\fR\n%s"):format(
        roff(label),
        roff(element:_get_description())
      )
    end
  end
end

---@param parser any
---@return string
local function man_page(parser)
  local lines = {
    ('.TH KEYON 1 "" "keyon %s"'):format(native.version),
    ".SH NAME\nkeyon \\- " .. parser._description:gsub("^%u", string.lower):gsub("%.$", ""),
    ".SH SYNOPSIS\n\\fBkeyon\\fR \\fICOMMAND\\fR [\\fIARGUMENT\\fR...]",
    ".SH OPTIONS",
  }
  add_elements(lines, parser)
  lines[#lines + 1] = ".SH COMMANDS"
  for _, command in ipairs(parser._commands) do
    lines[#lines + 1] = (".SS keyon %s\n%s"):format(command._name, roff(command._description))
    add_elements(lines, command)
  end
  return table.concat(lines, "\n") .. "\n" .. CLOSING
end

local folder, parser = ..., cli.parser()

-- The build runs this again when a command is added, or one of the library's files changes.
local sources = {}
for _, part in ipairs({ "", "/commands" }) do
  local path = native.real_path(native.home .. "/scripts/keyon" .. part) --[[@as string]]
  for _, name in ipairs({ ".", table.unpack(assert(files.list(path))) }) do
    sources[#sources + 1] = (path .. "/" .. name):gsub("[ #]", "\\%0")
  end
end

for name, text in pairs({
  ["keyon.1"] = man_page(parser),
  ["keyon"] = parser:get_bash_complete(),
  ["_keyon"] = parser:get_zsh_complete(),
  ["keyon.fish"] = parser:get_fish_complete(),
  ["keyon.d"] = ("%s/keyon.1: %s\n"):format(folder, table.concat(sources, " ")),
}) do
  assert(require("keyon.output").write(folder .. "/" .. name, text, true))
end
