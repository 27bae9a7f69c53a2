/* Rules that come from the disassembly, which no recording covers, and the diagnostics. */
#include "emulator.h"

#define EVENTS(kind) (e->event_counts[PSP_SCEAUDIO_EVENT_##kind])
#define LAST(kind) (e->last_events[PSP_SCEAUDIO_EVENT_##kind])

static void user_code_may_not_reach_kernel_addresses(void **state)
{
    struct emulator *e = *state;
    CALL(sceAudioChReserve, 0, 64, 0x10);
    assert_int_equal(CALL(sceAudioOutput, 0, U, 0x88000000), PSP_SCEAUDIO_PRIV);
    assert_int_equal(CALL(sceAudioOutput, 0, U, 0x80000000 - 256), PSP_SCEAUDIO_PRIV);
    assert_int_equal(CALL(sceAudioOutput, 8, U, 0x88000000), PSP_SCEAUDIO_BAD_CHANNEL);
    assert_int_equal(CALL(sceAudioOutput, 1, U, 0x88000000), PSP_SCEAUDIO_PRIV);
    assert_int_equal(CALL(sceAudioOneshotOutput, 1, 64, 5, U, U, 0x88000000), PSP_SCEAUDIO_PRIV);
    assert_int_equal(CALL(sceAudioSRCOutputBlocking, U, 0x88000000), PSP_SCEAUDIO_PRIV);
    const psp_sceaudio_call call = { PSP_sceAudioOutput,
                                     { 0, U, 0x88000000 },
                                     .kernel_mode = true };
    assert_int_equal(emulator_call(e, call), 64);
}

static void a_null_output_occupies_a_channel_only_for_old_programs(void **state)
{
    struct emulator *e = *state;
    CALL(sceAudioChReserve, 0, 64, 0);
    CALL(sceAudioOutput, 0, U, 0);
    assert_int_equal(CALL(sceAudioChangeChannelConfig, 0, 0x10), PSP_SCEAUDIO_BUSY);
    psp_sceaudio_set_sdk_version(e->audio, 0x02000000);
    assert_int_equal(CALL(sceAudioChangeChannelConfig, 0, 0x10), 0);
}

static void output2_is_refused_while_the_output_runs_at_48000(void **state)
{
    struct emulator *e = *state;
    assert_int_equal(CALL(sceAudioSetFrequency, 32000), PSP_SCEAUDIO_BAD_RATE);
    CALL(sceAudioSetFrequency, 48000);
    assert_int_equal(CALL(sceAudioOutput2Reserve, 64), PSP_SCEAUDIO_BAD_RATE);
    assert_int_equal(CALL(sceAudioSRCChReserve, 64, 0, 2), 0);
    assert_int_equal(psp_sceaudio_rate_hz(e->audio, PSP_SCEAUDIO_SRC_TAP), 48000);
}

static struct thread *park_on_channel_0(struct emulator *e)
{
    CALL(sceAudioChReserve, 0, 256, 0);
    struct thread *feeder = SPAWN(2, sceAudioOutputBlocking, 0, U, A);
    emulator_burn(e, 0);
    assert_int_equal(feeder->state, ASLEEP);
    return feeder;
}

static void assert_stuck(struct emulator *e)
{
    emulator_delay(e, 100000);
    assert_int_equal(EVENTS(STUCK), 1);
    assert_int_equal(e->signals[PSP_SCEAUDIO_MIXER_TAP].count, 256);
    assert_int_equal(CALL(sceAudioChRelease, 0), PSP_SCEAUDIO_BUSY);
    assert_int_equal(CALL(sceAudioGetChannelRestLength, 0), 256);
    assert_int_equal(CALL(sceAudioOutputBlocking, 0, U, A), 256);
    assert_int_equal(CALL(sceAudioOutputBlocking, 0, U, A), PSP_SCEAUDIO_BUSY);
}

static void a_terminated_waiter_leaves_its_channel_stuck(void **state)
{
    struct emulator *e = *state;
    park_on_channel_0(e)->state = ENDED;
    psp_sceaudio_terminate(e->audio, 0);
    assert_stuck(e);
}

