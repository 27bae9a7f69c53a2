#include "cases.h"

#include <string.h>

#include "support/bytes.h"
#include "text.h"

enum { MAX_RUN_FRAMES = 60, FIRST_PSG_REGISTER = 0x60, PSG_REGISTERS = 0x40 };

/* ---- Lines ---- */

struct reader {
    keyon_bytes rest;
    unsigned number;
    keyon_bytes command, arguments;
};

static struct reader reader_of(keyon_bytes text)
{
    if (text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0)
        text = (keyon_bytes){ text.data + 3, text.size - 3 };
    return (struct reader){ .rest = text };
}

/* Moves to the next line that has a command. */
static bool next_line(struct reader *reader)
{
    reader->command.size = 0;
    while (reader->rest.size > 0 && reader->command.size == 0) {
        const uint8_t *line = reader->rest.data;
        size_t size = 0;
        while (size < reader->rest.size && line[size] != '\n' && line[size] != '\r')
            size++;
        const bool two_ends =
            size + 1 < reader->rest.size && line[size] == '\r' && line[size + 1] == '\n';
        const size_t taken = size + (size < reader->rest.size) + two_ends;
        const uint8_t *comment = memchr(line, '#', size);
        reader->rest = (keyon_bytes){ line + taken, reader->rest.size - taken };
        reader->number++;
        reader->arguments = (keyon_bytes){ line, comment ? (size_t)(comment - line) : size };
        reader->command = m4a_next_word(&reader->arguments);
    }
    return reader->command.size > 0;
}

static bool is_command(const struct reader *reader, const char *name)
{
    return m4a_is_word(reader->command, name);
}

static bool next_in_case(struct reader *reader)
{
    return next_line(reader) && !is_command(reader, "case");
}

/* Reads a number for each letter of `bases`, d or x, and then expects the line's end. */
static bool take_numbers(struct reader *reader, const char *bases, uint32_t *values)
{
    for (; *bases; bases++) {
        if (!m4a_parse_number(m4a_next_word(&reader->arguments), *bases == 'x' ? 16 : 10, values++))
            return false;
    }
    return m4a_next_word(&reader->arguments).size == 0;
}

static bool malformed(const struct reader *reader, keyon_error *error)
{
    const int shown = reader->command.size < 20 ? (int)reader->command.size : 20;
    return keyon_fail(error, "%u: cannot follow this \"%.*s\" line", reader->number, shown,
                      (const char *)reader->command.data);
}

static keyon_bytes trimmed(keyon_bytes text)
{
    while (text.size > 0 && text.data[0] <= ' ')
        text = (keyon_bytes){ text.data + 1, text.size - 1 };
    while (text.size > 0 && text.data[text.size - 1] <= ' ')
        text.size--;
    return text;
}

/* Leaves the reader on the first `case` line. */
static bool read_header(struct reader *reader, keyon_bytes *image, gba_m4a_layout *layout,
                        keyon_error *error)
{
    if (!next_line(reader) || !is_command(reader, "device") ||
        !m4a_is_word(trimmed(reader->arguments), "gba_m4a"))
        return keyon_fail(error, "%u: the first line must be \"device gba_m4a\"", reader->number);
    image->size = 0;
    while (next_in_case(reader)) {
        uint32_t values[2];
        if (is_command(reader, "image")) {
            *image = trimmed(reader->arguments);
        } else if (is_command(reader, "table") && take_numbers(reader, "xd", values)) {
            layout->song_table = values[0];
            layout->song_count = values[1];
        } else if (!is_command(reader, "players") ||
                   !m4a_parse_players(reader->arguments, layout)) {
            return malformed(reader, error);
        }
    }
    if (image->size == 0 || !layout->song_table || !layout->player_count)
        return keyon_fail(error, "%u: the header needs an image, a table and players",
                          reader->number);
    return is_command(reader, "case") || keyon_fail(error, "%u: there is no case", reader->number);
}

bool m4a_cases_image(keyon_bytes text, keyon_bytes *name, keyon_error *error)
{
    struct reader reader = reader_of(text);
    return read_header(&reader, name, &(gba_m4a_layout){ 0 }, error);
}

/* ---- What a run makes ---- */

struct session {
    gba_m4a *core;
    gba_m4a_image image;
    gba_m4a_layout layout;
    uint32_t pcm, psg; /* CRC-32, not yet inverted */
    uint32_t crc_table[2][256];
    unsigned frames, checks;
};

/* Adds two bytes, the low one first. */
static uint32_t add_pair(const struct session *session, uint32_t crc, unsigned pair)
{
    crc ^= pair;
    return crc >> 16 ^ session->crc_table[1][crc & 0xFF] ^ session->crc_table[0][crc >> 8 & 0xFF];
}

