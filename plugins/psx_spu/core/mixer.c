/* All that follows the voices: the capture buffers, the CD input, the reverb and the output. */
#include "kernels.h"
#include "ramp.h"

/* After this many frames, the reverb's filters hold nothing older. */
enum { REVERB_MEMORY = REVERB_INPUTS + 2 * REVERB_RESULTS };

/* Frames that the mixer finishes together. */
struct piece {
    uint32_t at, frames; /* in the window */
    const keyon_frame *cd;
    keyon_frame *out;
    const int32_t *main_volume[2];
};

static const int16_t no_wet[WINDOW];

static bool is_muted(const keyon_spu *spu, unsigned stem)
{
    return spu->muted >> stem & 1;
}

static ALWAYS_INLINE void capture(keyon_spu *spu, const struct piece *piece)
{
    struct chip *chip = &spu->chip;
    for (size_t done = 0, count; done < piece->frames; done += count) {
        count = least(piece->frames - done, CAPTURE_RING - chip->capture);
        uint16_t *restrict ram = chip->ram + chip->capture;
        const keyon_frame *restrict cd = piece->cd;
        for (size_t i = 0; i < count; i++) {
            ram[i] = cd ? (uint16_t)cd[done + i].left : 0;
            ram[CAPTURE_RING + i] = cd ? (uint16_t)cd[done + i].right : 0;
        }
        for (unsigned voice = 1; voice <= 3; voice += 2) {
            const int32_t *out = spu->buffers.kept_out[voice] + piece->at + done;
            for (size_t i = 0; i < count; i++)
                ram[capture_ring_of(voice) + i] = (uint16_t)out[i];
        }
        chip->capture = (chip->capture + count) % CAPTURE_RING;
    }
}

/* Adds the CD input to a bus. Returns whether it is heard. */
static bool add_cd(keyon_spu *spu, const struct piece *piece)
{
    const uint16_t *registers = spu->chip.registers;
    if (!piece->cd || !(registers[SPUCNT] & SPUCNT_CD) || is_muted(spu, KEYON_SPU_STEM_CD))
        return false;
    for (unsigned c = 0; c < 2; c++) {
        int32_t *bus = spu->buffers.buses[!!(registers[SPUCNT] & SPUCNT_CD_REVERB)][c] + piece->at;
        const int32_t volume = (int16_t)registers[CDVOL + c];
        for (size_t i = 0; i < piece->frames; i++) {
            spu->buffers.cd[c][i] = (c ? piece->cd[i].right : piece->cd[i].left) * volume >> 15;
            bus[i] += spu->buffers.cd[c][i];
        }
    }
    return true;
}

/* The last stage: two dry signals and the reverb's return, through the main volume. */
static ALWAYS_INLINE void finish(const keyon_spu *spu, const struct piece *piece,
                                 const int32_t *const dry[2][2], const int16_t *const wet[2],
                                 keyon_frame *restrict out)
{
    const int32_t depth[2] = { (int16_t)spu->chip.registers[RVOL],
                               (int16_t)spu->chip.registers[RVOL + 1] };
    for (size_t i = 0; i < piece->frames; i++) {
        int16_t samples[2];
        for (unsigned c = 0; c < 2; c++) {
            const int32_t sum = dry[0][c][i] + dry[1][c][i] + (wet[c][i] * depth[c] >> 15);
            samples[c] = saturate16(saturate16(sum) * piece->main_volume[c][i] >> 15);
        }
        out[i] = (keyon_frame){ samples[0], samples[1] };
    }
}

static void write_stems(keyon_spu *spu, const struct piece *piece, const int16_t *const wet[2],
                        bool cd_is_heard)
{
    static const int32_t none[WINDOW];
    struct buffers *buffers = &spu->buffers;
    for (uint32_t left = spu->attached; left; left &= left - 1) {
        const unsigned stem = (unsigned)__builtin_ctz(left);
        const int32_t *dry[2][2] = { { none, none }, { none, none } };
        const int16_t *returned[2] = { no_wet, no_wet };
        for (unsigned c = 0; c < 2; c++) {
            if (stem < VOICES)
                dry[0][c] = buffers->stems[stem][c] + piece->at;
            else if (stem == KEYON_SPU_STEM_REVERB)
                returned[c] = wet[c];
            else if (cd_is_heard)
                dry[0][c] = buffers->cd[c];
        }
        finish(spu, piece, (const int32_t *const(*)[2])dry, returned, buffers->stem_frames);
        spu->sinks[stem].write(spu->sinks[stem].context, buffers->stem_frames, piece->frames);
    }
}

