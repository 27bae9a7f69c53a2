#include "binding.h"

#include <lualib.h>

#include "loader.h"

void define_type(lua_State *L, const char *name, const luaL_Reg *methods, lua_CFunction collect)
{
    luaL_newmetatable(L, lua_pushfstring(L, "keyon.%s", name));
    if (collect) {
        lua_pushcfunction(L, collect);
        lua_setfield(L, -2, "__gc");
        lua_pushcfunction(L, collect);
        lua_setfield(L, -2, "__close");
    }
    lua_newtable(L);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "__index");
    lua_setfield(L, -4, name);
    lua_pop(L, 2);
}

void extend_type(lua_State *L, const char *name, const luaL_Reg *methods)
{
    lua_getfield(L, -1, name);
    luaL_setfuncs(L, methods, 0);
    lua_pop(L, 1);
}

void *new_object(lua_State *L, const char *type, size_t size, int owner)
{
    owner = owner ? lua_absindex(L, owner) : 0;
    void *object = memset(lua_newuserdatauv(L, size, 1), 0, size);
    luaL_setmetatable(L, type);
    if (owner) {
        lua_pushvalue(L, owner);
        lua_setiuservalue(L, -2, 1);
    }
    return object;
}

lua_Integer check_range(lua_State *L, int index, lua_Integer low, lua_Integer high)
{
    const lua_Integer value = luaL_checkinteger(L, index);
    if (value < low || value > high)
        luaL_argerror(L, index, lua_pushfstring(L, "%I is outside %I to %I", value, low, high));
    return value;
}

static int open_native(lua_State *L)
{
    lua_newtable(L);
    char *home = host_home();
    set_text(L, "home", home);
    free(home);
    set_text(L, "version", KEYON_VERSION);
    open_plugins(L);
    open_machine(L);
    open_device(L);
    open_guest(L);
    open_threads(L);
    open_run(L);
    open_schedule(L);
    open_take(L);
    open_logs(L);
    open_trace(L);
    open_recorder(L);
    open_watch(L);
    open_meter(L);
    open_file(L);
    open_system(L);
    open_streams(L);
    open_output(L);
    open_workers(L);
    return 1;
}

int luaopen_keyon(lua_State *L)
{
    luaL_requiref(L, "keyon.native", open_native, false);
    lua_getfield(L, -1, "home");
    const char *path = lua_pushfstring(L, "%s/scripts/keyon/init.lua", lua_tostring(L, -1));
    if (luaL_loadfilex(L, path, "t") != LUA_OK)
        return lua_error(L);
    lua_call(L, 0, 1);
    return 1;
}

/* Lua's default paths end in the current folder, where a data file could lie in wait. The user's
 * own go last, so that they cannot hide the libraries that keyon needs. */
static void set_path(lua_State *L, const char *field, const char *variable)
{
    const char *own = getenv(variable);
    lua_getfield(L, -1, field);
    luaL_gsub(L, lua_tostring(L, -1), ";./", ";/dev/null/");
    lua_pushfstring(L, "%s%s", own ? ";" : "", own ? own : "");
    lua_concat(L, 2);
    lua_setfield(L, -3, field);
    lua_pop(L, 1);
}

lua_State *keyon_new_lua(void)
{
    lua_State *L = must_have(luaL_newstate());
    lua_pushboolean(L, true);
    lua_setfield(L, LUA_REGISTRYINDEX, "LUA_NOENV");
    luaL_openlibs(L);
    lua_getglobal(L, "package");
    set_path(L, "path", "LUA_PATH");
    set_path(L, "cpath", "LUA_CPATH");
    lua_getfield(L, -1, "preload");
    lua_pushcfunction(L, luaopen_keyon);
    lua_setfield(L, -2, "keyon");
    lua_settop(L, 0);
    return L;
}
