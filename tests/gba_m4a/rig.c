#include "rig.h"

#include <stdlib.h>

#include "support/crc32.h"
#include "support/test.h"
#include "traffic.h"

const gba_m4a_config rig_configs[4] = {
    { .rate_hz = 65536, .raw = true },
    { .rate_hz = 48000 },
    { .rate_hz = 22051 },
    { .rate_hz = 44100, .hifi = true },
};

keyon_bytes read_whole(const char *path)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_int_equal(fseek(file, 0, SEEK_END), 0);
    const size_t size = (size_t)ftell(file);
    rewind(file);
    uint8_t *data = malloc(size);
    assert_int_equal(fread(data, 1, size, file), size);
    fclose(file);
    return (keyon_bytes){ data, size };
}

static void on_mixer(void *context, const void *frames, size_t count)
{
    struct rig *rig = context;
    rig->mixer = crc32_add(rig->mixer, frames, count * sizeof(keyon_frame));
}

static void on_event(void *context, const keyon_event *event)
{
    struct rig *rig = context;
    rig->events = crc32_add(rig->events, event, sizeof *event);
}

void rig_open(struct rig *rig, gba_m4a_config config, gba_m4a_variant variant)
{
    static gba_m4a_image image = { .address = GBA_M4A_ROM };
    static gba_m4a_layout layout;
    if (!image.bytes.data) {
        image.bytes = read_whole(VECTORS "focus.gba");
        assert_int_equal(gba_m4a_scan(image, NULL, &layout, 1, NULL), 1);
    }
    layout.variant = variant;
    *rig = (struct rig){ gba_m4a_create(&config, NULL), config };
    assert_non_null(rig->core);
    assert_true(gba_m4a_boot(rig->core, image, &layout, NULL));
    gba_m4a_tap_mixer(rig->core, (keyon_sink){ on_mixer, rig });
    gba_m4a_listen(rig->core, (keyon_listener){ on_event, rig });
}

void rig_close(struct rig *rig)
{
    gba_m4a_destroy(rig->core);
}

void rig_render(struct rig *rig, uint32_t frames)
{
    static keyon_float_frame out[MAX_FRAMES];
    gba_m4a_render(rig->core, out, frames);
    const size_t frame_bytes = rig->config.hifi ? sizeof(keyon_float_frame) : sizeof(keyon_frame);
    rig->audio = crc32_add(rig->audio, out, frames * frame_bytes);
}

void rig_start(struct rig *rig, uint64_t seed)
{
    const uint32_t score = FIRST_RANDOM_SONG + random_below(&seed, RANDOM_SONGS);
    assert_true(gba_m4a_play(rig->core, score, GBA_M4A_START));
    assert_true(gba_m4a_play(rig->core, 66 + random_below(&seed, 6), GBA_M4A_START));
}

void rig_drive(struct rig *rig, uint64_t seed, unsigned steps, bool wild, uint64_t split)
{
    const bool splits = split != 0;
    for (unsigned i = 0; i < steps; i++) {
        uint8_t step[TRAFFIC_STEP_BYTES];
        for (size_t j = 0; j < sizeof step; j++)
            step[j] = (uint8_t)random_next(&seed);
        for (uint32_t left = traffic_step(rig->core, step, wild); left > 0;) {
            const uint32_t most = 1U << random_below(&split, 11);
            const uint32_t piece =
                splits ? 1 + random_below(&split, most < left ? most : left) : left;
            /* A host also stops between frames, to make a call. */
            if (splits && piece % 2)
                gba_m4a_advance(rig->core, gba_m4a_now(rig->core) + random_below(&split, 60));
            rig_render(rig, piece);
            left -= piece;
        }
    }
}

void rig_forget(struct rig *rig)
{
    rig->audio = rig->mixer = rig->events = 0;
}

void assert_rigs_agree(const struct rig *a, const struct rig *b)
{
    assert_int_equal(gba_m4a_now(a->core), gba_m4a_now(b->core));
    assert_int_equal(a->events, b->events);
    assert_int_equal(a->mixer, b->mixer);
    assert_int_equal(a->audio, b->audio);
}
