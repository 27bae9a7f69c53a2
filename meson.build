project(
  'keyon',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'optimization=3', 'debug=true', 'default_library=both'],
)

cc = meson.get_compiler('c')
pkgconfig = import('pkgconfig')
libm = cc.find_library('m', required: false)
keyon_include = include_directories('core/include')

# Fused multiply-adds would make floating-point output depend on the processor.
add_project_arguments(
  '-fvisibility=hidden', '-ffp-contract=off',
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wno-missing-field-initializers',
  language: 'c',
)

# The compiler arguments for each build of a kernel; see core/include/support/kernels.h.
kernel_builds = {'baseline': ['-DKEYON_KERNELS=baseline']}
if host_machine.cpu_family() == 'x86_64'
  add_project_arguments('-DKEYON_HAVE_AVX2', language: 'c')
  kernel_builds += {'avx2': ['-DKEYON_KERNELS=avx2', '-mavx2', '-mbmi2']}
endif

# The host finds its scripts and plugins beside its own library, in the build folder as here.
keyon_home = get_option('libdir') / 'keyon'
link_folder = [find_program('ln', native: true), '-sfn']

install_headers('core/include/keyon/base.h', 'core/include/keyon/plugin.h', subdir: 'keyon')

if get_option('host')
  subdir('core')
endif
subdir('plugins')
if get_option('tests')
  subdir('tests')
endif
