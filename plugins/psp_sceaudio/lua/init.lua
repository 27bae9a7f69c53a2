---@type keyon.Manifest
return { benchmarks = "keyon.plugins.psp_sceaudio.bench" }
