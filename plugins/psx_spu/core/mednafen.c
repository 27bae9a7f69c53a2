/* Reads the SPU out of a Mednafen or Beetle PSX save state. docs/psx_spu.md gives the layout. */
#include <stdlib.h>

#include "chip.h"
#include "state.h"

enum {
    FILE_HEADER_BYTES = 32,
    TOTAL_AT = 20,
    PREVIEW_AT = 24,
    SECTION_NAME_BYTES = 32,
    MOST_ENTRIES = 2048, /* a real section has about 900 */
    QUEUE_RING = 32,
    INPUT_RING = 64,
    RESULT_RING = 32,
};

struct reader {
    struct entry {
        keyon_bytes name, data;
    } entries[MOST_ENTRIES];
    size_t count;
    bool big_endian, failed;
    keyon_error *error;
};

/* Moves `size` bytes from the front of `rest` to `part`, if there are so many. */
static bool split(keyon_bytes *rest, uint64_t size, keyon_bytes *part)
{
    if (size > rest->size)
        return false;
    *part = (keyon_bytes){ rest->data, (size_t)size };
    *rest = (keyon_bytes){ rest->data + size, rest->size - (size_t)size };
    return true;
}

/* A name, a 32-bit size and the data: the shape of both a section and an entry. */
static bool split_entry(keyon_bytes *rest, size_t name_size, struct entry *entry)
{
    keyon_bytes size;
    return split(rest, name_size, &entry->name) && split(rest, 4, &size) &&
           split(rest, load_le32(size.data), &entry->data);
}

static bool index_entries(struct reader *reader, keyon_bytes section)
{
    for (keyon_bytes length; split(&section, 1, &length); reader->count++) {
        if (reader->count == MOST_ENTRIES)
            return keyon_fail(reader->error, "the state's SPU section has over %d entries",
                              MOST_ENTRIES);
        if (!split_entry(&section, length.data[0], &reader->entries[reader->count]))
            return keyon_fail(reader->error, "the state's SPU section is cut short");
    }
    return true;
}

static bool open_section(struct reader *reader, keyon_bytes state)
{
    keyon_bytes header, preview;
    if (!split(&state, FILE_HEADER_BYTES, &header) || memcmp(header.data, "MDFNSVST", 8) != 0)
        return keyon_fail(reader->error, "this is not a Mednafen save state");
    const uint32_t total = load_le32(header.data + TOTAL_AT) & INT32_MAX;
    reader->big_endian = load_le32(header.data + TOTAL_AT) >> 31;
    if (total > state.size + FILE_HEADER_BYTES)
        return keyon_fail(reader->error, "the state is cut short: %zu of %u bytes",
                          state.size + FILE_HEADER_BYTES, (unsigned)total);
    const uint64_t pixels =
        (uint64_t)load_le32(header.data + PREVIEW_AT) * load_le32(header.data + PREVIEW_AT + 4);
    if (pixels > state.size || !split(&state, 3 * pixels, &preview))
        return keyon_fail(reader->error, "the state's preview picture is larger than the state");
    for (struct entry section; split_entry(&state, SECTION_NAME_BYTES, &section);) {
        if (memcmp(section.name.data, "SPU", sizeof "SPU") == 0)
            return index_entries(reader, section.data);
    }
    return keyon_fail(reader->error, "the state has no SPU section; is it a PlayStation's?");
}

static const struct entry *find(const struct reader *reader, const char *name)
{
    const size_t length = strlen(name);
    for (const struct entry *entry = reader->entries; entry < reader->entries + reader->count;
         entry++) {
        if (entry->name.size == length && memcmp(entry->name.data, name, length) == 0)
            return entry;
    }
    return NULL;
}

/* Fills `out` with `count` values of `width` bytes, or leaves it and notes the first fault. */
static void read_array(struct reader *reader, const char *name, void *out, size_t width,
                       size_t count)
{
    const struct entry *entry = find(reader, name);
    if (entry && entry->data.size == width * count) {
        const size_t swap = reader->big_endian ? width - 1 : 0;
        for (size_t i = 0; i < width * count; i++)
            ((uint8_t *)out)[i] = entry->data.data[i ^ swap];
        return;
    }
    if (!reader->failed && entry)
        keyon_fail(reader->error, "the state's SPU entry \"%s\" has %zu bytes, not %zu", name,
                   entry->data.size, width * count);
    else if (!reader->failed)
        keyon_fail(reader->error, "the state's SPU section has no entry \"%s\"", name);
    reader->failed = true;
}

