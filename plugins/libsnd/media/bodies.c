#include "bodies.h"

#include <stdlib.h>

#include "adpcm.h"

enum {
    LONGEST_SAMPLE_BYTES = 0x10000 * 8, /* that the table can state */
    TAIL_BYTES = 4 * BLOCK_BYTES,       /* encoders put up to three blocks after the end flag */
    ANCHORS = 4,                        /* samples of each bank that the sweep looks for */
    LEAD_IN_BYTES = 4096,               /* of zeros, that a sample may start with */
    SLACK_BYTES = 2 * BLOCK_BYTES,
    /* These bound the time that data made to mislead can take. */
    MAX_TRIALS = 1 << 20,
    MAX_MATCHES = 1 << 25,
};

struct bank bank_from_header(const keyon_vab *vab, uint64_t header_at)
{
    struct bank bank = { .header_at = header_at, .header_size = (uint32_t)vab->header.size };
    for (uint32_t n = 0; n <= vab->samples; n++) {
        if (vab->sample_at[n + 1] - vab->sample_at[n] >= BLOCK_BYTES)
            bank.part_at[bank.parts++] = vab->sample_at[n];
    }
    bank.part_at[bank.parts] = vab->body_size;
    return bank;
}

static uint32_t part_size(const struct bank *bank, uint32_t part)
{
    return (bank->part_at[part + 1] - bank->part_at[part]) / BLOCK_BYTES * BLOCK_BYTES;
}

/* 2 if a sample ends exactly at `end`, 1 if one ends just before it, else 0. */
static uint32_t ending_fit(const struct view *view, uint64_t end, uint32_t size)
{
    uint8_t tail[TAIL_BYTES + BLOCK_BYTES] = { 0 };
    size = size < TAIL_BYTES ? size : TAIL_BYTES;
    if (view_read(view, end - size, tail, size + BLOCK_BYTES) < size)
        return 0;
    if (block_closes(tail + size - BLOCK_BYTES) && !block_pads(tail + size))
        return 2;
    for (uint32_t at = 0; at < size; at += BLOCK_BYTES) {
        if (block_closes(tail + at))
            return 1;
    }
    return 0;
}

/* Whether a sample starts with ADPCM that does not end at once. */
static bool starts_well(const struct view *view, uint64_t at, uint32_t size)
{
    uint8_t head[TAIL_BYTES];
    size = size < sizeof head ? size : sizeof head;
    if (view_read(view, at, head, size) < size)
        return false;
    for (uint32_t i = 0; i < size; i += BLOCK_BYTES) {
        if (!block_is_valid(head + i))
            return false;
    }
    return size < TAIL_BYTES || !block_closes(head);
}

uint32_t body_fit(const struct view *view, const struct bank *bank, uint64_t at)
{
    if (at > view->size || bank->part_at[bank->parts] > view->size - at)
        return 0;
    uint32_t fit = 0, misses = 0;
    for (uint32_t part = 0; part < bank->parts; part++) {
        const uint64_t start = at + bank->part_at[part];
        const uint32_t size = part_size(bank, part);
        const uint32_t ending = ending_fit(view, start + size, size);
        if (ending && starts_well(view, start, size))
            fit += ending;
        else if (++misses > bank->parts / 4 || misses > part / 2 + 2)
            return 0;
    }
    return fit;
}

bool body_is_adpcm(const struct view *view, const struct bank *bank, uint64_t at)
{
    uint32_t good = 0;
    for (uint32_t part = 0; part < bank->parts; part++)
        good += starts_well(view, at + bank->part_at[part], part_size(bank, part));
    return 2 * good >= bank->parts;
}

/* A body before its header counts its own size too, so that one after the header wins a tie. */
static uint64_t distance(const struct bank *bank, uint64_t at)
{
    const uint64_t end = bank->header_at + bank->header_size;
    return at >= end ? at - end : end - at;
}

/* A sample whose size leads from an end flag in the data to a bank. */
struct anchor {
    uint32_t size, part;
    struct bank *bank;
};

