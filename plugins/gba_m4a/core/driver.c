/* The driver as a whole: its set-up, its two calls a frame, and the BIOS's way into them. */
#include "hifi.h"
#include "sequencer.h"

enum {
    DMA_SOUND = 0xB600, /* on a FIFO's request, repeating, in words */
    DMA_PAUSED = 0x0400,
    STEREO = 0x210E,
    HALF_TO_BOTH_SIDES = 0x3302,
    RESET_FIFOS = 0x8800,
    DEFAULT_RATE_INDEX = 4,
    /* Measured on a console: 82, and 106 for the first call after a change of mode. That call
     * restarts DMA, so the higher cost is taken to be the restart's. */
    VSYNC_CYCLES = 82,
    RESTART_CYCLES = 106,
    /* What start-up leaves in the FIFOs depends on the game. With this much, the latency and
     * the slack of a late VSync are close to those of the original code under mGBA. */
    START_UP_FILL = 18,
};

#define DMA_FLUSH 0x84400004U

bool m4a_find_area(gba_m4a *core)
{
    core->area_address = load_le32(gba_m4a_ram(core, GBA_M4A_AREA_POINTER, 4));
    core->area = m4a_structure(core, core->area_address, sizeof *core->area);
    if (!core->area)
        return false;
    core->psg_address = core->area->psg_channels;
    core->psg_channels =
        m4a_structure(core, core->psg_address, PSG_CHANNELS * sizeof(struct channel));
    return true;
}

/* ---- DMA and the timer ---- */

static unsigned ring_count(const gba_m4a *core)
{
    return is_variant(core, GBA_M4A_MONO) ? 1 : SIDES;
}

static void control_dma(gba_m4a *core, uint16_t value)
{
    for (unsigned side = 0; side < ring_count(core); side++)
        write_io(core, REG_DMA1_CONTROL + DMA_STRIDE * side, value, 2);
}

static void stop_dma(gba_m4a *core)
{
    if (is_variant(core, GBA_M4A_BIOS)) {
        control_dma(core, 0);
        return;
    }
    /* The library first ends the repeat. Under mGBA that neither drops nor repeats a sample. */
    for (unsigned side = 0; side < ring_count(core); side++) {
        const unsigned dma = DMA_STRIDE * side;
        if (load_le16(core->console.hardware.io + REG_DMA1_CONTROL + dma) & DMA_REPEAT)
            write_io(core, REG_DMA1_COUNT + dma, DMA_FLUSH, 4);
    }
    control_dma(core, DMA_PAUSED);
}

/* The driver waits for scanline 159, the last before vertical blank. A call that comes after its
 * start counts as having been made in time. */
static void start_timer(gba_m4a *core, gba_m4a_cpu *cpu)
{
    const uint32_t samples = core->area->frame_samples;
    const int32_t into_frame = (int32_t)(core->console.now % GBA_M4A_FRAME_CYCLES);
    const int32_t wait =
        (GBA_M4A_FRAME_CYCLES - into_frame) % GBA_M4A_FRAME_CYCLES - TIMER_LEAD_CYCLES;
    write_io(core, REG_TIMER_CONTROL, 0, 2);
    write_io(core, REG_TIMER_RELOAD, (uint16_t) - (samples ? GBA_M4A_FRAME_CYCLES / samples : 0),
             2);
    write_io(core, REG_TIMER_CONTROL, TIMER_ENABLE, 2);
    core->console.hardware.timer_wait_cycles += wait;
    cpu->cycles = wait > 0 ? (uint32_t)wait : 0;
}

static bool is_idle_or_busy(const struct sound_area *area)
{
    return area->ident == IDENT_IDLE || area->ident == IDENT_BUSY;
}

static void clear_rings(gba_m4a *core)
{
    memset(core->area->rings, 0, sizeof core->area->rings);
    for (unsigned stem = 0; stem < GBA_M4A_STEMS; stem++) {
        if (core->stems[stem])
            memset(core->stems[stem]->rings, 0, sizeof core->stems[stem]->rings);
    }
    m4a_hifi_clear_echo(core);
}

