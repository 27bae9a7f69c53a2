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
    LACKS_DMA_READ = 1 << 5,
};

/* The most that a trace's transfers and inputs may add up to. */
enum { REPLAY_MAX_BYTES = 1 << 30 };

struct replay {
    const struct trace *trace;
    struct device *device;
    size_t next;     /* step */
    uint64_t frame;  /* at which that step acts */
    int ram;         /* the region's index, or -1 */
    unsigned absent; /* steps that need any of these are left out */
    unsigned lacks;  /* those of them that the trace has a use for */
};

struct verdict {
    uint32_t line;  /* of the first check that failed, or 0 */
    uint64_t frame; /* of that check, or else of the end */
    keyon_error mismatch;
    uint64_t checks[STEP_KINDS], failures[STEP_KINDS];
    double cpu_seconds;           /* of the replay alone, without the CRCs */
    double slowest_block_seconds; /* wall time of the slowest sixtieth of a second of audio */
};

/* Starts at the machine's present. Fails if the device has no bus, or a step does not fit it.
 * Steps that need what the device lacks, or what `without` names, are left out. The trace's files
 * must be loaded. */
bool replay_start(struct replay *replay, const struct trace *trace, struct device *device,
                  unsigned without, keyon_error *error);

/* Runs to the end, pulling audio at least every `block` frames. */
struct verdict replay_check(struct replay *replay, uint32_t block);

/* Plays without checks as the machine's time passes. `replay` must outlive the device. */
void replay_attach(struct replay *replay);

#endif
