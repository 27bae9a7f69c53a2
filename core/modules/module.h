/* A module brings in a heavy library, and loads at its first require("keyon.modules.NAME"). */
#ifndef KEYON_MODULE_H
#define KEYON_MODULE_H

#include "lua/binding.h"

/* Defines the entry point, from the module's { name, function } pairs. */
#define MODULE(name, ...)                                                                          \
    KEYON_EXPORT int luaopen_keyon_modules_##name(lua_State *L);                                   \
    int luaopen_keyon_modules_##name(lua_State *L)                                                 \
    {                                                                                              \
        static const luaL_Reg functions[] = { __VA_ARGS__, { NULL, NULL } };                       \
        luaL_newlib(L, functions);                                                                 \
        return 1;                                                                                  \
    }

/* The text at `position` in the list at `index`, which keeps it alive; null past the end. */
static inline const char *text_at(lua_State *L, int index, lua_Integer position)
{
    const char *text = lua_rawgeti(L, index, position) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
    lua_pop(L, 1);
    return text;
}

#endif
