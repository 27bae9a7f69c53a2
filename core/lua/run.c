/* machine:run(): gives the CPU to each thread's coroutine, and reports a run that cannot end. */
#include "threads.h"

#define DEFAULT_LIMIT (3600 * TICKS_PER_SECOND)

/* Virtual time does not bound a loop that spends none of it, so Lua's instructions are counted
 * too. Under the default limit they also end a loop that polls and never sleeps, in seconds. */
enum { HOOK_INSTRUCTIONS = 100000, SWITCH_INSTRUCTIONS = 20, MAX_INSTRUCTIONS = 200000000 };

struct run {
    struct machine *machine;
    bool has_limit;
    uint64_t progress;     /* when it was last looked at */
    uint64_t instructions; /* since it moved */
};

static const char run_key = 0;

/* ---- Reports ---- */

static void add_place(luaL_Buffer *report, lua_State *body)
{
    lua_Debug frame;
    for (int level = 0; body && lua_getstack(body, level, &frame); level++) {
        if (lua_getinfo(body, "Sl", &frame) && frame.currentline > 0) {
            lua_pushfstring(report->L, ", at %s:%d", frame.short_src, frame.currentline);
            luaL_addvalue(report);
            return;
        }
    }
    luaL_addstring(report, "; its function has not begun");
}

static void push_activity(lua_State *L, const struct scheduler *scheduler,
                          const struct thread *thread)
{
    const struct wait *wait = &thread->wait;
    const struct thread *joined = scheduler_find(scheduler, wait->joined);
    if (thread == scheduler->current)
        lua_pushfstring(L, "runs%s", scheduler->keeper ? " with dispatch disabled" : "");
    else if (thread->state == THREAD_READY && scheduler->dispatch_disabled)
        lua_pushstring(L, "is ready, but dispatch is disabled");
    else if (thread->state == THREAD_READY)
        lua_pushstring(L, "is ready, and waits for the CPU");
    else if (wait->kind == WAIT_JOIN && joined)
        lua_pushfstring(L, "waits for thread \"%s\" to end", joined->name);
    else if (wait->kind == WAIT_DEVICE)
        lua_pushfstring(L, "waits for %s in %s",
                        wait->what ? wait->what : wait->device->class->name, wait->method->name);
    else
        lua_pushfstring(L, "waits for %s", wait->what ? wait->what : "its time");
}

void push_report(lua_State *L, const struct machine *machine, const char *heading)
{
    const struct scheduler *scheduler = &machine->scheduler;
    luaL_Buffer report;
    luaL_buffinit(L, &report);
    lua_pushfstring(L, "%s at %I us", heading, (lua_Integer)(machine->now / TICKS_PER_US));
    luaL_addvalue(&report);
    for (size_t i = 0; i < scheduler->live.count; i++) {
        const struct thread *thread = scheduler->live.items[i];
        lua_pushfstring(L, "\n  thread \"%s\" (priority %d) ", thread->name, (int)thread->priority);
        luaL_addvalue(&report);
        push_activity(L, scheduler, thread);
        luaL_addvalue(&report);
        add_place(&report, thread->body);
    }
    if (scheduler->live.count == 0)
        luaL_addstring(&report, "\n  every thread has ended, but a buffer still plays");
    luaL_pushresult(&report);
}

/* ---- Running bodies ---- */

static bool spins(struct run *run, uint64_t instructions)
{
    const uint64_t progress = run->has_limit ? run->machine->now : run->machine->scheduler.idled;
    run->instructions = progress == run->progress ? run->instructions + instructions : 0;
    run->progress = progress;
    return run->instructions > MAX_INSTRUCTIONS;
}

static void push_spin_report(lua_State *L, const struct run *run)
{
    push_report(L, run->machine,
                run->has_limit ? "endless loop: the threads spend no virtual time"
                               : "endless loop: the CPU is never idle, and the run has no limit");
}

static void count_instructions(lua_State *L, lua_Debug *frame)
{
    (void)frame;
    lua_rawgetp(L, LUA_REGISTRYINDEX, &run_key);
    struct run *run = lua_touserdata(L, -1);
    lua_pop(L, 1);
    if (!run)
        return;
    /* Where it can, it hands back to the run, since the script might catch an error. The clock is
     * past the limit if the thread runs a device itself, which switches no threads. */
    const struct scheduler *scheduler = &run->machine->scheduler;
    const bool endless = spins(run, HOOK_INSTRUCTIONS);
    const bool can_yield =
        scheduler->current && scheduler->current->body == L && lua_isyieldable(L);
    if (can_yield && (endless || run->machine->now > scheduler->limit)) {
        lua_yield(L, 0);
    } else if (endless) {
        push_spin_report(L, run);
        lua_error(L);
    }
}

static void keep_results(lua_State *L, const struct thread *thread, int count)
{
    push_threads(L, 1);
    lua_rawgeti(L, -1, thread->id);
    lua_createtable(L, count, 1);
    set_integer(L, "n", count);
    for (; count > 0; count--) {
        lua_xmove(thread->body, L, 1);
        lua_rawseti(L, -2, count);
    }
    lua_setfield(L, -2, "results");
    lua_pop(L, 2);
}

