/* The loops that run for each sample. kernels.c is built once for each instruction set. */
#ifndef GBA_M4A_KERNELS_H
#define GBA_M4A_KERNELS_H

#include "output.h"
#include "support/kernels.h"

enum { FRACTION_BITS = 23, FRACTION_MASK = (1 << FRACTION_BITS) - 1 };

/* For each output of a channel: two neighbouring samples, and how far it lies between them. */
struct taps {
    uint16_t pairs[RING_BYTES];
    uint32_t weights[RING_BYTES];
};

enum { SINC_PHASE_BITS = 6, MIN_SINC_TAPS = 16 };

/* A windowed sinc of `taps` taps, a multiple of LANES, with 2^SINC_PHASE_BITS + 1 rows. */
struct sinc {
    const float *rows;
    size_t taps;
};

/* Gains that move from `from` to `to` over the first `frames` frames. */
struct ramp {
    float from, to;
    int32_t frames;
};

struct m4a_kernels {
    /* ---- The 8-bit mixer ---- */
    void (*pick)(uint16_t *pairs, const int8_t *data, uint32_t fraction, uint32_t step, size_t n);
    void (*weigh)(uint32_t *weights, uint32_t fraction, uint32_t step, size_t n);
    void (*mix)(int8_t *right, int8_t *left, const struct taps *taps, const uint8_t *gains,
                size_t n);
    void (*reverb)(int8_t *echo, const int8_t *const taps[4], uint8_t amount, size_t n);
    void (*widen)(keyon_frame *out, const int8_t *right, const int8_t *left, size_t n);

    /* ---- The output stage ---- */
    /* Turns changes into the levels that the PWM gives, as two int16_t in each cell. */
    void (*settle)(uint32_t *cells, struct limits limits, size_t n);
    void (*raw)(keyon_frame *out, const uint32_t *cells, size_t n);
    /* Lists the cells that differ from the one before; `last` is a pair. */
    size_t (*changes)(struct step *steps, const uint32_t *cells, uint32_t *last, unsigned shift,
                      size_t n);
    /* Each step's value is a pair, by which the signal changes. */
    void (*add_steps)(struct band *band, const struct ripple_table *table, struct frame_clock clock,
                      const struct step *steps, size_t n);
    /* Removes DC and writes keyon_frame, or keyon_float_frame. */
    void (*drain)(struct band *band, void *out, bool floating, unsigned dc_shift, size_t n);

    /* ---- The hi-fi mixer ---- */
    /* Positions are in 32.32. Output 0 takes the taps from data[position >> 32] on. */
    void (*resample)(float *out, const float *data, struct sinc sinc, uint64_t position,
                     uint64_t step, size_t n);
    void (*add_ramped)(float *out, const float *in, struct ramp ramp, size_t n);
};

extern const struct m4a_kernels m4a_kernels_baseline, m4a_kernels_avx2;

#endif
