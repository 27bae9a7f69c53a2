/* Seeded traffic: the same however time is cut up, on either kernel, and across a saved state. */
#include <stdlib.h>

#include "support/state.h"
#include "support/test.h"
#include "traffic.h"

enum { SEEDS = 60, STEPS = 500, STATE_BYTES = 1 << 14 };

static struct traffic first, second;
static uint8_t saved[STATE_BYTES];

static void run_steps(struct traffic *traffic, uint64_t seed, uint32_t count)
{
    while (count-- > 0) {
        uint8_t step[TRAFFIC_STEP_BYTES];
        store_le32(step, random_next(&seed));
        store_le32(step + 4, random_next(&seed));
        traffic_step(traffic, step);
    }
}

static void assert_same_and_close(void)
{
    assert_memory_equal(&first.digest, &second.digest, offsetof(struct digest, kinds_seen));
    assert_memory_equal(first.ram, second.ram, sizeof first.ram);
    traffic_close(&first);
    traffic_close(&second);
}

static keyon_bytes save(struct traffic *traffic)
{
    const size_t size = psp_sceaudio_save(traffic->audio, saved, sizeof saved);
    assert_true(size <= sizeof saved);
    return (keyon_bytes){ saved, size };
}

static void nothing_depends_on_step_size_or_kernel(void **state)
{
    (void)state;
    uint32_t kinds_seen = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        traffic_open(&first, seed % 4 == 0, false);
        traffic_open(&second, seed % 4 == 0, true);
        second.longest_advance = 100001 + seed * 77777;
        run_steps(&first, seed, STEPS);
        run_steps(&second, seed, STEPS);
        kinds_seen |= first.digest.kinds_seen;
        assert_same_and_close();
    }
    assert_int_equal(kinds_seen, (1U << PSP_SCEAUDIO_EVENTS) - 1);
}

static void a_loaded_state_carries_on_alike(void **state)
{
    (void)state;
    uint32_t asleep = 0, woken = 0;
    for (uint64_t seed = 0, random = 5; seed < SEEDS; seed++) {
        traffic_open(&first, seed % 4 == 0, false);
        traffic_open(&second, seed % 4 == 0, false);
        run_steps(&first, seed, random_below(&random, STEPS));
        assert_true(psp_sceaudio_load(second.audio, save(&first), NULL));
        memcpy(second.ram, first.ram, sizeof first.ram);
        second.digest = first.digest;

        psp_sceaudio_call call;
        bool is_woken;
        for (size_t i = 0; psp_sceaudio_pending(second.audio, i, &call, &is_woken); i++)
            *(is_woken ? &woken : &asleep) += 1;
        run_steps(&first, ~seed, STEPS / 2);
        run_steps(&second, ~seed, STEPS / 2);
        assert_same_and_close();
    }
    assert_true(asleep > 5 && woken > 5);
}

static void a_damaged_state_is_refused_whole_or_is_safe(void **state)
{
    (void)state;
    static uint8_t before[STATE_BYTES];
    uint32_t refused = 0;
    for (uint64_t seed = 0, random = 9; seed < SEEDS / 3; seed++) {
        traffic_open(&first, false, false);
        for (uint32_t round = 0; round < 100; round++) {
            run_steps(&first, seed * 100 + round, 5);
            const size_t size = psp_sceaudio_save(first.audio, before, sizeof before);
            if (traffic_damage(&first, random_next(&random), 1U << round % 8))
                continue;
            refused++;
            assert_int_equal(save(&first).size, size);
            assert_memory_equal(saved, before, size);
        }
        traffic_close(&first);
    }
    assert_true(refused > 100);
}

static void a_state_for_another_rate_or_cut_short_is_refused(void **state)
{
    (void)state;
    keyon_error error;
    traffic_open(&first, false, false);
    traffic_open(&second, true, false);
    const keyon_bytes whole = save(&first);
    assert_false(psp_sceaudio_load(second.audio, whole, &error));
    assert_non_null(strstr(error.text, "output rate"));
    for (size_t size = 0; size < whole.size; size++)
        assert_false(psp_sceaudio_load(first.audio, (keyon_bytes){ saved, size }, &error));
    assert_same_and_close();
}

/* It was saved at 23222 us. Thread 1 had been woken on channel 0, and thread 2 was asleep behind
 * a buffer of 1024 frames that the SRC channel had begun at 114 us, at 22050 Hz. */
static void the_fixture_of_version_1_resumes(void **state)
{
    (void)state;
    FILE *file = fopen("tests/psp_sceaudio/version1.state", "rb");
    assert_non_null(file);
    const keyon_bytes fixture = { saved, fread(saved, 1, sizeof saved, file) };
    fclose(file);
    traffic_open(&first, false, false);
    psp_sceaudio *audio = first.audio;
    assert_true(psp_sceaudio_load(audio, fixture, NULL));
    assert_int_equal(psp_sceaudio_now(audio) / PSP_SCEAUDIO_US, 23222);
    assert_int_equal(psp_sceaudio_resume(audio, 1).value, 1024);
    assert_int_equal(psp_sceaudio_resume(audio, 2).status, PSP_SCEAUDIO_UNKNOWN);
    assert_int_equal(psp_sceaudio_next_wake(audio) / PSP_SCEAUDIO_US, 114 + 46439);
    psp_sceaudio_advance(audio, psp_sceaudio_next_wake(audio));
    assert_int_equal(psp_sceaudio_resume(audio, 2).value, 1024);
    traffic_close(&first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_depends_on_step_size_or_kernel),
        cmocka_unit_test(a_loaded_state_carries_on_alike),
        cmocka_unit_test(a_damaged_state_is_refused_whole_or_is_safe),
        cmocka_unit_test(a_state_for_another_rate_or_cut_short_is_refused),
        cmocka_unit_test(the_fixture_of_version_1_resumes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
