/* The register map. Each name is an index of 16-bit words from KEYON_SPU_BASE. */
#ifndef SPU_REGISTERS_H
#define SPU_REGISTERS_H

#include <stdint.h>

/* Within a voice. The current volumes lie at VOICE_LEVELS on the bus. */
enum {
    VOICE_VOL,
    VOICE_PITCH = 2,
    VOICE_START,
    VOICE_ADSR1,
    VOICE_ADSR2,
    VOICE_ENVX,
    VOICE_LOOP,
    VOICE_STRIDE,
    VOICE_LEVEL = VOICE_STRIDE,
    VOICE_REGISTERS = VOICE_LEVEL + 2,
};

/* A register for each channel is followed by its right twin; one with a bit for each voice, by its
 * upper half. */
enum {
    MVOL = 0x180 / 2,
    RVOL = 0x184 / 2,
    KON = 0x188 / 2,
    KOFF = 0x18c / 2,
    PMON = 0x190 / 2,
    NON = 0x194 / 2,
    EON = 0x198 / 2,
    ENDX = 0x19c / 2,
    RBASE = 0x1a2 / 2,
    IRQA = 0x1a4 / 2,
    TSA = 0x1a6 / 2,
    DATA = 0x1a8 / 2,
    SPUCNT = 0x1aa / 2,
    TCTL = 0x1ac / 2,
    SPUSTAT = 0x1ae / 2,
    CDVOL = 0x1b0 / 2,
    MAIN_LEVEL = 0x1b8 / 2,
    READS_ZERO = 0x1bc / 2,

    REVERB_D1 = 0x1c0 / 2,
    REVERB_D2,
    REVERB_ALPHA,
    REVERB_C1,
    REVERB_WALL = 0x1ce / 2,
    REVERB_A1,
    REVERB_A2,
    REVERB_SAME = 0x1d4 / 2,
    REVERB_COMB1 = 0x1d8 / 2,
    REVERB_COMB2 = 0x1dc / 2,
    REVERB_SAMESRC = 0x1e0 / 2,
    REVERB_DIFF = 0x1e4 / 2,
    REVERB_COMB3 = 0x1e8 / 2,
    REVERB_COMB4 = 0x1ec / 2,
    REVERB_DIFFSRC = 0x1f0 / 2,
    REVERB_APF1 = 0x1f4 / 2,
    REVERB_APF2 = 0x1f8 / 2,
    REVERB_IN = 0x1fc / 2,

    VOICE_LEVELS = 0x200 / 2,
    SPARE_REGISTERS = 0x260 / 2,
    REGISTERS = 0x280 / 2,
};

enum {
    SPUCNT_CD = 1 << 0,
    SPUCNT_CD_REVERB = 1 << 2,
    SPUCNT_IRQ = 1 << 6,
    SPUCNT_REVERB_WRITES = 1 << 7,
    SPUCNT_UNMUTE = 1 << 14,
    SPUCNT_ENABLE = 1 << 15,
};

/* The flags in an ADPCM block's first word. */
enum { HEADER_END = 1 << 8, HEADER_REPEAT = 1 << 9, HEADER_LOOP_START = 1 << 10 };

/* RAM, in 16-bit words. It starts with four capture rings: CD left and right, voices 1 and 3. */
enum {
    RAM_WORDS = 0x40000,
    RAM_MASK = RAM_WORDS - 1,
    BLOCK_WORDS = 8,
    DATA_WORDS = BLOCK_WORDS - 1,
    CAPTURE_RING = 0x200,
    CAPTURE_WORDS = 4 * CAPTURE_RING,
};

static inline uint32_t capture_ring_of(unsigned voice)
{
    return (2 + voice / 2) * CAPTURE_RING;
}

/* Address registers count 8 bytes. */
static inline uint32_t word_address(uint16_t value)
{
    return 4U * value;
}

static inline uint32_t voice_bits(const uint16_t *registers, unsigned name)
{
    return registers[name] | (uint32_t)registers[name + 1] << 16;
}

#endif
