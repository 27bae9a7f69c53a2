/* The legaia device's methods: what the rest of the game asks of its sound code. */
#include <string.h>

#include "../plugin/arguments.h"
#include "director.h"

enum { LINE_VOLUME = 117, MOVIE_VOLUME = 127, FIRST_GREAT_SPELL = 0x99 };

/* Defines a method from a body that sees `director` and `call`. */
#define METHOD(name)                                                                               \
    static keyon_outcome name##_body(struct director *director, keyon_call *call);                 \
    static keyon_outcome name(keyon_device *device, keyon_call *call)                              \
    {                                                                                              \
        return name##_body(director_of(device), call);                                             \
    }                                                                                              \
    static keyon_outcome name##_body(struct director *director, keyon_call *call)

static bool outside(keyon_call *call, int index, const char *name, int low, int high)
{
    return (INT(index) < low || INT(index) > high) &&
           !keyon_fail(call->error, "%s is %d; it must be from %d to %d", name, (int)INT(index),
                       low, high);
}

static keyon_outcome misuse(keyon_call *call, const char *text)
{
    keyon_fail(call->error, "%s", text);
    return KEYON_MISUSE;
}

static keyon_outcome answer(keyon_call *call, bool value)
{
    call->reply->boolean(call->reply, NULL, value);
    return KEYON_DONE;
}

/* True, or nil and the message that is already in the call. */
static keyon_outcome accepted(keyon_call *call, bool good)
{
    return good ? answer(call, true) : KEYON_BAD_DATA;
}

METHOD(put_entry)
{
    const keyon_bytes parts[PARTS] = { BYTES(1), BYTES(2), BYTES(3) };
    keyon_vab vab;
    keyon_score score;
    if (outside(call, 0, "entry", 0, ENTRIES - 1))
        return KEYON_MISUSE;
    return accepted(
        call,
        (!parts[PART_VH].size || keyon_vab_parse(&vab, parts[PART_VH], call->error)) &&
            (!parts[PART_SEQ].size || keyon_score_parse(&score, parts[PART_SEQ], call->error)) &&
            entry_put(director, INT(0), parts, call->error));
}

METHOD(read_executable)
{
    return accepted(call, victory_read_tables(director, BYTES(0), call->error));
}

METHOD(play_alone)
{
    const keyon_bytes parts[PARTS] = {
        [PART_SEQ] = BYTES(0), [PART_VH] = BYTES(1), [PART_VB] = BYTES(2)
    };
    return accepted(call, music_play_alone(director, parts, call->error));
}

METHOD(script)
{
    return script_append(director, BYTES(0), call->error) ? KEYON_DONE : KEYON_MISUSE;
}

METHOD(op35)
{
    if (outside(call, 0, "sub_op", 1, 11) || outside(call, 1, "operand", INT16_MIN, UINT16_MAX))
        return KEYON_MISUSE;
    return answer(call, music_operate(director, (int16_t)INT(1), (uint8_t)INT(0)));
}

enum game_event { LOAD_SCENE, ENTER_BATTLE, LEAVE_BATTLE, GAME_OVER, END_DUCK, STOP_LINE };

METHOD(happen)
{
    if (call->selector == LOAD_SCENE)
        music_load_scene(director);
    else if (call->selector == ENTER_BATTLE)
        music_enter_battle(director);
    else if (call->selector == LEAVE_BATTLE)
        music_leave_battle(director);
    else if (call->selector == GAME_OVER)
        director->music.flags &= ~FLAG_PAUSED;
    else if (call->selector == END_DUCK)
        director->levels.duck_percent = 100;
    else
        line_stop(director);
    return KEYON_DONE;
}

METHOD(set_step)
{
    if (outside(call, 0, "vsyncs", 1, MAX_STEP))
        return KEYON_MISUSE;
    director->step = (uint8_t)INT(0);
    return KEYON_DONE;
}

enum setting { LEVEL, EFFECTS_LEVEL, GAME_MODE };

METHOD(set_byte)
{
    uint8_t *const settings[] = { &director->levels.configured, &director->cues.level,
                                  &director->cues.game_mode };
    if (outside(call, 0, call->selector == GAME_MODE ? "mode" : "level", 0, UINT8_MAX))
        return KEYON_MISUSE;
    *settings[call->selector] = (uint8_t)INT(0);
    director->levels.changed |= call->selector == LEVEL;
    return KEYON_DONE;
}

METHOD(duck)
{
    director->levels.duck_percent = INT(0) >= FIRST_GREAT_SPELL ? 50 : 75;
    return KEYON_DONE;
}

METHOD(set_mono)
{
    director->mono = INT(0);
    (director->mono ? director->lib->SsSetMono : director->lib->SsSetStereo)(director->snd);
    return KEYON_DONE;
}

