/* Runs each voice through a window, one span at a time, and adds it to the buses. */
#include "fetch.h"
#include "kernels.h"
#include "lanes.h"
#include "ramp.h"
#include "support/bytes.h"

enum {
    FRACTION_BITS = 12,
    POSITION_SCALE = 1 << (POSITION_BITS - FRACTION_BITS),
    TOP_STEP = 0x3fff
};

static bool has_bit(const keyon_spu *spu, unsigned name, unsigned index)
{
    return voice_bits(spu->chip.registers, name) >> index & 1;
}

/* ---- Events and keys ---- */

static bool is_listened_to(const keyon_spu *spu)
{
    return spu->listener.event && (spu->window.pass == PASS_PLAY || spu->window.pass == PASS_AHEAD);
}

static void report(keyon_spu *spu, const struct span *span, uint32_t frame, keyon_event event)
{
    if (!is_listened_to(spu))
        return;
    event.time = (spu->window.start + span->voice->at + frame) * KEYON_SPU_FRAME_CYCLES;
    event.unit = (int32_t)span->index;
    if (spu->window.pass == PASS_PLAY)
        spu->listener.event(spu->listener.context, &event);
    else if (span->voice->at + frame >= spu->window.mixed &&
             spu->window.event_count++ < HELD_EVENTS)
        spu->events[spu->window.event_count - 1] = event;
}

static void stop(keyon_spu *spu, const struct span *span, uint32_t frame, keyon_spu_stop why)
{
    if (span->voice->sounding)
        report(spu, span, frame, (keyon_event){ .kind = KEYON_SPU_STOP, .values = { why } });
    span->voice->sounding = false;
}

static void silence(struct voice *voice)
{
    voice->phase = KEYON_SPU_RELEASE;
    voice->envelope.level = 0;
}

static void key_on(keyon_spu *spu, const struct span *span)
{
    struct voice *voice = span->voice;
    voice->phase = KEYON_SPU_ATTACK;
    voice->envelope = (struct ramp){ 0 };
    voice->fraction = voice->queued = 0;
    memset(voice->samples, 0, sizeof voice->samples);
    voice->delay = KEY_DELAY;
    voice->header &= 0xff;
    voice->loop_locked = voice->ended = false;
    voice->address = word_address(voice->registers[VOICE_START]) & -BLOCK_WORDS;
    voice->stem = voice->next_stem;
    voice->sounding = true;
    /* The console keeps the decoder's history, and starts the envelope a frame later. */
    if (spu->model == KEYON_SPU_CONSOLE)
        voice->envelope_held = true;
    else
        memset(voice->history, 0, sizeof voice->history);

    const uint16_t *registers = voice->registers;
    const keyon_event event = {
        .kind = KEYON_SPU_KEY_ON,
        .values = { 2 * voice->address, registers[VOICE_PITCH], registers[VOICE_VOL],
                    registers[VOICE_VOL + 1] },
    };
    report(spu, span, 0, event);
}

/* Whether the next frame is one that must be a span of its own. */
static bool is_in_transition(const keyon_spu *spu, const struct voice *voice)
{
    const bool disabled = !(spu->chip.registers[SPUCNT] & SPUCNT_ENABLE);
    return voice->key_on || voice->key_off || voice->delay > 0 || voice->envelope_held ||
           voice->queued < QUEUE_LOW - WORD_SAMPLES || (disabled && !note_is_over(voice));
}

/* What ends such a frame. */
static void finish_transition(keyon_spu *spu, const struct span *span)
{
    struct voice *voice = span->voice;
    if (voice->delay > 0)
        voice->delay--;
    else
        voice->envelope_held = false;
    if (voice->key_off && voice->phase != KEYON_SPU_RELEASE && voice->delay < KEY_DELAY - 1) {
        voice->phase = KEYON_SPU_RELEASE;
        voice->envelope.divider = 0;
        report(spu, span, 0,
               (keyon_event){ .kind = KEYON_SPU_KEY_OFF, .values = { voice->envelope.level } });
        if (note_is_over(voice))
            stop(spu, span, 0, KEYON_SPU_RELEASED);
    }
    if (voice->key_on)
        key_on(spu, span);
    voice->key_on = voice->key_off = false;
    if (!(spu->chip.registers[SPUCNT] & SPUCNT_ENABLE)) {
        silence(voice);
        stop(spu, span, 0, KEYON_SPU_DISABLED);
    }
}

