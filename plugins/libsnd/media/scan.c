/* Finds scores, banks, VAG samples and XA streams in any file, in windows of fixed size. */
#include <stdlib.h>
#include <string.h>

#include "adpcm.h"
#include "bodies.h"
#include "finds.h"
#include "media.h"
#include "streams.h"
#include "support/bytes.h"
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

static void reply_damage(keyon_reply *reply, uint64_t at, const keyon_error *error)
{
    find_open(reply, "damage", at);
    reply->bytes(reply, "message", error->text, strlen(error->text));
    reply->close(reply);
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
        find_open(scan->reply, "score", at);
        find_score(scan->reply, &score);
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
    find_open(scan->reply, "vag", at);
    find_sample(scan->reply, &sample, name);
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
        find_open(scan->reply, "bank", bank->header_at);
        find_bank(scan->reply, &vab);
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

const keyon_method media_scan_functions[] = {
    { "scan",
      scan_file,
      { { "file", KEYON_FILE }, { "bounds", KEYON_BYTES, true } },
      "Searches a file or a disc image for sound. Returns a list of finds, each with at and a "
      "kind of score, bank, vag, xa or damage; or nil and a message. A bank has body_at if its "
      "body was found. bounds holds rising 32-bit sector numbers that no XA stream crosses." },
    { 0 },
};
