/* Zip and 7z archives. A solid archive can only be read from its start, so each one is unpacked
 * whole, into one unnamed temporary file that all threads share. No entry's name is ever given to
 * the file system. */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <archive.h>
#include <archive_entry.h>

#include "module.h"

enum { MAX_ENTRIES = 65536, MAX_NAME_BYTES = 1024, MAX_GIB = 4, CHUNK_BYTES = 1 << 16, KEPT = 16 };
#define MAX_BYTES ((uint64_t)MAX_GIB << 30)

/* ---- Reading ---- */

struct reader {
    struct archive *archive;
    struct archive_entry *entry;
    locale_t outer_locale;
    size_t entries;
    uint64_t bytes;
    keyon_error error; /* empty unless it has failed */
};

static const char *reason_of(struct archive *archive)
{
    return archive_error_string(archive) ? archive_error_string(archive) : "it is damaged";
}

/* libarchive gives names in the thread's character set. Null, which uselocale takes as no change,
 * where the system has no such locale. */
static locale_t unicode;

__attribute__((constructor)) static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

__attribute__((destructor)) static void free_unicode(void)
{
    if (unicode)
        freelocale(unicode);
}

static void start_reading(struct reader *reader, const char *path)
{
    *reader = (struct reader){ .outer_locale = uselocale(unicode) };
    reader->archive = must_have(archive_read_new());
    archive_read_support_format_zip_seekable(reader->archive);
    archive_read_support_format_7zip(reader->archive);
    if (archive_read_open_filename(reader->archive, path, CHUNK_BYTES) != ARCHIVE_OK)
        keyon_fail(&reader->error, "it is not a whole zip or 7z archive (%s)",
                   reason_of(reader->archive));
}

/* Moves to the next plain file. False at the end, or on failure. */
static bool next_file(struct reader *reader)
{
    while (!reader->error.text[0]) {
        const int status = archive_read_next_header(reader->archive, &reader->entry);
        if (status == ARCHIVE_EOF)
            return false;
        if (status < ARCHIVE_WARN)
            return keyon_fail(&reader->error, "%s", reason_of(reader->archive));
        if (++reader->entries > MAX_ENTRIES)
            return keyon_fail(&reader->error, "it passes the limit of %d entries", MAX_ENTRIES);
        const char *name = archive_entry_pathname(reader->entry);
        if (archive_entry_filetype(reader->entry) != AE_IFREG)
            continue;
        if (name && strlen(name) > MAX_NAME_BYTES)
            return keyon_fail(&reader->error, "a name in it passes the limit of %d bytes",
                              MAX_NAME_BYTES);
        const uint64_t size = archive_entry_size(reader->entry);
        if (size > MAX_BYTES - reader->bytes)
            return keyon_fail(&reader->error, "it unpacks to more than the limit of %d GiB",
                              MAX_GIB);
        reader->bytes += size;
        return true;
    }
    return false;
}

static void stop_reading(struct reader *reader)
{
    archive_read_free(reader->archive);
    uselocale(reader->outer_locale);
}

/* list(path) gives the names of the plain files, in order, without unpacking any. */
static int list(lua_State *L)
{
    struct reader reader;
    start_reading(&reader, luaL_checkstring(L, 1));
    lua_newtable(L);
    while (next_file(&reader)) {
        const char *name = archive_entry_pathname(reader.entry);
        lua_pushstring(L, name ? name : "");
        append(L);
    }
    stop_reading(&reader);
    return reader.error.text[0] ? push_failure(L, reader.error.text) : 1;
}

/* ---- Unpacking ---- */

struct member {
    uint64_t offset, size;
    char *fault; /* null if it is whole */
};

struct unpacked {
    struct stat source;
    int descriptor;
    uint64_t bytes;
    ARRAY(struct member) members;
    keyon_error error; /* why there are no more members */
};

