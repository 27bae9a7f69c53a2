libsnd_include = [keyon_include, include_directories('include')]

libsnd_core = both_libraries(
  'keyon-libsnd',
  files('core/score.c', 'core/vab.c'),
  include_directories: libsnd_include,
  version: meson.project_version(),
  install: true,
)
install_headers('include/keyon/libsnd.h', subdir: 'keyon')
pkgconfig.generate(libsnd_core, description: 'Sony\'s PS1 sequencer, exact to the register')
libsnd_dep = declare_dependency(link_with: libsnd_core.get_static_lib(), include_directories: libsnd_include)
meson.override_dependency('keyon-libsnd', libsnd_dep)

# media/ adds to both lists.
libsnd_plugin_sources = files('plugin/entry.c', 'plugin/parsers.c')
libsnd_plugin_dependencies = [libsnd_dep]
if fs.exists('media/meson.build')
  subdir('media')
endif

libsnd_plugin = shared_module(
  'libsnd',
  libsnd_plugin_sources,
  dependencies: libsnd_plugin_dependencies,
  name_prefix: '',
  install: true,
  install_dir: plugin_home,
)
