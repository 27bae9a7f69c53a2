#include "../media/media.h"
#include "parts.h"

static const keyon_class *const classes[] = {
    &libsnd_class, &legaia_class, &psx_xa_class, &psx_sample_class, NULL,
};

static const keyon_method *const functions[] = {
    libsnd_parsers, media_disc_functions, media_find_functions, media_scan_functions, NULL,
};

const keyon_plugin keyon_entry = { KEYON_ABI, "libsnd", classes, functions };
