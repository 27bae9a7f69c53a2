#include "support/test.h"

#include <string.h>

#include "media.h"
#include "rig.h"
#include "support/clamp.h"
#include "xa.h"

/* The controller, written the plain way: a sample and a frame at a time. */
struct model {
    int32_t last[2], before[2];
    int32_t window[2][XA_TAPS];
    uint32_t phase;
};

static int32_t weight_of(uint32_t phase, uint32_t tap)
{
    static const int16_t rows[4][XA_TAPS] = {
        { 0,     -5,   17,    -35, 70,   -23, -68, 347, -839, 2062, -4681, 15367, 21472,
          -5882, 2810, -1352, 635, -235, 26,  43,  -35, 16,   -8,   2,     0 },
        { 0,     -2,   10,    -34, 65,   -84, 52, 9,   -266, 1024, -2680, 9036, 26516,
          -6016, 3021, -1571, 848, -365, 107, 10, -16, 17,   -8,   3,     -1 },
        { -2,    0,    3,     -19, 60,   -75, 162, -227, 306, -67, -615, 3229, 29883,
          -4532, 2488, -1471, 882, -424, 166, -27, 5,    6,   -8,  3,    -1 },
        { -1,    3,    -2,   -5,  31,   -74, 179, -402, 689, -926, 1272, -1446, 31033,
          -1446, 1272, -926, 689, -402, 179, -74, 31,   -5,  -2,   3,    -1 },
    };
    return phase < 4 ? rows[phase][tap] : rows[6 - phase][XA_TAPS - 1 - tap];
}

static int16_t model_sample(struct model *model, const uint8_t *group, bool wide, uint32_t side,
                            uint32_t unit, uint32_t index)
{
    static const int32_t k1[16] = { 0, 60, 115, 98, 122 }, k2[16] = { 0, 0, -52, -55, -60 };
    const uint32_t at = unit < 4 ? unit : unit + 4, filter = group[at] >> 4;
    const int32_t nibble = group[16 + 4 * index + unit / 2] >> unit % 2 * 4 & 15;
    const int32_t value =
        wide ? (int8_t)group[16 + 4 * index + unit] * 256 : ((nibble ^ 8) - 8) * 4096;
    const int16_t sample =
        saturate16((value >> (group[at] & 15)) + (model->last[side] * k1[filter] >> 6) +
                   (model->before[side] * k2[filter] >> 6));
    model->before[side] = model->last[side];
    model->last[side] = sample;
    return group[at] == group[at + 4] ? sample : 0;
}

static uint32_t model_sector(struct model *model, const uint8_t *sector, keyon_frame *out)
{
    const bool stereo = sector[3] & 1, wide = sector[3] & 16;
    static int16_t samples[2][XA_MAX_SAMPLES];
    uint32_t counts[2] = { 0, 0 }, frames = 0;
    for (uint32_t group = 0; group < 18; group++) {
        for (uint32_t i = 0; i < (wide ? 4U : 8U) * 28; i++) {
            const uint32_t side = stereo ? i / 28 % 2 : 0;
            samples[side][counts[side]++] =
                model_sample(model, sector + 8 + 128 * group, wide, side, i / 28, i % 28);
        }
    }
    for (uint32_t taken = 0; taken < counts[0];) {
        int64_t sums[2] = { 0, 0 };
        for (uint32_t i = 0; i < 2 * XA_TAPS; i++)
            sums[i % 2] += weight_of(model->phase, i / 2) * model->window[i % 2][i / 2];
        out[frames++] = (keyon_frame){ saturate16((int32_t)(sums[0] >> 15)),
                                       saturate16((int32_t)(sums[1] >> 15)) };
        model->phase += sector[3] & 4 ? 3 : 6;
        if (model->phase < 7)
            continue;
        model->phase -= 7;
        for (uint32_t side = 0; side < 2; side++) {
            memmove(model->window[side], model->window[side] + 1, (XA_TAPS - 1) * sizeof(int32_t));
            model->window[side][XA_TAPS - 1] = samples[stereo ? side : 0][taken];
        }
        taken++;
    }
    return frames;
}

