/* What the files that are built for each instruction set offer each other. */
#ifndef SPU_KERNELS_H
#define SPU_KERNELS_H

#include "chip.h"

uint32_t KERNEL(spu_run_voices)(keyon_spu *spu, uint32_t waiting, uint32_t until);

/* Runs the reverb for frames that its plan covers. Points `wet` at its output. */
void KERNEL(spu_run_reverb)(keyon_spu *spu, const int32_t *const send[2], const int16_t *wet[2],
                            uint32_t frames);

#endif
