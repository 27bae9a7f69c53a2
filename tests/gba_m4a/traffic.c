#include "traffic.h"

#include "support/bytes.h"

static void poke(gba_m4a *core, uint32_t address, uint32_t value, bool whole_word)
{
    uint8_t *at = gba_m4a_ram(core, whole_word ? address & ~3U : address, 4);
    if (at && whole_word)
        store_le32(at, value);
    else if (at)
        *at = (uint8_t)value;
}

static void wild_step(gba_m4a *core, unsigned kind, unsigned small, uint32_t offset, uint32_t word)
{
    enum { BEFORE_RINGS = 0x350, WORK_BYTES = 0x1000 };
    const uint32_t player = gba_m4a_player_address(core, small % 4);
    gba_m4a_cpu cpu = { { kind & 1 ? player : word, kind & 1 ? word : GBA_M4A_IWRAM + offset,
                          small } };
    if (kind < 2)
        gba_m4a_call(core, (gba_m4a_swi)(GBA_M4A_SOUND_BIAS + offset % 19), &cpu, NULL);
    else if (kind < 4)
        poke(core, GBA_M4A_BOOT_AREA + (offset + (small & 1)) % BEFORE_RINGS, word, kind & 1);
    else if (kind < 6)
        poke(core, GBA_M4A_BOOT_WORK + (offset + small * 0x1000 / 256) % WORK_BYTES, word,
             kind & 1);
    else
        gba_m4a_write(core, GBA_M4A_IO + 0x60 + small, word, 1U << offset % 3);
}

uint32_t traffic_step(gba_m4a *core, const uint8_t *step, bool wild)
{
    static const gba_m4a_swi plain_calls[] = { GBA_M4A_DRIVER_MAIN, GBA_M4A_DRIVER_VSYNC,
                                               GBA_M4A_CHANNEL_CLEAR, GBA_M4A_VSYNC_ON };
    const unsigned kind = step[0] % 16, small = step[1], number = load_le16(step + 2) % 4096;
    const uint32_t word = load_le32(step + 4);
    gba_m4a_cpu cpu = { { 0x00801100 | (word & 0x0037F77F) } };
    if (kind >= 8 && wild) {
        wild_step(core, kind - 8, small, number, word);
        return step[0] >= 128 ? number : 0;
    }
    switch (kind) {
    case 0:
        gba_m4a_steer(core, small % 4, (gba_m4a_control)(small / 4 % 12), word >> 16, word % 0x200);
        break;
    case 1:
        gba_m4a_call(core, plain_calls[small % 4], &cpu, NULL);
        break;
    case 2:
        gba_m4a_call(core, GBA_M4A_DRIVER_MODE, &cpu, NULL);
        break;
    case 3:
        *gba_m4a_coming_faults(core) =
            (gba_m4a_faults){ small & 3, word % 400000, small >> 2 & 1, small >> 3 & 1 };
        break;
    case 4:
        gba_m4a_set_stereo(core, small & 1);
        break;
    case 5:
        gba_m4a_play(core, small % 97, (gba_m4a_start)(word % 5));
        break;
    case 6:
        gba_m4a_play(core, small % 97, GBA_M4A_START);
        break;
    default:
        break;
    }
    return number;
}
