# Each target is NAME.c, with its kept inputs in corpus/NAME/. The value lists what else it needs.
fuzz_targets = {}
fuzz_targets += {'gba_m4a': [gba_m4a_traffic]}
fuzz_targets += {'libsnd': [libsnd_rig]}
fuzz_targets += {'media_files': [media_rig], 'media_players': [media_rig]}
fuzz_targets += {'psp_sceaudio': [declare_dependency(sources: psp_traffic), psp_sceaudio_dep]}
fuzz_targets += {'trace': [trace_parser]}

fuzz_targets += {'psx_spu': [psx_spu_test_support, psx_spu_hifi_dep], 'psx_spu_mednafen': [psx_spu_dep]}
if get_option('host')
  fuzz_targets += {'open': [host_dep, lua, declare_dependency(link_with: host_library)]}
endif

foreach name, needs : fuzz_targets
  if get_option('fuzz')
    executable('fuzz_' + name, name + '.c', dependencies: [cmocka, needs], link_args: '-fsanitize=fuzzer')
  else
    replay = executable('fuzz_' + name, name + '.c', 'replay.c', dependencies: [cmocka, needs])
    test('fuzz ' + name, replay, args: 'tests/fuzz/corpus' / name, workdir: test_root, timeout: 120)
  endif
endforeach
