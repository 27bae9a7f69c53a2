/* The CD input, the main volume and the stems, in floating point. */
#include <string.h>

#include "path.h"

static void clear(float_bus bus, const struct spu_mixer_span *span)
{
    for (size_t c = 0; c < 2; c++)
        memset(bus[c] + span->at, 0, span->frames * sizeof(float));
}

static void add(float_bus to, float_bus from, const struct spu_mixer_span *span)
{
    for (size_t c = 0; c < 2; c++) {
        for (size_t i = span->at; i < span->at + span->frames; i++)
            to[c][i] += from[c][i];
    }
}

static void take_cd(keyon_spu_hifi *hifi, const struct spu_mixer_span *span)
{
    const uint16_t *registers = span->registers;
    float(*cd)[WINDOW + GROUP] = hifi->stems[KEYON_SPU_STEM_CD];
    if (!span->cd || !(registers[SPUCNT] & SPUCNT_CD) || (span->muted >> KEYON_SPU_STEM_CD & 1)) {
        clear(cd, span);
        return;
    }
    const float left = gain_of(registers[CDVOL]), right = gain_of(registers[CDVOL + 1]);
    for (size_t i = 0; i < span->frames; i++) {
        cd[0][span->at + i] = (float)span->cd[i].left * left;
        cd[1][span->at + i] = (float)span->cd[i].right * right;
    }
    add(hifi->buses[!!(registers[SPUCNT] & SPUCNT_CD_REVERB)], cd, span);
}

/* Through the main volume, to a scale of 1.0. */
static void finish(float_bus bus, const struct spu_mixer_span *span,
                   keyon_float_frame *restrict out)
{
    const float *left = bus[0] + span->at, *right = bus[1] + span->at;
    for (size_t i = 0; i < span->frames; i++) {
        out[i].left = left[i] * ((float)span->main_volume[0][i] * (UNIT_GAIN * UNIT_GAIN));
        out[i].right = right[i] * ((float)span->main_volume[1][i] * (UNIT_GAIN * UNIT_GAIN));
    }
}

static void mix(void *context, const struct spu_mixer_span *span)
{
    keyon_spu_hifi *hifi = context;
    float(*wet)[WINDOW + GROUP] = hifi->stems[KEYON_SPU_STEM_REVERB];
    take_cd(hifi, span);
    KERNEL(hifi_run_reverb)(&hifi->reverb, span, hifi->buses[1], wet);
    if (span->muted >> KEYON_SPU_STEM_REVERB & 1)
        clear(wet, span);
    add(hifi->buses[0], hifi->buses[1], span);
    add(hifi->buses[0], wet, span);
    if (hifi->out) {
        finish(hifi->buses[0], span, hifi->out);
        hifi->out += span->frames;
    }
    for (size_t stem = 0; stem < KEYON_SPU_STEMS; stem++) {
        if (!hifi->sinks[stem].write)
            continue;
        finish(hifi->stems[stem], span, hifi->stem_frames);
        hifi->sinks[stem].write(hifi->sinks[stem].context, hifi->stem_frames, span->frames);
    }
}

const struct float_kernels KERNEL(hifi_kernels) = { KERNEL(hifi_add_voice), mix };
