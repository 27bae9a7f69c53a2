/* The device's extensions. */
#include <string.h>

#include "device.h"
#include "support/bytes.h"

/* ---- Bus and memory ---- */

static uint16_t read16(keyon_device *device, uint32_t address)
{
    const uint8_t *ram = gba_m4a_ram(device->core, address, 2);
    if (ram)
        return load_le16(ram);
    return (uint16_t)(gba_m4a_read(device->core, address) | gba_m4a_read(device->core, address + 1)
                                                                << 8);
}

static void write16(keyon_device *device, uint32_t address, uint16_t value)
{
    uint8_t *ram = gba_m4a_ram(device->core, address, 2);
    if (ram)
        store_le16(ram, value);
    else
        gba_m4a_write(device->core, address, value, 2);
}

enum { SOUND_AREA, IWRAM, EWRAM };

static const keyon_region regions[] = {
    [SOUND_AREA] = { "SoundArea", GBA_M4A_AREA_BYTES },
    [IWRAM] = { "iwram", GBA_M4A_IWRAM_BYTES },
    [EWRAM] = { "ewram", GBA_M4A_EWRAM_BYTES },
    { NULL },
};

/* Null while there is no SoundArea. */
static uint8_t *region_start(const keyon_device *device, uint32_t region)
{
    const uint32_t addresses[] = {
        [SOUND_AREA] = load_le32(gba_m4a_ram(device->core, GBA_M4A_AREA_POINTER, 4)),
        [IWRAM] = GBA_M4A_IWRAM,
        [EWRAM] = GBA_M4A_EWRAM,
    };
    return gba_m4a_ram(device->core, addresses[region], regions[region].size);
}

static void peek(keyon_device *device, uint32_t region, uint32_t at, uint8_t *out, size_t size)
{
    const uint8_t *start = region_start(device, region);
    if (start)
        memcpy(out, start + at, size);
    else
        memset(out, 0, size);
}

static void poke(keyon_device *device, uint32_t region, uint32_t at, const uint8_t *in, size_t size)
{
    uint8_t *start = region_start(device, region);
    if (start)
        memcpy(start + at, in, size);
    else
        device->host->warn(device->host,
                           "there is no SoundArea to write to; call SoundDriverInit first");
}

/* ---- Time ---- */

static keyon_time never(const keyon_device *device)
{
    (void)device;
    return KEYON_NEVER;
}

static void advance(keyon_device *device, keyon_time now)
{
    gba_m4a_advance(device->core, now);
}

static void skip(keyon_device *device, uint32_t frames)
{
    gba_m4a_render(device->core, NULL, frames);
}

/* ---- Observing ---- */

static const keyon_probe voice_probes[] = {
    [GBA_M4A_VOICE_ACTIVE] = { "active",
                               "1 while it has a note. Voices 12 to 15 are the PSG channels." },
    [GBA_M4A_VOICE_STATUS] = { "status", "The channel's status byte." },
    [GBA_M4A_VOICE_TYPE] = { "type", "The type byte of the note's instrument." },
    [GBA_M4A_VOICE_KEY] = { "key", "The key in the score." },
    [GBA_M4A_VOICE_PRIORITY] = { "priority", "The song's priority plus the track's." },
    [GBA_M4A_VOICE_ENVELOPE] = { "envelope", "0 to 255 for a sample, 0 to 15 for the PSG." },
    [GBA_M4A_VOICE_LEFT] = { "left", "The left volume, 0 to 255." },
    [GBA_M4A_VOICE_RIGHT] = { "right", "The right volume, 0 to 255." },
    [GBA_M4A_VOICE_LEVEL] = { "level", "The louder side's peak, 0 to 32767, for a meter." },
    [GBA_M4A_VOICE_FREQUENCY] = { "frequency", "Samples a second, or the PSG's register value." },
    [GBA_M4A_VOICE_ADDRESS] = { "address", "The read pointer, or the wave that is loaded." },
    [GBA_M4A_VOICE_STEM] = { "track", "The track that played the note, from 0." },
    { NULL },
};

static const keyon_probe driver_probes[] = {
    [GBA_M4A_PROBE_IDENT] = { "ident", "0x68736D53 while the driver is ready." },
    [GBA_M4A_PROBE_DMA_COUNTER] = { "pcmDmaCounter", "VSync calls until DMA is restarted." },
    [GBA_M4A_PROBE_DMA_PERIOD] = { "pcmDmaPeriod", "Frames in a mix ring." },
    [GBA_M4A_PROBE_FRAME_SAMPLES] = { "pcmSamplesPerVBlank", "Samples that one Main mixes." },
    [GBA_M4A_PROBE_REVERB] = { "reverb", "0 to 127." },
    [GBA_M4A_PROBE_DMA1_SOURCE] = { "dma1_source", "Where DMA 1 will read next." },
    [GBA_M4A_PROBE_DMA2_SOURCE] = { "dma2_source", "Where DMA 2 will read next." },
    [GBA_M4A_PROBE_FIFO_A_BYTES] = { "fifo_a", "Bytes that wait in FIFO A." },
    [GBA_M4A_PROBE_FIFO_B_BYTES] = { "fifo_b", "Bytes that wait in FIFO B." },
    { NULL },
};

static int64_t read_probe(keyon_device *device, int32_t voice, uint32_t probe)
{
    return voice < 0
               ? gba_m4a_probe_driver(device->core, (gba_m4a_driver_probe)probe)
               : gba_m4a_probe_voice(device->core, (uint32_t)voice, (gba_m4a_voice_probe)probe);
}

