/* The scheduler's part of a machine's state: every live thread, without its body. */
#include "machine.h"

static uint32_t method_count(const struct device *device)
{
    uint32_t count = 0;
    while (device->class->methods && device->class->methods[count].name)
        count++;
    return count;
}

static void walk_call(struct state *state, struct wait *wait, const struct machine *machine)
{
    uint32_t device = 0, method = 0;
    if (!state->loading) {
        while (machine->devices.items[device] != wait->device)
            device++;
        method = wait->method - wait->device->class->methods;
    }
    STATE_FIELD(state, device);
    STATE_FIELD(state, method);
    STATE_ARRAY(state, wait->continuation.words);
    struct device *found = device < machine->devices.count ? machine->devices.items[device] : NULL;
    const bool valid = found && found->has.waiting && method < method_count(found);
    state_require(state, valid, "call");
    wait->device = found;
    wait->method = valid ? found->class->methods + method : NULL;
}

static void walk_thread(struct state *state, struct thread *thread, const struct machine *machine)
{
    struct wait *wait = &thread->wait;
    STATE_FIELD(state, thread->id);
    STATE_ARRAY(state, thread->name);
    STATE_FIELD(state, thread->priority);
    STATE_FIELD(state, thread->owed);
    state_bool(state, &thread->has_result);
    STATE_FIELD(state, thread->result);
    STATE_FIELD(state, wait->kind);
    STATE_FIELD(state, wait->wake_at);
    STATE_FIELD(state, wait->joined);
    state_bool(state, &wait->released);
    state_require(state, thread->name[MAX_THREAD_NAME] == '\0', "thread name");
    state_require(state, thread->owed <= LAST_TICK, "unpaid time");
    state_require(state, wait->kind <= WAIT_DEVICE, "kind of wait");
    state_require(state, wait->kind != WAIT_NONE || thread->state == THREAD_READY, "wait");
    if (wait->kind == WAIT_DEVICE && !state->failed)
        walk_call(state, wait, machine);
}

/* A queue's order is the order of its threads in the state. */
static void walk_queue(struct state *state, struct scheduler *scheduler, enum thread_state which,
                       const struct machine *machine)
{
    struct thread_queue *queue = which == THREAD_READY ? &scheduler->ready : &scheduler->waiting;
    queue_sort(queue);
    for (size_t at = 0; !state->failed; at++) {
        bool more = at < queue->places.count;
        state_bool(state, &more);
        if (!more || state->failed)
            return;
        if (!state->loading) {
            walk_thread(state, queue->places.items[at].thread, machine);
            continue;
        }
        state_require(state, scheduler->live.count < MAX_LIVE_THREADS, "thread count");
        struct thread *thread = *ARRAY_ADD(scheduler->live, 1) = allocate(sizeof *thread);
        thread->state = which;
        thread->is_joined = true;
        walk_thread(state, thread, machine);
        scheduler_enqueue(scheduler, thread);
    }
}

static int by_id(const void *left, const void *right)
{
    const struct thread *const *a = left, *const *b = right;
    return ((*a)->id > (*b)->id) - ((*a)->id < (*b)->id);
}

void scheduler_walk(struct state *state, struct scheduler *scheduler, const struct machine *machine)
{
    state_begin(state, "threads", 1);
    STATE_FIELD(state, scheduler->last_id);
    if (state->loading)
        scheduler->last_loaded_id = scheduler->last_id;
    state_bool(state, &scheduler->dispatch_disabled);
    STATE_FIELD(state, scheduler->keeper);
    walk_queue(state, scheduler, THREAD_READY, machine);
    walk_queue(state, scheduler, THREAD_WAITING, machine);
    if (state->loading && scheduler->live.count > 0)
        qsort(scheduler->live.items, scheduler->live.count, sizeof(struct thread *), by_id);
    for (size_t i = 0; i < scheduler->live.count; i++) {
        const uint32_t id = scheduler->live.items[i]->id;
        const uint32_t before = i > 0 ? scheduler->live.items[i - 1]->id : 0;
        state_require(state, id > before && id <= scheduler->last_id, "thread id");
    }
    const struct thread *keeper = scheduler_find(scheduler, scheduler->keeper);
    state_require(state, !scheduler->keeper || (keeper && keeper->state == THREAD_READY),
                  "owner of disabled dispatch");
    state_end(state);
}
