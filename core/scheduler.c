#include "scheduler.h"

#include "machine.h"

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

void scheduler_record(struct machine *machine, struct record record)
{
    record.time = machine->now;
    feed_send(&machine->scheduler.records, &record, 1);
}

static void note(struct machine *machine, enum record_kind kind, const struct thread *thread,
                 const char *text)
{
    if (machine->scheduler.records.first)
        scheduler_record(machine, (struct record){ 0, kind, thread ? thread->id : 0, text });
}

/* ---- The queues ---- */

static size_t live_index(const struct scheduler *scheduler, uint32_t id)
{
    size_t low = 0, high = scheduler->live.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (scheduler->live.items[middle]->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct thread *scheduler_find(const struct scheduler *scheduler, uint32_t id)
{
    const size_t at = live_index(scheduler, id);
    const bool found = at < scheduler->live.count && scheduler->live.items[at]->id == id;
    return found ? scheduler->live.items[at] : NULL;
}

static struct thread_queue *queue_of(struct scheduler *scheduler, const struct thread *thread)
{
    return thread->state == THREAD_READY ? &scheduler->ready : &scheduler->waiting;
}

void scheduler_enqueue(struct scheduler *scheduler, struct thread *thread)
{
    const uint64_t urgency = (int64_t)thread->priority - INT32_MIN;
    const uint64_t key = thread->state == THREAD_READY ? urgency : thread->wait.wake_at;
    queue_add(queue_of(scheduler, thread), key, thread, &thread->slot);
}

static void take_out(struct scheduler *scheduler, const struct thread *thread)
{
    queue_remove(queue_of(scheduler, thread), thread->slot);
}

static void add_ready(struct machine *machine, struct thread *thread)
{
    thread->state = THREAD_READY;
    scheduler_enqueue(&machine->scheduler, thread);
    if (thread != machine->scheduler.current)
        note(machine, RECORD_READY, thread, NULL);
}

static void add_waiting(struct machine *machine, struct thread *thread, const struct wait *wait)
{
    thread->state = THREAD_WAITING;
    thread->wait = *wait;
    scheduler_enqueue(&machine->scheduler, thread);
    note(machine, RECORD_WAITING, thread, wait->what);
}

static void wake(struct machine *machine, struct thread *thread)
{
    take_out(&machine->scheduler, thread);
    add_ready(machine, thread);
}

/* ---- Dispatch and interrupts ---- */

static bool is_masked(const struct scheduler *scheduler)
{
    return scheduler->dispatch_disabled || scheduler->interrupt_depth > 0;
}

static void tell_devices(struct machine *machine, bool was_masked, const char *why)
{
    const bool masked = is_masked(&machine->scheduler);
    if (masked == was_masked)
        return;
    note(machine, masked ? RECORD_MASKED : RECORD_UNMASKED, machine->scheduler.current, why);
    for (size_t i = 0; i < machine->devices.count; i++) {
        struct device *device = machine->devices.items[i];
        if (device->has.waiting) {
            device_sync(device);
            device->has.waiting->set_masked(device->self, masked);
        }
    }
}

bool scheduler_set_dispatch(struct machine *machine, bool enabled)
{
    struct scheduler *scheduler = &machine->scheduler;
    const bool was_enabled = !scheduler->dispatch_disabled, was_masked = is_masked(scheduler);
    scheduler->dispatch_disabled = !enabled;
    scheduler->keeper = !enabled && scheduler->current ? scheduler->current->id : 0;
    tell_devices(machine, was_masked, enabled ? "enabled" : "disabled");
    return was_enabled;
}

void scheduler_enter_interrupt(struct machine *machine)
{
    const bool was_masked = is_masked(&machine->scheduler);
    machine->scheduler.interrupt_depth++;
    tell_devices(machine, was_masked, "interrupted");
}

void scheduler_leave_interrupt(struct machine *machine)
{
    machine->scheduler.interrupt_depth--;
    tell_devices(machine, true, "enabled");
}

keyon_context scheduler_context(const struct scheduler *scheduler)
{
    if (scheduler->interrupt_depth > 0)
        return KEYON_IN_INTERRUPT;
    if (scheduler->dispatch_disabled)
        return KEYON_NO_DISPATCH;
    return scheduler->current ? KEYON_IN_THREAD : KEYON_OUTSIDE;
}

/* ---- A thread's life ---- */

struct thread *scheduler_spawn(struct machine *machine, const char *name, int32_t priority,
                               uint64_t start_at)
{
    struct scheduler *scheduler = &machine->scheduler;
    struct thread *thread = allocate(sizeof *thread);
    thread->id = ++scheduler->last_id;
    thread->priority = priority;
    strncpy(thread->name, name, MAX_THREAD_NAME);
    *ARRAY_ADD(scheduler->live, 1) = thread;
    if (start_at > machine->now)
        add_waiting(machine, thread, &(struct wait){ WAIT_START, start_at, .what = "its start" });
    else
        add_ready(machine, thread);
    return thread;
}

static void cancel_call(const struct thread *thread, bool terminated)
{
    if (thread->wait.kind != WAIT_DEVICE)
        return;
    struct device *device = thread->wait.device;
    device_sync(device);
    device->has.waiting->cancel(device->self, thread->id, terminated);
}

static struct thread *first_joiner(const struct scheduler *scheduler, uint32_t id)
{
    const struct thread_place *first = NULL;
    for (size_t i = 0; i < scheduler->waiting.places.count; i++) {
        const struct thread_place *place = &scheduler->waiting.places.items[i];
        const struct wait *wait = &place->thread->wait;
        if (wait->kind == WAIT_JOIN && wait->joined == id &&
            (!first || is_served_before(place, first)))
            first = place;
    }
    return first ? first->thread : NULL;
}

/* A thread that ends with dispatch disabled would otherwise stop all the others. */
void scheduler_end(struct machine *machine, struct thread *thread, bool terminated)
{
    struct scheduler *scheduler = &machine->scheduler;
    cancel_call(thread, true);
    take_out(scheduler, thread);
    thread->state = THREAD_ENDED;
    const size_t at = live_index(scheduler, thread->id);
    memmove(scheduler->live.items + at, scheduler->live.items + at + 1,
            (--scheduler->live.count - at) * sizeof(struct thread *));
    if (scheduler->keeper == thread->id)
        scheduler_set_dispatch(machine, true);
    note(machine, terminated ? RECORD_TERMINATED : RECORD_ENDED, thread, NULL);
    for (struct thread *other; thread->is_joined && (other = first_joiner(scheduler, thread->id));)
        wake(machine, other);
    if (thread != scheduler->current)
        free(thread);
}

void scheduler_set_priority(struct machine *machine, struct thread *thread, int32_t priority)
{
    thread->priority = priority;
    if (thread->state == THREAD_READY)
        wake(machine, thread);
}

void scheduler_wait(struct machine *machine, const struct wait *wait)
{
    struct scheduler *scheduler = &machine->scheduler;
    struct thread *thread = scheduler->current;
    if (wait->kind == WAIT_JOIN)
        scheduler_find(scheduler, wait->joined)->is_joined = true;
    scheduler->current = NULL;
    take_out(scheduler, thread);
    add_waiting(machine, thread, wait);
}

void scheduler_wake(struct machine *machine, const struct device *device, uint32_t id)
{
    struct thread *thread = scheduler_find(&machine->scheduler, id);
    if (thread && thread->state == THREAD_WAITING && thread->wait.device == device)
        wake(machine, thread);
}

bool scheduler_release(struct machine *machine, struct thread *thread)
{
    if (thread->state != THREAD_WAITING)
        return false;
    cancel_call(thread, false);
    thread->wait.released = true;
    wake(machine, thread);
    return true;
}

void scheduler_free(struct scheduler *scheduler)
{
    for (size_t i = 0; i < scheduler->live.count; i++)
        free(scheduler->live.items[i]);
    free(scheduler->live.items);
    free(scheduler->ready.places.items);
    free(scheduler->waiting.places.items);
    feed_end(&scheduler->records);
    *scheduler = (struct scheduler){ 0 };
}

/* ---- Time ---- */

static uint64_t next_timeout(const struct scheduler *scheduler)
{
    const struct thread *first = queue_first(&scheduler->waiting);
    return first ? first->wait.wake_at : KEYON_NEVER;
}

static void wake_timed_out(struct machine *machine)
{
    while (next_timeout(&machine->scheduler) <= machine->now)
        wake(machine, queue_first(&machine->scheduler.waiting));
}

/* Lets time pass until `until`, or until a thread may have been woken. At equal times the devices
 * come first. */
static void pass_time(struct machine *machine, uint64_t until)
{
    const uint64_t due = machine_next_due(machine);
    until = earlier(until, next_timeout(&machine->scheduler));
    if (due <= until)
        machine_advance(machine, due);
    else if (until > machine->now)
        machine->now = until;
    wake_timed_out(machine);
}

static struct thread *most_urgent(const struct scheduler *scheduler)
{
    if (scheduler->dispatch_disabled)
        return scheduler_find(scheduler, scheduler->keeper);
    return queue_first(&scheduler->ready);
}

static bool pay(struct machine *machine, struct thread *thread)
{
    const struct scheduler *scheduler = &machine->scheduler;
    while (most_urgent(scheduler) == thread) {
        if (thread->owed == 0)
            return machine->now <= scheduler->limit;
        const uint64_t start = machine->now;
        if (start >= scheduler->limit)
            return false;
        pass_time(machine, earlier(start + thread->owed, scheduler->limit));
        thread->owed -= machine->now - start;
    }
    return false;
}

bool scheduler_spend(struct machine *machine, uint64_t ticks)
{
    struct scheduler *scheduler = &machine->scheduler;
    if (scheduler->current && scheduler->interrupt_depth == 0) {
        scheduler->current->owed = earlier(ticks, LAST_TICK);
        return pay(machine, scheduler->current);
    }
    const uint64_t end = earlier(machine->now + earlier(ticks, LAST_TICK), LAST_TICK);
    while (machine->now < end)
        pass_time(machine, end);
    return !scheduler->running || machine->now <= scheduler->limit;
}

/* ---- A run ---- */

static void give_cpu(struct machine *machine, struct thread *thread)
{
    struct thread *before = machine->scheduler.current;
    if (thread == before)
        return;
    if (before && before->state == THREAD_ENDED)
        free(before);
    else if (before)
        note(machine, RECORD_READY, before, NULL);
    machine->scheduler.current = thread;
    if (thread)
        note(machine, RECORD_RUNNING, thread, NULL);
}

void scheduler_begin(struct machine *machine, uint64_t limit)
{
    machine->scheduler.running = true;
    machine->scheduler.limit = earlier(limit, LAST_TICK);
    wake_timed_out(machine);
}

void scheduler_finish(struct machine *machine)
{
    give_cpu(machine, NULL);
    machine->scheduler.running = false;
}

/* Only a device that can park a thread can wake one. */
static bool can_wake_someone(const struct machine *machine)
{
    const struct scheduler *scheduler = &machine->scheduler;
    if (scheduler->dispatch_disabled)
        return false;
    for (size_t i = 0; i < machine->devices.count; i++) {
        const struct device *device = machine->devices.items[i];
        if (device->has.waiting && device->has.timer &&
            device->has.timer->next(device->self) != KEYON_NEVER)
            return true;
    }
    return next_timeout(scheduler) != KEYON_NEVER;
}

/* False if the limit comes first. */
static bool drain(struct machine *machine)
{
    uint64_t end = machine->now;
    machine_sync(machine);
    for (size_t i = 0; i < machine->devices.count; i++) {
        const struct device *device = machine->devices.items[i];
        if (!device->has.waiting)
            continue;
        const uint64_t at = device_tick_at(device, device->has.waiting->drained_at(device->self));
        end = at > end ? at : end;
    }
    const bool in_time = end == machine->now || end <= machine->scheduler.limit;
    machine_advance(machine, earlier(end, machine->scheduler.limit));
    return in_time;
}

struct thread *scheduler_next(struct machine *machine, enum run_end *end)
{
    struct scheduler *scheduler = &machine->scheduler;
    while (scheduler->live.count > 0) {
        wake_timed_out(machine);
        struct thread *thread = most_urgent(scheduler);
        give_cpu(machine, thread);
        if (thread && pay(machine, thread))
            return thread;
        if (thread != most_urgent(scheduler))
            continue;
        *end = thread || can_wake_someone(machine) ? RUN_LIMIT : RUN_DEADLOCK;
        if (*end == RUN_DEADLOCK || machine->now >= scheduler->limit)
            return NULL;
        const uint64_t start = machine->now;
        pass_time(machine, scheduler->limit);
        scheduler->idled += machine->now - start;
    }
    give_cpu(machine, NULL);
    *end = drain(machine) ? RUN_FINISHED : RUN_LIMIT;
    return NULL;
}
