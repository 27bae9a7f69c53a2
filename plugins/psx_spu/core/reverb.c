/* The reverb: a filter down to 22050 Hz, the network in RAM, and a filter back up. */
#include "kernels.h"
#include "lanes.h"
#include "support/clamp.h"

/* Some steps of the network, whose writes are held back until all have read. */
struct batch {
    const int16_t *reads[TAPS];
    int16_t writes[TAPS][REVERB_BATCH];
    int32_t reflected[2][2][REVERB_BATCH]; /* by channel, then SAME or DIFF */
};

static inline int32_t gain(const uint16_t *registers, unsigned name)
{
    return (int16_t)registers[name];
}

/* Twice the product with a gain. */
static inline int32_t twice(int32_t value, int32_t by)
{
    return value * by >> 14;
}

/* A step of a reflection's low-pass filter. In a tame plan the result lies between the filter's
 * input and `last`, so it cannot overflow. */
static ALWAYS_INLINE int64_t smooth(int64_t reflected, int64_t last, int32_t alpha, bool tame)
{
    int32_t keep = 32768 - alpha;
    if (!tame && alpha == INT16_MIN)
        keep = last == INT16_MIN ? 0 : -keep;
    const int64_t result = (reflected * 16384 + last * keep) >> 15;
    return tame || result == (int16_t)result ? result : saturate16((int32_t)result);
}

static ALWAYS_INLINE void reflect(const keyon_spu *spu, struct batch *batch, unsigned channel,
                                  const int32_t *restrict inputs, uint32_t steps)
{
    const uint16_t *registers = spu->chip.registers;
    const int32_t alpha = gain(registers, REVERB_ALPHA), wall = gain(registers, REVERB_WALL);
    const int32_t level = gain(registers, REVERB_IN + channel);
    const int16_t *const *reads = batch->reads + channel * CHANNEL_TAPS;
    const int16_t *sources[2] = { reads[TAP_SAME_SOURCE], reads[TAP_DIFF_SOURCE] };
    for (size_t i = 0; i < steps; i++) {
        const int32_t input = twice(inputs[i], level);
        for (unsigned side = 0; side < 2; side++) {
            const int32_t sum = saturate16((twice(sources[side][i], wall) + input) >> 1);
            batch->reflected[channel][side][i] = twice(sum, alpha);
        }
    }
}

/* The low-pass filters of `channels` channels. Each is serial, so the more at once the better. */
static ALWAYS_INLINE void smooth_all(const keyon_spu *spu, struct batch *batch, unsigned first,
                                     unsigned channels, bool tame, uint32_t steps)
{
    const int32_t alpha = gain(spu->chip.registers, REVERB_ALPHA);
    const int16_t *befores[4];
    bool recurs[4];
    int64_t lasts[4];
    for (unsigned k = 0; k < 2 * channels; k++) {
        const unsigned tap =
            (first + k / 2) * CHANNEL_TAPS + (k % 2 ? TAP_DIFF_LAST : TAP_SAME_LAST);
        befores[k] = batch->reads[tap];
        recurs[k] = tame || spu->plan.recurs[tap];
        lasts[k] = befores[k][0];
    }
    for (size_t i = 0; i < steps; i++) {
        for (unsigned k = 0; k < 2 * channels; k++) {
            const unsigned channel = first + k / 2;
            const int64_t last = recurs[k] ? lasts[k] : befores[k][i];
            lasts[k] = smooth(batch->reflected[channel][k % 2][i], last, alpha, tame);
            batch->writes[channel * CHANNEL_TAPS + TAP_SAME + k % 2][i] = (int16_t)lasts[k];
        }
    }
}

/* The four combs and the two all-pass filters. */
static ALWAYS_INLINE void diffuse(const uint16_t *registers, const int16_t *const *reads,
                                  int16_t *restrict first, int16_t *restrict second,
                                  int32_t *restrict results, uint32_t steps)
{
    const int32_t a1 = gain(registers, REVERB_A1), minus_a1 = saturate16(-a1);
    const int32_t a2 = gain(registers, REVERB_A2), minus_a2 = saturate16(-a2);
    for (size_t i = 0; i < steps; i++) {
        int32_t combs = 0;
        for (unsigned comb = 0; comb < 4; comb++)
            combs += twice(reads[TAP_COMB + comb][i], gain(registers, REVERB_C1 + comb));
        const int32_t delayed1 = reads[TAP_APF1_SOURCE][i], delayed2 = reads[TAP_APF2_SOURCE][i];
        const int16_t fed1 = saturate16((combs + twice(delayed1, minus_a1)) >> 1);
        const int16_t fed2 =
            saturate16(delayed1 + ((twice(fed1, a1) + twice(delayed2, minus_a2)) >> 1));
        first[i] = fed1;
        second[i] = fed2;
        results[i] = saturate16(delayed2 + (fed2 * a2 >> 15));
    }
}

