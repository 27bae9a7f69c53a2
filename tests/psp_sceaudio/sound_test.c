/* What is mixed and what is heard. */
#include <math.h>
#include <string.h>

#include "emulator.h"

enum { FRAME = PSP_SCEAUDIO_CLOCK_HZ / 44100, BLOCK = 64 * FRAME };

struct voice {
    uint32_t frames, format, left, right, address;
};

/* Holding the mixer back lets every voice begin in the same block. */
static void play_together(struct emulator *e, const struct voice *voices, uint32_t count)
{
    psp_sceaudio_set_masked(e->audio, true);
    for (uint32_t i = 0; i < count; i++) {
        const struct voice v = voices[i];
        assert_int_equal(
            CALL(sceAudioOneshotOutput, i, v.frames, v.format, v.left, v.right, v.address), i);
    }
    psp_sceaudio_set_masked(e->audio, false);
    emulator_finish(e);
}

static void restart(struct emulator *e)
{
    psp_sceaudio_reset(e->audio);
    for (int i = 0; i < PSP_SCEAUDIO_SIGNALS; i++)
        e->signals[i].count = 0;
}

static void the_sum_is_shifted_in_two_steps_and_clamped_once(void **state)
{
    struct emulator *e = *state;
    static const int32_t rows[][5] = {
        { 1000, 0x8000, 0, 0, 1000 },
        { -1, 1, 0, 0, -1 },
        { 1, 0x4000, 1, 0x4000, 1 },
        { 32767, 0xffff, -32768, 0x8000, 32765 },
        { 30000, 0x8000, 30000, 0x8000, 32767 },
    };
    for (size_t i = 0; i < KEYON_COUNT(rows); i++) {
        const int32_t *row = rows[i];
        restart(e);
        emulator_fill(e, A, 64, (int16_t)row[0]);
        emulator_fill(e, B, 64, (int16_t)row[2]);
        const struct voice voices[] = { { 64, 0, row[1], row[1], A },
                                        { 64, 0, row[3], row[3], B } };
        play_together(e, voices, 2);
        assert_int_equal(emulator_count(e, PSP_SCEAUDIO_MIXER_TAP, (int16_t)row[4]), 64);
    }
}

static int16_t plain_mix(const struct emulator *e, const struct voice *voices, uint32_t count,
                         uint32_t frame, uint32_t side, int shift)
{
    double sum = 0;
    for (const struct voice *v = voices; v < voices + count; v++) {
        int16_t sample = 0;
        const size_t at = v->address - RAM_START + (v->format ? frame * 2 : frame * 4 + side * 2);
        if (frame < v->frames)
            memcpy(&sample, (const uint8_t *)e->ram + at, sizeof sample);
        sum += floor(sample * (double)(side ? v->right : v->left) / 128);
    }
    return (int16_t)fmax(-32768, fmin(32767, floor(ldexp(sum, -shift))));
}

static void random_voices_mix_as_the_formula_says(void **state)
{
    struct emulator *e = *state;
    uint64_t seed = 1;
    for (size_t i = 0; i < RAM_FRAMES; i++)
        e->ram[i] = (keyon_frame){ (int16_t)random_next(&seed), (int16_t)random_next(&seed) };
    for (int round = 0; round < 40; round++) {
        struct voice voices[PSP_SCEAUDIO_CHANNELS];
        const uint32_t count = 1 + random_below(&seed, 8), offset = random_below(&seed, 3);
        uint32_t longest = 0;
        for (struct voice *v = voices; v < voices + count; v++) {
            v->frames = 1 + random_below(&seed, 3000);
            v->format = random_below(&seed, 2) * 0x10;
            v->left = random_below(&seed, 0x10000);
            v->right = random_below(&seed, 0x1000);
            v->address = A + random_below(&seed, 9999);
            longest = v->frames > longest ? v->frames : longest;
        }
        restart(e);
        CALL(sceAudioSetVolumeOffset, offset);
        play_together(e, voices, count);
        const struct recording *mixed = &e->signals[PSP_SCEAUDIO_MIXER_TAP];
        assert_int_equal(mixed->count, (longest + 63) / 64 * 64);
        for (uint32_t i = 0; i < mixed->count; i++) {
            assert_int_equal(mixed->frames[i].left, plain_mix(e, voices, count, i, 0, 8 + offset));
            assert_int_equal(mixed->frames[i].right, plain_mix(e, voices, count, i, 1, 8 + offset));
        }
    }
}

