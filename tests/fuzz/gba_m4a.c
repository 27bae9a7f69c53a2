/* An input is a byte of settings, a count of steps, the steps, and an image. It reaches the scan,
 * song data, call traffic and states; or, with the top bit of the settings, a `.cases` file. */
#include <stdlib.h>

#include "cases.h"
#include "fuzz.h"
#include "support/state.h"
#include "traffic.h"

enum { MAX_STEPS = 32, MAX_CASES_BYTES = 400 };
enum { HIFI = 1, RAW = 2, STEMS = 4, MANUAL = 8, MULTIBOOT = 16, VARIANT_SHIFT = 5, CASES = 128 };

static void warn(void *context, const char *text)
{
    (void)context;
    if (!strstr(text, "0x"))
        abort();
}

static void discard(void *context, const void *frames, size_t count)
{
    (void)context, (void)frames, (void)count;
}

static void report(void *context, keyon_bytes name, const char *mismatch)
{
    (void)context, (void)name, (void)mismatch;
}

/* A state must load. It is then damaged behind a right checksum, near one of its ends, where the
 * fields lie that are not RAM. */
static void reload(gba_m4a *core, const uint8_t *step)
{
    const size_t size = gba_m4a_save(core, NULL, 0), body = size - STATE_HEADER_BYTES;
    uint8_t *state = malloc(size);
    gba_m4a_save(core, state, size);
    if (!gba_m4a_load(core, (keyon_bytes){ state, size }, NULL))
        abort();
    const size_t distance = load_le16(step + 2) % (body - 4);
    memcpy(step[1] & 1 ? state + STATE_HEADER_BYTES + distance : state + size - 4 - distance,
           step + 4, 1 + step[1] / 2 % 4);
    store_le32(state + STATE_SUM_AT, state_sum(state + STATE_HEADER_BYTES, body));
    gba_m4a_load(core, (keyon_bytes){ state, size }, NULL);
    free(state);
}

static void drive(gba_m4a *core, uint32_t rate_hz, const uint8_t *steps, size_t count)
{
    static keyon_float_frame out[4 * 4096];
    gba_m4a_play(core, 0, GBA_M4A_START);
    gba_m4a_measure(core, GBA_M4A_CLOCK_HZ);
    for (const uint8_t *step = steps; count-- > 0; step += TRAFFIC_STEP_BYTES) {
        if (step[0] == 7)
            reload(core, step);
        const uint32_t frames = traffic_step(core, step, true) * rate_hz / 65536;
        gba_m4a_render(core, step[0] & 64 ? NULL : out, frames);
        gba_m4a_probe_voice(core, step[1], GBA_M4A_VOICE_LEVEL);
    }
    gba_m4a_measure(core, GBA_M4A_CLOCK_HZ);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    const unsigned settings = data[0];
    if (settings & CASES) {
        const keyon_bytes text = { data + 1,
                                   size - 1 < MAX_CASES_BYTES ? size - 1 : MAX_CASES_BYTES };
        m4a_run_cases(text, &(struct case_runner){ { data, size }, false, report }, NULL);
        return 0;
    }
    const size_t count = data[1] % MAX_STEPS, image_at = 2 + count * TRAFFIC_STEP_BYTES;
    if (size < image_at)
        return 0;
    const gba_m4a_image image = { { data + image_at, size - image_at },
                                  settings & MULTIBOOT ? GBA_M4A_EWRAM : GBA_M4A_ROM };
    static const uint32_t rates[] = { 48000, 4000, 32768, 262144 };
    const gba_m4a_config config = {
        .rate_hz = rates[(settings & RAW) + (data[1] >> 7)],
        .raw = (settings & (RAW | HIFI)) == RAW,
        .hifi = settings & HIFI,
        .manual = settings & MANUAL,
        .warn = warn,
    };
    gba_m4a_layout layouts[2] = { 0 };
    gba_m4a_scan(image, NULL, layouts, KEYON_COUNT(layouts), NULL);
    layouts[0].variant = (gba_m4a_variant)(GBA_M4A_SDK + (settings >> VARIANT_SHIFT));
    gba_m4a *core = gba_m4a_create(&config, NULL);
    for (uint32_t stem = 0; settings & STEMS && stem < GBA_M4A_STEMS; stem += GBA_M4A_REVERB_STEM)
        gba_m4a_tap_stem(core, stem, (keyon_sink){ discard, NULL });
    if (gba_m4a_boot(core, image, &layouts[0], NULL))
        drive(core, config.rate_hz, data + 2, count);
    gba_m4a_destroy(core);
    return 0;
}
