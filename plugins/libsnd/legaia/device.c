/* The legaia device: its life, its frame, and what can be observed of it. */
#include <stdlib.h>

#include "../plugin/parts.h"
#include "director.h"

enum { STUDIO_C = 4, REVERB_DEPTH = 50, FIELD_MODE = 3, FIELD_STEP = 2, MAX_OPTION_VSYNCS = 3600 };
enum { OPTION_MONO, OPTION_STRAY_STORE, OPTION_READ, OPTION_SEEK };

static const keyon_option options[] = {
    { "mono", "off", "off|on", "The game's Monaural option, at the start." },
    { "stray_store", "on", "on|off",
      "Whether a tone that gets no voice zeroes the staged ADSR2 of voice 0, as is reported of the "
      "game's library." },
    { "read_vsyncs", "54", NULL, "How long the drive takes to read a track." },
    { "seek_vsyncs", "0", NULL, "How long the drive takes to reach an XA line." },
    { 0 },
};

void director_emit(const struct director *director, enum director_event kind, int64_t first,
                   int64_t second)
{
    const keyon_event event = { director->now, kind, -1, { first, second } };
    if (director->wiring.listener.event)
        director->wiring.listener.event(director->wiring.listener.context, &event);
}

void director_warn(const struct director *director, const char *format, ...)
{
    keyon_error warning;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning.text, sizeof warning.text, format, arguments);
    va_end(arguments);
    director->wiring.host->warn(director->wiring.host, warning.text);
}

/* Keeps the entries, the tables and the player's settings. */
void director_boot(struct director *director)
{
    line_stop(director);
    director->next_frame = director->now;
    director->script_size = 0;
    director->music = (struct music){ .id = NO_TRACK,
                                      .requested = NONE,
                                      .loaded = NONE,
                                      .read = NONE,
                                      .track = NONE,
                                      .battle_track = NONE };
    const uint8_t level = director->levels.configured;
    director->levels = (struct levels){ level, level, level, .duck_percent = 100 };
    for (int index = 0; index < RING_CUES; index++)
        cue_push(director, NONE);

    const keyon_libsnd_link *lib = director->lib;
    keyon_libsnd *snd = director->snd;
    lib->restart(snd, KEYON_LIBSND_4_1);
    lib->set_stray_store(snd, director->wiring.stray_store);
    lib->SsUtSetReverbType(snd, STUDIO_C);
    lib->SsUtReverbOn(snd);
    lib->SsUtSetReverbDepth(snd, REVERB_DEPTH, REVERB_DEPTH);
    lib->SsSetSerialAttr(snd, 0, 0, 1);
    if (director->mono)
        lib->SsSetMono(snd);
    /* Stopping the timer first puts a tick on every vsync from now. */
    lib->SsSetTickMode(director->wiring.driver.device, KEYON_SS_NOTICK);
    lib->SsSetTickMode(director->wiring.driver.device, 60);
    lib->SsStart(director->wiring.driver.device);
}

void director_free_data(struct director *director)
{
    for (int number = 0; number < ENTRIES; number++)
        free(director->entries[number].memory);
    free(director->line.sectors);
}

static void reset(keyon_device *device)
{
    struct director *director = director_of(device);
    director_free_data(director);
    *director = (struct director){
        .wiring = director->wiring,
        .lib = director->lib,
        .snd = director->snd,
        .mono = director->wiring.mono,
        .step = FIELD_STEP,
        .levels.configured = BOOT_LEVEL,
        .cues = { .level = BOOT_EFFECTS_LEVEL, .game_mode = FIELD_MODE, .newest = RING_CUES - 1 },
        .victory.seed = 1,
    };
    director_boot(director);
}

static bool parse_vsyncs(const char *const *values, int option, int32_t *vsyncs, keyon_error *error)
{
    char *end;
    const long value = strtol(values[option], &end, 10);
    *vsyncs = (int32_t)value;
    return (end != values[option] && !*end && value >= 0 && value <= MAX_OPTION_VSYNCS) ||
           keyon_fail(error, "%s is \"%s\"; it takes a whole number from 0 to %d",
                      options[option].name, values[option], MAX_OPTION_VSYNCS);
}

static keyon_device *create(const keyon_host *host, const char *const *values, keyon_error *error)
{
    struct wiring wiring = {
        .host = host,
        .driver = host->link(host, "libsnd", KEYON_EXT_LIBSND),
        .length = host->link(host, "libsnd", KEYON_EXT_TRACK),
        .cd = host->link(host, "psx_spu", KEYON_EXT_INPUT),
        .mono = strcmp(values[OPTION_MONO], "on") == 0,
        .stray_store = strcmp(values[OPTION_STRAY_STORE], "on") == 0,
    };
    if (!parse_vsyncs(values, OPTION_READ, &wiring.read_vsyncs, error) ||
        !parse_vsyncs(values, OPTION_SEEK, &wiring.seek_vsyncs, error))
        return NULL;
    struct director *director = calloc(1, sizeof *director);
    if (!director) {
        keyon_fail(error, "out of memory");
        return NULL;
    }
    director->wiring = wiring;
    director->lib = wiring.driver.table;
    director->snd = director->lib->sequencer(wiring.driver.device);
    reset((keyon_device *)director);
    return (keyon_device *)director;
}

