/* The device object: its class's methods, and those that its extensions give it. */
#include "binding.h"
#include "port.h"

enum { MAX_RESULT_BYTES = 1 << 30 };

/* Its user value is the machine, which outlives it; the device is gone once that is closed. */
struct device_object {
    const char *mark;
    const struct machine *machine;
    struct device *device;
};

static const char device_mark[] = "keyon.Device";

struct device *check_device(lua_State *L, int index)
{
    const struct device_object *object = lua_touserdata(L, index);
    if (!object || lua_rawlen(L, index) != sizeof *object || object->mark != device_mark) {
        luaL_typeerror(L, index, "device");
        return NULL;
    }
    if (object->machine->devices.count == 0)
        luaL_error(L, "the machine has been closed");
    return object->device;
}

struct device *check_own_device(lua_State *L)
{
    const struct machine *machine = check_machine(L, 1);
    struct device *device = check_device(L, 2);
    luaL_argcheck(L, device->machine == machine, 2, "the device belongs to another machine");
    return device;
}

/* One metatable for each class. What the class lacks is looked up among all devices' methods. */
static void push_metatable(lua_State *L, const keyon_class *class)
{
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, class) != LUA_TNIL)
        return;
    lua_pop(L, 1);
    lua_newtable(L);
    set_text(L, "__name", class->name);
    lua_newtable(L);
    set_text(L, "name", class->name);
    set_text(L, "provides", class->provides);
    for (const keyon_method *method = class->methods; method && method->name; method++) {
        push_method(L, class, method);
        lua_setfield(L, -2, method->name);
    }
    luaL_setmetatable(L, device_mark);
    lua_setfield(L, -2, "__index");
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, class);
}

void push_device(lua_State *L, int machine, struct device *device)
{
    struct device_object *object = new_object(L, device_mark, sizeof *object, machine);
    *object = (struct device_object){ device_mark, device->machine, device };
    push_metatable(L, device->class);
    lua_setmetatable(L, -2);
}

void keep_with_device(lua_State *L, int device, int value)
{
    value = lua_absindex(L, value);
    lua_getiuservalue(L, device, 1);
    lua_getiuservalue(L, -1, 1);
    luaL_getsubtable(L, -1, "kept");
    /* By address: as keys, two equal strings would count as one, and one would be collected. */
    lua_pushvalue(L, value);
    lua_rawsetp(L, -2, lua_topointer(L, value));
    lua_pop(L, 3);
}

static void need(lua_State *L, const struct device *device, bool has, const char *what)
{
    if (!has)
        luaL_error(L, "%s lacks %s", device->class->name, what);
}

static struct device *check_bus(lua_State *L)
{
    struct device *device = check_device(L, 1);
    need(L, device, device->has.bus, "the extension " KEYON_EXT_BUS);
    return device;
}

void push_format(lua_State *L, keyon_format format)
{
    lua_newtable(L);
    set_number(L, "rate", frame_rate(format));
    set_text(L, "sample", sample_name(format.sample));
    set_integer(L, "clock_hz", format.clock_hz);
}

static int format(lua_State *L)
{
    struct signal signal;
    keyon_error error;
    if (!signal_find(&signal, check_device(L, 1), luaL_optstring(L, 2, NULL), &error))
        return luaL_error(L, "%s", error.text);
    push_format(L, signal_format(signal));
    return 1;
}

static int has(lua_State *L)
{
    lua_pushboolean(L, device_extension(check_device(L, 1), luaL_checkstring(L, 2)) != NULL);
    return 1;
}

static int reset(lua_State *L)
{
    struct device *device = check_device(L, 1);
    need(L, device, device->class->reset, "`reset`");
    device_reset(device);
    return 0;
}

static int cycles(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)device_now(check_device(L, 1)));
    return 1;
}

static int frames(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)device_frame_now(device_speaker(check_device(L, 1))));
    return 1;
}

static void run_frames(struct device *speaker, uint64_t count)
{
    const uint64_t end = device_tick_at_frame(speaker, device_frame_now(speaker) + count);
    machine_advance(speaker->machine, end);
    device_sync(speaker);
}

