/* How fast a track's pulses pass, and the slides that change it. */
#include <stdlib.h>

#include "sequencer.h"
#include "support/clamp.h"

enum { TENTHS = 10, US_IN_SECOND = 1000000 };

static int64_t bounded(int64_t value, int64_t low, int64_t high)
{
    if (value < low)
        return low;
    return value > high ? high : value;
}

static int64_t wait_of(int64_t pulses, int64_t pulse)
{
    return pulses > MAX_WAIT / pulse ? MAX_WAIT : pulses * pulse;
}

int64_t snd_read_wait(const keyon_libsnd *snd, struct track *track)
{
    const uint32_t pulses = score_delta(score_of(snd, track), &track->cursor);
    /* A pulse is at most MAX_PACE, so a short delta needs no check. */
    return pulses >> 20 ? wait_of(pulses, track->pace.pulse) : pulses * track->pace.pulse;
}

/* The wait counts 1 / (resolution * rate) microseconds, so that nothing is rounded. */
static void set_exact_tempo(const keyon_libsnd *snd, struct track *track, uint32_t tempo_us)
{
    track->pace.pulse = (int64_t)(tempo_us ? tempo_us : 1) * snd->rate;
    track->pace.budget = (int64_t)track->resolution * US_IN_SECOND;
}

void snd_set_tempo(keyon_libsnd *snd, struct track *track, int32_t bpm, uint32_t tempo_us)
{
    track->pace.bpm = bpm;
    track->slow = -1;
    if (snd->config.exact_tempo) {
        set_exact_tempo(snd, track, tempo_us);
        return;
    }
    const int64_t tenths = (int64_t)TENTHS * track->resolution * bpm, ticks = 60 * snd->rate;
    track->pace.pulse = TENTHS;
    if (tenths >= ticks) {
        track->pace.budget = bounded(tenths / ticks + (tenths % ticks > ticks / 2), 1, INT16_MAX);
    } else {
        /* Slow mode, which is plainly faulty in the library. */
        track->pace.budget = bounded(ticks * TENTHS * TENTHS / tenths, 1, INT16_MAX);
        track->slow = (int16_t)track->pace.budget;
    }
}

/* For a change from outside the score, which comes in the middle of a wait. */
static void change_tempo(keyon_libsnd *snd, struct track *track, int32_t bpm)
{
    const int64_t old_pulse = track->pace.pulse;
    snd_set_tempo(snd, track, bpm, US_IN_MINUTE / bpm);
    const int64_t pulse = track->pace.pulse;
    if (pulse == old_pulse)
        return;
    const double part = (double)(track->wait % old_pulse) / (double)old_pulse;
    const int64_t wait = wait_of(track->wait / old_pulse, pulse) + (int64_t)(part * (double)pulse);
    track->wait = bounded(wait, 0, MAX_WAIT);
}

void keyon_SsSetTempo(keyon_libsnd *snd, int slot, int track, int bpm)
{
    struct track *found = open_track(snd, slot, track);
    if (!found || bpm < 1)
        return;
    change_tempo(snd, found, clamp(bpm, 1, US_IN_MINUTE));
    const int64_t leading_pulses = found->first_wait / found->first_pace.pulse;
    found->first_wait = wait_of(leading_pulses, found->pace.pulse);
    found->first_pace.pulse = found->pace.pulse;
    found->first_pace.budget = found->pace.budget;
}

static void start_slide(struct track *track, enum track_flag flag, int bpm, int ticks)
{
    if (!track || (track->flags & (TRACK_PLAY | TRACK_PAUSE)) != TRACK_PLAY ||
        bpm == track->pace.bpm)
        return;
    bpm = clamp(bpm, 1, US_IN_MINUTE);
    ticks = ticks < 1 ? 1 : ticks;
    const int32_t gap = clamp(abs(bpm - track->pace.bpm), 1, US_IN_MINUTE);
    track->tempo_slide = (struct tempo_slide){
        .target_bpm = bpm,
        .step_bpm = gap < ticks ? 1 : gap / ticks + 1,
        .period = gap < ticks ? ticks / gap : 1,
        .left = ticks,
    };
    track->flags = (track->flags & ~(TRACK_FASTER | TRACK_SLOWER)) | flag;
}

void keyon_SsSepSetAccelerando(keyon_libsnd *snd, int slot, int track, int bpm, int ticks)
{
    start_slide(open_track(snd, slot, track), TRACK_FASTER, bpm, ticks);
}

void keyon_SsSepSetRitardando(keyon_libsnd *snd, int slot, int track, int bpm, int ticks)
{
    start_slide(open_track(snd, slot, track), TRACK_SLOWER, bpm, ticks);
}

void snd_step_tempo_slide(keyon_libsnd *snd, struct track *track)
{
    struct tempo_slide *slide = &track->tempo_slide;
    if (slide->left > 0) {
        if (--slide->left % slide->period != 0)
            return;
        const int32_t gap = slide->target_bpm - track->pace.bpm;
        const int32_t bpm = track->pace.bpm + clamp(gap, -slide->step_bpm, slide->step_bpm);
        if (snd->config.exact_tempo) {
            change_tempo(snd, track, bpm);
        } else {
            /* Unlike any other change of tempo, this truncates and never enters slow mode. */
            const int64_t tenths = (int64_t)TENTHS * track->resolution * bpm;
            track->pace.bpm = bpm;
            track->pace.budget = bounded(tenths / (60 * snd->rate), 1, INT16_MAX);
        }
    }
    if (slide->left == 0 || track->pace.bpm == slide->target_bpm)
        track->flags &= ~(TRACK_FASTER | TRACK_SLOWER);
}
