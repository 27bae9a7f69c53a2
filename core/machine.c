#include "machine.h"

static struct machine *machine_of(const keyon_host *host)
{
    return ((const struct device *)host)->machine;
}

static uint8_t *serve_guest(const keyon_host *host, uint32_t address, uint32_t size)
{
    return guest_at(&machine_of(host)->guest, address, size);
}

static void serve_warn(const keyon_host *host, const char *text)
{
    machine_warn(machine_of(host), text);
}

static void serve_wake(const keyon_host *host, uint32_t thread)
{
    scheduler_wake(machine_of(host), (const struct device *)host, thread);
}

static bool serve_set_dispatch(const keyon_host *host, bool enabled)
{
    return scheduler_set_dispatch(machine_of(host), enabled);
}

const keyon_host machine_services = { link_to, serve_guest, serve_warn, serve_wake,
                                      serve_set_dispatch };

void machine_clear(struct machine *machine)
{
    while (machine->devices.count > 0)
        device_destroy(machine->devices.items[--machine->devices.count]);
    free(machine->devices.items);
    for (size_t i = 0; i < machine->warnings.count; i++)
        free(machine->warnings.items[i]);
    free(machine->warnings.items);
    guest_free(&machine->guest);
    scheduler_free(&machine->scheduler);
    *machine = (struct machine){ 0 };
}

static uint64_t due_at(const struct device *device)
{
    if (!device->has.timer)
        return KEYON_NEVER;
    return device_tick_at(device, device->has.timer->next(device->self));
}

uint64_t machine_next_due(const struct machine *machine)
{
    uint64_t first = KEYON_NEVER;
    for (size_t i = 0; i < machine->devices.count; i++) {
        const uint64_t due = due_at(machine->devices.items[i]);
        if (due < first)
            first = due;
    }
    return first;
}

/* A timer that stays due would hang the machine, so it is dropped. */
static void run_timer(struct device *device)
{
    device_sync(device);
    if (due_at(device) > device->machine->now)
        return;
    keyon_error error;
    keyon_fail(&error, "%s is stopped: its timer does not move on", device->class->name);
    machine_warn(device->machine, error.text);
    device->has.timer = NULL;
}

void machine_advance(struct machine *machine, uint64_t until)
{
    if (until > LAST_TICK)
        until = LAST_TICK;
    for (uint64_t due; (due = machine_next_due(machine)) <= until;) {
        if (due > machine->now)
            machine->now = due;
        for (size_t i = 0; i < machine->devices.count; i++) {
            if (due_at(machine->devices.items[i]) <= machine->now)
                run_timer(machine->devices.items[i]);
        }
    }
    if (until > machine->now)
        machine->now = until;
}

void machine_sync(struct machine *machine)
{
    for (size_t i = 0; i < machine->devices.count; i++)
        device_sync(machine->devices.items[i]);
}

void machine_warn(struct machine *machine, const char *text)
{
    if (machine->warnings.count == MAX_WARNINGS)
        return;
    for (size_t i = 0; i < machine->warnings.count; i++) {
        if (strcmp(machine->warnings.items[i], text) == 0)
            return;
    }
    *ARRAY_ADD(machine->warnings, 1) = copy_text(text, strlen(text));
    if (!machine->quiet)
        fprintf(stderr, "keyon: warning: %s\n", text);
}
