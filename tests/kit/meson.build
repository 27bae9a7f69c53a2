trace_parser = declare_dependency(sources: files('../../core/trace.c'), include_directories: '../../core')

if get_option('host')
  shared_module(
    'faulty_spu',
    'faulty_spu.c',
    name_prefix: '',
    c_args: '-DREAL_SPU="@0@"'.format(psx_spu_plugin.full_path()),
    include_directories: keyon_include,
    dependencies: dependency('dl'),
  )
  shared_module('global_chip', 'global_chip.c', name_prefix: '', include_directories: keyon_include)
  shared_module('my_spu', '../../plugins/psx_spu/template/my_spu.c', name_prefix: '', include_directories: keyon_include)
endif
