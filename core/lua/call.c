/* Calls from Lua into a method table: the arguments, the results, the wait and the cost. */
#include "threads.h"

struct reply {
    keyon_reply table; /* first, so that a callback finds the rest */
    lua_State *L;
    int depth;
};

/* Files the value on top of the stack in the open table, or leaves it as a result. */
static void place(struct reply *reply, const char *key)
{
    if (reply->depth > 0 && key)
        lua_setfield(reply->L, -2, key);
    else if (reply->depth > 0)
        append(reply->L);
    else
        luaL_checkstack(reply->L, 4, "too many results");
}

static void reply_integer(keyon_reply *reply, const char *key, int64_t value)
{
    lua_pushinteger(((struct reply *)reply)->L, value);
    place((struct reply *)reply, key);
}

static void reply_number(keyon_reply *reply, const char *key, double value)
{
    lua_pushnumber(((struct reply *)reply)->L, value);
    place((struct reply *)reply, key);
}

static void reply_boolean(keyon_reply *reply, const char *key, bool value)
{
    lua_pushboolean(((struct reply *)reply)->L, value);
    place((struct reply *)reply, key);
}

static void reply_bytes(keyon_reply *reply, const char *key, const void *data, size_t size)
{
    lua_pushlstring(((struct reply *)reply)->L, data, size);
    place((struct reply *)reply, key);
}

/* An open table lies on the stack above its key, or above nil. */
static void reply_open(keyon_reply *table, const char *key)
{
    struct reply *reply = (struct reply *)table;
    luaL_checkstack(reply->L, 6, "results are nested too deeply");
    lua_pushstring(reply->L, key);
    lua_newtable(reply->L);
    reply->depth++;
}

static void reply_close(keyon_reply *table)
{
    struct reply *reply = (struct reply *)table;
    if (--reply->depth > 0 && !lua_isnil(reply->L, -2)) {
        lua_rawset(reply->L, -3);
    } else {
        lua_remove(reply->L, -2);
        place(reply, NULL);
    }
}

static const keyon_reply reply_table = { reply_integer, reply_number, reply_boolean,
                                         reply_bytes,   reply_open,   reply_close };

static bool to_integer(lua_State *L, int index, int64_t *value)
{
    int exact = 0;
    *value = lua_tointegerx(L, index, &exact);
    return exact && lua_type(L, index) == LUA_TNUMBER;
}

/* Returns what was expected instead, or null if the value fits. */
static const char *convert(lua_State *L, int index, keyon_type type, const struct device *device,
                           keyon_argument *out)
{
    uint32_t address = 0;
    switch (type) {
    case KEYON_INT:
        return to_integer(L, index, &out->integer) ? NULL : "an integer";
    case KEYON_WORD:
        if (!to_integer(L, index, &out->integer))
            return "an integer";
        return out->integer >= INT32_MIN && out->integer <= UINT32_MAX ? NULL : "a 32-bit integer";
    case KEYON_NUMBER:
        out->number = lua_tonumber(L, index);
        return lua_type(L, index) == LUA_TNUMBER ? NULL : "a number";
    case KEYON_BOOL:
        out->integer = lua_toboolean(L, index);
        return lua_isboolean(L, index) ? NULL : "true or false";
    case KEYON_BYTES:
    case KEYON_KEPT_BYTES:
        if (lua_type(L, index) != LUA_TSTRING)
            return "a string";
        out->bytes = check_bytes(L, index);
        if (type == KEYON_KEPT_BYTES && device)
            keep_with_device(L, 1, index);
        return NULL;
    case KEYON_FILE:
    case KEYON_KEPT_FILE:
        if (!to_file(L, index, &out->file))
            return "an open file or a string";
        if (type == KEYON_KEPT_FILE && device)
            keep_with_device(L, 1, index);
        return NULL;
    case KEYON_ADDRESS:
        if (!to_address(L, index, device ? device->machine : NULL, &address))
            return "a buffer of this machine, an address or nil";
        out->integer = address;
        return NULL;
    }
    return "a type that this keyon does not know";
}

static const char *describe_value(lua_State *L, int index)
{
    if (lua_type(L, index) == LUA_TNUMBER)
        return luaL_tolstring(L, index, NULL);
    return luaL_typename(L, index);
}

static void take_arguments(lua_State *L, const keyon_method *method, const struct device *device,
                           keyon_argument *arguments)
{
    const int first = device ? 2 : 1;
    int count = 0;
    for (; count < KEYON_MAX_ARGUMENTS && method->parameters[count].name; count++) {
        const keyon_parameter *parameter = &method->parameters[count];
        arguments[count] = (keyon_argument){ 0 };
        if (parameter->optional && lua_isnoneornil(L, first + count))
            continue;
        arguments[count].given = true;
        const char *expected =
            convert(L, first + count, parameter->type, device, &arguments[count]);
        if (expected)
            luaL_error(L, "%s: argument %d (%s) must be %s, got %s", method->name, count + 1,
                       parameter->name, expected, describe_value(L, first + count));
    }
    memset(arguments + count, 0, (KEYON_MAX_ARGUMENTS - count) * sizeof *arguments);
    int given = lua_gettop(L) - first + 1;
    while (given > count && lua_isnil(L, first + given - 1))
        given--;
    if (given > count)
        luaL_error(L, "%s takes %d argument%s, got %d", method->name, count, count == 1 ? "" : "s",
                   given);
}

