/* The host's side of one device. It runs lazily: frames are rendered only when someone could
 * tell the difference. */
#ifndef KEYON_DEVICE_H
#define KEYON_DEVICE_H

#include "array.h"
#include "clock.h"
#include "feed.h"
#include "keyon/plugin.h"
#include "link.h"

enum { MAX_SIGNALS = 64 };

/* Null where the device lacks one. */
struct extensions {
    const keyon_bus *bus;
    const keyon_queue *queue;
    const keyon_memory *memory;
    const keyon_input *input;
    const keyon_interrupt *interrupt;
    const keyon_timer *timer;
    const keyon_waiting *waiting;
    const keyon_probes *probes;
    const keyon_events *events;
    const keyon_taps *taps;
    const keyon_stems *stems;
    const keyon_skip *skip;
    const keyon_track *track;
    const keyon_saving *saving;
};

struct device {
    keyon_host host; /* first, so that a callback finds its device */
    struct machine *machine;
    const keyon_class *class;
    keyon_device *self;
    keyon_format format;
    struct extensions has;
    struct link_tables linked;
    ARRAY(struct device *) needs; /* one for each of the class's */

    struct ratio cycles_per_tick, frames_per_cycle;
    uint64_t origin;   /* the machine's time at the device's time 0 */
    uint64_t rendered; /* frames */
    ARRAY(keyon_frame) input;
    size_t input_taken;

    /* Makes accesses that were planned ahead, up to a frame; null if there are none. */
    void (*planner)(void *context, uint64_t frame);
    void *planner_context;

    struct feed output, taps[MAX_SIGNALS], stems[MAX_SIGNALS];
    struct feed events;   /* of keyon_event */
    struct feed accesses; /* of struct access; see port.h */
    keyon_float_frame block[KEYON_MAX_FRAMES];
};

/* `needs` has one device for each of the class's needs. Null on failure. */
struct device *device_create(struct machine *machine, const keyon_class *class,
                             const char *const *options, struct device *const *needs,
                             keyon_error *error);
void device_destroy(struct device *device);
void device_reset(struct device *device);

/* The table of any extension, or null. */
const void *device_extension(const struct device *device, const char *name);

/* The device whose output is heard: this one, or the chip under a driver. */
struct device *device_speaker(struct device *device);

static inline size_t frame_bytes(keyon_format format)
{
    return format.sample == KEYON_F32 ? sizeof(keyon_float_frame) : sizeof(keyon_frame);
}

static inline double frame_rate(keyon_format format)
{
    return (double)format.clock_hz * format.frames / format.cycles;
}

/* The device's time at the machine's present. */
keyon_time device_now(const struct device *device);

/* The machine's time when the device's reaches `time`, or KEYON_NEVER. */
uint64_t device_tick_at(const struct device *device, keyon_time time);

/* The frames that have ended by the machine's present; 0 for a driver. */
uint64_t device_frame_now(const struct device *device);

/* The machine's time when `frames` frames have ended. */
uint64_t device_tick_at_frame(const struct device *device, uint64_t frames);

/* Renders until `frames` frames have been made in all. */
void device_render_to(struct device *device, uint64_t frames);

/* Brings the device up to the machine's present. */
void device_sync(struct device *device);

/* One of a device's streams of audio. */
struct signal {
    struct device *device;
    enum { SIGNAL_OUTPUT, SIGNAL_TAP, SIGNAL_STEM } kind;
    uint32_t index;
};

/* Finds a tap or a stem by name, on the device or down its chain of first needs. A null name is
 * the output. */
bool signal_find(struct signal *signal, struct device *device, const char *name,
                 keyon_error *error);
keyon_format signal_format(struct signal signal);

/* The subscriber gets the frames from the machine's present on. */
void signal_subscribe(struct signal signal, struct subscriber *subscriber);

/* The same for events. The device must have that extension. */
void device_listen(struct device *device, struct subscriber *subscriber);

/* The index of `name` in a list of probes, taps or stems, or -1. */
int name_index(const keyon_probe *list, const char *name);

#endif
