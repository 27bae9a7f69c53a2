#include "trace.h"

#include <ctype.h>

struct word {
    const char *text;
    int length;
};

struct line {
    const char *at, *end;
    uint32_t number;
    keyon_error *error;
};

/* Operands: a hex `a`ddress, `s`ize, `h`alfword or `w`ord; a decimal `c`ount; a `f`ile. */
static const struct command {
    const char *name, *operands, *usage;
} commands[] = {
    [STEP_W16] = { "w16", "ah", "ADDRESS VALUE" },
    [STEP_R16] = { "r16", "ah", "ADDRESS VALUE" },
    [STEP_POKE] = { "poke", "af", "ADDRESS FILE" },
    [STEP_DMA] = { "dma", "f", "FILE" },
    [STEP_CD] = { "cd", "f", "FILE" },
    [STEP_RUN] = { "run", "c", "COUNT" },
    [STEP_IRQ] = { "irq", "c", "COUNT" },
    [STEP_RAM] = { "ram", "asw", "ADDRESS LENGTH CRC" },
    [STEP_PCM] = { "pcm", "w", "CRC" },
    [STEP_DMA_READ] = { "dmaread", "sw", "LENGTH CRC" },
};

const char *trace_command(enum step_kind kind)
{
    return commands[kind].name;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Takes the next line, which ends with LF, CR LF, CR or the text. */
static struct line next_line(const char **at, const char *end)
{
    struct line line = { *at, *at };
    while (line.end < end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    *at = line.end;
    *at += *at < end && **at == '\r';
    *at += *at < end && **at == '\n';
    return line;
}

/* Empty at the end of the line or at a comment. */
static struct word next_word(struct line *line)
{
    while (line->at < line->end && is_blank(*line->at))
        line->at++;
    const char *start = line->at;
    while (line->at < line->end && !is_blank(*line->at) && *line->at != '#')
        line->at++;
    return (struct word){ start, (int)(line->at - start) };
}

/* A file's name may hold spaces. */
static struct word rest_of_line(struct line *line)
{
    struct word rest = next_word(line);
    for (struct word more; (more = next_word(line)).length > 0;)
        rest.length = (int)(more.text + more.length - rest.text);
    return rest;
}

static bool word_is(struct word word, const char *text)
{
    return strlen(text) == (size_t)word.length && memcmp(word.text, text, word.length) == 0;
}

/* `keyword` is in lower case, and the word in any. */
static bool word_starts(struct word word, const char *keyword)
{
    int i = 0;
    while (keyword[i] && i < word.length && tolower((unsigned char)word.text[i]) == keyword[i])
        i++;
    return !keyword[i];
}

static bool is_keyword(struct word word, const char *keyword)
{
    return word_starts(word, keyword) && strlen(keyword) == (size_t)word.length;
}

/* Enough of a word to find it by. */
static int shown(struct word word)
{
    int length = 0;
    while (length < word.length && length < 40 && (unsigned char)word.text[length] >= ' ')
        length++;
    return length;
}

static bool parse_number(struct line *line, struct word word, char type, uint32_t *out)
{
    const uint32_t most = type == 'h' ? UINT16_MAX : UINT32_MAX;
    char digits[24] = { 0 }, *end = digits;
    unsigned long long value = 0;
    if ((size_t)word.length < sizeof digits && word.text[0] != '-') {
        memcpy(digits, word.text, word.length);
        value = strtoull(digits, &end, type == 'c' ? 10 : 16);
    }
    if (end - digits != word.length || value > most)
        return keyon_fail(line->error, "%u: \"%.*s\" is not a %s number of at most %d bits",
                          line->number, shown(word), word.text, type == 'c' ? "decimal" : "hex",
                          type == 'h' ? 16 : 32);
    *out = (uint32_t)value;
    return true;
}

/* Only recent names are shared, so that a trace with a new file on each line stays quick. */
static bool name_file(struct trace *trace, struct line *line, struct word name, uint32_t *index)
{
    enum { RECENT = 64 };
    const size_t count = trace->files.count;
    for (*index = count > RECENT ? count - RECENT : 0; *index < count; ++*index) {
        const char *known = trace->files.items[*index].name;
        if (known && word_is(name, known))
            return true;
    }
    if (trace->named_files++ == TRACE_MAX_FILES)
        return keyon_fail(line->error, "%u: more than %d files", line->number, TRACE_MAX_FILES);
    *ARRAY_ADD(trace->files, 1) = (struct trace_file){ copy_text(name.text, name.length) };
    return true;
}

static int hex_digit(char c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    c |= 'a' - 'A';
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static bool parse_inline(struct trace *trace, struct line *line, struct word word, uint32_t *index)
{
    uint8_t *bytes = allocate(word.length / 2);
    *index = trace->files.count;
    struct trace_file *file = ARRAY_ADD(trace->files, 1);
    *file = (struct trace_file){ NULL, { bytes, 0 } };
    for (int i = sizeof TRACE_INLINE - 1; i < word.length; i++) {
        if (is_blank(word.text[i]))
            continue;
        const int high = hex_digit(word.text[i++]);
        const int low = i < word.length ? hex_digit(word.text[i]) : -1;
        if (high < 0 || low < 0)
            return keyon_fail(line->error, "%u: byte %zu of the data is not two hex digits",
                              line->number, file->bytes.size + 1);
        bytes[file->bytes.size++] = high << 4 | low;
    }
    return true;
}

static bool parse_operand(struct trace *trace, struct line *line, struct word word, char type,
                          struct step *step)
{
    if (type == 'f')
        return (word_starts(word, TRACE_INLINE) ? parse_inline : name_file)(trace, line, word,
                                                                            &step->file);
    if (type == 'a')
        return parse_number(line, word, type, &step->address);
    return parse_number(line, word, type, type == 's' ? &step->size : &step->value);
}

static bool parse_step(struct trace *trace, struct line *line, struct word name)
{
    struct step step = { .line = line->number };
    while (step.kind < STEP_KINDS && !is_keyword(name, commands[step.kind].name))
        step.kind++;
    if (step.kind == STEP_KINDS)
        return keyon_fail(line->error, "%u: unknown command \"%.*s\"", line->number, shown(name),
                          name.text);

    const struct command *command = &commands[step.kind];
    const char *type = command->operands;
    for (; *type; type++) {
        const struct word word = *type == 'f' ? rest_of_line(line) : next_word(line);
        if (word.length == 0)
            break;
        if (!parse_operand(trace, line, word, *type, &step))
            return false;
    }
    if (*type || next_word(line).length > 0)
        return keyon_fail(line->error, "%u: expected \"%s %s\"", line->number, command->name,
                          command->usage);
    if (step.kind == STEP_RUN)
        trace->frames += step.value;
    if (trace->frames > TRACE_MAX_FRAMES)
        return keyon_fail(line->error, "%u: the trace passes the limit of %u frames", line->number,
                          (unsigned)TRACE_MAX_FRAMES);
    *ARRAY_ADD(trace->steps, 1) = step;
    return true;
}

static bool parse_device(struct trace *trace, struct line *line, struct word first)
{
    const struct word name = next_word(line);
    if (!is_keyword(first, "device") || name.length == 0)
        return keyon_fail(line->error, "%u: a trace starts with \"device NAME\"", line->number);
    trace->device = copy_text(name.text, name.length);
    for (struct word option; (option = next_word(line)).length > 0;) {
        char *text = copy_text(option.text, option.length);
        *ARRAY_ADD(trace->options, 1) = text;
        if (!strchr(text, '='))
            return keyon_fail(line->error, "%u: \"%.*s\" is not OPTION=VALUE", line->number,
                              shown(option), option.text);
    }
    return true;
}

bool trace_parse(struct trace *trace, keyon_bytes text, keyon_error *error)
{
    *trace = (struct trace){ 0 };
    const char *at = (const char *)text.data, *end = at + text.size;
    if (text.size >= 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0)
        at += 3;
    for (uint32_t number = 1; at < end; number++) {
        struct line line = next_line(&at, end);
        line.number = number;
        line.error = error;
        const struct word first = next_word(&line);
        if (first.length == 0)
            continue;
        if (!(trace->device ? parse_step : parse_device)(trace, &line, first))
            return false;
    }
    return trace->device || keyon_fail(error, "1: the trace is empty");
}

void trace_free(struct trace *trace)
{
    free(trace->device);
    for (size_t i = 0; i < trace->options.count; i++)
        free(trace->options.items[i]);
    for (size_t i = 0; i < trace->files.count; i++) {
        const struct trace_file *file = &trace->files.items[i];
        free(file->name ? file->name : (void *)file->bytes.data);
    }
    free(trace->options.items);
    free(trace->files.items);
    free(trace->steps.items);
    *trace = (struct trace){ 0 };
}
