#include "traffic.h"

#include <stdlib.h>
#include <string.h>

enum { SECTOR_BYTES = 2336, CLIP_SECTORS = 4, EXECUTABLE_BYTES = 0x69800, TABLES_AT = 0x69080 };

uint32_t traffic_take(struct traffic *traffic, int bytes)
{
    uint32_t value = 0;
    for (; bytes > 0 && traffic->choices.size > 0; bytes--, traffic->choices.size--)
        value = value << 8 | *traffic->choices.data++;
    return value;
}

static void call(struct rig *rig, enum rig_device device, const char *name,
                 const keyon_argument *arguments)
{
    rig_call(rig, device, rig_method(rig, device, name), arguments);
}

// clang-format off
#define CALL(device, name, ...) call(rig, device, name, (keyon_argument[KEYON_MAX_ARGUMENTS]){ __VA_ARGS__ })
#define NUMBER(value) { .given = true, .integer = (value) }
#define BLOCK(value) { .given = true, .bytes = (value) }
// clang-format on

void traffic_begin(const struct traffic *traffic, struct rig *rig)
{
    if (rig->devices[RIG_LEGAIA]) {
        for (int entry = 990; entry < 993; entry++)
            CALL(RIG_LEGAIA, "put_entry", NUMBER(entry), BLOCK(traffic->vh), BLOCK(traffic->vb),
                 BLOCK(traffic->seq));
        CALL(RIG_LEGAIA, "play_alone", BLOCK(traffic->seq), BLOCK(traffic->vh), BLOCK(traffic->vb));
        CALL(RIG_LEGAIA, "op35", NUMBER(9), NUMBER(2001));
        return;
    }
    CALL(RIG_LIBSND, "SsVabOpenHead", BLOCK(traffic->vh), NUMBER(0));
    CALL(RIG_LIBSND, "SsVabTransBody", BLOCK(traffic->vb), NUMBER(0));
    CALL(RIG_LIBSND, "SsVabTransCompleted", NUMBER(1));
    CALL(RIG_LIBSND, "SsSeqOpen", BLOCK(traffic->seq), NUMBER(0));
    CALL(RIG_LIBSND, "SsSepOpen", BLOCK(traffic->sep), NUMBER(0), NUMBER(3));
    CALL(RIG_LIBSND, "SsSeqPlay", NUMBER(0), NUMBER(1), NUMBER(0));
    CALL(RIG_LIBSND, "SsSepPlay", NUMBER(1), NUMBER(1), NUMBER(1), NUMBER(2));
    CALL(RIG_LIBSND, "SsStart", NUMBER(0));
}

static int64_t choose_number(struct traffic *traffic, const char *name)
{
    static const struct {
        const char *name;
        int low, count;
    } ranges[] = {
        { "slot", 0, 3 },       { "next_slot", 0, 3 },    { "track", 0, 3 },
        { "next_track", 0, 3 }, { "tracks", 1, 4 },       { "bank", -1, 3 },
        { "program", 0, 8 },    { "bank_program", 0, 8 }, { "tone", 0, 2 },
        { "voice", 0, 25 },     { "mode", 0, 4 },         { "count", 0, 3 },
        { "type", -10, 21 },    { "input", 0, 2 },        { "what", 0, 2 },
        { "pitch", 0x3C00, 1 }, { "entry", 990, 4 },      { "sub_op", 1, 11 },
        { "operand", 2000, 3 }, { "vsyncs", 0, 9 },       { "first_id", 0, 1 },
        { "category", 0, 3 },   { "id", 0, 4 },           { "delay", 0, 9 },
        { "channel", 0, 2 },    { "character", 1, 4 },    { "mono", 0, 2 },
        { "enabled", 0, 2 },
    };
    const uint32_t choice = traffic_take(traffic, 1);
    if (choice >= 0xF0 && !traffic->gentle)
        return choice & 1 ? (int32_t)traffic_take(traffic, 4) : (int16_t)traffic_take(traffic, 2);
    for (size_t i = 0; i < KEYON_COUNT(ranges); i++) {
        if (strcmp(ranges[i].name, name) == 0)
            return ranges[i].low + (int)choice % ranges[i].count;
    }
    return choice % 160;
}

