/* A plugin for testing the host: `toy`, a chip that outputs its one register, and `toy_driver`,
 * which adds 1 to that register a hundred times a second. */
#include <stdlib.h>

#include "keyon/plugin.h"
#include "support/state.h"

#ifndef TOY_ABI
#define TOY_ABI KEYON_ABI
#endif

enum { CLOCK_HZ = 1 << 20, CYCLES = 1024, LEVEL_ADDRESS = 0x10, DRIVER_HZ = 100 };

struct toy {
    const keyon_host *host;
    keyon_link chip;
    keyon_listener listener;
    const keyon_frame *input;
    size_t input_frames;
    keyon_bytes kept;
    struct toy_fields {
        uint64_t count; /* the chip's frames, or the driver's ticks */
        uint16_t level;
        uint8_t ram[16];
    } fields;
};

#define TOY ((struct toy *)device)

static keyon_device *create(const keyon_host *host, const char *const *options, keyon_error *error)
{
    if (strcmp(options[0], "broken") == 0) {
        keyon_fail(error, "it is broken");
        return NULL;
    }
    struct toy *toy = calloc(1, sizeof *toy);
    toy->host = host;
    toy->chip = host->link(host, "toy", KEYON_EXT_BUS);
    return (keyon_device *)toy;
}

static void destroy(keyon_device *device)
{
    free(device);
}

static void reset(keyon_device *device)
{
    TOY->fields = (struct toy_fields){ 0 };
}

static keyon_format format(const keyon_device *device)
{
    return TOY->chip.table ? (keyon_format){ DRIVER_HZ } : (keyon_format){ CLOCK_HZ, CYCLES, 1 };
}

static void render(keyon_device *device, void *out, uint32_t frames)
{
    for (uint32_t i = 0; i < frames; i++) {
        const int16_t right = i < TOY->input_frames ? TOY->input[i].right : 0;
        ((keyon_frame *)out)[i] = (keyon_frame){ (int16_t)TOY->fields.level, right };
    }
    TOY->input_frames = 0;
    TOY->fields.count += frames;
}

static uint16_t read16(keyon_device *device, uint32_t address)
{
    return address == LEVEL_ADDRESS ? TOY->fields.level : (uint16_t)TOY->fields.count;
}

static void write16(keyon_device *device, uint32_t address, uint16_t value)
{
    if (address == LEVEL_ADDRESS)
        TOY->fields.level = value;
    const keyon_event event = { TOY->fields.count * CYCLES, 0, 0, { value } };
    if (TOY->listener.event)
        TOY->listener.event(TOY->listener.context, &event);
}

static void peek(keyon_device *device, uint32_t region, uint32_t at, uint8_t *out, size_t size)
{
    memcpy(out, TOY->fields.ram + region + at, size);
}

static void poke(keyon_device *device, uint32_t region, uint32_t at, const uint8_t *in, size_t size)
{
    memcpy(TOY->fields.ram + region + at, in, size);
}

static void feed(keyon_device *device, const keyon_frame *frames, size_t count)
{
    TOY->input = frames;
    TOY->input_frames = count;
}

static void listen(keyon_device *device, keyon_listener listener)
{
    TOY->listener = listener;
}

static keyon_time next(const keyon_device *device)
{
    return TOY->fields.count + 1;
}

static void advance(keyon_device *device, keyon_time now)
{
    const keyon_bus *bus = TOY->chip.table;
    for (; TOY->fields.count < now; TOY->fields.count++)
        bus->write16(TOY->chip.device, LEVEL_ADDRESS,
                     bus->read16(TOY->chip.device, LEVEL_ADDRESS) + 1);
}

static void walk(struct state *state, struct toy_fields *fields)
{
    state_begin(state, "toy", 1);
    STATE_FIELD(state, fields->count);
    STATE_FIELD(state, fields->level);
    STATE_ARRAY(state, fields->ram);
    state_end(state);
}

static size_t save(keyon_device *device, uint8_t *out, size_t capacity)
{
    struct state state = state_saver(out, capacity);
    walk(&state, &TOY->fields);
    return state.at;
}

static bool load(keyon_device *device, keyon_bytes bytes, keyon_error *error)
{
    struct toy_fields fields = { 0 };
    struct state state = state_loader(bytes, error);
    walk(&state, &fields);
    if (state_finish(&state))
        TOY->fields = fields;
    return !state.failed;
}

