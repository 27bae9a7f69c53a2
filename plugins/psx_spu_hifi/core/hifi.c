/* Ties the floating-point path to an exact chip. */
#include <math.h>
#include <stdlib.h>

#include "core/aligned.h"
#include "core/state.h"
#include "path.h"

enum { VERSION = 1 };

static void clear_bus(float_bus bus, uint32_t frames)
{
    for (size_t c = 0; c < 2; c++)
        memset(bus[c], 0, frames * sizeof(float));
}

static void open_window(void *context, uint32_t frames)
{
    keyon_spu_hifi *hifi = context;
    clear_bus(hifi->buses[0], frames);
    clear_bus(hifi->buses[1], frames);
    for (size_t stem = 0; stem < KEYON_SPU_VOICES; stem++) {
        if (hifi->sinks[stem].write)
            clear_bus(hifi->stems[stem], frames);
    }
}

/* A guest clears the reverb's work area by writing to it, so the reverb's own RAM follows. */
static void copy_words(void *context, const uint16_t *ram, uint32_t first, uint32_t count)
{
    keyon_spu_hifi *hifi = context;
    for (size_t i = first; i < (size_t)first + count; i++)
        hifi->reverb.ram[i] = (int16_t)ram[i];
}

static void start_again(void *context, const uint16_t *ram)
{
    keyon_spu_hifi *hifi = context;
    memset(hifi->reverb.inputs, 0, sizeof hifi->reverb.inputs);
    memset(hifi->reverb.results, 0, sizeof hifi->reverb.results);
    copy_words(hifi, ram, 0, RAM_WORDS);
}

keyon_spu_hifi *keyon_spu_hifi_create(const keyon_spu_options *options)
{
    keyon_spu *chip = keyon_spu_create(options);
    void *allocation;
    keyon_spu_hifi *hifi = chip ? calloc_aligned(sizeof *hifi, &allocation) : NULL;
    if (!hifi) {
        keyon_spu_destroy(chip);
        return NULL;
    }
    const struct float_kernels *kernels =
        KERNEL_PICK(hifi_kernels, options && options->baseline_kernels);
    hifi->allocation = allocation;
    hifi->chip = chip;
    hifi->observer = (struct spu_observer){
        open_window, kernels->voice, kernels->mixer, copy_words, start_again, hifi,
    };
    hifi_fill_sinc(hifi->sinc);
    spu_observe(chip, &hifi->observer);
    return hifi;
}

void keyon_spu_hifi_destroy(keyon_spu_hifi *hifi)
{
    if (!hifi)
        return;
    keyon_spu_destroy(hifi->chip);
    free(hifi->allocation);
}

keyon_spu *keyon_spu_hifi_chip(keyon_spu_hifi *hifi)
{
    return hifi->chip;
}

void keyon_spu_hifi_render(keyon_spu_hifi *hifi, const keyon_frame *cd, keyon_float_frame *out,
                           size_t frames)
{
    hifi->out = out;
    for (size_t done = 0; done < frames; done += WINDOW) {
        const size_t count = frames - done < WINDOW ? frames - done : WINDOW;
        keyon_spu_render(hifi->chip, cd ? cd + done : NULL, hifi->exact, count);
    }
    hifi->out = NULL;
}

void keyon_spu_hifi_attach_stem(keyon_spu_hifi *hifi, unsigned stem, keyon_sink sink)
{
    spu_observe(hifi->chip, &hifi->observer);
    if (stem < KEYON_SPU_STEMS)
        hifi->sinks[stem] = sink;
}

/* ---- States ---- */

static void walk_floats(struct state *s, float *values, size_t count, float limit)
{
    state_bytes(s, values, count * sizeof *values);
    bool valid = true;
    for (size_t i = 0; s->loading && i < count; i++)
        valid &= fabsf(values[i]) <= limit;
    state_require(s, valid, "level");
}

static void walk(struct state *s, struct float_reverb *reverb)
{
    state_begin(s, "psx_spu_hifi", VERSION);
    walk_floats(s, reverb->ram, RAM_WORDS, HEADROOM);
    for (size_t c = 0; c < 2; c++) {
        /* The filters hold sums, which no setting brings near this. */
        walk_floats(s, reverb->inputs[c], PAST_INPUTS, 32 * HEADROOM);
        walk_floats(s, reverb->results[c], HALF_BAND_TAPS, 32 * HEADROOM);
    }
    state_end(s);
}

size_t keyon_spu_hifi_save(keyon_spu_hifi *hifi, uint8_t *out, size_t capacity)
{
    struct state s = state_saver(out, capacity);
    walk(&s, &hifi->reverb);
    spu_save(hifi->chip, &s);
    return s.at;
}

bool keyon_spu_hifi_load(keyon_spu_hifi *hifi, keyon_bytes state, keyon_error *error)
{
    struct float_reverb *reverb = calloc(1, sizeof *reverb);
    if (!reverb)
        return keyon_fail(error, "there is not enough memory to load the state");
    struct state s = state_loader(state, error);
    walk(&s, reverb);
    const bool whole = spu_load(hifi->chip, &s);
    if (whole)
        hifi->reverb = *reverb;
    free(reverb);
    return whole;
}
