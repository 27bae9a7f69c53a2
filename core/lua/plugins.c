/* A plugin's tables, described as Lua data. */
#include "binding.h"
#include "loader.h"

void push_names(lua_State *L, const keyon_probe *names)
{
    lua_newtable(L);
    for (const keyon_probe *entry = names; entry && entry->name; entry++) {
        lua_newtable(L);
        set_text(L, "name", entry->name);
        set_text(L, "doc", entry->doc ? entry->doc : "");
        append(L);
    }
}

static void push_parameters(lua_State *L, const keyon_method *method)
{
    static const char *const types[] = {
        [KEYON_INT] = "integer",  [KEYON_WORD] = "integer",   [KEYON_NUMBER] = "number",
        [KEYON_BOOL] = "boolean", [KEYON_BYTES] = "string",   [KEYON_KEPT_BYTES] = "string",
        [KEYON_FILE] = "file",    [KEYON_KEPT_FILE] = "file", [KEYON_ADDRESS] = "address",
    };
    lua_newtable(L);
    for (size_t i = 0; i < KEYON_MAX_ARGUMENTS && method->parameters[i].name; i++) {
        const keyon_parameter *parameter = &method->parameters[i];
        lua_newtable(L);
        set_text(L, "name", parameter->name);
        set_text(L, "type", parameter->type < KEYON_COUNT(types) ? types[parameter->type] : "?");
        set_boolean(L, "optional", parameter->optional);
        append(L);
    }
}

static void append_methods(lua_State *L, const keyon_method *methods)
{
    for (const keyon_method *method = methods; method && method->name; method++) {
        lua_newtable(L);
        set_text(L, "name", method->name);
        set_text(L, "doc", method->doc ? method->doc : "");
        push_parameters(L, method);
        lua_setfield(L, -2, "parameters");
        append(L);
    }
}

static void push_options(lua_State *L, const keyon_option *options)
{
    lua_newtable(L);
    for (const keyon_option *option = options; option && option->name; option++) {
        lua_newtable(L);
        set_text(L, "name", option->name);
        set_text(L, "default", option->fallback);
        set_text(L, "choices", option->choices);
        set_text(L, "doc", option->doc ? option->doc : "");
        append(L);
    }
}

static void push_class(lua_State *L, const keyon_class *class)
{
    lua_newtable(L);
    lua_pushlightuserdata(L, (void *)class);
    lua_setfield(L, -2, "handle");
    set_text(L, "name", class->name);
    set_text(L, "provides", class->provides);
    set_text(L, "doc", class->doc ? class->doc : "");
    push_options(L, class->options);
    lua_setfield(L, -2, "options");
    lua_newtable(L);
    for (const keyon_need *need = class->needs; need && need->name; need++) {
        lua_pushstring(L, need->name);
        append(L);
    }
    lua_setfield(L, -2, "needs");
}

static int load_plugin(lua_State *L)
{
    keyon_error error;
    const keyon_plugin *plugin = plugin_load(luaL_checkstring(L, 1), &error);
    if (!plugin)
        return push_failure(L, error.text);
    lua_newtable(L);
    lua_pushlightuserdata(L, (void *)plugin);
    lua_setfield(L, -2, "handle");
    set_text(L, "name", plugin->name);
    lua_newtable(L);
    for (size_t i = 0; plugin->classes && plugin->classes[i]; i++) {
        push_class(L, plugin->classes[i]);
        append(L);
    }
    lua_setfield(L, -2, "classes");
    lua_newtable(L);
    for (size_t i = 0; plugin->functions && plugin->functions[i]; i++) {
        for (const keyon_method *method = plugin->functions[i]; method->name; method++) {
            push_method(L, NULL, method);
            lua_setfield(L, -2, method->name);
        }
    }
    lua_setfield(L, -2, "functions");
    return 1;
}

static int describe_methods(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TLIGHTUSERDATA);
    const keyon_class *class = lua_touserdata(L, 1);
    lua_newtable(L);
    append_methods(L, class->methods);
    return 1;
}

static int describe_functions(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TLIGHTUSERDATA);
    const keyon_plugin *plugin = lua_touserdata(L, 1);
    lua_newtable(L);
    for (size_t i = 0; plugin->functions && plugin->functions[i]; i++)
        append_methods(L, plugin->functions[i]);
    return 1;
}

void open_plugins(lua_State *L)
{
    static const luaL_Reg functions[] = {
        { "load_plugin", load_plugin },
        { "describe_methods", describe_methods },
        { "describe_functions", describe_functions },
        { NULL, NULL },
    };
    luaL_setfuncs(L, functions, 0);
}
