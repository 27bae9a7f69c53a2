/* The real SPU plugin with one fault planted, and with all its extensions or only the least. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "keyon/plugin.h"

enum {
    BASE = 0x1f801c00,
    HIGH_KON = 0x18a,
    PMON = 0x190,
    NON = 0x194,
    ENDX = 0x19c,
    LEFT_COMB1 = 0x1d8
};
enum { SWEPT_VOICE = 7, LATE_VOICE = 20, LATE_BIT = 1 << (LATE_VOICE - 16) };

struct keyon_device {
    const keyon_class *class;
    keyon_device *real;
    char fault[16], offers[16];
    uint16_t written[0x200]; /* so that a changed register still reads back as it was written */
    bool changed[0x200];
    bool key_waits;
    const keyon_frame *cd;
    size_t cd_frames;
    keyon_probes probes;
    keyon_events events;
    keyon_stems stems;
};

#define REAL(type, name) ((const type *)spu->class->extension(spu->real, KEYON_EXT_##name))

static keyon_device *create(const keyon_host *host, const char *const *options, keyon_error *error)
{
    const keyon_plugin *plugin = dlsym(dlopen(REAL_SPU, RTLD_NOW), "keyon_entry");
    keyon_device *spu = calloc(1, sizeof *spu);
    const char *real_options[16] = { options[0] };
    spu->class = plugin->classes[0];
    for (size_t i = 1; spu->class->options[i].name; i++)
        real_options[i] = spu->class->options[i].fallback;
    spu->real = spu->class->create(host, real_options, error);
    snprintf(spu->fault, sizeof spu->fault, "%s", options[1]);
    snprintf(spu->offers, sizeof spu->offers, "%s", options[2]);
    return spu;
}

static void destroy(keyon_device *spu)
{
    spu->class->destroy(spu->real);
    free(spu);
}

static keyon_format format(const keyon_device *spu)
{
    return spu->class->format(spu->real);
}

static uint16_t spoil(keyon_device *spu, uint32_t offset, uint16_t value)
{
    if (strcmp(spu->fault, "noise") == 0 && offset / 4 == NON / 4)
        return 0;
    if (strcmp(spu->fault, "pmon") == 0 && offset / 4 == PMON / 4)
        return 0;
    if (strcmp(spu->fault, "endx") == 0 && offset == ENDX)
        return 0;
    if (strcmp(spu->fault, "sweep") == 0 && offset / 4 == SWEPT_VOICE * 4 && value & 0x8000)
        return value ^ 1;
    if (strcmp(spu->fault, "reverb") == 0 && offset == LEFT_COMB1)
        return value + 1;
    if (strcmp(spu->fault, "late") == 0 && offset == HIGH_KON) {
        spu->key_waits = value & LATE_BIT;
        return value & ~LATE_BIT;
    }
    return value;
}

static void write16(keyon_device *spu, uint32_t address, uint16_t value)
{
    const uint32_t offset = address - BASE;
    const uint16_t spoilt = spoil(spu, offset, value);
    if (offset < sizeof spu->written) {
        spu->written[offset / 2] = value;
        spu->changed[offset / 2] = spoilt != value;
    }
    REAL(keyon_bus, BUS)->write16(spu->real, address, spoilt);
}

static uint16_t read16(keyon_device *spu, uint32_t address)
{
    const uint32_t offset = address - BASE;
    if (offset < sizeof spu->written && spu->changed[offset / 2])
        return spu->written[offset / 2];
    return REAL(keyon_bus, BUS)->read16(spu->real, address);
}

static void render_part(keyon_device *spu, keyon_frame *out, uint32_t frames)
{
    const size_t fed = spu->cd_frames < frames ? spu->cd_frames : frames;
    if (fed > 0) {
        REAL(keyon_input, INPUT)->feed(spu->real, spu->cd, fed);
        spu->cd += fed;
        spu->cd_frames -= fed;
    }
    spu->class->render(spu->real, out, frames);
}

static void render(keyon_device *spu, void *out, uint32_t frames)
{
    const uint32_t first = spu->key_waits ? 1 : frames;
    render_part(spu, out, first);
    if (spu->key_waits)
        REAL(keyon_bus, BUS)->write16(spu->real, BASE + HIGH_KON, LATE_BIT);
    spu->key_waits = false;
    if (frames > first)
        render_part(spu, (keyon_frame *)out + first, frames - first);
}

