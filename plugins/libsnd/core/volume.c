/* The chain from a velocity to the volume registers, and the two walks that run it again. */
#include "sequencer.h"
#include "support/clamp.h"

static int64_t seven_bits(int value)
{
    return clamp(value, 0, 127);
}

static void apply_pan(int64_t sides[2], int64_t pan)
{
    if (pan < 64)
        sides[1] = sides[1] * pan / 63;
    else
        sides[0] = sides[0] * (127 - pan) / 63;
}

void snd_stage_volume(keyon_libsnd *snd, unsigned voice, const struct track *track,
                      int channel_volume, int channel_pan)
{
    const keyon_libsnd_voice *record = &snd->voices[voice];
    keyon_vab_tone tone;
    if (!snd_tone_of(snd, record, &tone))
        return;
    const keyon_vab *vab = &snd->banks[record->bank].vab;
    const keyon_vab_program program = keyon_vab_get_program(vab, record->program);

    int64_t level = seven_bits(record->velocity) * seven_bits(channel_volume) / 127;
    level = level * seven_bits(vab->volume) * 16383 / 16129;
    level = level * seven_bits(program.volume) * seven_bits(tone.volume) / 16129;
    int64_t sides[2] = { level, level };
    for (int side = 0; track && side < 2; side++)
        sides[side] = level * track->volume[side] / 127;
    apply_pan(sides, seven_bits(tone.pan));
    apply_pan(sides, seven_bits(program.pan));
    apply_pan(sides, seven_bits(channel_pan));
    if (snd->mono)
        sides[0] = sides[1] = sides[0] > sides[1] ? sides[0] : sides[1];
    for (int side = 0; side < 2; side++) {
        const int64_t volume = track ? sides[side] * sides[side] / 16383 : sides[side];
        stage(snd, voice, VOICE_LEFT + side, (uint32_t)volume);
    }
}

void snd_walk_channel(keyon_libsnd *snd, struct track *track, int volume, int pan)
{
    const keyon_libsnd_voice note = channel_note(track, 0);
    struct channel *channel = &track->channels[note.channel];
    for (unsigned voice = 0; voice < VOICES; voice++) {
        if (!same_program(&snd->voices[voice], &note) || !voice_in_use(snd, voice))
            continue;
        snd_stage_volume(snd, voice, track, volume ? volume : 1, pan ? pan : 1);
        if (channel->volume == 0)
            channel->volume = 1;
    }
}

/* The volumes are unsigned 16-bit values, so a negative one is capped like a large one. */
void snd_walk_track(keyon_libsnd *snd, struct track *track, int left, int right)
{
    track->volume[0] = (uint16_t)seven_bits((uint16_t)left);
    track->volume[1] = (uint16_t)seven_bits((uint16_t)right);
    for (unsigned voice = 0; voice < VOICES; voice++) {
        const keyon_libsnd_voice *record = &snd->voices[voice];
        if (record->slot == track->slot && record->track == track->number &&
            record->bank == track->bank && voice_in_use(snd, voice))
            snd_stage_volume(snd, voice, track, track->channels[record->channel].volume,
                             record->pan);
    }
}
