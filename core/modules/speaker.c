/* Playback through SDL2's audio queue. */
#include <math.h>

#include <SDL.h>

#include "audio/stream.h"
#include "module.h"

enum { DEVICE_FRAMES = 1024 };

struct speaker {
    SDL_AudioDeviceID device; /* 0 once closed */
    struct layout layout;
};

struct feeder {
    struct stream stream;
    SDL_AudioDeviceID device;
};

static struct speaker *check_speaker(lua_State *L, int index)
{
    struct speaker *speaker = luaL_checkudata(L, index, "keyon.Speaker");
    luaL_argcheck(L, speaker->device, index, "the speaker has been closed");
    return speaker;
}

static void enqueue(struct stream *stream, const void *frames, size_t count)
{
    const SDL_AudioDeviceID device = ((struct feeder *)stream)->device;
    if (SDL_QueueAudio(device, frames, count * layout_bytes(stream->takes)) != 0)
        stream_fail(stream, SDL_GetError());
}

/* feed(stream, speaker) gives false, and adds no stage, if the two differ in layout. */
static int feed(lua_State *L)
{
    static const struct stage stage = { enqueue };
    const struct layout gives = ((struct stream *)stream_check(L, NULL))->gives;
    const struct speaker *speaker = check_speaker(L, 2);
    const bool fits = gives.sample == speaker->layout.sample &&
                      gives.rate == speaker->layout.rate &&
                      gives.channels == speaker->layout.channels;
    if (fits)
        ((struct feeder *)stream_branch(L, &stage, sizeof(struct feeder)))->device =
            speaker->device;
    lua_pushboolean(L, fits);
    return 1;
}

/* speaker:queued() gives the seconds that wait to be played. */
static int queued(lua_State *L)
{
    const struct speaker *speaker = check_speaker(L, 1);
    if (SDL_GetAudioDeviceStatus(speaker->device) == SDL_AUDIO_STOPPED)
        return luaL_error(L, "the audio device has gone");
    const double bytes = SDL_GetQueuedAudioSize(speaker->device);
    lua_pushnumber(L, bytes / (double)layout_bytes(speaker->layout) / speaker->layout.rate);
    return 1;
}

static int set_paused(lua_State *L)
{
    SDL_PauseAudioDevice(check_speaker(L, 1)->device, lua_toboolean(L, 2));
    return 0;
}

static int clear(lua_State *L)
{
    SDL_ClearQueuedAudio(check_speaker(L, 1)->device);
    return 0;
}

static int close_speaker(lua_State *L)
{
    struct speaker *speaker = luaL_checkudata(L, 1, "keyon.Speaker");
    if (speaker->device) {
        SDL_CloseAudioDevice(speaker->device);
        SDL_Quit();
    }
    speaker->device = 0;
    return 0;
}

/* open(stream) gives a paused speaker for that layout. One may be open at a time. */
static int open_speaker(lua_State *L)
{
    static const luaL_Reg methods[] = {
        { "queued", queued },       { "pause", set_paused }, { "clear", clear },
        { "close", close_speaker }, { NULL, NULL },
    };
    const struct layout layout = ((struct stream *)stream_check(L, NULL))->gives;
    lua_newtable(L);
    define_type(L, "Speaker", methods, close_speaker);
    struct speaker *speaker = new_object(L, "keyon.Speaker", sizeof *speaker, 0);
    const SDL_AudioSpec wanted = {
        .freq = (int)lround(layout.rate),
        .format = layout.sample == KEYON_F32 ? AUDIO_F32SYS : AUDIO_S16SYS,
        .channels = layout.channels,
        .samples = DEVICE_FRAMES,
    };
    speaker->layout = layout;
    SDL_SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    if (SDL_Init(SDL_INIT_AUDIO) == 0)
        speaker->device = SDL_OpenAudioDevice(NULL, false, &wanted, NULL, 0);
    if (speaker->device)
        return 1;
    push_failure(L, SDL_GetError());
    SDL_Quit();
    return 2;
}

MODULE(speaker, { "open", open_speaker }, { "feed", feed })
