/* What the plugin's entry point lists. */
#ifndef KEYON_LIBSND_PARTS_H
#define KEYON_LIBSND_PARTS_H

#include "keyon/plugin.h"

extern const keyon_method libsnd_parsers[];

#endif
