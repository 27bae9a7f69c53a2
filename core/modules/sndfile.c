/* Reading audio files with libsndfile. */
#include <sndfile.h>

#include "module.h"

struct reader {
    SNDFILE *file;
    SF_INFO info;
};

static keyon_sample own_sample(const struct reader *reader)
{
    const int type = reader->info.format & SF_FORMAT_SUBMASK;
    const bool narrow =
        type == SF_FORMAT_PCM_16 || type == SF_FORMAT_PCM_S8 || type == SF_FORMAT_PCM_U8;
    return narrow ? KEYON_S16 : KEYON_F32;
}

static struct reader *check_reader(lua_State *L)
{
    struct reader *reader = luaL_checkudata(L, 1, "keyon.AudioReader");
    luaL_argcheck(L, reader->file, 1, "the file has been closed");
    return reader;
}

static int format(lua_State *L)
{
    const struct reader *reader = check_reader(L);
    lua_newtable(L);
    set_integer(L, "rate", reader->info.samplerate);
    set_text(L, "sample", sample_name(own_sample(reader)));
    set_integer(L, "channels", reader->info.channels);
    set_integer(L, "frames", reader->info.frames);
    return 1;
}

/* reader:read(frames, sample) gives stereo frames, and fewer at the end. */
static int read_frames(lua_State *L)
{
    struct reader *reader = check_reader(L);
    const sf_count_t wanted = check_range(L, 2, 0, 1 << 27);
    const bool floats =
        luaL_checkoption(L, 3, sample_name(own_sample(reader)), sample_names) == KEYON_F32;
    luaL_argcheck(L, floats || own_sample(reader) == KEYON_S16, 3, "the file has more bits");
    const size_t size = floats ? sizeof(float) : sizeof(int16_t);
    luaL_Buffer buffer;
    char *out = luaL_buffinitsize(L, &buffer, wanted * 2 * size);
    const sf_count_t count = floats ? sf_readf_float(reader->file, (float *)out, wanted)
                                    : sf_readf_short(reader->file, (short *)out, wanted);
    if (sf_error(reader->file))
        return push_failure(L, sf_strerror(reader->file));
    for (sf_count_t i = 2 * count - 1; reader->info.channels == 1 && i > 0; i--)
        memcpy(out + i * size, out + i / 2 * size, size);
    luaL_pushresultsize(&buffer, count * 2 * size);
    return 1;
}

static int close_reader(lua_State *L)
{
    struct reader *reader = luaL_checkudata(L, 1, "keyon.AudioReader");
    if (reader->file)
        sf_close(reader->file);
    reader->file = NULL;
    return 0;
}

/* FLAC from a pipe, and Ogg that is cut short, do not state their length. */
static sf_count_t count_frames(const char *path)
{
    SF_INFO info = { 0 };
    SNDFILE *file = sf_open(path, SFM_READ, &info);
    short samples[4096];
    sf_count_t count = 0;
    for (sf_count_t got; file && (got = sf_read_short(file, samples, KEYON_COUNT(samples))) > 0;)
        count += got / info.channels;
    if (file)
        sf_close(file);
    return count;
}

/* open(path) */
static int open_reader(lua_State *L)
{
    static const luaL_Reg methods[] = {
        { "format", format }, { "read", read_frames }, { "close", close_reader }, { NULL, NULL }
    };
    const char *path = luaL_checkstring(L, 1);
    lua_newtable(L);
    define_type(L, "AudioReader", methods, close_reader);
    struct reader *reader = new_object(L, "keyon.AudioReader", sizeof *reader, 0);
    reader->file = sf_open(path, SFM_READ, &reader->info);
    if (!reader->file)
        return push_failure(L, sf_strerror(NULL));
    if (reader->info.channels > 2)
        return push_failure(L, "it has more than two channels");
    if (reader->info.frames == SF_COUNT_MAX)
        reader->info.frames = count_frames(path);
    return 1;
}

MODULE(sndfile, { "open", open_reader })
