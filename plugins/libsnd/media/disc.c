/* Reads a disc image's ISO 9660 directory, and the entries of Legend of Legaia's PROT.DAT. */
#include <stdlib.h>
#include <string.h>

#include "media.h"
#include "support/bytes.h"
#include "view.h"

enum {
    VOLUME_SECTOR = 16,
    LABEL_AT = 40,
    LABEL_BYTES = 32,
    ROOT_RECORD_AT = 156,

    RECORD_SECTOR_AT = 2,
    RECORD_SIZE_AT = 10,
    RECORD_FLAGS_AT = 25,
    RECORD_NAME_SIZE_AT = 32,
    RECORD_NAME_AT = 33,
    FLAG_FOLDER = 2,
    XA_RECORD_BYTES = 14, /* follows the name */
    XA_ATTRIBUTE_CD_AUDIO = 0x4000,

    MAX_DEPTH = 16,
    MAX_FILES = 65536,
    MAX_FOLDER_SECTORS = 16384, /* of all folders together */
    MAX_READ_BYTES = 16 << 20,
};

struct listing {
    const struct view *view;
    keyon_reply *reply;
    uint32_t files, folder_sectors;
    uint32_t parents[MAX_DEPTH];
    char path[MAX_DEPTH * 256 + 1];
    keyon_error fault; /* the last one; the listing goes on */
};

static bool is_cd_audio(const uint8_t *record)
{
    const size_t extra = RECORD_NAME_AT + (record[RECORD_NAME_SIZE_AT] | 1);
    return extra + XA_RECORD_BYTES <= record[0] && memcmp(record + extra + 6, "XA", 2) == 0 &&
           load_be16(record + extra + 4) & XA_ATTRIBUTE_CD_AUDIO;
}

static void list_folder(struct listing *listing, const uint8_t *record, size_t path_size,
                        uint32_t depth);

static void list_record(struct listing *listing, const uint8_t *record, size_t path_size,
                        uint32_t depth)
{
    const uint8_t *name = record + RECORD_NAME_AT;
    size_t size = record[RECORD_NAME_SIZE_AT];
    if (size == 1 && name[0] <= 1) /* the folder itself, and its parent */
        return;
    const uint8_t *version = memchr(name, ';', size);
    size = version ? (size_t)(version - name) : size;
    size -= size > 0 && name[size - 1] == '.';
    memcpy(listing->path + path_size, name, size);
    path_size += size;

    if (record[RECORD_FLAGS_AT] & FLAG_FOLDER) {
        listing->path[path_size] = '/';
        list_folder(listing, record, path_size + 1, depth + 1);
    } else if (++listing->files > MAX_FILES) {
        keyon_fail(&listing->fault, "it lists more than the limit of %d files", MAX_FILES);
    } else if (!is_cd_audio(record)) {
        keyon_reply *reply = listing->reply;
        reply->open(reply, NULL);
        reply->bytes(reply, "path", listing->path, path_size);
        reply->integer(reply, "at",
                       (int64_t)load_le32(record + RECORD_SECTOR_AT) * DATA_SECTOR_BYTES);
        reply->integer(reply, "size", load_le32(record + RECORD_SIZE_AT));
        reply->close(reply);
    }
}

static bool may_enter(struct listing *listing, uint32_t sector, uint32_t depth)
{
    if (depth == MAX_DEPTH)
        return keyon_fail(&listing->fault, "folders nest deeper than the limit of %d", MAX_DEPTH);
    for (uint32_t i = 0; i < depth; i++) {
        if (listing->parents[i] == sector)
            return keyon_fail(&listing->fault, "the folder at sector %u holds itself",
                              (unsigned)sector);
    }
    listing->parents[depth] = sector;
    return true;
}

static bool read_folder_sector(struct listing *listing, uint64_t sector, uint8_t *out)
{
    if (++listing->folder_sectors > MAX_FOLDER_SECTORS)
        return keyon_fail(&listing->fault, "its folders fill more than the limit of %d sectors",
                          MAX_FOLDER_SECTORS);
    return view_read(listing->view, sector * DATA_SECTOR_BYTES, out, DATA_SECTOR_BYTES) ==
               DATA_SECTOR_BYTES ||
           keyon_fail(&listing->fault, "the folder at sector %llu lies past the image's end",
                      (unsigned long long)sector);
}