/* ---- Pitch and envelope ---- */

static void modulate(struct buffers *buffers, struct span *span)
{
    const int32_t *restrict by = buffers->kept_out[span->index - 1] + span->voice->at;
    uint32_t *restrict positions = buffers->positions;
    int32_t *restrict steps = buffers->out;
    const uint16_t pitch = span->voice->registers[VOICE_PITCH];
    const uint32_t frames = span->frames;
    for (uint32_t i = 0; i < frames; i += LANES) {
        const lanes step = pitch + (multiply(all_lanes((int16_t)pitch), load_lanes(by + i)) >> 15);
        const lanes over = step > TOP_STEP;
        store_lanes(steps + i, ((step | over) & TOP_STEP) * POSITION_SCALE);
    }
    uint32_t position = span->first_position;
#pragma GCC unroll 8
    for (uint32_t i = 0; i < frames; i++) {
        positions[i] = position;
        position += (uint32_t)steps[i];
    }
    store_lanes(positions + frames, all_lanes((int32_t)position));
    span->positions = positions;
}

static void fill_positions(uint32_t *positions, const struct span *span)
{
    const int32_t step = (int32_t)span->step;
    const uint32_t frames = span->frames;
    lanes position = (int32_t)span->first_position + lane_numbers() * step;
#pragma GCC unroll 4
    for (size_t i = 0; i <= frames; i += LANES, position += LANES * step)
        store_lanes(positions + i, position);
}

/* Runs the envelope, cuts it where the sample ends, and reports what happens on the way. */
static ALWAYS_INLINE void shape(keyon_spu *spu, const struct span *span, int32_t *levels)
{
    struct voice *voice = span->voice;
    const bool steps = voice->delay == 0 && !voice->envelope_held;
    uint32_t over_at = note_is_over(voice) ? 0 : NO_FRAME;
    keyon_spu_stop why = KEYON_SPU_RELEASED;
    for (uint32_t done = 0, end; done < span->frames; done = end) {
        if (done == span->cut_at) {
            silence(voice);
            why = over_at == NO_FRAME ? KEYON_SPU_SAMPLE_ENDED : why;
            over_at = least(over_at, done);
        }
        end = done < span->cut_at ? least(span->cut_at, span->frames) : span->frames;
        if (steps)
            over_at =
                least(over_at, run_envelope(voice, levels ? levels + done : NULL, end - done));
        else
            fill_level(levels, voice->envelope.level, 1);
    }
    for (uint32_t i = 0; i < span->loop_end_count && span->loop_ends[i].frame <= over_at; i++) {
        const struct loop_end *loop_end = &span->loop_ends[i];
        report(spu, span, loop_end->frame,
               (keyon_event){ .kind = KEYON_SPU_LOOP_END, .values = { 2 * loop_end->address } });
    }
    if (over_at != NO_FRAME)
        stop(spu, span, over_at, why);
}

/* ---- Sound ---- */

/* Sums of two products of a sample and its weight, each less its bits under `dropped`. */
static ALWAYS_INLINE lanes weigh(lanes samples, lanes weights, lanes dropped)
{
    const lanes low_bits = (lanes)((half_lanes)samples * (half_lanes)weights) & dropped;
    return multiply_halves(samples, weights) - multiply_halves(low_bits, all_lanes(0x10001));
}

/* The Gaussian filter, then the envelope. The console drops 14 bits of each product before it adds
 * them; Mednafen drops none. */
static NEVER_INLINE void interpolate(const struct buffers *buffers, const int16_t (*gauss)[4],
                                     keyon_spu_model model, int32_t *out, size_t frames)
{
    const int16_t *queue = buffers->samples + PLAYED_SAMPLES;
    const lanes dropped = all_lanes(model == KEYON_SPU_CONSOLE ? 0x3fff3fff : 0);
    for (size_t i = 0; i < frames; i += LANES) {
        const int16_t *samples[LANES], *weights[LANES];
        for (size_t lane = 0; lane < LANES; lane++) {
            const uint8_t *position = (const uint8_t *)(buffers->positions + i + lane);
            samples[lane] = queue + load_le16(position + 2);
            weights[lane] = gauss[position[1]];
        }
        const lanes sum =
            add_pairs(weigh(gather_pairs(samples), gather_pairs(weights), dropped),
                      weigh(gather_pairs(samples + 2), gather_pairs(weights + 2), dropped));
        const lanes envelope = load_lanes(buffers->envelope + i);
        store_lanes(out + i,
                    multiply_halves((lanes)((unsigned_lanes)sum << 1 >> 16), envelope) >> 15);
    }
}