static void a_released_waiter_leaves_its_channel_stuck(void **state)
{
    struct emulator *e = *state;
    struct thread *feeder = park_on_channel_0(e);
    assert_true(psp_sceaudio_release_wait(e->audio, 0));
    assert_false(psp_sceaudio_release_wait(e->audio, 0));
    feeder->state = WOKEN;
    assert_stuck(e);
    assert_int_equal(feeder->results[1], PSP_SCEAUDIO_WAIT_RELEASED);
}

static void another_thread_can_take_the_slot_of_a_woken_one(void **state)
{
    struct emulator *e = *state;
    park_on_channel_0(e);
    psp_sceaudio_advance(e->audio, psp_sceaudio_next_wake(e->audio));
    const psp_sceaudio_call steal = { PSP_sceAudioOutput, { 0, U, B }, 3 };
    assert_int_equal(psp_sceaudio_enter(e->audio, &steal).value, 256);
    assert_int_equal(psp_sceaudio_resume(e->audio, 0).status, PSP_SCEAUDIO_ASLEEP);
    assert_int_equal(psp_sceaudio_resume(e->audio, 0).status, PSP_SCEAUDIO_UNKNOWN);
}

static void each_completion_wakes_the_oldest_waiter(void **state)
{
    struct emulator *e = *state;
    CALL(sceAudioOutput2Reserve, 441);
    CALL(sceAudioOutput2OutputBlocking, U, A);
    const struct thread *first = SPAWN(1, sceAudioOutput2OutputBlocking, U, 0);
    const struct thread *second = SPAWN(1, sceAudioOutput2OutputBlocking, U, 0);
    const struct thread *third = SPAWN(1, sceAudioOutput2OutputBlocking, U, 0);
    emulator_delay(e, 100000);
    assert_int_equal(first->returned_us[0], 2 + 10000 + 110);
    assert_int_equal(second->returned_us[0], 2 + 10000 + 544 + 110);
    assert_int_equal(third->state, ASLEEP);
    assert_int_equal(psp_sceaudio_next_wake(e->audio), KEYON_NEVER);
    CALL(sceAudioOutput2Release, 0);
    assert_int_not_equal(third->state, ASLEEP);
}

static void a_buffer_armed_in_the_tail_is_lost(void **state)
{
    struct emulator *e = *state;
    emulator_fill(e, B, 441, 9);
    CALL(sceAudioOutput2Reserve, 441);
    CALL(sceAudioOutput2OutputBlocking, U, A);
    emulator_burn(e, 10000 * US);
    assert_int_equal(CALL(sceAudioOutput2OutputBlocking, U, B), 441);
    emulator_finish(e);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_OUTPUT, 9), 0);
    assert_int_equal(LAST(LOST_IN_TAIL).values[1], B);
    assert_int_equal(CALL(sceAudioOutput2GetRestSample, 0), 0);
}

static void a_late_buffer_is_an_underrun_unless_the_sound_was_ended(void **state)
{
    struct emulator *e = *state;
    CALL(sceAudioChReserve, 0, 64, 0);
    CALL(sceAudioOutput, 0, U, A);
    psp_sceaudio_advance(e->audio, 2 * US + 200 * 40000);
    CALL(sceAudioOutput, 0, U, A);
    assert_int_equal(LAST(UNDERRUN).values[0], 136);
    CALL(sceAudioOutputBlocking, 0, U, 0);
    emulator_delay(e, 50000);
    CALL(sceAudioOutput, 0, U, A);

    CALL(sceAudioOutput2Reserve, 441);
    CALL(sceAudioOutput2OutputBlocking, U, A);
    emulator_burn(e, (20000 - 110) * US);
    CALL(sceAudioOutput2OutputBlocking, U, A);
    assert_int_equal(LAST(UNDERRUN).values[0], 441);
    CALL(sceAudioOutput2OutputBlocking, U, 0);
    emulator_delay(e, 50000);
    CALL(sceAudioOutput2OutputBlocking, U, A);
    assert_int_equal(EVENTS(UNDERRUN), 2);
}

static void a_reserve_silences_and_a_one_shot_replaces(void **state)
{
    struct emulator *e = *state;
    emulator_fill(e, A, 1024, 3);
    CALL(sceAudioOneshotOutput, 0, 1024, 0, U, U, A);
    CALL(sceAudioChReserve, 0, 64, 0);
    assert_int_equal(LAST(SILENCED).values[2], 960);
    CALL(sceAudioOneshotOutput, 1, 1024, 0, U, U, A);
    CALL(sceAudioOneshotOutput, 1, 64, 0, U, U, 0);
    assert_int_equal(LAST(REPLACED).values[2], 1024);
    emulator_finish(e);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_MIXER_TAP, 3), 64);
}

