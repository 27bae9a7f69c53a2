/* Turns any bytes into calls on a rig, for property tests and for fuzzing. */
#ifndef KEYON_TESTS_LIBSND_TRAFFIC_H
#define KEYON_TESTS_LIBSND_TRAFFIC_H

#include "rig.h"

struct traffic {
    keyon_bytes choices; /* used up from the front */
    keyon_bytes vh, vb, seq, sep;
    bool gentle; /* leaves out the calls that silence everything, and wild numbers */
};

/* Zero once the choices have run out. */
uint32_t traffic_take(struct traffic *traffic, int bytes);

/* Opens the bank and the scores and starts the music. */
void traffic_begin(const struct traffic *traffic, struct rig *rig);

/* Makes one call, or lets time pass. */
void traffic_step(struct traffic *traffic, struct rig *rig);

#endif
