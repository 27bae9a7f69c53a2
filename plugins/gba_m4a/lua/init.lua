---@type keyon.Manifest
return {
  formats = { "keyon.plugins.gba_m4a.rom", "keyon.plugins.gba_m4a.gsf" },
  checkers = { cases = "keyon.plugins.gba_m4a.cases" },
  benchmarks = "keyon.plugins.gba_m4a.bench",
}
