gba_m4a_traffic = declare_dependency(sources: files('traffic.c'), include_directories: '.', dependencies: gba_m4a_cases_dep)

foreach name : ['cases', 'output', 'state']
  program = executable('gba_m4a_' + name, name + '_test.c', 'rig.c', dependencies: [cmocka, gba_m4a_traffic, libm])
  test('gba_m4a ' + name, program, workdir: test_root, timeout: 300)
endforeach

test(
  'gba_m4a example',
  executable('gba_m4a_example', gba_m4a_example, dependencies: gba_m4a_dep),
  args: ['plugins/gba_m4a/vectors/focus.gba', '65', '1', meson.current_build_dir() / 'example.raw'],
  workdir: test_root,
)
