# A plugin's folder builds NAME.so. Its lua/ and vectors/ folders, if any, go beside that.
fs = import('fs')

foreach name : ['psx_spu', 'psx_spu_hifi', 'libsnd', 'gba_m4a', 'psp_sceaudio']
  plugin_home = keyon_home / 'plugins' / name
  subdir(name)
  foreach part : ['lua', 'vectors']
    if with_host and fs.is_dir(name / part)
      run_command(link_folder, meson.current_source_dir() / name / part, meson.current_build_dir() / name / part, check: true)
      install_subdir(name / part, install_dir: plugin_home)
    endif
  endforeach
  if with_host and fs.is_dir(name / 'template')
    install_subdir(name / 'template', install_dir: get_option('datadir') / 'keyon')
  endif
endforeach
