/* Shorthand for methods: their parameters, and the arguments of `call`. */
#ifndef KEYON_LIBSND_ARGUMENTS_H
#define KEYON_LIBSND_ARGUMENTS_H

#include "keyon/plugin.h"

// clang-format off
#define WORD(name) { #name, KEYON_WORD }
#define DATA(name) { #name, KEYON_BYTES }
// clang-format on

#define INT(index) ((int32_t)call->arguments[index].integer)
#define BYTES(index) (call->arguments[index].bytes)

#endif
