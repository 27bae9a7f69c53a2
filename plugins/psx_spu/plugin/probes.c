/* Names for the fields of the core's two views. */
#include "device.h"

/* Each entry is a name, a field and a doc string. */
#define VOICE_PROBES(X)                                                                            \
    X("envelope", envelope, "The envelope's level, as in ENVX.")                                   \
    X("phase", phase, "0 attack, 1 decay, 2 sustain, 3 release.")                                  \
    X("envelope_divider", envelope_divider, "The count towards the envelope's next step.")         \
    X("address", address, "The byte address of the next word to decode.")                          \
    X("start", start, "The byte address that a key-on starts from.")                               \
    X("loop", loop, "The byte address that an end flag jumps to.")                                 \
    X("loop_locked", loop_locked, "1 if a LOOP write overrides loop-start flags.")                 \
    X("header", header, "The first word of the block being decoded.")                              \
    X("pitch", pitch, "The PITCH register; 0x1000 plays one sample a frame.")                      \
    X("fraction", fraction, "The position between two samples, in 4096ths.")                       \
    X("queued", queued, "Samples decoded and not yet played.")                                     \
    X("history1", history[0], "The last sample decoded.")                                          \
    X("history2", history[1], "The one before it.")                                                \
    X("adsr1", adsr1, "The ADSR1 register.")                                                       \
    X("adsr2", adsr2, "The ADSR2 register.")                                                       \
    X("control_left", volume_control[0], "The left volume register: a level or a sweep.")          \
    X("control_right", volume_control[1], "The right volume register.")                            \
    X("volume_left", volume[0], "The current left volume, which a sweep moves.")                   \
    X("volume_right", volume[1], "The current right volume.")                                      \
    X("sweep_left", sweep_divider[0], "The count towards the left sweep's next step.")             \
    X("sweep_right", sweep_divider[1], "The count towards the right sweep's next step.")           \
    X("key_delay", key_delay, "Frames left before a keyed voice starts to move.")                  \
    X("sounding", sounding, "1 from key-on until the stop event.")                                 \
    X("ended", ended, "The voice's ENDX bit.")                                                     \
    X("noise", noise, "Its NON bit.")                                                              \
    X("modulated", modulated, "Its PMON bit.")                                                     \
    X("reverb", reverb, "Its EON bit.")                                                            \
    X("stem", stem, "The stem that holds its note.")

#define CHIP_PROBES(X)                                                                             \
    X("control", control, "SPUCNT.")                                                               \
    X("status", status, "SPUSTAT.")                                                                \
    X("endx", endx, "ENDX, a bit for each voice.")                                                 \
    X("irq", irq, "The interrupt line.")                                                           \
    X("irq_address", irq_address, "The byte address that raises it.")                              \
    X("transfer_address", transfer_address, "The byte address of the next transfer.")              \
    X("capture_cursor", capture_cursor, "The next entry of the capture buffers, 0 to 511.")        \
    X("noise", noise, "The noise generator's shift register.")                                     \
    X("reverb_base", reverb_base, "The byte address of the reverb's work area.")                   \
    X("reverb_cursor", reverb_cursor, "The byte address that the reverb's taps count from.")       \
    X("main_control_left", main_control[0], "The left main volume register.")                      \
    X("main_control_right", main_control[1], "The right main volume register.")                    \
    X("main_left", main_volume[0], "The current left main volume.")                                \
    X("main_right", main_volume[1], "The current right main volume.")                              \
    X("reverb_left", reverb_volume[0], "The left reverb volume.")                                  \
    X("reverb_right", reverb_volume[1], "The right reverb volume.")                                \
    X("cd_left", cd_volume[0], "The left CD volume.")                                              \
    X("cd_right", cd_volume[1], "The right CD volume.")

#define NAME(name, field, doc) { name, doc },
#define VALUE(name, field, doc) view.field,

static const keyon_probe of_voice[] = { VOICE_PROBES(NAME){ NULL } };
static const keyon_probe of_chip[] = { CHIP_PROBES(NAME){ NULL } };

static int64_t read_probe(keyon_device *device, int32_t voice, uint32_t probe)
{
    if (voice < 0) {
        const keyon_spu_view view = keyon_spu_view_chip(device->spu);
        return (const int32_t[]){ CHIP_PROBES(VALUE) }[probe];
    }
    const keyon_spu_voice_view view = keyon_spu_view_voice(device->spu, (unsigned)voice);
    return (const int32_t[]){ VOICE_PROBES(VALUE) }[probe];
}

const keyon_probes spu_device_probes = { KEYON_SPU_VOICES, of_voice, of_chip, read_probe };
