psp_emulator = files('emulator.c')
psp_traffic = files('traffic.c')

foreach name, sources : {
  'contention': psp_emulator,
  'driver': psp_emulator,
  'sound': psp_emulator,
  'state': psp_traffic,
}
  program = executable('psp_sceaudio_' + name, name + '_test.c', sources, dependencies: [cmocka, psp_sceaudio_dep, libm])
  test('psp_sceaudio ' + name, program, workdir: test_root)
endforeach

test('psp_sceaudio example', executable('psp_sceaudio_example', psp_sceaudio_example, dependencies: psp_sceaudio_dep))
