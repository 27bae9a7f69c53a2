/* The PlayStation's sound chip: 24 ADPCM voices, a CD input, a reverb and 512 KiB of RAM.
 *
 * The chip makes one stereo frame for every 768 CPU cycles. Its present moment is the end of the
 * last frame rendered, and every access acts there. So an emulator renders keyon_spu_frames_due()
 * frames before each access, and again at keyon_spu_next_irq(). See example.c.
 *
 * The output does not depend on how frames are split into calls. Only keyon_spu_create() and the
 * two loaders allocate. One thread at a time may use a chip. */
#ifndef KEYON_PSX_SPU_H
#define KEYON_PSX_SPU_H

#include "keyon/base.h"

KEYON_BEGIN_C

enum {
    KEYON_SPU_CLOCK_HZ = 33868800,
    KEYON_SPU_FRAME_CYCLES = 768,
    KEYON_SPU_VOICES = 24,
    KEYON_SPU_RAM_BYTES = 0x80000,
    KEYON_SPU_BASE = 0x1f801c00, /* the bus address of the first register */
};

typedef struct keyon_spu keyon_spu;

typedef enum keyon_spu_model {
    KEYON_SPU_CONSOLE,  /* matches voice captures from real consoles */
    KEYON_SPU_MEDNAFEN, /* matches Mednafen 1.32.1, before its 3/4 output scaling */
} keyon_spu_model;

typedef struct keyon_spu_options {
    keyon_spu_model model;
    bool baseline_kernels; /* leaves AVX2 unused; the output is the same */
} keyon_spu_options;

/* Null options are the defaults, which are all zero. Returns null if memory runs out. */
KEYON_EXPORT keyon_spu *keyon_spu_create(const keyon_spu_options *options);
KEYON_EXPORT void keyon_spu_destroy(keyon_spu *spu);

/* Clears the registers, the RAM and the time. The listener, the sinks and the muting stay. */
KEYON_EXPORT void keyon_spu_reset(keyon_spu *spu);

/* ---- Time and sound ---- */

/* Makes `frames` frames. `cd` holds as many frames for the CD input, or is null for silence. */
KEYON_EXPORT void keyon_spu_render(keyon_spu *spu, const keyon_frame *cd, keyon_frame *out,
                                   size_t frames);

/* The end of the last frame rendered. */
KEYON_EXPORT keyon_time keyon_spu_time(const keyon_spu *spu);

/* How many frames end at or before `time` and have not been rendered. */
KEYON_EXPORT uint64_t keyon_spu_frames_due(const keyon_spu *spu, keyon_time time);

/* ---- The bus ---- */

/* `address` is a bus address in any segment. An unmapped one reads FFFF and ignores writes. */
KEYON_EXPORT uint16_t keyon_spu_read(keyon_spu *spu, uint32_t address);
KEYON_EXPORT void keyon_spu_write(keyon_spu *spu, uint32_t address, uint16_t value);

/* Queues a write to one voice's register, to act after the frames that end at or before `time`.
 * Times must not fall. This keeps renders long, and so fast, across frequent writes. Returns false
 * for any other register or a full queue: then render up to `time` and use keyon_spu_write(). */
KEYON_EXPORT bool keyon_spu_write_at(keyon_spu *spu, keyon_time time, uint32_t address,
                                     uint16_t value);

/* DMA channel 4, at the transfer address. `size` counts bytes; an odd last byte is ignored. */
KEYON_EXPORT void keyon_spu_dma_write(keyon_spu *spu, const uint8_t *data, size_t size);
KEYON_EXPORT void keyon_spu_dma_read(keyon_spu *spu, uint8_t *data, size_t size);

/* RAM by byte address, with no side effects. False, and no access, if the range leaves the RAM. */
KEYON_EXPORT bool keyon_spu_peek(const keyon_spu *spu, uint32_t at, uint8_t *out, size_t size);
KEYON_EXPORT bool keyon_spu_poke(keyon_spu *spu, uint32_t at, const uint8_t *in, size_t size);

/* ---- The interrupt ---- */

KEYON_EXPORT bool keyon_spu_irq(const keyon_spu *spu);

