/* A track's turn: its commands and its LFO. */
#include "sequencer.h"

enum extended_opcode {
    X_WAVE = 1,
    X_TYPE,
    X_ATTACK = 4,
    X_DECAY,
    X_SUSTAIN,
    X_RELEASE,
    X_ECHO_VOLUME,
    X_ECHO_LENGTH,
    X_LENGTH,
    X_SWEEP,
    X_WAIT,
    X_OFFSET,
};

enum { LONGEST_COMMAND = 8, MAX_COMMANDS_A_TURN = 4096, CENTRE = 64, DRIVER_MEMACC_BYTES = 16 };

static const uint8_t lengths[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12,
                                   13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 28,
                                   30, 32, 36, 40, 42, 44, 48, 52, 54, 56, 60, 64, 66,
                                   68, 72, 76, 78, 80, 84, 88, 90, 92, 96 };

/* One command being carried out. Taking an argument moves the track's pointer past it. */
struct command {
    const struct sequence *sequence;
    struct track *track;
    uint32_t address;
    const uint8_t *next;
};

static uint8_t take(struct command *command)
{
    command->track->pointer++;
    return *command->next++;
}

static uint32_t take_word(struct command *command)
{
    command->track->pointer += 4;
    command->next += 4;
    return load_le32(command->next - 4);
}

static bool has_argument(const struct command *command)
{
    return *command->next < 0x80;
}

void m4a_complain(const struct sequence *sequence, const char *what, uint32_t address)
{
    m4a_flaw(sequence->core, song_of(sequence), what, address);
}

static void end_track(const struct command *command)
{
    if (!command->sequence->survey)
        m4a_release_notes(command->sequence->core, command->track);
    command->track->flags = 0;
}

static void give_up(const struct command *command, const char *why, uint32_t address)
{
    m4a_complain(command->sequence, why, address);
    end_track(command);
}

/* ---- The LFO ---- */

static void mark_lfo(struct track *track)
{
    track->flags |= track->lfo_type == LFO_VIBRATO ? PITCH_CHANGED : VOLUME_CHANGED;
}

void m4a_restart_lfo(const gba_m4a *core, struct track *track)
{
    track->lfo_out = 0;
    track->lfo_phase = 0;
    if (!is_variant(core, GBA_M4A_BIOS))
        mark_lfo(track);
}

void m4a_set_lfo(const gba_m4a *core, struct track *track, uint8_t *field, uint8_t value)
{
    *field = value;
    if (value == 0 && is_variant(core, GBA_M4A_BIOS))
        track->lfo_out = 0;
    else if (value == 0)
        m4a_restart_lfo(core, track);
}

static void step_lfo(struct track *track)
{
    if (!track->lfo_speed || !track->lfo_depth)
        return;
    if (track->lfo_wait) {
        track->lfo_wait--;
        return;
    }
    /* The falling half uses the sum before it is cut to 8 bits, which shows at speeds above 64. */
    const int32_t sum = track->lfo_phase + track->lfo_speed;
    track->lfo_phase = (uint8_t)sum;
    const bool falling = track->lfo_phase >= 64 && track->lfo_phase < 192;
    const int8_t out = (int8_t)(track->lfo_depth * (falling ? 128 - sum : (int8_t)sum) >> 6);
    if (out != track->lfo_out) {
        track->lfo_out = out;
        mark_lfo(track);
    }
}

/* ---- Commands ---- */

static void note(struct command *command, unsigned opcode)
{
    struct track *track = command->track;
    track->gate = lengths[opcode - OP_TIE];
    if (has_argument(command)) {
        track->key = take(command);
        if (has_argument(command)) {
            track->velocity = take(command);
            if (has_argument(command))
                track->gate += take(command);
        }
    }
    struct survey *survey = command->sequence->survey;
    if (!survey) {
        m4a_play_note(command->sequence, track);
        return;
    }
    const size_t index = (size_t)(track - command->sequence->tracks);
    survey->notes++;
    survey->stems |= 1U << index;
    survey->ties[index] += track->gate == 0;
}

static void end_tie(struct command *command)
{
    struct track *track = command->track;
    struct survey *survey = command->sequence->survey;
    if (has_argument(command))
        track->key = take(command);
    if (survey) {
        int32_t *ties = &survey->ties[track - command->sequence->tracks];
        *ties -= *ties > 0;
    } else {
        m4a_end_tie(command->sequence, track);
    }
}

