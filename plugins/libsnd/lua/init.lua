-- What the libsnd plugin adds to the keyon library.
return {
  formats = {},
}
