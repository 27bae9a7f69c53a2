--- A timeline as a table for the terminal.
local count = require("keyon.text").count

local LONGEST_CYCLE, FEWEST_FOLDED = 12, 4

--- The shortest cycle of rows from `first` that then repeats, and how many more times it does.
---@param rows keyon.Row[]
---@param first integer
---@return integer length
---@return integer repeats
local function find_cycle(rows, first)
  for length = 1, LONGEST_CYCLE do
    local at = first + length
    while
      rows[at]
      and rows[at].text == rows[at - length].text
      and rows[at].who == rows[at - length].who
    do
      at = at + 1
    end
    local repeats = (at - first) // length - 1
    if repeats * length >= FEWEST_FOLDED then
      return length, repeats
    end
  end
  return 1, 0
end

---@param story keyon.Story
---@return string
return function(story)
  local rows, width = story.rows, #"who"
  for _, row in ipairs(rows) do
    width = math.max(width, utf8.len(row.who) or #row.who)
  end
  local lines = {}
  local function add(time, who, text)
    local padding = (" "):rep(width - (utf8.len(who) or #who))
    lines[#lines + 1] = ("%12s  %s%s  %s"):format(time, who, padding, text):gsub("%c", " ")
  end

  add("us", "who", "what")
  local first = 1
  while rows[first] do
    local length, repeats = find_cycle(rows, first)
    for at = first, first + length - 1 do
      add(("%.1f"):format(rows[at].time), rows[at].who, rows[at].text)
    end
    first = first + length * (repeats + 1)
    if repeats > 0 then
      local text = ("the last %s %s, until %.1f"):format(
        length == 1 and "row" or length .. " rows",
        count(repeats, "more time"),
        rows[first - 1].time
      )
      add("...", "", text)
    end
  end
  return table.concat(lines, "\n")
end
