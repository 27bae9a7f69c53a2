/* A chip that counts its frames in a global variable, as an emulator's might. */
#include "keyon/plugin.h"

static int16_t frames_made;

static keyon_device *create(const keyon_host *host, const char *const *options, keyon_error *error)
{
    (void)host, (void)options, (void)error;
    frames_made = 0;
    return (keyon_device *)&frames_made;
}

static void destroy(keyon_device *device)
{
    (void)device;
}

static keyon_format format(const keyon_device *device)
{
    (void)device;
    return (keyon_format){ 44100, 1, 1, KEYON_S16 };
}

static void render(keyon_device *device, void *out, uint32_t frames)
{
    (void)device;
    for (uint32_t i = 0; i < frames; i++)
        ((keyon_frame *)out)[i] = (keyon_frame){ frames_made++, 0 };
}

static const keyon_class global_chip = {
    .name = "global_chip",
    .provides = "global_chip",
    .create = create,
    .destroy = destroy,
    .format = format,
    .render = render,
    .has_globals = true,
};

const keyon_plugin keyon_entry = {
    .abi = KEYON_ABI,
    .name = "global_chip",
    .classes = (const keyon_class *const[]){ &global_chip, NULL },
};
