/* Register traffic, transfers and damaged states, into both SPUs. The input is a mode byte, then
 * commands of four bytes. A modelled chip must agree with the model until it queues or loads. */
#include <math.h>
#include <stdlib.h>

#include "fuzz.h"
#include "keyon/psx_spu_hifi.h"
#include "model.h"
#include "scene.h"
#include "support/state.h"

enum { LONGEST_RUN = 1200, MOST_FRAMES = 2000, FIELD_BYTES = 4000 };

/* The mode byte's bits above the model and the kernels. The slow features each need two. */
enum { HIFI = 0x0c, MODELLED = 0x30, MAY_LOAD = 0xc0, LISTENS = 0x04 };

struct session {
    keyon_spu *spu;
    keyon_spu_hifi *hifi; /* or null */
    struct model model;
    bool modelled, may_load;
    size_t frames;
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void run(struct session *session, size_t frames, const keyon_frame *cd)
{
    static keyon_frame exact[LONGEST_RUN];
    static keyon_float_frame floats[LONGEST_RUN];
    if (session->frames + frames > MOST_FRAMES)
        return;
    session->frames += frames;
    if (session->hifi)
        keyon_spu_hifi_render(session->hifi, cd, floats, frames);
    else
        keyon_spu_render(session->spu, cd, exact, frames);
    for (size_t i = 0; i < frames && session->hifi; i++)
        require(isfinite(floats[i].left) && isfinite(floats[i].right));
    for (size_t i = 0; i < frames && session->modelled; i++) {
        const keyon_frame expected = model_frame(&session->model, cd ? cd[i] : (keyon_frame){ 0 });
        require(memcmp(&expected, &exact[i], sizeof expected) == 0);
    }
    require(!session->modelled || session->model.edges == keyon_spu_irq_edges(session->spu));
}

static void load_damaged(struct session *session, size_t at, uint16_t value)
{
    if (!session->may_load)
        return;
    session->may_load = false;
    const keyon_bytes state = save_chip(session->spu);
    uint8_t *bytes = (uint8_t *)state.data;
    store_le16(bytes + STATE_HEADER_BYTES + at % FIELD_BYTES, value);
    reseal(bytes);
    if (keyon_spu_load(session->spu, state, NULL))
        session->modelled = false;
    free(bytes);
}

static void obey(struct session *session, uint16_t command, uint16_t value)
{
    static keyon_frame cd[LONGEST_RUN] = { { INT16_MAX, INT16_MIN }, { -1, 1 }, { INT16_MIN, 9 } };
    const unsigned offset = command % 0x200 * 2;
    const uint32_t address = KEYON_SPU_BASE + offset;
    keyon_spu *spu = session->spu;
    switch (command >> 12) {
    case 8:
    case 9:
        run(session, value % (command & 0x1000 ? LONGEST_RUN : 8), command & 1 ? cd : NULL);
        break;
    case 10:
        for (unsigned i = 0; i < value % 64U; i++)
            run(session, 1, NULL);
        break;
    case 11: {
        const uint16_t got = keyon_spu_read(spu, address);
        require(got == model_read(&session->model, offset) || !session->modelled);
        break;
    }
    case 12:
        require(keyon_spu_next_irq(spu) > keyon_spu_time(spu));
        break;
    case 13:
        if (keyon_spu_write_at(spu, keyon_spu_time(spu) + 16U * value, address, value))
            session->modelled = false;
        break;
    case 14:
        load_damaged(session, command % 0x1000, value);
        break;
    default:
        keyon_spu_write(spu, address, value);
        model_write(&session->model, offset, value);
    }
}

static void ignore_event(void *context, const keyon_event *event)
{
    (void)context;
    require(event->unit >= 0 && event->unit < KEYON_SPU_VOICES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Making a chip takes longer than most inputs do, so each kind is kept. */
    static keyon_spu *chips[4];
    static keyon_spu_hifi *floating[4];
    static struct session session;
    if (size == 0)
        return 0;
    const unsigned kind = data[0] % 4;
    const keyon_spu_options options = { kind % 2 ? KEYON_SPU_MEDNAFEN : KEYON_SPU_CONSOLE,
                                        kind / 2 };
    if (!chips[kind]) {
        chips[kind] = keyon_spu_create(&options);
        floating[kind] = keyon_spu_hifi_create(&options);
    }
    memset(&session, 0, sizeof session);
    session.hifi = (data[0] & HIFI) == HIFI ? floating[kind] : NULL;
    session.spu = session.hifi ? keyon_spu_hifi_chip(session.hifi) : chips[kind];
    session.modelled = !session.hifi && (data[0] & MODELLED) == MODELLED;
    session.may_load = (data[0] & MAY_LOAD) == MAY_LOAD;
    session.model.mednafen = kind % 2;
    keyon_spu_reset(session.spu);
    keyon_spu_listen(session.spu, (keyon_listener){ data[0] & LISTENS ? ignore_event : NULL });
    for (size_t at = 1; at + 4 <= size; at += 4)
        obey(&session, load_le16(data + at), load_le16(data + at + 2));
    return 0;
}
