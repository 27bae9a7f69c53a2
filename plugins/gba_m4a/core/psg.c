/* The four PSG channels. Registers and rates follow GBATEK, and sequencing follows mGBA. */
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
    if (!generator->on || !(envelope & 7))
        return;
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

static bool counts_length(const struct psg *psg, const uint8_t *io, unsigned channel)
{
    return io[psg_registers(channel).control] & PSG_USE_LENGTH && psg->generators[channel].length;
}

keyon_time m4a_psg_next_tick(const struct psg *psg, const uint8_t *io, keyon_time now)
{
    unsigned steps = 1 << 7;
    if (psg->generators[SQUARE_1].on && sweep_period(io))
        steps |= 1 << 2 | 1 << 6;
    for (unsigned channel = 0; channel < PSG_CHANNELS; channel++)
        steps |= counts_length(psg, io, channel) ? 0x55 : 0;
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
        if (step == 7 && channel != WAVE)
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
    if (channel == NOISE)
        generator->phase = io[at.frequency] & NOISE_NARROW ? 0x7F : 0x7FFF;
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

/* All that a generator needs during a block. */
struct shape {
    unsigned channel;
    unsigned volume;     /* the wave's is in quarters */
    unsigned duty;       /* a bit for each of a square's steps */
    const uint8_t *wave; /* `last + 1` nibbles */
    unsigned last;
    unsigned width; /* of the noise register */
};

static struct shape shape_of(const struct psg *psg, const uint8_t *io, unsigned channel)
{
    static const uint8_t duties[] = { 0x80, 0x81, 0xE1, 0x7E };
    static const uint8_t quarters[] = { 0, 4, 2, 1, 3, 3, 3, 3 };
    const struct psg_registers at = psg_registers(channel);
    const struct nibbles played = played_nibbles(io);
    return (struct shape){
        .channel = channel,
        .volume =
            channel == WAVE ? quarters[io[at.envelope] >> 5] : psg->generators[channel].volume,
        .duty = duties[io[at.length] >> 6],
        .wave = psg->wave + played.first,
        .last = played.count - 1,
        .width = io[at.frequency] & NOISE_NARROW ? 7 : 15,
    };
}

/* Bit 15 of the noise's phase keeps the last bit that fell out. */
enum { NOISE_OUT_BIT = 15 };

static inline unsigned advanced(const struct shape *shape, unsigned phase, uint32_t steps)
{
    if (shape->channel != NOISE)
        return (phase + steps) & 63;
    /* Feedback enters at the top two bits, so it takes `width - 1` shifts to fall out. */
    while (steps > 0) {
        const unsigned shifts = steps < shape->width - 1 ? steps : shape->width - 1;
        const unsigned fallen = phase & ((1U << shifts) - 1);
        phase = (phase & 0x7FFF) >> shifts ^ (fallen ^ fallen << 1) << (shape->width - 1 - shifts);
        phase |= fallen >> (shifts - 1) << NOISE_OUT_BIT;
        steps -= shifts;
    }
    return phase;
}

static inline unsigned output(const struct shape *shape, unsigned phase)
{
    if (shape->channel == WAVE)
        return shape->wave[phase & shape->last] * shape->volume >> 2;
    if (shape->channel == NOISE)
        return (phase >> NOISE_OUT_BIT) * shape->volume;
    return (shape->duty >> (phase & 7) & 1) * shape->volume;
}

size_t m4a_psg_run(struct psg *psg, const uint8_t *io, unsigned channel, const struct block *block,
                   struct step *steps)
{
    struct generator *generator = &psg->generators[channel];
    if (!generator->on)
        return 0;
    const struct shape shape = shape_of(psg, io, channel);
    const uint32_t period = step_cycles(psg, io, channel), to = block->to;
    const uint32_t cell = 1U << block->shift;
    uint32_t next = block->from + generator->wait_cycles;
    unsigned phase = generator->phase;
    size_t count = 0;

    if (steps && shape.volume > 0) {
        unsigned last = output(&shape, phase);
        steps[count++] = (struct step){ block->from, last };
        /* Steps that share a cell are heard as one. */
        const uint32_t fewest = cell / period;
        while (next < to) {
            uint32_t time = next, taken = 1;
            if (period < cell) {
                time = next & -cell;
                taken = fewest + (next + fewest * period < time + cell);
                if (time < block->from || time + cell > to || next - time >= period)
                    taken = ((time + cell < to ? time + cell : to) - 1 - next) / period + 1;
            }
            phase = advanced(&shape, phase, taken);
            next += taken * period;
            const unsigned value = output(&shape, phase);
            steps[count] = (struct step){ time, value };
            count += value != last;
            last = value;
        }
    } else if (next < to) {
        const uint32_t taken = (to - 1 - next) / period + 1;
        phase = advanced(&shape, phase, taken);
        next += taken * period;
    }
    generator->phase = (uint16_t)phase;
    generator->wait_cycles = next - to;
    return count;
}
