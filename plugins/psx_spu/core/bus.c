/* The registers, transfers and the RAM, as the guest and the host reach them. */
#include "chip.h"
#include "support/bytes.h"

enum { UNMAPPED = 0xffff, PHYSICAL = 0x1fffffff };

/* At least REGISTERS for an unmapped address. */
static uint32_t register_at(uint32_t address)
{
    return ((address & PHYSICAL) - KEYON_SPU_BASE) / 2;
}

/* Whether a register belongs to one voice, and if so to which and under what name. */
static bool find_voice(uint32_t name, unsigned *index, unsigned *own_name)
{
    if (name < VOICES * VOICE_STRIDE) {
        *index = name / VOICE_STRIDE;
        *own_name = name % VOICE_STRIDE;
        return true;
    }
    *index = (name - VOICE_LEVELS) / 2;
    *own_name = VOICE_LEVEL + name % 2;
    return *index < VOICES;
}

static void tell_observer(const keyon_spu *spu, uint32_t first, uint32_t count)
{
    if (spu->observer)
        spu->observer->stored(spu->observer->context, spu->chip.ram, first, count);
}

/* ---- Transfers ---- */

/* Moves the transfer address on by `count` words. It touches each, and the one after them. */
static void pass_words(struct chip *chip, size_t count)
{
    const uint32_t distance = (word_address(chip->registers[IRQA]) - chip->transfer) & RAM_MASK;
    if (irq_is_armed(chip) && distance <= count)
        raise_irq(chip);
    chip->transfer = (chip->transfer + count) & RAM_MASK;
}

static uint32_t words_before_wrap(const struct chip *chip, size_t size)
{
    const uint32_t room = RAM_WORDS - chip->transfer;
    return size / 2 < room ? (uint32_t)(size / 2) : room;
}

void keyon_spu_dma_write(keyon_spu *spu, const uint8_t *data, size_t size)
{
    struct chip *chip = &spu->chip;
    for (size_t count; (count = words_before_wrap(chip, size)) > 0; size -= 2 * count) {
        keyon_spu_poke(spu, 2 * chip->transfer, data, 2 * count);
        pass_words(chip, count);
        data += 2 * count;
    }
}

void keyon_spu_dma_read(keyon_spu *spu, uint8_t *data, size_t size)
{
    struct chip *chip = &spu->chip;
    for (size_t count; (count = words_before_wrap(chip, size)) > 0; size -= 2 * count) {
        keyon_spu_peek(spu, 2 * chip->transfer, data, 2 * count);
        pass_words(chip, count);
        data += 2 * count;
    }
}

static bool is_in_ram(uint32_t at, size_t size)
{
    return at <= KEYON_SPU_RAM_BYTES && size <= KEYON_SPU_RAM_BYTES - at;
}

bool keyon_spu_peek(const keyon_spu *spu, uint32_t at, uint8_t *out, size_t size)
{
    if (!is_in_ram(at, size))
        return false;
    if (size > 0)
        memcpy(out, (const uint8_t *)spu->chip.ram + at, size);
    return true;
}

bool keyon_spu_poke(keyon_spu *spu, uint32_t at, const uint8_t *in, size_t size)
{
    if (!is_in_ram(at, size))
        return false;
    if (size > 0) {
        spu_disturb(spu);
        memcpy((uint8_t *)spu->chip.ram + at, in, size);
        tell_observer(spu, at / 2, (uint32_t)(at % 2 + size + 1) / 2);
    }
    return true;
}

/* ---- Registers ---- */

static uint16_t read_voice(const struct voice *voice, unsigned name)
{
    if (name < VOICE_ENVX)
        return voice->registers[name];
    if (name == VOICE_ENVX)
        return (uint16_t)voice->envelope.level;
    if (name == VOICE_LOOP)
        return (uint16_t)(voice->loop / 4);
    return (uint16_t)voice->volume[name - VOICE_LEVEL].level;
}

/* The bits above the last voice's keep what was written. */
static uint32_t read_endx(keyon_spu *spu)
{
    spu_settle_endx(spu);
    return voice_bits(spu->chip.registers, ENDX) >> VOICES << VOICES | ended_voices(&spu->chip);
}

