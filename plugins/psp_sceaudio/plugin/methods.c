/* The driver's functions as methods, and the few kernel calls that scenarios need. */
#include "device.h"

#define CLOCK_COST PSP_SCEAUDIO_US
#define KERNEL_COST (2 * PSP_SCEAUDIO_US)

/* The one word of a continuation. The core keeps all else about its own calls. */
enum { WAITS_IN_DRIVER, WAITS_IN_DELAY };
enum { DISPATCH, INTERRUPTS };

static keyon_outcome give(keyon_call *call, int64_t value, keyon_time cost)
{
    call->reply->integer(call->reply, NULL, value);
    call->cost = cost;
    return KEYON_DONE;
}

static keyon_outcome conclude(keyon_call *call, psp_sceaudio_result result)
{
    if (result.status == PSP_SCEAUDIO_DONE)
        return give(call, result.value, result.cost);
    if (result.status == PSP_SCEAUDIO_UNKNOWN) {
        keyon_fail(call->error, "the driver has no call of this thread to carry on");
        return KEYON_MISUSE;
    }
    call->continuation.words[0] = WAITS_IN_DRIVER;
    call->waits_for = psp_units[result.unit].name;
    return KEYON_WAIT;
}

static keyon_outcome driver(keyon_device *device, keyon_call *call)
{
    static const psp_sceaudio_context contexts[] = {
        [KEYON_OUTSIDE] = PSP_SCEAUDIO_NO_THREAD,
        [KEYON_IN_THREAD] = PSP_SCEAUDIO_THREAD,
        [KEYON_NO_DISPATCH] = PSP_SCEAUDIO_NO_DISPATCH,
        [KEYON_IN_INTERRUPT] = PSP_SCEAUDIO_HANDLER,
    };
    psp_sceaudio_call made = {
        .function = call->selector,
        .thread = call->thread,
        .context = contexts[call->context],
        .kernel_mode = device->kernel_mode,
    };
    for (size_t i = 0; i < PSP_SCEAUDIO_ARGUMENTS; i++)
        made.arguments[i] = (uint32_t)call->arguments[i].integer;
    return conclude(call, psp_sceaudio_enter(device->audio, &made));
}

static keyon_outcome delay(keyon_device *device, keyon_call *call)
{
    (void)device;
    if (call->context == KEYON_NO_DISPATCH)
        return give(call, PSP_SCEAUDIO_CANNOT_WAIT, KERNEL_COST);
    if (call->context == KEYON_IN_INTERRUPT)
        return give(call, PSP_SCEAUDIO_IN_INTERRUPT, KERNEL_COST);
    const uint32_t us = (uint32_t)call->arguments[0].integer;
    call->continuation.words[0] = WAITS_IN_DELAY;
    call->wake_at = call->time + us * PSP_SCEAUDIO_US + PSP_SCEAUDIO_DELAY_OVERHEAD;
    call->waits_for = "its delay";
    return KEYON_WAIT;
}

static keyon_outcome read_clock(keyon_device *device, keyon_call *call)
{
    (void)device;
    const uint64_t us = call->time / PSP_SCEAUDIO_US;
    return give(call, (int64_t)(call->selector ? (uint32_t)us : us), CLOCK_COST);
}

/* Returns whether it was enabled before. Either switch stops the host's dispatch. */
static bool enable(keyon_device *device, uint32_t which, bool enabled)
{
    bool *disabled = which == DISPATCH ? &device->dispatch_disabled : &device->interrupts_disabled;
    const bool was_enabled = !*disabled;
    *disabled = !enabled;
    device->host->set_dispatch(device->host,
                               !device->dispatch_disabled && !device->interrupts_disabled);
    return was_enabled;
}

static keyon_outcome suspend(keyon_device *device, keyon_call *call)
{
    return give(call, enable(device, call->selector, false), KERNEL_COST);
}

static keyon_outcome restore(keyon_device *device, keyon_call *call)
{
    enable(device, call->selector, !call->arguments[0].given || call->arguments[0].integer != 0);
    return give(call, 0, KERNEL_COST);
}

static keyon_outcome declare_sdk(keyon_device *device, keyon_call *call)
{
    psp_sceaudio_set_sdk_version(device->audio, (uint32_t)call->arguments[0].integer);
    return give(call, 0, KERNEL_COST);
}

static keyon_outcome resume(keyon_device *device, keyon_call *call, keyon_wake why)
{
    if (call->continuation.words[0] == WAITS_IN_DELAY)
        return give(call, why == KEYON_RELEASED ? PSP_SCEAUDIO_WAIT_RELEASED : 0, 0);
    return conclude(call, psp_sceaudio_resume(device->audio, call->thread));
}

