/* Audio kept in memory: machine:capture() and the take that it returns. */
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binding.h"

enum { HUGE_PAGE_BYTES = 2 << 20 };

struct take {
    struct subscriber listener;
    struct signal signal;
    keyon_format format;
    ARRAY(char) pcm;
};

/* Page faults would otherwise cost a long take as much as a fast device's own work. The advice
 * covers whole pages, so that the block stays one mapping, which realloc can move. */
static void ask_for_huge_pages(char *block, size_t size)
{
    const size_t lead = (uintptr_t)block % (uintptr_t)sysconf(_SC_PAGESIZE);
    if (size >= HUGE_PAGE_BYTES)
        madvise(block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
}

static void keep(void *context, const void *frames, size_t count)
{
    struct take *take = context;
    const size_t size = count * frame_bytes(take->format);
    const size_t capacity = take->pcm.capacity;
    memcpy(ARRAY_ADD(take->pcm, size), frames, size);
    if (take->pcm.capacity != capacity)
        ask_for_huge_pages(take->pcm.items, take->pcm.capacity);
}

/* The device may lag behind the machine, so this comes before each use and before its end. */
static void catch_up(void *context)
{
    struct take *take = context;
    device_sync(take->signal.device);
    take->format = signal_format(take->signal);
}

/* machine:capture(device, tap or stem) */
static int capture(lua_State *L)
{
    struct device *device = check_own_device(L);
    struct signal signal;
    keyon_error error;
    if (!signal_find(&signal, device, luaL_optstring(L, 3, NULL), &error))
        return luaL_error(L, "%s", error.text);
    struct take *take = new_object(L, "keyon.Take", sizeof *take, 1);
    *take = (struct take){ { keep, take, .ending = catch_up }, signal, signal_format(signal) };
    signal_subscribe(signal, &take->listener);
    return 1;
}

/* A take keeps what it has after it is stopped or its machine is closed. */
static struct take *check_take(lua_State *L)
{
    struct take *take = luaL_checkudata(L, 1, "keyon.Take");
    if (take->listener.feed)
        catch_up(take);
    return take;
}

static int pcm(lua_State *L)
{
    const struct take *take = check_take(L);
    lua_pushlstring(L, take->pcm.items, take->pcm.count);
    return 1;
}

static int frames(lua_State *L)
{
    const struct take *take = check_take(L);
    lua_pushinteger(L, (lua_Integer)(take->pcm.count / frame_bytes(take->format)));
    return 1;
}

static int format(lua_State *L)
{
    push_format(L, check_take(L)->format);
    return 1;
}

static int clear(lua_State *L)
{
    check_take(L)->pcm.count = 0;
    return 0;
}

static int stop(lua_State *L)
{
    feed_unsubscribe(&check_take(L)->listener);
    return 0;
}

static int collect(lua_State *L)
{
    struct take *take = luaL_checkudata(L, 1, "keyon.Take");
    feed_unsubscribe(&take->listener);
    free(take->pcm.items);
    memset(&take->pcm, 0, sizeof take->pcm);
    return 0;
}

void open_take(lua_State *L)
{
    static const luaL_Reg of_machine[] = { { "capture", capture }, { NULL, NULL } };
    static const luaL_Reg methods[] = {
        { "pcm", pcm },     { "frames", frames }, { "format", format },
        { "clear", clear }, { "stop", stop },     { NULL, NULL },
    };
    extend_type(L, "Machine", of_machine);
    define_type(L, "Take", methods, collect);
}
