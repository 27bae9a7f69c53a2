#ifndef SPU_ALIGNED_H
#define SPU_ALIGNED_H

#include <stdint.h>
#include <stdlib.h>

/* Zeroed memory that starts on a cache line, or null. Free `*allocation`. Unlike aligned_alloc and
 * memset, calloc leaves the pages that are never used untouched. */
static inline void *calloc_aligned(size_t size, void **allocation)
{
    enum { CACHE_LINE = 64 };
    char *start = calloc(1, size + CACHE_LINE);
    *allocation = start;
    return start ? start + CACHE_LINE - (uintptr_t)start % CACHE_LINE : NULL;
}

#endif
