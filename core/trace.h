/* The parser of register traces, which docs/traces.md describes. Needs only libc. */
#ifndef KEYON_TRACE_H
#define KEYON_TRACE_H

#include "array.h"
#include "keyon/base.h"

enum { TRACE_MAX_FILES = 65536 };
#define TRACE_MAX_FRAMES UINT32_MAX

/* Starts an operand that holds its bytes in place of a file's name. */
#define TRACE_INLINE "hex:"

enum step_kind {
    STEP_W16,      /* address, value */
    STEP_R16,      /* address, value */
    STEP_POKE,     /* address, file */
    STEP_DMA,      /* file */
    STEP_CD,       /* file */
    STEP_RUN,      /* value */
    STEP_IRQ,      /* value */
    STEP_RAM,      /* address, size, value */
    STEP_PCM,      /* value */
    STEP_DMA_READ, /* size, value */
    STEP_KINDS,
};

struct step {
    enum step_kind kind;
    uint32_t line;
    uint32_t address, value, size;
    uint32_t file; /* index into the trace's files */
};

static inline bool step_has_file(const struct step *step)
{
    return step->kind == STEP_POKE || step->kind == STEP_DMA || step->kind == STEP_CD;
}

struct trace_file {
    char *name;        /* null if the trace itself holds the bytes */
    keyon_bytes bytes; /* otherwise the caller loads them and keeps them alive */
};

struct trace {
    char *device;
    ARRAY(char *) options; /* each OPTION=VALUE */
    ARRAY(struct step) steps;
    ARRAY(struct trace_file) files;
    size_t named_files;
    uint64_t frames;
};

/* The error starts with the line number. Free the trace whether or not it parsed. */
bool trace_parse(struct trace *trace, keyon_bytes text, keyon_error *error);
void trace_free(struct trace *trace);

/* The word that a step's line starts with. */
const char *trace_command(enum step_kind kind);

#endif
