#include "scene.h"

#include <stdlib.h>

#include "support/state.h"
#include "support/test.h"

void put(keyon_spu *spu, unsigned offset, unsigned value)
{
    keyon_spu_write(spu, KEYON_SPU_BASE + offset, (uint16_t)value);
}

void set_stage(keyon_spu *spu)
{
    uint8_t sample[SAMPLE_BLOCKS][16];
    uint64_t seed = 1;
    for (size_t block = 0; block < SAMPLE_BLOCKS; block++) {
        for (size_t i = 0; i < 16; i++)
            sample[block][i] = (uint8_t)random_next(&seed);
        sample[block][0] = 0x23;
        sample[block][1] = (block == 0 ? 4 : 0) | (block == SAMPLE_BLOCKS - 1 ? 3 : 0);
    }
    assert_true(keyon_spu_poke(spu, SAMPLE_AT, (const uint8_t *)sample, sizeof sample));
    put(spu, 0x1aa, 0xc000);
    for (unsigned half = 0; half < 4; half += 2) {
        put(spu, 0x180 + half, 0x3fff);
        put(spu, 0x1b0 + half, 0x1000);
    }
}

void key_on(keyon_spu *spu, unsigned voice, unsigned pitch, unsigned volume)
{
    const unsigned values[] = { volume, volume / 2, pitch, SAMPLE_AT / 8, 0x00ff, 0x1fc5 };
    for (unsigned i = 0; i < KEYON_COUNT(values); i++)
        put(spu, 16 * voice + 2 * i, values[i]);
    put(spu, 0x188 + voice / 16 * 2, 1U << voice % 16);
}

void add_reverb(keyon_spu *spu)
{
    static const uint16_t studio_c[] = {
        0x00e3, 0x00a9, 0x6f60, 0x4fa8, 0xbce0, 0x4510, 0xbef0, 0xa680, 0x5680, 0x52c0, 0x0dfb,
        0x0b58, 0x0d09, 0x0a3c, 0x0bd9, 0x0973, 0x0b59, 0x08da, 0x08d9, 0x05e9, 0x07ec, 0x04b0,
        0x06ef, 0x03d2, 0x05ea, 0x031d, 0x031c, 0x0238, 0x0154, 0x00aa, 0x8000, 0x8000,
    };
    for (unsigned i = 0; i < KEYON_COUNT(studio_c); i++)
        put(spu, 0x1c0 + 2 * i, studio_c[i]);
    put(spu, 0x1a2, 0xf204);
    for (unsigned half = 0; half < 4; half += 2) {
        put(spu, 0x184 + half, 0x3000);
        put(spu, 0x198 + half, 0xffff);
    }
    put(spu, 0x1aa, 0xc085);
}

void skip_frames(keyon_spu *spu, size_t frames)
{
    keyon_frame *unheard = malloc((frames + 1) * sizeof *unheard);
    keyon_spu_render(spu, NULL, unheard, frames);
    free(unheard);
}

keyon_bytes read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        fail_msg("cannot open %s", path);
    fseek(file, 0, SEEK_END);
    const size_t size = (size_t)ftell(file);
    rewind(file);
    uint8_t *data = malloc(size + 1);
    assert_int_equal(fread(data, 1, size, file), size);
    fclose(file);
    return (keyon_bytes){ data, size };
}

keyon_bytes read_sparse_file(const char *path)
{
    enum { MOST_BYTES = 2 << 20 };
    const keyon_bytes file = read_file(path);
    uint8_t *data = calloc(1, MOST_BYTES);
    size_t size = 0;
    for (const uint8_t *at = file.data; at < file.data + file.size;) {
        const size_t zeros = load_le32(at), count = load_le32(at + 4);
        assert_true(size + zeros + count <= MOST_BYTES);
        memcpy(data + size + zeros, at + 8, count);
        size += zeros + count;
        at += 8 + count;
    }
    free((void *)file.data);
    return (keyon_bytes){ data, size };
}

keyon_bytes save_chip(keyon_spu *spu)
{
    const size_t size = keyon_spu_save(spu, NULL, 0);
    uint8_t *data = malloc(size);
    assert_int_equal(keyon_spu_save(spu, data, size), size);
    return (keyon_bytes){ data, size };
}

void reseal(uint8_t *section)
{
    store_le32(section + STATE_SUM_AT,
               state_sum(section + STATE_HEADER_BYTES, load_le32(section + STATE_SIZE_AT)));
}

static void append(void *context, const void *frames, size_t count)
{
    struct recording *recording = context;
    memcpy(recording->data + recording->frames * recording->frame_bytes, frames,
           count * recording->frame_bytes);
    recording->frames += count;
}

keyon_sink record_into(struct recording *recording)
{
    return (keyon_sink){ append, recording };
}
