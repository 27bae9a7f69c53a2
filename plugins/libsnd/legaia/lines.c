/* Spoken lines and movie sound: one XA channel, into the SPU's CD input. */
#include <stdlib.h>

#include "../media/view.h"
#include "director.h"

static void set_cd_volume(const struct director *director, int volume)
{
    director->lib->SsSetSerialVol(director->snd, 0, volume, volume);
    director_emit(director, EVENT_LINE, volume, 0);
}

void line_stop(struct director *director)
{
    if (director->line.phase == LINE_PLAYING)
        set_cd_volume(director, 0);
    free(director->line.sectors);
    director->line = (struct line){ 0 };
}

/* Reads the channel's sectors up to a length, into `out` unless that is null. Returns their size,
 * which is at most `room`. */
static size_t gather(const struct view *view, unsigned channel, uint32_t frames, uint8_t *out,
                     size_t room)
{
    const uint32_t framing = view->sector_bytes == XA_SECTOR_BYTES ? 0 : RAW_HEADER_BYTES;
    uint8_t spare[XA_USED_BYTES];
    size_t size = 0;
    uint64_t found = 0;
    for (uint64_t at = view->start + framing; found < frames && room - size >= XA_USED_BYTES;
         at += view->sector_bytes) {
        uint8_t *sector = out ? out + size : spare;
        if (view->file.read(view->file.context, at, sector, XA_USED_BYTES) < XA_USED_BYTES)
            break;
        if (xa_passes(sector, sector[XA_FILE_AT], channel)) {
            size += XA_USED_BYTES;
            found += xa_sector_frames(sector[XA_CODING_AT]);
        }
    }
    return size;
}

bool line_start(struct director *director, keyon_file clip, unsigned channel, uint32_t vsyncs,
                uint8_t volume, keyon_error *error)
{
    const struct view view = view_open(clip);
    if (view.sector_bytes == 0)
        return keyon_fail(error, "the clip is not made of 2336-byte or 2352-byte CD sectors");
    const uint32_t frames =
        vsyncs && vsyncs < UINT32_MAX / VSYNC_FRAMES ? vsyncs * VSYNC_FRAMES : UINT32_MAX;
    size_t size = gather(&view, channel, frames, NULL, MAX_HELD_BYTES + XA_USED_BYTES);
    if (size == 0)
        return keyon_fail(error, "the clip has no XA audio on channel %u", channel);
    if (size > MAX_HELD_BYTES)
        return keyon_fail(error, "the channel passes the limit of %d MiB", MAX_HELD_BYTES >> 20);
    uint8_t *sectors = malloc(size);
    if (!sectors)
        return keyon_fail(error, "out of memory");
    size = gather(&view, channel, frames, sectors, size);

    line_stop(director);
    director->line = (struct line){ .phase = LINE_SEEKING,
                                    .volume = volume,
                                    .sectors = sectors,
                                    .size = (uint32_t)size,
                                    .seek_left = director->wiring.seek_vsyncs,
                                    .frames_left = frames };
    return true;
}

/* Gives the SPU one game frame's worth. Returns false if there was nothing left. */
static bool feed(struct director *director)
{
    struct line *line = &director->line;
    const keyon_input *input = director->wiring.cd.table;
    const uint32_t whole = director->step * VSYNC_FRAMES;
    uint32_t given = 0;
    while (given < whole && line->frames_left > 0 &&
           (line->fed < line->decoded || line->at < line->size)) {
        if (line->fed == line->decoded) {
            line->decoded = xa_decode(&line->decoder, line->sectors + line->at, line->frames);
            line->at += XA_USED_BYTES;
            line->fed = 0;
        }
        uint32_t count = line->decoded - line->fed;
        count = count < whole - given ? count : whole - given;
        count = count < line->frames_left ? count : line->frames_left;
        if (input)
            input->feed(director->wiring.cd.device, line->frames + line->fed, count);
        line->fed += count;
        line->frames_left -= count;
        given += count;
    }
    return given > 0;
}

void line_run(struct director *director)
{
    struct line *line = &director->line;
    if (line->phase == LINE_SEEKING && director->music.read_left == 0) {
        if (line->seek_left == 0) {
            line->phase = LINE_PLAYING;
            set_cd_volume(director, line->volume);
            if (!director->wiring.cd.table)
                director_warn(director, "this SPU has no CD input, so XA lines are silent");
        }
        line->seek_left = count_down(director, line->seek_left);
    }
    if (line->phase == LINE_PLAYING && !feed(director))
        line_stop(director);
}
