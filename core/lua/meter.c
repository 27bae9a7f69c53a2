/* Measures the difference between two blocks of audio. The shorter one ends in silence. */
#include <math.h>

#include "samples.h"

static size_t longer(struct samples a, struct samples b)
{
    return a.frames > b.frames ? a.frames : b.frames;
}

static double energy_of(struct samples samples)
{
    double energy = 0;
    if (samples.type == KEYON_S16) {
        const int16_t *values = samples.data;
        int64_t sum = 0;
        for (size_t i = 0; i < 2 * samples.frames; i++)
            sum += values[i] * values[i];
        return (double)sum / (32768.0 * 32768.0);
    }
    for (size_t i = 0; i < 2 * samples.frames; i++)
        energy += (double)sample_at(samples, i) * sample_at(samples, i);
    return energy;
}

static void set_frame(lua_State *L, const char *key, struct samples samples, size_t frame)
{
    lua_createtable(L, 2, 0);
    for (size_t side = 0; side < 2; side++) {
        lua_pushnumber(L, sample_at(samples, 2 * frame + side) * 32768.0);
        append(L);
    }
    lua_setfield(L, -2, key);
}

/* measure(a, its sample type, b, its sample type) */
static int measure(lua_State *L)
{
    const struct samples a = check_samples(L, 1), b = check_samples(L, 3);
    const bool same = a.type == b.type && lua_rawequal(L, 1, 3);
    size_t differing = 0, first = 0, peak_frame = 0;
    double peak = 0, energy = 0;
    for (size_t frame = 0; !same && frame < longer(a, b); frame++) {
        const double left = (double)sample_at(a, 2 * frame) - sample_at(b, 2 * frame);
        const double right = (double)sample_at(a, 2 * frame + 1) - sample_at(b, 2 * frame + 1);
        if (left == 0 && right == 0)
            continue;
        if (differing++ == 0)
            first = frame;
        energy += left * left + right * right;
        const double size = fabs(left) > fabs(right) ? fabs(left) : fabs(right);
        if (size > peak) {
            peak = size;
            peak_frame = frame;
        }
    }
    lua_createtable(L, 0, 8);
    set_integer(L, "differing", (lua_Integer)differing);
    set_number(L, "signal_energy", energy_of(a));
    set_number(L, "error_energy", energy);
    set_number(L, "peak", peak * 32768);
    set_integer(L, "peak_frame", (lua_Integer)peak_frame);
    if (differing > 0) {
        set_integer(L, "first", (lua_Integer)first);
        set_frame(L, "a", a, first);
        set_frame(L, "b", b, first);
    }
    return 1;
}

/* subtract(a, its sample type, b, its sample type) gives a - b as f32. */
static int subtract(lua_State *L)
{
    const struct samples a = check_samples(L, 1), b = check_samples(L, 3);
    const size_t count = 2 * longer(a, b);
    luaL_Buffer buffer;
    float *out = (float *)luaL_buffinitsize(L, &buffer, count * sizeof *out);
    for (size_t i = 0; i < count; i++)
        out[i] = sample_at(a, i) - sample_at(b, i);
    luaL_pushresultsize(&buffer, count * sizeof *out);
    return 1;
}

void open_meter(lua_State *L)
{
    static const luaL_Reg functions[] = { { "measure", measure },
                                          { "subtract", subtract },
                                          { NULL, NULL } };
    luaL_setfuncs(L, functions, 0);
}
