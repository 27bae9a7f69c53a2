/* The shipped vectors, with no host. */
#include <stdlib.h>
#include <string.h>

#include "cases.h"
#include "rig.h"
#include "support/test.h"

struct tally {
    unsigned passed, failed;
    char last[200];
};

static void count(void *context, keyon_bytes name, const char *mismatch)
{
    struct tally *tally = context;
    *(mismatch ? &tally->failed : &tally->passed) += 1;
    if (mismatch)
        snprintf(tally->last, sizeof tally->last, "%.*s %s", (int)name.size, name.data, mismatch);
}

static struct tally run(keyon_bytes text, bool baseline)
{
    struct tally tally = { 0 };
    const struct case_runner runner = { read_whole(VECTORS "focus.gba"), baseline, count, &tally };
    assert_true(m4a_run_cases(text, &runner, NULL));
    free((void *)runner.image.data);
    return tally;
}

static void shipped_cases_pass_on_both_kernels(void **state)
{
    (void)state;
    static const struct {
        const char *path;
        unsigned cases;
    } files[] = { { VECTORS "focus.cases", 121 },
                  { VECTORS "focus_mono.cases", 107 },
                  { VECTORS "focus_bios.cases", 75 } };
    for (size_t i = 0; i < 2 * KEYON_COUNT(files); i++) {
        const keyon_bytes text = read_whole(files[i / 2].path);
        const struct tally tally = run(text, i % 2);
        assert_string_equal(tally.last, "");
        assert_int_equal(tally.passed, files[i / 2].cases);
        free((void *)text.data);
    }
}

static void a_wrong_expectation_fails_only_its_case(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "driver sdk\nmode 0094f800\nstart 0\nrun 60 f44e4015 04128908",
          "bad 9: sdk: frames 0 to 59 have a PCM CRC of f44e4014, not f44e4015" },
        { "driver sdk\nmode 0094f800\nstart 0\nrun 60 - 04128909",
          "bad 9: sdk: frames 0 to 59 have a PSG CRC of 04128908, not 04128909" },
        { "driver sdk bios\nmode 0094f800\nstart 0\nrun 60 f44e4014 -",
          "bad 9: bios: frames 0 to 59 have a PCM CRC of 4901e208, not f44e4014" },
        { "driver sdk\nmode 0094f800\nstatus 0 1",
          "bad 8: sdk: player 0 has the status 80000000, not 00000001" },
        { "driver sdk\nmode 0094f800\nrun 60 - -", "bad 6: the case checks nothing" },
        { "driver sdk\nmode 0094f800\nstart 97", "bad 8: cannot follow this \"start\" line" },
        { "driver other", "bad 6: cannot follow this \"driver\" line" },
    };
    for (size_t i = 0; i < KEYON_COUNT(cases); i++) {
        char text[500];
        const int size = snprintf(
            text, sizeof text,
            "device gba_m4a\nimage focus.gba\ntable 0801b1d8 97\nplayers 16:0\ncase bad\n%s\n"
            "case good\ndriver sdk\nmode 0094f800\nstart 0\nrun 60 f44e4014 04128908",
            cases[i][0]);
        const struct tally tally = run((keyon_bytes){ (const uint8_t *)text, (size_t)size }, false);
        assert_string_equal(tally.last, cases[i][1]);
        assert_int_equal(tally.passed, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shipped_cases_pass_on_both_kernels),
        cmocka_unit_test(a_wrong_expectation_fails_only_its_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