static struct device *check_self(lua_State *L, const keyon_class *class, const keyon_method *method)
{
    struct device *device = lua_type(L, 1) == LUA_TUSERDATA ? check_device(L, 1) : NULL;
    if (!device || device->class != class)
        luaL_error(L, "%s is a method of %s: call it as device:%s(...)", method->name, class->name,
                   method->name);
    return device;
}

/* One turn of a call: its start, or a resumption. The results go on top of the stack. */
struct turn {
    keyon_call call;
    struct reply reply;
    keyon_error error;
    struct device *device; /* null for a plugin's own function */
    const keyon_method *method;
    int top;
};

static void begin_turn(lua_State *L, struct turn *turn, struct device *device,
                       const keyon_method *method)
{
    turn->reply = (struct reply){ reply_table, L, 0 };
    turn->error.text[0] = '\0';
    turn->call = (keyon_call){ .selector = method->selector,
                               .reply = &turn->reply.table,
                               .error = &turn->error,
                               .wake_at = KEYON_NEVER };
    turn->device = device;
    turn->method = method;
    turn->top = lua_gettop(L);
    if (!device)
        return;
    const struct scheduler *scheduler = &device->machine->scheduler;
    device_sync(device);
    turn->call.time = device_now(device);
    turn->call.context = scheduler_context(scheduler);
    if (scheduler->current && turn->call.context != KEYON_IN_INTERRUPT)
        turn->call.thread = scheduler->current->id;
}

static void record_call(const struct turn *turn, const keyon_argument *arguments)
{
    struct record record = { 0, RECORD_CALL, turn->call.thread, NULL, turn->method };
    while (record.value_count < RECORD_ARGUMENTS && arguments[record.value_count].given) {
        record.values[record.value_count] = arguments[record.value_count].integer;
        record.value_count++;
    }
    scheduler_record(turn->device->machine, record);
}

/* A state that is saved while the thread pays for the call must hold its result. */
static int pay_and_return(lua_State *L, const struct turn *turn)
{
    struct machine *machine = turn->device->machine;
    const int results = lua_gettop(L) - turn->top;
    const bool is_integer = results > 0 && lua_isinteger(L, turn->top + 1);
    const int64_t result = is_integer ? lua_tointeger(L, turn->top + 1) : 0;
    if (machine->scheduler.records.first)
        scheduler_record(
            machine,
            (struct record){
                0, RECORD_RETURN, turn->call.thread, NULL, turn->method, is_integer, { result } });
    uint64_t cost = 0;
    if (turn->call.cost > 0)
        cost = device_tick_at(turn->device, turn->call.time + turn->call.cost) - machine->now;
    return return_after(L, machine, cost, results, is_integer ? &result : NULL);
}

static int resume_call(lua_State *L, int status, lua_KContext context);

static int conclude(lua_State *L, struct turn *turn, keyon_outcome outcome)
{
    struct device *device = turn->device;
    const keyon_call *call = &turn->call;
    const bool can_resume = outcome == KEYON_WAIT && device && device->has.waiting;
    if (can_resume && call->context == KEYON_IN_THREAD) {
        const struct wait wait = { WAIT_DEVICE,
                                   device_tick_at(device, call->wake_at),
                                   0,
                                   device,
                                   turn->method,
                                   call->continuation,
                                   call->waits_for };
        return park(L, device->machine, &wait, resume_call);
    }
    if (can_resume && call->context != KEYON_OUTSIDE)
        outcome = device->has.waiting->resume(device->self, &turn->call, KEYON_CANNOT_WAIT);

    if (outcome == KEYON_DONE)
        return device ? pay_and_return(L, turn) : lua_gettop(L) - turn->top;
    if (outcome == KEYON_BAD_DATA)
        return push_failure(L, turn->error.text);
    if (outcome == KEYON_WAIT)
        return luaL_error(L, "%s would wait, which only a thread can do", turn->method->name);
    return luaL_error(L, "%s: %s", turn->method->name, turn->error.text);
}

static int resume_call(lua_State *L, int status, lua_KContext context)
{
    (void)status;
    const struct wait wait = take_up_wait(L, context);
    const keyon_wake why = wait.released ? KEYON_RELEASED : KEYON_WOKEN;
    struct turn turn;
    begin_turn(L, &turn, wait.device, wait.method);
    turn.call.continuation = wait.continuation;
    return conclude(L, &turn, turn.device->has.waiting->resume(turn.device->self, &turn.call, why));
}

int resume_loaded_call(lua_State *L)
{
    return resume_call(L, LUA_OK, (lua_KContext)lua_touserdata(L, 1));
}

static int call_method(lua_State *L)
{
    const keyon_class *class = lua_touserdata(L, lua_upvalueindex(1));
    const keyon_method *method = lua_touserdata(L, lua_upvalueindex(2));
    struct device *device = class ? check_self(L, class, method) : NULL;
    keyon_argument arguments[KEYON_MAX_ARGUMENTS];
    take_arguments(L, method, device, arguments);
    if (device)
        check_can_switch(L, device->machine, method->name);

    struct turn turn;
    begin_turn(L, &turn, device, method);
    turn.call.arguments = arguments;
    if (device && device->machine->scheduler.records.first)
        record_call(&turn, arguments);
    return conclude(L, &turn, method->call(device ? device->self : NULL, &turn.call));
}

void push_method(lua_State *L, const keyon_class *class, const keyon_method *method)
{
    lua_pushlightuserdata(L, (void *)class);
    lua_pushlightuserdata(L, (void *)method);
    lua_pushcclosure(L, call_method, 2);
}
