/* Sony's PS1 sequencer, and the bank and score files that it plays. docs/libsnd.md is the manual.
 *
 * The sequencer makes no sound: it writes the registers of an SPU that the caller supplies. Calls
 * keep Sony's names and argument order. One that names a slot, track, bank or voice that does not
 * exist does nothing, and returns -1 if it returns anything. Scores and bank headers are copied,
 * so no pointer is kept. A tick never allocates. One thread at a time may use a sequencer. */
#ifndef KEYON_LIBSND_H
#define KEYON_LIBSND_H

#include "keyon/base.h"

KEYON_BEGIN_C

/* ---- Banks: a header (VH), and a body of samples (VB) that follows it in a VAB file ---- */

enum {
    KEYON_VAB_PROGRAMS = 128,
    KEYON_VAB_TONES = 16,  /* in one program */
    KEYON_VAB_NOISE = 255, /* the sample number that stands for noise */
    KEYON_VAB_MAX_HEADER_BYTES = 32 + 128 * 16 + 128 * 512 + 512,
};

typedef struct keyon_vab {
    keyon_bytes header; /* exactly the VH; borrowed */
    uint32_t body_size;
    int32_t version;
    uint32_t programs; /* the size of the program table, 64 or 128 */
    uint32_t pages;    /* programs that have tones */
    uint32_t samples;
    /* Sample n, from 1 to `samples`, lies from sample_at[n] to sample_at[n + 1] in the body. */
    uint32_t sample_at[257];
    uint8_t page_of[KEYON_VAB_PROGRAMS];
    uint8_t volume;
} keyon_vab;

typedef struct keyon_vab_program {
    uint8_t tones, volume, pan;
} keyon_vab_program;

typedef struct keyon_vab_tone {
    uint8_t priority, mode, volume, pan;
    uint8_t centre, shift; /* the key that plays at 44100 Hz, and 1/128 semitones of sharpening */
    uint8_t lowest, highest, bend_down, bend_up;
    uint16_t adsr1, adsr2, sample;
} keyon_vab_tone;

/* Reads the VH at the start of `data`, which must outlive `vab`. Anything may follow it. */
KEYON_EXPORT bool keyon_vab_parse(keyon_vab *vab, keyon_bytes data, keyon_error *error);

/* A program or tone that the bank lacks reads as all zero. */
KEYON_EXPORT keyon_vab_program keyon_vab_get_program(const keyon_vab *vab, uint32_t program);
KEYON_EXPORT keyon_vab_tone keyon_vab_get_tone(const keyon_vab *vab, uint32_t program,
                                               uint32_t tone);

/* For each program, a bit for each key: key k is bit k % 64 of word k / 64. */
typedef struct keyon_key_map {
    uint64_t keys[KEYON_VAB_PROGRAMS][2];
} keyon_key_map;

/* The keys for which the bank has a tone. */
KEYON_EXPORT void keyon_vab_get_keys(const keyon_vab *vab, keyon_key_map *map);

/* ---- Scores: a SEQ holds one track, a SEP several ---- */

enum { KEYON_SCORE_MAX_BYTES = 2 << 20, KEYON_SCORE_MAX_TRACKS = 256 };

typedef struct keyon_score {
    keyon_bytes data; /* exactly the score; borrowed */
    bool is_sep;
    bool cut_short; /* a SEP whose last track is incomplete, and is not counted */
    uint32_t tracks;
} keyon_score;

/* What one pass over a track's events finds. 8n, An and Dn are read as in MIDI. */
typedef struct keyon_score_survey {
    uint32_t resolution; /* pulses to a quarter note */
    uint32_t tempo_us;   /* the header's microseconds to a quarter note */
    uint32_t at, size;   /* where the events lie in the score */
    uint32_t notes;
    uint32_t foreign_events; /* with status 8n, An or Dn, which derail Sony's library */
    uint32_t odd_operands;   /* above 127; many mean that this is no score */
    uint16_t channels;       /* a bit for each one with notes */
    uint64_t banks[2];       /* a bit for each value of CC0 */
    bool loops;              /* has a loop with a count of 127, which never ends */
    bool counts_by_cc98;     /* gives a loop's count in CC98, which profile 4.7 ignores */
    keyon_key_map used;
} keyon_score_survey;

