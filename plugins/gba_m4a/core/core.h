/* The core's state, and what its parts offer each other. */
#ifndef GBA_M4A_CORE_H
#define GBA_M4A_CORE_H

#include <string.h>

#include "kernels.h"
#include "support/bytes.h"

/* The driver has 16 MEMACC bytes. Here there is one for every index that a score can name. */
enum { NO_SONG = -1, MEMACC_BYTES = 256 };

/* Where the structures go that a game would place itself. */
enum {
    BOOT_PSG_CHANNELS = GBA_M4A_BOOT_WORK,
    BOOT_MEMACC = BOOT_PSG_CHANNELS + PSG_CHANNELS * sizeof(struct channel),
    BOOT_PLAYERS = BOOT_MEMACC + MEMACC_BYTES,
    BOOT_TRACKS = BOOT_PLAYERS + GBA_M4A_MAX_PLAYERS * sizeof(struct player),
};

/* For messages: a song's number if it has one, else its header. */
struct song_name {
    int32_t number;
    uint32_t header;
};

/* What the guest's own structures do not keep about a note. */
struct note {
    struct song_name song;
    uint8_t stem;
};

/* All that a saved state holds, but for the output's filters. */
struct console {
    _Alignas(uint32_t) uint8_t ewram[GBA_M4A_EWRAM_BYTES];
    _Alignas(uint32_t) uint8_t iwram[GBA_M4A_IWRAM_BYTES];
    struct hardware hardware;

    keyon_time now;
    keyon_time next_vblank; /* the first whose calls have not been made */
    uint64_t frames;        /* of output, made or skipped */
    bool heard;             /* whether the latest of them were made */
    gba_m4a_faults faults;

    uint8_t variant;
    uint32_t song_table, song_count;
    uint8_t player_count, last_started;
    uint32_t players[GBA_M4A_MAX_PLAYERS];
    int32_t song_numbers[GBA_M4A_MAX_PLAYERS];
    struct note notes[GBA_M4A_VOICES];
};

struct flaw {
    const char *what;
    uint32_t address;
};

enum { MAX_FLAWS = 32, MAX_ALIKE_FLAWS = 4 };

struct hifi;

struct gba_m4a {
    gba_m4a_config config;
    const struct m4a_kernels *kernels;
    gba_m4a_image image;
    uint32_t image_sum; /* 0 until a state needs it */

    keyon_listener listener;
    keyon_sink mixer_tap;
    uint32_t muted, tapped; /* stems */
    struct stem *stems[GBA_M4A_STEMS];

    /* Found anew by m4a_find_area at the start of each call. */
    struct sound_area *area;
    struct channel *psg_channels; /* null if there are none */
    uint32_t area_address, psg_address;

    /* Reported since a song was last started. */
    struct flaw flaws[MAX_FLAWS];
    unsigned flaw_count;

    bool ripples_ready;
    struct ripple_table ripples;
    struct hifi *hifi;

    struct console console;
    struct lane mix;
};

static inline bool is_variant(const gba_m4a *core, gba_m4a_variant variant)
{
    return core->console.variant == variant;
}

static inline bool is_psg(unsigned voice)
{
    return voice >= GBA_M4A_SAMPLE_VOICES;
}

static inline struct channel *channel_of(const gba_m4a *core, unsigned voice)
{
    if (is_psg(voice))
        return &core->psg_channels[voice - GBA_M4A_SAMPLE_VOICES];
    return &core->area->channels[voice];
}

static inline void emit(gba_m4a *core, gba_m4a_event kind, int32_t voice, int64_t a, int64_t b,
                        int64_t c, int64_t d)
{
    if (core->listener.event) {
        const keyon_event event = { core->console.now, kind, voice, { a, b, c, d } };
        core->listener.event(core->listener.context, &event);
    }
}

static inline void emit_voice(gba_m4a *core, gba_m4a_event kind, unsigned voice)
{
    emit(core, kind, (int32_t)voice, 0, 0, 0, 0);
}