static void both_paths_are_heard_after_their_latency(void **state)
{
    struct emulator *e = *state;
    emulator_fill(e, A, 256, 30000);
    emulator_fill(e, B, 256, 10000);
    CALL(sceAudioOneshotOutput, 0, 256, 0, U, U, A);
    CALL(sceAudioOutput2Reserve, 256);
    CALL(sceAudioOutput2OutputBlocking, U / 2, B); /* at 112 us, in the fifth frame */
    emulator_finish(e);
    assert_int_equal(e->signals[PSP_SCEAUDIO_OUTPUT].count, 88 + 256);
    for (size_t i = 0; i < 88 + 256; i++) {
        const int mixer = i >= 88 ? 30000 : 0, src = i >= 29 && i < 29 + 256 ? 5000 : 0;
        assert_int_equal(e->signals[PSP_SCEAUDIO_HEARD_MIXER].frames[i].left, mixer);
        assert_int_equal(e->signals[PSP_SCEAUDIO_HEARD_SRC].frames[i].left, src);
        assert_int_equal(e->signals[PSP_SCEAUDIO_OUTPUT].frames[i].left,
                         mixer && src ? 32767 : mixer + src);
    }
}

static void a_muted_path_is_left_out(void **state)
{
    struct emulator *e = *state;
    emulator_fill(e, A, 256, 100);
    psp_sceaudio_mute(e->audio, true, false);
    CALL(sceAudioOneshotOutput, 0, 256, 0, U, U, A);
    CALL(sceAudioOutput2Reserve, 17);
    CALL(sceAudioOutput2OutputBlocking, 2 * U, A);
    emulator_finish(e);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_OUTPUT, 200), 17);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_OUTPUT, 0), 88 + 256 - 17);
}

/* The heard tone must be the same 250 Hz, through every seam between buffers. */
static void assert_tone(const struct emulator *e, double begins_s, double lasts_s)
{
    const struct recording *heard = &e->signals[PSP_SCEAUDIO_OUTPUT];
    assert_true(fabs(heard->count / 44100.0 - begins_s - lasts_s) < 0.0004);
    for (size_t i = 0; i < heard->count; i++) {
        const double t = i / 44100.0 - begins_s;
        if (t > 0.0003 && t < lasts_s - 0.0003)
            assert_true(fabs(heard->frames[i].left - 10000 * sin(500 * acos(-1) * t)) < 4);
    }
}

static void write_tone(struct emulator *e, uint32_t rate_hz)
{
    for (size_t i = 0; i < 4096; i++)
        e->ram[i].left = (int16_t)lround(10000 * sin(500 * acos(-1) * i / rate_hz));
}

static void the_src_channel_keeps_pitch_and_phase(void **state)
{
    struct emulator *e = *state;
    static const uint32_t rates_hz[] = { 8000, 11025, 12000, 16000, 22050, 24000, 32000, 48000 };
    for (size_t i = 0; i < KEYON_COUNT(rates_hz); i++) {
        restart(e);
        write_tone(e, rates_hz[i]);
        CALL(sceAudioSRCChReserve, 333, rates_hz[i], 2);
        for (uint32_t k = 0; k < 9; k++)
            CALL(sceAudioSRCOutputBlocking, U, A + k * 333 * 4);
        emulator_finish(e);
        assert_tone(e, 2e-6 + 24.0 / rates_hz[i], 9 * 333.0 / rates_hz[i]);
        assert_int_equal(e->signals[PSP_SCEAUDIO_SRC_TAP].count, 9 * 333);
        assert_memory_equal(e->signals[PSP_SCEAUDIO_SRC_TAP].frames, e->ram, 9 * 333 * 4);
    }
}

static void the_mixer_plays_faster_at_48000(void **state)
{
    struct emulator *e = *state;
    write_tone(e, 48000);
    assert_int_equal(CALL(sceAudioSetFrequency, 48000), 0);
    CALL(sceAudioOneshotOutput, 0, 4096, 0, U, U, A);
    emulator_finish(e);
    assert_tone(e, 2e-6 + 88.0 / 48000, 4096.0 / 48000);
    assert_memory_equal(e->signals[PSP_SCEAUDIO_MIXER_TAP].frames, e->ram, 4096 * 4);
}

