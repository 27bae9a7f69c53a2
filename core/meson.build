lua = dependency('lua5.4', 'lua-5.4', 'lua54', include_type: 'system')

# The host is a Lua module, so it takes Lua's own symbols from whichever program loads it.
lua_headers = lua.partial_dependency(compile_args: true, includes: true)

host_dep = declare_dependency(
  compile_args: ['-D_GNU_SOURCE', '-DKEYON_VERSION="@0@"'.format(meson.project_version())],
  include_directories: [keyon_include, include_directories('.')],
  dependencies: [lua_headers, libm, dependency('zlib'), dependency('dl'), dependency('threads')],
)

host_sources = files(
  'audio/pcm.c',
  'audio/relay.c',
  'audio/seam.c',
  'audio/stages.c',
  'audio/stream.c',
  'device.c',
  'guest.c',
  'link.c',
  'loader.c',
  'machine.c',
  'machine_state.c',
  'port.c',
  'recorder.c',
  'replay.c',
  'scheduler.c',
  'scheduler_state.c',
  'trace.c',
  'lua/binding.c',
  'lua/call.c',
  'lua/device.c',
  'lua/file.c',
  'lua/guest.c',
  'lua/logs.c',
  'lua/machine.c',
  'lua/meter.c',
  'lua/output.c',
  'lua/plugins.c',
  'lua/recording.c',
  'lua/run.c',
  'lua/schedule.c',
  'lua/system.c',
  'lua/take.c',
  'lua/threads.c',
  'lua/trace.c',
  'lua/watch.c',
  'lua/workers.c',
)
