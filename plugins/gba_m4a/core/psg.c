/* The four PSG channels. Registers and rates follow GBATEK, and sequencing follows mGBA. */
#include <limits.h>
#include <string.h>

#include "hardware.h"

enum { TICK_SHIFT = 15, MAX_FREQUENCY = 2047, DAC_BITS = 0xF8 };

static unsigned written_frequency(const uint8_t *io, unsigned channel)
{
    const struct psg_registers at = psg_registers(channel);
    return (io[at.control] & 7U) << 8 | io[at.frequency];
}

static uint32_t step_cycles(const struct psg *psg, const uint8_t *io, unsigned channel)
{
    if (channel == NOISE) {
        const unsigned value = io[psg_registers(NOISE).frequency];
        return (value & 7 ? 64 * (value & 7) : 32) << (value >> 4);
    }
    const unsigned n = channel == SQUARE_1 ? psg->square_frequency : written_frequency(io, channel);
    return (channel == WAVE ? 8 : 16) * (2048 - n);
}

/* ---- Wave RAM ---- */

struct nibbles {
    unsigned first, count;
};

static struct nibbles played_nibbles(const uint8_t *io)
{
    if (io[REG_WAVE_ENABLE] & WAVE_BOTH_BANKS)
        return (struct nibbles){ 0, 2 * BANK_NIBBLES };
    return (struct nibbles){ io[REG_WAVE_ENABLE] & WAVE_BANK ? BANK_NIBBLES : 0, BANK_NIBBLES };
}

/* Wave RAM is a shift register. Playing only counts the shifts; this carries them out. */
static void settle_wave(struct psg *psg, const uint8_t *io)
{
    const struct nibbles played = played_nibbles(io);
    const unsigned shifts = psg->generators[WAVE].phase & (played.count - 1);
    uint8_t *wave = psg->wave + played.first, head[sizeof psg->wave];
    memcpy(head, wave, shifts);
    memmove(wave, wave + shifts, played.count - shifts);
    memcpy(wave + played.count - shifts, head, shifts);
    psg->generators[WAVE].phase = 0;
}

/* ---- The noise register ---- */

/* The shifts after which its feedback falls out. */
static unsigned noise_reach(const uint8_t *io)
{
    return io[psg_registers(NOISE).frequency] & NOISE_NARROW ? 6 : 14;
}

/* The noise's phase is its shift register, above the last bit that fell out of it. */
static inline unsigned shifted_within_reach(unsigned phase, unsigned reach, unsigned shifts)
{
    const unsigned fallen = phase & ((2U << shifts) - 2);
    return phase >> shifts ^ (fallen ^ fallen << 1) << (reach - shifts);
}

static inline unsigned shifted(unsigned phase, unsigned reach, uint32_t shifts)
{
    for (; shifts > reach; shifts -= reach)
        phase = shifted_within_reach(phase, reach, reach);
    return shifted_within_reach(phase, reach, shifts);
}

/* Shifts that nobody hears are only counted, since a trigger usually makes them moot. Whole turns
 * of the sequence are dropped, but for the first, which flushes out any wider bits. */
static void owe_shifts(struct psg *psg, const uint8_t *io, uint32_t shifts)
{
    const uint32_t turn = (2U << noise_reach(io)) - 1, owed = psg->owed_shifts + shifts;
    psg->owed_shifts = owed < turn ? owed : turn + owed % turn;
}

void m4a_psg_settle_noise(struct psg *psg, const uint8_t *io)
{
    uint16_t *phase = &psg->generators[NOISE].phase;
    *phase = (uint16_t)shifted(*phase, noise_reach(io), psg->owed_shifts);
    psg->owed_shifts = 0;
}

/* ---- Lengths, the sweep and envelopes ---- */

static unsigned sweep_period(const uint8_t *io)
{
    return io[REG_SWEEP] >> 4 & 7;
}

