/* One source with any number of subscribers. Either side may end first. */
#ifndef KEYON_FEED_H
#define KEYON_FEED_H

#include <stddef.h>

struct subscriber {
    /* Gets `count` frames, events or accesses, whichever the feed carries. It must not call into
     * the machine. */
    void (*receive)(void *context, const void *items, size_t count);
    void *context;
    struct feed *feed; /* null when not subscribed */
    struct subscriber *next;
    /* May be null. Called if the source ends first, while that can still be used. */
    void (*ending)(void *context);
};

struct feed {
    struct subscriber *first;
};

static inline void feed_subscribe(struct feed *feed, struct subscriber *subscriber)
{
    subscriber->feed = feed;
    subscriber->next = feed->first;
    feed->first = subscriber;
}

/* Harmless if it is not subscribed. */
static inline void feed_unsubscribe(struct subscriber *subscriber)
{
    if (!subscriber->feed)
        return;
    struct subscriber **link = &subscriber->feed->first;
    while (*link != subscriber)
        link = &(*link)->next;
    *link = subscriber->next;
    subscriber->feed = NULL;
}

static inline void feed_end(struct feed *feed)
{
    for (struct subscriber *subscriber; (subscriber = feed->first);) {
        if (subscriber->ending)
            subscriber->ending(subscriber->context);
        feed_unsubscribe(subscriber);
    }
}

/* Has the shape of a keyon_sink whose context is the feed. */
static inline void feed_send(void *feed, const void *items, size_t count)
{
    for (struct subscriber *to = ((struct feed *)feed)->first; to; to = to->next)
        to->receive(to->context, items, count);
}

#endif
