/* Guest threads: strict priority, with preemption, on one CPU in virtual time.
 *
 * A lower number is more urgent. A thread that becomes ready goes behind those of its priority,
 * and one that is preempted stays ahead of them. Switches take no time. What a thread does while it
 * has the CPU is its body's business; see lua/threads.c. */
#ifndef KEYON_SCHEDULER_H
#define KEYON_SCHEDULER_H

#include "device.h"
#include "scheduler_queue.h"
#include "support/state.h"

enum { MAX_LIVE_THREADS = 4096, MAX_THREAD_NAME = 63, RECORD_ARGUMENTS = 6 };

enum thread_state { THREAD_READY, THREAD_WAITING, THREAD_ENDED };

/* What a thread is in the middle of. It outlasts the wait, until the body has taken it up. */
enum wait_kind { WAIT_NONE, WAIT_START, WAIT_DELAY, WAIT_JOIN, WAIT_DEVICE };

struct wait {
    uint32_t kind;    /* enum wait_kind */
    uint64_t wake_at; /* or KEYON_NEVER */
    uint32_t joined;  /* the other thread's id */
    struct device *device;
    const keyon_method *method;
    keyon_continuation continuation;
    const char *what; /* for reports; may be null */
    bool released;
};

struct thread {
    uint32_t id; /* from 1; never used twice */
    char name[MAX_THREAD_NAME + 1];
    int32_t priority;
    uint32_t state; /* enum thread_state */
    uint64_t owed;  /* CPU time to spend before the body goes on */
    struct wait wait;
    bool is_joined;  /* false only if nobody waits for its end */
    bool has_result; /* the call that it is paying for gave this integer */
    int64_t result;
    size_t slot; /* among those that are ready, or those that wait */
    void *body;  /* null after a load, until a script gives it one */
};

enum record_kind {
    RECORD_READY,
    RECORD_RUNNING,
    RECORD_WAITING,
    RECORD_ENDED,
    RECORD_TERMINATED,
    RECORD_CALL,
    RECORD_RETURN,
    RECORD_MASKED,
    RECORD_UNMASKED,
};

/* One entry of a timeline. Thread 0 is the script itself. */
struct record {
    uint64_t time;
    enum record_kind kind;
    uint32_t thread;
    const char *text;           /* what it waits for, or why it is masked */
    const keyon_method *method; /* of a call or a return */
    uint32_t value_count;       /* its arguments or its result */
    int64_t values[RECORD_ARGUMENTS];
};

/* All zero is a scheduler with no threads. */
struct scheduler {
    ARRAY(struct thread *) live; /* by rising id */
    uint32_t last_id;
    uint32_t last_loaded_id;     /* later threads have had a body from their start */
    struct thread_queue ready;   /* by priority; the current thread is among them */
    struct thread_queue waiting; /* by wake_at */
    struct thread *current;      /* has the CPU; null outside a run. It may just have ended. */
    bool dispatch_disabled;
    uint32_t keeper; /* the thread that disabled it, or 0 */
    uint32_t interrupt_depth;
    bool running;
    uint64_t limit; /* of the run */
    uint64_t idled; /* ticks in which no thread was ready */
    struct feed records;
};

enum run_end { RUN_FINISHED, RUN_DEADLOCK, RUN_LIMIT };

void scheduler_free(struct scheduler *scheduler);

/* Null for one that has ended. */
struct thread *scheduler_find(const struct scheduler *scheduler, uint32_t id);

/* Puts a thread behind its equals in the queue for its state. */
void scheduler_enqueue(struct scheduler *scheduler, struct thread *thread);

/* The new thread is ready, or waits until `start_at` if that is ahead. */
struct thread *scheduler_spawn(struct machine *machine, const char *name, int32_t priority,
                               uint64_t start_at);
/* Frees the thread, unless it is the current one. */
void scheduler_end(struct machine *machine, struct thread *thread, bool terminated);
/* Also puts a ready thread behind the others of that priority. */
void scheduler_set_priority(struct machine *machine, struct thread *thread, int32_t priority);

/* Parks the current thread. */
void scheduler_wait(struct machine *machine, const struct wait *wait);
/* Does nothing unless that thread waits in that device. */
void scheduler_wake(struct machine *machine, const struct device *device, uint32_t id);
/* False if it is not waiting. */
bool scheduler_release(struct machine *machine, struct thread *thread);

keyon_context scheduler_context(const struct scheduler *scheduler);
bool scheduler_set_dispatch(struct machine *machine, bool enabled);
void scheduler_enter_interrupt(struct machine *machine);
void scheduler_leave_interrupt(struct machine *machine);

/* Spends CPU time. False if the current thread has lost the CPU, or the run has reached its limit:
 * its body must then hand back to the run, which goes on paying. */
bool scheduler_spend(struct machine *machine, uint64_t ticks);

/* A run: begin, then give the CPU to the body of each thread that `next` returns, then finish. */
void scheduler_begin(struct machine *machine, uint64_t limit);
struct thread *scheduler_next(struct machine *machine, enum run_end *end);
void scheduler_finish(struct machine *machine);

/* Fills in the time and passes the record on. */
void scheduler_record(struct machine *machine, struct record record);

/* Loads only into an empty scheduler. Devices are those of `machine`. */
void scheduler_walk(struct state *state, struct scheduler *scheduler,
                    const struct machine *machine);

#endif
