--- A progress bar with the time left, on standard error, if that is a terminal.
local native = require("keyon.native")
local text = require("keyon.text")

local progress = {}

local WIDTH, REDRAW_SECONDS = 30, 0.1

---@class keyon.Progress
---@field on_terminal boolean
---@field started number
---@field drawn? number when the bar that is on the screen was drawn
local Progress = {}
Progress.__index = Progress

---@param fraction number
---@param label string
function Progress:show(fraction, label)
  local now = native.wall_time()
  if not self.on_terminal or now - (self.drawn or self.started) < REDRAW_SECONDS then
    return
  end
  self.drawn = now
  local filled = math.floor(fraction * WIDTH)
  local left = fraction > 0 and text.time((now - self.started) * (1 - fraction) / fraction) or "?"
  io.stderr:write(
    ("\r[%s%s] %3d%%  %s  %s left\27[K"):format(
      ("#"):rep(filled),
      ("-"):rep(WIDTH - filled),
      math.floor(fraction * 100),
      label,
      left
    )
  )
end

--- Makes way for a line of text.
function Progress:clear()
  if self.drawn then
    io.stderr:write("\r\27[K")
  end
  self.drawn = nil
end

---@return keyon.Progress
function progress.new()
  local fields = { on_terminal = native.is_terminal(io.stderr), started = native.wall_time() }
  return setmetatable(fields, Progress)
end

return progress