static inline uint64_t frames_ended_by(keyon_time time, uint32_t rate_hz)
{
    return time / GBA_M4A_CLOCK_HZ * rate_hz + time % GBA_M4A_CLOCK_HZ * rate_hz / GBA_M4A_CLOCK_HZ;
}

/* ---- bus.c ---- */

/* The bytes from `address` to the end of the image or of the RAM in which it lies; none if it is
 * unmapped. */
static inline keyon_bytes image_from(gba_m4a_image image, uint32_t address)
{
    const uint32_t at = address - image.address;
    if (at >= image.bytes.size)
        return (keyon_bytes){ 0 };
    return (keyon_bytes){ image.bytes.data + at, image.bytes.size - at };
}

keyon_bytes m4a_ram_from(const gba_m4a *core, uint32_t address);

static inline keyon_bytes memory_from(const gba_m4a *core, uint32_t address)
{
    const keyon_bytes bytes = image_from(core->image, address);
    return bytes.size ? bytes : m4a_ram_from(core, address);
}

/* Copies `size` bytes, with zeros for those that are lacking. False if all are. */
static inline bool copy_padded(void *out, keyon_bytes bytes, size_t size)
{
    if (bytes.size >= size) {
        memcpy(out, bytes.data, size);
        return true;
    }
    memset(out, 0, size);
    if (bytes.size > 0)
        memcpy(out, bytes.data, bytes.size);
    return bytes.size > 0;
}

static inline bool read_memory(const gba_m4a *core, uint32_t address, void *out, size_t size)
{
    return copy_padded(out, memory_from(core, address), size);
}

/* A structure in RAM, or null if it is not aligned or not all there. */
void *m4a_structure(gba_m4a *core, uint32_t address, uint32_t size);

static inline void write_io(gba_m4a *core, unsigned offset, uint32_t value, unsigned size)
{
    gba_m4a_write(core, GBA_M4A_IO + offset, value, size);
}

/* ---- device.c ---- */

void m4a_clear_stems(gba_m4a *core);

KEYON_PRINTF(2, 3) void m4a_warn(const gba_m4a *core, const char *format, ...);

/* Warns of malformed data, but not twice and not without end. `what` must be a literal. */
void m4a_flaw(gba_m4a *core, struct song_name song, const char *what, uint32_t address);

/* ---- scan.c ---- */

/* False, with the reason, for what no console could hold. */
bool m4a_check_image(gba_m4a_image image, keyon_error *error);
bool m4a_check_layout(const gba_m4a_layout *layout, keyon_error *error);

/* ---- driver.c ---- */

/* Whether there is a SoundArea. Every call into the driver starts with this. */
bool m4a_find_area(gba_m4a *core);
void m4a_set_mode(gba_m4a *core, uint32_t word, gba_m4a_cpu *cpu);
void m4a_vsync(gba_m4a *core, gba_m4a_cpu *cpu);
void m4a_main(gba_m4a *core);

/* ---- psg_driver.c ---- */

void m4a_silence_psg(gba_m4a *core, unsigned channel);
void m4a_update_psg(gba_m4a *core);

/* ---- mixer.c ---- */

void m4a_mix(gba_m4a *core);

/* ---- output.c ---- */

/* Runs the hardware up to `time`. With raw output, `out` is where the chunk's frames go. */
void m4a_run_hardware(gba_m4a *core, keyon_time time, void *out);

/* Ends a chunk of `frames` frames, which the hardware has been run through. */
void m4a_finish_chunk(gba_m4a *core, void *out, uint32_t frames);

/* Forgets what the filters hold. */
void m4a_clear_lane(const gba_m4a *core, struct lane *lane);

/* The pair of levels that one unit of a FIFO's sample makes. */
uint32_t m4a_fifo_weight(const uint8_t *io, unsigned side);

/* A low-pass filter's response `x` samples from its centre, under a window `reach` samples to
 * each side. `cutoff` is in cycles a sample. */
double m4a_windowed_sinc(double x, double cutoff, double reach);

#endif
