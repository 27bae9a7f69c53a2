/* Where a song loops or ends. Copies of its player and tracks run the real commands with no
 * channels, until all that steers them is as it has been before. */
#include "sequencer.h"

/* Far more than any real score has, in all and for each frame that is looked at. */
enum { MAX_COMMANDS = 1 << 24, FREE_COMMANDS = 1 << 16, COMMANDS_A_FRAME = 128 };

struct place {
    uint64_t ticks, frames;
};

struct run {
    struct player player;
    struct track tracks[GBA_M4A_MAX_TRACKS];
    uint8_t memacc[MEMACC_BYTES];
    struct survey survey;
    struct place at; /* of the next tick */
    uint32_t tempo_sum;
    bool over;
};

/* Passes the frames that it takes for `ticks` more ticks to fall due. */
static void await(struct run *run, uint32_t ticks)
{
    const uint32_t needed = ticks * TICK_TEMPO, step = run->player.tempo_step;
    if (run->tempo_sum < needed) {
        if (step == 0) {
            run->over = true;
            return;
        }
        const uint32_t frames = (needed - run->tempo_sum + step - 1) / step;
        run->tempo_sum += frames * step;
        run->at.frames += frames;
    }
    run->tempo_sum -= needed;
}

/* Runs one tick, and passes those after it in which every track only waits. */
static void step(struct run *run, const struct sequence *original)
{
    struct sequence sequence = *original;
    sequence.player = &run->player;
    sequence.tracks = run->tracks;
    sequence.memacc = run->memacc;
    sequence.survey = &run->survey;
    unsigned idle = UINT8_MAX;
    run->over = true;
    for (unsigned i = 0; i < sequence.track_count; i++) {
        struct track *track = &run->tracks[i];
        if (track->flags & LIVE && track->wait > 0 && !(track->flags & FRESH))
            track->wait--;
        else if (track->flags & LIVE)
            m4a_run_track(&sequence, track);
        if (track->flags & LIVE) {
            run->over = false;
            idle = track->wait < idle ? track->wait : idle;
        }
    }
    if (run->over)
        return;
    for (unsigned i = 0; i < sequence.track_count; i++)
        run->tracks[i].wait -= (uint8_t)idle;
    run->at.ticks += idle + 1;
    await(run, idle + 1);
}

static bool same_course(const struct track *a, const struct track *b)
{
    if (!(a->flags & b->flags & LIVE))
        return !((a->flags | b->flags) & LIVE);
    if (a->pointer != b->pointer || a->wait != b->wait || a->depth != b->depth ||
        a->repeats != b->repeats || a->waited != b->waited || (a->flags ^ b->flags) & FRESH)
        return false;
    const size_t depth = a->depth < CALL_DEPTH ? a->depth : CALL_DEPTH;
    return memcmp(a->returns, b->returns, depth * sizeof *a->returns) == 0;
}

static bool same_state(const struct run *a, const struct run *b, unsigned track_count)
{
    for (unsigned i = 0; i < track_count; i++) {
        if (!same_course(&a->tracks[i], &b->tracks[i]))
            return false;
    }
    return a->player.tempo_step == b->player.tempo_step &&
           memcmp(a->memacc, b->memacc, sizeof a->memacc) == 0;
}

/* Brent's method. Returns the steps in a loop, or 0 with `hare` where it gave up. */
static uint64_t find_period(struct run *hare, const struct sequence *sequence, uint64_t max_frames)
{
    const uint64_t allowed = FREE_COMMANDS + COMMANDS_A_FRAME * max_frames;
    const uint64_t max_commands = allowed < MAX_COMMANDS ? allowed : MAX_COMMANDS;
    for (uint64_t power = 1;; power *= 2) {
        const struct run tortoise = *hare;
        for (uint64_t steps = 1; steps <= power; steps++) {
            if (hare->over || hare->at.frames > max_frames || hare->survey.commands > max_commands)
                return 0;
            step(hare, sequence);
            if (!hare->over && same_state(&tortoise, hare, sequence->track_count))
                return steps;
        }
    }
}

static gba_m4a_length summary(gba_m4a_ending ending, struct place intro, struct place end,
                              const struct survey *survey)
{
    return (gba_m4a_length){
        .ending = ending,
        .intro_ticks = intro.ticks,
        .loop_ticks = end.ticks - intro.ticks,
        .intro = intro.frames * GBA_M4A_FRAME_CYCLES,
        .loop = (end.frames - intro.frames) * GBA_M4A_FRAME_CYCLES,
        .notes = survey->notes,
        .stems = survey->stems,
    };
}

static bool holds_a_note(const struct run *run, unsigned track_count)
{
    for (unsigned i = 0; i < track_count; i++) {
        if (run->tracks[i].flags & LIVE && run->survey.ties[i] > 0)
            return true;
    }
    return false;
}

/* Two runs, a period apart, first agree just after the loop's first tick: before it, one stands at
 * the loop's start and the other at the jump to it. */
static gba_m4a_length place_loop(struct run *first, uint64_t period,
                                 const struct sequence *sequence)
{
    struct run second = *first;
    for (uint64_t i = 0; i < period; i++)
        step(&second, sequence);
    for (;;) {
        const struct place start = first->at, end = second.at;
        const struct survey survey = second.survey;
        step(first, sequence);
        step(&second, sequence);
        if (!same_state(first, &second, sequence->track_count) ||
            first->at.ticks - start.ticks != second.at.ticks - end.ticks)
            continue;
        /* A song that goes on with nothing but rests has ended. */
        if (second.survey.notes == first->survey.notes &&
            !holds_a_note(first, sequence->track_count))
            return summary(GBA_M4A_ENDS, end, end, &survey);
        return summary(GBA_M4A_LOOPS, start, end, &survey);
    }
}

gba_m4a_length gba_m4a_measure(gba_m4a *core, keyon_time limit)
{
    struct sequence sequence;
    if (!m4a_find_area(core) || !m4a_find_sequence(core, core->console.last_started, &sequence) ||
        sequence.player->status & PAUSED)
        return (gba_m4a_length){ GBA_M4A_ENDS };

    struct run start = { .player = *sequence.player };
    memcpy(start.tracks, sequence.tracks, sequence.track_count * sizeof *start.tracks);
    memcpy(start.memacc, sequence.memacc, sizeof start.memacc);
    start.tempo_sum = (uint32_t)start.player.tempo_sum + start.player.tempo_step;
    await(&start, 1);

    /* The search may go round a loop three times before it notices. */
    const uint64_t max_frames = limit / GBA_M4A_FRAME_CYCLES;
    struct run hare = start;
    const uint64_t period = find_period(&hare, &sequence, 4 * max_frames);
    if (hare.survey.notes > 0 && core->area->reverb)
        start.survey.stems = hare.survey.stems |= 1U << GBA_M4A_REVERB_STEM;
    const gba_m4a_length length = period ? place_loop(&start, period, &sequence)
                                         : summary(GBA_M4A_ENDS, hare.at, hare.at, &hare.survey);
    if ((period || hare.over) && length.intro + length.loop <= limit)
        return length;
    const struct place reached = { hare.at.ticks,
                                   hare.at.frames < max_frames ? hare.at.frames : max_frames };
    return summary(GBA_M4A_TOO_LONG, reached, reached, &hare.survey);
}
