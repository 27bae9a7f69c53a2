/* Random traffic gives the model's audio, reads, RAM, interrupt times and events, however the core
 * is driven. An argument gives a larger number of seeds, and a second the first seed. */
#include <stdlib.h>
#include <string.h>

#include "model.h"
#include "scene.h"
#include "support/test.h"
#include "traffic.h"

static unsigned long seed_count = 24, first_seed;

struct expected {
    struct model model;
    keyon_frame audio[TRAFFIC_FRAMES];
    uint64_t edges[TRAFFIC_FRAMES]; /* at the end of each frame */
    int32_t polls[TRAFFIC_FRAMES];  /* likewise, or -1 where a queued write may have acted */
    uint16_t reads[MOST_ACCESSES];
    struct event_log events;
};

struct style {
    const char *name;
    uint32_t longest; /* render call */
    bool uneven, queues, baseline, listens, forecasts, moves, polls;
};

static const struct style styles[] = {
    { "whole runs", TRAFFIC_FRAMES },
    { "single frames", 1 },
    { "single frames with events", 1, .listens = true, .baseline = true },
    { "short runs, queued", 8, .uneven = true, .queues = true, .listens = true },
    { "single frames, polled", 1, .polls = true },
    { "short runs, queued and polled", 4, .uneven = true, .queues = true, .listens = true,
      .polls = true },
    { "uneven runs with events", 1500, .uneven = true, .listens = true },
    { "queued, with events", TRAFFIC_FRAMES, .queues = true, .listens = true },
    { "queued, baseline", TRAFFIC_FRAMES, .queues = true, .baseline = true },
    { "up to each interrupt", TRAFFIC_FRAMES, .forecasts = true },
    { "moved to new chips", 900, .uneven = true, .queues = true, .listens = true, .moves = true },
};

struct player {
    const struct style *style;
    const struct traffic *traffic;
    const struct expected *expected;
    keyon_spu *spu;
    uint64_t first_seed, seed;
    uint32_t frame;
    struct event_log events;
    struct recording stem;
};