static const keyon_event_kind event_kinds[] = {
    [GBA_M4A_EVENT_WRITE] = { "write",
                              { "address", "value", "size" },
                              "A register is written; `size` is in bytes." },
    [GBA_M4A_EVENT_VSYNC] = { "vsync",
                              { "pcmDmaCounter", "restarted", "cycles" },
                              "SoundDriverVSync has passed its identity check." },
    [GBA_M4A_EVENT_KEY_ON] = { "key_on",
                               { "key", "velocity", "track", "player" },
                               "A note takes a voice, perhaps from another.",
                               KEYON_BEGINS },
    [GBA_M4A_EVENT_KEY_OFF] = { "key_off", { NULL }, "A note's release begins." },
    [GBA_M4A_EVENT_END] = { "stop", { NULL }, "A voice is free again.", KEYON_STOPS },
    [GBA_M4A_EVENT_DROP] = { "drop",
                             { "key", "velocity", "track", "player" },
                             "A note finds no voice.",
                             KEYON_REFUSAL },
    [GBA_M4A_EVENT_SONG_END] = { "song_end",
                                 { "player" },
                                 "A player has no track left, or has faded out." },
    { NULL },
};

static const keyon_probe voice_names[GBA_M4A_VOICES + 1] = {
    { "sample 0" }, { "sample 1" }, { "sample 2" },  { "sample 3" },
    { "sample 4" }, { "sample 5" }, { "sample 6" },  { "sample 7" },
    { "sample 8" }, { "sample 9" }, { "sample 10" }, { "sample 11" },
    { "square 1" }, { "square 2" }, { "wave" },      { "noise" },
};

static void listen_to(keyon_device *device, keyon_listener listener)
{
    gba_m4a_listen(device->core, listener);
}

static const keyon_probe tap_names[] = {
    { "mixer", "The 8-bit samples that each SoundDriverMain mixes, at the driver's rate. They lack "
               "the PSG." },
    { NULL },
};

static keyon_format tap_format(const keyon_device *device, uint32_t tap)
{
    enum { DEFAULT_SAMPLES = 224 };
    (void)tap;
    const int64_t samples = gba_m4a_probe_driver(device->core, GBA_M4A_PROBE_FRAME_SAMPLES);
    return (keyon_format){ GBA_M4A_CLOCK_HZ, GBA_M4A_FRAME_CYCLES,
                           samples ? (uint32_t)samples : DEFAULT_SAMPLES, KEYON_S16 };
}

static void attach_tap(keyon_device *device, uint32_t tap, keyon_sink sink)
{
    (void)tap;
    gba_m4a_tap_mixer(device->core, sink);
}

#define TRACK(number)                                                                              \
    {                                                                                              \
        "track" #number, "The notes of track " #number " of every player."                         \
    }

static const keyon_probe stem_names[GBA_M4A_STEMS + 1] = {
    TRACK(0),
    TRACK(1),
    TRACK(2),
    TRACK(3),
    TRACK(4),
    TRACK(5),
    TRACK(6),
    TRACK(7),
    TRACK(8),
    TRACK(9),
    TRACK(10),
    TRACK(11),
    TRACK(12),
    TRACK(13),
    TRACK(14),
    TRACK(15),
    { "reverb", "The echo of all that is not muted." },
};

static void attach_stem(keyon_device *device, uint32_t stem, keyon_sink sink)
{
    if (!gba_m4a_tap_stem(device->core, stem, sink))
        device->host->warn(device->host, "out of memory for a stem");
}

static void mute(keyon_device *device, uint64_t stems)
{
    gba_m4a_mute(device->core, (uint32_t)stems);
}

/* ---- Tracks and state ---- */

static keyon_length length(keyon_device *device, keyon_time limit)
{
    static const keyon_ending endings[] = {
        [GBA_M4A_ENDS] = KEYON_ENDS,
        [GBA_M4A_LOOPS] = KEYON_LOOPS,
        [GBA_M4A_TOO_LONG] = KEYON_TOO_LONG,
    };
    const gba_m4a_length found = gba_m4a_measure(device->core, limit);
    return (keyon_length){
        endings[found.ending], found.intro_ticks, found.loop_ticks, found.intro, found.loop,
        found.notes,           found.stems
    };
}

static size_t save(keyon_device *device, uint8_t *out, size_t capacity)
{
    return gba_m4a_save(device->core, out, capacity);
}

static bool load(keyon_device *device, keyon_bytes state, keyon_error *error)
{
    return gba_m4a_load(device->core, state, error);
}

const void *m4a_extension(const keyon_device *device, const char *name)
{
    static const keyon_bus bus = { read16, write16 };
    static const keyon_memory memory = { regions, peek, poke };
    static const keyon_timer timer = { never, advance };
    static const keyon_skip skipping = { skip };
    static const keyon_probes probes = { GBA_M4A_VOICES, voice_probes, driver_probes, read_probe };
    static const keyon_events events = { event_kinds, listen_to, voice_names };
    static const keyon_taps taps = { tap_names, tap_format, attach_tap };
    static const keyon_stems stems = { stem_names, attach_stem, mute };
    static const keyon_track track = { length };
    static const keyon_saving saving = { save, load };
    static const struct {
        const char *name;
        const void *table;
    } tables[] = {
        { KEYON_EXT_BUS, &bus },       { KEYON_EXT_MEMORY, &memory }, { KEYON_EXT_TIMER, &timer },
        { KEYON_EXT_SKIP, &skipping }, { KEYON_EXT_PROBES, &probes }, { KEYON_EXT_EVENTS, &events },
        { KEYON_EXT_TAPS, &taps },     { KEYON_EXT_STEMS, &stems },   { KEYON_EXT_TRACK, &track },
        { KEYON_EXT_STATE, &saving },
    };
    (void)device;
    for (size_t i = 0; i < KEYON_COUNT(tables); i++) {
        if (strcmp(name, tables[i].name) == 0)
            return tables[i].table;
    }
    return NULL;
}
