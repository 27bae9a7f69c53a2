/* The parts of the plugin table that psx_spu and psx_spu_hifi share. */
#ifndef SPU_DEVICE_H
#define SPU_DEVICE_H

#include "keyon/plugin.h"
#include "keyon/psx_spu.h"

/* What depends on the signal path. */
struct spu_sound {
    keyon_sample sample;
    keyon_stems stems;
    keyon_saving saving;
};

struct keyon_device {
    const struct spu_sound *sound;
    keyon_spu *spu;
    void *owner;           /* what holds `spu`, if the device does not */
    const keyon_frame *cd; /* for the next render */
    size_t cd_frames;
};

extern const keyon_option spu_device_options[];
extern const keyon_method spu_device_methods[];
extern const keyon_probe spu_stem_names[];

keyon_spu_options spu_device_choose(const char *const *options);

/* A device to be freed. Fails if `spu` is null. */
keyon_device *spu_device_create(keyon_spu *spu, void *owner, const struct spu_sound *sound,
                                keyon_error *error);

keyon_format spu_device_format(const keyon_device *device);
void spu_device_reset(keyon_device *device);
void spu_device_mute(keyon_device *device, uint64_t stems);
void spu_device_assign(keyon_device *device, uint32_t voice, uint32_t stem);

/* Takes the CD input for a render. Returns how many of `frames` it covers; the rest have none. */
uint32_t spu_device_take_cd(keyon_device *device, uint32_t frames, const keyon_frame **cd);

const void *spu_device_extension(const keyon_device *device, const char *name);

extern const keyon_probes spu_device_probes;

#endif
