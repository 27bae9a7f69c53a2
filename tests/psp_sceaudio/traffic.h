/* Turns any bytes into what an emulator might do to the core, and sums up what comes out. The
 * property tests and the fuzzer share it. */
#ifndef KEYON_TESTS_PSP_TRAFFIC_H
#define KEYON_TESTS_PSP_TRAFFIC_H

#include "keyon/psp_sceaudio.h"

enum { TRAFFIC_STEP_BYTES = 8, TRAFFIC_RAM_BYTES = 1 << 15 };

/* Hashes of all that can be observed. Only the events of one unit have a fixed order. */
struct digest {
    uint64_t signals[PSP_SCEAUDIO_SIGNALS];
    uint64_t events[PSP_SCEAUDIO_INPUT_UNIT + 2];
    uint64_t results, wakes;
    uint32_t kinds_seen;
};

struct traffic {
    psp_sceaudio *audio;
    keyon_time longest_advance; /* time passes in pieces of at most this */
    uint8_t ram[TRAFFIC_RAM_BYTES];
    struct digest digest;
};

/* It must not move until it is closed. */
void traffic_open(struct traffic *traffic, bool output_48000, bool baseline_kernels);
void traffic_close(struct traffic *traffic);
void traffic_step(struct traffic *traffic, const uint8_t step[TRAFFIC_STEP_BYTES]);

/* Saves the state, flips the given bits of one byte, mends the checksum and loads the result. */
bool traffic_damage(struct traffic *traffic, size_t at, uint8_t bits);

#endif
