---@type keyon.Manifest
return {
  chip = "keyon.plugins.psx_spu.chip",
  formats = { "keyon.plugins.psx_spu.savestate" },
  benchmarks = "keyon.plugins.psx_spu.bench",
}
