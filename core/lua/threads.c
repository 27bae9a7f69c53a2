/* Guest threads as Lua coroutines: machine:thread() and all that a thread can do. A thread's object
 * is a plain table with `id`, `name`, `priority` and `machine`. */
#include "threads.h"

enum { DEFAULT_PRIORITY = 32 };

/* ---- Settings ---- */

bool check_setting_names(lua_State *L, int index, const char *owner, const char *first,
                         const char *second)
{
    if (lua_isnoneornil(L, index))
        return false;
    luaL_checktype(L, index, LUA_TTABLE);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 2)) {
        const char *name = luaL_tolstring(L, -2, NULL);
        if (strcmp(name, first) != 0 && strcmp(name, second) != 0)
            luaL_error(L, "%s has no setting \"%s\"; it takes %s and %s", owner, name, first,
                       second);
    }
    return true;
}

bool get_duration(lua_State *L, int index, const char *name, uint64_t *ticks)
{
    const int type = lua_getfield(L, index, name);
    if (type != LUA_TNIL && !(type == LUA_TNUMBER && lua_tonumber(L, -1) >= 0))
        luaL_error(L, "%s must be a time in microseconds, 0 or more", name);
    if (type != LUA_TNIL)
        *ticks = check_duration(L, -1);
    lua_pop(L, 1);
    return type != LUA_TNIL;
}

/* ---- Spending time and waiting ---- */

void check_can_switch(lua_State *L, const struct machine *machine, const char *name)
{
    const struct thread *thread = machine->scheduler.current;
    if (thread && machine->scheduler.interrupt_depth == 0 &&
        (thread->body != L || !lua_isyieldable(L)))
        luaL_error(L, "%s cannot be used from a coroutine or a C callback inside thread \"%s\"",
                   name, thread->name);
}

static void check_can_wait(lua_State *L, const struct machine *machine, const char *name)
{
    static const char *const reasons[] = {
        [KEYON_OUTSIDE] = "which only a thread can do",
        [KEYON_NO_DISPATCH] = "but dispatch is disabled",
        [KEYON_IN_INTERRUPT] = "which an interrupt handler cannot do",
    };
    const keyon_context context = scheduler_context(&machine->scheduler);
    if (context != KEYON_IN_THREAD)
        luaL_error(L, "%s would wait, %s", name, reasons[context]);
    check_can_switch(L, machine, name);
}

/* The machine as the one value tells this yield from a script's own. */
static int hand_back(lua_State *L, struct machine *machine, lua_KContext context,
                     lua_KFunction then)
{
    lua_pushlightuserdata(L, machine);
    return lua_yieldk(L, 1, context, then);
}

static int give_results(lua_State *L, int status, lua_KContext results)
{
    (void)L;
    (void)status;
    return (int)results;
}

int return_after(lua_State *L, struct machine *machine, uint64_t ticks, int results,
                 const int64_t *first)
{
    if (scheduler_spend(machine, ticks))
        return results;
    if (machine->scheduler.interrupt_depth > 0) {
        push_report(L, machine, "an interrupt handler has passed the run's limit");
        return luaL_error(L, "%s", lua_tostring(L, -1));
    }
    machine->scheduler.current->has_result = first != NULL;
    machine->scheduler.current->result = first ? *first : 0;
    return hand_back(L, machine, results, give_results);
}

int park(lua_State *L, struct machine *machine, const struct wait *wait, lua_KFunction then)
{
    scheduler_wait(machine, wait);
    return hand_back(L, machine, (lua_KContext)machine, then);
}

struct wait take_up_wait(lua_State *L, lua_KContext context)
{
    const struct machine *machine = (struct machine *)context; // NOLINT(performance-no-int-to-ptr)
    struct thread *thread = machine->scheduler.current;
    if (!thread || thread->body != L) {
        luaL_error(L, "only machine:run can resume a thread");
        return (struct wait){ 0 };
    }
    const struct wait wait = thread->wait;
    thread->wait = (struct wait){ 0 };
    return wait;
}

static int burn(lua_State *L)
{
    struct machine *machine = check_machine(L, 1);
    check_can_switch(L, machine, "burn");
    return return_after(L, machine, check_duration(L, 2), 0, NULL);
}

static int after_delay(lua_State *L, int status, lua_KContext machine)
{
    (void)status;
    lua_pushboolean(L, !take_up_wait(L, machine).released);
    return 1;
}

static int delay(lua_State *L)
{
    struct machine *machine = check_machine(L, 1);
    const uint64_t ticks = check_duration(L, 2);
    check_can_wait(L, machine, "delay");
    const struct wait wait = { WAIT_DELAY, machine->now + ticks, .what = "its delay" };
    return park(L, machine, &wait, after_delay);
}