#define REQUIRE(player, condition)                                                                 \
    if (!(condition))                                                                              \
    fail_msg("seed %u, %s, frame %u: %s", (unsigned)(player)->first_seed, (player)->style->name,   \
             (unsigned)(player)->frame, #condition)

/* The offset of a register that changes by itself: a voice's ENVX, LOOP or volume, or ENDX. */
static unsigned polled_after(size_t frame)
{
    const unsigned voice = frame % 25, turn = frame / 25 % 4;
    if (voice == KEYON_SPU_VOICES || frame % 7 == 0)
        return 0x19c + turn % 2 * 2;
    return turn < 2 ? 16 * voice + 0xc + 2 * turn : 0x200 + 4 * voice + turn % 2 * 2;
}

static struct expected *run_model(const struct traffic *traffic, bool mednafen)
{
    struct expected *expected = calloc(1, sizeof *expected);
    struct model *model = &expected->model;
    model->mednafen = mednafen;
    model->listener = log_events(&expected->events);
    memcpy(model->ram, traffic->ram, sizeof traffic->ram);
    for (size_t frame = 0, i = 0; frame < TRAFFIC_FRAMES; frame++) {
        for (; i < traffic->count && traffic->accesses[i].frame == frame; i++) {
            const struct access *access = &traffic->accesses[i];
            if (access->is_read)
                expected->reads[i] = model_read(model, access->offset);
            else
                model_write(model, access->offset, access->value);
        }
        expected->audio[frame] = model_frame(model, traffic->cd[frame]);
        expected->edges[frame] = model->edges;
        const bool is_accessed = i < traffic->count && traffic->accesses[i].frame == frame + 1;
        expected->polls[frame] = is_accessed ? -1 : model_read(model, polled_after(frame));
    }
    return expected;
}

static keyon_spu *create_chip(struct player *player)
{
    const bool mednafen = player->expected->model.mednafen;
    keyon_spu *spu = keyon_spu_create(&(keyon_spu_options){
        mednafen ? KEYON_SPU_MEDNAFEN : KEYON_SPU_CONSOLE, player->style->baseline });
    keyon_spu_attach_stem(spu, player->first_seed % KEYON_SPU_STEMS, record_into(&player->stem));
    if (player->style->listens)
        keyon_spu_listen(spu, log_events(&player->events));
    return spu;
}

static void move_to_new_chip(struct player *player)
{
    const keyon_bytes state = save_chip(player->spu);
    keyon_spu_destroy(player->spu);
    player->spu = create_chip(player);
    REQUIRE(player, keyon_spu_load(player->spu, state, NULL));
    free((void *)state.data);
}

static void play_until(struct player *player, uint32_t end)
{
    static keyon_frame audio[TRAFFIC_FRAMES];
    const struct style *style = player->style;
    const struct expected *expected = player->expected;
    while (player->frame < end) {
        if (style->moves && random_below(&player->seed, 64) == 0)
            move_to_new_chip(player);
        uint64_t count = style->longest;
        if (style->uneven)
            count = 1 + random_below(&player->seed, style->longest);
        if (style->forecasts)
            count = keyon_spu_frames_due(player->spu, keyon_spu_next_irq(player->spu));
        const uint32_t first = player->frame;
        count = count < end - first ? count : end - first;
        REQUIRE(player, count > 0);
        if (style->forecasts && count > 1)
            REQUIRE(player, expected->edges[first + count - 2] == keyon_spu_irq_edges(player->spu));
        keyon_spu_render(player->spu, player->traffic->cd + first, audio + first, count);
        for (; player->frame < first + count; player->frame++)
            REQUIRE(player, memcmp(audio + player->frame, expected->audio + player->frame, 4) == 0);
        REQUIRE(player, keyon_spu_irq_edges(player->spu) == expected->edges[player->frame - 1]);
        if (style->polls && expected->polls[player->frame - 1] >= 0) {
            const struct access poll = { .offset = polled_after(player->frame - 1),
                                         .is_read = true };
            REQUIRE(player, make_access(player->spu, &poll) == expected->polls[player->frame - 1]);
        }
    }
}

static void compare_hidden_state(struct player *player)
{
    static uint8_t ram[KEYON_SPU_RAM_BYTES];
    const struct model *model = &player->expected->model;
    keyon_spu_peek(player->spu, 0, ram, sizeof ram);
    REQUIRE(player, memcmp(ram, model->ram, sizeof ram) == 0);
    const keyon_spu_view chip = keyon_spu_view_chip(player->spu);
    REQUIRE(player, chip.noise == model->lfsr && chip.reverb_cursor == 2 * model->rcur);
    for (unsigned i = 0; i < KEYON_SPU_VOICES; i++) {
        const keyon_spu_voice_view got = keyon_spu_view_voice(player->spu, i);
        const struct model_voice *want = &model->voices[i];
        REQUIRE(player, got.envelope == want->env && got.envelope_divider == want->div);
        REQUIRE(player, got.address == 2 * want->addr && got.loop == 2 * want->loop);
        REQUIRE(player, got.fraction == want->frac && got.queued == want->queued);
        REQUIRE(player, got.history[0] == want->h1 && got.history[1] == want->h2);
        REQUIRE(player, got.phase == want->phase && got.sounding == want->sounding);
        REQUIRE(player, got.volume[0] == want->volume[0].cur);
        REQUIRE(player, got.sweep_divider[1] == want->volume[1].div);
    }
}

/* Returns the state at the end. */
static keyon_bytes play(struct player *player)
{
    const struct traffic *traffic = player->traffic;
    player->spu = create_chip(player);
    keyon_spu_poke(player->spu, 0, traffic->ram, sizeof traffic->ram);
    for (size_t i = 0; i < traffic->count; i++) {
        const struct access *access = &traffic->accesses[i];
        if (player->style->queues && queue_access(player->spu, access))
            continue;
        play_until(player, access->frame);
        REQUIRE(player, make_access(player->spu, access) == player->expected->reads[i]);
    }
    play_until(player, TRAFFIC_FRAMES);
    compare_hidden_state(player);
    if (player->style->listens)
        REQUIRE(player, !memcmp(&player->events, &player->expected->events, sizeof player->events));
    const keyon_bytes state = save_chip(player->spu);
    keyon_spu_destroy(player->spu);
    return state;
}

static void every_style_equals_the_model(void **unused)
{
    (void)unused;
    static keyon_frame stems[2][TRAFFIC_FRAMES];
    uint64_t edges = 0, events = 0;
    for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
        struct traffic *traffic = make_traffic(seed);
        struct expected *expected = run_model(traffic, seed % 3 == 0);
        keyon_bytes first = { 0 };
        for (size_t i = 0; i < KEYON_COUNT(styles); i++) {
            struct player player = { &styles[i], traffic, expected, NULL, seed, seed };
            player.stem = (struct recording){ (uint8_t *)stems[i > 0], sizeof(keyon_frame) };
            const keyon_bytes state = play(&player);
            REQUIRE(&player, memcmp(stems[0], stems[i > 0], sizeof stems[0]) == 0);
            first = i == 0 ? state : first;
            REQUIRE(&player,
                    state.size == first.size && !memcmp(state.data, first.data, state.size));
            if (i > 0)
                free((void *)state.data);
        }
        edges += expected->model.edges;
        events += expected->events.count;
        free((void *)first.data);
        free(expected);
        free(traffic);
    }
    assert_true(edges > seed_count && events > 100 * seed_count);
}

int main(int count, char **arguments)
{
    seed_count = count > 1 ? strtoul(arguments[1], NULL, 10) : seed_count;
    first_seed = count > 2 ? strtoul(arguments[2], NULL, 10) : 0;
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_style_equals_the_model) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
