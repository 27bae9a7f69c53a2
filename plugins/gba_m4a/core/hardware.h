/* The sound hardware: its registers, the PSG, and the way from RAM through DMA to the FIFOs. */
#ifndef GBA_M4A_HARDWARE_H
#define GBA_M4A_HARDWARE_H

#include "guest.h"

/* Offsets from GBA_M4A_IO. */
enum io_register {
    REG_SWEEP = 0x60,
    REG_WAVE_ENABLE = 0x70,
    REG_PSG_VOLUME = 0x80,
    REG_PSG_PAN = 0x81,
    REG_SOUNDCNT_H = 0x82,
    REG_SOUNDCNT_X = 0x84,
    REG_SOUNDBIAS = 0x88,
    REG_RESOLUTION = 0x89,
    REG_WAVE_RAM = 0x90,
    REG_FIFO_A = 0xA0,
    REG_FIFO_END = 0xA8,
    REG_DMA1_SOURCE = 0xBC,
    REG_DMA1_TARGET = 0xC0,
    REG_DMA1_COUNT = 0xC4,
    REG_DMA1_CONTROL = 0xC6,
    DMA_STRIDE = 12,
    REG_TIMER_RELOAD = 0x100,
    REG_TIMER_CONTROL = 0x102,
    REG_END = 0x104,
};

struct psg_registers {
    uint8_t length, envelope, frequency, control;
};

static inline struct psg_registers psg_registers(unsigned channel)
{
    static const struct psg_registers table[PSG_CHANNELS] = {
        { 0x62, 0x63, 0x64, 0x65 },
        { 0x68, 0x69, 0x6C, 0x6D },
        { 0x72, 0x73, 0x74, 0x75 },
        { 0x78, 0x79, 0x7C, 0x7D },
    };
    return table[channel];
}

enum {
    PSG_TRIGGER = 0x80,
    PSG_USE_LENGTH = 0x40,
    ENVELOPE_UP = 0x08,
    SWEEP_DOWN = 0x08,
    NOISE_NARROW = 0x08,
    WAVE_ON = 0x80,
    WAVE_BANK = 0x40,
    WAVE_BOTH_BANKS = 0x20,
    MASTER_ENABLE = 0x80,
    TIMER_ENABLE = 0x80,
    DMA_ENABLE = 0x8000,
    DMA_ON_FIFO = 0x3000,
    DMA_REPEAT = 0x0200,
    BIAS_BITS = 0x3FF,
    BIAS_AT_REST = 0x200,
};

/* The hardware runs in blocks within which no register changes. The output stage looks at it
 * once a cell, of 2^shift cycles. */
enum {
    MIN_CELL_SHIFT = 6,
    MAX_CELL_SHIFT = 9,
    BLOCK_CELLS = 2048, /* the most in a block; also the most overflows of the timer */
    BLOCK_STEPS = BLOCK_CELLS + 2,
};

struct block {
    keyon_time origin; /* the start of the cell in which it begins */
    uint32_t from, to; /* cycles from the origin */
    unsigned shift;
};

/* From `time` on, counted from a block's origin, a signal has this value. */
struct step {
    uint32_t time, value;
};

/* ---- psg.c ---- */

struct generator {
    bool on;
    uint8_t volume, envelope_wait;
    uint16_t length;
    uint16_t phase; /* the step of a square or of the wave; the noise's shift register */
    uint32_t wait_cycles;
};

enum { BANK_NIBBLES = 32 };

struct psg {
    struct generator generators[PSG_CHANNELS];
    uint8_t wave[2 * BANK_NIBBLES];
    uint16_t sweep_frequency, square_frequency;
    uint8_t sweep_wait;
    uint32_t owed_shifts; /* of the noise register */
};

/* Stores a byte in `io`, and acts on it. */
void m4a_psg_write(struct psg *psg, uint8_t *io, unsigned offset, uint8_t value);

/* Brings the noise register up to date. */
void m4a_psg_settle_noise(struct psg *psg, const uint8_t *io);

/* The first time after `now` at which lengths, the sweep or envelopes need m4a_psg_tick. */
keyon_time m4a_psg_next_tick(const struct psg *psg, const uint8_t *io, keyon_time now);
void m4a_psg_tick(struct psg *psg, const uint8_t *io, keyon_time now);

/* Runs a channel through a block. Gives its output, 0 to 15, from the block's start on, and
 * returns the number of steps. With null `steps`, or while it is silent, there are none. */
size_t m4a_psg_run(struct psg *psg, const uint8_t *io, unsigned channel, const struct block *block,
                   struct step *steps);

/* ---- fifo.c ---- */

enum { FIFO_BYTES = 32, DMA_BURST = 16, MIN_TIMER_CYCLES = 1 << MIN_CELL_SHIFT };

/* The byte being played, then those that wait. Wide, because a stem's share may not fit 8 bits. */
struct queue {
    int16_t samples[1 + FIFO_BYTES];
};

struct fifo {
    struct queue queue;
    uint8_t fill;
    uint32_t dma_source;
};

/* What a FIFO does in one block. */
struct transfer {
    uint32_t fill, pops;
    uint32_t source, fetched; /* the bytes that DMA brings */
};

struct overflows {
    uint32_t overdue;              /* before the block */
    uint32_t count, first, period; /* `first` counts from the block's origin */
};

/* The most by which the timer can be overdue: the driver starts it a scanline before vertical
 * blank. */
enum { TIMER_LEAD_CYCLES = 1232 };
enum { TRANSFER_SAMPLES = BLOCK_STEPS + TIMER_LEAD_CYCLES / MIN_TIMER_CYCLES + 2 * FIFO_BYTES };

struct hardware {
    uint8_t io[REG_END];
    struct psg psg;
    struct fifo fifos[SIDES];
    int32_t timer_wait_cycles; /* below 0 if a call has started it a moment in the past */
};

uint32_t m4a_timer_period(const uint8_t *io);
struct overflows m4a_timer_run(struct hardware *hardware, const struct block *block);
struct transfer m4a_fifo_plan(struct hardware *hardware, unsigned side, uint32_t overflows);

/* Given the fetched bytes at `samples + 1 + fill`, leaves the byte that was playing in
 * `samples[0]` and the one after each overflow behind it. */
void m4a_fifo_play(struct queue *queue, const struct transfer *transfer, uint32_t overflows,
                   int16_t *samples);

#endif
