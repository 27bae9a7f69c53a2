/* Saving and loading. A state carries its own scores and bank headers. */
#include "support/state.h"

#include <stdlib.h>

#include "blob.h"
#include "sequencer.h"

enum { STATE_VERSION = 1 };

static bool within(int64_t value, int64_t low, int64_t high)
{
    return value >= low && value <= high;
}

static void walk_settings(struct state *s, keyon_libsnd *snd)
{
    bool old_profile = is_4_1(snd);
    state_bool(s, &old_profile);
    snd->config.profile = old_profile ? KEYON_LIBSND_4_1 : KEYON_LIBSND_4_7;
    state_bool(s, &snd->config.pal);
    state_bool(s, &snd->config.exact_tempo);
    state_bool(s, &snd->config.repair);
    state_bool(s, &snd->mono);
    state_bool(s, &snd->keeps_silent_voices);
    state_bool(s, &snd->stray_store);
    state_bool(s, &snd->busy);
    STATE_FIELD(s, snd->ticks);
    STATE_FIELD(s, snd->rate);
    STATE_FIELD(s, snd->damper);
    STATE_FIELD(s, snd->reverb_type);
    state_require(s, within(snd->rate, 6, MAX_RATE), "tick rate");
    state_require(s, snd->reverb_type < REVERB_TYPES, "reverb type");
}

static void walk_voice(struct state *s, keyon_libsnd_voice *record)
{
    state_bool(s, &record->held);
    state_bool(s, &record->noise);
    STATE_FIELD(s, record->slot);
    STATE_FIELD(s, record->track);
    STATE_FIELD(s, record->bank);
    STATE_FIELD(s, record->program);
    STATE_FIELD(s, record->tone);
    STATE_FIELD(s, record->key);
    STATE_FIELD(s, record->velocity);
    STATE_FIELD(s, record->channel);
    STATE_FIELD(s, record->pan);
    STATE_FIELD(s, record->priority);
    STATE_FIELD(s, record->level);
    STATE_FIELD(s, record->age);
    state_require(s, record->channel < CHANNELS, "voice channel");
}

static void walk_voices(struct state *s, keyon_libsnd *snd)
{
    STATE_FIELD(s, snd->voice_count);
    STATE_FIELD(s, snd->voice_mask);
    STATE_FIELD(s, snd->history_at);
    STATE_ARRAY(s, snd->silent);
    state_require(s, within(snd->voice_count, 1, VOICES), "voice count");
    state_require(s, snd->history_at < HISTORY_WORDS, "history index");
    for (int voice = 0; voice < VOICES; voice++)
        walk_voice(s, &snd->voices[voice]);
    STATE_ARRAY(s, snd->staged.registers);
    STATE_ARRAY(s, snd->staged.changed);
    STATE_FIELD(s, snd->staged.key_on);
    STATE_FIELD(s, snd->staged.key_off);
    STATE_FIELD(s, snd->staged.reverb);
    STATE_FIELD(s, snd->staged.noise);
}

static void walk_blocks(struct state *s, keyon_libsnd *snd)
{
    STATE_FIELD(s, snd->block_count);
    state_require(s, snd->block_count <= MAX_BLOCKS, "block count");
    uint32_t free_from = HEAP_START;
    for (int index = 0; index < snd->block_count && !s->failed; index++) {
        struct block *block = &snd->blocks[index];
        STATE_FIELD(s, block->start);
        STATE_FIELD(s, block->end);
        state_require(s, within(block->start, free_from, block->end) && block->end <= SPU_RAM_BYTES,
                      "memory block");
        free_from = block->end;
    }
}

static void walk_bank(struct state *s, struct bank *bank)
{
    STATE_FIELD(s, bank->status);
    state_require(s, bank->status <= BANK_READY, "bank status");
    if (s->failed || bank->status == BANK_CLOSED)
        return;
    STATE_FIELD(s, bank->address);
    STATE_FIELD(s, bank->sent_bytes);
    keyon_bytes header = bank->vab.header;
    state_blob(s, &header, KEYON_VAB_MAX_HEADER_BYTES);
    if (s->loading && !s->failed)
        state_require(s, snd_copy_header(bank, header), "bank header");
    state_require(s, bank->sent_bytes <= bank->vab.body_size, "transfer position");
    state_require(s, (uint64_t)bank->address + bank->vab.body_size <= SPU_RAM_BYTES,
                  "bank address");
}

static void walk_pace(struct state *s, struct pace *pace, bool exact)
{
    STATE_FIELD(s, pace->pulse);
    STATE_FIELD(s, pace->budget);
    STATE_FIELD(s, pace->bpm);
    state_require(s, within(pace->pulse, 1, MAX_PACE), "pulse length");
    state_require(s, within(pace->budget, 1, exact ? MAX_PACE : INT16_MAX), "budget");
    state_require(s, within(pace->bpm, 1, US_IN_MINUTE), "tempo");
}

