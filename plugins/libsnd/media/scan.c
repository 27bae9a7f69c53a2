/* Finds scores, banks, VAG samples and XA streams in any file, in windows of fixed size. */
#include <stdlib.h>
#include <string.h>

#include "adpcm.h"
#include "bodies.h"
#include "media.h"
#include "streams.h"
#include "support/bytes.h"
#include "vag.h"
#include "xa.h"

enum {
    MAX_FINDS = 8192, /* of each kind */
    USUAL_SCORE_BYTES = 64 << 10,
    /* Work is counted in bytes parsed, and may exceed the file's size by an allowance. */
    PARSING_ALLOWANCE_BYTES = 64 << 20,
    HEADER_COST_BYTES = 2048,
};

struct scan {
    struct view view;
    keyon_reply *reply;
    uint8_t *scratch; /* KEYON_SCORE_MAX_BYTES */
    struct bank *banks;
    uint32_t bank_count, score_count, sample_count;
    uint64_t parsed_bytes;
    uint64_t next_sector_at; /* in plain data, where the last XA sector ended */
    struct streams streams;
};

static keyon_bytes read_scratch(struct scan *scan, uint64_t at, size_t size)
{
    return (keyon_bytes){ scan->scratch, view_read(&scan->view, at, scan->scratch, size) };
}

static void open_find(keyon_reply *reply, const char *kind, uint64_t at)
{
    reply->open(reply, NULL);
    reply->bytes(reply, "kind", kind, strlen(kind));
    reply->integer(reply, "at", (int64_t)at);
}

static void reply_damage(keyon_reply *reply, uint64_t at, const keyon_error *error)
{
    open_find(reply, "damage", at);
    reply->bytes(reply, "message", error->text, strlen(error->text));
    reply->close(reply);
}

/* Tracks that cannot be read have only an error. */
static void reply_score(keyon_reply *reply, const keyon_score *score)
{
    reply->integer(reply, "size", (int64_t)score->data.size);
    reply->boolean(reply, "is_sep", score->is_sep);
    reply->boolean(reply, "cut_short", score->cut_short);
    keyon_key_map used = { 0 };
    reply->open(reply, "tracks");
    for (uint32_t track = 0; track < score->tracks; track++) {
        keyon_score_survey survey;
        keyon_error error;
        reply->open(reply, NULL);
        if (keyon_score_survey_track(score, track, &survey, &error)) {
            reply->integer(reply, "notes", survey.notes);
            for (uint32_t i = 0; i < 2 * KEYON_VAB_PROGRAMS; i++)
                used.keys[i / 2][i % 2] |= survey.used.keys[i / 2][i % 2];
        } else {
            reply->bytes(reply, "error", error.text, strlen(error.text));
        }
        reply->close(reply);
    }
    reply->close(reply);
    reply->bytes(reply, "keys", &used, sizeof used);
}

static void reply_bank(keyon_reply *reply, const keyon_vab *vab)
{
    keyon_key_map keys;
    keyon_vab_get_keys(vab, &keys);
    reply->integer(reply, "size", (int64_t)vab->header.size);
    reply->integer(reply, "body_size", vab->body_size);
    reply->bytes(reply, "keys", &keys, sizeof keys);
}

/* Random bytes after a header soon pass for an end of track, but break most rules on the way. */
static bool is_music(const keyon_score *score)
{
    uint32_t notes = 0, odd = 0;
    for (uint32_t track = 0; track < score->tracks; track++) {
        keyon_score_survey survey;
        if (keyon_score_survey_track(score, track, &survey, NULL)) {
            notes += survey.notes;
            odd += survey.odd_operands;
        }
    }
    return odd < notes / 8 + (notes > 0);
}

