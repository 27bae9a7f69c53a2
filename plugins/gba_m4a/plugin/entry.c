/* The gba_m4a device: its options and its base table. */
#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "support/kernels.h"
#include "text.h"

static const keyon_option options[] = {
    [OPTION_VARIANT] = { "variant", "auto", "auto|sdk|pokemon|mono|bios",
                         "Which build of the driver to run. Until an image is loaded, `auto` is "
                         "`bios`." },
    [OPTION_MODE] = { "mode", "auto", NULL,
                      "The mode word, such as 0x0094C500: resolution, rate index, volume, channels "
                      "and reverb." },
    [OPTION_TABLE] = { "table", "auto", NULL,
                       "The song table's address, such as 0x08019A40, or its offset in a ROM." },
    [OPTION_SONGS] = { "songs", "auto", NULL, "The number of entries in the song table." },
    [OPTION_PLAYERS] = { "players", "auto", NULL,
                         "The player table's address or offset, or TRACKS:GUARD for each player, "
                         "as in 10:0,3:1." },
    [OPTION_MIXER] = { "mixer", "exact", "exact|hifi",
                       "`hifi` mixes in floating point at the output rate, with band-limited "
                       "resampling and no wrap-around." },
    [OPTION_RATE] = { "rate", "48000", NULL,
                      "The output's rate in Hz, band-limited and free of DC; or `native` for the "
                      "output stage's own "
                      "levels, at the rate that the `mode` option gives it." },
    [OPTION_CALLS] = { "calls", "auto", "auto|manual",
                       "Whether the device calls SoundDriverVSync and SoundDriverMain each frame, "
                       "or a script does." },
    [OPTION_KERNELS] = KERNELS_OPTION,
    { NULL },
};

static keyon_bytes bytes_of(const char *text)
{
    return (keyon_bytes){ (const uint8_t *)text, strlen(text) };
}

static bool read_number(const char *const *values, enum option option, uint32_t *number,
                        keyon_error *error)
{
    return strcmp(values[option], "auto") == 0 ||
           (m4a_parse_number(bytes_of(values[option]), 10, number) && *number != 0) ||
           keyon_fail(error,
                      "gba_m4a.%s cannot be \"%.40s\"; it takes a number above 0, with 0x before a "
                      "hexadecimal one",
                      options[option].name, values[option]);
}

static bool read_address(const char *const *values, enum option option, uint32_t *address,
                         keyon_error *error)
{
    if (!read_number(values, option, address, error))
        return false;
    if (*address != 0 && *address < GBA_M4A_ROM_BYTES)
        *address += GBA_M4A_ROM;
    return true;
}

bool m4a_read_image_options(const char *const *values, gba_m4a_layout *known, keyon_error *error)
{
    *known = (gba_m4a_layout){ .variant = m4a_parse_variant(bytes_of(values[OPTION_VARIANT])) };
    if (!read_number(values, OPTION_MODE, &known->mode, error) ||
        !read_address(values, OPTION_TABLE, &known->song_table, error) ||
        !read_number(values, OPTION_SONGS, &known->song_count, error))
        return false;
    if (!strchr(values[OPTION_PLAYERS], ':'))
        return read_address(values, OPTION_PLAYERS, &known->player_table, error);
    return m4a_parse_players(bytes_of(values[OPTION_PLAYERS]), known) ||
           keyon_fail(error,
                      "gba_m4a.players takes up to %d of TRACKS:GUARD, each with up to %d tracks "
                      "and a guard of 0 or 1",
                      GBA_M4A_MAX_PLAYERS, GBA_M4A_MAX_TRACKS);
}

static void warn(void *context, const char *text)
{
    const keyon_device *device = context;
    device->host->warn(device->host, text);
}

static bool configure(keyon_device *device, const char *const *values, keyon_error *error)
{
    if (!m4a_read_image_options(values, &device->known, error))
        return false;
    const bool native = strcmp(values[OPTION_RATE], "native") == 0;
    const bool hifi = strcmp(values[OPTION_MIXER], "hifi") == 0;
    device->config = (gba_m4a_config){
        .rate_hz = native ? gba_m4a_native_rate_hz(device->known.mode) : 0,
        .raw = native && !hifi,
        .hifi = hifi,
        .manual = strcmp(values[OPTION_CALLS], "manual") == 0,
        .baseline_kernels = strcmp(values[OPTION_KERNELS], "baseline") == 0,
        .warn = warn,
        .context = device,
    };
    return native || read_number(values, OPTION_RATE, &device->config.rate_hz, error);
}

/* A variant that the options name holds from the start, for scripts that load no image. */
static void boot_bare(keyon_device *device)
{
    const gba_m4a_layout layout = { .variant = device->known.variant, .mode = device->known.mode };
    if (layout.variant)
        gba_m4a_boot(device->core, (gba_m4a_image){ .address = GBA_M4A_ROM }, &layout, NULL);
}

static keyon_device *create(const keyon_host *host, const char *const *values, keyon_error *error)
{
    keyon_device *device = calloc(1, sizeof *device);
    if (!device) {
        keyon_fail(error, "out of memory");
        return NULL;
    }
    device->host = host;
    if (!configure(device, values, error) ||
        !(device->core = gba_m4a_create(&device->config, error))) {
        free(device);
        return NULL;
    }
    boot_bare(device);
    return device;
}

static void destroy(keyon_device *device)
{
    gba_m4a_destroy(device->core);
    free(device);
}

static void reset(keyon_device *device)
{
    gba_m4a_reset(device->core);
    boot_bare(device);
}

static keyon_format format(const keyon_device *device)
{
    return (keyon_format){ GBA_M4A_CLOCK_HZ, GBA_M4A_CLOCK_HZ, device->config.rate_hz,
                           device->config.hifi ? KEYON_F32 : KEYON_S16 };
}

static void render(keyon_device *device, void *out, uint32_t frames)
{
    gba_m4a_render(device->core, out, frames);
}

static const keyon_class device_class = {
    .name = "gba_m4a",
    .provides = "gba_m4a",
    .doc = "The Game Boy Advance's MP2K sound driver, with the PSG, timer, DMA, FIFOs and output "
           "stage under it.",
    .options = options,
    .methods = m4a_methods,
    .create = create,
    .destroy = destroy,
    .reset = reset,
    .format = format,
    .render = render,
    .extension = m4a_extension,
};

const keyon_plugin keyon_entry = {
    .abi = KEYON_ABI,
    .name = "gba_m4a",
    .classes = (const keyon_class *const[]){ &device_class, NULL },
    .functions = (const keyon_method *const[]){ m4a_functions, NULL },
};
