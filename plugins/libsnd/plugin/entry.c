#include "parts.h"

static const keyon_class *const classes[] = {
    NULL,
};

static const keyon_method *const functions[] = {
    libsnd_parsers,
    NULL,
};

const keyon_plugin keyon_entry = { KEYON_ABI, "libsnd", classes, functions };