static const void *extension(const keyon_device *device, const char *name)
{
    static const keyon_region regions[] = { { "ram", 16 }, { 0 } };
    static const keyon_event_kind kinds[] = { { "write", { "value" }, "A write." }, { 0 } };
    static const keyon_bus bus = { read16, write16 };
    static const keyon_memory memory = { regions, peek, poke };
    static const keyon_input input = { "line", feed };
    static const keyon_events events = { kinds, listen };
    static const keyon_timer timer = { next, advance };
    static const keyon_saving saving = { save, load };
    if (strcmp(name, KEYON_EXT_STATE) == 0)
        return &saving;
    if (TOY->chip.table)
        return strcmp(name, KEYON_EXT_TIMER) == 0 ? &timer : NULL;
    if (strcmp(name, KEYON_EXT_BUS) == 0)
        return &bus;
    if (strcmp(name, KEYON_EXT_MEMORY) == 0)
        return &memory;
    if (strcmp(name, KEYON_EXT_INPUT) == 0)
        return &input;
    return strcmp(name, KEYON_EXT_EVENTS) == 0 ? &events : NULL;
}

static keyon_outcome spend(keyon_device *device, keyon_call *call)
{
    (void)device;
    if (call->arguments[0].integer < 0) {
        keyon_fail(call->error, "time cannot run backwards");
        return KEYON_MISUSE;
    }
    call->cost = call->arguments[0].integer;
    call->reply->integer(call->reply, NULL, (int64_t)call->time);
    return KEYON_DONE;
}

static keyon_outcome fetch(keyon_device *device, keyon_call *call)
{
    const uint32_t size = call->arguments[1].integer;
    const uint8_t *bytes = TOY->host->guest(TOY->host, call->arguments[0].integer, size);
    if (!bytes) {
        keyon_fail(call->error, "unmapped");
        return KEYON_BAD_DATA;
    }
    call->reply->bytes(call->reply, NULL, bytes, size);
    return KEYON_DONE;
}

static keyon_outcome keep(keyon_device *device, keyon_call *call)
{
    if (call->arguments[0].given)
        TOY->kept = call->arguments[0].bytes;
    call->reply->bytes(call->reply, NULL, TOY->kept.data, TOY->kept.size);
    return KEYON_DONE;
}

static keyon_outcome survey(keyon_device *device, keyon_call *call)
{
    (void)device;
    const keyon_file *file = &call->arguments[0].file;
    keyon_reply *reply = call->reply;
    char tail[2];
    reply->open(reply, NULL);
    reply->bytes(reply, "tail", tail, file->read(file->context, file->size - 1, tail, sizeof tail));
    reply->open(reply, "list");
    reply->open(reply, NULL);
    reply->boolean(reply, "nested", true);
    reply->close(reply);
    reply->number(reply, NULL, 0.5);
    reply->close(reply);
    reply->close(reply);
    reply->integer(reply, NULL, (int64_t)file->size);
    return KEYON_DONE;
}

static const keyon_method methods[] = {
    { "spend", spend, { { "cycles", KEYON_WORD } }, "Costs that much." },
    { "fetch", fetch, { { "buffer", KEYON_ADDRESS }, { "size", KEYON_INT } }, "Reads memory." },
    { "keep", keep, { { "bytes", KEYON_KEPT_BYTES, true } }, "Gives what it was last given." },
    { 0 },
};
static const keyon_method functions[] = {
    { "survey", survey, { { "file", KEYON_FILE } }, "Gives a nested table and the size." },
    { 0 },
};
static const keyon_option options[] = { { "mood", "fine", "fine|broken", "How it is." }, { 0 } };
static const keyon_need needs[] = { { "toy", KEYON_EXT_BUS }, { 0 } };

#define CLASS(class_name, ...)                                                                     \
    &(const keyon_class)                                                                           \
    {                                                                                              \
        .name = (class_name), .doc = "For tests.", .options = options, .create = create,           \
        .destroy = destroy, .reset = reset, .format = format, __VA_ARGS__                          \
    }

static const keyon_class *const classes[] = {
    CLASS("toy", .provides = "toy", .methods = methods, .render = render, .extension = extension),
    CLASS("toy_driver", .provides = "toy_driver", .needs = needs, .extension = extension),
    CLASS("toy_bare", .provides = "toy", .render = render),
    NULL,
};
static const keyon_method *const function_lists[] = { functions, NULL };

const keyon_plugin keyon_entry = { TOY_ABI, "toy", classes, function_lists };
