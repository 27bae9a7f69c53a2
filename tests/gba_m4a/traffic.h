/* Turns any bytes into calls on a core, for the property tests and the fuzzer. */
#ifndef GBA_M4A_TRAFFIC_H
#define GBA_M4A_TRAFFIC_H

#include "keyon/gba_m4a.h"

enum { TRAFFIC_STEP_BYTES = 8 };

/* A `wild` step may also overwrite the driver's structures and the hardware's registers. Returns
 * how many frames to render after it, at most 4095. */
uint32_t traffic_step(gba_m4a *core, const uint8_t *step, bool wild);

#endif
