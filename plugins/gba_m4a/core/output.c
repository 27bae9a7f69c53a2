/* The output stage. Each source lists the steps of its signal in a block. Their sum is sampled
 * once a cell and limited, as by the console's PWM, and what changes is then band-limited.
 * The hi-fi path has no PWM, and band-limits each PSG step at its own time. */
#include <math.h>

#include "core.h"

/* ---- Filters ---- */

static double bessel_i0(double x)
{
    double sum = 1, term = 1;
    for (int k = 1; k < 16; k++) {
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

double m4a_windowed_sinc(double x, double cutoff, double reach)
{
    const double pi = 3.14159265358979323846, kaiser_beta = 7.5;
    const double sinc = x == 0 ? 2 * cutoff : sin(2 * pi * cutoff * x) / (pi * x);
    return sinc * bessel_i0(kaiser_beta * sqrt(fmax(0, 1 - x * x / (reach * reach))));
}

static void build_ripples(struct ripple_table *table)
{
    enum { PHASES = 1 << STEP_PHASE_BITS, POINTS = STEP_TAPS * PHASES, CENTRE = STEP_TAPS / 2 };
    const double cutoff = 0.47;
    double rise[POINTS + 1] = { 0 };
    for (int i = 0; i < POINTS; i++)
        rise[i + 1] = rise[i] + m4a_windowed_sinc((i + 0.5) / PHASES - CENTRE, cutoff, CENTRE);
    for (int phase = 0; phase <= PHASES; phase++) {
        for (int tap = 0; tap < STEP_TAPS; tap++) {
            const double ripple = rise[(tap + 1) * PHASES - phase] / rise[POINTS] - (tap >= CENTRE);
            table->rows[phase][LANES + tap] = (float)(ripple * (1 << RIPPLE_BITS));
        }
    }
}

/* Puts the high-pass filter's corner between 5 and 10 Hz. */
static unsigned dc_shift(uint32_t rate_hz)
{
    return 31U - (unsigned)__builtin_clz(rate_hz / 32);
}

static void add_steps(gba_m4a *core, struct lane *lane, const struct block *block,
                      const struct step *steps, size_t count)
{
    if (!core->ripples_ready)
        build_ripples(&core->ripples);
    core->ripples_ready = true;
    /* Only the difference is small; the products may wrap. */
    const uint32_t rate_hz = core->config.rate_hz;
    const struct frame_clock clock = { block->origin * rate_hz - (core->console.frames << 24),
                                       rate_hz };
    core->kernels->add_steps(&lane->band, &core->ripples, clock, steps, count);
}

/* ---- Sources ---- */

uint32_t m4a_fifo_weight(const uint8_t *io, unsigned side)
{
    if (!(io[REG_SOUNDCNT_X] & MASTER_ENABLE))
        return 0;
    const unsigned routes = io[REG_SOUNDCNT_H + 1] >> 4 * side;
    return level_pair(routes >> 1 & 1, routes & 1) * (io[REG_SOUNDCNT_H] >> (2 + side) & 1 ? 8 : 4);
}

static uint32_t psg_weight(const uint8_t *io, unsigned channel)
{
    static const uint8_t ratios[] = { 1, 2, 4, 4 };
    const int pan = io[REG_PSG_PAN] >> channel, volume = io[REG_PSG_VOLUME];
    return level_pair((pan >> 4 & 1) * ((volume >> 4 & 7) + 1), (pan & 1) * ((volume & 7) + 1)) *
           ratios[io[REG_SOUNDCNT_H] & 3];
}

static void feed_steps(gba_m4a *core, struct lane *lane, const struct block *block,
                       const struct step *steps, size_t count, uint32_t weight)
{
    if (!core->hifi) {
        const unsigned shift = block->shift;
        uint32_t last = 0;
        for (size_t i = 0; i < count; i++) {
            const uint32_t pair = steps[i].value * weight;
            lane->cells[steps[i].time >> shift] += pair - last;
            last = pair;
        }
        return;
    }
    struct step changes[BLOCK_STEPS];
    for (size_t i = 1; i < count; i++) {
        /* Steps that were merged count from their cell's end, which no earlier block has passed. */
        const uint32_t time = steps[i].time + (1U << MIN_CELL_SHIFT);
        changes[i - 1] = (struct step){ time, (steps[i].value - steps[i - 1].value) * weight };
    }
    lane->opening += steps[0].value * weight;
    lane->closing += steps[count - 1].value * weight;
    add_steps(core, lane, block, changes, count - 1);
}

static void run_psg(gba_m4a *core, const struct block *block)
{
    struct hardware *hardware = &core->console.hardware;
    struct step steps[BLOCK_STEPS + 1];
    for (unsigned channel = 0; channel < PSG_CHANNELS; channel++) {
        const uint32_t weight = core->console.heard ? psg_weight(hardware->io, channel) : 0;
        const size_t count =
            m4a_psg_run(&hardware->psg, hardware->io, channel, block, weight ? steps : NULL);
        if (count == 0)
            continue;
        const unsigned stem = core->console.notes[GBA_M4A_SAMPLE_VOICES + channel].stem;
        if (!(core->muted >> stem & 1))
            feed_steps(core, &core->mix, block, steps, count, weight);
        if (core->stems[stem])
            feed_steps(core, &core->stems[stem]->lane, block, steps, count, weight);
    }
}

/* RAM repeats throughout its 16 MB of the address space, which a runaway DMA channel finds. */
static void fetch_bytes(const gba_m4a *core, const struct transfer *transfer, int16_t *out)
{
    for (uint32_t done = 0; done < transfer->fetched;) {
        uint32_t address = transfer->source + done;
        if (address >> 24 == GBA_M4A_IWRAM >> 24)
            address = GBA_M4A_IWRAM + address % GBA_M4A_IWRAM_BYTES;
        else if (address >> 24 == GBA_M4A_EWRAM >> 24)
            address = GBA_M4A_EWRAM + address % GBA_M4A_EWRAM_BYTES;
        const keyon_bytes bytes = memory_from(core, address);
        const size_t left = transfer->fetched - done, count = bytes.size < left ? bytes.size : left;
        for (size_t i = 0; i < count; i++)
            out[done + i] = (int8_t)bytes.data[i];
        done += (uint32_t)count;
        if (count == 0)
            out[done++] = 0;
    }
}

static void fetch_share(const gba_m4a *core, const struct stem *stem,
                        const struct transfer *transfer, int16_t *out)
{
    const uint32_t rings = core->area_address + (uint32_t)offsetof(struct sound_area, rings);
    for (uint32_t i = 0; i < transfer->fetched; i++) {
        const uint32_t at = transfer->source + i - rings;
        out[i] = at < SIDES * RING_BYTES ? stem->rings[at / RING_BYTES][at % RING_BYTES] : 0;
    }
}

/* Plays both FIFOs for the mix, or for a stem if one is given. */
static void play_fifos(gba_m4a *core, struct stem *stem, const struct block *block,
                       const struct overflows *overflows, const struct transfer *transfers)
{
    struct hardware *hardware = &core->console.hardware;
    int16_t samples[SIDES][TRANSFER_SAMPLES];
    for (unsigned side = 0; side < SIDES; side++) {
        int16_t *fetched = samples[side] + 1 + transfers[side].fill;
        if (stem)
            fetch_share(core, stem, &transfers[side], fetched);
        else
            fetch_bytes(core, &transfers[side], fetched);
        m4a_fifo_play(stem ? &stem->queues[side] : &hardware->fifos[side].queue, &transfers[side],
                      overflows->overdue + overflows->count, samples[side]);
    }
    if (!core->console.heard || core->hifi)
        return;

    const int16_t *a = samples[0] + overflows->overdue, *b = samples[1] + overflows->overdue;
    const uint32_t weight_a = m4a_fifo_weight(hardware->io, 0);
    const uint32_t weight_b = m4a_fifo_weight(hardware->io, 1);
    const uint32_t count = overflows->count, period = overflows->period, shift = block->shift;
    uint32_t *cells = stem ? stem->lane.cells : core->mix.cells;
    uint32_t last = (uint32_t)a[0] * weight_a + (uint32_t)b[0] * weight_b;
    cells[0] += last;
    for (uint32_t i = 1, time = overflows->first; i <= count; i++, time += period) {
        const uint32_t pair = (uint32_t)a[i] * weight_a + (uint32_t)b[i] * weight_b;
        cells[time >> shift] += pair - last;
        last = pair;
    }
}

/* ---- Blocks ---- */

static struct limits pwm_limits(const uint8_t *io)
{
    const int bias = load_le16(io + REG_SOUNDBIAS) & BIAS_BITS,
              resolution = io[REG_RESOLUTION] >> 6;
    return (struct limits){ (int16_t)(2 * bias), 0, 2 * BIAS_BITS, (int16_t) - (4 << resolution) };
}

static void close_block(gba_m4a *core, struct lane *lane, const struct block *block,
                        struct limits limits, keyon_frame *out)
{
    struct band *band = &lane->band;
    if (core->hifi) {
        const struct step step = { block->from + (1U << MIN_CELL_SHIFT),
                                   lane->opening - band->stepped };
        add_steps(core, lane, block, &step, step.value != 0);
        band->stepped = lane->closing;
        lane->opening = lane->closing = 0;
        return;
    }
    /* An unfinished cell is dropped: the next block opens with every source's present level. */
    const size_t count = block->to >> block->shift;
    core->kernels->settle(lane->cells, limits, count);
    if (!core->config.raw) {
        struct step steps[BLOCK_STEPS];
        add_steps(core, lane, block, steps,
                  core->kernels->changes(steps, lane->cells, &band->stepped, block->shift, count));
    } else if (count > 0) {
        const uint64_t first = (block->origin >> block->shift) - core->console.frames;
        core->kernels->raw(out + first, lane->cells, count);
    }
    memset(lane->cells, 0, (count + 1) * sizeof *lane->cells);
}

static void run_block(gba_m4a *core, const struct block *block, void *out)
{
    struct hardware *hardware = &core->console.hardware;
    const struct overflows overflows = m4a_timer_run(hardware, block);
    struct transfer transfers[SIDES];
    for (unsigned side = 0; side < SIDES; side++)
        transfers[side] = m4a_fifo_plan(hardware, side, overflows.overdue + overflows.count);
    run_psg(core, block);
    play_fifos(core, NULL, block, &overflows, transfers);
    if (!core->console.heard)
        return;
    close_block(core, &core->mix, block, pwm_limits(hardware->io), out);

    const struct limits none = { 0, INT16_MIN, INT16_MAX, -1 };
    for (uint32_t left = core->tapped; left; left &= left - 1) {
        struct stem *stem = core->stems[__builtin_ctz(left)];
        play_fifos(core, stem, block, &overflows, transfers);
        close_block(core, &stem->lane, block, none, (keyon_frame *)stem->out);
    }
}

static unsigned cell_shift(const gba_m4a *core)
{
    if (core->hifi)
        return MIN_CELL_SHIFT;
    if (core->config.raw)
        return (unsigned)__builtin_ctz(GBA_M4A_CLOCK_HZ / core->config.rate_hz);
    return MAX_CELL_SHIFT - (core->console.hardware.io[REG_RESOLUTION] >> 6);
}

void m4a_run_hardware(gba_m4a *core, keyon_time time, void *out)
{
    struct console *console = &core->console;
    struct hardware *hardware = &console->hardware;
    const unsigned shift = cell_shift(core);
    const uint32_t period = m4a_timer_period(hardware->io);
    const uint32_t longest = BLOCK_CELLS * (period >> shift ? 1U << shift : period);
    while (console->now < time) {
        const keyon_time origin = console->now >> shift << shift;
        const keyon_time tick = m4a_psg_next_tick(&hardware->psg, hardware->io, console->now);
        keyon_time end = tick < time ? tick : time;
        if (end - origin > longest)
            end = origin + longest;
        const struct block block = { origin, (uint32_t)(console->now - origin),
                                     (uint32_t)(end - origin), shift };
        run_block(core, &block, out);
        console->now = end;
        if (end == tick)
            m4a_psg_tick(&hardware->psg, hardware->io, tick);
    }
}

/* ---- Chunks ---- */

static void take_ahead(const gba_m4a *core, struct lane *lane, uint32_t frames)
{
    const float scale = FULL_SCALE_LEVEL << RIPPLE_BITS, most = 16;
    for (uint32_t done = 0; done < frames;) {
        const uint32_t at = (core->console.frames + done) % AHEAD_FRAMES;
        const uint32_t count =
            frames - done < AHEAD_FRAMES - at ? frames - done : AHEAD_FRAMES - at;
        for (unsigned side = 0; side < SIDES; side++) {
            float *ahead = lane->ahead[side] + at;
            uint32_t *sum = lane->band.ripples[side] + done;
            for (size_t i = 0; i < count; i++) {
                const float raised = ahead[i] > -most ? ahead[i] : -most;
                sum[i] += (uint32_t)(int32_t)((raised < most ? raised : most) * scale);
            }
            memset(ahead, 0, count * sizeof *ahead);
        }
        done += count;
    }
}

static void carry(uint32_t *values, uint32_t frames)
{
    memmove(values, values + frames, CARRIED_FRAMES * sizeof *values);
    memset(values + CARRIED_FRAMES, 0, frames * sizeof *values);
}

static void drain(gba_m4a *core, struct lane *lane, void *out, uint32_t frames)
{
    if (core->config.raw)
        return;
    if (core->hifi)
        take_ahead(core, lane, frames);
    core->kernels->drain(&lane->band, out, core->hifi, dc_shift(core->config.rate_hz), frames);
    carry(lane->band.ripples[RIGHT], frames);
    carry(lane->band.ripples[LEFT], frames);
    carry(lane->band.jumps, frames);
}

void m4a_finish_chunk(gba_m4a *core, void *out, uint32_t frames)
{
    drain(core, &core->mix, out, frames);
    for (uint32_t left = core->tapped; left; left &= left - 1) {
        struct stem *stem = core->stems[__builtin_ctz(left)];
        drain(core, &stem->lane, stem->out, frames);
        stem->sink.write(stem->sink.context, stem->out, frames);
    }
}

void m4a_clear_lane(const gba_m4a *core, struct lane *lane)
{
    memset(&lane->band, 0, sizeof lane->band);
    if (core->hifi)
        memset(lane->ahead, 0, sizeof lane->ahead);
}
