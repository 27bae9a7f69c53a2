/* The driver's state, and what its parts offer each other. */
#ifndef KEYON_PSP_DRIVER_H
#define KEYON_PSP_DRIVER_H

#include "keyon/psp_sceaudio.h"
#include "line.h"
#include "mix.h"

enum {
    CHANNELS = PSP_SCEAUDIO_CHANNELS,
    SRC_UNIT = PSP_SCEAUDIO_SRC_UNIT,
    INPUT_UNIT = PSP_SCEAUDIO_INPUT_UNIT,
    BLOCK_FRAMES = PSP_SCEAUDIO_BLOCK_FRAMES,
    PERIOD_44100 = PSP_SCEAUDIO_CLOCK_HZ / 44100,
    PERIOD_48000 = PSP_SCEAUDIO_CLOCK_HZ / 48000,
    STEREO_BYTES = 4,
    MONO_BYTES = 2,
    /* The zeros that a start writes to the hardware queue, and so the latency of both paths. */
    QUEUE_FRAMES = 24,
    DEFAULT_SHIFT = 8,
    MAX_CHANNEL_FRAMES = 65472,
    MIN_SRC_FRAMES = 17,
    MAX_SRC_FRAMES = 4111,
    MAX_SRC_VOLUME = 0xfffff,
};

/* Fitted to the recordings, which only bound them. */
#define COST_PLAIN (2 * PSP_SCEAUDIO_US)
#define COST_SRC_REFUSAL (45 * PSP_SCEAUDIO_US)
#define COST_SLOW (110 * PSP_SCEAUDIO_US)

/* 82 years: sums of times cannot overflow. */
#define END_OF_TIME ((keyon_time)1 << 62)

struct channel {
    uint32_t length, pointer, remaining, stride;
    uint16_t left, right;
    bool waiter;
    /* For diagnostics only. */
    bool unmapped;     /* this buffer's bad address has been reported */
    keyon_time due_at; /* the pass that should find the next buffer; KEYON_NEVER for none */
};

struct mixer {
    struct channel channels[CHANNELS];
    bool running;
    uint64_t held; /* passes that fell due while its thread could not run; they become one */
    keyon_time next_pass;
    keyon_time heard_until; /* the end of the last mixed block, as heard */
    uint32_t period;        /* of one frame */
    uint32_t shift;
    struct line line;
};

struct descriptor {
    uint32_t address, frames, thread;
};

struct src {
    bool reserved, active;
    bool tail; /* active, but only until the hardware queue is empty */
    bool vaudio_reserved;
    uint32_t period, length, volume;
    uint32_t armed;
    struct descriptor queue[2];
    uint32_t read;     /* frames of the first buffer */
    keyon_time origin; /* when that buffer, or the tail, began */
    struct line line;
    /* For diagnostics only. */
    bool unmapped;
    bool streaming; /* no null output or reserve has marked the end of the sound */
};

struct input {
    bool ready;
    bool has_result; /* a capture was made, and no null call has followed it */
    uint32_t address, frames, period;
    uint32_t written;
    keyon_time origin;
    bool unmapped; /* for diagnostics only */
};

enum call_state { CALL_RUNNING, CALL_ASLEEP, CALL_WOKEN, CALL_RELEASED, CALL_NEEDS_THREAD };

struct call {
    psp_sceaudio_call made;
    uint32_t state;     /* enum call_state */
    uint32_t step;      /* 0 on entry; otherwise says where the function carries on */
    uint32_t result;    /* so far */
    int32_t unit;       /* with no `wake_at`, also the event bit that it sleeps on */
    keyon_time wake_at; /* of a timed sleep, or KEYON_NEVER */
    keyon_time cost;
};

struct psp_sceaudio {
    psp_sceaudio_config config;
    psp_mix_kernel *mix;
    keyon_sink sinks[PSP_SCEAUDIO_SIGNALS];
    keyon_listener listener;
    bool mute_mixer, mute_src;

    keyon_time now;
    struct grid grid;
    bool masked;
    uint32_t sdk_version, routing_mode, volume_mode;
    uint32_t event_bits; /* by unit: a mixer channel has finished, or the SRC's completion */
    struct mixer mixer;
    struct src src;
    struct input input;
    struct call *calls; /* asleep or woken, oldest wait first */
    uint32_t call_count, call_capacity;
    keyon_time next_wake; /* follows from the rest; see psp_plan_wakes */
};

/* A function of the driver. Its result is ignored if it leaves the call asleep; it is then run
 * again with the `step` that it set, and with the state CALL_WOKEN or CALL_RELEASED. */
typedef uint32_t psp_function(psp_sceaudio *audio, struct call *call);

static inline bool is_error(uint32_t result)
{
    return result >> 31;
}

static inline keyon_time earlier(keyon_time a, keyon_time b)
{
    return a < b ? a : b;
}