/* A value too large for our field stays too large, so that spu_chip_fault() sees it. */
KEYON_PRINTF(4, 5)
static uint32_t read_value(struct reader *reader, size_t width, uint32_t most, const char *format,
                           ...)
{
    char name[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    uint32_t value = 0;
    read_array(reader, name, &value, width, 1);
    return least(value, most);
}

#define READ_8(...) ((uint8_t)read_value(reader, 1, UINT8_MAX, __VA_ARGS__))
#define READ_16(...) ((uint16_t)read_value(reader, 2, UINT16_MAX, __VA_ARGS__))
#define READ_32(...) read_value(reader, 4, UINT32_MAX, __VA_ARGS__)
#define READ_32_AS_8(...) ((uint8_t)read_value(reader, 4, UINT8_MAX, __VA_ARGS__))
#define READ_32_AS_16(...) ((uint16_t)read_value(reader, 4, UINT16_MAX, __VA_ARGS__))

static void read_voice(struct reader *reader, struct voice *voice, unsigned v)
{
    int16_t ring[QUEUE_RING] = { 0 };
    char name[64];
    snprintf(name, sizeof name, "&Voices[%u].DecodeBuffer[0]", v);
    read_array(reader, name, ring, sizeof ring[0], QUEUE_RING);
    const uint32_t oldest = READ_32("Voices[%u].DecodeReadPos", v) - PLAYED_SAMPLES;
    for (uint32_t i = 0; i < KEYON_COUNT(voice->samples); i++)
        voice->samples[i] = ring[(oldest + i) % QUEUE_RING];
    voice->queued = READ_32_AS_8("Voices[%u].DecodeAvail", v);
    voice->history[0] = (int16_t)READ_16("Voices[%u].DecodeM2", v);
    voice->history[1] = (int16_t)READ_16("Voices[%u].DecodeM1", v);
    voice->header = READ_8("Voices[%u].DecodeShift", v) & 15;
    voice->header |= (READ_8("Voices[%u].DecodeWeight", v) & 15) << 4;
    voice->header |= READ_8("Voices[%u].DecodeFlags", v) << 8;
    voice->delay = READ_32_AS_8("Voices[%u].DecodePlayDelay", v);
    voice->loop_locked = READ_8("Voices[%u].IgnoreSampLA", v);
    voice->fraction = READ_32_AS_16("Voices[%u].CurPhase", v);
    voice->address = READ_32("Voices[%u].CurAddr", v);
    voice->loop = READ_32("Voices[%u].LoopAddr", v);
    voice->envelope.level = (int16_t)READ_16("Voices[%u].ADSR.EnvLevel", v);
    voice->envelope.divider = READ_32_AS_16("Voices[%u].ADSR.Divider", v);
    voice->phase = READ_32_AS_8("Voices[%u].ADSR.Phase", v);
    voice->sounding = voice->phase != KEYON_SPU_RELEASE || voice->envelope.level != 0;
    for (unsigned c = 0; c < 2; c++) {
        voice->volume[c].level = (int16_t)READ_16("(Voices[%u].Sweep[%u]).Current", v, c);
        voice->volume[c].divider = READ_32_AS_16("(Voices[%u].Sweep[%u]).Divider", v, c);
    }
}

static void read_reverb(struct reader *reader, struct reverb *reverb)
{
    /* Each ring is stored twice over. */
    int16_t inputs[2][2 * INPUT_RING] = { { 0 } }, results[2][2 * RESULT_RING] = { { 0 } };
    read_array(reader, "&RDSB[0][0]", inputs, 2, sizeof inputs / 2);
    read_array(reader, "&RUSB[0][0]", results, 2, sizeof results / 2);
    const uint32_t next = READ_32("RvbResPos");
    for (unsigned c = 0; c < 2; c++) {
        for (uint32_t i = 0; i < REVERB_INPUTS; i++)
            reverb->inputs[c][i] = inputs[c][(next - REVERB_INPUTS + i) % INPUT_RING];
        for (uint32_t i = 0; i < REVERB_RESULTS; i++)
            reverb->results[c][i] = results[c][(next / 2 - REVERB_RESULTS + i) % RESULT_RING];
    }
    reverb->odd = next & 1;
    reverb->cursor = READ_32("ReverbCur");
}

static void read_chip(struct reader *reader, struct chip *chip)
{
    uint16_t *registers = chip->registers;
    read_array(reader, find(reader, "regs.Regs") ? "regs.Regs" : "Regs", registers, 2,
               VOICE_LEVELS);
    read_array(reader, "AuxRegs", registers + SPARE_REGISTERS, 2, REGISTERS - SPARE_REGISTERS);
    read_array(reader, "SPURAM", chip->ram, 2, RAM_WORDS);
    const uint32_t key_on = READ_32("VoiceOn"), key_off = READ_32("VoiceOff");
    const uint32_t ended = READ_32("BlockEnd");
    for (unsigned v = 0; v < VOICES; v++) {
        struct voice *voice = &chip->sources.voices[v];
        read_voice(reader, voice, v);
        memcpy(voice->registers, registers + v * VOICE_STRIDE, sizeof voice->registers);
        memset(registers + v * VOICE_STRIDE, 0, VOICE_STRIDE * sizeof *registers);
        voice->key_on = key_on >> v & 1;
        voice->key_off = key_off >> v & 1;
        voice->ended = ended >> v & 1;
    }
    for (unsigned c = 0; c < 2; c++) {
        chip->main[c].level = (int16_t)READ_16("(GlobalSweep[%u]).Current", c);
        chip->main[c].divider = READ_32_AS_16("(GlobalSweep[%u]).Divider", c);
    }
    chip->sources.noise.lfsr = READ_16("LFSR");
    chip->sources.noise.divider = READ_32_AS_16("NoiseDivider");
    chip->sources.noise.count = READ_32_AS_8("NoiseCounter");
    chip->transfer = READ_32("RWAddr");
    chip->capture = READ_32("CWA");
    chip->irq = READ_8("IRQAsserted");
    read_reverb(reader, &chip->reverb);
}

static bool read_state(struct reader *reader, keyon_bytes state, struct chip *chip)
{
    if (!open_section(reader, state))
        return false;
    read_chip(reader, chip);
    if (reader->failed)
        return false;
    const char *fault = spu_chip_fault(chip);
    return !fault || keyon_fail(reader->error, "the state's SPU section is damaged: bad %s", fault);
}

bool keyon_spu_load_mednafen(keyon_spu *spu, keyon_bytes state, keyon_error *error)
{
    struct reader reader = { .error = error };
    struct chip *chip = spu_new_chip(error);
    const bool whole = chip && read_state(&reader, state, chip);
    if (whole) {
        chip->frame = spu->chip.frame;
        chip->irq_edges = spu->chip.irq_edges;
        spu_replace_chip(spu, chip);
    }
    free(chip);
    return whole;
}
