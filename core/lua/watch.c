/* The watch object: what `keyon diff` compares of one device, cheap enough to read every frame. */
#include <zlib.h>

#include "binding.h"
#include "port.h"

enum { RECENT_ACCESSES = 1 << 16 };

struct field {
    enum { FIELD_PROBE, FIELD_REGISTER, FIELD_EDGES, FIELD_ACCESSES } kind;
    int32_t voice;
    uint32_t index; /* or a register's address */
};

/* Its user value is the device. */
struct watch {
    struct subscriber listener;
    struct device *device;
    ARRAY(struct field) fields;
    uint64_t digest, heard;
    ARRAY(struct access) recent; /* a ring; of each one's data, only the size is kept */
};

static struct watch *check_watch(lua_State *L, int index)
{
    struct watch *watch = luaL_checkudata(L, index, "keyon.Watch");
    check_owner(L, index);
    luaL_argcheck(L, watch->device, index, "the watch has been closed");
    return watch;
}

static void note_access(void *context, const void *item, size_t count)
{
    (void)count;
    struct watch *watch = context;
    struct access access = *(const struct access *)item;
    if (access.data.data)
        access.value = crc32_z(0, access.data.data, access.data.size);
    access.data.data = NULL;
    const uint64_t words[] = { access.kind, access.frame, access.address, access.value };
    for (size_t i = 0; i < KEYON_COUNT(words); i++)
        watch->digest = (watch->digest + words[i] + 1) * UINT64_C(0x9e3779b97f4a7c15);
    if (watch->recent.count < RECENT_ACCESSES)
        *ARRAY_ADD(watch->recent, 1) = access;
    else
        watch->recent.items[watch->heard % RECENT_ACCESSES] = access;
    watch->heard++;
}

/* watch(device) */
static int new_watch(lua_State *L)
{
    struct device *device = check_device(L, 1);
    struct watch *watch = new_object(L, "keyon.Watch", sizeof *watch, 1);
    *watch = (struct watch){ { note_access, watch }, device };
    feed_subscribe(&device->accesses, &watch->listener);
    return 1;
}

/* watch:add("probe", name, voice), ("register", address), ("edges") or ("accesses") */
static int add(lua_State *L)
{
    static const char *const kinds[] = { "probe", "register", "edges", "accesses", NULL };
    struct watch *watch = check_watch(L, 1);
    const struct extensions *has = &watch->device->has;
    struct field field = { luaL_checkoption(L, 2, NULL, kinds), -1 };
    const bool offered[] = { has->probes, has->bus, has->interrupt, true };
    luaL_argcheck(L, offered[field.kind], 2, "the device lacks that extension");
    if (field.kind == FIELD_REGISTER) {
        field.index = check_range(L, 3, 0, UINT32_MAX);
    } else if (field.kind == FIELD_PROBE) {
        if (!lua_isnoneornil(L, 4))
            field.voice = check_range(L, 4, 0, (lua_Integer)has->probes->voices - 1);
        const keyon_probe *list = field.voice < 0 ? has->probes->of_device : has->probes->of_voice;
        const int index = name_index(list, luaL_checkstring(L, 3));
        luaL_argcheck(L, index >= 0, 3, "there is no such probe");
        field.index = index;
    }
    *ARRAY_ADD(watch->fields, 1) = field;
    return 0;
}

static int64_t read_field(const struct watch *watch, struct field field)
{
    const struct device *device = watch->device;
    switch (field.kind) {
    case FIELD_PROBE:
        return device->has.probes->read(device->self, field.voice, field.index);
    case FIELD_REGISTER:
        return device->has.bus->read16(device->self, field.index);
    case FIELD_EDGES:
        return (int64_t)device->has.interrupt->edges(device->self);
    default:
        return (int64_t)watch->digest;
    }
}

/* Gives each field as eight bytes, in the processor's order. */
static int values(lua_State *L)
{
    const struct watch *watch = check_watch(L, 1);
    device_sync(watch->device);
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    for (size_t i = 0; i < watch->fields.count; i++) {
        const int64_t value = read_field(watch, watch->fields.items[i]);
        luaL_addlstring(&buffer, (const char *)&value, sizeof value);
    }
    luaL_pushresult(&buffer);
    return 1;
}

static int count_accesses(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)check_watch(L, 1)->heard);
    return 1;
}

/* watch:access(number), from 1. Nil for one that is still to come, or no longer kept. */
static int access_numbered(lua_State *L)
{
    const struct watch *watch = check_watch(L, 1);
    const uint64_t index = luaL_checkinteger(L, 2) - 1;
    if (index >= watch->heard || watch->heard - index > RECENT_ACCESSES)
        return 0;
    const struct access *access = &watch->recent.items[index % RECENT_ACCESSES];
    lua_createtable(L, 0, 5);
    set_text(L, "kind", access_name(access->kind));
    set_integer(L, "frame", (lua_Integer)access->frame);
    set_integer(L, "address", access->address);
    set_integer(L, "value", access->value);
    set_integer(L, "size", (lua_Integer)access->data.size);
    return 1;
}

static int collect(lua_State *L)
{
    struct watch *watch = luaL_checkudata(L, 1, "keyon.Watch");
    feed_unsubscribe(&watch->listener);
    free(watch->fields.items);
    free(watch->recent.items);
    *watch = (struct watch){ 0 };
    return 0;
}

/* watch:first_difference(other watch, region) gives an offset and the two bytes there, or nothing.
 * It looks as far as the shorter region goes. */
static int first_difference(lua_State *L)
{
    enum { PIECE = 1 << 14 };
    struct device *devices[] = { check_watch(L, 1)->device, check_watch(L, 2)->device };
    int regions[2];
    uint32_t left = UINT32_MAX;
    for (size_t side = 0; side < 2; side++) {
        regions[side] = port_region(devices[side], luaL_checkstring(L, 3));
        luaL_argcheck(L, regions[side] >= 0, 3, "there is no such region");
        const uint32_t size = devices[side]->has.memory->regions[regions[side]].size;
        left = size < left ? size : left;
        device_sync(devices[side]);
    }
    uint8_t bytes[2][PIECE];
    for (uint32_t at = 0, size; (size = left < PIECE ? left : PIECE) > 0;
         at += size, left -= size) {
        for (size_t side = 0; side < 2; side++)
            devices[side]->has.memory->peek(devices[side]->self, regions[side], at, bytes[side],
                                            size);
        if (memcmp(bytes[0], bytes[1], size) == 0)
            continue;
        uint32_t i = 0;
        while (bytes[0][i] == bytes[1][i])
            i++;
        lua_pushinteger(L, at + i);
        lua_pushinteger(L, bytes[0][i]);
        lua_pushinteger(L, bytes[1][i]);
        return 3;
    }
    return 0;
}

void open_watch(lua_State *L)
{
    static const luaL_Reg functions[] = { { "watch", new_watch }, { NULL, NULL } };
    static const luaL_Reg methods[] = {
        { "add", add },
        { "values", values },
        { "count", count_accesses },
        { "access", access_numbered },
        { "first_difference", first_difference },
        { NULL, NULL },
    };
    luaL_setfuncs(L, functions, 0);
    define_type(L, "Watch", methods, collect);
}
