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

psx_spu_libraries = both_libraries(
  'keyon-psx_spu',
  files('core/bus.c', 'core/gauss.c', 'core/plan.c', 'core/render.c', 'core/spu.c', 'core/state.c'),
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
psx_spu_device = static_library('psx_spu-device', files('plugin/device.c', 'plugin/probes.c'), dependencies: psx_spu_dep, pic: true)

psx_spu_plugin = shared_module(
  'psx_spu',
  'plugin/plugin.c',
  dependencies: psx_spu_dep,
  link_with: psx_spu_device,
  name_prefix: '',
  install: true,
  install_dir: plugin_home,
)
