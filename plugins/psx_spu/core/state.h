/* Saving and loading, for the core's own loaders and for a core that adds a section of its own. */
#ifndef SPU_STATE_H
#define SPU_STATE_H

#include "keyon/psx_spu.h"
#include "support/state.h"

struct chip;

void spu_save(keyon_spu *spu, struct state *s);

/* The chip's section must be the state's last. */
bool spu_load(keyon_spu *spu, struct state *s);

/* A chip as after reset, to be freed; or null. */
struct chip *spu_new_chip(keyon_error *error);

/* The name of a field whose value the chip can never have, or null. */
const char *spu_chip_fault(const struct chip *chip);

#endif
