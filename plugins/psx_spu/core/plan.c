/* Foresees the mixer's accesses to RAM: for the reverb's batches, for voices that play from the
 * same words, and for the interrupt. */
#include "chip.h"

static bool reverb_writes(const struct chip *chip)
{
    return chip->registers[SPUCNT] & SPUCNT_REVERB_WRITES;
}

/* The reverb steps in every odd frame. This counts from the next frame. */
static uint32_t frame_of_step(const struct reverb *reverb, uint32_t step)
{
    return 2 * step + !reverb->odd;
}

/* A batch does all its reads before its writes. So it must end before a read needs the write of an
 * earlier step, unless that is a reflection's own last value. */
static void plan_read(struct reverb_plan *plan, unsigned tap)
{
    const unsigned own = tap % CHANNEL_TAPS;
    unsigned reflection = TAPS;
    if (own == TAP_SAME_LAST || own == TAP_DIFF_LAST)
        reflection = tap - own + (own == TAP_SAME_LAST ? TAP_SAME : TAP_DIFF);
    uint32_t batch = plan->batch;
    bool recurs = false;
    for (unsigned i = 0; i < WRITE_TAPS; i++) {
        const unsigned write = write_taps[i];
        const uint32_t distance = plan->addresses[write] - plan->addresses[tap];
        if (distance == 0 && write < tap)
            plan->written_by[tap] = (int8_t)write;
        else if (distance == 1 && write == reflection)
            recurs = true;
        else if (distance > 0)
            batch = least(batch, distance);
    }
    if (plan->written_by[tap] < 0) {
        plan->batch = batch;
        plan->recurs[tap] = recurs;
    }
}

/* Of two taps that write one word, the lower gets there later. */
static void order_writes(struct reverb_plan *plan)
{
    for (unsigned i = 0; i < WRITE_TAPS; i++) {
        const uint32_t address = plan->addresses[write_taps[i]];
        unsigned place = i;
        for (; place > 0 && plan->addresses[plan->write_order[place - 1]] < address; place--)
            plan->write_order[place] = plan->write_order[place - 1];
        plan->write_order[place] = write_taps[i];
    }
}

void spu_plan_reverb(keyon_spu *spu)
{
    struct reverb_plan *plan = &spu->plan;
    const struct chip *chip = &spu->chip;
    if (plan->steps > 0)
        return;
    *plan = (struct reverb_plan){ .batch = REVERB_BATCH, .first_cursor = chip->reverb.cursor };
    memset(plan->written_by, -1, sizeof plan->written_by);
    plan->steps = tap_addresses(chip->registers, chip->reverb.cursor, plan->addresses);
    uint32_t lowest = RAM_WORDS;
    for (unsigned tap = 0; tap < TAPS; tap++)
        lowest = least(lowest, plan->addresses[tap]);
    plan->in_capture = lowest < CAPTURE_WORDS;
    if (plan->in_capture)
        plan->steps = least(plan->steps, CAPTURE_WORDS - lowest);
    if (!reverb_writes(chip))
        return;
    order_writes(plan);
    for (unsigned tap = 0; tap < TAPS; tap++) {
        if (!tap_is_written(tap))
            plan_read(plan, tap);
    }
    plan->tame = (int16_t)chip->registers[REVERB_ALPHA] >= 0;
    for (unsigned taps = 0; taps < TAPS; taps += CHANNEL_TAPS) {
        plan->tame &= plan->recurs[taps + TAP_SAME_LAST] && plan->recurs[taps + TAP_DIFF_LAST] &&
                      plan->written_by[taps + TAP_SAME_SOURCE] < 0 &&
                      plan->written_by[taps + TAP_DIFF_SOURCE] < 0;
    }
}

uint32_t spu_still_words(const struct chip *chip)
{
    uint32_t lowest = RAM_WORDS;
    if (reverb_writes(chip)) {
        uint32_t offsets[TAPS];
        tap_offsets(chip->registers, offsets);
        const uint32_t base = word_address(chip->registers[RBASE]);
        lowest = base & -BLOCK_WORDS;
        for (unsigned i = 0; i < WRITE_TAPS; i++) {
            if (offsets[write_taps[i]] > RAM_WORDS - base)
                lowest = 0;
        }
    }
    return greatest(lowest, CAPTURE_WORDS) - CAPTURE_WORDS;
}

/* Steps before a rising address reaches the words from `first` to the end of their block. */
static uint32_t steps_to_reach(uint32_t address, uint32_t first)
{
    if (address > (first | (BLOCK_WORDS - 1)))
        return RAM_WORDS;
    return address < first ? first - address : 0;
}

uint32_t spu_next_write_to(keyon_spu *spu, uint32_t address)
{
    const struct chip *chip = &spu->chip;
    uint32_t frames = WINDOW;
    if (address < CAPTURE_WORDS) {
        const uint32_t first = address % CAPTURE_RING;
        frames = least(steps_to_reach(chip->capture, first), CAPTURE_RING - chip->capture + first);
    }
    if (reverb_writes(chip)) {
        spu_plan_reverb(spu);
        const struct reverb_plan *plan = &spu->plan;
        const uint32_t moved = chip->reverb.cursor - plan->first_cursor;
        uint32_t steps = plan->steps;
        for (unsigned i = 0; i < WRITE_TAPS; i++)
            steps = least(steps, steps_to_reach(plan->addresses[write_taps[i]] + moved, address));
        frames = least(frames, frame_of_step(&chip->reverb, steps));
    }
    return spu->window.mixed + frames;
}

uint32_t spu_frames_before_mixer_irq(const struct chip *chip, uint32_t frames)
{
    const uint32_t target = word_address(chip->registers[IRQA]);
    if (target < CAPTURE_WORDS)
        frames = least(frames, (target - chip->capture) % CAPTURE_RING);

    const uint32_t lap = RAM_WORDS - word_address(chip->registers[RBASE]);
    uint32_t cursor = chip->reverb.cursor;
    for (uint32_t step = 0; step < lap && frame_of_step(&chip->reverb, step) < frames;) {
        uint32_t addresses[TAPS];
        const uint32_t steps = tap_addresses(chip->registers, cursor, addresses);
        for (unsigned i = 0; i < WRITE_TAPS && !reverb_writes(chip); i++)
            addresses[write_taps[i]] = RAM_WORDS;
        uint32_t nearest = steps;
        for (unsigned tap = 0; tap < TAPS; tap++)
            nearest = least(nearest, target - addresses[tap]);
        if (nearest < steps)
            return least(frames, frame_of_step(&chip->reverb, step + nearest));
        step += steps;
        cursor = cursor_after(chip->registers, cursor, steps);
    }
    return frames;
}
