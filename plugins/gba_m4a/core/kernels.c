#include "kernels.h"

#include <string.h>

#include "support/clamp.h"

#define VECTOR __attribute__((vector_size(4 * LANES), aligned(4), may_alias))
typedef float floats VECTOR;
typedef int32_t ints VECTOR;
typedef uint32_t words VECTOR;
typedef float four_floats __attribute__((vector_size(16)));
typedef int16_t __attribute__((may_alias)) half_word;

/* ---- The 8-bit mixer ---- */

static void pick(uint16_t *restrict pairs, const int8_t *restrict data, uint32_t fraction,
                 uint32_t step, size_t n)
{
    uint64_t position = fraction;
#pragma GCC unroll 8
    for (size_t i = 0; i < n; i++, position += step)
        memcpy(&pairs[i], data + (position >> FRACTION_BITS), sizeof *pairs);
}

static void weigh(uint32_t *weights, uint32_t fraction, uint32_t step, size_t n)
{
    for (size_t i = 0; i < n; i++, fraction += step)
        weights[i] = fraction & FRACTION_MASK;
}

/* The sums wrap, so only bits 8 to 15 of each product matter. */
static void mix(int8_t *restrict right, int8_t *restrict left, const struct taps *restrict taps,
                const uint8_t *gains, size_t n)
{
    const uint16_t gain_right = gains[RIGHT], gain_left = gains[LEFT];
    for (size_t i = 0; i < n; i++) {
        const int16_t here = (int16_t)(taps->pairs[i] << 8) >> 8;
        const int16_t slope = (int16_t)(((int16_t)taps->pairs[i] >> 8) - here);
        const int32_t rise = (int32_t)(taps->weights[i] * (uint32_t)slope) >> FRACTION_BITS;
        const uint16_t sample = (uint16_t)(here + rise);
        right[i] = (int8_t)(right[i] + ((uint16_t)(sample * gain_right) >> 8));
        left[i] = (int8_t)(left[i] + ((uint16_t)(sample * gain_left) >> 8));
    }
}

static void reverb(int8_t *restrict echo, const int8_t *const taps[4], uint8_t amount, size_t n)
{
    const int8_t *a = taps[0], *b = taps[1], *c = taps[2], *d = taps[3];
    for (size_t i = 0; i < n; i++) {
        const int16_t sum = (int16_t)(a[i] + b[i] + c[i] + d[i]);
        const int16_t level = (int16_t)(sum * amount >> 9);
        echo[i] = (int8_t)(level + (level < 0));
    }
}

static void widen(keyon_frame *restrict out, const int8_t *right, const int8_t *left, size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = (keyon_frame){ (int16_t)(left[i] * 256), (int16_t)(right[i] * 256) };
}

/* ---- The output stage ---- */

static int16_t limit(int16_t value, int16_t low, int16_t high)
{
    const int16_t raised = value < low ? low : value;
    return raised > high ? high : raised;
}

static void settle(uint32_t *cells, struct limits limits, size_t n)
{
    /* The offset keeps a negative left level from borrowing from the right one. */
    uint32_t sum = 0x8000;
#pragma GCC unroll 8
    for (size_t i = 0; i < n; i++) {
        sum += cells[i];
        cells[i] = sum ^ 0x8000;
    }
    half_word *levels = (half_word *)cells;
    for (size_t i = 0; i < 2 * n; i++) {
        const int16_t width = limit((int16_t)(levels[i] + limits.bias), limits.low, limits.high);
        levels[i] = (int16_t)((width & limits.mask) - limits.bias);
    }
}

static void raw(keyon_frame *restrict out, const uint32_t *restrict cells, size_t n)
{
    const half_word *levels = (const half_word *)cells;
    half_word *samples = (half_word *)out;
    for (size_t i = 0; i < 2 * n; i++) {
        const int16_t level = limit(levels[i], -FULL_SCALE_LEVEL, FULL_SCALE_LEVEL - 1);
        samples[i] = (int16_t)(level * (1 << LEVEL_TO_SAMPLE_SHIFT));
    }
}

static size_t changes(struct step *restrict steps, const uint32_t *restrict cells, uint32_t *last,
                      unsigned shift, size_t n)
{
    const uint32_t cell_cycles = 1U << shift;
    uint32_t before = *last, time = 0;
    struct step *next = steps;
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++) {
        const uint32_t pair = (cells[i] ^ 0x8000) - 0x8000;
        time += cell_cycles;
        *next = (struct step){ time, pair - before };
        next += pair != before;
        before = pair;
    }
    *last = before;
    return (size_t)(next - steps);
}

