/* The device class: a thin table over the core. */
#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "support/kernels.h"
#include "support/state.h"

enum { OPTION_RATE, OPTION_CALLER, OPTION_SDK_VERSION, OPTION_KERNELS };

static const keyon_option options[] = {
    { "rate", "44100", "44100|48000",
      "The rate of the output. A path that runs at another rate is resampled to it." },
    { "caller", "user", "user|kernel", "Only kernel code may pass addresses with bit 31 set." },
    { "sdk_version", "0", NULL, "The SDK version that the program declares, as in 0x06060010." },
    KERNELS_OPTION,
    { NULL },
};

static uint8_t *guest_memory(void *context, uint32_t address, uint32_t size)
{
    const keyon_host *host = ((keyon_device *)context)->host;
    return host->guest(host, address, size);
}

static void wake(void *context, uint32_t thread)
{
    const keyon_host *host = ((keyon_device *)context)->host;
    host->wake(host, thread);
}

static void reset(keyon_device *device)
{
    psp_sceaudio_reset(device->audio);
    psp_sceaudio_set_sdk_version(device->audio, device->sdk_version);
    device->dispatch_disabled = device->interrupts_disabled = false;
    memset(device->warned, 0, sizeof device->warned);
}

static keyon_device *create(const keyon_host *host, const char *const *values, keyon_error *error)
{
    char *end;
    const unsigned long long sdk_version = strtoull(values[OPTION_SDK_VERSION], &end, 0);
    if (*end || end == values[OPTION_SDK_VERSION] || sdk_version > UINT32_MAX) {
        keyon_fail(error, "sdk_version must be a 32-bit number, not \"%s\"",
                   values[OPTION_SDK_VERSION]);
        return NULL;
    }
    keyon_device *device = calloc(1, sizeof *device);
    const psp_sceaudio_config config = {
        .memory = guest_memory,
        .wake = wake,
        .context = device,
        .output_48000 = strcmp(values[OPTION_RATE], "48000") == 0,
        .baseline_kernels = strcmp(values[OPTION_KERNELS], "baseline") == 0,
    };
    psp_sceaudio *audio = device ? psp_sceaudio_create(&config) : NULL;
    if (!audio) {
        free(device);
        keyon_fail(error, "out of memory");
        return NULL;
    }
    device->host = host;
    device->audio = audio;
    device->period = PSP_SCEAUDIO_CLOCK_HZ / psp_sceaudio_rate_hz(audio, PSP_SCEAUDIO_OUTPUT);
    device->kernel_mode = strcmp(values[OPTION_CALLER], "kernel") == 0;
    device->sdk_version = (uint32_t)sdk_version;
    psp_sceaudio_set_sdk_version(audio, device->sdk_version);
    psp_watch(device);
    return device;
}

static void destroy(keyon_device *device)
{
    psp_sceaudio_destroy(device->audio);
    free(device);
}

static keyon_format format_of(const keyon_device *device, psp_sceaudio_signal signal)
{
    const uint32_t period = PSP_SCEAUDIO_CLOCK_HZ / psp_sceaudio_rate_hz(device->audio, signal);
    return (keyon_format){ PSP_SCEAUDIO_CLOCK_HZ, period, 1, KEYON_S16 };
}

static keyon_format format(const keyon_device *device)
{
    return format_of(device, PSP_SCEAUDIO_OUTPUT);
}

static void skip(keyon_device *device, uint32_t frames)
{
    const keyon_time period = device->period;
    psp_sceaudio_advance(device->audio,
                         (psp_sceaudio_now(device->audio) / period + frames) * period);
}

static void append(void *context, const void *frames, size_t count)
{
    keyon_frame **out = context;
    memcpy(*out, frames, count * sizeof(keyon_frame));
    *out += count;
}

static void render(keyon_device *device, void *out, uint32_t frames)
{
    keyon_frame *next = out;
    psp_sceaudio_attach(device->audio, PSP_SCEAUDIO_OUTPUT, (keyon_sink){ append, &next });
    skip(device, frames);
    psp_sceaudio_attach(device->audio, PSP_SCEAUDIO_OUTPUT, (keyon_sink){ 0 });
}