static void call(struct command *command)
{
    struct track *track = command->track;
    const unsigned depth = track->depth;
    if (depth >= CALL_DEPTH) {
        end_track(command);
        return;
    }
    const uint32_t target = take_word(command);
    track->returns[depth] = track->pointer;
    track->depth++;
    track->pointer = target;
}

static void repeat(struct command *command)
{
    struct track *track = command->track;
    const uint8_t times = take(command);
    const uint32_t target = take_word(command);
    if (times == 0 || ++track->repeats < times)
        track->pointer = target;
    else
        track->repeats = 0;
}

static void access_memory(struct command *command)
{
    enum { FIRST_TEST = 6, TESTS = 6, END = FIRST_TEST + 2 * TESTS };
    uint8_t *memory = command->sequence->memacc;
    const unsigned operation = take(command), index = take(command), argument = take(command);
    if (operation >= END)
        return;
    const bool indirect = operation < FIRST_TEST ? operation >= 3 : operation >= FIRST_TEST + TESTS;
    if (index >= DRIVER_MEMACC_BYTES || (indirect && argument >= DRIVER_MEMACC_BYTES))
        m4a_complain(command->sequence, "MEMACC uses an index above 15", command->address);
    const uint8_t a = memory[index], b = indirect ? memory[argument] : (uint8_t)argument;
    if (operation < FIRST_TEST) {
        const int results[] = { b, a + b, a - b };
        memory[index] = (uint8_t)results[operation % 3];
        return;
    }
    const bool tests[TESTS] = { a == b, a != b, a > b, a >= b, a <= b, a < b };
    const uint32_t target = take_word(command);
    if (tests[(operation - FIRST_TEST) % TESTS])
        command->track->pointer = target;
}

static void extended_wait(struct command *command)
{
    struct track *track = command->track;
    if (track->waited < load_le16(command->next)) {
        track->waited++;
        track->wait = 1;
        track->pointer -= 2;
    } else {
        track->waited = 0;
        track->pointer += 2;
    }
}

static void extended(struct command *command)
{
    struct track *track = command->track;
    struct voice *voice = &track->voice;
    uint8_t *const fields[] = {
        [X_TYPE] = &voice->type,
        [X_ATTACK] = &voice->envelope.attack,
        [X_DECAY] = &voice->envelope.decay,
        [X_SUSTAIN] = &voice->envelope.sustain,
        [X_RELEASE] = &voice->envelope.release,
        [X_ECHO_VOLUME] = &track->echo_volume,
        [X_ECHO_LENGTH] = &track->echo_length,
        [X_LENGTH] = &voice->length,
        [X_SWEEP] = &voice->pan_sweep,
    };
    const unsigned last = is_variant(command->sequence->core, GBA_M4A_POKEMON) ? X_OFFSET : X_SWEEP;
    const unsigned opcode = take(command);
    if (opcode > last)
        give_up(command, "a track ends on an XCMD that this driver lacks", command->address);
    else if (opcode == X_WAVE)
        voice->data = take_word(command);
    else if (opcode == X_WAIT)
        extended_wait(command);
    else if (opcode == X_OFFSET)
        track->offset = take_word(command);
    else if (fields[opcode])
        *fields[opcode] = take(command);
    else
        end_track(command);
}

static void select_voice(struct command *command)
{
    const struct sequence *sequence = command->sequence;
    struct voice voice;
    const uint32_t address = sequence->player->voice_group + take(command) * (uint32_t)sizeof voice;
    if (read_memory(sequence->core, address, &voice, sizeof voice))
        command->track->voice = voice;
    else
        give_up(command, "a track ends on a voice that lies outside memory", address);
}

static void write_port(struct command *command)
{
    const unsigned offset = REG_SWEEP + take(command);
    const uint8_t value = take(command);
    if (offset >= REG_FIFO_A)
        m4a_complain(command->sequence, "PORT names a register outside the PSG", command->address);
    else if (command->sequence->survey)
        command->sequence->survey->notes++; /* it may sound as one */
    else
        write_io(command->sequence->core, offset, value, 1);
}