static void a_call_from_no_thread_that_would_sleep_changes_nothing(void **state)
{
    struct emulator *e = *state;
    static const psp_sceaudio_call sleepers[] = {
        { PSP_sceAudioOutputBlocking, { 0, U, B } },
        { PSP_sceAudioOutput2OutputBlocking, { U / 2, B } },
        { PSP_sceVaudioChReserve, { 256, 0, 2 } },
        { PSP_sceVaudioChRelease },
        { PSP_sceAudioInputInit },
    };
    e->context = PSP_SCEAUDIO_NO_THREAD;
    CALL(sceAudioChReserve, 0, 1024, 0);
    CALL(sceAudioOutput2Reserve, 1024);
    assert_int_equal(CALL(sceAudioOutputBlocking, 0, U, A), 1024);
    assert_int_equal(CALL(sceAudioOutput2OutputBlocking, U, A), 1024);
    static uint8_t before[4096], after[4096];
    assert_true(psp_sceaudio_save(e->audio, before, sizeof before) <= sizeof before);
    for (size_t i = 0; i < KEYON_COUNT(sleepers); i++) {
        psp_sceaudio_call call = sleepers[i];
        call.context = PSP_SCEAUDIO_NO_THREAD;
        assert_int_equal(psp_sceaudio_enter(e->audio, &call).status, PSP_SCEAUDIO_NEEDS_THREAD);
    }
    psp_sceaudio_save(e->audio, after, sizeof after);
    assert_memory_equal(before, after, sizeof before);
}

static void a_capture_writes_silence_at_its_rate(void **state)
{
    struct emulator *e = *state;
    emulator_fill(e, A, 1024, 1);
    assert_int_equal(CALL(sceAudioPollInputEnd, 0), PSP_SCEAUDIO_SYS_NOT_INIT);
    CALL(sceAudioInputInit, 0, 0, 0);
    assert_int_equal(CALL(sceAudioGetInputLength, 0), PSP_SCEAUDIO_NOT_INIT);
    assert_int_equal(CALL(sceAudioInput, 64, 11025, 0x88000000), PSP_SCEAUDIO_PRIV);
    const uint32_t began_us = emulator_us(e);
    assert_int_equal(CALL(sceAudioInput, 1024, 11025, A), 1024);
    assert_int_equal(CALL(sceAudioInput, 64, 11025, B), PSP_SCEAUDIO_INPUT_BUSY);
    emulator_burn(e, 40000 * US);
    assert_int_equal(CALL(sceAudioGetInputLength, 0), 441);
    assert_int_equal(e->ram[220].left, 0);
    assert_int_equal(e->ram[220].right, 1);
    const struct thread *listener = SPAWN(1, sceAudioWaitInputEnd, 0);
    assert_int_equal(CALL(sceAudioWaitInputEnd, 0), PSP_SCEAUDIO_INPUT_BUSY);
    assert_int_equal(CALL(sceAudioInputBlocking, 64, 44100, B), 64);
    assert_int_equal(listener->returned_us[0], began_us + 92879 + 2);
    assert_int_equal(e->ram[511].right, 0);
    assert_int_equal(e->ram[512].left, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMULATOR_TEST(user_code_may_not_reach_kernel_addresses),
        EMULATOR_TEST(a_null_output_occupies_a_channel_only_for_old_programs),
        EMULATOR_TEST(output2_is_refused_while_the_output_runs_at_48000),
        EMULATOR_TEST(a_terminated_waiter_leaves_its_channel_stuck),
        EMULATOR_TEST(a_released_waiter_leaves_its_channel_stuck),
        EMULATOR_TEST(another_thread_can_take_the_slot_of_a_woken_one),
        EMULATOR_TEST(each_completion_wakes_the_oldest_waiter),
        EMULATOR_TEST(a_buffer_armed_in_the_tail_is_lost),
        EMULATOR_TEST(a_late_buffer_is_an_underrun_unless_the_sound_was_ended),
        EMULATOR_TEST(a_reserve_silences_and_a_one_shot_replaces),
        EMULATOR_TEST(a_call_from_no_thread_that_would_sleep_changes_nothing),
        EMULATOR_TEST(a_capture_writes_silence_at_its_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
