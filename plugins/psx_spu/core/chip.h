/* The chip's state, and what the core's files share.
 *
 * Sound is made in windows of up to WINDOW frames. Each voice runs through the window alone and
 * adds itself to a bus (voice.c). The mixer follows with the capture buffers, the CD input, the
 * reverb and the output (mixer.c). render.c keeps the two in step where they share RAM. */
#ifndef SPU_CHIP_H
#define SPU_CHIP_H

#include <string.h>

#include "keyon/psx_spu.h"
#include "observer.h"
#include "registers.h"
#include "support/kernels.h"
#include "taps.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define ALIGNED __attribute__((aligned(32)))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

enum {
    VOICES = KEYON_SPU_VOICES,
    SLACK = 16,           /* vector loops may run this far past the end of their data */
    NO_FRAME = INT32_MAX, /* later than any frame of a window */

    WORD_SAMPLES = 4,
    BLOCK_SAMPLES = 28,
    QUEUE_LOW = 11, /* a voice fetches a word in each frame that starts with fewer samples */
    QUEUE_MOST = QUEUE_LOW + WORD_SAMPLES - 1,
    KEY_DELAY = 4,

    BLOCKS = RAM_WORDS / BLOCK_WORDS,
    SPARE_BITS = 11,

    HELD_EVENTS = 128,
    QUEUED_WRITES = 256,
    REVERB_INPUTS = 40, /* past values kept for the two filters */
    REVERB_RESULTS = 20,
    REVERB_BATCH = 128,
};

/* An envelope's or a volume's level, and the count towards its next step. */
struct ramp {
    int16_t level;
    uint16_t divider;
};

struct voice {
    int16_t samples[PLAYED_SAMPLES + 16]; /* those just played, then the queue */
    uint16_t registers[VOICE_ENVX];
    int16_t history[2];     /* the last two samples decoded, oldest first */
    uint32_t address, loop; /* in words */
    uint16_t header, fraction;
    struct ramp envelope, volume[2];
    uint8_t queued, phase, delay;
    uint8_t stem, next_stem;
    uint8_t next_write;   /* in its write_queue */
    bool key_on, key_off; /* requests for the next frame */
    bool loop_locked, envelope_held, ended;
    bool sounding; /* from key-on until the stop event */
    uint32_t at;   /* frames of the window that it has run */
};

struct noise {
    uint16_t lfsr, divider;
    uint8_t count;
};

/* All that may run ahead of the mixer. */
struct sources {
    struct voice voices[VOICES];
    struct noise noise;
};

/* A ring of writes, each packed as frame, register and value. */
struct write_queue {
    uint64_t writes[QUEUED_WRITES];
    uint8_t end;
};
enum { WRITE_FRAME_SHIFT = 20, WRITE_REGISTER_SHIFT = 16 };
#define LAST_QUEUED_FRAME (UINT64_MAX >> WRITE_FRAME_SHIFT)

struct reverb {
    uint32_t cursor;
    bool odd;
    uint32_t input_end, result_end; /* the past values lie just before these */
    int16_t inputs[2][REVERB_INPUTS + 2 * WINDOW + 2 * SLACK];
    int32_t results[2][REVERB_RESULTS + WINDOW + SLACK];
};

/* All that a save state holds. */
struct chip {
    uint64_t frame, irq_edges;
    uint16_t registers[REGISTERS]; /* except the voices' own */
    struct sources sources;
    struct ramp main[2];
    uint32_t transfer, capture;
    bool irq;
    struct reverb reverb;
    struct write_queue queues[VOICES];
    uint16_t ram[RAM_WORDS];
};

/* A block's samples follow from its words and the two samples before it, so an entry that matches
 * in those is right, whatever has happened to the RAM. A zeroed entry is right too. */
struct decoded_block {
    uint16_t words[BLOCK_WORDS];
    int16_t samples[2 + BLOCK_SAMPLES + 2]; /* the history, the block, padding */
};

/* How the reverb's steps can run side by side until a tap wraps or a register changes. */
struct reverb_plan {
    uint32_t steps; /* left before the plan lapses */
    uint32_t batch; /* the most steps that do not depend on each other */
    uint32_t first_cursor;
    uint32_t addresses[TAPS]; /* at first_cursor */
    int8_t written_by[TAPS];  /* the earlier tap of the same step whose value a read gets, or -1 */
    bool recurs[TAPS];        /* the read gets what its own reflection wrote a step before */
    uint8_t write_order[WRITE_TAPS];
    bool in_capture; /* a tap lies in the capture buffers */
    bool tame;       /* ALPHA is not negative, and all four reflections recur and read only RAM */
};

enum pass {
    PASS_PLAY,  /* in step with the mixer */
    PASS_AHEAD, /* beyond the frames asked for, so it may be undone */
    PASS_UNDO,  /* takes back what PASS_AHEAD added to the buses */
    PASS_QUIET, /* only to learn the voices' state */
};

struct window {
    uint64_t start;
    uint32_t length, mixed;
    uint32_t irq_at;      /* the first frame known to touch the IRQ address */
    uint32_t event_count; /* of spu->events; past their number if some did not fit */
    uint32_t undone;      /* the voices that have yet to run through it again */
    enum pass pass;
    uint32_t still_words; /* from CAPTURE_WORDS on, this many are safe from the chip's own writes */
};

