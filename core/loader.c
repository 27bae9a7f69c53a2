#include "loader.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "array.h"
#include "device.h"

static bool check_methods(const keyon_method *methods, keyon_error *error)
{
    for (const keyon_method *method = methods; method && method->name; method++) {
        if (!method->call)
            return keyon_fail(error, "its method %s has no function", method->name);
    }
    return true;
}

static bool check_class(const keyon_class *class, keyon_error *error)
{
    if (!class->name || !class->provides)
        return keyon_fail(error, "one of its classes lacks `name` or `provides`");
    if (!class->create || !class->destroy || !class->format)
        return keyon_fail(error, "its class %s lacks `create`, `destroy` or `format`", class->name);
    if (!class->render && !(class->needs && class->needs->name))
        return keyon_fail(error, "its class %s has neither `render` nor `needs`", class->name);
    for (const keyon_option *option = class->options; option && option->name; option++) {
        if (!option->fallback)
            return keyon_fail(error, "its option %s has no default value", option->name);
    }
    return check_methods(class->methods, error);
}

static bool check_plugin(const keyon_plugin *plugin, keyon_error *error)
{
    if (!plugin)
        return keyon_fail(error, "it is not a keyon plugin: it lacks the symbol keyon_entry");
    if (plugin->abi != KEYON_ABI)
        return keyon_fail(error, "it was built for version %u of the plugin interface, not %d",
                          (unsigned)plugin->abi, KEYON_ABI);
    if (!plugin->name)
        return keyon_fail(error, "its keyon_entry has no name");
    for (size_t i = 0; plugin->classes && plugin->classes[i]; i++) {
        if (!check_class(plugin->classes[i], error))
            return false;
    }
    for (size_t i = 0; plugin->functions && plugin->functions[i]; i++) {
        if (!check_methods(plugin->functions[i], error))
            return false;
    }
    return true;
}

#define NEEDS(table, extension, field)                                                             \
    {                                                                                              \
        has->table && !has->table->field, KEYON_EXT_##extension, #field                            \
    }

bool extensions_check(const struct extensions *has, keyon_error *error)
{
    const struct {
        bool is_missing;
        const char *extension, *field;
    } needs[] = {
        NEEDS(bus, BUS, read16),
        NEEDS(bus, BUS, write16),
        NEEDS(queue, QUEUE, write16_at),
        NEEDS(memory, MEMORY, peek),
        NEEDS(memory, MEMORY, poke),
        NEEDS(input, INPUT, feed),
        NEEDS(interrupt, INTERRUPT, line),
        NEEDS(interrupt, INTERRUPT, edges),
        NEEDS(timer, TIMER, next),
        NEEDS(timer, TIMER, advance),
        NEEDS(waiting, WAITING, resume),
        NEEDS(waiting, WAITING, cancel),
        NEEDS(waiting, WAITING, set_masked),
        NEEDS(waiting, WAITING, drained_at),
        NEEDS(probes, PROBES, read),
        NEEDS(events, EVENTS, kinds),
        NEEDS(events, EVENTS, listen),
        NEEDS(taps, TAPS, format),
        NEEDS(taps, TAPS, attach),
        NEEDS(stems, STEMS, names),
        NEEDS(stems, STEMS, attach),
        NEEDS(stems, STEMS, mute),
        NEEDS(skip, SKIP, skip),
        NEEDS(track, TRACK, length),
        NEEDS(saving, STATE, save),
        NEEDS(saving, STATE, load),
    };
    for (size_t i = 0; i < KEYON_COUNT(needs); i++) {
        if (needs[i].is_missing)
            return keyon_fail(error, "its %s lacks `%s`", needs[i].extension, needs[i].field);
    }
    return true;
}

/* The dynamic linker would map the missing part, and die on touching it. An ELF file ends with its
 * table of sections. */
static bool is_cut_short(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    Elf64_Ehdr header;
    const bool is_elf = read(file, &header, sizeof header) == sizeof header &&
                        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                        header.e_ident[EI_CLASS] == ELFCLASS64;
    const uint64_t size = lseek(file, 0, SEEK_END);
    close(file);
    return is_elf && header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > size;
}

const keyon_plugin *plugin_load(const char *path, keyon_error *error)
{
    if (is_cut_short(path)) {
        keyon_fail(error, "the file is cut short");
        return NULL;
    }
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const char *reason = dlerror();
        const size_t length = strlen(path);
        const bool names_path = strncmp(reason, path, length) == 0 && reason[length] == ':';
        keyon_fail(error, "%s", names_path ? reason + length + 2 : reason);
        return NULL;
    }
    const keyon_plugin *plugin = dlsym(library, "keyon_entry");
    if (check_plugin(plugin, error))
        return plugin;
    dlclose(library);
    return NULL;
}

/* The dynamic linker loads a file only once, so each copy is a file of its own, in memory. It stays
 * open, since the linker also knows a library by its path. */
static const keyon_class *load_twin(const keyon_class *class, keyon_error *error)
{
    Dl_info info;
    const int original = dladdr(class, &info) ? open(info.dli_fname, O_RDONLY | O_CLOEXEC) : -1;
    const int copy = original >= 0 ? memfd_create(class->name, MFD_CLOEXEC) : -1;
    ssize_t sent = copy >= 0 ? 1 : -1;
    while (sent > 0)
        sent = sendfile(copy, original, NULL, 1 << 30);
    if (sent < 0)
        keyon_fail(error, "its library cannot be copied for one more device: %s", strerror(errno));
    if (original >= 0)
        close(original);

    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    const keyon_plugin *plugin = sent == 0 ? plugin_load(path, error) : NULL;
    for (size_t i = 0; plugin && plugin->classes && plugin->classes[i]; i++) {
        if (strcmp(plugin->classes[i]->name, class->name) == 0)
            return plugin->classes[i];
    }
    if (plugin)
        keyon_fail(error, "its library has changed since it was loaded");
    else if (copy >= 0)
        close(copy);
    return NULL;
}

struct twin {
    const keyon_class *original, *class;
    bool in_use;
};

static ARRAY(struct twin) twins;
static pthread_mutex_t twins_lock = PTHREAD_MUTEX_INITIALIZER;

const keyon_class *class_borrow(const keyon_class *class, keyon_error *error)
{
    if (!class->has_globals)
        return class;
    pthread_mutex_lock(&twins_lock);
    const keyon_class *found = NULL;
    bool known = false;
    for (size_t i = 0; i < twins.count && !found; i++) {
        struct twin *twin = &twins.items[i];
        known = known || twin->original == class;
        if (twin->original == class && !twin->in_use) {
            twin->in_use = true;
            found = twin->class;
        }
    }
    if (!found) {
        found = known ? load_twin(class, error) : class;
        if (found)
            *ARRAY_ADD(twins, 1) = (struct twin){ class, found, true };
    }
    pthread_mutex_unlock(&twins_lock);
    return found;
}

void class_return(const keyon_class *borrowed)
{
    if (!borrowed->has_globals)
        return;
    pthread_mutex_lock(&twins_lock);
    for (size_t i = 0; i < twins.count; i++) {
        if (twins.items[i].class == borrowed)
            twins.items[i].in_use = false;
    }
    pthread_mutex_unlock(&twins_lock);
}

char *host_home(void)
{
    static const char inside_the_host = 0;
    Dl_info info;
    dladdr(&inside_the_host, &info);
    char *path = must_have(realpath(info.dli_fname, NULL));
    dirname(path);
    return path;
}
