/* The Game Boy Advance's MP2K (m4a, "Sappy") sound driver, and the hardware under it: four PSG
 * channels, timer 0, DMA 1 and 2, both FIFOs and the output stage.
 *
 * Five calls make sound: gba_m4a_scan, _create, _boot, _play and _render.
 *
 * There is no CPU. The driver keeps its SoundArea, players and tracks in the console's RAM, in
 * their true layout, and trusts no byte of that RAM or of the image.
 *
 * Time counts CPU cycles. Each multiple of GBA_M4A_FRAME_CYCLES starts a vertical blank. A call
 * made at that very time comes before the frame's VSync and Main.
 *
 * One thread at a time may use a core. Cores share nothing. */
#ifndef KEYON_GBA_M4A_H
#define KEYON_GBA_M4A_H

#include "keyon/base.h"

KEYON_BEGIN_C

enum {
    GBA_M4A_CLOCK_HZ = 1 << 24,
    GBA_M4A_FRAME_CYCLES = 280896,
    GBA_M4A_MIN_RATE_HZ = 4000,
    GBA_M4A_MAX_RATE_HZ = 262144,

    GBA_M4A_EWRAM = 0x02000000,
    GBA_M4A_EWRAM_BYTES = 0x40000,
    GBA_M4A_IWRAM = 0x03000000,
    GBA_M4A_IWRAM_BYTES = 0x8000,
    GBA_M4A_IO = 0x04000000,
    GBA_M4A_ROM = 0x08000000,
    GBA_M4A_ROM_BYTES = 0x02000000,

    GBA_M4A_AREA_POINTER = 0x03007FF0, /* the word that holds the SoundArea's address */
    GBA_M4A_AREA_BYTES = 0xFB0,
    GBA_M4A_BOOT_AREA = 0x03004000, /* where gba_m4a_boot puts the SoundArea */
    GBA_M4A_BOOT_WORK = 0x02030000, /* its other structures fill EWRAM from here on */

    GBA_M4A_MAX_SONGS = 8192,
    GBA_M4A_MAX_PLAYERS = 32,
    GBA_M4A_MAX_TRACKS = 16,
    GBA_M4A_SAMPLE_VOICES = 12,
    GBA_M4A_VOICES = 16, /* the sample channels, then PSG channels 1 to 4 */

    GBA_M4A_REVERB_STEM = 16, /* stems 0 to 15 are the tracks of every player */
    GBA_M4A_STEMS = 17,
};

typedef struct gba_m4a gba_m4a;

/* ---- Finding the driver's data in an image ---- */

typedef struct gba_m4a_image {
    keyon_bytes bytes;
    uint32_t address; /* GBA_M4A_ROM, or GBA_M4A_EWRAM for a multiboot image */
} gba_m4a_image;

typedef enum gba_m4a_variant {
    GBA_M4A_UNKNOWN,
    GBA_M4A_SDK,     /* the stereo library that most games link */
    GBA_M4A_POKEMON, /* adds compressed and reversed samples, and two commands */
    GBA_M4A_MONO,    /* has one mix ring */
    GBA_M4A_BIOS,    /* the console's own: another resampler, and no PSG */
} gba_m4a_variant;

typedef struct gba_m4a_player {
    uint8_t tracks;
    bool guard;    /* refuses a song of lower priority than the one that it plays */
    uint32_t rank; /* its tracks' address in the game, which breaks ties between notes */
} gba_m4a_player;

/* One song table, and how the game sets the driver up for it. */
typedef struct gba_m4a_layout {
    gba_m4a_variant variant;
    uint32_t mode; /* the argument of SoundDriverMode */
    uint32_t song_table, song_count;
    uint32_t player_table, player_count;
    gba_m4a_player players[GBA_M4A_MAX_PLAYERS];
    /* Set by a scan that found no constant pool to say so. */
    bool table_assumed, players_assumed, mode_assumed, variant_assumed;
    /* Set by a scan of an image that is cut short: the songs that lead past its end. */
    uint32_t cut_songs;
} gba_m4a_layout;

