/* Controllers: mixing, loops, and the RPN and NRPN edits of a bank. */
#include "sequencer.h"
#include "support/bytes.h"

enum attribute {
    ATTRIBUTE_PRIORITY,
    ATTRIBUTE_MODE,
    ATTRIBUTE_LOWEST,
    ATTRIBUTE_HIGHEST,
    ATTRIBUTE_ATTACK,
    ATTRIBUTE_EXPONENTIAL_ATTACK,
    ATTRIBUTE_DECAY,
    ATTRIBUTE_SUSTAIN_LEVEL,
    ATTRIBUTE_SUSTAIN,
    ATTRIBUTE_EXPONENTIAL_SUSTAIN,
    ATTRIBUTE_RELEASE,
    ATTRIBUTE_EXPONENTIAL_RELEASE,
    ATTRIBUTE_SUSTAIN_FALLS,
    ATTRIBUTE_REVERB_TYPE = 15,
    ATTRIBUTE_REVERB_DEPTH,
    ATTRIBUTE_REVERB_FEEDBACK,
    ATTRIBUTE_ECHO_DELAY,
    ATTRIBUTE_DELAY,
};

enum { EVERY_TONE = 16 };

/* The envelope as one word, ADSR2 above ADSR1. An edit clears `field`, then stores `value_mask` of
 * its value at `shift`, and sets `mode`. */
struct envelope_edit {
    uint32_t field, mode;
    uint8_t value_mask, shift;
};

static const struct envelope_edit envelope_edits[] = {
    [ATTRIBUTE_ATTACK] = { 0x0000FF00, 0, 0x7F, 8 },
    [ATTRIBUTE_EXPONENTIAL_ATTACK] = { 0x0000FF00, 0x00008000, 0x7F, 8 },
    [ATTRIBUTE_DECAY] = { 0x000000F0, 0, 0x0F, 4 },
    [ATTRIBUTE_SUSTAIN_LEVEL] = { 0x0000000F, 0, 0x0F, 0 },
    [ATTRIBUTE_SUSTAIN] = { 0x9FC00000, 0, 0x7F, 22 },
    [ATTRIBUTE_EXPONENTIAL_SUSTAIN] = { 0x9FC00000, 0x80000000, 0x7F, 22 },
    [ATTRIBUTE_RELEASE] = { 0x003F0000, 0, 0x1F, 16 },
    /* The library builds these two from uninitialised memory. This is what it means to do. */
    [ATTRIBUTE_EXPONENTIAL_RELEASE] = { 0x003F0000, 0x00200000, 0x1F, 16 },
    [ATTRIBUTE_SUSTAIN_FALLS] = { 0x40000000, 0, 0x40, 24 },
};

static uint8_t current_program(const struct track *track)
{
    return track->channels[track->cursor.channel].program;
}

static uint8_t current_tones(const keyon_libsnd *snd, const struct track *track)
{
    const keyon_vab *vab = ready_vab(snd, track->bank);
    return vab ? keyon_vab_get_program(vab, current_program(track)).tones : 0;
}

/* Null if there is nothing that may be edited. As in the library, a tone above 15 is one of a later
 * program's. */
static uint8_t *tone_record(keyon_libsnd *snd, const struct track *track, uint8_t tone)
{
    const keyon_vab *vab = ready_vab(snd, track->bank);
    const uint8_t program = current_program(track);
    const size_t first = vab && !snd->rehearsal ? vab_tone_at(vab, program, 0) : 0;
    if (!first || vab->page_of[program] + tone / (uint32_t)KEYON_VAB_TONES >= vab->pages)
        return NULL;
    return snd->banks[track->bank].header + first + tone * TONE_BYTES;
}