static inline keyon_time later(keyon_time a, keyon_time b)
{
    return a > b ? a : b;
}

static inline void report_at(const psp_sceaudio *audio, keyon_time time, psp_sceaudio_event kind,
                             int32_t unit, int64_t first, int64_t second, int64_t third)
{
    if (!audio->listener.event)
        return;
    const keyon_event event = { time, kind, unit, { first, second, third } };
    audio->listener.event(audio->listener.context, &event);
}

static inline void report(const psp_sceaudio *audio, psp_sceaudio_event kind, int32_t unit,
                          int64_t first, int64_t second, int64_t third)
{
    report_at(audio, audio->now, kind, unit, first, second, third);
}

static inline void emit(const psp_sceaudio *audio, psp_sceaudio_signal signal,
                        const keyon_frame *frames, size_t count)
{
    if (audio->sinks[signal].write)
        audio->sinks[signal].write(audio->sinks[signal].context, frames, count);
}

/* The driver's only check of an address. */
static inline bool lacks_privilege(const struct call *call, uint32_t address, uint32_t size)
{
    return !call->made.kernel_mode && (address | (address + size)) >> 31;
}

/* ---- memory.c ---- */

uint8_t *psp_map(const psp_sceaudio *audio, uint32_t address, uint32_t size);
/* Copies frames of `stride` bytes, with zeros for unmapped ones. Returns the index of the first
 * of those, or `count`. */
uint32_t psp_read_frames(const psp_sceaudio *audio, uint32_t address, uint32_t stride,
                         uint32_t count, void *out);
/* Whether any of these bytes is in a part of a buffer that has yet to play. */
bool psp_will_read(const psp_sceaudio *audio, uint32_t address, uint64_t size);

/* ---- calls.c ---- */

psp_function *psp_find_function(uint32_t nid);
/* Whether a call that is about to sleep comes from no thread. It must then change nothing. */
bool psp_needs_thread(struct call *call);
/* Each returns the error of a wait that cannot be made. Otherwise 0, perhaps leaving the call
 * asleep. */
uint32_t psp_wait_for_bit(psp_sceaudio *audio, struct call *call);
uint32_t psp_sleep_until(struct call *call, keyon_time time);
/* The sleep of unknown length in a Vaudio reserve and in input calls. */
void psp_doze(const psp_sceaudio *audio, struct call *call);
void psp_set_bits(psp_sceaudio *audio, uint32_t bits);
void psp_wake_sleepers(psp_sceaudio *audio);
/* Due whenever a sleeper leaves, or the mixer changes its pace. Nothing else moves a wake-up. */
void psp_plan_wakes(psp_sceaudio *audio);

static inline bool is_asleep(const struct call *call)
{
    return call->state == CALL_ASLEEP;
}

/* How the wait of a resumed call ended. */
static inline uint32_t wait_error(const struct call *call)
{
    return call->state == CALL_RELEASED ? PSP_SCEAUDIO_WAIT_RELEASED : 0;
}

/* ---- channels.c and mixer.c ---- */

psp_function psp_channel_reserve, psp_channel_release, psp_channel_output, psp_channel_oneshot,
    psp_channel_rest, psp_channel_set_length, psp_channel_set_format, psp_channel_set_volume,
    psp_mixer_set_rate, psp_mixer_set_shift;
bool psp_holds_waiting_place(const struct call *call);

void psp_mixer_start(psp_sceaudio *audio);
/* Makes the passes that are due by `audio->now`. */
void psp_mixer_run(psp_sceaudio *audio);
/* The pass that will spend a channel's buffer, or KEYON_NEVER. */
keyon_time psp_mixer_spent_at(const psp_sceaudio *audio, const struct channel *channel);
keyon_time psp_mixer_drained_at(const psp_sceaudio *audio);

/* ---- src.c ---- */

psp_function psp_src_reserve, psp_output2_reserve, psp_src_release, psp_src_output,
    psp_src_set_length, psp_src_rest, psp_vaudio_reserve, psp_vaudio_release;
bool psp_is_src_rate(uint32_t rate_hz);
bool psp_is_src_length(uint32_t frames);
void psp_src_run(psp_sceaudio *audio);
/* The next retirement or the end of the tail, or KEYON_NEVER. */
keyon_time psp_src_completes_at(const struct src *src);
keyon_time psp_src_drained_at(const struct src *src);

/* ---- input.c ---- */

psp_function psp_input_init, psp_input, psp_input_blocking, psp_input_poll, psp_input_wait,
    psp_input_length, psp_routing;
bool psp_is_input_rate(uint32_t rate_hz);
void psp_input_run(psp_sceaudio *audio);
/* When a capture into a playing buffer writes its next frame, or KEYON_NEVER. */
keyon_time psp_input_interferes_at(const psp_sceaudio *audio);

#endif
