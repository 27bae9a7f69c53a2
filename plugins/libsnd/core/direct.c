/* The calls that play and change single voices, with no score. */
#include "sequencer.h"
#include "support/clamp.h"

static bool is_voice(int voice)
{
    return voice >= 0 && voice < VOICES;
}

/* Numbers beyond a byte become 255, which names no bank, program or tone. */
static uint8_t byte_of(int number)
{
    return number >= 0 && number <= UINT8_MAX ? (uint8_t)number : UINT8_MAX;
}

static keyon_libsnd_voice direct_note(int bank, int program, int key)
{
    return (keyon_libsnd_voice){
        .slot = SLOT_DIRECT, .bank = byte_of(bank), .program = byte_of(program), .key = byte_of(key)
    };
}

/* A pair of volumes becomes a velocity and a pan. */
static keyon_libsnd_voice with_volumes(keyon_libsnd_voice note, int left, int right)
{
    left = clamp(left, 0, 127);
    right = clamp(right, 0, 127);
    note.velocity = (uint8_t)(left > right ? left : right);
    if (left == right)
        note.pan = 64;
    else
        note.pan = (uint8_t)(right < left ? right * 64 / left : 127 - left * 64 / right);
    return note;
}

/* Allocates a voice if `voice` is negative. */
static int key_tone(keyon_libsnd *snd, int voice, keyon_libsnd_voice note, int index, int fine)
{
    note.tone = byte_of(index);
    keyon_vab_tone tone;
    if (!snd_tone_of(snd, &note, &tone) || tone.sample == 0 ||
        !snd_has_sample(snd, ready_vab(snd, note.bank), &tone))
        return -1;
    if (voice < 0)
        voice = snd_allocate(snd, tone.priority);
    if (voice >= 0)
        snd_key_on(snd, voice, note, &tone, NULL, snd_pitch(snd, &tone, note.key, (int16_t)fine));
    return voice;
}

int keyon_SsUtKeyOn(keyon_libsnd *snd, int bank, int program, int tone, int key, int fine, int left,
                    int right)
{
    return key_tone(snd, -1, with_volumes(direct_note(bank, program, key), left, right), tone,
                    fine);
}

int keyon_SsUtKeyOnV(keyon_libsnd *snd, int voice, int bank, int program, int tone, int key,
                     int fine, int left, int right)
{
    const keyon_libsnd_voice note = with_volumes(direct_note(bank, program, key), left, right);
    return is_voice(voice) ? key_tone(snd, voice, note, tone, fine) : -1;
}

int keyon_SsUtKeyOffV(keyon_libsnd *snd, int voice)
{
    if (!is_voice(voice))
        return -1;
    snd_release(snd, voice);
    return 0;
}

static bool plays(const keyon_libsnd *snd, int voice, int bank, int program, int key)
{
    return is_voice(voice) && snd->voices[voice].bank == bank &&
           snd->voices[voice].program == program && snd->voices[voice].key == key;
}

/* The library releases the voice even if it plays something else. */
int keyon_SsUtKeyOff(keyon_libsnd *snd, int voice, int bank, int program, int tone, int key)
{
    if (!plays(snd, voice, bank, program, key) || snd->voices[voice].tone != tone)
        return keyon_SsUtKeyOffV(snd, voice);
    snd_end_note(snd, voice);
    return 0;
}

static keyon_libsnd_voice packed_note(int bank_program, int pitch)
{
    return direct_note(bank_program >> 8, bank_program & 0xFF, pitch >> 8 & 0xFF);
}

int keyon_SsVoKeyOn(keyon_libsnd *snd, int bank_program, int pitch, int left, int right)
{
    const keyon_libsnd_voice note = with_volumes(packed_note(bank_program, pitch), left, right);
    keyon_vab_tone first;
    if (!snd_tone_of(snd, &note, &first))
        return -1;
    return note.velocity ? snd_note_on(snd, note, NULL) : snd_note_off(snd, note);
}

int keyon_SsVoKeyOff(keyon_libsnd *snd, int bank_program, int pitch)
{
    return snd_note_off(snd, packed_note(bank_program, pitch));
}

int keyon_SsUtPitchBend(keyon_libsnd *snd, int voice, int bank, int program, int key, int wheel)
{
    const keyon_libsnd_voice note = direct_note(bank, program, key);
    return is_voice(voice) && snd_bend(snd, voice, note, clamp(wheel, 0, 127)) ? 0 : -1;
}

int keyon_SsUtChangePitch(keyon_libsnd *snd, int voice, int bank, int program, int key, int fine,
                          int new_key, int new_fine)
{
    (void)fine;
    keyon_vab_tone tone;
    if (!plays(snd, voice, bank, program, key) || !snd_tone_of(snd, &snd->voices[voice], &tone))
        return -1;
    stage(snd, voice, VOICE_PITCH, snd_pitch(snd, &tone, (int16_t)new_key, (int16_t)new_fine));
    return 0;
}

int keyon_SsUtChangeADSR(keyon_libsnd *snd, int voice, int bank, int program, int key, int adsr1,
                         int adsr2)
{
    if (!plays(snd, voice, bank, program, key))
        return -1;
    stage(snd, voice, VOICE_ADSR1, (uint32_t)adsr1);
    stage(snd, voice, VOICE_ADSR2, (uint32_t)adsr2);
    return 0;
}

int keyon_SsUtSetDetVVol(keyon_libsnd *snd, int voice, int left, int right)
{
    if (!is_voice(voice))
        return -1;
    stage(snd, voice, VOICE_LEFT, (uint32_t)left);
    stage(snd, voice, VOICE_RIGHT, (uint32_t)right);
    return 0;
}

int keyon_SsUtSetVVol(keyon_libsnd *snd, int voice, int left, int right)
{
    return keyon_SsUtSetDetVVol(snd, voice, (int16_t)left * 129, (int16_t)right * 129);
}

void keyon_SsUtAllKeyOff(keyon_libsnd *snd, int mode)
{
    (void)mode;
    for (unsigned voice = 0; voice < VOICES; voice++) {
        if (voice_in_use(snd, voice))
            snd_reset_voice(snd, voice);
    }
}