static void play_noise(const struct buffers *buffers, uint32_t at, int32_t *out, uint32_t frames)
{
    for (uint32_t i = 0; i < frames; i += LANES) {
        const lanes noise = load_lanes(buffers->noise + at + i);
        store_lanes(out + i, multiply(noise, load_lanes(buffers->envelope + i)) >> 15);
    }
}

/* Adds `out`, which is followed by zeros, to a bus, `sign` times. The volumes are the buffers'
 * unless `steady`. */
static ALWAYS_INLINE void pan(const struct buffers *buffers, const struct span *span, bool steady,
                              int32_t sign, const int32_t *out, int32_t (*bus)[WINDOW + SLACK])
{
    const struct voice *voice = span->voice;
    const lanes levels[2] = { all_lanes(voice->volume[0].level),
                              all_lanes(voice->volume[1].level) };
    const size_t at = voice->at, frames = span->frames;
#pragma GCC unroll 2
    for (size_t i = 0; i < frames; i += LANES) {
        const lanes sound = load_lanes(out + i);
        for (unsigned c = 0; c < 2; c++) {
            const lanes volume = steady ? levels[c] : load_lanes(buffers->volume[c] + i);
            int32_t *sum = bus[c] + at + i;
            store_lanes(sum, load_lanes(sum) + sign * (multiply(sound, volume) >> 15));
        }
    }
}

static void show_observer(const keyon_spu *spu, const struct span *span)
{
    const struct buffers *buffers = &spu->buffers;
    const struct spu_voice_span seen = {
        .at = span->voice->at,
        .frames = span->frames,
        .stem = span->voice->stem,
        .sends = has_bit(spu, EON, span->index),
        .samples = buffers->samples + PLAYED_SAMPLES,
        .positions = buffers->positions,
        .noise = span->noise ? buffers->noise + span->voice->at : NULL,
        .envelope = buffers->envelope,
        .volume = { buffers->volume[0], buffers->volume[1] },
    };
    spu->observer->voice(spu->observer->context, &seen);
}

static bool volumes_are_steady(const struct voice *voice)
{
    return volume_is_steady(&voice->volume[0], voice->registers[VOICE_VOL]) &&
           volume_is_steady(&voice->volume[1], voice->registers[VOICE_VOL + 1]);
}

/* Steps the volumes, and adds `out` to the buses unless it is null. */
static ALWAYS_INLINE void mix_in(keyon_spu *spu, const struct span *span, const int32_t *out)
{
    struct buffers *buffers = &spu->buffers;
    struct voice *voice = span->voice;
    const bool steady = volumes_are_steady(voice) && !(out && spu->observer);
    for (unsigned c = 0; !steady && c < 2; c++)
        run_volume(&voice->volume[c], voice->registers[VOICE_VOL + c],
                   out ? buffers->volume[c] : NULL, span->frames);
    if (!out)
        return;
    int32_t(*bus)[WINDOW + SLACK] = buffers->buses[has_bit(spu, EON, span->index)];
    const int32_t sign = spu->window.pass == PASS_UNDO ? -1 : 1;
    if (steady && sign > 0) /* the usual case, which the compiler can so simplify */
        pan(buffers, span, true, 1, out, bus);
    else
        pan(buffers, span, steady, sign, out, bus);
    if (spu->attached >> voice->stem & 1)
        pan(buffers, span, steady, sign, out, buffers->stems[voice->stem]);
    if (spu->observer)
        show_observer(spu, span);
}

static bool reaches_output(const keyon_spu *spu, const struct voice *voice)
{
    const bool turned_down =
        voice->volume[0].level == 0 && voice->volume[1].level == 0 && volumes_are_steady(voice);
    return spu->window.pass != PASS_QUIET && (spu->chip.registers[SPUCNT] & SPUCNT_UNMUTE) &&
           !(spu->muted >> voice->stem & 1) && !turned_down;
}

/* ---- Spans ---- */