struct search {
    const struct view *view;
    const struct bank *banks;
    size_t bank_count;
    struct anchor *anchors; /* by size */
    size_t count;
    uint32_t matches, trials; /* of an anchor's size, and of a body by reading it */
    /* The last test, which the copies of one bank share. */
    const struct bank *tested;
    uint64_t tested_at;
    uint32_t tested_fit;
};

static bool lies_in_larger_body(const struct search *search, uint64_t at)
{
    for (const struct bank *bank = search->banks; bank < search->banks + search->bank_count;
         bank++) {
        if (bank->parts > 1 && bank->fit && at - bank->body_at < bank->part_at[bank->parts])
            return true;
    }
    return false;
}

/* One sample is weak evidence, and none if it is part of another bank. */
static uint32_t shared_fit(struct search *search, const struct bank *bank, uint64_t at)
{
    if (!search->tested || search->tested_at != at ||
        memcmp(search->tested->part_at, bank->part_at, sizeof bank->part_at) != 0) {
        search->tested = bank;
        search->tested_at = at;
        search->tested_fit = body_fit(search->view, bank, at);
        if (search->tested_fit && bank->parts == 1 && lies_in_larger_body(search, at))
            search->tested_fit = 0;
        search->trials++;
    }
    return search->tested_fit;
}

/* `snug` is false if the sample that matched had to be made up with the zeros before it. */
static void try_body(struct search *search, struct bank *bank, uint64_t at, bool snug)
{
    const uint32_t ends = shared_fit(search, bank, at);
    if (!ends)
        return;
    const uint32_t fit = 2 * ends + (snug || bank->parts > 1);
    if (fit > bank->fit ||
        (fit == bank->fit && distance(bank, at) < distance(bank, bank->body_at))) {
        bank->fit = fit;
        bank->body_at = at;
    }
}

static bool fits_exactly(const struct bank *bank)
{
    return bank->fit > 4 * bank->parts;
}

static int by_size(const void *a, const void *b)
{
    const struct anchor *x = a, *y = b;
    return (x->size > y->size) - (x->size < y->size);
}

/* Takes the largest samples, which are the least likely to match by chance, and if it can only
 * those with others before them to check. */
static void add_anchors(struct search *search, struct bank *bank)
{
    struct anchor parts[KEYON_COUNT(bank->part_at)];
    const uint32_t first = bank->parts > ANCHORS ? 2 : 0, count = bank->parts - first;
    for (uint32_t part = first; part < bank->parts; part++)
        parts[part - first] = (struct anchor){ part_size(bank, part), part, bank };
    qsort(parts, count, sizeof *parts, by_size);
    for (uint32_t i = 0; i < ANCHORS && i < count; i++)
        search->anchors[search->count++] = parts[count - 1 - i];
}

/* Checks in the window, which costs no read, that the sample two before the anchor's ends where
 * it should. `end` is where the anchor's own does. */
static bool follows_its_samples(const struct anchor *anchor, const uint8_t *end)
{
    if (anchor->part < 2)
        return true;
    const uint32_t *part_at = anchor->bank->part_at + anchor->part;
    const uint32_t back = anchor->size + part_at[0] - part_at[-1] + BLOCK_BYTES;
    return back > LONGEST_SAMPLE_BYTES || block_closes(end - back);
}

