/* A file's data, without the framing of CD sectors if it has any. Offsets "in a view" count
 * 2048 bytes for each such sector, so they are the same for every kind of image of one disc. */
#ifndef KEYON_MEDIA_VIEW_H
#define KEYON_MEDIA_VIEW_H

#include "keyon/base.h"

enum { DATA_SECTOR_BYTES = 2048, RAW_SECTOR_BYTES = 2352, RAW_HEADER_BYTES = 16 };

/* Sees a Mode 2 sector from its subheader on. `file_at` is the subheader's offset in the file. */
typedef void sector_watcher(void *context, uint64_t file_at, const uint8_t *sector);

struct view {
    keyon_file file;
    uint32_t sector_bytes; /* 2336, 2352 or 2448; 0 for a file that is plain data */
    uint64_t start;        /* of sector 0 in the file */
    uint64_t size;
    sector_watcher *watcher; /* may be null; sees each sector that is read */
    void *watcher_context;
};

/* Tells the framing from the file's content. */
struct view view_open(keyon_file file);

/* Whether a raw sector's sync pattern starts here. */
bool view_is_sync(const uint8_t *at);

/* Returns the number of bytes copied. A Form 2 sector or one of CD audio reads as zeros. */
size_t view_read(const struct view *view, uint64_t at, void *out, size_t size);

/* A sweep hands over the whole view in windows, in rising order. `size` is a multiple of
 * SWEEP_STRIDE, and the bytes from data[-behind] to data[size + SWEEP_AHEAD - 1] can be read.
 * Those outside the view are 0xFF. The visitor returns false to stop. */
enum { SWEEP_STRIDE = 256, SWEEP_AHEAD = 4096 };
typedef bool window_visitor(void *context, const uint8_t *data, uint64_t at, size_t size);

/* Reads each sector once. Fails after a read error or without memory. */
bool view_sweep(const struct view *view, size_t behind, window_visitor *visit, void *context,
                keyon_error *error);

#endif
