/* What the plugin's entry point lists. */
#ifndef KEYON_LIBSND_PARTS_H
#define KEYON_LIBSND_PARTS_H

#include <string.h>

#include "keyon/plugin.h"

struct extension {
    const char *name;
    const void *table;
};

static inline const void *find_extension(const struct extension *list, const char *name)
{
    while (list->name && strcmp(list->name, name) != 0)
        list++;
    return list->table;
}

extern const keyon_class libsnd_class, legaia_class;
extern const keyon_method libsnd_parsers[];

#endif