uint16_t keyon_spu_read(keyon_spu *spu, uint32_t address)
{
    const uint32_t name = register_at(address);
    unsigned index, own_name;
    if (find_voice(name, &index, &own_name)) {
        const struct voice voice = spu_voice_now(spu, index);
        return read_voice(&voice, own_name);
    }
    switch (name) {
    case ENDX:
    case ENDX + 1:
        return (uint16_t)(read_endx(spu) >> 16 * (name - ENDX));
    case DATA: {
        uint8_t word[2] = { 0 };
        keyon_spu_dma_read(spu, word, sizeof word);
        return load_le16(word);
    }
    case MAIN_LEVEL:
    case MAIN_LEVEL + 1:
        return (uint16_t)spu->chip.main[name - MAIN_LEVEL].level;
    case READS_ZERO:
        return 0;
    default:
        return name < REGISTERS ? spu->chip.registers[name] : UNMAPPED;
    }
}

/* One half of KON, KOFF or ENDX. */
static void write_voice_bits(struct voice *voices, uint32_t name, uint16_t value)
{
    const unsigned first = name % 2 * 16;
    for (unsigned index = first; index < least(first + 16, VOICES); index++) {
        const bool bit = value >> (index - first) & 1;
        if (name / 2 == KON / 2)
            voices[index].key_on = bit;
        else if (name / 2 == KOFF / 2)
            voices[index].key_off = bit;
        else
            voices[index].ended = bit;
    }
}

static void write_chip(keyon_spu *spu, uint32_t name, uint16_t value)
{
    struct chip *chip = &spu->chip;
    const uint16_t changed = chip->registers[name] ^ value;
    chip->registers[name] = value;
    switch (name) {
    case KON:
    case KON + 1:
    case KOFF:
    case KOFF + 1:
    case ENDX:
    case ENDX + 1:
        write_voice_bits(chip->sources.voices, name, value);
        break;
    case RBASE:
        chip->reverb.cursor = word_address(value);
        spu->plan.steps = 0;
        break;
    case TSA:
        chip->transfer = word_address(value);
        pass_words(chip, 0);
        break;
    case SPUCNT:
        chip->irq = chip->irq && (value & SPUCNT_IRQ);
        if (changed & SPUCNT_REVERB_WRITES)
            spu->plan.steps = 0;
        pass_words(chip, 0);
        break;
    case IRQA:
        pass_words(chip, 0);
        break;
    case DATA: {
        uint8_t word[2];
        store_le16(word, value);
        keyon_spu_dma_write(spu, word, sizeof word);
        break;
    }
    case MAIN_LEVEL:
    case MAIN_LEVEL + 1:
        chip->main[name - MAIN_LEVEL].level = (int16_t)value;
        break;
    default:
        if (name >= REVERB_D1 && changed)
            spu->plan.steps = 0;
    }
}

/* `frame` is the present or later. Returns false if the voice's queue is full. */
static bool write_voice_at(keyon_spu *spu, uint64_t frame, unsigned index, unsigned name,
                           uint16_t value)
{
    struct voice *voice = &spu->chip.sources.voices[index];
    struct write_queue *queue = &spu->chip.queues[index];
    if (!spu_disturb_voice(spu, index) && frame == spu->chip.frame) {
        write_voice(voice, name, value);
        return true;
    }
    if (queue_is_full(queue, voice))
        return false;
    queue->writes[queue->end++] = frame << WRITE_FRAME_SHIFT | name << WRITE_REGISTER_SHIFT | value;
    return true;
}

void keyon_spu_write(keyon_spu *spu, uint32_t address, uint16_t value)
{
    const uint32_t name = register_at(address);
    unsigned index, own_name;
    if (find_voice(name, &index, &own_name)) {
        write_voice_at(spu, spu->chip.frame, index, own_name, value);
    } else if (name < REGISTERS) {
        spu_disturb(spu);
        write_chip(spu, name, value);
    }
}

bool keyon_spu_write_at(keyon_spu *spu, keyon_time time, uint32_t address, uint16_t value)
{
    const uint64_t frame = spu->chip.frame + keyon_spu_frames_due(spu, time);
    unsigned index, name;
    return find_voice(register_at(address), &index, &name) && frame <= LAST_QUEUED_FRAME &&
           write_voice_at(spu, frame, index, name, value);
}

bool keyon_spu_irq(const keyon_spu *spu)
{
    return spu->chip.irq;
}

uint64_t keyon_spu_irq_edges(const keyon_spu *spu)
{
    return spu->chip.irq_edges;
}