static void add_steps(struct band *band, const struct ripple_table *table, struct frame_clock clock,
                      const struct step *steps, size_t n)
{
    enum { BLEND_BITS = 24 - STEP_PHASE_BITS };
    for (size_t i = 0; i < n; i++) {
        const uint64_t position = clock.origin + (uint64_t)steps[i].time * clock.rate_hz;
        const size_t frame = position >> 24,
                     row = position >> BLEND_BITS & ((1 << STEP_PHASE_BITS) - 1);
        const float blend =
            (float)(int32_t)(position & ((1 << BLEND_BITS) - 1)) / (1 << BLEND_BITS);
        const uint32_t change = steps[i].value;
        const uint32_t right = (uint32_t)pair_right(change), left = (uint32_t)pair_left(change);
        band->jumps[frame + STEP_TAPS / 2] += change;

        /* The row is shifted, not the sum: a load that straddles two recent stores stalls. */
        const size_t skew = frame % LANES;
        const floats *early = (const floats *)(table->rows[row] + LANES - skew);
        const floats *late = (const floats *)(table->rows[row + 1] + LANES - skew);
        words *to_right = (words *)(band->ripples[RIGHT] + frame - skew);
        words *to_left = (words *)(band->ripples[LEFT] + frame - skew);
        for (size_t v = 0; v < STEP_TAPS / LANES + 1; v++) {
            const floats blended = early[v] + (late[v] - early[v]) * blend;
            const words ripple = (words) __builtin_convertvector(blended, ints);
            to_right[v] += ripple * right;
            to_left[v] += ripple * left;
        }
    }
}

static void drain(struct band *band, void *restrict out, bool floating, unsigned dc_shift, size_t n)
{
    int32_t levels[SIDES][CHUNK_FRAMES];
    uint32_t pair = band->drained;
    int64_t dc_right = band->dc[RIGHT], dc_left = band->dc[LEFT];
    for (size_t i = 0; i < n; i++) {
        pair += band->jumps[i];
        const uint32_t right =
            band->ripples[RIGHT][i] + ((uint32_t)pair_right(pair) << RIPPLE_BITS);
        const uint32_t left = band->ripples[LEFT][i] + ((uint32_t)pair_left(pair) << RIPPLE_BITS);
        const int64_t ac_right = (int32_t)right - (dc_right >> dc_shift);
        const int64_t ac_left = (int32_t)left - (dc_left >> dc_shift);
        dc_right += ac_right;
        dc_left += ac_left;
        levels[RIGHT][i] = (int32_t)ac_right;
        levels[LEFT][i] = (int32_t)ac_left;
    }
    band->drained = pair;
    band->dc[RIGHT] = dc_right;
    band->dc[LEFT] = dc_left;

    if (floating) {
        const float scale = 1.0F / (FULL_SCALE_LEVEL << RIPPLE_BITS);
        keyon_float_frame *frames = out;
        for (size_t i = 0; i < n; i++) {
            frames[i].left = (float)levels[LEFT][i] * scale;
            frames[i].right = (float)levels[RIGHT][i] * scale;
        }
    } else {
        enum { SHIFT = RIPPLE_BITS - LEVEL_TO_SAMPLE_SHIFT };
        keyon_frame *frames = out;
        for (size_t i = 0; i < n; i++) {
            frames[i].left = saturate16(((levels[LEFT][i] >> (SHIFT - 1)) + 1) >> 1);
            frames[i].right = saturate16(((levels[RIGHT][i] >> (SHIFT - 1)) + 1) >> 1);
        }
    }
}

/* ---- The hi-fi mixer ---- */

static inline void convolve(float *restrict out, const float *restrict data, const floats *rows,
                            size_t vectors, uint64_t position, uint64_t step, size_t n)
{
    enum { BLEND_BITS = 32 - SINC_PHASE_BITS };
    for (size_t i = 0; i < n; i++, position += step) {
        const floats *samples = (const floats *)(data + (position >> 32));
        const floats *early = rows + ((uint32_t)position >> BLEND_BITS) * vectors;
        const floats *late = early + vectors;
        const float blend =
            (float)(int32_t)(position & ((1 << BLEND_BITS) - 1)) / (1 << BLEND_BITS);
        floats sum = samples[0] * (early[0] + (late[0] - early[0]) * blend);
        for (size_t v = 1; v < vectors; v++)
            sum += samples[v] * (early[v] + (late[v] - early[v]) * blend);
        const four_floats half = __builtin_shufflevector(sum, sum, 0, 1, 2, 3) +
                                 __builtin_shufflevector(sum, sum, 4, 5, 6, 7);
        const four_floats quarter = half + __builtin_shufflevector(half, half, 2, 3, 2, 3);
        out[i] = quarter[0] + quarter[1];
    }
}

static void resample(float *out, const float *data, struct sinc sinc, uint64_t position,
                     uint64_t step, size_t n)
{
    /* Most samples play below the output rate, and their filter unrolls. */
    const floats *rows = (const floats *)sinc.rows;
    if (sinc.taps == MIN_SINC_TAPS)
        convolve(out, data, rows, MIN_SINC_TAPS / LANES, position, step, n);
    else
        convolve(out, data, rows, sinc.taps / LANES, position, step, n);
}

static void add_ramped(float *restrict out, const float *restrict in, struct ramp ramp, size_t n)
{
    const float slope = (ramp.from - ramp.to) / (float)ramp.frames;
    for (int32_t i = 0; i < (int32_t)n; i++) {
        const int32_t to_go = ramp.frames > i ? ramp.frames - i : 0;
        out[i] += in[i] * (ramp.to + slope * (float)to_go);
    }
}

const struct m4a_kernels KERNEL(m4a_kernels) = {
    pick, weigh, mix, reverb, widen, settle, raw, changes, add_steps, drain, resample, add_ramped,
};
