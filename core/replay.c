#include "replay.h"

#include <inttypes.h>
#include <zlib.h>

#include "cpu_time.h"
#include "machine.h"
#include "port.h"

static unsigned need_of(enum step_kind kind)
{
    static const unsigned needs[STEP_KINDS] = {
        [STEP_POKE] = LACKS_RAM,          [STEP_DMA] = LACKS_DMA, [STEP_CD] = LACKS_INPUT,
        [STEP_IRQ] = LACKS_INTERRUPT,     [STEP_RAM] = LACKS_RAM, [STEP_PCM] = LACKS_S16,
        [STEP_DMA_READ] = LACKS_DMA_READ,
    };
    return needs[kind];
}

static keyon_bytes file_of(const struct replay *replay, const struct step *step)
{
    return replay->trace->files.items[step->file].bytes;
}

static bool step_fits(const struct replay *replay, const struct step *step, uint64_t *moved,
                      keyon_error *error)
{
    const size_t size = step_has_file(step) ? file_of(replay, step).size : step->size;
    if (step->kind == STEP_POKE || step->kind == STEP_RAM) {
        if (!port_fits(replay->device, replay->ram, step->address, size))
            return keyon_fail(error, "%u: %zu bytes at %x pass the end of RAM", step->line, size,
                              step->address);
    } else if (size % 4 != 0) {
        return keyon_fail(error, "%u: the data's size, %zu, is not a multiple of 4", step->line,
                          size);
    }
    *moved += step->kind == STEP_RAM ? 0 : size;
    return *moved <= REPLAY_MAX_BYTES ||
           keyon_fail(error, "%u: the trace moves more than the limit of %d MiB", step->line,
                      REPLAY_MAX_BYTES >> 20);
}

bool replay_start(struct replay *replay, const struct trace *trace, struct device *device,
                  unsigned without, keyon_error *error)
{
    if (!device->has.bus || !device->class->render)
        return keyon_fail(error, "1: %s lacks the extension %s", device->class->name,
                          KEYON_EXT_BUS);
    device_sync(device);
    *replay = (struct replay){ trace, device, 0, device->rendered, port_region(device, "ram") };
    replay->absent = without | (device->has.bus->dma_read ? 0 : LACKS_DMA_READ) |
                     (device->has.bus->dma_write ? 0 : LACKS_DMA) |
                     (replay->ram >= 0 ? 0 : LACKS_RAM) | (device->has.input ? 0 : LACKS_INPUT) |
                     (device->has.interrupt ? 0 : LACKS_INTERRUPT) |
                     (device->format.sample == KEYON_S16 ? 0 : LACKS_S16);
    uint64_t moved = 0;
    for (size_t i = 0; i < trace->steps.count; i++) {
        const struct step *step = &trace->steps.items[i];
        const unsigned lacking = need_of(step->kind) & replay->absent;
        /* A device with no interrupt line has raised none, so "irq 0" holds for it. */
        if (step->kind != STEP_IRQ || step->value != 0)
            replay->lacks |= lacking;
        if (!lacking && !step_fits(replay, step, &moved, error))
            return false;
    }
    return true;
}

/* The next step that the device can take, or null at the end. */
static const struct step *next_step(struct replay *replay)
{
    while (replay->next < replay->trace->steps.count) {
        const struct step *step = &replay->trace->steps.items[replay->next++];
        if (!(need_of(step->kind) & replay->absent))
            return step;
    }
    return NULL;
}

static uint32_t sum_dma_read(struct replay *replay, const struct step *step)
{
    uint8_t *bytes = allocate(step->size);
    port_dma_read(replay->device, replay->frame, bytes, step->size);
    const uint32_t crc = crc32_z(0, bytes, step->size);
    free(bytes);
    return crc;
}

/* Returns what a read gave. Reads are made even when nobody checks: they can have effects. */
static uint32_t act(struct replay *replay, const struct step *step)
{
    struct device *device = replay->device;
    switch (step->kind) {
    case STEP_W16:
        port_write16(device, replay->frame, step->address, step->value);
        break;
    case STEP_R16:
        return port_read16(device, replay->frame, step->address);
    case STEP_DMA_READ:
        return sum_dma_read(replay, step);
    case STEP_POKE:
        port_poke(device, replay->frame, replay->ram, step->address, file_of(replay, step));
        break;
    case STEP_DMA:
        port_dma_write(device, replay->frame, file_of(replay, step));
        break;
    case STEP_CD:
        port_feed(device, replay->frame, file_of(replay, step));
        break;
    case STEP_RUN:
        replay->frame += step->value;
        break;
    default:
        break;
    }
    return 0;
}

static void play_until(void *context, uint64_t frame)
{
    struct replay *replay = context;
    for (const struct step *step; replay->frame <= frame && (step = next_step(replay));)
        act(replay, step);
}

void replay_attach(struct replay *replay)
{
    replay->device->planner = play_until;
    replay->device->planner_context = replay;
}

