/* The driver's structures as they lie in the console's RAM. Pointers are guest addresses.
 *
 * A guest may write any byte of them, or make them overlap. Code that indexes or bounds anything
 * by a field therefore reads it once and checks that copy. */
#ifndef GBA_M4A_GUEST_H
#define GBA_M4A_GUEST_H

#include <assert.h>

#include "keyon/gba_m4a.h"

#define GUEST __attribute__((may_alias))

enum { IDENT_IDLE = 0x68736D53, IDENT_BUSY = IDENT_IDLE + 1, IDENT_OFF_STEP = 10 };

enum { RIGHT, LEFT, SIDES }; /* the order of the rings and of the FIFOs */
enum { RING_BYTES = 1584, PSG_CHANNELS = 4 };
enum { SQUARE_1, SQUARE_2, WAVE, NOISE };

enum voice_type {
    TYPE_PSG = 0x07, /* 0 for a sample, else the PSG channel's number */
    TYPE_FIXED = 0x08,
    TYPE_REVERSED = 0x10,
    TYPE_COMPRESSED = 0x20,
    TYPE_SPLIT = 0x40,
    TYPE_DRUMS = 0x80,
};

struct GUEST envelope {
    uint8_t attack, decay, sustain, release;
};

struct GUEST voice {
    uint8_t type, key, length, pan_sweep;
    uint32_t data; /* a sample, a duty, a wave or a voice group */
    union {
        struct envelope envelope;
        uint32_t key_map;
    };
};

enum { SAMPLE_LOOPS = 0xC000 };

struct GUEST sample_header {
    uint16_t format, flags;
    uint32_t pitch, loop_start, size;
};

struct GUEST song_header {
    uint8_t track_count, unused, priority, reverb;
    uint32_t voice_group;
    uint32_t tracks[GBA_M4A_MAX_TRACKS];
};

enum { SONG_ENTRY_BYTES = 8, PLAYER_ENTRY_BYTES = 12 };

enum channel_status {
    PHASE = 0x03,
    PHASE_RELEASE = 0,
    PHASE_SUSTAIN = 1,
    PHASE_DECAY = 2,
    PHASE_ATTACK = 3,
    ECHO = 0x04,
    LOOP = 0x10,
    SPECIAL = 0x20,
    STOP = 0x40,
    START = 0x80,
    ACTIVE = START | STOP | ECHO | PHASE,
};

enum { DIRTY_VOLUME = 1, DIRTY_PITCH = 2 };

struct GUEST channel {
    uint8_t status, type;
    uint8_t volume[SIDES];
    struct envelope envelope;
    uint8_t key, level;
    union {
        uint8_t gain[SIDES];
        struct {
            uint8_t peak, timer;
        };
    };
    uint8_t echo_volume, echo_length, unused_0e[2];
    uint8_t gate, score_key, velocity, priority;
    int8_t drum_pan;
    uint8_t unused_15[3];
    union {
        struct {
            int32_t count; /* samples left; until the note starts, its offset */
            uint32_t fraction;
        };
        struct {
            uint8_t unused_18, hold, control, pan_bits, pan_mask, dirty, length, sweep;
        };
    };
    uint32_t frequency, data;
    uint32_t pointer; /* the next sample, or the wave that is loaded */
    uint32_t owner, newer, older;
    uint32_t unused_38[2];
};

enum track_flags {
    VOLUME_STALE = 0x01, /* the track's outputs have yet to follow */
    VOLUME_CHANGED = 0x03,
    PITCH_STALE = 0x04,
    PITCH_CHANGED = 0x0C,
    CHANGED = VOLUME_CHANGED | PITCH_CHANGED,
    FRESH = 0x40,
    LIVE = 0x80,
};

enum { LFO_VIBRATO, LFO_TREMOLO, LFO_PAN };
enum { CALL_DEPTH = 3 };

/* Fields that end in _x are set by the game, not by the score. */
struct GUEST track {
    uint8_t flags, wait, depth, repeats;
    uint8_t gate, key, velocity, running;
    int8_t out_key;
    uint8_t out_fine;
    int8_t shift, shift_x, tune;
    uint8_t fine_x;
    int8_t bend;
    uint8_t bend_range;
    uint8_t out[SIDES], volume, volume_x;
    int8_t pan, pan_x, lfo_out;
    uint8_t lfo_depth, lfo_type, lfo_speed, lfo_phase, lfo_delay, lfo_wait;
    uint8_t priority, echo_volume, echo_length;
    uint32_t newest;
    struct voice voice;
    uint8_t unused_30[10];
    uint16_t waited;
    uint32_t offset;
    uint32_t pointer, returns[CALL_DEPTH];
};

#define PAUSED 0x80000000U
enum { LIVE_TRACKS = 0xFFFF, TICK_TEMPO = 150 };

struct GUEST player {
    uint32_t song, status;
    uint8_t track_count, priority, command, guard;
    uint32_t ticks, unused_10[2], memacc;
    uint16_t tempo_base, tempo_scale, tempo_step, tempo_sum;
    uint16_t fade_period, fade_wait, fade_level, unused_2a;
    uint32_t tracks, voice_group, ident, previous_function, previous;
};

enum { OPTION_MONO = 1 };

struct GUEST sound_area {
    uint32_t ident;
    uint8_t dma_counter, reverb, max_channels, master_volume;
    uint8_t rate_index, options, c15, dma_period;
    uint8_t max_lines, unused_0d[3];
    uint32_t frame_samples, rate_hz, div_freq;
    uint32_t psg_channels, player_function, last_player;
    uint32_t functions[10];
    struct channel channels[GBA_M4A_SAMPLE_VOICES];
    int8_t rings[SIDES][RING_BYTES];
};

static_assert(sizeof(struct voice) == 12 && sizeof(struct sample_header) == 16, "true layout");
static_assert(sizeof(struct channel) == 0x40 && offsetof(struct channel, owner) == 0x2C, "");
static_assert(sizeof(struct track) == 0x50 && offsetof(struct track, waited) == 0x3A, "");
static_assert(sizeof(struct player) == 0x40 && offsetof(struct player, tracks) == 0x2C, "");
static_assert(sizeof(struct sound_area) == GBA_M4A_AREA_BYTES, "");
static_assert(offsetof(struct sound_area, rings) == 0x350, "");

/* The fields of a mode word. One that is 0 changes nothing. */
struct mode {
    unsigned reverb, channels, volume, rate_index, resolution;
};

enum { RATE_INDICES = 12, MODE_RESOLUTION_BITS = 0xB };

static inline struct mode mode_fields(uint32_t word)
{
    return (struct mode){ word & 0xFF, word >> 8 & 15, word >> 12 & 15, word >> 16 & 15,
                          word >> 20 & MODE_RESOLUTION_BITS };
}

#endif
