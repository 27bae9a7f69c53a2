--- Builds an SVG picture. Text and attribute values are escaped, so any string is safe to pass.
local decode = require("keyon.text").decode

local svg = {}

---@alias keyon.SvgAttributes table<string, string|number>

---@class keyon.Svg
---@field parts string[]
local Svg = {}
Svg.__index = Svg

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }

--- XML has no way to hold control characters or broken UTF-8.
---@param value string|number
---@return string
local function escaped(value)
  if type(value) == "number" then
    return (("%.2f"):format(value):gsub("%.?0+$", ""))
  end
  return (decode(value):gsub("%c", " "):gsub("\xef\xbf[\xbe\xbf]", "?"):gsub('[&<>"]', ENTITIES))
end

---@param ... keyon.SvgAttributes?
---@return string
local function listed(...)
  local words = {}
  for index = 1, select("#", ...) do
    for name, value in pairs(select(index, ...) or {}) do
      words[#words + 1] = (' %s="%s"'):format(name, escaped(value))
    end
  end
  table.sort(words)
  return table.concat(words)
end

---@param picture keyon.Svg
---@param tag string
---@param attributes string
---@param inner? string markup
local function put(picture, tag, attributes, inner)
  picture.parts[#picture.parts + 1] = inner
      and ("<%s%s>%s</%s>"):format(tag, attributes, inner, tag)
    or ("<%s%s/>"):format(tag, attributes)
end

---@param tag string
---@param attributes keyon.SvgAttributes
---@param text? string
function Svg:add(tag, attributes, text)
  put(self, tag, listed(attributes), text and escaped(text))
end

---@param x number
---@param y number
---@param width number
---@param height number
---@param style? keyon.SvgAttributes
---@param tip? string shown while the pointer is over it
function Svg:rect(x, y, width, height, style, tip)
  local place = { x = x, y = y, width = width, height = height }
  put(self, "rect", listed(place, style), tip and "<title>" .. escaped(tip) .. "</title>")
end

---@param x1 number
---@param y1 number
---@param x2 number
---@param y2 number
---@param style? keyon.SvgAttributes
function Svg:line(x1, y1, x2, y2, style)
  put(self, "line", listed({ x1 = x1, y1 = y1, x2 = x2, y2 = y2 }, style))
end

---@param x number
---@param y number of the baseline
---@param text string
---@param style? keyon.SvgAttributes
function Svg:text(x, y, text, style)
  put(self, "text", listed({ x = x, y = y }, style), escaped(text))
end

---@return string document
function Svg:finish()
  return table.concat(self.parts, "\n") .. "\n</svg>\n"
end

--- The least step of 1, 2 or 5 times a power of ten that crosses `span` in at most `most` steps.
---@param span number above 0
---@param most integer
---@return number
function svg.tick_step(span, most)
  local power = 10 ^ math.floor(math.log(span / most, 10))
  for _, factor in ipairs({ 1, 2, 5 }) do
    if span / (factor * power) <= most then
      return factor * power
    end
  end
  return 10 * power
end

---@param width number
---@param height number
---@return keyon.Svg
function svg.new(width, height)
  local root = listed({
    xmlns = "http://www.w3.org/2000/svg",
    width = width,
    height = height,
    viewBox = ("0 0 %s %s"):format(escaped(width), escaped(height)),
    ["font-family"] = "sans-serif",
    ["font-size"] = 12,
  })
  return setmetatable({ parts = { "<svg" .. root .. ">" } }, Svg)
end

return svg
