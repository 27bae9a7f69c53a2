/* The executable's tables, and the voice that a character gives after a battle. */
#include <string.h>

#include "director.h"

/* Offsets in SCUS_942.54, whose byte 0 stands for the address 0x8000F800. */
enum { CUES_AT = 0x5F998, CLIPS_AT = 0x69080, POSES_AT = 0x690A0 };
enum { WEAKENING_STATUS = 0x107B, VICTORY_CUE = 0x23D, VICTORY_SLOT = 7 };
enum { PAIR_HEALTHY, PAIR_ALTERNATIVE, PAIR_WEAK };

bool victory_read_tables(struct director *director, keyon_bytes executable, keyon_error *error)
{
    struct victory *victory = &director->victory;
    if (executable.size < 8 || memcmp(executable.data, "PS-X EXE", 8) != 0)
        return keyon_fail(error, "not a PS1 executable: it does not start with \"PS-X EXE\"");
    if (executable.size < POSES_AT + sizeof victory->poses)
        return keyon_fail(error, "the executable has %zu bytes, too few for SCUS_942.54",
                          executable.size);
    /* The fourth row may be unused, so only the party's three identify the game. */
    for (int index = 0; index < 3 * CHARACTER_POSES; index++) {
        const uint8_t pose = executable.data[POSES_AT + index];
        if (pose < FIRST_POSE || pose >= FIRST_POSE + POSES)
            return keyon_fail(error,
                              "the executable has no pose table at offset 0x%X; only the US "
                              "release, SCUS_942.54, is known",
                              POSES_AT);
    }
    memcpy(director->cues.fixed, executable.data + CUES_AT, sizeof director->cues.fixed);
    memcpy(victory->clips, executable.data + CLIPS_AT, sizeof victory->clips);
    memcpy(victory->poses, executable.data + POSES_AT, sizeof victory->poses);
    victory->has_tables = true;
    return true;
}

/* The generator of the console's BIOS. Its high bits are the better ones. */
static int draw(struct victory *victory, int choices)
{
    victory->seed = victory->seed * 0x41C64E6DU + 0x3039;
    return (int)(victory->seed >> 16 & 0x7FFF) * choices >> 15;
}

static int tier_of(int64_t hp, int64_t max_hp, uint32_t status)
{
    if (status & WEAKENING_STATUS)
        return 4;
    int tier = 0;
    while (tier < 3 && hp * 4 < max_hp * (3 - tier))
        tier++;
    return tier;
}

struct victory_pick victory_pick(struct victory *victory, int character, int32_t hp, int32_t max_hp,
                                 uint32_t status)
{
    static const int weak_quarters[] = { 0, 0, 2, 3, 4 };
    const int tier = tier_of(hp, max_hp, status);
    const int pair = draw(victory, 4) < weak_quarters[tier] ? PAIR_WEAK : draw(victory, 2);
    const int pose = victory->poses[character - 1][2 * pair + draw(victory, 2)];
    const bool known = pose >= FIRST_POSE && pose < FIRST_POSE + POSES;
    return (struct victory_pick){ tier, pose,
                                  known ? victory->clips[character - 1][pose - FIRST_POSE] - 1
                                        : NONE };
}

bool victory_play(struct director *director, keyon_bytes vh, keyon_bytes vb, keyon_error *error)
{
    /* For want of the battle's own table: program 0, key 60, one voice. */
    static const uint8_t plain[CUE_BYTES] = { 0, 0, 60, 1, VICTORY_SLOT }, absent[CUE_BYTES];
    if (!bank_load(director, VICTORY_SLOT, vh, vb, error))
        return false;
    uint8_t *cue = director->cues.scene[VICTORY_CUE - FIRST_SCENE_CUE];
    if (memcmp(cue, absent, CUE_BYTES) == 0)
        memcpy(cue, plain, CUE_BYTES);
    cue_push(director, VICTORY_CUE);
    return true;
}
