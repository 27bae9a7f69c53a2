/* Crescendo and decrescendo, which the two profiles do quite differently. */
#include "sequencer.h"
#include "support/clamp.h"

/* Profile 4.1 shortens a slide that would pass the end, by the first side that would. */
static int limited_amount(const struct track *track, enum track_flag flag, int amount)
{
    for (int side = 0; side < 2; side++) {
        const int volume = track->volume[side];
        if (flag == TRACK_UP && volume + amount > 127)
            return 128 - volume;
        if (flag == TRACK_DOWN && volume < amount)
            return volume;
    }
    return amount;
}

static void start_slide(keyon_libsnd *snd, struct track *track, enum track_flag flag, int amount,
                        int ticks)
{
    if (!track)
        return;
    int span = flag == TRACK_UP ? (int16_t)amount : -(int16_t)amount;
    if (is_4_1(snd))
        span = clamp(limited_amount(track, flag, (int16_t)amount), 0, INT16_MAX);
    /* Otherwise the flag runs on the numbers of the slide before. */
    if (span != 0 && !(track->flags & (TRACK_STOP | TRACK_WAITING)))
        track->volume_slide = (struct volume_slide){ .span = span, .total = ticks < 1 ? 1 : ticks };
    track->flags = (track->flags & ~(TRACK_UP | TRACK_DOWN)) | flag;
}

void keyon_SsSepSetCrescendo(keyon_libsnd *snd, int slot, int track, int amount, int ticks)
{
    start_slide(snd, open_track(snd, slot, track), TRACK_UP, amount, ticks);
}

void keyon_SsSepSetDecrescendo(keyon_libsnd *snd, int slot, int track, int amount, int ticks)
{
    start_slide(snd, open_track(snd, slot, track), TRACK_DOWN, amount, ticks);
}

/* Returns whether the slide is over. */
static bool step_4_7(keyon_libsnd *snd, struct track *track)
{
    struct volume_slide *slide = &track->volume_slide;
    const int32_t change =
        (int32_t)((int64_t)slide->span * slide->steps / slide->total) - slide->done;
    if (change == 0)
        return false;
    slide->done += change;
    const int left = clamp(track->volume[0] + change, 0, 127);
    const int right = clamp(track->volume[1] + change, 0, 127);
    snd_walk_track(snd, track, left, right);
    return left == right && (left == 0 || left == 127);
}

static bool step_4_1(keyon_libsnd *snd, struct track *track, bool up)
{
    struct volume_slide *slide = &track->volume_slide;
    const bool gentle = slide->total >= slide->span;
    const int32_t ticks_left = slide->total - slide->steps;
    if (gentle && ticks_left % (slide->total / slide->span) != 0)
        return false;

    const int size = gentle ? 1 : slide->span / slide->total;
    const int end = up ? 127 : 0, change = up ? size : -size;
    const int left = track->volume[0], right = track->volume[1];
    slide->done = clamp(slide->done + size, 0, slide->span + 1);
    const int rest = slide->span - slide->done;

    const bool arrives = up ? left + change >= end && right + change >= end
                            : left + change <= end && right + change <= end;
    bool over = rest < 0 || (!gentle && arrives);
    if (over)
        snd_walk_track(snd, track, end, end);
    if (gentle ? rest > 0 : rest >= 0 && (int64_t)slide->steps * size < slide->span) {
        if (!up && (left == 0 || right == 0))
            over = true;
        else
            snd_walk_track(snd, track, left + change, right + change);
    }
    return over || ticks_left == 0 || rest <= 0;
}

void snd_step_volume_slide(keyon_libsnd *snd, struct track *track, enum track_flag flag)
{
    struct volume_slide *slide = &track->volume_slide;
    bool over = slide->steps >= slide->total;
    if (!over) {
        slide->steps++;
        over = is_4_1(snd) ? step_4_1(snd, track, flag == TRACK_UP) : step_4_7(snd, track);
    }
    /* Profile 4.7 never clears DOWN, so SsSepSetVol then leaves sounding notes alone. */
    if (over)
        track->flags &= ~(is_4_1(snd) ? flag : TRACK_UP);
}