static uint32_t add_zero(const struct session *session, uint32_t crc)
{
    return crc >> 8 ^ session->crc_table[0][crc & 0xFF];
}

static void build_crc_table(struct session *session)
{
    for (uint32_t i = 0; i < 256; i++) {
        uint32_t crc = i;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        session->crc_table[0][i] = crc;
    }
    for (uint32_t i = 0; i < 256; i++)
        session->crc_table[1][i] = add_zero(session, session->crc_table[0][i]);
}

static void on_mix(void *context, const void *data, size_t count)
{
    struct session *session = context;
    const keyon_frame *frames = data;
    uint32_t crc = session->pcm;
    for (size_t i = 0; i < count; i++)
        crc = add_pair(session, crc,
                       (uint16_t)frames[i].left >> 8 | ((uint16_t)frames[i].right & 0xFF00U));
    session->pcm = crc;
}

static void on_event(void *context, const keyon_event *event)
{
    struct session *session = context;
    for (int64_t i = 0; event->kind == GBA_M4A_EVENT_WRITE && i < event->values[2]; i++) {
        const uint32_t offset = (uint32_t)(event->values[0] + i - GBA_M4A_IO);
        if (offset - FIRST_PSG_REGISTER < PSG_REGISTERS)
            session->psg =
                add_pair(session, session->psg, offset | (event->values[1] >> 8 * i & 0xFF) << 8);
    }
}

/* ---- Commands ---- */

static bool compare(struct session *session, struct reader *reader, const char *what, uint32_t crc,
                    uint32_t count, keyon_error *error)
{
    const keyon_bytes word = m4a_next_word(&reader->arguments);
    uint32_t expected;
    if (m4a_is_word(word, "-"))
        return true;
    if (!m4a_parse_number(word, 16, &expected))
        return malformed(reader, error);
    session->checks++;
    return crc == expected ||
           keyon_fail(error, "%u: %s: frames %u to %u have a %s CRC of %08x, not %08x",
                      reader->number, m4a_variant_name(session->layout.variant),
                      session->frames - count, session->frames - 1, what, (unsigned)crc,
                      (unsigned)expected);
}

static bool run_frames(struct session *session, struct reader *reader, keyon_error *error)
{
    uint32_t count;
    if (!m4a_parse_number(m4a_next_word(&reader->arguments), 10, &count) ||
        count - 1 >= MAX_RUN_FRAMES)
        return malformed(reader, error);
    for (uint32_t i = 0; i < count; i++, session->frames++) {
        gba_m4a_advance(session->core, gba_m4a_now(session->core) + GBA_M4A_FRAME_CYCLES);
        session->psg = add_zero(session, session->psg);
    }
    const uint32_t pcm = ~session->pcm, psg = ~session->psg;
    session->pcm = session->psg = UINT32_MAX;
    return compare(session, reader, "PCM", pcm, count, error) &&
           compare(session, reader, "PSG", psg, count, error) &&
           (take_numbers(reader, "", NULL) || malformed(reader, error));
}

static bool check_status(struct session *session, struct reader *reader, keyon_error *error)
{
    uint32_t values[2];
    if (!take_numbers(reader, "dx", values) || !gba_m4a_player_address(session->core, values[0]))
        return malformed(reader, error);
    const uint32_t address = gba_m4a_player_address(session->core, values[0]);
    const uint32_t status = load_le32(gba_m4a_ram(session->core, address + 4, 4));
    session->checks++;
    return status == values[1] ||
           keyon_fail(error, "%u: %s: player %u has the status %08x, not %08x", reader->number,
                      m4a_variant_name(session->layout.variant), (unsigned)values[0],
                      (unsigned)status, (unsigned)values[1]);
}

