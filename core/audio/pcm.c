/* Conversion between sample types, and the encoder for plain little-endian samples. */
#include <fcntl.h>

#include "stream.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "samples are written as they lie");

const float *stream_floats(const struct stream *stream, const void *frames, size_t count,
                           float *out)
{
    if (stream->takes.sample == KEYON_F32)
        return frames;
    const int16_t *in = frames;
    for (size_t i = 0; i < count * stream->takes.channels; i++)
        out[i] = (float)in[i] * (1.0F / 32768);
    return out;
}

void stream_integers(struct stream *stream, const void *frames, size_t count, unsigned bits,
                     int32_t *out)
{
    const size_t samples = count * stream->takes.channels;
    if (stream->takes.sample == KEYON_S16) {
        const int16_t *in = frames;
        for (size_t i = 0; i < samples; i++)
            out[i] = (int32_t)((uint32_t)in[i] << (bits - 16));
        return;
    }
    const float *in = frames;
    const float scale = (float)(1 << (bits - 1));
    uint32_t clipped = 0;
    for (size_t i = 0; i < samples; i++) {
        float value = in[i] * scale;
        clipped += __builtin_fabsf(value) > scale;
        value = value > -scale ? value : -scale;
        value = value < scale - 1 ? value : scale - 1;
        out[i] = (int32_t)(value + __builtin_copysignf(0.5F, value));
    }
    stream->clipped += clipped;
}

struct pcm {
    struct stream stream;
    unsigned bits;
};

static void write_pcm(struct stream *stream, const void *frames, size_t count)
{
    const unsigned bits = ((struct pcm *)stream)->bits;
    const size_t samples = count * stream->takes.channels;
    union block block;
    const void *bytes = &block;
    if (bits == 32) {
        bytes = stream_floats(stream, frames, count, block.f32);
    } else if (bits == 16 && stream->takes.sample == KEYON_S16) {
        bytes = frames;
    } else {
        int32_t integers[BLOCK_SAMPLES];
        stream_integers(stream, frames, count, bits, integers);
        for (size_t i = 0; bits == 16 && i < samples; i++)
            block.s16[i] = (int16_t)integers[i];
        for (size_t i = 0; bits == 24 && i < samples; i++)
            memcpy((char *)&block + 3 * i, &integers[i], 3);
    }
    stream_put(stream, bytes, samples * bits / 8);
}

/* stream:pcm(file, bits, header, frames if known); 32 bits are floats. */
static int new_pcm(lua_State *L)
{
    static const struct stage stage = { write_pcm };
    const lua_Integer bits = luaL_checkinteger(L, 3);
    luaL_argcheck(L, bits == 16 || bits == 24 || bits == 32, 3, "16, 24 or 32 expected");
    const keyon_bytes header = check_bytes(L, 4);
    const lua_Integer frames = luaL_optinteger(L, 5, 0);
    struct pcm *pcm = stream_branch(L, &stage, sizeof *pcm);
    pcm->bits = bits;
    stream_open_file(L, &pcm->stream, 2);
    /* Only a hint: room that is reserved at once is cheaper to fill. */
    if (stream_put(&pcm->stream, header.data, header.size) && frames > 0)
        fallocate(fileno(pcm->stream.file), FALLOC_FL_KEEP_SIZE, 0,
                  (off_t)header.size + frames * pcm->stream.takes.channels * bits / 8);
    return 1;
}

void open_pcm(lua_State *L)
{
    static const luaL_Reg methods[] = { { "pcm", new_pcm }, { NULL, NULL } };
    extend_type(L, "Stream", methods);
}
