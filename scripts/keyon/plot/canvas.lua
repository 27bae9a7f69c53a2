--- The few things that a plot is drawn with, for PNG and for SVG. Coordinates are whole pixels.
local font = require("keyon.plot.font")
local pictures = require("keyon.modules.picture")
local svg = require("keyon.svg")

local canvas = {}

---@alias keyon.Ink "paper"|"panel"|"grid"|"text"|"faint"|"wave"|"lane"|"other_lane"|"alarm"

---@class keyon.Canvas
---@field rect fun(x: integer, y: integer, width: integer, height: integer, ink: keyon.Ink)
--- `y` is the baseline.
---@field text fun(x: integer, y: integer, line: string, anchor: "start"|"middle"|"end", ink: keyon.Ink)
--- A column for each pair of a top and a bottom, which is below the last pixel.
---@field band fun(x: integer, tops: integer[], bottoms: integer[], ink: keyon.Ink)
--- A byte for each pixel, below canvas.LEVELS.
---@field heat fun(x: integer, y: integer, width: integer, levels: string)
---@field finish fun(): string

local INKS = {
  { "paper", 0xffffff },
  { "panel", 0xf3f4f6 },
  { "grid", 0xd5d9e0 },
  { "text", 0x1b1f27 },
  { "faint", 0x5c6472 },
  { "wave", 0x1f5fa8 },
  { "lane", 0x1d7f68 },
  { "other_lane", 0x7a4fb0 },
  { "alarm", 0xd1352b },
}

--- The palette starts with this many levels, which get lighter evenly from black to pale yellow.
canvas.LEVELS = 240
local HEAT = { 0x000006, 0x2a0f5e, 0x7a2070, 0xc8424e, 0xf58a22, 0xfcf6b0 }

---@type table<string, integer>, table<string, string>, string[]
local index_of, css_of, colours = {}, {}, {}
for level = 0, canvas.LEVELS - 1 do
  local place = level / canvas.LEVELS * (#HEAT - 1)
  local from, to, share = HEAT[place // 1 + 1], HEAT[place // 1 + 2], place % 1
  for shift = 16, 0, -8 do
    local mixed = (from >> shift & 0xff) * (1 - share) + (to >> shift & 0xff) * share
    colours[#colours + 1] = string.char(math.floor(mixed))
  end
end
for position, ink in ipairs(INKS) do
  index_of[ink[1]], css_of[ink[1]] = canvas.LEVELS + position - 1, ("#%06x"):format(ink[2])
  colours[#colours + 1] = (">I3"):pack(ink[2])
end
local PALETTE = ("c768"):pack(table.concat(colours))

local SHARE_LEFT_OF_ANCHOR = { start = 0, middle = 0.5, ["end"] = 1 }

---@param width integer
---@param height integer
---@return keyon.Canvas
function canvas.png(width, height)
  local picture = pictures.new(width, height)
  return {
    rect = function(x, y, across, down, ink)
      picture:fill(x, y, across, down, index_of[ink])
    end,
    text = function(x, y, line, anchor, ink)
      local left = x - math.floor(utf8.len(line) * font.ADVANCE * SHARE_LEFT_OF_ANCHOR[anchor])
      font.draw(line, function(across, down)
        picture:fill(left + across, y + down, 1, 1, index_of[ink])
      end)
    end,
    band = function(x, tops, bottoms, ink)
      for column, top in ipairs(tops) do
        picture:fill(x + column - 1, top, 1, bottoms[column] - top, index_of[ink])
      end
    end,
    heat = function(x, y, across, levels)
      picture:paste(x, y, across, levels)
    end,
    finish = function()
      return picture:png(PALETTE)
    end,
  }
end

local DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

---@param bytes string
---@return string
local function base64(bytes)
  local digits, padding = { DIGITS:byte(1, -1) }, -#bytes % 3
  local text = (bytes .. ("\0"):rep(padding)):gsub("...", function(three)
    local bits = (">I3"):unpack(three)
    return string.char(
      digits[(bits >> 18) + 1],
      digits[(bits >> 12 & 63) + 1],
      digits[(bits >> 6 & 63) + 1],
      digits[(bits & 63) + 1]
    )
  end)
  return text:sub(1, #text - padding) .. ("="):rep(padding)
end

--- The outline of a band: along the tops, and back along the bottoms.
---@param x integer
---@param tops integer[]
---@param bottoms integer[]
---@return string
local function outline(x, tops, bottoms)
  local moves = { ("M%d %d"):format(x, tops[1]) }
  for column = 2, #tops do
    moves[#moves + 1] = tops[column] ~= tops[column - 1]
        and ("H%dV%d"):format(x + column - 1, tops[column])
      or nil
  end
  moves[#moves + 1] = ("H%dV%d"):format(x + #tops, bottoms[#tops])
  for column = #tops - 1, 1, -1 do
    moves[#moves + 1] = bottoms[column] ~= bottoms[column + 1]
        and ("H%dV%d"):format(x + column, bottoms[column])
      or nil
  end
  return ("%sH%dZ"):format(table.concat(moves), x)
end

---@param width integer
---@param height integer
---@return keyon.Canvas
function canvas.svg(width, height)
  local picture = svg.new(width, height)
  return {
    rect = function(x, y, across, down, ink)
      picture:rect(x, y, across, down, { fill = css_of[ink] })
    end,
    text = function(x, y, line, anchor, ink)
      picture:text(x, y, line, { fill = css_of[ink], ["text-anchor"] = anchor, ["font-size"] = 10 })
    end,
    band = function(x, tops, bottoms, ink)
      picture:add("path", { d = outline(x, tops, bottoms), fill = css_of[ink] })
    end,
    heat = function(x, y, across, levels)
      local inner = pictures.new(across, #levels // across)
      inner:paste(0, 0, across, levels)
      local href = "data:image/png;base64," .. base64(inner:png(PALETTE))
      picture:add(
        "image",
        { x = x, y = y, width = across, height = #levels // across, href = href }
      )
    end,
    finish = function()
      return picture:finish()
    end,
  }
end

return canvas
