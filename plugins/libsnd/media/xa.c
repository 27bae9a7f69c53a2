/* The arithmetic is Mednafen's; no capture of a console's XA output was at hand. */
#include "xa.h"

#include <string.h>

#include "support/clamp.h"
#include "support/state.h"

enum {
    UNIT_SAMPLES = 28,
    GROUP_DATA_AT = 16,
    PHASES = 7,
    PADDED_TAPS = 32, /* a whole number of vectors */
};

/* Prediction weights in 1/64. Filters 5 to 15 predict nothing. */
static const int8_t weights[16][2] = {
    { 0, 0 }, { 60, 0 }, { 115, -52 }, { 98, -55 }, { 122, -60 }
};

/* The resampler's weights in 1/32768, oldest input first. No row's magnitudes add up to 65536, so
 * a sum fits 32 bits. */
static const int16_t impulse[PHASES][PADDED_TAPS] = {
    { 0,     -5,   17,    -35, 70,   -23, -68, 347, -839, 2062, -4681, 15367, 21472,
      -5882, 2810, -1352, 635, -235, 26,  43,  -35, 16,   -8,   2,     0 },
    { 0,     -2,   10,    -34, 65,   -84, 52, 9,   -266, 1024, -2680, 9036, 26516,
      -6016, 3021, -1571, 848, -365, 107, 10, -16, 17,   -8,   3,     -1 },
    { -2,    0,    3,     -19, 60,   -75, 162, -227, 306, -67, -615, 3229, 29883,
      -4532, 2488, -1471, 882, -424, 166, -27, 5,    6,   -8,  3,    -1 },
    { -1,    3,    -2,   -5,  31,   -74, 179, -402, 689, -926, 1272, -1446, 31033,
      -1446, 1272, -926, 689, -402, 179, -74, 31,   -5,  -2,   3,    -1 },
    { -1,   3,    -8,  6,   5,    -27, 166, -424, 882, -1471, 2488, -4532, 29883,
      3229, -615, -67, 306, -227, 162, -75, 60,   -19, 3,     0,    -2 },
    { -1,   3,     -8,   17,   -16, 10, 107, -365, 848, -1571, 3021, -6016, 26516,
      9036, -2680, 1024, -266, 9,   52, -84, 65,   -34, 10,    -2,   0 },
    { 0,     2,     -8,   16,   -35, 43,  26,  -235, 635, -1352, 2810, -5882, 21472,
      15367, -4681, 2062, -839, 347, -68, -23, 70,   -35, 17,    -5,   0 },
};

static uint32_t units_in_group(uint8_t coding)
{
    return coding & XA_8_BIT ? 4 : 8;
}

/* Inputs that the resampler takes for seven outputs. */
static uint32_t phase_step(uint8_t coding)
{
    return coding & XA_HALF_RATE ? 3 : 6;
}

static uint32_t sector_samples(uint8_t coding)
{
    return XA_GROUPS * units_in_group(coding) * UNIT_SAMPLES / (coding & XA_STEREO ? 2 : 1);
}

uint32_t xa_sector_frames(uint8_t coding)
{
    return sector_samples(coding) / phase_step(coding) * PHASES;
}

static void decode_unit(const uint8_t *group, uint32_t unit, bool wide, int16_t history[2],
                        int16_t out[UNIT_SAMPLES])
{
    const uint8_t *parameters = group + (unit < 4 ? unit : unit + 4);
    const unsigned shift = parameters[0] & 15;
    const int8_t *weight = weights[parameters[0] >> 4];

    const uint8_t *data = group + GROUP_DATA_AT + (wide ? unit : unit / 2);
    const unsigned raise = wide || unit % 2 ? 8 : 12;
    const unsigned mask = wide ? 0xFF00 : 0xF000;

    int32_t last = history[0], before = history[1];
    for (uint32_t i = 0; i < UNIT_SAMPLES; i++) {
        const int32_t residual = (int16_t)(data[4 * i] << raise & mask) >> shift;
        out[i] = saturate16(residual + (before * weight[1] >> 6) + (last * weight[0] >> 6));
        before = last;
        last = out[i];
    }
    history[0] = (int16_t)last;
    history[1] = (int16_t)before;

    /* A unit whose two copies of the parameters differ still moves the history. */
    if (parameters[0] != parameters[4])
        memset(out, 0, UNIT_SAMPLES * sizeof *out);
}

uint32_t xa_decode_adpcm(struct xa_decoder *decoder, const uint8_t *sector,
                         int16_t out[2][XA_MAX_SAMPLES])
{
    const uint8_t coding = sector[XA_CODING_AT];
    uint32_t filled[2] = { 0, 0 };
    for (uint32_t g = 0; g < XA_GROUPS; g++) {
        const uint8_t *group = sector + XA_SUBHEADER_BYTES + g * XA_GROUP_BYTES;
        for (uint32_t unit = 0; unit < units_in_group(coding); unit++) {
            const uint32_t side = coding & XA_STEREO ? unit % 2 : 0;
            decode_unit(group, unit, coding & XA_8_BIT, decoder->history[side],
                        out[side] + filled[side]);
            filled[side] += UNIT_SAMPLES;
        }
    }
    return filled[0];
}

static int16_t convolve(const int16_t *weight, const int16_t *input)
{
    int32_t sum = 0;
    /* Unrolled first, the loop would not become a vector dot product. */
#pragma GCC unroll 1
    for (uint32_t k = 0; k < PADDED_TAPS; k++)
        sum += weight[k] * input[k];
    return saturate16(sum >> 15);
}

uint32_t xa_decode(struct xa_decoder *decoder, const uint8_t *sector,
                   keyon_frame out[XA_MAX_FRAMES])
{
    const uint8_t coding = sector[XA_CODING_AT];
    int16_t samples[2][XA_MAX_SAMPLES];
    const uint32_t count = xa_decode_adpcm(decoder, sector, samples);

    int16_t input[2][XA_TAPS + XA_MAX_SAMPLES + PADDED_TAPS];
    for (uint32_t side = 0; side < 2; side++) {
        memcpy(input[side], decoder->recent[side], sizeof decoder->recent[side]);
        memcpy(input[side] + XA_TAPS, samples[coding & XA_STEREO ? side : 0],
               count * sizeof(int16_t));
        memset(input[side] + XA_TAPS + count, 0, PADDED_TAPS * sizeof(int16_t));
        memcpy(decoder->recent[side], input[side] + count, sizeof decoder->recent[side]);
    }

    /* Every sector holds a multiple of six samples, so each starts at phase 0. */
    const uint32_t step = phase_step(coding), frames = xa_sector_frames(coding);
    for (uint32_t i = 0; i < frames; i++) {
        const uint32_t at = i * step / PHASES;
        const int16_t *weight = impulse[i * step % PHASES];
        out[i] = (keyon_frame){ convolve(weight, input[0] + at), convolve(weight, input[1] + at) };
    }
    return frames;
}

void xa_mix(const uint8_t gain[2][2], keyon_frame *frames, uint32_t count)
{
    const int32_t ll = gain[0][0], lr = gain[0][1], rl = gain[1][0], rr = gain[1][1];
    for (uint32_t i = 0; i < count; i++) {
        const int32_t left = frames[i].left, right = frames[i].right;
        frames[i].left = saturate16((left * ll >> 7) + (right * rl >> 7));
        frames[i].right = saturate16((left * lr >> 7) + (right * rr >> 7));
    }
}

void xa_walk_state(struct state *s, struct xa_decoder *decoder)
{
    STATE_ARRAY(s, decoder->history);
    STATE_ARRAY(s, decoder->recent);
}
