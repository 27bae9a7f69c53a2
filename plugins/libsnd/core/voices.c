/* Voices: allocation, key-on and release, and the flush that sends them to the SPU. */
#include "sequencer.h"
#include "support/bytes.h"
#include "support/clamp.h"

enum { MODE_REVERB = 4, RELEASE_RATE = 0x1F, FULL_LEVEL = 0x7FFF };

keyon_libsnd_voice keyon_libsnd_get_voice(const keyon_libsnd *snd, int voice)
{
    if (voice < 0 || voice >= VOICES)
        return (keyon_libsnd_voice){ .slot = SLOT_NONE };
    return snd->voices[voice];
}

/* A voice that has read 0 for long enough is free, although its note was never ended. */
static void watch_levels(keyon_libsnd *snd)
{
    uint32_t silent = 0;
    for (unsigned voice = 0; voice < snd->voice_count; voice++) {
        snd->voices[voice].level = spu_read(snd, voice_register(voice, VOICE_ENVX));
        silent |= (uint32_t)(snd->voices[voice].level == 0) << voice;
    }
    snd->history_at = (snd->history_at + 1) % HISTORY_WORDS;
    snd->silent[snd->history_at] = silent;
    if (snd->keeps_silent_voices)
        return;

    /* The library never reads the last word. */
    silent = ALL_VOICES;
    for (unsigned word = 0; word < HISTORY_WORDS - 1; word++)
        silent &= snd->silent[word];
    for (unsigned voice = 0; silent >> voice; voice++) {
        if (silent >> voice & 1)
            snd->voices[voice].held = false;
    }
}

static void write_mask(const keyon_libsnd *snd, unsigned offset, uint32_t mask)
{
    spu_write_pair(snd, offset, mask, mask >> 16);
}

/* Profile 4.7 leaves the voices beyond its count to the program. */
static void write_own_bits(const keyon_libsnd *snd, unsigned offset, uint32_t mask)
{
    if (!is_4_1(snd) && snd->voice_count < VOICES) {
        const uint32_t own = (1U << snd->voice_count) - 1;
        const uint32_t old = spu_read(snd, offset) | (uint32_t)spu_read(snd, offset + 2) << 16;
        mask = (mask & own) | (old & ALL_VOICES & ~own);
    }
    write_mask(snd, offset, mask);
}

static void write_voice(keyon_libsnd *snd, unsigned voice)
{
    for (unsigned index = 0; index < STAGED_REGISTERS; index++) {
        const uint16_t value = snd->staged.registers[voice][index];
        if (snd->staged.changed[voice] >> index & 1)
            spu_write(snd, voice_register(voice, index),
                      index <= VOICE_RIGHT ? value & 0x7FFF : value);
    }
    snd->staged.changed[voice] = 0;
    if (snd->config.assign && snd->staged.key_on >> voice & 1) {
        const keyon_libsnd_voice *record = &snd->voices[voice];
        const bool direct = record->slot >= KEYON_LIBSND_SLOTS;
        snd->config.assign(snd->config.context, voice,
                           direct ? KEYON_LIBSND_DIRECT_STEM : record->channel);
    }
}

void keyon_SsUtFlush(keyon_libsnd *snd)
{
    struct staging *staged = &snd->staged;
    watch_levels(snd);
    for (unsigned voice = 0; voice < VOICES; voice++) {
        if (staged->changed[voice])
            write_voice(snd, voice);
    }
    write_mask(snd, REG_KOFF, staged->key_off);
    write_mask(snd, REG_KON, staged->key_on);
    write_own_bits(snd, REG_EON, staged->reverb);
    write_own_bits(snd, REG_NON, staged->noise);
    staged->key_off = staged->key_on = staged->noise = 0;
}

void snd_release(keyon_libsnd *snd, unsigned voice)
{
    snd->voices[voice].held = snd->voices[voice].noise = false;
    snd->staged.key_off |= 1U << voice;
    snd->staged.key_on &= ~(1U << voice);
}

