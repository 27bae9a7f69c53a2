/* What media/ adds to the plugin. */
#ifndef KEYON_MEDIA_MEDIA_H
#define KEYON_MEDIA_MEDIA_H

#include "keyon/plugin.h"

extern const keyon_class psx_xa_class, psx_sample_class;
extern const keyon_method media_disc_functions[], media_find_functions[], media_scan_functions[];

#endif
