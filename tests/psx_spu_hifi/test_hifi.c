/* The floating-point path: what it shares with the exact chip, and what it does on its own. */
#include <math.h>
#include <stdlib.h>

#include "keyon/psx_spu_hifi.h"
#include "scene.h"
#include "support/state.h"
#include "support/test.h"
#include "traffic.h"

static keyon_bytes save_hifi(keyon_spu_hifi *hifi)
{
    const size_t size = keyon_spu_hifi_save(hifi, NULL, 0);
    uint8_t *data = malloc(size);
    assert_int_equal(keyon_spu_hifi_save(hifi, data, size), size);
    return (keyon_bytes){ data, size };
}

struct style {
    bool exact, baseline, queues, listens;
    uint32_t longest, moves_at;
};

struct outcome {
    keyon_float_frame audio[TRAFFIC_FRAMES];
    struct event_log events;
    keyon_bytes chip;
};

struct player {
    struct style style;
    const struct traffic *traffic;
    struct outcome *outcome;
    keyon_spu_hifi *hifi;
    keyon_spu *spu;
    uint64_t seed;
    uint32_t frame;
};

static void create_chip(struct player *player)
{
    const keyon_spu_options options = { .baseline_kernels = player->style.baseline };
    player->hifi = player->style.exact ? NULL : keyon_spu_hifi_create(&options);
    player->spu = player->hifi ? keyon_spu_hifi_chip(player->hifi) : keyon_spu_create(&options);
    if (player->style.listens)
        keyon_spu_listen(player->spu, log_events(&player->outcome->events));
}

static void play_until(struct player *player, uint32_t end)
{
    static keyon_frame unheard[TRAFFIC_FRAMES];
    for (uint32_t count; player->frame < end; player->frame += count) {
        if (player->frame >= player->style.moves_at) {
            const keyon_bytes state = save_hifi(player->hifi);
            keyon_spu_hifi_destroy(player->hifi);
            create_chip(player);
            assert_true(keyon_spu_hifi_load(player->hifi, state, NULL));
            free((void *)state.data);
            player->style.moves_at = UINT32_MAX;
        }
        count = 1 + random_below(&player->seed, player->style.longest);
        count = count < end - player->frame ? count : end - player->frame;
        const keyon_frame *cd = player->traffic->cd + player->frame;
        if (player->hifi)
            keyon_spu_hifi_render(player->hifi, cd, player->outcome->audio + player->frame, count);
        else
            keyon_spu_render(player->spu, cd, unheard, count);
        /* Polling a voice's ENVX must change nothing. */
        keyon_spu_read(player->spu, KEYON_SPU_BASE + 16 * (player->frame % KEYON_SPU_VOICES) + 12);
    }
}

static void play(const struct traffic *traffic, struct style style, struct outcome *outcome)
{
    struct player player = { style, traffic, memset(outcome, 0, sizeof *outcome) };
    create_chip(&player);
    keyon_spu_poke(player.spu, 0, traffic->ram, sizeof traffic->ram);
    for (size_t i = 0; i < traffic->count; i++) {
        const struct access *access = &traffic->accesses[i];
        if (style.queues && queue_access(player.spu, access))
            continue;
        play_until(&player, access->frame);
        make_access(player.spu, access);
    }
    play_until(&player, TRAFFIC_FRAMES);
    outcome->chip = save_chip(player.spu);
    if (player.hifi)
        keyon_spu_hifi_destroy(player.hifi);
    else
        keyon_spu_destroy(player.spu);
}

/* The chip's state and events are the exact chip's. The audio is the same however it is driven,
 * on either build of the kernels, and across a save and a load at a random moment. */
static void random_traffic_gives_one_result(void **unused)
{
    (void)unused;
    static struct outcome exact, first, other;
    for (uint64_t seed = 100; seed < 112; seed++) {
        struct traffic *traffic = make_traffic(seed);
        const uint32_t moment = random_below(&traffic->seed, TRAFFIC_FRAMES - 1000);
        const struct style styles[] = {
            { .listens = true, .longest = 5000, .moves_at = UINT32_MAX },
            { .longest = 3, .moves_at = UINT32_MAX },
            { .baseline = true,
              .queues = true,
              .listens = true,
              .longest = 900,
              .moves_at = moment },
        };
        play(traffic, (struct style){ true, .listens = true, 5000, UINT32_MAX }, &exact);
        for (size_t i = 0; i < KEYON_COUNT(styles); i++) {
            struct outcome *got = i == 0 ? &first : &other;
            play(traffic, styles[i], got);
            assert_int_equal(got->chip.size, exact.chip.size);
            assert_true(memcmp(got->chip.data, exact.chip.data, exact.chip.size) == 0);
            if (styles[i].listens)
                assert_memory_equal(&got->events, &exact.events, sizeof exact.events);
            for (size_t frame = 0; frame < TRAFFIC_FRAMES; frame++) {
                const keyon_float_frame a = got->audio[frame], b = first.audio[frame];
                if (a.left != b.left || a.right != b.right || !isfinite(a.left + a.right))
                    fail_msg("seed %u, style %zu, frame %zu", (unsigned)seed, i, frame);
            }
            free((void *)got->chip.data);
        }
        free((void *)exact.chip.data);
        free(traffic);
    }
}

