/* The recorder object. Its user value is the device. */

#include <errno.h>
#include <fcntl.h>

#include "binding.h"
#include "recorder.h"

/* new_recorder(device, Lua file, compress, header) */
static int new_recorder(lua_State *L)
{
    struct device *device = check_device(L, 1);
    const luaL_Stream *file = luaL_checkudata(L, 2, LUA_FILEHANDLE);
    const char *header = luaL_checkstring(L, 4);
    luaL_argcheck(L, device->has.bus && device->class->render, 1, "a chip expected");
    luaL_argcheck(L, file->closef, 2, "the file has been closed");
    struct recorder *recorder = new_object(L, "keyon.Recorder", sizeof *recorder, 1);
    const int descriptor = fcntl(fileno(file->f), F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return push_failure(L, strerror(errno));
    recorder_start(recorder, device, descriptor, lua_toboolean(L, 3), header);
    return 1;
}

/* Returns the trace's length in frames. */
static int finish(lua_State *L)
{
    struct recorder *recorder = luaL_checkudata(L, 1, "keyon.Recorder");
    luaL_argcheck(L, recorder->file, 1, "the recording is over");
    keyon_error error;
    if (!recorder_finish(recorder, &error))
        return push_failure(L, error.text);
    lua_pushinteger(L, (lua_Integer)recorder->frame);
    return 1;
}

/* Whether its device is still there to be recorded. */
static int running(lua_State *L)
{
    const struct recorder *recorder = luaL_checkudata(L, 1, "keyon.Recorder");
    lua_pushboolean(L, recorder->output.feed != NULL);
    return 1;
}

static int abandon(lua_State *L)
{
    recorder_abandon(luaL_checkudata(L, 1, "keyon.Recorder"));
    return 0;
}

void open_recorder(lua_State *L)
{
    static const luaL_Reg functions[] = { { "new_recorder", new_recorder }, { NULL, NULL } };
    static const luaL_Reg methods[] = {
        { "finish", finish }, { "running", running }, { "abandon", abandon }, { NULL, NULL }
    };
    luaL_setfuncs(L, functions, 0);
    define_type(L, "Recorder", methods, abandon);
}