static void edit_tone(uint8_t *record, uint8_t attribute, uint8_t value)
{
    static const uint8_t plain[] = { TONE_PRIORITY, TONE_MODE, TONE_LOWEST, TONE_HIGHEST };
    if (attribute < KEYON_COUNT(plain)) {
        record[plain[attribute]] = value;
    } else if (attribute < KEYON_COUNT(envelope_edits)) {
        const struct envelope_edit *edit = &envelope_edits[attribute];
        const uint32_t unused_bit = 0x20000000;
        const uint32_t kept = load_le32(record + TONE_ADSR1) & ~(edit->field | unused_bit);
        store_le32(record + TONE_ADSR1,
                   kept | edit->mode | (uint32_t)(value & edit->value_mask) << edit->shift);
    }
}

static void apply_attribute(keyon_libsnd *snd, const struct track *track, uint8_t tone,
                            uint8_t value)
{
    const uint8_t attribute = track->parameters.nrpn_low;
    uint8_t *record = tone_record(snd, track, tone);
    if (record)
        edit_tone(record, attribute, value);

    if (attribute == ATTRIBUTE_MODE && value == 0)
        keyon_SsUtReverbOff(snd);
    else if (attribute == ATTRIBUTE_MODE && value == 4)
        keyon_SsUtReverbOn(snd);
    else if (attribute == ATTRIBUTE_REVERB_TYPE)
        keyon_SsUtSetReverbType(snd, value);
    else if (attribute == ATTRIBUTE_REVERB_DEPTH)
        keyon_SsUtSetReverbDepth(snd, value, value);
    else if (attribute == ATTRIBUTE_REVERB_FEEDBACK)
        keyon_SsUtSetReverbFeedback(snd, value);
    else if (attribute == ATTRIBUTE_ECHO_DELAY || attribute == ATTRIBUTE_DELAY)
        keyon_SsUtSetReverbDelay(snd, value);
}

static void set_bend_range(keyon_libsnd *snd, const struct track *track, uint8_t semitones)
{
    for (uint8_t tone = 0; tone < current_tones(snd, track); tone++) {
        uint8_t *record = tone_record(snd, track, tone);
        if (record)
            record[TONE_BEND_DOWN] = record[TONE_BEND_UP] = semitones;
    }
}

static bool wants_count(const struct parameters *parameters)
{
    return parameters->armed && !parameters->in_loop;
}

static void take_count(struct parameters *parameters, uint8_t count)
{
    parameters->loop_count = count;
    parameters->armed = false;
    parameters->in_loop = true;
}

static void data_entry(keyon_libsnd *snd, struct track *track, uint8_t value)
{
    struct parameters *parameters = &track->parameters;
    if (wants_count(parameters)) {
        take_count(parameters, value);
    } else if (parameters->rpn_count == 2) {
        if (parameters->rpn_high == 0 && parameters->rpn_low == 0)
            set_bend_range(snd, track, value);
        parameters->rpn_count = 0;
    } else if (parameters->nrpn_count == 2) {
        if (parameters->nrpn_high == EVERY_TONE) {
            /* Profile 4.7 reaches only the first. */
            const uint8_t tones = is_4_1(snd) ? current_tones(snd, track) : 1;
            for (uint8_t tone = 0; tone < tones; tone++)
                apply_attribute(snd, track, tone, value);
        } else {
            apply_attribute(snd, track, parameters->nrpn_high, value);
        }
        parameters->nrpn_count = 0;
    }
}

static void end_loop(keyon_libsnd *snd, struct track *track)
{
    struct parameters *parameters = &track->parameters;
    const bool endless = parameters->loop_count == LOOP_FOR_EVER;
    if (endless) {
        track->wait = 0;
    } else if (parameters->loop_count == 0 || --parameters->loop_count == 0) {
        parameters->in_loop = false;
        return;
    }
    track->cursor.at = track->loop_at;
    snd_emit(snd, KEYON_LIBSND_LOOP, track, -1, endless, 0);
}

