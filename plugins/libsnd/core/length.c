/* Finds where the music ends or loops, by playing a copy of the sequencer to no SPU.
 *
 * A track's loop is the time between two of its endless jumps. Its intro ends one loop before the
 * first jump, or later if a note of the first pass differs from its twin in the second, as when
 * the loop's end leaves another program or tempo behind. */
#include <stdlib.h>
#include <string.h>

#include "sequencer.h"

enum { MAX_NOTES = 1 << 20, MAX_EVENTS = 1 << 22, MAX_SEAM_DELAY = 4 };

struct note {
    int32_t tick; /* negative if it had begun already */
    uint32_t track;
    uint64_t sound; /* all that makes it differ from another, but its time */
};

struct course {
    uint32_t end_tick; /* whose flush releases the last notes */
    uint32_t jumps;
    uint32_t jump_tick[2];
    uint32_t notes_before[2]; /* the length of the log at each jump */
};

struct rehearsal {
    keyon_libsnd snd;
    struct course *courses; /* one for each track of the table */
    struct note *notes;
    uint32_t note_count, note_room;
    uint16_t channels;
    bool overflowed;
};

static uint16_t read_nothing(void *context, uint32_t address)
{
    (void)context, (void)address;
    return 0;
}

static void write_nothing(void *context, uint32_t address, uint16_t value)
{
    (void)context, (void)address, (void)value;
}

static void send_nothing(void *context, const uint8_t *data, size_t size)
{
    (void)context, (void)data, (void)size;
}

static void log_note(struct rehearsal *run, uint32_t index, int32_t tick, keyon_libsnd_voice note)
{
    if (run->note_count == run->note_room) {
        const uint32_t room = run->note_room ? 2 * run->note_room : 1024;
        struct note *notes = room <= MAX_NOTES ? realloc(run->notes, room * sizeof *notes) : NULL;
        run->overflowed = !notes;
        if (!notes)
            return;
        run->notes = notes;
        run->note_room = room;
    }
    const struct track *track = &run->snd.tracks[index];
    const struct channel *channel = &track->channels[note.channel];
    const int64_t parts[] = { note.key,     note.velocity, channel->program,  channel->volume,
                              channel->pan, track->bank,   track->pace.pulse, track->pace.budget };
    uint64_t sound = 0;
    for (size_t part = 0; part < KEYON_COUNT(parts); part++)
        sound = sound * 0x100000001B3U + (uint64_t)parts[part];
    run->notes[run->note_count++] = (struct note){ tick, index, sound };
    run->channels |= 1 << note.channel;
}

/* Logs the notes that are held, in the order in which they began, and each only once. */
static void log_held_notes(struct rehearsal *run)
{
    const keyon_libsnd *snd = &run->snd;
    uint64_t seen[CHANNELS][4] = { 0 };
    for (uint32_t done = 0; done != ALL_VOICES;) {
        int oldest = -1;
        for (int voice = 0; voice < VOICES; voice++) {
            if (!(done >> voice & 1) &&
                (oldest < 0 || snd->voices[voice].age > snd->voices[oldest].age))
                oldest = voice;
        }
        done |= 1U << oldest;
        const keyon_libsnd_voice note = snd->voices[oldest];
        const struct track *track = open_track(snd, note.slot, note.track);
        uint64_t *keys = &seen[note.channel][note.key / 64];
        if (note.held && track && !(*keys >> note.key % 64 & 1)) {
            *keys |= (uint64_t)1 << note.key % 64;
            log_note(run, (uint32_t)(track - snd->tracks),
                     snd->staged.key_on >> oldest & 1 ? -1 : -2, note);
        }
    }
}

static void observe(void *context, const keyon_event *event)
{
    struct rehearsal *run = context;
    const uint32_t index =
        (uint32_t)(event->values[0] * run->snd.tracks_in_slot + event->values[1]);
    struct course *course = &run->courses[index];
    if (event->kind == KEYON_LIBSND_NOTE) {
        const keyon_libsnd_voice note = { .channel = (uint8_t)event->unit,
                                          .key = (uint8_t)event->values[2],
                                          .velocity = (uint8_t)event->values[3] };
        log_note(run, index, (int32_t)event->time, note);
    } else if (event->kind == KEYON_LIBSND_END) {
        *course = (struct course){ .end_tick = (uint32_t)event->time + 1 };
    } else if (event->kind == KEYON_LIBSND_LOOP && event->values[2] && course->jumps < 2) {
        /* A loop shorter than a tick counts as one tick. */
        if (course->jumps == 1 && course->jump_tick[0] == event->time)
            return;
        course->jump_tick[course->jumps] = (uint32_t)event->time;
        course->notes_before[course->jumps++] = run->note_count;
    }
}

/* Whether some track has yet to show how it goes on. */
static bool is_unsettled(const struct rehearsal *run)
{
    const keyon_libsnd *snd = &run->snd;
    for (int slot = 0; slot < snd->slot_count; slot++) {
        for (int number = 0; number < snd->slots[slot].tracks; number++) {
            const int index = slot * snd->tracks_in_slot + number;
            const uint16_t flags = snd->tracks[index].flags;
            if (flags & TRACK_PLAY && run->courses[index].jumps < 2)
                return true;
        }
    }
    return false;
}

