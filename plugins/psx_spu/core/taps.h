/* Where the reverb reads and writes, and the filter on both its sides. */
#ifndef SPU_TAPS_H
#define SPU_TAPS_H

#include <stdbool.h>

#include "registers.h"

/* One channel's accesses in a step, in the order that they happen. The left's all come first. */
enum {
    TAP_SAME_SOURCE,
    TAP_SAME_LAST,
    TAP_DIFF_SOURCE,
    TAP_DIFF_LAST,
    TAP_SAME, /* written */
    TAP_DIFF, /* written */
    TAP_COMB,
    TAP_APF1_SOURCE = TAP_COMB + 4,
    TAP_APF2_SOURCE,
    TAP_APF1, /* written */
    TAP_APF2, /* written */
    CHANNEL_TAPS,
    TAPS = 2 * CHANNEL_TAPS,
    WRITE_TAPS = 8,
};

static const uint8_t write_taps[WRITE_TAPS] = {
    TAP_SAME,
    TAP_DIFF,
    TAP_APF1,
    TAP_APF2,
    CHANNEL_TAPS + TAP_SAME,
    CHANNEL_TAPS + TAP_DIFF,
    CHANNEL_TAPS + TAP_APF1,
    CHANNEL_TAPS + TAP_APF2,
};

/* The even taps of a 39-tap half-band filter, in units of 2^-15. Its centre tap is one half. */
enum { HALF_BAND_TAPS = 20 };
static const int16_t half_band[HALF_BAND_TAPS] = {
    -1,    2,     -10,  35,   -103, 266,  -616, 1332, -2960, 10246,
    10246, -2960, 1332, -616, 266,  -103, 35,   -10,  2,     -1,
};

static inline bool tap_is_written(unsigned tap)
{
    const unsigned own = tap % CHANNEL_TAPS;
    return own == TAP_SAME || own == TAP_DIFF || own >= TAP_APF1;
}

/* Each tap's distance in words from the cursor. */
static inline void tap_offsets(const uint16_t *registers, uint32_t offsets[TAPS])
{
    for (unsigned c = 0; c < 2; c++) {
        uint32_t *tap = offsets + c * CHANNEL_TAPS;
        tap[TAP_SAME_SOURCE] = word_address(registers[REVERB_SAMESRC + c]);
        tap[TAP_DIFF_SOURCE] = word_address(registers[REVERB_DIFFSRC + 1 - c]);
        tap[TAP_SAME] = word_address(registers[REVERB_SAME + c]);
        tap[TAP_DIFF] = word_address(registers[REVERB_DIFF + c]);
        tap[TAP_SAME_LAST] = tap[TAP_SAME] - 1;
        tap[TAP_DIFF_LAST] = tap[TAP_DIFF] - 1;
        tap[TAP_COMB] = word_address(registers[REVERB_COMB1 + c]);
        tap[TAP_COMB + 1] = word_address(registers[REVERB_COMB2 + c]);
        tap[TAP_COMB + 2] = word_address(registers[REVERB_COMB3 + c]);
        tap[TAP_COMB + 3] = word_address(registers[REVERB_COMB4 + c]);
        tap[TAP_APF1] = word_address(registers[REVERB_APF1 + c]);
        tap[TAP_APF2] = word_address(registers[REVERB_APF2 + c]);
        tap[TAP_APF1_SOURCE] = tap[TAP_APF1] - word_address(registers[REVERB_D1]);
        tap[TAP_APF2_SOURCE] = tap[TAP_APF2] - word_address(registers[REVERB_D2]);
    }
}

/* Each tap's address. The wrap is not a true modulo: a negative or oversized offset lands outside
 * the work area. Returns the number of steps for which all of them just count up. */
static inline uint32_t tap_addresses(const uint16_t *registers, uint32_t cursor,
                                     uint32_t addresses[TAPS])
{
    const uint32_t base = word_address(registers[RBASE]);
    uint32_t highest = cursor;
    tap_offsets(registers, addresses);
    for (unsigned tap = 0; tap < TAPS; tap++) {
        const uint32_t sum = cursor + (addresses[tap] & RAM_MASK);
        addresses[tap] = sum < RAM_WORDS ? sum : (sum + base) & RAM_MASK;
        highest = addresses[tap] > highest ? addresses[tap] : highest;
    }
    return RAM_WORDS - highest;
}

/* The cursor, which is never below the base, after some steps. */
static inline uint32_t cursor_after(const uint16_t *registers, uint32_t cursor, uint32_t steps)
{
    const uint32_t base = word_address(registers[RBASE]);
    cursor += steps;
    return cursor < RAM_WORDS ? cursor : base + (cursor - base) % (RAM_WORDS - base);
}

#endif