static int run(lua_State *L)
{
    struct device *speaker = device_speaker(check_device(L, 1));
    run_frames(speaker, check_range(L, 2, 0, UINT32_MAX));
    return 0;
}

struct filling {
    char *at;
    size_t frame_bytes;
};

static void fill(void *context, const void *items, size_t count)
{
    struct filling *filling = context;
    memcpy(filling->at, items, count * filling->frame_bytes);
    filling->at += count * filling->frame_bytes;
}

static int render(lua_State *L)
{
    struct device *speaker = device_speaker(check_device(L, 1));
    const size_t each = frame_bytes(speaker->format);
    const size_t count = check_range(L, 2, 0, MAX_RESULT_BYTES / each);
    luaL_Buffer buffer;
    char *start = luaL_buffinitsize(L, &buffer, count * each);
    struct filling filling = { start, each };
    struct subscriber listener = { fill, &filling };
    signal_subscribe((struct signal){ speaker, SIGNAL_OUTPUT }, &listener);
    run_frames(speaker, count);
    feed_unsubscribe(&listener);
    luaL_pushresultsize(&buffer, filling.at - start);
    return 1;
}

static int read16(lua_State *L)
{
    struct device *device = check_bus(L);
    const uint32_t address = check_range(L, 2, 0, UINT32_MAX);
    lua_pushinteger(L, port_read16(device, port_now(device), address));
    return 1;
}

static int write16(lua_State *L)
{
    struct device *device = check_bus(L);
    const uint32_t address = check_range(L, 2, 0, UINT32_MAX);
    const uint16_t value = check_range(L, 3, INT16_MIN, UINT16_MAX);
    port_write16(device, port_now(device), address, value);
    return 0;
}

static int dma_write(lua_State *L)
{
    struct device *device = check_bus(L);
    const keyon_bytes data = check_bytes(L, 2);
    need(L, device, device->has.bus->dma_write, "`dma_write`");
    luaL_argcheck(L, data.size % 4 == 0, 2, "the size must be a multiple of 4");
    port_dma_write(device, port_now(device), data);
    return 0;
}

static int dma_read(lua_State *L)
{
    struct device *device = check_bus(L);
    const size_t size = check_range(L, 2, 0, MAX_RESULT_BYTES);
    need(L, device, device->has.bus->dma_read, "`dma_read`");
    luaL_argcheck(L, size % 4 == 0, 2, "the size must be a multiple of 4");
    luaL_Buffer buffer;
    port_dma_read(device, port_now(device), (uint8_t *)luaL_buffinitsize(L, &buffer, size), size);
    luaL_pushresultsize(&buffer, size);
    return 1;
}

/* Checks the region named by argument 2, and `size` bytes at the offset in argument 3. */
static uint32_t check_region(lua_State *L, const struct device *device, size_t size)
{
    const int region = port_region(device, luaL_checkstring(L, 2));
    if (region < 0)
        luaL_error(L, "%s has no memory named \"%s\"", device->class->name, lua_tostring(L, 2));
    if (!port_fits(device, region, check_range(L, 3, 0, UINT32_MAX), size))
        luaL_error(L, "%I bytes at offset %I pass the end of \"%s\"", (lua_Integer)size,
                   lua_tointeger(L, 3), lua_tostring(L, 2));
    return region;
}

static int peek(lua_State *L)
{
    struct device *device = check_device(L, 1);
    const size_t size = check_range(L, 4, 0, MAX_RESULT_BYTES);
    const uint32_t region = check_region(L, device, size), at = lua_tointeger(L, 3);
    device_sync(device);
    luaL_Buffer buffer;
    uint8_t *out = (uint8_t *)luaL_buffinitsize(L, &buffer, size);
    device->has.memory->peek(device->self, region, at, out, size);
    luaL_pushresultsize(&buffer, size);
    return 1;
}

