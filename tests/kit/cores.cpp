// Uses every installed core from one C++ program. install.sh builds it.
#include <memory>
#include <vector>

#include <keyon/gba_m4a.h>
#include <keyon/libsnd.h>
#include <keyon/psp_sceaudio.h>
#include <keyon/psx_spu.h>
#include <keyon/psx_spu_hifi.h>

template <typename Core>
static std::unique_ptr<Core, void (*)(Core *)> own(Core *core, void (*destroy)(Core *))
{
    return { core, destroy };
}

// libsnd's start-up enables the chip that it is given, through callbacks.
static bool libsnd_drives_the_spu()
{
    const auto spu = own(keyon_spu_create(nullptr), keyon_spu_destroy);
    keyon_libsnd_config config{};
    config.context = spu.get();
    config.read16 = [](void *chip, uint32_t address) {
        return keyon_spu_read(static_cast<keyon_spu *>(chip), address);
    };
    config.write16 = [](void *chip, uint32_t address, uint16_t value) {
        keyon_spu_write(static_cast<keyon_spu *>(chip), address, value);
    };
    config.dma_write = [](void *chip, const uint8_t *data, size_t size) {
        keyon_spu_dma_write(static_cast<keyon_spu *>(chip), data, size);
    };
    const auto snd = own(keyon_libsnd_create(&config), keyon_libsnd_destroy);
    return snd && keyon_spu_view_chip(spu.get()).control >> 15 == 1;
}

static bool hifi_keeps_time()
{
    const auto hifi = own(keyon_spu_hifi_create(nullptr), keyon_spu_hifi_destroy);
    std::vector<keyon_float_frame> frames(10);
    keyon_spu_hifi_render(hifi.get(), nullptr, frames.data(), frames.size());
    return keyon_spu_time(keyon_spu_hifi_chip(hifi.get())) == 7680;
}

static bool the_others_start()
{
    gba_m4a_config gba{};
    gba.rate_hz = 48000;
    psp_sceaudio_config psp{};
    psp.memory = [](void *, uint32_t, uint32_t) -> uint8_t * { return nullptr; };
    psp.wake = [](void *, uint32_t) {};
    return own(gba_m4a_create(&gba, nullptr), gba_m4a_destroy) &&
           own(psp_sceaudio_create(&psp), psp_sceaudio_destroy);
}

int main()
{
    return libsnd_drives_the_spu() && hifi_keeps_time() && the_others_start() ? 0 : 1;
}
