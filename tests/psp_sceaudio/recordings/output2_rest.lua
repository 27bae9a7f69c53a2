local h = require("harness")
local audio, buf, V = h.audio, h.buf, 0x7fff

local function watch_rest()
  local start = h.clock()
  repeat
    local us = h.clock() - start
    local rest = audio:sceAudioOutput2GetRestSample()
    if rest ~= 64 then
      return h.check(("Rest (after %dXXus)"):format(us // 100), rest)
    end
  until us > 10000
end

h.run(function()
  for _, api in ipairs(h.src_apis) do
    h.section(api.name)
    h.check("Reserve", api.reserve(audio, 64))
    h.check("OutputBlocking", api.output(audio, V, buf))
    h.check("Rest", audio:sceAudioOutput2GetRestSample())
    watch_rest()
    api.release(audio)
    h.check("Not reserved", audio:sceAudioOutput2GetRestSample())
  end
end)
