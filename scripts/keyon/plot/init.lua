--- Draws a waveform, a spectrogram and a lane for each voice, on one time axis.
local canvases = require("keyon.plot.canvas")
local survey = require("keyon.plot.survey")
local svg = require("keyon.svg")
local text = require("keyon.text")

local plot = { WIDTH = 1200 }

local LEFT, RIGHT, TOP, BOTTOM, GAP, CAPTION = 84, 64, 26, 34, 4, 18
local WAVE_HEIGHT, SPECTRUM_HEIGHT, LANE_HEIGHT = 81, 260, 25
local LOWEST_HZ, RANGE_DB = 40, 100
local FULL_SCALE = 32768

---@class keyon.PlotOptions
---@field kind "png"|"svg"
---@field title string
---@field width? integer
---@field from? number seconds
---@field probe? string what the lanes show of each voice, in place of the stems
---@field linear? boolean spaces the frequencies evenly

--- A picture that is being drawn, from the top down.
---@class keyon.Sheet
---@field canvas keyon.Canvas
---@field data keyon.PlotData
---@field columns integer
---@field ticks { x: integer, label: string }[]
---@field y integer
local Sheet = {}
Sheet.__index = Sheet

---@param value number
---@return integer
local function round(value)
  return math.floor(value + 0.5)
end

--- The least and the most over all the lanes.
---@param lanes keyon.Lane[]
---@return number low
---@return number high
local function range_of(lanes)
  local low, high = 0, 0
  for _, lane in ipairs(lanes) do
    low, high = math.min(low, table.unpack(lane.lows)), math.max(high, table.unpack(lane.highs))
  end
  return low, high
end

---@param lanes keyon.Lane[]
---@return number peak one step at least
local function peak_of(lanes)
  local low, high = range_of(lanes)
  return math.min(math.max(-low, high, 1 / FULL_SCALE), 1e6)
end

---@param line string
function Sheet:caption(line)
  self.y = self.y + CAPTION
  self.canvas.text(LEFT, self.y - 5, line, "start", "faint")
end

--- Whatever is not 0 gets a pixel at least, so that the smallest difference shows.
---@param lane keyon.Lane
---@param height integer
---@param low number at the bottom
---@param high number at the top
---@param ink keyon.Ink
function Sheet:lane(lane, height, low, high, ink)
  local canvas, scale = self.canvas, (height - 1) / (high - low)
  local zero = self.y + round(high * scale)
  canvas.rect(LEFT, self.y, self.columns, height, "panel")
  for _, tick in ipairs(self.ticks) do
    canvas.rect(tick.x, self.y, 1, height, "grid")
  end
  canvas.rect(LEFT, zero, self.columns, 1, "grid")
  local tops, bottoms = {}, {}
  for column = 1, self.columns do
    local least, most = math.max(lane.lows[column], low), math.min(lane.highs[column], high)
    tops[column] = zero - round(most * scale)
    bottoms[column] = zero - round(least * scale) + (least == most and 0 or 1)
  end
  canvas.band(LEFT, tops, bottoms, ink)
  canvas.text(
    LEFT - 6,
    self.y + height // 2 + 4,
    text.cut(text.line(lane.label), 12),
    "end",
    "text"
  )
  self.y = self.y + height + (height > LANE_HEIGHT and GAP or 1)
end