/* Drops the samples that have been played from the queue. */
static ALWAYS_INLINE void move_on(const struct buffers *buffers, const struct span *span)
{
    struct voice *voice = span->voice;
    const uint32_t end = position_at(span, span->frames);
    const uint32_t queued = voice->queued + span->fetched - (end >> POSITION_BITS);
    const int16_t *played = buffers->samples + (voice->queued + span->stored - queued);
    memcpy(voice->samples, played, sizeof voice->samples);
    voice->queued = (uint8_t)queued;
    voice->fraction = (uint16_t)end / POSITION_SCALE;
}

/* Runs up to `frames` frames. Returns false if the voice must first wait for the mixer. */
static bool run_span(keyon_spu *spu, unsigned index, uint32_t frames)
{
    struct buffers *buffers = &spu->buffers;
    struct voice *voice = &spu->chip.sources.voices[index];
    const bool transition = is_in_transition(spu, voice), mixed = reaches_output(spu, voice);
    const bool captured = (index | 2) == 3 && spu->window.pass != PASS_QUIET;
    const bool kept = captured || is_modulated(&spu->chip, index + 1);
    struct loop_end loop_ends[MOST_LOOP_ENDS];
    struct span span = {
        .voice = voice,
        .index = index,
        .frames = transition ? 1 : frames,
        .first_position = voice->fraction * POSITION_SCALE,
        .noise = has_bit(spu, NON, index),
        .heard = (mixed || kept) && !envelope_stays_shut(voice),
        .loop_ends = voice->sounding && is_listened_to(spu) ? loop_ends : NULL,
    };
    if (voice->delay > 0)
        voice->loop_locked = false;
    else if (is_modulated(&spu->chip, index))
        modulate(buffers, &span);
    else
        span.step = least(voice->registers[VOICE_PITCH], TOP_STEP) * POSITION_SCALE;

    memcpy(buffers->samples, voice->samples, sizeof voice->samples);
    int16_t *queue_end = buffers->samples + PLAYED_SAMPLES + voice->queued;
    fetch(spu, &span, queue_end);
    if (span.frames == 0)
        return false;
    if (transition) /* the queue may still be short, and an observer reads further */
        memset(queue_end + span.stored, 0, QUEUE_LOW * sizeof *queue_end);

    shape(spu, &span, span.heard ? buffers->envelope : NULL);
    int32_t *out = kept ? buffers->kept_out[index] + voice->at : buffers->out;
    if (span.heard) {
        if (!span.positions)
            fill_positions(buffers->positions, &span);
        if (span.noise)
            play_noise(buffers, voice->at, out, span.frames);
        else
            interpolate(buffers, (const int16_t(*)[4])spu->gauss, spu->model, out, span.frames);
        store_lanes(out + span.frames, all_lanes(0));
    } else if (kept) {
        fill_level(out, 0, span.frames);
    }
    mix_in(spu, &span, span.heard && mixed ? out : NULL);
    move_on(buffers, &span);
    if (transition)
        finish_transition(spu, &span);
    voice->at += span.frames;
    return true;
}

/* Applies the voice's queued writes that are due. Returns the frame of the next, at most `until`.
 */
static uint32_t take_writes(keyon_spu *spu, unsigned index, uint32_t until)
{
    struct voice *voice = &spu->chip.sources.voices[index];
    const struct write_queue *queue = &spu->chip.queues[index];
    for (; voice->next_write != queue->end; voice->next_write++) {
        const uint64_t write = queue->writes[voice->next_write];
        const uint64_t frame = write >> WRITE_FRAME_SHIFT, start = spu->window.start;
        if (frame > start + voice->at)
            return frame < start + until ? (uint32_t)(frame - start) : until;
        write_voice(voice, write >> WRITE_REGISTER_SHIFT & 15, (uint16_t)write);
    }
    return until;
}

uint32_t KERNEL(spu_run_voices)(keyon_spu *spu, uint32_t waiting, uint32_t until)
{
    struct voice *voices = spu->chip.sources.voices;
    const struct window *window = &spu->window;
    for (uint32_t left = waiting; left; left &= left - 1) {
        const unsigned index = (unsigned)__builtin_ctz(left);
        struct voice *voice = &voices[index];
        const bool follows = is_modulated(&spu->chip, index) || (index > 0 && spu->observer);
        const uint32_t limit = follows ? least(until, voice[-1].at) : until;
        uint32_t end = take_writes(spu, index, limit);
        while (voice->at < end && run_span(spu, index, end - voice->at))
            end = take_writes(spu, index, limit);
        if (voice->at == window->length)
            waiting &= ~(1U << index);
    }
    return waiting;
}
