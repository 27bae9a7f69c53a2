/* Lets a second signal path, such as psx_spu_hifi's, follow the chip's timing and levels. */
#ifndef SPU_OBSERVER_H
#define SPU_OBSERVER_H

#include "keyon/psx_spu.h"

enum {
    WINDOW = 1024,      /* the most frames that the voices run ahead of the mixer */
    PLAYED_SAMPLES = 8, /* kept before the oldest sample in a voice's queue */
    POSITION_BITS = 16, /* below the point */
};

/* Frames in which one voice can be heard. Each array has a value for every frame. */
struct spu_voice_span {
    uint32_t at, frames; /* in the window */
    unsigned stem;
    bool sends; /* to the reverb */
    /* A frame plays between samples[p + 1] and samples[p + 2], where p is its position's whole
     * part. Those from p - PLAYED_SAMPLES to p + 10 are valid. There is one more position. */
    const int16_t *samples;
    const uint32_t *positions;
    const int32_t *noise; /* in place of the samples, or null */
    const int32_t *envelope, *volume[2];
};

/* Frames that every voice has run, before the mixer changes anything. */
struct spu_mixer_span {
    uint32_t at, frames;
    const keyon_frame *cd; /* or null */
    const int32_t *main_volume[2];
    const uint16_t *registers;
    uint32_t muted; /* a bit for each stem */
    uint32_t reverb_cursor;
    bool odd; /* the first frame is one in which the reverb steps */
};

/* Any one frame gets its voices in order. */
struct spu_observer {
    /* A window of `frames` frames opens. Voice spans of the last that were not mixed are void. */
    void (*window)(void *context, uint32_t frames);
    void (*voice)(void *context, const struct spu_voice_span *span);
    void (*mixer)(void *context, const struct spu_mixer_span *span);
    /* The guest or the host has changed `count` words of `ram`, which do not wrap. */
    void (*stored)(void *context, const uint16_t *ram, uint32_t first, uint32_t count);
    /* The chip has been reset, or has loaded a state. */
    void (*replaced)(void *context, const uint16_t *ram);
    void *context;
};

/* Ends the current window. `observer` must outlive the chip. */
void spu_observe(keyon_spu *spu, const struct spu_observer *observer);

#endif
