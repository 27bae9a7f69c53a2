#include "machine_state.h"

enum { CLASS_NAME_BYTES = 32 };

struct blob {
    uint8_t *data;
    uint32_t size;
};

struct device_image {
    char class_name[CLASS_NAME_BYTES];
    uint64_t origin;
    struct blob input, state;
};

/* A machine's state, apart from the machine, so that a load can be refused whole. */
struct image {
    uint64_t now;
    size_t count;
    struct device_image *devices;
};

static struct image image_for(const struct machine *machine)
{
    const size_t count = machine->devices.count;
    return (struct image){ machine->now, count, allocate(count * sizeof(struct device_image)) };
}

static void image_free(struct image *image)
{
    for (size_t i = 0; i < image->count; i++) {
        free(image->devices[i].input.data);
        free(image->devices[i].state.data);
    }
    free(image->devices);
}

static void walk_blob(struct state *state, struct blob *blob)
{
    STATE_FIELD(state, blob->size);
    state_require(state, blob->size <= state->size, "size");
    if (state->loading && !state->failed)
        blob->data = allocate(blob->size);
    state_bytes(state, blob->data, blob->size);
}

static void walk(struct state *state, struct image *image, struct guest *guest,
                 struct scheduler *scheduler, const struct machine *machine)
{
    state_begin(state, "keyon machine", 1);
    uint32_t count = image->count;
    STATE_FIELD(state, image->now);
    STATE_FIELD(state, count);
    state_require(state, image->now <= LAST_TICK, "time");
    state_end(state);
    if (!state->failed && count != image->count) {
        keyon_fail(state->error, "the state has %u devices, and this machine has %zu",
                   (unsigned)count, image->count);
        state->failed = true;
    }
    guest_walk(state, guest);
    scheduler_walk(state, scheduler, machine);
    for (size_t i = 0; i < image->count; i++) {
        struct device_image *device = &image->devices[i];
        state_begin(state, "device", 1);
        STATE_ARRAY(state, device->class_name);
        STATE_FIELD(state, device->origin);
        walk_blob(state, &device->input);
        walk_blob(state, &device->state);
        state_require(state, device->origin <= image->now, "time");
        state_require(state, device->input.size % sizeof(keyon_frame) == 0, "input size");
        state_end(state);
    }
}

static bool take_image(struct image *image, struct machine *machine, keyon_error *error)
{
    machine_sync(machine);
    for (size_t i = 0; i < image->count; i++) {
        const struct device *device = machine->devices.items[i];
        struct device_image *to = &image->devices[i];
        if (!device->has.saving)
            return keyon_fail(error, "%s lacks the extension %s", device->class->name,
                              KEYON_EXT_STATE);
        if (device->planner)
            return keyon_fail(error, "%s is playing a trace, which is not part of its state",
                              device->class->name);
        strncpy(to->class_name, device->class->name, CLASS_NAME_BYTES - 1);
        to->origin = device->origin;
        to->input.size = (device->input.count - device->input_taken) * sizeof(keyon_frame);
        to->input.data = allocate(to->input.size);
        if (to->input.size > 0)
            memcpy(to->input.data, device->input.items + device->input_taken, to->input.size);
        to->state.size = device->has.saving->save(device->self, NULL, 0);
        to->state.data = allocate(to->state.size);
        device->has.saving->save(device->self, to->state.data, to->state.size);
    }
    return true;
}

uint8_t *machine_save(struct machine *machine, size_t *size, keyon_error *error)
{
    struct image image = image_for(machine);
    uint8_t *bytes = NULL;
    if (take_image(&image, machine, error)) {
        struct state state = state_saver(NULL, 0);
        walk(&state, &image, &machine->guest, &machine->scheduler, machine);
        *size = state.at;
        bytes = allocate(*size);
        state = state_saver(bytes, *size);
        walk(&state, &image, &machine->guest, &machine->scheduler, machine);
    }
    image_free(&image);
    return bytes;
}

static bool load_device(struct device *device, const struct device_image *image, keyon_error *error)
{
    if (strncmp(image->class_name, device->class->name, CLASS_NAME_BYTES - 1) != 0)
        return keyon_fail(error, "the state has %.*s where this machine has %s",
                          CLASS_NAME_BYTES - 1, image->class_name, device->class->name);
    const keyon_bytes state = { image->state.data, image->state.size };
    return device->has.saving->load(device->self, state, error);
}

static bool load_devices(struct machine *machine, const struct image *image, keyon_error *error)
{
    struct image before = image_for(machine);
    size_t loaded = 0;
    if (take_image(&before, machine, error)) {
        while (loaded < image->count &&
               load_device(machine->devices.items[loaded], &image->devices[loaded], error))
            loaded++;
    }
    for (size_t i = 0; i < loaded && loaded < image->count; i++)
        load_device(machine->devices.items[i], &before.devices[i], NULL);
    image_free(&before);
    return loaded == image->count;
}

static void adopt_clocks_and_inputs(struct machine *machine, const struct image *image)
{
    machine->now = image->now;
    for (size_t i = 0; i < image->count; i++) {
        struct device *device = machine->devices.items[i];
        const struct blob *input = &image->devices[i].input;
        device->origin = image->devices[i].origin;
        device->rendered = device_frame_now(device);
        device->input.count = device->input_taken = 0;
        const size_t frames = input->size / sizeof(keyon_frame);
        memcpy(ARRAY_ADD(device->input, frames), input->data, input->size);
    }
}

bool machine_load(struct machine *machine, keyon_bytes bytes, keyon_error *error)
{
    struct image image = image_for(machine);
    struct guest guest = { 0 };
    struct scheduler scheduler = { 0 };
    struct state state = state_loader(bytes, error);
    walk(&state, &image, &guest, &scheduler, machine);
    const bool loaded = state_finish(&state) && load_devices(machine, &image, error);
    if (loaded) {
        adopt_clocks_and_inputs(machine, &image);
        guest_free(&machine->guest);
        machine->guest = guest;
        scheduler_free(&machine->scheduler);
        machine->scheduler = scheduler;
    } else {
        guest_free(&guest);
        scheduler_free(&scheduler);
    }
    image_free(&image);
    return loaded;
}
