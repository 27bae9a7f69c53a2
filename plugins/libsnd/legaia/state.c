/* The director's state, which carries its entries and the rest of its XA line. */
#include <stdlib.h>

#include "../core/blob.h"
#include "director.h"

static void walk_countdown(struct state *s, int32_t *vsyncs)
{
    STATE_FIELD(s, *vsyncs);
    state_require(s, *vsyncs >= 0, "countdown");
}

static void walk_music(struct state *s, struct music *music, struct levels *levels)
{
    STATE_FIELD(s, music->id);
    STATE_FIELD(s, music->requested);
    STATE_FIELD(s, music->loaded);
    STATE_FIELD(s, music->read);
    STATE_FIELD(s, music->track);
    STATE_FIELD(s, music->battle_track);
    STATE_FIELD(s, music->battle_set);
    STATE_FIELD(s, music->stage);
    STATE_FIELD(s, music->flags);
    STATE_FIELD(s, music->scene_phase);
    state_bool(s, &music->stop_timed);
    walk_countdown(s, &music->settle);
    walk_countdown(s, &music->read_left);
    walk_countdown(s, &music->stop_left);
    walk_countdown(s, &music->scene_left);
    state_require(s, music->stage <= LAST_STAGE && music->scene_phase <= SCENE_POLLING, "stage");
    state_require(s, music->battle_set >= NONE && music->battle_set <= UINT8_MAX, "battle set");

    STATE_FIELD(s, levels->configured);
    STATE_FIELD(s, levels->live);
    STATE_FIELD(s, levels->applied);
    STATE_FIELD(s, levels->duck_percent);
    state_bool(s, &levels->changed);
    state_require(s, levels->duck_percent <= 100, "duck");
}

static void walk_cues(struct state *s, struct cues *cues, struct victory *victory)
{
    STATE_ARRAY(s, cues->fixed);
    STATE_ARRAY(s, cues->scene);
    STATE_ARRAY(s, cues->ids);
    STATE_ARRAY(s, cues->countdowns);
    STATE_FIELD(s, cues->disabled);
    STATE_FIELD(s, cues->newest);
    STATE_FIELD(s, cues->cursor);
    STATE_FIELD(s, cues->sustained_voices);
    STATE_FIELD(s, cues->level);
    STATE_FIELD(s, cues->game_mode);
    state_require(s, cues->newest < RING_CUES, "ring position");

    state_bool(s, &victory->has_tables);
    STATE_ARRAY(s, victory->poses);
    STATE_ARRAY(s, victory->clips);
    STATE_FIELD(s, victory->seed);
}

/* Only what is still to be heard is kept. */
static void walk_line(struct state *s, struct line *line)
{
    STATE_FIELD(s, line->phase);
    STATE_FIELD(s, line->volume);
    STATE_FIELD(s, line->frames_left);
    walk_countdown(s, &line->seek_left);
    xa_walk_state(s, &line->decoder);
    keyon_bytes frames = { (const uint8_t *)(line->frames + line->fed),
                           (line->decoded - line->fed) * sizeof(keyon_frame) };
    keyon_bytes sectors = { line->sectors ? line->sectors + line->at : NULL,
                            line->size - line->at };
    state_blob(s, &frames, sizeof line->frames);
    state_blob(s, &sectors, MAX_HELD_BYTES);
    state_require(s,
                  line->phase <= LINE_PLAYING && frames.size % sizeof(keyon_frame) == 0 &&
                      sectors.size % XA_USED_BYTES == 0,
                  "XA line");
    if (!s->loading || s->failed)
        return;
    memcpy(line->frames, frames.data, frames.size);
    line->decoded = (uint32_t)(frames.size / sizeof(keyon_frame));
    line->size = (uint32_t)sectors.size;
    line->sectors = malloc(sectors.size + 1);
    state_require(s, line->sectors != NULL, "XA line (out of memory)");
    if (line->sectors)
        memcpy(line->sectors, sectors.data, sectors.size);
}

static void walk_entries(struct state *s, struct director *director)
{
    for (uint32_t number = 0; number < ENTRIES && !s->failed; number++) {
        struct entry entry = director->entries[number];
        bool present = entry.memory != NULL;
        state_bool(s, &present);
        for (int part = 0; present && part < PARTS; part++)
            state_blob(s, &entry.parts[part], MAX_HELD_BYTES);
        if (present && s->loading && !s->failed)
            state_require(s, entry_put(director, number, entry.parts, NULL), "entry");
    }
}

static void walk(struct state *s, struct director *director)
{
    state_begin(s, "legaia", 1);
    STATE_FIELD(s, director->now);
    STATE_FIELD(s, director->next_frame);
    STATE_FIELD(s, director->step);
    state_bool(s, &director->mono);
    state_require(s,
                  director->now < (keyon_time)1 << 46 &&
                      director->next_frame - director->now <= MAX_STEP * VSYNC_FRAMES,
                  "time");
    state_require(s, director->step >= 1 && director->step <= MAX_STEP, "step");

    keyon_bytes script = { director->script, director->script_size };
    state_blob(s, &script, MAX_SCRIPT_BYTES);
    if (s->loading && !s->failed)
        state_require(s, script_append(director, script, NULL), "script");

    walk_music(s, &director->music, &director->levels);
    walk_cues(s, &director->cues, &director->victory);
    walk_line(s, &director->line);
    walk_entries(s, director);
    state_end(s);
}

static size_t save(keyon_device *device, uint8_t *out, size_t capacity)
{
    struct state s = state_saver(out, capacity);
    walk(&s, director_of(device));
    return s.at;
}

static bool load(keyon_device *device, keyon_bytes state, keyon_error *error)
{
    struct director *director = director_of(device), *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return keyon_fail(error, "out of memory");
    loaded->wiring = director->wiring;
    loaded->lib = director->lib;
    loaded->snd = director->snd;
    struct state s = state_loader(state, error);
    walk(&s, loaded);
    const bool valid = state_finish(&s);
    director_free_data(valid ? director : loaded);
    if (valid)
        *director = *loaded;
    free(loaded);
    return valid;
}

const keyon_saving legaia_saving = { save, load };
