/* CD-XA ADPCM, as the console's CD controller turns it into 44100 Hz frames for the SPU's CD
 * input. Needs only libc. */
#ifndef KEYON_MEDIA_XA_H
#define KEYON_MEDIA_XA_H

#include "keyon/base.h"

struct state;

/* A "sector" here starts at its subheader: all of a 2336-byte sector, or a raw one from byte 16. */
enum {
    XA_SECTOR_BYTES = 2336,
    XA_FILE_AT = 0,
    XA_CHANNEL_AT = 1,
    XA_SUBMODE_AT = 2,
    XA_CODING_AT = 3,
    XA_SUBHEADER_BYTES = 8, /* the four above, twice */
    XA_GROUPS = 18,
    XA_GROUP_BYTES = 128,
    XA_USED_BYTES = XA_SUBHEADER_BYTES + XA_GROUPS * XA_GROUP_BYTES,

    XA_MAX_SAMPLES = 4032, /* of one channel of a sector: 4-bit mono */
    XA_MAX_FRAMES = 9408,  /* that a sector resamples to: the same at 18900 Hz */
    XA_TAPS = 25,
};

/* Bits of the submode and of the coding. */
enum { XA_VIDEO = 0x02, XA_AUDIO = 0x04, XA_DATA = 0x08, XA_FORM2 = 0x20, XA_REAL_TIME = 0x40 };
enum { XA_END_OF_RECORD = 0x01, XA_END_OF_FILE = 0x80 };
enum { XA_STEREO = 0x01, XA_HALF_RATE = 0x04, XA_8_BIT = 0x10 };

/* All zero at the start of a stream. */
struct xa_decoder {
    int16_t history[2][2];      /* each channel's last sample, and the one before */
    int16_t recent[2][XA_TAPS]; /* the resampler's inputs, oldest first */
};

static inline bool xa_is_audio(const uint8_t *sector)
{
    const unsigned kind = sector[XA_SUBMODE_AT] & (XA_VIDEO | XA_AUDIO | XA_DATA | XA_FORM2);
    return kind == (XA_AUDIO | XA_FORM2);
}

/* Whether a subheader's two copies agree. Some encoders mark the end of a file in only one. */
static inline bool xa_copies_agree(const uint8_t *sector)
{
    const uint8_t ends = XA_END_OF_RECORD | XA_END_OF_FILE;
    return (sector[0] == sector[4]) & (sector[1] == sector[5]) &
           ((sector[2] | ends) == (sector[6] | ends)) & (sector[3] == sector[7]);
}

/* Whether the controller plays this sector when its filter is set to `file` and `channel`. */
static inline bool xa_passes(const uint8_t *sector, unsigned file, unsigned channel)
{
    return xa_is_audio(sector) && sector[XA_FILE_AT] == file && sector[XA_CHANNEL_AT] == channel;
}

/* The number of 44100 Hz frames that a sector of this coding lasts. */
uint32_t xa_sector_frames(uint8_t coding);

/* Decodes the first XA_USED_BYTES of `sector` at its own rate, and returns the number of samples
 * in each channel. Mono fills only the first. */
uint32_t xa_decode_adpcm(struct xa_decoder *decoder, const uint8_t *sector,
                         int16_t out[2][XA_MAX_SAMPLES]);

/* Decodes and resamples a sector, and returns the number of frames. */
uint32_t xa_decode(struct xa_decoder *decoder, const uint8_t *sector,
                   keyon_frame out[XA_MAX_FRAMES]);

/* The controller's volume matrix, which comes last: `gain[from][to]`, with 0x80 for unity. */
void xa_mix(const uint8_t gain[2][2], keyon_frame *frames, uint32_t count);

/* The decoder's fields, for a section that the caller has opened. */
void xa_walk_state(struct state *s, struct xa_decoder *decoder);

#endif
