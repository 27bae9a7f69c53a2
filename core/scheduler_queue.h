/* A queue of guest threads, which serves the lowest key first, and equal keys in order of arrival.
 */
#ifndef KEYON_SCHEDULER_QUEUE_H
#define KEYON_SCHEDULER_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

#include "array.h"

struct thread;

struct thread_place {
    uint64_t key, ticket;
    struct thread *thread;
    size_t *slot; /* where the thread keeps its index in `places` */
};

/* A binary heap. All zero is an empty one; free `places.items` when done. */
struct thread_queue {
    ARRAY(struct thread_place) places;
    uint64_t tickets;
};

static inline bool is_served_before(const struct thread_place *a, const struct thread_place *b)
{
    return a->key < b->key || (a->key == b->key && a->ticket < b->ticket);
}

static inline void queue_put(struct thread_queue *queue, size_t at, struct thread_place place)
{
    queue->places.items[at] = place;
    *place.slot = at;
}

/* Fills the hole at `at`, moving it up or down to where `place` belongs. */
static inline void queue_settle(struct thread_queue *queue, size_t at, struct thread_place place)
{
    const struct thread_place *items = queue->places.items;
    const size_t count = queue->places.count;
    for (; at > 0 && is_served_before(&place, &items[(at - 1) / 2]); at = (at - 1) / 2)
        queue_put(queue, at, items[(at - 1) / 2]);
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_served_before(&items[child + 1], &items[child]);
        if (!is_served_before(&items[child], &place))
            break;
        queue_put(queue, at, items[child]);
    }
    queue_put(queue, at, place);
}

static inline void queue_add(struct thread_queue *queue, uint64_t key, struct thread *thread,
                             size_t *slot)
{
    const size_t end = queue->places.count;
    (void)ARRAY_ADD(queue->places, 1);
    queue_settle(queue, end, (struct thread_place){ key, queue->tickets++, thread, slot });
}

static inline void queue_remove(struct thread_queue *queue, size_t at)
{
    if (at < --queue->places.count)
        queue_settle(queue, at, queue->places.items[queue->places.count]);
}

static inline struct thread *queue_first(const struct thread_queue *queue)
{
    return queue->places.count ? queue->places.items[0].thread : NULL;
}

static inline int by_service(const void *a, const void *b)
{
    return is_served_before(b, a) - is_served_before(a, b);
}

/* Puts `places` in the order of service, which is a heap too. */
static inline void queue_sort(struct thread_queue *queue)
{
    if (queue->places.count > 0)
        qsort(queue->places.items, queue->places.count, sizeof(struct thread_place), by_service);
    for (size_t at = 0; at < queue->places.count; at++)
        *queue->places.items[at].slot = at;
}

#endif
