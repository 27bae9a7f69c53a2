/* From a key and a fine value, in 1/128 semitone, to the pitch register. 0x1000 is 44100 Hz. */
#include <stdlib.h>

#include "sequencer.h"

enum { FINE_STEPS = 128, OCTAVE_STEPS = 12 * FINE_STEPS, MAX_PITCH = 0x3FFF };

/* floor(32768 * 2^(i / 12)) */
static const uint16_t semitones[12] = {
    32768, 34716, 36780, 38967, 41285, 43740, 46340, 49096, 52015, 55108, 58385, 61857,
};

/* floor(32768 * 2^(i / 1536)) */
static const uint16_t fractions[FINE_STEPS] = {
    32768, 32782, 32797, 32812, 32827, 32842, 32856, 32871, 32886, 32901, 32916, 32931, 32945,
    32960, 32975, 32990, 33005, 33020, 33035, 33050, 33065, 33080, 33094, 33109, 33124, 33139,
    33154, 33169, 33184, 33199, 33214, 33229, 33244, 33259, 33274, 33289, 33304, 33319, 33334,
    33349, 33364, 33379, 33394, 33410, 33425, 33440, 33455, 33470, 33485, 33500, 33515, 33530,
    33546, 33561, 33576, 33591, 33606, 33621, 33636, 33652, 33667, 33682, 33697, 33712, 33728,
    33743, 33758, 33773, 33789, 33804, 33819, 33834, 33850, 33865, 33880, 33896, 33911, 33926,
    33941, 33957, 33972, 33987, 34003, 34018, 34033, 34049, 34064, 34080, 34095, 34110, 34126,
    34141, 34157, 34172, 34187, 34203, 34218, 34234, 34249, 34265, 34280, 34296, 34311, 34327,
    34342, 34358, 34373, 34389, 34404, 34420, 34435, 34451, 34466, 34482, 34497, 34513, 34528,
    34544, 34560, 34575, 34591, 34606, 34622, 34638, 34653, 34669, 34685, 34700,
};

/* floor(4096 * 2^(i / 192)), for profile 4.1 */
static const uint16_t sixteenths[192] = {
    4096, 4110, 4125, 4140, 4155, 4170, 4185, 4200, 4216, 4231, 4246, 4261, 4277, 4292, 4308, 4323,
    4339, 4355, 4371, 4386, 4402, 4418, 4434, 4450, 4466, 4482, 4499, 4515, 4531, 4548, 4564, 4581,
    4597, 4614, 4630, 4647, 4664, 4681, 4698, 4715, 4732, 4749, 4766, 4783, 4801, 4818, 4835, 4853,
    4870, 4888, 4906, 4924, 4941, 4959, 4977, 4995, 5013, 5031, 5050, 5068, 5086, 5105, 5123, 5142,
    5160, 5179, 5198, 5216, 5235, 5254, 5273, 5292, 5311, 5331, 5350, 5369, 5389, 5408, 5428, 5447,
    5467, 5487, 5507, 5527, 5547, 5567, 5587, 5607, 5627, 5648, 5668, 5688, 5709, 5730, 5750, 5771,
    5792, 5813, 5834, 5855, 5876, 5898, 5919, 5940, 5962, 5983, 6005, 6027, 6049, 6070, 6092, 6114,
    6137, 6159, 6181, 6203, 6226, 6248, 6271, 6294, 6316, 6339, 6362, 6385, 6408, 6431, 6455, 6478,
    6501, 6525, 6549, 6572, 6596, 6620, 6644, 6668, 6692, 6716, 6741, 6765, 6789, 6814, 6839, 6863,
    6888, 6913, 6938, 6963, 6988, 7014, 7039, 7064, 7090, 7116, 7141, 7167, 7193, 7219, 7245, 7271,
    7298, 7324, 7351, 7377, 7404, 7431, 7458, 7485, 7512, 7539, 7566, 7593, 7621, 7648, 7676, 7704,
    7732, 7760, 7788, 7816, 7844, 7873, 7901, 7930, 7958, 7987, 8016, 8045, 8074, 8103, 8133, 8162,
};

static int floor_divide(int value, int divisor)
{
    return value / divisor - (value % divisor < 0);
}

static uint16_t pitch_4_7(int steps)
{
    const int octave = floor_divide(steps, OCTAVE_STEPS), shift = 2 - octave;
    if (shift <= 0)
        return MAX_PITCH;
    if (shift > 16)
        return 0;
    const int rest = steps - octave * OCTAVE_STEPS;
    const uint32_t ratio = (uint32_t)semitones[rest / FINE_STEPS] * fractions[rest % FINE_STEPS];
    return (uint16_t)(((ratio >> 16) + (1U << (shift - 1))) >> shift);
}

/* This one has no clamp, and wraps at 16 bits. */
static uint16_t pitch_4_1(int steps)
{
    const int octave = floor_divide(steps, OCTAVE_STEPS);
    if (abs(octave) > 16)
        return 0;
    const uint32_t ratio = sixteenths[(steps - octave * OCTAVE_STEPS) / 8];
    return (uint16_t)(octave < 0 ? ratio >> -octave : ratio << octave);
}

static uint16_t pitch_of_steps(const keyon_libsnd *snd, int steps)
{
    return is_4_1(snd) ? pitch_4_1(steps) : pitch_4_7(steps);
}

uint16_t snd_pitch(const keyon_libsnd *snd, const keyon_vab_tone *tone, int key, int fine)
{
    return pitch_of_steps(snd, (key - tone->centre) * FINE_STEPS + fine + tone->shift);
}

/* A note-on keeps the tone's shift below one semitone. */
uint16_t snd_note_pitch(const keyon_libsnd *snd, const keyon_vab_tone *tone, int key)
{
    return snd_pitch(snd, tone, key, tone->shift < FINE_STEPS ? 0 : FINE_STEPS - 1 - tone->shift);
}

uint16_t snd_bent_pitch(const keyon_libsnd *snd, const keyon_vab_tone *tone, int key, int wheel)
{
    if (wheel >= 64) {
        const int rise = (wheel - 64) * tone->bend_up;
        return snd_pitch(snd, tone, key + rise / 63, 2 * (rise % 63));
    }
    const int fall = (64 - wheel) * tone->bend_down;
    return snd_pitch(snd, tone, key - fall / 64 - 1, 127 - 2 * (fall % 64));
}
