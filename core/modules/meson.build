# Each NAME.c becomes modules/NAME.so beside the host, with the libraries that only it needs.
modules = {
  'archive': [dependency('libarchive')],
  'flac': [dependency('flac', include_type: 'system')],
  'keyboard': [],
  'loudness': [dependency('libebur128')],
  'opus': [dependency('libopusenc', include_type: 'system')],
  'picture': [dependency('libpng', include_type: 'system')],
  'resampler': [dependency('soxr')],
  'scope': [],
  'sndfile': [dependency('sndfile')],
  'vorbis': [dependency('vorbisenc'), dependency('vorbis'), dependency('ogg')],
}
sdl = dependency('sdl2', include_type: 'system', required: false)
if sdl.found()
  modules += {'speaker': [sdl]}
endif

foreach name, libraries : modules
  shared_module(
    name,
    name + '.c',
    name_prefix: '',
    link_with: host_library,
    # Lua unloads a module with its state, and libgomp, under libsoxr, leaks when it is unloaded.
    link_args: '-Wl,-z,nodelete',
    dependencies: [host_dep, libraries],
    install: true,
    install_dir: keyon_home / 'modules',
    install_rpath: '$ORIGIN/..',
  )
endforeach
run_command(link_folder, meson.current_build_dir(), meson.project_build_root() / 'modules', check: true)
