/* The console's address space: RAM, and the registers of the sound hardware. */
#include "core.h"

keyon_bytes m4a_ram_from(const gba_m4a *core, uint32_t address)
{
    const struct console *console = &core->console;
    const gba_m4a_image iwram = { { console->iwram, GBA_M4A_IWRAM_BYTES }, GBA_M4A_IWRAM };
    const gba_m4a_image ewram = { { console->ewram, GBA_M4A_EWRAM_BYTES }, GBA_M4A_EWRAM };
    return image_from(address >= GBA_M4A_IWRAM ? iwram : ewram, address);
}

uint8_t *gba_m4a_ram(gba_m4a *core, uint32_t address, uint32_t size)
{
    const keyon_bytes bytes = m4a_ram_from(core, address);
    return size <= bytes.size ? (uint8_t *)bytes.data : NULL;
}

void *m4a_structure(gba_m4a *core, uint32_t address, uint32_t size)
{
    return address % 4 == 0 ? gba_m4a_ram(core, address, size) : NULL;
}

static void write_fifo_side(struct hardware *hardware, unsigned side, unsigned offset,
                            uint8_t value)
{
    struct fifo *fifo = &hardware->fifos[side];
    const unsigned dma = DMA_STRIDE * side;
    if (offset == REG_SOUNDCNT_H + 1 && value >> (4 * side + 3) & 1)
        fifo->fill = 0;
    if (offset / 4 == REG_FIFO_A / 4 + side && fifo->fill < FIFO_BYTES)
        fifo->queue.samples[++fifo->fill] = (int8_t)value;
    /* Only switching a channel on loads its source address. */
    if (offset == REG_DMA1_CONTROL + 1 + dma && (value & ~hardware->io[offset]) << 8 & DMA_ENABLE)
        fifo->dma_source = load_le32(hardware->io + REG_DMA1_SOURCE + dma) & ~3U;
}

static void write_byte(struct hardware *hardware, unsigned offset, uint8_t value)
{
    uint8_t *io = hardware->io;
    if (offset < REG_FIFO_A && offset != REG_SOUNDCNT_H + 1) {
        m4a_psg_write(&hardware->psg, io, offset, value);
        return;
    }
    for (unsigned side = 0; side < SIDES; side++)
        write_fifo_side(hardware, side, offset, value);
    const bool starts_timer = offset == REG_TIMER_CONTROL && value & ~io[offset] & TIMER_ENABLE;
    io[offset] = value;
    if (starts_timer)
        hardware->timer_wait_cycles = (int32_t)m4a_timer_period(io);
}

static bool is_register(uint32_t offset)
{
    return offset >= REG_SWEEP && offset < REG_END;
}

void gba_m4a_write(gba_m4a *core, uint32_t address, uint32_t value, unsigned size)
{
    emit(core, GBA_M4A_EVENT_WRITE, -1, address, value, size, 0);
    for (unsigned i = 0; i < size && i < sizeof value; i++) {
        const uint32_t offset = address + i - GBA_M4A_IO;
        if (is_register(offset))
            write_byte(&core->console.hardware, offset, (uint8_t)(value >> 8 * i));
    }
}

uint8_t gba_m4a_read(const gba_m4a *core, uint32_t address)
{
    const struct hardware *hardware = &core->console.hardware;
    const uint32_t offset = address - GBA_M4A_IO;
    if (offset != REG_SOUNDCNT_X)
        return is_register(offset) ? hardware->io[offset] : 0;
    uint8_t value = hardware->io[offset] & MASTER_ENABLE;
    for (unsigned channel = 0; channel < PSG_CHANNELS; channel++)
        value |= (uint8_t)(hardware->psg.generators[channel].on << channel);
    return value;
}
