/* Running a trace on a device, to check it or to hear it. */
#ifndef KEYON_REPLAY_H
#define KEYON_REPLAY_H

#include "device.h"
#include "trace.h"

/* What a trace may use that a device may lack. */
enum lack {
    LACKS_DMA = 1 << 0,
    LACKS_RAM = 1 << 1,
    LACKS_INPUT = 1 << 2,
    LACKS_INTERRUPT = 1 << 3,
    LACKS_S16 = 1 << 4,
};

struct replay {
    const struct trace *trace;
    struct device *device;
    size_t next;    /* step */
    uint64_t frame; /* at which that step acts */
    int ram;        /* the region's index, or -1 */
    unsigned lacks;
};

struct verdict {
    uint32_t line; /* of the first check that failed, or 0 */
    uint64_t frame;
    keyon_error mismatch;
    uint64_t checks;              /* those that were made */
    double cpu_seconds;           /* of the replay alone, without the CRCs */
    double slowest_block_seconds; /* wall time of the slowest sixtieth of a second of audio */
};

/* Starts at the machine's present. Fails if the device has no bus, or a step does not fit it.
 * Steps that need what the device lacks are left out. The trace's files must be loaded. */
bool replay_start(struct replay *replay, const struct trace *trace, struct device *device,
                  keyon_error *error);

/* Runs up to the first mismatch or the end, pulling audio at least every `block` frames. */
struct verdict replay_check(struct replay *replay, uint32_t block);

/* Plays without checks as the machine's time passes. `replay` must outlive the device. */
void replay_attach(struct replay *replay);

#endif
