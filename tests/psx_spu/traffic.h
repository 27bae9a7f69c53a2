/* Seeded register traffic that favours the chip's corners: short loops, voices that play from the
 * capture buffers and the reverb, taps that share words, and an interrupt address among them. */
#ifndef SPU_TEST_TRAFFIC_H
#define SPU_TEST_TRAFFIC_H

#include "keyon/psx_spu.h"

enum { TRAFFIC_FRAMES = 12000, MOST_ACCESSES = 20000 };

/* A write, or a read, after `frame` frames. */
struct access {
    uint32_t frame;
    uint16_t offset, value;
    bool is_read;
};

struct traffic {
    uint8_t ram[KEYON_SPU_RAM_BYTES];
    keyon_frame cd[TRAFFIC_FRAMES];
    struct access accesses[MOST_ACCESSES];
    size_t count;
    uint64_t seed;
    uint32_t frame;
};

/* The result is to be freed. */
struct traffic *make_traffic(uint64_t seed);

/* Returns what a read gives. */
uint16_t make_access(keyon_spu *spu, const struct access *access);

/* Returns whether the chip has queued it, at some cycle of its frame. */
bool queue_access(keyon_spu *spu, const struct access *access);

/* A digest of each voice's events, in order. */
struct event_log {
    uint64_t digests[KEYON_SPU_VOICES];
    uint64_t count;
};
keyon_listener log_events(struct event_log *log);

#endif
