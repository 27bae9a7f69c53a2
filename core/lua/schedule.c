/* The scheduler's record of a run, from which keyon.timeline draws. */
#include "binding.h"

struct name {
    uint32_t id;
    int32_t priority;
    char text[MAX_THREAD_NAME + 1];
};

struct schedule {
    struct subscriber listener;
    const struct scheduler *scheduler;
    ARRAY(struct record) records;
    ARRAY(struct name) names; /* kept here, since a thread is freed when it ends */
};

static void keep_name(struct schedule *log, const struct thread *thread)
{
    struct name *name = ARRAY_ADD(log->names, 1);
    *name = (struct name){ thread->id, thread->priority };
    memcpy(name->text, thread->name, sizeof name->text);
}

static void keep_record(void *context, const void *item, size_t count)
{
    (void)count;
    struct schedule *log = context;
    const struct record *record = item;
    *ARRAY_ADD(log->records, 1) = *record;
    const uint32_t newest = log->names.count ? log->names.items[log->names.count - 1].id : 0;
    const struct thread *thread = scheduler_find(log->scheduler, record->thread);
    if (thread && thread->id > newest)
        keep_name(log, thread);
}

/* record_schedule(machine) */
static int record_schedule(lua_State *L)
{
    struct machine *machine = check_machine(L, 1);
    struct scheduler *scheduler = &machine->scheduler;
    struct schedule *log = new_object(L, "keyon.Schedule", sizeof *log, 1);
    *log = (struct schedule){ { keep_record, log }, scheduler };
    for (size_t i = 0; i < scheduler->live.count; i++) {
        const struct thread *thread = scheduler->live.items[i];
        struct record record = { machine->now, RECORD_WAITING, thread->id, thread->wait.what };
        if (thread->state == THREAD_READY)
            record.kind = thread == scheduler->current ? RECORD_RUNNING : RECORD_READY;
        keep_record(log, &record, 1);
    }
    feed_subscribe(&scheduler->records, &log->listener);
    return 1;
}

static void push_arguments(lua_State *L, const struct record *record)
{
    luaL_Buffer text;
    luaL_buffinit(L, &text);
    for (uint32_t i = 0; i < record->value_count; i++) {
        const keyon_type type = record->method->parameters[i].type;
        const long long value = record->values[i];
        char item[32] = "...";
        if (type == KEYON_ADDRESS)
            snprintf(item, sizeof item, value ? "0x%08llx" : "nil", value);
        else if (type == KEYON_INT || type == KEYON_WORD || type == KEYON_BOOL)
            snprintf(item, sizeof item, "%lld", value);
        luaL_addstring(&text, i > 0 ? ", " : "");
        luaL_addstring(&text, item);
    }
    luaL_pushresult(&text);
}

/* schedule:at(index) gives a record's time, kind, thread and text, and then a call's arguments or a
 * return's result. A long run has millions, so they are not made into tables. */
static int record_at(lua_State *L)
{
    static const char *const kinds[] = {
        [RECORD_READY] = "ready",           [RECORD_RUNNING] = "running",
        [RECORD_WAITING] = "parked",        [RECORD_ENDED] = "ended",
        [RECORD_TERMINATED] = "terminated", [RECORD_CALL] = "call",
        [RECORD_RETURN] = "return",         [RECORD_MASKED] = "masked",
        [RECORD_UNMASKED] = "unmasked",
    };
    const struct schedule *log = luaL_checkudata(L, 1, "keyon.Schedule");
    const lua_Integer index = check_range(L, 2, 1, (lua_Integer)log->records.count);
    const struct record *record = &log->records.items[index - 1];
    lua_pushnumber(L, (double)record->time / TICKS_PER_US);
    lua_pushstring(L, kinds[record->kind]);
    lua_pushinteger(L, record->thread);
    lua_pushstring(L, record->method ? record->method->name : record->text);
    if (record->kind == RECORD_CALL)
        push_arguments(L, record);
    else if (record->value_count > 0)
        lua_pushinteger(L, record->values[0]);
    else
        lua_pushnil(L);
    return 5;
}

static int count_records(lua_State *L)
{
    const struct schedule *log = luaL_checkudata(L, 1, "keyon.Schedule");
    lua_pushinteger(L, (lua_Integer)log->records.count);
    return 1;
}

/* The name and first priority of each thread, by id. */
static int list_threads(lua_State *L)
{
    const struct schedule *log = luaL_checkudata(L, 1, "keyon.Schedule");
    lua_newtable(L);
    for (size_t i = 0; i < log->names.count; i++) {
        lua_createtable(L, 0, 2);
        set_integer(L, "priority", log->names.items[i].priority);
        set_text(L, "name", log->names.items[i].text);
        lua_rawseti(L, -2, log->names.items[i].id);
    }
    return 1;
}

static int collect(lua_State *L)
{
    struct schedule *log = luaL_checkudata(L, 1, "keyon.Schedule");
    feed_unsubscribe(&log->listener);
    free(log->records.items);
    free(log->names.items);
    *log = (struct schedule){ 0 };
    return 0;
}

void open_schedule(lua_State *L)
{
    static const luaL_Reg functions[] = { { "record_schedule", record_schedule }, { NULL, NULL } };
    static const luaL_Reg methods[] = {
        { "at", record_at },
        { "count", count_records },
        { "threads", list_threads },
        { NULL, NULL },
    };
    luaL_setfuncs(L, functions, 0);
    define_type(L, "Schedule", methods, collect);
}
