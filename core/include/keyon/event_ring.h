/* A listener that keeps a device's latest events, to be dumped after a fault. */
#ifndef KEYON_EVENT_RING_H
#define KEYON_EVENT_RING_H

#include "base.h"

/* The caller owns `events`, which has room for `capacity` (1 or more). `heard` starts at 0. */
typedef struct keyon_event_ring {
    keyon_event *events;
    size_t capacity;
    uint64_t heard;
} keyon_event_ring;

/* The callback of a keyon_listener whose context is a ring. */
static inline void keyon_event_ring_add(void *context, const keyon_event *event)
{
    keyon_event_ring *ring = (keyon_event_ring *)context;
    ring->events[ring->heard++ % ring->capacity] = *event;
}

static inline size_t keyon_event_ring_count(const keyon_event_ring *ring)
{
    return ring->heard < ring->capacity ? (size_t)ring->heard : ring->capacity;
}

/* Index 0 is the oldest event kept. */
static inline const keyon_event *keyon_event_ring_at(const keyon_event_ring *ring, size_t index)
{
    return &ring->events[(ring->heard - keyon_event_ring_count(ring) + index) % ring->capacity];
}

#endif
