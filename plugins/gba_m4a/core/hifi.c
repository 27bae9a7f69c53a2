#include "hifi.h"

#include <math.h>

#include "support/clamp.h"

/* On the console, a frame's samples are heard a frame and 18 samples of 13379 Hz after its PSG
 * writes. */
enum { LATENCY_CYCLES = GBA_M4A_FRAME_CYCLES + 18 * 1254 };
enum { RAMPS_A_SECOND = 500, MAX_STEP = 64 };

static double frames_a_video_frame(const gba_m4a *core)
{
    return (double)core->config.rate_hz * GBA_M4A_FRAME_CYCLES / GBA_M4A_CLOCK_HZ;
}

/* ---- Resampling ---- */

/* The faster a sample plays, the longer and lower the filter that keeps it from aliasing. */
static struct sinc sinc_for(struct hifi *hifi, double step)
{
    const int32_t vectors = (int32_t)ceil(step * MIN_SINC_TAPS / LANES);
    const int32_t taps = clamp(vectors * LANES, MIN_SINC_TAPS, MAX_SINC_TAPS);
    struct sinc *sinc = &hifi->sincs[(taps - MIN_SINC_TAPS) / LANES];
    if (sinc->rows)
        return *sinc;

    float *row = hifi->rows + hifi->rows_used;
    *sinc = (struct sinc){ row, (size_t)taps };
    hifi->rows_used += (size_t)taps * SINC_ROWS;
    const double cutoff = 0.45 * MIN_SINC_TAPS / taps, reach = taps / 2.0;
    for (int phase = 0; phase < SINC_ROWS; phase++, row += taps) {
        double values[MAX_SINC_TAPS], sum = 0;
        for (int tap = 0; tap < taps; tap++) {
            const double x = tap + 1 - reach - (double)phase / (SINC_ROWS - 1);
            sum += values[tap] = m4a_windowed_sinc(x, cutoff, reach);
        }
        for (int tap = 0; tap < taps; tap++)
            row[tap] = (float)(values[tap] / sum);
    }
    return *sinc;
}

/* The sample with its loop unrolled, and silence around it. Once a note has looped, what went
 * before the loop's start is the loop's end. */
static void unroll(const struct sample *sample, bool looped, int64_t position, int32_t count,
                   float *out)
{
    const int64_t size = sample->size, loop_size = sample->loop_size, loop_start = size - loop_size;
    while (count > 0) {
        int64_t at = position;
        if (loop_size > 0 && (looped || at >= size))
            at = loop_start + ((at - loop_start) % loop_size + loop_size) % loop_size;
        const int64_t left = at < 0 ? -at : at < size ? size - at : count;
        const int32_t run = left < count ? (int32_t)left : count;
        if (at < 0 || at >= size) {
            memset(out, 0, (size_t)run * sizeof *out);
        } else {
            int8_t scratch[WINDOW_SAMPLES];
            const int8_t *values = m4a_sample_window(sample, (int32_t)at, run, scratch);
            for (int32_t i = 0; i < run; i++)
                out[i] = values[i];
        }
        out += run;
        position += run;
        count -= run;
    }
}

static void resample(gba_m4a *core, unsigned voice, const struct hifi_note *note, double step,
                     float *out)
{
    struct hifi *hifi = core->hifi;
    const struct sinc sinc = sinc_for(hifi, step);
    const uint64_t stride = (uint64_t)ldexp(step, 32);
    const size_t longest = ((uint64_t)(WINDOW_SAMPLES - MAX_SINC_TAPS - 1) << 32) / (stride + 1);
    uint64_t position = (uint64_t)ldexp(fmin(note->position + hifi->lead * step, INT32_MAX), 32);
    for (size_t done = 0; done < hifi->count;) {
        const size_t run = hifi->count - done < longest ? hifi->count - done : longest;
        const uint64_t fraction = position & UINT32_MAX;
        float data[WINDOW_SAMPLES];
        unroll(note->sample, hifi->saved.looped[voice],
               (int64_t)(position >> 32) + 1 - (int64_t)sinc.taps / 2,
               (int32_t)(((fraction + stride * (run - 1)) >> 32) + sinc.taps), data);
        core->kernels->resample(out + done, data, sinc, fraction, stride, run);
        position += stride * run;
        done += run;
    }
}

/* ---- A frame ---- */

/* Sends the two rings' sound where SOUNDCNT_H sends their FIFOs. */
static void send(const gba_m4a *core, struct lane *lane, const float *right, const float *left)
{
    const struct hifi *hifi = core->hifi;
    const float *const rings[SIDES] = { right, left };
    const size_t at = hifi->first % AHEAD_FRAMES;
    const size_t before_wrap = hifi->count < AHEAD_FRAMES - at ? hifi->count : AHEAD_FRAMES - at;
    for (unsigned fifo = 0; fifo < SIDES; fifo++) {
        const uint32_t pair = m4a_fifo_weight(core->console.hardware.io, fifo);
        const int32_t weights[SIDES] = { pair_right(pair), pair_left(pair) };
        for (unsigned side = 0; side < SIDES; side++) {
            if (weights[side] == 0)
                continue;
            const float gain = (float)weights[side] / FULL_SCALE_LEVEL;
            const struct ramp flat = { gain, gain, 1 };
            core->kernels->add_ramped(lane->ahead[side] + at, rings[fifo], flat, before_wrap);
            core->kernels->add_ramped(lane->ahead[side], rings[fifo] + before_wrap, flat,
                                      hifi->count - before_wrap);
        }
    }
}

