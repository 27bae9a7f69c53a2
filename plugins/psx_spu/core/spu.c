/* A chip's life, and the ways to watch it. */
#include "aligned.h"
#include "chip.h"

void spu_init_chip(struct chip *chip)
{
    for (unsigned index = 0; index < VOICES; index++) {
        struct voice *voice = &chip->sources.voices[index];
        voice->stem = voice->next_stem = (uint8_t)index;
    }
    chip->reverb.input_end = REVERB_INPUTS;
    chip->reverb.result_end = REVERB_RESULTS;
}

keyon_spu *keyon_spu_create(const keyon_spu_options *options)
{
    const keyon_spu_options chosen = options ? *options : (keyon_spu_options){ 0 };
    void *allocation;
    keyon_spu *spu = calloc_aligned(sizeof *spu, &allocation);
    if (!spu)
        return NULL;
    spu->allocation = allocation;
    spu->model = chosen.model == KEYON_SPU_MEDNAFEN ? KEYON_SPU_MEDNAFEN : KEYON_SPU_CONSOLE;
    spu->kernels = KERNEL_PICK(spu_kernels, chosen.baseline_kernels);
    spu_fill_gauss(spu->gauss);
    spu_init_chip(&spu->chip);
    return spu;
}

void keyon_spu_destroy(keyon_spu *spu)
{
    if (spu)
        free(spu->allocation);
}

/* Forgets all that was worked out from the chip's last state. */
static void start_afresh(keyon_spu *spu)
{
    spu->window = (struct window){ 0 };
    spu->plan.steps = 0;
    spu->accessed_at = spu->amended_at = spu->chip.frame;
    spu->access_gap = 0;
    spu->irq_forecast = 0;
    if (spu->observer)
        spu->observer->replaced(spu->observer->context, spu->chip.ram);
}

void keyon_spu_reset(keyon_spu *spu)
{
    memset(&spu->chip, 0, sizeof spu->chip);
    spu_init_chip(&spu->chip);
    start_afresh(spu);
}

void spu_replace_chip(keyon_spu *spu, const struct chip *chip)
{
    spu->chip = *chip;
    start_afresh(spu);
}

void spu_observe(keyon_spu *spu, const struct spu_observer *observer)
{
    spu_settle(spu);
    spu->observer = observer;
}

void keyon_spu_listen(keyon_spu *spu, keyon_listener listener)
{
    spu_settle(spu);
    spu->listener = listener;
}

/* ---- Stems ---- */

void keyon_spu_attach_stem(keyon_spu *spu, unsigned stem, keyon_sink sink)
{
    if (stem >= KEYON_SPU_STEMS)
        return;
    spu_settle(spu);
    spu->sinks[stem] = sink;
    spu->attached = (spu->attached & ~(1U << stem)) | (uint32_t)(sink.write != NULL) << stem;
}

void keyon_spu_mute(keyon_spu *spu, uint32_t stems)
{
    spu_settle(spu);
    spu->muted = stems;
}

void keyon_spu_assign_stem(keyon_spu *spu, unsigned voice, unsigned stem)
{
    if (voice >= VOICES || stem >= VOICES)
        return;
    spu_settle(spu);
    spu->chip.sources.voices[voice].next_stem = (uint8_t)stem;
}

/* ---- Views ---- */

keyon_spu_voice_view keyon_spu_view_voice(keyon_spu *spu, unsigned voice)
{
    if (voice >= VOICES)
        return (keyon_spu_voice_view){ 0 };
    spu_settle(spu);
    const struct voice *own = &spu->chip.sources.voices[voice];
    const uint16_t *registers = spu->chip.registers;
    return (keyon_spu_voice_view){
        .envelope = own->envelope.level,
        .phase = own->phase,
        .envelope_divider = own->envelope.divider,
        .address = (int32_t)(2 * own->address),
        .start = 8 * own->registers[VOICE_START],
        .loop = (int32_t)(2 * own->loop),
        .loop_locked = own->loop_locked,
        .header = own->header,
        .pitch = own->registers[VOICE_PITCH],
        .fraction = own->fraction,
        .queued = own->queued,
        .history = { own->history[1], own->history[0] },
        .adsr1 = own->registers[VOICE_ADSR1],
        .adsr2 = own->registers[VOICE_ADSR2],
        .volume_control = { own->registers[VOICE_VOL], own->registers[VOICE_VOL + 1] },
        .volume = { own->volume[0].level, own->volume[1].level },
        .sweep_divider = { own->volume[0].divider, own->volume[1].divider },
        .key_delay = own->delay,
        .sounding = own->sounding,
        .ended = own->ended,
        .noise = (int32_t)(voice_bits(registers, NON) >> voice & 1),
        .modulated = (int32_t)(voice_bits(registers, PMON) >> voice & 1),
        .reverb = (int32_t)(voice_bits(registers, EON) >> voice & 1),
        .stem = own->stem,
    };
}

keyon_spu_view keyon_spu_view_chip(keyon_spu *spu)
{
    spu_settle(spu);
    const struct chip *chip = &spu->chip;
    const uint16_t *registers = chip->registers;
    return (keyon_spu_view){
        .control = registers[SPUCNT],
        .status = registers[SPUSTAT],
        .endx = (int32_t)ended_voices(chip),
        .irq = chip->irq,
        .irq_address = 8 * registers[IRQA],
        .transfer_address = (int32_t)(2 * chip->transfer),
        .capture_cursor = (int32_t)chip->capture,
        .noise = chip->sources.noise.lfsr,
        .reverb_base = 8 * registers[RBASE],
        .reverb_cursor = (int32_t)(2 * chip->reverb.cursor),
        .main_control = { registers[MVOL], registers[MVOL + 1] },
        .main_volume = { chip->main[0].level, chip->main[1].level },
        .reverb_volume = { (int16_t)registers[RVOL], (int16_t)registers[RVOL + 1] },
        .cd_volume = { (int16_t)registers[CDVOL], (int16_t)registers[CDVOL + 1] },
    };
}
