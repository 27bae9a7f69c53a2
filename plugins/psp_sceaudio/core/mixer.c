/* The mixer's thread: a pass for each block of 64 frames, for as long as any channel has some. */
#include <string.h>

#include "driver.h"

enum { MAX_RUN_BLOCKS = SLICE_FRAMES / BLOCK_FRAMES };

/* Passes that can be made as one, because only the last may end a buffer. */
struct run {
    keyon_time at; /* of the first */
    uint32_t blocks;
    uint32_t source_count;
    struct mix_source sources[CHANNELS];
    uint8_t copies[CHANNELS][BLOCK_FRAMES * STEREO_BYTES]; /* of short or unmapped blocks */
};

static keyon_time block_period(const struct mixer *mixer)
{
    return (keyon_time)mixer->period * BLOCK_FRAMES;
}

static uint32_t frames_in_run(const struct channel *channel, const struct run *run)
{
    return (uint32_t)earlier(channel->remaining, run->blocks * BLOCK_FRAMES);
}

/* For a run of one block. */
static const uint8_t *copy_block(psp_sceaudio *audio, struct run *run, int32_t unit)
{
    struct channel *channel = &audio->mixer.channels[unit];
    const uint32_t frames = frames_in_run(channel, run);
    uint8_t *copy = run->copies[unit];
    memset(copy, 0, sizeof run->copies[unit]);
    const uint32_t good = psp_read_frames(audio, channel->pointer, channel->stride, frames, copy);
    if (good < frames && !channel->unmapped) {
        channel->unmapped = true;
        report_at(audio, run->at, PSP_SCEAUDIO_EVENT_BAD_ADDRESS, unit,
                  channel->pointer + good * channel->stride, 0, 0);
    }
    return copy;
}

/* Finds every playing channel's samples, and shortens the run to suit them. */
static void gather(psp_sceaudio *audio, struct run *run)
{
    const struct channel *channels = audio->mixer.channels;
    for (int32_t i = 0; i < CHANNELS; i++) {
        if (channels[i].pointer)
            run->blocks = earlier(run->blocks, later(channels[i].remaining / BLOCK_FRAMES, 1));
    }
    run->source_count = 0;
    for (int32_t i = 0; i < CHANNELS; i++) {
        const struct channel *channel = &channels[i];
        if (!channel->pointer)
            continue;
        const uint8_t *samples = NULL;
        if (channel->remaining >= BLOCK_FRAMES)
            samples =
                psp_map(audio, channel->pointer, frames_in_run(channel, run) * channel->stride);
        if (!samples) {
            run->blocks = 1;
            samples = copy_block(audio, run, i);
        }
        run->sources[run->source_count++] = (struct mix_source){
            samples,
            channel->left,
            channel->right,
            channel->stride == MONO_BYTES,
        };
    }
}

/* Moves the channels on, and returns the finished bits of those that are spent. */
static uint32_t consume(psp_sceaudio *audio, const struct run *run)
{
    struct mixer *mixer = &audio->mixer;
    const keyon_time last_pass = run->at + (run->blocks - 1) * block_period(mixer);
    uint32_t finished = 0;
    for (int32_t i = 0; i < CHANNELS; i++) {
        struct channel *channel = &mixer->channels[i];
        if (!channel->pointer)
            continue;
        const uint32_t frames = frames_in_run(channel, run);
        channel->pointer += frames * channel->stride;
        channel->remaining -= frames;
        if (channel->remaining > 0)
            continue;
        channel->pointer = 0;
        channel->due_at = channel->length ? mixer->next_pass : KEYON_NEVER;
        finished |= 1U << i;
        report_at(audio, last_pass, PSP_SCEAUDIO_EVENT_FINISH, i, 0, 0, 0);
    }
    return finished;
}

/* Makes at most `blocks` passes, the first at `at`. That is later than its place in the rhythm,
 * which is one period before `next_pass`, if it was held back. */
