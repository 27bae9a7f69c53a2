/* A sample as a channel plays it: decoded, and reversed if need be. */
#ifndef GBA_M4A_SAMPLE_H
#define GBA_M4A_SAMPLE_H

#include "core.h"

struct sample {
    keyon_bytes data; /* from the first value to the end of its memory */
    int32_t size;
    int32_t loop_size; /* 0 if it does not loop */
    bool compressed, reversed;
};

enum { WINDOW_SAMPLES = 2048 };

/* `count` values, at most WINDOW_SAMPLES, from `position` on in the order of playing. They are
 * either in place or in `scratch`. The value at `size` is whatever lies there. */
const int8_t *m4a_sample_window(const struct sample *sample, int32_t position, int32_t count,
                                int8_t *scratch);

static inline bool is_plain(const struct sample *sample)
{
    return !sample->compressed && !sample->reversed;
}

/* The bytes that hold a sample's values. */
size_t m4a_sample_bytes(const struct sample *sample);

#endif
