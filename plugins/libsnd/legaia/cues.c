/* Sound cues: their ring, and the voices that they take. */
#include "director.h"

enum { CUE_PROGRAM, CUE_TONE, CUE_KEY, CUE_VOICES, CUE_CATEGORY };
enum { VOICE_COUNT_BITS = 0x1F, SUSTAINED_BIT = 0x20 };
enum { FIRST_SUSTAINED_VOICE = 7, LAST_VOICE = KEYON_LIBSND_VOICES - 1, HALF_SEMITONE = 64 };

void cue_push(struct director *director, int16_t id)
{
    struct cues *cues = &director->cues;
    cues->newest = (cues->newest + 1) % RING_CUES;
    cues->ids[cues->newest] = id;
    cues->countdowns[cues->newest] = 0;
}

void cue_delay(struct director *director, uint16_t vsyncs)
{
    director->cues.countdowns[director->cues.newest] = vsyncs;
}

static const uint8_t *descriptor_of(const struct cues *cues, int id)
{
    if (id >= 0 && id < FIXED_CUES)
        return cues->fixed[id];
    id -= FIRST_SCENE_CUE;
    return id >= 0 && id < SCENE_CUES ? cues->scene[id] : NULL;
}

static int next_one_shot_voice(struct cues *cues)
{
    const int limit = cues->game_mode == 3 || cues->game_mode == 0x17 ? 1 : 3;
    if (cues->cursor > limit)
        cues->cursor = 0;
    return LAST_VOICE - cues->cursor++;
}

static void play(struct director *director, int id)
{
    struct cues *cues = &director->cues;
    const uint8_t *cue = descriptor_of(cues, id);
    if (!cue || cue[CUE_CATEGORY] >= BANK_SLOTS || cues->disabled >> cue[CUE_CATEGORY] & 1)
        return;
    const keyon_libsnd_link *lib = director->lib;
    const bool sustained = cue[CUE_VOICES] & SUSTAINED_BIT;
    const uint8_t voices = cue[CUE_VOICES] & VOICE_COUNT_BITS;
    if (sustained) {
        for (int index = 0; index < cues->sustained_voices; index++)
            lib->SsUtKeyOffV(director->snd, FIRST_SUSTAINED_VOICE + index);
        cues->sustained_voices = voices;
    }
    for (int index = 0; index < voices; index++) {
        const int voice = sustained ? FIRST_SUSTAINED_VOICE + index : next_one_shot_voice(cues);
        const int volume = cues->level >> 1;
        if (!sustained)
            lib->SsUtKeyOffV(director->snd, voice);
        if (lib->SsUtKeyOnV(director->snd, voice, cue[CUE_CATEGORY], cue[CUE_PROGRAM],
                            cue[CUE_TONE] + index, cue[CUE_KEY], HALF_SEMITONE, volume,
                            volume) >= 0)
            director_emit(director, EVENT_CUE, id, voice);
    }
}

/* The game empties and ages the ring at the top of the next frame. Doing so here comes to the
 * same, and keeps a cue that is pushed between two frames. */
void cues_play(struct director *director)
{
    struct cues *cues = &director->cues;
    for (int index = 0; index < RING_CUES; index++) {
        if (cues->countdowns[index] == 0) {
            play(director, cues->ids[index]);
            cues->ids[index] = NONE;
        }
        cues->countdowns[index] = (uint16_t)count_down(director, cues->countdowns[index]);
    }
}
