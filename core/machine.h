/* A machine: devices, guest memory and one clock. Machines share nothing. */
#ifndef KEYON_MACHINE_H
#define KEYON_MACHINE_H

#include "device.h"
#include "guest.h"
#include "scheduler.h"

enum { MAX_WARNINGS = 100 };

/* All zero is an empty machine. It must not move once it has a device. */
struct machine {
    uint64_t now;                   /* ticks; see clock.h */
    ARRAY(struct device *) devices; /* each after those that it needs */
    struct guest guest;
    struct scheduler scheduler;
    ARRAY(char *) warnings;
    bool quiet; /* keeps warnings off standard error */
};

/* The table that each device gets as its keyon_host. */
extern const keyon_host machine_services;

/* Destroys the devices and leaves the machine empty. */
void machine_clear(struct machine *machine);

/* When a device's timer is next due, or KEYON_NEVER. */
uint64_t machine_next_due(const struct machine *machine);

/* Moves the clock forward to `until`, running each timer at its time, those at `until` included. */
void machine_advance(struct machine *machine, uint64_t until);

/* Brings every device up to the present, as is needed before guest memory changes. */
void machine_sync(struct machine *machine);

void machine_warn(struct machine *machine, const char *text);

#endif