static void try_score(struct scan *scan, const uint8_t *head, uint64_t at)
{
    if (head[4] != 0 || head[5] != 0 || head[6] != 0 || head[7] > 1)
        return;
    keyon_score score;
    keyon_error error;
    keyon_bytes data = read_scratch(scan, at, USUAL_SCORE_BYTES);
    bool found = keyon_score_parse(&score, data, &error);
    if (data.size == USUAL_SCORE_BYTES &&
        (!found || score.cut_short || score.data.size > USUAL_SCORE_BYTES / 2)) {
        data = read_scratch(scan, at, KEYON_SCORE_MAX_BYTES);
        found = keyon_score_parse(&score, data, &error);
    }
    scan->parsed_bytes += found ? score.data.size + HEADER_COST_BYTES : data.size;
    const bool at_end = at + data.size == scan->view.size;
    if (found && is_music(&score) && ++scan->score_count <= MAX_FINDS) {
        /* Junk after a SEP may look like the start of one more track. */
        score.cut_short &= at_end;
        open_find(scan->reply, "score", at);
        reply_score(scan->reply, &score);
        scan->reply->close(scan->reply);
    } else if (!found && at_end && head[7] == 1 && load_be16(head + 8) &&
               ++scan->score_count <= MAX_FINDS) {
        reply_damage(scan->reply, at, &error);
    }
}

static bool read_header(struct scan *scan, uint64_t at, keyon_vab *vab)
{
    return keyon_vab_parse(vab, read_scratch(scan, at, KEYON_VAB_MAX_HEADER_BYTES), NULL);
}

static void try_bank(struct scan *scan, const uint8_t *head, uint64_t at)
{
    keyon_vab vab;
    if (load_le32(head + 4) > 0xFF)
        return;
    scan->parsed_bytes += HEADER_COST_BYTES;
    if (!read_header(scan, at, &vab) || !vab.pages)
        return;
    const struct bank bank = bank_from_header(&vab, at);
    if (bank.parts > 0 && ++scan->bank_count <= MAX_FINDS)
        scan->banks[scan->bank_count - 1] = bank;
}

static void try_vag(struct scan *scan, uint64_t at)
{
    struct sample sample;
    char name[VAG_NAME_BYTES + 1];
    scan->parsed_bytes += HEADER_COST_BYTES;
    if (!vag_parse(&scan->view, at, &sample, name, NULL))
        return;
    /* Some games keep a VAG's header apart from its data. */
    uint8_t blocks[4 * BLOCK_BYTES];
    const uint32_t count = sample.size < sizeof blocks ? sample.size / BLOCK_BYTES : 4;
    sample_read(&scan->view, &sample, 0, 0, count, blocks);
    for (uint32_t i = 0; i < count; i++) {
        if (!block_is_valid(blocks + i * BLOCK_BYTES))
            return;
    }
    if (++scan->sample_count > MAX_FINDS)
        return;
    open_find(scan->reply, "vag", at);
    sample_reply(scan->reply, &sample, name);
    scan->reply->close(scan->reply);
}

static void try_sector(struct scan *scan, const uint8_t *head, uint64_t at)
{
    if (at < scan->next_sector_at || !looks_like_xa(head))
        return;
    const bool raw = view_is_sync(head - RAW_HEADER_BYTES);
    streams_add(&scan->streams, at, raw ? RAW_SECTOR_BYTES : XA_SECTOR_BYTES, head);
    scan->next_sector_at = at + XA_USED_BYTES;
}

/* These two are written without branches, to be tested in vectors. */
static inline uint8_t may_be_magic(const uint8_t *at)
{
    return ((at[0] == 'p') & ((at[1] == 'Q') | (at[1] == 'B')) &
            ((at[3] == 'S') | (at[3] == 'V'))) |
           ((at[0] == 'S') & (at[1] == 'E') & (at[2] == 'Q')) |
           ((at[0] == 'V') & (at[1] == 'A') & (at[2] == 'G'));
}

static inline uint8_t may_be_subheader(const uint8_t *at)
{
    return xa_is_audio(at) & (at[XA_CODING_AT] == at[XA_CODING_AT + 4]) & (at[XA_USED_BYTES] == 0);
}

static void try_magic(struct scan *scan, const uint8_t *head, uint64_t at)
{
    if (memcmp(head, "pQES", 4) == 0 || memcmp(head, "SEQp", 4) == 0)
        try_score(scan, head, at);
    else if (memcmp(head, "pBAV", 4) == 0)
        try_bank(scan, head, at);
    else if (memcmp(head, "VAGp", 4) == 0 || memcmp(head, "VAGi", 4) == 0)
        try_vag(scan, at);
}

