/* The psx_sample device: plays ADPCM of any length on a voice of the SPU.
 *
 * The blocks go through a ring of two halves in the SPU's memory, with the sample's loop unrolled.
 * A voice keeps its history across a jump, so it sounds as if the whole sample were there. */
#include "adpcm.h"
#include "media.h"
#include "player.h"
#include "support/state.h"
#include "vag.h"

enum {
    HALF_BLOCKS = 512,
    HALF_BYTES = HALF_BLOCKS * BLOCK_BYTES,
    RING_AT = 0x1010, /* the lowest address that libspu gives out */
    ADDRESS_UNIT_BYTES = 8,
    UNIT_PITCH = 0x1000,
    MAX_PITCH = 0x3FFF,
    KEY_ON_FRAMES = 5,   /* before the first sample plays */
    FLAT_ADSR1 = 0x00FF, /* the fastest attack, and no decay */
};

struct sample_player {
    struct player base;
    struct sample sample;
    struct course course;
    keyon_time started_at;
    uint64_t halves; /* sent so far */
};

static void reset(keyon_device *device)
{
    struct sample_player *player = (struct sample_player *)device;
    player_reset(&player->base);
    player->sample = (struct sample){ .channels = 1, .rate_hz = SPU_RATE_HZ };
}

static uint32_t pitch_of(const struct sample *sample)
{
    const uint32_t pitch = sample->rate_hz * UNIT_PITCH / SPU_RATE_HZ;
    return pitch < MAX_PITCH ? pitch : MAX_PITCH;
}

static keyon_time frames_for(const struct sample *sample, uint64_t blocks)
{
    const uint32_t pitch = pitch_of(sample);
    return (blocks * BLOCK_SAMPLES * UNIT_PITCH + pitch - 1) / pitch;
}

static uint32_t ring_address(uint32_t channel, uint64_t half)
{
    return (RING_AT + (2 * channel + half % 2) * HALF_BYTES) / ADDRESS_UNIT_BYTES;
}

/* Sends the next half of a channel's ring. */
static void send_half(const struct sample_player *player, const struct view *view, uint32_t channel)
{
    const struct course course = player->course;
    const uint64_t first = player->halves * HALF_BLOCKS;
    uint8_t half[HALF_BYTES] = { 0 };
    for (uint32_t filled = 0; filled < HALF_BLOCKS;) {
        uint64_t block = first + filled;
        if (block >= course.end && course.loop == course.end)
            break;
        if (block >= course.end)
            block = course.loop + (block - course.loop) % (course.end - course.loop);
        const uint32_t left = course.end - (uint32_t)block, room = HALF_BLOCKS - filled;
        const uint32_t count = left < room ? left : room;
        sample_read(view, &player->sample, channel, (uint32_t)block, count,
                    half + filled * BLOCK_BYTES);
        filled += count;
    }

    for (uint32_t i = 0; i < HALF_BLOCKS; i++) {
        const uint64_t in_ring = (first + i) % (2 * HALF_BLOCKS);
        uint8_t flags = in_ring == 0 ? FLAG_LOOP_START : 0;
        if (course.loop == course.end && first + i + 1 >= course.end)
            flags |= FLAG_END;
        else if (in_ring == 2 * HALF_BLOCKS - 1)
            flags |= FLAG_END | FLAG_REPEAT;
        half[i * BLOCK_BYTES + BLOCK_FLAGS_AT] = flags;
    }
    player_write(&player->base, REG_TSA, ring_address(channel, player->halves));
    const keyon_bus *bus = player->base.bus.table;
    bus->dma_write(player->base.bus.device, half, sizeof half);
}

/* The next half goes out when the voice is in the middle of the last one. */
static keyon_time next_due(const struct sample_player *player)
{
    const uint64_t sent = player->halves * HALF_BLOCKS;
    if (sent == 0 || (player->course.loop == player->course.end && sent >= player->course.end))
        return KEYON_NEVER;
    return player->started_at + frames_for(&player->sample, sent - HALF_BLOCKS / 2);
}

static void send_next(struct sample_player *player)
{
    const struct view view = view_open(player->base.file);
    for (uint32_t channel = 0; channel < player->sample.channels; channel++)
        send_half(player, &view, channel);
    player->halves++;
    player->base.due = next_due(player);
}

static void advance(keyon_device *device, keyon_time now)
{
    struct sample_player *player = (struct sample_player *)device;
    player->base.now = now;
    while (player->base.due <= now)
        send_next(player);
}

static keyon_length length(keyon_device *device, keyon_time limit)
{
    const struct sample_player *player = (const struct sample_player *)device;
    const struct course course = player->course;
    const keyon_time intro_end =
        player->started_at + KEY_ON_FRAMES + frames_for(&player->sample, course.loop);
    keyon_length result = {
        .ending = course.loop < course.end ? KEYON_LOOPS : KEYON_ENDS,
        .intro_ticks = course.loop,
        .loop_ticks = course.end - course.loop,
        .intro = intro_end > player->base.now ? intro_end - player->base.now : 0,
        .loop = frames_for(&player->sample, course.end - course.loop),
        .notes = course.end > 0,
        .stems = course.end > 0,
    };
    if (result.intro + result.loop > limit)
        result.ending = KEYON_TOO_LONG;
    return result;
}

