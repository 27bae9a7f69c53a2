/* What Lua's own library lacks: clocks, private folders, and programs run with no shell. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "binding.h"
#include "cpu_time.h"

static int cpu_time(lua_State *L)
{
    lua_pushnumber(L, cpu_seconds());
    return 1;
}

static int wall_time(lua_State *L)
{
    lua_pushnumber(L, clock_seconds(CLOCK_MONOTONIC));
    return 1;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

/* spawn(arguments, stdout path, stderr path) waits for the program to end. */
static int spawn(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    const char *output = luaL_checkstring(L, 2), *errors = luaL_checkstring(L, 3);
    const int count = (int)lua_rawlen(L, 1);
    luaL_argcheck(L, count > 0, 1, "a program and its arguments expected");
    char **arguments = lua_newuserdatauv(L, (count + 1) * sizeof(char *), 0);
    luaL_checkstack(L, count + LUA_MINSTACK, NULL);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, 1, i + 1);
        arguments[i] = (char *)luaL_checkstring(L, -1);
    }
    arguments[count] = NULL;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output, O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors, O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    pid_t child = 0;
    const int fault = posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    struct rusage usage;
    if (fault || wait4(child, &status, 0, &usage) < 0)
        return luaL_error(L, "%s: %s", arguments[0], strerror(fault ? fault : errno));

    lua_newtable(L);
    set_integer(L, "status", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    set_number(L, "cpu_seconds", seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime));
    return 1;
}

/* make_unique_folder(pattern), whose last six characters are XXXXXX. */
static int make_unique_folder(lua_State *L)
{
    const keyon_bytes pattern = check_bytes(L, 1);
    char *path = memcpy(lua_newuserdatauv(L, pattern.size + 1, 0), pattern.data, pattern.size + 1);
    if (!mkdtemp(path))
        return luaL_error(L, "%s: %s", path, strerror(errno));
    lua_pushstring(L, path);
    return 1;
}

void open_system(lua_State *L)
{
    static const luaL_Reg functions[] = {
        { "cpu_time", cpu_time }, { "wall_time", wall_time },
        { "spawn", spawn },       { "make_unique_folder", make_unique_folder },
        { NULL, NULL },
    };
    luaL_setfuncs(L, functions, 0);
}