static void set_nrpn_high(keyon_libsnd *snd, struct track *track, uint8_t value)
{
    track->parameters.nrpn_high = value;
    if (value == NRPN_LOOP_START) {
        track->parameters.armed = true;
        track->loop_at = track->cursor.at;
    } else if (value == NRPN_LOOP_END) {
        end_loop(snd, track);
    } else {
        track->parameters.nrpn_count++;
    }
}

static void set_nrpn_low(keyon_libsnd *snd, struct track *track, uint8_t value)
{
    struct parameters *parameters = &track->parameters;
    const uint8_t high = parameters->nrpn_high;
    const bool is_count = wants_count(parameters) && high == NRPN_LOOP_START;
    if (is_count && !is_4_1(snd)) {
        snd_warn(snd, WARN_CC98, "the score gives its loop count in CC98, which profile 4.7 %s",
                 snd->config.repair ? "would ignore; it loops as in 4.1" : "ignores");
    }
    if (is_4_1(snd) ? wants_count(parameters) : is_count && snd->config.repair) {
        take_count(parameters, value);
    } else if (high != NRPN_LOOP_START && high != NRPN_LOOP_END &&
               (high != NRPN_MARK || is_4_1(snd))) {
        parameters->nrpn_low = value;
        parameters->armed = false;
        parameters->nrpn_count++;
    }
    if (high == NRPN_MARK)
        snd_emit(snd, KEYON_LIBSND_MARK, track, -1, value, 0);
}

static void select_bank(keyon_libsnd *snd, struct track *track, uint8_t bank)
{
    if (!ready_vab(snd, bank)) {
        snd_warn(snd, WARN_BANK, "the score selects bank %u with CC0, but no such bank is open, %s",
                 bank,
                 snd->config.repair ? "which would silence it; it stays on the given bank"
                                    : "which silences it");
        if (snd->config.repair)
            return;
    }
    track->bank = bank;
}

/* CC11 changes the bank for good, and for every track that uses it. */
static void set_program_volume(keyon_libsnd *snd, const struct track *track, uint8_t volume)
{
    const keyon_vab *vab = ready_vab(snd, track->bank);
    const uint8_t program = current_program(track);
    if (vab && program < vab->programs && !snd->rehearsal)
        snd->banks[track->bank].header[vab_program_at(program) + PROGRAM_VOLUME] = volume;
}

void snd_control(keyon_libsnd *snd, struct track *track, uint8_t number, uint8_t value)
{
    struct channel *channel = &track->channels[track->cursor.channel];
    struct parameters *parameters = &track->parameters;
    switch (number) {
    case CC_BANK:
        select_bank(snd, track, value);
        break;
    case CC_DATA_ENTRY:
        data_entry(snd, track, value);
        break;
    case CC_VOLUME:
        snd_walk_channel(snd, track, value, channel->pan);
        channel->volume = value;
        break;
    case CC_PAN:
        snd_walk_channel(snd, track, channel->volume, value);
        channel->pan = value;
        break;
    case CC_EXPRESSION:
        set_program_volume(snd, track, value);
        snd_walk_channel(snd, track, channel->volume, channel->pan);
        break;
    case CC_DAMPER:
        snd->damper = value >= 64 ? 2 : 0;
        break;
    case CC_REVERB_DEPTH:
        keyon_SsUtSetReverbDepth(snd, value, value);
        break;
    case CC_NRPN_LOW:
        set_nrpn_low(snd, track, value);
        break;
    case CC_NRPN_HIGH:
        set_nrpn_high(snd, track, value);
        break;
    case CC_RPN_LOW:
        parameters->rpn_low = value;
        parameters->rpn_count++;
        break;
    case CC_RPN_HIGH:
        parameters->rpn_high = value;
        parameters->rpn_count++;
        break;
    case CC_RESET:
        keyon_SsUtReverbOff(snd);
        snd->damper = parameters->rpn_low = parameters->rpn_high = 0;
        *channel = fresh_channel(track->cursor.channel);
        break;
    default:
        break;
    }
}