static int poke(lua_State *L)
{
    struct device *device = check_device(L, 1);
    const keyon_bytes data = check_bytes(L, 4);
    const uint32_t region = check_region(L, device, data.size);
    port_poke(device, port_now(device), region, lua_tointeger(L, 3), data);
    return 0;
}

static int feed(lua_State *L)
{
    struct device *device = check_device(L, 1);
    const keyon_bytes data = check_bytes(L, 2);
    need(L, device, device->has.input, "the extension " KEYON_EXT_INPUT);
    luaL_argcheck(L, data.size % sizeof(keyon_frame) == 0, 2, "s16le stereo frames expected");
    port_feed(device, port_now(device), data);
    return 0;
}

static int interrupt(lua_State *L)
{
    struct device *device = check_device(L, 1);
    const keyon_interrupt *line = device->has.interrupt;
    need(L, device, line, "the extension " KEYON_EXT_INTERRUPT);
    device_sync(device);
    lua_pushboolean(L, line->line(device->self));
    lua_pushinteger(L, (lua_Integer)line->edges(device->self));
    const keyon_time next = line->next ? line->next(device->self) : device_now(device);
    if (next == KEYON_NEVER)
        return 2;
    lua_pushinteger(L, (lua_Integer)next);
    return 3;
}

static int probe(lua_State *L)
{
    struct device *device = check_device(L, 1);
    const keyon_probes *probes = device->has.probes;
    need(L, device, probes, "the extension " KEYON_EXT_PROBES);
    const int32_t voice =
        lua_isnoneornil(L, 2) ? -1 : check_range(L, 2, 0, (lua_Integer)probes->voices - 1);
    const keyon_probe *list = voice < 0 ? probes->of_device : probes->of_voice;
    device_sync(device);
    if (!lua_isnoneornil(L, 3)) {
        const int index = name_index(list, luaL_checkstring(L, 3));
        luaL_argcheck(L, index >= 0, 3, "there is no such probe");
        lua_pushinteger(L, probes->read(device->self, voice, index));
        return 1;
    }
    lua_newtable(L);
    for (uint32_t i = 0; list && list[i].name; i++)
        set_integer(L, list[i].name, probes->read(device->self, voice, i));
    return 1;
}

static int mute(lua_State *L)
{
    struct device *speaker = device_speaker(check_device(L, 1));
    const keyon_stems *stems = speaker->has.stems;
    need(L, speaker, stems, "the extension " KEYON_EXT_STEMS);
    luaL_checktype(L, 2, LUA_TTABLE);
    uint64_t mask = 0;
    for (lua_Integer i = 1; lua_geti(L, 2, i) != LUA_TNIL; i++, lua_pop(L, 2)) {
        const char *name = luaL_tolstring(L, -1, NULL);
        const int index = name_index(stems->names, name);
        if (index < 0 || index >= MAX_SIGNALS)
            return luaL_error(L, "%s has no stem named \"%s\"", speaker->class->name, name);
        mask |= UINT64_C(1) << index;
    }
    device_sync(speaker);
    stems->mute(speaker->self, mask);
    return 0;
}

static int length(lua_State *L)
{
    static const char *const endings[] = { "ends", "loops", "too_long" };
    struct device *device = check_device(L, 1);
    need(L, device, device->has.track, "the extension " KEYON_EXT_TRACK);
    const double hz = device->format.clock_hz, limit = luaL_optnumber(L, 2, 3600);
    luaL_argcheck(L, limit >= 0 && limit <= 1e8, 2, "seconds expected");
    device_sync(device);
    const keyon_length found = device->has.track->length(device->self, (keyon_time)(limit * hz));

    lua_newtable(L);
    set_text(L, "ending", endings[found.ending]);
    set_integer(L, "intro_ticks", (lua_Integer)found.intro_ticks);
    set_integer(L, "loop_ticks", (lua_Integer)found.loop_ticks);
    set_number(L, "intro", (double)found.intro / hz);
    set_number(L, "loop", (double)found.loop / hz);
    set_integer(L, "notes", (lua_Integer)found.notes);
    lua_newtable(L);
    const keyon_stems *stems = device_speaker(device)->has.stems;
    for (size_t i = 0; stems && i < MAX_SIGNALS && stems->names[i].name; i++) {
        if (found.stems >> i & 1) {
            lua_pushstring(L, stems->names[i].name);
            append(L);
        }
    }
    lua_setfield(L, -2, "stems");
    return 1;
}

