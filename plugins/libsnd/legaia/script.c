/* A queue of the script machine's two sound instructions. */
#include <string.h>

#include "director.h"
#include "support/bytes.h"

enum { OPCODE_MUSIC = 0x35, OPCODE_CUE = 0x36, CUE_PUSH = 0x8000, CUE_DELAY = 0x8004 };

static size_t size_of(const uint8_t *instruction)
{
    return instruction[0] == OPCODE_MUSIC ? 4 : 5;
}

static bool script_is_valid(keyon_bytes code, keyon_error *error)
{
    for (size_t at = 0; at < code.size; at += size_of(code.data + at)) {
        const uint8_t *instruction = code.data + at;
        if (instruction[0] != OPCODE_MUSIC && instruction[0] != OPCODE_CUE)
            return keyon_fail(error, "offset %zu holds opcode %02X; only 35 and 36 are known", at,
                              instruction[0]);
        if (code.size - at < size_of(instruction))
            return keyon_fail(error, "the instruction at offset %zu is cut short", at);
        const uint16_t kind = load_le16(instruction + 1);
        if (instruction[0] == OPCODE_CUE && kind != CUE_PUSH && kind != CUE_DELAY)
            return keyon_fail(error,
                              "opcode 36 at offset %zu has kind %04X; only 8000 and 8004 are known",
                              at, kind);
    }
    return true;
}

bool script_append(struct director *director, keyon_bytes code, keyon_error *error)
{
    if (!script_is_valid(code, error))
        return false;
    if (code.size > (size_t)MAX_SCRIPT_BYTES - director->script_size)
        return keyon_fail(error, "at most %d bytes of script can wait", MAX_SCRIPT_BYTES);
    memcpy(director->script + director->script_size, code.data, code.size);
    director->script_size += (uint16_t)code.size;
    return true;
}

/* Returns false if the instruction must run again in the next frame. */
static bool execute(struct director *director, const uint8_t *instruction)
{
    const uint16_t operand = load_le16(instruction + 1);
    if (instruction[0] == OPCODE_MUSIC)
        return music_operate(director, (int16_t)operand, instruction[3]);
    if (operand == CUE_PUSH)
        cue_push(director, (int16_t)load_le16(instruction + 3));
    else
        cue_delay(director, load_le16(instruction + 3));
    return true;
}

void script_run(struct director *director)
{
    if (director->music.scene_phase != SCENE_LOADED)
        return;
    size_t done = 0;
    while (done < director->script_size && execute(director, director->script + done))
        done += size_of(director->script + done);
    director->script_size -= (uint16_t)done;
    memmove(director->script, director->script + done, director->script_size);
}
