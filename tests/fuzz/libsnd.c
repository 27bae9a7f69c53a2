/* Banks, scores, calls and states, into the parsers and the libsnd and legaia devices.
 *
 * An input is a byte of settings; the 16-bit sizes of a VH, a SEQ and a SEP; those three; and then
 * the choices of tests/libsnd/traffic.h. */
#include <stdlib.h>

#include "fuzz.h"
#include "keyon/libsnd.h"
#include "libsnd/traffic.h"
#include "support/state.h"

enum { MAX_STEPS = 200 };

/* In an allocation of its own, so that a read beyond it shows. */
static keyon_bytes take_part(struct traffic *traffic, size_t size)
{
    size = size < traffic->choices.size ? size : traffic->choices.size;
    const keyon_bytes part = { memcpy(malloc(size + !size), traffic->choices.data, size), size };
    traffic->choices.data += size;
    traffic->choices.size -= size;
    return part;
}

static void parse(keyon_bytes data)
{
    keyon_vab vab;
    keyon_score score;
    keyon_score_survey survey;
    if (keyon_vab_parse(&vab, data, NULL))
        keyon_vab_get_keys(&vab, &survey.used);
    if (!keyon_score_parse(&score, data, NULL))
        return;
    if (score.data.size > data.size)
        abort();
    for (uint32_t track = 0; track < score.tracks; track++) {
        if (keyon_score_survey_track(&score, track, &survey, NULL) &&
            survey.at + survey.size > score.data.size)
            abort();
    }
}

/* A device must take its own state. It then gets one with a few bytes changed and good checksums.
 */
static void reload(struct traffic *traffic, struct rig *rig, enum rig_device device)
{
    const keyon_bytes state = rig_save(rig, device);
    uint8_t *data = (uint8_t *)state.data;
    if (!rig_load(rig, device, state, NULL))
        abort();
    /* The device's time comes first. The host holds its own copy of that, so it stays. */
    const size_t first = STATE_HEADER_BYTES + sizeof(keyon_time);
    for (uint32_t edits = traffic_take(traffic, 1) % 4; edits > 0; edits--) {
        const size_t place = traffic_take(traffic, 2), offset = place / 2 % (state.size - first);
        data[place % 2 ? state.size - 1 - offset : first + offset] =
            (uint8_t)traffic_take(traffic, 1);
    }
    for (size_t at = 0; state.size - at >= STATE_HEADER_BYTES;) {
        const size_t size = load_le32(data + at + STATE_SIZE_AT);
        if (size > state.size - at - STATE_HEADER_BYTES)
            break;
        store_le32(data + at + STATE_SUM_AT, state_sum(data + at + STATE_HEADER_BYTES, size));
        at += STATE_HEADER_BYTES + size;
    }
    rig_load(rig, device, state, NULL);
    free(data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct traffic traffic = { .choices = { data, size }, .vb = { data, size } };
    const uint32_t settings = traffic_take(&traffic, 1);
    keyon_bytes *const parts[] = { &traffic.vh, &traffic.seq, &traffic.sep };
    for (size_t i = 0; i < KEYON_COUNT(parts); i++)
        parts[i]->size = traffic_take(&traffic, 2);
    for (size_t i = 0; i < KEYON_COUNT(parts); i++) {
        *parts[i] = take_part(&traffic, parts[i]->size);
        parse(*parts[i]);
    }

    const bool legaia = settings & 8;
    struct rig *rig = rig_create(
        (struct rig_settings){ settings & 1 ? "4.1" : NULL, settings & 2 ? "exact" : NULL,
                               settings & 4 ? "on" : NULL, legaia, .silent = true });
    traffic_begin(&traffic, rig);
    for (int step = 0; step < MAX_STEPS && traffic.choices.size > 0; step++) {
        if (traffic.choices.data[0] >= 0xFC)
            reload(&traffic, rig, (traffic_take(&traffic, 1) & legaia) ? RIG_LEGAIA : RIG_LIBSND);
        else
            traffic_step(&traffic, rig);
    }
    const keyon_track *track = rig_extension(rig, RIG_LIBSND, KEYON_EXT_TRACK);
    track->length(rig->devices[RIG_LIBSND], 2 * 44100);
    rig_destroy(rig);
    for (size_t i = 0; i < KEYON_COUNT(parts); i++)
        free((void *)parts[i]->data);
    return 0;
}
