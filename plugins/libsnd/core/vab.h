/* The layout of a bank's header. */
#ifndef KEYON_LIBSND_VAB_H
#define KEYON_LIBSND_VAB_H

#include "keyon/libsnd.h"

enum { VAB_HEAD_BYTES = 32, PROGRAM_BYTES = 16, TONE_BYTES = 32 };

enum program_field { PROGRAM_TONES = 0, PROGRAM_VOLUME = 1, PROGRAM_PAN = 4 };

enum tone_field {
    TONE_PRIORITY = 0,
    TONE_MODE = 1,
    TONE_VOLUME = 2,
    TONE_PAN = 3,
    TONE_CENTRE = 4,
    TONE_SHIFT = 5,
    TONE_LOWEST = 6,
    TONE_HIGHEST = 7,
    TONE_BEND_DOWN = 12,
    TONE_BEND_UP = 13,
    TONE_ADSR1 = 16,
    TONE_ADSR2 = 18,
    TONE_SAMPLE = 22,
};

static inline size_t vab_program_at(uint32_t program)
{
    return VAB_HEAD_BYTES + program * PROGRAM_BYTES;
}

/* The offset of a tone's record, or 0 if it lies outside the bank's pages. */
static inline size_t vab_tone_at(const keyon_vab *vab, uint32_t program, uint32_t tone)
{
    if (program >= vab->programs || tone >= KEYON_VAB_TONES || vab->page_of[program] >= vab->pages)
        return 0;
    return vab_program_at(vab->programs) +
           (vab->page_of[program] * KEYON_VAB_TONES + tone) * TONE_BYTES;
}

/* Decodes the record at an offset from vab_tone_at. */
keyon_vab_tone snd_read_tone(const keyon_vab *vab, size_t at);

#endif
