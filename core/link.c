#include "link.h"

#include "port.h"

static struct device *synced(keyon_device *link)
{
    struct device *device = (struct device *)link;
    device_sync(device);
    return device;
}

static uint16_t read16(keyon_device *link, uint32_t address)
{
    struct device *device = (struct device *)link;
    return port_read16(device, port_now(device), address);
}

static void write16(keyon_device *link, uint32_t address, uint16_t value)
{
    struct device *device = (struct device *)link;
    port_write16(device, port_now(device), address, value);
}

static void dma_write(keyon_device *link, const uint8_t *data, size_t size)
{
    struct device *device = (struct device *)link;
    port_dma_write(device, port_now(device), (keyon_bytes){ data, size });
}

static void dma_read(keyon_device *link, uint8_t *data, size_t size)
{
    struct device *device = (struct device *)link;
    port_dma_read(device, port_now(device), data, size);
}

static void peek(keyon_device *link, uint32_t region, uint32_t at, uint8_t *out, size_t size)
{
    struct device *device = synced(link);
    if (port_fits(device, region, at, size))
        device->has.memory->peek(device->self, region, at, out, size);
}

static void poke(keyon_device *link, uint32_t region, uint32_t at, const uint8_t *in, size_t size)
{
    struct device *device = (struct device *)link;
    if (port_fits(device, region, at, size))
        port_poke(device, port_now(device), region, at, (keyon_bytes){ in, size });
}

static void feed(keyon_device *link, const keyon_frame *frames, size_t count)
{
    struct device *device = (struct device *)link;
    const keyon_bytes bytes = { (const uint8_t *)frames, count * sizeof *frames };
    port_feed(device, port_now(device), bytes);
}

static bool line(keyon_device *link)
{
    struct device *device = synced(link);
    return device->has.interrupt->line(device->self);
}

static uint64_t edges(keyon_device *link)
{
    struct device *device = synced(link);
    return device->has.interrupt->edges(device->self);
}

static int64_t probe(keyon_device *link, int32_t voice, uint32_t index)
{
    struct device *device = synced(link);
    return device->has.probes->read(device->self, voice, index);
}

static void assign(keyon_device *link, uint32_t voice, uint32_t stem)
{
    struct device *device = synced(link);
    device->has.stems->assign(device->self, voice, stem);
}

/* Null for an extension that is not wrapped. What only the host may call stays null. */
static const void *wrapped(struct device *device, const char *extension)
{
    const struct extensions *has = &device->has;
    struct link_tables *tables = &device->linked;
    if (strcmp(extension, KEYON_EXT_BUS) == 0) {
        tables->bus = (keyon_bus){ read16, write16, has->bus->dma_write ? dma_write : NULL,
                                   has->bus->dma_read ? dma_read : NULL };
        return &tables->bus;
    }
    if (strcmp(extension, KEYON_EXT_MEMORY) == 0) {
        tables->memory = (keyon_memory){ has->memory->regions, peek, poke };
        return &tables->memory;
    }
    if (strcmp(extension, KEYON_EXT_INPUT) == 0) {
        tables->input = (keyon_input){ has->input->name, feed };
        return &tables->input;
    }
    if (strcmp(extension, KEYON_EXT_INTERRUPT) == 0) {
        tables->interrupt = (keyon_interrupt){ line, edges };
        return &tables->interrupt;
    }
    if (strcmp(extension, KEYON_EXT_PROBES) == 0) {
        tables->probes = *has->probes;
        tables->probes.read = probe;
        return &tables->probes;
    }
    if (strcmp(extension, KEYON_EXT_STEMS) == 0) {
        tables->stems = (keyon_stems){ has->stems->names };
        tables->stems.assign = has->stems->assign ? assign : NULL;
        return &tables->stems;
    }
    return NULL;
}

keyon_link link_to(const keyon_host *host, const char *interface_name, const char *extension)
{
    const struct device *driver = (const struct device *)host;
    for (size_t i = 0; i < driver->needs.count; i++) {
        struct device *other = driver->needs.items[i];
        if (strcmp(driver->class->needs[i].name, interface_name) != 0)
            continue;
        const void *own = device_extension(other, extension);
        const void *table = own ? wrapped(other, extension) : NULL;
        if (table)
            return (keyon_link){ (keyon_device *)other, table };
        return (keyon_link){ other->self, own };
    }
    return (keyon_link){ 0 };
}