static void cancel(keyon_device *device, uint32_t thread, bool terminated)
{
    if (terminated)
        psp_sceaudio_terminate(device->audio, thread);
    else
        psp_sceaudio_release_wait(device->audio, thread);
}

static void set_masked(keyon_device *device, bool masked)
{
    if (!masked)
        device->dispatch_disabled = device->interrupts_disabled = false;
    psp_sceaudio_set_masked(device->audio, masked);
}

static keyon_time drained_at(const keyon_device *device)
{
    return psp_sceaudio_drained_at(device->audio);
}

static void written(keyon_device *device, uint32_t address, uint32_t size)
{
    psp_sceaudio_written(device->audio, address, size);
}

const keyon_waiting psp_waiting = { resume, cancel, set_masked, drained_at, written };

// clang-format off
#define WORD(name) { #name, KEYON_WORD }
#define BUFFER { "buffer", KEYON_ADDRESS }
#define NONE { NULL }
#define DRIVER(name, doc, ...) { #name, driver, { __VA_ARGS__ }, doc, PSP_##name }

const keyon_method psp_methods[] = {
    DRIVER(sceAudioChReserve,
           "Reserves a mixer channel, or the highest free one if `channel` is negative, and zeroes "
           "its volumes. `format` is 0 for stereo or 0x10 for mono. Returns the channel.",
           WORD(channel), WORD(frames), WORD(format)),
    DRIVER(sceAudioChRelease,
           "Ends a reservation. A buffer plays on. Refused while a thread waits on the channel.",
           WORD(channel)),
    DRIVER(sceAudioOutput,
           "Hands a buffer to a mixer channel, unless it holds one. A negative volume keeps the "
           "old one. Returns the channel's length.",
           WORD(channel), WORD(volume), BUFFER),
    DRIVER(sceAudioOutputBlocking,
           "As sceAudioOutput, but waits for the previous buffer, unless another thread already "
           "does. A null buffer waits for the channel to empty.",
           WORD(channel), WORD(volume), BUFFER),
    DRIVER(sceAudioOutputPanned, "As sceAudioOutput, with a volume for each side.",
           WORD(channel), WORD(left), WORD(right), BUFFER),
    DRIVER(sceAudioOutputPannedBlocking,
           "As sceAudioOutputBlocking, with a volume for each side. Negative ones are refused.",
           WORD(channel), WORD(left), WORD(right), BUFFER),
    DRIVER(sceAudioOneshotOutput,
           "Plays any number of frames on a channel that is not reserved. Returns the channel.",
           WORD(channel), WORD(frames), WORD(format), WORD(left), WORD(right), BUFFER),
    DRIVER(sceAudioGetChannelRestLen,
           "Returns the frames not yet mixed, with those of a waiting call. A null output counts "
           "as a whole buffer until the next output.",
           WORD(channel)),
    DRIVER(sceAudioGetChannelRestLength,
           "As sceAudioGetChannelRestLen, but a null output counts as nothing.", WORD(channel)),
    DRIVER(sceAudioSetChannelDataLen, "Sets the length of a mixer channel's later buffers.",
           WORD(channel), WORD(frames)),
    DRIVER(sceAudioChangeChannelConfig, "Makes an idle mixer channel stereo (0) or mono (0x10).",
           WORD(channel), WORD(format)),
    DRIVER(sceAudioChangeChannelVolume,
           "Sets each volume that is not negative, from the next block on. 0x8000 is unity.",
           WORD(channel), WORD(left), WORD(right)),

    DRIVER(sceAudioSRCChReserve,
           "Reserves the SRC channel. `rate` 0 is the output's own, and `channels` must be 2.",
           WORD(frames), WORD(rate), WORD(channels)),
    DRIVER(sceAudioSRCChRelease, "Releases the SRC channel, unless a buffer is armed.", NONE),
    DRIVER(sceAudioSRCOutputBlocking,
           "Arms a buffer, unless two are armed, and waits for the one ahead of it. Returns its "
           "length. A null buffer only waits, and gives 0.",
           WORD(volume), BUFFER),
    DRIVER(sceAudioOutput2Reserve, "Reserves the SRC channel at 44100 Hz.", WORD(frames)),
    DRIVER(sceAudioOutput2Release, "The same as sceAudioSRCChRelease.", NONE),
    DRIVER(sceAudioOutput2OutputBlocking, "The same as sceAudioSRCOutputBlocking.",
           WORD(volume), BUFFER),
    DRIVER(sceAudioOutput2ChangeLength, "Sets the length of the SRC channel's later buffers.",
           WORD(frames)),
    DRIVER(sceAudioOutput2GetRestSample,
           "Returns the number of armed buffers times the SRC channel's present length.", NONE),
    DRIVER(sceVaudioChReserve,
           "Sleeps, then reserves the SRC channel for 256, 576, 1024, 1152 or 2048 frames.",
           WORD(frames), WORD(rate), WORD(channels)),
    DRIVER(sceVaudioChRelease, "Waits for a playing buffer, then releases the SRC channel.", NONE),
    DRIVER(sceVaudioOutputBlocking, "The same as sceAudioSRCOutputBlocking.", WORD(volume), BUFFER),
    DRIVER(sceVaudioSetEffectType, "Returns 0. The equaliser is unknown and is not applied.",
           WORD(type), WORD(volume)),
    DRIVER(sceVaudioSetAlcMode, "Returns 0. The level control is unknown and is not applied.",
           WORD(mode)),

    DRIVER(sceAudioInputInit, "Readies the microphone, and sleeps.", WORD(a), WORD(gain), WORD(b)),
    DRIVER(sceAudioInputInitEx, "The same as sceAudioInputInit.", { "parameters", KEYON_ADDRESS }),
    DRIVER(sceAudioInput, "Starts a mono capture, which writes silence. Returns `frames`.",
           WORD(frames), WORD(rate), BUFFER),
    DRIVER(sceAudioInputBlocking, "Waits for the previous capture, starts another, and sleeps.",
           WORD(frames), WORD(rate), BUFFER),
    DRIVER(sceAudioPollInputEnd, "Returns 1 during a capture, and otherwise 0.", NONE),
    DRIVER(sceAudioWaitInputEnd, "Waits for the capture to end.", NONE),
    DRIVER(sceAudioGetInputLength, "Returns the frames captured so far.", NONE),
    DRIVER(sceAudioRoutingSetMode, "Stores a mode from 0 to 3, and returns the previous one.",
           WORD(mode)),
    DRIVER(sceAudioRoutingGetMode, "Returns the routing mode.", NONE),
    DRIVER(sceAudioRoutingSetVolumeMode, "Stores a volume mode of 0 or 1.", WORD(mode)),
    DRIVER(sceAudioRoutingGetVolumeMode, "Returns the volume mode.", NONE),

    DRIVER(sceAudioInit, "For kernel code. Returns 0; the driver is always ready.", NONE),
    DRIVER(sceAudioEnd, "For kernel code. Returns 0; the driver stays ready.", NONE),
    DRIVER(sceAudioSetFrequency, "For kernel code. Runs the mixer at 44100 or 48000 Hz.",
           WORD(rate)),
    DRIVER(sceAudioSetVolumeOffset, "For kernel code. Shifts the mixer's sum right by more bits.",
           WORD(bits)),
    DRIVER(sceAudioLoopbackTest, "For kernel code. Returns 0 and has no effect.", WORD(on)),

    { "sceKernelDelayThread", delay, { WORD(us) },
      "Sleeps for `us` and 34 more microseconds." },
    { "sceKernelGetSystemTimeWide", read_clock, { NONE },
      "Returns the time in whole microseconds, and then spends one." },
    { "sceKernelGetSystemTimeLow", read_clock, { NONE },
      "Returns the low 32 bits of sceKernelGetSystemTimeWide.", 1 },
    { "sceKernelSuspendDispatchThread", suspend, { NONE },
      "Stops thread switches, which holds the mixer back and makes waits fail. Returns 1 if they "
      "were allowed, and otherwise 0.", DISPATCH },
    { "sceKernelResumeDispatchThread", restore, { { "state", KEYON_WORD, true } },
      "Allows thread switches again, unless `state` is 0.", DISPATCH },
    { "sceKernelCpuSuspendIntr", suspend, { NONE },
      "Disables interrupts, with the effects and result of sceKernelSuspendDispatchThread.",
      INTERRUPTS },
    { "sceKernelCpuResumeIntr", restore, { { "state", KEYON_WORD, true } },
      "Enables interrupts again, unless `state` is 0.", INTERRUPTS },
    { "sceKernelSetCompiledSdkVersion", declare_sdk, { WORD(version) },
      "Declares the program's SDK version, on which sceAudioChangeChannelConfig depends." },
    { NULL },
};
// clang-format on