/* The track's last note before `*end`, which moves back to it. */
static const struct note *note_before(const struct rehearsal *run, uint32_t index, uint32_t *end)
{
    while (*end > 0) {
        if (run->notes[--*end].track == index)
            return &run->notes[*end];
    }
    return NULL;
}

static uint32_t count_notes(const struct rehearsal *run, uint32_t index, int64_t from, int64_t to)
{
    uint32_t count = 0;
    for (const struct note *note = run->notes; note && note < run->notes + run->note_count; note++)
        count += note->track == index && note->tick >= from && note->tick < to;
    return count;
}

/* The tick from which the track's events repeat. It is -1 if they did so in the tick just past. */
static int64_t loop_start(const struct rehearsal *run, uint32_t index)
{
    const struct course *course = &run->courses[index];
    const int64_t loop = course->jump_tick[1] - course->jump_tick[0];
    int64_t start = course->jump_tick[0] < loop ? -1 : course->jump_tick[0] - loop;
    uint32_t first = course->notes_before[0], second = course->notes_before[1], in_loop = 0;
    for (const struct note *twin;
         (twin = note_before(run, index, &second)) && second >= course->notes_before[0];
         in_loop++) {
        const struct note *note = note_before(run, index, &first);
        if (note && note->sound != twin->sound && note->tick >= start)
            start = note->tick + 1;
    }
    /* The tempo's remainder may move a note across the seam, which would lose or double it. */
    for (int delay = 0; delay < MAX_SEAM_DELAY; delay++) {
        if (count_notes(run, index, start + delay, start + delay + loop) == in_loop)
            return start + delay;
    }
    return start;
}

/* The shortest time that holds both loops a whole number of times, give or take the tick by which
 * each may be rounded. It is above `limit` if there is none. */
static uint64_t common_loop(uint64_t a, uint64_t b, uint32_t limit)
{
    const uint64_t longer = a > b ? a : b, shorter = a > b ? b : a;
    uint64_t loop = longer;
    while (shorter > 0 && loop <= limit && (loop + 1) % shorter > 2)
        loop += longer;
    return loop;
}

static keyon_libsnd_length rehearse(struct rehearsal *run, uint32_t limit)
{
    keyon_libsnd *snd = &run->snd;
    /* A loop is known only after its second pass. */
    const uint64_t horizon = limit < INT32_MAX / 2 ? 2 * limit : INT32_MAX - 1;
    log_held_notes(run);
    while (is_unsettled(run) && snd->ticks <= horizon && !run->overflowed) {
        snd_step_tracks(snd);
        run->overflowed |= snd->events_run > MAX_EVENTS;
    }

    uint64_t intro = 0, loop = 0;
    for (uint32_t index = 0; index < (uint32_t)snd->slot_count * snd->tracks_in_slot; index++) {
        const struct course *course = &run->courses[index];
        uint64_t settled = course->end_tick;
        if (course->jumps == 2) {
            settled = (uint64_t)(loop_start(run, index) + 1);
            loop = common_loop(loop, course->jump_tick[1] - course->jump_tick[0], limit);
        }
        intro = settled > intro ? settled : intro;
    }

    keyon_libsnd_length length = { .intro_ticks = limit, .channels = run->channels };
    if (!is_unsettled(run) && !run->overflowed && intro + loop <= limit) {
        length.known = true;
        length.intro_ticks = (uint32_t)intro;
        length.loop_ticks = (uint32_t)loop;
    }
    while (length.notes < run->note_count &&
           run->notes[length.notes].tick + 1 <=
               (int64_t)length.intro_ticks + length.loop_ticks - (length.loop_ticks > 0))
        length.notes++;
    return length;
}

keyon_libsnd_length keyon_libsnd_measure(const keyon_libsnd *snd, uint32_t limit_ticks)
{
    const size_t count = (size_t)snd->slot_count * snd->tracks_in_slot;
    struct rehearsal run = { .snd = *snd, .courses = calloc(count, sizeof *run.courses) };
    run.snd.tracks = malloc(count * sizeof *snd->tracks);
    run.snd.rehearsal = true;
    run.snd.ticks = run.snd.events_run = 0;
    run.snd.listener = (keyon_listener){ observe, &run };
    run.snd.config.read16 = read_nothing;
    run.snd.config.write16 = write_nothing;
    run.snd.config.dma_write = send_nothing;
    run.snd.config.warn = NULL;

    keyon_libsnd_length length = { .intro_ticks = limit_ticks };
    if (run.courses && run.snd.tracks) {
        memcpy(run.snd.tracks, snd->tracks, count * sizeof *snd->tracks);
        length = rehearse(&run, limit_ticks);
    }
    free(run.notes);
    free(run.courses);
    free(run.snd.tracks);
    return length;
}
