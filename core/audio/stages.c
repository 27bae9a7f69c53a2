/* The simple stages: the gate that ends a track, the fade, the downmix and the meter. */
#include <math.h>

#include "stream.h"

/* ---- A gate passes the frames that have been allowed, and holds the others back. ---- */

struct gate {
    struct stream stream;
    uint64_t allowed, passed;
    ARRAY(char) held;
};

static size_t pass(struct gate *gate, const void *frames, size_t count)
{
    count = smaller(count, gate->allowed - gate->passed);
    stream_send(&gate->stream, frames, count);
    gate->passed += count;
    return count * layout_bytes(gate->stream.takes);
}

static void write_gate(struct stream *stream, const void *frames, size_t count)
{
    struct gate *gate = (struct gate *)stream;
    const size_t gone = pass(gate, frames, count);
    const size_t rest = count * layout_bytes(stream->takes) - gone;
    if (rest > 0)
        memcpy(ARRAY_ADD(gate->held, rest), (const char *)frames + gone, rest);
}

static void release_gate(struct stream *stream)
{
    free(((struct gate *)stream)->held.items);
}

static const struct stage gate_stage = { write_gate, NULL, release_gate };

static int new_gate(lua_State *L)
{
    stream_branch(L, &gate_stage, sizeof(struct gate));
    return 1;
}

/* gate:allow(frames in all) */
static int allow(lua_State *L)
{
    struct gate *gate = stream_check(L, &gate_stage);
    gate->allowed = check_range(L, 2, (lua_Integer)gate->allowed, LUA_MAXINTEGER);
    if (gate->held.count > 0) {
        const size_t each = layout_bytes(gate->stream.takes);
        const size_t gone = pass(gate, gate->held.items, gate->held.count / each);
        gate->held.count -= gone;
        memmove(gate->held.items, gate->held.items + gone, gate->held.count);
    }
    return 0;
}

/* ---- A fader leaves frames as they are until its fade, which is a straight line to zero. ---- */

struct fader {
    struct stream stream;
    int64_t start, end;
};

static void write_faded(struct stream *stream, const void *frames, size_t count)
{
    const struct fader *fader = (struct fader *)stream;
    if ((int64_t)(stream->position + count) <= fader->start) {
        stream_send(stream, frames, count);
        return;
    }
    const float step = 1.0F / (float)(fader->end - fader->start);
    const float left = (float)(fader->end - (int64_t)stream->position - 1);
    const int shift = stream->takes.channels == 2, samples = (int)count << shift;
    union block block;
    for (int i = 0; i < samples; i++) {
        const float gain = (left - (float)(i >> shift)) * step;
        const float capped = gain < 1 ? gain : 1;
        block.f32[i] = capped > 0 ? capped : 0;
    }
    union block faded;
    for (int i = 0; stream->takes.sample == KEYON_F32 && i < samples; i++)
        faded.f32[i] = ((const float *)frames)[i] * block.f32[i];
    for (int i = 0; stream->takes.sample == KEYON_S16 && i < samples; i++) {
        const float value = (float)((const int16_t *)frames)[i] * block.f32[i];
        faded.s16[i] = (int16_t)(value + copysignf(0.5F, value));
    }
    stream_send(stream, &faded, count);
}

static const struct stage fader_stage = { write_faded };

static int new_fader(lua_State *L)
{
    ((struct fader *)stream_branch(L, &fader_stage, sizeof(struct fader)))->start = INT64_MAX;
    return 1;
}

/* fader:fade(end, frames); the fade may have begun before the stream did. */
static int fade(lua_State *L)
{
    struct fader *fader = stream_check(L, &fader_stage);
    fader->end = check_range(L, 2, 0, INT64_MAX);
    fader->start = fader->end - check_range(L, 3, 1, INT64_MAX);
    return 0;
}

/* ---- The downmix is the mean of left and right. ---- */

static void write_mono(struct stream *stream, const void *frames, size_t count)
{
    const keyon_frame *whole = frames;
    const keyon_float_frame *floats = frames;
    union block block;
    for (size_t i = 0; stream->takes.sample == KEYON_S16 && i < count; i++)
        block.s16[i] = (int16_t)((whole[i].left + whole[i].right) / 2);
    for (size_t i = 0; stream->takes.sample == KEYON_F32 && i < count; i++)
        block.f32[i] = (floats[i].left + floats[i].right) / 2;
    stream_send(stream, &block, count);
}

static int new_mono(lua_State *L)
{
    static const struct stage stage = { write_mono };
    luaL_argcheck(L, ((struct stream *)stream_check(L, NULL))->gives.channels == 2, 1,
                  "not stereo");
    ((struct stream *)stream_branch(L, &stage, sizeof(struct stream)))->gives.channels = 1;
    return 1;
}

/* ---- A meter notes how far the signal moves, so that a steady offset counts as silence. ---- */

struct meter {
    struct stream stream;
    float low[2], high[2];
};

static void clear_meter(struct meter *meter)
{
    meter->low[0] = meter->low[1] = INFINITY;
    meter->high[0] = meter->high[1] = -INFINITY;
}

static void write_meter(struct stream *stream, const void *frames, size_t count)
{
    struct meter *meter = (struct meter *)stream;
    union block block;
    const float *samples = stream_floats(stream, frames, count, block.f32);
    const size_t channels = stream->takes.channels;
    for (size_t side = 0; side < channels; side++) {
        float low = meter->low[side], high = meter->high[side];
        for (size_t i = side; i < count * channels; i += channels) {
            low = samples[i] < low ? samples[i] : low;
            high = samples[i] > high ? samples[i] : high;
        }
        meter->low[side] = low;
        meter->high[side] = high;
    }
}

static const struct stage meter_stage = { write_meter };

static int new_meter(lua_State *L)
{
    clear_meter(stream_branch(L, &meter_stage, sizeof(struct meter)));
    return 1;
}

/* meter:level() gives half the widest swing since the last call; 1 is full scale. */
static int level(lua_State *L)
{
    struct meter *meter = stream_check(L, &meter_stage);
    const float swing = fmaxf(meter->high[0] - meter->low[0], meter->high[1] - meter->low[1]);
    lua_pushnumber(L, fmaxf(swing, 0) / 2);
    clear_meter(meter);
    return 1;
}

void open_stages(lua_State *L)
{
    static const luaL_Reg methods[] = {
        { "gate", new_gate }, { "allow", allow },     { "fader", new_fader }, { "fade", fade },
        { "mono", new_mono }, { "meter", new_meter }, { "level", level },     { NULL, NULL },
    };
    extend_type(L, "Stream", methods);
}