/* A noise voice gets no key-off. */
void snd_end_note(keyon_libsnd *snd, unsigned voice)
{
    keyon_libsnd_voice *record = &snd->voices[voice];
    if (record->noise)
        record->held = record->noise = false;
    else
        snd_release(snd, voice);
}

void snd_reset_voice(keyon_libsnd *snd, unsigned voice)
{
    static const uint16_t idle[STAGED_REGISTERS] = { 0, 0, 0x1000, 0x1000 / 8, 0x80FF, 0x4000 };
    for (unsigned index = 0; index < STAGED_REGISTERS; index++)
        spu_write(snd, voice_register(voice, index), idle[index]);
    keyon_libsnd_voice *record = &snd->voices[voice];
    record->age = VOICES;
    record->level = record->program = record->track = 0;
    record->slot = SLOT_NONE;
    snd_release(snd, voice);
}

static bool is_weaker(const keyon_libsnd_voice *challenger, const keyon_libsnd_voice *weakest)
{
    if (challenger->priority != weakest->priority)
        return challenger->priority < weakest->priority;
    if (challenger->level != weakest->level)
        return challenger->level < weakest->level;
    /* The library reads only the challenger's age as signed. */
    return (int16_t)challenger->age > weakest->age;
}

static int choose_voice(const keyon_libsnd *snd, uint8_t priority)
{
    int weakest = -1;
    for (int voice = 0; voice < VOICES; voice++) {
        const keyon_libsnd_voice *record = &snd->voices[voice];
        if (!voice_in_use(snd, voice))
            continue;
        if (!record->held && record->level == 0)
            return voice;
        if (record->priority <= priority &&
            (weakest < 0 || is_weaker(record, &snd->voices[weakest])))
            weakest = voice;
    }
    return weakest;
}

int snd_allocate(keyon_libsnd *snd, uint8_t priority)
{
    const int winner = choose_voice(snd, priority);
    if (winner < 0) {
        if (snd->stray_store)
            snd->staged.registers[0][VOICE_ADSR2] = 0;
        return -1;
    }
    for (unsigned voice = 0; voice < VOICES; voice++)
        snd->voices[voice].age += voice_in_use(snd, voice);
    snd->voices[winner].priority = priority;
    return winner;
}

/* The library's address arithmetic takes sample 0 to sample 2. */
static uint32_t sample_number(const keyon_vab_tone *tone)
{
    return tone->sample ? tone->sample : 2;
}

bool snd_has_sample(keyon_libsnd *snd, const keyon_vab *vab, const keyon_vab_tone *tone)
{
    if (tone->sample == KEYON_VAB_NOISE || sample_number(tone) <= vab->samples)
        return true;
    snd_warn(snd, WARN_SAMPLE, "a tone names sample %u, but its bank has %u; it stays silent",
             tone->sample, (unsigned)vab->samples);
    return false;
}

/* The library keeps its sample addresses in spare bytes of the program table. For noise it reads
 * the place of sample 255, which holds whatever the file had unless the table is nearly full. */
static uint32_t start_register(const struct bank *bank, const keyon_vab_tone *tone)
{
    const uint32_t sample = sample_number(tone);
    if (sample <= bank->vab.samples + 1)
        return (bank->address + bank->vab.sample_at[sample]) / 8;
    const size_t junk_at = vab_program_at(127) + 12;
    return junk_at + 2 <= bank->vab.header.size ? load_le16(bank->header + junk_at) : 0;
}

static uint32_t damped_adsr2(const keyon_libsnd *snd, uint16_t adsr2)
{
    if (is_4_1(snd))
        return adsr2 + snd->damper;
    return (adsr2 & ~RELEASE_RATE) | clamp((adsr2 & RELEASE_RATE) + snd->damper, 0, RELEASE_RATE);
}

static void start_noise(keyon_libsnd *snd, unsigned voice, int clock)
{
    spu_control(snd, SPUCNT_NOISE_CLOCK, ((uint32_t)clock & 63) << 8);
    snd->staged.noise = 1U << voice;
    for (unsigned other = 0; other < VOICES; other++) {
        if (other != voice && voice_in_use(snd, other) && snd->voices[other].noise)
            snd->voices[other].held = false;
    }
}

