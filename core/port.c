#include "port.h"

#include <zlib.h>

static void announce(struct device *device, struct access access)
{
    feed_send(&device->accesses, &access, 1);
}

static bool queue_write(struct device *device, uint64_t frame, uint32_t address, uint16_t value)
{
    if (!device->has.queue || frame <= device->rendered)
        return false;
    const keyon_time time = ratio_reach(device->frames_per_cycle, frame);
    return device->has.queue->write16_at(device->self, time, address, value);
}

void port_write16(struct device *device, uint64_t frame, uint32_t address, uint16_t value)
{
    if (!queue_write(device, frame, address, value)) {
        device_render_to(device, frame);
        device->has.bus->write16(device->self, address, value);
    }
    announce(device, (struct access){ ACCESS_WRITE16, frame, address, value });
}

uint16_t port_read16(struct device *device, uint64_t frame, uint32_t address)
{
    device_render_to(device, frame);
    const uint16_t value = device->has.bus->read16(device->self, address);
    announce(device, (struct access){ ACCESS_READ16, frame, address, value });
    return value;
}

void port_dma_write(struct device *device, uint64_t frame, keyon_bytes data)
{
    device_render_to(device, frame);
    device->has.bus->dma_write(device->self, data.data, data.size);
    announce(device, (struct access){ ACCESS_DMA_WRITE, frame, .data = data });
}

void port_dma_read(struct device *device, uint64_t frame, uint8_t *out, size_t size)
{
    device_render_to(device, frame);
    device->has.bus->dma_read(device->self, out, size);
    announce(device, (struct access){ ACCESS_DMA_READ, frame, .data = { out, size } });
}

void port_poke(struct device *device, uint64_t frame, uint32_t region, uint32_t at,
               keyon_bytes data)
{
    device_render_to(device, frame);
    device->has.memory->poke(device->self, region, at, data.data, data.size);
    announce(device, (struct access){ ACCESS_POKE, frame, at, region, data });
}

void port_feed(struct device *device, uint64_t frame, keyon_bytes frames)
{
    device_render_to(device, frame);
    const size_t waiting = device->input.count - device->input_taken;
    if (device->input_taken > waiting) {
        memcpy(device->input.items, device->input.items + device->input_taken,
               waiting * sizeof(keyon_frame));
        device->input.count = waiting;
        device->input_taken = 0;
    }
    const size_t count = frames.size / sizeof(keyon_frame);
    if (count > 0)
        memcpy(ARRAY_ADD(device->input, count), frames.data, count * sizeof(keyon_frame));
    announce(device, (struct access){ ACCESS_INPUT, frame, .data = frames });
}

uint64_t port_now(struct device *device)
{
    if (device->planner || device->has.timer)
        device_sync(device);
    return device_frame_now(device);
}

int port_region(const struct device *device, const char *name)
{
    const keyon_region *regions = device->has.memory ? device->has.memory->regions : NULL;
    for (int i = 0; regions && regions[i].name; i++) {
        if (strcmp(regions[i].name, name) == 0)
            return i;
    }
    return -1;
}

uint32_t port_sum(const struct device *device, uint32_t region, uint32_t at, uint32_t size)
{
    uint8_t *bytes = allocate(size);
    device->has.memory->peek(device->self, region, at, bytes, size);
    const uint32_t crc = crc32_z(0, bytes, size);
    free(bytes);
    return crc;
}

bool port_fits(const struct device *device, uint32_t region, uint64_t at, uint64_t size)
{
    const uint32_t limit = device->has.memory->regions[region].size;
    return at <= limit && size <= limit - at;
}
