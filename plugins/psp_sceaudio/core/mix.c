#include "mix.h"

#include <string.h>

#include "support/clamp.h"
#include "support/kernels.h"

#ifdef __AVX2__
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif

/* As many sums as stay in registers while the sources are added. */
enum { VECTORS = 4, STEP_FRAMES = VECTORS * LANES };

typedef int32_t words __attribute__((vector_size(LANES * 4)));
typedef uint32_t unsigned_words __attribute__((vector_size(LANES * 4)));
typedef int16_t halves __attribute__((vector_size(LANES * 2)));

struct sides {
    words left, right;
};

static inline struct sides load(const struct mix_source *source, size_t frame, bool mono)
{
    if (mono) {
        halves samples;
        memcpy(&samples, source->samples + frame * 2, sizeof samples);
        const words both = __builtin_convertvector(samples, words);
        return (struct sides){ both, both };
    }
    unsigned_words pairs;
    memcpy(&pairs, source->samples + frame * 4, sizeof pairs);
    return (struct sides){ (words)(pairs << 16) >> 16, (words)pairs >> 16 };
}

/* The firmware drops 7 bits from each product, and the rest from their sum. */
static inline void add(struct sides *sums, const struct mix_source *source, size_t at, bool mono)
{
    for (size_t i = 0; i < VECTORS; i++) {
        const struct sides samples = load(source, at + i * LANES, mono);
        sums[i].left += samples.left * source->left >> 7;
        sums[i].right += samples.right * source->right >> 7;
    }
}

void KERNEL(psp_mix)(const struct mix_source *sources, uint32_t source_count, uint32_t shift,
                     keyon_frame *out, uint32_t frames)
{
    for (size_t at = 0; at < frames; at += STEP_FRAMES) {
        struct sides sums[VECTORS] = { 0 };
        for (uint32_t i = 0; i < source_count; i++) {
            if (sources[i].mono)
                add(sums, &sources[i], at, true);
            else
                add(sums, &sources[i], at, false);
        }
        int32_t left[STEP_FRAMES], right[STEP_FRAMES];
        for (size_t i = 0; i < VECTORS; i++) {
            const struct sides scaled = { sums[i].left >> shift, sums[i].right >> shift };
            memcpy(left + i * LANES, &scaled.left, sizeof(words));
            memcpy(right + i * LANES, &scaled.right, sizeof(words));
        }
        for (size_t i = 0; i < STEP_FRAMES; i++) {
            const uint32_t pair = (uint16_t)saturate16(left[i]) |
                                  (uint32_t)clamp(right[i], INT16_MIN, INT16_MAX) << 16;
            memcpy(out + at + i, &pair, sizeof pair);
        }
    }
}
