# PS1 files and discs. Tests and fuzz targets build these sources too.
media_sources = files(
  'bodies.c', 'disc.c', 'finds.c', 'player.c', 'sample_player.c', 'scan.c', 'streams.c', 'vag.c', 'view.c', 'xa.c', 'xa_player.c',
)
media_include = include_directories('.')
libsnd_plugin_sources += media_sources
