/* Saving and loading. */
#include <stdlib.h>

#include "driver.h"
#include "support/state.h"

/* No time that the driver plans for is further from now, except the end of a capture. */
#define NEAR ((keyon_time)PSP_SCEAUDIO_CLOCK_HZ)

enum { CALL_BYTES = 57 };

static uint32_t rate_of(uint32_t period)
{
    return period && PSP_SCEAUDIO_CLOCK_HZ % period == 0 ? PSP_SCEAUDIO_CLOCK_HZ / period : 0;
}

static void walk_frames(struct state *s, keyon_frame *frames, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        STATE_FIELD(s, frames[i].left);
        STATE_FIELD(s, frames[i].right);
    }
}

static void walk_line(struct state *s, struct line *line, keyon_time now)
{
    STATE_FIELD(s, line->filled);
    STATE_FIELD(s, line->period);
    STATE_FIELD(s, line->next_at);
    state_require(s, line->filled <= LINE_FRAMES, "count of unheard frames");
    state_require(s, !line->period || psp_is_src_rate(rate_of(line->period)), "resampler rate");
    state_require(s, line->next_at <= now + NEAR, "resampler time");
    walk_frames(s, line->history, HISTORY_FRAMES);
    walk_frames(s, line->frames, (uint32_t)earlier(line->filled, LINE_FRAMES));
}

static void walk_channel(struct state *s, struct channel *channel, bool running)
{
    STATE_FIELD(s, channel->length);
    STATE_FIELD(s, channel->pointer);
    STATE_FIELD(s, channel->remaining);
    STATE_FIELD(s, channel->stride);
    STATE_FIELD(s, channel->left);
    STATE_FIELD(s, channel->right);
    state_bool(s, &channel->waiter);
    state_bool(s, &channel->unmapped);
    STATE_FIELD(s, channel->due_at);
    state_require(s, channel->length <= MAX_CHANNEL_FRAMES && channel->length % BLOCK_FRAMES == 0,
                  "channel length");
    state_require(s, !channel->pointer || (channel->remaining > 0 && running), "channel buffer");
    state_require(s, channel->stride == STEREO_BYTES || channel->stride == MONO_BYTES, "stride");
}

static void walk_mixer(struct state *s, struct mixer *mixer, keyon_time now, bool masked)
{
    state_bool(s, &mixer->running);
    STATE_FIELD(s, mixer->held);
    STATE_FIELD(s, mixer->next_pass);
    STATE_FIELD(s, mixer->heard_until);
    STATE_FIELD(s, mixer->period);
    STATE_FIELD(s, mixer->shift);
    state_require(s, !mixer->held || (masked && mixer->running), "held pass");
    state_require(s, mixer->held <= now / PERIOD_48000 + 1, "count of held passes");
    state_require(s, (!mixer->running || mixer->next_pass > now) && mixer->next_pass <= now + NEAR,
                  "time of the next pass");
    state_require(s, mixer->heard_until <= now + NEAR, "end of the last block");
    state_require(s, mixer->period == PERIOD_44100 || mixer->period == PERIOD_48000, "mixer rate");
    state_require(s, mixer->shift < 32, "shift");
    for (size_t i = 0; i < CHANNELS; i++)
        walk_channel(s, &mixer->channels[i], mixer->running);
    walk_line(s, &mixer->line, now);
}

static void walk_src(struct state *s, struct src *src, keyon_time now)
{
    state_bool(s, &src->reserved);
    state_bool(s, &src->active);
    state_bool(s, &src->tail);
    state_bool(s, &src->vaudio_reserved);
    state_bool(s, &src->unmapped);
    state_bool(s, &src->streaming);
    STATE_FIELD(s, src->period);
    STATE_FIELD(s, src->length);
    STATE_FIELD(s, src->volume);
    STATE_FIELD(s, src->armed);
    STATE_FIELD(s, src->read);
    STATE_FIELD(s, src->origin);
    for (size_t i = 0; i < KEYON_COUNT(src->queue); i++) {
        struct descriptor *buffer = &src->queue[i];
        STATE_FIELD(s, buffer->address);
        STATE_FIELD(s, buffer->frames);
        STATE_FIELD(s, buffer->thread);
        state_require(s, i >= src->armed || psp_is_src_length(buffer->frames), "SRC buffer");
    }
    const bool playing = src->active && !src->tail;
    state_require(s, psp_is_src_rate(rate_of(src->period)), "SRC rate");
    state_require(s, !src->reserved || psp_is_src_length(src->length), "SRC length");
    state_require(s, src->volume <= MAX_SRC_VOLUME, "SRC volume");
    state_require(s, src->armed <= KEYON_COUNT(src->queue), "count of SRC buffers");
    state_require(s, playing ? src->armed > 0 : src->active || !src->armed, "SRC activity");
    state_require(s, !playing || src->read <= src->queue[0].frames, "SRC position");
    state_require(s, src->origin <= now && psp_src_completes_at(src) > now, "SRC time");
    walk_line(s, &src->line, now);
}

