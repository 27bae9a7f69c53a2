/* Save states. The guest's RAM needs no checks, since the driver trusts none of it. */
#include <math.h>
#include <stdlib.h>

#include "hifi.h"
#include "support/state.h"

/* A state holds no image, only enough to tell one from another. */
struct identity {
    uint32_t rate_hz, image_address, image_size, image_sum;
    uint8_t mixer;
};

static struct identity identity_of(gba_m4a *core)
{
    const keyon_bytes image = core->image.bytes;
    if (core->image_sum == 0)
        core->image_sum = state_sum(image.data, image.size);
    return (struct identity){ core->config.rate_hz, image.size ? core->image.address : 0,
                              (uint32_t)image.size, core->image_sum,
                              (uint8_t)(core->config.raw | core->config.hifi << 1) };
}

static void walk_identity(struct state *s, struct identity own)
{
    struct identity saved = own;
    STATE_FIELD(s, saved.rate_hz);
    STATE_FIELD(s, saved.mixer);
    STATE_FIELD(s, saved.image_address);
    STATE_FIELD(s, saved.image_size);
    STATE_FIELD(s, saved.image_sum);
    if (s->failed)
        return;
    if (saved.rate_hz != own.rate_hz || saved.mixer != own.mixer)
        s->failed = !keyon_fail(s->error, "the state was saved with another rate or mixer");
    else if (saved.image_address != own.image_address || saved.image_size != own.image_size ||
             saved.image_sum != own.image_sum)
        s->failed = !keyon_fail(
            s->error, "the state needs the image that it was saved with; load that first");
}

static void walk_time(struct state *s, struct console *console, uint32_t rate_hz)
{
    STATE_FIELD(s, console->now);
    STATE_FIELD(s, console->next_vblank);
    state_bool(s, &console->heard);
    STATE_FIELD(s, console->faults.late_frames);
    STATE_FIELD(s, console->faults.late_cycles);
    STATE_FIELD(s, console->faults.missed_vsyncs);
    STATE_FIELD(s, console->faults.missed_mains);
    state_require(
        s, console->now >> 62 == 0 && console->next_vblank <= console->now + GBA_M4A_FRAME_CYCLES,
        "time");
    console->frames = frames_ended_by(console->now, rate_hz);
}

/* Leaves out pages of zeros, which are most of RAM. A load starts from zeroed memory. */
static void walk_pages(struct state *s, void *memory, size_t size)
{
    static const uint8_t zeros[256];
    for (uint8_t *page = memory; size > 0; page += sizeof zeros, size -= sizeof zeros) {
        bool in_use = memcmp(page, zeros, sizeof zeros) != 0;
        state_bool(s, &in_use);
        if (in_use)
            state_bytes(s, page, sizeof zeros);
    }
}

static void walk_driver(struct state *s, struct console *console)
{
    walk_pages(s, console->ewram, sizeof console->ewram);
    walk_pages(s, console->iwram, sizeof console->iwram);
    STATE_FIELD(s, console->variant);
    STATE_FIELD(s, console->song_table);
    STATE_FIELD(s, console->song_count);
    STATE_FIELD(s, console->player_count);
    STATE_FIELD(s, console->last_started);
    STATE_ARRAY(s, console->players);
    STATE_ARRAY(s, console->song_numbers);
    state_require(s, console->variant >= GBA_M4A_SDK && console->variant <= GBA_M4A_BIOS,
                  "variant");
    state_require(s, console->song_count <= GBA_M4A_MAX_SONGS, "number of songs");
    state_require(s, console->player_count <= GBA_M4A_MAX_PLAYERS, "number of players");
    for (unsigned voice = 0; voice < GBA_M4A_VOICES; voice++) {
        struct note *note = &console->notes[voice];
        STATE_FIELD(s, note->song.number);
        STATE_FIELD(s, note->song.header);
        STATE_FIELD(s, note->stem);
        state_require(s, note->stem < GBA_M4A_MAX_TRACKS, "stem");
    }
}

