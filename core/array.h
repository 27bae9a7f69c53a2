/* Allocation for the host. Every input has a limit, so running out of memory ends the program. */
#ifndef KEYON_ARRAY_H
#define KEYON_ARRAY_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void *must_have(void *memory)
{
    if (!memory) {
        fputs("keyon: out of memory\n", stderr);
        abort();
    }
    return memory;
}

static inline void *allocate(size_t size)
{
    return must_have(calloc(1, size ? size : 1));
}

static inline char *copy_text(const char *text, size_t length)
{
    return memcpy(allocate(length + 1), text, length);
}

/* A growing array. All zero is an empty one; free `items` when done. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

static inline void *array_grown(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = needed > 2 * *capacity ? needed + 1 : 2 * *capacity + 1;
    return must_have(realloc(items, *capacity * item_size));
}

/* Adds `more` unset items and gives the first of them. Evaluates its arguments more than once. */
#define ARRAY_ADD(array, more)                                                                     \
    ((array).items = array_grown((array).items, &(array).capacity, (array).count + (more),         \
                                 sizeof(__typeof__(*(array).items))),                              \
     (array).count += (more), (array).items + (array).count - (more))

#endif