/* `values` holds each channel's inputs, and gets its results. */
static ALWAYS_INLINE void run_batch(keyon_spu *spu, int32_t *const values[2], uint32_t steps)
{
    struct chip *chip = &spu->chip;
    struct reverb_plan *plan = &spu->plan;
    int16_t *ram = (int16_t *)chip->ram + (chip->reverb.cursor - plan->first_cursor);
    struct batch batch;
    for (unsigned tap = 0; tap < TAPS; tap++) {
        const int writer = plan->written_by[tap];
        batch.reads[tap] = writer < 0 ? ram + plan->addresses[tap] : batch.writes[writer];
    }
    if (plan->tame) {
        for (unsigned c = 0; c < 2; c++)
            reflect(spu, &batch, c, values[c], steps);
        smooth_all(spu, &batch, 0, 2, true, steps);
    }
    for (unsigned c = 0; c < 2; c++) {
        const unsigned taps = c * CHANNEL_TAPS;
        if (!plan->tame) {
            reflect(spu, &batch, c, values[c], steps);
            smooth_all(spu, &batch, c, 1, false, steps);
        }
        diffuse(chip->registers, batch.reads + taps, batch.writes[taps + TAP_APF1],
                batch.writes[taps + TAP_APF2], values[c], steps);
    }
    for (unsigned i = 0; i < WRITE_TAPS && (chip->registers[SPUCNT] & SPUCNT_REVERB_WRITES); i++) {
        const unsigned tap = plan->write_order[i];
        memcpy(ram + plan->addresses[tap], batch.writes[tap], steps * sizeof *ram);
    }
    chip->reverb.cursor = cursor_after(chip->registers, chip->reverb.cursor, steps);
    plan->steps -= steps;
}

static void run_network(keyon_spu *spu, uint32_t steps)
{
    struct reverb *reverb = &spu->chip.reverb;
    while (steps > 0) {
        int32_t *const values[2] = { reverb->results[0] + reverb->result_end,
                                     reverb->results[1] + reverb->result_end };
        const uint32_t count = least(steps, spu->plan.batch);
        if (count == 1) /* lets the compiler drop the loops */
            run_batch(spu, values, 1);
        else
            run_batch(spu, values, count);
        reverb->result_end += count;
        steps -= count;
    }
}

/* The half-band filter's even taps, on the low halves of the 32-bit values from `oldest` on. */
static inline lanes filter(const void *oldest)
{
    lanes sum = { 0 };
#pragma GCC unroll 20
    for (size_t k = 0; k < HALF_BAND_TAPS; k++) {
        const lanes values = load_lanes((const char *)oldest + 4 * k);
        sum += multiply_halves(values, all_lanes((uint16_t)half_band[k]));
    }
    return sum;
}

/* Moves the past values to the front of their buffers if `frames` more might not fit. */
static void make_room(struct reverb *reverb, uint32_t frames)
{
    if (reverb->input_end + frames <= REVERB_INPUTS + 2 * WINDOW - 2)
        return;
    for (unsigned c = 0; c < 2; c++) {
        memmove(reverb->inputs[c], reverb->inputs[c] + reverb->input_end - REVERB_INPUTS,
                REVERB_INPUTS * sizeof reverb->inputs[c][0]);
        memmove(reverb->results[c], reverb->results[c] + reverb->result_end - REVERB_RESULTS,
                REVERB_RESULTS * sizeof reverb->results[c][0]);
    }
    reverb->input_end = REVERB_INPUTS;
    reverb->result_end = REVERB_RESULTS;
}

void KERNEL(spu_run_reverb)(keyon_spu *spu, const int32_t *const send[2], const int16_t *wet[2],
                            uint32_t frames)
{
    enum { SPAN = 2 * (HALF_BAND_TAPS - 1), CENTRE = SPAN / 2 };
    struct reverb *reverb = &spu->chip.reverb;
    make_room(reverb, frames);
    const uint32_t odd = reverb->odd, steps = (frames + odd) / 2, first = reverb->result_end;

    for (unsigned c = 0; c < 2; c++) {
        int16_t *inputs = reverb->inputs[c] + reverb->input_end;
        for (size_t i = 0; i < frames; i++)
            inputs[i] = saturate16(send[c][i]);
        const int16_t *oldest = inputs + !odd - SPAN;
        for (size_t i = 0; i < steps; i += LANES, oldest += 2 * LANES) {
            const lanes centre = multiply_halves(load_lanes(oldest + CENTRE), all_lanes(16384));
            store_lanes(reverb->results[c] + first + i,
                        saturate_lanes((filter(oldest) + centre) >> 15));
        }
    }
    run_network(spu, steps);

    /* Each lane is an even frame, which repeats an old result, and the odd frame after it. */
    for (unsigned c = 0; c < 2; c++) {
        const int32_t *results = reverb->results[c] + first;
        for (size_t i = 0; 2 * i < frames + odd; i += LANES) {
            lanes filtered = { 0 };
            if (i < steps)
                filtered = saturate_lanes(filter(results + i - (HALF_BAND_TAPS - 1)) >> 14);
            store_lanes(spu->buffers.wet[c] + 2 * i,
                        join_halves(load_lanes(results + i - HALF_BAND_TAPS / 2), filtered));
        }
        wet[c] = spu->buffers.wet[c] + odd;
    }
    reverb->input_end += frames;
    reverb->odd = (frames + odd) & 1;
}
