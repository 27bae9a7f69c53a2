/* The psx_xa device: the CD controller's part in XA audio. */
#include "media.h"
#include "player.h"
#include "support/state.h"
#include "xa.h"

enum { UNITY_GAIN = 0x80, FULL_CD_VOLUME = 0x7FFF, WIDEST_SECTOR_BYTES = 2448 };

/* Where the controller reads, and what it lets through. */
struct head {
    uint64_t at; /* the next subheader in the file */
    uint32_t sector_bytes, sectors_left;
    uint8_t file, channel;
};

struct xa_player {
    struct player base;
    struct head head;
    struct xa_decoder decoder;
    uint8_t gain[2][2];
    keyon_time drained_at; /* when the sectors sent so far will have played */
};

static void reset(keyon_device *device)
{
    struct xa_player *xa = (struct xa_player *)device;
    player_reset(&xa->base);
    xa->head.sector_bytes = XA_SECTOR_BYTES;
    xa->gain[0][0] = xa->gain[1][1] = UNITY_GAIN;
}

/* Moves past the next sector that the filter passes, and reads its first `size` bytes. */
static bool next_sector(keyon_file file, struct head *head, uint8_t *out, size_t size)
{
    while (head->sectors_left > 0 && file.size >= XA_USED_BYTES &&
           head->at <= file.size - XA_USED_BYTES) {
        const uint64_t at = head->at;
        head->at += head->sector_bytes;
        head->sectors_left--;
        if (file.read(file.context, at, out, size) < size)
            break;
        if (xa_passes(out, head->file, head->channel))
            return true;
    }
    head->sectors_left = 0;
    return false;
}

static void advance(keyon_device *device, keyon_time now)
{
    struct xa_player *xa = (struct xa_player *)device;
    xa->base.now = now;
    while (xa->base.due <= now) {
        uint8_t sector[XA_USED_BYTES];
        if (!next_sector(xa->base.file, &xa->head, sector, sizeof sector)) {
            xa->base.due = KEYON_NEVER;
            break;
        }
        keyon_frame frames[XA_MAX_FRAMES];
        const uint32_t count = xa_decode(&xa->decoder, sector, frames);
        xa_mix((const uint8_t(*)[2])xa->gain, frames, count);
        ((const keyon_input *)xa->base.input.table)->feed(xa->base.input.device, frames, count);
        xa->base.due = xa->drained_at = xa->base.due + count;
    }
}

static keyon_length length(keyon_device *device, keyon_time limit)
{
    const struct xa_player *xa = (const struct xa_player *)device;
    keyon_length result = { KEYON_ENDS };
    if (xa->drained_at > xa->base.now)
        result =
            (keyon_length){ KEYON_ENDS, .intro_ticks = 1, .intro = xa->drained_at - xa->base.now };
    struct head head = xa->head;
    uint8_t subheader[XA_SUBHEADER_BYTES];
    while (result.intro <= limit && xa->base.due != KEYON_NEVER &&
           next_sector(xa->base.file, &head, subheader, sizeof subheader)) {
        result.intro += xa_sector_frames(subheader[XA_CODING_AT]);
        result.intro_ticks++;
    }
    result.ending = result.intro > limit ? KEYON_TOO_LONG : KEYON_ENDS;
    result.notes = result.intro > 0;
    return result;
}

static keyon_outcome play(keyon_device *device, keyon_call *call)
{
    struct xa_player *xa = (struct xa_player *)device;
    const keyon_argument *arguments = call->arguments;
    if (!player_has_file(&xa->base, call) || !player_check(call, 0, "first", 0, INT64_MAX) ||
        !player_check(call, 1, "sector_bytes", XA_SECTOR_BYTES, WIDEST_SECTOR_BYTES) ||
        !player_check(call, 2, "sectors", 0, UINT32_MAX) ||
        !player_check(call, 3, "file", 0, 255) || !player_check(call, 4, "channel", 0, 255))
        return KEYON_MISUSE;

    xa->head = (struct head){ (uint64_t)arguments[0].integer, (uint32_t)arguments[1].integer,
                              (uint32_t)arguments[2].integer, (uint8_t)arguments[3].integer,
                              (uint8_t)arguments[4].integer };
    xa->decoder = (struct xa_decoder){ 0 };
    player_enable_spu(&xa->base, SPUCNT_CD);
    player_write(&xa->base, REG_CDVOL, FULL_CD_VOLUME);
    player_write(&xa->base, REG_CDVOL + 2, FULL_CD_VOLUME);
    xa->base.due = xa->drained_at > call->time ? xa->drained_at : call->time;
    advance(device, call->time);
    return KEYON_DONE;
}

