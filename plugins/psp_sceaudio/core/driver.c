/* The driver's life, the passing of time, and the heard output. */
#include "driver.h"

#include <stdlib.h>

#include "support/clamp.h"
#include "support/kernels.h"

psp_sceaudio *psp_sceaudio_create(const psp_sceaudio_config *config)
{
    psp_sceaudio *audio = calloc(1, sizeof *audio);
    if (!audio)
        return NULL;
    audio->config = *config;
    audio->mix = KERNEL_PICK(psp_mix, config->baseline_kernels);
    psp_sceaudio_reset(audio);
    return audio;
}

void psp_sceaudio_destroy(psp_sceaudio *audio)
{
    if (audio)
        free(audio->calls);
    free(audio);
}

void psp_sceaudio_reset(psp_sceaudio *audio)
{
    audio->now = 0;
    audio->grid = (struct grid){ audio->config.output_48000 ? PERIOD_48000 : PERIOD_44100, 0 };
    audio->masked = false;
    audio->sdk_version = audio->routing_mode = audio->volume_mode = 0;
    audio->event_bits = 0;
    audio->mixer = (struct mixer){ .period = PERIOD_44100, .shift = DEFAULT_SHIFT };
    for (size_t i = 0; i < CHANNELS; i++)
        audio->mixer.channels[i] =
            (struct channel){ .stride = STEREO_BYTES, .due_at = KEYON_NEVER };
    audio->src = (struct src){ .period = PERIOD_44100 };
    audio->input = (struct input){ .period = PERIOD_44100 };
    audio->call_count = 0;
    audio->next_wake = KEYON_NEVER;
}

/* The hardware joins the two paths. That it adds and saturates is a guess. */
static void emit_output(psp_sceaudio *audio, uint32_t count)
{
    static const keyon_frame silence[SLICE_FRAMES];
    struct line *mixer = &audio->mixer.line, *src = &audio->src.line;
    const keyon_frame *first = audio->mute_mixer ? silence : psp_line_peek(mixer, count);
    if (audio->mute_src || src->filled == 0) {
        emit(audio, PSP_SCEAUDIO_OUTPUT, first, count);
        return;
    }
    const keyon_frame *second = psp_line_peek(src, count);
    keyon_frame sum[SLICE_FRAMES];
    for (uint32_t i = 0; i < count; i++) {
        sum[i].left = saturate16(first[i].left + second[i].left);
        sum[i].right = saturate16(first[i].right + second[i].right);
    }
    emit(audio, PSP_SCEAUDIO_OUTPUT, sum, count);
}

/* Lets out the frames that have ended by now. */
static void hear(psp_sceaudio *audio)
{
    if (audio->now - audio->grid.origin < audio->grid.period)
        return;
    const uint64_t count = (audio->now - audio->grid.origin) / audio->grid.period;
    if (audio->sinks[PSP_SCEAUDIO_OUTPUT].write)
        emit_output(audio, (uint32_t)count);
    if (audio->sinks[PSP_SCEAUDIO_HEARD_MIXER].write)
        emit(audio, PSP_SCEAUDIO_HEARD_MIXER, psp_line_peek(&audio->mixer.line, count), count);
    if (audio->sinks[PSP_SCEAUDIO_HEARD_SRC].write)
        emit(audio, PSP_SCEAUDIO_HEARD_SRC, psp_line_peek(&audio->src.line, count), count);
    psp_line_drop(&audio->mixer.line, count);
    psp_line_drop(&audio->src.line, count);
    audio->grid.origin += count * audio->grid.period;
}

/* Otherwise time can pass in one step of any length. */
static bool has_frames_to_move(const psp_sceaudio *audio)
{
    return audio->mixer.running || audio->src.active || audio->sinks[PSP_SCEAUDIO_OUTPUT].write ||
           audio->sinks[PSP_SCEAUDIO_HEARD_MIXER].write ||
           audio->sinks[PSP_SCEAUDIO_HEARD_SRC].write;
}

