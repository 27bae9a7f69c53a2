/* The psx_spu plugin. */
#include <stdlib.h>

#include "device.h"

static void render(keyon_device *device, void *out, uint32_t frames)
{
    const keyon_frame *cd;
    const uint32_t fed = spu_device_take_cd(device, frames, &cd);
    if (fed > 0)
        keyon_spu_render(device->spu, cd, out, fed);
    keyon_spu_render(device->spu, NULL, (keyon_frame *)out + fed, frames - fed);
}

static void attach(keyon_device *device, uint32_t stem, keyon_sink sink)
{
    keyon_spu_attach_stem(device->spu, stem, sink);
}

static size_t save(keyon_device *device, uint8_t *out, size_t capacity)
{
    return keyon_spu_save(device->spu, out, capacity);
}

static bool load(keyon_device *device, keyon_bytes state, keyon_error *error)
{
    return keyon_spu_load(device->spu, state, error);
}

static const struct spu_sound sound = {
    .sample = KEYON_S16,
    .stems = { spu_stem_names, attach, spu_device_mute, spu_device_assign },
    .saving = { save, load },
};

static keyon_device *create(const keyon_host *host, const char *const *options, keyon_error *error)
{
    (void)host;
    const keyon_spu_options chosen = spu_device_choose(options);
    keyon_spu *spu = keyon_spu_create(&chosen);
    keyon_device *device = spu_device_create(spu, NULL, &sound, error);
    if (!device)
        keyon_spu_destroy(spu);
    return device;
}

static void destroy(keyon_device *device)
{
    keyon_spu_destroy(device->spu);
    free(device);
}

static const keyon_class psx_spu = {
    .name = "psx_spu",
    .provides = "psx_spu",
    .doc = "The PlayStation's sound chip: 24 ADPCM voices, a CD input and a reverb.",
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
    .name = "psx_spu",
    .classes = (const keyon_class *const[]){ &psx_spu, NULL },
};
