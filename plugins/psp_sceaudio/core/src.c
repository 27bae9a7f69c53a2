/* The SRC channel: two DMA descriptors ahead of a hardware resampler. Output2 and Vaudio are
 * other ways to reach it. */
#include "driver.h"

#include "support/clamp.h"

/* ---- The hardware ---- */

keyon_time psp_src_completes_at(const struct src *src)
{
    if (!src->active)
        return KEYON_NEVER;
    return src->origin +
           (keyon_time)(src->tail ? QUEUE_FRAMES : src->queue[0].frames) * src->period;
}

keyon_time psp_src_drained_at(const struct src *src)
{
    if (!src->active)
        return 0;
    uint32_t frames = QUEUE_FRAMES;
    for (uint32_t i = 0; i < src->armed && !src->tail; i++)
        frames += src->queue[i].frames;
    return src->origin + (keyon_time)frames * src->period;
}

static void report_buffer(const psp_sceaudio *audio, keyon_time time, psp_sceaudio_event kind,
                          const struct descriptor *buffer)
{
    report_at(audio, time, kind, SRC_UNIT, buffer->thread, buffer->address, buffer->frames);
}

static void read_frames(psp_sceaudio *audio, uint32_t count)
{
    struct src *src = &audio->src;
    keyon_frame frames[SLICE_FRAMES];
    const uint32_t address = src->queue[0].address + src->read * STEREO_BYTES;
    const keyon_time at = src->origin + (keyon_time)src->read * src->period;
    const uint32_t good = psp_read_frames(audio, address, STEREO_BYTES, count, frames);
    if (good < count && !src->unmapped) {
        src->unmapped = true;
        report_at(audio, at + (keyon_time)good * src->period, PSP_SCEAUDIO_EVENT_BAD_ADDRESS,
                  SRC_UNIT, address + good * STEREO_BYTES, 0, 0);
    }
    /* The register takes volume >> 5. What the hardware does with it is a guess. */
    const int32_t gain = (int32_t)(src->volume >> 5);
    for (uint32_t i = 0; i < count; i++) {
        frames[i].left = saturate16(frames[i].left * gain >> 10);
        frames[i].right = saturate16(frames[i].right * gain >> 10);
    }
    emit(audio, PSP_SCEAUDIO_SRC_TAP, frames, count);
    psp_line_push(&src->line, audio->grid, frames, count,
                  at + (keyon_time)QUEUE_FRAMES * src->period, src->period);
    src->read += count;
}

/* Frame i is read i periods after its buffer's start. */
static void read_due_frames(psp_sceaudio *audio)
{
    struct src *src = &audio->src;
    const uint64_t due =
        earlier((audio->now - src->origin) / src->period + 1, src->queue[0].frames);
    while (src->read < due)
        read_frames(audio, (uint32_t)earlier(due - src->read, SLICE_FRAMES));
}

static void begin_buffer(psp_sceaudio *audio, keyon_time at)
{
    struct src *src = &audio->src;
    src->origin = at;
    src->read = 0;
    src->unmapped = false;
    src->tail = src->armed == 0;
    if (src->tail)
        psp_line_flush(&src->line, audio->grid);
    else
        report_buffer(audio, at, PSP_SCEAUDIO_EVENT_PLAY, &src->queue[0]);
}

/* A buffer armed during the tail was linked to a DMA chain that had already ended. */
static void end_tail(psp_sceaudio *audio, keyon_time at)
{
    struct src *src = &audio->src;
    for (uint32_t i = 0; i < src->armed; i++)
        report_buffer(audio, at, PSP_SCEAUDIO_EVENT_LOST_IN_TAIL, &src->queue[i]);
    src->armed = 0;
    src->active = src->tail = false;
    psp_set_bits(audio, 1U << SRC_UNIT);
}

static void retire(psp_sceaudio *audio, keyon_time at)
{
    struct src *src = &audio->src;
    report_at(audio, at, PSP_SCEAUDIO_EVENT_FINISH, SRC_UNIT, 0, 0, 0);
    src->queue[0] = src->queue[1];
    src->armed--;
    begin_buffer(audio, at);
    psp_set_bits(audio, 1U << SRC_UNIT);
}