static void make_passes(psp_sceaudio *audio, keyon_time at, uint32_t blocks)
{
    struct mixer *mixer = &audio->mixer;
    struct run run;
    run.at = at;
    run.blocks = blocks;
    gather(audio, &run);
    if (run.source_count == 0) {
        mixer->running = false;
        psp_line_flush(&mixer->line, audio->grid);
        report_at(audio, at, PSP_SCEAUDIO_EVENT_MIXER_STOP, -1, 0, 0, 0);
        return;
    }
    keyon_frame mixed[MAX_RUN_BLOCKS * BLOCK_FRAMES];
    const uint32_t frames = run.blocks * BLOCK_FRAMES;
    audio->mix(run.sources, run.source_count, mixer->shift, mixed, frames);
    emit(audio, PSP_SCEAUDIO_MIXER_TAP, mixed, frames);

    /* DMA sends a block during the period after the one in which it is mixed. */
    const keyon_time heard_at = mixer->next_pass + (keyon_time)QUEUE_FRAMES * mixer->period;
    psp_line_push(&mixer->line, audio->grid, mixed, frames, heard_at, mixer->period);
    mixer->heard_until = heard_at + (keyon_time)frames * mixer->period;
    mixer->next_pass += (run.blocks - 1) * block_period(mixer);
    psp_set_bits(audio, consume(audio, &run));
}

/* Passes that were missed are a gap in every channel that plays. */
static void report_missed_passes(const psp_sceaudio *audio, uint64_t missed)
{
    for (int32_t i = 0; i < CHANNELS; i++) {
        if (audio->mixer.channels[i].pointer)
            report(audio, PSP_SCEAUDIO_EVENT_UNDERRUN, i, (int64_t)missed * BLOCK_FRAMES,
                   (int64_t)(missed * block_period(&audio->mixer)), 0);
    }
}

void psp_mixer_run(psp_sceaudio *audio)
{
    struct mixer *mixer = &audio->mixer;
    if (mixer->held && !audio->masked) {
        if (mixer->held > 1)
            report_missed_passes(audio, mixer->held - 1);
        mixer->held = 0;
        make_passes(audio, audio->now, 1);
    }
    while (mixer->running && mixer->next_pass <= audio->now) {
        const keyon_time at = mixer->next_pass;
        const uint64_t due = (audio->now - at) / block_period(mixer) + 1;
        if (audio->masked) {
            mixer->held += due;
            mixer->next_pass += due * block_period(mixer);
        } else {
            mixer->next_pass += block_period(mixer);
            make_passes(audio, at, (uint32_t)earlier(due, MAX_RUN_BLOCKS));
        }
    }
}

/* A start zeroes the DMA buffer, and with it whatever has not reached the hardware queue. */
void psp_mixer_start(psp_sceaudio *audio)
{
    struct mixer *mixer = &audio->mixer;
    const keyon_time cut_at = audio->now + (keyon_time)QUEUE_FRAMES * mixer->period;
    if (mixer->heard_until > cut_at) {
        const uint64_t lost = (mixer->heard_until - cut_at + mixer->period - 1) / mixer->period;
        report(audio, PSP_SCEAUDIO_EVENT_CUT, -1, (int64_t)lost, 0, 0);
        psp_line_cut(&mixer->line, audio->grid, cut_at);
    }
    mixer->running = true;
    mixer->next_pass = audio->now;
    report(audio, PSP_SCEAUDIO_EVENT_MIXER_START, -1, 0, 0, 0);
    psp_mixer_run(audio);
}

keyon_time psp_mixer_spent_at(const psp_sceaudio *audio, const struct channel *channel)
{
    if (!channel->pointer || audio->masked)
        return KEYON_NEVER;
    const uint32_t more_passes = (channel->remaining - 1) / BLOCK_FRAMES;
    return audio->mixer.next_pass + more_passes * block_period(&audio->mixer);
}

keyon_time psp_mixer_drained_at(const psp_sceaudio *audio)
{
    const struct mixer *mixer = &audio->mixer;
    const keyon_time latency = (keyon_time)(2 * BLOCK_FRAMES + QUEUE_FRAMES) * mixer->period;
    keyon_time end = mixer->heard_until;
    for (int32_t i = 0; i < CHANNELS; i++) {
        const keyon_time spent_at = psp_mixer_spent_at(audio, &mixer->channels[i]);
        if (spent_at != KEYON_NEVER)
            end = later(end, spent_at + latency);
    }
    return end;
}

uint32_t psp_mixer_set_rate(psp_sceaudio *audio, struct call *call)
{
    const uint32_t rate_hz = call->made.arguments[0];
    if (rate_hz != 44100 && rate_hz != 48000)
        return PSP_SCEAUDIO_BAD_RATE;
    audio->mixer.period = PSP_SCEAUDIO_CLOCK_HZ / rate_hz;
    psp_plan_wakes(audio);
    return 0;
}

/* The CPU's shift takes five bits of its count. */
uint32_t psp_mixer_set_shift(psp_sceaudio *audio, struct call *call)
{
    audio->mixer.shift = (DEFAULT_SHIFT + call->made.arguments[0]) & 31;
    return 0;
}