static void vsync_off(gba_m4a *core)
{
    if (!is_idle_or_busy(core->area))
        return;
    if (is_variant(core, GBA_M4A_BIOS))
        core->area->dma_counter = 0;
    else
        core->area->ident += IDENT_OFF_STEP;
    if (is_variant(core, GBA_M4A_MONO))
        write_io(core, REG_TIMER_CONTROL, 0, 2);
    stop_dma(core);
    clear_rings(core);
}

static void vsync_on(gba_m4a *core, gba_m4a_cpu *cpu)
{
    if (!is_variant(core, GBA_M4A_BIOS)) {
        if (core->area->ident == IDENT_IDLE)
            return;
        core->area->dma_counter = 0;
        core->area->ident -= IDENT_OFF_STEP;
    }
    control_dma(core, DMA_SOUND);
    if (is_variant(core, GBA_M4A_MONO))
        start_timer(core, cpu);
}

/* ---- Set-up ---- */

static void set_rate(gba_m4a *core, unsigned index, gba_m4a_cpu *cpu)
{
    static const uint16_t frame_samples[RATE_INDICES] = { 96,  132, 176, 224, 264, 304,
                                                          352, 448, 528, 608, 672, 704 };
    struct sound_area *area = core->area;
    const uint32_t samples = frame_samples[index - 1], rate_hz = (597275 * samples + 5000) / 10000;
    area->rate_index = (uint8_t)index;
    area->frame_samples = samples;
    area->dma_period = (uint8_t)(RING_BYTES / samples);
    area->rate_hz = rate_hz;
    area->div_freq = (GBA_M4A_CLOCK_HZ / rate_hz + 1) >> 1;
    start_timer(core, cpu);
}

static void set_resolution(gba_m4a *core, unsigned resolution)
{
    const unsigned kept = core->console.hardware.io[REG_RESOLUTION] & 0x3F;
    write_io(core, REG_RESOLUTION, kept | (resolution & 3) << 6, 1);
}

uint32_t gba_m4a_native_rate_hz(uint32_t mode)
{
    const unsigned resolution = mode_fields(mode).resolution;
    return 32768U << (resolution ? resolution & 3 : 1);
}

static void free_channels(gba_m4a *core, struct channel *channels, unsigned first, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (channels[i].status & ACTIVE)
            emit_voice(core, GBA_M4A_EVENT_END, first + i);
        channels[i].status = 0;
    }
}

static unsigned at_most(gba_m4a *core, unsigned value, unsigned most, const char *what,
                        uint32_t word)
{
    if (value <= most)
        return value;
    m4a_warn(core, "mode word 0x%08X has %s of %u, so the SoundArea at 0x%08X gets %u",
             (unsigned)word, what, value, (unsigned)core->area_address, most);
    return most;
}

void m4a_set_mode(gba_m4a *core, uint32_t word, gba_m4a_cpu *cpu)
{
    struct sound_area *area = core->area;
    const struct mode mode = mode_fields(word);
    if (area->ident != IDENT_IDLE)
        return;
    if (mode.reverb)
        area->reverb = mode.reverb & 0x7F;
    if (mode.channels) {
        area->max_channels =
            (uint8_t)at_most(core, mode.channels, GBA_M4A_SAMPLE_VOICES, "a channel count", word);
        free_channels(core, area->channels, 0, GBA_M4A_SAMPLE_VOICES);
    }
    if (mode.volume)
        area->master_volume = (uint8_t)mode.volume;
    if (mode.resolution)
        set_resolution(core, mode.resolution);
    if (mode.rate_index) {
        vsync_off(core);
        set_rate(core, at_most(core, mode.rate_index, RATE_INDICES, "a rate index", word), cpu);
        vsync_on(core, cpu);
    }
}