static void a_new_src_volume_changes_the_playing_buffer(void **state)
{
    struct emulator *e = *state;
    emulator_fill(e, A, 100, 1000);
    CALL(sceAudioOutput2Reserve, 100);
    CALL(sceAudioOutput2OutputBlocking, U, A);
    CALL(sceAudioOutput2OutputBlocking, U / 4, A); /* 110 us on, when five frames have been read */
    emulator_finish(e);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_SRC_TAP, 1000), 5);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_SRC_TAP, 250), 195);
}

static void a_quick_restart_cuts_the_last_block(void **state)
{
    struct emulator *e = *state;
    emulator_fill(e, A, 64, 1);
    emulator_fill(e, B, 64, 2);
    CALL(sceAudioOneshotOutput, 0, 64, 0, U, U, A);
    psp_sceaudio_advance(e->audio, BLOCK + 10 * FRAME);
    CALL(sceAudioOneshotOutput, 0, 64, 0, U, U, B);
    emulator_finish(e);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_MIXER_TAP, 1), 64);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_OUTPUT, 1), 10);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_OUTPUT, 2), 64);
    assert_int_equal(e->last_events[PSP_SCEAUDIO_EVENT_CUT].values[0], 54);
}

static void missed_passes_become_one_and_leave_a_gap(void **state)
{
    struct emulator *e = *state;
    emulator_fill(e, A, 256, 7);
    CALL(sceAudioOneshotOutput, 0, 256, 0, U, U, A);
    psp_sceaudio_set_masked(e->audio, true);
    psp_sceaudio_advance(e->audio, 3 * BLOCK + 5);
    assert_int_equal(psp_sceaudio_inspect(e->audio, 0).remaining, 192);
    psp_sceaudio_set_masked(e->audio, false);
    assert_int_equal(psp_sceaudio_inspect(e->audio, 0).remaining, 128);
    emulator_finish(e);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_OUTPUT, 7), 256);
    assert_int_equal(emulator_count(e, PSP_SCEAUDIO_OUTPUT, 0), 88 + 128);
    assert_int_equal(e->last_events[PSP_SCEAUDIO_EVENT_UNDERRUN].values[0], 128);
}

static void unmapped_frames_are_silent_and_keep_their_time(void **state)
{
    struct emulator *e = *state;
    const uint32_t end = RAM_START + sizeof e->ram, last = end - 100 * 4;
    emulator_fill(e, last, 100, 5);
    CALL(sceAudioOneshotOutput, 0, 1024, 0, U, U, last);
    CALL(sceAudioOutput2Reserve, 1024);
    CALL(sceAudioOutput2OutputBlocking, U, last);
    emulator_finish(e);
    for (int tap = PSP_SCEAUDIO_MIXER_TAP; tap <= PSP_SCEAUDIO_SRC_TAP; tap++) {
        assert_int_equal(emulator_count(e, tap, 5), 100);
        assert_int_equal(emulator_count(e, tap, 0), 924);
    }
    assert_int_equal(e->event_counts[PSP_SCEAUDIO_EVENT_BAD_ADDRESS], 2);
    assert_int_equal(e->last_events[PSP_SCEAUDIO_EVENT_BAD_ADDRESS].values[0], end);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMULATOR_TEST(the_sum_is_shifted_in_two_steps_and_clamped_once),
        EMULATOR_TEST(random_voices_mix_as_the_formula_says),
        EMULATOR_TEST(both_paths_are_heard_after_their_latency),
        EMULATOR_TEST(a_muted_path_is_left_out),
        EMULATOR_TEST(the_src_channel_keeps_pitch_and_phase),
        EMULATOR_TEST(the_mixer_plays_faster_at_48000),
        EMULATOR_TEST(a_new_src_volume_changes_the_playing_buffer),
        EMULATOR_TEST(a_quick_restart_cuts_the_last_block),
        EMULATOR_TEST(missed_passes_become_one_and_leave_a_gap),
        EMULATOR_TEST(unmapped_frames_are_silent_and_keep_their_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
