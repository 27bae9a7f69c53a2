/* Loudness by EBU R 128, for ReplayGain. */
#include <math.h>
#include <pthread.h>

#include <ebur128.h>

#include "audio/stream.h"
#include "module.h"

struct loudness {
    struct stream stream;
    ebur128_state *state;
    int32_t peak_bits; /* of a float; those of positive floats are in the same order */
};

static void write_measured(struct stream *stream, const void *frames, size_t count)
{
    struct loudness *loudness = (struct loudness *)stream;
    union block block;
    const float *samples = stream_floats(stream, frames, count, block.f32);
    ebur128_add_frames_float(loudness->state, samples, count);
    int32_t peak = loudness->peak_bits;
    for (size_t i = 0; i < count * stream->takes.channels; i++) {
        int32_t bits;
        memcpy(&bits, &samples[i], sizeof bits);
        peak = (bits & INT32_MAX) > peak ? bits & INT32_MAX : peak;
    }
    loudness->peak_bits = peak;
}

static void release(struct stream *stream)
{
    if (((struct loudness *)stream)->state)
        ebur128_destroy(&((struct loudness *)stream)->state);
}

static const struct stage stage = { write_measured, NULL, release };

/* new(stream) */
static int new_loudness(lua_State *L)
{
    /* ebur128_init writes constants that all states share. */
    static pthread_mutex_t creating = PTHREAD_MUTEX_INITIALIZER;
    struct loudness *loudness = stream_branch(L, &stage, sizeof *loudness);
    const struct layout takes = loudness->stream.takes;
    pthread_mutex_lock(&creating);
    loudness->state =
        ebur128_init(takes.channels, lround(takes.rate), EBUR128_MODE_I | EBUR128_MODE_HISTOGRAM);
    pthread_mutex_unlock(&creating);
    if (!loudness->state)
        stream_fail(&loudness->stream, "its loudness cannot be measured at this sample rate");
    else if (takes.channels == 1)
        ebur128_set_channel(loudness->state, 0, EBUR128_DUAL_MONO);
    return 1;
}

/* result(stream) gives LUFS and the peak; nothing for silence, or for less than 0.4 s. */
static int result(lua_State *L)
{
    const struct loudness *loudness = stream_check(L, &stage);
    double lufs = -INFINITY;
    if (loudness->state)
        ebur128_loudness_global(loudness->state, &lufs);
    lua_pushnumber(L, lufs);
    float peak;
    memcpy(&peak, &loudness->peak_bits, sizeof peak);
    lua_pushnumber(L, peak);
    return isfinite(lufs) ? 2 : 0;
}

MODULE(loudness, { "new", new_loudness }, { "result", result })
