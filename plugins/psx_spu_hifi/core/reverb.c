/* The chip's reverb network and filters, without its rounding and clipping. */
#include <math.h>
#include <string.h>

#include "path.h"

enum { MOST_STEPS = WINDOW / 2 + 1 };

struct gains {
    float in[2], alpha, wall, comb[4], a1, a2;
    bool writes;
};

/* A tail far below hearing becomes zero, before it can decay into slow subnormal numbers. */
static inline void put(const struct gains *gains, float *word, float value)
{
    const float size = fabsf(value);
    if (__builtin_expect(size > HEADROOM || size < 1e-4F, 0))
        value = size > HEADROOM ? copysignf(HEADROOM, value) : 0;
    if (gains->writes)
        *word = value;
}

/* One channel's step. `ram` is offset by the steps since `taps` were worked out. */
static inline float step_channel(const struct gains *gains, float *ram, const uint32_t *taps,
                                 float input)
{
    const float keep = 1 - gains->alpha;
    const float same = (ram[taps[TAP_SAME_SOURCE]] * gains->wall + input) * gains->alpha +
                       ram[taps[TAP_SAME_LAST]] * keep;
    const float diff = (ram[taps[TAP_DIFF_SOURCE]] * gains->wall + input) * gains->alpha +
                       ram[taps[TAP_DIFF_LAST]] * keep;
    put(gains, ram + taps[TAP_SAME], same);
    put(gains, ram + taps[TAP_DIFF], diff);
    float combs = 0;
    for (size_t comb = 0; comb < 4; comb++)
        combs += ram[taps[TAP_COMB + comb]] * gains->comb[comb];
    const float delayed1 = ram[taps[TAP_APF1_SOURCE]], delayed2 = ram[taps[TAP_APF2_SOURCE]];
    const float fed1 = combs - delayed1 * gains->a1;
    const float fed2 = delayed1 + fed1 * gains->a1 - delayed2 * gains->a2;
    put(gains, ram + taps[TAP_APF1], fed1);
    put(gains, ram + taps[TAP_APF2], fed2);
    return delayed2 + fed2 * gains->a2;
}

/* `values` holds each channel's inputs, and gets its results. */
static void run_network(float *ram, const struct spu_mixer_span *span, float *const values[2],
                        uint32_t steps)
{
    const uint16_t *registers = span->registers;
    struct gains gains = {
        .in = { gain_of(registers[REVERB_IN]), gain_of(registers[REVERB_IN + 1]) },
        .alpha = gain_of(registers[REVERB_ALPHA]),
        .wall = gain_of(registers[REVERB_WALL]),
        .a1 = gain_of(registers[REVERB_A1]),
        .a2 = gain_of(registers[REVERB_A2]),
        .writes = registers[SPUCNT] & SPUCNT_REVERB_WRITES,
    };
    for (size_t comb = 0; comb < 4; comb++)
        gains.comb[comb] = gain_of(registers[REVERB_C1 + comb]);
    uint32_t cursor = span->reverb_cursor;
    for (uint32_t done = 0; done < steps;) {
        uint32_t taps[TAPS];
        const uint32_t most = tap_addresses(registers, cursor, taps);
        const uint32_t count = steps - done < most ? steps - done : most;
        for (size_t i = 0; i < count; i++) {
            for (size_t c = 0; c < 2; c++) {
                float *value = values[c] + done + i;
                *value =
                    step_channel(&gains, ram + i, taps + c * CHANNEL_TAPS, *value * gains.in[c]);
            }
        }
        done += count;
        cursor = cursor_after(registers, cursor, count);
    }
}

/* The half-band filter's even taps, at unit gain, on the values from `oldest` on. */
static void filter(const float *restrict oldest, float *restrict out, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float sum = 0;
#pragma GCC unroll 10
        for (size_t k = 0; k < HALF_BAND_TAPS / 2; k++)
            sum += (oldest[i + k] + oldest[i + HALF_BAND_TAPS - 1 - k]) * (float)half_band[k];
        out[i] = sum * (2 * UNIT_GAIN);
    }
}

static void downsample(float *past, const float *send, const struct spu_mixer_span *span,
                       float *out)
{
    const size_t steps = (span->frames + span->odd) / 2;
    float inputs[PAST_INPUTS + WINDOW], stepped[HALF_BAND_TAPS + MOST_STEPS];
    memcpy(inputs, past, PAST_INPUTS * sizeof *past);
    memcpy(inputs + PAST_INPUTS, send, span->frames * sizeof *send);
    memcpy(past, inputs + span->frames, PAST_INPUTS * sizeof *past);
    if (steps == 0)
        return;
    const float *oldest = inputs + PAST_INPUTS + !span->odd - 2 * (HALF_BAND_TAPS - 1);
    for (size_t i = 0; i < steps + HALF_BAND_TAPS - 1; i++)
        stepped[i] = oldest[2 * i];
    filter(stepped, out, steps);
    for (size_t i = 0; i < steps; i++)
        out[i] = (out[i] + oldest[2 * i + HALF_BAND_TAPS - 1]) / 2;
}

void KERNEL(hifi_run_reverb)(struct float_reverb *reverb, const struct spu_mixer_span *span,
                             float_bus send, float_bus wet)
{
    const size_t odd = span->odd, frames = span->frames, steps = (frames + odd) / 2;
    float results[2][HALF_BAND_TAPS + MOST_STEPS], filtered[MOST_STEPS], pairs[2 * MOST_STEPS];
    float *const values[2] = { results[0] + HALF_BAND_TAPS, results[1] + HALF_BAND_TAPS };
    for (size_t c = 0; c < 2; c++) {
        memcpy(results[c], reverb->results[c], sizeof reverb->results[c]);
        downsample(reverb->inputs[c], send[c] + span->at, span, values[c]);
    }
    run_network(reverb->ram, span, values, (uint32_t)steps);
    for (size_t c = 0; c < 2; c++) {
        memcpy(reverb->results[c], results[c] + steps, sizeof reverb->results[c]);
        filter(results[c] + 1, filtered, steps);
        filtered[steps] = 0;
        const float depth = gain_of(span->registers[RVOL + c]);
        for (size_t i = 0; i <= steps; i++) {
            pairs[2 * i] = results[c][HALF_BAND_TAPS / 2 + i] * depth;
            pairs[2 * i + 1] = filtered[i] * depth;
        }
        memcpy(wet[c] + span->at, pairs + odd, frames * sizeof *pairs);
    }
}
