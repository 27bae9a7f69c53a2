/* The benchmark's load, driven through the core's C interface as an emulator would drive it. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "device.h"
#include "support/bytes.h"

enum {
    CHANNELS = PSP_SCEAUDIO_CHANNELS,
    BUFFER_FRAMES = 1024,
    BUFFER_BYTES = BUFFER_FRAMES * 4,
    FIRST_ADDRESS = 0x08800000,
    MAX_FRAMES = 1 << 26,
};

/* Thread n feeds channel n. Their priorities are equal, so they run in the order of waking. */
struct emulator {
    psp_sceaudio *audio;
    keyon_bytes samples;
    const uint8_t *volumes;
    uint32_t sent[CHANNELS];
    uint32_t woken[CHANNELS], first_woken, next_woken;
    keyon_frame *out;
    size_t made, wanted;
};

static uint8_t *guest_memory(void *context, uint32_t address, uint32_t size)
{
    const keyon_bytes samples = ((struct emulator *)context)->samples;
    const uint64_t at = address - FIRST_ADDRESS;
    return at + size <= samples.size ? (uint8_t *)samples.data + at : NULL;
}

static void wake(void *context, uint32_t thread)
{
    struct emulator *emulator = context;
    emulator->woken[emulator->next_woken++ % CHANNELS] = thread;
}

static void keep(void *context, const void *frames, size_t count)
{
    struct emulator *emulator = context;
    if (count > emulator->wanted - emulator->made)
        count = emulator->wanted - emulator->made;
    memcpy(emulator->out + emulator->made, frames, count * sizeof(keyon_frame));
    emulator->made += count;
}

/* Pays for the call that has returned, and makes more until one sleeps. */
static void run_thread(struct emulator *emulator, uint32_t thread, psp_sceaudio_result result)
{
    const uint32_t buffers = emulator->samples.size / BUFFER_BYTES;
    const uint8_t *volumes = emulator->volumes + thread * 4;
    while (result.status == PSP_SCEAUDIO_DONE) {
        psp_sceaudio_advance(emulator->audio, psp_sceaudio_now(emulator->audio) + result.cost);
        const uint32_t buffer = (emulator->sent[thread]++ * CHANNELS + thread) % buffers;
        const psp_sceaudio_call call = {
            PSP_sceAudioOutputPannedBlocking,
            { thread, load_le16(volumes), load_le16(volumes + 2),
              FIRST_ADDRESS + buffer * BUFFER_BYTES },
            thread,
        };
        result = psp_sceaudio_enter(emulator->audio, &call);
    }
}

static void start_threads(struct emulator *emulator)
{
    psp_sceaudio *audio = emulator->audio;
    psp_sceaudio_attach(audio, PSP_SCEAUDIO_OUTPUT, (keyon_sink){ keep, emulator });
    for (uint32_t thread = 0; thread < CHANNELS; thread++) {
        const psp_sceaudio_call call = { PSP_sceAudioChReserve, { thread, BUFFER_FRAMES }, thread };
        run_thread(emulator, thread, psp_sceaudio_enter(audio, &call));
    }
}

static void run_to_frame(struct emulator *emulator, size_t frame)
{
    psp_sceaudio *audio = emulator->audio;
    const keyon_time end = (keyon_time)frame * (PSP_SCEAUDIO_CLOCK_HZ / 44100);
    while (psp_sceaudio_now(audio) < end) {
        const keyon_time wake_at = psp_sceaudio_next_wake(audio);
        psp_sceaudio_advance(audio, wake_at < end ? wake_at : end);
        while (emulator->first_woken != emulator->next_woken) {
            const uint32_t thread = emulator->woken[emulator->first_woken++ % CHANNELS];
            run_thread(emulator, thread, psp_sceaudio_resume(audio, thread));
        }
    }
}

/* Returns the CPU seconds of the slowest block. */
static double run_blocks(struct emulator *emulator, size_t block_frames)
{
    clock_t slowest = 0, start = clock();
    start_threads(emulator);
    for (size_t frame = 0; frame < emulator->wanted;) {
        frame += block_frames;
        run_to_frame(emulator, frame);
        const clock_t end = clock();
        slowest = end - start > slowest ? end - start : slowest;
        start = end;
    }
    return (double)slowest / CLOCKS_PER_SEC;
}

static keyon_outcome feed_channels(keyon_device *none, keyon_call *call)
{
    (void)none;
    const keyon_argument *arguments = call->arguments;
    struct emulator emulator = { .samples = arguments[0].bytes,
                                 .volumes = arguments[1].bytes.data };
    const int64_t frames = arguments[2].integer, block_frames = arguments[3].integer;
    if (emulator.samples.size < BUFFER_BYTES || emulator.samples.size > MAX_FRAMES ||
        arguments[1].bytes.size != CHANNELS * 4 || frames > MAX_FRAMES || block_frames < 1 ||
        block_frames > frames) {
        keyon_fail(
            call->error,
            "it needs whole buffers, 16 volumes, and at most %d frames, of which a block is a part",
            MAX_FRAMES);
        return KEYON_MISUSE;
    }
    const psp_sceaudio_config config = { guest_memory, wake, &emulator,
                                         .baseline_kernels = arguments[4].integer };
    emulator.wanted = (size_t)frames;
    emulator.out = malloc(emulator.wanted * sizeof(keyon_frame));
    emulator.audio = psp_sceaudio_create(&config);
    const bool made = emulator.out && emulator.audio;
    if (made) {
        /* Page faults are no part of the load. */
        memset(emulator.out, 0xff, emulator.wanted * sizeof(keyon_frame));
        const double seconds = run_blocks(&emulator, (size_t)block_frames);
        call->reply->bytes(call->reply, NULL, emulator.out, emulator.made * sizeof(keyon_frame));
        call->reply->number(call->reply, NULL, seconds);
    }
    psp_sceaudio_destroy(emulator.audio);
    free(emulator.out);
    return made || keyon_fail(call->error, "out of memory") ? KEYON_DONE : KEYON_MISUSE;
}

const keyon_method psp_functions[] = {
    { "feed_channels",
      feed_channels,
      { { "samples", KEYON_BYTES },
        { "volumes", KEYON_BYTES },
        { "frames", KEYON_INT },
        { "block_frames", KEYON_INT },
        { "baseline", KEYON_BOOL, true } },
      "For benchmarks. Eight threads written in C take turns at the 1024-frame buffers in "
      "`samples`, with 16-bit left and right `volumes`. Returns the output, and the CPU seconds "
      "of its slowest block." },
    { NULL },
};
