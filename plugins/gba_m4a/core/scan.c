/* Finds the song tables, players, mode and variant in an image. It reads only data: the tables,
 * and the constant pools of the driver's functions. No compiler's choice of instructions matters.
 */
#include <stdlib.h>

#include "sequencer.h"

enum { MAX_POOLS = 64, MAX_BAD_RUN = 8, DEFAULT_MODE = 0x0094F800 };

/* The song-number functions keep these two side by side. */
struct table_pool {
    uint32_t player_table, song_table;
};

/* The initialiser keeps these close together, in an order that depends on the compiler. Only the
 * mode is always there. */
struct init_pool {
    uint32_t mode, player_table, mixer_words;
};

struct scan {
    gba_m4a_image image;
    /* Each has a bit for each word of the image. */
    uint8_t *referenced;    /* its address occurs in the image */
    uint8_t *player_tables; /* one could start there */
    struct table_pool table_pools[MAX_POOLS];
    struct init_pool init_pools[MAX_POOLS];
    size_t table_pool_count, init_pool_count;
};

static bool in_image(gba_m4a_image image, uint32_t address)
{
    return address - image.address < image.bytes.size;
}

static bool is_word_address(gba_m4a_image image, uint32_t address)
{
    return in_image(image, address) && address % 4 == 0;
}

static uint32_t word_at(gba_m4a_image image, uint32_t address)
{
    uint32_t word;
    copy_padded(&word, image_from(image, address), sizeof word);
    return word;
}

static void mark(uint8_t *bits, gba_m4a_image image, uint32_t address)
{
    const uint32_t index = (address - image.address) / 4;
    bits[index / 8] |= (uint8_t)(1 << index % 8);
}

static bool is_marked(const uint8_t *bits, gba_m4a_image image, uint32_t address)
{
    const uint32_t index = (address - image.address) / 4;
    return is_word_address(image, address) && bits[index / 8] >> index % 8 & 1;
}

bool m4a_check_image(gba_m4a_image image, keyon_error *error)
{
    const bool multiboot = image.address == GBA_M4A_EWRAM;
    const unsigned most = multiboot ? GBA_M4A_EWRAM_BYTES : GBA_M4A_ROM_BYTES;
    if (!multiboot && image.address != GBA_M4A_ROM)
        return keyon_fail(error, "an image lies at 0x%08X or 0x%08X", GBA_M4A_ROM, GBA_M4A_EWRAM);
    return image.bytes.size <= most ||
           keyon_fail(error, "the image is larger than the console's limit of %u bytes", most);
}

bool m4a_check_layout(const gba_m4a_layout *layout, keyon_error *error)
{
    if ((unsigned)layout->variant > GBA_M4A_BIOS)
        return keyon_fail(error, "there is no variant %d", (int)layout->variant);
    if (layout->song_count > GBA_M4A_MAX_SONGS)
        return keyon_fail(error, "a table has at most %d songs", GBA_M4A_MAX_SONGS);
    if (layout->player_count > GBA_M4A_MAX_PLAYERS)
        return keyon_fail(error, "there are at most %d players", GBA_M4A_MAX_PLAYERS);
    for (uint32_t i = 0; i < layout->player_count; i++) {
        if (layout->players[i].tracks > GBA_M4A_MAX_TRACKS)
            return keyon_fail(error, "a player has at most %d tracks", GBA_M4A_MAX_TRACKS);
    }
    return true;
}

/* ---- Players ---- */

static bool in_ram(uint32_t address)
{
    return (address & ~(GBA_M4A_EWRAM_BYTES - 4U)) == GBA_M4A_EWRAM ||
           (address & ~(GBA_M4A_IWRAM_BYTES - 4U)) == GBA_M4A_IWRAM;
}

/* False if the entry is not plausible. One that is all zero is, and has no rank. */
static bool read_player(gba_m4a_image image, uint32_t address, gba_m4a_player *player)
{
    uint32_t words[PLAYER_ENTRY_BYTES / 4];
    if (!copy_padded(words, image_from(image, address), sizeof words))
        return false;
    *player = (gba_m4a_player){ (uint8_t)words[2], words[2] >> 16, words[1] };
    return (words[0] | words[1] | words[2]) == 0 ||
           (in_ram(words[0]) && in_ram(words[1]) && (words[2] & ~0x10000U) <= GBA_M4A_MAX_TRACKS);
}

/* Returns the number of entries, up to the last that has tracks. */
static uint32_t read_players(gba_m4a_image image, uint32_t table, gba_m4a_player *players)
{
    uint32_t count = 0;
    for (uint32_t i = 0;
         i < GBA_M4A_MAX_PLAYERS && read_player(image, table + i * PLAYER_ENTRY_BYTES, &players[i]);
         i++)
        count = players[i].tracks ? i + 1 : count;
    return count;
}

