/* Guest memory, which may be unmapped anywhere. */
#include <string.h>

#include "driver.h"

uint8_t *psp_map(const psp_sceaudio *audio, uint32_t address, uint32_t size)
{
    if (!audio->config.memory || size > UINT32_MAX - address)
        return NULL;
    return audio->config.memory(audio->config.context, address, size);
}

uint32_t psp_read_frames(const psp_sceaudio *audio, uint32_t address, uint32_t stride,
                         uint32_t count, void *out)
{
    const uint8_t *whole = psp_map(audio, address, count * stride);
    if (whole) {
        memcpy(out, whole, (size_t)count * stride);
        return count;
    }
    uint32_t first_unmapped = count;
    memset(out, 0, (size_t)count * stride);
    for (uint32_t i = count; i-- > 0;) {
        const uint8_t *frame = psp_map(audio, address + i * stride, stride);
        if (frame)
            memcpy((uint8_t *)out + (size_t)i * stride, frame, stride);
        else
            first_unmapped = i;
    }
    return first_unmapped;
}

static void report_overlap(const psp_sceaudio *audio, int32_t unit, uint32_t unread,
                           uint32_t frames, uint32_t stride, uint32_t address, uint32_t size)
{
    const uint64_t from = later(unread, address);
    const uint64_t to = earlier(unread + (uint64_t)frames * stride, (uint64_t)address + size);
    if (from >= to)
        return;
    const uint64_t touched = (to - 1 - unread) / stride - (from - unread) / stride + 1;
    report(audio, PSP_SCEAUDIO_EVENT_REWRITTEN, unit, (int64_t)from, (int64_t)touched, 0);
}

void psp_sceaudio_written(psp_sceaudio *audio, uint32_t address, uint32_t size)
{
    for (int32_t i = 0; i < CHANNELS; i++) {
        const struct channel *channel = &audio->mixer.channels[i];
        if (channel->pointer)
            report_overlap(audio, i, channel->pointer, channel->remaining, channel->stride, address,
                           size);
    }
    const struct src *src = &audio->src;
    for (uint32_t i = 0; i < src->armed && !src->tail; i++) {
        const uint32_t read = i == 0 ? src->read : 0;
        report_overlap(audio, SRC_UNIT, src->queue[i].address + read * STEREO_BYTES,
                       src->queue[i].frames - read, STEREO_BYTES, address, size);
    }
}
