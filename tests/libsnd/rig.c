#include "rig.h"

#include <stdlib.h>
#include <string.h>

#include "support/crc32.h"

enum { KON = 0x188 / 2, KOFF_HIGH = 0x18E / 2, ENVX = 0xC };

static void note(struct rig *rig, const void *data, size_t size)
{
    rig->other_crc = crc32_add(rig->other_crc, data, size);
}

static uint16_t read16(keyon_device *link, uint32_t address)
{
    const struct rig *rig = (struct rig *)link;
    if (rig->spu)
        return keyon_spu_read(rig->spu, address);
    return address - KEYON_SPU_BASE < 24 * 16 && address % 32 == 16 + ENVX ? 0x1000 : 0;
}

static void write16(keyon_device *link, uint32_t address, uint16_t value)
{
    struct rig *rig = (struct rig *)link;
    const uint32_t index = (address - KEYON_SPU_BASE) / 2, write[] = { address, value };
    if (index >= KEYON_COUNT(rig->registers))
        abort();
    rig->registers[index] =
        value | (index >= KON && index <= KOFF_HIGH ? rig->registers[index] : 0);
    rig->key_ons += index == KON && value;
    note(rig, write, sizeof write);
    if (rig->spu)
        keyon_spu_write(rig->spu, address, value);
}

static void dma_write(keyon_device *link, const uint8_t *data, size_t size)
{
    struct rig *rig = (struct rig *)link;
    if (size % 4 != 0 || size == 0)
        abort();
    note(rig, data + size - 1, 1);
    if (rig->spu)
        keyon_spu_dma_write(rig->spu, data, size);
}

static void feed(keyon_device *link, const keyon_frame *frames, size_t count)
{
    struct rig *rig = (struct rig *)link;
    if (count > RIG_CD_FRAMES - rig->cd_count)
        count = RIG_CD_FRAMES - rig->cd_count;
    memcpy(rig->cd + rig->cd_count, frames, count * sizeof *frames);
    rig->cd_count += count;
}

const void *rig_extension(const struct rig *rig, enum rig_device device, const char *name)
{
    return rig->classes[device]->extension(rig->devices[device], name);
}

static keyon_link link_to(const keyon_host *host, const char *interface_name, const char *extension)
{
    static const keyon_bus bus = { read16, write16, dma_write };
    static const keyon_input input = { "cd", feed };
    const struct rig *rig = (const struct rig *)host;
    if (strcmp(interface_name, "libsnd") == 0)
        return (keyon_link){ rig->devices[RIG_LIBSND], rig_extension(rig, RIG_LIBSND, extension) };
    if (strcmp(extension, KEYON_EXT_BUS) == 0)
        return (keyon_link){ (keyon_device *)rig, &bus };
    return (keyon_link){ (keyon_device *)rig,
                         strcmp(extension, KEYON_EXT_INPUT) == 0 ? &input : NULL };
}

static void warn(const keyon_host *host, const char *text)
{
    (void)host;
    if (!*text)
        abort();
}

static void hear(void *context, const keyon_event *event)
{
    struct rig *rig = context;
    note(rig, event, sizeof *event);
    if (rig->event_count < RIG_EVENTS)
        rig->events[rig->event_count++] = *event;
}

static void add_device(struct rig *rig, enum rig_device device, struct rig_settings settings)
{
    const keyon_class *class = rig->classes[device] = keyon_entry.classes[device];
    const char *const chosen[][2] = { { "profile", settings.profile },
                                      { "tempo", settings.tempo },
                                      { "repair", settings.repair } };
    const char *values[8];
    for (size_t i = 0; class->options[i].name; i++) {
        values[i] = class->options[i].fallback;
        for (size_t k = 0; k < KEYON_COUNT(chosen); k++) {
            if (chosen[k][1] && strcmp(chosen[k][0], class->options[i].name) == 0)
                values[i] = chosen[k][1];
        }
    }
    rig->devices[device] = class->create(&rig->host, values, NULL);
    const keyon_events *events = rig_extension(rig, device, KEYON_EXT_EVENTS);
    events->listen(rig->devices[device], (keyon_listener){ hear, rig });
}

struct rig *rig_create(struct rig_settings settings)
{
    struct rig *rig = calloc(1, sizeof *rig);
    rig->host = (keyon_host){ .link = link_to, .warn = warn };
    if (!settings.silent) {
        /* The vectors start from a chip that has idled for 512 frames. */
        keyon_frame idle[512];
        rig->spu = keyon_spu_create(NULL);
        keyon_spu_render(rig->spu, NULL, idle, KEYON_COUNT(idle));
    }
    add_device(rig, RIG_LIBSND, settings);
    if (settings.legaia)
        add_device(rig, RIG_LEGAIA, settings);
    return rig;
}

