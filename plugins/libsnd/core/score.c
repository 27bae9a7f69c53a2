/* Finds the tracks of a SEQ or SEP, and surveys their events. */
#include "score.h"

#include <string.h>

#include "support/bytes.h"

enum { SEQ_TIMING_AT = 8, TRACK_TIMING_AT = 2, TRACK_SIZE_AT = 9, TRACK_HEADER_BYTES = 13 };

static struct score_header read_timing(const uint8_t *at)
{
    return (struct score_header){ .resolution = load_be16(at),
                                  .tempo_us = load_be32(at + 1) & 0xFFFFFF };
}

bool snd_seq_header(keyon_bytes data, struct score_header *header)
{
    if (data.size < SEQ_HEADER_BYTES)
        return false;
    *header = read_timing(data.data + SEQ_TIMING_AT);
    header->at = SEQ_HEADER_BYTES;
    header->end = (uint32_t)data.size;
    return true;
}

bool snd_sep_header(keyon_bytes data, uint32_t at, struct score_header *header)
{
    if (at > data.size || data.size - at < TRACK_HEADER_BYTES)
        return false;
    const uint32_t size = load_be32(data.data + at + TRACK_SIZE_AT);
    *header = read_timing(data.data + at + TRACK_TIMING_AT);
    header->at = at + TRACK_HEADER_BYTES;
    header->end = header->at + (size < KEYON_SCORE_MAX_BYTES ? size : KEYON_SCORE_MAX_BYTES);
    return true;
}

struct walk {
    keyon_score_survey *survey;
    uint8_t programs[16];
    bool wants_count, endless;
    uint32_t events_at_once; /* since time last passed */
    bool loop_has_time;
};

static void survey_controller(struct walk *walk, uint8_t number, uint8_t value, uint8_t channel)
{
    keyon_score_survey *survey = walk->survey;
    if (number == CC_BANK) {
        survey->banks[value / 64 % 2] |= (uint64_t)1 << value % 64;
    } else if (number == CC_RESET) {
        walk->programs[channel] = channel;
    } else if (number == CC_NRPN_HIGH) {
        walk->wants_count |= value == NRPN_LOOP_START;
        survey->loops |= value == NRPN_LOOP_END && walk->endless;
    } else if (walk->wants_count && (number == CC_DATA_ENTRY || number == CC_NRPN_LOW)) {
        walk->wants_count = false;
        walk->endless = value == LOOP_FOR_EVER;
        survey->counts_by_cc98 |= number == CC_NRPN_LOW;
    }
}

static void survey_event(struct walk *walk, struct score_event event, uint8_t channel)
{
    keyon_score_survey *survey = walk->survey;
    survey->odd_operands += !event.status || ((event.first | event.second) & 0x80);
    survey->foreign_events += status_is_foreign(event.status);
    if (event.status == STATUS_PROGRAM) {
        walk->programs[channel] = event.first;
    } else if (event.status == STATUS_CONTROL) {
        survey_controller(walk, event.first, event.second, channel);
    } else if (event.status == STATUS_NOTE && event.second) {
        const uint8_t program = walk->programs[channel], key = event.first;
        survey->notes++;
        survey->channels |= 1 << channel;
        if (program < KEYON_VAB_PROGRAMS && key < 128)
            survey->used.keys[program][key / 64] |= (uint64_t)1 << key % 64;
    }
}

/* `pulses` follow the event. Returns false where the sequencer would reach its limit of events. */
static bool survey_time(struct walk *walk, struct score_event event, uint32_t pulses,
                        keyon_error *error)
{
    if (walk->survey->loops)
        return walk->loop_has_time ||
               keyon_fail(error,
                          "the score has an endless loop with no time in it, which passes "
                          "the limit of %d events in one tick",
                          KEYON_LIBSND_MAX_EVENTS);
    /* A loop goes back to after the delta that follows its start. */
    const bool starts_loop = event.status == STATUS_CONTROL && event.first == CC_NRPN_HIGH &&
                             event.second == NRPN_LOOP_START;
    walk->loop_has_time = !starts_loop && (walk->loop_has_time || pulses > 0);
    walk->events_at_once = pulses > 0 ? 0 : walk->events_at_once + 1;
    return walk->events_at_once < KEYON_LIBSND_MAX_EVENTS ||
           keyon_fail(error, "the score passes the limit of %d events in one tick",
                      KEYON_LIBSND_MAX_EVENTS);
}

