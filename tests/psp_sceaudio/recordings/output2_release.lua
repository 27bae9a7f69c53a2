local h = require("harness")
local audio, buf, V = h.audio, h.buf, 0x7fff

h.run(function()
  for _, api in ipairs(h.src_apis) do
    h.section(api.name)
    h.check("Reserve", api.reserve(audio, 64))
    h.check("OutputBlocking", api.output(audio, V, buf))
    h.check("Release", api.release(audio))
    for ms = 1, 2 do
      h.delay(1000)
      h.check(("Release (after %dms)"):format(ms), api.release(audio))
    end
    h.check("Release (again)", api.release(audio))
  end
end)