static void add_echo(gba_m4a *core, float *out, float gain, unsigned video_frames_ago)
{
    const struct hifi *hifi = core->hifi;
    const uint64_t delay = (uint64_t)(video_frames_ago * frames_a_video_frame(core) + 0.5);
    const size_t size = echo_frames(core), at = (hifi->first - delay) % size;
    const size_t before_wrap = hifi->count < size - at ? hifi->count : size - at;
    const struct ramp flat = { gain, gain, 1 };
    core->kernels->add_ramped(out, hifi->echo + at, flat, before_wrap);
    core->kernels->add_ramped(out + before_wrap, hifi->echo, flat, hifi->count - before_wrap);
}

void m4a_hifi_clear_echo(gba_m4a *core)
{
    if (core->hifi)
        memset(core->hifi->echo, 0, echo_frames(core) * sizeof(float));
}

void m4a_hifi_begin(gba_m4a *core)
{
    struct hifi *hifi = core->hifi;
    const keyon_time now = core->console.now;
    const keyon_time start = now - now % GBA_M4A_FRAME_CYCLES + LATENCY_CYCLES;
    const uint32_t rate_hz = core->config.rate_hz;
    const uint64_t ended = frames_ended_by(start, rate_hz);
    hifi->first = ended + 1 + STEP_TAPS / 2; /* as late as a band-limited step */
    hifi->count = frames_ended_by(start + GBA_M4A_FRAME_CYCLES, rate_hz) - ended;
    hifi->lead = 1 - (double)(start * rate_hz % GBA_M4A_CLOCK_HZ) / GBA_M4A_CLOCK_HZ;
    if (!core->console.heard) {
        hifi->count = 0;
        return;
    }

    float *echo = hifi->sum[RIGHT];
    const size_t bytes = hifi->count * sizeof *echo;
    memset(echo, 0, bytes);
    if (core->area->reverb) {
        const float gain = (float)(core->area->reverb & 0x7F) / 512;
        const unsigned period = (unsigned)clamp(core->area->dma_period, 2, 16);
        add_echo(core, echo, gain, period);
        add_echo(core, echo, gain, period - 1);
    }
    if (core->stems[GBA_M4A_REVERB_STEM])
        send(core, &core->stems[GBA_M4A_REVERB_STEM]->lane, echo, echo);
    if (core->muted >> GBA_M4A_REVERB_STEM & 1)
        memset(echo, 0, bytes);
    memcpy(hifi->sum[LEFT], echo, bytes);
}

void m4a_hifi_mix(gba_m4a *core, unsigned voice, const struct hifi_note *note)
{
    struct hifi *hifi = core->hifi;
    const struct channel *channel = &core->area->channels[voice];
    const float level =
        (float)(channel->level * ((core->area->master_volume & 15) + 1)) / (1 << 20);
    const float mean = (float)(channel->volume[RIGHT] + channel->volume[LEFT]) / 2;
    struct ramp ramps[SIDES];
    for (unsigned side = 0; side < SIDES; side++) {
        const float gain =
            level * (is_variant(core, GBA_M4A_MONO) ? mean : (float)channel->volume[side]);
        float *last = &hifi->saved.gains[voice][side];
        ramps[side] = (struct ramp){ note->starts ? gain : *last, gain,
                                     (int32_t)(core->config.rate_hz / RAMPS_A_SECOND) };
        *last = gain;
    }
    if (note->starts)
        hifi->saved.looped[voice] = false;
    /* A sample that plays faster than MAX_STEP has next to nothing left below the cutoff. */
    const double step = note->samples_a_frame / frames_a_video_frame(core);
    if (hifi->count == 0 || step > MAX_STEP)
        return;

    float sound[MAX_FRAME_SAMPLES];
    resample(core, voice, note, step, sound);
    const unsigned stem = core->console.notes[voice].stem;
    for (unsigned side = 0; side < SIDES && !(core->muted >> stem & 1); side++)
        core->kernels->add_ramped(hifi->sum[side], sound, ramps[side], hifi->count);
    if (core->stems[stem]) {
        float alone[SIDES][MAX_FRAME_SAMPLES];
        for (unsigned side = 0; side < SIDES; side++) {
            memset(alone[side], 0, hifi->count * sizeof(float));
            core->kernels->add_ramped(alone[side], sound, ramps[side], hifi->count);
        }
        send(core, &core->stems[stem]->lane, alone[RIGHT], alone[LEFT]);
    }
}

void m4a_hifi_end(gba_m4a *core)
{
    struct hifi *hifi = core->hifi;
    /* A fading echo would otherwise end in denormal numbers, which are slow. */
    const float floor = 1e-12F;
    for (size_t done = 0; done < hifi->count;) {
        const size_t size = echo_frames(core), at = (hifi->first + done) % size;
        const size_t run = hifi->count - done < size - at ? hifi->count - done : size - at;
        for (size_t i = 0; i < run; i++)
            hifi->echo[at + i] = hifi->sum[RIGHT][done + i] + hifi->sum[LEFT][done + i] + floor;
        done += run;
    }
    send(core, &core->mix, hifi->sum[RIGHT], hifi->sum[LEFT]);
}
