/* The bank and score parsers, as functions for scripts. */
#include <string.h>

#include "keyon/libsnd.h"
#include "parts.h"

static void reply_tone(keyon_reply *reply, keyon_vab_tone tone)
{
    reply->open(reply, NULL);
    reply->integer(reply, "sample", tone.sample);
    reply->integer(reply, "lowest", tone.lowest);
    reply->integer(reply, "highest", tone.highest);
    reply->integer(reply, "centre", tone.centre);
    reply->integer(reply, "shift", tone.shift);
    reply->integer(reply, "volume", tone.volume);
    reply->integer(reply, "pan", tone.pan);
    reply->integer(reply, "mode", tone.mode);
    reply->integer(reply, "adsr1", tone.adsr1);
    reply->integer(reply, "adsr2", tone.adsr2);
    reply->close(reply);
}

static void reply_programs(keyon_reply *reply, const keyon_vab *vab)
{
    reply->open(reply, "programs");
    for (uint32_t number = 0; number < vab->programs; number++) {
        const keyon_vab_program program = keyon_vab_get_program(vab, number);
        if (!program.tones)
            continue;
        reply->open(reply, NULL);
        reply->integer(reply, "number", number);
        reply->integer(reply, "volume", program.volume);
        reply->integer(reply, "pan", program.pan);
        reply->open(reply, "tones");
        for (uint32_t tone = 0; tone < program.tones; tone++)
            reply_tone(reply, keyon_vab_get_tone(vab, number, tone));
        reply->close(reply);
        reply->close(reply);
    }
    reply->close(reply);
}

static keyon_outcome parse_bank(keyon_device *device, keyon_call *call)
{
    (void)device;
    keyon_vab vab;
    if (!keyon_vab_parse(&vab, call->arguments[0].bytes, call->error))
        return KEYON_BAD_DATA;

    keyon_reply *reply = call->reply;
    reply->open(reply, NULL);
    reply->integer(reply, "version", vab.version);
    reply->integer(reply, "header_size", (int64_t)vab.header.size);
    reply->integer(reply, "body_size", vab.body_size);
    if (!call->arguments[1].integer) {
        reply->open(reply, "samples");
        for (uint32_t n = 1; n <= vab.samples; n++) {
            reply->open(reply, NULL);
            reply->integer(reply, "at", vab.sample_at[n]);
            reply->integer(reply, "size", vab.sample_at[n + 1] - vab.sample_at[n]);
            reply->close(reply);
        }
        reply->close(reply);
        reply_programs(reply, &vab);
    }
    reply->close(reply);
    return KEYON_DONE;
}

static void reply_bits(keyon_reply *reply, const char *key, const uint64_t bits[2])
{
    reply->open(reply, key);
    for (int bit = 0; bit < 128; bit++) {
        if (bits[bit / 64] >> bit % 64 & 1)
            reply->integer(reply, NULL, bit);
    }
    reply->close(reply);
}

static void reply_survey(keyon_reply *reply, const keyon_score_survey *survey)
{
    reply->integer(reply, "resolution", survey->resolution);
    reply->integer(reply, "tempo_us", survey->tempo_us);
    reply->integer(reply, "notes", survey->notes);
    reply->integer(reply, "channels", survey->channels);
    reply->integer(reply, "foreign_events", survey->foreign_events);
    reply->boolean(reply, "loops", survey->loops);
    reply->boolean(reply, "counts_by_cc98", survey->counts_by_cc98);
    reply_bits(reply, "banks", survey->banks);
    reply->open(reply, "programs");
    for (uint32_t number = 0; number < KEYON_VAB_PROGRAMS; number++) {
        const uint64_t *keys = survey->used.keys[number];
        if (!(keys[0] | keys[1]))
            continue;
        reply->open(reply, NULL);
        reply->integer(reply, "number", number);
        reply_bits(reply, "keys", keys);
        reply->close(reply);
    }
    reply->close(reply);
}

static keyon_outcome parse_score(keyon_device *device, keyon_call *call)
{
    (void)device;
    keyon_score score;
    if (!keyon_score_parse(&score, call->arguments[0].bytes, call->error))
        return KEYON_BAD_DATA;

    keyon_reply *reply = call->reply;
    reply->open(reply, NULL);
    reply->integer(reply, "size", (int64_t)score.data.size);
    reply->boolean(reply, "is_sep", score.is_sep);
    reply->boolean(reply, "cut_short", score.cut_short);
    reply->open(reply, "tracks");
    for (uint32_t track = 0; track < score.tracks; track++) {
        keyon_score_survey survey;
        keyon_error fault;
        reply->open(reply, NULL);
        if (keyon_score_survey_track(&score, track, &survey, &fault))
            reply_survey(reply, &survey);
        else
            reply->bytes(reply, "error", fault.text, strlen(fault.text));
        reply->close(reply);
    }
    reply->close(reply);
    reply->close(reply);
    return KEYON_DONE;
}

const keyon_method libsnd_parsers[] = {
    { "parse_bank",
      parse_bank,
      { { "data", KEYON_BYTES }, { "brief", KEYON_BOOL, true } },
      "Reads the VH at the start of data. Returns version, header_size and body_size and, unless "
      "brief, samples (each with at and size) and programs (each with number, volume, pan and "
      "tones); or nil and a message." },
    { "parse_score",
      parse_score,
      { { "data", KEYON_BYTES } },
      "Reads the SEQ or SEP at the start of data. Returns size, is_sep, cut_short and tracks; or "
      "nil and a message. A track has resolution, tempo_us, notes, channels, banks, programs (each "
      "with number and keys), loops, counts_by_cc98 and foreign_events, or only an error." },
    { 0 },
};
