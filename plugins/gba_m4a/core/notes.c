/* Notes: which channel each gets, and its volume and pitch. A track keeps its channels in a list,
 * newest first. */
#include "sequencer.h"
#include "support/clamp.h"

enum { NO_VOICE = GBA_M4A_VOICES };

static uint32_t address_of(const gba_m4a *core, unsigned voice)
{
    if (is_psg(voice))
        return core->psg_address + (voice - GBA_M4A_SAMPLE_VOICES) * sizeof(struct channel);
    return core->area_address + offsetof(struct sound_area, channels) +
           voice * sizeof(struct channel);
}

static unsigned voice_at(const gba_m4a *core, uint32_t address)
{
    const uint32_t sample = (address - address_of(core, 0)) / sizeof(struct channel);
    if (sample < GBA_M4A_SAMPLE_VOICES)
        return sample;
    const uint32_t psg = (address - core->psg_address) / sizeof(struct channel);
    return core->psg_channels && psg < PSG_CHANNELS ? GBA_M4A_SAMPLE_VOICES + psg : NO_VOICE;
}

/* Walks a track's list, from which the present channel may be removed. A list that a guest has
 * tied in a ring ends too. */
struct walk {
    uint32_t next;
    unsigned taken, voice;
    struct channel *channel;
};

static inline bool walk_on(const gba_m4a *core, struct walk *walk)
{
    if (walk->next == 0 || walk->taken++ == GBA_M4A_VOICES)
        return false;
    walk->voice = voice_at(core, walk->next);
    if (walk->voice == NO_VOICE)
        return false;
    walk->channel = channel_of(core, walk->voice);
    walk->next = walk->channel->older;
    return true;
}

static void disown(gba_m4a *core, struct channel *channel)
{
    struct track *owner = m4a_structure(core, channel->owner, sizeof *owner);
    if (!owner)
        return;
    const unsigned newer = voice_at(core, channel->newer), older = voice_at(core, channel->older);
    if (newer != NO_VOICE)
        channel_of(core, newer)->older = channel->older;
    else
        owner->newest = channel->older;
    if (older != NO_VOICE)
        channel_of(core, older)->newer = channel->newer;
    channel->owner = 0;
}

static void key_off(gba_m4a *core, const struct walk *walk)
{
    if (!(walk->channel->status & STOP))
        emit_voice(core, GBA_M4A_EVENT_KEY_OFF, walk->voice);
    walk->channel->status |= STOP;
}

void m4a_count_gates(gba_m4a *core, struct track *track)
{
    for (struct walk walk = { track->newest }; walk_on(core, &walk);) {
        if (!(walk.channel->status & ACTIVE))
            disown(core, walk.channel);
        else if (walk.channel->gate && --walk.channel->gate == 0)
            key_off(core, &walk);
    }
}

void m4a_end_tie(const struct sequence *sequence, struct track *track)
{
    gba_m4a *core = sequence->core;
    const unsigned passed_over = is_variant(core, GBA_M4A_BIOS) ? 0 : STOP;
    for (struct walk walk = { track->newest }; walk_on(core, &walk);) {
        const unsigned status = walk.channel->status;
        if (status & (START | PHASE) && !(status & passed_over) &&
            walk.channel->score_key == track->key) {
            key_off(core, &walk);
            return;
        }
    }
}

void m4a_release_notes(gba_m4a *core, struct track *track)
{
    for (struct walk walk = { track->newest }; walk_on(core, &walk);) {
        if (walk.channel->status & ACTIVE)
            key_off(core, &walk);
        disown(core, walk.channel);
    }
}

void m4a_cut_notes(gba_m4a *core, struct track *track)
{
    if (!(track->flags & LIVE))
        return;
    for (struct walk walk = { track->newest }; walk_on(core, &walk);) {
        if (walk.channel->status) {
            if (is_psg(walk.voice))
                m4a_silence_psg(core, walk.voice - GBA_M4A_SAMPLE_VOICES);
            emit_voice(core, GBA_M4A_EVENT_END, walk.voice);
        }
        walk.channel->status = 0;
        walk.channel->owner = 0;
    }
    track->newest = 0;
}

/* ---- Volume and pitch ---- */

