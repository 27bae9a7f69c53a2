libsnd_include = [keyon_include, include_directories('include')]

libsnd_core_sources = files(
  'core/banks.c',
  'core/controllers.c',
  'core/direct.c',
  'core/events.c',
  'core/length.c',
  'core/libsnd.c',
  'core/pitch.c',
  'core/reverb.c',
  'core/score.c',
  'core/slides.c',
  'core/state.c',
  'core/tempo.c',
  'core/tracks.c',
  'core/vab.c',
  'core/voices.c',
  'core/volume.c',
)
libsnd_core = both_libraries(
  'keyon-libsnd',
  libsnd_core_sources,
  include_directories: libsnd_include,
  version: meson.project_version(),
  install: true,
)
install_headers('include/keyon/libsnd.h', 'include/keyon/libsnd_link.h', subdir: 'keyon')
pkgconfig.generate(libsnd_core, description: 'Sony\'s PS1 sequencer, exact to the register')
libsnd_dep = declare_dependency(link_with: libsnd_core.get_static_lib(), include_directories: libsnd_include)
meson.override_dependency('keyon-libsnd', libsnd_dep)

# media/ adds to both lists.
libsnd_plugin_sources = files('plugin/driver.c', 'plugin/entry.c', 'plugin/methods.c', 'plugin/parsers.c')
libsnd_plugin_sources += files(
  'legaia/cues.c',
  'legaia/device.c',
  'legaia/entries.c',
  'legaia/lines.c',
  'legaia/methods.c',
  'legaia/music.c',
  'legaia/script.c',
  'legaia/state.c',
  'legaia/victory.c',
)
libsnd_plugin_dependencies = [libsnd_dep]
subdir('media')

# Tests link the devices without the host.
libsnd_devices = static_library('libsnd-devices', libsnd_plugin_sources, dependencies: libsnd_plugin_dependencies, pic: true)

libsnd_plugin = shared_module(
  'libsnd',
  link_whole: libsnd_devices,
  dependencies: libsnd_plugin_dependencies,
  name_prefix: '',
  install: true,
  install_dir: plugin_home,
)

libsnd_example = files('example.c')
