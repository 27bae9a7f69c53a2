/* The PSP's audio driver (audio.prx and Vaudio), for an emulator with its own scheduler and memory.
 *
 * Time      Ticks of PSP_SCEAUDIO_CLOCK_HZ from 0. Only psp_sceaudio_advance() moves it; every
 *           other function acts at the time last given to that.
 * Memory    The driver keeps guest addresses and reads them as it plays. Advance it before the
 *           guest changes memory, or at least once a block (1451 us), for edits to be heard as on
 *           a console.
 * Threads   A call that must wait gives PSP_SCEAUDIO_ASLEEP. Park its thread, make it ready when
 *           `wake` names it, and use psp_sceaudio_resume() when it next has the CPU.
 * Callbacks must not call back into the driver. One driver is for one host thread at a time.
 *
 * Results and timing follow recordings of a console. The mixer's arithmetic follows a disassembly.
 * The resampler is the hardware's secret, so resampled sound is only an approximation. */
#ifndef KEYON_PSP_SCEAUDIO_H
#define KEYON_PSP_SCEAUDIO_H

#include "keyon/base.h"

KEYON_BEGIN_C

/* Makes the period of every sample rate a whole number. */
#define PSP_SCEAUDIO_CLOCK_HZ 1764000000U
#define PSP_SCEAUDIO_US ((keyon_time)1764)

/* sceKernelDelayThread(n) makes its thread ready this long after n us. */
#define PSP_SCEAUDIO_DELAY_OVERHEAD (34 * PSP_SCEAUDIO_US)

enum {
    PSP_SCEAUDIO_CHANNELS = 8,
    PSP_SCEAUDIO_SRC_UNIT = 8, /* in events, after the mixer channels */
    PSP_SCEAUDIO_INPUT_UNIT = 9,
    PSP_SCEAUDIO_BLOCK_FRAMES = 64,
    PSP_SCEAUDIO_ARGUMENTS = 6,
};

#define PSP_SCEAUDIO_NOT_INIT 0x80260001U
#define PSP_SCEAUDIO_BUSY 0x80260002U
#define PSP_SCEAUDIO_BAD_CHANNEL 0x80260003U
#define PSP_SCEAUDIO_PRIV 0x80260004U
#define PSP_SCEAUDIO_NO_CHANNEL 0x80260005U
#define PSP_SCEAUDIO_BAD_LENGTH 0x80260006U
#define PSP_SCEAUDIO_BAD_FORMAT 0x80260007U
#define PSP_SCEAUDIO_NOT_RESERVED 0x80260008U
#define PSP_SCEAUDIO_BAD_RATE 0x8026000aU
#define PSP_SCEAUDIO_BAD_VOLUME 0x8026000bU
#define PSP_SCEAUDIO_INPUT_BUSY 0x80260010U
#define PSP_SCEAUDIO_SRC_IN_USE 0x80268002U
#define PSP_SCEAUDIO_BAD_MODE 0x802c01feU
#define PSP_SCEAUDIO_SYS_NOT_INIT 0x80000001U
#define PSP_SCEAUDIO_SYS_UNSUPPORTED 0x80000003U
#define PSP_SCEAUDIO_SYS_BUSY 0x80000021U
#define PSP_SCEAUDIO_SYS_BAD_SIZE 0x80000104U
#define PSP_SCEAUDIO_SYS_BAD_FORMAT 0x80000108U
#define PSP_SCEAUDIO_IN_INTERRUPT 0x80020064U
#define PSP_SCEAUDIO_NO_MEMORY 0x80020190U /* the host's own memory ran out */
#define PSP_SCEAUDIO_CANNOT_WAIT 0x800201a7U
#define PSP_SCEAUDIO_WAIT_RELEASED 0x800201aaU

/* Each function's value is its NID, so an import table's entry can be passed as it is. Those from
 * sceAudioInit on are exported only to kernel code, and have the NIDs of firmware 6.60. */