static void init_psg(gba_m4a *core)
{
    core->area->psg_channels = BOOT_PSG_CHANNELS;
    struct channel *channels =
        m4a_structure(core, BOOT_PSG_CHANNELS, PSG_CHANNELS * sizeof *channels);
    write_io(core, REG_PSG_VOLUME, 0, 2);
    for (unsigned i = 0; i < PSG_CHANNELS; i++) {
        channels[i] =
            (struct channel){ .type = (uint8_t)(i + 1), .pan_mask = (uint8_t)(0x11 << i) };
        m4a_silence_psg(core, i);
    }
    write_io(core, REG_PSG_VOLUME, 0x77, 1);
}

static bool init(gba_m4a *core, uint32_t address, gba_m4a_cpu *cpu)
{
    enum { MONO_ROUTES = 0x0B0E };
    struct sound_area *area = m4a_structure(core, address, sizeof *area);
    if (!area)
        return false;
    stop_dma(core);
    write_io(core, REG_SOUNDCNT_X, 0x8F, 2);
    write_io(core, REG_SOUNDCNT_H,
             is_variant(core, GBA_M4A_MONO) ? MONO_ROUTES : STEREO | RESET_FIFOS, 2);
    set_resolution(core, 1);
    for (unsigned side = 0; side < ring_count(core); side++) {
        const uint32_t ring =
            address + (uint32_t)offsetof(struct sound_area, rings) + side * RING_BYTES;
        write_io(core, REG_DMA1_SOURCE + DMA_STRIDE * side, ring, 4);
        write_io(core, REG_DMA1_TARGET + DMA_STRIDE * side, GBA_M4A_IO + REG_FIFO_A + 4 * side, 4);
        core->console.hardware.fifos[side] = (struct fifo){ .fill = START_UP_FILL };
    }
    store_le32(gba_m4a_ram(core, GBA_M4A_AREA_POINTER, 4), address);
    memset(area, 0, sizeof *area);
    core->area = area;
    core->area_address = address;
    core->console.player_count = 0;
    area->max_channels = 8;
    area->master_volume = 15;
    control_dma(core, DMA_SOUND);
    set_rate(core, DEFAULT_RATE_INDEX, cpu);
    if (!is_variant(core, GBA_M4A_BIOS))
        init_psg(core);
    area->ident = IDENT_IDLE;
    return true;
}

bool gba_m4a_boot(gba_m4a *core, gba_m4a_image image, const gba_m4a_layout *layout,
                  keyon_error *error)
{
    if (!m4a_check_image(image, error) || !m4a_check_layout(layout, error))
        return false;
    core->image = image;
    core->image_sum = 0;
    core->console.variant = (uint8_t)(layout->variant ? layout->variant : GBA_M4A_SDK);
    core->console.song_table = layout->song_table;
    core->console.song_count = layout->song_count;

    gba_m4a_cpu cpu;
    init(core, GBA_M4A_BOOT_AREA, &cpu);
    m4a_set_mode(core, layout->mode, &cpu);
    memset(gba_m4a_ram(core, BOOT_MEMACC, MEMACC_BYTES), 0, MEMACC_BYTES);
    for (uint32_t i = 0; i < layout->player_count; i++) {
        /* The tracks keep the order that they have in the game's RAM. */
        const gba_m4a_player *entry = &layout->players[i];
        uint32_t tracks = BOOT_TRACKS;
        for (uint32_t j = 0; j < layout->player_count; j++) {
            const gba_m4a_player *other = &layout->players[j];
            if (other->rank < entry->rank || (other->rank == entry->rank && j < i))
                tracks += other->tracks * (uint32_t)sizeof(struct track);
        }
        const uint32_t address = BOOT_PLAYERS + i * (uint32_t)sizeof(struct player);
        m4a_open_player(core, address, tracks, entry->tracks)->guard = entry->guard;
    }
    return true;
}

