/* The mixer's arithmetic. */
#ifndef KEYON_PSP_MIX_H
#define KEYON_PSP_MIX_H

#include "keyon/base.h"

struct mix_source {
    const uint8_t *samples; /* s16le, at any alignment */
    int32_t left, right;
    bool mono;
};

/* `frames` is a multiple of 64, and every source has that many. */
typedef void psp_mix_kernel(const struct mix_source *sources, uint32_t source_count, uint32_t shift,
                            keyon_frame *out, uint32_t frames);
psp_mix_kernel psp_mix_baseline, psp_mix_avx2;

#endif
