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

static void push_record(lua_State *L, const struct record *record)
{
    static const char *const kinds[] = {
        [RECORD_READY] = "ready",           [RECORD_RUNNING] = "running",
        [RECORD_WAITING] = "parked",        [RECORD_ENDED] = "ended",
        [RECORD_TERMINATED] = "terminated", [RECORD_CALL] = "call",
        [RECORD_RETURN] = "return",         [RECORD_MASKED] = "masked",
        [RECORD_UNMASKED] = "unmasked",
    };
    lua_createtable(L, 0, 5);
    set_number(L, "time", (double)record->time / TICKS_PER_US);
    set_text(L, "kind", kinds[record->kind]);
    set_integer(L, "thread", record->thread);
    set_text(L, "text", record->method ? record->method->name : record->text);
    if (record->kind == RECORD_CALL) {
        push_arguments(L, record);
        lua_setfield(L, -2, "arguments");
    } else if (record->value_count > 0) {
        set_integer(L, "result", record->values[0]);
    }
}

/* Returns the records, and the threads in the order of their ids. */
static int list(lua_State *L)
{
    const struct schedule *log = luaL_checkudata(L, 1, "keyon.Schedule");
    lua_createtable(L, (int)log->records.count, 0);
    for (size_t i = 0; i < log->records.count; i++) {
        push_record(L, &log->records.items[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_newtable(L);
    for (size_t i = 0; i < log->names.count; i++) {
        lua_newtable(L);
        set_integer(L, "id", log->names.items[i].id);
        set_integer(L, "priority", log->names.items[i].priority);
        set_text(L, "name", log->names.items[i].text);
        append(L);
    }
    return 2;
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
    static const luaL_Reg methods[] = { { "list", list }, { NULL, NULL } };
    luaL_setfuncs(L, functions, 0);
    define_type(L, "Schedule", methods, collect);
}
