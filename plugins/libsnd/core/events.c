/* Runs the events of a track that are due in this tick. */
#include "sequencer.h"

static void start_next(struct track *next)
{
    next->count = 1;
    next->passes = 0;
    next->playing = true;
    next->cursor.at = next->first_at;
    next->flags &= ~(TRACK_WAITING | TRACK_PAUSE | TRACK_RESUME | TRACK_STOP | TRACK_ENDED);
    next->flags |= TRACK_PLAY;
}

static void finish(keyon_libsnd *snd, struct track *track)
{
    track->flags &= ~(TRACK_PLAY | TRACK_PAUSE | TRACK_RESUME);
    track->flags |= TRACK_STOP | TRACK_ENDED;
    track->playing = false;
    snd_release_track(snd, track);
    track->wait = track->pace.budget;
    snd_emit(snd, KEYON_LIBSND_END, track, -1, 0, 0);
}

static void end_of_track(keyon_libsnd *snd, struct track *track)
{
    track->passes = (int8_t)(track->passes + 1);
    if (track->count != 0)
        track->loop_at = track->first_at;
    if (track->count != 0 && track->passes >= track->count) {
        finish(snd, track);
        struct track *next = open_track(snd, track->next_slot, track->next_number);
        if (next)
            start_next(next);
        return;
    }
    track->cursor.at = track->first_at;
    track->wait = 0;
    track->parameters.armed = false;
    snd_emit(snd, KEYON_LIBSND_LOOP, track, -1, track->count == 0, 0);
}

static void play_note(keyon_libsnd *snd, struct track *track, uint8_t key, uint8_t velocity)
{
    keyon_libsnd_voice note = channel_note(track, key);
    note.velocity = velocity;
    if (velocity == 0)
        snd_note_off(snd, note);
    else if (!(track->muted >> note.channel & 1) && ready_vab(snd, note.bank) &&
             snd_note_on(snd, note, track) != 0)
        snd_emit(snd, KEYON_LIBSND_NOTE, track, note.channel, key, velocity);
}

static void bend_channel(keyon_libsnd *snd, const struct track *track, uint8_t wheel)
{
    const keyon_libsnd_voice note = channel_note(track, 0);
    for (unsigned voice = 0; voice < snd->voice_count; voice++)
        snd_bend(snd, voice, note, wheel);
}

static void change_tempo(keyon_libsnd *snd, struct track *track, uint32_t tempo_us)
{
    if (tempo_us)
        snd_set_tempo(snd, track, (int32_t)(US_IN_MINUTE / tempo_us), tempo_us);
    else
        snd_warn(snd, WARN_TEMPO, "the score sets a tempo of 0, which is ignored");
}

static void warn_of_foreign(keyon_libsnd *snd, uint8_t status, uint32_t at)
{
    snd_warn(snd, WARN_FOREIGN,
             "the score has status %02X at offset %u, on which Sony's library loses step%s", status,
             (unsigned)at, snd->config.repair ? "; it is read as in MIDI" : "");
}

static void run_event(keyon_libsnd *snd, struct track *track)
{
    const keyon_bytes score = score_of(snd, track);
    const uint32_t at = track->cursor.at;
    const struct score_event event = score_next(score, &track->cursor, snd->config.repair);
    if (track->cursor.at > score.size) {
        snd_warn(snd, WARN_NO_END, "the score has no end of track; it stops with its data");
        track->cursor.at = (uint32_t)score.size;
        finish(snd, track);
        return;
    }
    if (status_is_foreign(score.data[at] & 0xF0))
        warn_of_foreign(snd, score.data[at], at);
    if (!event.status)
        return;
    if (event.status == STATUS_META) {
        if (event.first == META_END) {
            end_of_track(snd, track);
            return;
        }
        change_tempo(snd, track, event.tempo_us);
    }

    track->wait = snd_read_wait(snd, track);
    if (event.status == STATUS_NOTE || event.status == STATUS_NOTE_OFF)
        play_note(snd, track, event.first, event.status == STATUS_NOTE ? event.second : 0);
    else if (event.status == STATUS_CONTROL)
        snd_control(snd, track, event.first, event.second);
    else if (event.status == STATUS_PROGRAM)
        track->channels[track->cursor.channel].program = event.first;
    else if (event.status == STATUS_BEND)
        bend_channel(snd, track, event.second);
}

static void keep_waiting(struct track *track)
{
    if (track->slow < 0) {
        track->wait -= track->pace.budget;
    } else if (track->slow > 0) {
        track->slow--;
    } else {
        track->slow = (int16_t)track->pace.budget;
        track->wait--;
    }
}

void snd_pump(keyon_libsnd *snd, struct track *track)
{
    if (track->wait > track->pace.budget) {
        keep_waiting(track);
        return;
    }
    int64_t due = track->wait;
    for (int events = 0; events < KEYON_LIBSND_MAX_EVENTS; events++) {
        run_event(snd, track);
        snd->events_run++;
        due += track->wait;
        if (track->wait != 0 && due >= track->pace.budget) {
            due -= track->pace.budget;
            track->wait = due < MAX_WAIT ? due : MAX_WAIT;
            return;
        }
    }
    snd_warn(snd, WARN_EVENTS,
             "the score has more than %d events in one tick, as in a loop with no time in it; "
             "it stops there",
             KEYON_LIBSND_MAX_EVENTS);
    finish(snd, track);
}
