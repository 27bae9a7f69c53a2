/* Rate conversion with libsoxr. It works in floats, so it adds no dither. */
#include <pthread.h>

#include <soxr.h>

#include "audio/stream.h"
#include "module.h"

struct resampler {
    struct stream stream;
    soxr_t soxr;
};

/* Null samples drain it. */
static void convert(struct stream *stream, const float *samples, size_t count)
{
    union block out;
    size_t made = 0;
    do {
        size_t taken = 0;
        const soxr_error_t fault = soxr_process(((struct resampler *)stream)->soxr, samples, count,
                                                &taken, out.f32, BLOCK_FRAMES, &made);
        if (fault) {
            stream_fail(stream, fault);
            return;
        }
        stream_send(stream, out.f32, made);
        samples = samples ? samples + taken * stream->takes.channels : NULL;
        count -= taken;
    } while (count > 0 || made == BLOCK_FRAMES);
}

static void write_resampled(struct stream *stream, const void *frames, size_t count)
{
    union block block;
    convert(stream, stream_floats(stream, frames, count, block.f32), count);
}

static void finish(struct stream *stream)
{
    if (!stream->root->failed)
        convert(stream, NULL, 0);
}

static void release(struct stream *stream)
{
    soxr_delete(((struct resampler *)stream)->soxr);
}

/* new(stream, rate) */
static int new_resampler(lua_State *L)
{
    static const struct stage stage = { write_resampled, finish, release };
    /* libsoxr sets up shared tables while it creates a resampler. */
    static pthread_mutex_t creating = PTHREAD_MUTEX_INITIALIZER;
    const double rate = luaL_checknumber(L, 2);
    struct resampler *resampler = stream_branch(L, &stage, sizeof *resampler);
    struct stream *stream = &resampler->stream;
    stream->gives.sample = KEYON_F32;
    stream->gives.rate = rate;
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
    soxr_error_t fault = NULL;
    pthread_mutex_lock(&creating);
    resampler->soxr = soxr_create(stream->takes.rate, rate, stream->takes.channels, &fault, NULL,
                                  &quality, &one_thread);
    pthread_mutex_unlock(&creating);
    if (fault)
        stream_fail(stream, fault);
    return 1;
}

MODULE(resampler, { "new", new_resampler })
