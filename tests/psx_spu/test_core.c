/* The core's own promises: events, stems, the queue, the interrupt forecast and states. */
#include <stdlib.h>

#include "scene.h"
#include "support/state.h"
#include "support/test.h"

enum { FRAME = KEYON_SPU_FRAME_CYCLES };

static int create(void **state)
{
    *state = keyon_spu_create(NULL);
    set_stage(*state);
    return 0;
}

static int destroy(void **state)
{
    keyon_spu_destroy(*state);
    return 0;
}

struct events {
    keyon_event list[16];
    size_t count;
};

static void keep_event(void *context, const keyon_event *event)
{
    struct events *events = context;
    assert_true(events->count < KEYON_COUNT(events->list));
    events->list[events->count++] = *event;
}

static void a_note_reports_its_life(void **state)
{
    keyon_spu *spu = *state;
    struct events events = { 0 };
    keyon_spu_listen(spu, (keyon_listener){ keep_event, &events });
    skip_frames(spu, 10);
    key_on(spu, 17, 0x1000, 0x2000);
    skip_frames(spu, 150);
    put(spu, 0x18e, 2);
    skip_frames(spu, 5000);

    /* Position 0 plays in frame 15, and the loop's 112 samples are decoded 10 frames early. The
     * release falls by 512 a frame. */
    const keyon_event expected[] = {
        { 10 * FRAME, KEYON_SPU_KEY_ON, 17, { SAMPLE_AT, 0x1000, 0x2000, 0x1000 } },
        { 117 * FRAME, KEYON_SPU_LOOP_END, 17, { SAMPLE_AT } },
        { 160 * FRAME, KEYON_SPU_KEY_OFF, 17, { 0x7ff7 } },
        { 224 * FRAME, KEYON_SPU_STOP, 17, { KEYON_SPU_RELEASED } },
    };
    assert_int_equal(events.count, KEYON_COUNT(expected));
    assert_memory_equal(events.list, expected, sizeof expected);
}

enum { SCENE_FRAMES = 6000 };

/* Voices 2 and 5 share stem 9, over a CD tone and the reverb. */
static void play_scene(keyon_spu *spu, keyon_frame *out)
{
    static keyon_frame cd[SCENE_FRAMES];
    for (size_t i = 0; i < SCENE_FRAMES; i++)
        cd[i] = (keyon_frame){ (int16_t)(i % 100 * 200), (int16_t)(i % 70 * -300) };
    keyon_spu_reset(spu);
    set_stage(spu);
    add_reverb(spu);
    const unsigned voices[] = { 2, 5, 20 };
    for (size_t i = 0; i < 3; i++) {
        if (voices[i] != 20)
            keyon_spu_assign_stem(spu, voices[i], 9);
        key_on(spu, voices[i], 0x900 + 0x333 * i, 0x1000);
        keyon_spu_render(spu, cd + 2000 * i, out + 2000 * i, 2000);
    }
}

static void stems_add_up_to_the_output(void **state)
{
    static keyon_frame plain[SCENE_FRAMES], out[SCENE_FRAMES], stems[KEYON_SPU_STEMS][SCENE_FRAMES];
    struct recording recordings[KEYON_SPU_STEMS];
    play_scene(*state, plain);
    for (unsigned stem = 0; stem < KEYON_SPU_STEMS; stem++) {
        recordings[stem] = (struct recording){ (uint8_t *)stems[stem], sizeof(keyon_frame) };
        keyon_spu_attach_stem(*state, stem, record_into(&recordings[stem]));
    }
    play_scene(*state, out);
    assert_memory_equal(out, plain, sizeof out);

    uint32_t heard = 0;
    for (size_t i = 0; i < SCENE_FRAMES; i++) {
        int left = out[i].left, right = out[i].right;
        for (unsigned stem = 0; stem < KEYON_SPU_STEMS; stem++) {
            left -= stems[stem][i].left;
            right -= stems[stem][i].right;
            heard |= (uint32_t)(stems[stem][i].left != 0) << stem;
        }
        /* Each of the four that sound is rounded down once. */
        assert_in_range(left, 0, 3);
        assert_in_range(right, 0, 3);
    }
    assert_int_equal(heard, 1 << 9 | 1 << 20 | 1 << KEYON_SPU_STEM_REVERB | 1 << KEYON_SPU_STEM_CD);
    assert_int_equal(recordings[0].frames, SCENE_FRAMES);
}

static void muting_leaves_one_stem_and_the_same_voices(void **state)
{
    static keyon_frame out[SCENE_FRAMES], stem[SCENE_FRAMES];
    struct recording recording = { (uint8_t *)stem, sizeof *stem };
    keyon_spu_attach_stem(*state, 9, record_into(&recording));
    play_scene(*state, out);
    const keyon_spu_voice_view before = keyon_spu_view_voice(*state, 20);

    keyon_spu_attach_stem(*state, 9, (keyon_sink){ 0 });
    keyon_spu_mute(*state, ~(1U << 9));
    play_scene(*state, out);
    const keyon_spu_voice_view after = keyon_spu_view_voice(*state, 20);
    assert_memory_equal(out, stem, sizeof out);
    assert_memory_equal(&before, &after, sizeof before);
}

