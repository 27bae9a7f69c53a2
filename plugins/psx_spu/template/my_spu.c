/* The least that stands in for keyon's SPU: registers, RAM, DMA, and silence for sound.
 *
 *     cc -O2 -shared -fPIC $(pkg-config --cflags keyon) my_spu.c -o my_spu.so
 *     keyon check --use psx_spu=./my_spu.so
 *
 * Put your own SPU in `struct keyon_device`, and have each function call it. */
#include <stdlib.h>
#include <string.h>

#include <keyon/plugin.h>

enum {
    BASE = 0x1f801c00,
    REGISTER_BYTES = 0x280,
    RAM_BYTES = 0x80000,
    TRANSFER_ADDRESS = 0x1a6,
    TRANSFER_DATA = 0x1a8,
};

/* keyon may have several devices at once, on several threads. If your SPU's state is in global
 * variables, set `has_globals` in the class below. */
struct keyon_device {
    uint16_t registers[REGISTER_BYTES / 2];
    uint32_t transfer_at;
    uint8_t ram[RAM_BYTES];
};

static keyon_device *create(const keyon_host *host, const char *const *options, keyon_error *error)
{
    (void)host;
    (void)options;
    keyon_device *spu = calloc(1, sizeof *spu);
    if (!spu)
        keyon_fail(error, "there is not enough memory");
    return spu;
}

static void destroy(keyon_device *spu)
{
    free(spu);
}

static void reset(keyon_device *spu)
{
    memset(spu, 0, sizeof *spu);
}

static keyon_format format(const keyon_device *spu)
{
    (void)spu;
    return (keyon_format){ .clock_hz = 33868800, .cycles = 768, .frames = 1, .sample = KEYON_S16 };
}

/* keyon renders up to the moment of each access before it makes it, so no call takes a time. */
static void render(keyon_device *spu, void *out, uint32_t frames)
{
    (void)spu;
    keyon_frame *frame = out;
    for (uint32_t i = 0; i < frames; i++)
        frame[i] = (keyon_frame){ .left = 0, .right = 0 };
}

static void dma_write(keyon_device *spu, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        spu->ram[spu->transfer_at] = data[i];
        spu->transfer_at = (spu->transfer_at + 1) % RAM_BYTES;
    }
}

static uint16_t read16(keyon_device *spu, uint32_t address)
{
    const uint32_t offset = address - BASE;
    return offset < REGISTER_BYTES ? spu->registers[offset / 2] : 0xffff;
}

static void write16(keyon_device *spu, uint32_t address, uint16_t value)
{
    const uint32_t offset = address - BASE;
    if (offset < REGISTER_BYTES)
        spu->registers[offset / 2] = value;
    if (offset == TRANSFER_ADDRESS)
        spu->transfer_at = value * 8U;
    if (offset == TRANSFER_DATA)
        dma_write(spu, (const uint8_t[]){ value & 0xff, value >> 8 }, 2);
}

static void peek(keyon_device *spu, uint32_t region, uint32_t at, uint8_t *out, size_t size)
{
    (void)region;
    memcpy(out, spu->ram + at, size);
}

static void poke(keyon_device *spu, uint32_t region, uint32_t at, const uint8_t *in, size_t size)
{
    (void)region;
    memcpy(spu->ram + at, in, size);
}

/* Add KEYON_EXT_INPUT, KEYON_EXT_INTERRUPT and KEYON_EXT_PROBES here as your SPU gains them. */
static const void *extension(const keyon_device *spu, const char *name)
{
    static const keyon_region regions[] = { { "ram", RAM_BYTES }, { NULL, 0 } };
    static const keyon_bus bus = { read16, write16, dma_write, NULL };
    static const keyon_memory memory = { regions, peek, poke };
    (void)spu;
    if (strcmp(name, KEYON_EXT_BUS) == 0)
        return &bus;
    if (strcmp(name, KEYON_EXT_MEMORY) == 0)
        return &memory;
    return NULL;
}

static const keyon_class my_spu = {
    .name = "my_spu",
    .provides = "psx_spu",
    .doc = "An SPU that makes no sound yet.",
    .create = create,
    .destroy = destroy,
    .reset = reset,
    .format = format,
    .render = render,
    .extension = extension,
    .has_globals = false,
};

static const keyon_class *const classes[] = { &my_spu, NULL };

const keyon_plugin keyon_entry = { .abi = KEYON_ABI, .name = "my_spu", .classes = classes };
