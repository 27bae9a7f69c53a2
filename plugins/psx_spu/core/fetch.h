/* A voice's walk through RAM: block flags, loops, interrupts and the queue of decoded samples.
 *
 * A voice decodes one word in each frame that starts with fewer than QUEUE_LOW samples queued, so
 * the frame of any fetch follows from the play position alone. */
#ifndef SPU_FETCH_H
#define SPU_FETCH_H

#include "adpcm.h"
#include "chip.h"

enum { MOST_LOOP_ENDS = WINDOW * WORD_SAMPLES / BLOCK_SAMPLES + 2 };

/* Frames of one voice with no register write among them. Frame numbers count from its start, and
 * positions from the oldest sample in the queue. */
struct span {
    struct voice *voice;
    unsigned index;
    uint32_t frames;
    uint32_t first_position, step;
    const uint32_t *positions; /* if the pitch is modulated; else they follow from the step */
    bool noise;
    bool heard; /* its samples are needed */

    /* Set by fetch(). */
    uint32_t cut_at; /* the frame in which the sample's end silences it */
    uint32_t fetched,
        stored; /* samples added to the queue, and how many of them are in the buffer */
    uint32_t loop_end_count; /* only while someone listens */
    struct loop_end {
        uint32_t frame, address;
    } * loop_ends;
};

static inline uint32_t position_at(const struct span *span, uint32_t frame)
{
    return span->positions ? span->positions[frame] : span->first_position + span->step * frame;
}

