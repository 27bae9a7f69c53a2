/* The driver's side of the PSG. It keeps a copy of each hardware envelope, steps that twice in
 * every fifteenth frame to approach 64 Hz, and rewrites the registers where the two would part. */
#include "core.h"

/* How a channel's frame goes on. */
enum outcome { COUNT, WRITE, OFF };

struct turn {
    gba_m4a *core;
    struct channel *channel;
    unsigned index;
    struct psg_registers at;
    uint8_t slope; /* the envelope register's low four bits */
};

static void put(gba_m4a *core, unsigned offset, unsigned value)
{
    write_io(core, offset, value & 0xFF, 1);
}

static uint8_t written(const struct turn *turn, unsigned offset)
{
    return turn->core->console.hardware.io[offset];
}

static void complain(const struct turn *turn, const char *what)
{
    const struct note *note = &turn->core->console.notes[GBA_M4A_SAMPLE_VOICES + turn->index];
    m4a_flaw(turn->core, note->song, what, turn->channel->data);
}

void m4a_silence_psg(gba_m4a *core, unsigned channel)
{
    if (channel == WAVE) {
        put(core, REG_WAVE_ENABLE, 0);
        return;
    }
    put(core, psg_registers(channel).envelope, ENVELOPE_UP);
    put(core, psg_registers(channel).control, PSG_TRIGGER);
}

/* ---- The envelope ---- */

static void set_levels(const struct turn *turn)
{
    struct channel *channel = turn->channel;
    const unsigned right = channel->volume[RIGHT], left = channel->volume[LEFT];
    const bool mono =
        is_variant(turn->core, GBA_M4A_POKEMON) && turn->core->area->options & OPTION_MONO;
    unsigned sides = 0x11, peak = (right + left) >> 4;
    if (!mono && (right >= left ? right / 2 >= left : left / 2 >= right)) {
        sides = right >= left ? 0x01 : 0x10;
        peak = peak > 15 ? 15 : peak;
    }
    channel->pan_bits = (uint8_t)(sides << turn->index);
    channel->peak = (uint8_t)peak;
    channel->hold = (uint8_t)((peak * channel->envelope.sustain + 15) >> 4);
}

static void set_phase(struct channel *channel, unsigned phase)
{
    channel->status = (uint8_t)((channel->status & ~PHASE) | phase);
}

static void set_slope(struct turn *turn, unsigned slope)
{
    turn->slope = (uint8_t)slope;
    turn->channel->dirty |= DIRTY_VOLUME;
}

static enum outcome to_echo(struct turn *turn)
{
    struct channel *channel = turn->channel;
    channel->level = (uint8_t)((channel->peak * channel->echo_volume + 255) >> 8);
    if (channel->level == 0)
        return OFF;
    channel->status |= ECHO;
    set_slope(turn, ENVELOPE_UP);
    return WRITE;
}

static enum outcome hold(struct channel *channel)
{
    channel->level = channel->hold;
    channel->timer = 7;
    return COUNT;
}

static enum outcome to_sustain(struct turn *turn)
{
    struct channel *channel = turn->channel;
    if (channel->envelope.sustain == 0) {
        set_phase(channel, PHASE_RELEASE);
        return to_echo(turn);
    }
    set_phase(channel, PHASE_SUSTAIN);
    set_slope(turn, ENVELOPE_UP);
    return hold(channel);
}

static enum outcome to_decay(struct turn *turn)
{
    struct channel *channel = turn->channel;
    set_phase(channel, PHASE_DECAY);
    channel->timer = channel->envelope.decay;
    if (channel->timer == 0)
        return to_sustain(turn);
    channel->level = channel->peak;
    set_slope(turn, channel->envelope.decay);
    return COUNT;
}

static enum outcome to_release(struct turn *turn)
{
    struct channel *channel = turn->channel;
    set_phase(channel, PHASE_RELEASE);
    channel->timer = channel->envelope.release;
    if (channel->timer == 0)
        return to_echo(turn);
    set_slope(turn, channel->envelope.release);
    return COUNT;
}

static enum outcome step(struct turn *turn)
{
    struct channel *channel = turn->channel;
    if (channel->timer)
        return COUNT;
    set_levels(turn);
    if (turn->index == WAVE)
        channel->dirty |= DIRTY_VOLUME;
    switch (channel->status & PHASE) {
    case PHASE_ATTACK:
        if (++channel->level >= channel->peak)
            return to_decay(turn);
        channel->timer = channel->envelope.attack;
        return COUNT;
    case PHASE_DECAY:
        if ((int8_t)--channel->level <= (int8_t)channel->hold)
            return to_sustain(turn);
        channel->timer = channel->envelope.decay;
        return COUNT;
    case PHASE_SUSTAIN:
        return hold(channel);
    default:
        if ((int8_t)--channel->level <= 0)
            return to_echo(turn);
        channel->timer = channel->envelope.release;
        return COUNT;
    }
}

/* ---- Registers ---- */

static bool set_up_wave(const struct turn *turn)
{
    struct channel *channel = turn->channel;
    uint32_t words[4];
    if (channel->envelope.sustain > 15)
        complain(turn, "a voice has a sustain above 15 for its wave");
    if (channel->data != channel->pointer) {
        if (!read_memory(turn->core, channel->data, words, sizeof words)) {
            complain(turn, "a wave lies outside memory");
            return false;
        }
        put(turn->core, REG_WAVE_ENABLE, WAVE_BANK);
        for (unsigned i = 0; i < KEYON_COUNT(words); i++)
            write_io(turn->core, REG_WAVE_RAM + 4 * i, words[i], 4);
        channel->pointer = channel->data;
    }
    put(turn->core, REG_WAVE_ENABLE, 0);
    put(turn->core, turn->at.length, channel->length);
    channel->control |= PSG_TRIGGER;
    return true;
}

