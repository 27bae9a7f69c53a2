#include "recorder.h"

#include <errno.h>
#include <inttypes.h>

#include "port.h"
#include "trace.h"

enum { FRAMES_PER_CHECK = 4096, CHECKS_PER_RAM_CHECK = 64, BUFFER_BYTES = 1 << 16 };

static void run_to(struct recorder *recorder, uint64_t frame)
{
    if (frame > recorder->frame)
        gzprintf(recorder->file, "run %" PRIu64 "\n", frame - recorder->frame);
    recorder->frame = frame;
}

static void write_data(gzFile file, keyon_bytes data)
{
    gzputs(file, TRACE_INLINE);
    for (size_t at = 0; at < data.size;) {
        char digits[1024];
        unsigned count = 0;
        for (; at < data.size && count < sizeof digits; at++) {
            digits[count++] = "0123456789abcdef"[data.data[at] >> 4];
            digits[count++] = "0123456789abcdef"[data.data[at] & 15];
        }
        gzwrite(file, digits, count);
    }
    gzputc(file, '\n');
}

static void write_access(void *context, const void *item, size_t count)
{
    (void)count;
    struct recorder *recorder = context;
    const struct access *access = item;
    gzFile file = recorder->file;
    run_to(recorder, access->frame);
    switch (access->kind) {
    case ACCESS_WRITE16:
    case ACCESS_READ16:
        gzprintf(file, "%c16 %08x %04x\n", access->kind == ACCESS_READ16 ? 'r' : 'w',
                 access->address, access->value);
        return;
    case ACCESS_DMA_READ:
        gzprintf(file, "dmaread %zx %08lx\n", access->data.size,
                 crc32_z(0, access->data.data, access->data.size));
        return;
    case ACCESS_POKE:
        gzprintf(file, "poke %x ", access->address);
        break;
    case ACCESS_DMA_WRITE:
        gzputs(file, "dma ");
        break;
    case ACCESS_INPUT:
        gzputs(file, "cd ");
        break;
    }
    write_data(file, access->data);
}

static void write_checks(struct recorder *recorder, bool with_ram)
{
    const struct device *device = recorder->device;
    run_to(recorder, device->rendered);
    if (device->format.sample == KEYON_S16)
        gzprintf(recorder->file, "pcm %08x\n", recorder->crc);
    if (device->has.interrupt)
        gzprintf(recorder->file, "irq %" PRIu64 "\n", device->has.interrupt->edges(device->self));
    const int ram = port_region(device, "ram");
    if (with_ram && ram >= 0) {
        const uint32_t size = device->has.memory->regions[ram].size;
        gzprintf(recorder->file, "ram 0 %x %08x\n", size, port_sum(device, ram, 0, size));
    }
    recorder->checked = device->rendered;
    recorder->crc = 0;
}

/* A queued write is announced ahead of the audio, and no check can go back before its line. */
static void sum_audio(void *context, const void *frames, size_t count)
{
    struct recorder *recorder = context;
    const struct device *device = recorder->device;
    recorder->crc = crc32_z(recorder->crc, frames, count * frame_bytes(device->format));
    if (device->rendered >= recorder->frame &&
        device->rendered - recorder->checked >= FRAMES_PER_CHECK)
        write_checks(recorder, ++recorder->checks % CHECKS_PER_RAM_CHECK == 0);
}

static void unsubscribe(struct recorder *recorder)
{
    feed_unsubscribe(&recorder->accesses);
    feed_unsubscribe(&recorder->output);
}

static void write_end(void *context)
{
    struct recorder *recorder = context;
    device_sync(recorder->device);
    write_checks(recorder, true);
    unsubscribe(recorder);
}

void recorder_start(struct recorder *recorder, struct device *device, int descriptor, bool compress,
                    const char *header)
{
    *recorder = (struct recorder){
        .accesses = { write_access, recorder },
        .output = { sum_audio, recorder, .ending = write_end },
        .device = device,
        .file = must_have(gzdopen(descriptor, compress ? "wb3" : "wbT")),
    };
    gzbuffer(recorder->file, BUFFER_BYTES);
    gzputs(recorder->file, header);
    feed_subscribe(&device->accesses, &recorder->accesses);
    feed_subscribe(&device->output, &recorder->output);
}

bool recorder_finish(struct recorder *recorder, keyon_error *error)
{
    if (recorder->output.feed)
        write_end(recorder);
    /* zlib keeps the first fault, and writes nothing after it. Its text starts with a name. */
    gzflush(recorder->file, Z_FINISH);
    int status = Z_OK;
    const char *reason = strchr(gzerror(recorder->file, &status), ' ');
    bool whole = status == Z_OK || keyon_fail(error, "%s", reason ? reason + 1 : zError(status));
    if (gzclose(recorder->file) != Z_OK && whole)
        whole = keyon_fail(error, "%s", strerror(errno));
    recorder->file = NULL;
    return whole;
}

void recorder_abandon(struct recorder *recorder)
{
    unsubscribe(recorder);
    if (recorder->file)
        gzclose(recorder->file);
    recorder->file = NULL;
}
