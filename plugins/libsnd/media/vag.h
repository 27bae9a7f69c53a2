/* Samples of SPU ADPCM: the VAG header, and the way a voice runs through the blocks. */
#ifndef KEYON_MEDIA_VAG_H
#define KEYON_MEDIA_VAG_H

#include "view.h"

enum { VAG_HEADER_BYTES = 48, VAG_NAME_BYTES = 16 };

/* What a voice's pitch can give. */
enum { SAMPLE_MIN_RATE_HZ = 11, SAMPLE_MAX_RATE_HZ = 4 * 44100 };

struct sample {
    uint64_t at;         /* of the first block in the view */
    uint32_t size;       /* of one channel */
    uint32_t channels;   /* 1 or 2 */
    uint32_t interleave; /* bytes of one channel that lie together; 0 for a plain sample */
    uint32_t rate_hz;
};

/* Blocks are played from 0 up to `end`, and then again from `loop` if that is less. */
struct course {
    uint32_t loop, end;
};

/* Reads the header at `at`. `name` gets the header's name. */
bool vag_parse(const struct view *view, uint64_t at, struct sample *sample,
               char name[VAG_NAME_BYTES + 1], keyon_error *error);

/* Reads `count` blocks of a channel from block `first` on. Those that are missing are zero. */
void sample_read(const struct view *view, const struct sample *sample, uint32_t channel,
                 uint32_t first, uint32_t count, uint8_t *out);

/* Follows the flags of a plain sample. Those of an interleaved one serve to stream it, and are
 * ignored. */
struct course sample_course(const struct view *view, const struct sample *sample);

#endif