---@param linear? boolean
---@param peak number of the waveform
function Sheet:spectrogram(linear, peak)
  local canvas, rate = self.canvas, self.data.rate
  local nyquist, edges = rate / 2, {}
  local octaves = math.log(nyquist / LOWEST_HZ, 2)
  for row = 0, SPECTRUM_HEIGHT do
    local down = row / SPECTRUM_HEIGHT
    edges[row + 1] = linear and (1 - down) / 2 or 2 ^ (-down * octaves) / 2
  end
  local top_db = 10 * math.ceil(2 * math.log(peak, 10))
  local levels = self.data.scope:spectrogram(edges, top_db - RANGE_DB, top_db, canvases.LEVELS)
  canvas.heat(LEFT, self.y, self.columns, levels)

  local marks = { 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000, 50000 }
  for index = 1, linear and #marks or 0 do
    marks[index] = index * svg.tick_step(nyquist, #marks)
  end
  for _, hz in ipairs(marks) do
    local down = linear and 1 - hz / nyquist or math.log(nyquist / hz, 2) / octaves
    if down >= 0 then
      local y = self.y + round(down * SPECTRUM_HEIGHT)
      canvas.rect(LEFT - 4, y, 4, 1, "faint")
      canvas.text(
        LEFT - 6,
        y + 4,
        hz < 1000 and ("%g Hz"):format(hz) or ("%g kHz"):format(hz / 1000),
        "end",
        "faint"
      )
    end
  end

  local key, key_x, key_width = {}, LEFT + self.columns + 8, 10
  for row = 1, SPECTRUM_HEIGHT do
    key[row] =
      string.char((SPECTRUM_HEIGHT - row) * canvases.LEVELS // SPECTRUM_HEIGHT):rep(key_width)
  end
  canvas.heat(key_x, self.y, key_width, table.concat(key))
  for db = 0, RANGE_DB, 20 do
    local y = self.y + 7 + db * (SPECTRUM_HEIGHT - 7) // RANGE_DB
    canvas.text(key_x + key_width + 4, y, tostring(top_db - db), "start", "faint")
  end
  self.y = self.y + SPECTRUM_HEIGHT + GAP
end

function Sheet:time_axis()
  for _, tick in ipairs(self.ticks) do
    self.canvas.rect(tick.x, self.y, 1, 4, "faint")
    self.canvas.text(tick.x, self.y + 15, tick.label, "middle", "text")
  end
  self.canvas.text(LEFT + self.columns // 2, self.y + 28, "seconds", "middle", "faint")
end

---@param data keyon.PlotData
---@param columns integer
---@return { x: integer, label: string }[]
local function time_ticks(data, columns)
  local step, ticks = svg.tick_step(data.seconds, math.max(2, columns // 80)), {}
  local decimals = math.max(0, math.ceil(-math.log(step, 10) - 1e-9))
  for index = math.ceil(data.from / step - 1e-6), math.floor((data.from + data.seconds) / step + 1e-6) do
    ticks[#ticks + 1] = {
      x = LEFT + math.min(columns - 1, round((index * step - data.from) / data.seconds * columns)),
      label = ("%." .. decimals .. "f"):format(index * step),
    }
  end
  return ticks
end

---@param peak number
---@return string
local function scale_text(peak)
  return ("to %.6g of %d"):format(peak * FULL_SCALE, FULL_SCALE)
end

--- Differences vary too much in size to share a scale.
---@param probe? string
---@param of_difference boolean
function Sheet:voices(probe, of_difference)
  local lanes = self.data.lanes
  local low, high = range_of(lanes)
  if probe then
    self:caption(("The probe %s, from %d to %d"):format(probe, low, high))
  elseif of_difference then
    self:caption("Stems that differ, each scaled to the peak at its right")
  else
    self:caption("Stems that sound, scaled " .. scale_text(peak_of(lanes)))
  end
  for index, lane in ipairs(lanes) do
    if not probe then
      high = peak_of(of_difference and { lane } or lanes)
      low = -high
      local peak = ("%.5g"):format(peak_of({ lane }) * FULL_SCALE)
      self.canvas.text(
        LEFT + self.columns + 8,
        self.y + LANE_HEIGHT // 2 + 4,
        peak,
        "start",
        "faint"
      )
    end
    self:lane(lane, LANE_HEIGHT, low, high, index % 2 == 1 and "lane" or "other_lane")
  end
end

--- Raises an error if a source is bad.
---@param sides keyon.Source[] one, or two for the first less the second
---@param options keyon.PlotOptions
---@return string picture
---@return string[] notes
function plot.draw(sides, options)
  local width = options.width or plot.WIDTH
  local columns = width - LEFT - RIGHT
  local data = survey(sides, columns, options)
  local lanes_height = #data.lanes > 0 and CAPTION + #data.lanes * (LANE_HEIGHT + 1) or 0
  local height = TOP
    + 2 * (CAPTION + WAVE_HEIGHT + GAP)
    + SPECTRUM_HEIGHT
    + GAP
    + lanes_height
    + BOTTOM
  local canvas = canvases[options.kind](width, height)
  local sheet = setmetatable({ canvas = canvas, data = data, columns = columns, y = TOP }, Sheet)
  sheet.ticks = time_ticks(data, columns)
  canvas.rect(0, 0, width, height, "paper")
  canvas.text(LEFT, TOP - 8, text.line(options.title), "start", "text")

  local channels = {}
  for index, label in ipairs({ "left", "right" }) do
    local lows, highs = data.scope:peaks(index)
    channels[index] = { label = label, lows = lows, highs = highs }
  end
  local low, high = range_of(channels)
  local peak = peak_of(channels)
  local name = sides[2] and "Difference" or "Waveform"
  sheet:caption(
    low == high and name .. ": every sample is 0"
      or ("%s, scaled %s"):format(name, scale_text(peak))
  )
  for _, channel in ipairs(channels) do
    sheet:lane(channel, WAVE_HEIGHT, -peak, peak, sides[2] and "alarm" or "wave")
  end
  sheet:caption("Spectrogram, in dBFS")
  sheet:spectrogram(options.linear, peak)

  if #data.lanes > 0 then
    sheet:voices(options.probe, sides[2] ~= nil)
  end
  sheet:time_axis()
  return canvas.finish(), data.notes
end

return plot
