cmocka = declare_dependency(dependencies: dependency('cmocka'), include_directories: [keyon_include, include_directories('.')])

# Tests run from the top of the source tree.
test_root = meson.project_source_root()

foreach name : ['host', 'psx_spu', 'psx_spu_hifi', 'libsnd', 'media', 'gba_m4a', 'psp_sceaudio', 'kit', 'fuzz']
  subdir(name)
endforeach
