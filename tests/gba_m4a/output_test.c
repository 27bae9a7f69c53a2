/* What holds for the output whatever is played. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"
#include "support/bytes.h"
#include "support/test.h"

enum { SEEDS = 16, STEPS = 30, SONG_MIXED = 65 };

static void splits_and_kernels_change_nothing(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2 * SEEDS; seed++) {
        gba_m4a_config config = rig_configs[seed % 4];
        struct rig rigs[2];
        for (uint64_t i = 0; i < 2; i++) {
            config.baseline_kernels = i;
            rig_open(&rigs[i], config, (gba_m4a_variant)(GBA_M4A_SDK + seed / 4 % 4));
            rig_start(&rigs[i], seed);
            rig_drive(&rigs[i], seed, STEPS, seed >= SEEDS, i);
        }
        assert_rigs_agree(&rigs[0], &rigs[1]);
        rig_close(&rigs[0]);
        rig_close(&rigs[1]);
    }
}

static void skipping_leaves_the_console_as_rendering_does(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct rig rigs[2];
        for (int i = 0; i < 2; i++) {
            rig_open(&rigs[i], rig_configs[0], (gba_m4a_variant)(GBA_M4A_SDK + seed % 4));
            rig_start(&rigs[i], seed);
        }
        for (int block = 0; block < 20; block++)
            rig_render(&rigs[0], 4001);
        rigs[0].audio = 0;
        gba_m4a_render(rigs[1].core, NULL, 20 * 4001);
        for (int i = 0; i < 2; i++)
            rig_drive(&rigs[i], seed, 8, false, 0);
        assert_rigs_agree(&rigs[0], &rigs[1]);
        rig_close(&rigs[0]);
        rig_close(&rigs[1]);
    }
}

static void noise_that_was_skipped_goes_on_from_the_same_bit(void **state)
{
    (void)state;
    for (uint32_t widths = 0; widths < 4; widths++) {
        struct rig rigs[2];
        for (int skips = 0; skips < 2; skips++) {
            struct rig *rig = &rigs[skips];
            rig_open(rig, rig_configs[0], GBA_M4A_SDK);
            gba_m4a_write(rig->core, GBA_M4A_IO + 0x81, 0x88, 1);
            gba_m4a_write(rig->core, GBA_M4A_IO + 0x79, 0xF0, 1);
            gba_m4a_write(rig->core, GBA_M4A_IO + 0x7C, 0x8000 | (widths & 1) << 3, 2);
            for (int block = 0; block < 8; block++) {
                if (block == 4)
                    gba_m4a_write(rig->core, GBA_M4A_IO + 0x7C, (widths & 2) << 2, 1);
                if (skips)
                    gba_m4a_render(rig->core, NULL, 4001);
                else
                    rig_render(rig, 4001);
            }
            rig->audio = 0;
            rig_render(rig, 1000);
        }
        assert_rigs_agree(&rigs[0], &rigs[1]);
        rig_close(&rigs[0]);
        rig_close(&rigs[1]);
    }
}

/* ---- Stems ---- */

/* In units of a 16-bit sample. */
static double sample_at(const gba_m4a_config *config, const void *frames, size_t i)
{
    if (config->hifi)
        return ((const float *)frames)[i] * 32768.0;
    return ((const int16_t *)frames)[i];
}

struct total {
    const gba_m4a_config *config;
    double *sum;
    size_t at;
    double peak;
};

static void add_stem(void *context, const void *frames, size_t count)
{
    struct total *total = context;
    for (size_t i = 0; i < 2 * count; i++) {
        total->sum[total->at++] += sample_at(total->config, frames, i);
        total->peak = fmax(total->peak, fabs(sample_at(total->config, frames, i)));
    }
}