static void key_on(const struct sample_player *player)
{
    const struct player *base = &player->base;
    const keyon_stems *stems = base->stems.table;
    const uint32_t channels = player->sample.channels;
    for (uint32_t voice = 0; voice < channels; voice++) {
        player_write(base, voice_register(voice, VOICE_LEFT), voice == 0 ? FULL_VOLUME : 0);
        player_write(base, voice_register(voice, VOICE_RIGHT),
                     voice == channels - 1 ? FULL_VOLUME : 0);
        player_write(base, voice_register(voice, VOICE_PITCH), pitch_of(&player->sample));
        player_write(base, voice_register(voice, VOICE_START), ring_address(voice, 0));
        player_write(base, voice_register(voice, VOICE_ADSR1), FLAT_ADSR1);
        player_write(base, voice_register(voice, VOICE_ADSR2), 0);
        if (stems && stems->assign)
            stems->assign(base->stems.device, voice, 0);
    }
    /* A stereo sample before this one may still hold the second voice. */
    player_write(base, REG_KOFF, channels == 1 ? 2 : 0);
    player_write(base, REG_KON, channels == 1 ? 1 : 3);
}

static bool is_playable(const struct sample *sample)
{
    return sample->at <= INT64_MAX && sample->rate_hz >= SAMPLE_MIN_RATE_HZ &&
           sample->rate_hz <= SAMPLE_MAX_RATE_HZ && sample->interleave % BLOCK_BYTES == 0 &&
           (sample->channels == 1 || (sample->channels == 2 && sample->interleave > 0));
}

static keyon_outcome play(keyon_device *device, keyon_call *call)
{
    struct sample_player *player = (struct sample_player *)device;
    const keyon_argument *arguments = call->arguments;
    if (!player_has_file(&player->base, call) || !player_check(call, 0, "at", 0, INT64_MAX) ||
        !player_check(call, 1, "size", 0, UINT32_MAX) ||
        !player_check(call, 2, "rate", SAMPLE_MIN_RATE_HZ, SAMPLE_MAX_RATE_HZ) ||
        !player_check(call, 3, "channels", arguments[3].given, 2) ||
        !player_check(call, 4, "interleave", 0, UINT32_MAX))
        return KEYON_MISUSE;
    const struct sample sample = {
        .at = (uint64_t)arguments[0].integer,
        .size = (uint32_t)arguments[1].integer,
        .rate_hz = (uint32_t)arguments[2].integer,
        .channels = arguments[3].given ? (uint32_t)arguments[3].integer : 1,
        .interleave = (uint32_t)arguments[4].integer,
    };
    if (!is_playable(&sample)) {
        keyon_fail(call->error,
                   "interleave must be a multiple of 16, and above 0 for two channels");
        return KEYON_MISUSE;
    }

    const struct view view = view_open(player->base.file);
    player->sample = sample;
    player->course = sample_course(&view, &sample);
    player->base.now = player->started_at = call->time;
    player->halves = 0;
    player_enable_spu(&player->base, 0);
    player_write(&player->base, REG_TCTL, 4);
    send_next(player);
    key_on(player);
    return KEYON_DONE;
}

static keyon_outcome stop(keyon_device *device, keyon_call *call)
{
    (void)call;
    struct sample_player *player = (struct sample_player *)device;
    player->base.due = KEYON_NEVER;
    player->course = (struct course){ 0 };
    player_write(&player->base, REG_KON, 0);
    player_write(&player->base, REG_KOFF, 3);
    return KEYON_DONE;
}

static void walk(struct state *s, keyon_device *device)
{
    struct sample_player *player = (struct sample_player *)device;
    state_begin(s, "psx_sample", 1);
    player_walk_state(s, &player->base);
    STATE_FIELD(s, player->sample.at);
    STATE_FIELD(s, player->sample.size);
    STATE_FIELD(s, player->sample.channels);
    STATE_FIELD(s, player->sample.interleave);
    STATE_FIELD(s, player->sample.rate_hz);
    STATE_FIELD(s, player->course.loop);
    STATE_FIELD(s, player->course.end);
    STATE_FIELD(s, player->started_at);
    STATE_FIELD(s, player->halves);
    const bool playable = is_playable(&player->sample);
    state_require(s, playable, "sample");
    state_require(s,
                  player->course.loop <= player->course.end &&
                      player->course.end <= player->sample.size / BLOCK_BYTES,
                  "loop");
    state_require(s, player->started_at <= player->base.now && player->halves < (uint64_t)1 << 36,
                  "position");
    state_require(
        s, player->base.due == KEYON_NEVER || (playable && player->base.due == next_due(player)),
        "timer");
    state_end(s);
}

static keyon_device *create(const keyon_host *host, const char *const *options, keyon_error *error)
{
    static const struct player_kind kind = {
        sizeof(struct sample_player), reset, walk, { player_next, advance }, { length }
    };
    (void)options;
    return player_create(host, &kind, error);
}

static const keyon_method methods[] = {
    PLAYER_INSERT_METHOD,
    { "play",
      play,
      { { "at", KEYON_INT },
        { "size", KEYON_INT },
        { "rate", KEYON_INT },
        { "channels", KEYON_INT, true },
        { "interleave", KEYON_INT, true } },
      "Turns the SPU on at full volume, and plays size bytes of ADPCM from an offset in the file's "
      "data at rate Hz, following its loop flags. It takes voices 0 and 1, and 32 KiB of the SPU's "
      "memory from 0x1010. With an interleave in bytes, size is that of each channel and flags are "
      "ignored." },
    { "stop", stop, { { 0 } }, "Keys the sample off." },
    { 0 },
};

static const keyon_need needs[] = { { "psx_spu", KEYON_EXT_BUS }, { 0 } };

const keyon_class psx_sample_class = {
    .name = "psx_sample",
    .provides = "psx_sample",
    .doc = "Plays a VAG file, or a sample of a bank, on the SPU.",
    .needs = needs,
    .methods = methods,
    .create = create,
    .destroy = player_destroy,
    .reset = reset,
    .format = player_format,
    .extension = player_extension,
};