/* Finds up to `capacity` song tables, the game's main one first. Fields of `known` that are not
 * zero replace what the image says; `known` may be null. Returns the number found, or 0 with
 * `error` filled. */
KEYON_EXPORT size_t gba_m4a_scan(gba_m4a_image image, const gba_m4a_layout *known,
                                 gba_m4a_layout *found, size_t capacity, keyon_error *error);

typedef struct gba_m4a_song {
    uint32_t header; /* 0 for an entry that a trimmed image has zeroed */
    uint16_t player;
    uint8_t tracks, priority;
} gba_m4a_song;

/* An entry of the layout's table. What lies outside the image reads as zero. */
KEYON_EXPORT gba_m4a_song gba_m4a_song_at(gba_m4a_image image, const gba_m4a_layout *layout,
                                          uint32_t number);

/* The output stage's own rate under a mode word. */
KEYON_EXPORT uint32_t gba_m4a_native_rate_hz(uint32_t mode);

/* ---- Making sound ---- */

typedef struct gba_m4a_config {
    uint32_t rate_hz;
    /* Gives the output stage's levels as they are, DC included, instead of band-limiting them.
     * The rate must be 32768, 65536, 131072 or 262144. */
    bool raw;
    /* Mixes samples in floating point at the output rate, and renders keyon_float_frame. */
    bool hifi;
    /* The caller makes the VSync and Main calls. Otherwise the core does, once a frame. */
    bool manual;
    bool baseline_kernels;
    /* Hears of malformed data, which is passed over. May be null. */
    void (*warn)(void *context, const char *text);
    void *context;
} gba_m4a_config;

/* A console at power-on, with no image. Null on failure. */
KEYON_EXPORT gba_m4a *gba_m4a_create(const gba_m4a_config *config, keyon_error *error);
KEYON_EXPORT void gba_m4a_destroy(gba_m4a *core);

/* Back to power-on. Sinks, the listener and muting stay. */
KEYON_EXPORT void gba_m4a_reset(gba_m4a *core);

/* Maps the image, which must outlive its use and may be empty. Then does what a game does at its
 * start: initialises the driver, applies the mode and opens the players. */
KEYON_EXPORT bool gba_m4a_boot(gba_m4a *core, gba_m4a_image image, const gba_m4a_layout *layout,
                               keyon_error *error);

typedef enum gba_m4a_start {
    GBA_M4A_START,             /* m4aSongNumStart */
    GBA_M4A_START_OR_CHANGE,   /* unless it is playing */
    GBA_M4A_START_OR_CONTINUE, /* unless it is playing or paused */
    GBA_M4A_SONG_STOP,         /* m4aSongNumStop */
    GBA_M4A_SONG_CONTINUE,     /* m4aSongNumContinue */
} gba_m4a_start;

/* Acts on a song of the table. False if the table has no such entry. */
KEYON_EXPORT bool gba_m4a_play(gba_m4a *core, uint32_t song, gba_m4a_start how);

/* Makes `frames` keyon_frame, or keyon_float_frame with `hifi`. A null `out` skips them, much
 * faster: the console runs as ever, but the output's filters then start afresh. */
KEYON_EXPORT void gba_m4a_render(gba_m4a *core, void *out, uint32_t frames);

/* Runs up to `time`, so that a call can fall between frames. Skips frames that end by then. */
KEYON_EXPORT void gba_m4a_advance(gba_m4a *core, keyon_time time);
KEYON_EXPORT keyon_time gba_m4a_now(const gba_m4a *core);

/* ---- The game's calls ---- */

typedef enum gba_m4a_control {
    GBA_M4A_STOP,
    GBA_M4A_CONTINUE,
    GBA_M4A_IMMEDIATE_INIT,
    GBA_M4A_FADE_OUT, /* the fades take the frames for each of their 16 steps */
    GBA_M4A_FADE_TO_PAUSE,
    GBA_M4A_FADE_IN,
    GBA_M4A_TEMPO,  /* 0x100 is as written */
    GBA_M4A_VOLUME, /* from here on, they act on the tracks in a mask */
    GBA_M4A_PITCH,
    GBA_M4A_PAN,
    GBA_M4A_LFO_DEPTH,
    GBA_M4A_LFO_SPEED,
} gba_m4a_control;

