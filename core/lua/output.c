/* The system calls behind keyon.output: files that get their names only when they are whole. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "binding.h"

static int close_handle(lua_State *L)
{
    return luaL_fileresult(L, fclose(((luaL_Stream *)lua_touserdata(L, 1))->f) == 0, NULL);
}

/* open_unnamed(folder) gives a Lua file that vanishes with the process, and a path that leads to
 * it until then. Not every file system has such files. */
static int open_unnamed(lua_State *L)
{
    const int descriptor = open(luaL_checkstring(L, 1), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return luaL_fileresult(L, false, NULL);
    luaL_Stream *file = lua_newuserdatauv(L, sizeof *file, 0);
    *file = (luaL_Stream){ must_have(fdopen(descriptor, "w+b")), close_handle };
    luaL_setmetatable(L, LUA_FILEHANDLE);
    lua_pushfstring(L, "/proc/self/fd/%d", descriptor);
    return 2;
}

/* link(path, name) never replaces a file. */
static int link_file(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1), *name = luaL_checkstring(L, 2);
    return luaL_fileresult(L, linkat(AT_FDCWD, path, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0, NULL);
}

/* real_path(path) */
static int real_path(lua_State *L)
{
    char *path = realpath(luaL_checkstring(L, 1), NULL);
    lua_pushstring(L, path);
    free(path);
    return 1;
}

/* is_terminal(file) */
static int is_terminal(lua_State *L)
{
    const luaL_Stream *file = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    lua_pushboolean(L, file->closef && isatty(fileno(file->f)));
    return 1;
}

void open_output(lua_State *L)
{
    static const luaL_Reg functions[] = {
        { "open_unnamed", open_unnamed }, { "link", link_file }, { "real_path", real_path },
        { "is_terminal", is_terminal },   { NULL, NULL },
    };
    luaL_setfuncs(L, functions, 0);
}