/* A table starts at a player with tracks, or at any of the unused entries before one. */
static void find_player_tables(struct scan *scan)
{
    const gba_m4a_image image = scan->image;
    for (size_t at = 0; at + 4 <= image.bytes.size; at += 4) {
        uint32_t address = image.address + (uint32_t)at;
        gba_m4a_player player;
        if (!in_ram(load_le32(image.bytes.data + at)) || !read_player(image, address, &player) ||
            !player.tracks)
            continue;
        for (unsigned i = 0; i < GBA_M4A_MAX_PLAYERS; i++) {
            mark(scan->player_tables, image, address);
            address -= PLAYER_ENTRY_BYTES;
            if (!read_player(image, address, &player) || player.tracks)
                break;
        }
    }
}

static bool is_player_table(const struct scan *scan, uint32_t address)
{
    return is_marked(scan->player_tables, scan->image, address);
}

/* Most games link the player table directly before the song table. */
static uint32_t players_before(gba_m4a_image image, uint32_t song_table)
{
    uint32_t start = song_table;
    gba_m4a_player player;
    while (song_table - start < GBA_M4A_MAX_PLAYERS * PLAYER_ENTRY_BYTES &&
           read_player(image, start - PLAYER_ENTRY_BYTES, &player) && player.tracks)
        start -= PLAYER_ENTRY_BYTES;
    return start == song_table ? 0 : start;
}

/* ---- Songs ---- */

gba_m4a_song gba_m4a_song_at(gba_m4a_image image, const gba_m4a_layout *layout, uint32_t number)
{
    const uint32_t entry = layout->song_table + number * SONG_ENTRY_BYTES;
    const uint32_t header = word_at(image, entry), first = word_at(image, header);
    return (gba_m4a_song){ header, (uint16_t)word_at(image, entry + 4), (uint8_t)first,
                           (uint8_t)(first >> 16) };
}

/* In rising order of evidence that a table goes on. */
enum grade { FOREIGN, BAD, ZEROED, EMPTY, DOUBTFUL, SONG };

/* A track that sounds picks a voice and a volume, usually at once. Other data that happens to have
 * the shape of a song header seldom leads to both. */
static bool opens_like_a_score(gba_m4a_image image, uint32_t track)
{
    uint8_t bytes[32];
    copy_padded(bytes, image_from(image, track), sizeof bytes);
    return bytes[0] >= OP_WAIT && memchr(bytes, OP_VOICE, sizeof bytes) &&
           memchr(bytes, OP_VOL, sizeof bytes);
}

static enum grade grade_header(gba_m4a_image image, uint32_t address)
{
    struct song_header header;
    if (!is_word_address(image, address))
        return BAD;
    copy_padded(&header, image_from(image, address), sizeof header);
    if (header.track_count == 0)
        return header.unused == 0 ? EMPTY : BAD;
    const bool has_voices = is_word_address(image, header.voice_group);
    const bool has_score = in_image(image, header.tracks[0]);
    if (header.track_count > GBA_M4A_MAX_TRACKS)
        return has_voices && has_score ? DOUBTFUL : BAD;
    if (!has_voices || !has_score)
        return has_voices || has_score ? DOUBTFUL : BAD;
    /* A trimmed image has zeros for the tracks that no player had room for. */
    bool sounds = false;
    for (unsigned i = 0; i < header.track_count; i++) {
        if (header.tracks[i] && !in_image(image, header.tracks[i]))
            return DOUBTFUL;
        sounds = sounds || opens_like_a_score(image, header.tracks[i]);
    }
    return sounds ? SONG : DOUBTFUL;
}

static enum grade grade_entry(gba_m4a_image image, uint32_t address)
{
    if (image_from(image, address).size < SONG_ENTRY_BYTES)
        return FOREIGN;
    const uint32_t header = word_at(image, address), numbers = word_at(image, address + 4);
    const uint32_t player = numbers & 0xFFFF, copy = numbers >> 16;
    if (player < GBA_M4A_MAX_PLAYERS && (copy == player || copy == 0))
        return header ? grade_header(image, header) : ZEROED;
    /* The driver ignores the copy, and a wrong player spoils only that song. */
    const enum grade grade = player <= 0xFF && copy <= 0xFF ? grade_header(image, header) : BAD;
    return grade == SONG ? DOUBTFUL : grade == EMPTY ? ZEROED : FOREIGN;
}