void psp_sceaudio_advance(psp_sceaudio *audio, keyon_time now)
{
    now = earlier(now, END_OF_TIME);
    while (audio->now < now) {
        keyon_time next = earlier(now, audio->next_wake);
        next = earlier(next, psp_input_interferes_at(audio));
        if (has_frames_to_move(audio))
            next = earlier(next, audio->now + (keyon_time)SLICE_FRAMES * audio->grid.period);
        audio->now = next;
        psp_mixer_run(audio);
        psp_src_run(audio);
        psp_input_run(audio);
        psp_wake_sleepers(audio);
        hear(audio);
    }
}

keyon_time psp_sceaudio_now(const psp_sceaudio *audio)
{
    return audio->now;
}

keyon_time psp_sceaudio_drained_at(const psp_sceaudio *audio)
{
    const struct grid grid = audio->grid;
    const keyon_time made = later(psp_mixer_drained_at(audio), psp_src_drained_at(&audio->src));
    const uint32_t unheard = later(audio->mixer.line.filled, audio->src.line.filled);
    const keyon_time end = later(made, grid.origin + (keyon_time)unheard * grid.period);
    return (end + grid.period - 1) / grid.period * grid.period;
}

void psp_sceaudio_set_masked(psp_sceaudio *audio, bool masked)
{
    audio->masked = masked;
    psp_mixer_run(audio);
    psp_plan_wakes(audio);
}

void psp_sceaudio_set_sdk_version(psp_sceaudio *audio, uint32_t version)
{
    audio->sdk_version = version;
}

void psp_sceaudio_attach(psp_sceaudio *audio, psp_sceaudio_signal signal, keyon_sink sink)
{
    if ((unsigned)signal < PSP_SCEAUDIO_SIGNALS)
        audio->sinks[signal] = sink;
}

uint32_t psp_sceaudio_rate_hz(const psp_sceaudio *audio, psp_sceaudio_signal signal)
{
    if (signal == PSP_SCEAUDIO_MIXER_TAP)
        return PSP_SCEAUDIO_CLOCK_HZ / audio->mixer.period;
    return PSP_SCEAUDIO_CLOCK_HZ /
           (signal == PSP_SCEAUDIO_SRC_TAP ? audio->src.period : audio->grid.period);
}

void psp_sceaudio_mute(psp_sceaudio *audio, bool mixer, bool src)
{
    audio->mute_mixer = mixer;
    audio->mute_src = src;
}

void psp_sceaudio_listen(psp_sceaudio *audio, keyon_listener listener)
{
    audio->listener = listener;
}

static psp_sceaudio_channel inspect_src(const struct src *src)
{
    const bool playing = src->active && !src->tail;
    return (psp_sceaudio_channel){
        .length = src->reserved ? src->length : 0,
        .pointer = playing ? src->queue[0].address + src->read * STEREO_BYTES : 0,
        .remaining = playing ? src->queue[0].frames - src->read : 0,
        .left = src->volume,
        .right = src->volume,
        .buffers = src->armed,
    };
}

psp_sceaudio_channel psp_sceaudio_inspect(const psp_sceaudio *audio, uint32_t unit)
{
    psp_sceaudio_channel seen = { 0 };
    if (unit > SRC_UNIT)
        return seen;
    if (unit == SRC_UNIT) {
        seen = inspect_src(&audio->src);
    } else {
        const struct channel *channel = &audio->mixer.channels[unit];
        seen = (psp_sceaudio_channel){
            .length = channel->length,
            .pointer = channel->pointer,
            .remaining = channel->remaining,
            .left = channel->left,
            .right = channel->right,
            .buffers = channel->pointer != 0,
            .waiter = channel->waiter,
        };
    }
    for (uint32_t i = 0; i < audio->call_count; i++)
        seen.sleepers += is_asleep(&audio->calls[i]) && audio->calls[i].unit == (int32_t)unit;
    return seen;
}
