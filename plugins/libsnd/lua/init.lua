-- What the libsnd plugin adds to the keyon library.
---@type keyon.Manifest
return {
  formats = {},
  checkers = { calls = "keyon.plugins.libsnd.calls" },
  benchmarks = "keyon.plugins.libsnd.bench",
}