/* `player` counts in the order of opening. False if there is no such player. */
KEYON_EXPORT bool gba_m4a_steer(gba_m4a *core, uint32_t player, gba_m4a_control control,
                                uint32_t tracks, uint32_t value);

/* The address of a player's structure, or 0. Its status word is at offset 4. */
KEYON_EXPORT uint32_t gba_m4a_player_address(const gba_m4a *core, uint32_t player);

/* The `pokemon` variant's option that sends everything to both sides. */
KEYON_EXPORT void gba_m4a_set_stereo(gba_m4a *core, bool stereo);

typedef enum gba_m4a_swi {
    GBA_M4A_SOUND_BIAS = 0x19,
    GBA_M4A_DRIVER_INIT = 0x1A,
    GBA_M4A_DRIVER_MODE = 0x1B,
    GBA_M4A_DRIVER_MAIN = 0x1C,
    GBA_M4A_DRIVER_VSYNC = 0x1D,
    GBA_M4A_CHANNEL_CLEAR = 0x1E,
    GBA_M4A_MIDI_KEY_TO_FREQ = 0x1F,
    GBA_M4A_PLAYER_OPEN = 0x20,
    GBA_M4A_PLAYER_START = 0x21,
    GBA_M4A_PLAYER_STOP = 0x22,
    GBA_M4A_PLAYER_CONTINUE = 0x23,
    GBA_M4A_PLAYER_FADE_OUT = 0x24,
    GBA_M4A_VSYNC_OFF = 0x28,
    GBA_M4A_VSYNC_ON = 0x29,
    GBA_M4A_GET_JUMP_LIST = 0x2A,
} gba_m4a_swi;

typedef struct gba_m4a_cpu {
    uint32_t r[4];
    uint32_t cycles; /* set by the call: VSync's cost, or the wait for scanline 159 */
} gba_m4a_cpu;

/* Makes a BIOS sound call, by the rules of the variant that was booted. False if the number is
 * not one of these, or if an address among the arguments is unusable. */
KEYON_EXPORT bool gba_m4a_call(gba_m4a *core, gba_m4a_swi number, gba_m4a_cpu *cpu,
                               keyon_error *error);

/* Faults in the calls that the core makes by itself. Each counts frames from the next one on. */
typedef struct gba_m4a_faults {
    uint32_t late_frames, late_cycles; /* VSync comes late, and Main after it */
    uint32_t missed_vsyncs, missed_mains;
} gba_m4a_faults;

/* The faults still to come, which the caller may change. */
KEYON_EXPORT gba_m4a_faults *gba_m4a_coming_faults(gba_m4a *core);

/* ---- Memory and registers ---- */

/* Null unless the whole range is in EWRAM or IWRAM. The caller may write anything there. */
KEYON_EXPORT uint8_t *gba_m4a_ram(gba_m4a *core, uint32_t address, uint32_t size);

/* The sound, DMA 1 and 2 and timer 0 registers. Other addresses do nothing. `size` is 1, 2 or 4.
 * A read gives the last value written, but for the channel bits of SOUNDCNT_X. */
KEYON_EXPORT void gba_m4a_write(gba_m4a *core, uint32_t address, uint32_t value, unsigned size);
KEYON_EXPORT uint8_t gba_m4a_read(const gba_m4a *core, uint32_t address);

/* ---- Observing ---- */

