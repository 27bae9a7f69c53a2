/* A relay runs its branches on a thread of their own, so that encoding overlaps with synthesis. */
#include <pthread.h>

#include "stream.h"

enum { BATCHES = 4, BATCH_FRAMES = 8 * BLOCK_FRAMES };

struct relay {
    struct stream stream;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool running;
    /* Under the lock. The writer fills batch `filled`, and the thread empties batch `emptied`. */
    size_t filled, emptied;
    bool ended;
    struct batch {
        size_t count;
        char *bytes;
    } batches[BATCHES];
};

static void *empty_batches(void *context)
{
    struct relay *relay = context;
    pthread_mutex_lock(&relay->lock);
    while (relay->emptied < relay->filled || !relay->ended) {
        if (relay->emptied == relay->filled) {
            pthread_cond_wait(&relay->changed, &relay->lock);
            continue;
        }
        struct batch *batch = &relay->batches[relay->emptied % BATCHES];
        pthread_mutex_unlock(&relay->lock);
        stream_send(&relay->stream, batch->bytes, batch->count);
        batch->count = 0;
        pthread_mutex_lock(&relay->lock);
        relay->emptied++;
        pthread_cond_signal(&relay->changed);
    }
    pthread_mutex_unlock(&relay->lock);
    return NULL;
}

static void hand_over(struct relay *relay, bool last)
{
    pthread_mutex_lock(&relay->lock);
    relay->filled++;
    relay->ended = last;
    pthread_cond_signal(&relay->changed);
    while (relay->filled - relay->emptied == BATCHES)
        pthread_cond_wait(&relay->changed, &relay->lock);
    pthread_mutex_unlock(&relay->lock);
}

static void write_relayed(struct stream *stream, const void *frames, size_t count)
{
    struct relay *relay = (struct relay *)stream;
    struct batch *batch = &relay->batches[relay->filled % BATCHES];
    const size_t each = layout_bytes(stream->takes);
    memcpy(batch->bytes + batch->count * each, frames, count * each);
    batch->count += count;
    if (batch->count > BATCH_FRAMES - BLOCK_FRAMES)
        hand_over(relay, false);
}

static void finish(struct stream *stream)
{
    struct relay *relay = (struct relay *)stream;
    if (relay->running) {
        hand_over(relay, true);
        pthread_join(relay->thread, NULL);
    }
    relay->running = false;
}

static void release(struct stream *stream)
{
    struct relay *relay = (struct relay *)stream;
    finish(stream);
    pthread_cond_destroy(&relay->changed);
    pthread_mutex_destroy(&relay->lock);
    for (size_t i = 0; i < BATCHES; i++)
        free(relay->batches[i].bytes);
}

static int new_relay(lua_State *L)
{
    static const struct stage stage = { write_relayed, finish, release };
    struct relay *relay = stream_branch(L, &stage, sizeof *relay);
    pthread_mutex_init(&relay->lock, NULL);
    pthread_cond_init(&relay->changed, NULL);
    for (size_t i = 0; i < BATCHES; i++)
        relay->batches[i].bytes = allocate(BATCH_FRAMES * layout_bytes(relay->stream.takes));
    const int fault = pthread_create(&relay->thread, NULL, empty_batches, relay);
    relay->running = fault == 0;
    if (fault)
        stream_fail(&relay->stream, strerror(fault));
    return 1;
}

void open_relay(lua_State *L)
{
    static const luaL_Reg methods[] = { { "relay", new_relay }, { NULL, NULL } };
    extend_type(L, "Stream", methods);
}