void rig_destroy(struct rig *rig)
{
    for (int device = RIG_DEVICES - 1; device >= 0; device--) {
        if (rig->devices[device])
            rig->classes[device]->destroy(rig->devices[device]);
    }
    keyon_spu_destroy(rig->spu);
    free(rig);
}

/* Brings the devices up to the present, and returns when the next one is due. */
static keyon_time catch_up(struct rig *rig)
{
    keyon_time first = KEYON_NEVER;
    for (int device = 0; device < RIG_DEVICES && rig->devices[device]; device++) {
        const keyon_timer *timer = rig_extension(rig, device, KEYON_EXT_TIMER);
        timer->advance(rig->devices[device], rig->now);
        const keyon_time due = timer->next(rig->devices[device]);
        if (due <= rig->now)
            abort();
        first = due < first ? due : first;
    }
    return first;
}

static void render(struct rig *rig, size_t count)
{
    keyon_frame out[KEYON_MAX_FRAMES];
    const size_t fed = rig->cd_count < count ? rig->cd_count : count;
    if (rig->spu) {
        keyon_spu_render(rig->spu, rig->cd, out, fed);
        keyon_spu_render(rig->spu, NULL, out + fed, count - fed);
        rig->audio_crc = crc32_add(rig->audio_crc, out, count * sizeof *out);
        for (size_t i = 0; i < count; i++)
            rig->loud_frames += abs(out[i].left) > 100;
    }
    rig->cd_count -= fed;
    memmove(rig->cd, rig->cd + fed, rig->cd_count * sizeof *rig->cd);
    rig->now += count;
}

void rig_run(struct rig *rig, uint32_t frames)
{
    for (const keyon_time end = rig->now + frames; rig->now < end;) {
        const keyon_time due = catch_up(rig), count = (due < end ? due : end) - rig->now;
        render(rig, count < KEYON_MAX_FRAMES ? count : KEYON_MAX_FRAMES);
    }
}

const keyon_method *rig_method(const struct rig *rig, enum rig_device device, const char *name)
{
    const keyon_method *method = rig->classes[device]->methods;
    while (method->name && strcmp(method->name, name) != 0)
        method++;
    return method->name ? method : NULL;
}

struct answer {
    keyon_reply reply;
    struct rig *rig;
};

static void take_integer(keyon_reply *reply, const char *key, int64_t value)
{
    (void)key;
    struct rig *rig = ((struct answer *)reply)->rig;
    rig->results[rig->result_count++] = value;
    note(rig, &value, sizeof value);
}

static void take_boolean(keyon_reply *reply, const char *key, bool value)
{
    take_integer(reply, key, value);
}

static void open_table(keyon_reply *reply, const char *key)
{
    (void)reply, (void)key;
}

static void close_table(keyon_reply *reply)
{
    (void)reply;
}

keyon_outcome rig_call(struct rig *rig, enum rig_device device, const keyon_method *method,
                       const keyon_argument *arguments)
{
    struct answer answer = { { .integer = take_integer,
                               .boolean = take_boolean,
                               .open = open_table,
                               .close = close_table },
                             rig };
    keyon_error error;
    keyon_call call = { .arguments = arguments,
                        .selector = method->selector,
                        .time = rig->now,
                        .reply = &answer.reply,
                        .error = &error };
    catch_up(rig);
    rig->result_count = 0;
    return method->call(rig->devices[device], &call);
}

keyon_bytes rig_save(struct rig *rig, enum rig_device device)
{
    const keyon_saving *saving = rig_extension(rig, device, KEYON_EXT_STATE);
    catch_up(rig);
    const size_t size = saving->save(rig->devices[device], NULL, 0);
    uint8_t *data = malloc(size);
    if (saving->save(rig->devices[device], data, size) != size)
        abort();
    return (keyon_bytes){ data, size };
}

bool rig_load(struct rig *rig, enum rig_device device, keyon_bytes state, keyon_error *error)
{
    const keyon_saving *saving = rig_extension(rig, device, KEYON_EXT_STATE);
    return saving->load(rig->devices[device], state, error);
}

keyon_bytes read_whole_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0) {
        perror(path);
        abort();
    }
    const size_t size = (size_t)ftell(file);
    uint8_t *data = calloc(size + 1, 1);
    if (fseek(file, 0, SEEK_SET) != 0 || fread(data, 1, size, file) != size)
        abort();
    fclose(file);
    return (keyon_bytes){ data, size };
}
