/* Logs of a device's events (machine:events) and of the accesses to it (machine:record). */
#include "binding.h"
#include "keyon/event_ring.h"
#include "port.h"

enum { FIRST_CAPACITY = 256, MAX_KEPT = 1 << 24 };

struct event_log {
    struct subscriber listener;
    struct device *device;
    keyon_event_ring ring;
    uint64_t *ticks; /* the machine's time of each, since a reset restarts the device's own */
    bool bounded;
};

struct access_log {
    struct subscriber listener;
    ARRAY(struct access) accesses; /* each owns its data */
    bool writes_only;
};

/* Pushes a field of the optional table of settings in argument 3. */
static int push_setting(lua_State *L, const char *name)
{
    if (lua_isnoneornil(L, 3)) {
        lua_pushnil(L);
        return LUA_TNIL;
    }
    luaL_checktype(L, 3, LUA_TTABLE);
    return lua_getfield(L, 3, name);
}

static void make_room(struct event_log *log, size_t capacity)
{
    log->ring.events = must_have(realloc(log->ring.events, capacity * sizeof(keyon_event)));
    log->ticks = must_have(realloc(log->ticks, capacity * sizeof(uint64_t)));
    log->ring.capacity = capacity;
}

static void keep_event(void *context, const void *item, size_t count)
{
    (void)count;
    struct event_log *log = context;
    const keyon_event *event = item;
    keyon_event_ring *ring = &log->ring;
    if (!log->bounded && ring->heard == ring->capacity)
        make_room(log, 2 * ring->capacity);
    log->ticks[ring->heard % ring->capacity] = device_tick_at(log->device, event->time);
    keyon_event_ring_add(ring, event);
}

/* machine:events(device, { keep = count }) */
static int events(lua_State *L)
{
    struct device *device = check_own_device(L);
    if (!device->has.events)
        return luaL_error(L, "%s lacks the extension " KEYON_EXT_EVENTS, device->class->name);
    lua_settop(L, 3);
    const bool bounded = push_setting(L, "keep") != LUA_TNIL;
    const lua_Integer capacity = bounded ? lua_tointeger(L, -1) : FIRST_CAPACITY;
    luaL_argcheck(L, capacity > 0 && capacity <= MAX_KEPT, 3, "keep must be a count of events");
    struct event_log *log = new_object(L, "keyon.EventLog", sizeof *log, 1);
    *log = (struct event_log){ { keep_event, log }, device, .bounded = bounded };
    make_room(log, capacity);
    device_listen(device, &log->listener);
    return 1;
}

struct ranked_event {
    const keyon_event *event;
    uint64_t tick;
    size_t arrival;
};

/* How a block renderer interleaves its units depends on the blocks; this order does not. */
static int by_time_then_unit(const void *left, const void *right)
{
    const struct ranked_event *a = left, *b = right;
    if (a->tick != b->tick)
        return a->tick < b->tick ? -1 : 1;
    if (a->event->unit != b->event->unit)
        return a->event->unit < b->event->unit ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

static void push_event(lua_State *L, const struct device *device, const keyon_event *event,
                       uint64_t tick)
{
    const keyon_event_kind *kind = &device->has.events->kinds[event->kind];
    lua_createtable(L, 0, 8);
    for (size_t i = 0; i < KEYON_EVENT_VALUES && kind->values[i]; i++)
        set_integer(L, kind->values[i], event->values[i]);
    set_text(L, "name", kind->name);
    set_number(L, "time", (double)tick / TICKS_PER_US);
    set_integer(L, "cycle", (lua_Integer)event->time);
    if (event->unit >= 0)
        set_integer(L, "unit", event->unit);
}

static int list_events(lua_State *L)
{
    struct event_log *log = luaL_checkudata(L, 1, "keyon.EventLog");
    check_owner(L, 1);
    device_sync(log->device);
    const size_t count = keyon_event_ring_count(&log->ring);
    struct ranked_event *order = lua_newuserdatauv(L, count * sizeof *order, 0);
    for (size_t i = 0; i < count; i++) {
        const keyon_event *event = keyon_event_ring_at(&log->ring, i);
        order[i] = (struct ranked_event){ event, log->ticks[event - log->ring.events], i };
    }
    qsort(order, count, sizeof *order, by_time_then_unit);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        push_event(L, log->device, order[i].event, order[i].tick);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int take_events(lua_State *L)
{
    list_events(L);
    ((struct event_log *)lua_touserdata(L, 1))->ring.heard = 0;
    return 1;
}

static int collect_events(lua_State *L)
{
    struct event_log *log = luaL_checkudata(L, 1, "keyon.EventLog");
    feed_unsubscribe(&log->listener);
    free(log->ring.events);
    free(log->ticks);
    log->ring = (keyon_event_ring){ 0 };
    log->ticks = NULL;
    return 0;
}

static void keep_access(void *context, const void *item, size_t count)
{
    (void)count;
    struct access_log *log = context;
    struct access access = *(const struct access *)item;
    if (log->writes_only && access.kind != ACCESS_WRITE16)
        return;
    if (access.data.data)
        access.data.data = (uint8_t *)copy_text((const char *)access.data.data, access.data.size);
    *ARRAY_ADD(log->accesses, 1) = access;
}

/* machine:record(device, { writes_only = boolean }) */
static int record(lua_State *L)
{
    struct device *device = device_speaker(check_own_device(L));
    lua_settop(L, 3);
    push_setting(L, "writes_only");
    const bool writes_only = lua_toboolean(L, -1);
    struct access_log *log = new_object(L, "keyon.AccessLog", sizeof *log, 1);
    *log = (struct access_log){ { keep_access, log }, .writes_only = writes_only };
    device_sync(device);
    feed_subscribe(&device->accesses, &log->listener);
    return 1;
}

static void forget_accesses(struct access_log *log)
{
    for (size_t i = 0; i < log->accesses.count; i++)
        free((void *)log->accesses.items[i].data.data);
    log->accesses.count = 0;
}

static int take_accesses(lua_State *L)
{
    struct access_log *log = luaL_checkudata(L, 1, "keyon.AccessLog");
    machine_sync(check_owner(L, 1));
    lua_createtable(L, (int)log->accesses.count, 0);
    for (size_t i = 0; i < log->accesses.count; i++) {
        const struct access *access = &log->accesses.items[i];
        lua_createtable(L, 0, 4);
        set_text(L, "kind", access_name(access->kind));
        set_integer(L, "frame", (lua_Integer)access->frame);
        set_integer(L, "address", access->address);
        if (access->data.data) {
            lua_pushlstring(L, (const char *)access->data.data, access->data.size);
            lua_setfield(L, -2, "data");
        } else {
            set_integer(L, "value", access->value);
        }
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    forget_accesses(log);
    return 1;
}

static int collect_accesses(lua_State *L)
{
    struct access_log *log = luaL_checkudata(L, 1, "keyon.AccessLog");
    feed_unsubscribe(&log->listener);
    forget_accesses(log);
    free(log->accesses.items);
    memset(&log->accesses, 0, sizeof log->accesses);
    return 0;
}

void open_logs(lua_State *L)
{
    static const luaL_Reg of_machine[] = { { "events", events }, { "record", record }, { NULL } };
    static const luaL_Reg of_events[] = { { "list", list_events },
                                          { "take", take_events },
                                          { NULL } };
    static const luaL_Reg of_accesses[] = { { "take", take_accesses }, { NULL } };
    extend_type(L, "Machine", of_machine);
    define_type(L, "EventLog", of_events, collect_events);
    define_type(L, "AccessLog", of_accesses, collect_accesses);
}
