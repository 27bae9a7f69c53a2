/* The structure of SPU ADPCM, by which samples are recognised and measured. */
#ifndef KEYON_MEDIA_ADPCM_H
#define KEYON_MEDIA_ADPCM_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A block is a byte of filter and shift, a byte of flags and 28 nibbles. */
enum { BLOCK_BYTES = 16, BLOCK_SAMPLES = 28, BLOCK_FLAGS_AT = 1, BLOCK_DATA_AT = 2 };
enum { FLAG_END = 1, FLAG_REPEAT = 2, FLAG_LOOP_START = 4, FLAGS_ALL = 7 };
enum { HIGHEST_FILTER_AND_SHIFT = 0x4C };

/* Whether an encoder would write this header. */
static inline bool block_is_valid(const uint8_t *block)
{
    return block[0] <= HIGHEST_FILTER_AND_SHIFT && (block[0] & 15) <= 12 &&
           block[BLOCK_FLAGS_AT] <= FLAGS_ALL;
}

static inline bool block_is_filled_with(const uint8_t *block, uint8_t byte)
{
    return block[BLOCK_DATA_AT] == byte &&
           memcmp(block + BLOCK_DATA_AT, block + BLOCK_DATA_AT + 1, 13) == 0;
}

/* Sony's tools follow a sample that does not loop with a block of 0x77, for the voice to rest in.
 */
static inline bool block_is_trailer(const uint8_t *block)
{
    return block_is_filled_with(block, 0x77);
}

/* Whether this is one of the blocks that a sample ends with. */
static inline bool block_closes(const uint8_t *block)
{
    return block_is_valid(block) && (block[BLOCK_FLAGS_AT] & FLAG_END || block_is_trailer(block));
}

/* Whether this is surely such a block. Encoders pad a sample's end with blocks of one byte, while
 * junk passes block_closes once in 250 times. */
static inline bool block_pads(const uint8_t *block)
{
    return block_closes(block) && block_is_filled_with(block, block[BLOCK_DATA_AT]);
}

#endif