/* The largest difference between the mix and the sum of the stems that are not muted. */
static double stem_error(gba_m4a_config config, uint32_t muted)
{
    enum { FRAMES = 100000 };
    struct rig rig;
    rig_open(&rig, config, GBA_M4A_SDK);
    gba_m4a_play(rig.core, SONG_MIXED, GBA_M4A_START);
    /* Quiet enough not to wrap or clip, and with reverb. */
    gba_m4a_call(rig.core, GBA_M4A_DRIVER_MODE, &(gba_m4a_cpu){ { 0x40B0 } }, NULL);
    gba_m4a_mute(rig.core, muted);
    double *sum = calloc(2 * FRAMES, sizeof *sum);
    void *mix = malloc(FRAMES * sizeof(keyon_float_frame));
    struct total totals[GBA_M4A_STEMS];
    const uint32_t expected = gba_m4a_measure(rig.core, KEYON_NEVER).stems & ~muted;
    for (uint32_t stem = 0; stem < GBA_M4A_STEMS; stem++) {
        totals[stem] = (struct total){ &config, sum };
        if (!(muted >> stem & 1))
            assert_true(gba_m4a_tap_stem(rig.core, stem, (keyon_sink){ add_stem, &totals[stem] }));
    }
    gba_m4a_render(rig.core, mix, FRAMES);

    uint32_t sounding = 0;
    for (uint32_t stem = 0; stem < GBA_M4A_STEMS; stem++)
        sounding |= (uint32_t)(totals[stem].peak > 100) << stem;
    assert_int_equal(sounding, expected);
    double worst = 0;
    for (size_t i = 0; i < 2 * FRAMES; i++) {
        /* GCC 12 for aarch64 crashes on fmax here. */
        const double error = fabs(sum[i] - sample_at(&config, mix, i));
        worst = error > worst ? error : worst;
    }
    free(sum);
    free(mix);
    rig_close(&rig);
    return worst;
}

static void stems_add_up_to_the_mix(void **state)
{
    (void)state;
    static const uint32_t mutings[] = { 0, 1, 0xC, 1 << GBA_M4A_REVERB_STEM };
    for (size_t i = 0; i < KEYON_COUNT(mutings); i++) {
        assert_true(stem_error(rig_configs[0], mutings[i]) == 0);
        assert_true(stem_error(rig_configs[1], mutings[i]) <= (GBA_M4A_STEMS + 1) / 2.0);
        assert_true(stem_error(rig_configs[3], mutings[i]) < 0.1);
    }
}

static void muting_changes_no_event(void **state)
{
    (void)state;
    struct rig rigs[2];
    for (uint32_t i = 0; i < 2; i++) {
        rig_open(&rigs[i], rig_configs[1], GBA_M4A_SDK);
        gba_m4a_mute(rigs[i].core, 0x155 * i);
        rig_start(&rigs[i], 1);
        rig_drive(&rigs[i], 1, STEPS, false, 0);
    }
    assert_int_equal(rigs[0].events, rigs[1].events);
    assert_int_not_equal(rigs[0].audio, rigs[1].audio);
    rig_close(&rigs[0]);
    rig_close(&rigs[1]);
}

/* ---- Spectra ---- */

enum { WINDOW = 8192 };
static const double pi = 3.14159265358979323846;

static void record(struct rig *rig, double *left)
{
    static keyon_float_frame frames[WINDOW];
    for (int settling = 0; settling < 3; settling++)
        gba_m4a_render(rig->core, frames, WINDOW);
    for (size_t i = 0; i < WINDOW; i++)
        left[i] = sample_at(&rig->config, frames, 2 * i);
    rig_close(rig);
}

/* A sinusoid's amplitude, under a Hann window. */
static double amplitude(const double *signal, double hz, double rate_hz)
{
    double real = 0, imaginary = 0;
    for (int i = 0; i < WINDOW; i++) {
        const double value = signal[i] * (1 - cos(2 * pi * i / WINDOW));
        real += value * cos(2 * pi * hz * i / rate_hz);
        imaginary += value * sin(2 * pi * hz * i / rate_hz);
    }
    return 2 * hypot(real, imaginary) / WINDOW;
}