void gba_m4a_set_stereo(gba_m4a *core, bool stereo)
{
    if (!m4a_find_area(core))
        return;
    write_io(core, REG_SOUNDCNT_H, stereo ? STEREO : HALF_TO_BOTH_SIDES, 2);
    core->area->options = (uint8_t)((core->area->options & ~OPTION_MONO) | !stereo);
}

/* ---- The frame ---- */

void m4a_vsync(gba_m4a *core, gba_m4a_cpu *cpu)
{
    struct sound_area *area = core->area;
    cpu->cycles = VSYNC_CYCLES;
    cpu->r[0] = core->area_address;
    cpu->r[3] = area->ident;
    /* The BIOS loses a VSync that interrupts Main. The library does not. */
    if (is_variant(core, GBA_M4A_BIOS) ? area->ident != IDENT_IDLE : !is_idle_or_busy(area))
        return;
    const bool restarts = area->dma_counter <= 1;
    cpu->r[1] = area->dma_counter = restarts ? area->dma_period : area->dma_counter - 1;
    if (restarts) {
        stop_dma(core);
        control_dma(core, DMA_SOUND);
        cpu->cycles = RESTART_CYCLES;
        cpu->r[0] = 0;
        cpu->r[1] = DMA_SOUND;
        cpu->r[3] = GBA_M4A_IO + REG_DMA1_CONTROL + DMA_STRIDE;
    }
    emit(core, GBA_M4A_EVENT_VSYNC, -1, area->dma_counter, restarts, cpu->cycles, 0);
}

void m4a_main(gba_m4a *core)
{
    if (core->area->ident != IDENT_IDLE)
        return;
    for (unsigned number = 0; number < core->console.player_count; number++) {
        struct sequence sequence;
        if (m4a_find_sequence(core, number, &sequence))
            m4a_run_player(&sequence);
    }
    m4a_update_psg(core);
    m4a_mix(core);
}

static void clear_channels(gba_m4a *core)
{
    if (core->area->ident != IDENT_IDLE)
        return;
    free_channels(core, core->area->channels, 0, GBA_M4A_SAMPLE_VOICES);
    if (!core->psg_channels)
        return;
    for (unsigned i = 0; i < PSG_CHANNELS; i++)
        m4a_silence_psg(core, i);
    if (!is_variant(core, GBA_M4A_BIOS))
        free_channels(core, core->psg_channels, GBA_M4A_SAMPLE_VOICES, PSG_CHANNELS);
}

/* ---- BIOS calls ---- */

/* It moves in steps of 2 with a short delay, which is not modelled. */
static void move_bias(gba_m4a *core, bool up)
{
    const unsigned value = load_le16(core->console.hardware.io + REG_SOUNDBIAS);
    if (!up || (value & BIAS_BITS) < BIAS_AT_REST)
        write_io(core, REG_SOUNDBIAS, (value & ~(unsigned)BIAS_BITS) | (up ? BIAS_AT_REST : 0), 2);
}

static bool copy_jump_list(gba_m4a *core, uint32_t address)
{
    /* The BIOS's handlers of opcodes 0xB1 to 0xCE, then six of its helpers; all Thumb code. */
    enum { FINE = 0x2665 };
    static const uint32_t functions[] = {
        FINE,   0x26CF, 0x26EF, 0x2709, 0x271D, FINE,   FINE,   FINE,   FINE,
        0x274B, 0x2755, 0x2769, 0x277B, 0x27A9, 0x27BB, 0x27CF, 0x27E3, 0x27F5,
        0x2805, 0x280F, 0x281F, FINE,   FINE,   0x2837, FINE,   FINE,   FINE,
        0x284B, FINE,   0x2629, 0x170B, 0x23E7, 0x1535, 0x159D, 0x23C7, 0x23B1,
    };
    void *out = m4a_structure(core, address, sizeof functions);
    if (out)
        memcpy(out, functions, sizeof functions);
    return out != NULL;
}

