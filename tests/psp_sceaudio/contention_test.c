/* Eleven cases drawn from bug reports about real programs. Times are microseconds, rounded down. */
#include "emulator.h"

#define ASSERT_CALL(result, us, ...)                                                               \
    do {                                                                                           \
        assert_int_equal(CALL(__VA_ARGS__), result);                                               \
        assert_int_equal(emulator_us(e), us);                                                      \
    } while (0)

static void assert_movie_wins(struct emulator *e, const struct thread *movie,
                              struct thread *effects, uint32_t last_us)
{
    emulator_fill(e, A, 1024, 1000);
    emulator_fill(e, B, 1024, -2000);
    effects->pause_us = 1000;
    effects->ends_with = movie;
    emulator_finish(e);
    for (size_t i = 0; i < 100; i++)
        assert_int_equal(movie->results[i], 1024);
    assert_int_equal(movie->returned_us[99], last_us);
    assert_true(effects->made > 2000);
    for (size_t i = 0; i < effects->made; i++)
        assert_int_equal(effects->results[i], PSP_SCEAUDIO_BUSY);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_OUTPUT, 1000), 100 * 1024);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_OUTPUT, -2000), 0);
}

static void two_threads_on_output2(void **state)
{
    struct emulator *e = *state;
    CALL(sceAudioOutput2Reserve, 1024);
    const struct thread *movie = SPAWN(100, sceAudioOutput2OutputBlocking, U, A);
    assert_movie_wins(e, movie, SPAWN(MAX_CALLS, sceAudioOutput2OutputBlocking, U, B), 2298887);
}

static void two_threads_on_a_mixer_channel(void **state)
{
    struct emulator *e = *state;
    CALL(sceAudioChReserve, 0, 1024, 0);
    const struct thread *movie = SPAWN(100, sceAudioOutputBlocking, 0, U, A);
    assert_movie_wins(e, movie, SPAWN(MAX_CALLS, sceAudioOutputBlocking, 0, U, B), 2297328);
}

static void assert_refills(struct emulator *e, uint32_t second, const char *thousands)
{
    CALL(sceAudioChReserve, 0, 256, 0);
    for (int k = 1; k <= 3; k++) {
        const uint32_t buffer = k == 2 ? second : A;
        emulator_fill(e, buffer, 256, (int16_t)(1000 * k));
        CALL(sceAudioOutputBlocking, 0, U, buffer);
    }
    emulator_finish(e);
    const struct recording *mixed = &e->signals[PSP_SCEAUDIO_MIXER_TAP];
    assert_int_equal(mixed->count, 12 * 64);
    for (size_t i = 0; i < mixed->count; i++)
        assert_int_equal(mixed->frames[i].left, (thousands[i / 64] - '0') * 1000);
}

static void two_buffers_refilled(void **state)
{
    struct emulator *e = *state;
    assert_refills(e, B, "111122223333");
    assert_int_equal(e->event_counts[PSP_SCEAUDIO_EVENT_REWRITTEN], 0);
}

static void one_buffer_refilled(void **state)
{
    struct emulator *e = *state;
    assert_refills(e, A, "122233333333");
    assert_int_equal(e->event_counts[PSP_SCEAUDIO_EVENT_REWRITTEN], 2);
}

static void editing_a_buffer_after_the_call(void **state)
{
    struct emulator *e = *state;
    CALL(sceAudioChReserve, 0, 128, 0);
    for (int k = 0; k < 3; k++) {
        const uint32_t buffer = k == 1 ? B : A;
        emulator_fill(e, buffer, 128, 1000);
        CALL(sceAudioOutputBlocking, 0, U, buffer);
        emulator_fill(e, buffer, 16, -1000);
    }
    emulator_finish(e);
    const struct recording *mixed = &e->signals[PSP_SCEAUDIO_MIXER_TAP];
    assert_int_equal(mixed->count, 6 * 64);
    for (size_t i = 0; i < mixed->count; i++) {
        const bool edited = (i / 64 == 2 || i / 64 == 4) && i % 64 < 16;
        assert_int_equal(mixed->frames[i].right, edited ? -1000 : 1000);
    }
}

static void a_release_that_must_fail(void **state)
{
    struct emulator *e = *state;
    ASSERT_CALL(0, 2, sceAudioOutput2Reserve, 1024);
    ASSERT_CALL(1024, 112, sceAudioOutput2OutputBlocking, U, A);
    ASSERT_CALL(0x80268002, 114, sceAudioOutput2Release, 0);
    ASSERT_CALL(0x80268002, 116, sceAudioOutput2Reserve, 512);
    ASSERT_CALL(1024, 23331, sceAudioOutput2OutputBlocking, U, B);
    ASSERT_CALL(0, 46551, sceAudioOutput2OutputBlocking, U, 0);
    ASSERT_CALL(0, 46553, sceAudioOutput2Release, 0);
}

static void the_src_channel_keeps_its_rate(void **state)
{
    struct emulator *e = *state;
    static const uint32_t rates_hz[] = { 8000, 22050, 44100, 48000 };
    static const uint32_t last_us[] = { 1280112, 464511, 232311, 213445 };
    for (size_t i = 0; i < KEYON_COUNT(rates_hz); i++) {
        psp_sceaudio_reset(e->audio);
        CALL(sceAudioSRCChReserve, 1024, rates_hz[i], 2);
        for (int k = 0; k < 10; k++)
            CALL(sceAudioSRCOutputBlocking, U, A);
        ASSERT_CALL(1024, last_us[i], sceAudioSRCOutputBlocking, U, A);
    }
}

