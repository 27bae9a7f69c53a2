/* The driver's 8-bit mixer: reverb, envelopes and resampling into one slot of the rings. */
#include "hifi.h"
#include "support/clamp.h"

/* From this step on, the fraction can overflow into two bits that the driver never clears. */
#define STICKY_BITS 0xC0000000U
enum { FIRST_WILD_STEP = (1 << 30) - (1 << FRACTION_BITS), MAX_SAMPLE_SIZE = 1 << 26 };

struct slot {
    size_t at, samples;
    int8_t *sides[SIDES];
    int8_t unheard[RING_BYTES]; /* the left side of a driver that has none */
};

/* ---- Envelopes ---- */

static bool to_tail(struct channel *channel)
{
    channel->level = channel->echo_volume;
    channel->status |= ECHO;
    return channel->echo_volume != 0;
}

/* False once the note is over. */
static bool step_envelope(struct channel *channel)
{
    const struct envelope envelope = channel->envelope;
    if (channel->status & ECHO)
        return channel->echo_length-- > 1;
    if (channel->status & STOP) {
        channel->level = (uint8_t)(channel->level * envelope.release >> 8);
        return channel->level > channel->echo_volume || to_tail(channel);
    }
    if ((channel->status & PHASE) == PHASE_ATTACK) {
        channel->level = (uint8_t)clamp(channel->level + envelope.attack, 0, 255);
        channel->status -= channel->level == 255;
    } else if ((channel->status & PHASE) == PHASE_DECAY) {
        channel->level = (uint8_t)(channel->level * envelope.decay >> 8);
        if (channel->level > envelope.sustain)
            return true;
        if (envelope.sustain == 0)
            return to_tail(channel);
        channel->level = envelope.sustain;
        channel->status--;
    }
    return true;
}

static void set_gains(const gba_m4a *core, struct channel *channel)
{
    const unsigned level = channel->level * (core->area->master_volume + 1U) >> 4;
    const unsigned right = channel->volume[RIGHT], left = channel->volume[LEFT];
    const bool mono = is_variant(core, GBA_M4A_MONO);
    channel->gain[RIGHT] = (uint8_t)(mono ? (right + left) * level >> 9 : right * level >> 8);
    channel->gain[LEFT] = mono ? channel->gain[RIGHT] : (uint8_t)(left * level >> 8);
}

/* ---- Samples ---- */

static bool refuse(gba_m4a *core, unsigned voice, const char *why)
{
    m4a_flaw(core, core->console.notes[voice].song, why, core->area->channels[voice].data);
    return false;
}

static bool is_special(const gba_m4a *core, const struct channel *channel)
{
    return is_variant(core, GBA_M4A_POKEMON) && channel->type & (TYPE_REVERSED | TYPE_COMPRESSED);
}

/* Reads a channel's sample, and begins its note if that is new. False if it cannot play. */
static bool find_sample(gba_m4a *core, unsigned voice, struct sample *sample)
{
    struct channel *channel = &core->area->channels[voice];
    struct sample_header header;
    const keyon_bytes bytes = memory_from(core, channel->data);
    if (bytes.size < sizeof header)
        return refuse(core, voice, "a sample lies outside memory");
    memcpy(&header, bytes.data, sizeof header);
    if (header.size > MAX_SAMPLE_SIZE)
        return refuse(core, voice, "a sample is larger than any cartridge");

    const bool starts = channel->status & START, special = is_special(core, channel);
    if (starts) {
        const uint32_t offset = is_variant(core, GBA_M4A_POKEMON) ? (uint32_t)channel->count : 0;
        if (offset > 0 && offset >= header.size)
            return refuse(core, voice, "a note starts beyond the end of its sample");
        channel->status =
            PHASE_ATTACK | (header.flags & SAMPLE_LOOPS ? LOOP : 0) | (special ? SPECIAL : 0);
        channel->count = (int32_t)(header.size - offset);
        channel->level = 0;
        channel->fraction = 0;
    }
    *sample = (struct sample){
        .data = { bytes.data + sizeof header, bytes.size - sizeof header },
        .size = (int32_t)header.size,
        .compressed = special && header.format != 0,
        .reversed = special && channel->type & TYPE_REVERSED,
    };
    if (channel->status & LOOP && !sample->reversed) {
        if (header.loop_start > header.size)
            return refuse(core, voice, "a sample's loop starts beyond its end");
        sample->loop_size = (int32_t)(header.size - header.loop_start);
    }
    if (header.size == 0 && channel->type & TYPE_FIXED)
        return refuse(core, voice, "a fixed-rate sample is empty");
    if (header.size == 0 && channel->status & LOOP)
        refuse(core, voice, "a voice is a synthesiser of Camelot's driver, which is not played");
    if (starts && m4a_sample_bytes(sample) > sample->data.size)
        refuse(core, voice, "a sample runs past the end of memory");
    if (channel->count < 0 || channel->count > sample->size)
        return refuse(core, voice, "a channel's position lies outside its sample");
    return true;
}

/* ---- Resampling ---- */

