#include "emulator.h"

#include <stdlib.h>
#include <string.h>

static uint8_t *memory(void *context, uint32_t address, uint32_t size)
{
    struct emulator *e = context;
    const uint64_t offset = address - RAM_START;
    return offset + size <= sizeof e->ram ? (uint8_t *)e->ram + offset : NULL;
}

static void wake(void *context, uint32_t id)
{
    struct thread *thread = &((struct emulator *)context)->threads[id];
    assert_int_equal(thread->state, ASLEEP);
    thread->state = WOKEN;
}

static void record(void *context, const void *frames, size_t count)
{
    struct recording *recording = context;
    keyon_frame *grown = realloc(recording->frames, (recording->count + count) * sizeof *grown);
    assert_non_null(grown);
    memcpy(grown + recording->count, frames, count * sizeof *grown);
    *recording = (struct recording){ grown, recording->count + count };
}

static void count_event(void *context, const keyon_event *event)
{
    struct emulator *e = context;
    e->event_counts[event->kind]++;
    e->last_events[event->kind] = *event;
}

int emulator_open(void **state)
{
    struct emulator *e = *state = calloc(1, sizeof *e);
    e->audio = psp_sceaudio_create(&(psp_sceaudio_config){ memory, wake, e });
    for (int i = 0; i < PSP_SCEAUDIO_SIGNALS; i++)
        psp_sceaudio_attach(e->audio, i, (keyon_sink){ record, &e->signals[i] });
    psp_sceaudio_listen(e->audio, (keyon_listener){ count_event, e });
    for (size_t i = 0; i <= MAX_THREADS; i++)
        e->threads[i].state = ENDED;
    return 0;
}

int emulator_close(void **state)
{
    struct emulator *e = *state;
    psp_sceaudio_destroy(e->audio);
    for (int i = 0; i < PSP_SCEAUDIO_SIGNALS; i++)
        free(e->signals[i].frames);
    free(e);
    return 0;
}

uint32_t emulator_us(const struct emulator *e)
{
    return (uint32_t)(psp_sceaudio_now(e->audio) / US);
}

static keyon_time after_delay(const struct emulator *e, uint32_t us)
{
    return psp_sceaudio_now(e->audio) + us * US + PSP_SCEAUDIO_DELAY_OVERHEAD;
}

static void pay(struct emulator *e, struct thread *thread, keyon_time until)
{
    const keyon_time now = psp_sceaudio_now(e->audio);
    const keyon_time paid = thread->owed < until - now ? thread->owed : until - now;
    psp_sceaudio_advance(e->audio, now + paid);
    thread->owed -= paid;
    if (thread->owed > 0)
        return;
    thread->returned_us[thread->made++] = emulator_us(e);
    thread->state = thread->made == thread->repeats ? ENDED : READY;
    if (thread->pause_us)
        thread->ready_at = after_delay(e, thread->pause_us);
}

/* Does the next thing that any thread can do, or lets time pass until there is one. */
static void step(struct emulator *e)
{
    keyon_time until = psp_sceaudio_next_wake(e->audio);
    for (uint32_t id = 0; id <= MAX_THREADS; id++) {
        struct thread *thread = &e->threads[id];
        if (thread->ends_with && thread->ends_with->state == ENDED)
            thread->state = ENDED;
        if (thread->state == ENDED || thread->state == ASLEEP)
            continue;
        if (thread->ready_at > psp_sceaudio_now(e->audio)) {
            until = thread->ready_at < until ? thread->ready_at : until;
            continue;
        }
        if (thread->state == PAYING) {
            pay(e, thread, until);
            return;
        }
        thread->call.thread = id;
        const psp_sceaudio_result result = thread->state == WOKEN
                                               ? psp_sceaudio_resume(e->audio, id)
                                               : psp_sceaudio_enter(e->audio, &thread->call);
        assert_true(result.status == PSP_SCEAUDIO_DONE || result.status == PSP_SCEAUDIO_ASLEEP);
        thread->state = result.status == PSP_SCEAUDIO_DONE ? PAYING : ASLEEP;
        thread->results[thread->made] = result.value;
        thread->owed = result.cost;
        return;
    }
    if (until != KEYON_NEVER)
        psp_sceaudio_advance(e->audio, until);
}

static struct thread *own_thread(struct emulator *e, int state)
{
    struct thread *own = &e->threads[MAX_THREADS];
    own->state = state;
    own->repeats = 1;
    own->made = 0;
    own->owed = 0;
    return own;
}

static void run_until_end(struct emulator *e, const struct thread *thread)
{
    for (int steps = 0; thread->state != ENDED; steps++) {
        assert_true(steps < 1000000);
        step(e);
    }
}

uint32_t emulator_call(struct emulator *e, psp_sceaudio_call call)
{
    struct thread *own = own_thread(e, READY);
    own->call = call;
    own->call.context = e->context;
    run_until_end(e, own);
    return own->results[0];
}

void emulator_delay(struct emulator *e, uint32_t us)
{
    emulator_burn(e, 0);
    struct thread *own = own_thread(e, PAYING);
    own->ready_at = after_delay(e, us);
    run_until_end(e, own);
}

void emulator_burn(struct emulator *e, keyon_time ticks)
{
    struct thread *own = own_thread(e, PAYING);
    own->owed = ticks;
    run_until_end(e, own);
}

struct thread *emulator_spawn(struct emulator *e, psp_sceaudio_call call, uint32_t repeats)
{
    struct thread *thread = e->threads;
    while (thread->repeats > 0)
        thread++;
    assert_true(thread < e->threads + MAX_THREADS);
    thread->call = call;
    thread->repeats = repeats;
    thread->state = READY;
    return thread;
}

void emulator_finish(struct emulator *e)
{
    for (size_t i = 0; i < MAX_THREADS; i++)
        run_until_end(e, &e->threads[i]);
    psp_sceaudio_advance(e->audio, psp_sceaudio_drained_at(e->audio));
}

keyon_frame *emulator_frames(struct emulator *e, uint32_t address)
{
    return e->ram + (address - RAM_START) / sizeof(keyon_frame);
}

void emulator_fill(struct emulator *e, uint32_t address, uint32_t frames, int16_t value)
{
    for (uint32_t i = 0; i < frames; i++)
        emulator_frames(e, address)[i] = (keyon_frame){ value, value };
    psp_sceaudio_written(e->audio, address, frames * sizeof(keyon_frame));
}

size_t emulator_count(const struct emulator *e, psp_sceaudio_signal signal, int16_t value)
{
    const struct recording *recording = &e->signals[signal];
    size_t count = 0;
    for (size_t i = 0; i < recording->count; i++)
        count += recording->frames[i].left == value && recording->frames[i].right == value;
    return count;
}
