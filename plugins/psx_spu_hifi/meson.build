psx_spu_hifi_include = [psx_spu_include, include_directories('include')]

psx_spu_hifi_kernels = []
foreach set, arguments : kernel_builds
  psx_spu_hifi_kernels += static_library(
    'psx_spu_hifi-' + set,
    files('core/mixer.c', 'core/resample.c', 'core/reverb.c'),
    c_args: arguments,
    include_directories: [psx_spu_hifi_include, psx_spu_inner_include],
    pic: true,
  )
endforeach

# It reaches past psx_spu's public header, so it holds its own copy of that library.
psx_spu_hifi_libraries = both_libraries(
  'keyon-psx_spu_hifi',
  files('core/hifi.c', 'core/sinc.c'),
  psx_spu_sources,
  include_directories: [psx_spu_hifi_include, psx_spu_inner_include],
  link_whole: psx_spu_hifi_kernels + psx_spu_kernels,
  dependencies: libm,
  version: meson.project_version(),
  install: true,
)
install_headers('include/keyon/psx_spu_hifi.h', subdir: 'keyon')
pkgconfig.generate(
  psx_spu_hifi_libraries,
  name: 'keyon-psx_spu_hifi',
  description: 'The PlayStation sound chip with a floating-point signal path',
)
psx_spu_hifi_dep = declare_dependency(
  include_directories: psx_spu_hifi_include,
  link_with: psx_spu_hifi_libraries.get_static_lib(),
  dependencies: libm,
)
meson.override_dependency('keyon-psx_spu_hifi', psx_spu_hifi_dep)

psx_spu_hifi_plugin = shared_module(
  'psx_spu_hifi',
  'plugin/plugin.c',
  psx_spu_device_sources,
  include_directories: psx_spu_inner_include,
  dependencies: psx_spu_hifi_dep,
  name_prefix: '',
  install: true,
  install_dir: plugin_home,
)

psx_spu_hifi_example = files('example.c')
