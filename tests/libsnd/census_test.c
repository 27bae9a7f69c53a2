/* The shipped cases, on the two cores with no Lua, so that they run on any processor. It reads the
 * expected rows and holds each against the registers, where `keyon check` makes rows and compares.
 */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "keyon/libsnd.h"
#include "rig.h"
#include "support/test.h"

#define VECTORS "plugins/libsnd/vectors/"

enum { KON = 0x188 / 2, KOFF = 0x18C / 2, EON = 0x198 / 2, LINE_BYTES = 256 };

struct run {
    const char *name;
    struct rig *rig;
    FILE *rows;
    char row[LINE_BYTES]; /* the next expected one, from its event on; empty at the end */
    long row_tick, tick;
    unsigned rate, frames;
    uint16_t before[256];
    int64_t bank_addresses[KEYON_LIBSND_BANKS];
};

static void next_row(struct run *run)
{
    char line[LINE_BYTES] = "", *rest = line;
    run->row_tick = fgets(line, sizeof line, run->rows) ? strtol(line, &rest, 10) : -1;
    snprintf(run->row, sizeof run->row, "%.*s", (int)strcspn(rest, "\n"), rest);
}

KEYON_PRINTF(2, 3) static void expect_row(struct run *run, const char *format, ...)
{
    char got[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(got, sizeof got, format, arguments);
    va_end(arguments);
    if (run->row_tick != run->tick || strcmp(got, run->row) != 0)
        fail_msg("%s: expected %ld%s, got %ld%s", run->name, run->row_tick, run->row, run->tick,
                 got);
    next_row(run);
}

static bool bit_of(const uint16_t *pair, int voice)
{
    return pair[voice / 16] >> voice % 16 & 1;
}

static void expect_voice(struct run *run, int voice)
{
    const uint16_t *now = run->rig->registers, *own = now + 8 * voice;
    if (bit_of(now + KOFF, voice))
        expect_row(run, "\toff\t%d", voice);
    const bool on = bit_of(now + KON, voice), reverb = bit_of(now + EON, voice);
    if (!on && reverb == bit_of(run->before + EON, voice) &&
        memcmp(own, run->before + 8 * voice, 12) == 0)
        return;
    /* The row says which bank its offset counts from. */
    char bank[4] = "-";
    const bool in_bank = sscanf(run->row, "%*s %*s %3s", bank) == 1 && bank[0] != '-';
    const int64_t base =
        in_bank ? run->bank_addresses[strtoul(bank, NULL, 10) % KEYON_LIBSND_BANKS] : 0;
    expect_row(run, "\t%s\t%d\t%s\t%x\t%04x\t%04x\t%04x\t%04x\t%04x\t%d", on ? "on" : "set", voice,
               bank, (unsigned)(own[3] * 8 - base), own[2], own[4], own[5], own[0], own[1], reverb);
}

static void forget_writes(struct run *run)
{
    memset(run->rig->registers + KON, 0, 8);
    memcpy(run->before, run->rig->registers, sizeof run->before);
    run->rig->event_count = 0;
}

static void expect_writes(struct run *run)
{
    const struct rig *rig = run->rig;
    for (int index = 0x180 / 2; index < 256; index++) {
        const bool unreported = (index >= KON && index < 0x190 / 2) ||
                                (index >= EON && index < 0x1A2 / 2) || index == 0x1A6 / 2;
        if (!unreported && rig->registers[index] != run->before[index])
            expect_row(run, "\treg\t%03x\t%04x", 0xC00 + 2 * index, rig->registers[index]);
    }
    for (int voice = 0; voice < KEYON_LIBSND_VOICES; voice++)
        expect_voice(run, voice);
    for (const keyon_event *event = rig->events; event < rig->events + rig->event_count; event++) {
        if (event->kind == KEYON_LIBSND_MARK)
            expect_row(run, "\tmark\t%d\t%d\t%d", (int)event->values[0], (int)event->values[1],
                       (int)event->values[2]);
    }
    forget_writes(run);
}

static void expect_pcm(struct run *run)
{
    if (run->frames > 0)
        expect_row(run, "\tpcm\t%u\t%08x", run->frames, (unsigned)run->rig->audio_crc);
    run->frames = run->rig->audio_crc = 0;
}

static int64_t call(struct run *run, const char *name, const keyon_argument *arguments)
{
    const keyon_method *method = rig_method(run->rig, RIG_LIBSND, name);
    assert_non_null(method);
    assert_int_equal(rig_call(run->rig, RIG_LIBSND, method, arguments), KEYON_DONE);
    return run->rig->results[0];
}

static void run_ticks(struct run *run, int64_t count)
{
    for (; count > 0; count--) {
        call(run, "SsSeqCalledTbyT", NULL);
        expect_writes(run);
        const unsigned frames =
            (unsigned)((run->tick + 1) * 44100 / run->rate - run->tick * 44100 / run->rate);
        rig_run(run->rig, frames);
        run->frames += frames;
        if (++run->tick % run->rate == 0)
            expect_pcm(run);
    }
}

static void run_call(struct run *run, const char *name, const keyon_argument *arguments)
{
    const int64_t result = call(run, name, arguments);
    if (run->rig->result_count == 1)
        expect_row(run, "\tret\t%s\t%d", name, (int)result);
    else if (run->rig->result_count == 2)
        expect_row(run, "\tret\t%s\t%d\t%d", name, (int)result, (int)run->rig->results[1]);
    if (strncmp(name, "SsVabTransBody", 14) == 0 && result >= 0)
        run->bank_addresses[result] =
            call(run, "SsUtGetVBaddrInSB", &(keyon_argument){ .integer = result });
    expect_writes(run);
}

static void run_line(struct run *run, char *line)
{
    const char *name = strtok(line, " \n");
    if (!name || name[0] == '#')
        return;
    if (strcmp(name, "library") == 0) {
        run->rig = rig_create((struct rig_settings){ .profile = strtok(NULL, " \n") });
        forget_writes(run);
        return;
    }

    keyon_argument arguments[KEYON_MAX_ARGUMENTS] = { 0 }, *argument = arguments;
    keyon_bytes file = { 0 };
    for (const char *word; (word = strtok(NULL, " \n")); argument++) {
        argument->integer = strtol(word, NULL, 0);
        if (word[0] != '@')
            continue;
        char path[LINE_BYTES];
        const size_t end = strcspn(word, "+"), offset = strtoul(word + end, NULL, 0);
        snprintf(path, sizeof path, VECTORS "%.*s", (int)end - 1, word + 1);
        file = read_whole_file(path);
        argument->bytes = (keyon_bytes){ file.data + offset, file.size - offset };
    }
    if (strcmp(name, "rate") == 0) {
        run->rate = (unsigned)arguments[0].integer;
        call(run, "SsSetTickMode", arguments);
    } else if (strcmp(name, "tick") == 0) {
        run_ticks(run, arguments[0].integer);
    } else {
        run_call(run, name, arguments);
    }
    free((void *)file.data);
}

static void run_case(const char *name, int stem_length)
{
    char line[2 * LINE_BYTES];
    snprintf(line, sizeof line, VECTORS "%s", name);
    FILE *calls = fopen(line, "r");
    snprintf(line, sizeof line, VECTORS "%.*s.tsv", stem_length, name);
    struct run run = { .name = name, .rows = fopen(line, "r") };
    assert_true(calls && run.rows);
    next_row(&run); /* the heading */
    next_row(&run);
    while (fgets(line, sizeof line, calls))
        run_line(&run, line);
    expect_pcm(&run);
    assert_string_equal(run.row, "");
    rig_destroy(run.rig);
    fclose(run.rows);
    fclose(calls);
}

static void every_shipped_case_passes(void **unused)
{
    (void)unused;
    DIR *folder = opendir(VECTORS);
    assert_non_null(folder);
    int cases = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *extension = strstr(entry->d_name, ".calls");
        if (extension) {
            run_case(entry->d_name, (int)(extension - entry->d_name));
            cases++;
        }
    }
    closedir(folder);
    assert_int_equal(cases, 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_shipped_case_passes) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
