#include "device.h"

#include "loader.h"
#include "machine.h"

const void *device_extension(const struct device *device, const char *name)
{
    return device->class->extension ? device->class->extension(device->self, name) : NULL;
}

static struct extensions find_extensions(const struct device *device)
{
    return (struct extensions){
        .bus = device_extension(device, KEYON_EXT_BUS),
        .queue = device_extension(device, KEYON_EXT_QUEUE),
        .memory = device_extension(device, KEYON_EXT_MEMORY),
        .input = device_extension(device, KEYON_EXT_INPUT),
        .interrupt = device_extension(device, KEYON_EXT_INTERRUPT),
        .timer = device_extension(device, KEYON_EXT_TIMER),
        .waiting = device_extension(device, KEYON_EXT_WAITING),
        .probes = device_extension(device, KEYON_EXT_PROBES),
        .events = device_extension(device, KEYON_EXT_EVENTS),
        .taps = device_extension(device, KEYON_EXT_TAPS),
        .stems = device_extension(device, KEYON_EXT_STEMS),
        .skip = device_extension(device, KEYON_EXT_SKIP),
        .track = device_extension(device, KEYON_EXT_TRACK),
        .saving = device_extension(device, KEYON_EXT_STATE),
    };
}

static bool take_needs(struct device *device, struct device *const *needs, keyon_error *error)
{
    const keyon_need *wanted = device->class->needs;
    for (size_t i = 0; wanted && wanted[i].name; i++) {
        if (wanted[i].extension && !device_extension(needs[i], wanted[i].extension))
            return keyon_fail(error, "%s cannot serve as its %s: it lacks the extension %s",
                              needs[i]->class->name, wanted[i].name, wanted[i].extension);
        *ARRAY_ADD(device->needs, 1) = needs[i];
    }
    return true;
}

static bool start(struct device *device, const char *const *options, keyon_error *error)
{
    keyon_fail(error, "its plugin gave no reason");
    device->self = device->class->create(&device->host, options, error);
    if (!device->self)
        return false;
    device->has = find_extensions(device);
    if (!extensions_check(&device->has, error))
        return false;

    const keyon_format format = device->format = device->class->format(device->self);
    if (format.clock_hz == 0)
        return keyon_fail(error, "its format has no clock rate");
    device->cycles_per_tick = ratio_of(format.clock_hz, TICKS_PER_SECOND);
    if (!device->class->render)
        return true;
    if (format.frames == 0 || format.frames > format.cycles)
        return keyon_fail(error, "its format has %u frames in %u cycles", (unsigned)format.frames,
                          (unsigned)format.cycles);
    device->frames_per_cycle = ratio_of(format.frames, format.cycles);
    return true;
}

struct device *device_create(struct machine *machine, const keyon_class *class,
                             const char *const *options, struct device *const *needs,
                             keyon_error *error)
{
    class = class_borrow(class, error);
    if (!class)
        return NULL;
    struct device *device = allocate(sizeof *device);
    device->host = machine_services;
    device->machine = machine;
    device->class = class;
    device->origin = machine->now;
    device->frames_per_cycle = (struct ratio){ 0, 1 };
    if (take_needs(device, needs, error) && start(device, options, error)) {
        *ARRAY_ADD(machine->devices, 1) = device;
        return device;
    }
    device_destroy(device);
    return NULL;
}

void device_destroy(struct device *device)
{
    feed_end(&device->output);
    feed_end(&device->events);
    feed_end(&device->accesses);
    for (size_t i = 0; i < MAX_SIGNALS; i++) {
        feed_end(&device->taps[i]);
        feed_end(&device->stems[i]);
    }
    if (device->self)
        device->class->destroy(device->self);
    class_return(device->class);
    free(device->needs.items);
    free(device->input.items);
    free(device);
}

void device_reset(struct device *device)
{
    device_sync(device);
    device->origin = device->machine->now;
    device->rendered = 0;
    device->input.count = device->input_taken = 0;
    device->planner = NULL;
    device->class->reset(device->self);
}

struct device *device_speaker(struct device *device)
{
    while (!device->class->render)
        device = device->needs.items[0];
    return device;
}

keyon_time device_now(const struct device *device)
{
    return ratio_apply(device->cycles_per_tick, device->machine->now - device->origin);
}

