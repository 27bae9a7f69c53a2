/* Exact conversion between clocks. Always convert a total, never a step, and nothing drifts. */
#ifndef KEYON_CLOCK_H
#define KEYON_CLOCK_H

#include <stdint.h>

/* The machine's clock. A microsecond is a whole number of ticks, and so is a frame at any of the
 * usual audio rates. It is faster than any device's, so a device's time survives a round trip. */
enum { TICKS_PER_US = 7056 };
#define TICKS_PER_SECOND (UINT64_C(1000000) * TICKS_PER_US)

/* About twenty years, which leaves room to add any two times. */
#define LAST_TICK (UINT64_C(1) << 62)

struct ratio {
    uint64_t up, down;
};

static inline struct ratio ratio_of(uint64_t up, uint64_t down)
{
    uint64_t divisor = up, rest = down;
    while (rest != 0) {
        const uint64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return (struct ratio){ up / divisor, down / divisor };
}

/* (value * up + bias) / down, or UINT64_MAX if that does not fit. */
static inline uint64_t scale(uint64_t value, uint64_t up, uint64_t down, uint64_t bias)
{
    const unsigned __int128 product = (unsigned __int128)value * up + bias;
    if (product <= UINT64_MAX)
        return down == 1 ? (uint64_t)product : (uint64_t)product / down;
    const unsigned __int128 result = product / down;
    return result < UINT64_MAX ? (uint64_t)result : UINT64_MAX;
}

/* How many whole units of the slower clock have passed at `value`. */
static inline uint64_t ratio_apply(struct ratio ratio, uint64_t value)
{
    return scale(value, ratio.up, ratio.down, 0);
}

/* The first value for which ratio_apply gives `result`. */
static inline uint64_t ratio_reach(struct ratio ratio, uint64_t result)
{
    return scale(result, ratio.down, ratio.up, ratio.up - 1);
}

#endif
