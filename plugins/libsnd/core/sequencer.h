/* The sequencer's state, and what its parts call of each other. */
#ifndef KEYON_LIBSND_SEQUENCER_H
#define KEYON_LIBSND_SEQUENCER_H

#include "keyon/libsnd.h"
#include "registers.h"
#include "score.h"
#include "vab.h"

enum {
    VOICES = KEYON_LIBSND_VOICES,
    ALL_VOICES = (1 << VOICES) - 1,
    CHANNELS = 16,
    HISTORY_WORDS = 16,
    MAX_BLOCKS = 32,
    REVERB_TYPES = 10,
    MAX_RATE = 0xFFF,
    HEAP_START = 0x1010,
    US_IN_MINUTE = 60000000,
    SLOT_DIRECT = 0x21, /* owns the voices of direct calls */
    SLOT_NONE = 0xFF,
};

/* Bounds on the time fields, which keep all sums and products in range. */
#define MAX_WAIT ((int64_t)1 << 60)
#define MAX_PACE ((int64_t)1 << 40)

enum track_flag {
    TRACK_PLAY = 0x1,
    TRACK_PAUSE = 0x2,
    TRACK_STOP = 0x4,
    TRACK_RESUME = 0x8,
    TRACK_UP = 0x10,
    TRACK_DOWN = 0x20,
    TRACK_FASTER = 0x40,
    TRACK_SLOWER = 0x80,
    TRACK_WAITING = 0x100,
    TRACK_ENDED = 0x200,
};

/* A pulse adds `pulse` to the wait and a tick takes `budget` off it. The library counts tenths of
 * a pulse and rounds the budget. The exact tempo counts in a unit that divides both. */
struct pace {
    int64_t pulse, budget;
    int32_t bpm;
};

struct volume_slide {
    int32_t span, total;
    int32_t steps; /* taken so far */
    int32_t done;  /* how much of the span they have covered */
};

struct tempo_slide {
    int32_t target_bpm, step_bpm, period, left;
};

struct channel {
    uint8_t program, volume, pan;
};

/* RPN, NRPN and loop state, which a track's channels share. */
struct parameters {
    uint8_t rpn_low, rpn_high, rpn_count;
    uint8_t nrpn_low, nrpn_high, nrpn_count;
    uint8_t loop_count;
    bool armed, in_loop;
};

struct track {
    uint8_t slot, number;
    uint8_t next_slot, next_number;
    uint8_t bank;
    bool playing;
    int8_t count, passes;
    uint16_t flags, muted, resolution;
    uint16_t volume[2];
    int16_t slow; /* -1, or the ticks until the wait falls by one */
    struct score_cursor cursor;
    uint32_t first_at, loop_at;
    int64_t wait, first_wait;
    struct pace pace, first_pace;
    struct parameters parameters;
    struct channel channels[CHANNELS];
    struct volume_slide volume_slide;
    struct tempo_slide tempo_slide;
};

struct slot {
    bool open;
    uint16_t tracks; /* those that have a header */
    uint32_t size;
    uint8_t *score;
};

enum bank_status { BANK_CLOSED, BANK_OPEN, BANK_READY };

struct bank {
    uint8_t status;
    uint32_t address, sent_bytes;
    uint8_t *header; /* what `vab` reads, and scores edit */
    keyon_vab vab;
};

struct block {
    uint32_t start, end;
};

struct staging {
    uint16_t registers[VOICES][STAGED_REGISTERS];
    uint8_t changed[VOICES]; /* a bit for each register */
    uint32_t key_on, key_off, reverb, noise;
};

enum warning {
    WARN_BANK,
    WARN_FOREIGN,
    WARN_CC98,
    WARN_NO_END,
    WARN_EVENTS,
    WARN_TEMPO,
    WARN_PROGRAM,
    WARN_SAMPLE,
};

struct keyon_libsnd {
    keyon_libsnd_config config;
    keyon_listener listener;
    bool rehearsal;      /* a copy that shares its banks, and so must not edit them */
    uint64_t events_run; /* bounds a rehearsal; no part of a state */

    uint64_t ticks;
    uint16_t rate, warned;
    bool mono, keeps_silent_voices, stray_store, busy;
    uint8_t damper, reverb_type;

    uint8_t voice_count, history_at;
    uint32_t voice_mask;
    uint32_t silent[HISTORY_WORDS];
    keyon_libsnd_voice voices[VOICES];
    struct staging staged;

    uint8_t block_count;
    struct block blocks[MAX_BLOCKS]; /* in rising order */
    struct bank banks[KEYON_LIBSND_BANKS];

    uint16_t slot_count, tracks_in_slot;
    struct slot slots[KEYON_LIBSND_SLOTS];
    struct track *tracks; /* slot by slot */
};

static inline bool is_4_1(const keyon_libsnd *snd)
{
    return snd->config.profile == KEYON_LIBSND_4_1;
}

static inline uint16_t spu_read(const keyon_libsnd *snd, unsigned offset)
{
    return snd->config.read16(snd->config.context, SPU_BUS_ADDRESS + offset);
}

static inline void spu_write(const keyon_libsnd *snd, unsigned offset, uint32_t value)
{
    snd->config.write16(snd->config.context, SPU_BUS_ADDRESS + offset, (uint16_t)value);
}

static inline void spu_write_pair(const keyon_libsnd *snd, unsigned offset, uint32_t first,
                                  uint32_t second)
{
    spu_write(snd, offset, first);
    spu_write(snd, offset + 2, second);
}

static inline void spu_control(const keyon_libsnd *snd, uint32_t mask, uint32_t bits)
{
    spu_write(snd, REG_SPUCNT, (spu_read(snd, REG_SPUCNT) & ~mask) | bits);
}

