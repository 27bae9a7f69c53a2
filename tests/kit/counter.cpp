// A plugin in C++ whose state is an inline variable: two devices agree only if each has its own.
// install.sh builds it.
#include <string_view>

#include <keyon/plugin.h>

struct keyon_device {
    static inline int16_t frames_made;
};

static keyon_class describe()
{
    keyon_class counter{};
    counter.name = counter.provides = "counter";
    counter.has_globals = true;
    counter.create = [](const keyon_host *, const char *const *, keyon_error *) {
        keyon_device::frames_made = 0;
        return new keyon_device;
    };
    counter.destroy = [](keyon_device *device) { delete device; };
    counter.format = [](const keyon_device *) { return keyon_format{ 44100, 1, 1, KEYON_S16 }; };
    counter.render = [](keyon_device *, void *out, uint32_t frames) {
        for (uint32_t i = 0; i < frames; i++)
            static_cast<keyon_frame *>(out)[i] = { keyon_device::frames_made++, 0 };
    };
    counter.extension = [](const keyon_device *, const char *name) -> const void * {
        static const keyon_bus bus = { [](keyon_device *, uint32_t) { return uint16_t{}; },
                                       [](keyon_device *, uint32_t, uint16_t) {}, nullptr,
                                       nullptr };
        return std::string_view(name) == KEYON_EXT_BUS ? &bus : nullptr;
    };
    return counter;
}

static const keyon_class counter = describe();
static const keyon_class *const classes[] = { &counter, nullptr };

const keyon_plugin keyon_entry = { KEYON_ABI, "counter", classes, nullptr };