static void walk_input(struct state *s, struct input *input, keyon_time now)
{
    state_bool(s, &input->ready);
    state_bool(s, &input->has_result);
    state_bool(s, &input->unmapped);
    STATE_FIELD(s, input->address);
    STATE_FIELD(s, input->frames);
    STATE_FIELD(s, input->period);
    STATE_FIELD(s, input->written);
    STATE_FIELD(s, input->origin);
    state_require(s, psp_is_input_rate(rate_of(input->period)), "input rate");
    state_require(s, input->frames <= INT32_MAX && input->origin <= now, "capture");
    if (!s->failed) {
        const uint64_t due = earlier((now - input->origin) / input->period, input->frames);
        state_require(s, input->written == due, "input position");
    }
}

/* Whether a call of this function can have slept on this unit. */
static bool can_sleep(const struct call *call)
{
    psp_function *function = psp_find_function(call->made.function);
    const bool timed = call->wake_at != KEYON_NEVER;
    if (psp_holds_waiting_place(call))
        return call->unit >= 0 && call->unit < CHANNELS && !timed;
    if (function == psp_src_output || function == psp_vaudio_release)
        return call->unit == SRC_UNIT && !timed;
    if (function == psp_vaudio_reserve)
        return call->unit == SRC_UNIT && timed;
    return call->unit == INPUT_UNIT && timed &&
           (function == psp_input_init || function == psp_input_blocking ||
            function == psp_input_wait);
}

static void walk_call(struct state *s, struct call *call, keyon_time now)
{
    STATE_FIELD(s, call->made.function);
    STATE_ARRAY(s, call->made.arguments);
    STATE_FIELD(s, call->made.thread);
    state_bool(s, &call->made.kernel_mode);
    STATE_FIELD(s, call->state);
    STATE_FIELD(s, call->step);
    STATE_FIELD(s, call->result);
    STATE_FIELD(s, call->unit);
    STATE_FIELD(s, call->wake_at);
    state_require(s, call->state >= CALL_ASLEEP && call->state <= CALL_RELEASED, "call state");
    state_require(s, call->step > 0 && can_sleep(call), "call");
    state_require(s, !is_asleep(call) || call->wake_at > now, "time of waking");
}

static void walk_calls(struct state *s, psp_sceaudio *audio)
{
    STATE_FIELD(s, audio->call_count);
    if (s->loading) {
        state_require(s, audio->call_count <= (s->size - s->at) / CALL_BYTES, "count of calls");
        audio->call_capacity = s->failed ? 0 : audio->call_count + 1;
        audio->calls = s->failed ? NULL : calloc(audio->call_capacity, sizeof *audio->calls);
        state_require(s, audio->calls != NULL, "count of calls (memory ran out)");
    }
    for (uint32_t i = 0; i < audio->call_count && !s->failed; i++)
        walk_call(s, &audio->calls[i], audio->now);
}

static void walk(struct state *s, psp_sceaudio *audio)
{
    uint32_t output_period = audio->grid.period;
    state_begin(s, "psp_sceaudio", 1);
    STATE_FIELD(s, audio->now);
    STATE_FIELD(s, output_period);
    state_bool(s, &audio->masked);
    STATE_FIELD(s, audio->sdk_version);
    STATE_FIELD(s, audio->routing_mode);
    STATE_FIELD(s, audio->volume_mode);
    STATE_FIELD(s, audio->event_bits);
    state_require(s, audio->now <= END_OF_TIME, "time");
    state_require(s, output_period == audio->grid.period, "output rate (it is not this device's)");
    audio->grid.origin = audio->now - audio->now % audio->grid.period;
    walk_mixer(s, &audio->mixer, audio->now, audio->masked);
    walk_src(s, &audio->src, audio->now);
    walk_input(s, &audio->input, audio->now);
    walk_calls(s, audio);
    state_end(s);
}

size_t psp_sceaudio_save(psp_sceaudio *audio, uint8_t *out, size_t capacity)
{
    struct state s = state_saver(out, capacity);
    walk(&s, audio);
    return s.at;
}

bool psp_sceaudio_load(psp_sceaudio *audio, keyon_bytes state, keyon_error *error)
{
    struct state s = state_loader(state, error);
    psp_sceaudio copy = *audio;
    walk(&s, &copy);
    if (!state_finish(&s)) {
        free(copy.calls);
        return false;
    }
    free(audio->calls);
    *audio = copy;
    psp_plan_wakes(audio);
    return true;
}
