/* The Ogg Opus encoder. */
#include <math.h>

#include <opusenc.h>

#include "audio/stream.h"
#include "module.h"

enum { BITS_PER_CHANNEL_SECOND = 64000 };

struct opus {
    struct stream stream;
    OggOpusEnc *encoder;
};

static int put(void *stream, const unsigned char *bytes, opus_int32 size)
{
    return !stream_put(stream, bytes, size);
}

static int leave_open(void *stream)
{
    (void)stream;
    return 0;
}

static void check(struct stream *stream, int status)
{
    if (status != OPE_OK)
        stream_fail(stream, ope_strerror(status));
}

static void write_opus(struct stream *stream, const void *frames, size_t count)
{
    union block block;
    const float *samples = stream_floats(stream, frames, count, block.f32);
    check(stream, ope_encoder_write_float(((struct opus *)stream)->encoder, samples, (int)count));
}

static void finish(struct stream *stream)
{
    if (!stream->root->failed)
        check(stream, ope_encoder_drain(((struct opus *)stream)->encoder));
}

static void release(struct stream *stream)
{
    if (((struct opus *)stream)->encoder)
        ope_encoder_destroy(((struct opus *)stream)->encoder);
}

/* encode(stream, file, comments, serial number) */
static int encode(lua_State *L)
{
    static const struct stage stage = { write_opus, finish, release };
    static const OpusEncCallbacks callbacks = { put, leave_open };
    luaL_checktype(L, 3, LUA_TTABLE);
    const opus_int32 serial = (opus_int32)check_range(L, 4, 0, INT32_MAX);
    struct opus *opus = stream_branch(L, &stage, sizeof *opus);
    struct stream *stream = &opus->stream;
    stream_open_file(L, stream, 2);

    OggOpusComments *comments = must_have(ope_comments_create());
    const char *text = NULL;
    for (int i = 1; (text = text_at(L, 3, i)); i++)
        check(stream, ope_comments_add_string(comments, text));
    const int channels = (int)stream->takes.channels;
    int status = OPE_OK;
    opus->encoder = ope_encoder_create_callbacks(&callbacks, stream, comments,
                                                 lround(stream->takes.rate), channels, 0, &status);
    ope_comments_destroy(comments);
    check(stream, status);
    if (opus->encoder) {
        const opus_int32 bitrate = channels * BITS_PER_CHANNEL_SECOND;
        check(stream, ope_encoder_ctl(opus->encoder, OPE_SET_SERIALNO(serial)));
        check(stream, ope_encoder_ctl(opus->encoder, OPUS_SET_BITRATE(bitrate)));
    }
    return 1;
}

MODULE(opus, { "encode", encode })