static void walk_position(struct state *s, const keyon_libsnd *snd, struct track *track)
{
    STATE_FIELD(s, track->cursor.at);
    STATE_FIELD(s, track->cursor.running);
    STATE_FIELD(s, track->cursor.channel);
    STATE_FIELD(s, track->first_at);
    STATE_FIELD(s, track->loop_at);
    STATE_FIELD(s, track->wait);
    STATE_FIELD(s, track->first_wait);
    STATE_FIELD(s, track->slow);
    STATE_FIELD(s, track->resolution);
    walk_pace(s, &track->pace, snd->config.exact_tempo);
    walk_pace(s, &track->first_pace, snd->config.exact_tempo);

    /* A delta that is cut short leaves the cursor one byte beyond the score. */
    const uint32_t end = snd->slots[track->slot].size + 1;
    state_require(s, track->cursor.at <= end && track->first_at <= end && track->loop_at <= end,
                  "score position");
    state_require(s, track->cursor.channel < CHANNELS, "current channel");
    state_require(s, within(track->wait, 0, MAX_WAIT) && within(track->first_wait, 0, MAX_WAIT),
                  "wait");
    state_require(s, track->resolution > 0, "resolution");
}

static void walk_parameters(struct state *s, struct parameters *parameters)
{
    STATE_FIELD(s, parameters->rpn_low);
    STATE_FIELD(s, parameters->rpn_high);
    STATE_FIELD(s, parameters->rpn_count);
    STATE_FIELD(s, parameters->nrpn_low);
    STATE_FIELD(s, parameters->nrpn_high);
    STATE_FIELD(s, parameters->nrpn_count);
    STATE_FIELD(s, parameters->loop_count);
    state_bool(s, &parameters->armed);
    state_bool(s, &parameters->in_loop);
}

static void walk_slides(struct state *s, const keyon_libsnd *snd, struct track *track)
{
    struct volume_slide *volume = &track->volume_slide;
    STATE_FIELD(s, volume->span);
    STATE_FIELD(s, volume->total);
    STATE_FIELD(s, volume->steps);
    STATE_FIELD(s, volume->done);
    const int32_t least_span = is_4_1(snd) ? volume->total > 0 : INT16_MIN;
    state_require(s,
                  within(volume->steps, 0, volume->total) &&
                      within(volume->span, least_span, -INT16_MIN) &&
                      within(volume->done, INT16_MIN, -INT16_MIN),
                  "volume slide");

    struct tempo_slide *tempo = &track->tempo_slide;
    STATE_FIELD(s, tempo->target_bpm);
    STATE_FIELD(s, tempo->step_bpm);
    STATE_FIELD(s, tempo->period);
    STATE_FIELD(s, tempo->left);
    state_require(s,
                  tempo->left == 0 ||
                      (tempo->left > 0 && tempo->period > 0 && tempo->step_bpm > 0 &&
                       within(tempo->target_bpm, 1, US_IN_MINUTE)),
                  "tempo slide");
}

static void walk_track(struct state *s, const keyon_libsnd *snd, struct track *track)
{
    STATE_FIELD(s, track->flags);
    STATE_FIELD(s, track->next_slot);
    STATE_FIELD(s, track->next_number);
    STATE_FIELD(s, track->bank);
    STATE_FIELD(s, track->count);
    STATE_FIELD(s, track->passes);
    STATE_FIELD(s, track->muted);
    STATE_ARRAY(s, track->volume);
    state_bool(s, &track->playing);
    for (int channel = 0; channel < CHANNELS; channel++) {
        STATE_FIELD(s, track->channels[channel].program);
        STATE_FIELD(s, track->channels[channel].volume);
        STATE_FIELD(s, track->channels[channel].pan);
    }
    walk_position(s, snd, track);
    walk_parameters(s, &track->parameters);
    walk_slides(s, snd, track);
}

static void walk_slot(struct state *s, keyon_libsnd *snd, int number)
{
    struct slot *slot = &snd->slots[number];
    state_bool(s, &slot->open);
    if (s->failed || !slot->open)
        return;
    keyon_bytes score = { slot->score, slot->size };
    state_blob(s, &score, KEYON_SCORE_MAX_BYTES);
    if (s->loading && !s->failed)
        state_require(s, snd_copy_score(slot, score), "score");
    STATE_FIELD(s, slot->tracks);
    state_require(s, slot->tracks <= snd->tracks_in_slot, "track count");
    for (int track = 0; track < slot->tracks && !s->failed; track++)
        walk_track(s, snd, open_track(snd, number, track));
}

static void walk(struct state *s, keyon_libsnd *snd)
{
    state_begin(s, "libsnd", STATE_VERSION);
    walk_settings(s, snd);
    walk_voices(s, snd);
    walk_blocks(s, snd);
    for (int bank = 0; bank < KEYON_LIBSND_BANKS; bank++)
        walk_bank(s, &snd->banks[bank]);

    uint16_t slots = snd->slot_count, tracks = snd->tracks_in_slot;
    STATE_FIELD(s, slots);
    STATE_FIELD(s, tracks);
    if (s->loading && !s->failed)
        state_require(s, keyon_SsSetTableSize(snd, slots, tracks) == 0, "table size");
    for (int slot = 0; slot < snd->slot_count; slot++)
        walk_slot(s, snd, slot);
    state_end(s);
}

size_t keyon_libsnd_save(const keyon_libsnd *snd, uint8_t *out, size_t capacity)
{
    keyon_libsnd copy = *snd;
    struct state s = state_saver(out, capacity);
    walk(&s, &copy);
    return s.at;
}

bool keyon_libsnd_load(keyon_libsnd *snd, keyon_bytes state, keyon_error *error)
{
    keyon_libsnd loaded = { .config = snd->config, .listener = snd->listener };
    struct state s = state_loader(state, error);
    walk(&s, &loaded);
    const bool valid = state_finish(&s);
    keyon_libsnd *loser = valid ? snd : &loaded;
    snd_free_data(loser);
    free(loser->tracks);
    if (valid)
        *snd = loaded;
    return valid;
}
