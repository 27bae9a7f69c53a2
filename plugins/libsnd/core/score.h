/* The layout of scores, and the event reader that the parser and the sequencer share. */
#ifndef KEYON_LIBSND_SCORE_H
#define KEYON_LIBSND_SCORE_H

#include "keyon/libsnd.h"

enum { SEQ_HEADER_BYTES = 15, SEP_HEADER_BYTES = 6 };

enum status {
    STATUS_NOTE_OFF = 0x80,
    STATUS_NOTE = 0x90,
    STATUS_KEY_PRESSURE = 0xA0,
    STATUS_CONTROL = 0xB0,
    STATUS_PROGRAM = 0xC0,
    STATUS_PRESSURE = 0xD0,
    STATUS_BEND = 0xE0,
    STATUS_META = 0xF0,
};

enum { META_END = 0x2F };

enum controller {
    CC_BANK = 0,
    CC_DATA_ENTRY = 6,
    CC_VOLUME = 7,
    CC_PAN = 10,
    CC_EXPRESSION = 11,
    CC_DAMPER = 64,
    CC_REVERB_DEPTH = 91,
    CC_NRPN_LOW = 98,
    CC_NRPN_HIGH = 99,
    CC_RPN_LOW = 100,
    CC_RPN_HIGH = 101,
    CC_RESET = 121,
};

/* Values of CC99, and the loop count that never runs out. */
enum { NRPN_LOOP_START = 20, NRPN_LOOP_END = 30, NRPN_MARK = 40, LOOP_FOR_EVER = 127 };

struct score_header {
    uint32_t resolution, tempo_us;
    uint32_t at, end; /* of the events; a SEQ's run to the end of the data */
};

/* Both return false if the header does not lie within `data`. A SEP's `end` may lie beyond it. */
bool snd_seq_header(keyon_bytes data, struct score_header *header);
bool snd_sep_header(keyon_bytes data, uint32_t at, struct score_header *header);

/* Reads zeros beyond its data, and leaves `at` there to show it. */
struct score_cursor {
    uint32_t at;
    uint8_t running, channel;
};

struct score_event {
    uint8_t status; /* 0 for bytes that make no event, which no delta follows */
    uint8_t first, second;
    uint32_t tempo_us;
};

static inline bool status_is_foreign(uint8_t status)
{
    return status == STATUS_NOTE_OFF || status == STATUS_KEY_PRESSURE || status == STATUS_PRESSURE;
}

static inline uint8_t score_byte(keyon_bytes data, struct score_cursor *cursor)
{
    const uint32_t at = cursor->at++;
    return at < data.size ? data.data[at] : 0;
}

static inline uint32_t score_delta(keyon_bytes data, struct score_cursor *cursor)
{
    uint32_t pulses = 0;
    uint8_t byte;
    do {
        byte = score_byte(data, cursor);
        pulses = pulses << 7 | (byte & 0x7F);
    } while (byte & 0x80);
    return pulses;
}

/* Sony's library skips a foreign status byte and so loses step; `as_midi` reads its event. */
static inline struct score_event score_next(keyon_bytes data, struct score_cursor *cursor,
                                            bool as_midi)
{
    uint8_t byte = score_byte(data, cursor);
    if (byte & 0x80) {
        cursor->channel = byte & 0x0F;
        if (!as_midi && status_is_foreign(byte & 0xF0))
            return (struct score_event){ 0 };
        cursor->running = byte & 0xF0;
        byte = score_byte(data, cursor);
    }
    struct score_event event = { .status = cursor->running, .first = byte };
    if (event.status == STATUS_META) {
        for (int i = 0; i < 3 && event.first != META_END; i++)
            event.tempo_us = event.tempo_us << 8 | score_byte(data, cursor);
    } else if (event.status && event.status != STATUS_PROGRAM && event.status != STATUS_PRESSURE) {
        event.second = score_byte(data, cursor);
    }
    return event;
}

#endif
