/* Saving and loading a whole machine. docs/formats.md gives the layout. */
#ifndef KEYON_MACHINE_STATE_H
#define KEYON_MACHINE_STATE_H

#include "machine.h"

/* Returns bytes that the caller frees, or null if a device cannot be saved. */
uint8_t *machine_save(struct machine *machine, size_t *size, keyon_error *error);

/* The machine must have the same classes of device, in the same order, as the one saved. A state
 * that is refused changes nothing. */
bool machine_load(struct machine *machine, keyon_bytes bytes, keyon_error *error);

#endif
