# The fuzz targets use this too.
media_rig = declare_dependency(
  link_with: static_library('media_rig', 'rig.c', media_sources, dependencies: libsnd_dep),
  dependencies: libsnd_dep,
  include_directories: [media_include, include_directories('.')],
)

test('media', executable('media_test', 'media_test.c', dependencies: [cmocka, media_rig]), workdir: test_root)
