/* The seam of a looped file. Two passes of a loop are never quite equal, so the last frames of
 * the loop are blended into those that truly come before its start. */
#include <math.h>

#include "stream.h"

/* Keeps the same stretch of two passes. */
struct seam {
    struct stream stream;
    uint64_t start, period;
    size_t length;
    float *passes[2];
};

static void keep_pass(struct seam *seam, int pass, const float *samples, size_t count)
{
    const uint64_t start = seam->start + pass * seam->period, position = seam->stream.position;
    const uint64_t from = position > start ? position : start;
    const uint64_t to = smaller(position + count, start + seam->length);
    const size_t channels = seam->stream.takes.channels;
    if (from < to)
        memcpy(seam->passes[pass] + (from - start) * channels,
               samples + (from - position) * channels, (to - from) * channels * sizeof(float));
}

static void write_kept(struct stream *stream, const void *frames, size_t count)
{
    union block block;
    const float *samples = stream_floats(stream, frames, count, block.f32);
    keep_pass((struct seam *)stream, 0, samples, count);
    keep_pass((struct seam *)stream, 1, samples, count);
}

static void write_blended(struct stream *stream, const void *frames, size_t count)
{
    struct seam *seam = (struct seam *)stream;
    write_kept(stream, frames, count);
    const uint64_t start = seam->start + seam->period, position = stream->position;
    const size_t channels = stream->takes.channels;
    union block block;
    memcpy(&block, frames, count * layout_bytes(stream->takes));
    for (uint64_t frame = position > start ? position : start;
         frame < smaller(position + count, start + seam->length); frame++) {
        const double weight = (1 - cos(M_PI * (double)(frame - start + 1) / seam->length)) / 2;
        for (size_t side = 0; side < channels; side++) {
            const size_t kept = (frame - start) * channels + side;
            const size_t at = (frame - position) * channels + side;
            const double value =
                seam->passes[0][kept] * weight + seam->passes[1][kept] * (1 - weight);
            if (stream->takes.sample == KEYON_F32)
                block.f32[at] = (float)value;
            else
                block.s16[at] = (int16_t)lrint(value * 32768);
        }
    }
    stream_send(stream, &block, count);
}

static void release(struct stream *stream)
{
    free(((struct seam *)stream)->passes[0]);
    free(((struct seam *)stream)->passes[1]);
}

static const struct stage comparer = { write_kept, NULL, release };
static const struct stage blender = { write_blended, NULL, release };

/* Both stages take (first frame, frames, the loop's length). */
static int new_seam(lua_State *L, const struct stage *stage)
{
    const uint64_t start = check_range(L, 2, 0, INT64_MAX / 4);
    const size_t length = check_range(L, 3, 1, 1 << 24);
    const uint64_t period = check_range(L, 4, 1, INT64_MAX / 4);
    struct seam *seam = stream_branch(L, stage, sizeof *seam);
    seam->start = start;
    seam->length = length;
    seam->period = period;
    for (int pass = 0; pass < 2; pass++)
        seam->passes[pass] = allocate(length * seam->stream.takes.channels * sizeof(float));
    return 1;
}

static int new_comparer(lua_State *L)
{
    return new_seam(L, &comparer);
}

static int new_blender(lua_State *L)
{
    return new_seam(L, &blender);
}

/* comparer:differences(step) lists the energy of the passes' difference in each `step` frames. */
static int differences(lua_State *L)
{
    const struct seam *seam = stream_check(L, &comparer);
    const size_t channels = seam->stream.takes.channels;
    const size_t step = check_range(L, 2, 1, INT32_MAX) * channels;
    lua_newtable(L);
    for (size_t at = 0; at + step <= seam->length * channels; at += step) {
        double energy = 0;
        for (size_t i = at; i < at + step; i++) {
            const double difference = seam->passes[0][i] - seam->passes[1][i];
            energy += difference * difference;
        }
        lua_pushnumber(L, energy);
        append(L);
    }
    return 1;
}

void open_seam(lua_State *L)
{
    static const luaL_Reg methods[] = {
        { "comparer", new_comparer },
        { "differences", differences },
        { "blender", new_blender },
        { NULL, NULL },
    };
    extend_type(L, "Stream", methods);
}
