/* The PlayStation's sound chip with a floating-point signal path: band-limited interpolation, and
 * no rounding or clipping between stages.
 *
 * An exact chip runs inside, so a guest sees what it would see of keyon/psx_spu.h. Use that
 * header's functions on keyon_spu_hifi_chip() for everything that this one does not replace. */
#ifndef KEYON_PSX_SPU_HIFI_H
#define KEYON_PSX_SPU_HIFI_H

#include "keyon/psx_spu.h"

KEYON_BEGIN_C

typedef struct keyon_spu_hifi keyon_spu_hifi;

/* Null options are the defaults. Returns null if memory runs out. */
KEYON_EXPORT keyon_spu_hifi *keyon_spu_hifi_create(const keyon_spu_options *options);
KEYON_EXPORT void keyon_spu_hifi_destroy(keyon_spu_hifi *hifi);

/* It lives as long as `hifi`. Frames rendered through it directly are lost to this path. */
KEYON_EXPORT keyon_spu *keyon_spu_hifi_chip(keyon_spu_hifi *hifi);

/* As keyon_spu_render(). The samples may exceed 1.0. */
KEYON_EXPORT void keyon_spu_hifi_render(keyon_spu_hifi *hifi, const keyon_frame *cd,
                                        keyon_float_frame *out, size_t frames);

/* As keyon_spu_attach_stem(), but the sink gets keyon_float_frame values. */
KEYON_EXPORT void keyon_spu_hifi_attach_stem(keyon_spu_hifi *hifi, unsigned stem, keyon_sink sink);

/* As keyon_spu_save() and keyon_spu_load(), with the floating-point reverb included. */
KEYON_EXPORT size_t keyon_spu_hifi_save(keyon_spu_hifi *hifi, uint8_t *out, size_t capacity);
KEYON_EXPORT bool keyon_spu_hifi_load(keyon_spu_hifi *hifi, keyon_bytes state, keyon_error *error);

KEYON_END_C

#endif
