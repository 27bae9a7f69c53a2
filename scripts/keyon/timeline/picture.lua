--- A timeline as an SVG picture, with a lane for each thread and channel.
local svg = require("keyon.svg")

local PLOT_WIDTH, MARGIN, TOP, LANE_HEIGHT, BAR_HEIGHT, LINE_HEIGHT = 1000, 16, 64, 36, 18, 18
local LETTER_WIDTH, MOST_FAULTS = 7, 8
local INK, FAINT = "#1f2937", "#6b7280"

--- In the order of the legend. Later ones are drawn over earlier ones.
local STYLES = {
  { key = "parked", name = "parked", fill = "#dfe3ea", ink = INK },
  { key = "ready", name = "ready", fill = "#f5c451", ink = INK },
  { key = "running", name = "running", fill = "#15803d", ink = "white" },
  { key = "masked", name = "no dispatch", fill = "#6d28d9", ink = "white" },
  { key = "playing", name = "playing", fill = "#93c5fd", ink = INK },
  { key = "fault", name = "underrun", fill = "#fb923c", ink = INK },
}
local FAULT_INK = "#c2410c"
local MARKS = {
  { key = "mark", name = "event", fill = FAINT, path = "M%.1f %dh1v-7h-1z" },
  { key = "refusal", name = "refused", fill = "#dc2626", path = "M%.1f %dl-3 -7h6z" },
  { key = "fault", name = "diagnostic", fill = FAULT_INK, path = "M%.1f %dl-5 -5l5 -5l5 5z" },
}

--- Maps times to the picture.
---@class keyon.Plot
---@field picture keyon.Svg
---@field story keyon.Story
---@field left number
---@field scale number pixels for a microsecond

---@param plot keyon.Plot
---@param time number
---@return number
local function x_of(plot, time)
  return plot.left
    + (math.max(plot.story.from, math.min(plot.story.to, time)) - plot.story.from) * plot.scale
end

---@param text string
---@return number
local function text_width(text)
  return (utf8.len(text) or #text) * LETTER_WIDTH
end

--- Every span shows, however short, but the picture does not grow with those that share a pixel.
---@param plot keyon.Plot
---@param lane keyon.Lane
---@param top number
---@param style { key: string, fill: string, ink: string }
local function draw_spans(plot, lane, top, style)
  local covered = -1
  for _, span in ipairs(lane.spans) do
    local to = span.state == style.key and x_of(plot, span.to) or -1
    local from = to > covered and x_of(plot, span.from) or to
    if to > from then
      local width = to - from > 5 and to - from - 1 or math.max(to - from, 1.2)
      local tip = ("%s, %.1f to %.1f us: %s"):format(
        span.state,
        span.from,
        span.to,
        span.detail or span.label
      )
      plot.picture:rect(from, top, width, BAR_HEIGHT, { fill = style.fill }, tip)
      if text_width(span.label) + 4 < width then
        local look = { fill = style.ink, ["text-anchor"] = "middle", ["font-size"] = 11 }
        plot.picture:text(from + width / 2, top + 13, span.label, look)
      end
      covered = from + width
    end
  end
end

---@param plot keyon.Plot
---@param lane keyon.Lane
---@param top integer
---@param style { key: string, fill: string, path: string }
local function draw_marks(plot, lane, top, style)
  local drawn = {}
  for _, mark in ipairs(lane.marks) do
    local x = mark.role == style.key and x_of(plot, mark.time)
    if x and not drawn[x // 2] then
      drawn[x // 2] = true
      plot.picture:add("path", { d = style.path:format(x, top), fill = style.fill })
    end
  end
end

---@param plot keyon.Plot
---@param bottom number
local function draw_axis(plot, bottom)
  local story = plot.story
  local step = svg.tick_step(PLOT_WIDTH / plot.scale, 12)
  local unit, unit_us = "us", 1
  if step >= 1e3 then
    unit, unit_us = step >= 1e6 and "s" or "ms", step >= 1e6 and 1e6 or 1e3
  end
  for tick = math.ceil(story.from / step), math.floor(story.to / step) do
    local x = x_of(plot, tick * step)
    plot.picture:line(x, TOP - 6, x, bottom, { stroke = "#e5e7eb" })
    local label = ("%.10g %s"):format(tick * step / unit_us, unit)
    plot.picture:text(x, TOP - 12, label, { fill = FAINT, ["text-anchor"] = "middle" })
  end
end

---@param picture keyon.Svg
---@param x number
local function draw_legend(picture, x)
  for _, styles in ipairs({ STYLES, MARKS }) do
    for _, style in ipairs(styles) do
      if style.path then
        picture:add("path", { d = style.path:format(x + 8, 24), fill = style.fill })
      else
        picture:rect(x, 14, 14, 12, { fill = style.fill })
      end
      picture:text(x + 19, 24, style.name, { fill = INK })
      x = x + text_width(style.name) + 36
    end
  end
end

---@param story keyon.Story
---@return string[]
local function fault_lines(story)
  local lines, more = {}, #story.faults - MOST_FAULTS
  for index = 1, math.min(#story.faults, MOST_FAULTS) do
    lines[index] = ("%.0f us, %s"):format(story.faults[index].time, story.faults[index].text)
  end
  lines[#lines + 1] = more > 0 and ("and %d more"):format(more) or nil
  return lines
end

--- Calls are left to the table.
---@param lane keyon.Lane
---@return boolean
local function has_picture(lane)
  for _, mark in ipairs(lane.marks) do
    if mark.role ~= "call" then
      return true
    end
  end
  return #lane.spans > 0
end

---@param story keyon.Story
---@return string
return function(story)
  local left, lanes = text_width("priority 100"), {}
  for _, lane in ipairs(story.lanes) do
    lanes[#lanes + 1] = has_picture(lane) and lane or nil
    left = math.max(left, text_width(lane.name) * 1.15)
  end
  left = left + 2 * MARGIN
  local faults, bottom = fault_lines(story), TOP + #lanes * LANE_HEIGHT
  local width, height = left + PLOT_WIDTH + 2 * MARGIN, bottom + #faults * LINE_HEIGHT + MARGIN
  local picture = svg.new(width, height)
  local scale = PLOT_WIDTH / math.max(story.to - story.from, 1e-3)
  local plot = { picture = picture, story = story, left = left, scale = scale }

  picture:rect(0, 0, width, height, { fill = "white" })
  draw_legend(picture, left)
  draw_axis(plot, bottom)
  for index, lane in ipairs(lanes) do
    local edge = TOP + (index - 1) * LANE_HEIGHT
    local top = edge + 12
    if index == 1 or lane.group ~= lanes[index - 1].group then
      picture:line(MARGIN, edge, left + PLOT_WIDTH, edge, { stroke = FAINT })
    end
    picture:text(
      MARGIN,
      top + (lane.note and 6 or 13),
      lane.name,
      { fill = INK, ["font-weight"] = "bold" }
    )
    if lane.note then
      picture:text(MARGIN, top + 18, lane.note, { fill = FAINT, ["font-size"] = 10 })
    end
    for _, style in ipairs(STYLES) do
      draw_spans(plot, lane, top, style)
    end
    for _, style in ipairs(MARKS) do
      draw_marks(plot, lane, top, style)
    end
  end
  for index, line in ipairs(faults) do
    picture:text(MARGIN, bottom + index * LINE_HEIGHT, line, { fill = FAULT_INK })
  end
  return picture:finish()
end
