/* One path's sound on its way out: frames that have been made but not yet heard, already at the
 * rate of the output. */
#ifndef KEYON_PSP_LINE_H
#define KEYON_PSP_LINE_H

#include "keyon/base.h"

enum {
    /* The most output frames that the driver advances by in one step. */
    SLICE_FRAMES = 1024,
    /* Neither path is ever further ahead of the output: 152 frames at 44100 Hz, 27 at 8000 Hz. */
    LEAD_FRAMES = 256,
    LINE_FRAMES = SLICE_FRAMES + LEAD_FRAMES,
    HISTORY_FRAMES = 3,
};

/* The output's frames: frame n stands for the time n * period. */
struct grid {
    uint32_t period;
    keyon_time origin; /* of the first frame not yet heard */
};

struct line {
    uint32_t filled; /* silence follows */
    /* The stream being resampled. Its period is 0 if there is none. */
    uint32_t period;
    keyon_time next_at;
    keyon_frame history[HISTORY_FRAMES];
    keyon_frame frames[LINE_FRAMES];
};

/* Adds frames that are heard from `at` on, one each `period`, in place of any already there. */
void psp_line_push(struct line *line, struct grid grid, const keyon_frame *frames, uint32_t count,
                   keyon_time at, uint32_t period);
/* Lets out what the resampler still holds of a stream that has ended. */
void psp_line_flush(struct line *line, struct grid grid);
void psp_line_cut(struct line *line, struct grid grid, keyon_time at);
/* The next `count` frames, at most SLICE_FRAMES, which stay there until they are dropped. */
const keyon_frame *psp_line_peek(struct line *line, uint32_t count);
void psp_line_drop(struct line *line, uint64_t count);

#endif