/* The next frequency. One that is too high switches the channel off. */
static unsigned swept(struct psg *psg, const uint8_t *io)
{
    const unsigned change = psg->sweep_frequency >> (io[REG_SWEEP] & 7);
    const unsigned next = psg->sweep_frequency + (io[REG_SWEEP] & SWEEP_DOWN ? -change : change);
    if (next > MAX_FREQUENCY)
        psg->generators[SQUARE_1].on = false;
    return next;
}

static void tick_sweep(struct psg *psg, const uint8_t *io)
{
    if (!psg->generators[SQUARE_1].on || !sweep_period(io))
        return;
    if (psg->sweep_wait > 1) {
        psg->sweep_wait--;
        return;
    }
    psg->sweep_wait = (uint8_t)sweep_period(io);
    const unsigned next = swept(psg, io);
    if (next <= MAX_FREQUENCY && io[REG_SWEEP] & 7) {
        psg->square_frequency = psg->sweep_frequency = (uint16_t)next;
        swept(psg, io);
    }
}

static void tick_envelope(struct generator *generator, uint8_t envelope)
{
    if (generator->envelope_wait > 1) {
        generator->envelope_wait--;
        return;
    }
    generator->envelope_wait = envelope & 7;
    if (envelope & ENVELOPE_UP)
        generator->volume += generator->volume < 15;
    else
        generator->volume -= generator->volume > 0;
}

static bool has_envelope(const struct psg *psg, const uint8_t *io, unsigned channel)
{
    return channel != WAVE && psg->generators[channel].on &&
           io[psg_registers(channel).envelope] & 7;
}

static bool counts_length(const struct psg *psg, const uint8_t *io, unsigned channel)
{
    return io[psg_registers(channel).control] & PSG_USE_LENGTH && psg->generators[channel].length;
}

keyon_time m4a_psg_next_tick(const struct psg *psg, const uint8_t *io, keyon_time now)
{
    unsigned steps = psg->generators[SQUARE_1].on && sweep_period(io) ? 1 << 2 | 1 << 6 : 0;
    for (unsigned channel = 0; channel < PSG_CHANNELS; channel++) {
        steps |= counts_length(psg, io, channel) ? 0x55 : 0;
        steps |= has_envelope(psg, io, channel) ? 1 << 7 : 0;
    }
    if (!steps)
        return KEYON_NEVER;
    steps |= steps << 8;
    const keyon_time next = (now >> TICK_SHIFT) + 1;
    return (next + (unsigned)__builtin_ctz(steps >> (next & 7))) << TICK_SHIFT;
}

void m4a_psg_tick(struct psg *psg, const uint8_t *io, keyon_time now)
{
    const unsigned step = now >> TICK_SHIFT & 7;
    for (unsigned channel = 0; channel < PSG_CHANNELS; channel++) {
        struct generator *generator = &psg->generators[channel];
        if (step % 2 == 0 && counts_length(psg, io, channel) && --generator->length == 0)
            generator->on = false;
        if (step == 7 && has_envelope(psg, io, channel))
            tick_envelope(generator, io[psg_registers(channel).envelope]);
    }
    if (step % 4 == 2)
        tick_sweep(psg, io);
}

/* ---- Registers ---- */

static bool is_powered(const uint8_t *io, unsigned channel)
{
    if (!(io[REG_SOUNDCNT_X] & MASTER_ENABLE))
        return false;
    if (channel == WAVE)
        return io[REG_WAVE_ENABLE] & WAVE_ON;
    return io[psg_registers(channel).envelope] & DAC_BITS;
}

static unsigned longest_length(unsigned channel)
{
    return channel == WAVE ? 256 : 64;
}

