project(
  'keyon',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: [
    'c_std=c11', 'warning_level=2', 'optimization=3', 'debug=true', 'default_library=both',
    'pkgconfig.relocatable=true',
  ],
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

# Another project's subproject is just the cores, which need only libc.
with_host = get_option('host') and not meson.is_subproject()

install_subdir('core/include/keyon', install_dir: get_option('includedir'))
pkgconfig.generate(name: 'keyon', description: 'The interface for keyon plugins')
meson.override_dependency('keyon', declare_dependency(include_directories: keyon_include))

if with_host
  subdir('core')

  # These two are declared here so that they are built at the top of the build folder.
  host_library = shared_library(
    'keyon',
    host_sources,
    name_prefix: '',
    dependencies: host_dep,
    override_options: ['b_lundef=false'],
    install: true,
    install_dir: keyon_home,
  )
  subdir('core/modules')
  keyon = executable(
    'keyon',
    'core/main.c',
    link_with: host_library,
    dependencies: [host_dep, lua],
    install: true,
    install_rpath: '$ORIGIN/..' / keyon_home,
  )
  run_command(link_folder, meson.current_source_dir() / 'scripts', meson.current_build_dir() / 'scripts', check: true)
  run_command(link_folder, meson.current_source_dir() / 'plugins/libsnd/demo', meson.current_build_dir() / 'demo', check: true)
  install_subdir('scripts', install_dir: keyon_home)
  install_subdir('plugins/libsnd/demo', install_dir: keyon_home)

  # Lua looks in lib/ whatever the system's own folder for libraries is.
  install_symlink('keyon.so', install_dir: 'lib/lua/5.4', pointing_to: '../../..' / keyon_home / 'keyon.so')
endif
subdir('plugins')
if with_host
  subdir('docs')
endif
if get_option('tests') and not meson.is_subproject()
  subdir('tests')
endif
