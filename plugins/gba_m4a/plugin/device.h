/* What the plugin's files share. */
#ifndef GBA_M4A_PLUGIN_DEVICE_H
#define GBA_M4A_PLUGIN_DEVICE_H

#include "keyon/gba_m4a.h"
#include "keyon/plugin.h"

struct keyon_device {
    gba_m4a *core;
    const keyon_host *host;
    gba_m4a_config config;
    gba_m4a_layout known; /* what the options say about any image */
};

/* The options that describe an image come first, in this order. */
enum option {
    OPTION_VARIANT,
    OPTION_MODE,
    OPTION_TABLE,
    OPTION_SONGS,
    OPTION_PLAYERS,
    IMAGE_OPTIONS,
    OPTION_MIXER = IMAGE_OPTIONS,
    OPTION_RATE,
    OPTION_CALLS,
    OPTION_KERNELS,
};

bool m4a_read_image_options(const char *const *options, gba_m4a_layout *known, keyon_error *error);

/* From a call's first two arguments: bytes, and an address that may be left out. */
static inline gba_m4a_image image_argument(const keyon_call *call)
{
    const keyon_argument *address = &call->arguments[1];
    return (gba_m4a_image){ call->arguments[0].bytes,
                            address->given ? (uint32_t)address->integer : GBA_M4A_ROM };
}

/* What the user should know about a scan that had to guess; empty if it did not. */
enum { DOUBTS_BYTES = 400 };
void m4a_describe_doubts(const gba_m4a_layout *layout, char text[DOUBTS_BYTES]);

/* Adds a layout's fields to the open table. */
void m4a_reply_layout(keyon_reply *reply, const gba_m4a_layout *layout);

const void *m4a_extension(const keyon_device *device, const char *name);

extern const keyon_method m4a_methods[], m4a_functions[];

#endif
