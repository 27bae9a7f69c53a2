/* The calls on the eight mixer channels. Each makes its checks in the firmware's order. */
#include "driver.h"

enum { FORMAT_STEREO = 0, FORMAT_MONO = 0x10, MAX_VOLUME = 0xffff, SDK_2_00 = 0x02000000 };

static bool is_length(uint32_t frames)
{
    return frames > 0 && frames <= MAX_CHANNEL_FRAMES && frames % BLOCK_FRAMES == 0;
}

static bool is_format(uint32_t format)
{
    return format == FORMAT_STEREO || format == FORMAT_MONO;
}

static uint32_t stride_of(uint32_t format)
{
    return format == FORMAT_MONO ? MONO_BYTES : STEREO_BYTES;
}

static bool is_negative(uint32_t value)
{
    return value >> 31;
}

/* Where a volume may be negative, that keeps the old one. */
static bool are_volumes(uint32_t left, uint32_t right, bool may_be_negative)
{
    return (left <= MAX_VOLUME || (may_be_negative && is_negative(left))) &&
           (right <= MAX_VOLUME || (may_be_negative && is_negative(right)));
}

static void store_volumes(struct channel *channel, uint32_t left, uint32_t right)
{
    if (!is_negative(left))
        channel->left = (uint16_t)left;
    if (!is_negative(right))
        channel->right = (uint16_t)right;
}

/* The channel that the first argument names, or null. */
static struct channel *named_channel(psp_sceaudio *audio, struct call *call)
{
    const uint32_t number = call->made.arguments[0];
    if (number >= CHANNELS)
        return NULL;
    call->unit = (int32_t)number;
    return &audio->mixer.channels[number];
}

/* Sets the call's unit to a free channel, or gives an error. A named one may still be playing. */
static uint32_t pick_channel(psp_sceaudio *audio, struct call *call)
{
    if (!is_negative(call->made.arguments[0])) {
        const struct channel *channel = named_channel(audio, call);
        return channel && !channel->length ? 0 : PSP_SCEAUDIO_BAD_CHANNEL;
    }
    for (int32_t i = CHANNELS - 1; i >= 0; i--) {
        if (!audio->mixer.channels[i].length && !audio->mixer.channels[i].pointer) {
            call->unit = i;
            return 0;
        }
    }
    return PSP_SCEAUDIO_NO_CHANNEL;
}

static void report_buffer(const psp_sceaudio *audio, const struct call *call,
                          psp_sceaudio_event kind)
{
    const struct channel *channel = &audio->mixer.channels[call->unit];
    if (channel->pointer)
        report(audio, kind, call->unit, call->made.thread, channel->pointer, channel->remaining);
}

uint32_t psp_channel_reserve(psp_sceaudio *audio, struct call *call)
{
    const uint32_t frames = call->made.arguments[1], format = call->made.arguments[2];
    const uint32_t error = pick_channel(audio, call);
    if (error)
        return error;
    if (!is_length(frames))
        return PSP_SCEAUDIO_BAD_LENGTH;
    if (!is_format(format))
        return PSP_SCEAUDIO_BAD_FORMAT;
    struct channel *channel = &audio->mixer.channels[call->unit];
    channel->length = frames;
    channel->stride = stride_of(format);
    channel->left = channel->right = 0;
    channel->due_at = KEYON_NEVER;
    report(audio, PSP_SCEAUDIO_EVENT_RESERVE, call->unit, call->made.thread, frames, 0);
    report_buffer(audio, call, PSP_SCEAUDIO_EVENT_SILENCED);
    return (uint32_t)call->unit;
}

uint32_t psp_channel_release(psp_sceaudio *audio, struct call *call)
{
    struct channel *channel = named_channel(audio, call);
    if (!channel)
        return PSP_SCEAUDIO_BAD_CHANNEL;
    if (!channel->length)
        return PSP_SCEAUDIO_NOT_RESERVED;
    if (channel->waiter)
        return PSP_SCEAUDIO_BUSY;
    channel->length = 0;
    channel->due_at = KEYON_NEVER;
    report(audio, PSP_SCEAUDIO_EVENT_RELEASE, call->unit, call->made.thread, 0, 0);
    return 0;
}

/* A null address plays nothing, and leaves `remaining` set until the next buffer. */
static void give_buffer(psp_sceaudio *audio, struct call *call, uint32_t address, uint32_t frames)
{
    struct mixer *mixer = &audio->mixer;
    struct channel *channel = &mixer->channels[call->unit];
    const keyon_time read_at = mixer->running ? mixer->next_pass : audio->now;
    if (address && channel->due_at < read_at && !mixer->held) {
        const keyon_time gap = read_at - channel->due_at;
        report(audio, PSP_SCEAUDIO_EVENT_UNDERRUN, call->unit, (int64_t)(gap / mixer->period),
               (int64_t)gap, 0);
    }
    channel->due_at = KEYON_NEVER;
    channel->unmapped = false;
    channel->pointer = address;
    channel->remaining = frames;
    report_buffer(audio, call, PSP_SCEAUDIO_EVENT_PLAY);
    if (address && !mixer->running) {
        call->cost = COST_SLOW;
        psp_mixer_start(audio);
    }
}

struct output {
    uint32_t left, right, address;
};

static uint32_t hand_over(psp_sceaudio *audio, struct call *call, struct output output)
{
    struct channel *channel = &audio->mixer.channels[call->unit];
    if (!channel->length)
        return PSP_SCEAUDIO_NOT_INIT;
    if (channel->pointer)
        return PSP_SCEAUDIO_BUSY;
    store_volumes(channel, output.left, output.right);
    give_buffer(audio, call, output.address, channel->length);
    return channel->length;
}

