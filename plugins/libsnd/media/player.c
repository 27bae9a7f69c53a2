#include "player.h"

#include <stdlib.h>

#include "keyon/libsnd.h"
#include "support/state.h"

keyon_device *player_create(const keyon_host *host, const struct player_kind *kind,
                            keyon_error *error)
{
    struct player *player = malloc(kind->size);
    if (!player) {
        keyon_fail(error, "out of memory");
        return NULL;
    }
    player->kind = kind;
    player->bus = host->link(host, "psx_spu", KEYON_EXT_BUS);
    player->input = host->link(host, "psx_spu", KEYON_EXT_INPUT);
    player->stems = host->link(host, "psx_spu", KEYON_EXT_STEMS);
    kind->reset((keyon_device *)player);
    return (keyon_device *)player;
}

void player_destroy(keyon_device *device)
{
    free(device);
}

keyon_format player_format(const keyon_device *device)
{
    (void)device;
    return (keyon_format){ .clock_hz = SPU_RATE_HZ };
}

keyon_time player_next(const keyon_device *device)
{
    return ((const struct player *)device)->due;
}

void player_reset(struct player *player)
{
    memset(player + 1, 0, player->kind->size - sizeof *player);
    *player = (struct player){ player->kind, player->bus, player->input, player->stems,
                               .due = KEYON_NEVER };
}

static size_t save(keyon_device *device, uint8_t *out, size_t capacity)
{
    struct state s = state_saver(out, capacity);
    ((struct player *)device)->kind->walk(&s, device);
    return s.at;
}

static bool load(keyon_device *device, keyon_bytes state, keyon_error *error)
{
    const struct player_kind *kind = ((struct player *)device)->kind;
    keyon_device *copy = malloc(kind->size);
    if (!copy)
        return keyon_fail(error, "out of memory");
    memcpy(copy, device, kind->size);
    struct state s = state_loader(state, error);
    kind->walk(&s, copy);
    const bool whole = state_finish(&s);
    if (whole)
        memcpy(device, copy, kind->size);
    free(copy);
    return whole;
}

const void *player_extension(const keyon_device *device, const char *name)
{
    static const keyon_saving saving = { save, load };
    const struct player_kind *kind = ((const struct player *)device)->kind;
    if (strcmp(name, KEYON_EXT_TIMER) == 0)
        return &kind->timer;
    if (strcmp(name, KEYON_EXT_TRACK) == 0)
        return &kind->track;
    return strcmp(name, KEYON_EXT_STATE) == 0 ? &saving : NULL;
}

keyon_outcome player_insert(keyon_device *device, keyon_call *call)
{
    ((struct player *)device)->file = call->arguments[0].file;
    return KEYON_DONE;
}

bool player_has_file(const struct player *player, keyon_call *call)
{
    return player->file.read || keyon_fail(call->error, "there is no file to play; insert one");
}

bool player_check(keyon_call *call, uint32_t argument, const char *name, int64_t low, int64_t high)
{
    const int64_t value = call->arguments[argument].integer;
    return (value >= low && value <= high) ||
           keyon_fail(call->error, "%s is %lld, not %lld to %lld", name, (long long)value,
                      (long long)low, (long long)high);
}

void player_write(const struct player *player, uint32_t offset, uint32_t value)
{
    const keyon_bus *bus = player->bus.table;
    bus->write16(player->bus.device, SPU_BUS_ADDRESS + offset, (uint16_t)value);
}

void player_enable_spu(const struct player *player, uint16_t bits)
{
    const keyon_bus *bus = player->bus.table;
    const uint16_t control = bus->read16(player->bus.device, SPU_BUS_ADDRESS + REG_SPUCNT);
    /* As a driver does at its start: emulators differ on a voice that was never set up. */
    for (unsigned voice = 0; !(control & SPUCNT_ON) && voice < KEYON_LIBSND_VOICES; voice++)
        player_write(player, voice_register(voice, VOICE_ADSR1), 0);
    player_write(player, REG_SPUCNT, control | SPUCNT_ON | bits);
    player_write(player, REG_MVOL, FULL_VOLUME);
    player_write(player, REG_MVOL + 2, FULL_VOLUME);
}

void player_walk_state(struct state *s, struct player *player)
{
    uint64_t file_size = player->file.size;
    STATE_FIELD(s, player->now);
    STATE_FIELD(s, player->due);
    STATE_FIELD(s, file_size);
    state_require(s, player->now < (keyon_time)1 << 48, "time");
    if (player->due == KEYON_NEVER)
        return;
    state_require(s, player->due > player->now && player->due < (keyon_time)1 << 49, "timer");
    if (s->loading && !s->failed && (!player->file.read || file_size != player->file.size)) {
        s->failed = true;
        keyon_fail(s->error,
                   "the state needs the file of %llu bytes that \"%s\" was playing: "
                   "insert it first",
                   (unsigned long long)file_size, s->section);
    }
}