static void derive_outputs(const gba_m4a *core, struct track *track)
{
    if (track->flags & VOLUME_STALE) {
        int32_t volume = track->volume * track->volume_x >> 5;
        if (track->lfo_type == LFO_TREMOLO && is_variant(core, GBA_M4A_BIOS))
            volume += track->lfo_out;
        else if (track->lfo_type == LFO_TREMOLO)
            volume = volume * (track->lfo_out + 128) >> 7;
        const int32_t swing = track->lfo_type == LFO_PAN ? track->lfo_out : 0;
        const int32_t pan = clamp(2 * track->pan + track->pan_x + swing, -128, 127);
        track->out[RIGHT] = (uint8_t)((128 + pan) * volume >> 8);
        track->out[LEFT] = (uint8_t)((127 - pan) * volume >> 8);
    }
    if (track->flags & PITCH_STALE) {
        const int32_t vibrato = track->lfo_type == LFO_VIBRATO ? 16 * track->lfo_out : 0;
        const int32_t pitch = 4 * (track->tune + track->bend * track->bend_range) +
                              256 * (track->shift + track->shift_x) + track->fine_x + vibrato;
        track->out_key = (int8_t)(pitch >> 8);
        track->out_fine = (uint8_t)pitch;
    }
    track->flags &= (uint8_t) ~(VOLUME_STALE | PITCH_STALE);
}

static void set_volume(const gba_m4a *core, struct channel *channel, const struct track *track)
{
    const int32_t pans[SIDES] = { 128 + channel->drum_pan, 127 - channel->drum_pan };
    for (unsigned side = 0; side < SIDES; side++) {
        const int32_t volume = channel->velocity * track->out[side];
        channel->volume[side] =
            (uint8_t)(is_variant(core, GBA_M4A_BIOS) ? volume >> 7
                                                     : clamp(pans[side] * volume >> 14, 0, 255));
    }
}

static void set_pitch(const gba_m4a *core, unsigned voice, const struct track *track)
{
    struct channel *channel = channel_of(core, voice);
    const int32_t sum = channel->key + track->out_key;
    const uint8_t key = (uint8_t)(sum < 0 ? 0 : sum);
    if (is_psg(voice)) {
        channel->frequency = m4a_psg_frequency(voice - GBA_M4A_SAMPLE_VOICES, key, track->out_fine);
        return;
    }
    struct sample_header header;
    read_memory(core, channel->data, &header, sizeof header);
    channel->frequency = m4a_sample_frequency(header.pitch, key, track->out_fine);
}

void m4a_apply_changes(gba_m4a *core, struct track *track)
{
    derive_outputs(core, track);
    const bool volume = track->flags & VOLUME_CHANGED, pitch = track->flags & PITCH_CHANGED;
    for (struct walk walk = { track->newest }; walk_on(core, &walk);) {
        if (!(walk.channel->status & ACTIVE))
            continue;
        if (volume)
            set_volume(core, walk.channel, track);
        if (pitch)
            set_pitch(core, walk.voice, track);
        if (is_psg(walk.voice))
            walk.channel->dirty |= (volume ? DIRTY_VOLUME : 0) | (pitch ? DIRTY_PITCH : 0);
    }
    track->flags &= (uint8_t)~CHANGED;
}

/* ---- Starting a note ---- */

struct request {
    struct voice voice;
    uint32_t owner;
    uint8_t key, priority;
    int8_t drum_pan;
};

/* Follows a key split or a drum table. */
static bool resolve_table(const struct sequence *sequence, struct track *track,
                          struct request *request)
{
    const gba_m4a *core = sequence->core;
    const struct voice table = request->voice;
    uint8_t index = track->key;
    if (table.type & TYPE_SPLIT && !read_memory(core, table.key_map + track->key, &index, 1)) {
        m4a_complain(sequence, "a key map lies outside memory", table.key_map);
        return false;
    }
    struct voice *voice = &request->voice;
    if (!read_memory(core, table.data + index * (uint32_t)sizeof *voice, voice, sizeof *voice)) {
        m4a_complain(sequence, "a voice group lies outside memory", table.data);
        return false;
    }
    if (voice->type & (TYPE_SPLIT | TYPE_DRUMS))
        return false;
    if (!(table.type & TYPE_DRUMS))
        return true;
    request->key = voice->key;
    if (voice->pan_sweep & 0x80) {
        const int8_t pan = (int8_t)(2 * (voice->pan_sweep - 0xC0));
        if (is_variant(core, GBA_M4A_BIOS)) {
            track->pan_x = pan;
            track->flags |= VOLUME_CHANGED;
        } else {
            request->drum_pan = pan;
        }
    }
    return true;
}

/* A later track in RAM loses a tie, and a channel with no owner wins it. */
static bool is_no_stronger(const struct channel *channel, uint8_t priority, uint32_t owner)
{
    return channel->priority < priority ||
           (channel->priority == priority && channel->owner >= owner);
}

