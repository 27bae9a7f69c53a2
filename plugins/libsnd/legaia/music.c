/* Changing the music: the poller, script opcode 0x35, scenes, battles, and the audio level. */
#include "director.h"
#include "support/clamp.h"

enum {
    FIRST_ID = 2000,
    MUSIC_ENTRIES = 990,
    BATTLE_ENTRIES = 879,
    ENDING_BANK_ENTRY = 1058,
    ENDING_SCORE_ENTRY = 1064,
    FIELD_SLOT = 1,
    BATTLE_SLOT = 5,
    ENDING_SLOT = 10,
    SETTLE_VSYNCS = 30,
    SCENE_FADE_TICKS = 120,
};

enum sub_op {
    OP_CHANGE = 1,
    OP_STOP,
    OP_PAUSE,
    OP_START,
    OP_FADE,
    OP_KEEP,
    OP_BATTLE_SET,
    OP_SECOND_RECORD,
    OP_PREPARE,
    OP_CUT_OVER,
    OP_RELOAD,
};

/* ---- One track. libsnd ignores calls on the slot NONE. ---- */

static void set_volume(const struct director *director, int32_t track, int volume)
{
    director->lib->SsSepSetVol(director->snd, track, 0, volume, volume);
}

static void start(struct director *director, int32_t track)
{
    director->music.stop_timed = false;
    set_volume(director, track, 0);
    director->lib->SsSepPlay(director->snd, track, 0, 1, 1);
    set_volume(director, track, director->levels.live >> 1);
    if (track != NONE)
        director_emit(director, EVENT_START, track, 0);
}

static void stop(struct director *director, int32_t track)
{
    director->music.stop_timed = false;
    set_volume(director, track, 0);
    director->lib->SsSepStop(director->snd, track, 0);
    if (track != NONE)
        director_emit(director, EVENT_STOP, track, 0);
}

static void close_track(struct director *director, int32_t *track)
{
    if (*track == NONE)
        return;
    stop(director, *track);
    director->lib->SsSepClose(director->snd, *track);
    *track = NONE;
}

static int32_t open_track(struct director *director, int slot, int32_t bank_entry,
                          int32_t score_entry)
{
    const struct entry *entry = entry_with(director, score_entry, PART_SEQ);
    if (!entry || !bank_load_entry(director, slot, bank_entry))
        return NONE;
    return director->lib->SsSeqOpen(director->snd, entry->parts[PART_SEQ], slot);
}

/* ---- The poller ---- */

static void request(struct music *music, int32_t id)
{
    music->id = id;
    if (id != NO_TRACK)
        music->requested = MUSIC_ENTRIES + (id < FIRST_ID ? 2 : id - FIRST_ID);
}

static void install(struct director *director)
{
    struct music *music = &director->music;
    close_track(director, &music->track);
    if (music->read == ENDING_BANK_ENTRY)
        music->track = open_track(director, ENDING_SLOT, music->read, ENDING_SCORE_ENTRY);
    else
        music->track = open_track(director, FIELD_SLOT, music->read, music->read);
}

static bool pass_settling(struct director *director)
{
    struct music *music = &director->music;
    if (music->settle > 0)
        return false;
    music->flags |= FLAG_SETTLED;
    if (music->flags & FLAG_SCRIPT_ENDS_OLD && !(music->flags & FLAG_OLD_CLOSED))
        return false;
    music->flags &= ~(FLAG_SCRIPT_ENDS_OLD | FLAG_SETTLED | FLAG_OLD_CLOSED);
    close_track(director, &music->battle_track);
    return true;
}

/* Returns whether the poller moves on. */
static bool run_stage(struct director *director)
{
    struct music *music = &director->music;
    const bool drive_is_idle = music->read_left == 0 && director->line.phase == LINE_OVER;
    switch (music->stage) {
    case 0:
        music->settle = SETTLE_VSYNCS;
        return drive_is_idle;
    case 1:
        return drive_is_idle;
    case 2:
        if (!(music->flags & FLAG_SCRIPT_ENDS_OLD))
            close_track(director, &music->track);
        music->read = music->requested;
        music->read_left = director->wiring.read_vsyncs;
        return true;
    case 3:
        return music->read_left == 0;
    case 4:
        return pass_settling(director);
    case 5:
        install(director);
        return true;
    default:
        if (!(music->flags & FLAG_PAUSED))
            start(director, music->track);
        /* Even if the request has changed since the read. */
        music->loaded = music->requested;
        return true;
    }
}

static void run_poller(struct director *director)
{
    struct music *music = &director->music;
    if (music->flags & FLAG_KEEP || music->id == NO_TRACK)
        music->loaded = music->requested;
    if (music->loaded == music->requested)
        return;
    music->settle = count_down(director, music->settle);
    if (run_stage(director)) {
        director_emit(director, EVENT_STAGE, music->stage, 0);
        music->stage = music->stage == LAST_STAGE ? 0 : music->stage + 1;
    }
}

static void end_scene_fade(struct director *director)
{
    for (int voice = 16; voice < KEYON_LIBSND_VOICES; voice++) {
        director->lib->SsUtSetVVol(director->snd, voice, 0, 0);
        director->lib->SsUtKeyOffV(director->snd, voice);
    }
    close_track(director, &director->music.track);
    director->music.loaded = NONE;
    director->music.scene_phase = SCENE_POLLING;
}

