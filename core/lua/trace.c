/* The trace object. Its user value is the list of its files' contents. */
#include "binding.h"
#include "replay.h"

static struct trace *check_trace(lua_State *L)
{
    return luaL_checkudata(L, 1, "keyon.Trace");
}

/* parse_trace(text, read): `read(name)` gives a file's bytes, or nil and a message. */
static int parse_trace(lua_State *L)
{
    const keyon_bytes text = check_bytes(L, 1);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    lua_settop(L, 2);
    lua_newtable(L);
    struct trace *trace = new_object(L, "keyon.Trace", sizeof *trace, 3);
    keyon_error error;
    if (!trace_parse(trace, text, &error))
        return push_failure(L, error.text);
    for (size_t i = 0; i < trace->files.count; i++) {
        if (!trace->files.items[i].name)
            continue;
        lua_pushvalue(L, 2);
        lua_pushstring(L, trace->files.items[i].name);
        lua_call(L, 1, 2);
        if (lua_isnil(L, -2))
            return 2;
        lua_pop(L, 1);
        trace->files.items[i].bytes = check_bytes(L, -1);
        lua_rawseti(L, 3, (lua_Integer)i + 1);
    }
    return 1;
}

/* Returns the device's name, its options and the length in frames. */
static int header(lua_State *L)
{
    const struct trace *trace = check_trace(L);
    lua_pushstring(L, trace->device);
    lua_newtable(L);
    for (size_t i = 0; i < trace->options.count; i++) {
        const char *option = trace->options.items[i], *equals = strchr(option, '=');
        lua_pushlstring(L, option, equals - option);
        lua_pushstring(L, equals + 1);
        lua_rawset(L, -3);
    }
    lua_pushinteger(L, (lua_Integer)trace->frames);
    return 3;
}

/* trace:steps(last frame) lists what acts on the device: reads, but no other check. */
static int steps(lua_State *L)
{
    const struct trace *trace = check_trace(L);
    const uint64_t last_frame = check_range(L, 2, 0, LUA_MAXINTEGER);
    lua_newtable(L);
    uint64_t frame = 0;
    for (size_t i = 0; i < trace->steps.count && frame <= last_frame; i++) {
        const struct step *step = &trace->steps.items[i];
        if (step->kind == STEP_IRQ || step->kind == STEP_RAM || step->kind == STEP_PCM)
            continue;
        lua_createtable(L, 0, 4);
        set_text(L, "command", trace_command(step->kind));
        set_integer(L, "address", step->address);
        set_integer(L, "value", step->kind == STEP_DMA_READ ? step->size : step->value);
        if (step_has_file(step)) {
            const keyon_bytes bytes = trace->files.items[step->file].bytes;
            lua_pushlstring(L, (const char *)bytes.data, bytes.size);
            lua_setfield(L, -2, "data");
        }
        append(L);
        frame += step->kind == STEP_RUN ? step->value : 0;
    }
    return 1;
}

/* In the order of the bits of enum lack. */
static const char *const lack_names[] = { "dma", "ram",      "input", "interrupt",
                                          "s16", "dma_read", NULL };

static void push_lacks(lua_State *L, unsigned lacks)
{
    lua_newtable(L);
    for (size_t i = 0; lack_names[i]; i++) {
        if (lacks >> i & 1) {
            lua_pushstring(L, lack_names[i]);
            append(L);
        }
    }
}

static unsigned check_lacks(lua_State *L, int index)
{
    unsigned lacks = 0;
    for (lua_Integer i = lua_isnoneornil(L, index) ? 0 : luaL_len(L, index); i > 0; i--) {
        lua_geti(L, index, i);
        lacks |= 1U << luaL_checkoption(L, -1, NULL, lack_names);
        lua_pop(L, 1);
    }
    return lacks;
}

/* Pushes the counts that are not 0, by command. */
static void push_counts(lua_State *L, const uint64_t counts[STEP_KINDS])
{
    lua_newtable(L);
    for (enum step_kind kind = 0; kind < STEP_KINDS; kind++) {
        if (counts[kind] > 0)
            set_integer(L, trace_command(kind), (lua_Integer)counts[kind]);
    }
}

/* trace:check(device, block) */
static int check(lua_State *L)
{
    const uint32_t block =
        lua_isnoneornil(L, 3) ? KEYON_MAX_FRAMES : check_range(L, 3, 1, INT32_MAX);
    struct replay replay;
    keyon_error error;
    if (!replay_start(&replay, check_trace(L), check_device(L, 2), 0, &error))
        return push_failure(L, error.text);
    const struct verdict verdict = replay_check(&replay, block);
    lua_newtable(L);
    push_counts(L, verdict.checks);
    lua_setfield(L, -2, "checks");
    push_counts(L, verdict.failures);
    lua_setfield(L, -2, "failures");
    set_integer(L, "frame", (lua_Integer)verdict.frame);
    set_number(L, "cpu_seconds", verdict.cpu_seconds);
    set_number(L, "slowest_block_seconds", verdict.slowest_block_seconds);
    if (verdict.line) {
        set_integer(L, "line", verdict.line);
        set_text(L, "mismatch", verdict.mismatch.text);
    }
    push_lacks(L, replay.lacks);
    lua_setfield(L, -2, "lacks");
    return 1;
}

/* trace:play(device, what to do without) */
static int play(lua_State *L)
{
    const struct trace *trace = check_trace(L);
    struct device *device = check_device(L, 2);
    const unsigned without = check_lacks(L, 3);
    struct replay *replay = lua_newuserdatauv(L, sizeof *replay, 0);
    keyon_error error;
    if (!replay_start(replay, trace, device, without, &error))
        return push_failure(L, error.text);
    keep_with_device(L, 2, 1);
    keep_with_device(L, 2, -1);
    replay_attach(replay);
    push_lacks(L, replay->lacks);
    return 1;
}

static int collect(lua_State *L)
{
    trace_free(check_trace(L));
    return 0;
}

void open_trace(lua_State *L)
{
    static const luaL_Reg functions[] = { { "parse_trace", parse_trace }, { NULL, NULL } };
    static const luaL_Reg methods[] = { { "header", header },
                                        { "steps", steps },
                                        { "check", check },
                                        { "play", play },
                                        { NULL, NULL } };
    luaL_setfuncs(L, functions, 0);
    define_type(L, "Trace", methods, collect);

    /* A device may still be playing it, so only the collector frees a trace. */
    luaL_getmetatable(L, "keyon.Trace");
    set_text(L, "__close", NULL);
    lua_pop(L, 1);
}