uint64_t device_tick_at(const struct device *device, keyon_time time)
{
    if (time == KEYON_NEVER)
        return KEYON_NEVER;
    const uint64_t ticks = ratio_reach(device->cycles_per_tick, time);
    return ticks > LAST_TICK ? KEYON_NEVER : device->origin + ticks;
}

uint64_t device_frame_now(const struct device *device)
{
    return ratio_apply(device->frames_per_cycle, device_now(device));
}

uint64_t device_tick_at_frame(const struct device *device, uint64_t frames)
{
    return device_tick_at(device, ratio_reach(device->frames_per_cycle, frames));
}

static void feed_input(struct device *device, uint32_t frames)
{
    const size_t waiting = device->input.count - device->input_taken;
    const size_t count = waiting < frames ? waiting : frames;
    device->has.input->feed(device->self, device->input.items + device->input_taken, count);
    device->input_taken += count;
}

void device_render_to(struct device *device, uint64_t frames)
{
    while (device->rendered < frames) {
        const uint64_t left = frames - device->rendered;
        const uint32_t count = left < KEYON_MAX_FRAMES ? (uint32_t)left : KEYON_MAX_FRAMES;
        if (device->input_taken < device->input.count)
            feed_input(device, count);
        if (!device->output.first && device->has.skip)
            device->has.skip->skip(device->self, count);
        else
            device->class->render(device->self, device->block, count);
        device->rendered += count;
        feed_send(&device->output, device->block, count);
    }
}

void device_sync(struct device *device)
{
    /* A link to a driver is direct, so no port is there to catch it up. */
    for (size_t i = 0; i < device->needs.count; i++) {
        if (!device->needs.items[i]->class->render)
            device_sync(device->needs.items[i]);
    }
    const keyon_time now = device_now(device);
    const uint64_t frames = ratio_apply(device->frames_per_cycle, now);
    if (device->planner)
        device->planner(device->planner_context, frames);
    device_render_to(device, frames);
    if (device->has.timer)
        device->has.timer->advance(device->self, now);
}

int name_index(const keyon_probe *list, const char *name)
{
    for (int i = 0; list && list[i].name; i++) {
        if (strcmp(list[i].name, name) == 0)
            return i;
    }
    return -1;
}

bool signal_find(struct signal *signal, struct device *device, const char *name, keyon_error *error)
{
    if (!name) {
        *signal = (struct signal){ device_speaker(device), SIGNAL_OUTPUT, 0 };
        return true;
    }
    for (struct device *at = device; at; at = at->needs.count ? at->needs.items[0] : NULL) {
        const int tap = at->has.taps ? name_index(at->has.taps->names, name) : -1;
        const int stem = at->has.stems ? name_index(at->has.stems->names, name) : -1;
        const int index = tap >= 0 ? tap : stem;
        if (index >= 0 && index < MAX_SIGNALS) {
            *signal = (struct signal){ at, tap >= 0 ? SIGNAL_TAP : SIGNAL_STEM, index };
            return true;
        }
    }
    return keyon_fail(error, "%s has no tap or stem named \"%s\"", device->class->name, name);
}

keyon_format signal_format(struct signal signal)
{
    const struct device *device = signal.device;
    if (signal.kind == SIGNAL_TAP)
        return device->has.taps->format(device->self, signal.index);
    return device->format;
}

void signal_subscribe(struct signal signal, struct subscriber *subscriber)
{
    struct device *device = signal.device;
    device_sync(device);
    struct feed *feed = &device->output;
    if (signal.kind == SIGNAL_TAP) {
        feed = &device->taps[signal.index];
        device->has.taps->attach(device->self, signal.index, (keyon_sink){ feed_send, feed });
    } else if (signal.kind == SIGNAL_STEM) {
        feed = &device->stems[signal.index];
        device->has.stems->attach(device->self, signal.index, (keyon_sink){ feed_send, feed });
    }
    feed_subscribe(feed, subscriber);
}

static void send_event(void *feed, const keyon_event *event)
{
    feed_send(feed, event, 1);
}

void device_listen(struct device *device, struct subscriber *subscriber)
{
    device_sync(device);
    device->has.events->listen(device->self, (keyon_listener){ send_event, &device->events });
    feed_subscribe(&device->events, subscriber);
}