/* Reads the SEQ or SEP at the start of `data`, which must outlive `score`. Anything may follow. */
KEYON_EXPORT bool keyon_score_parse(keyon_score *score, keyon_bytes data, keyon_error *error);

/* `track` counts from 0. */
KEYON_EXPORT bool keyon_score_survey_track(const keyon_score *score, uint32_t track,
                                           keyon_score_survey *survey, keyon_error *error);

/* ---- The sequencer ---- */

enum {
    KEYON_LIBSND_VOICES = 24,
    KEYON_LIBSND_BANKS = 16,
    KEYON_LIBSND_SLOTS = 32,
    KEYON_LIBSND_MAX_EVENTS = 10000, /* of one track in one tick; more end the track */
    KEYON_LIBSND_DIRECT_STEM = 16,   /* stems 0 to 15 are the MIDI channels */
    KEYON_SS_NOTICK = 0x1000,
};

typedef struct keyon_libsnd keyon_libsnd;

typedef enum keyon_libsnd_profile { KEYON_LIBSND_4_7, KEYON_LIBSND_4_1 } keyon_libsnd_profile;

typedef struct keyon_libsnd_config {
    keyon_libsnd_profile profile;
    bool pal;         /* tick modes 0 and 5 mean 50 ticks a second, not 60 */
    bool exact_tempo; /* the written tempo, not the library's rounding of it */
    bool repair;      /* plays on where the library would fall silent or lose step */

    /* The SPU, by full bus address. These get `context`, and must not re-enter the sequencer. */
    void *context;
    uint16_t (*read16)(void *context, uint32_t address);
    void (*write16)(void *context, uint32_t address, uint16_t value);
    void (*dma_write)(void *context, const uint8_t *data, size_t size);

    /* Optional: names the stem of a voice just before its key-on. */
    void (*assign)(void *context, uint32_t voice, uint32_t stem);
    /* Optional: hears once of each kind of odd data. */
    void (*warn)(void *context, const char *text);
} keyon_libsnd_config;

/* An event's time is the number of ticks completed. The first two values are slot and track. */
enum keyon_libsnd_event {
    KEYON_LIBSND_NOTE, /* the unit is the channel; then key and velocity */
    KEYON_LIBSND_MARK, /* then the value: Sony's mark callback */
    KEYON_LIBSND_LOOP, /* then 1 if the jump will repeat for ever */
    KEYON_LIBSND_END,
};

/* Does SsInit. Null if memory is short. */
KEYON_EXPORT keyon_libsnd *keyon_libsnd_create(const keyon_libsnd_config *config);
KEYON_EXPORT void keyon_libsnd_destroy(keyon_libsnd *snd);
KEYON_EXPORT void keyon_libsnd_listen(keyon_libsnd *snd, keyon_listener listener);

/* Ticks a second. Tick k belongs at SPU frame k * 44100 / rate. */
KEYON_EXPORT uint32_t keyon_libsnd_rate(const keyon_libsnd *snd);

/* Changes the profile, and does SsInit. */
KEYON_EXPORT void keyon_libsnd_restart(keyon_libsnd *snd, keyon_libsnd_profile profile);

/* A fault of some builds: a tone that gets no voice zeroes the staged ADSR2 of voice 0. */
KEYON_EXPORT void keyon_libsnd_set_stray_store(keyon_libsnd *snd, bool enabled);

/* What the library remembers of a voice. It stays after the key-off. */
typedef struct keyon_libsnd_voice {
    bool held, noise;
    uint8_t slot, track; /* the slot is KEYON_LIBSND_SLOTS or more if no track owns the voice */
    uint8_t bank, program, tone, key, velocity, channel, pan, priority;
    uint16_t level, age;
} keyon_libsnd_voice;

KEYON_EXPORT keyon_libsnd_voice keyon_libsnd_get_voice(const keyon_libsnd *snd, int voice);

/* In ticks from the next one, to the tick whose flush makes it heard. */
typedef struct keyon_libsnd_length {
    bool known; /* false if the limit came first */
    uint32_t intro_ticks;
    uint32_t loop_ticks; /* 0 if the music ends */
    uint32_t notes;      /* held now, or in the intro and one loop */
    uint16_t channels;   /* a bit for each one that has notes */
} keyon_libsnd_length;

