/* Opens windows, and keeps the voices and the mixer in step.
 *
 * A voice costs little for each frame and much for each window. So when a caller asks for a few
 * frames at a time, the voices run ahead of the request. If the chip is then accessed, they go back
 * to the window's start and run again up to the present. After a write to one voice's register,
 * only that voice does. A guest that polls one voice or ENDX is mostly answered with no going back.
 */
#include "chip.h"

enum {
    ALL_VOICES = (1 << VOICES) - 1,
    MOST_AHEAD = 256,
    MOST_AHEAD_OF_WRITES = 64, /* while single voices keep going back */
    WAITING_STRIDE = 128,      /* how far voices that have had to wait try to get at once */
};

/* `values`, if not null, gets the generator's value in each frame. */
static void run_noise(struct noise *noise, uint16_t control, int32_t *values, uint32_t frames)
{
    const uint32_t shift = control >> 10 & 15, tick_bits = least(shift + 1, 15);
    const uint32_t counts = shift == 15 ? 8 : 4 + (control >> 8 & 3);
    uint32_t lfsr = noise->lfsr, divider = noise->divider, count = noise->count;
    for (uint32_t done = 0; done < frames;) {
        const uint32_t taken = least(frames - done, ((0x7fff - divider) >> tick_bits) + 1);
        for (uint32_t i = 0; values && i < taken; i += 4) {
            for (uint32_t lane = 0; lane < 4; lane++)
                values[(size_t)done + i + lane] = (int16_t)lfsr;
        }
        done += taken;
        divider += taken << tick_bits;
        if (divider < 0x8000)
            break;
        divider = 0;
        count += counts;
        const uint32_t feedback = ~(lfsr >> 15 ^ lfsr >> 12 ^ lfsr >> 11 ^ lfsr >> 10) & 1;
        lfsr = count >= 8 ? lfsr << 1 | feedback : lfsr;
        count %= 8;
    }
    *noise = (struct noise){ (uint16_t)lfsr, (uint16_t)divider, (uint8_t)count };
}

static void clear_bus(int32_t bus[2][WINDOW + SLACK], uint32_t frames)
{
    for (unsigned c = 0; c < 2; c++)
        memset(bus[c], 0, frames * sizeof bus[c][0]);
}

/* Runs the noise and the voices. Returns the voices that wait for the mixer. */
static uint32_t open_window(keyon_spu *spu, uint64_t start, uint32_t length, enum pass pass)
{
    struct chip *chip = &spu->chip;
    struct buffers *buffers = &spu->buffers;
    spu->window = (struct window){
        .start = start,
        .length = length,
        .irq_at = NO_FRAME,
        .pass = pass,
        .still_words = spu_still_words(chip),
    };
    if (pass != PASS_QUIET) {
        clear_bus(buffers->buses[0], length);
        clear_bus(buffers->buses[1], length);
        for (uint32_t left = spu->attached & ALL_VOICES; left; left &= left - 1)
            clear_bus(buffers->stems[__builtin_ctz(left)], length);
        if (spu->observer)
            spu->observer->window(spu->observer->context, length);
    }
    const bool has_noise = voice_bits(chip->registers, NON) & ALL_VOICES;
    run_noise(&chip->sources.noise, chip->registers[SPUCNT], has_noise ? buffers->noise : NULL,
              length);
    for (unsigned index = 0; index < VOICES; index++)
        chip->sources.voices[index].at = 0;
    return spu->kernels->run_voices(spu, ALL_VOICES, length);
}

/* The frame of the window that every voice has reached. */
static uint32_t frame_reached(const keyon_spu *spu, uint32_t waiting)
{
    uint32_t frame = spu->window.length;
    for (; waiting; waiting &= waiting - 1)
        frame = least(frame, spu->chip.sources.voices[__builtin_ctz(waiting)].at);
    return frame;
}

static void close_window(keyon_spu *spu)
{
    spu->window = (struct window){ 0 };
}

