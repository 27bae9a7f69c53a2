/* The SPU's registers, as offsets from its bus address. */
#ifndef KEYON_LIBSND_REGISTERS_H
#define KEYON_LIBSND_REGISTERS_H

enum { SPU_BUS_ADDRESS = 0x1F801C00, SPU_RAM_BYTES = 0x80000, SPU_RATE_HZ = 44100 };

/* A voice's registers, as indexes of 16-bit words. The first six are staged. */
enum voice_register {
    VOICE_LEFT,
    VOICE_RIGHT,
    VOICE_PITCH,
    VOICE_START,
    VOICE_ADSR1,
    VOICE_ADSR2,
    VOICE_ENVX,
    STAGED_REGISTERS = VOICE_ENVX,
};

static inline unsigned voice_register(unsigned voice, unsigned index)
{
    return 16 * voice + 2 * index;
}

enum chip_register {
    REG_MVOL = 0x180,
    REG_RVOL = 0x184,
    REG_KON = 0x188,
    REG_KOFF = 0x18C,
    REG_PMON = 0x190,
    REG_NON = 0x194,
    REG_EON = 0x198,
    REG_RBASE = 0x1A2,
    REG_TSA = 0x1A6,
    REG_DATA = 0x1A8,
    REG_SPUCNT = 0x1AA,
    REG_TCTL = 0x1AC,
    REG_CDVOL = 0x1B0,
    REG_EXTVOL = 0x1B4,
    REG_REVERB = 0x1C0,
    REG_END = 0x200,
};

enum spucnt_bits {
    SPUCNT_CD = 0x0001,
    SPUCNT_TRANSFER = 0x0030,
    SPUCNT_DMA_WRITE = 0x0020,
    SPUCNT_REVERB = 0x0080,
    SPUCNT_NOISE_CLOCK = 0x3F00,
    SPUCNT_ON = 0xC000,
};

#endif
