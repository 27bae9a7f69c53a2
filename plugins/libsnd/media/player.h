/* What the two devices that stream a file to the SPU share. Their clock counts frames. */
#ifndef KEYON_MEDIA_PLAYER_H
#define KEYON_MEDIA_PLAYER_H

#include "../core/registers.h"
#include "keyon/plugin.h"

struct state;

enum { FULL_VOLUME = 0x3FFF };

/* What tells one device from the other. */
struct player_kind {
    size_t size; /* of the device, which starts with a player */
    void (*reset)(keyon_device *device);
    void (*walk)(struct state *s, keyon_device *device);
    keyon_timer timer;
    keyon_track track;
};

struct player {
    const struct player_kind *kind;
    keyon_link bus, input, stems; /* the SPU's */
    keyon_file file;              /* as an emulator's disc, it is no part of a state */
    keyon_time now;
    keyon_time due; /* when the SPU needs more; KEYON_NEVER once all is sent */
};

keyon_device *player_create(const keyon_host *host, const struct player_kind *kind,
                            keyon_error *error);
void player_destroy(keyon_device *device);
keyon_format player_format(const keyon_device *device);
keyon_time player_next(const keyon_device *device);

const void *player_extension(const keyon_device *device, const char *name);

/* Clears the whole device, all but its links. */
void player_reset(struct player *player);

keyon_outcome player_insert(keyon_device *device, keyon_call *call);
#define PLAYER_INSERT_METHOD                                                                       \
    {                                                                                              \
        "insert", player_insert, { { "file", KEYON_KEPT_FILE } },                                  \
            "Sets the file that the device reads. A state does not hold it, so insert it before "  \
            "loading one."                                                                         \
    }

/* Each fills the call's error and returns false, unless all is well. */
bool player_has_file(const struct player *player, keyon_call *call);
bool player_check(keyon_call *call, uint32_t argument, const char *name, int64_t low, int64_t high);

void player_write(const struct player *player, uint32_t offset, uint32_t value);

/* Turns the SPU on at full volume, with these further bits of SPUCNT. */
void player_enable_spu(const struct player *player, uint16_t bits);

/* The player's fields, for a section that the caller has opened. A state that still needs its
 * file loads only into a device that holds a file of the same size. */
void player_walk_state(struct state *s, struct player *player);

#endif
