/* Hands each input to open.lua, for the parsers that are reached through Lua. */
#include "fuzz.h"
#include "lua/binding.h"

/* libFuzzer reads this section as coverage, which lets it see the lines that Lua runs. */
__attribute__((used, section("__libfuzzer_extra_counters"))) static uint8_t lines_run[1 << 16];

static lua_State *interpreter;

static void count_line(lua_State *L, lua_Debug *at)
{
    lua_getinfo(L, "S", at);
    size_t file = 0;
    for (const char *c = at->short_src; *c; c++)
        file = file * 31 + *c;
    lines_run[(file * 1021 + at->currentline) % sizeof lines_run]++;
}

static void require_success(int status)
{
    if (status == LUA_OK)
        return;
    fprintf(stderr, "%s\n", lua_tostring(interpreter, -1));
    abort();
}

static void close_interpreter(void)
{
    lua_close(interpreter);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!interpreter) {
        interpreter = keyon_new_lua();
        atexit(close_interpreter);
        require_success(luaL_dofile(interpreter, "tests/fuzz/open.lua"));
        lua_sethook(interpreter, count_line, LUA_MASKLINE, 0);
    }
    lua_pushvalue(interpreter, -1);
    lua_pushlstring(interpreter, (const char *)data, size);
    require_success(lua_pcall(interpreter, 1, 0, 0));
    return 0;
}
