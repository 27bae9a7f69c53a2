#include "streams.h"

#include <string.h>

#include "finds.h"
#include "support/bytes.h"
#include "xa.h"

/* The widest interleave is one sector in 32; a stream may also pause. */
enum { LONGEST_GAP_SECTORS = 1024 };

enum { CHANNELS = 32, RESERVED_CODING = 0xAA };

bool looks_like_xa(const uint8_t *sector)
{
    static const uint8_t padding[20];
    if (!xa_is_audio(sector) || !xa_copies_agree(sector) || sector[XA_CHANNEL_AT] >= CHANNELS ||
        sector[XA_CODING_AT] & RESERVED_CODING ||
        memcmp(sector + XA_USED_BYTES, padding, sizeof padding) != 0)
        return false;
    uint8_t any = 0;
    /* One encoder puts its end-of-file mark into the first group. */
    for (uint32_t g = 1; g < XA_GROUPS; g++) {
        const uint8_t *group = sector + XA_SUBHEADER_BYTES + g * XA_GROUP_BYTES;
        if (memcmp(group, group + 4, 4) != 0 || memcmp(group + 8, group + 12, 4) != 0 ||
            load_le32(group) & 0xC0C0C0C0)
            return false;
        any |= load_le32(group) != 0;
    }
    /* Silence has no parameters to tell by, but comes within a stream, with the real-time bit. */
    return any || sector[XA_SUBMODE_AT] & XA_REAL_TIME;
}

static uint64_t offset_in_view(const struct view *view, uint64_t file_at)
{
    if (!view->sector_bytes)
        return file_at;
    return (file_at - view->start) / view->sector_bytes * DATA_SECTOR_BYTES;
}

static void end_stream(struct streams *streams, uint32_t index)
{
    const struct stream stream = streams->open[index];
    streams->open[index] = streams->open[--streams->open_count];
    if (++streams->ended > MAX_STREAMS)
        return;

    keyon_reply *reply = streams->reply;
    find_open(reply, "xa", offset_in_view(streams->view, stream.first));
    reply->integer(reply, "first", (int64_t)stream.first);
    reply->integer(reply, "sector_bytes", stream.sector_bytes);
    reply->integer(reply, "sectors",
                   (int64_t)((stream.last - stream.first) / stream.sector_bytes + 1));
    reply->integer(reply, "file", stream.file);
    reply->integer(reply, "channel", stream.channel);
    reply->integer(reply, "frames", (int64_t)stream.frames);
    reply->integer(reply, "rate", stream.coding & XA_HALF_RATE ? 18900 : 37800);
    reply->integer(reply, "bits", stream.coding & XA_8_BIT ? 8 : 4);
    reply->boolean(reply, "stereo", stream.coding & XA_STEREO);
    reply->close(reply);
}

void streams_end_all(struct streams *streams)
{
    while (streams->open_count > 0)
        end_stream(streams, streams->open_count - 1);
}

/* Whether a bound lies at or before this sector, and after the one before. */
static bool passes_bound(struct streams *streams, uint64_t file_at)
{
    const uint64_t sector = offset_in_view(streams->view, file_at) / DATA_SECTOR_BYTES;
    const size_t before = streams->bounds.size;
    while (streams->bounds.size >= 4 && load_le32(streams->bounds.data) <= sector)
        streams->bounds = (keyon_bytes){ streams->bounds.data + 4, streams->bounds.size - 4 };
    return streams->bounds.size != before;
}

void streams_add(struct streams *streams, uint64_t file_at, uint32_t sector_bytes,
                 const uint8_t *sector)
{
    /* Games fill the unused places of an interleave with channel 255. */
    if (!xa_is_audio(sector) || sector[XA_CHANNEL_AT] == 0xFF)
        return;
    if (passes_bound(streams, file_at))
        streams_end_all(streams);

    for (uint32_t i = 0; i < streams->open_count; i++) {
        struct stream *stream = &streams->open[i];
        if (!xa_passes(sector, stream->file, stream->channel))
            continue;
        const uint64_t gap = file_at - stream->last;
        if (sector_bytes == stream->sector_bytes && gap % sector_bytes == 0 &&
            gap / sector_bytes <= LONGEST_GAP_SECTORS) {
            stream->last = file_at;
            stream->frames += xa_sector_frames(sector[XA_CODING_AT]);
            return;
        }
        end_stream(streams, i);
        break;
    }
    if (streams->open_count == MAX_OPEN_STREAMS)
        streams_end_all(streams);
    streams->open[streams->open_count++] = (struct stream){
        .first = file_at,
        .last = file_at,
        .frames = xa_sector_frames(sector[XA_CODING_AT]),
        .sector_bytes = sector_bytes,
        .file = sector[XA_FILE_AT],
        .channel = sector[XA_CHANNEL_AT],
        .coding = sector[XA_CODING_AT],
    };
}