static void push_fault(lua_State *L, const struct thread *thread)
{
    lua_xmove(thread->body, L, 1);
    if (lua_type(L, -1) != LUA_TSTRING)
        return;
    lua_pushfstring(L, "%s\nin thread \"%s\", with this", lua_tostring(L, -1), thread->name);
    luaL_traceback(L, thread->body, NULL, 0);
    lua_pushfstring(L, "%s %s", lua_tostring(L, -2), lua_tostring(L, -1));
}

/* Runs a thread until it hands back. False, with the error on the stack, if it fails. */
static bool run_body(lua_State *L, struct machine *machine, struct thread *thread)
{
    lua_State *body = thread->body;
    const bool begun = lua_status(body) == LUA_YIELD;
    if (!begun && lua_gettop(body) != 3) {
        lua_pushfstring(L, "the coroutine of thread \"%s\" was used by the script", thread->name);
        end_thread(L, 1, thread, true);
        return false;
    }
    if (!begun)
        lua_sethook(body, count_instructions, LUA_MASKCOUNT, HOOK_INSTRUCTIONS);
    else
        thread->has_result = false;
    /* On the stack, it is safe from the collector even if it terminates itself. */
    lua_pushthread(body);
    lua_xmove(body, L, 1);
    int count = 0;
    const int status = lua_resume(body, L, begun ? 0 : 2, &count);
    if (status == LUA_YIELD) {
        const bool by_script = count != 1 || lua_touserdata(body, -1) != machine;
        lua_pop(body, count);
        if (by_script)
            scheduler_set_priority(machine, thread, thread->priority);
    } else if (status != LUA_OK) {
        push_fault(L, thread);
    } else if (thread->state != THREAD_ENDED) {
        keep_results(L, thread, count);
    }
    if (status != LUA_YIELD && thread->state != THREAD_ENDED)
        end_thread(L, 1, thread, status != LUA_OK);
    if (status != LUA_OK && status != LUA_YIELD)
        return false;
    lua_pop(L, 1);
    return true;
}

/* False, with an error on the stack, or true with the way that it ended. */
static bool run_threads(lua_State *L, struct run *run, enum run_end *end)
{
    for (struct thread *thread; (thread = scheduler_next(run->machine, end));) {
        if (!run_body(L, run->machine, thread))
            return false;
        if (spins(run, SWITCH_INSTRUCTIONS)) {
            push_spin_report(L, run);
            return false;
        }
    }
    if (*end == RUN_DEADLOCK)
        push_report(L, run->machine, "deadlock");
    else if (*end == RUN_LIMIT && run->has_limit)
        push_report(L, run->machine, "the run reached its limit");
    else if (*end == RUN_LIMIT)
        push_report(L, run->machine, "the run reached the default limit of an hour");
    return *end == RUN_FINISHED || (*end == RUN_LIMIT && run->has_limit);
}

static void check_can_run(lua_State *L, const struct scheduler *scheduler)
{
    if (scheduler->running || scheduler->interrupt_depth > 0)
        luaL_error(L, "machine:run cannot be used inside a thread or an interrupt handler");
    for (size_t i = 0; i < scheduler->live.count; i++) {
        if (!scheduler->live.items[i]->body)
            luaL_error(L,
                       "thread \"%s\" of the loaded state has no function: give it one with "
                       "machine:thread",
                       scheduler->live.items[i]->name);
    }
}

/* machine:run({ limit = us, quiet = boolean }) */
static int run_machine(lua_State *L)
{
    struct machine *machine = check_machine(L, 1);
    struct run run = { machine };
    uint64_t limit = DEFAULT_LIMIT;
    bool quiet = false;
    if (check_setting_names(L, 2, "a run", "limit", "quiet")) {
        run.has_limit = get_duration(L, 2, "limit", &limit);
        lua_getfield(L, 2, "quiet");
        quiet = lua_toboolean(L, -1);
    }
    check_can_run(L, &machine->scheduler);

    lua_rawgetp(L, LUA_REGISTRYINDEX, &run_key);
    const int outer_run = lua_gettop(L);
    lua_pushlightuserdata(L, &run);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &run_key);
    scheduler_begin(machine, machine->now + limit);
    enum run_end end = RUN_FINISHED;
    const bool ended_well = run_threads(L, &run, &end);
    scheduler_finish(machine);
    lua_pushvalue(L, outer_run);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &run_key);
    if (!ended_well)
        return lua_error(L);

    machine_sync(machine);
    lua_pushboolean(L, end == RUN_FINISHED);
    if (end == RUN_FINISHED)
        return 1;
    lua_insert(L, -2);
    if (!quiet)
        machine_warn(machine, lua_tostring(L, -1));
    return 2;
}

void open_run(lua_State *L)
{
    static const luaL_Reg of_machine[] = { { "run", run_machine }, { NULL, NULL } };
    extend_type(L, "Machine", of_machine);
}
