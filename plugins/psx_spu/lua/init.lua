---@type keyon.Manifest
return {
  formats = { "keyon.plugins.psx_spu.savestate" },
  benchmarks = "keyon.plugins.psx_spu.bench",
}
