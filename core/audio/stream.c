#include "stream.h"

#include <errno.h>
#include <fcntl.h>

/* Large writes at aligned offsets cost the kernel about half as much as small ones. */
enum { FILE_BUFFER_BYTES = 1 << 18 };

static const struct stage root_stage = { stream_send };

static void take(struct stream *stream, const void *frames, size_t count)
{
    if (!stream->finished && !stream->root->failed)
        stream->stage->write(stream, frames, count);
    stream->position += count;
}

void stream_send(struct stream *stream, const void *frames, size_t count)
{
    const size_t each = layout_bytes(stream->gives);
    for (size_t done = 0; done < count; done += BLOCK_FRAMES) {
        for (struct stream *to = stream->first_branch; to; to = to->next_branch)
            take(to, (const char *)frames + done * each, smaller(count - done, BLOCK_FRAMES));
    }
}

void stream_fail(struct stream *stream, const char *reason)
{
    if (!atomic_exchange(&stream->root->failed, true))
        keyon_fail(&stream->root->error, "%s", reason);
}

void *stream_check(lua_State *L, const struct stage *stage)
{
    struct stream *stream = luaL_checkudata(L, 1, "keyon.Stream");
    luaL_argcheck(L, !stream->closed, 1, "the stream has been closed");
    luaL_argcheck(L, !stage || stream->stage == stage, 1, "the stream is of another kind");
    return stream;
}

/* The streams of a tree share one user value, a list of them all, so they live and die together. */
static struct stream *push_stream(lua_State *L, const struct stage *stage, size_t size)
{
    struct stream *stream = new_object(L, "keyon.Stream", size, -1);
    stream->stage = stage;
    stream->root = stream;
    lua_insert(L, -2);
    lua_pushvalue(L, -2);
    append(L);
    lua_pop(L, 1);
    return stream;
}

void *stream_branch(lua_State *L, const struct stage *stage, size_t size)
{
    struct stream *source = stream_check(L, NULL);
    luaL_argcheck(L, source->root->position == 0, 1, "the stream has already started");
    lua_getiuservalue(L, 1, 1);
    struct stream *stream = push_stream(L, stage, size);
    stream->takes = stream->gives = source->gives;
    stream->root = source->root;
    stream->next_branch = source->first_branch;
    source->first_branch = stream;
    return stream;
}

void stream_open_file(lua_State *L, struct stream *stream, int index)
{
    const luaL_Stream *file = luaL_checkudata(L, index, LUA_FILEHANDLE);
    luaL_argcheck(L, file->closef, index, "the file has been closed");
    const int descriptor = fflush(file->f) == 0 ? fcntl(fileno(file->f), F_DUPFD_CLOEXEC, 0) : -1;
    stream->file = descriptor >= 0 ? fdopen(descriptor, "wb") : NULL;
    if (!stream->file) {
        stream_fail(stream, strerror(errno));
        return;
    }
    stream->file_buffer = must_have(malloc(FILE_BUFFER_BYTES));
    setvbuf(stream->file, stream->file_buffer, _IOFBF, FILE_BUFFER_BYTES);
}

bool stream_put(struct stream *stream, const void *bytes, size_t size)
{
    if (!stream->root->failed && fwrite(bytes, 1, size, stream->file) < size)
        stream_fail(stream, strerror(errno));
    return !stream->root->failed;
}

static struct stream *push_root(lua_State *L, keyon_sample sample, double rate)
{
    lua_newtable(L);
    struct stream *stream = push_stream(L, &root_stage, sizeof *stream);
    stream->takes = stream->gives = (struct layout){ sample, 2, rate };
    return stream;
}

static void hear(void *stream, const void *frames, size_t count)
{
    take(stream, frames, count);
}

/* device:stream(tap or stem) starts at the machine's present. */
static int listen_to(lua_State *L)
{
    struct signal signal;
    keyon_error error;
    if (!signal_find(&signal, check_device(L, 1), luaL_optstring(L, 2, NULL), &error))
        return push_failure(L, error.text);
    const keyon_format format = signal_format(signal);
    struct stream *stream = push_root(L, format.sample, frame_rate(format));
    stream->listener = (struct subscriber){ hear, stream };
    signal_subscribe(signal, &stream->listener);
    return 1;
}

