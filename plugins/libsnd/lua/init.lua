-- What the libsnd plugin adds to the keyon library.
---@type keyon.Manifest
return {
  formats = { "keyon.plugins.libsnd.media.format", "keyon.plugins.libsnd.media.scan" },
  checkers = { calls = "keyon.plugins.libsnd.calls" },
  benchmarks = "keyon.plugins.libsnd.bench",
}
