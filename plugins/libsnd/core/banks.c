/* libspu's allocator, transfers to SPU memory, and the sixteen banks. */
#include <stdlib.h>
#include <string.h>

#include "sequencer.h"

enum { DMA_BLOCK_BYTES = 64, MAX_TRANSFER_BYTES = 0x7EFF0 };

static uint32_t round_up(uint32_t size, uint32_t unit)
{
    return (size + unit - 1) / unit * unit;
}

int keyon_SpuMalloc(keyon_libsnd *snd, int size)
{
    if (size < 0 || size > SPU_RAM_BYTES || snd->block_count == MAX_BLOCKS)
        return -1;
    const uint32_t bytes = size ? round_up((uint32_t)size, 8) : 8;
    uint32_t start = HEAP_START, index = 0;
    while (index < snd->block_count && snd->blocks[index].start - start < bytes)
        start = snd->blocks[index++].end;
    if (bytes > SPU_RAM_BYTES - start)
        return -1;
    struct block *block = &snd->blocks[index];
    memmove(block + 1, block, (snd->block_count++ - index) * sizeof *block);
    *block = (struct block){ start, start + bytes };
    return (int)start;
}

void keyon_SpuFree(keyon_libsnd *snd, int address)
{
    for (uint32_t index = 0; index < snd->block_count; index++) {
        struct block *block = &snd->blocks[index];
        if (block->start == (uint32_t)address) {
            memmove(block, block + 1, (--snd->block_count - index) * sizeof *block);
            snd->blocks[snd->block_count] = (struct block){ 0 };
            return;
        }
    }
}

void snd_transfer(const keyon_libsnd *snd, uint32_t address, keyon_bytes data, uint32_t size)
{
    spu_write(snd, REG_TSA, address / 8);
    spu_control(snd, SPUCNT_TRANSFER, SPUCNT_DMA_WRITE);
    size_t sent = data.size < size ? data.size / 4 * 4 : size;
    if (sent > 0)
        snd->config.dma_write(snd->config.context, data.data, sent);
    while (sent < size) {
        uint8_t padded[1024] = { 0 };
        if (sent < data.size)
            memcpy(padded, data.data + sent, data.size - sent);
        const size_t part = size - sent < sizeof padded ? size - sent : sizeof padded;
        snd->config.dma_write(snd->config.context, padded, part);
        sent += part;
    }
    spu_control(snd, SPUCNT_TRANSFER, 0);
}

bool snd_copy_header(struct bank *bank, keyon_bytes vh)
{
    if (!keyon_vab_parse(&bank->vab, vh, NULL))
        return false;
    bank->header = malloc(bank->vab.header.size);
    if (!bank->header)
        return false;
    bank->vab.header.data = memcpy(bank->header, vh.data, bank->vab.header.size);
    return true;
}

static bool has_status(const keyon_libsnd *snd, int id, enum bank_status status)
{
    return id >= 0 && id < KEYON_LIBSND_BANKS && snd->banks[id].status == status;
}

static void forget(struct bank *bank)
{
    free(bank->header);
    *bank = (struct bank){ 0 };
}

static int open_head(keyon_libsnd *snd, keyon_bytes vh, int id, bool sticky, int address)
{
    for (int other = 0; id == -1 && other < KEYON_LIBSND_BANKS; other++) {
        if (has_status(snd, other, BANK_CLOSED))
            id = other;
    }
    if (snd->busy || !has_status(snd, id, BANK_CLOSED) || !snd_copy_header(&snd->banks[id], vh))
        return -1;

    struct bank *bank = &snd->banks[id];
    const uint32_t size = bank->vab.body_size;
    if (!sticky)
        address = keyon_SpuMalloc(snd, (int)(is_4_1(snd) ? size : round_up(size, DMA_BLOCK_BYTES)));
    if (address < 0 || (uint32_t)address + size > SPU_RAM_BYTES) {
        forget(bank);
        return -1;
    }
    bank->status = BANK_OPEN;
    bank->address = (uint32_t)address;
    snd->busy = true;
    return id;
}

int keyon_SsVabOpenHead(keyon_libsnd *snd, keyon_bytes vh, int bank)
{
    return open_head(snd, vh, bank, false, 0);
}

int keyon_SsVabOpenHeadSticky(keyon_libsnd *snd, keyon_bytes vh, int bank, int address)
{
    return open_head(snd, vh, bank, true, address);
}

int keyon_SsVabTransBodyPartly(keyon_libsnd *snd, keyon_bytes part, int size, int bank)
{
    snd->busy = has_status(snd, bank, BANK_OPEN) && size >= 0;
    if (!snd->busy)
        return -1;
    struct bank *open = &snd->banks[bank];
    const uint32_t left = open->vab.body_size - open->sent_bytes;
    const uint32_t bytes = (uint32_t)size < left ? (uint32_t)size : left;
    const uint32_t moved = bytes < MAX_TRANSFER_BYTES ? bytes : MAX_TRANSFER_BYTES;
    snd_transfer(snd, open->address + open->sent_bytes, part, round_up(moved, DMA_BLOCK_BYTES));
    open->sent_bytes += bytes;
    if (bytes < left)
        return -2;
    open->status = BANK_READY;
    return bank;
}

int keyon_SsVabTransBody(keyon_libsnd *snd, keyon_bytes vb, int bank)
{
    if (has_status(snd, bank, BANK_OPEN))
        snd->banks[bank].sent_bytes = 0;
    return keyon_SsVabTransBodyPartly(snd, vb, SPU_RAM_BYTES, bank);
}

/* Transfers take no time, so there is never anything to wait for. */
int keyon_SsVabTransCompleted(keyon_libsnd *snd, int wait)
{
    (void)wait;
    snd->busy = false;
    return 1;
}

void keyon_SsVabClose(keyon_libsnd *snd, int bank)
{
    if (!has_status(snd, bank, BANK_OPEN) && !has_status(snd, bank, BANK_READY))
        return;
    keyon_SpuFree(snd, (int)snd->banks[bank].address);
    forget(&snd->banks[bank]);
    snd->busy = false;
}

int keyon_SsUtGetVBaddrInSB(keyon_libsnd *snd, int bank)
{
    return ready_vab(snd, bank) ? (int)snd->banks[bank].address : -1;
}

int keyon_SsUtGetVagAddr(keyon_libsnd *snd, int bank, int sample)
{
    const keyon_vab *vab = ready_vab(snd, bank);
    if (!vab || sample < 1 || (uint32_t)sample > vab->samples)
        return -1;
    return (int)(snd->banks[bank].address + vab->sample_at[sample]) & ~7;
}
