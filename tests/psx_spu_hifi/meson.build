foreach name : ['aliasing', 'hifi']
  program = executable('psx_spu_hifi_' + name, 'test_' + name + '.c', dependencies: [psx_spu_test_support, psx_spu_hifi_dep])
  test('psx_spu_hifi ' + name, program, workdir: test_root, timeout: 120)
endforeach

test('psx_spu_hifi example', executable('psx_spu_hifi_example', psx_spu_hifi_example, dependencies: psx_spu_hifi_dep))
