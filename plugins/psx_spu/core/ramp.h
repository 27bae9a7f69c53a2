/* Envelopes and volume sweeps. Both are a series of regular staircases, each drawn in one go. */
#ifndef SPU_RAMP_H
#define SPU_RAMP_H

#include <stdlib.h>

#include "chip.h"
#include "lanes.h"
#include "support/clamp.h"

enum {
    DIVIDER_BITS = 15, /* a step comes when the divider reaches 1 << DIVIDER_BITS */
    FROZEN = 31,       /* in place of a period */
    SWEEP = 1 << 15,
    SWEEP_EXPONENTIAL = 1 << 14,
    SWEEP_FALLING = 1 << 13,
    SWEEP_INVERTED = 1 << 12,
};

struct slope {
    int32_t step;
    uint32_t period_bits; /* a step comes every 1 << period_bits frames */
    int32_t room;         /* the level can move this far with no change of rule */
};

/* The rule that turns a 7-bit rate into a slope. `frozen` is the rate that never steps. */
static ALWAYS_INLINE struct slope slope_of(uint32_t rate, bool exponential, bool falling,
                                           bool negative, int32_t level, uint32_t frozen)
{
    const uint32_t shift = rate >> 2;
    const int32_t base = negative ? (int32_t)(rate & 3) - 8 : 7 - (int32_t)(rate & 3);
    struct slope slope = {
        .step = shift < 11 ? base * (1 << (11 - shift)) : base,
        .period_bits = shift > 11 ? shift - 11 : 0,
        .room = falling ? level - 1 : 0x1ffe - (level & 0x1fff),
    };
    if (exponential && falling) {
        const int32_t size = -slope.step;
        slope.step = slope.step * level >> 15;
        /* The product's distance from the next multiple of 2^15 on its way to zero. */
        const int32_t spare = (size * abs(level) - (level > 0)) & 0x7fff;
        slope.room = spare < size * abs(slope.step) ? 0 : spare / size;
    } else if (exponential && (level & 0x7fff) >= 0x6000) {
        const uint32_t slower = shift < 10 ? 0 : least(shift - 9, 2);
        slope.step >>= 2 - slower;
        slope.period_bits += slower;
    }
    if (slope.period_bits > DIVIDER_BITS)
        slope.period_bits = rate == frozen ? FROZEN : DIVIDER_BITS;
    return slope;
}

static ALWAYS_INLINE void fill_level(int32_t *levels, int32_t level, uint32_t frames)
{
    const size_t count = levels ? frames : 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i += LANES)
        store_lanes(levels + i, all_lanes(level));
}

/* Follows a slope for at most `*frames` frames, and leaves there how many it took. `levels`, if
 * not null, gets the level before each frame's step. Returns true if it stopped at a step that
 * leaves the slope's room, which the caller must then add. `resting` says that steps are void. */
static ALWAYS_INLINE bool climb(struct ramp *ramp, struct slope slope, bool resting,
                                int32_t *levels, uint32_t *frames)
{
    if (slope.period_bits == FROZEN) {
        fill_level(levels, ramp->level, *frames);
        return false;
    }
    const uint32_t bits = slope.period_bits, tick_bits = DIVIDER_BITS - bits;
    const uint32_t waited = ramp->divider >> tick_bits;
    const int32_t step = resting ? 0 : slope.step, size = abs(step);
    uint32_t steps = (waited + *frames) >> bits;
    const bool leaves = !resting && steps > 0 && (int32_t)steps * size > slope.room;
    if (leaves) {
        steps = slope.room < size || size == 0 ? 0 : (uint32_t)(slope.room / size);
        *frames = ((steps + 1) << bits) - waited;
    }

    if (step == 0) {
        fill_level(levels, ramp->level, *frames);
    } else if (levels) {
        const lanes first = all_lanes(ramp->level), rise = all_lanes(step & 0xffff);
        lanes count = lane_numbers() + (int32_t)waited;
        for (size_t i = 0, end = *frames; i < end; i += LANES, count += LANES)
            store_lanes(levels + i, first + multiply_halves(count >> bits, rise));
    }

    const uint32_t total = waited + *frames;
    ramp->level = (int16_t)(ramp->level + step * (int32_t)steps);
    if (total >> bits)
        ramp->divider = (uint16_t)((total << tick_bits) & 0x7fff);
    else
        ramp->divider = (uint16_t)(ramp->divider + (*frames << tick_bits));
    return leaves;
}

/* ---- Volumes ---- */

static inline int16_t fixed_volume(uint16_t control)
{
    return (int16_t)(control << 1);
}

static inline bool volume_is_steady(const struct ramp *volume, uint16_t control)
{
    return !(control & SWEEP) && volume->level == fixed_volume(control);
}