static void note_access(keyon_spu *spu)
{
    const uint64_t gap = spu->chip.frame - spu->accessed_at;
    if (gap > 0)
        spu->access_gap = gap < WINDOW ? (uint32_t)gap : WINDOW;
    spu->accessed_at = spu->chip.frame;
}

void spu_settle(keyon_spu *spu)
{
    note_access(spu);
    if (spu->window.mixed == spu->window.length)
        return;
    spu->chip.sources = spu->undo;
    open_window(spu, spu->window.start, spu->window.mixed, PASS_QUIET);
    close_window(spu);
}

void spu_disturb(keyon_spu *spu)
{
    spu_settle(spu);
    spu->irq_forecast = 0;
}

struct voice spu_voice_now(keyon_spu *spu, unsigned index)
{
    struct window *window = &spu->window;
    struct voice *voice = &spu->chip.sources.voices[index];
    /* For several reads in one frame, it is cheaper that all voices go back once. */
    const bool is_first = spu->polled_at != spu->chip.frame;
    spu->polled_at = spu->chip.frame;
    if (!is_first || is_modulated(&spu->chip, index + 1))
        spu_settle(spu);
    if (window->mixed == window->length)
        return *voice;
    const struct voice ahead = *voice;
    *voice = spu->undo.voices[index];
    voice->at = 0;
    window->pass = PASS_QUIET;
    spu->kernels->run_voices(spu, 1U << index, window->mixed);
    window->pass = PASS_AHEAD;
    const struct voice now = *voice;
    *voice = ahead;
    return now;
}

void spu_settle_endx(keyon_spu *spu)
{
    const struct window *window = &spu->window;
    if (window->mixed == window->length)
        return;
    /* Only a key-on clears a bit, so without one, a bit that is the same at both ends of the window
     * is so throughout. */
    bool changes = window->undone != 0;
    for (unsigned index = 0; index < VOICES; index++) {
        const struct voice *before = &spu->undo.voices[index];
        changes |= before->key_on || before->ended != spu->chip.sources.voices[index].ended;
    }
    if (changes)
        spu_settle(spu);
}

/* Tells of the held events whose frames have been mixed, and forgets those of undone voices. */
static void release_events(keyon_spu *spu)
{
    struct window *window = &spu->window;
    uint32_t kept = 0;
    for (const keyon_event *event = spu->events; event < spu->events + window->event_count;
         event++) {
        if (event->time < keyon_spu_time(spu))
            spu->listener.event(spu->listener.context, event);
        else if (!(window->undone >> event->unit & 1))
            spu->events[kept++] = *event;
    }
    window->event_count = kept;
}

/* Whether nothing but the buses depends on what the voice does next, and a write can join the end
 * of its queue. */
static bool stands_alone(const keyon_spu *spu, unsigned index)
{
    const struct chip *chip = &spu->chip;
    const struct write_queue *queue = &chip->queues[index];
    const uint64_t last_frame = queue->writes[(uint8_t)(queue->end - 1)] >> WRITE_FRAME_SHIFT;
    return !spu->observer && !irq_is_armed(chip) && !is_modulated(chip, index + 1) &&
           last_frame <= chip->frame && chip->frame < LAST_QUEUED_FRAME;
}

bool spu_disturb_voice(keyon_spu *spu, unsigned index)
{
    struct window *window = &spu->window;
    const struct voice *before = &spu->undo.voices[index];
    const bool is_ahead = window->mixed < window->length;
    if (!stands_alone(spu, index) ||
        (is_ahead && queue_is_full(&spu->chip.queues[index], before))) {
        spu_disturb(spu);
        return false;
    }
    spu->amended_at = spu->chip.frame;
    if (is_ahead && !(window->undone >> index & 1)) {
        struct voice *voice = &spu->chip.sources.voices[index];
        *voice = *before;
        voice->at = 0;
        window->pass = PASS_UNDO;
        spu->kernels->run_voices(spu, 1U << index, window->length);
        window->pass = PASS_AHEAD;
        *voice = *before;
        voice->at = 0;
        window->undone |= 1U << index;
    }
    return is_ahead;
}

