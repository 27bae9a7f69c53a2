/* The trace parser. What it accepts must hold together, and a refusal must name its line. */
#include "trace.h"

#include "fuzz.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void inspect(const struct trace *trace, size_t text_size)
{
    uint64_t frames = 0;
    uint32_t line = 0;
    for (size_t i = 0; i < trace->steps.count; i++) {
        const struct step *step = &trace->steps.items[i];
        require(step->kind < STEP_KINDS && step->line > line);
        require(!step_has_file(step) || step->file < trace->files.count);
        line = step->line;
        frames += step->kind == STEP_RUN ? step->value : 0;
    }
    require(trace->device && frames == trace->frames && frames <= TRACE_MAX_FRAMES);
    for (size_t i = 0; i < trace->options.count; i++)
        require(strchr(trace->options.items[i], '='));
    for (size_t i = 0; i < trace->files.count; i++) {
        const struct trace_file *file = &trace->files.items[i];
        require(file->name ? !file->bytes.data : file->bytes.size <= text_size / 2);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct trace trace;
    keyon_error error = { "" };
    if (trace_parse(&trace, (keyon_bytes){ data, size }, &error))
        inspect(&trace, size);
    else
        require(error.text[0] >= '1' && error.text[0] <= '9' && !strchr(error.text, '\n'));
    trace_free(&trace);
    return 0;
}
