#include "rig.h"

#include <stdlib.h>
#include <string.h>

static size_t read_bytes(void *context, uint64_t offset, void *out, size_t size)
{
    const keyon_bytes *bytes = context;
    if (offset >= bytes->size)
        return 0;
    size = size < bytes->size - offset ? size : (size_t)(bytes->size - offset);
    memcpy(out, bytes->data + offset, size);
    return size;
}

keyon_file rig_file(keyon_bytes *bytes)
{
    return (keyon_file){ bytes->size, read_bytes, bytes };
}

static uint64_t hashed(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3U + 1;
    return hash;
}

static void take_integer(keyon_reply *reply, const char *key, int64_t value)
{
    (void)reply, (void)key, (void)value;
}

static void take_boolean(keyon_reply *reply, const char *key, bool value)
{
    take_integer(reply, key, value);
}

static void take_bytes(keyon_reply *reply, const char *key, const void *data, size_t size)
{
    volatile uint64_t hash = hashed(0, data, size);
    take_integer(reply, key, (int64_t)hash);
}

static void take_open(keyon_reply *reply, const char *key)
{
    take_integer(reply, key, 0);
}

static void take_close(keyon_reply *reply)
{
    (void)reply;
}

keyon_reply rig_reply = { take_integer, NULL, take_boolean, take_bytes, take_open, take_close };

static void receive(keyon_device *device, const uint8_t *data, size_t size)
{
    struct rig *rig = (struct rig *)device;
    rig->hash = hashed(hashed(rig->hash, &rig->now, sizeof rig->now), data, size);
}

static uint16_t read16(keyon_device *device, uint32_t address)
{
    (void)device, (void)address;
    return 0;
}

static void write16(keyon_device *device, uint32_t address, uint16_t value)
{
    const uint32_t words[] = { address, value };
    receive(device, (const uint8_t *)words, sizeof words);
}

static void feed(keyon_device *device, const keyon_frame *frames, size_t count)
{
    receive(device, (const uint8_t *)frames, count * sizeof *frames);
}

static keyon_link link_to(const keyon_host *host, const char *interface_name, const char *extension)
{
    static const keyon_bus bus = { read16, write16, receive };
    static const keyon_input input = { "cd", feed };
    (void)interface_name;
    keyon_link link = { (keyon_device *)host };
    if (strcmp(extension, KEYON_EXT_BUS) == 0)
        link.table = &bus;
    else if (strcmp(extension, KEYON_EXT_INPUT) == 0)
        link.table = &input;
    return link;
}

const keyon_method *rig_method(const keyon_method *methods, const char *name)
{
    while (strcmp(methods->name, name) != 0)
        methods++;
    return methods;
}

void rig_open(struct rig *rig, const keyon_class *class, keyon_file file)
{
    *rig = (struct rig){ .host = { link_to }, .class = class };
    rig->device = class->create(&rig->host, NULL, NULL);
    if (!rig->device)
        abort();
    const keyon_argument argument = { .given = true, .file = file };
    rig_method(class->methods, "insert")->call(rig->device, &(keyon_call){ &argument });
}

void rig_close(struct rig *rig)
{
    rig->class->destroy(rig->device);
}

const void *rig_extension(const struct rig *rig, const char *name)
{
    return rig->class->extension(rig->device, name);
}

keyon_outcome rig_call(struct rig *rig, const char *name, const int64_t values[5])
{
    keyon_argument arguments[5];
    for (size_t i = 0; i < KEYON_COUNT(arguments); i++)
        arguments[i] = (keyon_argument){ .given = true, .integer = values[i] };
    keyon_call call = { arguments, .time = rig->now, .reply = &rig_reply };
    return rig_method(rig->class->methods, name)->call(rig->device, &call);
}

void rig_run(struct rig *rig, keyon_time frames)
{
    const keyon_timer *timer = rig_extension(rig, KEYON_EXT_TIMER);
    const keyon_time end = rig->now + frames;
    while (rig->now < end) {
        const keyon_time next = timer->next(rig->device);
        if (next <= rig->now)
            abort();
        rig->now = next < end ? next : end;
        timer->advance(rig->device, rig->now);
    }
}
