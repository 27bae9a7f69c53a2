/* The microphone, which hears silence, and the routing modes. */
#include <string.h>

#include "driver.h"

enum { STEP_AFTER_PREVIOUS = 1, STEP_AFTER_START };

bool psp_is_input_rate(uint32_t rate_hz)
{
    return rate_hz == 11025 || rate_hz == 22050 || rate_hz == 44100;
}

static keyon_time ends_at(const struct input *input)
{
    return input->origin + (keyon_time)input->frames * input->period;
}

static bool is_capturing(const struct input *input)
{
    return input->written < input->frames;
}

keyon_time psp_input_interferes_at(const psp_sceaudio *audio)
{
    const struct input *input = &audio->input;
    if (!is_capturing(input) ||
        !psp_will_read(audio, input->address + input->written * MONO_BYTES,
                       (uint64_t)(input->frames - input->written) * MONO_BYTES))
        return KEYON_NEVER;
    return input->origin + (keyon_time)(input->written + 1) * input->period;
}

void psp_input_run(psp_sceaudio *audio)
{
    struct input *input = &audio->input;
    if (!is_capturing(input))
        return;
    const uint32_t due = earlier((audio->now - input->origin) / input->period, input->frames);
    while (input->written < due) {
        const uint32_t address = input->address + input->written * MONO_BYTES;
        uint32_t count = due - input->written;
        uint8_t *samples = psp_map(audio, address, count * MONO_BYTES);
        if (!samples) {
            count = 1;
            samples = psp_map(audio, address, MONO_BYTES);
        }
        if (samples) {
            memset(samples, 0, (size_t)count * MONO_BYTES);
        } else if (!input->unmapped) {
            input->unmapped = true;
            report_at(audio, input->origin + (keyon_time)(input->written + 1) * input->period,
                      PSP_SCEAUDIO_EVENT_BAD_ADDRESS, INPUT_UNIT, address, 0, 0);
        }
        input->written += count;
    }
}

uint32_t psp_input_init(psp_sceaudio *audio, struct call *call)
{
    call->unit = INPUT_UNIT;
    if (call->step || psp_needs_thread(call))
        return 0;
    audio->input.ready = true;
    call->step = 1;
    psp_doze(audio, call);
    return 0;
}

static uint32_t check_capture(const struct input *input, const struct call *call)
{
    const uint32_t frames = call->made.arguments[0], address = call->made.arguments[2];
    if (!input->ready)
        return PSP_SCEAUDIO_SYS_NOT_INIT;
    if (frames == 0 || frames > INT32_MAX || frames % BLOCK_FRAMES != 0)
        return PSP_SCEAUDIO_BAD_LENGTH;
    if (!psp_is_input_rate(call->made.arguments[1]))
        return PSP_SCEAUDIO_BAD_RATE;
    if (!address)
        return 0;
    const uint32_t size = frames * MONO_BYTES;
    if (lacks_privilege(call, address, size) || lacks_privilege(call, size, 0))
        return PSP_SCEAUDIO_PRIV;
    return is_capturing(input) ? PSP_SCEAUDIO_INPUT_BUSY : 0;
}

uint32_t psp_input(psp_sceaudio *audio, struct call *call)
{
    struct input *input = &audio->input;
    const uint32_t *arguments = call->made.arguments;
    call->unit = INPUT_UNIT;
    const uint32_t error = check_capture(input, call);
    if (error)
        return error;
    input->has_result = arguments[2] != 0;
    if (!input->has_result)
        return 0;
    input->frames = arguments[0];
    input->period = PSP_SCEAUDIO_CLOCK_HZ / arguments[1];
    input->address = arguments[2];
    input->written = 0;
    input->origin = audio->now;
    input->unmapped = false;
    return input->frames;
}

uint32_t psp_input_blocking(psp_sceaudio *audio, struct call *call)
{
    call->unit = INPUT_UNIT;
    if (call->step == STEP_AFTER_START)
        return call->result;
    if (wait_error(call))
        return wait_error(call);
    if (call->step == 0 && is_capturing(&audio->input)) {
        call->step = STEP_AFTER_PREVIOUS;
        return psp_needs_thread(call) ? 0 : psp_sleep_until(call, ends_at(&audio->input));
    }
    const uint32_t error = check_capture(&audio->input, call);
    if (error || psp_needs_thread(call))
        return error;
    call->result = psp_input(audio, call);
    call->step = STEP_AFTER_START;
    psp_doze(audio, call);
    return call->result;
}

uint32_t psp_input_poll(psp_sceaudio *audio, struct call *call)
{
    call->unit = INPUT_UNIT;
    return audio->input.ready ? is_capturing(&audio->input) : PSP_SCEAUDIO_SYS_NOT_INIT;
}

uint32_t psp_input_length(psp_sceaudio *audio, struct call *call)
{
    call->unit = INPUT_UNIT;
    return audio->input.has_result ? audio->input.written : PSP_SCEAUDIO_NOT_INIT;
}

uint32_t psp_input_wait(psp_sceaudio *audio, struct call *call)
{
    call->unit = INPUT_UNIT;
    if (call->step)
        return wait_error(call);
    if (!audio->input.has_result)
        return PSP_SCEAUDIO_NOT_INIT;
    for (uint32_t i = 0; i < audio->call_count; i++) {
        if (audio->calls[i].made.function == PSP_sceAudioWaitInputEnd)
            return PSP_SCEAUDIO_INPUT_BUSY;
    }
    if (!is_capturing(&audio->input) || psp_needs_thread(call))
        return 0;
    call->step = 1;
    return psp_sleep_until(call, ends_at(&audio->input));
}

uint32_t psp_routing(psp_sceaudio *audio, struct call *call)
{
    const uint32_t mode = call->made.arguments[0], previous = audio->routing_mode;
    switch (call->made.function) {
    case PSP_sceAudioRoutingSetMode:
        if (mode > 3)
            return PSP_SCEAUDIO_BAD_MODE;
        audio->routing_mode = mode;
        return previous;
    case PSP_sceAudioRoutingSetVolumeMode:
        if (mode > 1)
            return PSP_SCEAUDIO_BAD_MODE;
        audio->volume_mode = mode;
        return 0;
    case PSP_sceAudioRoutingGetVolumeMode:
        return audio->volume_mode;
    default:
        return audio->routing_mode;
    }
}
