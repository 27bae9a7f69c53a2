datadir = get_option('datadir')
install_subdir('.', install_dir: datadir / 'doc/keyon', exclude_files: 'meson.build', strip_directory: true)

if meson.can_run_host_binaries()
  custom_target(
    'manual',
    input: '../scripts/manual.lua',
    output: ['keyon.1', 'keyon', '_keyon', 'keyon.fish'],
    depfile: 'keyon.d',
    command: [keyon, 'run', '@INPUT@', '@OUTDIR@'],
    install: true,
    install_dir: [
      get_option('mandir') / 'man1',
      datadir / 'bash-completion/completions',
      datadir / 'zsh/site-functions',
      datadir / 'fish/vendor_completions.d',
    ],
  )
endif
