#include "traffic.h"

#include <stdlib.h>

#include "support/state.h"

enum { RAM_START = 0x08800000, THREADS = 4 };

static void hash(uint64_t *sum, uint64_t value)
{
    *sum = (*sum ^ value) * 0x9e3779b97f4a7c15U + 1;
    *sum ^= *sum >> 29;
}

static uint8_t *memory(void *context, uint32_t address, uint32_t size)
{
    const uint64_t offset = address - RAM_START;
    return offset + size <= TRAFFIC_RAM_BYTES ? ((struct traffic *)context)->ram + offset : NULL;
}

static void wake(void *context, uint32_t thread)
{
    struct traffic *traffic = context;
    hash(&traffic->digest.wakes, psp_sceaudio_now(traffic->audio) * THREADS + thread);
}

static void hash_frames(void *sum, const void *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash(sum, load_le32((const uint8_t *)frames + i * 4));
}

static void hash_event(void *context, const keyon_event *event)
{
    struct digest *digest = context;
    uint64_t *sum = &digest->events[event->unit + 1];
    hash(sum, event->time);
    hash(sum, event->kind);
    for (size_t i = 0; i < KEYON_EVENT_VALUES; i++)
        hash(sum, (uint64_t)event->values[i]);
    digest->kinds_seen |= 1U << event->kind;
}

void traffic_open(struct traffic *traffic, bool output_48000, bool baseline_kernels)
{
    const psp_sceaudio_config config = { memory, wake, traffic, output_48000, baseline_kernels };
    *traffic = (struct traffic){ psp_sceaudio_create(&config), KEYON_NEVER };
    if (!traffic->audio)
        abort();
    for (uint32_t i = 0; i < TRAFFIC_RAM_BYTES; i++)
        traffic->ram[i] = (uint8_t)(i * i * 0x9e3779b1U >> 24);
    for (int i = 0; i < PSP_SCEAUDIO_SIGNALS; i++)
        psp_sceaudio_attach(traffic->audio, i,
                            (keyon_sink){ hash_frames, &traffic->digest.signals[i] });
    psp_sceaudio_listen(traffic->audio, (keyon_listener){ hash_event, &traffic->digest });
}

void traffic_close(struct traffic *traffic)
{
    psp_sceaudio_destroy(traffic->audio);
}

/* Mostly a value that suits a parameter of this kind, and otherwise one that may not. */
static uint32_t argument(char kind, uint8_t byte)
{
    static const uint32_t odd[] = { 0,       1,          8,          17,         4111,      0x10000,
                                    0xfffff, 0x7fffffc0, 0x7fffffff, 0x80000000, 0xffffffff };
    static const uint32_t rates_hz[] = { 44100, 48000, 8000, 22050, 11025, 44100, 0 };
    if (byte >= 256 - KEYON_COUNT(odd))
        return odd[255 - byte];
    switch (kind) {
    case 'c':
        return byte % 4 - 1U;
    case 'n':
        return 64U << byte % 5;
    case 'N':
        return 17U + byte * 3;
    case 'f':
        return byte % 2 * 0x10;
    case 'v':
        return byte * 267U;
    case 'b':
        return byte < 20 ? 0 : RAM_START + byte * 133U;
    case 'r':
        return rates_hz[byte % KEYON_COUNT(rates_hz)];
    case '2':
        return 2;
    default:
        return byte % 4;
    }
}