/* A channel's place in its sample. The `gather` functions move it through up to `wanted` outputs,
 * and return how many they made. */
struct cursor {
    const struct sample *sample;
    int32_t count;
    uint32_t fraction;
    bool ended, looped;
    int8_t scratch[WINDOW_SAMPLES];
};

static void move_on(struct cursor *cursor, int64_t samples)
{
    const int64_t count = cursor->count - samples;
    const int32_t loop_size = cursor->sample->loop_size;
    if (count > 0) {
        cursor->count = (int32_t)count;
    } else if (loop_size == 0) {
        cursor->ended = true;
    } else {
        cursor->count = loop_size - (int32_t)(-count < loop_size ? -count : -count % loop_size);
        cursor->looped = true;
    }
}

static const int8_t *window(struct cursor *cursor, int32_t count)
{
    const struct sample *sample = cursor->sample;
    return m4a_sample_window(sample, sample->size - cursor->count, count, cursor->scratch);
}

/* In runs, each up to the sample's end or a window's. */
static size_t gather_runs(const struct m4a_kernels *kernels, struct cursor *cursor, uint32_t step,
                          struct taps *taps, size_t wanted)
{
    kernels->weigh(taps->weights, cursor->fraction, step, wanted);
    size_t done = 0;
    while (done < wanted && !cursor->ended) {
        const uint64_t reach = (uint64_t)clamp(cursor->count, 1, WINDOW_SAMPLES - 1)
                               << FRACTION_BITS;
        size_t run = wanted - done;
        if (cursor->fraction + (uint64_t)step * (run - 1) >= reach)
            run = (size_t)((reach - 1 - cursor->fraction) / step + 1);
        const uint64_t end = cursor->fraction + (uint64_t)step * run;
        const int8_t *data = window(cursor, (int32_t)((end - step) >> FRACTION_BITS) + 2);
        kernels->pick(taps->pairs + done, data, cursor->fraction, step, run);
        cursor->fraction = end & FRACTION_MASK;
        move_on(cursor, (int64_t)(end >> FRACTION_BITS));
        done += run;
    }
    return done;
}

static size_t gather_wild(struct cursor *cursor, uint32_t step, struct taps *taps, size_t wanted)
{
    size_t done = 0;
    for (; done < wanted && !cursor->ended; done++) {
        memcpy(&taps->pairs[done], window(cursor, 2), 2);
        taps->weights[done] = cursor->fraction;
        cursor->fraction += step;
        move_on(cursor, cursor->fraction >> FRACTION_BITS);
        cursor->fraction &= STICKY_BITS | FRACTION_MASK;
    }
    return done;
}

/* The BIOS counts the fraction in units of 1 / rate, and moves before each output. */
static size_t gather_bios(const struct sound_area *area, struct cursor *cursor, uint32_t frequency,
                          struct taps *taps, size_t wanted)
{
    const uint32_t rate_hz = area->rate_hz ? area->rate_hz : 1, div_freq = area->div_freq;
    for (size_t done = 0; done < wanted; done++) {
        if (cursor->fraction >= rate_hz) {
            move_on(cursor, cursor->fraction / rate_hz);
            cursor->fraction %= rate_hz;
            if (cursor->ended)
                return done;
        }
        memcpy(&taps->pairs[done], window(cursor, 2), 2);
        taps->weights[done] = cursor->fraction * div_freq;
        cursor->fraction += frequency;
    }
    return wanted;
}

/* ---- A frame ---- */

static void add_to_stem(struct stem *stem, const struct slot *slot, const int8_t *right,
                        const int8_t *left, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        stem->rings[RIGHT][slot->at + i] += right[i];
        stem->rings[LEFT][slot->at + i] += left[i];
    }
}

static void add_taps(gba_m4a *core, unsigned voice, const struct slot *slot,
                     const struct taps *taps, size_t count)
{
    const uint8_t *gains = core->area->channels[voice].gain;
    const unsigned stem = core->console.notes[voice].stem;
    if (!(core->muted >> stem & 1))
        core->kernels->mix(slot->sides[RIGHT], slot->sides[LEFT], taps, gains, count);
    if (core->stems[stem]) {
        int8_t alone[SIDES][RING_BYTES];
        memset(alone[RIGHT], 0, count);
        memset(alone[LEFT], 0, count);
        core->kernels->mix(alone[RIGHT], alone[LEFT], taps, gains, count);
        add_to_stem(core->stems[stem], slot, alone[RIGHT], alone[LEFT], count);
    }
}