static void dma_write(keyon_device *spu, const uint8_t *data, size_t size)
{
    REAL(keyon_bus, BUS)->dma_write(spu->real, data, size);
}

static void peek(keyon_device *spu, uint32_t region, uint32_t at, uint8_t *out, size_t size)
{
    REAL(keyon_memory, MEMORY)->peek(spu->real, region, at, out, size);
}

static void poke(keyon_device *spu, uint32_t region, uint32_t at, const uint8_t *in, size_t size)
{
    REAL(keyon_memory, MEMORY)->poke(spu->real, region, at, in, size);
}

static void feed(keyon_device *spu, const keyon_frame *frames, size_t count)
{
    spu->cd = frames;
    spu->cd_frames = count;
}

static bool line(keyon_device *spu)
{
    return REAL(keyon_interrupt, INTERRUPT)->line(spu->real);
}

static uint64_t edges(keyon_device *spu)
{
    return REAL(keyon_interrupt, INTERRUPT)->edges(spu->real);
}

static int64_t probe(keyon_device *spu, int32_t voice, uint32_t index)
{
    return REAL(keyon_probes, PROBES)->read(spu->real, voice, index);
}

static void listen_to(keyon_device *spu, keyon_listener listener)
{
    REAL(keyon_events, EVENTS)->listen(spu->real, listener);
}

static void attach(keyon_device *spu, uint32_t stem, keyon_sink sink)
{
    REAL(keyon_stems, STEMS)->attach(spu->real, stem, sink);
}

static void mute(keyon_device *spu, uint64_t stems)
{
    REAL(keyon_stems, STEMS)->mute(spu->real, stems);
}

static void assign(keyon_device *spu, uint32_t voice, uint32_t stem)
{
    REAL(keyon_stems, STEMS)->assign(spu->real, voice, stem);
}

static const void *extension(const keyon_device *device, const char *name)
{
    static const keyon_region regions[] = { { "ram", 0x80000 }, { NULL } };
    static const keyon_bus bus = { read16, write16, dma_write };
    static const keyon_memory memory = { regions, peek, poke };
    static const keyon_input input = { "cd", feed };
    static const keyon_interrupt interrupt = { line, edges };
    static const keyon_memory half_memory = { regions, peek };
    keyon_device *spu = (keyon_device *)device;
    spu->probes = *REAL(keyon_probes, PROBES);
    spu->probes.read = probe;
    spu->events = (keyon_events){ REAL(keyon_events, EVENTS)->kinds, listen_to };
    spu->stems = (keyon_stems){ REAL(keyon_stems, STEMS)->names, attach, mute, assign };
    const struct {
        const char *name;
        const void *table;
    } all[] = {
        { KEYON_EXT_BUS, &bus },
        { KEYON_EXT_MEMORY, strcmp(spu->fault, "no_poke") == 0 ? &half_memory : &memory },
        { KEYON_EXT_INPUT, &input },
        { KEYON_EXT_INTERRUPT, &interrupt },
        { KEYON_EXT_PROBES, &spu->probes },
        { KEYON_EXT_EVENTS, &spu->events },
        { KEYON_EXT_STEMS, &spu->stems },
    };
    size_t count = strcmp(spu->offers, "all") == 0 ? KEYON_COUNT(all) : 0;
    if (strcmp(spu->offers, "least") == 0)
        count = 2;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(name, all[i].name) == 0)
            return all[i].table;
    }
    return NULL;
}

static const keyon_option options[] = {
    { "model", "console", "console|mednafen" },
    { "fault", "none", "none|noise|sweep|reverb|late|pmon|endx|no_poke" },
    { "offers", "all", "all|least|nothing" },
    { NULL },
};

static const keyon_class faulty_spu = {
    .name = "faulty_spu",
    .provides = "psx_spu",
    .options = options,
    .create = create,
    .destroy = destroy,
    .format = format,
    .render = render,
    .extension = extension,
};

const keyon_plugin keyon_entry = {
    .abi = KEYON_ABI,
    .name = "faulty_spu",
    .classes = (const keyon_class *const[]){ &faulty_spu, NULL },
};