static void walk_psg(struct state *s, struct psg *psg)
{
    for (unsigned channel = 0; channel < PSG_CHANNELS; channel++) {
        struct generator *generator = &psg->generators[channel];
        state_bool(s, &generator->on);
        STATE_FIELD(s, generator->volume);
        STATE_FIELD(s, generator->envelope_wait);
        STATE_FIELD(s, generator->length);
        STATE_FIELD(s, generator->phase);
        STATE_FIELD(s, generator->wait_cycles);
        state_require(s, generator->volume <= 15 && generator->wait_cycles <= GBA_M4A_CLOCK_HZ,
                      "PSG channel");
    }
    STATE_ARRAY(s, psg->wave);
    STATE_FIELD(s, psg->sweep_frequency);
    STATE_FIELD(s, psg->square_frequency);
    STATE_FIELD(s, psg->sweep_wait);
    state_require(s, psg->sweep_frequency < 2048 && psg->square_frequency < 2048, "frequency");
}

static void walk_hardware(struct state *s, struct hardware *hardware)
{
    STATE_ARRAY(s, hardware->io);
    walk_psg(s, &hardware->psg);
    for (unsigned side = 0; side < SIDES; side++) {
        struct fifo *fifo = &hardware->fifos[side];
        STATE_ARRAY(s, fifo->queue.samples);
        STATE_FIELD(s, fifo->fill);
        STATE_FIELD(s, fifo->dma_source);
        state_require(s, fifo->fill <= FIFO_BYTES, "FIFO");
    }
    STATE_FIELD(s, hardware->timer_wait_cycles);
    state_require(s,
                  hardware->timer_wait_cycles >= -TIMER_LEAD_CYCLES &&
                      hardware->timer_wait_cycles < 1 << 27,
                  "timer");
}

/* Between chunks, a band holds only what it carries over. */
static void walk_band(struct state *s, struct band *band)
{
    for (unsigned side = 0; side < SIDES; side++) {
        state_bytes(s, band->ripples[side], CARRIED_FRAMES * sizeof(uint32_t));
        STATE_FIELD(s, band->dc[side]);
        state_require(s, band->dc[side] > -(1LL << 48) && band->dc[side] < 1LL << 48, "DC level");
    }
    state_bytes(s, band->jumps, CARRIED_FRAMES * sizeof(uint32_t));
    STATE_FIELD(s, band->drained);
    STATE_FIELD(s, band->stepped);
}

static void check_floats(struct state *s, const float *values, size_t count)
{
    for (size_t i = 0; s->loading && i < count; i++)
        state_require(s, fabsf(values[i]) < 1e9F, "sample");
}

static void walk_hifi(struct state *s, gba_m4a *core)
{
    struct hifi_state *hifi = &core->hifi->saved;
    struct lane *lane = &core->mix;
    walk_pages(s, core->hifi->echo, echo_frames(core) * sizeof(float));
    check_floats(s, core->hifi->echo, echo_frames(core));
    for (unsigned side = 0; side < SIDES; side++) {
        walk_pages(s, lane->ahead[side], sizeof lane->ahead[side]);
        check_floats(s, lane->ahead[side], AHEAD_FRAMES);
    }
    for (unsigned voice = 0; voice < GBA_M4A_SAMPLE_VOICES; voice++) {
        STATE_ARRAY(s, hifi->gains[voice]);
        check_floats(s, hifi->gains[voice], SIDES);
        state_bool(s, &hifi->looped[voice]);
    }
}

static void walk(struct state *s, gba_m4a *core, struct identity identity)
{
    state_begin(s, "gba_m4a", 1);
    walk_identity(s, identity);
    walk_time(s, &core->console, identity.rate_hz);
    walk_driver(s, &core->console);
    walk_hardware(s, &core->console.hardware);
    walk_band(s, &core->mix.band);
    if (core->hifi)
        walk_hifi(s, core);
    state_end(s);
}

size_t gba_m4a_save(gba_m4a *core, uint8_t *out, size_t capacity)
{
    m4a_psg_settle_noise(&core->console.hardware.psg, core->console.hardware.io);
    struct state s = state_saver(out, capacity);
    walk(&s, core, identity_of(core));
    return s.at;
}

bool gba_m4a_load(gba_m4a *core, keyon_bytes state, keyon_error *error)
{
    gba_m4a *copy = gba_m4a_create(&core->config, error);
    if (!copy)
        return false;
    struct state s = state_loader(state, error);
    walk(&s, copy, identity_of(core));
    const bool accepted = state_finish(&s);
    if (accepted) {
        core->console = copy->console;
        core->mix = copy->mix;
        if (core->hifi) {
            core->hifi->saved = copy->hifi->saved;
            memcpy(core->hifi->echo, copy->hifi->echo, echo_frames(core) * sizeof(float));
        }
        m4a_clear_stems(core);
    }
    gba_m4a_destroy(copy);
    return accepted;
}
