/* Audio on its way out. A stream is one stage of a tree whose root listens to a device and whose
 * leaves are encoders and meters. Lua builds the tree; the frames never pass through Lua. */
#ifndef KEYON_AUDIO_STREAM_H
#define KEYON_AUDIO_STREAM_H

#include <stdatomic.h>

#include "lua/binding.h"

/* The most that one write carries. */
enum { BLOCK_FRAMES = KEYON_MAX_FRAMES, BLOCK_SAMPLES = 2 * BLOCK_FRAMES };

struct layout {
    keyon_sample sample;
    unsigned channels; /* 1 or 2, interleaved */
    double rate;
};

union block {
    int16_t s16[BLOCK_SAMPLES];
    float f32[BLOCK_SAMPLES];
};

struct stream;

struct stage {
    void (*write)(struct stream *stream, const void *frames, size_t count);
    /* Passes on or writes out what it still holds. May be null. */
    void (*finish)(struct stream *stream);
    /* Frees what it owns, finished or not. May be null. */
    void (*release)(struct stream *stream);
};

/* The first member of each stage's own state. */
struct stream {
    const struct stage *stage;
    struct layout takes, gives;
    uint64_t position; /* frames taken before the present write */
    uint64_t clipped;  /* samples that did not fit an integer format */
    struct stream *root, *first_branch, *next_branch;
    struct subscriber listener; /* of a root */
    FILE *file;                 /* of an encoder */
    char *file_buffer;
    bool finished, closed;

    /* Of a root, for its whole tree, part of which may run on another thread. The first failure
     * is kept, and its text is read only once the tree has finished. */
    atomic_bool failed;
    keyon_error error;
};

static inline size_t layout_bytes(struct layout layout)
{
    return layout.channels * (layout.sample == KEYON_F32 ? sizeof(float) : sizeof(int16_t));
}

static inline size_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Pushes a zeroed stage of `size` bytes that takes what the stream at argument 1 gives. */
KEYON_EXPORT void *stream_branch(lua_State *L, const struct stage *stage, size_t size);

/* The stream at argument 1, which must be of that stage unless `stage` is null. */
KEYON_EXPORT void *stream_check(lua_State *L, const struct stage *stage);

/* Gives any number of frames to the stream's branches. */
KEYON_EXPORT void stream_send(struct stream *stream, const void *frames, size_t count);

/* Stops the whole tree. */
KEYON_EXPORT void stream_fail(struct stream *stream, const char *reason);

/* Gives an encoder its own handle on the Lua file at `index`. */
KEYON_EXPORT void stream_open_file(lua_State *L, struct stream *stream, int index);
KEYON_EXPORT bool stream_put(struct stream *stream, const void *bytes, size_t size);

/* The frames that a stage takes, as floats: either `frames` itself or `out`. */
KEYON_EXPORT const float *stream_floats(const struct stream *stream, const void *frames,
                                        size_t count, float *out);

/* The same as integers of 16 or 24 bits, rounded and clipped, with no dither. */
KEYON_EXPORT void stream_integers(struct stream *stream, const void *frames, size_t count,
                                  unsigned bits, int32_t *out);

/* Each adds its stages to the methods of a stream. */
void open_stages(lua_State *L);
void open_seam(lua_State *L);
void open_relay(lua_State *L);
void open_pcm(lua_State *L);

#endif
