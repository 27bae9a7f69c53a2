libsnd_rig = declare_dependency(
  sources: files('rig.c', 'traffic.c'),
  link_with: libsnd_devices,
  dependencies: [libsnd_plugin_dependencies, psx_spu_dep],
)

foreach name : ['census', 'state']
  program = executable('libsnd_' + name, name + '_test.c', dependencies: [cmocka, libsnd_rig])
  test('libsnd ' + name, program, workdir: test_root, timeout: 180)
endforeach

# score_spec.lua runs it, and compares its audio with that of the player.
executable('libsnd_example', libsnd_example, dependencies: [libsnd_dep, psx_spu_dep])