static void trigger(struct psg *psg, const uint8_t *io, unsigned channel)
{
    const struct psg_registers at = psg_registers(channel);
    struct generator *generator = &psg->generators[channel];
    if (!generator->on || channel >= WAVE)
        generator->wait_cycles = step_cycles(psg, io, channel);
    generator->on = true;
    generator->volume = io[at.envelope] >> 4;
    generator->envelope_wait = io[at.envelope] & 7;
    if (generator->length == 0)
        generator->length = (uint16_t)longest_length(channel);
    if (channel == NOISE) {
        generator->phase = io[at.frequency] & NOISE_NARROW ? 0x7F << 1 : 0x7FFF << 1;
        psg->owed_shifts = 0;
    }
    if (channel == SQUARE_1) {
        psg->sweep_frequency = psg->square_frequency;
        psg->sweep_wait = (uint8_t)sweep_period(io);
        if (io[REG_SWEEP] & 7)
            swept(psg, io);
    }
}

void m4a_psg_write(struct psg *psg, uint8_t *io, unsigned offset, uint8_t value)
{
    if (offset == REG_WAVE_ENABLE || offset >= REG_WAVE_RAM)
        settle_wave(psg, io);
    if (offset == psg_registers(NOISE).frequency && (value ^ io[offset]) & NOISE_NARROW)
        m4a_psg_settle_noise(psg, io);
    io[offset] = value;
    if (offset >= REG_WAVE_RAM) {
        const unsigned idle_bank = io[REG_WAVE_ENABLE] & WAVE_BANK ? 0 : BANK_NIBBLES;
        uint8_t *pair = psg->wave + idle_bank + 2 * (size_t)(offset - REG_WAVE_RAM);
        pair[0] = value >> 4;
        pair[1] = value & 15;
        return;
    }
    /* The sweep changes square 1's frequency, so a write replaces only its own part of that. */
    if (offset == psg_registers(SQUARE_1).frequency)
        psg->square_frequency = (psg->square_frequency & 0x700) | value;
    if (offset == psg_registers(SQUARE_1).control)
        psg->square_frequency = (uint16_t)((value & 7) << 8 | (psg->square_frequency & 0xFF));

    for (unsigned channel = 0; channel < PSG_CHANNELS; channel++) {
        const struct psg_registers at = psg_registers(channel);
        struct generator *generator = &psg->generators[channel];
        const unsigned longest = longest_length(channel);
        if (offset == at.length)
            generator->length = (uint16_t)(longest - (value & (longest - 1)));
        if (offset == at.control && value & PSG_TRIGGER)
            trigger(psg, io, channel);
        generator->on = generator->on && is_powered(io, channel);
    }
}

/* ---- Generators ---- */

/* A generator on its way through a block. `kind` is a constant wherever it is passed. */
struct runner {
    uint32_t period, next; /* the time of its next step */
    unsigned phase;
    unsigned volume;     /* the wave's is in quarters */
    unsigned duty;       /* a bit for each of a square's steps */
    const uint8_t *wave; /* `last + 1` nibbles */
    unsigned last;
    unsigned reach; /* the noise's */
};

#define SPECIALISED static inline __attribute__((always_inline))

static struct runner runner_of(const struct psg *psg, const uint8_t *io, unsigned channel,
                               uint32_t from)
{
    static const uint8_t duties[] = { 0x80, 0x81, 0xE1, 0x7E };
    static const uint8_t quarters[] = { 0, 4, 2, 1, 3, 3, 3, 3 };
    const struct psg_registers at = psg_registers(channel);
    const struct generator *generator = &psg->generators[channel];
    const struct nibbles played = played_nibbles(io);
    return (struct runner){
        .period = step_cycles(psg, io, channel),
        .next = from + generator->wait_cycles,
        .phase = generator->phase,
        .volume = channel == WAVE ? quarters[io[at.envelope] >> 5] : generator->volume,
        .duty = duties[io[at.length] >> 6],
        .wave = psg->wave + played.first,
        .last = played.count - 1,
        .reach = noise_reach(io),
    };
}

