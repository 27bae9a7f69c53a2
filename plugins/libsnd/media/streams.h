/* Sorts XA audio sectors into streams: those of one file number and channel that lie together. */
#ifndef KEYON_MEDIA_STREAMS_H
#define KEYON_MEDIA_STREAMS_H

#include "keyon/plugin.h"
#include "view.h"

enum { MAX_OPEN_STREAMS = 256, MAX_STREAMS = 16384 };

struct stream {
    uint64_t first, last; /* offsets of subheaders in the file */
    uint64_t frames;
    uint32_t sector_bytes;
    uint8_t file, channel, coding;
};

struct streams {
    const struct view *view;
    keyon_reply *reply; /* gets a table for each stream, as it ends */
    keyon_bytes bounds; /* 32-bit sector numbers that no stream crosses, rising */
    uint32_t ended;
    uint32_t open_count;
    struct stream open[MAX_OPEN_STREAMS];
};

/* Takes sectors in rising order, and passes over those that hold no audio. */
void streams_add(struct streams *streams, uint64_t file_at, uint32_t sector_bytes,
                 const uint8_t *sector);

void streams_end_all(struct streams *streams);

/* A stricter test than xa_is_audio, for data in which no sector is known to start. */
bool looks_like_xa(const uint8_t *sector);

#endif