#define PSP_sceAudioChReserve 0x5ec81c55U             /* channel, frames, format */
#define PSP_sceAudioChRelease 0x6fc46853U             /* channel */
#define PSP_sceAudioOutput 0x8c1009b2U                /* channel, volume, buffer */
#define PSP_sceAudioOutputBlocking 0x136caf51U        /* channel, volume, buffer */
#define PSP_sceAudioOutputPanned 0xe2d56b2dU          /* channel, left, right, buffer */
#define PSP_sceAudioOutputPannedBlocking 0x13f592bcU  /* channel, left, right, buffer */
#define PSP_sceAudioOneshotOutput 0x41efade7U         /* channel, frames, format, l, r, buffer */
#define PSP_sceAudioGetChannelRestLen 0xe9d97901U     /* channel */
#define PSP_sceAudioGetChannelRestLength 0xb011922fU  /* channel */
#define PSP_sceAudioSetChannelDataLen 0xcb2e439eU     /* channel, frames */
#define PSP_sceAudioChangeChannelConfig 0x95fd0c2dU   /* channel, format */
#define PSP_sceAudioChangeChannelVolume 0xb7e1d8e7U   /* channel, left, right */
#define PSP_sceAudioSRCChReserve 0x38553111U          /* frames, rate, channels */
#define PSP_sceAudioSRCChRelease 0x5c37c0aeU          /* none */
#define PSP_sceAudioSRCOutputBlocking 0xe0727056U     /* volume, buffer */
#define PSP_sceAudioOutput2Reserve 0x01562ba3U        /* frames */
#define PSP_sceAudioOutput2Release 0x43196845U        /* none */
#define PSP_sceAudioOutput2OutputBlocking 0x2d53f36eU /* volume, buffer */
#define PSP_sceAudioOutput2ChangeLength 0x63f2889cU   /* frames */
#define PSP_sceAudioOutput2GetRestSample 0x647cef33U  /* none */
#define PSP_sceVaudioChReserve 0x03b6807dU            /* frames, rate, channels */
#define PSP_sceVaudioChRelease 0x67585dfdU            /* none */
#define PSP_sceVaudioOutputBlocking 0x8986295eU       /* volume, buffer */
#define PSP_sceVaudioSetEffectType 0x346fbe94U        /* type, volume */
#define PSP_sceVaudioSetAlcMode 0xcbd4ac51U           /* mode */
#define PSP_sceAudioInputInit 0x7de61688U             /* unknown, gain, unknown */
#define PSP_sceAudioInputInitEx 0xe926d3fbU           /* parameters */
#define PSP_sceAudioInput 0x6d4bec68U                 /* frames, rate, buffer */
#define PSP_sceAudioInputBlocking 0x086e5895U         /* frames, rate, buffer */
#define PSP_sceAudioPollInputEnd 0xa633048eU          /* none */
#define PSP_sceAudioWaitInputEnd 0x87b2e651U          /* none */
#define PSP_sceAudioGetInputLength 0xa708c6a6U        /* none */
#define PSP_sceAudioRoutingSetMode 0x36fd8aa9U        /* mode */
#define PSP_sceAudioRoutingGetMode 0x39240e7dU        /* none */
#define PSP_sceAudioRoutingSetVolumeMode 0xbb548475U  /* mode */
#define PSP_sceAudioRoutingGetVolumeMode 0x28235c56U  /* none */
#define PSP_sceAudioInit 0x22e4fb37U                  /* none */
#define PSP_sceAudioEnd 0x4a7f9e9dU                   /* none */
#define PSP_sceAudioSetFrequency 0x4a0fe97dU          /* rate */
#define PSP_sceAudioSetVolumeOffset 0xf86dfdd6U       /* bits */
#define PSP_sceAudioLoopbackTest 0x53a4fe20U          /* on */

typedef struct psp_sceaudio psp_sceaudio;

typedef struct psp_sceaudio_config {
    /* Guest memory, or null unless the whole range is mapped. What is not mapped plays as
     * silence. The pointer may have any alignment, and is not kept. */
    uint8_t *(*memory)(void *context, uint32_t address, uint32_t size);
    /* A sleeping call's wait is over. */
    void (*wake)(void *context, uint32_t thread);
    void *context;
    bool output_48000;     /* the rate of the heard signals; 44100 Hz otherwise */
    bool baseline_kernels; /* do not use AVX2 */
} psp_sceaudio_config;

/* Null if memory ran out. */
KEYON_EXPORT psp_sceaudio *psp_sceaudio_create(const psp_sceaudio_config *config);
KEYON_EXPORT void psp_sceaudio_destroy(psp_sceaudio *audio);

/* Back to time 0 with no calls in progress. Sinks and the listener stay attached. */
KEYON_EXPORT void psp_sceaudio_reset(psp_sceaudio *audio);

/* ---- Time ---- */