SPECIALISED void advance(struct runner *runner, unsigned kind, uint32_t steps)
{
    runner->next += steps * runner->period;
    runner->phase =
        kind == NOISE ? shifted(runner->phase, runner->reach, steps) : runner->phase + steps;
}

static inline uint32_t steps_before(const struct runner *runner, uint32_t time)
{
    return runner->next < time ? (time - 1 - runner->next) / runner->period + 1 : 0;
}

SPECIALISED void advance_to(struct runner *runner, unsigned kind, uint32_t time)
{
    advance(runner, kind, steps_before(runner, time));
}

SPECIALISED unsigned output(const struct runner *runner, unsigned kind)
{
    if (kind == WAVE)
        return runner->wave[runner->phase & runner->last] * runner->volume >> 2;
    return ((kind == NOISE ? runner->phase : runner->duty >> (runner->phase & 7)) & 1) *
           runner->volume;
}

struct listing {
    struct step *next;
    unsigned value;
};

static inline void list(struct listing *listing, uint32_t time, unsigned value)
{
    *listing->next = (struct step){ time, value };
    listing->next += value != listing->value;
    listing->value = value;
}

SPECIALISED size_t list_steps(struct runner *runner, unsigned kind, struct block block,
                              struct step *steps)
{
    const uint32_t cell = 1U << block.shift;
    struct listing listing = { steps, UINT_MAX };
    list(&listing, block.from, output(runner, kind));
    if (runner->period >= cell) {
        while (runner->next < block.to) {
            const uint32_t time = runner->next;
            advance(runner, kind, 1);
            list(&listing, time, output(runner, kind));
        }
    } else if (runner->next < block.to) {
        /* Steps that share a cell are heard as one. Whole cells need no division. */
        const uint32_t fewest = cell / runner->period, span = fewest * runner->period;
        uint32_t time = runner->next & -cell;
        advance_to(runner, kind, time + cell < block.to ? time + cell : block.to);
        list(&listing, time, output(runner, kind));
        for (time += cell; time + cell <= block.to; time += cell) {
            advance(runner, kind, fewest + (runner->next + span < time + cell));
            list(&listing, time, output(runner, kind));
        }
        advance_to(runner, kind, block.to);
        list(&listing, time, output(runner, kind));
    }
    return (size_t)(listing.next - steps);
}

size_t m4a_psg_run(struct psg *psg, const uint8_t *io, unsigned channel, const struct block *block,
                   struct step *steps)
{
    struct generator *generator = &psg->generators[channel];
    /* In mGBA's output, a wave that stops stays at its last level. */
    const bool holds = channel == WAVE && steps && io[REG_SOUNDCNT_X] & MASTER_ENABLE;
    if (!generator->on && !holds)
        return 0;
    /* The driver leaves the noise running at volume 0, and the next trigger resets it anyway. */
    const unsigned slope = io[psg_registers(NOISE).envelope] & 15;
    if (channel == NOISE && generator->volume == 0 && slope <= ENVELOPE_UP)
        return 0;

    if (channel == NOISE && steps)
        m4a_psg_settle_noise(psg, io);
    struct runner runner = runner_of(psg, io, channel, block->from);
    if (!generator->on) {
        steps[0] = (struct step){ block->from, output(&runner, WAVE) };
        return 1;
    }
    size_t count = 0;
    if (!steps && channel == NOISE) {
        const uint32_t shifts = steps_before(&runner, block->to);
        runner.next += shifts * runner.period;
        owe_shifts(psg, io, shifts);
    } else if (!steps || runner.volume == 0) {
        advance_to(&runner, channel, block->to);
    } else if (channel == NOISE) {
        count = list_steps(&runner, NOISE, *block, steps);
    } else if (channel == WAVE) {
        count = list_steps(&runner, WAVE, *block, steps);
    } else {
        count = list_steps(&runner, SQUARE_1, *block, steps);
    }
    generator->phase = (uint16_t)runner.phase;
    generator->wait_cycles = runner.next - block->to;
    return count;
}
