/* What the files of the Lua binding share. Each `open_*` adds its names to the table on top of
 * the stack, which becomes the module keyon.native. */
#ifndef KEYON_LUA_BINDING_H
#define KEYON_LUA_BINDING_H

#include <lauxlib.h>
#include <lua.h>

#include "machine.h"

/* A new interpreter in which require("keyon") works, and nothing loads from the current folder. */
KEYON_EXPORT lua_State *keyon_new_lua(void);
KEYON_EXPORT int luaopen_keyon(lua_State *L);

void open_plugins(lua_State *L);
void open_machine(lua_State *L);
void open_device(lua_State *L);
void open_guest(lua_State *L);
void open_threads(lua_State *L);
void open_run(lua_State *L);
void open_schedule(lua_State *L);
void open_take(lua_State *L);
void open_logs(lua_State *L);
void open_trace(lua_State *L);
void open_recorder(lua_State *L);
void open_watch(lua_State *L);
void open_meter(lua_State *L);
void open_file(lua_State *L);
void open_system(lua_State *L);
void open_streams(lua_State *L);
void open_output(lua_State *L);
void open_workers(lua_State *L);

/* Registers the metatable "keyon.NAME", and puts its methods under NAME in the module, where Lua
 * code and other files can add more. `collect`, which may be null, must bear being called twice. */
KEYON_EXPORT void define_type(lua_State *L, const char *name, const luaL_Reg *methods,
                              lua_CFunction collect);

/* Adds to the methods of a type that is already defined. */
void extend_type(lua_State *L, const char *name, const luaL_Reg *methods);

/* Pushes a zeroed object. It keeps the value at `owner` alive, unless that is 0. */
KEYON_EXPORT void *new_object(lua_State *L, const char *type, size_t size, int owner);

/* Each raises an error if the machine has been closed. */
struct machine *check_machine(lua_State *L, int index);
struct device *check_device(lua_State *L, int index);

/* The device in argument 2, which must belong to the machine in argument 1. */
struct device *check_own_device(lua_State *L);

/* The machine of an object whose owner is a machine or a device. */
struct machine *check_owner(lua_State *L, int index);

/* Pushes the object for a device of the machine at `machine`. */
void push_device(lua_State *L, int machine, struct device *device);

/* Keeps the value at `value` alive for as long as the machine of the device at `device`. */
void keep_with_device(lua_State *L, int device, int value);

/* Pushes the function for a method. Without a class, it is one of a plugin's own functions. */
void push_method(lua_State *L, const keyon_class *class, const keyon_method *method);

/* A guest buffer, an address, or nil for 0. False if it is none of these. */
bool to_address(lua_State *L, int index, const struct machine *machine, uint32_t *address);

/* An open file or a string, valid while the value at `index` is. False if it is neither. */
bool to_file(lua_State *L, int index, keyon_file *file);

/* Pushes a keyon.File for part of a file on disk. It takes the descriptor over. */
KEYON_EXPORT void push_file_part(lua_State *L, int descriptor, uint64_t start, uint64_t size);

/* A span of time in microseconds, as ticks. */
uint64_t check_duration(lua_State *L, int index);
KEYON_EXPORT lua_Integer check_range(lua_State *L, int index, lua_Integer low, lua_Integer high);

static inline keyon_bytes check_bytes(lua_State *L, int index)
{
    keyon_bytes bytes;
    bytes.data = (const uint8_t *)luaL_checklstring(L, index, &bytes.size);
    return bytes;
}

/* Lua's names for the values of keyon_sample. */
static const char *const sample_names[] = { [KEYON_S16] = "s16", [KEYON_F32] = "f32", NULL };

static inline const char *sample_name(keyon_sample sample)
{
    return sample_names[sample == KEYON_F32 ? KEYON_F32 : KEYON_S16];
}

/* Returns nil and the message. */
static inline int push_failure(lua_State *L, const char *message)
{
    lua_pushnil(L);
    lua_pushstring(L, message);
    return 2;
}

static inline void set_text(lua_State *L, const char *key, const char *text)
{
    lua_pushstring(L, text);
    lua_setfield(L, -2, key);
}

static inline void set_integer(lua_State *L, const char *key, lua_Integer value)
{
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

static inline void set_number(lua_State *L, const char *key, double value)
{
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

static inline void set_boolean(lua_State *L, const char *key, bool value)
{
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

/* Pops a value onto the end of the list under it. */
static inline void append(lua_State *L)
{
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

/* Pushes { rate, sample, clock_hz }. */
void push_format(lua_State *L, keyon_format format);

/* Pushes a list of { name, doc }. */
void push_names(lua_State *L, const keyon_probe *names);

#endif
