#include "guest.h"

/* The gap makes a read past a buffer's end show as unmapped, not as its neighbour. */
enum { FIRST_ADDRESS = 0x08800000, ALIGNMENT = 64, GAP_BYTES = 64 };

uint32_t guest_map(struct guest *guest, size_t size)
{
    uint32_t address = FIRST_ADDRESS;
    if (guest->buffers.count > 0) {
        const struct guest_buffer *last = &guest->buffers.items[guest->buffers.count - 1];
        address = (last->address + last->size + GAP_BYTES + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    if (size > GUEST_MAX_BYTES || address - FIRST_ADDRESS + size > GUEST_MAX_BYTES)
        return 0;
    *ARRAY_ADD(guest->buffers, 1) = (struct guest_buffer){ address, size, allocate(size) };
    return address;
}

uint8_t *guest_at(const struct guest *guest, uint32_t address, uint32_t size)
{
    size_t low = 0, high = guest->buffers.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (guest->buffers.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;
    const struct guest_buffer *buffer = &guest->buffers.items[low - 1];
    const uint32_t offset = address - buffer->address;
    return (uint64_t)offset + size <= buffer->size ? buffer->data + offset : NULL;
}

/* Addresses follow from the sizes, so they are not stored. */
void guest_walk(struct state *state, struct guest *guest)
{
    state_begin(state, "guest", 1);
    uint32_t count = guest->buffers.count;
    STATE_FIELD(state, count);
    for (uint32_t i = 0; i < count && !state->failed; i++) {
        uint32_t size = state->loading ? 0 : guest->buffers.items[i].size;
        STATE_FIELD(state, size);
        if (state->loading)
            state_require(state, size <= state->size && guest_map(guest, size), "buffer size");
        if (!state->failed)
            state_bytes(state, guest->buffers.items[i].data, size);
    }
    state_end(state);
}

void guest_free(struct guest *guest)
{
    for (size_t i = 0; i < guest->buffers.count; i++)
        free(guest->buffers.items[i].data);
    free(guest->buffers.items);
    *guest = (struct guest){ 0 };
}
