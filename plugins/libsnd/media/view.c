#include "view.h"

#include <stdlib.h>
#include <string.h>

#include "xa.h"

enum {
    SUBCHANNEL_SECTOR_BYTES = 2448,
    MODE_AT = 15,
    RIFF_HEADER_BYTES = 44,
    PREGAP_SECTORS = 150,
    BATCH_SECTORS = 16,
};

bool view_is_sync(const uint8_t *at)
{
    return memcmp(at, "\0\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF", 12) == 0;
}

static bool read_whole(keyon_file file, uint64_t at, void *out, size_t size)
{
    return at <= file.size && size <= file.size - at &&
           file.read(file.context, at, out, size) == size;
}

static bool has_sync(keyon_file file, uint64_t at)
{
    uint8_t head[RAW_HEADER_BYTES];
    return read_whole(file, at, head, sizeof head) && view_is_sync(head);
}

/* An image that starts at address 00:00:00 holds the two seconds before sector 0. */
static bool has_pregap(keyon_file file, uint32_t sector_bytes)
{
    uint8_t first[RAW_HEADER_BYTES], later[RAW_HEADER_BYTES];
    return read_whole(file, 0, first, sizeof first) && memcmp(first + 12, "\0\0\0", 3) == 0 &&
           read_whole(file, (PREGAP_SECTORS + 16) * sector_bytes + 24, later, sizeof later) &&
           memcmp(later, "\1CD001", 6) == 0;
}

/* Without a sync pattern, sectors show only in the subheader, which each one holds twice. */
static bool has_subheaders(keyon_file file)
{
    enum { PROBES = 32 };
    const uint64_t sectors = file.size / XA_SECTOR_BYTES;
    bool telling = false;
    for (uint64_t i = 0; i < PROBES && i < sectors; i++) {
        /* The last two probes go to the middle and the end. */
        const uint64_t sector = i < PROBES - 2 ? i : (sectors - 1) / (PROBES - i);
        uint8_t head[XA_SUBHEADER_BYTES];
        if (!read_whole(file, sector * XA_SECTOR_BYTES, head, sizeof head) ||
            !xa_copies_agree(head))
            return false;
        telling |= xa_is_audio(head) || (head[XA_SUBMODE_AT] & XA_DATA && !head[XA_CODING_AT]);
    }
    return telling;
}

struct view view_open(keyon_file file)
{
    struct view view = { .file = file, .size = file.size };
    uint8_t head[12];
    if (read_whole(file, 0, head, sizeof head) && memcmp(head, "RIFF", 4) == 0 &&
        memcmp(head + 8, "CDXA", 4) == 0 && file.size >= RIFF_HEADER_BYTES) {
        view.sector_bytes = RAW_SECTOR_BYTES;
        view.start = RIFF_HEADER_BYTES;
    } else if (has_sync(file, 0)) {
        const bool wide = has_sync(file, SUBCHANNEL_SECTOR_BYTES);
        view.sector_bytes = wide ? SUBCHANNEL_SECTOR_BYTES : RAW_SECTOR_BYTES;
        view.start = has_pregap(file, view.sector_bytes) ? PREGAP_SECTORS * view.sector_bytes : 0;
    } else if (has_subheaders(file)) {
        view.sector_bytes = XA_SECTOR_BYTES;
    }
    if (view.sector_bytes)
        view.size = (file.size - view.start) / view.sector_bytes * DATA_SECTOR_BYTES;
    return view;
}

/* A sector's 2048 bytes of data, or null if it holds something else. */
static const uint8_t *sector_data(const struct view *view, uint64_t file_at, const uint8_t *sector)
{
    if (view->sector_bytes != XA_SECTOR_BYTES) {
        /* Files that a PC's drive wrapped in RIFF do not always keep their sync patterns. */
        const bool wrapped = view->start == RIFF_HEADER_BYTES;
        if (!wrapped && !view_is_sync(sector))
            return NULL;
        if (!wrapped && sector[MODE_AT] == 1)
            return sector + RAW_HEADER_BYTES;
        sector += RAW_HEADER_BYTES;
        file_at += RAW_HEADER_BYTES;
    }
    if (view->watcher)
        view->watcher(view->watcher_context, file_at, sector);
    return sector[XA_SUBMODE_AT] & XA_FORM2 ? NULL : sector + XA_SUBHEADER_BYTES;
}

static size_t smaller(uint64_t a, uint64_t b)
{
    return (size_t)(a < b ? a : b);
}

size_t view_read(const struct view *view, uint64_t at, void *out, size_t size)
{
    if (at >= view->size || size == 0)
        return 0;
    size = smaller(size, view->size - at);
    if (!view->sector_bytes)
        return view->file.read(view->file.context, at, out, size);

    size_t done = 0;
    while (done < size) {
        uint8_t batch[BATCH_SECTORS * SUBCHANNEL_SECTOR_BYTES];
        const uint64_t first = (at + done) / DATA_SECTOR_BYTES;
        const size_t count =
            smaller(BATCH_SECTORS, (at + size - 1) / DATA_SECTOR_BYTES + 1 - first);
        const uint64_t file_at = view->start + first * view->sector_bytes;
        if (!read_whole(view->file, file_at, batch, count * view->sector_bytes))
            break;
        for (size_t i = 0; i < count; i++) {
            const size_t from = i * view->sector_bytes, skip = (at + done) % DATA_SECTOR_BYTES;
            const size_t part = smaller(DATA_SECTOR_BYTES - skip, size - done);
            const uint8_t *data = sector_data(view, file_at + from, batch + from);
            if (data)
                memcpy((uint8_t *)out + done, data + skip, part);
            else
                memset((uint8_t *)out + done, 0, part);
            done += part;
        }
    }
    return done;
}

/* Reads `size` bytes, with 0xFF for those past the end. */
static bool fill(const struct view *view, uint64_t at, uint8_t *out, size_t size,
                 keyon_error *error)
{
    const size_t wanted = at < view->size ? smaller(size, view->size - at) : 0;
    memset(out + wanted, 0xFF, size - wanted);
    return view_read(view, at, out, wanted) == wanted ||
           keyon_fail(error, "cannot read its data at offset %llu", (unsigned long long)at);
}

bool view_sweep(const struct view *view, size_t behind, window_visitor *visit, void *context,
                keyon_error *error)
{
    /* A window is small enough for the cache, and is one of several between moves of the bytes
     * behind it. */
    enum { WINDOW_BYTES = 128 << 10, WINDOWS = 16 };
    const uint64_t padded = (view->size / DATA_SECTOR_BYTES + 1) * DATA_SECTOR_BYTES;
    const size_t window = smaller(WINDOW_BYTES, padded);
    const size_t windows = smaller(behind < WINDOW_BYTES ? 1 : WINDOWS, padded / window + 1);
    uint8_t *buffer = malloc(behind + windows * window + SWEEP_AHEAD);
    if (!buffer)
        return keyon_fail(error, "out of memory");

    uint8_t *data = buffer + behind;
    memset(buffer, 0xFF, behind);
    bool sound = fill(view, 0, data, SWEEP_AHEAD, error);
    for (uint64_t at = 0; sound && at < view->size; at += window) {
        sound = fill(view, at + SWEEP_AHEAD, data + SWEEP_AHEAD, window, error);
        if (!sound || !visit(context, data, at, window))
            break;
        data += window;
        if (data == buffer + behind + windows * window) {
            memmove(buffer, data - behind, behind + SWEEP_AHEAD);
            data = buffer + behind;
        }
    }
    free(buffer);
    return sound;
}
