/* Loading a plugin's library, and refusing one that the host could not use safely. */
#ifndef KEYON_LOADER_H
#define KEYON_LOADER_H

#include "keyon/plugin.h"

/* The library stays loaded for the life of the process. The error does not repeat the path. */
const keyon_plugin *plugin_load(const char *path, keyon_error *error);

/* Refuses a device if a table of its extensions lacks something that the host would use. */
struct extensions;
bool extensions_check(const struct extensions *has, keyon_error *error);

/* The class for one device: the same, or if it has globals, its twin in a copy of its library that
 * no other device is using. Null on failure. Any thread may call these two. */
const keyon_class *class_borrow(const keyon_class *class, keyon_error *error);
void class_return(const keyon_class *borrowed);

/* The folder that holds the host's own library, its scripts and its plugins. The caller frees it.
 */
char *host_home(void);

#endif
