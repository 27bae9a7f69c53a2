#include "device.h"

#include <stdlib.h>
#include <string.h>

#include "support/kernels.h"

const keyon_option spu_device_options[] = {
    { "model", "console", "console|mednafen",
      "Whose arithmetic to follow: a real console's, or Mednafen 1.32.1's." },
    KERNELS_OPTION,
    { NULL },
};

keyon_spu_options spu_device_choose(const char *const *options)
{
    return (keyon_spu_options){
        .model = strcmp(options[0], "mednafen") == 0 ? KEYON_SPU_MEDNAFEN : KEYON_SPU_CONSOLE,
        .baseline_kernels = strcmp(options[1], "baseline") == 0,
    };
}

keyon_device *spu_device_create(keyon_spu *spu, void *owner, const struct spu_sound *sound,
                                keyon_error *error)
{
    keyon_device *device = spu ? malloc(sizeof *device) : NULL;
    if (device)
        *device = (keyon_device){ .sound = sound, .spu = spu, .owner = owner };
    else
        keyon_fail(error, "there is not enough memory for an SPU");
    return device;
}

keyon_format spu_device_format(const keyon_device *device)
{
    return (keyon_format){ KEYON_SPU_CLOCK_HZ, KEYON_SPU_FRAME_CYCLES, 1, device->sound->sample };
}

void spu_device_reset(keyon_device *device)
{
    keyon_spu_reset(device->spu);
    device->cd_frames = 0;
}

/* ---- Bus and memory ---- */

static uint16_t read16(keyon_device *device, uint32_t address)
{
    return keyon_spu_read(device->spu, address);
}

static void write16(keyon_device *device, uint32_t address, uint16_t value)
{
    keyon_spu_write(device->spu, address, value);
}

static void dma_write(keyon_device *device, const uint8_t *data, size_t size)
{
    keyon_spu_dma_write(device->spu, data, size);
}

static void dma_read(keyon_device *device, uint8_t *data, size_t size)
{
    keyon_spu_dma_read(device->spu, data, size);
}

static bool write16_at(keyon_device *device, keyon_time time, uint32_t address, uint16_t value)
{
    return keyon_spu_write_at(device->spu, time, address, value);
}

static void peek(keyon_device *device, uint32_t region, uint32_t at, uint8_t *out, size_t size)
{
    (void)region;
    keyon_spu_peek(device->spu, at, out, size);
}

static void poke(keyon_device *device, uint32_t region, uint32_t at, const uint8_t *in, size_t size)
{
    (void)region;
    keyon_spu_poke(device->spu, at, in, size);
}

static void feed(keyon_device *device, const keyon_frame *frames, size_t count)
{
    device->cd = frames;
    device->cd_frames = count;
}

uint32_t spu_device_take_cd(keyon_device *device, uint32_t frames, const keyon_frame **cd)
{
    const uint32_t count = device->cd_frames < frames ? (uint32_t)device->cd_frames : frames;
    *cd = device->cd;
    device->cd_frames = 0;
    return count;
}

static bool irq_line(keyon_device *device)
{
    return keyon_spu_irq(device->spu);
}

static uint64_t irq_edges(keyon_device *device)
{
    return keyon_spu_irq_edges(device->spu);
}

static keyon_time irq_next(keyon_device *device)
{
    return keyon_spu_next_irq(device->spu);
}

/* ---- Events and stems ---- */

static const keyon_event_kind event_kinds[] = {
    [KEYON_SPU_KEY_ON] = { "key_on",
                           { "start", "pitch", "left", "right" },
                           "A voice takes its KON bit. `left` and `right` are its volume "
                           "registers.",
                           KEYON_BEGINS },
    [KEYON_SPU_KEY_OFF] = { "key_off", { "envelope" }, "A KOFF bit starts a voice's release." },
    [KEYON_SPU_LOOP_END] = { "loop_end",
                             { "address" },
                             "A sounding voice passes an end flag and plays on from `address`." },
    [KEYON_SPU_STOP] = { "stop",
                         { "cause" },
                         "A note is over: 0 its release ended, 1 its sample ended, 2 the chip is "
                         "disabled.",
                         KEYON_STOPS },
    { NULL },
};

static void listen_to(keyon_device *device, keyon_listener listener)
{
    keyon_spu_listen(device->spu, listener);
}

#define STEM(number)                                                                               \
    {                                                                                              \
#number, "The dry sound of voice " #number ", or of the voices that a driver puts here."   \
    }

const keyon_probe spu_stem_names[] = {
    STEM(0),
    STEM(1),
    STEM(2),
    STEM(3),
    STEM(4),
    STEM(5),
    STEM(6),
    STEM(7),
    STEM(8),
    STEM(9),
    STEM(10),
    STEM(11),
    STEM(12),
    STEM(13),
    STEM(14),
    STEM(15),
    STEM(16),
    STEM(17),
    STEM(18),
    STEM(19),
    STEM(20),
    STEM(21),
    STEM(22),
    STEM(23),
    { "reverb", "The reverb's return." },
    { "cd", "The dry sound of the CD input." },
    { NULL },
};

void spu_device_mute(keyon_device *device, uint64_t stems)
{
    keyon_spu_mute(device->spu, (uint32_t)stems);
}

void spu_device_assign(keyon_device *device, uint32_t voice, uint32_t stem)
{
    keyon_spu_assign_stem(device->spu, voice, stem);
}

/* ---- Tables ---- */

static keyon_outcome load_mednafen(keyon_device *device, keyon_call *call)
{
    if (!keyon_spu_load_mednafen(device->spu, call->arguments[0].bytes, call->error))
        return KEYON_BAD_DATA;
    call->reply->boolean(call->reply, NULL, true);
    return KEYON_DONE;
}

const keyon_method spu_device_methods[] = {
    { "load_mednafen",
      load_mednafen,
      { { "state", KEYON_BYTES } },
      "Takes the SPU from an unpacked Mednafen or Beetle PSX save state, and returns true. The "
      "device keeps its time and its model." },
    { NULL },
};

const void *spu_device_extension(const keyon_device *device, const char *name)
{
    static const keyon_region regions[] = { { "ram", KEYON_SPU_RAM_BYTES }, { NULL } };
    static const keyon_bus bus = { read16, write16, dma_write, dma_read };
    static const keyon_queue queue = { write16_at };
    static const keyon_memory memory = { regions, peek, poke };
    static const keyon_input input = { "cd", feed };
    static const keyon_interrupt interrupt = { irq_line, irq_edges, irq_next };
    static const keyon_events events = { event_kinds, listen_to };
    const struct {
        const char *name;
        const void *table;
    } extensions[] = {
        { KEYON_EXT_BUS, &bus },
        { KEYON_EXT_QUEUE, &queue },
        { KEYON_EXT_MEMORY, &memory },
        { KEYON_EXT_INPUT, &input },
        { KEYON_EXT_INTERRUPT, &interrupt },
        { KEYON_EXT_PROBES, &spu_device_probes },
        { KEYON_EXT_EVENTS, &events },
        { KEYON_EXT_STEMS, &device->sound->stems },
        { KEYON_EXT_STATE, &device->sound->saving },
    };
    for (size_t i = 0; i < KEYON_COUNT(extensions); i++) {
        if (strcmp(name, extensions[i].name) == 0)
            return extensions[i].table;
    }
    return NULL;
}
