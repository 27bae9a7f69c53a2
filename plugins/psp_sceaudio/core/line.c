#include "line.h"

#include <string.h>

#include "support/clamp.h"

enum { PHASE_BITS = 15 };

/* The first output frame at or after a time, within the line. */
static uint32_t position(struct grid grid, keyon_time at)
{
    if (at <= grid.origin)
        return 0;
    const uint64_t frame = (at - grid.origin + grid.period - 1) / grid.period;
    return frame < LINE_FRAMES ? (uint32_t)frame : LINE_FRAMES;
}

static void pad(struct line *line, uint32_t count)
{
    if (line->filled < count)
        memset(line->frames + line->filled, 0, (count - line->filled) * sizeof(keyon_frame));
}

/* Catmull-Rom, between b and c. */
static int16_t interpolate(int64_t a, int64_t b, int64_t c, int64_t d, int64_t phase)
{
    int64_t sum = (3 * (b - c) + d - a) * phase;
    sum = ((sum >> PHASE_BITS) + 2 * a - 5 * b + 4 * c - d) * phase;
    sum = ((sum >> PHASE_BITS) + c - a) * phase;
    return saturate16((int32_t)(b + ((sum + (1 << PHASE_BITS)) >> (PHASE_BITS + 1))));
}

/* Each new frame completes the span between the two before it. */
static void resample(struct line *line, struct grid grid, const keyon_frame *frames, uint32_t count)
{
    const uint32_t period = line->period;
    const keyon_time span_at = line->next_at - 2 * (keyon_time)period;
    const uint64_t to_phase = ((uint64_t)1 << (32 + PHASE_BITS)) / period;
    uint32_t at = position(grid, span_at);
    uint64_t offset = grid.origin + (keyon_time)at * grid.period - span_at;
    pad(line, at);

    keyon_frame a = line->history[0], b = line->history[1], c = line->history[2];
    for (uint32_t i = 0; i < count; i++) {
        const keyon_frame d = frames[i];
        for (; offset < period && at < LINE_FRAMES; offset += grid.period) {
            const int64_t phase = (int64_t)(offset * to_phase >> 32);
            line->frames[at++] = (keyon_frame){
                interpolate(a.left, b.left, c.left, d.left, phase),
                interpolate(a.right, b.right, c.right, d.right, phase),
            };
        }
        offset -= period;
        a = b;
        b = c;
        c = d;
    }
    line->history[0] = a;
    line->history[1] = b;
    line->history[2] = c;
    line->filled = at;
    line->next_at += (keyon_time)count * period;
}

void psp_line_push(struct line *line, struct grid grid, const keyon_frame *frames, uint32_t count,
                   keyon_time at, uint32_t period)
{
    if (line->period != period || line->next_at != at)
        psp_line_flush(line, grid);
    if (period != grid.period) {
        line->period = period;
        line->next_at = at;
        resample(line, grid, frames, count);
        return;
    }
    const uint32_t first = position(grid, at);
    if (count > LINE_FRAMES - first)
        count = LINE_FRAMES - first;
    pad(line, first);
    memcpy(line->frames + first, frames, count * sizeof *frames);
    line->filled = first + count;
}

void psp_line_flush(struct line *line, struct grid grid)
{
    static const keyon_frame silence[HISTORY_FRAMES];
    if (line->period == 0)
        return;
    resample(line, grid, silence, HISTORY_FRAMES);
    line->period = 0;
    line->next_at = 0;
}

void psp_line_cut(struct line *line, struct grid grid, keyon_time at)
{
    const uint32_t end = position(grid, at);
    if (end < line->filled)
        line->filled = end;
}

const keyon_frame *psp_line_peek(struct line *line, uint32_t count)
{
    pad(line, count);
    return line->frames;
}

void psp_line_drop(struct line *line, uint64_t count)
{
    if (count >= line->filled) {
        line->filled = 0;
        return;
    }
    line->filled -= (uint32_t)count;
    memmove(line->frames, line->frames + count, line->filled * sizeof(keyon_frame));
}
