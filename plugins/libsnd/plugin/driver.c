#include "driver.h"

#include <stdlib.h>

#include "../core/registers.h"
#include "keyon/libsnd_link.h"
#include "parts.h"
#include "support/state.h"

/* In the order of Sony's reverb types. */
#define ROOMS "off|room|studio_a|studio_b|studio_c|hall|space|echo|delay|pipe"

enum { OPTION_PROFILE, OPTION_TEMPO, OPTION_REVERB, OPTION_REPAIR, OPTION_VIDEO };

static const keyon_option options[] = {
    { "profile", "4.7", "4.7|4.1", "The release of Sony's library to follow." },
    { "tempo", "library", "library|exact",
      "Whether a score plays at the library's rounding of its tempo, or as written." },
    { "reverb", "studio_c", ROOMS, "The room in which keyon render plays a score." },
    { "repair", "off", "off|on",
      "Whether to play on where the library falls silent or loses step. keyon render turns it "
      "on." },
    { "video", "ntsc", "ntsc|pal", "Whether tick modes 0 and 5 give 60 or 50 ticks a second." },
    { 0 },
};

static int room_number(const char *name)
{
    const size_t length = strlen(name);
    int number = 0;
    for (const char *at = ROOMS; *at; at += *at == '|', number++) {
        const size_t size = strcspn(at, "|");
        if (size == length && memcmp(at, name, size) == 0)
            return number;
        at += size;
    }
    return 0;
}

/* ---- What the core calls ---- */

static const keyon_bus *bus_of(const struct driver *driver)
{
    return driver->bus.table;
}

static uint16_t read16(void *context, uint32_t address)
{
    const struct driver *driver = context;
    return bus_of(driver)->read16(driver->bus.device, address);
}

static void write16(void *context, uint32_t address, uint16_t value)
{
    const struct driver *driver = context;
    bus_of(driver)->write16(driver->bus.device, address, value);
}

static void dma_write(void *context, const uint8_t *data, size_t size)
{
    const struct driver *driver = context;
    if (bus_of(driver)->dma_write) {
        bus_of(driver)->dma_write(driver->bus.device, data, size);
        return;
    }
    for (size_t at = 0; at < size; at += 2)
        write16(context, SPU_BUS_ADDRESS + REG_DATA, load_le16(data + at));
}

static void assign(void *context, uint32_t voice, uint32_t stem)
{
    const struct driver *driver = context;
    const keyon_stems *stems = driver->stems.table;
    if (stems && stems->assign)
        stems->assign(driver->stems.device, voice, stem);
}

static void warn(void *context, const char *text)
{
    const struct driver *driver = context;
    driver->host->warn(driver->host, text);
}

static void pass_event(void *context, const keyon_event *event)
{
    const struct driver *driver = context;
    keyon_event stamped = *event;
    stamped.time = driver->now;
    driver->listener.event(driver->listener.context, &stamped);
}

/* ---- The base table ---- */

static keyon_device *create(const keyon_host *host, const char *const *values, keyon_error *error)
{
    struct driver *driver = malloc(sizeof *driver);
    if (driver) {
        *driver = (struct driver){
            .host = host,
            .bus = host->link(host, "psx_spu", KEYON_EXT_BUS),
            .stems = host->link(host, "psx_spu", KEYON_EXT_STEMS),
            .profile =
                strcmp(values[OPTION_PROFILE], "4.1") == 0 ? KEYON_LIBSND_4_1 : KEYON_LIBSND_4_7,
            .room = room_number(values[OPTION_REVERB]),
        };
        driver->snd = keyon_libsnd_create(&(keyon_libsnd_config){
            .profile = driver->profile,
            .pal = strcmp(values[OPTION_VIDEO], "pal") == 0,
            .exact_tempo = strcmp(values[OPTION_TEMPO], "exact") == 0,
            .repair = strcmp(values[OPTION_REPAIR], "on") == 0,
            .context = driver,
            .read16 = read16,
            .write16 = write16,
            .dma_write = dma_write,
            .assign = assign,
            .warn = warn,
        });
        if (driver->snd)
            return (keyon_device *)driver;
    }
    free(driver);
    keyon_fail(error, "out of memory");
    return NULL;
}

static void destroy(keyon_device *device)
{
    keyon_libsnd_destroy(driver_of(device)->snd);
    free(device);
}

static void reset(keyon_device *device)
{
    struct driver *driver = driver_of(device);
    driver->now = 0;
    driver->timer = (struct tick_timer){ 0 };
    keyon_libsnd_restart(driver->snd, driver->profile);
}

static keyon_format format(const keyon_device *device)
{
    (void)device;
    return (keyon_format){ .clock_hz = SPU_RATE_HZ };
}

/* ---- The timer, and the length of a track ---- */

static keyon_time frames_in(const struct driver *driver, uint64_t ticks)
{
    return ticks * SPU_RATE_HZ / keyon_libsnd_rate(driver->snd);
}