void snd_key_on(keyon_libsnd *snd, unsigned voice, keyon_libsnd_voice note,
                const keyon_vab_tone *tone, const struct track *track, uint16_t pitch)
{
    const uint32_t bit = 1U << voice;
    note.held = true;
    note.noise = tone->sample == KEYON_VAB_NOISE;
    note.level = FULL_LEVEL;
    note.priority = snd->voices[voice].priority;
    snd->voices[voice] = note;
    for (unsigned word = 0; word < HISTORY_WORDS; word++)
        snd->silent[word] &= ~bit;

    struct staging *staged = &snd->staged;
    stage(snd, voice, VOICE_START, start_register(&snd->banks[note.bank], tone));
    stage(snd, voice, VOICE_ADSR1, tone->adsr1);
    stage(snd, voice, VOICE_ADSR2, damped_adsr2(snd, tone->adsr2));
    snd_stage_volume(snd, voice, track, track ? track->channels[note.channel].volume : 127,
                     note.pan);
    staged->reverb = tone->mode & MODE_REVERB ? staged->reverb | bit : staged->reverb & ~bit;
    staged->key_on |= bit;
    staged->key_off &= ~bit;
    staged->noise &= ~bit;
    if (note.noise)
        start_noise(snd, voice, note.key - tone->centre);
    else
        stage(snd, voice, VOICE_PITCH, pitch);
}

int snd_note_on(keyon_libsnd *snd, keyon_libsnd_voice note, const struct track *track)
{
    const keyon_vab *vab = ready_vab(snd, note.bank);
    if (!vab)
        return -1;
    const uint8_t tones = keyon_vab_get_program(vab, note.program).tones;
    if (!tones && track) {
        snd_warn(snd, WARN_PROGRAM,
                 "the score plays program %u, which the bank lacks; "
                 "such notes stay silent",
                 note.program);
    }

    int keyed = 0;
    for (note.tone = 0; note.tone < tones; note.tone++) {
        const keyon_vab_tone tone = snd_read_tone(vab, vab_tone_at(vab, note.program, note.tone));
        if (note.key < tone.lowest || note.key > tone.highest || !snd_has_sample(snd, vab, &tone))
            continue;
        const int voice = snd_allocate(snd, tone.priority);
        if (voice >= 0)
            snd_key_on(snd, voice, note, &tone, track, snd_note_pitch(snd, &tone, note.key));
        keyed |= voice < 0 ? -1 : 1 << voice;
    }
    return keyed;
}

int snd_note_off(keyon_libsnd *snd, keyon_libsnd_voice note)
{
    int matched = 0;
    for (unsigned voice = 0; voice < VOICES; voice++) {
        const keyon_libsnd_voice *record = &snd->voices[voice];
        if (record->key == note.key && same_program(record, &note) && voice_in_use(snd, voice)) {
            snd_end_note(snd, voice);
            matched++;
        }
    }
    return matched;
}

bool snd_tone_of(const keyon_libsnd *snd, const keyon_libsnd_voice *record, keyon_vab_tone *tone)
{
    const keyon_vab *vab = ready_vab(snd, record->bank);
    const size_t at = vab ? vab_tone_at(vab, record->program, record->tone) : 0;
    *tone = snd_read_tone(vab, at);
    return at != 0;
}

bool snd_bend(keyon_libsnd *snd, unsigned voice, keyon_libsnd_voice note, int wheel)
{
    const keyon_libsnd_voice *record = &snd->voices[voice];
    keyon_vab_tone tone;
    if (!same_program(record, &note) || !snd_tone_of(snd, record, &tone))
        return false;
    stage(snd, voice, VOICE_PITCH, snd_bent_pitch(snd, &tone, record->key, wheel));
    return true;
}

void snd_release_track(keyon_libsnd *snd, const struct track *track)
{
    for (unsigned voice = 0; voice < VOICES; voice++) {
        const keyon_libsnd_voice *record = &snd->voices[voice];
        if (record->slot == track->slot && record->track == track->number &&
            voice_in_use(snd, voice))
            snd_release(snd, voice);
    }
}