/* The first frame that starts with `sample` samples played. Past the span if there is none. */
static uint32_t frame_reaching(const struct span *span, int32_t sample)
{
    if (sample <= 0)
        return 0;
    const uint32_t position = (uint32_t)sample << POSITION_BITS;
    if (!span->positions)
        return span->step ? (position - span->first_position - 1) / span->step + 1 : NO_FRAME;
    uint32_t low = 0, high = span->frames;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (span->positions[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The frame in which the span's fetch number `word` happens. There is at most one in a frame. */
static inline uint32_t frame_of_fetch(const struct span *span, uint32_t word)
{
    const int32_t before = (int32_t)(span->voice->queued + WORD_SAMPLES * word);
    return greatest(word, frame_reaching(span, before - QUEUE_LOW + 1));
}

static inline uint32_t count_fetches(const struct span *span)
{
    if (span->frames == 0)
        return 0;
    const uint32_t played = position_at(span, span->frames - 1) >> POSITION_BITS;
    return least((played + QUEUE_MOST - span->voice->queued) / WORD_SAMPLES, span->frames);
}

/* The frame in which an end without repeat, met at fetch number `word`, silences the voice. The
 * console does it one sample sooner, though not in the frame of the fetch before. */
static uint32_t frame_of_cut(const keyon_spu *spu, const struct span *span, uint32_t word)
{
    if (spu->model == KEYON_SPU_MEDNAFEN)
        return frame_of_fetch(span, word);
    const uint32_t sooner =
        frame_reaching(span, (int32_t)(span->voice->queued + WORD_SAMPLES * word) - QUEUE_LOW);
    return word == 0 ? sooner : greatest(sooner, frame_of_fetch(span, word - 1) + 1);
}

/* Ends the span before the voice, from fetch number `word` on, could read a word at `address` or
 * later in its block that the mixer has yet to write. */
static void wait_for_mixer(keyon_spu *spu, struct span *span, uint32_t word, uint32_t address)
{
    uint32_t unsafe = 0;
    if (spu->window.pass == PASS_PLAY) {
        /* In the mixer's next frame, voices 1 and 3 are captured before the later voices fetch. */
        for (unsigned index = 1; index <= 3 && index < span->index; index += 2)
            spu->chip.ram[capture_ring_of(index) + spu->chip.capture] =
                (uint16_t)spu->buffers.kept_out[index][spu->window.mixed];
        const uint32_t written = greatest(spu_next_write_to(spu, address), spu->window.mixed + 1);
        unsafe = written > span->voice->at ? written - span->voice->at : 0;
    }
    const uint32_t last_word = word + DATA_WORDS - greatest(address % BLOCK_WORDS, 1);
    if (frame_of_fetch(span, last_word) >= unsafe)
        span->frames = least(span->frames, greatest(unsafe, frame_of_fetch(span, word)));
}

static inline void note_irq(keyon_spu *spu, const struct span *span, uint32_t frame)
{
    spu->window.irq_at = least(spu->window.irq_at, span->voice->at + frame);
}

/* `count` fetches from `address` on, the first being number `word`, are in the IRQ address's block.
 * Each touches its own word and the block's first. */
static void touch_block(keyon_spu *spu, const struct span *span, uint32_t word, uint32_t address,
                        uint32_t count)
{
    const uint32_t target = word_address(spu->chip.registers[IRQA]) % BLOCK_WORDS;
    const uint32_t later = target == 0 ? 0 : target - greatest(address % BLOCK_WORDS, 1);
    if (later < count)
        note_irq(spu, span, frame_of_fetch(span, word + later));
}

/* The block that holds the IRQ address, if a touch would raise the line; else no block. In a frame
 * with no fetch, a voice touches the last word that it fetched and that block's first. Only the
 * span's first frame can so touch anything new. */
static inline uint32_t watch_irq(keyon_spu *spu, const struct span *span)
{
    if (!irq_is_armed(&spu->chip))
        return RAM_WORDS;
    const uint32_t target = word_address(spu->chip.registers[IRQA]);
    const uint32_t last = (span->voice->address - 1) & RAM_MASK;
    if (span->voice->queued >= QUEUE_LOW && (target == last || target == (last & -BLOCK_WORDS)))
        note_irq(spu, span, 0);
    return target & -BLOCK_WORDS;
}

/* Where an unheard voice first jumped. Once it is there again in the same state, it repeats. */
struct lap {
    uint32_t word, address, history;
};

/* Decodes the span's samples to `out`, which follows the queue. May shorten the span, even to 0. */
static ALWAYS_INLINE void fetch(keyon_spu *spu, struct span *span, int16_t *out)
{
    struct voice *voice = span->voice;
    const uint32_t irq_block = watch_irq(spu, span), still_words = spu->window.still_words;
    uint32_t words = count_fetches(span), word = 0, skipped = 0;
    uint32_t address = voice->address, history = two_samples(voice->history);
    uint16_t header = voice->header;
    struct lap lap = { .address = RAM_WORDS };
    span->cut_at = NO_FRAME;

    for (;;) {
        const bool jumps = address % BLOCK_WORDS == 0 && (header & HEADER_END);
        const bool cuts = jumps && !(header & HEADER_REPEAT) && !span->noise;
        if (RARELY(cuts) && span->cut_at == NO_FRAME)
            span->cut_at = frame_of_cut(spu, span, word);
        const uint32_t next = jumps ? voice->loop & -BLOCK_WORDS : address;
        if (RARELY(next - CAPTURE_WORDS >= still_words) && word < words) {
            wait_for_mixer(spu, span, word, next);
            words = count_fetches(span);
            lap.address = RAM_WORDS;
            lap.word = NO_FRAME;
        }
        if (word >= words)
            break;
        address = next;
        if (jumps) {
            voice->ended = true;
            if (RARELY(span->loop_ends) && !cuts) {
                span->loop_ends[span->loop_end_count++] =
                    (struct loop_end){ frame_of_fetch(span, word), address };
            } else if (!span->heard && !span->loop_ends && lap.word != NO_FRAME) {
                if (lap.address == address && lap.history == history) {
                    const uint32_t left = words - word - 1, whole = left - left % (word - lap.word);
                    word += whole;
                    skipped += whole;
                }
                if (lap.address == RAM_WORDS)
                    lap = (struct lap){ word, address, history };
            }
        }

        const uint32_t block = address & -BLOCK_WORDS;
        const uint32_t first = greatest(address % BLOCK_WORDS, 1) - 1;
        const uint32_t count = least(DATA_WORDS - first, words - word);
        if (RARELY(block == irq_block))
            touch_block(spu, span, word, address, count);
        if (address == block) {
            header = spu->chip.ram[block];
            if ((header & HEADER_LOOP_START) && !voice->loop_locked)
                voice->loop = block;
        }
        history = decode(spu, block, header, first, count, history, out);
        out += WORD_SAMPLES * count;
        word += count;
        address = block + 1 + first + count;

        /* Most blocks are whole, and nothing happens in them. */
        const uint32_t plain_end = least(irq_block >= block ? irq_block : RAM_WORDS,
                                         block < CAPTURE_WORDS ? 0 : CAPTURE_WORDS + still_words);
        const uint32_t plain_start = address;
        const uint32_t last = least(plain_end, address + (words - word) / DATA_WORDS * BLOCK_WORDS);
        for (; address < last && !(header & HEADER_END); address += BLOCK_WORDS) {
            if (spu->chip.ram[address] & HEADER_LOOP_START)
                break;
            header = spu->chip.ram[address];
            history = decode(spu, address, header, 0, DATA_WORDS, history, out);
            out += BLOCK_SAMPLES;
        }
        word += (address - plain_start) / BLOCK_WORDS * DATA_WORDS;
        address &= RAM_MASK;
    }

    voice->address = address;
    voice->header = header;
    memcpy(voice->history, &history, sizeof history);
    span->fetched = WORD_SAMPLES * word;
    span->stored = WORD_SAMPLES * (word - skipped);
}

#endif