static bool within_limits(const struct scan *scan)
{
    return scan->bank_count <= MAX_FINDS && scan->score_count <= MAX_FINDS &&
           scan->sample_count <= MAX_FINDS && scan->streams.ended <= MAX_STREAMS &&
           scan->parsed_bytes <= scan->view.size + PARSING_ALLOWANCE_BYTES;
}

static bool visit(void *context, const uint8_t *data, uint64_t at, size_t size)
{
    struct scan *scan = context;
    const bool plain = !scan->view.sector_bytes;
    for (size_t from = 0; from < size && within_limits(scan); from += SWEEP_STRIDE) {
        uint8_t magic = 0, subheader = 0;
        for (size_t i = 0; i < SWEEP_STRIDE; i++)
            magic |= may_be_magic(data + from + i);
        if (plain) {
            for (size_t i = 0; i < SWEEP_STRIDE; i++)
                subheader |= may_be_subheader(data + from + i);
        }
        for (size_t i = from; magic && i < from + SWEEP_STRIDE; i++) {
            if (may_be_magic(data + i))
                try_magic(scan, data + i, at + i);
        }
        for (size_t i = from; subheader && i < from + SWEEP_STRIDE; i++) {
            if (may_be_subheader(data + i))
                try_sector(scan, data + i, at + i);
        }
    }
    return within_limits(scan);
}

static void watch_sector(void *context, uint64_t file_at, const uint8_t *sector)
{
    struct scan *scan = context;
    streams_add(&scan->streams, file_at, scan->view.sector_bytes, sector);
}

static bool scan_all(struct scan *scan, keyon_error *error)
{
    struct view watched = scan->view;
    watched.watcher = watch_sector;
    watched.watcher_context = scan;
    if (!view_sweep(&watched, RAW_HEADER_BYTES, visit, scan, error))
        return false;
    streams_end_all(&scan->streams);
    if (!within_limits(scan))
        return keyon_fail(error,
                          "it holds more than the limit of %d scores, banks or samples or %d XA "
                          "streams, or too many headers that lead nowhere",
                          MAX_FINDS, MAX_STREAMS);
    if (!find_bodies(&scan->view, scan->banks, scan->bank_count, error))
        return false;

    for (const struct bank *bank = scan->banks; bank < scan->banks + scan->bank_count; bank++) {
        keyon_vab vab;
        if (!read_header(scan, bank->header_at, &vab))
            continue;
        open_find(scan->reply, "bank", bank->header_at);
        reply_bank(scan->reply, &vab);
        if (bank->fit)
            scan->reply->integer(scan->reply, "body_at", (int64_t)bank->body_at);
        scan->reply->close(scan->reply);
    }
    return true;
}

static keyon_outcome scan_file(keyon_device *device, keyon_call *call)
{
    (void)device;
    struct scan scan = {
        .view = view_open(call->arguments[0].file),
        .reply = call->reply,
        .scratch = malloc(KEYON_SCORE_MAX_BYTES),
        .banks = malloc(MAX_FINDS * sizeof(struct bank)),
        .streams = { &scan.view, call->reply, call->arguments[1].bytes },
    };
    call->reply->open(call->reply, NULL);
    const bool done = scan.scratch && scan.banks ? scan_all(&scan, call->error)
                                                 : keyon_fail(call->error, "out of memory");
    call->reply->close(call->reply);
    free(scan.scratch);
    free(scan.banks);
    return done ? KEYON_DONE : KEYON_BAD_DATA;
}

static keyon_outcome describe_score(keyon_device *device, keyon_call *call)
{
    (void)device;
    keyon_score score;
    if (!keyon_score_parse(&score, call->arguments[0].bytes, call->error))
        return KEYON_BAD_DATA;
    open_find(call->reply, "score", 0);
    reply_score(call->reply, &score);
    call->reply->close(call->reply);
    return KEYON_DONE;
}

