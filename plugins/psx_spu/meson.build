psx_spu_include = [keyon_include, include_directories('include')]

psx_spu_kernels = []
foreach set, arguments : kernel_builds
  psx_spu_kernels += static_library(
    'psx_spu-' + set,
    files('core/mixer.c', 'core/reverb.c', 'core/voice.c'),
    c_args: arguments,
    include_directories: psx_spu_include,
    pic: true,
  )
endforeach

psx_spu_sources = files(
  'core/bus.c',
  'core/gauss.c',
  'core/mednafen.c',
  'core/plan.c',
  'core/render.c',
  'core/spu.c',
  'core/state.c',
)

psx_spu_libraries = both_libraries(
  'keyon-psx_spu',
  psx_spu_sources,
  include_directories: psx_spu_include,
  link_whole: psx_spu_kernels,
  version: meson.project_version(),
  install: true,
)
install_headers('include/keyon/psx_spu.h', subdir: 'keyon')
pkgconfig.generate(psx_spu_libraries, name: 'keyon-psx_spu', description: 'The PlayStation sound chip')
psx_spu_dep = declare_dependency(include_directories: psx_spu_include, link_with: psx_spu_libraries.get_static_lib())
meson.override_dependency('keyon-psx_spu', psx_spu_dep)

# psx_spu_hifi builds on these too.
psx_spu_inner_include = include_directories('.')
psx_spu_device_sources = files('plugin/device.c', 'plugin/probes.c')

psx_spu_plugin = shared_module(
  'psx_spu',
  'plugin/plugin.c',
  psx_spu_device_sources,
  dependencies: psx_spu_dep,
  name_prefix: '',
  install: true,
  install_dir: plugin_home,
)

psx_spu_example = files('example.c')
