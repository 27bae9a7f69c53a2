/* Guest memory: separate buffers at 32-bit addresses, with unmapped gaps between them. */
#ifndef KEYON_GUEST_H
#define KEYON_GUEST_H

#include "array.h"
#include "support/state.h"

enum { GUEST_MAX_BYTES = 512 << 20 };

struct guest_buffer {
    uint32_t address, size;
    uint8_t *data;
};

struct guest {
    ARRAY(struct guest_buffer) buffers; /* by rising address */
};

/* Maps `size` zero bytes for the life of the machine. Returns 0 past GUEST_MAX_BYTES in all. */
uint32_t guest_map(struct guest *guest, size_t size);

/* Null unless one buffer holds the whole range. */
uint8_t *guest_at(const struct guest *guest, uint32_t address, uint32_t size);

/* Loads only into an empty guest. */
void guest_walk(struct state *state, struct guest *guest);

void guest_free(struct guest *guest);

#endif
