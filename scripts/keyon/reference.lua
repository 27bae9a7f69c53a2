--- Writes a plugin's reference page in Markdown, from its own tables.
local keyon = require("keyon")
local native = require("keyon.native")

local reference = {}

---@param heading string
---@param columns string[]
---@param items table[]
---@param row fun(item: table): string[]
---@return string
local function section(heading, columns, items, row)
  if #items == 0 then
    return ""
  end
  local lines =
    { "", heading, "", "| " .. table.concat(columns, " | ") .. " |", ("|---"):rep(#columns) .. "|" }
  for _, item in ipairs(items) do
    local cells = row(item)
    for index, text in ipairs(cells) do
      cells[index] = text:gsub("|", "\\|"):gsub("\n", " ")
    end
    lines[#lines + 1] = "| " .. table.concat(cells, " | ") .. " |"
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param method keyon.Method
---@return string[]
local function method_row(method)
  local parameters = {}
  for index, parameter in ipairs(method.parameters) do
    local suffix = parameter.type == "integer" and "" or ": " .. parameter.type
    parameters[index] = parameter.name .. (parameter.optional and "?" or "") .. suffix
  end
  return { ("`%s(%s)`"):format(method.name, table.concat(parameters, ", ")), method.doc }
end

---@param option keyon.Option
---@return string[]
local function option_row(option)
  local choices = option.choices and "`" .. option.choices:gsub("|", "`, `") .. "`" or "any"
  return {
    "`" .. option.name .. "`",
    option.default ~= "" and "`" .. option.default .. "`" or "",
    choices,
    option.doc,
  }
end

--- The name without the number that it ends in, and the description with "N" for that number.
---@param entry keyon.Named
---@return string family
---@return string doc
local function general(entry)
  local family, number = entry.name:match("^(.-)(%d*)$")
  return family, number == "" and entry.doc or (entry.doc:gsub("%f[%w]" .. number .. "%f[%W]", "N"))
end

--- Neighbours that differ only in their numbers share a row.
---@param heading string
---@param entries keyon.Named[]
---@return string
local function names_section(heading, entries)
  local rows = {}
  for _, entry in ipairs(entries) do
    local row, family, doc = rows[#rows], general(entry)
    if row and row.family == family and row.general == doc then
      row.last, row.doc = entry.name, doc
    else
      rows[#rows + 1] = { first = entry.name, doc = entry.doc, family = family, general = doc }
    end
  end
  return section("### " .. heading, { "Name", "Meaning" }, rows, function(row)
    return {
      ("`%s`%s"):format(row.first, row.last and (" to `%s`"):format(row.last) or ""),
      row.doc,
    }
  end)
end

---@param class keyon.Class
---@param name string what to add to a machine to get one
---@return string
function reference.device(class, name)
  local machine <close> = keyon.machine({ quiet = true })
  local device = machine:add(name)
  local about, needs, extensions = device:describe(), {}, {}
  for index, extension in ipairs(about.extensions) do
    extensions[index] = "`" .. extension .. "`"
  end
  for _, need in ipairs(class.needs) do
    needs[#needs + 1] = not needs[need] and (" Needs `%s`."):format(need) or nil
    needs[need] = true
  end
  return table.concat({
    ("## Device `%s`\n\n%s\n\nProvides `%s`.%s Extensions: %s.\n"):format(
      class.name,
      class.doc,
      class.provides,
      table.concat(needs),
      #extensions > 0 and table.concat(extensions, ", ") or "none"
    ),
    section("### Options", { "Option", "Default", "Values", "Meaning" }, class.options, option_row),
    section(
      "### Methods",
      { "Method", "Meaning" },
      native.describe_methods(class.handle),
      method_row
    ),
    section("### Memory", { "Region", "Bytes" }, about.memory, function(region)
      return { "`" .. region.name .. "`", tostring(region.size) }
    end),
    names_section("Probes of the device", about.probes),
    names_section(("Probes of each of the %d voices"):format(about.voices), about.voice_probes),
    section("### Events", { "Event", "Values", "Meaning" }, about.events, function(event)
      return { "`" .. event.name .. "`", table.concat(event.values, ", "), event.doc }
    end),
    names_section("Taps", about.taps),
    names_section("Stems", about.stems),
  })
end

---@param plugin keyon.Plugin
---@return string
function reference.plugin(plugin)
  local parts = {
    ("# Plugin `%s`\n\nPrinted by `keyon plugins`. A parameter with no type is an integer.\n"):format(
      plugin.name
    ),
  }
  for index, class in ipairs(plugin.classes) do
    parts[#parts + 1] = "\n" .. reference.device(class, index == 1 and plugin.path or class.name)
  end
  local heading = ('## Functions in `keyon.plugin("%s").functions`'):format(plugin.name)
  parts[#parts + 1] = section(
    heading,
    { "Function", "Meaning" },
    native.describe_functions(plugin.handle),
    method_row
  )
  return table.concat(parts)
end

return reference
