#!/usr/bin/env bash
# Installs the last commit from a clone and from a `meson dist` archive, removes each source, moves
# each prefix, and uses what is left. Then builds the cores as another project's subproject.
# Each subshell sets its own PATH on purpose.
# shellcheck disable=SC2030,SC2031
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset KEYON_PLUGIN_PATH KEYON_TEST_DATA LD_LIBRARY_PATH LUA_PATH LUA_CPATH

# Prints a command's output only if it fails.
quietly() {
  "$@" >"$work/log" 2>&1 || {
    cat "$work/log"
    echo "failed: $*"
    exit 1
  } >&2
}

# expect TEXT COMMAND...    The command may fail, so long as it prints the text.
expect() {
  "${@:2}" >"$work/seen" 2>&1 || true
  grep -qF -- "$1" "$work/seen" || {
    cat "$work/seen"
    echo "expected '$1' from: ${*:2}"
    exit 1
  } >&2
}

# configure SOURCE
configure() {
  quietly meson setup "$1/build" "$1" --prefix "$work/prefix" -Dtests=false -Ddebug=false -Doptimization=1
}

# install_and_use SOURCE
install_and_use() (
  quietly meson install -C "$1/build"
  rm -rf "$1"
  local prefix="$work/moved $1"
  mv prefix "$prefix"
  mkdir "use-$1"
  cd "use-$1"
  export PATH="$prefix/bin:$PATH" LUA_CPATH="$prefix/lib/lua/5.4/?.so;;"

  local demo
  demo=$(lua5.4 -e 'print(require("keyon").demo)')
  [[ $demo == "$prefix"/* ]]
  quietly keyon render "$demo/demo.seq" --seconds 2 -o program.flac
  quietly lua5.4 -e 'local keyon = require("keyon")
    local tracks = assert(keyon.open(keyon.demo .. "/demo.seq")).tracks
    assert(keyon.render(tracks, { output = "module.wav", seconds = 2, jobs = 2 })[1].status == "rendered")'
  expect "the same for all 88200 frames" keyon diff program.flac module.wav
  quietly keyon plot program.flac -o demo.png
  quietly keyon check
  echo "$1: $(tail -n 1 "$work/log")"

  expect '\-\-shrink' cat "$prefix/share/man/man1/keyon.1"
  # shellcheck disable=SC2016
  expect --shrink bash -c '. "$0"; COMP_WORDS=(keyon diff --sh) COMP_CWORD=2; _keyon; echo "${COMPREPLY[@]}"' \
    "$prefix/share/bash-completion/completions/keyon"
  mv "$prefix" "$work/$1-prefix"
)

# run_example CORE PROGRAM
run_example() {
  case $1 in
    keyon-libsnd) quietly "$2" "$root"/plugins/libsnd/demo/demo.{seq,vab} sound.raw ;;
    keyon-gba_m4a) quietly "$2" "$root/plugins/gba_m4a/vectors/focus.gba" 1 1 sound.raw ;;
    *) quietly "$2" ;;
  esac
}

# Each installed header alone, a program that uses every core, and a plugin.
build_as_cxx() {
  local compiler standard header flags libraries strict=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)
  read -ra flags < <(pkg-config --cflags keyon)
  read -ra libraries < <(pkg-config --libs "${cores[@]}")
  printf 'device counter\nrun 3\n' >counter.trace
  for compiler in g++ clang++; do
    for standard in c++11 c++20; do
      for header in "$(pkg-config --variable includedir keyon)"/keyon/*.h; do
        quietly "$compiler" -std="$standard" "${strict[@]}" "${flags[@]}" -fsyntax-only -x c++ - \
          <<<"#include <keyon/${header##*/}>"
      done
    done
    quietly "$compiler" -std=c++11 "${strict[@]}" "${flags[@]}" "$root/tests/kit/cores.cpp" "${libraries[@]}" -o cores
    quietly ./cores
    quietly "$compiler" -std=c++17 "${strict[@]}" "${flags[@]}" -shared -fPIC -fvisibility=hidden \
      "$root/tests/kit/counter.cpp" -o counter.so
    expect "the same for all 3 frames" keyon diff counter.trace --against counter=./counter.so --use counter=./counter.so
  done
  echo "the headers, the cores and a plugin work from C++"
}

# build_against PREFIX: the template plugin both ways, and each core's example both ways.
build_against() (
  PKG_CONFIG_PATH=$(dirname "$(find "$1" -name keyon.pc)")
  export PKG_CONFIG_PATH PATH="$1/bin:$PATH"
  LD_LIBRARY_PATH=$(pkg-config --variable libdir keyon-psx_spu)
  export LD_LIBRARY_PATH
  local flags core
  cp -r "$1/share/keyon/template" mine
  read -ra flags < <(pkg-config --cflags keyon)
  quietly cc -O2 -shared -fPIC "${flags[@]}" mine/my_spu.c -o my_spu.so
  expect "Failures start in" keyon check --use psx_spu=./my_spu.so
  quietly meson setup mine/build mine
  quietly ninja -C mine/build
  expect "Failures start in" keyon check --use psx_spu=mine/build/my_spu.so

  for core in "${cores[@]}"; do
    local packages=("$core")
    [[ $core != keyon-libsnd ]] || packages+=(keyon-psx_spu)
    read -ra flags < <(pkg-config --cflags --libs "${packages[@]}")
    quietly cc "examples/$core.c" "${flags[@]}" -o shared
    run_example "$core" ./shared
    read -ra flags < <(pkg-config --static --cflags --libs "${packages[@]}")
    quietly cc -static "examples/$core.c" "${flags[@]}" -o static
    run_example "$core" ./static
  done
  echo "the template and ${#cores[@]} examples build against the installed files, and run"
  build_as_cxx
)

# No library can be found, and keyon is given no option.
build_as_subproject() {
  cp -r examples user
  mkdir user/subprojects
  tar -xf keyon-*.tar.gz -C user/subprojects
  mv user/subprojects/keyon-* user/subprojects/keyon
  {
    echo "project('user', 'c', default_options: ['buildtype=plain'])"
    echo "cores = []"
    printf "cores += dependency('%s', fallback: 'keyon')\n" "${cores[@]}"
    for core in "${cores[@]}"; do
      echo "executable('$core', '$core.c', dependencies: cores)"
    done
  } >user/meson.build
  PKG_CONFIG_LIBDIR=/nonexistent quietly meson setup user/build user
  quietly ninja -C user/build "${cores[@]}"
  for core in "${cores[@]}"; do
    run_example "$core" "user/build/$core"
  done
  echo "the cores build as a subproject"
}

quietly git clone "$root" clone
mkdir examples
cores=()
for example in clone/plugins/*/example.c; do
  cores+=("keyon-$(basename "$(dirname "$example")")")
  cp "$example" "examples/${cores[-1]}.c"
done

configure clone
quietly meson dist -C clone/build --no-tests --formats gztar
mv clone/build/meson-dist/keyon-*.tar.gz .
install_and_use clone

mkdir archive
tar -xf keyon-*.tar.gz -C archive --strip-components 1
configure archive
install_and_use archive

build_against "$work/archive-prefix"
build_as_subproject