/* Runs the voices that have gone back. If one now needs the mixer, all go back. */
static void redo_voices(keyon_spu *spu)
{
    struct window *window = &spu->window;
    release_events(spu);
    if (spu->kernels->run_voices(spu, window->undone, window->length) ||
        window->event_count > HELD_EVENTS)
        spu_settle(spu);
    window->undone = 0;
}

/* Opens a window longer than `frames`, if the chip is likely to be left alone for that long and
 * all that the voices do in it can be undone. */
static bool run_ahead(keyon_spu *spu, size_t frames)
{
    const uint64_t calm = spu->chip.frame - spu->accessed_at;
    const uint64_t likely = calm < spu->access_gap ? spu->access_gap - calm : calm;
    const bool amended = spu->chip.frame - spu->amended_at < MOST_AHEAD_OF_WRITES;
    const uint32_t most = amended ? MOST_AHEAD_OF_WRITES : MOST_AHEAD;
    const uint32_t length = likely < most ? (uint32_t)likely : most;
    if (length / 4 < frames)
        return false;
    spu->undo = spu->chip.sources;
    if (open_window(spu, spu->chip.frame, length, PASS_AHEAD) == 0 &&
        spu->window.event_count <= HELD_EVENTS)
        return true;
    spu->chip.sources = spu->undo;
    close_window(spu);
    spu->accessed_at = spu->chip.frame;
    spu->access_gap = 0;
    return false;
}

static void play_window(keyon_spu *spu, const keyon_frame *cd, keyon_frame *out, uint32_t frames)
{
    uint32_t waiting = open_window(spu, spu->chip.frame, frames, PASS_PLAY);
    for (;;) {
        const uint32_t at = spu->window.mixed, reached = frame_reached(spu, waiting);
        spu->kernels->mix(spu, cd ? cd + at : NULL, out + at, reached - at);
        if (!waiting)
            return;
        waiting = spu->kernels->run_voices(spu, waiting, least(frames, reached + WAITING_STRIDE));
    }
}

void keyon_spu_render(keyon_spu *spu, const keyon_frame *cd, keyon_frame *out, size_t frames)
{
    const struct window *window = &spu->window;
    if (window->undone)
        redo_voices(spu);
    while (frames > 0) {
        uint32_t count = frames < WINDOW ? (uint32_t)frames : WINDOW;
        if (window->mixed < window->length || run_ahead(spu, frames)) {
            count = least(count, window->length - window->mixed);
            spu->kernels->mix(spu, cd, out, count);
            release_events(spu);
        } else {
            play_window(spu, cd, out, count);
        }
        cd = cd ? cd + count : NULL;
        out += count;
        frames -= count;
    }
}

keyon_time keyon_spu_next_irq(keyon_spu *spu)
{
    struct chip *chip = &spu->chip;
    if (!irq_is_armed(chip))
        return KEYON_NEVER;
    if (spu->irq_forecast <= chip->frame) {
        spu_settle(spu);
        spu->undo = chip->sources;
        const uint32_t length = spu_frames_before_mixer_irq(chip, WINDOW);
        const uint32_t waiting = open_window(spu, chip->frame, length, PASS_QUIET);
        spu->irq_forecast =
            chip->frame + least(spu->window.irq_at, frame_reached(spu, waiting)) + 1;
        chip->sources = spu->undo;
        close_window(spu);
    }
    return spu->irq_forecast * KEYON_SPU_FRAME_CYCLES;
}

keyon_time keyon_spu_time(const keyon_spu *spu)
{
    return spu->chip.frame * KEYON_SPU_FRAME_CYCLES;
}

uint64_t keyon_spu_frames_due(const keyon_spu *spu, keyon_time time)
{
    const uint64_t frame = time / KEYON_SPU_FRAME_CYCLES;
    return frame > spu->chip.frame ? frame - spu->chip.frame : 0;
}