/* False if the line is no call, or a malformed one. */
static bool make_call(struct session *session, struct reader *reader)
{
    static const struct {
        const char *name, *bases;
    } controls[] = {
        [GBA_M4A_STOP] = { "stop", "d" },
        [GBA_M4A_CONTINUE] = { "continue", "d" },
        [GBA_M4A_IMMEDIATE_INIT] = { "imminit", "d" },
        [GBA_M4A_FADE_OUT] = { "fadeout", "dd" },
        [GBA_M4A_FADE_TO_PAUSE] = { "fadepause", "dd" },
        [GBA_M4A_FADE_IN] = { "fadein", "dd" },
        [GBA_M4A_TEMPO] = { "tempo", "dx" },
        [GBA_M4A_VOLUME] = { "volume", "dxx" },
        [GBA_M4A_PITCH] = { "pitch", "dxx" },
        [GBA_M4A_PAN] = { "pan", "dxx" },
        [GBA_M4A_LFO_DEPTH] = { "moddepth", "dxx" },
        [GBA_M4A_LFO_SPEED] = { "lfospeed", "dxx" },
    };
    static const struct {
        const char *name, *bases;
        gba_m4a_swi number;
    } calls[] = {
        { "setmode", "x", GBA_M4A_DRIVER_MODE },
        { "clear", "", GBA_M4A_CHANNEL_CLEAR },
        { "vsyncoff", "", GBA_M4A_VSYNC_OFF },
        { "vsyncon", "", GBA_M4A_VSYNC_ON },
    };
    gba_m4a *core = session->core;
    gba_m4a_cpu cpu = { 0 };
    uint32_t *values = cpu.r;
    for (size_t i = 0; i < KEYON_COUNT(controls); i++) {
        if (is_command(reader, controls[i].name))
            return take_numbers(reader, controls[i].bases, values) &&
                   gba_m4a_steer(core, values[0], (gba_m4a_control)i, values[1],
                                 values[strlen(controls[i].bases) - 1]);
    }
    for (size_t i = 0; i < KEYON_COUNT(calls); i++) {
        if (is_command(reader, calls[i].name))
            return take_numbers(reader, calls[i].bases, values) &&
                   gba_m4a_call(core, calls[i].number, &cpu, NULL);
    }
    if (is_command(reader, "start"))
        return take_numbers(reader, "d", values) && gba_m4a_play(core, values[0], GBA_M4A_START);
    if (is_command(reader, "novsync"))
        return take_numbers(reader, "d", &gba_m4a_coming_faults(core)->missed_vsyncs);
    return is_command(reader, "nomain") &&
           take_numbers(reader, "d", &gba_m4a_coming_faults(core)->missed_mains);
}

static bool boot(struct session *session, struct reader *reader, keyon_error *error)
{
    keyon_error reason;
    if (!take_numbers(reader, "x", &session->layout.mode))
        return malformed(reader, error);
    const bool booted = gba_m4a_boot(session->core, session->image, &session->layout, &reason);
    session->pcm = session->psg = UINT32_MAX;
    return booted || keyon_fail(error, "%u: %.400s", reader->number, reason.text);
}

static bool run_variant(struct session *session, struct reader reader, keyon_error *error)
{
    const unsigned first_line = reader.number;
    gba_m4a_reset(session->core);
    session->frames = session->checks = 0;
    while (next_in_case(&reader)) {
        bool passed;
        if (is_command(&reader, "mode"))
            passed = boot(session, &reader, error);
        else if (is_command(&reader, "run"))
            passed = run_frames(session, &reader, error);
        else if (is_command(&reader, "status"))
            passed = check_status(session, &reader, error);
        else
            passed = make_call(session, &reader) || malformed(&reader, error);
        if (!passed)
            return false;
    }
    return session->checks > 0 || keyon_fail(error, "%u: the case checks nothing", first_line);
}

static bool run_case(struct session *session, struct reader reader, keyon_error *error)
{
    if (!next_in_case(&reader) || !is_command(&reader, "driver"))
        return keyon_fail(error, "%u: a case must start with a \"driver\" line", reader.number);
    keyon_bytes word = m4a_next_word(&reader.arguments);
    do {
        session->layout.variant = m4a_parse_variant(word);
        if (!session->layout.variant)
            return malformed(&reader, error);
        if (!run_variant(session, reader, error))
            return false;
    } while ((word = m4a_next_word(&reader.arguments)).size);
    return true;
}

bool m4a_run_cases(keyon_bytes text, const struct case_runner *runner, keyon_error *error)
{
    struct session session = { .image = { runner->image, GBA_M4A_ROM } };
    struct reader reader = reader_of(text);
    const gba_m4a_config config = { .rate_hz = 65536,
                                    .raw = true,
                                    .baseline_kernels = runner->baseline_kernels };
    if (!read_header(&reader, &(keyon_bytes){ 0 }, &session.layout, error) ||
        !(session.core = gba_m4a_create(&config, error)))
        return false;
    build_crc_table(&session);
    gba_m4a_tap_mixer(session.core, (keyon_sink){ on_mix, &session });
    gba_m4a_listen(session.core, (keyon_listener){ on_event, &session });
    while (is_command(&reader, "case")) {
        keyon_error mismatch;
        const bool passed = run_case(&session, reader, &mismatch);
        runner->report(runner->context, trimmed(reader.arguments), passed ? NULL : mismatch.text);
        while (next_in_case(&reader))
            continue;
    }
    gba_m4a_destroy(session.core);
    return true;
}