/* Steps a volume through `frames` frames, at least one. `levels`, if not null, gets each one's. */
static inline void run_volume(struct ramp *volume, uint16_t control, int32_t *levels,
                              uint32_t frames)
{
    const bool exponential = control & SWEEP_EXPONENTIAL, falling = control & SWEEP_FALLING;
    const bool inverted = (control & SWEEP_INVERTED) && !(falling && exponential);
    const bool snaps = falling && !((control & SWEEP_INVERTED) && exponential);
    while (frames > 0) {
        const int32_t level = volume->level;
        if (!(control & SWEEP) || (snaps && (inverted ? level >= 0 : level <= 0))) {
            volume->level = control & SWEEP ? 0 : fixed_volume(control);
            fill_level(levels, volume->level, frames);
            if (levels)
                levels[0] = level;
            return;
        }
        const struct slope slope = slope_of(control & 0x7f, exponential, falling,
                                            falling != inverted, inverted ? ~level : level, 0x7f);
        uint32_t taken = frames;
        if (climb(volume, slope, saturate16(level + slope.step) == level, levels, &taken)) {
            const int32_t sum = volume->level + slope.step;
            volume->level = falling ? (int16_t)sum : saturate16(sum);
        }
        frames -= taken;
        levels = levels ? levels + taken : NULL;
    }
}

/* ---- Envelopes ---- */

static inline bool envelope_falls(const struct voice *voice)
{
    if (voice->phase == KEYON_SPU_SUSTAIN)
        return voice->registers[VOICE_ADSR2] & 0x4000;
    return voice->phase != KEYON_SPU_ATTACK;
}

static inline bool note_is_over(const struct voice *voice)
{
    return voice->phase == KEYON_SPU_RELEASE && voice->envelope.level == 0;
}

static inline bool envelope_stays_shut(const struct voice *voice)
{
    return voice->envelope.level == 0 && voice->phase >= KEYON_SPU_SUSTAIN && envelope_falls(voice);
}

static inline int32_t sustain_level(const struct voice *voice)
{
    return ((voice->registers[VOICE_ADSR1] & 15) + 1) * 0x800;
}

static ALWAYS_INLINE struct slope envelope_slope(const struct voice *voice, bool falling)
{
    const uint32_t adsr1 = voice->registers[VOICE_ADSR1], adsr2 = voice->registers[VOICE_ADSR2];
    const int32_t level = voice->envelope.level;
    switch (voice->phase) {
    case KEYON_SPU_ATTACK:
        return slope_of(adsr1 >> 8 & 0x7f, adsr1 >> 15, false, false, level, 0x7f);
    case KEYON_SPU_DECAY: {
        struct slope slope = slope_of(4 * (adsr1 >> 4 & 15), true, true, true, level, 0x7c);
        if (slope.room > level - sustain_level(voice))
            slope.room = level - sustain_level(voice);
        return slope;
    }
    case KEYON_SPU_SUSTAIN:
        return slope_of(adsr2 >> 6 & 0x7f, adsr2 >> 15, falling, falling, level, 0x7f);
    default:
        return slope_of(4 * (adsr2 & 31), adsr2 & 32, true, true, level, 0x7c);
    }
}

static inline int16_t envelope_after(const struct voice *voice, int32_t step, bool falling)
{
    const int32_t sum = voice->envelope.level + step;
    if (voice->phase == KEYON_SPU_ATTACK)
        return saturate16(sum);
    if ((int16_t)sum >= 0)
        return (int16_t)sum;
    return falling ? 0 : INT16_MAX;
}

/* Steps the envelope through `frames` frames. `levels`, if not null, gets each one's. Returns the
 * frame whose step ends the release, or NO_FRAME. */
static inline uint32_t run_envelope(struct voice *voice, int32_t *levels, uint32_t frames)
{
    struct ramp *envelope = &voice->envelope;
    uint32_t over_at = NO_FRAME;
    for (uint32_t done = 0; done < frames;) {
        if (voice->phase == KEYON_SPU_ATTACK && envelope->level == INT16_MAX)
            voice->phase = KEYON_SPU_DECAY;
        const bool falling = envelope_falls(voice), decays = voice->phase == KEYON_SPU_DECAY;
        struct slope slope = envelope_slope(voice, falling);
        if (envelope->level < 0)
            slope.room = -1;
        const bool resting =
            !decays && envelope_after(voice, slope.step, falling) == envelope->level;
        uint32_t taken = frames - done;
        const bool leaves = climb(envelope, slope, resting, levels ? levels + done : NULL, &taken);
        done += taken;
        if (!leaves)
            break;
        envelope->level = envelope_after(voice, slope.step, falling);
        if (decays && envelope->level < sustain_level(voice))
            voice->phase = KEYON_SPU_SUSTAIN;
        if (note_is_over(voice))
            over_at = done - 1;
    }
    return over_at;
}

#endif