static void a_square_is_band_limited_and_has_no_dc(void **state)
{
    (void)state;
    for (int hifi = 0; hifi < 2; hifi++) {
        /* 4096 Hz at half duty, 240 levels high. Its 7th harmonic would fold to 19328 Hz. */
        struct rig rig;
        double signal[WINDOW];
        rig_open(&rig, (gba_m4a_config){ .rate_hz = 48000, .hifi = hifi }, GBA_M4A_SDK);
        gba_m4a_write(rig.core, GBA_M4A_IO + 0x81, 0x22, 1);
        gba_m4a_write(rig.core, GBA_M4A_IO + 0x68, 0xF080, 2);
        gba_m4a_write(rig.core, GBA_M4A_IO + 0x6C, 0x8000 | 2016, 2);
        record(&rig, signal);
        const double fundamental = 240 * 64 * 2 / pi;
        assert_true(fabs(amplitude(signal, 4096, 48000) / fundamental - 1) < 0.001);
        assert_true(fabs(amplitude(signal, 3 * 4096, 48000) * 3 / fundamental - 1) < 0.001);
        assert_true(amplitude(signal, 48000 - 7 * 4096, 48000) < fundamental / 10000);
        assert_true(amplitude(signal, 48000 - 11 * 4096, 48000) < fundamental / 10000);
        assert_true(amplitude(signal, 0, 48000) < 1);
    }
}

/* Plays a looped sine of 8 samples on the first `voices` channels, as a game may with no player. */
static void play_sine(struct rig *rig, bool hifi, uint32_t samples_a_second, uint32_t voices)
{
    static const int8_t sine[] = { 0, 70, 99, 70, 0, -70, -99, -70, 0 };
    rig_open(rig, (gba_m4a_config){ .rate_hz = 48000, .hifi = hifi }, GBA_M4A_SDK);
    uint8_t *sample = gba_m4a_ram(rig->core, GBA_M4A_EWRAM, 32);
    store_le16(sample + 2, 0x4000);
    store_le32(sample + 12, 8);
    memcpy(sample + 16, sine, sizeof sine);
    for (uint32_t voice = 0; voice < voices; voice++) {
        static const uint8_t start[] = { 0x80, 0, 255, 255, 255, 0, 255, 0 };
        uint8_t *channel = gba_m4a_ram(rig->core, GBA_M4A_BOOT_AREA + 0x50 + 0x40 * voice, 0x40);
        memcpy(channel, start, sizeof start);
        store_le32(channel + 0x20, samples_a_second);
        store_le32(channel + 0x24, GBA_M4A_EWRAM);
    }
}

static void hifi_has_the_same_pitch_and_level_but_no_images_and_no_wrap(void **state)
{
    (void)state;
    const double mixer_hz = GBA_M4A_CLOCK_HZ / 1254.0, scale = 627 * mixer_hz / (1 << 23);
    const double hz = 1000 * scale, level = 99 * 255 * 255 / 256.0;
    double exact[WINDOW], hifi[WINDOW];
    struct rig rig;
    play_sine(&rig, false, 8000, 1);
    record(&rig, exact);
    play_sine(&rig, true, 8000, 1);
    record(&rig, hifi);
    assert_true(fabs(amplitude(hifi, hz, 48000) / level - 1) < 0.002);
    assert_true(fabs(amplitude(exact, hz, 48000) / level - 1) < 0.1);
    assert_true(amplitude(exact, mixer_hz - hz, 48000) > level / 20);
    assert_true(amplitude(hifi, mixer_hz - hz, 48000) < level / 3000);
    assert_true(amplitude(hifi, 7 * hz, 48000) < level / 3000);

    play_sine(&rig, true, 8000, 4);
    record(&rig, hifi);
    assert_true(fabs(amplitude(hifi, hz, 48000) / level - 4) < 0.008);

    /* 30 kHz is above what the output can hold, and must not fold to 18 kHz. */
    play_sine(&rig, true, 240000, 1);
    record(&rig, hifi);
    assert_true(amplitude(hifi, 48000 - 30 * hz, 48000) < level / 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_and_kernels_change_nothing),
        cmocka_unit_test(skipping_leaves_the_console_as_rendering_does),
        cmocka_unit_test(noise_that_was_skipped_goes_on_from_the_same_bit),
        cmocka_unit_test(stems_add_up_to_the_mix),
        cmocka_unit_test(muting_changes_no_event),
        cmocka_unit_test(a_square_is_band_limited_and_has_no_dc),
        cmocka_unit_test(hifi_has_the_same_pitch_and_level_but_no_images_and_no_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
