/* What the C tests share: the shipped image, and a core whose doings are summed up in CRCs. */
#ifndef GBA_M4A_RIG_H
#define GBA_M4A_RIG_H

#include "keyon/gba_m4a.h"

#define VECTORS "plugins/gba_m4a/vectors/"

enum { FIRST_RANDOM_SONG = 73, RANDOM_SONGS = 24, MAX_FRAMES = 4096 };

/* The caller frees `data`. */
keyon_bytes read_whole(const char *path);

struct rig {
    gba_m4a *core;
    gba_m4a_config config;
    uint32_t audio, mixer, events;
};

/* Each kind of output: raw, band-limited at two rates, and hi-fi. */
extern const gba_m4a_config rig_configs[4];

/* Boots focus.gba. The rig must not move afterwards. */
void rig_open(struct rig *rig, gba_m4a_config config, gba_m4a_variant variant);
void rig_close(struct rig *rig);

/* Renders at most MAX_FRAMES frames into the CRC. */
void rig_render(struct rig *rig, uint32_t frames);

/* Starts a random score with an effect over it. */
void rig_start(struct rig *rig, uint64_t seed);

/* Makes seeded calls, and renders between them: in random pieces if `split` is a seed too. */
void rig_drive(struct rig *rig, uint64_t seed, unsigned steps, bool wild, uint64_t split);

void rig_forget(struct rig *rig);
void assert_rigs_agree(const struct rig *a, const struct rig *b);

#endif
