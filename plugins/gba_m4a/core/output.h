/* The output stage, and the filters that bring its levels to the caller's rate. */
#ifndef GBA_M4A_OUTPUT_H
#define GBA_M4A_OUTPUT_H

#include "hardware.h"

/* A level counts halves of the output stage's unit, from the bias. A pair of levels travels in
 * one word as left + 65536 * right, so that one addition or multiplication serves both. */
enum { LEVEL_TO_SAMPLE_SHIFT = 5, FULL_SCALE_LEVEL = 1024 };

static inline uint32_t level_pair(int32_t left, int32_t right)
{
    return (uint32_t)left + ((uint32_t)right << 16);
}

static inline int32_t pair_left(uint32_t pair)
{
    return (int16_t)pair;
}

static inline int32_t pair_right(uint32_t pair)
{
    return (int16_t)((pair + 0x8000) >> 16);
}

/* A band-limited step is a plain one plus a ripple of STEP_TAPS frames around it. The ripples are
 * summed as integers, so their order does not matter, and neither do the ends of blocks. */
enum {
    CHUNK_FRAMES = 1024, /* the most that is made at a time */
    LANES = 8,           /* 32-bit values in a vector */
    STEP_TAPS = 32,
    STEP_PHASE_BITS = 6,
    RIPPLE_BITS = 15,
    CARRIED_FRAMES = STEP_TAPS + 2 * LANES,
};

/* Rows have LANES zeros on each side. The last row repeats the first, one frame later. */
struct ripple_table {
    float rows[(1 << STEP_PHASE_BITS) + 1][STEP_TAPS + 2 * LANES];
};

struct band {
    uint32_t ripples[SIDES][CHUNK_FRAMES + CARRIED_FRAMES];
    uint32_t jumps[CHUNK_FRAMES + CARRIED_FRAMES]; /* the plain steps, as pairs */
    uint32_t drained, stepped;                     /* the pair before and after all of `jumps` */
    int64_t dc[SIDES];
};

/* Where a block lies among the output's frames. */
struct frame_clock {
    uint64_t origin; /* frames from the first one not yet drained, in units of 2^-24 */
    uint32_t rate_hz;
};

/* The PWM's range and resolution. */
struct limits {
    int16_t bias, low, high, mask;
};

/* Frames that the hi-fi mixer has made and that are yet to be heard, indexed by frame number. */
enum { AHEAD_FRAMES = 16384 };

/* One signal on its way out: the mix, or a stem. */
struct lane {
    uint32_t cells[BLOCK_STEPS + LANES]; /* the change within each cell; zero between blocks */
    uint32_t opening, closing;           /* without cells: the pair at a block's two ends */
    struct band band;
    float ahead[SIDES][AHEAD_FRAMES];
};

struct stem {
    struct lane lane;
    int16_t rings[SIDES][RING_BYTES]; /* its share of the mix rings */
    struct queue queues[SIDES];
    keyon_sink sink;
    keyon_float_frame out[CHUNK_FRAMES];
};

#endif
