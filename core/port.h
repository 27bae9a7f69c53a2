/* The way to a chip's registers and memory, for scripts, traces and linked drivers alike. Each
 * access takes effect after `frame` frames, and is sent to the device's feed of accesses.
 * The caller checks that the device has the extension, and that a range fits. */
#ifndef KEYON_PORT_H
#define KEYON_PORT_H

#include "device.h"

enum access_kind {
    ACCESS_WRITE16,
    ACCESS_READ16,
    ACCESS_DMA_WRITE,
    ACCESS_DMA_READ,
    ACCESS_POKE,
    ACCESS_INPUT,
};

static inline const char *access_name(enum access_kind kind)
{
    static const char *const names[] = {
        [ACCESS_WRITE16] = "write16",     [ACCESS_READ16] = "read16",
        [ACCESS_DMA_WRITE] = "dma_write", [ACCESS_DMA_READ] = "dma_read",
        [ACCESS_POKE] = "poke",           [ACCESS_INPUT] = "feed",
    };
    return names[kind];
}

struct access {
    enum access_kind kind;
    uint64_t frame;
    uint32_t address; /* on the bus, or in the region */
    uint32_t value;   /* the register's, or the region's index */
    keyon_bytes data;
};

void port_write16(struct device *device, uint64_t frame, uint32_t address, uint16_t value);
uint16_t port_read16(struct device *device, uint64_t frame, uint32_t address);
void port_dma_write(struct device *device, uint64_t frame, keyon_bytes data);
void port_dma_read(struct device *device, uint64_t frame, uint8_t *out, size_t size);
void port_poke(struct device *device, uint64_t frame, uint32_t region, uint32_t at,
               keyon_bytes data);

/* `frames` is s16 stereo, at any alignment. */
void port_feed(struct device *device, uint64_t frame, keyon_bytes frames);

/* The frame of an access made at the machine's present, after those planned before it. */
uint64_t port_now(struct device *device);

/* The index of a memory region, or -1. */
int port_region(const struct device *device, const char *name);

/* The CRC-32 of a range of a region, as it is now. */
uint32_t port_sum(const struct device *device, uint32_t region, uint32_t at, uint32_t size);

/* Whether a range lies inside a region. */
bool port_fits(const struct device *device, uint32_t region, uint64_t at, uint64_t size);

#endif