static void list_folder(struct listing *listing, const uint8_t *record, size_t path_size,
                        uint32_t depth)
{
    const uint32_t first = load_le32(record + RECORD_SECTOR_AT);
    const uint32_t size = load_le32(record + RECORD_SIZE_AT);
    if (!may_enter(listing, first, depth))
        return;
    uint8_t sector[DATA_SECTOR_BYTES];
    for (uint64_t n = 0; n * sizeof sector < size; n++) {
        if (!read_folder_sector(listing, first + n, sector))
            return;
        /* A record never crosses a sector's end; zeros fill the rest. */
        for (size_t at = 0; at + RECORD_NAME_AT <= sizeof sector && sector[at]; at += sector[at]) {
            if (sector[at] < RECORD_NAME_AT + sector[at + RECORD_NAME_SIZE_AT] ||
                at + sector[at] > sizeof sector) {
                keyon_fail(&listing->fault, "the folder at sector %u has a broken record",
                           (unsigned)first);
                return;
            }
            list_record(listing, sector + at, path_size, depth);
        }
    }
}

static void reply_volume(keyon_reply *reply, const struct view *view)
{
    uint8_t volume[DATA_SECTOR_BYTES];
    if (view_read(view, VOLUME_SECTOR * sizeof volume, volume, sizeof volume) < sizeof volume ||
        memcmp(volume, "\1CD001", 6) != 0)
        return;
    size_t label_size = LABEL_BYTES;
    while (label_size > 0 && volume[LABEL_AT + label_size - 1] <= ' ')
        label_size--;
    reply->bytes(reply, "label", volume + LABEL_AT, label_size);

    struct listing listing = { view, reply };
    reply->open(reply, "files");
    list_folder(&listing, volume + ROOT_RECORD_AT, 0, 0);
    reply->close(reply);
    if (listing.fault.text[0])
        reply->bytes(reply, "fault", listing.fault.text, strlen(listing.fault.text));
}

static keyon_outcome describe_image(keyon_device *device, keyon_call *call)
{
    (void)device;
    const struct view view = view_open(call->arguments[0].file);
    keyon_reply *reply = call->reply;
    reply->open(reply, NULL);
    reply->integer(reply, "size", (int64_t)view.size);
    if (view.sector_bytes) {
        reply->integer(reply, "sector_bytes", view.sector_bytes);
        reply->integer(reply, "spare_bytes",
                       (int64_t)((view.file.size - view.start) % view.sector_bytes));
    }
    reply_volume(reply, &view);
    reply->close(reply);
    return KEYON_DONE;
}

static keyon_outcome read_data(keyon_device *device, keyon_call *call)
{
    (void)device;
    const int64_t at = call->arguments[1].integer, size = call->arguments[2].integer;
    if (at < 0 || size < 0 || size > MAX_READ_BYTES) {
        keyon_fail(call->error, "at must not be negative, and size is 0 to %d", MAX_READ_BYTES);
        return KEYON_MISUSE;
    }
    uint8_t *data = malloc((size_t)size + 1);
    if (!data) {
        keyon_fail(call->error, "out of memory");
        return KEYON_BAD_DATA;
    }
    const struct view view = view_open(call->arguments[0].file);
    call->reply->bytes(call->reply, NULL, data, view_read(&view, (uint64_t)at, data, (size_t)size));
    free(data);
    return KEYON_DONE;
}

/* ---- PROT.DAT ---- */

enum { CHUNK_VH, CHUNK_VB, CHUNK_SEQ, CHUNK_LARGE_VB, MAX_CHUNKS = 64, MAX_TABLE_SECTORS = 16 };

static bool read_word(const struct view *view, uint64_t at, uint32_t *word)
{
    uint8_t bytes[4] = { 0 };
    const bool whole = view_read(view, at, bytes, sizeof bytes) == sizeof bytes;
    *word = load_le32(bytes);
    return whole;
}

