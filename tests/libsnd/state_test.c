/* Saving and loading both devices, and measuring a track without disturbing it. */
#include <stdlib.h>
#include <string.h>

#include "keyon/libsnd.h"
#include "support/test.h"
#include "traffic.h"

#define VECTORS "plugins/libsnd/vectors/"

/* The first has every kind of event; the second is loud and dense. */
static struct traffic material, demo;

static int read_material(void **unused)
{
    (void)unused;
    material = (struct traffic){ .vh = read_whole_file(VECTORS "mixed-1-a.vh"),
                                 .vb = read_whole_file(VECTORS "waves.vb"),
                                 .seq = read_whole_file(VECTORS "mixed-1-a.seq"),
                                 .sep = read_whole_file(VECTORS "mixed-1-b.sep"),
                                 .gentle = true };
    demo = material;
    demo.seq = read_whole_file("plugins/libsnd/demo/demo.seq");
    demo.vh = read_whole_file("plugins/libsnd/demo/demo.vab");
    keyon_vab vab;
    assert_true(keyon_vab_parse(&vab, demo.vh, NULL));
    demo.vb = (keyon_bytes){ demo.vh.data + vab.header.size, vab.body_size };
    return 0;
}

static void copy_spu(struct rig *from, struct rig *to)
{
    const size_t size = keyon_spu_save(from->spu, NULL, 0);
    uint8_t *state = malloc(size);
    keyon_spu_save(from->spu, state, size);
    assert_true(keyon_spu_load(to->spu, (keyon_bytes){ state, size }, NULL));
    free(state);
    memcpy(to->cd, from->cd, sizeof to->cd);
    to->cd_count = from->cd_count;
}

static void load_and_free(struct rig *rig, enum rig_device device, keyon_bytes state)
{
    keyon_error error = { "" };
    rig_load(rig, device, state, &error);
    free((void *)state.data);
    assert_string_equal(error.text, "");
}

/* Runs the same traffic on both, and frees them. */
static void expect_same_future(struct rig *rigs[2], struct traffic traffic, int steps)
{
    rigs[1]->now = rigs[0]->now;
    for (int i = 0; i < 2; i++) {
        struct traffic own = traffic;
        rigs[i]->audio_crc = rigs[i]->other_crc = 0;
        for (int step = 0; step < steps; step++)
            traffic_step(&own, rigs[i]);
        rig_run(rigs[i], 44100);
    }
    assert_int_equal(rigs[0]->audio_crc, rigs[1]->audio_crc);
    assert_int_equal(rigs[0]->other_crc, rigs[1]->other_crc);
    rig_destroy(rigs[0]);
    rig_destroy(rigs[1]);
}

static void check_random_moments(bool legaia)
{
    uint64_t seed = 1 + legaia, loud_frames = 0;
    for (int round = 0; round < 16; round++) {
        uint8_t choices[2048];
        for (size_t i = 0; i < sizeof choices; i++)
            choices[i] = (uint8_t)random_next(&seed);
        struct traffic traffic = material;
        traffic.choices = (keyon_bytes){ choices, sizeof choices };

        /* The new rig has the default options: a state brings its own. */
        struct rig *rigs[] = {
            rig_create((struct rig_settings){ round & 1 ? "4.1" : "4.7", round & 2 ? "exact" : NULL,
                                              .legaia = legaia }),
            rig_create((struct rig_settings){ .legaia = legaia }),
        };
        traffic_begin(round & 4 ? &traffic : &demo, rigs[0]);
        for (uint32_t steps = random_below(&seed, 150); steps > 0; steps--)
            traffic_step(&traffic, rigs[0]);
        for (int device = 0; device <= legaia; device++)
            load_and_free(rigs[1], device, rig_save(rigs[0], device));
        copy_spu(rigs[0], rigs[1]);
        loud_frames += rigs[0]->loud_frames;
        expect_same_future(rigs, traffic, 60);
    }
    assert_true(loud_frames > 100000);
}

static void libsnd_goes_on_from_a_random_moment(void **unused)
{
    (void)unused;
    check_random_moments(false);
}

static void legaia_goes_on_from_a_random_moment(void **unused)
{
    (void)unused;
    check_random_moments(true);
}

/* In the middle of a track, and for legaia in the middle of a change too. */
static struct rig *rig_of_the_fixtures(void)
{
    struct rig *rig = rig_create((struct rig_settings){ .legaia = true, .silent = true });
    struct traffic traffic = material;
    traffic.vh = read_whole_file(VECTORS "layers.vh");
    traffic.seq = read_whole_file(VECTORS "loop-forever.seq");
    traffic_begin(&traffic, rig);
    rig_run(rig, 30000);
    free((void *)traffic.vh.data);
    free((void *)traffic.seq.data);
    return rig;
}

static void version_1_still_loads(void **unused)
{
    (void)unused;
    struct rig *rigs[] = { rig_of_the_fixtures(),
                           rig_create((struct rig_settings){ .legaia = true, .silent = true }) };
    assert_true(rigs[0]->key_ons > 0);
    load_and_free(rigs[1], RIG_LIBSND, read_whole_file("tests/libsnd/libsnd-1.state"));
    load_and_free(rigs[1], RIG_LEGAIA, read_whole_file("tests/libsnd/legaia-1.state"));
    expect_same_future(rigs, material, 0);
}

static void a_damaged_state_changes_nothing(void **unused)
{
    (void)unused;
    uint64_t seed = 3;
    struct rig *rigs[] = { rig_of_the_fixtures(), rig_of_the_fixtures() };
    for (int device = 0; device < RIG_DEVICES; device++) {
        const keyon_bytes state = rig_save(rigs[1], device);
        uint8_t *data = (uint8_t *)state.data;
        rig_run(rigs[0], 5000);
        rig_run(rigs[1], 5000);
        for (int round = 0; round < 50; round++) {
            const uint32_t at = random_below(&seed, (uint32_t)state.size);
            assert_false(rig_load(rigs[1], device, (keyon_bytes){ data, at }, NULL));
            data[at] ^= 0x10;
            assert_false(rig_load(rigs[1], device, state, NULL));
            data[at] ^= 0x10;
        }
        keyon_error error;
        data[16]++;
        assert_false(rig_load(rigs[1], device, state, &error));
        assert_non_null(strstr(error.text, "newer keyon"));
        free(data);
    }
    expect_same_future(rigs, material, 0);
}

static void measuring_changes_nothing(void **unused)
{
    (void)unused;
    struct rig *rig = rig_create((struct rig_settings){ .silent = true });
    traffic_begin(&material, rig);
    const keyon_bytes before = rig_save(rig, RIG_LIBSND);
    const uint32_t traffic_crc = rig->other_crc;
    const keyon_track *track = rig_extension(rig, RIG_LIBSND, KEYON_EXT_TRACK);
    assert_true(track->length(rig->devices[RIG_LIBSND], 600 * 44100).notes > 10);

    const keyon_bytes after = rig_save(rig, RIG_LIBSND);
    assert_int_equal(rig->other_crc, traffic_crc);
    assert_int_equal(before.size, after.size);
    assert_memory_equal(before.data, after.data, before.size);
    free((void *)before.data);
    free((void *)after.data);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libsnd_goes_on_from_a_random_moment),
        cmocka_unit_test(legaia_goes_on_from_a_random_moment),
        cmocka_unit_test(version_1_still_loads),
        cmocka_unit_test(a_damaged_state_changes_nothing),
        cmocka_unit_test(measuring_changes_nothing),
    };
    return cmocka_run_group_tests(tests, read_material, NULL);
}