/* Rising edges of the line since reset. */
KEYON_EXPORT uint64_t keyon_spu_irq_edges(const keyon_spu *spu);

/* The line cannot rise before this time unless the chip is accessed. It is the exact time of a
 * rise in the next 1024 frames, unless a voice plays from capture or reverb RAM. KEYON_NEVER
 * while the interrupt is disabled or the line is high. */
KEYON_EXPORT keyon_time keyon_spu_next_irq(keyon_spu *spu);

/* ---- Observing ---- */

typedef enum keyon_spu_phase {
    KEYON_SPU_ATTACK,
    KEYON_SPU_DECAY,
    KEYON_SPU_SUSTAIN,
    KEYON_SPU_RELEASE,
} keyon_spu_phase;

/* Addresses count bytes. Pairs are left, then right. */
typedef struct keyon_spu_voice_view {
    int32_t envelope, phase, envelope_divider;
    int32_t address, start, loop, loop_locked, header;
    int32_t pitch, fraction, queued, history[2];
    int32_t adsr1, adsr2;
    int32_t volume_control[2], volume[2], sweep_divider[2];
    int32_t key_delay, sounding, ended, noise, modulated, reverb, stem;
} keyon_spu_voice_view;

typedef struct keyon_spu_view {
    int32_t control, status, endx, irq, irq_address, transfer_address, capture_cursor;
    int32_t noise, reverb_base, reverb_cursor;
    int32_t main_control[2], main_volume[2], reverb_volume[2], cd_volume[2];
} keyon_spu_view;

/* These change nothing that a guest can see. `voice` is below KEYON_SPU_VOICES. */
KEYON_EXPORT keyon_spu_voice_view keyon_spu_view_voice(keyon_spu *spu, unsigned voice);
KEYON_EXPORT keyon_spu_view keyon_spu_view_chip(keyon_spu *spu);

/* An event's unit is the voice, and its time is the start of the frame in which it happens. */
typedef enum keyon_spu_event {
    KEYON_SPU_KEY_ON,   /* start address, pitch, left and right volume registers */
    KEYON_SPU_KEY_OFF,  /* envelope level */
    KEYON_SPU_LOOP_END, /* the address at which a sounding voice goes on */
    KEYON_SPU_STOP,     /* a keyon_spu_stop: why the note is over */
} keyon_spu_event;

typedef enum keyon_spu_stop {
    KEYON_SPU_RELEASED,
    KEYON_SPU_SAMPLE_ENDED,
    KEYON_SPU_DISABLED,
} keyon_spu_stop;

/* Replaces the listener. One with a null callback ends the stream. */
KEYON_EXPORT void keyon_spu_listen(keyon_spu *spu, keyon_listener listener);

/* Stems 0 to 23 hold dry voices: each its own at first. */
enum { KEYON_SPU_STEM_REVERB = KEYON_SPU_VOICES, KEYON_SPU_STEM_CD, KEYON_SPU_STEMS };

/* Replaces a stem's sink, which gets keyon_frame values. A null callback detaches it. */
KEYON_EXPORT void keyon_spu_attach_stem(keyon_spu *spu, unsigned stem, keyon_sink sink);

/* Silences the stems whose bits are set, and their sends to the reverb. */
KEYON_EXPORT void keyon_spu_mute(keyon_spu *spu, uint32_t stems);

/* Puts a voice in one of the stems 0 to 23 from its next key-on. */
KEYON_EXPORT void keyon_spu_assign_stem(keyon_spu *spu, unsigned voice, unsigned stem);

/* ---- States ---- */

/* Returns the state's size, and writes it if that is at most `capacity`. */
KEYON_EXPORT size_t keyon_spu_save(keyon_spu *spu, uint8_t *out, size_t capacity);

/* Takes a state of the same model whole, or refuses it and changes nothing. */
KEYON_EXPORT bool keyon_spu_load(keyon_spu *spu, keyon_bytes state, keyon_error *error);

/* Likewise for the SPU in a Mednafen or Beetle PSX save state, already unpacked from gzip. The
 * chip keeps its own time and model. */
KEYON_EXPORT bool keyon_spu_load_mednafen(keyon_spu *spu, keyon_bytes state, keyon_error *error);

KEYON_END_C

#endif
