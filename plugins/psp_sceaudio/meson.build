psp_sceaudio_include = [keyon_include, include_directories('include')]

psp_sceaudio_kernels = []
foreach set, arguments : kernel_builds
  psp_sceaudio_kernels += static_library(
    'psp_sceaudio-' + set,
    'core/mix.c',
    c_args: arguments,
    include_directories: psp_sceaudio_include,
    pic: true,
  )
endforeach

psp_sceaudio_core = both_libraries(
  'keyon-psp_sceaudio',
  files(
    'core/calls.c',
    'core/channels.c',
    'core/driver.c',
    'core/input.c',
    'core/line.c',
    'core/memory.c',
    'core/mixer.c',
    'core/src.c',
    'core/state.c',
  ),
  link_whole: psp_sceaudio_kernels,
  include_directories: psp_sceaudio_include,
  version: meson.project_version(),
  install: true,
)
install_headers('include/keyon/psp_sceaudio.h', subdir: 'keyon')
pkgconfig.generate(psp_sceaudio_core, description: 'The PSP\'s audio driver')
psp_sceaudio_dep = declare_dependency(
  link_with: psp_sceaudio_core.get_static_lib(),
  include_directories: psp_sceaudio_include,
)
meson.override_dependency('keyon-psp_sceaudio', psp_sceaudio_dep)

psp_sceaudio_plugin = shared_module(
  'psp_sceaudio',
  files('plugin/bench.c', 'plugin/entry.c', 'plugin/methods.c', 'plugin/observing.c'),
  dependencies: psp_sceaudio_dep,
  name_prefix: '',
  install: true,
  install_dir: plugin_home,
)

psp_sceaudio_example = files('example.c')