static enum outcome start(struct turn *turn)
{
    gba_m4a *core = turn->core;
    struct channel *channel = turn->channel;
    channel->status = PHASE_ATTACK;
    channel->dirty = DIRTY_VOLUME | DIRTY_PITCH;
    channel->control = channel->length ? PSG_USE_LENGTH : 0;
    set_levels(turn);
    if (turn->index == WAVE) {
        if (!set_up_wave(turn))
            return OFF;
    } else if (turn->index == NOISE) {
        put(core, turn->at.length, channel->length);
        put(core, turn->at.frequency, 8 * channel->data);
    } else {
        if (turn->index == SQUARE_1)
            put(core, REG_SWEEP, channel->sweep);
        put(core, turn->at.length, 64 * channel->data + channel->length);
    }
    turn->slope = (uint8_t)(channel->envelope.attack + ENVELOPE_UP);
    channel->timer = channel->envelope.attack;
    if (channel->timer == 0)
        return to_decay(turn);
    channel->level = 0;
    return COUNT;
}

static void write_pitch(const struct turn *turn)
{
    struct channel *channel = turn->channel;
    const unsigned resolution = written(turn, REG_RESOLUTION) >> 6;
    if (turn->index != NOISE && channel->type & TYPE_FIXED && resolution < 2)
        channel->frequency =
            resolution == 0 ? (channel->frequency + 2) & 0x7FC : (channel->frequency + 1) & 0x7FE;
    const unsigned width =
        turn->index == NOISE ? written(turn, turn->at.frequency) & NOISE_NARROW : 0;
    put(turn->core, turn->at.frequency, channel->frequency | width);
    channel->control = (uint8_t)((channel->control & 0xC0) + (channel->frequency >> 8));
    put(turn->core, turn->at.control, channel->control);
}

static unsigned wave_volume(unsigned level)
{
    static const uint8_t codes[] = { 0x00, 0x60, 0x60, 0x40, 0x40, 0x80, 0x80, 0x20 };
    /* Past its table of 16, the driver finds the note lengths, which count from 0. */
    return level < 16 ? codes[level / 2] : level - 16;
}

static void write_volume(const struct turn *turn)
{
    gba_m4a *core = turn->core;
    struct channel *channel = turn->channel;
    put(core, REG_PSG_PAN,
        (written(turn, REG_PSG_PAN) & ~(0x11U << turn->index)) | channel->pan_bits);
    if (turn->index == WAVE) {
        put(core, turn->at.envelope, wave_volume(channel->level));
        if (channel->control & PSG_TRIGGER) {
            put(core, REG_WAVE_ENABLE, WAVE_ON);
            put(core, turn->at.control, channel->control);
            channel->control &= (uint8_t)~PSG_TRIGGER;
        }
        return;
    }
    put(core, turn->at.envelope, 16U * channel->level + (turn->slope & 15));
    put(core, turn->at.control, channel->control | PSG_TRIGGER);
    if (turn->index == SQUARE_1 && !(written(turn, REG_SWEEP) & SWEEP_DOWN))
        put(core, turn->at.control, channel->control | PSG_TRIGGER);
}

/* ---- A channel's frame ---- */

static enum outcome begin(struct turn *turn)
{
    struct channel *channel = turn->channel;
    if (channel->status & START)
        return channel->status & STOP ? OFF : start(turn);
    const bool ran_out = is_variant(turn->core, GBA_M4A_MONO) &&
                         !turn->core->console.hardware.psg.generators[turn->index].on;
    if (channel->status & ECHO || ran_out)
        return (int8_t)--channel->echo_length <= 0 ? OFF : WRITE;
    if (channel->status & STOP && channel->status & PHASE)
        return to_release(turn);
    return step(turn);
}

static void update_channel(struct turn *turn)
{
    struct channel *channel = turn->channel;
    enum outcome outcome = begin(turn);
    if (outcome == COUNT && turn->core->area->c15 == 0) {
        channel->timer--;
        outcome = step(turn);
    }
    if (outcome == COUNT)
        channel->timer--;

    if (outcome == OFF) {
        m4a_silence_psg(turn->core, turn->index);
        channel->status = 0;
        emit_voice(turn->core, GBA_M4A_EVENT_END, GBA_M4A_SAMPLE_VOICES + turn->index);
    } else {
        if (channel->dirty & DIRTY_PITCH)
            write_pitch(turn);
        if (channel->dirty & DIRTY_VOLUME)
            write_volume(turn);
    }
    channel->dirty = 0;
}

void m4a_update_psg(gba_m4a *core)
{
    if (!core->psg_channels)
        return;
    core->area->c15 = core->area->c15 ? core->area->c15 - 1 : 14;
    for (unsigned index = 0; index < PSG_CHANNELS; index++) {
        struct turn turn = { core, &core->psg_channels[index], index, psg_registers(index) };
        turn.slope = written(&turn, turn.at.envelope);
        if (turn.channel->status & ACTIVE)
            update_channel(&turn);
    }
}
