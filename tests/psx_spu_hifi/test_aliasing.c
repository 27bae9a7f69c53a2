/* Measures what each interpolator adds to a pure tone, and prints the table of the manual.
 *
 * The tone's period is a whole number of samples, and the sample holds exactly one of its partials
 * when that period is 3, 4 or 6. Over 4096 periods of frames the output repeats, so a single DFT
 * bin holds the wanted tone, and all other power is aliases, images and noise. */
#include <math.h>
#include <stdlib.h>

#include "keyon/psx_spu_hifi.h"
#include "scene.h"
#include "support/test.h"

enum { SETTLING = 100, FRAMES = 12 * 4096, LOOP_SAMPLES = 3 * 28 };

struct tone {
    int period; /* in samples */
    unsigned pitch;
    double least_gain_db; /* how much less the band-limited path must add than the Gaussian */
};

/* In dB against the sample's own tone. */
struct levels {
    double wanted, unwanted;
};

/* Returns the tone's power. */
static double start_tone(keyon_spu *spu, struct tone tone)
{
    static const int8_t cycles[7][6] = {
        [3] = { 6, -3, -3 },
        [4] = { 6, 0, -6, 0 },
        [6] = { 6, 3, -3, -6, -3, 3 },
    };
    uint8_t blocks[3][16] = { { 0, 4 }, { 0, 0 }, { 0, 3 } };
    for (int i = 0; i < LOOP_SAMPLES; i++)
        blocks[i / 28][2 + i % 28 / 2] |= (cycles[tone.period][i % tone.period] & 15) << i % 2 * 4;
    set_stage(spu);
    keyon_spu_poke(spu, SAMPLE_AT, (const uint8_t *)blocks, sizeof blocks);
    key_on(spu, 0, tone.pitch, 0x3fff);
    return 0.75 * 0.75 / 2;
}

static struct levels analyse(const double *signal, struct tone tone, double reference)
{
    const double cycles_per_frame = tone.pitch / 4096.0 / tone.period, turn = 2 * acos(-1);
    double real = 0, imaginary = 0, total = 0;
    for (size_t i = 0; i < FRAMES; i++) {
        real += signal[i] * cos(turn * cycles_per_frame * (double)i);
        imaginary += signal[i] * sin(turn * cycles_per_frame * (double)i);
        total += signal[i] * signal[i] / FRAMES;
    }
    /* A tone above half the output rate can only come out as an alias. */
    const double wanted =
        cycles_per_frame < 0.5 ? 2 * (real * real + imaginary * imaginary) / FRAMES / FRAMES : 0;
    return (struct levels){ 10 * log10(wanted / reference),
                            10 * log10((total - wanted) / reference) };
}

static void the_sinc_adds_less_than_the_gaussian(void **unused)
{
    (void)unused;
    static const struct tone tones[] = {
        { 6, 0x0400, 30 }, { 4, 0x0400, 30 }, { 3, 0x0400, 30 }, { 6, 0x0b50, 30 },
        { 4, 0x0b50, 30 }, { 3, 0x0b50, 30 }, { 4, 0x16a1, 30 }, { 3, 0x1c82, 10 },
        { 4, 0x2d41, 10 }, { 3, 0x2d41, 30 },
    };
    static keyon_frame exact[SETTLING + FRAMES];
    static keyon_float_frame floats[SETTLING + FRAMES];
    static double signals[2][FRAMES];
    print_message("tone/rate  pitch  Gaussian: tone, unwanted   sinc: tone, unwanted (dB)\n");
    for (size_t t = 0; t < KEYON_COUNT(tones); t++) {
        keyon_spu *spu = keyon_spu_create(NULL);
        keyon_spu_hifi *hifi = keyon_spu_hifi_create(NULL);
        const double power = start_tone(spu, tones[t]);
        start_tone(keyon_spu_hifi_chip(hifi), tones[t]);
        keyon_spu_render(spu, NULL, exact, KEYON_COUNT(exact));
        keyon_spu_hifi_render(hifi, NULL, floats, KEYON_COUNT(floats));
        for (size_t i = 0; i < FRAMES; i++) {
            signals[0][i] = exact[SETTLING + i].left / 32768.0;
            signals[1][i] = floats[SETTLING + i].left;
        }
        const struct levels gauss = analyse(signals[0], tones[t], power);
        const struct levels sinc = analyse(signals[1], tones[t], power);
        print_message("1/%d        %04x   %6.1f %6.1f              %6.1f %6.1f\n", tones[t].period,
                      tones[t].pitch, gauss.wanted, gauss.unwanted, sinc.wanted, sinc.unwanted);
        assert_true(sinc.unwanted < gauss.unwanted - tones[t].least_gain_db);
        assert_true(sinc.wanted >= gauss.wanted);
        keyon_spu_destroy(spu);
        keyon_spu_hifi_destroy(hifi);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(the_sinc_adds_less_than_the_gaussian) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
