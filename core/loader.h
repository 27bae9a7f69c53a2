/* Loading a plugin's library, and refusing one that the host could not use safely. */
#ifndef KEYON_LOADER_H
#define KEYON_LOADER_H

#include "keyon/plugin.h"

/* The library stays loaded for the life of the process. The error does not repeat the path. */
const keyon_plugin *plugin_load(const char *path, keyon_error *error);

/* The folder that holds the host's own library, its scripts and its plugins. The caller frees it.
 */
char *host_home(void);

#endif