void music_poll(struct director *director)
{
    struct music *music = &director->music;
    music->read_left = count_down(director, music->read_left);
    if (music->scene_phase == SCENE_FADING) {
        music->scene_left = count_down(director, music->scene_left);
        if (music->scene_left > 0)
            return;
        end_scene_fade(director);
    }
    run_poller(director);
    if (music->scene_phase == SCENE_POLLING && music->loaded == music->requested) {
        music->scene_phase = SCENE_LOADED;
        music->flags &= ~FLAG_KEEP;
    }
}

/* ---- What the game asks for ---- */

static void fade(struct director *director, int ticks)
{
    director->lib->SsSepSetDecrescendo(director->snd, director->music.track, 0,
                                       director->levels.live >> 1, ticks);
}

bool music_operate(struct director *director, int16_t operand, uint8_t sub_op)
{
    struct music *music = &director->music;
    switch (sub_op) {
    case OP_CHANGE:
        request(music, operand);
        music->flags &= ~FLAG_PAUSED;
        break;
    case OP_STOP:
        music->flags |= FLAG_PAUSED;
        stop(director, music->track);
        break;
    case OP_PAUSE:
        music->flags |= FLAG_PAUSED;
        set_volume(director, music->track, 0);
        director->lib->SsSepPause(director->snd, music->track, 0);
        break;
    case OP_START:
        music->flags &= ~FLAG_PAUSED;
        start(director, music->track);
        break;
    case OP_FADE:
        fade(director, operand | 1);
        music->stop_timed = true;
        music->stop_left = clamp(operand, 0, INT16_MAX) + 1;
        break;
    case OP_KEEP:
        music->flags |= FLAG_KEEP;
        break;
    case OP_BATTLE_SET:
        music->battle_set = (operand & 0xFF) == 0xFF ? NONE : operand & 0xFF;
        break;
    case OP_PREPARE:
        if (music->requested != music->loaded)
            return false;
        request(music, operand);
        music->flags |= FLAG_SCRIPT_ENDS_OLD;
        break;
    case OP_CUT_OVER:
        if (!(music->flags & FLAG_SETTLED))
            return false;
        close_track(director, &music->track);
        music->flags = (music->flags | FLAG_OLD_CLOSED) & ~FLAG_PAUSED;
        break;
    case OP_RELOAD:
        music->loaded = NONE;
        break;
    default: /* OP_SECOND_RECORD starts a record that the game leaves empty. */
        break;
    }
    return true;
}

void music_load_scene(struct director *director)
{
    struct music *music = &director->music;
    music->flags &= ~(FLAG_SCRIPT_ENDS_OLD | FLAG_PAUSED);
    music->battle_set = 0;
    music->scene_phase = music->flags & FLAG_KEEP ? SCENE_POLLING : SCENE_FADING;
    if (music->scene_phase == SCENE_FADING) {
        fade(director, SCENE_FADE_TICKS);
        music->scene_left = SCENE_FADE_TICKS;
    }
}

/* Battle music takes the field music's place in SPU memory. */
void music_enter_battle(struct director *director)
{
    struct music *music = &director->music;
    if (music->battle_set == NONE)
        return;
    close_track(director, &music->track);
    close_track(director, &music->battle_track);
    const int32_t entry = BATTLE_ENTRIES + music->battle_set;
    music->battle_track = open_track(director, BATTLE_SLOT, entry, entry);
    start(director, music->battle_track);
}

void music_leave_battle(struct director *director)
{
    if (director->music.battle_track != NONE)
        director->music.loaded = NONE;
}

bool music_play_alone(struct director *director, const keyon_bytes parts[PARTS], keyon_error *error)
{
    keyon_score score;
    if (!keyon_score_parse(&score, parts[PART_SEQ], error))
        return false;
    if (score.is_sep)
        return keyon_fail(error, "the score is a SEP, and the game plays only SEQs");
    director_boot(director);
    const int slot = bank_spares_reverb(FIELD_SLOT, parts[PART_VH]) ? FIELD_SLOT : ENDING_SLOT;
    if (!bank_load(director, slot, parts[PART_VH], parts[PART_VB], error))
        return false;
    director->music.track = director->lib->SsSeqOpen(director->snd, score.data, slot);
    start(director, director->music.track);
    return true;
}

/* ---- The level ---- */

void music_begin_frame(struct director *director)
{
    struct music *music = &director->music;
    struct levels *levels = &director->levels;
    if (levels->applied != levels->live) {
        levels->applied = levels->live;
        set_volume(director, music->track, levels->live >> 1);
        set_volume(director, music->battle_track, levels->live >> 1);
        director_emit(director, EVENT_LEVEL, levels->live, levels->live >> 1);
    }
    music->stop_left = count_down(director, music->stop_left);
    if (music->stop_timed && music->stop_left == 0)
        stop(director, music->track);
}

/* This comes after the top of the frame, so the music is one frame behind. */
void music_move_level(struct director *director)
{
    struct levels *levels = &director->levels;
    const int goal = levels->configured * levels->duck_percent / 100;
    const int reach = levels->changed ? UINT8_MAX : director->step;
    levels->live = (uint8_t)(levels->live + clamp(goal - levels->live, -reach, reach));
    levels->changed = false;
}
