local h = require("harness")
local audio = h.audio

local function sweep(name, get, other_label, get_other)
  h.section(name .. ":")
  for _, mode in ipairs({ 0, 1, 2, 3, 4, 7, 8, 256, 0x7fffffff, -1, 0 }) do
    local result = audio[name](audio, mode)
    h.marked(
      "  %d: %08x, now %08x (%s %08x)",
      mode,
      result,
      get(audio),
      other_label,
      get_other(audio)
    )
  end
end

h.run(function()
  local get_mode, get_volume_mode = audio.sceAudioRoutingGetMode, audio.sceAudioRoutingGetVolumeMode
  h.section("Initial:")
  h.check("Mode", get_mode(audio))
  h.check("Volume mode", get_volume_mode(audio))
  sweep("sceAudioRoutingSetVolumeMode", get_volume_mode, "mode", get_mode)
  sweep("sceAudioRoutingSetMode", get_mode, "volume mode", get_volume_mode)
end)
