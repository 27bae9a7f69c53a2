/* Players: their frame, their fades, and the calls by which a game steers them. */
#include "sequencer.h"
#include "support/clamp.h"

enum { FADE_PAUSES = 1, FADE_RISES = 2, FADE_STEP = 16, FULL_FADE = 256, HAS_REVERB = 0x80 };

bool m4a_find_sequence(gba_m4a *core, uint32_t number, struct sequence *sequence)
{
    struct player *player =
        m4a_structure(core, gba_m4a_player_address(core, number), sizeof *player);
    if (!player || player->ident != IDENT_IDLE)
        return false;
    const unsigned count = (unsigned)clamp(player->track_count, 0, GBA_M4A_MAX_TRACKS);
    uint8_t *memacc = gba_m4a_ram(core, player->memacc, MEMACC_BYTES);
    *sequence = (struct sequence){
        .core = core,
        .number = number,
        .player = player,
        .tracks = m4a_structure(core, player->tracks, count * (uint32_t)sizeof(struct track)),
        .tracks_address = player->tracks,
        .track_count = count,
        .memacc = memacc,
    };
    return sequence->tracks && memacc;
}

uint32_t gba_m4a_player_address(const gba_m4a *core, uint32_t player)
{
    return player < core->console.player_count ? core->console.players[player] : 0;
}

struct player *m4a_open_player(gba_m4a *core, uint32_t address, uint32_t tracks_address,
                               uint32_t count)
{
    struct console *console = &core->console;
    count = count < GBA_M4A_MAX_TRACKS ? count : GBA_M4A_MAX_TRACKS;
    struct player *player = m4a_structure(core, address, sizeof *player);
    struct track *tracks = m4a_structure(core, tracks_address, count * (uint32_t)sizeof *tracks);
    unsigned number = 0;
    while (number < console->player_count && console->players[number] != address)
        number++;
    if (!player || !tracks || number == GBA_M4A_MAX_PLAYERS)
        return NULL;

    for (uint32_t i = 0; i < count; i++)
        tracks[i].flags = 0;
    *player = (struct player){
        .status = PAUSED,
        .track_count = (uint8_t)count,
        .memacc = BOOT_MEMACC,
        .tracks = tracks_address,
        .ident = IDENT_IDLE,
        .previous = number ? console->players[number - 1] : 0,
    };
    console->players[number] = address;
    console->song_numbers[number] = NO_SONG;
    if (number == console->player_count) {
        console->player_count++;
        core->area->last_player = address;
    }
    return player;
}

static void cut_tracks(const struct sequence *sequence, bool for_good)
{
    for (unsigned i = 0; i < sequence->track_count; i++) {
        m4a_cut_notes(sequence->core, &sequence->tracks[i]);
        if (for_good)
            sequence->tracks[i].flags = 0;
    }
}

static bool is_playing(const struct player *player)
{
    return player->status & LIVE_TRACKS && !(player->status & PAUSED);
}

void m4a_start_song(const struct sequence *sequence, struct song_name song)
{
    gba_m4a *core = sequence->core;
    struct player *player = sequence->player;
    struct song_header header;
    core->flaw_count = 0;
    if (!read_memory(core, song.header, &header, sizeof header))
        m4a_flaw(core, song, "the header lies outside memory", song.header);
    const bool fresh = sequence->track_count > 0 && sequence->tracks[0].flags & FRESH;
    if (player->guard && !is_variant(core, GBA_M4A_BIOS) && (fresh || is_playing(player)) &&
        player->priority > header.priority)
        return;

    core->console.song_numbers[sequence->number] = song.number;
    core->console.last_started = (uint8_t)sequence->number;
    player->song = song.header;
    player->status = player->ticks = 0;
    player->priority = header.priority;
    player->voice_group = header.voice_group;
    player->tempo_base = player->tempo_step = TICK_TEMPO;
    player->tempo_scale = 256;
    player->tempo_sum = player->fade_period = 0;
    cut_tracks(sequence, true);
    for (unsigned i = 0; i < sequence->track_count && i < header.track_count; i++) {
        struct track *track = &sequence->tracks[i];
        track->flags = LIVE | FRESH;
        track->newest = 0;
        track->pointer = header.tracks[i];
    }
    if (header.reverb & HAS_REVERB)
        m4a_set_mode(core, header.reverb, &(gba_m4a_cpu){ 0 });
}

/* ---- A frame ---- */

static void end_song(const struct sequence *sequence)
{
    sequence->player->status = PAUSED;
    emit(sequence->core, GBA_M4A_EVENT_SONG_END, -1, sequence->number, 0, 0, 0);
}

static void step_fade(const struct sequence *sequence)
{
    struct player *player = sequence->player;
    if (player->fade_period == 0 || --player->fade_wait != 0)
        return;
    player->fade_wait = player->fade_period;
    if (player->fade_level & FADE_RISES) {
        player->fade_level += FADE_STEP;
        if (player->fade_level >= FULL_FADE) {
            player->fade_level = FULL_FADE;
            player->fade_period = 0;
        }
    } else if ((int16_t)(player->fade_level -= FADE_STEP) <= 0) {
        const bool pauses = player->fade_level & FADE_PAUSES;
        cut_tracks(sequence, !pauses);
        if (is_variant(sequence->core, GBA_M4A_BIOS)) {
            player->fade_wait = 0;
            return;
        }
        player->fade_period = 0;
        if (pauses)
            player->status |= PAUSED;
        else
            end_song(sequence);
        return;
    }
    for (unsigned i = 0; i < sequence->track_count; i++) {
        struct track *track = &sequence->tracks[i];
        if (track->flags & LIVE) {
            track->volume_x = (uint8_t)(player->fade_level >> 2);
            track->flags |= VOLUME_CHANGED;
        }
    }
}

