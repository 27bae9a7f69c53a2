/* The interpolation filters: a sinc under a Kaiser window, for each band of speeds. */
#include <math.h>

#include "path.h"

/* The window's stop band is near -70 dB. At speeds up to 1 the cutoff is this share of the sample's
 * own rate, and above that the same share of the output's. */
static const double beta = 7.0, cutoff = 0.45, pi = 3.14159265358979323846;

/* The Bessel function I0, of the root of `square`. */
static double bessel(double square)
{
    double sum = 1, term = 1;
    for (int k = 1; k < 24; k++) {
        term *= square / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

void hifi_fill_sinc(sinc_table table)
{
    for (int phase = 0; phase <= SINC_PHASES; phase++) {
        double distances[SINC_TAPS], window[SINC_TAPS];
        for (int tap = 0; tap < SINC_TAPS; tap++) {
            distances[tap] = tap - (SINC_BEHIND + 1) - (double)phase / SINC_PHASES;
            const double across = distances[tap] / (SINC_TAPS / 2.0);
            window[tap] = bessel(beta * beta * (1 - across * across));
        }
        for (int band = 0; band < SINC_BANDS; band++) {
            const double radians = 2 * pi * cutoff / (1 + (double)band / BANDS_PER_UNIT);
            double weights[SINC_TAPS], sum = 0;
            for (int tap = 0; tap < SINC_TAPS; tap++) {
                const double angle = radians * distances[tap];
                weights[tap] = window[tap] * (angle == 0 ? 1 : sin(angle) / angle);
                sum += weights[tap];
            }
            for (int tap = 0; tap < SINC_TAPS; tap++)
                table[band][phase][tap] = (float)(weights[tap] / sum);
        }
    }
}