static unsigned find_psg_voice(const gba_m4a *core, const struct request *request)
{
    if (!core->psg_channels)
        return NO_VOICE;
    const unsigned voice = GBA_M4A_SAMPLE_VOICES + (request->voice.type & TYPE_PSG) - 1;
    const struct channel *channel = channel_of(core, voice);
    const bool yields = !(channel->status & ACTIVE) || channel->status & STOP ||
                        is_no_stronger(channel, request->priority, request->owner);
    return yields ? voice : NO_VOICE;
}

static unsigned find_sample_voice(const gba_m4a *core, const struct request *request)
{
    const unsigned count = (unsigned)clamp(core->area->max_channels, 0, GBA_M4A_SAMPLE_VOICES);
    unsigned weakest = NO_VOICE;
    uint8_t priority = request->priority;
    uint32_t owner = request->owner;
    bool found_released = false;
    for (unsigned voice = 0; voice < count; voice++) {
        const struct channel *channel = channel_of(core, voice);
        if (!(channel->status & ACTIVE))
            return voice;
        const bool released = channel->status & STOP;
        if (released == found_released ? is_no_stronger(channel, priority, owner) : released) {
            weakest = voice;
            priority = channel->priority;
            owner = channel->owner;
            found_released = released;
        }
    }
    return weakest;
}

static void adopt(gba_m4a *core, unsigned voice, struct track *track, uint32_t track_address)
{
    struct channel *channel = channel_of(core, voice);
    disown(core, channel);
    const unsigned older = voice_at(core, track->newest);
    if (older != NO_VOICE)
        channel_of(core, older)->newer = address_of(core, voice);
    channel->newer = 0;
    channel->older = track->newest;
    channel->owner = track_address;
    track->newest = address_of(core, voice);
}

static void start_channel(gba_m4a *core, unsigned voice, const struct track *track,
                          const struct request *request)
{
    struct channel *channel = channel_of(core, voice);
    channel->gate = track->gate;
    channel->score_key = track->key;
    channel->velocity = track->velocity;
    channel->priority = request->priority;
    channel->key = request->key;
    channel->drum_pan = request->drum_pan;
    channel->type = request->voice.type;
    channel->data = request->voice.data;
    channel->envelope = request->voice.envelope;
    channel->echo_volume = track->echo_volume;
    channel->echo_length = track->echo_length;
    if (is_psg(voice)) {
        const uint8_t sweep = request->voice.pan_sweep;
        channel->length = request->voice.length;
        channel->sweep = sweep & 0x80 || !(sweep & 0x70) ? SWEEP_DOWN : sweep;
    } else if (is_variant(core, GBA_M4A_POKEMON)) {
        channel->count = (int32_t)track->offset;
    }
    set_volume(core, channel, track);
    set_pitch(core, voice, track);
    channel->status = START;
}

void m4a_play_note(const struct sequence *sequence, struct track *track)
{
    gba_m4a *core = sequence->core;
    const unsigned index = (unsigned)(track - sequence->tracks);
    struct request request = {
        .voice = track->voice,
        .owner = sequence->tracks_address + index * (uint32_t)sizeof *track,
        .key = track->key,
        .priority = (uint8_t)clamp(sequence->player->priority + track->priority, 0, 255),
    };
    if (request.voice.type & (TYPE_SPLIT | TYPE_DRUMS) && !resolve_table(sequence, track, &request))
        return;
    const unsigned kind = request.voice.type & TYPE_PSG;
    if (kind > PSG_CHANNELS) {
        m4a_complain(sequence, "a note's voice has an unknown type, 5 to 7", track->pointer);
        return;
    }
    const unsigned voice =
        kind ? find_psg_voice(core, &request) : find_sample_voice(core, &request);
    if (voice == NO_VOICE) {
        emit(core, GBA_M4A_EVENT_DROP, -1, track->key, track->velocity, index, sequence->number);
        return;
    }

    adopt(core, voice, track, request.owner);
    track->lfo_wait = track->lfo_delay;
    if (track->lfo_delay)
        m4a_restart_lfo(core, track);
    derive_outputs(core, track);
    start_channel(core, voice, track, &request);
    /* So the track's other channels miss a change made earlier in this frame. */
    track->flags &= (uint8_t)~CHANGED;

    core->console.notes[voice] = (struct note){ song_of(sequence), (uint8_t)index };
    emit(core, GBA_M4A_EVENT_KEY_ON, (int32_t)voice, track->key, track->velocity, index,
         sequence->number);
}
