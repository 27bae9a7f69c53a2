#include "traffic.h"

#include <stdlib.h>

#include "support/bytes.h"
#include "support/test.h"

/* In the address registers' units: samples lie just above the capture buffers. */
enum { SAMPLES_END = 0x400, RAM_END = 0x10000 };

static uint32_t below(struct traffic *t, uint32_t limit)
{
    return random_below(&t->seed, limit);
}

static bool one_in(struct traffic *t, uint32_t count)
{
    return below(t, count) == 0;
}

static uint16_t any_value(struct traffic *t)
{
    static const uint16_t edges[] = { 0, 1, 0x3fff, 0x4000, 0x5fff, 0x7fff, 0x8000, 0xffff };
    return one_in(t, 4) ? edges[below(t, KEYON_COUNT(edges))] : (uint16_t)below(t, 0x10000);
}

static void add(struct traffic *t, unsigned offset, unsigned value, bool is_read)
{
    if (t->count < MOST_ACCESSES)
        t->accesses[t->count++] = (struct access){ t->frame, offset, (uint16_t)value, is_read };
}

static void put(struct traffic *t, unsigned offset, unsigned value)
{
    add(t, offset, value, false);
}

/* `wildness` is the chance in 64 of RAM that the chip writes itself. */
static unsigned any_address(struct traffic *t, uint32_t wildness)
{
    if (below(t, 64) >= wildness)
        return 0x200 + below(t, SAMPLES_END - 0x200);
    return one_in(t, 2) ? below(t, 0x200) : RAM_END - 1 - below(t, 1U << below(t, 12));
}

static unsigned any_volume(struct traffic *t)
{
    if (one_in(t, 3))
        return 0x8000 | below(t, 8) << 12 | below(t, one_in(t, 4) ? 128 : 64);
    return one_in(t, 8) ? any_value(t) : below(t, 0x1000);
}

static unsigned any_pitch(struct traffic *t)
{
    return one_in(t, 6) ? any_value(t) : 0x400 * below(t, 8) + below(t, 2) * below(t, 0x400);
}

static void play_note(struct traffic *t, unsigned voice, uint32_t wildness)
{
    put(t, 16 * voice, any_volume(t));
    put(t, 16 * voice + 2, any_volume(t));
    put(t, 16 * voice + 4, any_pitch(t));
    put(t, 16 * voice + 6, any_address(t, wildness));
    put(t, 16 * voice + 8, any_value(t) & (one_in(t, 4) ? 0xffff : 0xbfff));
    put(t, 16 * voice + 10, any_value(t) & (one_in(t, 4) ? 0xffff : 0xffef));
    put(t, 0x188 + voice / 16 * 2, 1U << voice % 16);
}

static void set_reverb(struct traffic *t)
{
    const uint32_t size = 2U << below(t, 12);
    const bool is_heard = !one_in(t, 4), strays = one_in(t, 6);
    put(t, 0x1a2, one_in(t, 8) ? below(t, 0x240) : RAM_END - size);
    for (unsigned offset = 0x1c0; offset < 0x200; offset += 2) {
        const bool is_gain = (offset >= 0x1c4 && offset < 0x1d4) || offset >= 0x1fc;
        const unsigned tap = below(t, offset < 0x1c4 && !strays ? size / 16 + 1 : size);
        put(t, offset, is_gain || (strays && one_in(t, 4)) ? any_value(t) : tap);
    }
    put(t, 0x184, is_heard * any_value(t));
    put(t, 0x186, is_heard * any_value(t));
}

static void set_control(struct traffic *t)
{
    const unsigned control = below(t, 0x4000) | (one_in(t, 12) ? below(t, 4) << 14 : 0xc000);
    put(t, 0x1aa, control & ~0x40U);
    put(t, 0x1aa, control | (one_in(t, 4) ? 0 : 0x40));
}