typedef enum gba_m4a_event {
    GBA_M4A_EVENT_WRITE,    /* address, value, size */
    GBA_M4A_EVENT_VSYNC,    /* pcmDmaCounter, whether DMA was restarted, cycles */
    GBA_M4A_EVENT_KEY_ON,   /* of a voice: key, velocity, track, player */
    GBA_M4A_EVENT_KEY_OFF,  /* of a voice */
    GBA_M4A_EVENT_END,      /* of a voice: it is free */
    GBA_M4A_EVENT_DROP,     /* no voice for a note: key, velocity, track, player */
    GBA_M4A_EVENT_SONG_END, /* player */
} gba_m4a_event;

KEYON_EXPORT void gba_m4a_listen(gba_m4a *core, keyon_listener listener);

/* Receives what each Main mixes, as keyon_frame with the 8 bits at the top. */
KEYON_EXPORT void gba_m4a_tap_mixer(gba_m4a *core, keyon_sink sink);

/* Receives one stem with each render, in the output's format. False if memory ran out. */
KEYON_EXPORT bool gba_m4a_tap_stem(gba_m4a *core, uint32_t stem, keyon_sink sink);

/* Leaves stems out of the mix and so out of the reverb. Notes take their voices as before. */
KEYON_EXPORT void gba_m4a_mute(gba_m4a *core, uint32_t stems);

typedef enum gba_m4a_voice_probe {
    GBA_M4A_VOICE_ACTIVE,
    GBA_M4A_VOICE_STATUS,
    GBA_M4A_VOICE_TYPE,
    GBA_M4A_VOICE_KEY,
    GBA_M4A_VOICE_PRIORITY,
    GBA_M4A_VOICE_ENVELOPE,
    GBA_M4A_VOICE_LEFT,
    GBA_M4A_VOICE_RIGHT,
    GBA_M4A_VOICE_LEVEL, /* envelope times volume, 0 to 32767 */
    GBA_M4A_VOICE_FREQUENCY,
    GBA_M4A_VOICE_ADDRESS,
    GBA_M4A_VOICE_STEM,
} gba_m4a_voice_probe;

typedef enum gba_m4a_driver_probe {
    GBA_M4A_PROBE_IDENT,
    GBA_M4A_PROBE_DMA_COUNTER,
    GBA_M4A_PROBE_DMA_PERIOD,
    GBA_M4A_PROBE_FRAME_SAMPLES,
    GBA_M4A_PROBE_REVERB,
    GBA_M4A_PROBE_DMA1_SOURCE,
    GBA_M4A_PROBE_DMA2_SOURCE,
    GBA_M4A_PROBE_FIFO_A_BYTES,
    GBA_M4A_PROBE_FIFO_B_BYTES,
} gba_m4a_driver_probe;

KEYON_EXPORT int64_t gba_m4a_probe_voice(gba_m4a *core, uint32_t voice, gba_m4a_voice_probe probe);
KEYON_EXPORT int64_t gba_m4a_probe_driver(gba_m4a *core, gba_m4a_driver_probe probe);

typedef enum gba_m4a_ending { GBA_M4A_ENDS, GBA_M4A_LOOPS, GBA_M4A_TOO_LONG } gba_m4a_ending;

/* A song that ends is all intro, without the release of its last notes. */
typedef struct gba_m4a_length {
    gba_m4a_ending ending;
    uint64_t intro_ticks, loop_ticks;
    keyon_time intro, loop;
    uint64_t notes; /* in the intro and one loop */
    uint32_t stems; /* a bit for each track that has some, and for the reverb if it is on */
} gba_m4a_length;

/* Where the song that was started last loops or ends, counted from now and looking at most
 * `limit` cycles ahead. Changes nothing. */
KEYON_EXPORT gba_m4a_length gba_m4a_measure(gba_m4a *core, keyon_time limit);

/* ---- State ---- */

/* Returns the state's size, and writes it if that is at most `capacity`. */
KEYON_EXPORT size_t gba_m4a_save(gba_m4a *core, uint8_t *out, size_t capacity);

/* Needs a core with the same rate, mixer and image. A refused state changes nothing. */
KEYON_EXPORT bool gba_m4a_load(gba_m4a *core, keyon_bytes state, keyon_error *error);

KEYON_END_C

#endif
