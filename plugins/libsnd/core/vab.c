/* Reads a bank's header. */
#include "vab.h"

#include <string.h>

#include "support/bytes.h"

enum { VERSION_AT = 4, PAGES_AT = 18, SAMPLES_AT = 22, VOLUME_AT = 24, SIZE_TABLE_BYTES = 512 };

bool keyon_vab_parse(keyon_vab *vab, keyon_bytes data, keyon_error *error)
{
    if (data.size < 4 || memcmp(data.data + 1, "BAV", 3) != 0)
        return keyon_fail(error, "not a VAB or VH bank: it does not start with \"pBAV\"");
    if (data.size < VAB_HEAD_BYTES)
        return keyon_fail(error, "the bank's header is cut short: %zu of at least %d bytes",
                          data.size, VAB_HEAD_BYTES);

    *vab = (keyon_vab){
        .version = (int32_t)load_le32(data.data + VERSION_AT),
        .pages = load_le16(data.data + PAGES_AT),
        .samples = data.data[SAMPLES_AT],
        .volume = data.data[VOLUME_AT],
    };
    vab->programs = data.data[0] == 'p' && vab->version >= 5 ? 128 : 64;
    if (vab->pages > vab->programs)
        return keyon_fail(error, "the bank declares %u programs at offset %d; at most %u fit",
                          (unsigned)vab->pages, PAGES_AT, (unsigned)vab->programs);

    const size_t sizes_at =
        vab_program_at(vab->programs) + (size_t)vab->pages * KEYON_VAB_TONES * TONE_BYTES;
    vab->header = (keyon_bytes){ data.data, sizes_at + SIZE_TABLE_BYTES };
    if (data.size < vab->header.size)
        return keyon_fail(error, "the bank's header is cut short: %zu of %zu bytes", data.size,
                          vab->header.size);

    uint8_t page = 0;
    for (uint32_t program = 0; program < vab->programs; program++) {
        vab->page_of[program] = page;
        page += data.data[vab_program_at(program) + PROGRAM_TONES] != 0;
    }

    const uint32_t unit_bytes = vab->version >= 5 ? 8 : 4;
    for (uint32_t n = 0; n <= vab->samples; n++) {
        vab->body_size += load_le16(data.data + sizes_at + 2 * n) * unit_bytes;
        vab->sample_at[n + 1] = vab->body_size;
    }
    return true;
}

keyon_vab_program keyon_vab_get_program(const keyon_vab *vab, uint32_t program)
{
    if (program >= vab->programs)
        return (keyon_vab_program){ 0 };
    const uint8_t *record = vab->header.data + vab_program_at(program);
    const uint8_t tones = vab_tone_at(vab, program, 0) ? record[PROGRAM_TONES] : 0;
    return (keyon_vab_program){
        .tones = tones < KEYON_VAB_TONES ? tones : KEYON_VAB_TONES,
        .volume = record[PROGRAM_VOLUME],
        .pan = record[PROGRAM_PAN],
    };
}

keyon_vab_tone snd_read_tone(const keyon_vab *vab, size_t at)
{
    if (!at)
        return (keyon_vab_tone){ 0 };
    const uint8_t *record = vab->header.data + at;
    return (keyon_vab_tone){
        .priority = record[TONE_PRIORITY],
        .mode = record[TONE_MODE],
        .volume = record[TONE_VOLUME],
        .pan = record[TONE_PAN],
        .centre = record[TONE_CENTRE],
        .shift = record[TONE_SHIFT],
        .lowest = record[TONE_LOWEST],
        .highest = record[TONE_HIGHEST],
        .bend_down = record[TONE_BEND_DOWN],
        .bend_up = record[TONE_BEND_UP],
        .adsr1 = load_le16(record + TONE_ADSR1),
        .adsr2 = load_le16(record + TONE_ADSR2),
        .sample = load_le16(record + TONE_SAMPLE),
    };
}

keyon_vab_tone keyon_vab_get_tone(const keyon_vab *vab, uint32_t program, uint32_t tone)
{
    const bool exists = tone < keyon_vab_get_program(vab, program).tones;
    return snd_read_tone(vab, exists ? vab_tone_at(vab, program, tone) : 0);
}

void keyon_vab_get_keys(const keyon_vab *vab, keyon_key_map *map)
{
    *map = (keyon_key_map){ 0 };
    for (uint32_t program = 0; program < vab->programs; program++) {
        const uint32_t tones = keyon_vab_get_program(vab, program).tones;
        for (uint32_t index = 0; index < tones; index++) {
            const keyon_vab_tone tone = keyon_vab_get_tone(vab, program, index);
            for (uint32_t key = tone.lowest; key <= tone.highest && key < 128; key++)
                map->keys[program][key / 64] |= (uint64_t)1 << key % 64;
        }
    }
}
