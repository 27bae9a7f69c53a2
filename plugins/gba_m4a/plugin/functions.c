/* The plugin's own functions, which need no device. */
#include <string.h>

#include "cases.h"
#include "device.h"
#include "text.h"

enum { MAX_TABLES = 32 };

/* Long enough to tell a jingle from a click, and short enough to be instant for a whole table. */
enum { GLANCE_CYCLES = 2 * GBA_M4A_CLOCK_HZ };

void m4a_describe_doubts(const gba_m4a_layout *layout, char text[DOUBTS_BYTES])
{
    const struct {
        bool holds;
        const char *text;
    } doubts[] = {
        { layout->table_assumed,
          "nothing points to the song table, so its numbers may be off (see gba_m4a.table)" },
        { layout->players_assumed,
          "no player table was found, so each player gets 16 tracks (see gba_m4a.players)" },
        { layout->mode_assumed,
          "no mode word was found, so 13379 Hz and 8 channels are assumed (see gba_m4a.mode)" },
        { layout->variant_assumed, "the game's mixer is not one that keyon knows, so the library's "
                                   "stands in (see gba_m4a.variant)" },
    };
    size_t size = 0;
    text[0] = '\0';
    for (size_t i = 0; i < KEYON_COUNT(doubts); i++) {
        if (doubts[i].holds)
            size += (size_t)snprintf(text + size, DOUBTS_BYTES - size, "%s%s", size ? "; " : "",
                                     doubts[i].text);
    }
}

void m4a_reply_layout(keyon_reply *reply, const gba_m4a_layout *layout)
{
    const char *variant = m4a_variant_name(layout->variant);
    reply->bytes(reply, "variant", variant, strlen(variant));
    reply->integer(reply, "mode", layout->mode);
    reply->integer(reply, "table", layout->song_table);
    reply->integer(reply, "songs", layout->song_count);
    if (layout->player_table)
        reply->integer(reply, "player_table", layout->player_table);
    if (layout->cut_songs)
        reply->integer(reply, "cut_songs", layout->cut_songs);
    char doubts[DOUBTS_BYTES];
    m4a_describe_doubts(layout, doubts);
    if (doubts[0])
        reply->bytes(reply, "doubts", doubts, strlen(doubts));
    reply->open(reply, "players");
    for (uint32_t i = 0; i < layout->player_count; i++) {
        reply->open(reply, NULL);
        reply->integer(reply, "tracks", layout->players[i].tracks);
        reply->boolean(reply, "guard", layout->players[i].guard);
        reply->close(reply);
    }
    reply->close(reply);
}

static void note_warning(void *context, const char *text)
{
    (void)text;
    *(bool *)context = true;
}

static void reply_entries(keyon_reply *reply, gba_m4a *core, gba_m4a_image image,
                          const gba_m4a_layout *layout, bool *warned)
{
    reply->open(reply, "entries");
    for (uint32_t number = 0; number < layout->song_count; number++) {
        const gba_m4a_song song = gba_m4a_song_at(image, layout, number);
        *warned = false;
        gba_m4a_play(core, number, GBA_M4A_START);
        const gba_m4a_length length = gba_m4a_measure(core, GLANCE_CYCLES);
        /* A guard yields to the next song only once this one has begun and is paused. */
        gba_m4a_steer(core, song.player, GBA_M4A_IMMEDIATE_INIT, 0, 0);
        gba_m4a_steer(core, song.player, GBA_M4A_STOP, 0, 0);

        reply->open(reply, NULL);
        reply->integer(reply, "header", song.header);
        reply->integer(reply, "player", song.player);
        reply->integer(reply, "tracks", song.tracks);
        reply->boolean(reply, "brief", length.ending != GBA_M4A_TOO_LONG);
        reply->boolean(reply, "silent",
                       length.ending != GBA_M4A_TOO_LONG && length.notes == 0 && !*warned);
        reply->close(reply);
    }
    reply->close(reply);
}

static keyon_outcome scan(keyon_device *device, keyon_call *call)
{
    (void)device;
    const char *options[IMAGE_OPTIONS];
    for (size_t i = 0; i < IMAGE_OPTIONS; i++) {
        const keyon_argument *argument = &call->arguments[2 + i];
        options[i] = argument->given ? (const char *)argument->bytes.data : "auto";
    }
    const gba_m4a_image image = image_argument(call);
    gba_m4a_layout known, found[MAX_TABLES];
    if (!m4a_read_image_options(options, &known, call->error))
        return KEYON_BAD_DATA;
    const size_t count = gba_m4a_scan(image, &known, found, MAX_TABLES, call->error);
    bool warned;
    const gba_m4a_config config = { .rate_hz = 48000, .warn = note_warning, .context = &warned };
    gba_m4a *core = count ? gba_m4a_create(&config, call->error) : NULL;
    if (!core)
        return KEYON_BAD_DATA;

    keyon_reply *reply = call->reply;
    reply->open(reply, NULL);
    for (size_t i = 0; i < count; i++) {
        gba_m4a_boot(core, image, &found[i], NULL);
        reply->open(reply, NULL);
        m4a_reply_layout(reply, &found[i]);
        reply_entries(reply, core, image, &found[i], &warned);
        reply->close(reply);
    }
    reply->close(reply);
    gba_m4a_destroy(core);
    return KEYON_DONE;
}

static keyon_outcome cases_image(keyon_device *device, keyon_call *call)
{
    (void)device;
    keyon_bytes name;
    if (!m4a_cases_image(call->arguments[0].bytes, &name, call->error))
        return KEYON_BAD_DATA;
    call->reply->bytes(call->reply, NULL, name.data, name.size);
    return KEYON_DONE;
}

static void report_case(void *context, keyon_bytes name, const char *mismatch)
{
    keyon_reply *reply = context;
    reply->open(reply, NULL);
    reply->bytes(reply, "name", name.data, name.size);
    if (mismatch)
        reply->bytes(reply, "mismatch", mismatch, strlen(mismatch));
    reply->close(reply);
}

static keyon_outcome run_cases(keyon_device *device, keyon_call *call)
{
    (void)device;
    const struct case_runner runner = { call->arguments[1].bytes, call->arguments[2].integer != 0,
                                        report_case, call->reply };
    call->reply->open(call->reply, NULL);
    const bool ran = m4a_run_cases(call->arguments[0].bytes, &runner, call->error);
    call->reply->close(call->reply);
    return ran ? KEYON_DONE : KEYON_BAD_DATA;
}

const keyon_method m4a_functions[] = {
    { "scan",
      scan,
      { { "image", KEYON_BYTES },
        { "address", KEYON_WORD, true },
        { "variant", KEYON_BYTES, true },
        { "mode", KEYON_BYTES, true },
        { "table", KEYON_BYTES, true },
        { "songs", KEYON_BYTES, true },
        { "players", KEYON_BYTES, true } },
      "Returns a list of the song tables in an image, the main one first, each with its set-up and "
      "its `entries`. "
      "The last five arguments are as the device's options." },
    { "cases_image",
      cases_image,
      { { "text", KEYON_BYTES } },
      "Returns the name of the image that a `.cases` file needs." },
    { "run_cases",
      run_cases,
      { { "text", KEYON_BYTES }, { "image", KEYON_BYTES }, { "baseline", KEYON_BOOL, true } },
      "Runs a `.cases` file. Returns a list with each case's `name` and, if it failed, its "
      "`mismatch`." },
    { NULL },
};