static bool call_player(gba_m4a *core, gba_m4a_swi number, const gba_m4a_cpu *cpu,
                        keyon_error *error)
{
    uint32_t player = 0;
    while (player < core->console.player_count && core->console.players[player] != cpu->r[0])
        player++;
    struct sequence sequence;
    if (player == core->console.player_count)
        return keyon_fail(error, "no player is open at 0x%08X", (unsigned)cpu->r[0]);
    if (number == GBA_M4A_PLAYER_STOP)
        gba_m4a_steer(core, player, GBA_M4A_STOP, 0, 0);
    else if (number == GBA_M4A_PLAYER_CONTINUE)
        gba_m4a_steer(core, player, GBA_M4A_CONTINUE, 0, 0);
    else if (number == GBA_M4A_PLAYER_FADE_OUT)
        gba_m4a_steer(core, player, GBA_M4A_FADE_OUT, 0, cpu->r[1]);
    else if (m4a_find_sequence(core, player, &sequence))
        m4a_start_song(&sequence, (struct song_name){ NO_SONG, cpu->r[1] });
    return true;
}

static bool call_driver(gba_m4a *core, gba_m4a_swi number, gba_m4a_cpu *cpu, keyon_error *error)
{
    switch (number) {
    case GBA_M4A_DRIVER_MODE:
        m4a_set_mode(core, cpu->r[0], cpu);
        return true;
    case GBA_M4A_DRIVER_MAIN:
        m4a_main(core);
        return true;
    case GBA_M4A_DRIVER_VSYNC:
        m4a_vsync(core, cpu);
        return true;
    case GBA_M4A_CHANNEL_CLEAR:
        clear_channels(core);
        return true;
    case GBA_M4A_VSYNC_OFF:
        vsync_off(core);
        return true;
    case GBA_M4A_VSYNC_ON:
        vsync_on(core, cpu);
        return true;
    case GBA_M4A_PLAYER_OPEN:
        return cpu->r[2] == 0 || m4a_open_player(core, cpu->r[0], cpu->r[1], cpu->r[2]) ||
               keyon_fail(
                   error,
                   "a player and its tracks must be aligned and in RAM, and at most %d can be open",
                   GBA_M4A_MAX_PLAYERS);
    case GBA_M4A_PLAYER_START:
    case GBA_M4A_PLAYER_STOP:
    case GBA_M4A_PLAYER_CONTINUE:
    case GBA_M4A_PLAYER_FADE_OUT:
        return call_player(core, number, cpu, error);
    default:
        return keyon_fail(error, "SWI 0x%02X is not a sound call", (unsigned)number);
    }
}

bool gba_m4a_call(gba_m4a *core, gba_m4a_swi number, gba_m4a_cpu *cpu, keyon_error *error)
{
    const unsigned address = cpu->r[0];
    struct sample_header header;
    cpu->cycles = 0;
    switch (number) {
    case GBA_M4A_SOUND_BIAS:
        move_bias(core, cpu->r[0] != 0);
        return true;
    case GBA_M4A_DRIVER_INIT:
        return init(core, address, cpu) ||
               keyon_fail(error, "a SoundArea must be aligned and in RAM, not at 0x%08X", address);
    case GBA_M4A_MIDI_KEY_TO_FREQ:
        if (!read_memory(core, address, &header, sizeof header))
            return keyon_fail(error, "the sample at 0x%08X lies outside memory", address);
        cpu->r[0] = m4a_sample_frequency(header.pitch, cpu->r[1] & 0xFF, cpu->r[2] & 0xFF);
        return true;
    case GBA_M4A_GET_JUMP_LIST:
        return copy_jump_list(core, address) ||
               keyon_fail(error, "the list must be aligned and in RAM, not at 0x%08X", address);
    default:
        if (!m4a_find_area(core))
            return keyon_fail(error, "0x%08X points to no SoundArea; initialise the driver first",
                              GBA_M4A_AREA_POINTER);
        return call_driver(core, number, cpu, error);
    }
}
