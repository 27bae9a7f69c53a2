/* Sony's PS1 sequencer, and the bank and score files that it plays. docs/libsnd.md is the manual. */
#ifndef KEYON_LIBSND_H
#define KEYON_LIBSND_H

#include "keyon/base.h"

KEYON_BEGIN_C

/* ---- Banks: a header (VH), and a body of samples (VB) that follows it in a VAB file ---- */

enum {
    KEYON_VAB_PROGRAMS = 128,
    KEYON_VAB_TONES = 16,   /* in one program */
    KEYON_VAB_NOISE = 255,  /* the sample number that stands for noise */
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

KEYON_END_C

#endif