/* Any bytes at all, but with most parameters' copies alike. */
static void random_sector(uint64_t *seed, uint8_t *sector, uint8_t coding)
{
    for (uint32_t i = 0; i < XA_SECTOR_BYTES; i++)
        sector[i] = (uint8_t)random_next(seed);
    for (uint32_t i = 0; i < XA_GROUPS * 8; i++) {
        uint8_t *parameters = sector + 8 + i / 8 * 128 + i % 8 / 4 * 8 + i % 4;
        parameters[0] %= random_below(seed, 8) ? 0x50 : 0xFF;
        parameters[4] = parameters[0] + (random_below(seed, 16) == 0);
    }
    memcpy(sector, (uint8_t[]){ 1, 0, 0x64, coding }, 4);
}

static void xa_equals_the_plain_model_in_every_coding(void **unused)
{
    (void)unused;
    static keyon_frame ours[XA_MAX_FRAMES], wanted[XA_MAX_FRAMES];
    struct xa_decoder decoder = { 0 };
    struct model model = { 0 };
    uint64_t seed = 1;
    for (uint32_t i = 0; i < 32; i++) {
        uint8_t sector[XA_SECTOR_BYTES];
        random_sector(&seed, sector, (uint8_t)((i & 1) | (i & 2) << 1 | (i & 4) << 2));
        const uint32_t frames = model_sector(&model, sector, wanted);
        assert_int_equal(xa_decode(&decoder, sector, ours), frames);
        assert_memory_equal(ours, wanted, frames * sizeof *ours);
    }
}

static void the_matrix_saturates(void **unused)
{
    (void)unused;
    keyon_frame frame = { 30000, -1001 };
    xa_mix((const uint8_t[2][2]){ { 255, 64 }, { 0, 3 } }, &frame, 1);
    assert_int_equal(frame.left, 32767);
    assert_int_equal(frame.right, 15000 - 24);
}

enum { SECTORS = 12, FIXTURE_FRAMES = 9000, STATE_BYTES = 512 };

static const struct player_case {
    const keyon_class *class;
    int64_t play[5];
    const char *fixture;
} cases[] = {
    { &psx_xa_class, { 0, XA_SECTOR_BYTES, SECTORS, 1, 0 }, "tests/media/psx_xa_1.state" },
    { &psx_sample_class, { 0, 14016, 22050, 2, 64 }, "tests/media/psx_sample_1.state" },
};

static keyon_file test_file(void)
{
    static uint8_t data[SECTORS * XA_SECTOR_BYTES];
    static keyon_bytes bytes = { data, sizeof data };
    uint64_t seed = 2;
    for (uint32_t i = 0; i < SECTORS; i++)
        random_sector(&seed, data + i * XA_SECTOR_BYTES, XA_STEREO);
    return rig_file(&bytes);
}

static void states_of_version_1_load_and_damaged_ones_do_not(void **unused)
{
    (void)unused;
    for (const struct player_case *c = cases; c < cases + KEYON_COUNT(cases); c++) {
        struct rig played, loaded;
        rig_open(&played, c->class, test_file());
        rig_open(&loaded, c->class, test_file());
        assert_int_equal(rig_call(&played, "play", c->play), KEYON_DONE);
        rig_run(&played, FIXTURE_FRAMES);
        const keyon_saving *saving = rig_extension(&played, KEYON_EXT_STATE);

        uint8_t state[STATE_BYTES];
        FILE *file = fopen(c->fixture, "rb");
        assert_non_null(file);
        const keyon_bytes fixture = { state, fread(state, 1, sizeof state, file) };
        fclose(file);
        assert_true(saving->load(loaded.device, fixture, NULL));
        for (size_t at = 0; at < fixture.size; at++) {
            assert_false(saving->load(loaded.device, (keyon_bytes){ state, at }, NULL));
            state[at] ^= 2;
            /* The zeros that pad the section's name are not compared. */
            if (at <= strlen(c->class->name) || at >= 16)
                assert_false(saving->load(loaded.device, fixture, NULL));
            state[at] ^= 2;
        }

        played.hash = 0;
        loaded.now = played.now;
        rig_run(&played, 20000);
        rig_run(&loaded, 20000);
        assert_true(played.hash != 0 && loaded.hash == played.hash);
        rig_close(&played);
        rig_close(&loaded);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(xa_equals_the_plain_model_in_every_coding),
        cmocka_unit_test(the_matrix_saturates),
        cmocka_unit_test(states_of_version_1_load_and_damaged_ones_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
