/* Links between devices. Those to a chip's bus, memory, input, interrupt, probes and stems go
 * through the host, which catches the chip up; any other extension is handed over as it is. */
#ifndef KEYON_LINK_H
#define KEYON_LINK_H

#include "keyon/plugin.h"

/* A device's own copies of the tables that the host wraps. */
struct link_tables {
    keyon_bus bus;
    keyon_memory memory;
    keyon_input input;
    keyon_interrupt interrupt;
    keyon_probes probes;
    keyon_stems stems;
};

/* keyon_host.link */
keyon_link link_to(const keyon_host *host, const char *interface_name, const char *extension);

#endif
