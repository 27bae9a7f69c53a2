/* Guest buffers: machine:buffer() and the object that it returns. */
#include "binding.h"

struct buffer {
    const struct machine *machine;
    uint32_t address, size;
};

bool to_address(lua_State *L, int index, const struct machine *machine, uint32_t *address)
{
    *address = 0;
    if (lua_isnoneornil(L, index))
        return true;
    if (lua_isinteger(L, index)) {
        const lua_Integer value = lua_tointeger(L, index);
        *address = (uint32_t)value;
        return value >= INT32_MIN && value <= UINT32_MAX;
    }
    const struct buffer *buffer = luaL_testudata(L, index, "keyon.Buffer");
    if (buffer)
        *address = buffer->address;
    return buffer && buffer->machine == machine;
}

/* machine:buffer(bytes or size) */
static int new_buffer(lua_State *L)
{
    struct machine *machine = check_machine(L, 1);
    keyon_bytes bytes = { 0 };
    if (lua_type(L, 2) == LUA_TNUMBER)
        bytes.size = check_range(L, 2, 0, GUEST_MAX_BYTES);
    else
        bytes = check_bytes(L, 2);
    machine_sync(machine);
    const uint32_t address = guest_map(&machine->guest, bytes.size);
    if (address == 0)
        return luaL_error(L, "guest memory is full: it holds %d MiB", GUEST_MAX_BYTES >> 20);
    if (bytes.data)
        memcpy(guest_at(&machine->guest, address, bytes.size), bytes.data, bytes.size);
    struct buffer *buffer = new_object(L, "keyon.Buffer", sizeof *buffer, 1);
    *buffer = (struct buffer){ machine, address, bytes.size };
    return 1;
}

/* Devices read and write guest memory as they run, so they catch up first. */
static uint8_t *check_span(lua_State *L, const struct buffer *buffer, size_t offset, size_t size)
{
    struct machine *machine = check_owner(L, 1);
    uint8_t *data = guest_at(&machine->guest, buffer->address, buffer->size);
    if (!data)
        luaL_error(L, "the buffer is not part of the state that the machine has loaded");
    if (size > buffer->size - offset)
        luaL_error(L, "%I bytes at offset %I pass the end of a buffer of %I", (lua_Integer)size,
                   (lua_Integer)offset, (lua_Integer)buffer->size);
    machine_sync(machine);
    return data + offset;
}

static int write_buffer(lua_State *L)
{
    const struct buffer *buffer = luaL_checkudata(L, 1, "keyon.Buffer");
    const size_t offset = check_range(L, 2, 0, buffer->size);
    const keyon_bytes bytes = check_bytes(L, 3);
    uint8_t *data = check_span(L, buffer, offset, bytes.size);
    if (memcmp(data, bytes.data, bytes.size) == 0)
        return 0;
    size_t first = 0, end = bytes.size;
    while (data[first] == bytes.data[first])
        first++;
    while (data[end - 1] == bytes.data[end - 1])
        end--;
    memcpy(data, bytes.data, bytes.size);
    for (size_t i = 0; i < buffer->machine->devices.count; i++) {
        const struct device *device = buffer->machine->devices.items[i];
        if (device->has.waiting && device->has.waiting->written)
            device->has.waiting->written(device->self, buffer->address + offset + first,
                                         end - first);
    }
    return 0;
}

static int read_buffer(lua_State *L)
{
    const struct buffer *buffer = luaL_checkudata(L, 1, "keyon.Buffer");
    const size_t offset = lua_isnoneornil(L, 2) ? 0 : check_range(L, 2, 0, buffer->size);
    const size_t size = lua_isnoneornil(L, 3) ? buffer->size - offset
                                              : (size_t)check_range(L, 3, 0, GUEST_MAX_BYTES);
    lua_pushlstring(L, (const char *)check_span(L, buffer, offset, size), size);
    return 1;
}

static int address(lua_State *L)
{
    lua_pushinteger(L, ((struct buffer *)luaL_checkudata(L, 1, "keyon.Buffer"))->address);
    return 1;
}

static int size(lua_State *L)
{
    lua_pushinteger(L, ((struct buffer *)luaL_checkudata(L, 1, "keyon.Buffer"))->size);
    return 1;
}

void open_guest(lua_State *L)
{
    static const luaL_Reg of_machine[] = { { "buffer", new_buffer }, { NULL, NULL } };
    static const luaL_Reg methods[] = {
        { "write", write_buffer }, { "read", read_buffer }, { "address", address },
        { "size", size },          { NULL, NULL },
    };
    extend_type(L, "Machine", of_machine);
    define_type(L, "Buffer", methods, NULL);
}
