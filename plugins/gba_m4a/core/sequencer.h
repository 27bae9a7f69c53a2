/* The sequencer: players, their tracks' commands, and the notes that these play. */
#ifndef GBA_M4A_SEQUENCER_H
#define GBA_M4A_SEQUENCER_H

#include "core.h"

enum opcode {
    OP_WAIT = 0x80,
    OP_FINE = 0xB1,
    OP_GOTO,
    OP_PATT,
    OP_PEND,
    OP_REPT,
    OP_MEMACC = 0xB9,
    OP_PRIO,
    OP_TEMPO,
    OP_KEYSH,
    OP_VOICE, /* the first that can run on */
    OP_VOL,
    OP_PAN,
    OP_BEND,
    OP_BENDR,
    OP_LFOS,
    OP_LFODL,
    OP_MOD,
    OP_MODT,
    OP_TUNE = 0xC8,
    OP_PORT = 0xCC,
    OP_XCMD,
    OP_EOT,
    OP_TIE,
};

/* What a silent run of a song has met. */
struct survey {
    uint64_t notes, commands;
    uint32_t stems;
    int32_t ties[GBA_M4A_MAX_TRACKS]; /* begun and not ended */
};

/* A player, with its pointers followed and checked. */
struct sequence {
    gba_m4a *core;
    unsigned number;
    struct player *player;
    struct track *tracks;
    uint32_t tracks_address;
    unsigned track_count;
    uint8_t *memacc;
    /* If set, the structures are copies, and no channel or register may be touched. */
    struct survey *survey;
};

/* ---- player.c ---- */

/* False if there is no such player, or the guest has spoilt it. Needs m4a_find_area first. */
bool m4a_find_sequence(gba_m4a *core, uint32_t number, struct sequence *sequence);

/* Null if an address is unusable, or there are too many players. */
struct player *m4a_open_player(gba_m4a *core, uint32_t address, uint32_t tracks, uint32_t count);
void m4a_start_song(const struct sequence *sequence, struct song_name song);
void m4a_run_player(const struct sequence *sequence);

static inline struct song_name song_of(const struct sequence *sequence)
{
    return (struct song_name){ sequence->core->console.song_numbers[sequence->number],
                               sequence->player->song };
}

/* ---- commands.c ---- */

void m4a_init_track(struct track *track);
void m4a_set_lfo(const gba_m4a *core, struct track *track, uint8_t *field, uint8_t value);
void m4a_restart_lfo(const gba_m4a *core, struct track *track);

/* Gives a live track its turn in a tick. */
void m4a_run_track(const struct sequence *sequence, struct track *track);

/* Reports malformed data at an address. */
void m4a_complain(const struct sequence *sequence, const char *what, uint32_t address);

/* ---- notes.c ---- */

void m4a_play_note(const struct sequence *sequence, struct track *track);
void m4a_end_tie(const struct sequence *sequence, struct track *track);
void m4a_count_gates(gba_m4a *core, struct track *track);
void m4a_release_notes(gba_m4a *core, struct track *track);
void m4a_cut_notes(gba_m4a *core, struct track *track);

/* Passes a track's changes of volume and pitch on to its channels. */
void m4a_apply_changes(gba_m4a *core, struct track *track);

/* ---- pitch.c ---- */

uint32_t m4a_sample_frequency(uint32_t pitch, unsigned key, unsigned fine);
uint32_t m4a_psg_frequency(unsigned channel, unsigned key, unsigned fine);

#endif