static const char *copy_member(struct reader *reader, int descriptor, struct member *member)
{
    char chunk[CHUNK_BYTES];
    if (archive_entry_is_encrypted(reader->entry))
        return "it is encrypted";
    for (uint64_t done = 0;;) {
        const ssize_t got = archive_read_data(reader->archive, chunk, sizeof chunk);
        if (got < 0)
            return reason_of(reader->archive);
        if (done + got > member->size || (got == 0 && done < member->size))
            return "its size is not the one that the archive states";
        if (got == 0)
            return NULL;
        errno = ENOSPC;
        if (pwrite(descriptor, chunk, got, (off_t)(member->offset + done)) < got) {
            keyon_fail(&reader->error, "%s in the temporary folder", strerror(errno));
            return reader->error.text;
        }
        done += got;
    }
}

static struct unpacked *unpack(const char *path, const struct stat *source, const char *folder)
{
    struct unpacked *unpacked = allocate(sizeof *unpacked);
    unpacked->source = *source;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/keyon-XXXXXX", folder);
    unpacked->descriptor = mkostemp(name, O_CLOEXEC);
    if (unpacked->descriptor < 0) {
        keyon_fail(&unpacked->error, "%s: %s", folder, strerror(errno));
        return unpacked;
    }
    unlink(name);
    struct reader reader;
    start_reading(&reader, path);
    while (next_file(&reader)) {
        struct member *member = ARRAY_ADD(unpacked->members, 1);
        *member = (struct member){ unpacked->bytes, reader.bytes - unpacked->bytes };
        unpacked->bytes = reader.bytes;
        const char *fault = copy_member(&reader, unpacked->descriptor, member);
        member->fault = fault ? copy_text(fault, strcspn(fault, "\n")) : NULL;
    }
    unpacked->error = reader.error;
    stop_reading(&reader);
    return unpacked;
}

static void discard(struct unpacked *unpacked)
{
    for (size_t i = 0; i < unpacked->members.count; i++)
        free(unpacked->members.items[i].fault);
    free(unpacked->members.items);
    if (unpacked->descriptor >= 0)
        close(unpacked->descriptor);
    free(unpacked);
}

/* ---- The latest archives stay unpacked, within MAX_BYTES in all. ---- */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct unpacked *latest[KEPT + 1];

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static struct unpacked *fetch(const char *path, const struct stat *source, const char *folder)
{
    size_t at = 0;
    while (latest[at] && !same_file(&latest[at]->source, source))
        at++;
    struct unpacked *found = latest[at] ? latest[at] : unpack(path, source, folder);
    for (; at > 0; at--)
        latest[at] = latest[at - 1];
    latest[0] = found;
    uint64_t bytes = 0;
    for (size_t i = 0; i <= KEPT && latest[i]; i++) {
        bytes += latest[i]->bytes;
        if (i == KEPT || bytes > MAX_BYTES) {
            discard(latest[i]);
            latest[i] = NULL;
        }
    }
    return found;
}

__attribute__((destructor)) static void discard_all(void)
{
    for (size_t i = 0; latest[i]; i++)
        discard(latest[i]);
}

/* open(path, place in the list, temporary folder) gives a keyon.File. */
static int open_member(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1), *folder = luaL_checkstring(L, 3);
    const size_t index = check_range(L, 2, 1, MAX_ENTRIES) - 1;
    struct stat source;
    if (stat(path, &source) != 0)
        return push_failure(L, strerror(errno));

    keyon_error error;
    struct member member = { 0 };
    int descriptor = -1;
    pthread_mutex_lock(&lock);
    const struct unpacked *unpacked = fetch(path, &source, folder);
    if (index >= unpacked->members.count) {
        error = unpacked->error;
    } else {
        member = unpacked->members.items[index];
        descriptor = member.fault ? -1 : fcntl(unpacked->descriptor, F_DUPFD_CLOEXEC, 0);
        keyon_fail(&error, "%s", member.fault ? member.fault : strerror(errno));
    }
    pthread_mutex_unlock(&lock);
    if (descriptor < 0)
        return push_failure(L, error.text);
    push_file_part(L, descriptor, member.offset, member.size);
    return 1;
}

MODULE(archive, { "list", list }, { "open", open_member })
