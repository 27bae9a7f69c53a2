/* Save states. */
#include <stdlib.h>

#include "chip.h"
#include "state.h"

enum { VERSION = 1 };

static void walk_ramp(struct state *s, struct ramp *ramp)
{
    STATE_FIELD(s, ramp->level);
    STATE_FIELD(s, ramp->divider);
}

static void walk_voice(struct state *s, struct voice *voice)
{
    /* What lies past the queue depends on how the frames were split. */
    for (size_t i = PLAYED_SAMPLES + voice->queued; i < KEYON_COUNT(voice->samples); i++)
        voice->samples[i] = 0;
    STATE_ARRAY(s, voice->samples);
    STATE_ARRAY(s, voice->registers);
    STATE_ARRAY(s, voice->history);
    STATE_FIELD(s, voice->address);
    STATE_FIELD(s, voice->loop);
    STATE_FIELD(s, voice->header);
    STATE_FIELD(s, voice->fraction);
    walk_ramp(s, &voice->envelope);
    walk_ramp(s, &voice->volume[0]);
    walk_ramp(s, &voice->volume[1]);
    STATE_FIELD(s, voice->queued);
    STATE_FIELD(s, voice->phase);
    STATE_FIELD(s, voice->delay);
    STATE_FIELD(s, voice->stem);
    STATE_FIELD(s, voice->next_stem);
    state_bool(s, &voice->key_on);
    state_bool(s, &voice->key_off);
    state_bool(s, &voice->loop_locked);
    state_bool(s, &voice->envelope_held);
    state_bool(s, &voice->ended);
    state_bool(s, &voice->sounding);
}

static void walk_queue(struct state *s, struct write_queue *queue, uint8_t first)
{
    uint8_t count = (uint8_t)(queue->end - first);
    STATE_FIELD(s, count);
    queue->end = (uint8_t)(first + count);
    for (uint8_t i = first; i != queue->end; i++) {
        STATE_FIELD(s, queue->writes[i]);
        state_require(s, (queue->writes[i] >> WRITE_REGISTER_SHIFT & 15) < VOICE_REGISTERS,
                      "queued write");
    }
}

static void walk_reverb(struct state *s, struct reverb *reverb)
{
    STATE_FIELD(s, reverb->cursor);
    state_bool(s, &reverb->odd);
    for (unsigned c = 0; c < 2; c++) {
        state_bytes(s, reverb->inputs[c] + reverb->input_end - REVERB_INPUTS,
                    REVERB_INPUTS * sizeof reverb->inputs[c][0]);
        for (uint32_t i = reverb->result_end - REVERB_RESULTS; i < reverb->result_end; i++) {
            int16_t result = (int16_t)reverb->results[c][i];
            STATE_FIELD(s, result);
            reverb->results[c][i] = result;
        }
    }
}

static const char *voice_fault(const struct voice *voice)
{
    if (voice->address >= RAM_WORDS || voice->loop >= RAM_WORDS)
        return "voice address";
    if (voice->fraction > 0xfff || voice->queued > QUEUE_MOST)
        return "voice position";
    if (voice->phase > KEYON_SPU_RELEASE || voice->delay > KEY_DELAY)
        return "voice phase";
    if ((voice->envelope.divider | voice->volume[0].divider | voice->volume[1].divider) > 0x7fff)
        return "voice divider";
    return voice->stem >= VOICES || voice->next_stem >= VOICES ? "stem" : NULL;
}

const char *spu_chip_fault(const struct chip *chip)
{
    const struct noise *noise = &chip->sources.noise;
    for (unsigned index = 0; index < VOICES; index++) {
        const char *fault = voice_fault(&chip->sources.voices[index]);
        if (fault)
            return fault;
    }
    if (chip->frame > KEYON_NEVER / KEYON_SPU_FRAME_CYCLES / 2)
        return "time";
    if ((noise->divider | chip->main[0].divider | chip->main[1].divider) > 0x7fff ||
        noise->count > 7)
        return "divider";
    if (chip->transfer >= RAM_WORDS || chip->capture >= CAPTURE_RING)
        return "transfer or capture address";
    const uint32_t cursor = chip->reverb.cursor;
    return cursor >= RAM_WORDS || cursor < word_address(chip->registers[RBASE]) ? "reverb cursor"
                                                                                : NULL;
}

static void walk(struct state *s, struct chip *chip, keyon_spu_model own_model)
{
    state_begin(s, "psx_spu", VERSION);
    uint8_t model = (uint8_t)own_model;
    STATE_FIELD(s, model);
    state_require(s, model <= KEYON_SPU_MEDNAFEN, "model");
    if (!s->failed && model != own_model) {
        s->failed = true;
        keyon_fail(s->error, "the state is for the SPU's %s model",
                   model == KEYON_SPU_CONSOLE ? "console" : "mednafen");
    }
    STATE_FIELD(s, chip->frame);
    STATE_FIELD(s, chip->irq_edges);
    STATE_ARRAY(s, chip->registers);
    for (unsigned index = 0; index < VOICES; index++) {
        walk_voice(s, &chip->sources.voices[index]);
        walk_queue(s, &chip->queues[index], chip->sources.voices[index].next_write);
    }
    STATE_FIELD(s, chip->sources.noise.lfsr);
    STATE_FIELD(s, chip->sources.noise.divider);
    STATE_FIELD(s, chip->sources.noise.count);
    walk_ramp(s, &chip->main[0]);
    walk_ramp(s, &chip->main[1]);
    STATE_FIELD(s, chip->transfer);
    STATE_FIELD(s, chip->capture);
    state_bool(s, &chip->irq);
    walk_reverb(s, &chip->reverb);
    state_bytes(s, chip->ram, KEYON_SPU_RAM_BYTES);
    const char *fault = spu_chip_fault(chip);
    state_require(s, !fault, fault);
    state_end(s);
}

void spu_save(keyon_spu *spu, struct state *s)
{
    spu_settle(spu);
    walk(s, &spu->chip, spu->model);
}

struct chip *spu_new_chip(keyon_error *error)
{
    struct chip *chip = calloc(1, sizeof *chip);
    if (chip)
        spu_init_chip(chip);
    else
        keyon_fail(error, "there is not enough memory to load the state");
    return chip;
}

bool spu_load(keyon_spu *spu, struct state *s)
{
    struct chip *chip = spu_new_chip(s->error);
    if (!chip)
        return false;
    walk(s, chip, spu->model);
    const bool whole = state_finish(s);
    if (whole)
        spu_replace_chip(spu, chip);
    free(chip);
    return whole;
}

size_t keyon_spu_save(keyon_spu *spu, uint8_t *out, size_t capacity)
{
    struct state s = state_saver(out, capacity);
    spu_save(spu, &s);
    return s.at;
}

bool keyon_spu_load(keyon_spu *spu, keyon_bytes state, keyon_error *error)
{
    struct state s = state_loader(state, error);
    return spu_load(spu, &s);
}