/* Does all that is due up to and including `now`; an earlier time does nothing. */
KEYON_EXPORT void psp_sceaudio_advance(psp_sceaudio *audio, keyon_time now);
KEYON_EXPORT keyon_time psp_sceaudio_now(const psp_sceaudio *audio);

/* When a sleeping call is next woken, or KEYON_NEVER. Ask again after any other function. */
KEYON_EXPORT keyon_time psp_sceaudio_next_wake(const psp_sceaudio *audio);

/* When every buffer that the driver holds will have been heard; not after now if there is none. */
KEYON_EXPORT keyon_time psp_sceaudio_drained_at(const psp_sceaudio *audio);

/* ---- Calls ---- */

typedef enum psp_sceaudio_context {
    PSP_SCEAUDIO_THREAD,
    PSP_SCEAUDIO_NO_DISPATCH, /* dispatch or interrupts are disabled: a wait fails */
    PSP_SCEAUDIO_HANDLER,     /* an interrupt handler: a wait fails */
    PSP_SCEAUDIO_NO_THREAD,   /* the host itself: a call that would sleep is not made at all */
} psp_sceaudio_context;

typedef struct psp_sceaudio_call {
    uint32_t function;
    uint32_t arguments[PSP_SCEAUDIO_ARGUMENTS];
    uint32_t thread; /* any number that tells the host's threads apart */
    psp_sceaudio_context context;
    bool kernel_mode; /* may pass addresses with bit 31 set */
} psp_sceaudio_call;

typedef enum psp_sceaudio_status {
    PSP_SCEAUDIO_DONE,
    PSP_SCEAUDIO_ASLEEP,
    PSP_SCEAUDIO_NEEDS_THREAD, /* only for PSP_SCEAUDIO_NO_THREAD; nothing has changed */
    PSP_SCEAUDIO_UNKNOWN,      /* no such function, or no woken call to resume */
} psp_sceaudio_status;

typedef struct psp_sceaudio_result {
    psp_sceaudio_status status;
    uint32_t value;  /* when done: what the guest gets */
    keyon_time cost; /* when done: CPU time that the thread spends before it goes on */
    int32_t unit;    /* the channel that the call concerned, as in events, or -1 */
} psp_sceaudio_result;

KEYON_EXPORT psp_sceaudio_result psp_sceaudio_enter(psp_sceaudio *audio,
                                                    const psp_sceaudio_call *call);

/* Carries on with a thread's woken call, which may sleep again. */
KEYON_EXPORT psp_sceaudio_result psp_sceaudio_resume(psp_sceaudio *audio, uint32_t thread);

/* sceKernelReleaseWaitThread: the sleeping call counts as woken, without `wake`, and its wait
 * fails when it is resumed. False if the thread is not asleep in the driver. */
KEYON_EXPORT bool psp_sceaudio_release_wait(psp_sceaudio *audio, uint32_t thread);

/* Forgets the call of a thread that was terminated, if it has one. */
KEYON_EXPORT void psp_sceaudio_terminate(psp_sceaudio *audio, uint32_t thread);

/* Whether dispatch or interrupts are disabled, or a handler runs. The mixer is a thread, so its
 * passes are held back meanwhile. */
KEYON_EXPORT void psp_sceaudio_set_masked(psp_sceaudio *audio, bool masked);

/* What the program gave to sceKernelSetCompiledSdkVersion; 0 after a reset. */
KEYON_EXPORT void psp_sceaudio_set_sdk_version(psp_sceaudio *audio, uint32_t version);

/* ---- Sound ---- */

typedef enum psp_sceaudio_signal {
    /* Heard: one frame for each period of the configured rate since time 0, silence included. */
    PSP_SCEAUDIO_OUTPUT,
    PSP_SCEAUDIO_HEARD_MIXER,
    PSP_SCEAUDIO_HEARD_SRC,
    /* Taps: back to back, with no latency and no gaps, at the rate that the guest has set. */
    PSP_SCEAUDIO_MIXER_TAP, /* every mixed block */
    PSP_SCEAUDIO_SRC_TAP,   /* every frame that the SRC channel reads, after its volume */
    PSP_SCEAUDIO_SIGNALS,
} psp_sceaudio_signal;

/* Replaces a signal's sink, which gets keyon_frame values. A null callback detaches it. */
KEYON_EXPORT void psp_sceaudio_attach(psp_sceaudio *audio, psp_sceaudio_signal signal,
                                      keyon_sink sink);
