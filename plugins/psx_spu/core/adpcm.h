/* ADPCM decoding, through a cache of whole blocks. */
#ifndef SPU_ADPCM_H
#define SPU_ADPCM_H

#include "chip.h"
#include "lanes.h"
#include "support/clamp.h"

enum { ADPCM_FILTERS = 5 };

static inline unsigned filter_of(uint16_t header)
{
    const unsigned filter = header >> 4 & 15;
    return filter < ADPCM_FILTERS ? filter : 0;
}

/* Decodes `count` words into `out`. `history` holds the two samples before them, oldest low. */
static void decode_words(keyon_spu_model model, uint16_t header, const uint16_t *words,
                         uint32_t count, uint32_t history, int16_t *out)
{
    static const int8_t weights[ADPCM_FILTERS][2] = {
        { 0, 0 }, { 60, 0 }, { 115, -52 }, { 98, -55 }, { 122, -60 },
    };
    const int32_t k1 = weights[filter_of(header)][0], k2 = weights[filter_of(header)][1];
    /* Shifts 13 to 15 keep only the sign, as -128. */
    const int32_t shift = header & 15, kept = shift > 12 ? -128 : -1;
    /* The console keeps one more bit of each product than Mednafen does. Once the older
     * product is cut, the newer one's low bits cannot carry, so it needs no mask. */
    const int32_t product_mask = model == KEYON_SPU_CONSOLE ? -32 : -64;
    int32_t older = (int16_t)history, newer = (int16_t)(history >> 16);
    for (uint32_t i = 0; i < count; i++) {
        for (unsigned nibble = 0; nibble < WORD_SAMPLES; nibble++) {
            const int32_t top = (int16_t)((words[i] >> 4 * nibble & 15) << 12);
            const int32_t known = (top >> shift & kept) * 64 + (older * k2 & product_mask);
            int32_t sample = (known + newer * k1) >> 6;
            if (RARELY(sample != (int16_t)sample))
                sample = saturate16(sample);
            older = newer;
            newer = sample;
            *out++ = (int16_t)sample;
        }
    }
}

static inline uint32_t two_samples(const int16_t *at)
{
    uint32_t pair;
    memcpy(&pair, at, sizeof pair);
    return pair;
}

/* Whether an entry holds the samples that `words` give from data word `first` on. */
static ALWAYS_INLINE bool fits(const struct decoded_block *entry, const uint16_t *words,
                               uint32_t first, uint32_t history)
{
    return memcmp(entry->words, words, sizeof entry->words) == 0 &&
           (two_samples(entry->samples + WORD_SAMPLES * first) == history || !filter_of(words[0]));
}

static inline struct decoded_block *spare_for(keyon_spu *spu, uint32_t block, uint32_t history)
{
    return &spu->cache[BLOCKS + ((history + block * 0x101U) * 0x9e3779b1U >> (32 - SPARE_BITS))];
}

/* A short loop can meet a block with several histories in turn, as its rounding errors go round in
 * a cycle. So an entry that is displaced moves to a spare one, chosen by its history. */
static NEVER_INLINE const struct decoded_block *find_or_decode(keyon_spu *spu, uint32_t block,
                                                               uint32_t history)
{
    const uint16_t *words = spu->chip.ram + block;
    struct decoded_block *entry = &spu->cache[block / BLOCK_WORDS];
    if (memcmp(entry->words, words, sizeof entry->words) == 0) {
        const struct decoded_block *spare = spare_for(spu, block, history);
        if (fits(spare, words, 0, history))
            return spare;
        *spare_for(spu, block, two_samples(entry->samples)) = *entry;
    }
    memcpy(entry->words, words, sizeof entry->words);
    memcpy(entry->samples, &history, sizeof history);
    decode_words(spu->model, words[0], words + 1, DATA_WORDS, history, entry->samples + 2);
    return entry;
}

/* Decodes `count` words of the block at `block`, from its data word `first` on, under the header
 * that the voice has latched. May write up to 32 samples. Returns the new history. */
static ALWAYS_INLINE uint32_t decode(keyon_spu *spu, uint32_t block, uint16_t header,
                                     uint32_t first, uint32_t count, uint32_t history, int16_t *out)
{
    const uint16_t *words = spu->chip.ram + block;
    const struct decoded_block *entry = &spu->cache[block / BLOCK_WORDS];
    if (RARELY(words[0] != header || !fits(entry, words, first, history))) {
        if (first > 0) {
            decode_words(spu->model, header, words + 1 + first, count, history, out);
            return two_samples(out + WORD_SAMPLES * count - 2);
        }
        entry = find_or_decode(spu, block, history);
    }
    /* A copy of fixed size is fastest. Its surplus comes from the next entry. */
    const size_t from = offsetof(struct decoded_block, samples) + 2 * (2 + WORD_SAMPLES * first);
    for (size_t i = 0; i < 64; i += sizeof(lanes))
        store_lanes((char *)out + i, load_lanes((const char *)entry + from + i));
    return two_samples(entry->samples + WORD_SAMPLES * (first + count));
}

#endif
