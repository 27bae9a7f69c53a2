/* The table of tracks: opening and closing scores, transport, and each track's part of a tick. */
#include <stdlib.h>
#include <string.h>

#include "sequencer.h"

static struct track *table_track(const keyon_libsnd *snd, int slot, int number)
{
    if (slot < 0 || slot >= snd->slot_count || number < 0 || number >= snd->tracks_in_slot)
        return NULL;
    return &snd->tracks[slot * snd->tracks_in_slot + number];
}

static void reset_slot(keyon_libsnd *snd, int slot)
{
    free(snd->slots[slot].score);
    snd->slots[slot] = (struct slot){ 0 };
    struct track *track;
    for (int number = 0; (track = table_track(snd, slot, number)); number++) {
        *track = (struct track){ .slot = (uint8_t)slot,
                                 .number = (uint8_t)number,
                                 .next_slot = SLOT_NONE,
                                 .volume = { 127, 127 } };
    }
}

void snd_reset_table(keyon_libsnd *snd)
{
    for (int slot = 0; slot < KEYON_LIBSND_SLOTS; slot++)
        reset_slot(snd, slot);
}

int keyon_SsSetTableSize(keyon_libsnd *snd, int slots, int tracks)
{
    if (slots < 1 || slots > KEYON_LIBSND_SLOTS || tracks < 1 || tracks > KEYON_SCORE_MAX_TRACKS)
        return -1;
    struct track *table = malloc((size_t)slots * tracks * sizeof *table);
    if (!table)
        return -1;
    free(snd->tracks);
    snd->tracks = table;
    snd->slot_count = (uint16_t)slots;
    snd->tracks_in_slot = (uint16_t)tracks;
    snd_reset_table(snd);
    return 0;
}

static void rewind_track(struct track *track)
{
    for (int channel = 0; channel < CHANNELS; channel++)
        track->channels[channel] = fresh_channel((uint8_t)channel);
    track->cursor = (struct score_cursor){ .at = track->first_at };
    track->loop_at = track->first_at;
    track->parameters = (struct parameters){ 0 };
    track->passes = 0;
    track->playing = false;
    track->wait = track->first_wait;
    track->pace = track->first_pace;
}

/* Makes the slot's next track playable. */
static bool add_track(keyon_libsnd *snd, int slot, struct score_header header, int bank)
{
    struct track *track = table_track(snd, slot, snd->slots[slot].tracks);
    const uint32_t tempo_us = header.tempo_us;
    if (!track || !header.resolution || !tempo_us)
        return false;
    snd->slots[slot].tracks++;
    track->bank = bank >= 0 && bank < KEYON_LIBSND_BANKS ? (uint8_t)bank : UINT8_MAX;
    track->count = 1;
    track->resolution = (uint16_t)header.resolution;
    const uint32_t bpm = US_IN_MINUTE / tempo_us + (US_IN_MINUTE % tempo_us > tempo_us / 2);
    snd_set_tempo(snd, track, (int32_t)bpm, tempo_us);
    track->cursor.at = header.at;
    track->first_wait = snd_read_wait(snd, track);
    track->first_at = track->cursor.at;
    track->first_pace = track->pace;
    rewind_track(track);
    return true;
}

bool snd_copy_score(struct slot *slot, keyon_bytes score)
{
    const size_t size = score.size < KEYON_SCORE_MAX_BYTES ? score.size : KEYON_SCORE_MAX_BYTES;
    uint8_t *copy = size < SEQ_HEADER_BYTES ? NULL : malloc(size);
    if (copy)
        *slot = (struct slot){ true, 0, (uint32_t)size, memcpy(copy, score.data, size) };
    return copy != NULL;
}

static int take_slot(keyon_libsnd *snd, keyon_bytes score)
{
    for (int slot = 0; slot < snd->slot_count; slot++) {
        if (!snd->slots[slot].open)
            return snd_copy_score(&snd->slots[slot], score) ? slot : -1;
    }
    return -1;
}

static int open_score(keyon_libsnd *snd, keyon_bytes score, int bank, bool is_sep, int tracks)
{
    const int slot = take_slot(snd, score);
    /* The library reads no header from data without a magic, and leaks the slot of a bad version.
     */
    if (slot < 0 || (score.data[0] != 'p' && score.data[0] != 'S'))
        return slot;
    if (is_sep ? score.data[5] != 0 : score.data[7] != 1)
        return -1;

    score.size = snd->slots[slot].size;
    struct score_header header = { .end = SEP_HEADER_BYTES };
    for (int number = 0; number < tracks; number++) {
        const bool found =
            is_sep ? snd_sep_header(score, header.end, &header) : snd_seq_header(score, &header);
        if (!found || !add_track(snd, slot, header, bank)) {
            reset_slot(snd, slot);
            return -1;
        }
    }
    return slot;
}

int keyon_SsSeqOpen(keyon_libsnd *snd, keyon_bytes seq, int bank)
{
    return open_score(snd, seq, bank, false, 1);
}

int keyon_SsSepOpen(keyon_libsnd *snd, keyon_bytes sep, int bank, int tracks)
{
    return open_score(snd, sep, bank, true, tracks);
}

