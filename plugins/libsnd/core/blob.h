/* A state field of any length. */
#ifndef KEYON_LIBSND_BLOB_H
#define KEYON_LIBSND_BLOB_H

#include "support/state.h"

/* On loading, `blob` points into the state, or is empty after a fault. */
static inline void state_blob(struct state *s, keyon_bytes *blob, uint32_t max_size)
{
    uint32_t size = (uint32_t)blob->size;
    STATE_FIELD(s, size);
    if (!s->loading) {
        state_bytes(s, (void *)blob->data, size);
        return;
    }
    state_require(s, size <= max_size && size <= s->body_end - s->at, "size");
    *blob = s->failed ? (keyon_bytes){ 0 } : (keyon_bytes){ s->in + s->at, size };
    s->at += blob->size;
}

#endif