static keyon_outcome describe_bank(keyon_device *device, keyon_call *call)
{
    (void)device;
    keyon_vab vab;
    if (!keyon_vab_parse(&vab, call->arguments[0].bytes, call->error))
        return KEYON_BAD_DATA;
    open_find(call->reply, "bank", 0);
    reply_bank(call->reply, &vab);
    call->reply->close(call->reply);
    return KEYON_DONE;
}

static keyon_outcome describe_vag(keyon_device *device, keyon_call *call)
{
    (void)device;
    const struct view view = view_open(call->arguments[0].file);
    struct sample sample;
    char name[VAG_NAME_BYTES + 1];
    if (!vag_parse(&view, 0, &sample, name, call->error))
        return KEYON_BAD_DATA;
    open_find(call->reply, "vag", 0);
    sample_reply(call->reply, &sample, name);
    call->reply->close(call->reply);
    return KEYON_DONE;
}

static keyon_outcome fit_body(keyon_device *device, keyon_call *call)
{
    (void)device;
    keyon_vab vab;
    if (!keyon_vab_parse(&vab, call->arguments[0].bytes, call->error))
        return KEYON_BAD_DATA;
    const struct view view = view_open(call->arguments[1].file);
    const struct bank bank = bank_from_header(&vab, 0);
    call->reply->integer(call->reply, NULL,
                         body_fit(&view, &bank, (uint64_t)call->arguments[2].integer));
    return KEYON_DONE;
}

static keyon_outcome compare_keys(keyon_device *device, keyon_call *call)
{
    (void)device;
    keyon_key_map used, held;
    const keyon_bytes score = call->arguments[0].bytes, bank = call->arguments[1].bytes;
    if (score.size != sizeof used || bank.size != sizeof held) {
        keyon_fail(call->error, "keys have %zu bytes", sizeof used);
        return KEYON_MISUSE;
    }
    memcpy(&used, score.data, sizeof used);
    memcpy(&held, bank.data, sizeof held);
    int64_t keys = 0, missing = 0, unused = 0;
    for (uint32_t program = 0; program < KEYON_VAB_PROGRAMS; program++) {
        const uint64_t *wanted = used.keys[program], *has = held.keys[program];
        if (!(wanted[0] | wanted[1])) {
            unused += (has[0] | has[1]) != 0;
            continue;
        }
        for (uint32_t half = 0; half < 2; half++) {
            keys += __builtin_popcountll(wanted[half]);
            missing += __builtin_popcountll(wanted[half] & ~has[half]);
        }
    }
    call->reply->integer(call->reply, NULL, keys);
    call->reply->integer(call->reply, NULL, missing);
    call->reply->integer(call->reply, NULL, unused);
    return KEYON_DONE;
}

const keyon_method media_scan_functions[] = {
    { "scan",
      scan_file,
      { { "file", KEYON_FILE }, { "bounds", KEYON_BYTES, true } },
      "Searches a file or a disc image for sound. Returns a list of finds, each with at and a "
      "kind of score, bank, vag, xa or damage; or nil and a message. A bank has body_at if its "
      "body was found. bounds holds rising 32-bit sector numbers that no XA stream crosses." },
    { "describe_score",
      describe_score,
      { { "data", KEYON_BYTES } },
      "Returns the find that scan would give for the score at the start of data, or nil and a "
      "message." },
    { "describe_bank",
      describe_bank,
      { { "data", KEYON_BYTES } },
      "The same for the VH at the start of data, without looking for its body." },
    { "describe_vag", describe_vag, { { "file", KEYON_FILE } }, "The same for a VAG file." },
    { "fit_body",
      fit_body,
      { { "header", KEYON_BYTES }, { "file", KEYON_FILE }, { "at", KEYON_INT, true } },
      "Returns how well the file's data at an offset fits as the body of a VH: 0 for not at all, "
      "and higher for better." },
    { "compare_keys",
      compare_keys,
      { { "score_keys", KEYON_BYTES }, { "bank_keys", KEYON_BYTES } },
      "Takes the keys of two finds. Returns the number of pairs of program and key that the score "
      "uses, how many of those the bank lacks, and how many of the bank's programs go unused." },
    { 0 },
};
