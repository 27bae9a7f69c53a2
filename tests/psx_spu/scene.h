/* Small scenes and files, for the tests of both SPUs. */
#ifndef SPU_TEST_SCENE_H
#define SPU_TEST_SCENE_H

#include "keyon/psx_spu.h"

enum { SAMPLE_AT = 0x1000, SAMPLE_BLOCKS = 4 };

/* Writes the register at a byte offset. */
void put(keyon_spu *spu, unsigned offset, unsigned value);

/* Turns the chip on at full volume, with a short looping sample at SAMPLE_AT. */
void set_stage(keyon_spu *spu);

/* Keys a voice on that sample, with an instant attack and a short release. */
void key_on(keyon_spu *spu, unsigned voice, unsigned pitch, unsigned volume);

/* Sony's Studio C preset, fed by all voices and the CD input. */
void add_reverb(keyon_spu *spu);

void skip_frames(keyon_spu *spu, size_t frames);

/* Each result is to be freed. A sparse file is a series of a 32-bit count of zero bytes, a 32-bit
 * count of other bytes, and those bytes. */
keyon_bytes read_file(const char *path);
keyon_bytes read_sparse_file(const char *path);
keyon_bytes save_chip(keyon_spu *spu);

/* Mends the checksum of the section that starts at `section`, after a change to its body. */
void reseal(uint8_t *section);

/* Collects a stem. */
struct recording {
    uint8_t *data;
    size_t frame_bytes, frames;
};
keyon_sink record_into(struct recording *recording);

#endif
