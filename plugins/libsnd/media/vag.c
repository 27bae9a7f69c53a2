#include "vag.h"

#include "adpcm.h"
#include "support/bytes.h"

enum {
    VERSION_AT = 4,
    INTERLEAVE_AT = 8,
    SIZE_AT = 12,
    RATE_AT = 16,
    CHANNELS_AT = 30,
    NAME_AT = 32,
    INTERLEAVED_DATA_AT = 2048,
    SIZE_SLACK_BYTES = 64, /* some tools count their header in the size */
};

static bool parse_layout(const uint8_t *header, struct sample *sample, keyon_error *error)
{
    if (header[3] == 'p') {
        const uint32_t version = load_be32(header + VERSION_AT);
        sample->at += VAG_HEADER_BYTES;
        return (version != 0x00020001 && version != 0x00030000) ||
               keyon_fail(error, "VAG version %08x is for a later console", (unsigned)version);
    }
    const unsigned channels = header[CHANNELS_AT];
    const uint32_t interleave = load_le32(header + INTERLEAVE_AT);
    if (channels > 2)
        return keyon_fail(error, "the VAG has %u channels; keyon plays 1 or 2", channels);
    if (interleave == 0 || interleave % BLOCK_BYTES != 0)
        return keyon_fail(error, "the VAG's interleave of %u bytes is no whole number of blocks",
                          (unsigned)interleave);
    sample->at += INTERLEAVED_DATA_AT;
    sample->interleave = interleave;
    sample->channels = channels == 1 ? 1 : 2;
    return true;
}

static uint64_t block_offset(const struct sample *sample, uint32_t channel, uint32_t block)
{
    const uint64_t at = (uint64_t)block * BLOCK_BYTES, run = sample->interleave;
    return sample->at + (run ? (at / run * sample->channels + channel) * run + at % run : at);
}

bool vag_parse(const struct view *view, uint64_t at, struct sample *sample,
               char name[VAG_NAME_BYTES + 1], keyon_error *error)
{
    uint8_t header[VAG_HEADER_BYTES] = { 0 };
    const size_t got = view_read(view, at, header, sizeof header);
    if (memcmp(header, "VAGp", 4) != 0 && memcmp(header, "VAGi", 4) != 0)
        return keyon_fail(error, "not a VAG sample: it does not start with \"VAGp\" or \"VAGi\"");
    if (got < sizeof header)
        return keyon_fail(error, "the VAG's header is cut short: %zu of %zu bytes", got,
                          sizeof header);

    *sample = (struct sample){
        .at = at,
        .size = load_be32(header + SIZE_AT),
        .rate_hz = load_be32(header + RATE_AT),
        .channels = 1,
    };
    if (!parse_layout(header, sample, error))
        return false;
    if (sample->rate_hz < SAMPLE_MIN_RATE_HZ || sample->rate_hz > SAMPLE_MAX_RATE_HZ)
        return keyon_fail(error, "the VAG's rate is %u Hz; the SPU plays %d to %d Hz",
                          (unsigned)sample->rate_hz, SAMPLE_MIN_RATE_HZ, SAMPLE_MAX_RATE_HZ);
    if (sample->size < BLOCK_BYTES)
        return keyon_fail(error, "the VAG is empty");

    const uint64_t end =
        block_offset(sample, sample->channels - 1, sample->size / BLOCK_BYTES - 1) + BLOCK_BYTES;
    if (end > view->size + SIZE_SLACK_BYTES || sample->at + BLOCK_BYTES > view->size)
        return keyon_fail(error, "the VAG is cut short: %llu of %llu bytes",
                          (unsigned long long)(view->size - at), (unsigned long long)(end - at));
    memcpy(name, header + NAME_AT, VAG_NAME_BYTES);
    name[VAG_NAME_BYTES] = '\0';
    return true;
}

void sample_read(const struct view *view, const struct sample *sample, uint32_t channel,
                 uint32_t first, uint32_t count, uint8_t *out)
{
    memset(out, 0, (size_t)count * BLOCK_BYTES);
    const uint32_t run = sample->interleave / BLOCK_BYTES;
    while (count > 0) {
        const uint32_t together = run && run - first % run < count ? run - first % run : count;
        view_read(view, block_offset(sample, channel, first), out, together * BLOCK_BYTES);
        out += together * BLOCK_BYTES;
        first += together;
        count -= together;
    }
}

struct course sample_course(const struct view *view, const struct sample *sample)
{
    enum { BATCH_BLOCKS = 512 };
    /* A sample also ends where its file does. */
    const uint64_t room = sample->at < view->size ? view->size - sample->at : 0;
    const uint32_t blocks = (uint32_t)(room < sample->size ? room : sample->size) / BLOCK_BYTES;
    uint8_t batch[BATCH_BLOCKS * BLOCK_BYTES];
    uint32_t loop = 0;
    bool audible = false; /* since the loop's start */
    for (uint32_t n = 0; n < blocks && !sample->interleave; n++) {
        if (n % BATCH_BLOCKS == 0)
            sample_read(view, sample, 0, n, BATCH_BLOCKS, batch);
        const uint8_t *block = batch + n % BATCH_BLOCKS * BLOCK_BYTES;
        const uint8_t flags = block[BLOCK_FLAGS_AT];
        if (flags & FLAG_LOOP_START) {
            loop = n;
            audible = false;
        }
        audible |= !block_is_filled_with(block, 0) && !block_is_trailer(block);
        if (!(flags & FLAG_END))
            continue;
        if (!(flags & FLAG_REPEAT))
            return (struct course){ n + 1, n + 1 };
        /* A loop of silence is a way to stop. */
        return (struct course){ loop, audible ? n + 1 : loop };
    }
    return (struct course){ blocks, blocks };
}
