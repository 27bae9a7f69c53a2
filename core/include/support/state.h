/* Save states: one walk over a list of fields serves for saving and for loading.
 *
 *     static void walk(struct state *s, struct chip *chip)
 *     {
 *         state_begin(s, "chip", 1);
 *         STATE_FIELD(s, chip->level);
 *         STATE_ARRAY(s, chip->ram);
 *         state_require(s, chip->level <= 15, "level");
 *         state_end(s);
 *     }
 *
 * Load into a copy, and keep the copy only if state_finish() agrees. After a fault, the rest of a
 * walk changes nothing, so bound any loop by the array's size, not by a loaded count.
 * docs/formats.md gives the layout. */
#ifndef KEYON_SUPPORT_STATE_H
#define KEYON_SUPPORT_STATE_H

#include <string.h>

#include "keyon/base.h"
#include "support/bytes.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "states and sample memory are little-endian, and are copied as they lie"
#endif

/* A section's header: a zero-padded name, then three 32-bit values. */
enum {
    STATE_VERSION_AT = 16,
    STATE_SIZE_AT = 20,
    STATE_SUM_AT = 24,
    STATE_HEADER_BYTES = 28,
};

struct state {
    bool loading, failed;
    const uint8_t *in;
    uint8_t *out;
    size_t size, at;
    const char *section;
    size_t body_at, body_end;
    keyon_error *error;
};

/* Writes nothing past `capacity`. After the walk, `at` is the state's full size. */
static inline struct state state_saver(uint8_t *out, size_t capacity)
{
    return (struct state){ .out = out, .size = capacity };
}

static inline struct state state_loader(keyon_bytes in, keyon_error *error)
{
    return (struct state){ .loading = true, .in = in.data, .size = in.size, .error = error };
}

/* Adler-32. Cores cannot call zlib's, since they need only libc. */
static inline uint32_t state_sum(const uint8_t *data, size_t size)
{
    enum { MODULUS = 65521, LONGEST_RUN = 5552 };
    uint32_t low = 1, high = 0;
    while (size > 0) {
        const uint32_t run = size < LONGEST_RUN ? (uint32_t)size : LONGEST_RUN;
        high += low * run;
        for (uint32_t i = 0; i < run; i++) {
            low += data[i];
            high += (run - i) * data[i];
        }
        low %= MODULUS;
        high %= MODULUS;
        data += run;
        size -= run;
    }
    return high << 16 | low;
}

/* On loading, refuses the state unless `valid`. `what` names the field. */
static inline void state_require(struct state *s, bool valid, const char *what)
{
    if (!s->loading || s->failed || valid)
        return;
    s->failed = true;
    keyon_fail(s->error, "the state's \"%s\" section is damaged: bad %s", s->section, what);
}

/* Integers of fixed width, floats, or arrays of them. Never a struct, an enum or a bool. */
static inline void state_bytes(struct state *s, void *field, size_t size)
{
    if (s->loading) {
        state_require(s, size <= s->body_end - s->at, "size");
        if (s->failed || size == 0)
            return;
        memcpy(field, s->in + s->at, size);
    } else if (size > 0 && s->at + size <= s->size) {
        memcpy(s->out + s->at, field, size);
    }
    s->at += size;
}

#define STATE_FIELD(s, field) state_bytes(s, &(field), sizeof(field))
#define STATE_ARRAY(s, array) state_bytes(s, array, sizeof(array))

static inline void state_bool(struct state *s, bool *field)
{
    uint8_t byte = *field;
    STATE_FIELD(s, byte);
    state_require(s, byte <= 1, "flag");
    *field = byte != 0;
}

static inline uint32_t state_load_header(struct state *s, uint32_t newest)
{
    const size_t left = s->size - s->at;
    const uint8_t *header = left < STATE_HEADER_BYTES ? NULL : s->in + s->at;
    char name[STATE_VERSION_AT] = { 0 };
    strncpy(name, s->section, sizeof name - 1);
    if (!header || memcmp(header, name, sizeof name) != 0) {
        s->failed = true;
        keyon_fail(s->error, "the state has no \"%s\" section at offset %zu", s->section, s->at);
        return 0;
    }
    const uint32_t version = load_le32(header + STATE_VERSION_AT);
    const uint32_t size = load_le32(header + STATE_SIZE_AT);
    if (version > newest) {
        s->failed = true;
        keyon_fail(s->error, "the state is from a newer keyon: \"%s\" has version %u, not %u",
                   s->section, (unsigned)version, (unsigned)newest);
        return 0;
    }
    state_require(s, version > 0, "version");
    state_require(s, size <= left - STATE_HEADER_BYTES, "size (the state is cut short)");
    if (s->failed)
        return 0;
    const uint32_t sum = state_sum(header + STATE_HEADER_BYTES, size);
    state_require(s, sum == load_le32(header + STATE_SUM_AT), "checksum");
    s->at += STATE_HEADER_BYTES;
    s->body_end = s->at + size;
    return version;
}

/* Opens a section, whose name has at most 15 characters. Sections do not nest. Returns the
 * version being read or written, for a walk that migrates older ones. */
static inline uint32_t state_begin(struct state *s, const char *name, uint32_t version)
{
    if (s->failed)
        return 0;
    s->section = name;
    if (s->loading)
        return state_load_header(s, version);
    uint8_t header[STATE_HEADER_BYTES] = { 0 };
    strncpy((char *)header, name, STATE_VERSION_AT - 1);
    store_le32(header + STATE_VERSION_AT, version);
    STATE_ARRAY(s, header);
    s->body_at = s->at;
    return version;
}

static inline void state_end(struct state *s)
{
    if (s->loading) {
        state_require(s, s->at == s->body_end, "size");
    } else if (s->at <= s->size) {
        uint8_t *header = s->out + s->body_at - STATE_HEADER_BYTES;
        store_le32(header + STATE_SIZE_AT, (uint32_t)(s->at - s->body_at));
        store_le32(header + STATE_SUM_AT, state_sum(s->out + s->body_at, s->at - s->body_at));
    }
}

/* Whether a load read the whole state with no fault. */
static inline bool state_finish(struct state *s)
{
    state_require(s, s->at == s->size, "end (more bytes follow it)");
    return !s->failed;
}

#endif