/* Where the playing tracks end or loop. Touches neither the sequencer nor the SPU. */
KEYON_EXPORT keyon_libsnd_length keyon_libsnd_measure(const keyon_libsnd *snd,
                                                      uint32_t limit_ticks);

/* Returns the state's size, and writes it if that is at most `capacity`. It holds the scores and
 * bank headers; the samples are in the SPU's state. */
KEYON_EXPORT size_t keyon_libsnd_save(const keyon_libsnd *snd, uint8_t *out, size_t capacity);

/* Takes a state whole, with its profile, or refuses it and changes nothing. Writes no register. */
KEYON_EXPORT bool keyon_libsnd_load(keyon_libsnd *snd, keyon_bytes state, keyon_error *error);

/* Set-up and the tick. After SsInit the table has 32 slots of 16 tracks, and the rate is 60. */
KEYON_EXPORT void keyon_SsInit(keyon_libsnd *snd);
KEYON_EXPORT int keyon_SsSetTableSize(keyon_libsnd *snd, int slots, int tracks);
KEYON_EXPORT void keyon_SsSetTickMode(keyon_libsnd *snd, int mode);
KEYON_EXPORT void keyon_SsSeqCalledTbyT(keyon_libsnd *snd);

/* Banks and SPU memory. Bytes that a transfer needs beyond its data are zero. */
KEYON_EXPORT int keyon_SpuMalloc(keyon_libsnd *snd, int size);
KEYON_EXPORT void keyon_SpuFree(keyon_libsnd *snd, int address);
KEYON_EXPORT int keyon_SsVabOpenHead(keyon_libsnd *snd, keyon_bytes vh, int bank);
KEYON_EXPORT int keyon_SsVabOpenHeadSticky(keyon_libsnd *snd, keyon_bytes vh, int bank,
                                           int address);
KEYON_EXPORT int keyon_SsVabTransBody(keyon_libsnd *snd, keyon_bytes vb, int bank);
KEYON_EXPORT int keyon_SsVabTransBodyPartly(keyon_libsnd *snd, keyon_bytes part, int size,
                                            int bank);
KEYON_EXPORT int keyon_SsVabTransCompleted(keyon_libsnd *snd, int wait);
KEYON_EXPORT void keyon_SsVabClose(keyon_libsnd *snd, int bank);
KEYON_EXPORT int keyon_SsUtGetVBaddrInSB(keyon_libsnd *snd, int bank);
KEYON_EXPORT int keyon_SsUtGetVagAddr(keyon_libsnd *snd, int bank, int sample);

/* Tracks. Sony's SsSeqX(slot, ...) is SsSepX(slot, 0, ...). */
KEYON_EXPORT int keyon_SsSeqOpen(keyon_libsnd *snd, keyon_bytes seq, int bank);
KEYON_EXPORT int keyon_SsSepOpen(keyon_libsnd *snd, keyon_bytes sep, int bank, int tracks);
KEYON_EXPORT void keyon_SsSepClose(keyon_libsnd *snd, int slot);
KEYON_EXPORT void keyon_SsSepPlay(keyon_libsnd *snd, int slot, int track, int mode, int count);
KEYON_EXPORT void keyon_SsSepStop(keyon_libsnd *snd, int slot, int track);
KEYON_EXPORT void keyon_SsSepPause(keyon_libsnd *snd, int slot, int track);
KEYON_EXPORT void keyon_SsSepReplay(keyon_libsnd *snd, int slot, int track);
KEYON_EXPORT void keyon_SsSepSetVol(keyon_libsnd *snd, int slot, int track, int left, int right);
KEYON_EXPORT void keyon_SsSeqGetVol(keyon_libsnd *snd, int slot, int track, int *left, int *right);
KEYON_EXPORT int keyon_SsIsEos(keyon_libsnd *snd, int slot, int track);
KEYON_EXPORT void keyon_SsSetLoop(keyon_libsnd *snd, int slot, int track, int count);
KEYON_EXPORT void keyon_SsSetNext(keyon_libsnd *snd, int slot, int track, int next_slot,
                                  int next_track);
