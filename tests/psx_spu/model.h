/* The chip one frame at a time, rule by rule, with no shortcuts: the oracle for the core's. */
#ifndef SPU_TEST_MODEL_H
#define SPU_TEST_MODEL_H

#include "keyon/psx_spu.h"

struct model_volume {
    int cur, div;
};

struct model_voice {
    int queue[16], queued, h1, h2, header, addr, loop, lock, wait, hold, frac, phase, env, div, out;
    struct model_volume volume[2];
    bool sounding;
};

/* All zero is the state after reset. */
struct model {
    bool mednafen;
    keyon_listener listener;
    uint64_t frame, edges;
    uint16_t registers[0x140], ram[0x40000];
    struct model_voice voices[24];
    struct model_volume main[2];
    uint32_t kon, koff, endx;
    int xfer, irq, cap, lfsr, ndiv, nacc, rcur, odd;
    int in[2][39], res[2][20];
};

/* Offsets count bytes from the first register. */
void model_write(struct model *m, unsigned offset, uint16_t value);
uint16_t model_read(struct model *m, unsigned offset);
keyon_frame model_frame(struct model *m, keyon_frame cd);

/* One step of a voice's envelope. */
void model_step_envelope(struct model_voice *v, int adsr1, int adsr2);

#endif