void psp_src_run(psp_sceaudio *audio)
{
    const struct src *src = &audio->src;
    while (src->active) {
        if (!src->tail)
            read_due_frames(audio);
        const keyon_time at = psp_src_completes_at(src);
        if (at > audio->now)
            return;
        if (src->tail)
            end_tail(audio, at);
        else
            retire(audio, at);
    }
}

/* ---- The calls ---- */

bool psp_is_src_rate(uint32_t rate_hz)
{
    static const uint32_t rates_hz[] = { 8000,  11025, 12000, 16000, 22050,
                                         24000, 32000, 44100, 48000 };
    for (size_t i = 0; i < KEYON_COUNT(rates_hz); i++) {
        if (rate_hz == rates_hz[i])
            return true;
    }
    return false;
}

bool psp_is_src_length(uint32_t frames)
{
    return frames >= MIN_SRC_FRAMES && frames <= MAX_SRC_FRAMES;
}

static uint32_t reserve(psp_sceaudio *audio, struct call *call, uint32_t rate_hz, uint32_t channels)
{
    struct src *src = &audio->src;
    const uint32_t frames = call->made.arguments[0] & 0x7fffffff;
    const uint32_t output_hz = PSP_SCEAUDIO_CLOCK_HZ / audio->mixer.period;
    call->unit = SRC_UNIT;
    if (channels == 4)
        return PSP_SCEAUDIO_SYS_UNSUPPORTED;
    if (channels != 2 || !psp_is_src_length(frames))
        return PSP_SCEAUDIO_SYS_BAD_SIZE;
    if (rate_hz == 0)
        rate_hz = output_hz;
    /* The firmware's list lacks 44100, which passes only as the output's own rate. */
    if (!psp_is_src_rate(rate_hz) || (rate_hz == 44100 && output_hz != 44100))
        return PSP_SCEAUDIO_BAD_RATE;
    if (src->reserved)
        return PSP_SCEAUDIO_SRC_IN_USE;
    if (src->active)
        end_tail(audio, audio->now);
    src->reserved = true;
    src->streaming = false;
    src->length = frames;
    src->period = PSP_SCEAUDIO_CLOCK_HZ / rate_hz;
    report(audio, PSP_SCEAUDIO_EVENT_RESERVE, SRC_UNIT, call->made.thread, frames, 0);
    return 0;
}

uint32_t psp_src_reserve(psp_sceaudio *audio, struct call *call)
{
    return reserve(audio, call, call->made.arguments[1], call->made.arguments[2]);
}

uint32_t psp_output2_reserve(psp_sceaudio *audio, struct call *call)
{
    return reserve(audio, call, 44100, 2);
}

uint32_t psp_src_release(psp_sceaudio *audio, struct call *call)
{
    call->unit = SRC_UNIT;
    if (!audio->src.reserved)
        return PSP_SCEAUDIO_NOT_RESERVED;
    if (audio->src.armed)
        return PSP_SCEAUDIO_SRC_IN_USE;
    audio->src.reserved = false;
    report(audio, PSP_SCEAUDIO_EVENT_RELEASE, SRC_UNIT, call->made.thread, 0, 0);
    psp_set_bits(audio, 1U << SRC_UNIT);
    return 0;
}

uint32_t psp_src_set_length(psp_sceaudio *audio, struct call *call)
{
    call->unit = SRC_UNIT;
    if (!psp_is_src_length(call->made.arguments[0]))
        return PSP_SCEAUDIO_BAD_LENGTH;
    if (!audio->src.reserved)
        return PSP_SCEAUDIO_NOT_RESERVED;
    audio->src.length = call->made.arguments[0];
    return 0;
}

uint32_t psp_src_rest(psp_sceaudio *audio, struct call *call)
{
    call->unit = SRC_UNIT;
    return audio->src.reserved ? audio->src.armed * audio->src.length : PSP_SCEAUDIO_NOT_RESERVED;
}

