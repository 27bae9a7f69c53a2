/* The libsnd device: the sequencer, its links to the SPU, and the timer that ticks it. */
#ifndef KEYON_LIBSND_DRIVER_H
#define KEYON_LIBSND_DRIVER_H

#include "arguments.h"
#include "keyon/libsnd.h"

struct tick_timer {
    bool running;
    bool manual; /* the tick mode leaves ticking to the program */
    keyon_time origin;
    uint64_t ticks; /* since the origin */
};

struct driver {
    const keyon_host *host;
    keyon_link bus, stems;
    keyon_libsnd *snd;
    keyon_libsnd_profile profile;
    keyon_listener listener;
    int room;
    keyon_time now; /* in SPU frames */
    struct tick_timer timer;
};

static inline struct driver *driver_of(const keyon_device *device)
{
    return (struct driver *)device;
}

void driver_set_tick_mode(keyon_device *device, int mode);
void driver_start(keyon_device *device);

extern const keyon_method libsnd_methods[];

#endif
