/* The device that the host sees, shared by the plugin's files. */
#ifndef KEYON_PSP_DEVICE_H
#define KEYON_PSP_DEVICE_H

#include "keyon/plugin.h"
#include "keyon/psp_sceaudio.h"

struct keyon_device {
    const keyon_host *host;
    psp_sceaudio *audio;
    keyon_time period; /* of an output frame */
    keyon_listener listener;
    uint32_t warned[PSP_SCEAUDIO_INPUT_UNIT + 2]; /* from unit -1: a bit for each kind of event */
    uint32_t sdk_version;                         /* after a reset */
    bool kernel_mode;
    bool dispatch_disabled, interrupts_disabled;
};

extern const keyon_method psp_methods[], psp_functions[];
extern const keyon_waiting psp_waiting;
extern const keyon_events psp_events;
extern const keyon_probes psp_probes;
extern const keyon_probe psp_units[];

/* Makes the core report to the device, which warns of faults and passes each event on. */
void psp_watch(keyon_device *device);

#endif