/* ---- Pools ---- */

static bool may_be_mode(uint32_t word)
{
    return (word & 0xFEC00000) == 0x00800000;
}

static bool is_usual_mode(uint32_t word)
{
    const struct mode mode = mode_fields(word);
    return !mode.reverb && mode.channels - 1 < GBA_M4A_SAMPLE_VOICES &&
           mode.rate_index - 1 < RATE_INDICES;
}

static void note_init_pool(struct scan *scan, uint32_t address)
{
    enum { REACH = 6 * 4, FEWEST_MIXER_WORDS = 0x80, MOST_MIXER_WORDS = 0x800 };
    struct init_pool pool = { word_at(scan->image, address) };
    unsigned ram_addresses = 0;
    for (uint32_t at = address - REACH; at <= address + REACH; at += 4) {
        const uint32_t word = word_at(scan->image, at);
        /* The control word of the CpuSet call that copies the mixer to RAM. */
        const uint32_t words = word - 0x04000000;
        if (at < address && words >= FEWEST_MIXER_WORDS && words <= MOST_MIXER_WORDS)
            pool.mixer_words = words;
        if (!pool.player_table && is_player_table(scan, word))
            pool.player_table = word;
        ram_addresses += in_ram(word);
    }
    if (ram_addresses < 3)
        pool.mixer_words = 0;
    if (is_usual_mode(pool.mode) + (pool.player_table != 0) + (pool.mixer_words != 0) >= 2)
        scan->init_pools[scan->init_pool_count++] = pool;
}

static uint32_t paired_players(const struct scan *scan, uint32_t song_table)
{
    for (size_t i = 0; i < scan->table_pool_count; i++) {
        if (scan->table_pools[i].song_table == song_table)
            return scan->table_pools[i].player_table;
    }
    return 0;
}

static void note_table_pool(struct scan *scan, uint32_t song_table, uint32_t player_table)
{
    if (scan->table_pool_count < MAX_POOLS && is_player_table(scan, player_table) &&
        grade_entry(scan->image, song_table) != FOREIGN && !paired_players(scan, song_table))
        scan->table_pools[scan->table_pool_count++] =
            (struct table_pool){ player_table, song_table };
}

static void find_pools(struct scan *scan)
{
    const gba_m4a_image image = scan->image;
    for (size_t at = 0; at + 4 <= image.bytes.size; at += 4) {
        const uint32_t word = load_le32(image.bytes.data + at),
                       address = image.address + (uint32_t)at;
        if (may_be_mode(word) && scan->init_pool_count < MAX_POOLS)
            note_init_pool(scan, address);
        if (!is_word_address(image, word))
            continue;
        const uint32_t before = word_at(image, address - 4);
        mark(scan->referenced, image, word);
        if (is_word_address(image, before)) {
            note_table_pool(scan, word, before);
            note_table_pool(scan, before, word);
        }
    }
}

static bool is_referenced(const struct scan *scan, uint32_t address)
{
    return is_marked(scan->referenced, scan->image, address);
}

/* ---- Tables ---- */

struct extent {
    uint32_t entries, songs, faulty;
};

/* A table runs over zeroed entries and a few bad ones, but not into another table. In one that a
 * pool names, only another pool shows that: any word may happen to equal an entry's address. */
static struct extent measure_table(const struct scan *scan, uint32_t table)
{
    struct extent extent = { 0 };
    for (uint32_t i = 0, bad = 0, faulty = 0; i < GBA_M4A_MAX_SONGS && bad <= MAX_BAD_RUN; i++) {
        const uint32_t address = table + i * SONG_ENTRY_BYTES;
        const enum grade grade = grade_entry(scan->image, address);
        if (grade == FOREIGN)
            break;
        if (i > 0 && is_referenced(scan, address) &&
            (paired_players(scan, address) || (extent.entries < i && !paired_players(scan, table))))
            break;
        bad = grade >= EMPTY ? 0 : bad + (grade == BAD);
        faulty += grade == BAD || grade == DOUBTFUL;
        if (grade >= EMPTY)
            extent = (struct extent){ i + 1, extent.songs + (grade == SONG), faulty };
    }
    return extent;
}

static bool is_past_end(gba_m4a_image image, uint32_t address)
{
    return address - image.address < GBA_M4A_ROM_BYTES && !in_image(image, address);
}

static bool leads_past_end(gba_m4a_image image, uint32_t address)
{
    struct song_header header;
    copy_padded(&header, image_from(image, address), sizeof header);
    return is_past_end(image, address) ||
           (header.track_count > 0 &&
            (is_past_end(image, header.voice_group) || is_past_end(image, header.tracks[0])));
}