/* The commands that set one value. False for any other. */
static bool set_value(const struct sequence *sequence, struct track *track, unsigned opcode,
                      uint8_t value)
{
    struct player *player = sequence->player;
    switch (opcode) {
    case OP_PRIO:
        track->priority = value;
        return true;
    case OP_TEMPO:
        player->tempo_base = (uint16_t)(2 * value);
        player->tempo_step = (uint16_t)((uint32_t)player->tempo_base * player->tempo_scale >> 8);
        return true;
    case OP_KEYSH:
        track->shift = (int8_t)value;
        track->flags |= PITCH_CHANGED;
        return true;
    case OP_VOL:
        track->volume = value;
        track->flags |= VOLUME_CHANGED;
        return true;
    case OP_PAN:
        track->pan = (int8_t)(value - CENTRE);
        track->flags |= VOLUME_CHANGED;
        return true;
    case OP_BEND:
        track->bend = (int8_t)(value - CENTRE);
        track->flags |= PITCH_CHANGED;
        return true;
    case OP_BENDR:
        track->bend_range = value;
        track->flags |= PITCH_CHANGED;
        return true;
    case OP_TUNE:
        track->tune = (int8_t)(value - CENTRE);
        track->flags |= PITCH_CHANGED;
        return true;
    case OP_LFOS:
        m4a_set_lfo(sequence->core, track, &track->lfo_speed, value);
        return true;
    case OP_MOD:
        m4a_set_lfo(sequence->core, track, &track->lfo_depth, value);
        return true;
    case OP_LFODL:
        track->lfo_delay = value;
        return true;
    case OP_MODT:
        track->flags |= value != track->lfo_type ? CHANGED : 0;
        track->lfo_type = value;
        return true;
    default:
        return false;
    }
}

static void execute(struct command *command, unsigned opcode)
{
    struct track *track = command->track;
    const bool has_extensions = !is_variant(command->sequence->core, GBA_M4A_BIOS);
    const unsigned depth = track->depth;
    if (opcode >= OP_TIE) {
        note(command, opcode);
    } else if (opcode < OP_WAIT) {
        give_up(command, "a track ends on an argument that follows no command", command->address);
    } else if (opcode < OP_FINE) {
        track->wait = lengths[opcode - OP_WAIT];
    } else if (set_value(command->sequence, track, opcode, *command->next)) {
        take(command);
    } else if (opcode == OP_GOTO) {
        track->pointer = load_le32(command->next);
    } else if (opcode == OP_PATT) {
        call(command);
    } else if (opcode == OP_PEND) {
        if (depth > 0 && depth <= CALL_DEPTH) {
            track->depth--;
            track->pointer = track->returns[depth - 1];
        }
    } else if (opcode == OP_REPT) {
        repeat(command);
    } else if (opcode == OP_VOICE) {
        select_voice(command);
    } else if (opcode == OP_EOT) {
        end_tie(command);
    } else if (opcode == OP_PORT) {
        write_port(command);
    } else if (opcode == OP_MEMACC && has_extensions) {
        access_memory(command);
    } else if (opcode == OP_XCMD && has_extensions) {
        extended(command);
    } else {
        end_track(command);
    }
}

void m4a_init_track(struct track *track)
{
    memset(track, 0, offsetof(struct track, pointer));
    track->flags = LIVE;
    track->bend_range = 2;
    track->volume_x = 64;
    track->lfo_speed = 22;
    track->voice.type = 1;
}

void m4a_run_track(const struct sequence *sequence, struct track *track)
{
    if (track->newest && !sequence->survey)
        m4a_count_gates(sequence->core, track);
    if (track->flags & FRESH)
        m4a_init_track(track);

    for (unsigned count = 0; track->wait == 0; count++) {
        uint8_t bytes[LONGEST_COMMAND];
        struct command command = { sequence, track, track->pointer, bytes };
        if (!read_memory(sequence->core, command.address, bytes, sizeof bytes)) {
            give_up(&command, "a track ends on leaving memory", command.address);
        } else if (count == MAX_COMMANDS_A_TURN) {
            give_up(&command, "a track ends in a loop that has no wait", command.address);
        } else {
            const uint8_t opcode = has_argument(&command) ? track->running : take(&command);
            if (opcode >= OP_VOICE)
                track->running = opcode;
            execute(&command, opcode);
        }
        if (sequence->survey)
            sequence->survey->commands++;
        if (track->flags == 0 || count == MAX_COMMANDS_A_TURN)
            return;
    }
    track->wait--;
    step_lfo(track);
}