static void destroy(keyon_device *device)
{
    director_free_data(director_of(device));
    free(device);
}

static keyon_format format(const keyon_device *device)
{
    (void)device;
    return (keyon_format){ .clock_hz = 60 * VSYNC_FRAMES };
}

static keyon_time next_frame(const keyon_device *device)
{
    return director_of(device)->next_frame;
}

/* A frame follows the tick of its first vsync. */
static void advance(keyon_device *device, keyon_time now)
{
    struct director *director = director_of(device);
    while (director->next_frame <= now) {
        director->now = director->next_frame;
        music_begin_frame(director);
        music_poll(director);
        script_run(director);
        music_move_level(director);
        cues_play(director);
        line_run(director);
        director->next_frame += director->step * VSYNC_FRAMES;
    }
    director->now = now;
}

static keyon_length length(keyon_device *device, keyon_time limit)
{
    const keyon_link link = director_of(device)->wiring.length;
    return ((const keyon_track *)link.table)->length(link.device, limit);
}

static const keyon_probe probe_names[] = {
    { "id", "The track id that was last asked for." },
    { "requested", "The entry that it stands for, or -1." },
    { "loaded", "The entry that the poller takes to be loaded, or -1." },
    { "stage", "The poller's next stage, 0 to 6." },
    { "settle", "The vsyncs left on the settle counter." },
    { "flags", "The flag word." },
    { "track", "The sequencer's slot for the field music, or -1." },
    { "battle_track", "The same for the battle music." },
    { "battle_set", "The battle sound set, or -1 to keep the field music." },
    { "level", "The configured audio level." },
    { "live_level", "The level that the next frame applies." },
    { "step", "The vsyncs in a frame." },
    { "script_left", "The bytes of script that have not run." },
    { "loading_scene", "1 until a scene's music is in place." },
    { "line", "0 with no XA line, 1 while seeking, 2 while it plays." },
    { 0 },
};

static int64_t read_probe(keyon_device *device, int32_t voice, uint32_t probe)
{
    (void)voice;
    const struct director *d = director_of(device);
    const struct music *m = &d->music;
    const int32_t values[KEYON_COUNT(probe_names) - 1] = {
        m->id,          m->requested,
        m->loaded,      m->stage,
        m->settle,      m->flags,
        m->track,       m->battle_track,
        m->battle_set,  d->levels.configured,
        d->levels.live, d->step,
        d->script_size, m->scene_phase != SCENE_LOADED,
        d->line.phase,
    };
    return values[probe];
}

static const keyon_event_kind event_kinds[] = {
    [EVENT_STAGE] = { "stage", { "stage" }, "The poller has passed a stage." },
    [EVENT_START] = { "start", { "slot" }, "A track starts from its first event." },
    [EVENT_STOP] = { "stop", { "slot" }, "A track is stopped." },
    [EVENT_LEVEL] = { "level", { "level", "volume" }, "A new live level reaches the tracks." },
    [EVENT_CUE] = { "cue", { "id", "voice" }, "A cue keys a voice." },
    [EVENT_LINE] = { "line", { "volume" }, "An XA line starts, or with volume 0 ends." },
    { 0 },
};

static void listen(keyon_device *device, keyon_listener listener)
{
    director_of(device)->wiring.listener = listener;
}

static const void *extension(const keyon_device *device, const char *name)
{
    static const keyon_timer timer = { next_frame, advance };
    static const keyon_track track = { length };
    static const keyon_probes probes = { 0, NULL, probe_names, read_probe };
    static const keyon_events events = { event_kinds, listen };
    static const struct extension extensions[] = {
        { KEYON_EXT_TIMER, &timer },         { KEYON_EXT_TRACK, &track },
        { KEYON_EXT_PROBES, &probes },       { KEYON_EXT_EVENTS, &events },
        { KEYON_EXT_STATE, &legaia_saving }, { 0 },
    };
    (void)device;
    return find_extension(extensions, name);
}

static const keyon_need needs[] = {
    { "libsnd", KEYON_EXT_LIBSND },
    { "libsnd", KEYON_EXT_TRACK },
    { "psx_spu", NULL },
    { 0 },
};

const keyon_class legaia_class = {
    .name = "legaia",
    .provides = "legaia",
    .doc = "The music director of Legend of Legaia. It restarts libsnd with the game's settings.",
    .options = options,
    .needs = needs,
    .methods = legaia_methods,
    .create = create,
    .destroy = destroy,
    .reset = reset,
    .format = format,
    .extension = extension,
};