static void act(struct traffic *t, uint32_t wildness, bool voices_only)
{
    const unsigned voice = below(t, KEYON_SPU_VOICES), half = 2 * below(t, 2);
    switch (below(t, voices_only ? 5 : 20)) {
    case 0:
        put(t, 16 * voice + half, any_volume(t));
        break;
    case 1:
        put(t, 16 * voice + 4, any_pitch(t));
        break;
    case 2:
        put(t, 16 * voice + 8 + 2 * below(t, 3), any_value(t));
        break;
    case 3:
        put(t, 16 * voice + 14, any_address(t, wildness));
        break;
    case 4:
        put(t, 0x200 + 4 * voice + half, any_value(t));
        break;
    case 5:
        put(t, 0x18c + half, any_value(t) & below(t, 0x10000));
        break;
    case 6:
        put(t, 0x190 + 4 * below(t, 3) + half, any_value(t) & below(t, 0x10000));
        break;
    case 7:
    case 8:
        put(t, 0x1a4, any_address(t, 24));
        set_control(t);
        break;
    case 9:
        put(t, 0x1a6, any_address(t, 8));
        for (uint32_t words = below(t, 20); words > 0; words--)
            add(t, 0x1a8, any_value(t), one_in(t, 8));
        break;
    case 10:
        if (one_in(t, 3))
            set_reverb(t);
        else
            put(t, 0x180 + half, one_in(t, 3) ? any_volume(t) : 0x3fff);
        break;
    case 11:
        put(t, wildness ? 2 * below(t, 0x148) : 0x19c + half, any_value(t));
        break;
    case 12:
    case 13:
        add(t, 2 * below(t, 0x148), 0, true);
        add(t, 0x19c + half, 0, true);
        add(t, 0x1ae, 0, true);
        break;
    default:
        play_note(t, voice, wildness);
    }
}

static void fill_ram(struct traffic *t)
{
    for (size_t at = 0; at < KEYON_SPU_RAM_BYTES; at += 4)
        store_le32(t->ram + at, random_next(&t->seed));
    const uint32_t length = 2U << below(t, 6);
    for (size_t at = 0; at < 8 * SAMPLES_END; at += 16) {
        if (!one_in(t, 16))
            t->ram[at] = (uint8_t)(below(t, 5) << 4 | (2 + below(t, 11)));
        const unsigned end = one_in(t, 6) ? 1 : 3;
        t->ram[at + 1] = (one_in(t, length) ? end : 2 * below(t, 2)) | (one_in(t, length) ? 4 : 0);
    }
    t->ram[8 * SAMPLES_END - 15] = 7;
}

struct traffic *make_traffic(uint64_t seed)
{
    struct traffic *t = calloc(1, sizeof *t);
    assert_non_null(t);
    t->seed = seed;
    fill_ram(t);
    for (size_t i = 0; i < TRAFFIC_FRAMES; i++)
        t->cd[i] = (keyon_frame){ (int16_t)any_value(t), (int16_t)any_value(t) };

    const uint32_t wildness = one_in(t, 2) ? 0 : 1U << below(t, 6);
    if (!one_in(t, 8))
        set_reverb(t);
    set_control(t);
    put(t, 0x1ac, 4);
    for (unsigned half = 0; half < 4; half += 2) {
        put(t, 0x180 + half, 0x3fff);
        put(t, 0x198 + half, any_value(t));
        put(t, 0x1b0 + half, below(t, 0x2000));
    }
    for (unsigned voice = 0; voice < KEYON_SPU_VOICES; voice++) {
        put(t, 16 * voice + 14, any_address(t, wildness));
        if (!one_in(t, 3))
            play_note(t, voice, wildness);
        t->frame += !one_in(t, 8);
    }
    const uint32_t pace = 6 + below(t, 7);
    while (t->frame < TRAFFIC_FRAMES) {
        const bool voices_only = one_in(t, 4);
        for (uint32_t count = below(t, voices_only ? 40 : 8); count > 0; count--) {
            t->frame += below(t, voices_only ? 8 : 2);
            if (t->frame < TRAFFIC_FRAMES)
                act(t, wildness, voices_only);
        }
        t->frame += below(t, 1U << below(t, pace));
    }
    return t;
}

uint16_t make_access(keyon_spu *spu, const struct access *access)
{
    if (access->is_read)
        return keyon_spu_read(spu, KEYON_SPU_BASE + access->offset);
    keyon_spu_write(spu, KEYON_SPU_BASE + access->offset, access->value);
    return 0;
}

bool queue_access(keyon_spu *spu, const struct access *access)
{
    const keyon_time time =
        access->frame * KEYON_SPU_FRAME_CYCLES + access->frame * 97 % KEYON_SPU_FRAME_CYCLES;
    return !access->is_read &&
           keyon_spu_write_at(spu, time, KEYON_SPU_BASE + access->offset, access->value);
}

static void digest(void *context, const keyon_event *event)
{
    struct event_log *log = context;
    uint64_t *sum = &log->digests[event->unit];
    const uint64_t prime = 0x100000001b3U;
    *sum = ((*sum ^ event->time) * prime ^ event->kind) * prime;
    for (size_t i = 0; i < KEYON_EVENT_VALUES; i++)
        *sum = (*sum ^ (uint64_t)event->values[i]) * prime;
    log->count++;
}

keyon_listener log_events(struct event_log *log)
{
    return (keyon_listener){ digest, log };
}