static size_t first_anchor_from(const struct search *search, uint32_t size)
{
    size_t low = 0, high = search->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (search->anchors[middle].size < size)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Measures the sample that ends `tail` bytes from its first end flag, in `block`, and tries the
 * banks that have one of its size. Zeros before it may be its own silence or may be padding. */
static void try_sample(struct search *search, const uint8_t *block, uint64_t block_at,
                       uint32_t tail)
{
    const uint8_t *end = block + tail;

    uint32_t longest = tail, sounding = tail;
    while (longest < LONGEST_SAMPLE_BYTES && longest < sounding + LEAD_IN_BYTES) {
        const uint8_t *before = end - longest - BLOCK_BYTES;
        if (!block_is_valid(before) || block_closes(before))
            break;
        longest += BLOCK_BYTES;
        if (before[0] || before[BLOCK_FLAGS_AT] || !block_is_filled_with(before, 0))
            sounding = longest;
    }

    /* Junk just before the sample may pass for a block or two of it. */
    const uint32_t shortest = sounding > SLACK_BYTES ? sounding - SLACK_BYTES : 0;
    for (size_t i = first_anchor_from(search, shortest);
         i < search->count && search->anchors[i].size <= longest; i++) {
        const struct anchor *anchor = &search->anchors[i];
        struct bank *bank = anchor->bank;
        const uint32_t back = anchor->size + bank->part_at[anchor->part];
        search->matches++;
        if (block_at + tail < back || !follows_its_samples(anchor, end))
            continue;
        const uint64_t at = block_at + tail - back;
        if (!bank->fit || at != bank->body_at)
            try_body(search, bank, at, anchor->size <= sounding + SLACK_BYTES);
    }
}

/* A further block that closes may be the sample's, or junk after it. */
static void try_endings(struct search *search, const uint8_t *block, uint64_t block_at)
{
    uint32_t tail = BLOCK_BYTES;
    for (; tail < TAIL_BYTES && block_closes(block + tail); tail += BLOCK_BYTES) {
        if (!block_pads(block + tail))
            try_sample(search, block, block_at, tail);
    }
    try_sample(search, block, block_at, tail);
}

/* An end flag after a block without one. Written without branches, to be tested in vectors. */
static inline uint8_t may_end_sample(const uint8_t *block)
{
    const uint8_t others = (uint8_t) ~(FLAG_REPEAT | FLAG_LOOP_START);
    return ((block[BLOCK_FLAGS_AT] & others) == FLAG_END) &
           ((block[BLOCK_FLAGS_AT - BLOCK_BYTES] & others) == 0) &
           (block[0] <= HIGHEST_FILTER_AND_SHIFT);
}

static bool may_go_on(const struct search *search)
{
    return search->trials < MAX_TRIALS && search->matches < MAX_MATCHES;
}

static bool visit(void *context, const uint8_t *data, uint64_t at, size_t size)
{
    struct search *search = context;
    for (size_t from = 0; from < size && may_go_on(search); from += SWEEP_STRIDE) {
        uint8_t any = 0;
        for (size_t i = 0; i < SWEEP_STRIDE; i++)
            any |= may_end_sample(data + from + i);
        for (size_t i = from; any && i < from + SWEEP_STRIDE; i++) {
            if (may_end_sample(data + i) && block_is_valid(data + i))
                try_endings(search, data + i, at + i);
        }
    }
    return may_go_on(search);
}

/* Serves the banks that have just one sample, or the others. */
static bool search_for(struct search search, struct bank *banks, bool single, keyon_error *error)
{
    for (struct bank *bank = banks; bank < banks + search.bank_count; bank++) {
        if ((bank->parts == 1) != single)
            continue;
        const uint64_t end = bank->header_at + bank->header_size;
        try_body(&search, bank, end, true);
        if (!fits_exactly(bank))
            try_body(&search, bank, end + -end % DATA_SECTOR_BYTES, true);
        if (!fits_exactly(bank))
            add_anchors(&search, bank);
    }
    qsort(search.anchors, search.count, sizeof(struct anchor), by_size);
    if (search.count > 0 && !view_sweep(search.view, LONGEST_SAMPLE_BYTES, visit, &search, error))
        return false;
    return may_go_on(&search) ||
           keyon_fail(error, "the search for its banks' bodies passed the limit of %d trials",
                      MAX_TRIALS);
}

bool find_bodies(const struct view *view, struct bank *banks, size_t count, keyon_error *error)
{
    if (count == 0)
        return true;
    struct search search = { view, banks, count, malloc(count * ANCHORS * sizeof(struct anchor)) };
    if (!search.anchors)
        return keyon_fail(error, "out of memory");
    const bool sound =
        search_for(search, banks, false, error) && search_for(search, banks, true, error);
    free(search.anchors);
    return sound;
}
