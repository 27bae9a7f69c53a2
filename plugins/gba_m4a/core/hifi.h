/* The hi-fi mixer. It follows the 8-bit mixer's channels, so notes, envelopes and positions are
 * the driver's, but makes each frame's sound anew in floating point at the output rate. */
#ifndef GBA_M4A_HIFI_H
#define GBA_M4A_HIFI_H

#include "sample.h"

enum {
    MAX_FRAME_SAMPLES = GBA_M4A_MAX_RATE_HZ / 59 + 1,
    MAX_ECHO_FRAMES = 1 << 17,
    MAX_SINC_TAPS = 128,
    SINC_SIZES = (MAX_SINC_TAPS - MIN_SINC_TAPS) / LANES + 1,
    SINC_ROWS = (1 << SINC_PHASE_BITS) + 1,
};

struct hifi_state {
    float gains[GBA_M4A_SAMPLE_VOICES][SIDES];
    bool looped[GBA_M4A_SAMPLE_VOICES];
};

struct hifi {
    struct hifi_state saved;
    float echo[MAX_ECHO_FRAMES]; /* right plus left, by frame number; see echo_frames */

    /* The video frame being mixed. */
    uint64_t first; /* its first output frame */
    size_t count;   /* 0 if nobody will hear it */
    double lead;    /* from its start to that frame, in output frames */
    float sum[SIDES][MAX_FRAME_SAMPLES];

    /* Built at first use, one after another in `rows`. */
    struct sinc sincs[SINC_SIZES];
    size_t rows_used;
    float rows[SINC_ROWS * SINC_SIZES * (MIN_SINC_TAPS + MAX_SINC_TAPS) / 2];
};

/* The part of `echo` that is in use: a power of two that holds 17 video frames. */
static inline size_t echo_frames(const gba_m4a *core)
{
    return (size_t)2 << (31 - __builtin_clz(core->config.rate_hz * 17 / 59));
}

struct hifi_note {
    const struct sample *sample;
    bool starts;
    double position, samples_a_frame;
};

void m4a_hifi_clear_echo(gba_m4a *core);
void m4a_hifi_begin(gba_m4a *core);
void m4a_hifi_mix(gba_m4a *core, unsigned voice, const struct hifi_note *note);
void m4a_hifi_end(gba_m4a *core);

#endif
