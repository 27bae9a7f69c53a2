/* Writes the accesses to a chip as a trace that checks itself; see docs/traces.md. */
#ifndef KEYON_RECORDER_H
#define KEYON_RECORDER_H

#include <zlib.h>

#include "device.h"

struct recorder {
    struct subscriber accesses, output;
    struct device *device;
    gzFile file;
    uint64_t frame;   /* that the lines so far have run to */
    uint64_t checked; /* the frame of the last check */
    uint32_t checks, crc;
};

/* The device has a bus and is new. `header` is the lines up to and including "device". The
 * recorder takes the descriptor, and must not move. */
void recorder_start(struct recorder *recorder, struct device *device, int descriptor, bool compress,
                    const char *header);

/* Ends the trace at the machine's present, or where the device ended. False if a write failed. */
bool recorder_finish(struct recorder *recorder, keyon_error *error);

/* Stops with no last checks. Harmless after either. */
void recorder_abandon(struct recorder *recorder);

#endif
