/* The machine object. Its user value is a table of what Lua code keeps with it. */
#include <math.h>

#include "binding.h"
#include "machine_state.h"

enum { MAX_OPTIONS = 64, MAX_NEEDS = 16 };

struct machine_object {
    struct machine machine; /* first, so that the object's address is the machine's */
    bool closed;
};

struct machine *check_machine(lua_State *L, int index)
{
    struct machine_object *object = luaL_checkudata(L, index, "keyon.Machine");
    if (object->closed)
        luaL_error(L, "the machine has been closed");
    return &object->machine;
}

struct machine *check_owner(lua_State *L, int index)
{
    const int top = lua_gettop(L);
    lua_getiuservalue(L, index, 1);
    if (!luaL_testudata(L, -1, "keyon.Machine"))
        lua_getiuservalue(L, -1, 1);
    struct machine *machine = check_machine(L, -1);
    lua_settop(L, top);
    return machine;
}

uint64_t check_duration(lua_State *L, int index)
{
    const double us = luaL_checknumber(L, index);
    luaL_argcheck(L, us >= 0, index, "a time cannot be negative");
    if (us * TICKS_PER_US >= (double)LAST_TICK)
        return LAST_TICK;
    const uint64_t whole = (uint64_t)us;
    return whole * TICKS_PER_US + llround((us - (double)whole) * TICKS_PER_US);
}

/* The collector cannot see the megabytes that devices, guest memory and takes hold, and would let
 * dropped machines pile up. So beyond a few, each new one counts as that much allocation. */
enum { UNCOUNTED_MACHINES = 2, MACHINE_KIB = 8192 };
static _Thread_local size_t open_machines;

/* new_machine(fields, quiet) */
static int new_machine(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    const bool quiet = lua_toboolean(L, 2);
    struct machine_object *object = new_object(L, "keyon.Machine", sizeof *object, 1);
    object->machine.quiet = quiet;
    if (++open_machines > UNCOUNTED_MACHINES)
        lua_gc(L, LUA_GCSTEP, MACHINE_KIB);
    return 1;
}

static int fields_of(lua_State *L)
{
    check_machine(L, 1);
    lua_getiuservalue(L, 1, 1);
    return 1;
}

static void check_at_rest(lua_State *L, const struct machine *machine, const char *verb)
{
    if (machine->scheduler.running || machine->scheduler.interrupt_depth > 0)
        luaL_error(L, "cannot %s a machine from one of its threads or interrupt handlers", verb);
}

static int close_machine(lua_State *L)
{
    struct machine_object *object = luaL_checkudata(L, 1, "keyon.Machine");
    check_at_rest(L, &object->machine, "close");
    machine_clear(&object->machine);
    open_machines -= !object->closed;
    object->closed = true;
    return 0;
}

/* create_device(machine, class handle, option values, needed devices) */
static int create_device(lua_State *L)
{
    struct machine *machine = check_machine(L, 1);
    luaL_checktype(L, 2, LUA_TLIGHTUSERDATA);
    const size_t option_count = luaL_len(L, 3), need_count = luaL_len(L, 4);
    if (option_count > MAX_OPTIONS || need_count > MAX_NEEDS)
        return push_failure(L, "it has too many options or needs");
    luaL_checkstack(L, MAX_OPTIONS + MAX_NEEDS + LUA_MINSTACK, NULL);

    const char *options[MAX_OPTIONS];
    for (size_t i = 0; i < option_count; i++) {
        lua_geti(L, 3, (lua_Integer)i + 1);
        options[i] = luaL_checkstring(L, -1);
    }
    struct device *needs[MAX_NEEDS];
    for (size_t i = 0; i < need_count; i++) {
        lua_geti(L, 4, (lua_Integer)i + 1);
        needs[i] = check_device(L, -1);
    }
    keyon_error error;
    struct device *device = device_create(machine, lua_touserdata(L, 2), options, needs, &error);
    if (!device)
        return push_failure(L, error.text);
    push_device(L, 1, device);
    return 1;
}

static int now(lua_State *L)
{
    lua_pushnumber(L, (double)check_machine(L, 1)->now / TICKS_PER_US);
    return 1;
}

static int warn(lua_State *L)
{
    machine_warn(check_machine(L, 1), luaL_checkstring(L, 2));
    return 0;
}

static int warnings(lua_State *L)
{
    struct machine *machine = check_machine(L, 1);
    machine_sync(machine);
    lua_newtable(L);
    for (size_t i = 0; i < machine->warnings.count; i++) {
        lua_pushstring(L, machine->warnings.items[i]);
        append(L);
    }
    return 1;
}

static int save(lua_State *L)
{
    keyon_error error;
    size_t size = 0;
    check_at_rest(L, check_machine(L, 1), "save");
    uint8_t *bytes = machine_save(check_machine(L, 1), &size, &error);
    if (!bytes)
        return luaL_error(L, "cannot save the machine: %s", error.text);
    lua_pushlstring(L, (const char *)bytes, size);
    free(bytes);
    return 1;
}

static int load(lua_State *L)
{
    keyon_error error;
    check_at_rest(L, check_machine(L, 1), "load");
    if (!machine_load(check_machine(L, 1), check_bytes(L, 2), &error))
        return push_failure(L, error.text);
    lua_getiuservalue(L, 1, 1);
    lua_pushnil(L);
    lua_setfield(L, -2, "threads");
    lua_pushboolean(L, true);
    return 1;
}

void open_machine(lua_State *L)
{
    static const luaL_Reg functions[] = {
        { "new_machine", new_machine },
        { "fields_of", fields_of },
        { "create_device", create_device },
        { NULL, NULL },
    };
    static const luaL_Reg methods[] = {
        { "now", now },   { "warn", warn },           { "warnings", warnings }, { "save", save },
        { "load", load }, { "close", close_machine }, { NULL, NULL },
    };
    luaL_setfuncs(L, functions, 0);
    define_type(L, "Machine", methods, close_machine);
}