static void a_mixer_channel_beside_it_keeps_its_own(void **state)
{
    struct emulator *e = *state;
    CALL(sceAudioChReserve, 0, 1024, 0);
    CALL(sceAudioSRCChReserve, 1024, 8000, 2);
    const struct thread *music = SPAWN(11, sceAudioOutputBlocking, 0, U, A);
    SPAWN(3, sceAudioSRCOutputBlocking, U, B);
    emulator_finish(e);
    assert_int_equal(music->returned_us[10], 4 + 159 * 64000000ULL / 44100 + 2);
}

static void waiting_for_silence(void **state)
{
    struct emulator *e = *state;
    CALL(sceAudioChReserve, 0, 1024, 0);
    CALL(sceAudioOutputBlocking, 0, U, A);
    ASSERT_CALL(1024, 21772, sceAudioOutputBlocking, 0, U, 0);
    emulator_delay(e, 1000000);
    assert_int_equal(CALL(sceAudioGetChannelRestLen, 0), 1024);
    assert_int_equal(CALL(sceAudioGetChannelRestLength, 0), 0);
}

static void releasing_under_a_sleeping_thread(void **state)
{
    struct emulator *e = *state;
    static const uint32_t returned_us[] = { 112, 10162, 21772, 33382 };
    CALL(sceAudioChReserve, 0, 512, 0);
    const struct thread *feeder = SPAWN(4, sceAudioOutputBlocking, 0, U, A);
    emulator_delay(e, 5000);
    assert_int_equal(CALL(sceAudioChRelease, 0), 0x80260002);
    emulator_delay(e, 100000);
    assert_int_equal(CALL(sceAudioChRelease, 0), 0);
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(feeder->results[i], 512);
        assert_int_equal(feeder->returned_us[i], returned_us[i]);
    }
}

static void mp3_frames_through_vaudio(void **state)
{
    struct emulator *e = *state;
    assert_int_equal(CALL(sceVaudioChReserve, 1152, 44100, 2), 0);
    const keyon_time reserved = psp_sceaudio_now(e->audio);
    for (int k = 0; k < 11; k++)
        assert_int_equal(CALL(sceVaudioOutputBlocking, U, A), 1152);
    const keyon_time sent = psp_sceaudio_now(e->audio);
    assert_int_equal((sent - reserved) / US, 261334);
    assert_int_equal(CALL(sceVaudioChRelease, 0), 0);
    assert_int_equal((psp_sceaudio_now(e->audio) - sent) / US, 26124);
}

static void a_bad_channel_number(void **state)
{
    struct emulator *e = *state;
    ASSERT_CALL(0x80260003, 2, sceAudioOutputPannedBlocking, 0x10080000, U, U, A);
    assert_int_equal(e->event_counts[PSP_SCEAUDIO_EVENT_PARK], 0);
}

static void mono_on_the_src_channel(void **state)
{
    struct emulator *e = *state;
    assert_int_equal(CALL(sceAudioSRCChReserve, 1024, 22050, 1), 0x80000104);
    assert_int_equal(CALL(sceAudioChReserve, -1, 1024, 0x10), 7);
}

static void polling_without_blocking(void **state)
{
    struct emulator *e = *state;
    emulator_fill(e, A, 1024, 1000);
    emulator_fill(e, B, 1024, 1000);
    CALL(sceAudioChReserve, 0, 1024, 0);
    CALL(sceAudioOutput, 0, U, A);
    for (int refusals = 0; refusals < 21; refusals++) {
        assert_int_equal(CALL(sceAudioOutput, 0, U, B), PSP_SCEAUDIO_BUSY);
        emulator_delay(e, 1000);
    }
    ASSERT_CALL(1024, 21870, sceAudioOutput, 0, U, B);
    assert_int_equal(CALL(sceAudioGetChannelRestLen, 0), 1024);
    emulator_finish(e);
    const struct recording *heard = &e->signals[PSP_SCEAUDIO_OUTPUT];
    assert_int_equal(heard->count, 89 + 2048);
    for (size_t i = 0; i < heard->count; i++)
        assert_int_equal(heard->frames[i].left, i < 89 ? 0 : 1000);
    assert_int_equal(e->event_counts[PSP_SCEAUDIO_EVENT_UNDERRUN], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMULATOR_TEST(two_threads_on_output2),
        EMULATOR_TEST(two_threads_on_a_mixer_channel),
        EMULATOR_TEST(two_buffers_refilled),
        EMULATOR_TEST(one_buffer_refilled),
        EMULATOR_TEST(editing_a_buffer_after_the_call),
        EMULATOR_TEST(a_release_that_must_fail),
        EMULATOR_TEST(the_src_channel_keeps_its_rate),
        EMULATOR_TEST(a_mixer_channel_beside_it_keeps_its_own),
        EMULATOR_TEST(waiting_for_silence),
        EMULATOR_TEST(releasing_under_a_sleeping_thread),
        EMULATOR_TEST(mp3_frames_through_vaudio),
        EMULATOR_TEST(a_bad_channel_number),
        EMULATOR_TEST(mono_on_the_src_channel),
        EMULATOR_TEST(polling_without_blocking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
