/* Calls in progress, and the event flag that they wait on. */
#include <stdlib.h>
#include <string.h>

#include "driver.h"

/* For the calls whose effect on the sound is unknown. */
static uint32_t accept(psp_sceaudio *audio, struct call *call)
{
    (void)audio;
    (void)call;
    return 0;
}

psp_function *psp_find_function(uint32_t nid)
{
    static const struct {
        uint32_t nid;
        psp_function *function;
    } functions[] = {
        { PSP_sceAudioOutputBlocking, psp_channel_output },
        { PSP_sceAudioOutputPannedBlocking, psp_channel_output },
        { PSP_sceAudioOutput, psp_channel_output },
        { PSP_sceAudioOutputPanned, psp_channel_output },
        { PSP_sceAudioOutput2OutputBlocking, psp_src_output },
        { PSP_sceAudioSRCOutputBlocking, psp_src_output },
        { PSP_sceVaudioOutputBlocking, psp_src_output },
        { PSP_sceAudioGetChannelRestLen, psp_channel_rest },
        { PSP_sceAudioGetChannelRestLength, psp_channel_rest },
        { PSP_sceAudioOutput2GetRestSample, psp_src_rest },
        { PSP_sceAudioChReserve, psp_channel_reserve },
        { PSP_sceAudioChRelease, psp_channel_release },
        { PSP_sceAudioOneshotOutput, psp_channel_oneshot },
        { PSP_sceAudioSetChannelDataLen, psp_channel_set_length },
        { PSP_sceAudioChangeChannelConfig, psp_channel_set_format },
        { PSP_sceAudioChangeChannelVolume, psp_channel_set_volume },
        { PSP_sceAudioSRCChReserve, psp_src_reserve },
        { PSP_sceAudioSRCChRelease, psp_src_release },
        { PSP_sceAudioOutput2Reserve, psp_output2_reserve },
        { PSP_sceAudioOutput2Release, psp_src_release },
        { PSP_sceAudioOutput2ChangeLength, psp_src_set_length },
        { PSP_sceVaudioChReserve, psp_vaudio_reserve },
        { PSP_sceVaudioChRelease, psp_vaudio_release },
        { PSP_sceVaudioSetEffectType, accept },
        { PSP_sceVaudioSetAlcMode, accept },
        { PSP_sceAudioInputInit, psp_input_init },
        { PSP_sceAudioInputInitEx, psp_input_init },
        { PSP_sceAudioInput, psp_input },
        { PSP_sceAudioInputBlocking, psp_input_blocking },
        { PSP_sceAudioPollInputEnd, psp_input_poll },
        { PSP_sceAudioWaitInputEnd, psp_input_wait },
        { PSP_sceAudioGetInputLength, psp_input_length },
        { PSP_sceAudioRoutingSetMode, psp_routing },
        { PSP_sceAudioRoutingGetMode, psp_routing },
        { PSP_sceAudioRoutingSetVolumeMode, psp_routing },
        { PSP_sceAudioRoutingGetVolumeMode, psp_routing },
        { PSP_sceAudioInit, accept },
        { PSP_sceAudioEnd, accept },
        { PSP_sceAudioSetFrequency, psp_mixer_set_rate },
        { PSP_sceAudioSetVolumeOffset, psp_mixer_set_shift },
        { PSP_sceAudioLoopbackTest, accept },
    };
    for (size_t i = 0; i < KEYON_COUNT(functions); i++) {
        if (functions[i].nid == nid)
            return functions[i].function;
    }
    return NULL;
}

/* ---- Waiting ---- */

bool psp_needs_thread(struct call *call)
{
    if (call->made.context != PSP_SCEAUDIO_NO_THREAD)
        return false;
    call->state = CALL_NEEDS_THREAD;
    return true;
}

static uint32_t context_error(const struct call *call)
{
    if (call->made.context == PSP_SCEAUDIO_NO_DISPATCH)
        return PSP_SCEAUDIO_CANNOT_WAIT;
    return call->made.context == PSP_SCEAUDIO_HANDLER ? PSP_SCEAUDIO_IN_INTERRUPT : 0;
}

uint32_t psp_sleep_until(struct call *call, keyon_time time)
{
    const uint32_t error = context_error(call);
    if (!error) {
        call->state = CALL_ASLEEP;
        call->wake_at = time;
    }
    return error;
}

/* Where a thread cannot wait, this fails even if the bit is set (recording intr/waits). */
uint32_t psp_wait_for_bit(psp_sceaudio *audio, struct call *call)
{
    const uint32_t bit = 1U << call->unit;
    if (context_error(call) || !(audio->event_bits & bit))
        return psp_sleep_until(call, KEYON_NEVER);
    audio->event_bits &= ~bit;
    return 0;
}

void psp_doze(const psp_sceaudio *audio, struct call *call)
{
    psp_sleep_until(call, audio->now + 1000 * PSP_SCEAUDIO_US + PSP_SCEAUDIO_DELAY_OVERHEAD);
}

static void wake(const psp_sceaudio *audio, struct call *call)
{
    call->state = CALL_WOKEN;
    report(audio, PSP_SCEAUDIO_EVENT_WAKE, call->unit, call->made.thread, 0, 0);
    if (audio->config.wake)
        audio->config.wake(audio->config.context, call->made.thread);
}

static keyon_time wakes_at(const psp_sceaudio *audio, const struct call *call)
{
    if (call->wake_at != KEYON_NEVER)
        return call->wake_at;
    if (call->unit == SRC_UNIT)
        return psp_src_completes_at(&audio->src);
    return psp_mixer_spent_at(audio, &audio->mixer.channels[call->unit]);
}