/* Null unless the bank is ready. */
static inline const keyon_vab *ready_vab(const keyon_libsnd *snd, int bank)
{
    const bool ready =
        bank >= 0 && bank < KEYON_LIBSND_BANKS && snd->banks[bank].status == BANK_READY;
    return ready ? &snd->banks[bank].vab : NULL;
}

/* Null unless the slot is open and holds that track. */
static inline struct track *open_track(const keyon_libsnd *snd, int slot, int number)
{
    if (slot < 0 || slot >= snd->slot_count || number < 0 || number >= snd->slots[slot].tracks)
        return NULL;
    return &snd->tracks[slot * snd->tracks_in_slot + number];
}

static inline keyon_bytes score_of(const keyon_libsnd *snd, const struct track *track)
{
    return (keyon_bytes){ snd->slots[track->slot].score, snd->slots[track->slot].size };
}

static inline void stage(keyon_libsnd *snd, unsigned voice, unsigned index, uint32_t value)
{
    snd->staged.registers[voice][index] = (uint16_t)value;
    snd->staged.changed[voice] |= 1 << index;
}

/* libsnd.c */
KEYON_PRINTF(3, 4) void snd_warn(keyon_libsnd *snd, enum warning kind, const char *format, ...);
void snd_emit(const keyon_libsnd *snd, enum keyon_libsnd_event kind, const struct track *track,
              int unit, int third, int fourth);
void snd_free_data(keyon_libsnd *snd); /* scores and bank headers */

/* banks.c. The transfer pads `data` with zeros up to `size`. */
void snd_transfer(const keyon_libsnd *snd, uint32_t address, keyon_bytes data, uint32_t size);
bool snd_copy_header(struct bank *bank, keyon_bytes vh);

/* pitch.c */
uint16_t snd_pitch(const keyon_libsnd *snd, const keyon_vab_tone *tone, int key, int fine);
uint16_t snd_note_pitch(const keyon_libsnd *snd, const keyon_vab_tone *tone, int key);
uint16_t snd_bent_pitch(const keyon_libsnd *snd, const keyon_vab_tone *tone, int key, int wheel);

/* voices.c. A `note` is the record that its voice will get, and `track` is null for direct ones. */
void snd_reset_voice(keyon_libsnd *snd, unsigned voice);
void snd_release(keyon_libsnd *snd, unsigned voice);
void snd_end_note(keyon_libsnd *snd, unsigned voice);
int snd_allocate(keyon_libsnd *snd, uint8_t priority);
void snd_key_on(keyon_libsnd *snd, unsigned voice, keyon_libsnd_voice note,
                const keyon_vab_tone *tone, const struct track *track, uint16_t pitch);
bool snd_has_sample(keyon_libsnd *snd, const keyon_vab *vab, const keyon_vab_tone *tone);
bool snd_tone_of(const keyon_libsnd *snd, const keyon_libsnd_voice *record, keyon_vab_tone *tone);
/* The mask of voices keyed, or -1 if a tone was dropped. */
int snd_note_on(keyon_libsnd *snd, keyon_libsnd_voice note, const struct track *track);
int snd_note_off(keyon_libsnd *snd, keyon_libsnd_voice note);
bool snd_bend(keyon_libsnd *snd, unsigned voice, keyon_libsnd_voice note, int wheel);
void snd_release_track(keyon_libsnd *snd, const struct track *track);

/* volume.c */
void snd_stage_volume(keyon_libsnd *snd, unsigned voice, const struct track *track,
                      int channel_volume, int channel_pan);
void snd_walk_channel(keyon_libsnd *snd, struct track *track, int volume, int pan);
void snd_walk_track(keyon_libsnd *snd, struct track *track, int left, int right);

/* tracks.c */
void snd_reset_table(keyon_libsnd *snd);
bool snd_copy_score(struct slot *slot, keyon_bytes score);
void snd_step_tracks(keyon_libsnd *snd);

/* events.c */
void snd_pump(keyon_libsnd *snd, struct track *track);

/* controllers.c. It runs after the delta that follows the event has been read. */
void snd_control(keyon_libsnd *snd, struct track *track, uint8_t number, uint8_t value);

/* tempo.c */
void snd_set_tempo(keyon_libsnd *snd, struct track *track, int32_t bpm, uint32_t tempo_us);
int64_t snd_read_wait(const keyon_libsnd *snd, struct track *track);
void snd_step_tempo_slide(keyon_libsnd *snd, struct track *track);

/* slides.c. `flag` is TRACK_UP or TRACK_DOWN. */
void snd_step_volume_slide(keyon_libsnd *snd, struct track *track, enum track_flag flag);

/* The record of a note on the track's current channel. */
static inline keyon_libsnd_voice channel_note(const struct track *track, uint8_t key)
{
    const struct channel *channel = &track->channels[track->cursor.channel];
    return (keyon_libsnd_voice){ .slot = track->slot,
                                 .track = track->number,
                                 .bank = track->bank,
                                 .program = channel->program,
                                 .key = key,
                                 .channel = track->cursor.channel,
                                 .pan = channel->pan };
}

/* The library finds a channel's voices by owner, bank and program, never by channel. */
static inline bool same_program(const keyon_libsnd_voice *a, const keyon_libsnd_voice *b)
{
    return a->slot == b->slot && a->track == b->track && a->bank == b->bank &&
           a->program == b->program;
}

static inline bool voice_in_use(const keyon_libsnd *snd, unsigned voice)
{
    return voice < snd->voice_count && !(snd->voice_mask >> voice & 1);
}

static inline struct channel fresh_channel(uint8_t number)
{
    return (struct channel){ .program = number, .volume = 127, .pan = 64 };
}

#endif