static void push_event_kinds(lua_State *L, const keyon_event_kind *kinds)
{
    static const char *const roles[] = { "mark", "begins", "stops", "refusal", "fault" };
    lua_newtable(L);
    for (const keyon_event_kind *kind = kinds; kind && kind->name; kind++) {
        lua_newtable(L);
        set_text(L, "name", kind->name);
        set_text(L, "doc", kind->doc ? kind->doc : "");
        set_text(L, "role", (size_t)kind->role < KEYON_COUNT(roles) ? roles[kind->role] : "mark");
        lua_newtable(L);
        for (size_t i = 0; i < KEYON_EVENT_VALUES && kind->values[i]; i++) {
            lua_pushstring(L, kind->values[i]);
            append(L);
        }
        lua_setfield(L, -2, "values");
        append(L);
    }
}

static void push_extensions(lua_State *L, const struct device *device)
{
    static const char *const known[] = {
        KEYON_EXT_BUS,   KEYON_EXT_QUEUE,   KEYON_EXT_MEMORY, KEYON_EXT_INPUT,  KEYON_EXT_INTERRUPT,
        KEYON_EXT_TIMER, KEYON_EXT_WAITING, KEYON_EXT_PROBES, KEYON_EXT_EVENTS, KEYON_EXT_TAPS,
        KEYON_EXT_STEMS, KEYON_EXT_SKIP,    KEYON_EXT_TRACK,  KEYON_EXT_STATE,
    };
    lua_newtable(L);
    for (size_t i = 0; i < KEYON_COUNT(known); i++) {
        if (device_extension(device, known[i])) {
            lua_pushstring(L, known[i]);
            append(L);
        }
    }
}

static int describe(lua_State *L)
{
    const struct device *device = check_device(L, 1);
    const struct extensions *has = &device->has;
    lua_newtable(L);
    push_extensions(L, device);
    lua_setfield(L, -2, "extensions");
    set_integer(L, "voices", has->probes ? has->probes->voices : 0);
    set_text(L, "input", has->input ? has->input->name : NULL);
    push_names(L, has->probes ? has->probes->of_voice : NULL);
    lua_setfield(L, -2, "voice_probes");
    push_names(L, has->probes ? has->probes->of_device : NULL);
    lua_setfield(L, -2, "probes");
    push_names(L, has->taps ? has->taps->names : NULL);
    lua_setfield(L, -2, "taps");
    push_names(L, has->stems ? has->stems->names : NULL);
    lua_setfield(L, -2, "stems");
    push_event_kinds(L, has->events ? has->events->kinds : NULL);
    lua_setfield(L, -2, "events");
    push_names(L, has->events ? has->events->units : NULL);
    lua_setfield(L, -2, "units");
    lua_newtable(L);
    for (const keyon_region *at = has->memory ? has->memory->regions : NULL; at && at->name; at++) {
        lua_newtable(L);
        set_text(L, "name", at->name);
        set_integer(L, "size", at->size);
        append(L);
    }
    lua_setfield(L, -2, "memory");
    return 1;
}

void open_device(lua_State *L)
{
    static const luaL_Reg methods[] = {
        { "format", format },
        { "has", has },
        { "describe", describe },
        { "reset", reset },
        { "cycles", cycles },
        { "frames", frames },
        { "run", run },
        { "render", render },
        { "read16", read16 },
        { "write16", write16 },
        { "dma_write", dma_write },
        { "dma_read", dma_read },
        { "peek", peek },
        { "poke", poke },
        { "feed", feed },
        { "interrupt", interrupt },
        { "probe", probe },
        { "mute", mute },
        { "length", length },
        { NULL, NULL },
    };
    define_type(L, "Device", methods, NULL);
}