/* machine:interrupt(handler, ...) */
static int interrupt(lua_State *L)
{
    struct machine *machine = check_machine(L, 1);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    check_can_switch(L, machine, "interrupt");
    scheduler_enter_interrupt(machine);
    const int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
    scheduler_leave_interrupt(machine);
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    const struct thread *thread = machine->scheduler.current;
    if (status != LUA_OK && !(thread && thread->state == THREAD_ENDED))
        return lua_error(L);
    return return_after(L, machine, 0, lua_gettop(L) - 1, NULL);
}

/* ---- Thread objects ---- */

void push_threads(lua_State *L, int machine)
{
    lua_getiuservalue(L, machine, 1);
    luaL_getsubtable(L, -1, "threads");
    lua_remove(L, -2);
}

void end_thread(lua_State *L, int machine, struct thread *thread, bool terminated)
{
    push_threads(L, machine);
    if (lua_rawgeti(L, -1, thread->id) == LUA_TTABLE)
        set_text(L, "ended", terminated ? "terminated" : "ended");
    lua_pushnil(L);
    lua_rawseti(L, -3, thread->id);
    lua_pushnil(L);
    lua_rawseti(L, -3, -(lua_Integer)thread->id);
    lua_pop(L, 2);
    scheduler_end(lua_touserdata(L, machine), thread, terminated);
}

struct handle {
    struct machine *machine;
    struct thread *thread; /* null once it has ended, or a load has replaced it */
};

/* Leaves the machine on top of the stack. */
static struct handle check_thread(lua_State *L)
{
    if (!lua_istable(L, 1) || lua_getfield(L, 1, "id") != LUA_TNUMBER)
        luaL_typeerror(L, 1, "thread");
    const lua_Integer id = lua_tointeger(L, -1);
    lua_getfield(L, 1, "machine");
    struct machine *machine = check_machine(L, -1);
    push_threads(L, -1);
    lua_rawgeti(L, -1, id);
    const bool live = lua_rawequal(L, 1, -1);
    lua_pop(L, 2);
    return (struct handle){ machine, live ? scheduler_find(&machine->scheduler, id) : NULL };
}

static int push_results(lua_State *L)
{
    if (lua_getfield(L, 1, "results") != LUA_TTABLE)
        return push_failure(L, "terminated");
    const int results = lua_gettop(L);
    lua_getfield(L, results, "n");
    const int count = (int)lua_tointeger(L, -1);
    luaL_checkstack(L, count, "too many results");
    for (int i = 1; i <= count; i++)
        lua_rawgeti(L, results, i);
    return count;
}

static int after_join(lua_State *L, int status, lua_KContext machine)
{
    (void)status;
    return take_up_wait(L, machine).released ? push_failure(L, "released") : push_results(L);
}

static int join(lua_State *L)
{
    const struct handle it = check_thread(L);
    if (!it.thread)
        return push_results(L);
    check_can_wait(L, it.machine, "join");
    if (it.thread == it.machine->scheduler.current)
        return luaL_error(L, "thread \"%s\" cannot join itself", it.thread->name);
    const struct wait wait = { WAIT_JOIN, KEYON_NEVER, it.thread->id, .what = "another thread" };
    return park(L, it.machine, &wait, after_join);
}

static int terminate(lua_State *L)
{
    const struct handle it = check_thread(L);
    check_can_switch(L, it.machine, "terminate");
    if (it.thread)
        end_thread(L, lua_gettop(L), it.thread, true);
    lua_pushboolean(L, it.thread != NULL);
    return return_after(L, it.machine, 0, 1, NULL);
}

static int release_wait(lua_State *L)
{
    const struct handle it = check_thread(L);
    check_can_switch(L, it.machine, "release_wait");
    lua_pushboolean(L, it.thread && scheduler_release(it.machine, it.thread));
    return return_after(L, it.machine, 0, 1, NULL);
}

static int set_priority(lua_State *L)
{
    const int32_t priority = check_range(L, 2, INT32_MIN, INT32_MAX);
    const struct handle it = check_thread(L);
    check_can_switch(L, it.machine, "set_priority");
    if (it.thread)
        scheduler_set_priority(it.machine, it.thread, priority);
    lua_pushvalue(L, 1);
    set_integer(L, "priority", priority);
    return return_after(L, it.machine, 0, 0, NULL);
}

static int status_of(lua_State *L)
{
    const struct handle it = check_thread(L);
    if (!it.thread && lua_getfield(L, 1, "ended") == LUA_TNIL)
        lua_pushstring(L, "terminated");
    else if (it.thread && it.thread == it.machine->scheduler.current)
        lua_pushstring(L, "running");
    else if (it.thread)
        lua_pushstring(L, it.thread->state == THREAD_READY ? "ready" : "waiting");
    return 1;
}

/* ---- Starting a thread ---- */

static int count_results(lua_State *L, int status, lua_KContext unused)
{
    (void)status;
    (void)unused;
    return lua_gettop(L);
}

