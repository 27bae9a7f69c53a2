/* The psx_spu_hifi plugin: psx_spu's table, but for what makes or holds sound. */
#include <stdlib.h>

#include "keyon/psx_spu_hifi.h"
#include "plugin/device.h"

static void render(keyon_device *device, void *out, uint32_t frames)
{
    const keyon_frame *cd;
    const uint32_t fed = spu_device_take_cd(device, frames, &cd);
    keyon_spu_hifi_render(device->owner, cd, out, fed);
    keyon_spu_hifi_render(device->owner, NULL, (keyon_float_frame *)out + fed, frames - fed);
}

static void attach(keyon_device *device, uint32_t stem, keyon_sink sink)
{
    keyon_spu_hifi_attach_stem(device->owner, stem, sink);
}

static size_t save(keyon_device *device, uint8_t *out, size_t capacity)
{
    return keyon_spu_hifi_save(device->owner, out, capacity);
}

static bool load(keyon_device *device, keyon_bytes state, keyon_error *error)
{
    return keyon_spu_hifi_load(device->owner, state, error);
}

static const struct spu_sound sound = {
    .sample = KEYON_F32,
    .stems = { spu_stem_names, attach, spu_device_mute, spu_device_assign },
    .saving = { save, load },
};

static keyon_device *create(const keyon_host *host, const char *const *options, keyon_error *error)
{
    (void)host;
    const keyon_spu_options chosen = spu_device_choose(options);
    keyon_spu_hifi *hifi = keyon_spu_hifi_create(&chosen);
    keyon_device *device =
        spu_device_create(hifi ? keyon_spu_hifi_chip(hifi) : NULL, hifi, &sound, error);
    if (!device)
        keyon_spu_hifi_destroy(hifi);
    return device;
}

static void destroy(keyon_device *device)
{
    keyon_spu_hifi_destroy(device->owner);
    free(device);
}

static const keyon_class psx_spu_hifi = {
    .name = "psx_spu_hifi",
    .provides = "psx_spu",
    .doc =
        "The PlayStation's sound chip, with band-limited interpolation and floating-point mixing.",
    .options = spu_device_options,
    .methods = spu_device_methods,
    .create = create,
    .destroy = destroy,
    .reset = spu_device_reset,
    .format = spu_device_format,
    .render = render,
    .extension = spu_device_extension,
};

const keyon_plugin keyon_entry = {
    .abi = KEYON_ABI,
    .name = "psx_spu_hifi",
    .classes = (const keyon_class *const[]){ &psx_spu_hifi, NULL },
};
