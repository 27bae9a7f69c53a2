#include <stdlib.h>
#include <string.h>

#include "rig.h"
#include "support/state.h"
#include "support/test.h"

#define FIXTURE "tests/gba_m4a/version1.state"

static keyon_bytes save(struct rig *rig)
{
    const size_t size = gba_m4a_save(rig->core, NULL, 0);
    uint8_t *data = malloc(size);
    assert_int_equal(gba_m4a_save(rig->core, data, size), size);
    return (keyon_bytes){ data, size };
}

static void a_loaded_core_goes_on_as_the_saved_one(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 32; seed++) {
        const bool wild = seed >= 16;
        uint64_t moment = seed;
        struct rig saved, loaded;
        rig_open(&saved, rig_configs[seed % 4], (gba_m4a_variant)(GBA_M4A_SDK + seed / 4 % 4));
        rig_start(&saved, seed);
        rig_drive(&saved, seed, random_below(&moment, 20), wild, 0);
        gba_m4a_advance(saved.core, gba_m4a_now(saved.core) + random_below(&moment, 400));
        const keyon_bytes bytes = save(&saved);

        rig_open(&loaded, saved.config, GBA_M4A_SDK);
        rig_start(&loaded, ~seed);
        rig_render(&loaded, 3000);
        assert_true(gba_m4a_load(loaded.core, bytes, NULL));
        rig_forget(&saved);
        rig_forget(&loaded);
        rig_drive(&saved, moment, 15, wild, 0);
        rig_drive(&loaded, moment, 15, wild, 0);
        assert_rigs_agree(&saved, &loaded);
        free((void *)bytes.data);
        rig_close(&saved);
        rig_close(&loaded);
    }
}

static void assert_refused(struct rig *rig, keyon_bytes bytes, const char *reason)
{
    keyon_error error;
    const keyon_bytes before = save(rig);
    assert_false(gba_m4a_load(rig->core, bytes, &error));
    assert_non_null(strstr(error.text, reason));
    const keyon_bytes after = save(rig);
    assert_int_equal(before.size, after.size);
    assert_memory_equal(before.data, after.data, before.size);
    free((void *)before.data);
    free((void *)after.data);
}

static void a_state_that_does_not_fit_changes_nothing(void **state)
{
    (void)state;
    const keyon_bytes good = read_whole(FIXTURE);
    uint8_t *data = (uint8_t *)good.data;
    struct rig rig;
    rig_open(&rig, rig_configs[1], GBA_M4A_SDK);
    assert_refused(&rig, good, "another rate or mixer");
    rig_close(&rig);

    rig_open(&rig, rig_configs[0], GBA_M4A_SDK);
    rig_start(&rig, 1);
    rig_render(&rig, 3000);
    assert_refused(&rig, (keyon_bytes){ data, good.size - 1 }, "cut short");
    data[good.size / 2] ^= 1;
    assert_refused(&rig, good, "checksum");
    data[good.size / 2] ^= 1;
    data[STATE_VERSION_AT] = 2;
    assert_refused(&rig, good, "newer");
    data[STATE_VERSION_AT] = 1;
    gba_m4a_reset(rig.core);
    assert_refused(&rig, good, "needs the image");
    rig_close(&rig);
    free(data);
}

static void play_up_to_the_fixture(struct rig *rig)
{
    rig_open(rig, rig_configs[0], GBA_M4A_POKEMON);
    rig_start(rig, 7);
    gba_m4a_render(rig->core, NULL, 70001);
}

static void a_state_of_version_1_still_loads(void **state)
{
    (void)state;
    const keyon_bytes bytes = read_whole(FIXTURE);
    struct rig played, loaded;
    play_up_to_the_fixture(&played);
    rig_open(&loaded, rig_configs[0], GBA_M4A_SDK);
    assert_true(gba_m4a_load(loaded.core, bytes, NULL));
    rig_forget(&played);
    rig_drive(&played, 7, 20, false, 0);
    rig_drive(&loaded, 7, 20, false, 0);
    assert_rigs_agree(&played, &loaded);
    rig_close(&played);
    rig_close(&loaded);
    free((void *)bytes.data);
}

/* Given a path, writes the fixture for a new version there. */
int main(int argc, char **argv)
{
    if (argc > 1) {
        struct rig rig;
        play_up_to_the_fixture(&rig);
        const keyon_bytes bytes = save(&rig);
        FILE *file = fopen(argv[1], "wb");
        return !file || fwrite(bytes.data, bytes.size, 1, file) != 1 || fclose(file) != 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_core_goes_on_as_the_saved_one),
        cmocka_unit_test(a_state_that_does_not_fit_changes_nothing),
        cmocka_unit_test(a_state_of_version_1_still_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