static void arm(psp_sceaudio *audio, const struct call *call, uint32_t volume, uint32_t address)
{
    struct src *src = &audio->src;
    struct descriptor *buffer = &src->queue[src->armed++];
    *buffer = (struct descriptor){ address, src->length, call->made.thread };
    src->volume = volume;
    report_buffer(audio, audio->now, PSP_SCEAUDIO_EVENT_ARM, buffer);
    if (src->active)
        return;
    if (src->streaming) {
        const keyon_time gap = audio->now - src->origin;
        report(audio, PSP_SCEAUDIO_EVENT_UNDERRUN, SRC_UNIT, (int64_t)(gap / src->period),
               (int64_t)gap, 0);
    }
    src->active = true;
    begin_buffer(audio, audio->now);
    read_due_frames(audio);
    psp_set_bits(audio, 1U << SRC_UNIT);
}

/* An output whose volume and address have passed. */
static uint32_t output(psp_sceaudio *audio, struct call *call, uint32_t volume, uint32_t address)
{
    struct src *src = &audio->src;
    call->cost = COST_SLOW;
    if (call->step)
        return wait_error(call) ? wait_error(call) : call->result;
    if (!src->reserved)
        return PSP_SCEAUDIO_NOT_RESERVED;
    if (src->armed == KEYON_COUNT(src->queue)) {
        call->cost = COST_SRC_REFUSAL;
        return PSP_SCEAUDIO_BUSY;
    }
    if (src->active && !(audio->event_bits >> SRC_UNIT & 1) && psp_needs_thread(call))
        return 0;
    if (address)
        arm(audio, call, volume, address);
    src->streaming = address != 0;
    if (!src->active)
        return 0;
    call->step = 1;
    call->result = address ? src->length : 0;
    const uint32_t error = psp_wait_for_bit(audio, call);
    return error ? error : call->result;
}

uint32_t psp_src_output(psp_sceaudio *audio, struct call *call)
{
    const uint32_t volume = call->made.arguments[0], address = call->made.arguments[1];
    call->unit = SRC_UNIT;
    if (volume > MAX_SRC_VOLUME)
        return PSP_SCEAUDIO_BAD_VOLUME;
    if (!call->step && lacks_privilege(call, address, audio->src.length * STEREO_BYTES))
        return PSP_SCEAUDIO_PRIV;
    return output(audio, call, volume, address);
}

uint32_t psp_vaudio_reserve(psp_sceaudio *audio, struct call *call)
{
    const uint32_t frames = call->made.arguments[0];
    call->unit = SRC_UNIT;
    if (call->step)
        return psp_src_reserve(audio, call);
    if (frames != 256 && frames != 576 && frames != 1024 && frames != 1152 && frames != 2048)
        return PSP_SCEAUDIO_SYS_BAD_SIZE;
    if (call->made.arguments[2] != 2)
        return PSP_SCEAUDIO_SYS_BAD_FORMAT;
    if (audio->src.vaudio_reserved)
        return PSP_SCEAUDIO_SYS_BUSY;
    if (psp_needs_thread(call))
        return 0;
    /* It stays set even if the reserve fails (recording blocking/vaudio). */
    audio->src.vaudio_reserved = true;
    call->step = 1;
    psp_doze(audio, call);
    return is_asleep(call) ? 0 : psp_src_reserve(audio, call);
}

/* A null output, whose result is ignored, and then a release. It pays for both. */
uint32_t psp_vaudio_release(psp_sceaudio *audio, struct call *call)
{
    const bool entering = call->step == 0;
    call->unit = SRC_UNIT;
    output(audio, call, 0, 0);
    if (call->state == CALL_NEEDS_THREAD)
        return 0;
    if (entering)
        audio->src.vaudio_reserved = false;
    call->cost += COST_PLAIN;
    return is_asleep(call) ? 0 : psp_src_release(audio, call);
}
