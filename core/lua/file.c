/* Input: files read at any offset, and zlib's two services. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "binding.h"

/* A file on disk, or a string that is its user value. */
struct file {
    int descriptor; /* -1 for a string, and once closed */
    const char *text;
    uint64_t size;
    uint64_t start; /* where it lies in the file on disk */
};

static size_t read_at(void *context, uint64_t offset, void *out, size_t size)
{
    const struct file *file = context;
    if (offset >= file->size)
        return 0;
    if (size > file->size - offset)
        size = file->size - offset;
    if (file->text) {
        memcpy(out, file->text + offset, size);
        return size;
    }
    size_t done = 0;
    while (done < size) {
        const ssize_t got =
            pread(file->descriptor, (char *)out + done, size - done, file->start + offset + done);
        if (got <= 0)
            break;
        done += got;
    }
    return done;
}

bool to_file(lua_State *L, int index, keyon_file *out)
{
    if (lua_type(L, index) == LUA_TSTRING) {
        const keyon_bytes bytes = check_bytes(L, index);
        struct file *wrapper = new_object(L, "keyon.File", sizeof *wrapper, index);
        *wrapper = (struct file){ -1, (const char *)bytes.data, bytes.size };
        lua_replace(L, index);
    }
    struct file *file = luaL_testudata(L, index, "keyon.File");
    if (file)
        *out = (keyon_file){ file->size, read_at, file };
    return file != NULL;
}

void push_file_part(lua_State *L, int descriptor, uint64_t start, uint64_t size)
{
    struct file *file = new_object(L, "keyon.File", sizeof *file, 0);
    *file = (struct file){ descriptor, NULL, size, start };
}

/* Opening must not block, as it would on a named pipe. */
static int open_path(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    struct file *file = new_object(L, "keyon.File", sizeof *file, 0);
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return push_failure(L, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return push_failure(L,
                            S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a plain file");
    file->size = status.st_size;
    return 1;
}

/* Starts a string of `size` bytes. The collector lets garbage grow as large as what is live, so a
 * string that is large beside the heap is worth a collection: it often replaces an earlier one. */
static char *start_string(lua_State *L, luaL_Buffer *buffer, size_t size)
{
    enum { LARGE_KIB = 4096, HEAP_SHARE = 8 };
    const size_t kib = size >> 10;
    if (kib >= LARGE_KIB && kib * HEAP_SHARE >= (size_t)lua_gc(L, LUA_GCCOUNT))
        lua_gc(L, LUA_GCCOLLECT);
    return luaL_buffinitsize(L, buffer, size);
}

/* file:read(offset, size); the result is shorter at the end. */
static int read_file(lua_State *L)
{
    struct file *file = luaL_checkudata(L, 1, "keyon.File");
    const uint64_t offset = check_range(L, 2, 0, LUA_MAXINTEGER);
    const uint64_t left = offset < file->size ? file->size - offset : 0;
    const uint64_t wanted = check_range(L, 3, 0, LUA_MAXINTEGER);
    const size_t size = wanted < left ? wanted : left;
    luaL_Buffer buffer;
    luaL_pushresultsize(&buffer, read_at(file, offset, start_string(L, &buffer, size), size));
    return 1;
}

static int size(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)((struct file *)luaL_checkudata(L, 1, "keyon.File"))->size);
    return 1;
}

static int close_file(lua_State *L)
{
    struct file *file = luaL_checkudata(L, 1, "keyon.File");
    if (file->descriptor >= 0)
        close(file->descriptor);
    *file = (struct file){ .descriptor = -1 };
    return 0;
}

static int sum(lua_State *L)
{
    const keyon_bytes bytes = check_bytes(L, 1);
    lua_pushinteger(L, (lua_Integer)crc32_z(luaL_optinteger(L, 2, 0), bytes.data, bytes.size));
    return 1;
}

/* Unpacks a zlib stream, or gzip streams that follow each other. What does not fit in `out` is
 * only counted. */
static bool inflate_into(keyon_bytes packed, size_t limit, char *out, size_t room, size_t *size,
                         keyon_error *error)
{
    enum { ZLIB_OR_GZIP = MAX_WBITS + 32 };
    Bytef spill[1 << 16];
    z_stream stream = { .next_in = packed.data, .avail_in = packed.size };
    int status = inflateInit2(&stream, ZLIB_OR_GZIP);
    for (*size = 0; status == Z_OK && *size <= limit;) {
        const size_t space = *size < room ? room - *size : sizeof spill;
        stream.next_out = *size < room ? (Bytef *)out + *size : spill;
        stream.avail_out = space;
        status = inflate(&stream, Z_NO_FLUSH);
        *size += space - stream.avail_out;
        if (status == Z_STREAM_END && stream.avail_in >= 2 &&
            !memcmp(stream.next_in, "\x1f\x8b", 2))
            status = inflateReset(&stream);
    }
    if (*size > limit && limit % (1 << 20) == 0)
        keyon_fail(error, "it unpacks to more than the limit of %zu MiB", limit >> 20);
    else if (*size > limit)
        keyon_fail(error, "it unpacks to more than the limit of %zu bytes", limit);
    else if (status == Z_BUF_ERROR)
        keyon_fail(error, "its compressed data is cut short");
    else
        keyon_fail(error, "its compressed data is damaged (%s)",
                   stream.msg ? stream.msg : zError(status));
    inflateEnd(&stream);
    return status == Z_STREAM_END && *size <= limit;
}

/* inflate(bytes, limit). Data that is packed more tightly than usual is measured first and unpacked
 * again, so a small file cannot take much memory on the way to its refusal. */
static int unpack(lua_State *L)
{
    enum { USUAL_RATIO = 8 };
    const keyon_bytes packed = check_bytes(L, 1);
    const size_t limit = check_range(L, 2, 0, INT32_MAX);
    luaL_argcheck(L, packed.size <= INT32_MAX, 1, "too large");
    size_t room = 0, size = packed.size < limit / USUAL_RATIO ? packed.size * USUAL_RATIO : limit;
    luaL_Buffer buffer;
    do {
        room = size;
        lua_settop(L, 2);
        keyon_error error;
        if (!inflate_into(packed, limit, start_string(L, &buffer, room), room, &size, &error))
            return push_failure(L, error.text);
    } while (size > room);
    luaL_pushresultsize(&buffer, size);
    return 1;
}

void open_file(lua_State *L)
{
    static const luaL_Reg functions[] = {
        { "open_file", open_path },
        { "crc32", sum },
        { "inflate", unpack },
        { NULL, NULL },
    };
    static const luaL_Reg methods[] = {
        { "read", read_file }, { "size", size }, { "close", close_file }, { NULL, NULL }
    };
    luaL_setfuncs(L, functions, 0);
    define_type(L, "File", methods, close_file);
}
