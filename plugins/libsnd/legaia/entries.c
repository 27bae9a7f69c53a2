/* The entries of PROT.DAT that the device has been given, and the game's bank slots. */
#include <stdlib.h>
#include <string.h>

#include "../core/registers.h"
#include "director.h"

enum { REVERB_AREA_AT = 0xF204 * 8, SIDE_ENTRIES = 1072 };

/* Nothing stops a bank from running into the next address. The game has no slot 9. */
static const int32_t slot_addresses[BANK_SLOTS] = {
    0x01010, 0x10010, 0x33010, 0x60010, 0x65010, 0x10010,
    0x33010, 0x65010, 0x6C810, 0,       0x01010, 0x6F010,
};

static size_t size_of(const keyon_bytes parts[PARTS])
{
    return parts[PART_VH].size + parts[PART_VB].size + parts[PART_SEQ].size;
}

bool entry_put(struct director *director, uint32_t number, const keyon_bytes parts[PARTS],
               keyon_error *error)
{
    struct entry *entry = &director->entries[number];
    const size_t size = size_of(parts);
    const size_t total = director->entry_bytes - size_of(entry->parts) + size;
    if (total > MAX_HELD_BYTES)
        return keyon_fail(error, "the entries pass the limit of %d MiB", MAX_HELD_BYTES >> 20);
    uint8_t *at = size ? malloc(size) : NULL;
    if (size && !at)
        return keyon_fail(error, "out of memory");

    free(entry->memory);
    *entry = (struct entry){ .memory = at };
    director->entry_bytes = total;
    for (int part = 0; part < PARTS; part++) {
        if (parts[part].size == 0)
            continue;
        entry->parts[part].data = memcpy(at, parts[part].data, parts[part].size);
        entry->parts[part].size = parts[part].size;
        at += parts[part].size;
    }
    return true;
}

const struct entry *entry_with(const struct director *director, int32_t number, enum part part)
{
    if (number >= 0 && number < ENTRIES && director->entries[number].parts[part].size > 0)
        return &director->entries[number];
    director_warn(director, "legaia has no %s for entry %d; put_entry supplies it",
                  part == PART_SEQ ? "score" : "bank", (int)number);
    return NULL;
}

bool bank_slot_exists(int slot)
{
    return slot >= 0 && slot < BANK_SLOTS && slot_addresses[slot] != 0;
}

bool bank_spares_reverb(int slot, keyon_bytes vh)
{
    keyon_vab vab;
    return keyon_vab_parse(&vab, vh, NULL) &&
           slot_addresses[slot] + vab.body_size <= REVERB_AREA_AT;
}

/* An empty `vb` means that the body follows the header. */
bool bank_load(struct director *director, int slot, keyon_bytes vh, keyon_bytes vb,
               keyon_error *error)
{
    keyon_vab vab;
    if (!keyon_vab_parse(&vab, vh, error))
        return false;
    if (vb.size == 0)
        vb = (keyon_bytes){ vh.data + vab.header.size, vh.size - vab.header.size };
    if (vb.size < vab.body_size)
        return keyon_fail(error, "the bank's body is cut short: %zu of %u bytes", vb.size,
                          (unsigned)vab.body_size);
    if (slot_addresses[slot] + vab.body_size > SPU_RAM_BYTES)
        return keyon_fail(error, "a bank of %u bytes does not fit in SPU memory from slot %d",
                          (unsigned)vab.body_size, slot);

    const keyon_libsnd_link *lib = director->lib;
    lib->SsVabClose(director->snd, slot);
    lib->SsVabTransCompleted(director->snd, 1);
    lib->SsVabOpenHeadSticky(director->snd, vh, slot, slot_addresses[slot]);
    lib->SsVabTransBody(director->snd, vb, slot);
    lib->SsVabTransCompleted(director->snd, 1);
    if (!bank_spares_reverb(slot, vh))
        director_warn(director,
                      "the bank in slot %d reaches into the reverb's work area, "
                      "which overwrites its last samples",
                      slot);
    return true;
}

bool bank_load_entry(struct director *director, int slot, int32_t number)
{
    const struct entry *entry = entry_with(director, number, PART_VH);
    keyon_error error;
    if (entry && bank_load(director, slot, entry->parts[PART_VH], entry->parts[PART_VB], &error))
        return true;
    if (entry)
        director_warn(director, "entry %d: %s", (int)number, error.text);
    return false;
}

bool bank_load_side(struct director *director, int request)
{
    if (request == NO_TRACK)
        return true;
    if (request < 2000)
        return bank_load_entry(director, request < 1000 ? 3 : 6, SIDE_ENTRIES + 2);
    if (request < 3000)
        return bank_load_entry(director, 3, SIDE_ENTRIES + request - 2000);
    return bank_load_entry(director, 6, SIDE_ENTRIES + (request - 3000));
}