/* Only the tables that pools name count, and a few such songs are just bad ones. */
static uint32_t count_cut_songs(const struct scan *scan)
{
    uint32_t most = 0;
    for (size_t pool = 0; pool < scan->table_pool_count; pool++) {
        const uint32_t table = scan->table_pools[pool].song_table;
        uint32_t count = 0;
        for (uint32_t at = table; at - table < GBA_M4A_MAX_SONGS * SONG_ENTRY_BYTES &&
                                  grade_entry(scan->image, at) != FOREIGN;
             at += SONG_ENTRY_BYTES)
            count += leads_past_end(scan->image, word_at(scan->image, at));
        most = count > most ? count : most;
    }
    return most > MAX_BAD_RUN ? most : 0;
}

/* ---- Layouts ---- */

static void find_players(const struct scan *scan, gba_m4a_layout *layout)
{
    if (!layout->player_table)
        layout->player_table = paired_players(scan, layout->song_table);
    if (!layout->player_table)
        layout->player_table = players_before(scan->image, layout->song_table);
    for (size_t i = 0; !layout->player_table && i < scan->init_pool_count; i++)
        layout->player_table = scan->init_pools[i].player_table;
    layout->player_count = read_players(scan->image, layout->player_table, layout->players);
    if (layout->player_count > 0)
        return;
    layout->player_table = 0;
    layout->players_assumed = true;
    layout->player_count = 1;
    for (uint32_t i = 0; i < layout->song_count; i++) {
        const uint32_t player = gba_m4a_song_at(scan->image, layout, i).player;
        if (player >= layout->player_count && player < GBA_M4A_MAX_PLAYERS)
            layout->player_count = player + 1;
    }
    for (uint32_t i = 0; i < layout->player_count; i++)
        layout->players[i] = (gba_m4a_player){ .tracks = GBA_M4A_MAX_TRACKS };
}

/* Mixers that are larger than any of the library's are replacements. They play compressed samples.
 */
static void choose_variant(gba_m4a_layout *layout, uint32_t mixer_words)
{
    enum { MONO_WORDS = 0xE0, SDK_WORDS = 0x100, POKEMON_WORDS = 0x200 };
    layout->variant = mixer_words >= POKEMON_WORDS ? GBA_M4A_POKEMON
                      : mixer_words == MONO_WORDS  ? GBA_M4A_MONO
                                                   : GBA_M4A_SDK;
    layout->variant_assumed =
        mixer_words != MONO_WORDS && mixer_words != SDK_WORDS && mixer_words != POKEMON_WORDS;
}

static void complete(const struct scan *scan, gba_m4a_layout *layout)
{
    if (!layout->player_count)
        find_players(scan, layout);
    /* Best is a whole pool that names these players. */
    struct init_pool pool = { .mode = DEFAULT_MODE };
    int best = -1;
    for (size_t i = 0; i < scan->init_pool_count; i++) {
        const struct init_pool *other = &scan->init_pools[i];
        const int merit = 4 * (other->player_table == layout->player_table) +
                          2 * (other->mixer_words != 0) + is_usual_mode(other->mode);
        if (merit > best) {
            best = merit;
            pool = *other;
        }
    }
    if (!layout->mode) {
        layout->mode = pool.mode;
        layout->mode_assumed = best < 0;
    }
    if (!layout->variant)
        choose_variant(layout, pool.mixer_words);
}

static uint64_t merit_of(const struct scan *scan, const gba_m4a_layout *layout)
{
    return (paired_players(scan, layout->song_table) ? GBA_M4A_MAX_SONGS : 0) + layout->song_count;
}

/* Keeps the best tables in order. `loose` takes any run of songs, with nothing pointing to it. */
static size_t find_tables(const struct scan *scan, bool loose, gba_m4a_layout *found,
                          size_t capacity)
{
    const gba_m4a_image image = scan->image;
    size_t count = 0;
    for (uint32_t at = 0; at < image.bytes.size; at += 4) {
        const uint32_t address = image.address + at;
        if (!loose && at % 32 == 0 && !scan->referenced[at / 32]) {
            at += 28;
            continue;
        }
        if (loose ? !is_word_address(image, word_at(image, address)) ||
                        grade_entry(image, address) < EMPTY
                  : !is_referenced(scan, address))
            continue;
        const struct extent extent = measure_table(scan, address);
        at += extent.entries ? extent.entries * SONG_ENTRY_BYTES - 4 : 0;
        /* Without a pool to vouch for it, a table must be mostly sound. */
        if (paired_players(scan, address) ? extent.songs + extent.faulty == 0
                                          : extent.songs <= extent.faulty + loose)
            continue;
        const gba_m4a_layout layout = { .song_table = address,
                                        .song_count = extent.entries,
                                        .table_assumed = loose };
        size_t place = count < capacity ? count++ : capacity;
        for (; place > 0 && merit_of(scan, &found[place - 1]) < merit_of(scan, &layout); place--) {
            if (place < capacity)
                found[place] = found[place - 1];
        }
        if (place < capacity)
            found[place] = layout;
    }
    /* Beside a real table, a lone pointer to a song is not another. */
    while (count > 1 && merit_of(scan, &found[count - 1]) == 1)
        count--;
    return count;
}