static bool survey_events(keyon_bytes data, struct score_header header, keyon_score_survey *survey,
                          keyon_error *error)
{
    if (!header.resolution || !header.tempo_us)
        return keyon_fail(error, "the score's header gives a %s of 0",
                          header.resolution ? "tempo" : "resolution");
    *survey = (keyon_score_survey){ header.resolution, header.tempo_us, header.at };
    struct walk walk = { .survey = survey };
    for (uint8_t channel = 0; channel < 16; channel++)
        walk.programs[channel] = channel;

    data.size = header.end;
    struct score_cursor cursor = { .at = header.at };
    score_delta(data, &cursor);
    while (cursor.at < data.size) {
        const struct score_event event = score_next(data, &cursor, true);
        if (event.status == STATUS_META && event.first == META_END) {
            cursor.at += cursor.at < data.size && data.data[cursor.at] == 0;
            survey->size = cursor.at - header.at;
            return true;
        }
        if (cursor.at > data.size)
            break;
        survey_event(&walk, event, cursor.channel);
        if (event.status && !survey_time(&walk, event, score_delta(data, &cursor), error))
            return false;
        if (survey->loops && !survey->size)
            survey->size = (cursor.at < data.size ? cursor.at : header.end) - header.at;
    }
    /* A track that never leaves its loop needs no end. */
    if (survey->loops)
        return true;
    if (data.size >= KEYON_SCORE_MAX_BYTES)
        return keyon_fail(error, "the score has no end of track within the limit of %d bytes",
                          KEYON_SCORE_MAX_BYTES);
    return keyon_fail(error, "the score is cut short: no end of track by offset %zu", data.size);
}

/* A SEP holds no track count, so a track is whatever looks like one. */
static bool parse_sep(keyon_score *score, keyon_bytes data, keyon_error *error)
{
    uint32_t at = SEP_HEADER_BYTES;
    struct score_header header;
    while (score->tracks < KEYON_SCORE_MAX_TRACKS) {
        if (!snd_sep_header(data, at, &header) || header.end > data.size) {
            score->cut_short = data.size - at >= 2 && load_be16(data.data + at) == score->tracks;
            break;
        }
        if (!header.resolution || !header.tempo_us || header.end - header.at < 3 ||
            !memchr(data.data + header.end - 2, META_END, 2))
            break;
        at = header.end;
        score->tracks++;
    }
    score->is_sep = true;
    score->data.size = at;
    return score->tracks > 0 ||
           keyon_fail(error, score->cut_short ? "the SEP is cut short in its first track"
                                              : "the SEP has no track at offset 6");
}

bool keyon_score_parse(keyon_score *score, keyon_bytes data, keyon_error *error)
{
    if (data.size < 4 || (memcmp(data.data, "pQES", 4) != 0 && memcmp(data.data, "SEQp", 4) != 0))
        return keyon_fail(error, "not a SEQ or SEP score: it does not start with \"pQES\"");
    if (data.size > KEYON_SCORE_MAX_BYTES)
        data.size = KEYON_SCORE_MAX_BYTES;
    struct score_header header;
    if (!snd_seq_header(data, &header))
        return keyon_fail(error, "the score's header is cut short: %zu of %d bytes", data.size,
                          SEQ_HEADER_BYTES);

    *score = (keyon_score){ .data = data };
    /* A SEP whose tracks are numbered from 1 starts like a SEQ; only its track sizes tell. */
    const bool like_seq = data.data[7] == 1;
    if (data.data[5] == 0 && parse_sep(score, data, error))
        return true;
    if (!like_seq) {
        return data.data[5] != 0 &&
               keyon_fail(error, "the score has version %08x; a SEQ has 1 and a SEP 0",
                          (unsigned)load_be32(data.data + 4));
    }
    *score = (keyon_score){ .data = data };
    keyon_score_survey survey = { 0 };
    if (!survey_events(data, header, &survey, error))
        return false;
    score->tracks = 1;
    score->data.size = survey.at + survey.size;
    return true;
}

bool keyon_score_survey_track(const keyon_score *score, uint32_t track, keyon_score_survey *survey,
                              keyon_error *error)
{
    if (track >= score->tracks)
        return keyon_fail(error, "the score has no track %u; its tracks are 0 to %u",
                          (unsigned)track, (unsigned)score->tracks - 1);
    struct score_header header = { .end = SEP_HEADER_BYTES };
    if (!score->is_sep)
        snd_seq_header(score->data, &header);
    for (uint32_t i = 0; score->is_sep && i <= track; i++)
        snd_sep_header(score->data, header.end, &header);
    return survey_events(score->data, header, survey, error);
}
