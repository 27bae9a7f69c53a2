toy_builds = {'toy': [], 'toy_future': ['-DTOY_ABI=99'], 'toy_nameless': ['-Dkeyon_entry=other_entry']}
foreach name, arguments : toy_builds
  shared_module(name, 'toy.c', name_prefix: '', c_args: arguments, include_directories: keyon_include)
endforeach
