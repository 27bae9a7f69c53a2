# meson setup build && ninja -C build && keyon check --use psx_spu=build/my_spu.so
project('my_spu', 'c', default_options: ['c_std=c11', 'buildtype=release'])

shared_module(
  'my_spu',
  'my_spu.c',
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
  dependencies: dependency('keyon'),
)