/* False once the note is over. */
static bool mix_channel(gba_m4a *core, unsigned voice, const struct slot *slot)
{
    const struct sound_area *area = core->area;
    struct channel *channel = &core->area->channels[voice];
    const bool starts = channel->status & START;
    struct sample sample;
    if ((starts && channel->status & STOP) || !find_sample(core, voice, &sample) ||
        !step_envelope(channel))
        return false;
    set_gains(core, channel);
    if (is_special(core, channel) && is_plain(&sample))
        return true;

    const bool fixed = channel->type & TYPE_FIXED, bios = !fixed && is_variant(core, GBA_M4A_BIOS);
    const uint32_t step = fixed ? 1U << FRACTION_BITS : area->div_freq * channel->frequency;
    struct cursor cursor;
    cursor.sample = &sample;
    cursor.count = channel->count;
    cursor.fraction = channel->fraction;
    cursor.ended = cursor.looped = false;
    if (core->hifi) {
        const double unit = bios ? area->rate_hz + (area->rate_hz == 0) : 1 << FRACTION_BITS;
        const struct hifi_note note = {
            .sample = &sample,
            .starts = starts,
            .position = sample.size - cursor.count +
                        (bios ? cursor.fraction : cursor.fraction & FRACTION_MASK) / unit,
            .samples_a_frame = (bios ? channel->frequency : step) / unit * (double)slot->samples,
        };
        m4a_hifi_mix(core, voice, &note);
    }

    struct taps taps;
    size_t count;
    if (bios)
        count = gather_bios(area, &cursor, channel->frequency, &taps, slot->samples);
    else if (step >= FIRST_WILD_STEP || cursor.fraction > FRACTION_MASK)
        count = gather_wild(&cursor, step, &taps, slot->samples);
    else
        count = gather_runs(core->kernels, &cursor, step, &taps, slot->samples);
    add_taps(core, voice, slot, &taps, count);

    const int32_t position = sample.reversed ? cursor.count : sample.size - cursor.count;
    channel->count = cursor.count;
    channel->fraction = cursor.fraction;
    channel->pointer = channel->data + (uint32_t)sizeof(struct sample_header) + (uint32_t)position;
    if (core->hifi && cursor.looped)
        core->hifi->saved.looped[voice] = true;
    return !cursor.ended;
}

/* The echo is mono. Its two taps are this slot and the next, as they were last mixed. */
static void start_slot(gba_m4a *core, const struct slot *slot, size_t next_at)
{
    struct sound_area *area = core->area;
    const int8_t *right = area->rings[RIGHT];
    const int8_t *left = area->rings[is_variant(core, GBA_M4A_MONO) ? RIGHT : LEFT];
    const int8_t *const taps[] = { right + slot->at, left + slot->at, right + next_at,
                                   left + next_at };
    int8_t echo[RING_BYTES];
    if (area->reverb)
        core->kernels->reverb(echo, taps, area->reverb, slot->samples);
    else
        memset(echo, 0, slot->samples);

    for (uint32_t tapped = core->tapped; tapped; tapped &= tapped - 1) {
        struct stem *stem = core->stems[__builtin_ctz(tapped)];
        for (unsigned side = 0; side < SIDES; side++)
            memset(stem->rings[side] + slot->at, 0, slot->samples * sizeof(int16_t));
    }
    if (core->stems[GBA_M4A_REVERB_STEM])
        add_to_stem(core->stems[GBA_M4A_REVERB_STEM], slot, echo, echo, slot->samples);
    if (core->muted >> GBA_M4A_REVERB_STEM & 1)
        memset(echo, 0, slot->samples);
    for (unsigned side = 0; side < SIDES; side++)
        memcpy(slot->sides[side], echo, slot->samples);
}

void m4a_mix(gba_m4a *core)
{
    struct sound_area *area = core->area;
    const int64_t counter = area->dma_counter, samples = area->frame_samples;
    const int64_t at = counter > 1 ? (area->dma_period - counter + 1) * samples : 0;
    const int64_t next_at = counter == 2 ? 0 : at + samples;
    if (samples == 0 || at < 0 || (at > next_at ? at : next_at) + samples > RING_BYTES) {
        m4a_flaw(core, (struct song_name){ 0 },
                 "the SoundArea's counter, period and frame size leave its rings",
                 core->area_address);
        return;
    }
    struct slot slot;
    slot.at = (size_t)at;
    slot.samples = (size_t)samples;
    slot.sides[RIGHT] = area->rings[RIGHT] + at;
    slot.sides[LEFT] = is_variant(core, GBA_M4A_MONO) ? slot.unheard : area->rings[LEFT] + at;
    start_slot(core, &slot, (size_t)next_at);
    if (core->hifi)
        m4a_hifi_begin(core);

    const unsigned count = (unsigned)clamp(area->max_channels, 0, GBA_M4A_SAMPLE_VOICES);
    for (unsigned voice = 0; voice < count; voice++) {
        struct channel *channel = &area->channels[voice];
        if (channel->status & ACTIVE && !mix_channel(core, voice, &slot)) {
            channel->status = 0;
            emit_voice(core, GBA_M4A_EVENT_END, voice);
        }
    }

    if (core->hifi)
        m4a_hifi_end(core);
    if (core->mixer_tap.write) {
        keyon_frame frames[RING_BYTES];
        core->kernels->widen(frames, slot.sides[RIGHT], slot.sides[LEFT], slot.samples);
        core->mixer_tap.write(core->mixer_tap.context, frames, slot.samples);
    }
}