KEYON_EXPORT uint32_t psp_sceaudio_rate_hz(const psp_sceaudio *audio, psp_sceaudio_signal signal);

/* Leaves either path out of PSP_SCEAUDIO_OUTPUT. */
KEYON_EXPORT void psp_sceaudio_mute(psp_sceaudio *audio, bool mixer, bool src);

/* ---- Observing ---- */

/* An event's unit is a channel, and the comments list its values. */
typedef enum psp_sceaudio_event {
    PSP_SCEAUDIO_EVENT_RESERVE,     /* thread, frames */
    PSP_SCEAUDIO_EVENT_RELEASE,     /* thread */
    PSP_SCEAUDIO_EVENT_ARM,         /* thread, address, frames: the SRC channel took a buffer */
    PSP_SCEAUDIO_EVENT_PLAY,        /* thread, address, frames: it is now the one being read */
    PSP_SCEAUDIO_EVENT_FINISH,      /* none */
    PSP_SCEAUDIO_EVENT_PARK,        /* thread */
    PSP_SCEAUDIO_EVENT_WAKE,        /* thread */
    PSP_SCEAUDIO_EVENT_REFUSED,     /* thread, result: any error code */
    PSP_SCEAUDIO_EVENT_MIXER_START, /* none */
    PSP_SCEAUDIO_EVENT_MIXER_STOP,  /* none */
    /* Diagnostics, which a console cannot give. */
    PSP_SCEAUDIO_EVENT_UNDERRUN,     /* frames, duration: the silence that has just ended */
    PSP_SCEAUDIO_EVENT_REWRITTEN,    /* address, frames: changed before they were read */
    PSP_SCEAUDIO_EVENT_STUCK,        /* thread: it left the waiting place claimed for good */
    PSP_SCEAUDIO_EVENT_LOST_IN_TAIL, /* thread, address, frames */
    PSP_SCEAUDIO_EVENT_REPLACED,     /* thread, address, frames: dropped by a one-shot */
    PSP_SCEAUDIO_EVENT_SILENCED,     /* thread, address, frames: a reserve zeroed their volume */
    PSP_SCEAUDIO_EVENT_CUT,          /* frames: mixed, but wiped by a restart of the mixer */
    PSP_SCEAUDIO_EVENT_BAD_ADDRESS,  /* address: the first unmapped frame of a buffer */
    PSP_SCEAUDIO_EVENTS,
} psp_sceaudio_event;

KEYON_EXPORT void psp_sceaudio_listen(psp_sceaudio *audio, keyon_listener listener);

/* Says that the guest has just changed memory. Its only effect is the REWRITTEN event. */
KEYON_EXPORT void psp_sceaudio_written(psp_sceaudio *audio, uint32_t address, uint32_t size);

typedef struct psp_sceaudio_channel {
    uint32_t length;    /* frames in a buffer; 0 if not reserved */
    uint32_t pointer;   /* the next frame to read; 0 if there is no buffer */
    uint32_t remaining; /* frames of that buffer not yet read */
    uint32_t left, right;
    uint32_t buffers;  /* held: at most 1, or 2 on the SRC channel */
    uint32_t sleepers; /* threads asleep on it */
    bool waiter;       /* the one waiting place of a mixer channel is claimed */
} psp_sceaudio_channel;

/* `unit` is a mixer channel or PSP_SCEAUDIO_SRC_UNIT. Any other gives zeros. */
KEYON_EXPORT psp_sceaudio_channel psp_sceaudio_inspect(const psp_sceaudio *audio, uint32_t unit);

/* ---- State ---- */

/* Returns the state's size, and writes it if that is at most `capacity`. It holds the calls in
 * progress, but no guest memory and no cost that a thread has yet to pay. */
KEYON_EXPORT size_t psp_sceaudio_save(psp_sceaudio *audio, uint8_t *out, size_t capacity);

/* Takes the state whole, or refuses it and changes nothing. It wakes nobody. */
KEYON_EXPORT bool psp_sceaudio_load(psp_sceaudio *audio, keyon_bytes state, keyon_error *error);

/* The calls in progress, in the order in which they began to wait; false past the last. A woken
 * one needs psp_sceaudio_resume(); the others will be named to `wake`. */
KEYON_EXPORT bool psp_sceaudio_pending(const psp_sceaudio *audio, size_t index,
                                       psp_sceaudio_call *call, bool *woken);

KEYON_END_C

#endif