static keyon_time next_tick(const keyon_device *device)
{
    const struct driver *driver = driver_of(device);
    const struct tick_timer *timer = &driver->timer;
    return timer->running ? timer->origin + frames_in(driver, timer->ticks) : KEYON_NEVER;
}

static void advance(keyon_device *device, keyon_time now)
{
    struct driver *driver = driver_of(device);
    for (keyon_time due; (due = next_tick(device)) <= now; driver->timer.ticks++) {
        driver->now = due;
        keyon_SsSeqCalledTbyT(driver->snd);
    }
    driver->now = now;
}

/* A running timer keeps its next tick, and goes on from there at the new rate. */
void driver_set_tick_mode(keyon_device *device, int mode)
{
    struct driver *driver = driver_of(device);
    const bool manual = mode & KEYON_SS_NOTICK;
    if (driver->timer.running && !manual)
        driver->timer = (struct tick_timer){ .running = true, .origin = next_tick(device) };
    else
        driver->timer = (struct tick_timer){ .manual = manual };
    keyon_SsSetTickMode(driver->snd, mode);
}

void driver_start(keyon_device *device)
{
    struct driver *driver = driver_of(device);
    if (!driver->timer.manual && !driver->timer.running)
        driver->timer = (struct tick_timer){ .running = true, .origin = driver->now };
}

static uint64_t reverb_stem(const struct driver *driver)
{
    const keyon_stems *stems = driver->stems.table;
    for (int stem = 0; stems && stem < 64 && stems->names[stem].name; stem++) {
        if (strcmp(stems->names[stem].name, "reverb") == 0)
            return (uint64_t)1 << stem;
    }
    return 0;
}

static keyon_length length(keyon_device *device, keyon_time limit)
{
    const struct driver *driver = driver_of(device);
    const uint64_t limit_ticks = limit / frames_in(driver, 1);
    const keyon_libsnd_length found = keyon_libsnd_measure(
        driver->snd, limit_ticks < INT32_MAX ? (uint32_t)limit_ticks : INT32_MAX);
    const keyon_time lead = driver->timer.running ? next_tick(device) - driver->now : 0;
    const keyon_ending ending = found.loop_ticks ? KEYON_LOOPS : KEYON_ENDS;
    return (keyon_length){
        .ending = found.known ? ending : KEYON_TOO_LONG,
        .intro_ticks = (uint64_t)found.intro_ticks + (lead > 0),
        .loop_ticks = found.loop_ticks,
        .intro = found.known ? lead + frames_in(driver, found.intro_ticks) : limit,
        .loop = frames_in(driver, found.loop_ticks),
        .notes = found.notes,
        .stems = found.channels ? found.channels | reverb_stem(driver) : 0,
    };
}

/* ---- Probes and events ---- */

static const keyon_probe voice_probes[] = {
    { "held", "1 from the key-on until the note ends or dies away." },
    { "slot", "The slot of the track that keyed it, or -1." },
    { "track", "That track's number in its slot." },
    { "channel", "The note's MIDI channel." },
    { "bank", "The note's bank." },
    { "program", "The note's program." },
    { "tone", "The tone of that program." },
    { "key", "The note's key." },
    { "velocity", "The note's velocity." },
    { "priority", "The priority with which it was allocated." },
    { "level", "The envelope level at the last flush." },
    { "age", "The number of allocations since its own." },
    { 0 },
};

static const keyon_probe device_probes[] = {
    { "rate", "Ticks in a second." },
    { "room", "The reverb type that the reverb option names." },
    { 0 },
};

static int64_t read_probe(keyon_device *device, int32_t voice, uint32_t probe)
{
    const struct driver *driver = driver_of(device);
    if (voice < 0)
        return probe == 0 ? (int)keyon_libsnd_rate(driver->snd) : driver->room;
    const keyon_libsnd_voice v = keyon_libsnd_get_voice(driver->snd, voice);
    const int values[KEYON_COUNT(voice_probes) - 1] = {
        v.held,     v.slot < KEYON_LIBSND_SLOTS ? v.slot : -1,
        v.track,    v.channel,
        v.bank,     v.program,
        v.tone,     v.key,
        v.velocity, v.priority,
        v.level,    v.age,
    };
    return values[probe];
}

static const keyon_event_kind event_kinds[] = {
    [KEYON_LIBSND_NOTE] = { "note",
                            { "slot", "track", "key", "velocity" },
                            "A score's note has found a tone; the unit is its channel. It is heard "
                            "from the next tick." },
    [KEYON_LIBSND_MARK] = { "mark", { "slot", "track", "value" }, "Sony's mark callback." },
    [KEYON_LIBSND_LOOP] = { "loop", { "slot", "track", "endless" }, "A track has jumped back." },
    [KEYON_LIBSND_END] = { "end", { "slot", "track" }, "A track has ended." },
    { 0 },
};

static void listen(keyon_device *device, keyon_listener listener)
{
    struct driver *driver = driver_of(device);
    driver->listener = listener;
    keyon_libsnd_listen(driver->snd,
                        (keyon_listener){ listener.event ? pass_event : NULL, driver });
}

