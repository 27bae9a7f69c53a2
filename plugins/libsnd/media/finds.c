#include "finds.h"

#include <string.h>

#include "bodies.h"
#include "media.h"

void find_open(keyon_reply *reply, const char *kind, uint64_t at)
{
    reply->open(reply, NULL);
    reply->bytes(reply, "kind", kind, strlen(kind));
    reply->integer(reply, "at", (int64_t)at);
}

void find_score(keyon_reply *reply, const keyon_score *score)
{
    reply->integer(reply, "size", (int64_t)score->data.size);
    reply->boolean(reply, "is_sep", score->is_sep);
    reply->boolean(reply, "cut_short", score->cut_short);
    keyon_key_map used = { 0 };
    reply->open(reply, "tracks");
    for (uint32_t track = 0; track < score->tracks; track++) {
        keyon_score_survey survey;
        keyon_error error;
        reply->open(reply, NULL);
        if (keyon_score_survey_track(score, track, &survey, &error)) {
            reply->integer(reply, "notes", survey.notes);
            for (uint32_t i = 0; i < 2 * KEYON_VAB_PROGRAMS; i++)
                used.keys[i / 2][i % 2] |= survey.used.keys[i / 2][i % 2];
        } else {
            reply->bytes(reply, "error", error.text, strlen(error.text));
        }
        reply->close(reply);
    }
    reply->close(reply);
    reply->bytes(reply, "keys", &used, sizeof used);
}

/* Whether some tone keeps to a part of the keyboard, as those of instruments and drum kits do. */
static bool has_key_ranges(const keyon_vab *vab)
{
    enum { EDITORS_HIGHEST_KEY = 120 };
    for (uint32_t program = 0; program < vab->programs; program++) {
        for (uint32_t index = 0; index < keyon_vab_get_program(vab, program).tones; index++) {
            const keyon_vab_tone tone = keyon_vab_get_tone(vab, program, index);
            if (tone.lowest > 0 || tone.highest < EDITORS_HIGHEST_KEY)
                return true;
        }
    }
    return false;
}

void find_bank(keyon_reply *reply, const keyon_vab *vab)
{
    keyon_key_map keys;
    keyon_vab_get_keys(vab, &keys);
    reply->integer(reply, "size", (int64_t)vab->header.size);
    reply->integer(reply, "body_size", vab->body_size);
    reply->boolean(reply, "has_key_ranges", has_key_ranges(vab));
    reply->bytes(reply, "keys", &keys, sizeof keys);
}

void find_sample(keyon_reply *reply, const struct sample *sample, const char *name)
{
    reply->integer(reply, "data_at", (int64_t)sample->at);
    reply->integer(reply, "size", sample->size);
    reply->integer(reply, "rate", sample->rate_hz);
    reply->integer(reply, "channels", sample->channels);
    reply->integer(reply, "interleave", sample->interleave);
    reply->bytes(reply, "name", name, strlen(name));
}

static keyon_outcome describe_score(keyon_device *device, keyon_call *call)
{
    (void)device;
    keyon_score score;
    if (!keyon_score_parse(&score, call->arguments[0].bytes, call->error))
        return KEYON_BAD_DATA;
    find_open(call->reply, "score", 0);
    find_score(call->reply, &score);
    call->reply->close(call->reply);
    return KEYON_DONE;
}

static keyon_outcome describe_bank(keyon_device *device, keyon_call *call)
{
    (void)device;
    keyon_vab vab;
    if (!keyon_vab_parse(&vab, call->arguments[0].bytes, call->error))
        return KEYON_BAD_DATA;
    find_open(call->reply, "bank", 0);
    find_bank(call->reply, &vab);
    call->reply->close(call->reply);
    return KEYON_DONE;
}

static keyon_outcome describe_vag(keyon_device *device, keyon_call *call)
{
    (void)device;
    const struct view view = view_open(call->arguments[0].file);
    struct sample sample;
    char name[VAG_NAME_BYTES + 1];
    if (!vag_parse(&view, 0, &sample, name, call->error))
        return KEYON_BAD_DATA;
    find_open(call->reply, "vag", 0);
    find_sample(call->reply, &sample, name);
    call->reply->close(call->reply);
    return KEYON_DONE;
}

static keyon_outcome fit_body(keyon_device *device, keyon_call *call)
{
    (void)device;
    keyon_vab vab;
    if (!keyon_vab_parse(&vab, call->arguments[0].bytes, call->error))
        return KEYON_BAD_DATA;
    const struct view view = view_open(call->arguments[1].file);
    const struct bank bank = bank_from_header(&vab, 0);
    call->reply->integer(call->reply, NULL, body_fit(&view, &bank, 0));
    call->reply->boolean(call->reply, NULL, body_is_adpcm(&view, &bank, 0));
    return KEYON_DONE;
}

static keyon_outcome compare_keys(keyon_device *device, keyon_call *call)
{
    (void)device;
    keyon_key_map used, held;
    const keyon_bytes score = call->arguments[0].bytes, bank = call->arguments[1].bytes;
    if (score.size != sizeof used || bank.size != sizeof held) {
        keyon_fail(call->error, "keys have %zu bytes", sizeof used);
        return KEYON_MISUSE;
    }
    memcpy(&used, score.data, sizeof used);
    memcpy(&held, bank.data, sizeof held);
    int64_t keys = 0, missing = 0, unused = 0;
    for (uint32_t program = 0; program < KEYON_VAB_PROGRAMS; program++) {
        const uint64_t *wanted = used.keys[program], *has = held.keys[program];
        if (!(wanted[0] | wanted[1])) {
            unused += (has[0] | has[1]) != 0;
            continue;
        }
        for (uint32_t half = 0; half < 2; half++) {
            keys += __builtin_popcountll(wanted[half]);
            missing += __builtin_popcountll(wanted[half] & ~has[half]);
        }
    }
    call->reply->integer(call->reply, NULL, keys);
    call->reply->integer(call->reply, NULL, missing);
    call->reply->integer(call->reply, NULL, unused);
    return KEYON_DONE;
}

const keyon_method media_find_functions[] = {
    { "describe_score",
      describe_score,
      { { "data", KEYON_BYTES } },
      "Returns the find that scan would give for the score at the start of data, or nil and a "
      "message." },
    { "describe_bank",
      describe_bank,
      { { "data", KEYON_BYTES } },
      "The same for the VH at the start of data, without looking for its body." },
    { "describe_vag", describe_vag, { { "file", KEYON_FILE } }, "The same for a VAG file." },
    { "fit_body",
      fit_body,
      { { "header", KEYON_BYTES }, { "file", KEYON_FILE } },
      "Returns how well a file fits as the body of a VH, from 0 for not at all, and whether it is "
      "ADPCM." },
    { "compare_keys",
      compare_keys,
      { { "score_keys", KEYON_BYTES }, { "bank_keys", KEYON_BYTES } },
      "Takes the keys of two finds. Returns the number of pairs of program and key that the score "
      "uses, how many of those the bank lacks, and how many of the bank's programs go unused." },
    { 0 },
};