static bool contains(keyon_bytes bytes, const char *text)
{
    const size_t length = strlen(text);
    for (size_t at = 0; at + length <= bytes.size; at++) {
        const uint8_t *first = memchr(bytes.data + at, text[0], bytes.size - length + 1 - at);
        if (!first)
            break;
        if (memcmp(first, text, length) == 0)
            return true;
        at = (size_t)(first - bytes.data);
    }
    return false;
}

static void explain_failure(const struct scan *scan, keyon_error *error)
{
    static const struct {
        const char *mark, *name;
    } drivers[] = { { "*maxmod*", "Maxmod" },
                    { "GAX Sound Engine", "Shin'en's GAX" },
                    { "Krawall", "Krawall" },
                    { "MusyX", "MusyX" } };
    for (size_t i = 0; i < KEYON_COUNT(drivers); i++) {
        if (contains(scan->image.bytes, drivers[i].mark)) {
            keyon_fail(error, "it has no MP2K song table; it seems to use another sound driver, %s",
                       drivers[i].name);
            return;
        }
    }
    if (scan->init_pool_count > 0 || contains(scan->image.bytes, "Smsh")) /* IDENT_IDLE */
        keyon_fail(error, "it seems to have the MP2K driver, but no song table was found; "
                          "it may be cut short, or need gba_m4a.table");
    else
        keyon_fail(error, "it has no MP2K song table, so it uses another sound driver or none");
}

static size_t find_layouts(struct scan *scan, const gba_m4a_layout *known, gba_m4a_layout *found,
                           size_t capacity, keyon_error *error)
{
    size_t count = 1;
    if (known->song_table) {
        found[0] = (gba_m4a_layout){ .song_table = known->song_table };
        if (!known->song_count &&
            !(found[0].song_count = measure_table(scan, known->song_table).entries))
            return keyon_fail(error, "there is no song table at 0x%08X",
                              (unsigned)known->song_table);
    } else if (!(count = find_tables(scan, false, found, capacity)) &&
               !(count = find_tables(scan, true, found, capacity))) {
        explain_failure(scan, error);
    }
    const uint32_t cut_songs = count_cut_songs(scan);
    for (size_t i = 0; i < count; i++) {
        gba_m4a_layout layout = *known;
        layout.cut_songs = cut_songs;
        layout.song_table = found[i].song_table;
        layout.song_count = i == 0 && known->song_count ? known->song_count : found[i].song_count;
        layout.table_assumed = found[i].table_assumed;
        complete(scan, &layout);
        found[i] = layout;
    }
    return count;
}

size_t gba_m4a_scan(gba_m4a_image image, const gba_m4a_layout *known, gba_m4a_layout *found,
                    size_t capacity, keyon_error *error)
{
    static const gba_m4a_layout nothing;
    known = known ? known : &nothing;
    if (!m4a_check_image(image, error) || !m4a_check_layout(known, error))
        return 0;
    if (capacity == 0)
        return keyon_fail(error, "there is no room for a layout");
    if (known->song_table && !in_image(image, known->song_table))
        return keyon_fail(error, "the song table at 0x%08X lies outside the image",
                          (unsigned)known->song_table);
    if (known->player_table && !known->player_count &&
        !read_players(image, known->player_table, found->players))
        return keyon_fail(error, "there is no player table at 0x%08X",
                          (unsigned)known->player_table);

    struct scan scan = { .image = image };
    if (!known->song_table || !known->song_count || !known->mode || !known->variant ||
        !(known->player_table || known->player_count)) {
        const size_t size = image.bytes.size / 32 + 1;
        scan.referenced = calloc(2, size);
        if (!scan.referenced)
            return keyon_fail(error, "out of memory");
        scan.player_tables = scan.referenced + size;
        find_player_tables(&scan);
        find_pools(&scan);
    }
    const size_t count = find_layouts(&scan, known, found, capacity, error);
    free(scan.referenced);
    return count;
}
