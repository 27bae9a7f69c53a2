psx_spu_test_support = declare_dependency(
  link_with: static_library(
    'psx_spu-test-support',
    files('model.c', 'scene.c', 'traffic.c'),
    dependencies: cmocka,
    include_directories: [psx_spu_include, psx_spu_inner_include],
  ),
  include_directories: include_directories('.'),
  dependencies: cmocka,
)

foreach name, sources : {'core': [], 'envelope': [], 'traffic': [], 'vectors': files('../../core/trace.c')}
  program = executable(
    'psx_spu_' + name,
    'test_' + name + '.c',
    sources,
    dependencies: [psx_spu_test_support, psx_spu_dep],
    include_directories: include_directories('../../core'),
  )
  test('psx_spu ' + name, program, workdir: test_root, timeout: 120)
endforeach

test('psx_spu example', executable('psx_spu_example', psx_spu_example, dependencies: psx_spu_dep))
