/* The keyon program: hands its arguments to the Lua module keyon.cli. */
#include "lua/binding.h"

static int run(lua_State *L)
{
    lua_getglobal(L, "require");
    lua_pushstring(L, "keyon");
    lua_call(L, 1, 0);
    lua_getglobal(L, "require");
    lua_pushstring(L, "keyon.cli");
    lua_call(L, 1, 1);
    lua_getfield(L, -1, "main");
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    return 1;
}

int main(int argc, char **argv)
{
    lua_State *L = keyon_new_lua();
    lua_pushcfunction(L, run);
    lua_newtable(L);
    for (int i = 1; i < argc; i++) {
        lua_pushstring(L, argv[i]);
        append(L);
    }
    int status = EXIT_FAILURE;
    if (lua_pcall(L, 1, 1, 0) == LUA_OK)
        status = (int)lua_tointeger(L, -1);
    else
        fprintf(stderr, "keyon: %s\n", lua_tostring(L, -1));
    lua_close(L);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fputs("keyon: cannot write to standard output\n", stderr);
        status = EXIT_FAILURE;
    }
    return status;
}