#define NO_SUCH_SLOT "the game's bank slots are 0 to 8, 10 and 11"

METHOD(load_bank)
{
    if (!bank_slot_exists(INT(0)))
        return misuse(call, NO_SUCH_SLOT);
    return accepted(call, bank_load(director, INT(0), BYTES(1), BYTES(2), call->error));
}

METHOD(close_bank)
{
    if (!bank_slot_exists(INT(0)))
        return misuse(call, NO_SUCH_SLOT);
    director->lib->SsVabClose(director->snd, INT(0));
    return KEYON_DONE;
}

METHOD(load_side_bank)
{
    return answer(call, bank_load_side(director, INT(0)));
}

METHOD(set_cues)
{
    if (INT(0) != 0 && INT(0) != FIRST_SCENE_CUE)
        return misuse(call, "first_id must be 0 or 0x200");
    void *table = INT(0) ? director->cues.scene[0] : director->cues.fixed[0];
    const size_t room = (INT(0) ? SCENE_CUES : FIXED_CUES) * CUE_BYTES;
    if (BYTES(1).size > room || BYTES(1).size % CUE_BYTES != 0)
        return accepted(call,
                        keyon_fail(call->error, "the table has %zu bytes, not up to %zu cues of 8",
                                   BYTES(1).size, room / CUE_BYTES));
    memcpy(memset(table, 0, room), BYTES(1).data, BYTES(1).size);
    return answer(call, true);
}

METHOD(enable_category)
{
    if (outside(call, 0, "category", 0, BANK_SLOTS - 1))
        return KEYON_MISUSE;
    const unsigned bit = 1U << INT(0);
    director->cues.disabled =
        INT(1) ? director->cues.disabled & ~bit : director->cues.disabled | bit;
    return KEYON_DONE;
}

METHOD(cue)
{
    if (outside(call, 0, "id", 0, INT16_MAX) || outside(call, 1, "delay", 0, UINT16_MAX))
        return KEYON_MISUSE;
    cue_push(director, (int16_t)INT(0));
    cue_delay(director, (uint16_t)INT(1));
    return KEYON_DONE;
}

METHOD(pick_victory)
{
    if (outside(call, 0, "character", 1, CHARACTERS))
        return KEYON_MISUSE;
    if (!director->victory.has_tables)
        return misuse(call,
                      "the tables come from the game's executable; call read_executable first");
    if (call->arguments[4].given)
        director->victory.seed = (uint32_t)INT(4);
    const struct victory_pick pick =
        victory_pick(&director->victory, INT(0), INT(1), INT(2), (uint32_t)INT(3));
    call->reply->open(call->reply, NULL);
    call->reply->integer(call->reply, "tier", pick.tier);
    call->reply->integer(call->reply, "pose", pick.pose);
    call->reply->integer(call->reply, "clip", pick.clip);
    call->reply->close(call->reply);
    return KEYON_DONE;
}

METHOD(play_victory)
{
    return accepted(call, victory_play(director, BYTES(0), BYTES(1), call->error));
}

METHOD(play_xa)
{
    if (outside(call, 1, "channel", 0, UINT8_MAX) || outside(call, 2, "vsyncs", 0, INT32_MAX))
        return KEYON_MISUSE;
    return accepted(call, line_start(director, call->arguments[0].file, INT(1), INT(2),
                                     (uint8_t)call->selector, call->error));
}

METHOD(minigame)
{
    static const char *const moments[] = { "enter_duel", "enter_dome", "dome_fight", "settle",
                                           "leave" };
    for (size_t index = 0; index < KEYON_COUNT(moments); index++) {
        if (strcmp((const char *)BYTES(0).data, moments[index]) == 0) {
            director->lib->SsSetSerialAttr(director->snd, 0, 1, index < 2);
            return KEYON_DONE;
        }
    }
    return misuse(call, "moment must be enter_duel, enter_dome, dome_fight, settle or leave");
}

// clang-format off
#define MAYBE(name, type) { #name, type, true }
#define XA_PARAMETERS { { "clip", KEYON_FILE }, WORD(channel), MAYBE(vsyncs, KEYON_WORD) }
// clang-format on

