#ifndef KEYON_SUPPORT_CLAMP_H
#define KEYON_SUPPORT_CLAMP_H

#include <stdint.h>

static inline int32_t clamp(int32_t value, int32_t low, int32_t high)
{
    if (value < low)
        return low;
    return value > high ? high : value;
}

static inline int16_t saturate16(int32_t value)
{
    return (int16_t)clamp(value, INT16_MIN, INT16_MAX);
}

#endif