static keyon_time next_wake(const keyon_device *device)
{
    return psp_sceaudio_next_wake(device->audio);
}

static void advance(keyon_device *device, keyon_time now)
{
    psp_sceaudio_advance(device->audio, now);
}

static const keyon_probe tap_names[] = {
    { "mixer", "The mixed blocks, back to back." },
    { "src", "The frames that the SRC channel reads, back to back, at its own rate." },
    { NULL },
};

static keyon_format tap_format(const keyon_device *device, uint32_t tap)
{
    return format_of(device, PSP_SCEAUDIO_MIXER_TAP + tap);
}

static void attach_tap(keyon_device *device, uint32_t tap, keyon_sink sink)
{
    psp_sceaudio_attach(device->audio, PSP_SCEAUDIO_MIXER_TAP + tap, sink);
}

static const keyon_probe stem_names[] = {
    { "heard_mixer", "The mixer's part of the output." },
    { "heard_src", "The SRC channel's part of the output." },
    { NULL },
};

static void attach_stem(keyon_device *device, uint32_t stem, keyon_sink sink)
{
    psp_sceaudio_attach(device->audio, PSP_SCEAUDIO_HEARD_MIXER + stem, sink);
}

static void mute(keyon_device *device, uint64_t stems)
{
    psp_sceaudio_mute(device->audio, stems & 1, stems & 2);
}

/* The plugin's own section, ahead of the core's. */
static void walk_kernel(struct state *s, keyon_device *device)
{
    state_begin(s, "psp kernel", 1);
    state_bool(s, &device->dispatch_disabled);
    state_bool(s, &device->interrupts_disabled);
    state_end(s);
}

static size_t save(keyon_device *device, uint8_t *out, size_t capacity)
{
    struct state s = state_saver(out, capacity);
    walk_kernel(&s, device);
    const bool fits = capacity > s.at;
    return s.at +
           psp_sceaudio_save(device->audio, fits ? out + s.at : NULL, fits ? capacity - s.at : 0);
}

static bool load(keyon_device *device, keyon_bytes state, keyon_error *error)
{
    struct state s = state_loader(state, error);
    keyon_device copy = *device;
    walk_kernel(&s, &copy);
    if (s.failed ||
        !psp_sceaudio_load(device->audio, (keyon_bytes){ state.data + s.at, state.size - s.at },
                           error))
        return false;
    *device = copy;
    return true;
}

static const void *extension(const keyon_device *device, const char *name)
{
    static const keyon_timer timer = { next_wake, advance };
    static const keyon_skip skipping = { skip };
    static const keyon_taps taps = { tap_names, tap_format, attach_tap };
    static const keyon_stems stems = { stem_names, attach_stem, mute };
    static const keyon_saving saving = { save, load };
    static const struct {
        const char *name;
        const void *table;
    } extensions[] = {
        { KEYON_EXT_TIMER, &timer },       { KEYON_EXT_WAITING, &psp_waiting },
        { KEYON_EXT_SKIP, &skipping },     { KEYON_EXT_TAPS, &taps },
        { KEYON_EXT_STEMS, &stems },       { KEYON_EXT_EVENTS, &psp_events },
        { KEYON_EXT_PROBES, &psp_probes }, { KEYON_EXT_STATE, &saving },
    };
    (void)device;
    for (size_t i = 0; i < KEYON_COUNT(extensions); i++) {
        if (strcmp(name, extensions[i].name) == 0)
            return extensions[i].table;
    }
    return NULL;
}

static const keyon_class device_class = {
    .name = "psp_sceaudio",
    .provides = "psp_sceaudio",
    .doc = "The PSP's audio driver: eight mixer channels, the SRC channel, input and routing.",
    .options = options,
    .methods = psp_methods,
    .create = create,
    .destroy = destroy,
    .reset = reset,
    .format = format,
    .render = render,
    .extension = extension,
};

static const keyon_class *const classes[] = { &device_class, NULL };
static const keyon_method *const functions[] = { psp_functions, NULL };

const keyon_plugin keyon_entry = { KEYON_ABI, "psp_sceaudio", classes, functions };
