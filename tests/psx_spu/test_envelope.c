/* Every rate of every envelope phase and of every kind of sweep, against the model. */
#include <stdlib.h>

#include "model.h"
#include "scene.h"
#include "support/test.h"

enum { ENVX = 0xc, LEVEL = 0x200, LONGEST = 70000 };

/* A core and a model that get the same accesses. */
struct pair {
    keyon_spu *spu;
    struct model model;
};

static void put_both(struct pair *pair, unsigned offset, unsigned value)
{
    put(pair->spu, offset, value);
    model_write(&pair->model, offset, (uint16_t)value);
}

static void run_both(struct pair *pair, size_t frames)
{
    static keyon_frame out[LONGEST];
    keyon_spu_render(pair->spu, NULL, out, frames);
    for (size_t i = 0; i < frames; i++) {
        const keyon_frame expected = model_frame(&pair->model, (keyon_frame){ 0 });
        assert_memory_equal(&out[i], &expected, sizeof expected);
    }
}

/* Enters a phase and leaves the divider at zero. */
static void enter(keyon_spu *spu, keyon_spu_phase phase)
{
    key_on(spu, 0, 0, 0x3fff);
    skip_frames(spu, 6);
    if (phase == KEYON_SPU_DECAY)
        put(spu, 8, 0x00f0);
    if (phase == KEYON_SPU_RELEASE)
        put(spu, 0x18c, 1);
    while (keyon_spu_view_voice(spu, 0).phase != (int32_t)phase)
        skip_frames(spu, 1);
}

/* Follows the envelope from a level, in uneven runs, for long enough to see the slowest step. */
static void walk(keyon_spu *spu, keyon_spu_phase phase, unsigned adsr1, unsigned adsr2, int level)
{
    enter(spu, phase);
    put(spu, 8, adsr1);
    put(spu, 10, adsr2);
    put(spu, ENVX, (unsigned)level);
    struct model_voice expected = {
        .phase = phase,
        .env = level,
        .div = keyon_spu_view_voice(spu, 0).envelope_divider,
    };
    for (size_t done = 0, frames = 1; done < LONGEST / 2;
         done += frames, frames += frames / 2 + 1) {
        skip_frames(spu, frames);
        for (size_t i = 0; i < frames; i++)
            model_step_envelope(&expected, (int)adsr1, (int)adsr2);
        const keyon_spu_voice_view got = keyon_spu_view_voice(spu, 0);
        if (got.envelope != expected.env || got.phase != expected.phase ||
            got.envelope_divider != expected.div)
            fail_msg("ADSR %04x %04x from %d in phase %d: level %d, not %d, after %zu frames",
                     adsr1, adsr2, level, phase, got.envelope, expected.env, done + frames);
    }
}

/* The decay and release fields hold a quarter of the rate, so they reach only every fourth. */
static void every_envelope_rate(void **unused)
{
    (void)unused;
    keyon_spu *spu = keyon_spu_create(NULL);
    set_stage(spu);
    for (unsigned rate = 0; rate < 128; rate++) {
        const int rising_from = rate < 64 ? 0 : 0x5ff8;
        for (unsigned exponential = 0; exponential < 2; exponential++) {
            const unsigned sustain = exponential << 15 | rate << 6;
            walk(spu, KEYON_SPU_ATTACK, exponential << 15 | rate << 8 | 0xa7, 0x1fc0, rising_from);
            walk(spu, KEYON_SPU_SUSTAIN, 0, sustain, rising_from);
            walk(spu, KEYON_SPU_SUSTAIN, 0, sustain | 0x4000, 0x7fff);
            if (rate % 4 == 0)
                walk(spu, KEYON_SPU_RELEASE, 0, exponential << 5 | rate / 4, 0x7fff);
        }
        if (rate % 4 == 0 && rate < 64)
            walk(spu, KEYON_SPU_DECAY, rate / 4 << 4 | rate / 4, 0x1fc0, 0x7fff);
    }
    keyon_spu_destroy(spu);
}

/* Each voice plays noise at a fixed envelope, under one kind of sweep from one level. */
static void every_sweep_rate(void **unused)
{
    (void)unused;
    static const int levels[] = { 0x7fff, 0x5ff0, -0x8000 };
    struct pair *pair = calloc(1, sizeof *pair);
    pair->spu = keyon_spu_create(NULL);
    put_both(pair, 0x1aa, 0xfc00);
    for (unsigned half = 0; half < 4; half += 2) {
        put_both(pair, 0x180 + half, 0x3fff);
        put_both(pair, 0x194 + half, 0xffff);
    }
    for (unsigned voice = 0; voice < KEYON_SPU_VOICES; voice++) {
        put_both(pair, 16 * voice + 8, 0x7f00);
        put_both(pair, 16 * voice + ENVX, 0x0500);
    }
    for (unsigned rate = 0; rate < 128; rate++) {
        for (unsigned volume = 0; volume < 2 * KEYON_SPU_VOICES; volume++) {
            const int level = levels[volume / 16];
            put_both(pair, 16 * (volume / 2) + volume % 2 * 2,
                     0x8000 | volume / 2 % 8 << 12 | rate);
            put_both(pair, LEVEL + 2 * volume, (unsigned)(volume % 2 ? ~level : level));
        }
        run_both(pair, 1500);
        for (unsigned voice = 0; voice < KEYON_SPU_VOICES; voice++) {
            const keyon_spu_voice_view got = keyon_spu_view_voice(pair->spu, voice);
            for (unsigned c = 0; c < 2; c++) {
                assert_int_equal(got.volume[c], pair->model.voices[voice].volume[c].cur);
                assert_int_equal(got.sweep_divider[c], pair->model.voices[voice].volume[c].div);
            }
        }
    }
    keyon_spu_destroy(pair->spu);
    free(pair);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_envelope_rate),
        cmocka_unit_test(every_sweep_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