KEYON_EXPORT void keyon_SsChannelMute(keyon_libsnd *snd, int slot, int track, int mask);
KEYON_EXPORT void keyon_SsSetTempo(keyon_libsnd *snd, int slot, int track, int bpm);
KEYON_EXPORT void keyon_SsSepSetCrescendo(keyon_libsnd *snd, int slot, int track, int amount,
                                          int ticks);
KEYON_EXPORT void keyon_SsSepSetDecrescendo(keyon_libsnd *snd, int slot, int track, int amount,
                                            int ticks);
KEYON_EXPORT void keyon_SsSepSetAccelerando(keyon_libsnd *snd, int slot, int track, int bpm,
                                            int ticks);
KEYON_EXPORT void keyon_SsSepSetRitardando(keyon_libsnd *snd, int slot, int track, int bpm,
                                           int ticks);

/* Single voices. */
KEYON_EXPORT int keyon_SsUtKeyOn(keyon_libsnd *snd, int bank, int program, int tone, int key,
                                 int fine, int left, int right);
KEYON_EXPORT int keyon_SsUtKeyOnV(keyon_libsnd *snd, int voice, int bank, int program, int tone,
                                  int key, int fine, int left, int right);
KEYON_EXPORT int keyon_SsUtKeyOff(keyon_libsnd *snd, int voice, int bank, int program, int tone,
                                  int key);
KEYON_EXPORT int keyon_SsUtKeyOffV(keyon_libsnd *snd, int voice);
KEYON_EXPORT int keyon_SsVoKeyOn(keyon_libsnd *snd, int bank_program, int pitch, int left,
                                 int right);
KEYON_EXPORT int keyon_SsVoKeyOff(keyon_libsnd *snd, int bank_program, int pitch);
KEYON_EXPORT int keyon_SsUtPitchBend(keyon_libsnd *snd, int voice, int bank, int program, int key,
                                     int wheel);
KEYON_EXPORT int keyon_SsUtChangePitch(keyon_libsnd *snd, int voice, int bank, int program, int key,
                                       int fine, int new_key, int new_fine);
KEYON_EXPORT int keyon_SsUtChangeADSR(keyon_libsnd *snd, int voice, int bank, int program, int key,
                                      int adsr1, int adsr2);
KEYON_EXPORT int keyon_SsUtSetVVol(keyon_libsnd *snd, int voice, int left, int right);
KEYON_EXPORT int keyon_SsUtSetDetVVol(keyon_libsnd *snd, int voice, int left, int right);
KEYON_EXPORT void keyon_SsUtAllKeyOff(keyon_libsnd *snd, int mode);
KEYON_EXPORT void keyon_SsUtFlush(keyon_libsnd *snd);

/* The whole mix. */
KEYON_EXPORT int keyon_SsSetReservedVoice(keyon_libsnd *snd, int voices);
KEYON_EXPORT void keyon_SsSetVoiceMask(keyon_libsnd *snd, int mask);
KEYON_EXPORT void keyon_SsSetAutoKeyOffMode(keyon_libsnd *snd, int mode);
KEYON_EXPORT void keyon_SsSetMono(keyon_libsnd *snd);
KEYON_EXPORT void keyon_SsSetStereo(keyon_libsnd *snd);
KEYON_EXPORT void keyon_SsSetMVol(keyon_libsnd *snd, int left, int right);
KEYON_EXPORT void keyon_SsSetSerialVol(keyon_libsnd *snd, int input, int left, int right);
KEYON_EXPORT void keyon_SsSetSerialAttr(keyon_libsnd *snd, int input, int what, int on);

/* Reverb. */
KEYON_EXPORT int keyon_SsUtSetReverbType(keyon_libsnd *snd, int type);
KEYON_EXPORT int keyon_SsUtGetReverbType(keyon_libsnd *snd);
KEYON_EXPORT void keyon_SsUtReverbOn(keyon_libsnd *snd);
KEYON_EXPORT void keyon_SsUtReverbOff(keyon_libsnd *snd);
KEYON_EXPORT void keyon_SsUtSetReverbDepth(keyon_libsnd *snd, int left, int right);
KEYON_EXPORT void keyon_SsUtSetReverbFeedback(keyon_libsnd *snd, int feedback);
KEYON_EXPORT void keyon_SsUtSetReverbDelay(keyon_libsnd *snd, int delay);

KEYON_END_C

#endif