/* new_stream(sample, rate) makes a root for stream:write. */
static int new_stream(lua_State *L)
{
    push_root(L, luaL_checkoption(L, 1, NULL, sample_names), luaL_checknumber(L, 2));
    return 1;
}

static int write_frames(lua_State *L)
{
    struct stream *stream = stream_check(L, &root_stage);
    const keyon_bytes bytes = check_bytes(L, 2);
    const size_t each = layout_bytes(stream->takes);
    luaL_argcheck(L, bytes.size % each == 0, 2, "whole stereo frames expected");
    take(stream, bytes.data, bytes.size / each);
    return 0;
}

static int format(lua_State *L)
{
    const struct layout gives = ((struct stream *)stream_check(L, NULL))->gives;
    lua_newtable(L);
    set_number(L, "rate", gives.rate);
    set_text(L, "sample", sample_name(gives.sample));
    set_integer(L, "channels", gives.channels);
    return 1;
}

/* The frames taken, and the samples clipped. Behind a relay, ask only once it has finished. */
static int count_frames(lua_State *L)
{
    const struct stream *stream = stream_check(L, NULL);
    lua_pushinteger(L, (lua_Integer)stream->position);
    lua_pushinteger(L, (lua_Integer)stream->clipped);
    return 2;
}

static int has_failed(lua_State *L)
{
    lua_pushboolean(L, ((struct stream *)stream_check(L, NULL))->root->failed);
    return 1;
}

static void close_file(struct stream *stream)
{
    if (stream->file && fclose(stream->file) != 0)
        stream_fail(stream, strerror(errno));
    free(stream->file_buffer);
    stream->file = NULL;
    stream->file_buffer = NULL;
}

static void finish_tree(struct stream *stream)
{
    feed_unsubscribe(&stream->listener);
    if (!stream->finished && stream->stage->finish)
        stream->stage->finish(stream);
    stream->finished = true;
    close_file(stream);
    for (struct stream *branch = stream->first_branch; branch; branch = branch->next_branch)
        finish_tree(branch);
}

/* Finishes the whole tree. Gives true, or nil and the reason for its first failure. */
static int finish(lua_State *L)
{
    struct stream *root = ((struct stream *)stream_check(L, NULL))->root;
    finish_tree(root);
    if (root->failed)
        return push_failure(L, root->error.text);
    lua_pushboolean(L, true);
    return 1;
}

/* From the root down, so that a relay's thread has ended before its branches go. */
static void close_tree(struct stream *stream)
{
    feed_unsubscribe(&stream->listener);
    if (stream->stage->release)
        stream->stage->release(stream);
    stream->closed = true;
    close_file(stream);
    for (struct stream *branch = stream->first_branch; branch; branch = branch->next_branch)
        close_tree(branch);
}

static int close_stream(lua_State *L)
{
    struct stream *stream = luaL_checkudata(L, 1, "keyon.Stream");
    if (!stream->closed) {
        stream_fail(stream, "it was closed");
        close_tree(stream->root);
    }
    return 0;
}

void open_streams(lua_State *L)
{
    static const luaL_Reg functions[] = { { "new_stream", new_stream }, { NULL, NULL } };
    static const luaL_Reg of_device[] = { { "stream", listen_to }, { NULL, NULL } };
    static const luaL_Reg methods[] = {
        { "write", write_frames },
        { "format", format },
        { "frames", count_frames },
        { "failed", has_failed },
        { "finish", finish },
        { "close", close_stream },
        { NULL, NULL },
    };
    luaL_setfuncs(L, functions, 0);
    extend_type(L, "Device", of_device);
    define_type(L, "Stream", methods, close_stream);
    open_stages(L);
    open_seam(L);
    open_relay(L);
    open_pcm(L);
}