/* The library silences only track 0; the notes of the others go on. */
void keyon_SsSepClose(keyon_libsnd *snd, int slot)
{
    struct track *first = open_track(snd, slot, 0);
    if (first) {
        snd_walk_track(snd, first, 0, 0);
        snd_release_track(snd, first);
    }
    if (table_track(snd, slot, 0))
        reset_slot(snd, slot);
}

void keyon_SsSepPlay(keyon_libsnd *snd, int slot, int track, int mode, int count)
{
    struct track *found = open_track(snd, slot, track);
    if (!found)
        return;
    found->cursor.at = found->loop_at = found->first_at;
    found->count = (int8_t)count;
    found->flags &= ~(TRACK_STOP | TRACK_ENDED);
    if (mode == 1) {
        found->flags |= TRACK_PLAY;
        found->playing = true;
        found->passes = 0;
        snd_walk_track(snd, found, found->volume[0], found->volume[1]);
    } else if (mode == 0) {
        found->flags |= TRACK_PAUSE;
    }
}

/* Clears and sets flags, if the track is open. */
static struct track *switch_track(struct track *track, unsigned clear, unsigned set)
{
    if (track)
        track->flags = (track->flags & ~clear) | set;
    return track;
}

void keyon_SsSepStop(keyon_libsnd *snd, int slot, int track)
{
    struct track *found = open_track(snd, slot, track);
    if (!switch_track(found, TRACK_PLAY | TRACK_PAUSE | TRACK_RESUME, TRACK_STOP))
        return;
    snd_release_track(snd, found);
    snd->damper = 0;
    rewind_track(found);
}

void keyon_SsSepPause(keyon_libsnd *snd, int slot, int track)
{
    switch_track(open_track(snd, slot, track), TRACK_PLAY | TRACK_RESUME, TRACK_PAUSE);
}

void keyon_SsSepReplay(keyon_libsnd *snd, int slot, int track)
{
    struct track *found = open_track(snd, slot, track);
    if (found && !(found->flags & (TRACK_STOP | TRACK_WAITING | TRACK_ENDED)))
        switch_track(found, TRACK_PAUSE, TRACK_PLAY | TRACK_RESUME);
}

void keyon_SsSepSetVol(keyon_libsnd *snd, int slot, int track, int left, int right)
{
    struct track *found = open_track(snd, slot, track);
    if (found && found->flags == TRACK_PLAY) {
        snd_walk_track(snd, found, left, right);
    } else if (found) {
        found->volume[0] = (uint16_t)left;
        found->volume[1] = (uint16_t)right;
    }
}

void keyon_SsSeqGetVol(keyon_libsnd *snd, int slot, int track, int *left, int *right)
{
    const struct track *found = table_track(snd, slot, track);
    *left = found ? (int16_t)found->volume[0] : -1;
    *right = found ? (int16_t)found->volume[1] : -1;
}

int keyon_SsIsEos(keyon_libsnd *snd, int slot, int track)
{
    const struct track *found = table_track(snd, slot, track);
    return found && found->playing;
}

void keyon_SsSetLoop(keyon_libsnd *snd, int slot, int track, int count)
{
    struct track *found = open_track(snd, slot, track);
    if (found) {
        found->count = (int8_t)count;
        found->passes = 0;
    }
}

void keyon_SsSetNext(keyon_libsnd *snd, int slot, int track, int next_slot, int next_track)
{
    struct track *found = open_track(snd, slot, track);
    struct track *next = open_track(snd, next_slot, next_track);
    if (!found || !switch_track(next, 0, TRACK_WAITING))
        return;
    found->next_slot = next->slot;
    found->next_number = next->number;
    next->playing = false;
}

void keyon_SsChannelMute(keyon_libsnd *snd, int slot, int track, int mask)
{
    struct track *found = open_track(snd, slot, track);
    if (found)
        found->muted = (uint16_t)mask;
}

static void step_track(keyon_libsnd *snd, struct track *track)
{
    if (track->flags & TRACK_PLAY) {
        snd_pump(snd, track);
        if (track->flags & (TRACK_UP | TRACK_DOWN))
            snd_step_volume_slide(snd, track, track->flags & TRACK_UP ? TRACK_UP : TRACK_DOWN);
        if (track->flags & (TRACK_FASTER | TRACK_SLOWER))
            snd_step_tempo_slide(snd, track);
    }
    if (track->flags & TRACK_PAUSE) {
        snd_release_track(snd, track);
        track->playing = false;
    }
    if (track->flags & TRACK_RESUME)
        track->playing = true;
    track->flags &= ~(TRACK_PAUSE | TRACK_RESUME);
    if (track->flags & TRACK_STOP) {
        keyon_SsSepStop(snd, track->slot, track->number);
        track->flags = 0;
    }
}

void snd_step_tracks(keyon_libsnd *snd)
{
    for (int slot = 0; slot < snd->slot_count; slot++) {
        for (int number = 0; number < snd->slots[slot].tracks; number++)
            step_track(snd, table_track(snd, slot, number));
    }
    snd->ticks++;
}