bool psp_holds_waiting_place(const struct call *call)
{
    return call->made.function == PSP_sceAudioOutputBlocking ||
           call->made.function == PSP_sceAudioOutputPannedBlocking;
}

/* The loop of a blocking output that has claimed the waiting place. Only a hand-over gives that
 * place up, so a failed wait leaves the channel stuck (recording intr/waits). */
static uint32_t wait_and_hand_over(psp_sceaudio *audio, struct call *call, struct output output)
{
    uint32_t error = wait_error(call);
    while (!error && !is_asleep(call)) {
        const uint32_t result = hand_over(audio, call, output);
        if (result != PSP_SCEAUDIO_BUSY) {
            audio->mixer.channels[call->unit].waiter = false;
            return result;
        }
        error = psp_wait_for_bit(audio, call);
    }
    if (error)
        report(audio, PSP_SCEAUDIO_EVENT_STUCK, call->unit, call->made.thread, 0, 0);
    return error;
}

uint32_t psp_channel_output(psp_sceaudio *audio, struct call *call)
{
    const uint32_t function = call->made.function, *arguments = call->made.arguments;
    const bool panned =
        function == PSP_sceAudioOutputPanned || function == PSP_sceAudioOutputPannedBlocking;
    const struct output output = { arguments[1], arguments[1 + panned], arguments[2 + panned] };
    if (call->step)
        return wait_and_hand_over(audio, call, output);

    if (!are_volumes(output.left, output.right, function != PSP_sceAudioOutputPannedBlocking))
        return PSP_SCEAUDIO_BAD_VOLUME;
    struct channel *channel = named_channel(audio, call);
    if (!channel)
        return PSP_SCEAUDIO_BAD_CHANNEL;
    if (lacks_privilege(call, output.address, channel->length * STEREO_BYTES))
        return PSP_SCEAUDIO_PRIV;
    const uint32_t result = hand_over(audio, call, output);
    if (result != PSP_SCEAUDIO_BUSY || !psp_holds_waiting_place(call) || channel->waiter ||
        psp_needs_thread(call))
        return result;
    channel->waiter = true;
    call->step = 1;
    return wait_and_hand_over(audio, call, output);
}

uint32_t psp_channel_oneshot(psp_sceaudio *audio, struct call *call)
{
    const uint32_t *arguments = call->made.arguments;
    const uint32_t frames = arguments[1], format = arguments[2];
    const struct output output = { arguments[3], arguments[4], arguments[5] };
    if (!are_volumes(output.left, output.right, false))
        return PSP_SCEAUDIO_BAD_VOLUME;
    const uint32_t error = pick_channel(audio, call);
    if (error)
        return error;
    if (frames == 0 || is_negative(frames))
        return PSP_SCEAUDIO_BAD_LENGTH;
    if (lacks_privilege(call, output.address, frames * STEREO_BYTES))
        return PSP_SCEAUDIO_PRIV;
    if (!is_format(format))
        return PSP_SCEAUDIO_BAD_FORMAT;
    struct channel *channel = &audio->mixer.channels[call->unit];
    report_buffer(audio, call, PSP_SCEAUDIO_EVENT_REPLACED);
    if (channel->pointer && !output.address)
        report(audio, PSP_SCEAUDIO_EVENT_FINISH, call->unit, 0, 0, 0);
    store_volumes(channel, output.left, output.right);
    channel->stride = stride_of(format);
    give_buffer(audio, call, output.address, frames);
    return (uint32_t)call->unit;
}

/* The two rest calls differ only after a null output. */
uint32_t psp_channel_rest(psp_sceaudio *audio, struct call *call)
{
    const struct channel *channel = named_channel(audio, call);
    if (!channel)
        return PSP_SCEAUDIO_BAD_CHANNEL;
    const bool counts = channel->pointer || call->made.function == PSP_sceAudioGetChannelRestLen;
    return (counts ? channel->remaining : 0) + (channel->waiter ? channel->length : 0);
}

uint32_t psp_channel_set_length(psp_sceaudio *audio, struct call *call)
{
    const uint32_t frames = call->made.arguments[1];
    struct channel *channel = named_channel(audio, call);
    if (!channel)
        return PSP_SCEAUDIO_BAD_CHANNEL;
    if (!is_length(frames))
        return PSP_SCEAUDIO_BAD_LENGTH;
    if (channel->waiter)
        return PSP_SCEAUDIO_BUSY;
    if (!channel->length)
        return PSP_SCEAUDIO_NOT_INIT;
    channel->length = frames;
    return 0;
}

uint32_t psp_channel_set_format(psp_sceaudio *audio, struct call *call)
{
    const uint32_t format = call->made.arguments[1];
    struct channel *channel = named_channel(audio, call);
    if (!channel)
        return PSP_SCEAUDIO_BAD_CHANNEL;
    const bool occupied = channel->remaining && (channel->pointer || audio->sdk_version < SDK_2_00);
    if (channel->waiter || occupied)
        return PSP_SCEAUDIO_BUSY;
    if (!channel->length)
        return PSP_SCEAUDIO_NOT_RESERVED;
    if (!is_format(format))
        return PSP_SCEAUDIO_BAD_FORMAT;
    channel->stride = stride_of(format);
    return 0;
}

uint32_t psp_channel_set_volume(psp_sceaudio *audio, struct call *call)
{
    const uint32_t left = call->made.arguments[1], right = call->made.arguments[2];
    if (!are_volumes(left, right, true))
        return PSP_SCEAUDIO_BAD_VOLUME;
    struct channel *channel = named_channel(audio, call);
    if (!channel)
        return PSP_SCEAUDIO_BAD_CHANNEL;
    store_volumes(channel, left, right);
    return 0;
}
