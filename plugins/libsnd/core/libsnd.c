/* The sequencer's life, its tick, and the settings of the whole mix. */
#include <stdlib.h>
#include <string.h>

#include "sequencer.h"
#include "support/clamp.h"

enum { DEFAULT_TRACKS = 16, SILENT_BLOCK_AT = 0x1000 };

keyon_libsnd *keyon_libsnd_create(const keyon_libsnd_config *config)
{
    keyon_libsnd *snd = calloc(1, sizeof *snd);
    if (!snd || keyon_SsSetTableSize(snd, KEYON_LIBSND_SLOTS, DEFAULT_TRACKS) < 0) {
        free(snd);
        return NULL;
    }
    snd->config = *config;
    keyon_SsInit(snd);
    return snd;
}

void snd_free_data(keyon_libsnd *snd)
{
    for (int slot = 0; slot < KEYON_LIBSND_SLOTS; slot++)
        free(snd->slots[slot].score);
    for (int bank = 0; bank < KEYON_LIBSND_BANKS; bank++)
        free(snd->banks[bank].header);
}

void keyon_libsnd_destroy(keyon_libsnd *snd)
{
    if (!snd)
        return;
    snd_free_data(snd);
    free(snd->tracks);
    free(snd);
}

void keyon_libsnd_listen(keyon_libsnd *snd, keyon_listener listener)
{
    snd->listener = listener;
}

void snd_emit(const keyon_libsnd *snd, enum keyon_libsnd_event kind, const struct track *track,
              int unit, int third, int fourth)
{
    if (!snd->listener.event)
        return;
    const keyon_event event = {
        snd->ticks, kind, unit, { track->slot, track->number, third, fourth }
    };
    snd->listener.event(snd->listener.context, &event);
}

void snd_warn(keyon_libsnd *snd, enum warning kind, const char *format, ...)
{
    if (!snd->config.warn || snd->warned >> kind & 1)
        return;
    snd->warned |= 1 << kind;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    snd->config.warn(snd->config.context, text);
}

static void init_chip(keyon_libsnd *snd)
{
    spu_write(snd, REG_SPUCNT, SPUCNT_ON);
    spu_write(snd, REG_TCTL, 4);
    spu_write_pair(snd, REG_MVOL, 0x3FFF, 0x3FFF);
    spu_write_pair(snd, REG_PMON, 0, 0);
    spu_write_pair(snd, REG_CDVOL, 0, 0);
    spu_write_pair(snd, REG_EXTVOL, 0, 0);
    keyon_SsUtSetReverbType(snd, 0);

    /* Idle voices loop over this block. */
    uint8_t block[16];
    memset(block, 0x07, sizeof block);
    snd_transfer(snd, SILENT_BLOCK_AT, (keyon_bytes){ block, sizeof block }, sizeof block);
}

void keyon_SsInit(keyon_libsnd *snd)
{
    snd_free_data(snd);
    *snd = (keyon_libsnd){
        .config = snd->config,
        .listener = snd->listener,
        .rate = 60,
        .voice_count = VOICES,
        .slot_count = snd->slot_count,
        .tracks_in_slot = snd->tracks_in_slot,
        .tracks = snd->tracks,
    };
    if (snd->slot_count != KEYON_LIBSND_SLOTS || snd->tracks_in_slot != DEFAULT_TRACKS)
        keyon_SsSetTableSize(snd, KEYON_LIBSND_SLOTS, DEFAULT_TRACKS);
    snd_reset_table(snd);
    init_chip(snd);
    keyon_SsUtAllKeyOff(snd, 0);
    keyon_SsUtFlush(snd);
}

void keyon_libsnd_restart(keyon_libsnd *snd, keyon_libsnd_profile profile)
{
    snd->config.profile = profile;
    keyon_SsInit(snd);
}

void keyon_SsSetTickMode(keyon_libsnd *snd, int mode)
{
    const uint16_t video = snd->config.pal ? 50 : 60;
    const uint16_t rates[] = { video, 60, 240, 120, 50, video };
    const unsigned number = (unsigned)mode & MAX_RATE;
    snd->rate = number < KEYON_COUNT(rates) ? rates[number] : (uint16_t)number;
}

uint32_t keyon_libsnd_rate(const keyon_libsnd *snd)
{
    return snd->rate;
}

void keyon_SsSeqCalledTbyT(keyon_libsnd *snd)
{
    keyon_SsUtFlush(snd);
    snd_step_tracks(snd);
}

void keyon_libsnd_set_stray_store(keyon_libsnd *snd, bool enabled)
{
    snd->stray_store = enabled;
}

int keyon_SsSetReservedVoice(keyon_libsnd *snd, int voices)
{
    if (voices < 1 || voices > VOICES)
        return -1;
    snd->voice_count = (uint8_t)voices;
    return voices;
}

void keyon_SsSetVoiceMask(keyon_libsnd *snd, int mask)
{
    snd->voice_mask = (uint32_t)mask;
}

void keyon_SsSetAutoKeyOffMode(keyon_libsnd *snd, int mode)
{
    snd->keeps_silent_voices = mode != 0;
}

void keyon_SsSetMono(keyon_libsnd *snd)
{
    snd->mono = true;
}

void keyon_SsSetStereo(keyon_libsnd *snd)
{
    snd->mono = false;
}

void keyon_SsSetMVol(keyon_libsnd *snd, int left, int right)
{
    spu_write_pair(snd, REG_MVOL, (uint32_t)left * 129 & 0x7FFF, (uint32_t)right * 129 & 0x7FFF);
}

void keyon_SsSetSerialVol(keyon_libsnd *snd, int input, int left, int right)
{
    if (input == 0 || input == 1) {
        spu_write_pair(snd, input ? REG_EXTVOL : REG_CDVOL, clamp(left, -127, 127) * 258,
                       clamp(right, -127, 127) * 258);
    }
}

void keyon_SsSetSerialAttr(keyon_libsnd *snd, int input, int what, int on)
{
    if ((unsigned)input > 1 || (unsigned)what > 1)
        return;
    const uint32_t bit = 1U << (input + 2 * what);
    spu_control(snd, bit, on ? bit : 0);
}