/* Whether the reverb leaves no trace, in the RAM or in the output, beyond its filters. */
static bool reverb_is_idle(const struct chip *chip)
{
    return !(chip->registers[SPUCNT] & SPUCNT_REVERB_WRITES) && chip->registers[RVOL] == 0 &&
           chip->registers[RVOL + 1] == 0;
}

static ALWAYS_INLINE void mix_piece(keyon_spu *spu, const struct piece *piece, bool skips_reverb)
{
    struct chip *chip = &spu->chip;
    int32_t(*buses)[2][WINDOW + SLACK] = spu->buffers.buses;
    const int32_t *const dry[2][2] = { { buses[0][0] + piece->at, buses[0][1] + piece->at },
                                       { buses[1][0] + piece->at, buses[1][1] + piece->at } };
    const int16_t *wet[2] = { no_wet, no_wet };
    capture(spu, piece);
    const bool cd_is_heard = piece->cd && add_cd(spu, piece);
    if (skips_reverb) {
        chip->reverb.cursor = cursor_after(chip->registers, chip->reverb.cursor, piece->frames / 2);
        spu->plan.steps = 0;
    } else {
        KERNEL(spu_run_reverb)(spu, dry[1], wet, piece->frames);
    }
    if (is_muted(spu, KEYON_SPU_STEM_REVERB))
        wet[0] = wet[1] = no_wet;
    finish(spu, piece, dry, wet, piece->out);
    if (spu->attached)
        write_stems(spu, piece, wet, cd_is_heard);
}

/* Raises the line if the next frames touch its address. SPUSTAT shows the last one's start. */
static void update_status(keyon_spu *spu, uint32_t frames)
{
    struct chip *chip = &spu->chip;
    bool irq_shown = chip->irq;
    if (irq_is_armed(chip)) {
        const uint32_t touched = least(spu->window.irq_at - spu->window.mixed,
                                       spu_frames_before_mixer_irq(chip, frames));
        if (touched < frames)
            raise_irq(chip);
        irq_shown = touched < frames - 1;
    }
    const bool second_half = chip->registers[TCTL] == 4 &&
                             (chip->capture + frames - 1) % CAPTURE_RING >= CAPTURE_RING / 2;
    chip->registers[SPUSTAT] =
        (chip->registers[SPUCNT] & 0x3f) | irq_shown << 6 | second_half << 11;
}

static void show_observer(const keyon_spu *spu, const struct piece *piece)
{
    const struct spu_mixer_span seen = {
        .at = piece->at,
        .frames = piece->frames,
        .cd = piece->cd,
        .main_volume = { piece->main_volume[0], piece->main_volume[1] },
        .registers = spu->chip.registers,
        .muted = spu->muted,
        .reverb_cursor = spu->chip.reverb.cursor,
        .odd = spu->chip.reverb.odd,
    };
    spu->observer->mixer(spu->observer->context, &seen);
}

static void mix(keyon_spu *spu, const keyon_frame *cd, keyon_frame *out, uint32_t frames)
{
    struct chip *chip = &spu->chip;
    struct piece piece = { .at = spu->window.mixed, .frames = frames, .cd = cd, .out = out };
    update_status(spu, frames);
    for (unsigned c = 0; c < 2; c++) {
        run_volume(&chip->main[c], chip->registers[MVOL + c], spu->buffers.volume[c], frames);
        piece.main_volume[c] = spu->buffers.volume[c];
    }
    if (spu->observer)
        show_observer(spu, &piece);
    spu->window.mixed += frames;
    chip->frame += frames;

    while (frames > 0) {
        const bool skips_reverb = frames >= REVERB_MEMORY + 2 && reverb_is_idle(chip);
        if (skips_reverb) {
            piece.frames = (frames - REVERB_MEMORY) & ~1U;
        } else {
            /* A reverb that shares words with the capture buffers goes one step at a time. */
            if (spu->plan.steps == 0)
                spu_plan_reverb(spu);
            const uint32_t steps = spu->plan.in_capture ? 1 : spu->plan.steps;
            piece.frames = least(frames, 2 * steps - chip->reverb.odd);
        }
        mix_piece(spu, &piece, skips_reverb);
        frames -= piece.frames;
        piece.at += piece.frames;
        piece.out += piece.frames;
        piece.cd = cd ? piece.cd + piece.frames : NULL;
        for (unsigned c = 0; c < 2; c++)
            piece.main_volume[c] += piece.frames;
    }
}

const struct kernels KERNEL(spu_kernels) = { KERNEL(spu_run_voices), mix };
