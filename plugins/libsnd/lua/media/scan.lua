-- Any other file may be a disc image, a game's archive or a dump of memory.
local format = require("keyon.plugins.libsnd.media.format")

---@type keyon.Format
return {
  name = "ps1 scan",
  last_resort = true,
  recognise = function()
    return true
  end,
  open = format.open,
  start = format.start,
}
