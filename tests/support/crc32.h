/* zlib's CRC-32, for tests that are cross-built with only libc. */
#ifndef KEYON_TESTS_CRC32_H
#define KEYON_TESTS_CRC32_H

#include <stddef.h>
#include <stdint.h>

static inline uint32_t crc32_add(uint32_t crc, const void *data, size_t size)
{
    static uint32_t table[256];
    for (uint32_t i = 0; !table[255]; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    crc = ~crc;
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ table[(crc ^ ((const uint8_t *)data)[i]) & 0xff];
    return ~crc;
}

#endif
