/* Stereo audio that Lua passes as a string and the name of its sample type. */
#ifndef KEYON_LUA_SAMPLES_H
#define KEYON_LUA_SAMPLES_H

#include "binding.h"

struct samples {
    const void *data; /* a Lua string is aligned for either type */
    size_t frames;
    keyon_sample type;
};

/* Takes the arguments at `index` and after it. */
static inline struct samples check_samples(lua_State *L, int index)
{
    const keyon_bytes bytes = check_bytes(L, index);
    const keyon_format format = { .sample = luaL_checkoption(L, index + 1, NULL, sample_names) };
    return (struct samples){ bytes.data, bytes.size / frame_bytes(format), format.sample };
}

/* Sample `index`, counting both channels, with full scale at 1. Past the end there is silence. */
static inline float sample_at(struct samples samples, size_t index)
{
    if (index >= 2 * samples.frames)
        return 0;
    if (samples.type == KEYON_F32)
        return ((const float *)samples.data)[index];
    return (float)((const int16_t *)samples.data)[index] / 32768;
}

#endif