static psp_sceaudio_result make_call(psp_sceaudio *audio, const uint8_t *step)
{
    static const struct {
        uint32_t function;
        const char *parameters;
    } calls[] = {
        { PSP_sceAudioChReserve, "cnf" },
        { PSP_sceAudioChRelease, "c" },
        { PSP_sceAudioOutput, "cvb" },
        { PSP_sceAudioOutputBlocking, "cvb" },
        { PSP_sceAudioOutputBlocking, "cvb" },
        { PSP_sceAudioOutputPanned, "cvvb" },
        { PSP_sceAudioOutputPannedBlocking, "cvvb" },
        { PSP_sceAudioOneshotOutput, "cNfvvb" },
        { PSP_sceAudioGetChannelRestLen, "c" },
        { PSP_sceAudioGetChannelRestLength, "c" },
        { PSP_sceAudioSetChannelDataLen, "cn" },
        { PSP_sceAudioChangeChannelConfig, "cf" },
        { PSP_sceAudioChangeChannelVolume, "cvv" },
        { PSP_sceAudioSRCChReserve, "Nr2" },
        { PSP_sceAudioSRCChRelease, "" },
        { PSP_sceAudioSRCOutputBlocking, "vb" },
        { PSP_sceAudioOutput2OutputBlocking, "vb" },
        { PSP_sceAudioOutput2Reserve, "N" },
        { PSP_sceAudioOutput2ChangeLength, "N" },
        { PSP_sceAudioOutput2GetRestSample, "" },
        { PSP_sceVaudioChReserve, "nr2" },
        { PSP_sceVaudioChRelease, "" },
        { PSP_sceVaudioOutputBlocking, "vb" },
        { PSP_sceAudioInputInit, "" },
        { PSP_sceAudioInput, "nrb" },
        { PSP_sceAudioInputBlocking, "nrb" },
        { PSP_sceAudioWaitInputEnd, "" },
        { PSP_sceAudioGetInputLength, "" },
        { PSP_sceAudioRoutingSetMode, "m" },
        { PSP_sceAudioRoutingSetVolumeMode, "m" },
        { PSP_sceAudioSetFrequency, "r" },
        { PSP_sceAudioSetVolumeOffset, "m" },
    };
    const size_t which = step[0] % KEYON_COUNT(calls);
    psp_sceaudio_call call = { calls[which].function, .thread = step[1] % THREADS };
    call.context = step[1] >= 240 ? step[1] / THREADS % 4 : PSP_SCEAUDIO_THREAD;
    call.kernel_mode = step[1] < 16;
    for (size_t i = 0; calls[which].parameters[i]; i++)
        call.arguments[i] = argument(calls[which].parameters[i], step[2 + i]);

    /* A thread that is in a call can only carry on with it. */
    psp_sceaudio_call pending;
    bool woken;
    for (size_t i = 0; psp_sceaudio_pending(audio, i, &pending, &woken); i++) {
        if (pending.thread == call.thread)
            return psp_sceaudio_resume(audio, call.thread);
    }
    return psp_sceaudio_enter(audio, &call);
}

static void pass_time(struct traffic *traffic, keyon_time ticks)
{
    while (ticks > 0) {
        const keyon_time piece =
            ticks < traffic->longest_advance ? ticks : traffic->longest_advance;
        psp_sceaudio_advance(traffic->audio, psp_sceaudio_now(traffic->audio) + piece);
        ticks -= piece;
    }
}

void traffic_step(struct traffic *traffic, const uint8_t step[TRAFFIC_STEP_BYTES])
{
    psp_sceaudio *audio = traffic->audio;
    const uint32_t number = load_le16(step + 2), at = number % (TRAFFIC_RAM_BYTES - 256);
    if (step[0] < 192) {
        const psp_sceaudio_result result = make_call(audio, step);
        hash(&traffic->digest.results, (uint64_t)result.status << 32 | result.value);
        pass_time(traffic, result.cost);
    } else if (step[0] < 240) {
        pass_time(traffic, (keyon_time)number << step[1] % 11);
    } else if (step[0] < 248) {
        psp_sceaudio_set_masked(audio, step[1] < 48);
    } else if (step[0] < 254) {
        memset(traffic->ram + at, step[4], step[1]);
        psp_sceaudio_written(audio, RAM_START + at, step[1]);
    } else if (step[0] == 254) {
        psp_sceaudio_release_wait(audio, step[1] % THREADS);
    } else {
        psp_sceaudio_terminate(audio, step[1] % THREADS);
    }
    hash(&traffic->digest.results, psp_sceaudio_next_wake(audio));
    hash(&traffic->digest.results, psp_sceaudio_drained_at(audio));
    if (psp_sceaudio_next_wake(audio) <= psp_sceaudio_now(audio))
        abort();
}

bool traffic_damage(struct traffic *traffic, size_t at, uint8_t bits)
{
    uint8_t state[1 << 14];
    const keyon_time next_wake = psp_sceaudio_next_wake(traffic->audio);
    const size_t size = psp_sceaudio_save(traffic->audio, state, sizeof state);
    if (size > sizeof state ||
        !psp_sceaudio_load(traffic->audio, (keyon_bytes){ state, size }, NULL))
        abort();
    /* A load works it out afresh. */
    if (psp_sceaudio_next_wake(traffic->audio) != next_wake)
        abort();
    uint8_t *body = state + STATE_HEADER_BYTES;
    body[at % (size - STATE_HEADER_BYTES)] ^= bits;
    store_le32(state + STATE_SUM_AT, state_sum(body, size - STATE_HEADER_BYTES));
    return psp_sceaudio_load(traffic->audio, (keyon_bytes){ state, size }, NULL);
}
