/* Timer 0, DMA 1 and 2, and the FIFOs. Each overflow plays a byte from each FIFO. One that it
 * finds with 16 bytes or fewer first gets 16 more from its DMA channel. */
#include <string.h>

#include "hardware.h"
#include "support/bytes.h"

uint32_t m4a_timer_period(const uint8_t *io)
{
    static const uint8_t prescaler_shifts[] = { 0, 6, 8, 10 };
    const uint32_t counts = 0x10000U - load_le16(io + REG_TIMER_RELOAD);
    const uint32_t cycles = counts << prescaler_shifts[io[REG_TIMER_CONTROL] & 3];
    return cycles < MIN_TIMER_CYCLES ? MIN_TIMER_CYCLES : cycles;
}

struct overflows m4a_timer_run(struct hardware *hardware, const struct block *block)
{
    struct overflows overflows = { .period = m4a_timer_period(hardware->io) };
    if (!(hardware->io[REG_TIMER_CONTROL] & TIMER_ENABLE))
        return overflows;
    /* Overflows that are overdue happen at once, unheard. */
    for (; hardware->timer_wait_cycles < 0;
         hardware->timer_wait_cycles += (int32_t)overflows.period)
        overflows.overdue++;
    const uint32_t wait = (uint32_t)hardware->timer_wait_cycles, cycles = block->to - block->from;
    overflows.first = block->from + wait;
    if (wait < cycles)
        overflows.count = (cycles - 1 - wait) / overflows.period + 1;
    hardware->timer_wait_cycles = (int32_t)(wait + overflows.count * overflows.period - cycles);
    return overflows;
}

struct transfer m4a_fifo_plan(struct hardware *hardware, unsigned side, uint32_t overflows)
{
    const uint8_t *io = hardware->io;
    struct fifo *fifo = &hardware->fifos[side];
    struct transfer transfer = { .fill = fifo->fill, .source = fifo->dma_source };
    const bool on_timer_1 = io[REG_SOUNDCNT_H + 1] >> (4 * side + 2) & 1;
    if (on_timer_1 || !(io[REG_SOUNDCNT_X] & MASTER_ENABLE))
        return transfer;

    const unsigned serving = DMA_ENABLE | DMA_ON_FIFO;
    const unsigned control = load_le16(io + REG_DMA1_CONTROL + (size_t)DMA_STRIDE * side);
    if ((control & serving) == serving && overflows + DMA_BURST > transfer.fill) {
        const uint32_t requests = (overflows + DMA_BURST - 1 - transfer.fill) / DMA_BURST + 1;
        transfer.fetched = DMA_BURST * (requests < overflows ? requests : overflows);
    }
    const uint32_t available = transfer.fill + transfer.fetched;
    transfer.pops = overflows < available ? overflows : available;
    fifo->fill = (uint8_t)(available - transfer.pops);
    fifo->dma_source += transfer.fetched;
    return transfer;
}

void m4a_fifo_play(struct queue *queue, const struct transfer *transfer, uint32_t overflows,
                   int16_t *samples)
{
    const size_t left = transfer->fill + transfer->fetched - transfer->pops;
    memcpy(samples, queue->samples, (1 + (size_t)transfer->fill) * sizeof *samples);
    memcpy(queue->samples, samples + transfer->pops, (1 + left) * sizeof *samples);
    for (uint32_t i = transfer->pops; i < overflows; i++)
        samples[i + 1] = samples[i];
}
