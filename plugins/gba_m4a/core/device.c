/* The core's life, its clock, and its observers. */
#include <stdlib.h>

#include "hifi.h"
#include "support/clamp.h"

/* Expects zeroed memory. */
static void power_on(struct console *console)
{
    console->heard = true;
    console->variant = GBA_M4A_BIOS;
    store_le16(console->hardware.io + REG_SOUNDBIAS, BIAS_AT_REST);
    /* A note never resets a square's step, so a song may find it at any. Of the eight, this one
     * gives output closest to the recordings of mGBA. */
    console->hardware.psg.generators[SQUARE_1].phase = 1;
    console->hardware.psg.generators[SQUARE_2].phase = 1;
}

static bool check_config(const gba_m4a_config *config, keyon_error *error)
{
    const uint32_t rate_hz = config->rate_hz;
    if (rate_hz < GBA_M4A_MIN_RATE_HZ || rate_hz > GBA_M4A_MAX_RATE_HZ)
        return keyon_fail(error, "the rate must be from %d to %d Hz", GBA_M4A_MIN_RATE_HZ,
                          GBA_M4A_MAX_RATE_HZ);
    if (config->raw && (rate_hz < 32768 || rate_hz & (rate_hz - 1)))
        return keyon_fail(error, "the output stage has no rate of %u Hz", (unsigned)rate_hz);
    if (config->raw && config->hifi)
        return keyon_fail(error, "the hi-fi mixer has no raw output");
    return true;
}

gba_m4a *gba_m4a_create(const gba_m4a_config *config, keyon_error *error)
{
    if (!check_config(config, error))
        return NULL;
    gba_m4a *core = calloc(1, sizeof *core);
    if (!core || (config->hifi && !(core->hifi = calloc(1, sizeof *core->hifi)))) {
        free(core);
        keyon_fail(error, "out of memory");
        return NULL;
    }
    core->config = *config;
    core->kernels = KERNEL_PICK(m4a_kernels, config->baseline_kernels);
    power_on(&core->console);
    return core;
}

void gba_m4a_destroy(gba_m4a *core)
{
    if (!core)
        return;
    for (unsigned stem = 0; stem < GBA_M4A_STEMS; stem++)
        free(core->stems[stem]);
    free(core->hifi);
    free(core);
}

void m4a_clear_stems(gba_m4a *core)
{
    for (unsigned stem = 0; stem < GBA_M4A_STEMS; stem++) {
        if (core->stems[stem])
            memset(core->stems[stem], 0, offsetof(struct stem, sink));
    }
}

static void clear_filters(gba_m4a *core)
{
    m4a_clear_lane(core, &core->mix);
    m4a_hifi_clear_echo(core);
}

void gba_m4a_reset(gba_m4a *core)
{
    core->image = (gba_m4a_image){ 0 };
    core->image_sum = core->flaw_count = 0;
    memset(&core->console, 0, sizeof core->console);
    power_on(&core->console);
    clear_filters(core);
    m4a_clear_stems(core);
}

