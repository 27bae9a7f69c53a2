/* Just enough of a host to call the media functions and devices from C. */
#ifndef KEYON_TESTS_MEDIA_RIG_H
#define KEYON_TESTS_MEDIA_RIG_H

#include "keyon/plugin.h"

/* A device on a stand-in SPU, which only hashes all that it is sent. */
struct rig {
    keyon_host host;
    const keyon_class *class;
    keyon_device *device;
    keyon_time now;
    uint64_t hash;
};

/* `bytes` must outlive the file. */
keyon_file rig_file(keyon_bytes *bytes);

/* Takes every reply, reading all of its bytes. */
extern keyon_reply rig_reply;

const keyon_method *rig_method(const keyon_method *methods, const char *name);

void rig_open(struct rig *rig, const keyon_class *class, keyon_file file);
void rig_close(struct rig *rig);
const void *rig_extension(const struct rig *rig, const char *name);

/* Calls a method that takes only integers. */
keyon_outcome rig_call(struct rig *rig, const char *name, const int64_t values[5]);

void rig_run(struct rig *rig, keyon_time frames);

#endif
