/* Legend of Legaia's music director: the game's code between its scripts and libsnd.
 * docs/legaia.md gives the rules, and says which of them are assumed. */
#ifndef KEYON_LEGAIA_DIRECTOR_H
#define KEYON_LEGAIA_DIRECTOR_H

#include "../media/xa.h"
#include "keyon/libsnd_link.h"

enum {
    VSYNC_FRAMES = 44100 / 60,
    MAX_STEP = 8,
    NONE = -1, /* as an entry, a sequencer slot or a cue */
    NO_TRACK = 0x1000,
    BOOT_LEVEL = 215,
    BOOT_EFFECTS_LEVEL = 200,
    BANK_SLOTS = 12,
    LAST_STAGE = 6,
    ENTRIES = 1236,
    MAX_HELD_BYTES = 64 << 20, /* of all entries, and again of one XA line */
    MAX_SCRIPT_BYTES = 1024,
    RING_CUES = 4,
    CUE_BYTES = 8,
    FIXED_CUES = 100,
    FIRST_SCENE_CUE = 0x200,
    SCENE_CUES = 512,
    CHARACTERS = 4,
    CHARACTER_POSES = 6,
    FIRST_POSE = 0x11,
    POSES = 8,
};

enum music_flag {
    FLAG_SCRIPT_ENDS_OLD = 0x01,
    FLAG_PAUSED = 0x02,
    FLAG_KEEP = 0x04,
    FLAG_SETTLED = 0x08,
    FLAG_OLD_CLOSED = 0x10,
};

enum scene_phase { SCENE_LOADED, SCENE_FADING, SCENE_POLLING };
enum line_phase { LINE_OVER, LINE_SEEKING, LINE_PLAYING };
enum part { PART_VH, PART_VB, PART_SEQ, PARTS };
enum director_event { EVENT_STAGE, EVENT_START, EVENT_STOP, EVENT_LEVEL, EVENT_CUE, EVENT_LINE };

/* The sound chunks of one PROT.DAT entry, in one allocation. */
struct entry {
    uint8_t *memory;
    keyon_bytes parts[PARTS];
};

/* Times that count down do so in vsyncs. */
struct music {
    int32_t id, requested, loaded;
    int32_t read; /* the entry that the drive last read */
    int32_t settle, read_left, stop_left, scene_left;
    int32_t track, battle_track; /* the sequencer's slots */
    int32_t battle_set;
    uint8_t stage, flags, scene_phase;
    bool stop_timed;
};

struct levels {
    uint8_t configured, live, applied;
    uint8_t duck_percent; /* 100 when nothing ducks */
    bool changed;         /* `configured` has yet to become the live level */
};

struct cues {
    uint8_t fixed[FIXED_CUES][CUE_BYTES], scene[SCENE_CUES][CUE_BYTES];
    int16_t ids[RING_CUES];
    uint16_t countdowns[RING_CUES];
    uint16_t disabled; /* a bit for each category */
    uint8_t newest, cursor, sustained_voices, level, game_mode;
};

struct victory {
    bool has_tables;
    uint8_t poses[CHARACTERS][CHARACTER_POSES], clips[CHARACTERS][POSES];
    uint32_t seed;
};

struct line {
    uint8_t phase, volume;
    uint8_t *sectors; /* XA_USED_BYTES of each */
    uint32_t size, at;
    int32_t seek_left;
    uint32_t frames_left;
    struct xa_decoder decoder;
    uint32_t decoded, fed;
    keyon_frame frames[XA_MAX_FRAMES];
};

/* What neither a reset nor a state changes. */
struct wiring {
    const keyon_host *host;
    keyon_link driver, length, cd;
    keyon_listener listener;
    bool mono, stray_store;
    int32_t read_vsyncs, seek_vsyncs;
};

struct director {
    struct wiring wiring;
    const keyon_libsnd_link *lib;
    keyon_libsnd *snd;

    keyon_time now, next_frame; /* in SPU frames */
    uint8_t step;
    bool mono;
    struct music music;
    struct levels levels;
    struct cues cues;
    struct victory victory;
    struct line line;
    uint16_t script_size;
    uint8_t script[MAX_SCRIPT_BYTES];
    size_t entry_bytes;
    struct entry entries[ENTRIES];
};

static inline struct director *director_of(const keyon_device *device)
{
    return (struct director *)device;
}

static inline int32_t count_down(const struct director *director, int32_t vsyncs)
{
    return vsyncs > director->step ? vsyncs - director->step : 0;
}

/* device.c */
void director_emit(const struct director *director, enum director_event kind, int64_t first,
                   int64_t second);
KEYON_PRINTF(2, 3) void director_warn(const struct director *director, const char *format, ...);
void director_boot(struct director *director);
void director_free_data(struct director *director);

/* entries.c */
bool entry_put(struct director *director, uint32_t number, const keyon_bytes parts[PARTS],
               keyon_error *error);
/* Null, after a warning, unless the entry has been put and has that part. */
const struct entry *entry_with(const struct director *director, int32_t number, enum part part);
bool bank_load(struct director *director, int slot, keyon_bytes vh, keyon_bytes vb,
               keyon_error *error);
bool bank_load_entry(struct director *director, int slot, int32_t number);
bool bank_load_side(struct director *director, int request);
bool bank_slot_exists(int slot);
bool bank_spares_reverb(int slot, keyon_bytes vh);

/* music.c */
void music_begin_frame(struct director *director);
void music_poll(struct director *director);
void music_move_level(struct director *director);
bool music_operate(struct director *director, int16_t operand, uint8_t sub_op); /* false: waits */
void music_load_scene(struct director *director);
void music_enter_battle(struct director *director);
void music_leave_battle(struct director *director);
bool music_play_alone(struct director *director, const keyon_bytes parts[PARTS],
                      keyon_error *error);

/* script.c */
bool script_append(struct director *director, keyon_bytes code, keyon_error *error);
void script_run(struct director *director);

/* cues.c */
void cue_push(struct director *director, int16_t id);
void cue_delay(struct director *director, uint16_t vsyncs);
void cues_play(struct director *director);

/* victory.c */
struct victory_pick {
    int tier, pose, clip;
};
bool victory_read_tables(struct director *director, keyon_bytes executable, keyon_error *error);
struct victory_pick victory_pick(struct victory *victory, int character, int32_t hp, int32_t max_hp,
                                 uint32_t status);
bool victory_play(struct director *director, keyon_bytes vh, keyon_bytes vb, keyon_error *error);

/* lines.c. A length of 0 plays the whole channel. */
bool line_start(struct director *director, keyon_file clip, unsigned channel, uint32_t vsyncs,
                uint8_t volume, keyon_error *error);
void line_stop(struct director *director);
void line_run(struct director *director);

extern const keyon_method legaia_methods[];
extern const keyon_saving legaia_saving;

#endif
