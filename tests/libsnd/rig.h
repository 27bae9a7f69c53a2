/* A host in miniature: the libsnd device, perhaps legaia on top, and an SPU or none under them. */
#ifndef KEYON_TESTS_LIBSND_RIG_H
#define KEYON_TESTS_LIBSND_RIG_H

#include "keyon/plugin.h"
#include "keyon/psx_spu.h"

enum rig_device { RIG_LIBSND, RIG_LEGAIA, RIG_DEVICES };
enum { RIG_CD_FRAMES = 1 << 14, RIG_EVENTS = 256 };

struct rig_settings {
    const char *profile, *tempo, *repair; /* null for the default */
    bool legaia;
    bool silent; /* no SPU: odd voices read as sounding, even ones as silent */
};

struct rig {
    keyon_host host;
    keyon_spu *spu;
    const keyon_class *classes[RIG_DEVICES];
    keyon_device *devices[RIG_DEVICES];
    keyon_time now;

    /* What a test looks at, and may clear. */
    uint16_t registers[256];       /* as written; those of KON and KOFF gather their bits */
    uint32_t audio_crc, other_crc; /* the second covers writes, events and results */
    uint64_t loud_frames, key_ons;
    keyon_event events[RIG_EVENTS];
    size_t event_count, result_count;
    int64_t results[4];

    size_t cd_count;
    keyon_frame cd[RIG_CD_FRAMES];
};

struct rig *rig_create(struct rig_settings settings);
void rig_destroy(struct rig *rig);

/* Null if the device has no such method. */
const keyon_method *rig_method(const struct rig *rig, enum rig_device device, const char *name);
keyon_outcome rig_call(struct rig *rig, enum rig_device device, const keyon_method *method,
                       const keyon_argument *arguments);
const void *rig_extension(const struct rig *rig, enum rig_device device, const char *name);
void rig_run(struct rig *rig, uint32_t frames);

/* The caller frees the data. */
keyon_bytes rig_save(struct rig *rig, enum rig_device device);
bool rig_load(struct rig *rig, enum rig_device device, keyon_bytes state, keyon_error *error);

/* Aborts if the file cannot be read. The caller frees the data. */
keyon_bytes read_whole_file(const char *path);

#endif