struct buffers {
    int32_t buses[2][2][WINDOW + SLACK] ALIGNED; /* by send to the reverb, then channel */
    uint32_t positions[WINDOW + SLACK];
    int32_t envelope[WINDOW + SLACK], out[WINDOW + SLACK], volume[2][WINDOW + SLACK];
    int16_t samples[PLAYED_SAMPLES + WORD_SAMPLES * (WINDOW + 2 * SLACK)];
    int32_t noise[WINDOW + SLACK];
    int32_t cd[2][WINDOW + SLACK];
    int16_t wet[2][WINDOW + 2 * SLACK];
    int32_t kept_out[VOICES][WINDOW + SLACK]; /* of voices that are captured or that modulate */
    int32_t stems[VOICES][2][WINDOW + SLACK];
    keyon_frame stem_frames[WINDOW + SLACK];
};

struct kernels {
    /* Runs the voices in `waiting` towards frame `until` of the window. One stops short if it needs
     * RAM that the mixer has yet to write. Returns those that have not reached the window's end. */
    uint32_t (*run_voices)(keyon_spu *spu, uint32_t waiting, uint32_t until);
    /* Finishes the window's next frames, which every voice has run. */
    void (*mix)(keyon_spu *spu, const keyon_frame *cd, keyon_frame *out, uint32_t frames);
};

struct keyon_spu {
    struct chip chip;
    struct window window;
    struct reverb_plan plan;

    struct sources undo;             /* as at the start of a window that runs ahead */
    keyon_event events[HELD_EVENTS]; /* of such a window, until their frames are mixed */
    uint64_t accessed_at;            /* the frame of the last access that concerned the voices */
    uint32_t access_gap;             /* frames between that and the one before */
    uint64_t amended_at;             /* the frame of the last write that concerned only one voice */
    uint64_t polled_at;              /* the frame of the last read of a voice's register */
    uint64_t irq_forecast;           /* a frame count; stale unless it is in the future */

    keyon_spu_model model;
    const struct kernels *kernels;
    keyon_listener listener;
    keyon_sink sinks[KEYON_SPU_STEMS];
    uint32_t attached, muted; /* a bit for each stem */
    const struct spu_observer *observer;
    void *allocation;

    int16_t gauss[256][4]; /* by fraction, the weights of the four oldest samples */
    struct buffers buffers;
    struct decoded_block cache[BLOCKS + (1 << SPARE_BITS) + 1]; /* by address, then the spares */
};

extern const struct kernels spu_kernels_baseline, spu_kernels_avx2;

void spu_fill_gauss(int16_t weights[256][4]);

/* Undoes any running ahead. Call it before looking at the voices or the noise. */
void spu_settle(keyon_spu *spu);

/* Likewise, before changing anything. */
void spu_disturb(keyon_spu *spu);

/* Likewise, before a write to one voice's register. Returns true if that voice has gone back to
 * before the present, so that the write must be queued. Its queue then has room. */
bool spu_disturb_voice(keyon_spu *spu, unsigned index);

/* A voice as it is at present, though it may have run ahead. */
struct voice spu_voice_now(keyon_spu *spu, unsigned index);

/* Makes sure that the voices' `ended` bits are those of the present. */
void spu_settle_endx(keyon_spu *spu);

/* The state after reset, in zeroed memory. */
void spu_init_chip(struct chip *chip);

/* Takes over a checked state. */
void spu_replace_chip(keyon_spu *spu, const struct chip *chip);

/* The first frame of the window in which the chip itself may write to the block at `address`. */
uint32_t spu_next_write_to(keyon_spu *spu, uint32_t address);

/* For window.still_words. */
uint32_t spu_still_words(const struct chip *chip);

/* Makes spu->plan current. */
void spu_plan_reverb(keyon_spu *spu);

/* How many of the next frames, at most `frames`, pass before the mixer touches the IRQ address. */
uint32_t spu_frames_before_mixer_irq(const struct chip *chip, uint32_t frames);

static inline uint32_t least(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static inline uint32_t greatest(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static inline bool irq_is_armed(const struct chip *chip)
{
    return (chip->registers[SPUCNT] & SPUCNT_IRQ) && !chip->irq;
}

static inline void raise_irq(struct chip *chip)
{
    chip->irq = true;
    chip->irq_edges++;
}

static inline bool is_modulated(const struct chip *chip, unsigned index)
{
    return index > 0 && index < VOICES && (voice_bits(chip->registers, PMON) >> index & 1);
}

static inline bool queue_is_full(const struct write_queue *queue, const struct voice *voice)
{
    return (uint8_t)(queue->end + 1) == voice->next_write;
}

static inline uint32_t ended_voices(const struct chip *chip)
{
    uint32_t bits = 0;
    for (unsigned index = 0; index < VOICES; index++)
        bits |= (uint32_t)chip->sources.voices[index].ended << index;
    return bits;
}

static inline void write_voice(struct voice *voice, unsigned name, uint16_t value)
{
    if (name < VOICE_ENVX) {
        voice->registers[name] = value;
    } else if (name == VOICE_ENVX) {
        voice->envelope.level = (int16_t)value;
    } else if (name == VOICE_LOOP) {
        voice->loop = word_address(value);
        voice->loop_locked = true;
    } else {
        voice->volume[name - VOICE_LEVEL].level = (int16_t)value;
    }
}

#endif
