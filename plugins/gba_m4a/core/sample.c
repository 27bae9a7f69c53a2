#include "sample.h"

enum { BLOCK_SAMPLES = 64, BLOCK_BYTES = 33 };

/* A compressed sample that plays backwards ends by reading an unmapped address. The driver gets
 * its own prefetched instructions, and decodes them to this. */
enum { BEFORE_COMPRESSED = 38 };

size_t m4a_sample_bytes(const struct sample *sample)
{
    const size_t size = (size_t)sample->size;
    return sample->compressed ? size / BLOCK_SAMPLES * BLOCK_BYTES : size;
}

static keyon_bytes bytes_from(const struct sample *sample, size_t at)
{
    if (at >= sample->data.size)
        return (keyon_bytes){ 0 };
    return (keyon_bytes){ sample->data.data + at, sample->data.size - at };
}

static void decode(const struct sample *sample, size_t position, size_t count, int8_t *out)
{
    static const int8_t deltas[] = {
        0, 1, 4, 9, 16, 25, 36, 49, -64, -49, -36, -25, -16, -9, -4, -1
    };
    while (count > 0) {
        uint8_t block[BLOCK_BYTES];
        copy_padded(block, bytes_from(sample, position / BLOCK_SAMPLES * BLOCK_BYTES),
                    sizeof block);
        int8_t values[BLOCK_SAMPLES] = { (int8_t)block[0] };
        for (size_t k = 1; k < BLOCK_SAMPLES; k++) {
            const unsigned nibble = block[1 + k / 2] >> (k % 2 ? 0 : 4) & 15;
            values[k] = (int8_t)(values[k - 1] + deltas[nibble]);
        }
        const size_t first = position % BLOCK_SAMPLES;
        const size_t taken = count < BLOCK_SAMPLES - first ? count : BLOCK_SAMPLES - first;
        memcpy(out, values + first, taken);
        out += taken;
        position += taken;
        count -= taken;
    }
}

static void read_forwards(const struct sample *sample, size_t position, size_t count, int8_t *out)
{
    if (sample->compressed)
        decode(sample, position, count, out);
    else
        copy_padded(out, bytes_from(sample, position), count);
}

const int8_t *m4a_sample_window(const struct sample *sample, int32_t position, int32_t count,
                                int8_t *scratch)
{
    if (is_plain(sample) && (size_t)position + (size_t)count <= sample->data.size)
        return (const int8_t *)sample->data.data + position;
    if (!sample->reversed) {
        read_forwards(sample, (size_t)position, (size_t)count, scratch);
        return scratch;
    }
    const int32_t left = sample->size - position, inside = count < left ? count : left;
    int8_t forwards[WINDOW_SAMPLES];
    read_forwards(sample, (size_t)(left - inside), (size_t)inside, forwards);
    for (int32_t i = 0; i < inside; i++)
        scratch[i] = forwards[inside - 1 - i];
    /* Before plain data lies the top byte of the header's size. */
    const int before = sample->compressed ? BEFORE_COMPRESSED : sample->size >> 24;
    memset(scratch + inside, before, (size_t)(count - inside));
    return scratch;
}