static void the_queue_refuses_what_it_cannot_hold(void **state)
{
    keyon_spu *spu = *state;
    const uint32_t pitch = KEYON_SPU_BASE + 4;
    assert_false(keyon_spu_write_at(spu, FRAME, KEYON_SPU_BASE + 0x188, 1));
    assert_false(keyon_spu_write_at(spu, KEYON_NEVER, pitch, 1));
    uint16_t taken = 0;
    while (keyon_spu_write_at(spu, (taken + 1U) * FRAME, pitch, taken + 1))
        taken++;
    assert_int_equal(taken, 255);
    skip_frames(spu, 100);
    assert_int_equal(keyon_spu_read(spu, pitch), 100);
}

static void the_forecast_gives_the_exact_cycle(void **state)
{
    keyon_spu *spu = *state;
    assert_int_equal(keyon_spu_next_irq(spu), KEYON_NEVER);
    for (unsigned voice = 0; voice < KEYON_SPU_VOICES; voice++)
        key_on(spu, voice, 0, 0);
    put(spu, 0x188, 0xffff);
    put(spu, 0x18a, 0xff);
    skip_frames(spu, 10);
    put(spu, 4, 0x100);
    put(spu, 0x1a4, (SAMPLE_AT + 32) / 8);
    put(spu, 0x1aa, 0xc040);

    /* The third block is fetched once 46 samples have played, at 16 frames each. */
    assert_int_equal(keyon_spu_next_irq(spu), (10 + 46 * 16 + 1) * FRAME);
    skip_frames(spu, keyon_spu_frames_due(spu, keyon_spu_next_irq(spu)) - 1);
    assert_false(keyon_spu_irq(spu));
    skip_frames(spu, 1);
    assert_true(keyon_spu_irq(spu));
    assert_int_equal(keyon_spu_next_irq(spu), KEYON_NEVER);
}

static void dma_wraps_and_ranges_are_checked(void **state)
{
    keyon_spu *spu = *state;
    const uint8_t sent[16] = "across the end!";
    uint8_t got[16];
    put(spu, 0x1a6, 0xffff);
    keyon_spu_dma_write(spu, sent, sizeof sent);
    assert_true(keyon_spu_peek(spu, 0, got, 8));
    assert_memory_equal(got, sent + 8, 8);
    put(spu, 0x1a6, 0xffff);
    keyon_spu_dma_read(spu, got, sizeof got);
    assert_memory_equal(got, sent, sizeof sent);
    assert_false(keyon_spu_peek(spu, KEYON_SPU_RAM_BYTES - 1, got, 2));
    assert_false(keyon_spu_poke(spu, UINT32_MAX, sent, 2));
    assert_int_equal(keyon_spu_read(spu, 0xbf801daa), 0xc000);
    assert_int_equal(keyon_spu_read(spu, KEYON_SPU_BASE - 2), 0xffff);
}

static void assert_refused(keyon_spu *spu, keyon_bytes bad, const char *reason)
{
    const keyon_bytes before = save_chip(spu);
    keyon_error error;
    assert_false(keyon_spu_load(spu, bad, &error));
    assert_non_null(strstr(error.text, reason));
    const keyon_bytes after = save_chip(spu);
    assert_memory_equal(before.data, after.data, before.size);
    free((void *)before.data);
    free((void *)after.data);
}

static void a_bad_state_changes_nothing(void **state)
{
    keyon_spu *other = keyon_spu_create(NULL);
    const keyon_bytes good = save_chip(other);
    uint8_t *bytes = (uint8_t *)good.data;
    assert_refused(*state, (keyon_bytes){ bytes, good.size - 1 }, "cut short");

    /* The top byte of voice 0's address, after the model, two counts, and five arrays. */
    bytes[STATE_HEADER_BYTES + 1 + 16 + 0x280 + 48 + 12 + 4 + 3] = 1;
    assert_refused(*state, good, "checksum");
    reseal(bytes);
    assert_refused(*state, good, "bad voice address");
    bytes[STATE_HEADER_BYTES] = KEYON_SPU_MEDNAFEN;
    reseal(bytes);
    assert_refused(*state, good, "mednafen model");
    bytes[STATE_VERSION_AT]++;
    assert_refused(*state, good, "newer");
    free(bytes);
    keyon_spu_destroy(other);
}

/* The fixture is the end of play_scene(), with a pitch write queued. */
static void a_state_of_version_1_plays_on(void **state)
{
    static keyon_frame expected[SCENE_FRAMES], got[SCENE_FRAMES];
    play_scene(*state, expected);
    keyon_spu_write_at(*state, 7000 * FRAME, KEYON_SPU_BASE + 0x24, 0x1234);
    keyon_spu_render(*state, NULL, expected, SCENE_FRAMES);

    const keyon_bytes fixture = read_sparse_file("tests/psx_spu/fixtures/version1.sparse");
    keyon_spu_reset(*state);
    assert_true(keyon_spu_load(*state, fixture, NULL));
    assert_int_equal(keyon_spu_time(*state), SCENE_FRAMES * FRAME);
    keyon_spu_render(*state, NULL, got, SCENE_FRAMES);
    assert_memory_equal(got, expected, sizeof got);
    free((void *)fixture.data);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_note_reports_its_life),
        TEST(stems_add_up_to_the_output),
        TEST(muting_leaves_one_stem_and_the_same_voices),
        TEST(the_queue_refuses_what_it_cannot_hold),
        TEST(the_forecast_gives_the_exact_cycle),
        TEST(dma_wraps_and_ranges_are_checked),
        TEST(a_bad_state_changes_nothing),
        TEST(a_state_of_version_1_plays_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
