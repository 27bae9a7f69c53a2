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

/* Frames that a channel holds and has yet to read. */
struct unread {
    int32_t unit;
    uint32_t address, frames, stride;
};

enum { MAX_UNREAD = CHANNELS + 2 };

static size_t list_unread(const psp_sceaudio *audio, struct unread list[MAX_UNREAD])
{
    size_t count = 0;
    for (int32_t i = 0; i < CHANNELS; i++) {
        const struct channel *channel = &audio->mixer.channels[i];
        if (channel->pointer)
            list[count++] =
                (struct unread){ i, channel->pointer, channel->remaining, channel->stride };
    }
    const struct src *src = &audio->src;
    for (uint32_t i = 0; i < src->armed && !src->tail; i++) {
        const uint32_t read = i == 0 ? src->read : 0;
        list[count++] = (struct unread){ SRC_UNIT, src->queue[i].address + read * STEREO_BYTES,
                                         src->queue[i].frames - read, STEREO_BYTES };
    }
    return count;
}

static uint64_t frames_touched(struct unread unread, uint32_t address, uint64_t size)
{
    const uint64_t start = unread.address;
    const uint64_t from = later(start, address);
    const uint64_t to = earlier(start + (uint64_t)unread.frames * unread.stride, address + size);
    return from < to ? (to - 1 - start) / unread.stride - (from - start) / unread.stride + 1 : 0;
}

bool psp_will_read(const psp_sceaudio *audio, uint32_t address, uint64_t size)
{
    struct unread list[MAX_UNREAD];
    for (size_t i = list_unread(audio, list); i-- > 0;) {
        if (frames_touched(list[i], address, size))
            return true;
    }
    return false;
}

void psp_sceaudio_written(psp_sceaudio *audio, uint32_t address, uint32_t size)
{
    struct unread list[MAX_UNREAD];
    const size_t count = list_unread(audio, list);
    for (size_t i = 0; i < count; i++) {
        const int64_t frames = (int64_t)frames_touched(list[i], address, size);
        if (frames > 0)
            report(audio, PSP_SCEAUDIO_EVENT_REWRITTEN, list[i].unit,
                   (int64_t)later(list[i].address, address), frames, 0);
    }
}