/* Entries that the game does not use hold filler, and no chain. */
static bool holds_sound(const struct view *view, uint64_t at)
{
    uint8_t head[8];
    return view_read(view, at, head, sizeof head) < sizeof head || head[3] <= CHUNK_LARGE_VB ||
           memcmp(head + 5, "BAV", 3) == 0 || memcmp(head + 4, "pQES", 4) == 0 ||
           memcmp(head + 4, "SEQp", 4) == 0;
}

static bool walk_chain(keyon_reply *reply, const struct view *view, uint64_t start, uint64_t size,
                       keyon_error *error)
{
    static const char *const names[] = { "vh", "vb", "seq", "vb" };
    uint64_t at = 0;
    for (uint32_t count = 0; at + 4 <= size; count++) {
        uint32_t word;
        if (!read_word(view, start + at, &word))
            return keyon_fail(error, "it is cut short by the end of the image");
        const unsigned type = word >> 24, length = word & 0xFFFFFF;
        if (length == 0)
            break;
        if (type > CHUNK_LARGE_VB || count == MAX_CHUNKS)
            return keyon_fail(error, "its chunk chain is broken: offset %llu holds %08x",
                              (unsigned long long)at, (unsigned)word);
        at += 4;
        if (type != CHUNK_LARGE_VB && length > size - at)
            return keyon_fail(error,
                              "its chunk chain is broken: the chunk of %u bytes at offset %llu "
                              "passes the entry's end",
                              length, (unsigned long long)(at - 4));
        /* A large body goes on past its chunk's stated size. */
        const uint64_t room = type == CHUNK_LARGE_VB ? size - at : length;
        if (start + at + (room < length ? room : length) > view->size)
            return keyon_fail(error, "it is cut short by the end of the image");
        reply->open(reply, names[type]);
        reply->integer(reply, "at", (int64_t)(start + at));
        reply->integer(reply, "size", (int64_t)room);
        reply->close(reply);
        if (type == CHUNK_LARGE_VB)
            break;
        at += length & ~3U;
    }
    return true;
}

static keyon_outcome read_prot_entry(keyon_device *device, keyon_call *call)
{
    (void)device;
    const struct view view = view_open(call->arguments[0].file);
    const uint64_t base = (uint64_t)call->arguments[1].integer;
    const uint64_t number = (uint64_t)call->arguments[2].integer;
    uint32_t table_sectors, first = 0, end = 0;
    if (!read_word(&view, base + 4, &table_sectors) || table_sectors == 0 ||
        table_sectors > MAX_TABLE_SECTORS) {
        keyon_fail(call->error, "it does not start with a table of entries");
        return KEYON_BAD_DATA;
    }
    if (number < table_sectors * DATA_SECTOR_BYTES / 4 - 3) {
        read_word(&view, base + 4 * (number + 2), &first);
        read_word(&view, base + 4 * (number + 3), &end);
    }

    keyon_reply *reply = call->reply;
    keyon_error fault;
    const uint64_t start = base + (uint64_t)first * DATA_SECTOR_BYTES;
    reply->open(reply, NULL);
    if (first >= table_sectors && end > first && holds_sound(&view, start) &&
        !walk_chain(reply, &view, start, (uint64_t)(end - first) * DATA_SECTOR_BYTES, &fault))
        reply->bytes(reply, "fault", fault.text, strlen(fault.text));
    reply->close(reply);
    return KEYON_DONE;
}

const keyon_method media_disc_functions[] = {
    { "describe_image",
      describe_image,
      { { "file", KEYON_FILE } },
      "Returns the size of a file's data; sector_bytes and spare_bytes if it is made of CD "
      "sectors; and, if it has an ISO 9660 volume, its label, its files (each with path, at and "
      "size) and any fault in its folders." },
    { "read_data",
      read_data,
      { { "file", KEYON_FILE }, { "at", KEYON_INT }, { "size", KEYON_INT } },
      "Reads a file's data without the framing of its CD sectors, if it has any. Offsets are those "
      "that scan and describe_image give." },
    { "read_prot_entry",
      read_prot_entry,
      { { "file", KEYON_FILE }, { "at", KEYON_INT }, { "number", KEYON_INT } },
      "Walks the chunk chain of an entry, by the game's numbering, of the PROT.DAT at an offset. "
      "Returns a table with whichever of vh, vb and seq it has (each with at and size) and any "
      "fault; or nil and a message." },
    { 0 },
};