static keyon_outcome stop(keyon_device *device, keyon_call *call)
{
    (void)call;
    ((struct player *)device)->due = KEYON_NEVER;
    return KEYON_DONE;
}

static keyon_outcome set_mix(keyon_device *device, keyon_call *call)
{
    for (uint32_t i = 0; i < 4; i++) {
        if (!player_check(call, i, "a gain", 0, 255))
            return KEYON_MISUSE;
    }
    for (uint32_t i = 0; i < 4; i++)
        ((struct xa_player *)device)->gain[i / 2][i % 2] = (uint8_t)call->arguments[i].integer;
    return KEYON_DONE;
}

static void walk(struct state *s, keyon_device *device)
{
    struct xa_player *xa = (struct xa_player *)device;
    state_begin(s, "psx_xa", 1);
    player_walk_state(s, &xa->base);
    STATE_FIELD(s, xa->head.at);
    STATE_FIELD(s, xa->head.sector_bytes);
    STATE_FIELD(s, xa->head.sectors_left);
    STATE_FIELD(s, xa->head.file);
    STATE_FIELD(s, xa->head.channel);
    xa_walk_state(s, &xa->decoder);
    STATE_ARRAY(s, xa->gain);
    STATE_FIELD(s, xa->drained_at);
    state_require(
        s, xa->head.sector_bytes >= XA_SECTOR_BYTES && xa->head.sector_bytes <= WIDEST_SECTOR_BYTES,
        "sector size");
    state_require(s, xa->drained_at <= xa->base.now + XA_MAX_FRAMES, "queue");
    state_end(s);
}

static keyon_device *create(const keyon_host *host, const char *const *options, keyon_error *error)
{
    static const struct player_kind kind = {
        sizeof(struct xa_player), reset, walk, { player_next, advance }, { length }
    };
    (void)options;
    return player_create(host, &kind, error);
}

static const keyon_method methods[] = {
    PLAYER_INSERT_METHOD,
    { "play",
      play,
      { { "first", KEYON_INT },
        { "sector_bytes", KEYON_INT },
        { "sectors", KEYON_INT },
        { "file", KEYON_INT },
        { "channel", KEYON_INT } },
      "Turns the SPU and its CD input on at full volume, and plays those audio sectors that have "
      "this file number and channel, back to back. first is the offset of a subheader in the file, "
      "and sectors counts from there. The scan function gives all five for each stream." },
    { "stop",
      stop,
      { { 0 } },
      "Stops reading. The sector that has been decoded plays to its end." },
    { "set_mix",
      set_mix,
      { { "left_to_left", KEYON_INT },
        { "left_to_right", KEYON_INT },
        { "right_to_left", KEYON_INT },
        { "right_to_right", KEYON_INT } },
      "Sets the controller's volume matrix from the next sector on. Each gain is 0 to 255, with "
      "128 for unity." },
    { 0 },
};

static const keyon_need needs[] = { { "psx_spu", KEYON_EXT_BUS },
                                    { "psx_spu", KEYON_EXT_INPUT },
                                    { 0 } };

const keyon_class psx_xa_class = {
    .name = "psx_xa",
    .provides = "psx_xa",
    .doc = "Decodes XA audio as the PS1's CD controller does, into the SPU's CD input.",
    .needs = needs,
    .methods = methods,
    .create = create,
    .destroy = player_destroy,
    .reset = reset,
    .format = player_format,
    .extension = player_extension,
};
