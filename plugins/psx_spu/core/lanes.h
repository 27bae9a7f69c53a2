/* Vectors of the processor's own width, and the few operations that C's operators cannot spell. */
#ifndef SPU_LANES_H
#define SPU_LANES_H

#include <stdint.h>
#include <string.h>

#if defined(__AVX2__)
#include <immintrin.h>
enum { LANES = 8 };
#elif defined(__SSE2__)
#include <emmintrin.h>
enum { LANES = 4 };
#else
enum { LANES = 4 };
#endif

typedef int32_t lanes __attribute__((vector_size(4 * LANES)));
typedef uint32_t unsigned_lanes __attribute__((vector_size(4 * LANES)));
typedef uint16_t half_lanes __attribute__((vector_size(4 * LANES)));

static inline lanes load_lanes(const void *from)
{
    lanes value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline void store_lanes(void *to, lanes value)
{
    memcpy(to, &value, sizeof value);
}

static inline lanes all_lanes(int32_t value)
{
    return (lanes){ 0 } + value;
}

static inline lanes lane_numbers(void)
{
    static const int32_t numbers[] = { 0, 1, 2, 3, 4, 5, 6, 7 };
    return load_lanes(numbers);
}

/* Wraps, since lanes past the end of the data hold anything. */
static inline lanes multiply(lanes a, lanes b)
{
    return (lanes)((unsigned_lanes)a * (unsigned_lanes)b);
}

/* Takes each lane as two signed halves, and adds the products of the low and of the high ones. */
static inline lanes multiply_halves(lanes a, lanes b)
{
#if defined(__AVX2__)
    return (lanes)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__SSE2__)
    return (lanes)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
    const lanes low_a = (lanes)((unsigned_lanes)a << 16) >> 16;
    const lanes low_b = (lanes)((unsigned_lanes)b << 16) >> 16;
    return low_a * low_b + (a >> 16) * (b >> 16);
#endif
}

/* Limits each lane to 16 signed bits. */
static inline lanes saturate_lanes(lanes value)
{
#if defined(__AVX2__)
    const __m256i floored = _mm256_max_epi32((__m256i)value, _mm256_set1_epi32(INT16_MIN));
    return (lanes)_mm256_min_epi32(floored, _mm256_set1_epi32(INT16_MAX));
#elif defined(__SSE2__)
    const __m128i packed = _mm_packs_epi32((__m128i)value, (__m128i)value);
    return (lanes)_mm_unpacklo_epi16(packed, packed) >> 16;
#else
    const lanes outside = (value > INT16_MAX) | (value < INT16_MIN);
    return (value & ~outside) | (((value >> 31) ^ INT16_MAX) & outside);
#endif
}

/* Lanes whose halves are the low 16 bits of `low` and of `high`. */
static inline lanes join_halves(lanes low, lanes high)
{
    return (low & 0xffff) | (lanes)((unsigned_lanes)high << 16);
}

/* Eight bytes from each of from[0] and from[1], then from[4] and from[5] if there is room. */
static inline lanes gather_pairs(const int16_t *const *from)
{
#if defined(__AVX2__)
    __m256i parts[4];
    for (unsigned i = 0; i < 4; i++)
        parts[i] = _mm256_broadcastq_epi64(_mm_loadl_epi64((const void *)from[i + (i & 2)]));
    return (lanes)_mm256_blend_epi32(_mm256_blend_epi32(parts[0], parts[1], 0x0c),
                                     _mm256_blend_epi32(parts[2], parts[3], 0xc0), 0xf0);
#else
    int64_t first, second;
    memcpy(&first, from[0], sizeof first);
    memcpy(&second, from[1], sizeof second);
    return (lanes)(int64_t __attribute__((vector_size(16)))){ first, second };
#endif
}

/* Adds neighbouring lanes. With `a` gathered at `from` and `b` at `from + 2`, lane i of the
 * result belongs to from[i]. */
static inline lanes add_pairs(lanes a, lanes b)
{
#if defined(__AVX2__)
    const __m256 x = (__m256)a, y = (__m256)b;
    return (lanes)_mm256_shuffle_ps(x, y, 0x88) + (lanes)_mm256_shuffle_ps(x, y, 0xdd);
#else
    return __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
#endif
}

#endif
