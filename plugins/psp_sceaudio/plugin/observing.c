/* Events, warnings and probes. */
#include "device.h"

const keyon_probe psp_units[] = {
    { "channel 0" },   { "channel 1" }, { "channel 2" }, { "channel 3" },
    { "channel 4" },   { "channel 5" }, { "channel 6" }, { "channel 7" },
    { "SRC channel" }, { "input" },     { NULL },
};

// clang-format off
static const keyon_event_kind kinds[PSP_SCEAUDIO_EVENTS + 1] = {
    [PSP_SCEAUDIO_EVENT_RESERVE] = { "reserve", { "thread", "frames" }, "A channel was reserved." },
    [PSP_SCEAUDIO_EVENT_RELEASE] = { "release", { "thread" }, "A channel was released." },
    [PSP_SCEAUDIO_EVENT_ARM] = { "arm", { "thread", "address", "frames" },
        "The SRC channel took a buffer into one of its two descriptors." },
    [PSP_SCEAUDIO_EVENT_PLAY] = { "play", { "thread", "address", "frames" },
        "A buffer became the one that its channel reads.", KEYON_BEGINS },
    [PSP_SCEAUDIO_EVENT_FINISH] = { "finish", { NULL }, "A buffer was spent, or a null one-shot stopped it.", KEYON_STOPS },
    [PSP_SCEAUDIO_EVENT_PARK] = { "park", { "thread" }, "A call went to sleep." },
    [PSP_SCEAUDIO_EVENT_WAKE] = { "wake", { "thread" }, "A sleeping call was woken." },
    [PSP_SCEAUDIO_EVENT_REFUSED] = { "refused", { "thread", "result" },
        "A call gave an error code.", KEYON_REFUSAL },
    [PSP_SCEAUDIO_EVENT_MIXER_START] = { "mixer_start", { NULL },
        "The mixer started, with a pass at once.", KEYON_BEGINS },
    [PSP_SCEAUDIO_EVENT_MIXER_STOP] = { "mixer_stop", { NULL },
        "A pass found no buffer, and the mixer stopped.", KEYON_STOPS },
    [PSP_SCEAUDIO_EVENT_UNDERRUN] = { "underrun", { "frames", "duration" },
        "The sound had a gap, because a buffer came late or the mixer was held back.",
        KEYON_FAULT },
    [PSP_SCEAUDIO_EVENT_REWRITTEN] = { "rewritten", { "address", "frames" },
        "A buffer was rewritten while it played.", KEYON_FAULT },
    [PSP_SCEAUDIO_EVENT_STUCK] = { "stuck", { "thread" },
        "A wait failed or its thread was terminated, so the channel is stuck for good.",
        KEYON_FAULT },
    [PSP_SCEAUDIO_EVENT_LOST_IN_TAIL] = { "lost_in_tail", { "thread", "address", "frames" },
        "A buffer was armed in the tail after the last one, and was lost.", KEYON_FAULT },
    [PSP_SCEAUDIO_EVENT_REPLACED] = { "replaced", { "thread", "address", "frames" },
        "A one-shot dropped the rest of a playing buffer.", KEYON_FAULT },
    [PSP_SCEAUDIO_EVENT_SILENCED] = { "silenced", { "thread", "address", "frames" },
        "A reserve zeroed the volume of a playing buffer.", KEYON_FAULT },
    [PSP_SCEAUDIO_EVENT_CUT] = { "cut", { "frames" },
        "The mixer restarted so soon after it stopped that its last block was cut off.",
        KEYON_FAULT },
    [PSP_SCEAUDIO_EVENT_BAD_ADDRESS] = { "bad_address", { "address" },
        "A buffer reaches outside guest memory, where it is silent.", KEYON_FAULT },
};
// clang-format on

static void pass_on(void *context, const keyon_event *event)
{
    keyon_device *device = context;
    const keyon_event_kind *kind = &kinds[event->kind];
    const uint32_t bit = 1U << event->kind;
    uint32_t *warned = &device->warned[event->unit + 1];
    if (kind->role == KEYON_FAULT && !(*warned & bit)) {
        char text[256];
        snprintf(text, sizeof text, "%s: %s, first at %llu us. %s",
                 event->unit < 0 ? "mixer" : psp_units[event->unit].name, kind->name,
                 (unsigned long long)(event->time / PSP_SCEAUDIO_US), kind->doc);
        device->host->warn(device->host, text);
        *warned |= bit;
    }
    if (device->listener.event)
        device->listener.event(device->listener.context, event);
}

void psp_watch(keyon_device *device)
{
    psp_sceaudio_listen(device->audio, (keyon_listener){ pass_on, device });
}

static void listen(keyon_device *device, keyon_listener listener)
{
    device->listener = listener;
}

const keyon_events psp_events = { kinds, listen, psp_units };

static const keyon_probe of_channel[] = {
    { "length", "Frames in a buffer, or 0 if the channel is not reserved. Channel 8 is the SRC." },
    { "pointer", "The address of the next frame to read, or 0." },
    { "remaining", "Frames of the present buffer that have not been read." },
    { "left", "The left volume." },
    { "right", "The right volume." },
    { "buffers", "How many buffers the channel holds." },
    { "sleepers", "How many threads are asleep on the channel." },
    { "waiter", "1 if the one waiting place of a mixer channel is claimed." },
    { NULL },
};

static const keyon_probe of_device[] = {
    { "mixer_rate", "The mixer's rate in Hz." },
    { "src_rate", "The SRC channel's rate in Hz." },
    { NULL },
};

static int64_t read_probe(keyon_device *device, int32_t voice, uint32_t probe)
{
    if (voice < 0)
        return psp_sceaudio_rate_hz(device->audio, PSP_SCEAUDIO_MIXER_TAP + probe);
    const psp_sceaudio_channel seen = psp_sceaudio_inspect(device->audio, (uint32_t)voice);
    const uint32_t values[] = { seen.length, seen.pointer, seen.remaining, seen.left,
                                seen.right,  seen.buffers, seen.sleepers,  seen.waiter };
    return values[probe];
}

const keyon_probes psp_probes = { PSP_SCEAUDIO_CHANNELS + 1, of_channel, of_device, read_probe };
