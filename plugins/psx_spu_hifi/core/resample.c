/* A voice in floating point: interpolation, envelope and volumes. */
#include <string.h>

#include "path.h"

/* The widths are fixed, so that every processor adds in the same order. */
typedef float four __attribute__((vector_size(16)));
typedef float eight __attribute__((vector_size(32)));

/* The products of the samples and the filter that lies `blend` of the way from one phase to the
 * next, summed down to four. */
static inline four convolve(const float *samples, const float *phase, float blend)
{
    eight products[2];
    for (size_t half = 0; half < 2; half++) {
        eight values, near, far;
        memcpy(&values, samples + 8 * half, sizeof values);
        memcpy(&near, phase + 8 * half, sizeof near);
        memcpy(&far, phase + SINC_TAPS + 8 * half, sizeof far);
        products[half] = values * (near + (far - near) * blend);
    }
    const eight sum = products[0] + products[1];
    return (four){ sum[0], sum[1], sum[2], sum[3] } + (four){ sum[4], sum[5], sum[6], sum[7] };
}

static inline four add_pairs(four a, four b)
{
    return __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
}

static void interpolate(keyon_spu_hifi *hifi, const struct spu_voice_span *span)
{
    enum { ONE = 1 << POSITION_BITS, BAND = ONE / BANDS_PER_UNIT, PHASE = ONE / SINC_PHASES };
    const uint32_t *positions = span->positions;
    const size_t frames = span->frames;
    const size_t samples = (positions[frames - 1] >> POSITION_BITS) + SINC_TAPS;
    const int16_t *oldest = span->samples - SINC_BEHIND;
    for (size_t i = 0; i < samples; i++)
        hifi->samples[i] = oldest[i];

    uint32_t firsts[WINDOW + GROUP], filters[WINDOW + GROUP];
    float blends[WINDOW + GROUP];
    for (size_t i = 0; i < frames; i++) {
        const int32_t excess = (int32_t)(positions[i + 1] - positions[i]) - ONE;
        const uint32_t band = (uint32_t)(excess > 0 ? excess + BAND / 2 : 0) / BAND;
        firsts[i] = positions[i] / ONE;
        filters[i] = (band * (SINC_PHASES + 1) + positions[i] % ONE / PHASE) * SINC_TAPS;
        blends[i] = (float)(int32_t)(positions[i] % PHASE) / PHASE;
    }
    memset(firsts + frames, 0, GROUP * sizeof *firsts);
    memset(filters + frames, 0, GROUP * sizeof *filters);
    memset(blends + frames, 0, GROUP * sizeof *blends);

    const float *table = (const float *)hifi->sinc;
    for (size_t i = 0; i < frames; i += 4) {
        four sums[4];
        for (size_t k = 0; k < 4; k++)
            sums[k] =
                convolve(hifi->samples + firsts[i + k], table + filters[i + k], blends[i + k]);
        const four sound = add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
        memcpy(hifi->sound + i, &sound, sizeof sound);
    }
}

static void pan(const float *restrict sound, const struct spu_voice_span *span, float_bus bus)
{
    const size_t frames = span->frames;
    for (size_t c = 0; c < 2; c++) {
        const int32_t *volume = span->volume[c];
        float *restrict sum = bus[c] + span->at;
        for (size_t i = 0; i < frames; i++)
            sum[i] += sound[i] * ((float)(span->envelope[i] * volume[i]) * (UNIT_GAIN * UNIT_GAIN));
    }
}

void KERNEL(hifi_add_voice)(void *context, const struct spu_voice_span *span)
{
    keyon_spu_hifi *hifi = context;
    if (span->noise) {
        for (size_t i = 0; i < span->frames; i++)
            hifi->sound[i] = (float)span->noise[i];
    } else {
        interpolate(hifi, span);
    }
    pan(hifi->sound, span, hifi->buses[span->sends]);
    if (hifi->sinks[span->stem].write)
        pan(hifi->sound, span, hifi->stems[span->stem]);
}
