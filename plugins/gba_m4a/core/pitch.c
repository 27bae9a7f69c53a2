/* From a key and 256ths of a semitone to a channel's frequency. */
#include "sequencer.h"
#include "support/clamp.h"

static uint32_t high_product(uint32_t a, uint32_t b)
{
    return (uint32_t)((uint64_t)a * b >> 32);
}

static uint32_t sample_ratio(unsigned key)
{
    /* 2^(31 + i / 12) */
    static const uint32_t semitones[] = { 2147483648, 2275179671, 2410468894, 2553802834,
                                          2705659852, 2866546760, 3037000500, 3217589947,
                                          3408917802, 3611622603, 3826380858, 4053909305 };
    return semitones[key % 12] >> (14 - key / 12);
}

uint32_t m4a_sample_frequency(uint32_t pitch, unsigned key, unsigned fine)
{
    if (key > 178) {
        key = 178;
        fine = 255;
    }
    const uint32_t low = sample_ratio(key);
    return high_product(pitch, low + high_product(sample_ratio(key + 1) - low, fine << 24));
}

static int32_t negative_period(unsigned semitone)
{
    static const int16_t lowest_octave[] = { -2004, -1891, -1785, -1685, -1591, -1501,
                                             -1417, -1337, -1262, -1192, -1125, -1062 };
    return lowest_octave[semitone % 12] >> semitone / 12;
}

uint32_t m4a_psg_frequency(unsigned channel, unsigned key, unsigned fine)
{
    if (channel == NOISE) {
        const uint32_t j = (uint32_t)clamp((int32_t)key - 21, 0, 59);
        return j < 56 ? 16 * (13 - j / 4) + 7 - j % 4 : 59 - j;
    }
    if (key < 36)
        fine = 0;
    else if (key > 166)
        fine = 255;
    const unsigned semitone = (unsigned)clamp((int32_t)key - 36, 0, 130);
    const int32_t low = negative_period(semitone);
    return (uint32_t)(2048 + low + ((int32_t)fine * (negative_period(semitone + 1) - low) >> 8));
}
