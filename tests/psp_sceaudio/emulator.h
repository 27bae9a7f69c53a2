/* A small emulator around the core: memory, and strict-priority threads that repeat one call. */
#ifndef KEYON_TESTS_PSP_EMULATOR_H
#define KEYON_TESTS_PSP_EMULATOR_H

#include "keyon/psp_sceaudio.h"
#include "support/test.h"

enum { RAM_START = 0x08800000, RAM_FRAMES = 1 << 16, MAX_THREADS = 4, MAX_CALLS = 4096 };

/* Unity volume, and three buffers of 4096 frames. */
enum { U = 0x8000, A = RAM_START, B = A + 0x4000, C = B + 0x4000 };

#define US PSP_SCEAUDIO_US

struct thread {
    psp_sceaudio_call call;
    uint32_t repeats, pause_us;
    const struct thread *ends_with; /* stops early once that one has ended */

    enum { READY, ASLEEP, WOKEN, PAYING, ENDED } state;
    keyon_time owed, ready_at;
    uint32_t made;
    uint32_t results[MAX_CALLS], returned_us[MAX_CALLS];
};

struct recording {
    keyon_frame *frames;
    size_t count;
};

struct emulator {
    psp_sceaudio *audio;
    keyon_frame ram[RAM_FRAMES];
    struct thread threads[MAX_THREADS + 1]; /* the most urgent first; the last is the test's own */
    psp_sceaudio_context context;           /* of the test's own calls */
    struct recording signals[PSP_SCEAUDIO_SIGNALS];
    uint32_t event_counts[PSP_SCEAUDIO_EVENTS];
    keyon_event last_events[PSP_SCEAUDIO_EVENTS];
};

/* A test's set-up and tear-down. */
int emulator_open(void **state);
int emulator_close(void **state);
#define EMULATOR_TEST(test) cmocka_unit_test_setup_teardown(test, emulator_open, emulator_close)

/* Makes a call in the test's own thread, and lets the others run until it has returned. */
uint32_t emulator_call(struct emulator *e, psp_sceaudio_call call);
#define CALL(name, ...) emulator_call(e, (psp_sceaudio_call){ PSP_##name, { __VA_ARGS__ } })

/* The thread first runs when the test's own next does anything. */
struct thread *emulator_spawn(struct emulator *e, psp_sceaudio_call call, uint32_t repeats);
#define SPAWN(repeats, name, ...)                                                                  \
    emulator_spawn(e, (psp_sceaudio_call){ PSP_##name, { __VA_ARGS__ } }, repeats)

void emulator_delay(struct emulator *e, uint32_t us);
void emulator_burn(struct emulator *e, keyon_time ticks);
/* Until every thread has ended and all has been heard. */
void emulator_finish(struct emulator *e);
uint32_t emulator_us(const struct emulator *e);
keyon_frame *emulator_frames(struct emulator *e, uint32_t address);
void emulator_fill(struct emulator *e, uint32_t address, uint32_t frames, int16_t value);

/* How many frames of a signal have this value on both sides. */
size_t emulator_count(const struct emulator *e, psp_sceaudio_signal signal, int16_t value);

#endif
