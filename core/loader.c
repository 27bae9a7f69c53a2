#include "loader.h"

#include <dlfcn.h>
#include <libgen.h>

#include "array.h"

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

const keyon_plugin *plugin_load(const char *path, keyon_error *error)
{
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

char *host_home(void)
{
    static const char inside_the_host = 0;
    Dl_info info;
    dladdr(&inside_the_host, &info);
    char *path = must_have(realpath(info.dli_fname, NULL));
    dirname(path);
    return path;
}