/* Sums audio in large pieces, so that the time this takes can be measured and left out. */
struct checker {
    struct verdict verdict;
    uint32_t crc;
    double crc_seconds;
    uint64_t lap_frames, lap_end;
    double lap_start, crc_seconds_at_lap;
    size_t held;
    keyon_frame frames[8 * KEYON_MAX_FRAMES];
};

static void sum_held(struct checker *checker)
{
    const double start = cpu_seconds();
    const size_t size = checker->held * sizeof(keyon_frame);
    checker->crc = crc32_z(checker->crc, (const uint8_t *)checker->frames, size);
    checker->held = 0;
    checker->crc_seconds += cpu_seconds() - start;
}

static void hold(void *context, const void *frames, size_t count)
{
    struct checker *checker = context;
    if (checker->held + count > KEYON_COUNT(checker->frames))
        sum_held(checker);
    memcpy(checker->frames + checker->held, frames, count * sizeof(keyon_frame));
    checker->held += count;
}

static uint32_t sum_ram(struct replay *replay, struct checker *checker, const struct step *step)
{
    const double start = cpu_seconds();
    const uint32_t crc = port_sum(replay->device, replay->ram, step->address, step->size);
    checker->crc_seconds += cpu_seconds() - start;
    return crc;
}

static bool check(struct replay *replay, struct checker *checker, const struct step *step)
{
    struct device *device = replay->device;
    keyon_error *mismatch = checker->verdict.line ? NULL : &checker->verdict.mismatch;
    device_render_to(device, replay->frame);
    if (step->kind == STEP_DMA_READ) {
        const uint32_t crc = act(replay, step);
        return crc == step->value ||
               keyon_fail(mismatch, "dmaread has CRC %08x, not %08x", crc, step->value);
    }
    if (step->kind == STEP_R16) {
        const uint16_t value = act(replay, step);
        return value == step->value || keyon_fail(mismatch, "r16 %08x gave %04x, not %04x",
                                                  step->address, value, step->value);
    }
    if (step->kind == STEP_IRQ) {
        const uint64_t edges = device->has.interrupt->edges(device->self);
        return edges == step->value ||
               keyon_fail(mismatch, "irq counted %" PRIu64 ", not %u", edges, step->value);
    }
    if (step->kind == STEP_RAM) {
        const uint32_t crc = sum_ram(replay, checker, step);
        return crc == step->value || keyon_fail(mismatch, "ram %x %x has CRC %08x, not %08x",
                                                step->address, step->size, crc, step->value);
    }
    sum_held(checker);
    const uint32_t crc = checker->crc;
    checker->crc = 0;
    return crc == step->value ||
           keyon_fail(mismatch, "pcm has CRC %08x, not %08x", crc, step->value);
}

static void time_lap(struct checker *checker, uint64_t rendered)
{
    const double now = clock_seconds(CLOCK_MONOTONIC);
    const double took =
        now - checker->lap_start - (checker->crc_seconds - checker->crc_seconds_at_lap);
    if (checker->lap_end > 0 && took > checker->verdict.slowest_block_seconds)
        checker->verdict.slowest_block_seconds = took;
    checker->lap_start = now;
    checker->crc_seconds_at_lap = checker->crc_seconds;
    checker->lap_end = rendered + checker->lap_frames;
}

static bool is_check(enum step_kind kind)
{
    return kind == STEP_R16 || kind == STEP_IRQ || kind == STEP_RAM || kind == STEP_PCM ||
           kind == STEP_DMA_READ;
}

static void tally(struct replay *replay, struct checker *checker, const struct step *step)
{
    struct verdict *verdict = &checker->verdict;
    verdict->checks[step->kind]++;
    if (check(replay, checker, step))
        return;
    verdict->failures[step->kind]++;
    if (!verdict->line) {
        verdict->line = step->line;
        verdict->frame = replay->frame;
    }
}

struct verdict replay_check(struct replay *replay, uint32_t block)
{
    struct device *device = replay->device;
    struct checker *checker = allocate(sizeof *checker);
    struct subscriber listener = { hold, checker };
    if (device->format.sample == KEYON_S16)
        feed_subscribe(&device->output, &listener);

    checker->lap_frames = (uint64_t)(frame_rate(device->format) / 60);
    const double start = cpu_seconds();
    for (const struct step *step; (step = next_step(replay));) {
        if (is_check(step->kind))
            tally(replay, checker, step);
        else
            act(replay, step);
        while (replay->frame - device->rendered >= block) {
            device_render_to(device, device->rendered + block);
            if (device->rendered >= checker->lap_end)
                time_lap(checker, device->rendered);
        }
    }
    device_render_to(device, replay->frame);
    struct verdict verdict = checker->verdict;
    verdict.cpu_seconds = cpu_seconds() - start - checker->crc_seconds;
    if (!verdict.line)
        verdict.frame = replay->frame;

    feed_unsubscribe(&listener);
    free(checker);
    machine_advance(device->machine, device_tick_at_frame(device, replay->frame));
    return verdict;
}