const keyon_method legaia_methods[] = {
    { "put_entry",
      put_entry,
      { WORD(entry), MAYBE(vh, KEYON_BYTES), MAYBE(vb, KEYON_BYTES), MAYBE(seq, KEYON_BYTES) },
      "Supplies the chunks of a PROT.DAT entry, by the game's numbering, for the drive to read. "
      "With none, forgets the entry. Returns true, or nil and a message." },
    { "read_executable",
      read_executable,
      { DATA(executable) },
      "Takes the fixed cues and the victory tables from SCUS_942.54. Returns true, or nil and a "
      "message." },
    { "play_alone",
      play_alone,
      { DATA(seq), DATA(vh), MAYBE(vb, KEYON_BYTES) },
      "Restarts the sound system and plays a score at once, without the poller. Returns true, or "
      "nil and a message." },
    { "script",
      script,
      { DATA(code) },
      "Queues instructions 35 and 36 of the game's scripts. They run from the next frame, and wait "
      "as they do in the game." },
    { "op35",
      op35,
      { WORD(sub_op), MAYBE(operand, KEYON_WORD) },
      "Runs opcode 0x35 now. Returns false if a script would have to run it again in the next "
      "frame." },
    { "load_scene",
      happen,
      { { 0 } },
      "Enters a scene. Unless sub-op 6 has kept the music, fades it out and loads the track anew. "
      "Scripts wait meanwhile.",
      LOAD_SCENE },
    { "enter_battle",
      happen,
      { { 0 } },
      "Replaces the field music with that of the battle sound set, unless the set is -1.",
      ENTER_BATTLE },
    { "leave_battle",
      happen,
      { { 0 } },
      "Makes the poller load the field music again, which ends the battle music.",
      LEAVE_BATTLE },
    { "game_over", happen, { { 0 } }, "Clears the paused flag.", GAME_OVER },
    { "set_step",
      set_step,
      { WORD(vsyncs) },
      "Sets the vsyncs in a game frame, 1 to 8. It starts at 2." },
    { "set_game_mode",
      set_byte,
      { WORD(mode) },
      "Sets the game mode. One-shot cues share two voices in modes 3 and 0x17, and otherwise four. "
      "It starts at 3.",
      GAME_MODE },
    { "set_level",
      set_byte,
      { WORD(level) },
      "Sets the audio level, 0 to 255, in the next frame. The music gets half of it one frame "
      "later. It starts at 215.",
      LEVEL },
    { "set_effects_level",
      set_byte,
      { WORD(level) },
      "Sets the level of cues, 0 to 255. It starts at 200.",
      EFFECTS_LEVEL },
    { "duck",
      duck,
      { MAYBE(spell, KEYON_WORD) },
      "Lowers the music for a summon or a capture: to 75%, or to 50% for a spell id of 0x99 or "
      "more." },
    { "end_duck", happen, { { 0 } }, "Lets the music climb back.", END_DUCK },
    { "set_mono",
      set_mono,
      { { "mono", KEYON_BOOL } },
      "The Monaural option: each voice takes its louder side. XA and the reverb stay in stereo." },
    { "load_bank",
      load_bank,
      { WORD(slot), DATA(vh), MAYBE(vb, KEYON_BYTES) },
      "Opens a bank at its slot's address. Without vb, the body follows the header. Returns true, "
      "or nil and a message." },
    { "close_bank", close_bank, { WORD(slot) }, "Closes a slot's bank." },
    { "load_side_bank",
      load_side_bank,
      { WORD(request) },
      "Loads the entry that a script's side bank request names. Returns whether it could." },
    { "set_cues",
      set_cues,
      { WORD(first_id), DATA(descriptors) },
      "Replaces the fixed cues (first_id 0) or the scene's (0x200). Returns true, or nil and a "
      "message." },
    { "enable_category",
      enable_category,
      { WORD(category), { "enabled", KEYON_BOOL } },
      "Allows or silences the cues of one bank slot. All start allowed." },
    { "cue",
      cue,
      { WORD(id), MAYBE(delay, KEYON_WORD) },
      "Pushes a cue, to play in the next frame or that many vsyncs later." },
    { "pick_victory",
      pick_victory,
      { WORD(character), WORD(hp), WORD(max_hp), WORD(status), MAYBE(seed, KEYON_WORD) },
      "Chooses a victory pose for character 1 to 4. Returns its tier, its pose, and its clip in "
      "monster.snd or -1." },
    { "play_victory",
      play_victory,
      { DATA(vh), MAYBE(vb, KEYON_BYTES) },
      "Loads a victory clip into slot 7 and pushes its cue. Returns true, or nil and a message." },
    { "play_line", play_xa, XA_PARAMETERS,
      "Plays one channel of an XA clip as a spoken line, for some vsyncs or to its end. Returns "
      "true, or nil and a message.",
      LINE_VOLUME },
    { "play_movie", play_xa, XA_PARAMETERS, "As play_line, at a movie's volume.", MOVIE_VOLUME },
    { "stop_line", happen, { { 0 } }, "Ends the line or movie.", STOP_LINE },
    { "minigame",
      minigame,
      { DATA(moment) },
      "Sends XA to the reverb on enter_duel and enter_dome, and stops that on dome_fight, settle "
      "and leave." },
    { 0 },
};