static int call_function(lua_State *L, int status, lua_KContext unused)
{
    lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, unused, count_results);
    return count_results(L, status, unused);
}

/* A coroutine's first function. Its arguments are the thread's function and object. A thread from
 * a loaded state first finishes what it was doing, and its function gets the result of that. */
static int begin_body(lua_State *L)
{
    struct machine *machine = lua_touserdata(L, lua_upvalueindex(1));
    struct thread *thread = machine->scheduler.current;
    if (thread->wait.kind == WAIT_DEVICE) {
        lua_pushcfunction(L, resume_loaded_call);
        lua_pushlightuserdata(L, machine);
        lua_callk(L, 1, LUA_MULTRET, 0, call_function);
    } else if (thread->wait.kind == WAIT_DELAY || thread->wait.kind == WAIT_JOIN) {
        lua_pushboolean(L, !take_up_wait(L, (lua_KContext)machine).released);
    } else if (thread->has_result) {
        lua_pushinteger(L, thread->result);
        thread->has_result = false;
    } else {
        take_up_wait(L, (lua_KContext)machine);
    }
    return call_function(L, LUA_OK, 0);
}

struct settings {
    int32_t priority;
    uint64_t start; /* ticks from now */
};

static struct settings check_settings(lua_State *L, int index)
{
    struct settings settings = { DEFAULT_PRIORITY, 0 };
    if (!check_setting_names(L, index, "a thread", "priority", "start"))
        return settings;
    if (lua_getfield(L, index, "priority") != LUA_TNIL) {
        int exact = 0;
        const lua_Integer priority = lua_tointegerx(L, -1, &exact);
        if (!exact || lua_type(L, -1) != LUA_TNUMBER || priority != (int32_t)priority)
            luaL_error(L, "a thread's priority must be a 32-bit integer");
        settings.priority = (int32_t)priority;
    }
    lua_pop(L, 1);
    get_duration(L, index, "start", &settings.start);
    return settings;
}

static struct thread *find_bodiless(const struct scheduler *scheduler, const char *name)
{
    for (size_t i = 0; i < scheduler->live.count; i++) {
        struct thread *thread = scheduler->live.items[i];
        if (thread->id > scheduler->last_loaded_id)
            break;
        if (!thread->body && strcmp(thread->name, name) == 0)
            return thread;
    }
    return NULL;
}

/* machine:thread(name, settings, function), where the settings may be left out */
static int new_thread(lua_State *L)
{
    struct machine *machine = check_machine(L, 1);
    luaL_checktype(L, 2, LUA_TSTRING);
    const char *name = lua_tostring(L, 2);
    const int function = lua_isfunction(L, 3) ? 3 : 4;
    const struct settings settings = check_settings(L, function == 3 ? lua_gettop(L) + 1 : 3);
    luaL_checktype(L, function, LUA_TFUNCTION);
    check_can_switch(L, machine, "thread");
    if (lua_rawlen(L, 2) > MAX_THREAD_NAME)
        return luaL_error(L, "a thread's name has at most %d bytes", MAX_THREAD_NAME);
    struct thread *thread = find_bodiless(&machine->scheduler, name);
    if (!thread && (machine->scheduler.live.count == MAX_LIVE_THREADS ||
                    machine->scheduler.last_id == UINT32_MAX))
        return luaL_error(L, "a machine has at most %d threads at a time", MAX_LIVE_THREADS);
    if (!thread)
        thread = scheduler_spawn(machine, name, settings.priority, machine->now + settings.start);

    push_threads(L, 1);
    lua_createtable(L, 0, 8);
    luaL_setmetatable(L, "keyon.Thread");
    set_integer(L, "id", thread->id);
    set_text(L, "name", name);
    set_integer(L, "priority", thread->priority);
    lua_pushvalue(L, 1);
    lua_setfield(L, -2, "machine");
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, thread->id);

    lua_State *body = thread->body = lua_newthread(L);
    lua_rawseti(L, -3, -(lua_Integer)thread->id);
    lua_pushlightuserdata(L, machine);
    lua_pushcclosure(L, begin_body, 1);
    lua_pushvalue(L, function);
    lua_pushvalue(L, -3);
    lua_xmove(L, body, 3);
    return return_after(L, machine, 0, 1, NULL);
}

void open_threads(lua_State *L)
{
    static const luaL_Reg of_machine[] = {
        { "thread", new_thread },   { "burn", burn }, { "delay", delay },
        { "interrupt", interrupt }, { NULL, NULL },
    };
    static const luaL_Reg methods[] = {
        { "join", join },
        { "terminate", terminate },
        { "release_wait", release_wait },
        { "set_priority", set_priority },
        { "status", status_of },
        { NULL, NULL },
    };
    extend_type(L, "Machine", of_machine);
    define_type(L, "Thread", methods, NULL);
}
