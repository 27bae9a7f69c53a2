/* The extension through which a game's own sound code drives a device that provides `libsnd`. */
#ifndef KEYON_LIBSND_LINK_H
#define KEYON_LIBSND_LINK_H

#include "keyon/libsnd.h"
#include "keyon/plugin.h"

KEYON_BEGIN_C

#define KEYON_EXT_LIBSND "keyon.libsnd/1"

typedef struct keyon_libsnd_link {
    /* The first argument of the calls below, for the life of the device. */
    keyon_libsnd *(*sequencer)(keyon_device *device);
    /* These work on the device's timer. */
    void (*SsSetTickMode)(keyon_device *device, int mode);
    void (*SsStart)(keyon_device *device);

    /* As in keyon/libsnd.h. */
    void (*restart)(keyon_libsnd *snd, keyon_libsnd_profile profile);
    void (*set_stray_store)(keyon_libsnd *snd, bool enabled);
    int (*SsVabOpenHeadSticky)(keyon_libsnd *snd, keyon_bytes vh, int bank, int address);
    int (*SsVabTransBody)(keyon_libsnd *snd, keyon_bytes vb, int bank);
    int (*SsVabTransCompleted)(keyon_libsnd *snd, int wait);
    void (*SsVabClose)(keyon_libsnd *snd, int bank);
    int (*SsSeqOpen)(keyon_libsnd *snd, keyon_bytes seq, int bank);
    void (*SsSepClose)(keyon_libsnd *snd, int slot);
    void (*SsSepPlay)(keyon_libsnd *snd, int slot, int track, int mode, int count);
    void (*SsSepStop)(keyon_libsnd *snd, int slot, int track);
    void (*SsSepPause)(keyon_libsnd *snd, int slot, int track);
    void (*SsSepSetVol)(keyon_libsnd *snd, int slot, int track, int left, int right);
    void (*SsSepSetDecrescendo)(keyon_libsnd *snd, int slot, int track, int amount, int ticks);
    int (*SsUtKeyOnV)(keyon_libsnd *snd, int voice, int bank, int program, int tone, int key,
                      int fine, int left, int right);
    int (*SsUtKeyOffV)(keyon_libsnd *snd, int voice);
    int (*SsUtSetVVol)(keyon_libsnd *snd, int voice, int left, int right);
    void (*SsSetMono)(keyon_libsnd *snd);
    void (*SsSetStereo)(keyon_libsnd *snd);
    void (*SsSetSerialVol)(keyon_libsnd *snd, int input, int left, int right);
    void (*SsSetSerialAttr)(keyon_libsnd *snd, int input, int what, int on);
    int (*SsUtSetReverbType)(keyon_libsnd *snd, int type);
    void (*SsUtReverbOn)(keyon_libsnd *snd);
    void (*SsUtSetReverbDepth)(keyon_libsnd *snd, int left, int right);
} keyon_libsnd_link;

KEYON_END_C

#endif