/* ---- State: a section for the timer, then the core's ---- */

static void walk_timer(struct state *s, struct driver *driver)
{
    const uint64_t far = (uint64_t)1 << 46;
    state_begin(s, "libsnd timer", 1);
    STATE_FIELD(s, driver->now);
    STATE_FIELD(s, driver->timer.origin);
    STATE_FIELD(s, driver->timer.ticks);
    state_bool(s, &driver->timer.running);
    state_bool(s, &driver->timer.manual);
    state_require(s, driver->now < far && driver->timer.origin < far && driver->timer.ticks < far,
                  "time");
    state_end(s);
}

static size_t save(keyon_device *device, uint8_t *out, size_t capacity)
{
    struct driver *driver = driver_of(device);
    struct state s = state_saver(out, capacity);
    walk_timer(&s, driver);
    const size_t room = capacity > s.at ? capacity - s.at : 0;
    return s.at + keyon_libsnd_save(driver->snd, room ? out + s.at : NULL, room);
}

static bool load(keyon_device *device, keyon_bytes state, keyon_error *error)
{
    struct driver loaded = *driver_of(device);
    struct state s = state_loader(state, error);
    walk_timer(&s, &loaded);
    if (s.failed || !keyon_libsnd_load(
                        loaded.snd, (keyon_bytes){ state.data + s.at, state.size - s.at }, error))
        return false;
    /* No tick is ever left overdue, and none is far off. */
    const keyon_time due = next_tick((keyon_device *)&loaded);
    if (loaded.timer.running && (due < loaded.now || due > loaded.now + SPU_RATE_HZ))
        loaded.timer = (struct tick_timer){ .running = true, .origin = loaded.now };
    *driver_of(device) = loaded;
    return true;
}

/* ---- The link for games ---- */

static keyon_libsnd *sequencer(keyon_device *device)
{
    return driver_of(device)->snd;
}

static const keyon_libsnd_link link_table = {
    .sequencer = sequencer,
    .SsSetTickMode = driver_set_tick_mode,
    .SsStart = driver_start,
    .restart = keyon_libsnd_restart,
    .set_stray_store = keyon_libsnd_set_stray_store,
    .SsVabOpenHeadSticky = keyon_SsVabOpenHeadSticky,
    .SsVabTransBody = keyon_SsVabTransBody,
    .SsVabTransCompleted = keyon_SsVabTransCompleted,
    .SsVabClose = keyon_SsVabClose,
    .SsSeqOpen = keyon_SsSeqOpen,
    .SsSepClose = keyon_SsSepClose,
    .SsSepPlay = keyon_SsSepPlay,
    .SsSepStop = keyon_SsSepStop,
    .SsSepPause = keyon_SsSepPause,
    .SsSepSetVol = keyon_SsSepSetVol,
    .SsSepSetDecrescendo = keyon_SsSepSetDecrescendo,
    .SsUtKeyOnV = keyon_SsUtKeyOnV,
    .SsUtKeyOffV = keyon_SsUtKeyOffV,
    .SsUtSetVVol = keyon_SsUtSetVVol,
    .SsSetMono = keyon_SsSetMono,
    .SsSetStereo = keyon_SsSetStereo,
    .SsSetSerialVol = keyon_SsSetSerialVol,
    .SsSetSerialAttr = keyon_SsSetSerialAttr,
    .SsUtSetReverbType = keyon_SsUtSetReverbType,
    .SsUtReverbOn = keyon_SsUtReverbOn,
    .SsUtSetReverbDepth = keyon_SsUtSetReverbDepth,
};

static const void *extension(const keyon_device *device, const char *name)
{
    static const keyon_timer timer = { next_tick, advance };
    static const keyon_track track = { length };
    static const keyon_probes probes = { KEYON_LIBSND_VOICES, voice_probes, device_probes,
                                         read_probe };
    static const keyon_events events = { event_kinds, listen };
    static const keyon_saving saving = { save, load };
    static const struct extension extensions[] = {
        { KEYON_EXT_TIMER, &timer },
        { KEYON_EXT_TRACK, &track },
        { KEYON_EXT_PROBES, &probes },
        { KEYON_EXT_EVENTS, &events },
        { KEYON_EXT_STATE, &saving },
        { KEYON_EXT_LIBSND, &link_table },
        { 0 },
    };
    (void)device;
    return find_extension(extensions, name);
}

static const keyon_need needs[] = { { "psx_spu", KEYON_EXT_BUS }, { 0 } };

const keyon_class libsnd_class = {
    .name = "libsnd",
    .provides = "libsnd",
    .doc = "Sony's PS1 sequencer, which plays SEQ and SEP scores on VAB banks.",
    .options = options,
    .needs = needs,
    .methods = libsnd_methods,
    .create = create,
    .destroy = destroy,
    .reset = reset,
    .format = format,
    .extension = extension,
};