void m4a_run_player(const struct sequence *sequence)
{
    struct player *player = sequence->player;
    if (player->status & PAUSED)
        return;
    step_fade(sequence);
    if (player->status & PAUSED)
        return;

    uint16_t sum = player->tempo_sum += player->tempo_step;
    while (sum >= TICK_TEMPO) {
        uint32_t live = 0;
        for (unsigned i = 0; i < sequence->track_count; i++) {
            if (sequence->tracks[i].flags & LIVE) {
                live |= 1U << i;
                m4a_run_track(sequence, &sequence->tracks[i]);
            }
        }
        player->ticks++;
        if (!live) {
            end_song(sequence);
            return;
        }
        player->status = live;
        player->tempo_sum = sum -= TICK_TEMPO;
    }
    for (unsigned i = 0; i < sequence->track_count; i++) {
        struct track *track = &sequence->tracks[i];
        if (track->flags & LIVE && track->flags & CHANGED)
            m4a_apply_changes(sequence->core, track);
    }
}

/* ---- The game's calls ---- */

static void steer_track(const gba_m4a *core, struct track *track, gba_m4a_control control,
                        uint32_t value)
{
    switch (control) {
    case GBA_M4A_VOLUME:
        track->volume_x = (uint8_t)(value / 4);
        track->flags |= VOLUME_CHANGED;
        break;
    case GBA_M4A_PITCH:
        track->shift_x = (int8_t)(value >> 8);
        track->fine_x = (uint8_t)value;
        track->flags |= PITCH_CHANGED;
        break;
    case GBA_M4A_PAN:
        track->pan_x = (int8_t)value;
        track->flags |= VOLUME_CHANGED;
        break;
    case GBA_M4A_LFO_DEPTH:
        m4a_set_lfo(core, track, &track->lfo_depth, (uint8_t)value);
        break;
    case GBA_M4A_LFO_SPEED:
        m4a_set_lfo(core, track, &track->lfo_speed, (uint8_t)value);
        break;
    case GBA_M4A_IMMEDIATE_INIT:
        if (track->flags & FRESH)
            m4a_init_track(track);
        break;
    default:
        break;
    }
}

static void start_fade(struct player *player, uint32_t period, uint16_t level)
{
    player->fade_period = player->fade_wait = (uint16_t)period;
    player->fade_level = level;
}

bool gba_m4a_steer(gba_m4a *core, uint32_t number, gba_m4a_control control, uint32_t tracks,
                   uint32_t value)
{
    struct sequence sequence;
    if (!m4a_find_area(core) || !m4a_find_sequence(core, number, &sequence))
        return number < core->console.player_count;
    struct player *player = sequence.player;
    switch (control) {
    case GBA_M4A_STOP:
        player->status |= PAUSED;
        cut_tracks(&sequence, false);
        break;
    case GBA_M4A_CONTINUE:
        player->status &= ~PAUSED;
        break;
    case GBA_M4A_FADE_OUT:
        start_fade(player, value, FULL_FADE);
        break;
    case GBA_M4A_FADE_TO_PAUSE:
        start_fade(player, value, FULL_FADE | FADE_PAUSES);
        break;
    case GBA_M4A_FADE_IN:
        start_fade(player, value, FADE_RISES);
        player->status &= ~PAUSED;
        break;
    case GBA_M4A_TEMPO:
        player->tempo_scale = (uint16_t)value;
        player->tempo_step = (uint16_t)((uint32_t)player->tempo_base * player->tempo_scale >> 8);
        break;
    default:
        for (unsigned i = 0; i < sequence.track_count; i++) {
            const bool chosen = control == GBA_M4A_IMMEDIATE_INIT || tracks >> i & 1;
            if (chosen && sequence.tracks[i].flags & LIVE)
                steer_track(core, &sequence.tracks[i], control, value);
        }
    }
    return true;
}

bool gba_m4a_play(gba_m4a *core, uint32_t number, gba_m4a_start how)
{
    if (number >= core->console.song_count)
        return false;
    const uint32_t entry_address = core->console.song_table + number * SONG_ENTRY_BYTES;
    uint8_t entry[SONG_ENTRY_BYTES];
    read_memory(core, entry_address, entry, sizeof entry);
    const struct song_name song = { (int32_t)number, load_le32(entry) };
    const unsigned player = load_le16(entry + 4);
    struct sequence sequence;
    if (song.header == 0)
        return true;
    if (!m4a_find_area(core) || !m4a_find_sequence(core, player, &sequence)) {
        m4a_warn(core, "song %u: its entry names player %u, which is not open, at 0x%08X",
                 (unsigned)number, player, (unsigned)entry_address);
        return true;
    }

    const bool is_its_song = sequence.player->song == song.header;
    if (how == GBA_M4A_SONG_STOP || how == GBA_M4A_SONG_CONTINUE) {
        if (is_its_song)
            gba_m4a_steer(core, player, how == GBA_M4A_SONG_STOP ? GBA_M4A_STOP : GBA_M4A_CONTINUE,
                          0, 0);
    } else if (how == GBA_M4A_START_OR_CONTINUE && is_its_song &&
               sequence.player->status & LIVE_TRACKS) {
        gba_m4a_steer(core, player, GBA_M4A_CONTINUE, 0, 0);
    } else if (how != GBA_M4A_START_OR_CHANGE || !is_its_song || !is_playing(sequence.player)) {
        m4a_start_song(&sequence, song);
    }
    return true;
}
