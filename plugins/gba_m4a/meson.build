gba_m4a_include = [keyon_include, include_directories('include')]

gba_m4a_kernels = []
foreach set, arguments : kernel_builds
  gba_m4a_kernels += static_library(
    'gba_m4a-' + set,
    'core/kernels.c',
    c_args: arguments,
    include_directories: gba_m4a_include,
    pic: true,
  )
endforeach

gba_m4a_libraries = both_libraries(
  'keyon-gba_m4a',
  files(
    'core/bus.c', 'core/commands.c', 'core/device.c', 'core/driver.c', 'core/fifo.c', 'core/hifi.c',
    'core/length.c', 'core/mixer.c', 'core/notes.c', 'core/output.c', 'core/pitch.c', 'core/player.c',
    'core/psg.c', 'core/psg_driver.c', 'core/sample.c', 'core/scan.c', 'core/state.c',
  ),
  include_directories: gba_m4a_include,
  dependencies: libm,
  link_whole: gba_m4a_kernels,
  version: meson.project_version(),
  install: true,
)
install_headers('include/keyon/gba_m4a.h', subdir: 'keyon')
pkgconfig.generate(gba_m4a_libraries, name: 'keyon-gba_m4a', description: 'The Game Boy Advance\'s MP2K sound driver')
gba_m4a_dep = declare_dependency(include_directories: gba_m4a_include, link_with: gba_m4a_libraries.get_static_lib())
meson.override_dependency('keyon-gba_m4a', gba_m4a_dep)

gba_m4a_example = files('example.c')

# The tests run `.cases` files through this too, with no host.
gba_m4a_cases_dep = declare_dependency(
  dependencies: gba_m4a_dep,
  include_directories: include_directories('plugin'),
  link_with: static_library('gba_m4a-cases', files('plugin/cases.c', 'plugin/text.c'), dependencies: gba_m4a_dep, pic: true),
)

shared_module(
  'gba_m4a',
  files('plugin/entry.c', 'plugin/extensions.c', 'plugin/functions.c', 'plugin/methods.c'),
  dependencies: gba_m4a_cases_dep,
  name_prefix: '',
  install: true,
  install_dir: plugin_home,
)