static keyon_bytes executable(void)
{
    static uint8_t image[EXECUTABLE_BYTES] = "PS-X EXE";
    for (int i = 0; i < 64; i++)
        image[TABLES_AT + i] = (uint8_t)(0x11 + i % 8);
    return (keyon_bytes){ image, sizeof image };
}

static keyon_bytes choose_bytes(struct traffic *traffic, const char *name)
{
    static const uint8_t cues[] = { 0, 0, 60, 2, 1, 0, 0, 0, 1, 0, 64, 0x22, 1, 0, 0, 0 };
    static const uint8_t code[] = { 0x35, 0xD2, 7, 9,    0x36, 0, 0x80, 1,    0, 0x36, 4,
                                    0x80, 9,    0, 0x35, 20,   0, 5,    0x35, 0, 0,    10 };
    const struct {
        const char *name;
        keyon_bytes bytes;
    } pool[] = {
        { "vh", traffic->vh },
        { "seq", traffic->seq },
        { "sep", traffic->sep },
        { "code", { code, sizeof code } },
        { "descriptors", { cues, sizeof cues } },
        { "executable", executable() },
        { "moment", { (const uint8_t *)"enter_duel", 10 } },
    };
    const bool raw = strcmp(name, "code") == 0 || strcmp(name, "descriptors") == 0;
    if (raw && !traffic->gentle && traffic_take(traffic, 1) & 1) {
        const size_t size = traffic_take(traffic, 1) % 32;
        return (keyon_bytes){ traffic->choices.data, size < traffic->choices.size ? size : 0 };
    }
    for (size_t i = 0; i < KEYON_COUNT(pool); i++) {
        if (strcmp(pool[i].name, name) == 0)
            return pool[i].bytes;
    }
    return traffic->vb;
}

/* XA sectors on two channels in turn, with the coding that `context` points to. */
static size_t read_clip(void *context, uint64_t offset, void *out, size_t size)
{
    size_t done = 0;
    for (; done < size && offset < CLIP_SECTORS * SECTOR_BYTES; done++, offset++) {
        const uint8_t subheader[] = { 1, offset / SECTOR_BYTES % 2, 0x64,
                                      *(const uint8_t *)context };
        const size_t at = offset % SECTOR_BYTES;
        const bool is_parameter = (at - 8) % 128 < 16;
        const uint8_t sound = is_parameter ? 0x14 : (uint8_t)(offset * 37);
        ((uint8_t *)out)[done] = at < 8 ? subheader[at % 4] : sound;
    }
    return done;
}

static bool is_drastic(const char *name)
{
    return strstr(" SsInit SsSetTableSize SsEnd SsSetTickMode SsVabClose SsSeqClose SsSepClose ",
                  name) != NULL;
}

void traffic_step(struct traffic *traffic, struct rig *rig)
{
    const uint32_t choice = traffic_take(traffic, 1);
    if (choice < 96) {
        rig_run(rig, choice * 61);
        return;
    }
    const enum rig_device device = rig->devices[RIG_LEGAIA] && choice % 8 ? RIG_LEGAIA : RIG_LIBSND;
    const keyon_method *methods = rig->classes[device]->methods;
    size_t count = 1;
    while (methods[count].name)
        count++;
    const keyon_method *method = &methods[traffic_take(traffic, 1) % count];

    uint8_t coding = choice & 0x15;
    keyon_argument arguments[KEYON_MAX_ARGUMENTS] = { 0 };
    for (int i = 0; i < KEYON_MAX_ARGUMENTS && method->parameters[i].name; i++) {
        const keyon_parameter *parameter = &method->parameters[i];
        arguments[i].given = true;
        if (parameter->type == KEYON_FILE)
            arguments[i].file = (keyon_file){ CLIP_SECTORS * SECTOR_BYTES, read_clip, &coding };
        else if (parameter->type == KEYON_BYTES)
            arguments[i].bytes = choose_bytes(traffic, parameter->name);
        else
            arguments[i].integer = choose_number(traffic, parameter->name);
    }
    if (!traffic->gentle || !is_drastic(method->name))
        rig_call(rig, device, method, arguments);
}
