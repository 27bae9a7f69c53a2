/* Calls and states for the psx_xa and psx_sample devices. The input is a list of steps, and is
 * also the file that they play. */
#include "fuzz.h"

#include <stdlib.h>

#include "media.h"
#include "rig.h"
#include "support/state.h"

enum { STEP_BYTES = 24, STEPS = 12, STATE_BYTES = 512 };

/* Saves, changes two bytes, mends the checksum and loads. */
static void load_changed(struct rig *rig, const uint8_t *step)
{
    const keyon_saving *saving = rig_extension(rig, KEYON_EXT_STATE);
    uint8_t state[STATE_BYTES], *body = state + STATE_HEADER_BYTES;
    const size_t size = saving->save(rig->device, state, sizeof state);
    if (!saving->load(rig->device, (keyon_bytes){ state, size }, NULL))
        abort();
    body[step[0] % (size - STATE_HEADER_BYTES)] = step[1];
    body[step[2] % (size - STATE_HEADER_BYTES)] = step[3];
    store_le32(state + STATE_SUM_AT, state_sum(body, size - STATE_HEADER_BYTES));
    if (saving->load(rig->device, (keyon_bytes){ state, size }, NULL))
        memcpy(&rig->now, body, sizeof rig->now);
}

static void take_step(struct rig *rig, const uint8_t *step)
{
    int64_t values[5];
    for (size_t i = 0; i < KEYON_COUNT(values); i++)
        values[i] = (int32_t)load_le32(step + 4 + 4 * i);
    const keyon_track *track = rig_extension(rig, KEYON_EXT_TRACK);
    switch (step[0] % 6) {
    case 0:
        rig_call(rig, "play", values);
        break;
    case 1:
        rig_call(rig, rig->class == &psx_xa_class && step[1] % 2 ? "set_mix" : "stop", values);
        break;
    case 2:
        rig_run(rig, load_le16(step + 2) / 4);
        break;
    case 3:
        track->length(rig->device, (keyon_time)values[0]);
        break;
    case 4:
        load_changed(rig, step + 4);
        break;
    default:
        rig->class->reset(rig->device);
        rig->now = 0;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < STEP_BYTES)
        return 0;
    keyon_bytes bytes = { data, size };
    struct rig rig;
    rig_open(&rig, data[1] % 2 ? &psx_xa_class : &psx_sample_class, rig_file(&bytes));
    for (size_t step = 0; step < STEPS && (step + 1) * STEP_BYTES <= size; step++)
        take_step(&rig, data + step * STEP_BYTES);
    rig_close(&rig);
    return 0;
}