void m4a_warn(const gba_m4a *core, const char *format, ...)
{
    if (!core->config.warn)
        return;
    char text[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    core->config.warn(core->config.context, text);
}

void m4a_flaw(gba_m4a *core, struct song_name song, const char *what, uint32_t address)
{
    unsigned alike = 0;
    for (unsigned i = 0; i < core->flaw_count; i++) {
        if (core->flaws[i].what == what &&
            (core->flaws[i].address == address || ++alike == MAX_ALIKE_FLAWS))
            return;
    }
    if (core->flaw_count == MAX_FLAWS)
        return;
    core->flaws[core->flaw_count++] = (struct flaw){ what, address };
    if (song.header == 0)
        m4a_warn(core, "%s, at 0x%08X", what, (unsigned)address);
    else if (song.number == NO_SONG)
        m4a_warn(core, "the song at 0x%08X: %s, at 0x%08X", (unsigned)song.header, what,
                 (unsigned)address);
    else
        m4a_warn(core, "song %d: %s, at 0x%08X", (int)song.number, what, (unsigned)address);
}

/* ---- Time ---- */

static bool use_up(uint32_t *count)
{
    const bool had_one = *count > 0;
    *count -= had_one;
    return had_one;
}

static void make_calls(gba_m4a *core)
{
    struct console *console = &core->console;
    const bool misses_vsync = use_up(&console->faults.missed_vsyncs);
    const bool misses_main = use_up(&console->faults.missed_mains);
    use_up(&console->faults.late_frames);
    /* A vertical blank that has passed meanwhile is lost. */
    console->next_vblank = (console->now / GBA_M4A_FRAME_CYCLES + 1) * GBA_M4A_FRAME_CYCLES;
    if (!m4a_find_area(core))
        return;
    if (!misses_vsync)
        m4a_vsync(core, &(gba_m4a_cpu){ 0 });
    if (!misses_main)
        m4a_main(core);
}

static void run(gba_m4a *core, keyon_time time, void *out)
{
    const struct console *console = &core->console;
    while (!core->config.manual && console->now < time) {
        const gba_m4a_faults *faults = &console->faults;
        const keyon_time due =
            console->next_vblank + (faults->late_frames ? faults->late_cycles : 0);
        if (due >= time)
            break;
        m4a_run_hardware(core, due, out);
        make_calls(core);
    }
    m4a_run_hardware(core, time, out);
}

static keyon_time end_of_frames(uint64_t frames, uint32_t rate_hz)
{
    return frames / rate_hz * GBA_M4A_CLOCK_HZ +
           (frames % rate_hz * GBA_M4A_CLOCK_HZ + rate_hz - 1) / rate_hz;
}

static void render(gba_m4a *core, uint8_t *out, uint64_t frames)
{
    struct console *console = &core->console;
    const size_t frame_bytes = core->hifi ? sizeof(keyon_float_frame) : sizeof(keyon_frame);
    const bool heard = out || core->tapped;
    if (frames == 0)
        return;
    if (console->heard && !heard)
        clear_filters(core);
    console->heard = heard;
    while (frames > 0) {
        keyon_float_frame unwanted[CHUNK_FRAMES];
        void *chunk = out ? out : (void *)unwanted;
        const uint64_t count = heard && frames > CHUNK_FRAMES ? CHUNK_FRAMES : frames;
        run(core, end_of_frames(console->frames + count, core->config.rate_hz), chunk);
        if (heard)
            m4a_finish_chunk(core, chunk, (uint32_t)count);
        if (out)
            out += count * frame_bytes;
        console->frames += count;
        frames -= count;
    }
}

void gba_m4a_render(gba_m4a *core, void *out, uint32_t frames)
{
    render(core, out, frames);
}

void gba_m4a_advance(gba_m4a *core, keyon_time time)
{
    if (time <= core->console.now)
        return;
    render(core, NULL, frames_ended_by(time, core->config.rate_hz) - core->console.frames);
    run(core, time, NULL);
}

keyon_time gba_m4a_now(const gba_m4a *core)
{
    return core->console.now;
}

gba_m4a_faults *gba_m4a_coming_faults(gba_m4a *core)
{
    return &core->console.faults;
}

/* ---- Observers ---- */

void gba_m4a_listen(gba_m4a *core, keyon_listener listener)
{
    core->listener = listener;
}

void gba_m4a_tap_mixer(gba_m4a *core, keyon_sink sink)
{
    core->mixer_tap = sink;
}

bool gba_m4a_tap_stem(gba_m4a *core, uint32_t stem, keyon_sink sink)
{
    if (stem >= GBA_M4A_STEMS)
        return false;
    if (!sink.write) {
        free(core->stems[stem]);
        core->stems[stem] = NULL;
        core->tapped &= ~(1U << stem);
        return true;
    }
    if (!core->stems[stem] && !(core->stems[stem] = calloc(1, sizeof(struct stem))))
        return false;
    core->stems[stem]->sink = sink;
    core->tapped |= 1U << stem;
    return true;
}

void gba_m4a_mute(gba_m4a *core, uint32_t stems)
{
    core->muted = stems;
}

/* A PSG channel's volume is already in its envelope, which reaches 15. */
static int64_t voice_level(const struct channel *channel, bool psg)
{
    if (!(channel->status & ACTIVE) || channel->status & START)
        return 0;
    const int32_t gain = channel->gain[channel->gain[LEFT] > channel->gain[RIGHT] ? LEFT : RIGHT];
    return psg ? clamp(channel->level, 0, 15) * 1024 : gain * 128;
}

int64_t gba_m4a_probe_voice(gba_m4a *core, uint32_t voice, gba_m4a_voice_probe probe)
{
    const bool psg = is_psg(voice);
    if (voice >= GBA_M4A_VOICES || !m4a_find_area(core) || (psg && !core->psg_channels))
        return 0;
    const struct channel *channel = channel_of(core, voice);
    const int64_t values[] = {
        [GBA_M4A_VOICE_ACTIVE] = (channel->status & ACTIVE) != 0,
        [GBA_M4A_VOICE_STATUS] = channel->status,
        [GBA_M4A_VOICE_TYPE] = channel->type,
        [GBA_M4A_VOICE_KEY] = channel->score_key,
        [GBA_M4A_VOICE_PRIORITY] = channel->priority,
        [GBA_M4A_VOICE_ENVELOPE] = channel->level,
        [GBA_M4A_VOICE_LEFT] = channel->volume[LEFT],
        [GBA_M4A_VOICE_RIGHT] = channel->volume[RIGHT],
        [GBA_M4A_VOICE_LEVEL] = voice_level(channel, psg),
        [GBA_M4A_VOICE_FREQUENCY] = channel->frequency,
        [GBA_M4A_VOICE_ADDRESS] = channel->pointer,
        [GBA_M4A_VOICE_STEM] = core->console.notes[voice].stem,
    };
    return (size_t)probe < KEYON_COUNT(values) ? values[probe] : 0;
}

int64_t gba_m4a_probe_driver(gba_m4a *core, gba_m4a_driver_probe probe)
{
    static const struct sound_area none;
    const struct sound_area *area = m4a_find_area(core) ? core->area : &none;
    const struct fifo *fifos = core->console.hardware.fifos;
    const int64_t values[] = {
        [GBA_M4A_PROBE_IDENT] = area->ident,
        [GBA_M4A_PROBE_DMA_COUNTER] = area->dma_counter,
        [GBA_M4A_PROBE_DMA_PERIOD] = area->dma_period,
        [GBA_M4A_PROBE_FRAME_SAMPLES] = area->frame_samples,
        [GBA_M4A_PROBE_REVERB] = area->reverb,
        [GBA_M4A_PROBE_DMA1_SOURCE] = fifos[0].dma_source,
        [GBA_M4A_PROBE_DMA2_SOURCE] = fifos[1].dma_source,
        [GBA_M4A_PROBE_FIFO_A_BYTES] = fifos[0].fill,
        [GBA_M4A_PROBE_FIFO_B_BYTES] = fifos[1].fill,
    };
    return (size_t)probe < KEYON_COUNT(values) ? values[probe] : 0;
}
