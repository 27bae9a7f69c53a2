/* A voice in floating point: interpolation, envelope and volumes. */
#include <string.h>

#include "core/lanes.h"
#include "path.h"

typedef float four __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(sizeof(lanes))));

/* The products of the samples and the filter that lies `blend` of the way from one phase to the
 * next, summed down to four. The order of the additions is the same for any width of vector. */
static inline four convolve(const float *samples, const float *phase, float blend)
{
    enum { PARTS = SINC_TAPS / LANES };
    floats products[PARTS];
    for (size_t part = 0; part < PARTS; part++) {
        const floats near = (floats)load_lanes(phase + LANES * part);
        const floats far = (floats)load_lanes(phase + SINC_TAPS + LANES * part);
        products[part] = (floats)load_lanes(samples + LANES * part) * (near + (far - near) * blend);
    }
    const floats low = products[0] + products[PARTS / 2];
    const floats high = products[PARTS / 2 - 1] + products[PARTS - 1];
    return __builtin_shufflevector(low, low, 0, 1, 2, 3) +
           __builtin_shufflevector(high, high, LANES - 4, LANES - 3, LANES - 2, LANES - 1);
}

static inline four add_neighbours(four a, four b)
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
        const four sound =
            add_neighbours(add_neighbours(sums[0], sums[1]), add_neighbours(sums[2], sums[3]));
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
