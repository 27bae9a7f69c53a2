/* The floating-point path's state. Its signals are in the chip's units: 32768 is full scale. */
#ifndef HIFI_PATH_H
#define HIFI_PATH_H

#include "core/observer.h"
#include "core/taps.h"
#include "keyon/psx_spu_hifi.h"
#include "support/kernels.h"

enum {
    GROUP = 8, /* buffers have this many frames to spare, for loops that take several at once */
    SINC_TAPS = 16,
    SINC_BEHIND = SINC_TAPS / 2 - 2, /* taps before the oldest sample in a voice's queue */
    SINC_PHASE_BITS = 6,
    SINC_PHASES = 1 << SINC_PHASE_BITS,
    BANDS_PER_UNIT = 8, /* of speed: one filter serves each eighth, from 1 to 4 */
    SINC_BANDS = 3 * BANDS_PER_UNIT + 1,
    PAST_INPUTS = 2 * HALF_BAND_TAPS,
};

/* What a stage can hold before it clips: 18 dB over full scale. Only the reverb's memory needs a
 * limit, since a guest can set gains under which it grows without end. */
#define HEADROOM (8 * 32768.0F)

/* The gain of a volume register's unit. */
#define UNIT_GAIN (1 / 32768.0F)

typedef float sinc_table[SINC_BANDS][SINC_PHASES + 1][SINC_TAPS];
typedef float float_bus[2][WINDOW + GROUP];

/* All that a save state adds to the chip's. */
struct float_reverb {
    float ram[RAM_WORDS];
    float inputs[2][PAST_INPUTS], results[2][HALF_BAND_TAPS]; /* oldest first */
};

struct float_kernels {
    void (*voice)(void *hifi, const struct spu_voice_span *span);
    void (*mixer)(void *hifi, const struct spu_mixer_span *span);
};

struct keyon_spu_hifi {
    sinc_table sinc;
    float_bus buses[2]; /* by send to the reverb */
    float_bus stems[KEYON_SPU_STEMS];
    float samples[4 * (WINDOW + GROUP) + SINC_TAPS];
    float sound[WINDOW + GROUP];
    keyon_float_frame stem_frames[WINDOW];
    keyon_frame exact[WINDOW];
    struct float_reverb reverb;

    void *allocation;
    keyon_spu *chip;
    struct spu_observer observer;
    keyon_float_frame *out; /* during a render */
    keyon_sink sinks[KEYON_SPU_STEMS];
};

extern const struct float_kernels hifi_kernels_baseline, hifi_kernels_avx2;

void hifi_fill_sinc(sinc_table table);

void KERNEL(hifi_add_voice)(void *context, const struct spu_voice_span *span);

/* Turns the span's frames of `send` into the reverb's return, at its volume, in `wet`. */
void KERNEL(hifi_run_reverb)(struct float_reverb *reverb, const struct spu_mixer_span *span,
                             float_bus send, float_bus wet);

static inline float gain_of(uint16_t value)
{
    return (float)(int16_t)value * UNIT_GAIN;
}

#endif