void psp_plan_wakes(psp_sceaudio *audio)
{
    audio->next_wake = KEYON_NEVER;
    for (uint32_t i = 0; i < audio->call_count; i++) {
        if (is_asleep(&audio->calls[i]))
            audio->next_wake = earlier(audio->next_wake, wakes_at(audio, &audio->calls[i]));
    }
}

keyon_time psp_sceaudio_next_wake(const psp_sceaudio *audio)
{
    return audio->next_wake;
}

/* Each waiter clears the bit that woke it, so a later one on the same bit sleeps on. */
void psp_set_bits(psp_sceaudio *audio, uint32_t bits)
{
    uint32_t left = bits;
    for (uint32_t i = 0; i < audio->call_count && left; i++) {
        struct call *call = &audio->calls[i];
        if (is_asleep(call) && call->wake_at == KEYON_NEVER && left >> call->unit & 1) {
            left &= ~(1U << call->unit);
            wake(audio, call);
        }
    }
    audio->event_bits |= left;
    if (left != bits)
        psp_plan_wakes(audio);
}

void psp_wake_sleepers(psp_sceaudio *audio)
{
    if (audio->next_wake > audio->now)
        return;
    for (uint32_t i = 0; i < audio->call_count; i++) {
        if (is_asleep(&audio->calls[i]) && audio->calls[i].wake_at <= audio->now)
            wake(audio, &audio->calls[i]);
    }
    psp_plan_wakes(audio);
}

/* ---- Entering and resuming ---- */

static struct call *call_of(const psp_sceaudio *audio, uint32_t thread)
{
    for (uint32_t i = 0; i < audio->call_count; i++) {
        if (audio->calls[i].made.thread == thread)
            return &audio->calls[i];
    }
    return NULL;
}

static void forget(psp_sceaudio *audio, struct call *call)
{
    const struct call *end = audio->calls + --audio->call_count;
    memmove(call, call + 1, (size_t)(end - call) * sizeof *call);
}

static bool make_room(psp_sceaudio *audio)
{
    if (audio->call_count < audio->call_capacity)
        return true;
    const uint32_t capacity = audio->call_capacity * 2 + 16;
    struct call *calls = realloc(audio->calls, capacity * sizeof *calls);
    if (!calls)
        return false;
    audio->calls = calls;
    audio->call_capacity = capacity;
    return true;
}

static psp_sceaudio_result run(psp_sceaudio *audio, psp_function *function, struct call *call)
{
    call->cost = COST_PLAIN;
    const uint32_t value = function(audio, call);
    if (call->state == CALL_NEEDS_THREAD)
        return (psp_sceaudio_result){ .status = PSP_SCEAUDIO_NEEDS_THREAD, .unit = call->unit };
    if (is_asleep(call)) {
        audio->calls[audio->call_count++] = *call;
        audio->next_wake = earlier(audio->next_wake, wakes_at(audio, call));
        report(audio, PSP_SCEAUDIO_EVENT_PARK, call->unit, call->made.thread, 0, 0);
        return (psp_sceaudio_result){ .status = PSP_SCEAUDIO_ASLEEP, .unit = call->unit };
    }
    if (is_error(value))
        report(audio, PSP_SCEAUDIO_EVENT_REFUSED, call->unit, call->made.thread, value, 0);
    return (psp_sceaudio_result){ PSP_SCEAUDIO_DONE, value, call->cost, call->unit };
}

static const psp_sceaudio_result unknown = { .status = PSP_SCEAUDIO_UNKNOWN, .unit = -1 };

psp_sceaudio_result psp_sceaudio_enter(psp_sceaudio *audio, const psp_sceaudio_call *call)
{
    psp_function *function = psp_find_function(call->function);
    if (!function)
        return unknown;
    if (call->context == PSP_SCEAUDIO_THREAD) {
        /* A number that comes back with a call still in progress belongs to a new thread. */
        psp_sceaudio_terminate(audio, call->thread);
        if (!make_room(audio))
            return (psp_sceaudio_result){ PSP_SCEAUDIO_DONE, PSP_SCEAUDIO_NO_MEMORY, COST_PLAIN,
                                          -1 };
    }
    struct call entered = { .made = *call, .unit = -1 };
    return run(audio, function, &entered);
}

psp_sceaudio_result psp_sceaudio_resume(psp_sceaudio *audio, uint32_t thread)
{
    struct call *woken = call_of(audio, thread);
    if (!woken || is_asleep(woken))
        return unknown;
    struct call call = *woken;
    forget(audio, woken);
    return run(audio, psp_find_function(call.made.function), &call);
}

bool psp_sceaudio_release_wait(psp_sceaudio *audio, uint32_t thread)
{
    struct call *call = call_of(audio, thread);
    if (!call || !is_asleep(call))
        return false;
    call->state = CALL_RELEASED;
    psp_plan_wakes(audio);
    return true;
}

void psp_sceaudio_terminate(psp_sceaudio *audio, uint32_t thread)
{
    struct call *call = call_of(audio, thread);
    if (!call)
        return;
    if (psp_holds_waiting_place(call))
        report(audio, PSP_SCEAUDIO_EVENT_STUCK, call->unit, thread, 0, 0);
    forget(audio, call);
    psp_plan_wakes(audio);
}

bool psp_sceaudio_pending(const psp_sceaudio *audio, size_t index, psp_sceaudio_call *call,
                          bool *woken)
{
    if (index >= audio->call_count)
        return false;
    *call = audio->calls[index].made;
    *woken = !is_asleep(&audio->calls[index]);
    return true;
}