enum { SCENE_FRAMES = 20000 };
static keyon_frame cd[SCENE_FRAMES];
static keyon_float_frame out[SCENE_FRAMES];

static int create(void **state)
{
    uint64_t seed = 5;
    for (size_t i = 0; i < SCENE_FRAMES; i++)
        cd[i] = (keyon_frame){ (int16_t)random_next(&seed), (int16_t)random_next(&seed) };
    *state = keyon_spu_hifi_create(NULL);
    set_stage(keyon_spu_hifi_chip(*state));
    add_reverb(keyon_spu_hifi_chip(*state));
    return 0;
}

static int destroy(void **state)
{
    keyon_spu_hifi_destroy(*state);
    return 0;
}

/* With no voices, only the console's rounding sets the two paths apart. */
static void the_reverb_is_the_consoles_without_its_rounding(void **state)
{
    static keyon_frame exact[SCENE_FRAMES], wet[SCENE_FRAMES];
    struct recording recording = { (uint8_t *)wet, sizeof *wet };
    keyon_spu *spu = keyon_spu_create(NULL);
    set_stage(spu);
    add_reverb(spu);
    keyon_spu_attach_stem(spu, KEYON_SPU_STEM_REVERB, record_into(&recording));
    keyon_spu_render(spu, cd, exact, SCENE_FRAMES);
    keyon_spu_hifi_render(*state, cd, out, SCENE_FRAMES);
    int loudest_wet = 0;
    for (size_t i = 0; i < SCENE_FRAMES; i++) {
        assert_true(fabsf(out[i].left * 32768 - (float)exact[i].left) < 8);
        assert_true(fabsf(out[i].right * 32768 - (float)exact[i].right) < 8);
        loudest_wet = wet[i].left > loudest_wet ? wet[i].left : loudest_wet;
    }
    assert_true(loudest_wet > 500);
    keyon_spu_destroy(spu);
}

static void stems_add_up_past_full_scale(void **state)
{
    static keyon_float_frame stems[KEYON_SPU_STEMS][SCENE_FRAMES];
    struct recording recordings[KEYON_SPU_STEMS];
    keyon_spu *spu = keyon_spu_hifi_chip(*state);
    for (unsigned stem = 0; stem < KEYON_SPU_STEMS; stem++) {
        recordings[stem] = (struct recording){ (uint8_t *)stems[stem], sizeof *out };
        keyon_spu_hifi_attach_stem(*state, stem, record_into(&recordings[stem]));
    }
    for (unsigned voice = 0; voice < 16; voice++)
        key_on(spu, voice, 0x800 + 0x40 * voice, 0x3fff);
    put(spu, 0x188, 0xffff);
    keyon_spu_mute(spu, 1 << 3);
    keyon_spu_hifi_render(*state, cd, out, SCENE_FRAMES);
    float peak = 0;
    for (size_t i = 0; i < SCENE_FRAMES; i++) {
        float rest = out[i].left;
        for (unsigned stem = 0; stem < KEYON_SPU_STEMS; stem++)
            rest -= stems[stem][i].left;
        assert_true(fabsf(rest) < 1e-5F && stems[3][i].left == 0);
        peak = fmaxf(peak, out[i].left);
    }
    assert_true(peak > 2);
}

static void clearing_the_work_area_ends_the_tail(void **state)
{
    static const uint8_t zeros[0x6fe0];
    keyon_spu *spu = keyon_spu_hifi_chip(*state);
    keyon_spu_hifi_render(*state, cd, out, SCENE_FRAMES);
    keyon_spu_hifi_render(*state, NULL, out, 100);
    assert_true(out[99].left != 0);
    put(spu, 0x1a6, 0xf204);
    keyon_spu_dma_write(spu, zeros, sizeof zeros);
    keyon_spu_hifi_render(*state, NULL, out, SCENE_FRAMES);
    for (size_t i = 100; i < SCENE_FRAMES; i++)
        assert_true(out[i].left == 0 && out[i].right == 0);
}

static void a_state_of_version_1_plays_on(void **state)
{
    static keyon_float_frame got[SCENE_FRAMES];
    key_on(keyon_spu_hifi_chip(*state), 4, 0x1234, 0x2000);
    keyon_spu_hifi_render(*state, cd, out, 300);
    keyon_spu_hifi_render(*state, cd, out, SCENE_FRAMES);

    const keyon_bytes fixture = read_sparse_file("tests/psx_spu_hifi/version1.sparse");
    assert_true(keyon_spu_hifi_load(*state, fixture, NULL));
    keyon_spu_hifi_render(*state, cd, got, SCENE_FRAMES);
    for (size_t i = 0; i < SCENE_FRAMES; i++)
        assert_true(fabsf(got[i].left - out[i].left) < 1e-6F);

    uint8_t *bytes = (uint8_t *)fixture.data;
    keyon_error error;
    memset(bytes + STATE_HEADER_BYTES, 0xff, sizeof(float)); /* not a number */
    reseal(bytes);
    assert_false(keyon_spu_hifi_load(*state, fixture, &error));
    assert_non_null(strstr(error.text, "bad level"));
    free(bytes);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_traffic_gives_one_result),
        TEST(the_reverb_is_the_consoles_without_its_rounding),
        TEST(stems_add_up_past_full_scale),
        TEST(clearing_the_work_area_ends_the_tail),
        TEST(a_state_of_version_1_plays_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
