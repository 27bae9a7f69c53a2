/* The conformance traces against the core alone, on both builds of the kernels. */
#include <dirent.h>

#include "scene.h"
#include "support/crc32.h"
#include "support/test.h"
#include "trace.h"

struct run {
    keyon_spu *spu;
    ARRAY(keyon_frame) cd;
    size_t cd_taken;
    uint32_t crc;
};

static void run_frames(struct run *run, size_t frames)
{
    static keyon_frame out[4096];
    for (size_t count; frames > 0; frames -= count) {
        const size_t fed = run->cd.count - run->cd_taken;
        count = frames < KEYON_COUNT(out) ? frames : KEYON_COUNT(out);
        count = fed > 0 && fed < count ? fed : count;
        keyon_spu_render(run->spu, fed > 0 ? run->cd.items + run->cd_taken : NULL, out, count);
        run->cd_taken += fed > 0 ? count : 0;
        run->crc = crc32_add(run->crc, out, count * sizeof *out);
    }
}

/* Returns whether the step's check, if it has one, holds. */
static bool take_step(struct run *run, const struct step *step, keyon_bytes file)
{
    static uint8_t ram[KEYON_SPU_RAM_BYTES];
    const uint32_t crc = run->crc;
    switch (step->kind) {
    case STEP_W16:
        keyon_spu_write(run->spu, step->address, (uint16_t)step->value);
        return true;
    case STEP_R16:
        return keyon_spu_read(run->spu, step->address) == step->value;
    case STEP_POKE:
        return keyon_spu_poke(run->spu, step->address, file.data, file.size);
    case STEP_DMA:
        keyon_spu_dma_write(run->spu, file.data, file.size);
        return true;
    case STEP_CD:
        memcpy(ARRAY_ADD(run->cd, file.size / 4), file.data, file.size);
        return true;
    case STEP_RUN:
        run_frames(run, step->value);
        return true;
    case STEP_IRQ:
        return keyon_spu_irq_edges(run->spu) == step->value;
    case STEP_RAM:
        return keyon_spu_peek(run->spu, step->address, ram, step->size) &&
               crc32_add(0, ram, step->size) == step->value;
    case STEP_PCM:
        run->crc = 0;
        return crc == step->value;
    default:
        return false;
    }
}

static keyon_bytes read_in(const char *folder, const char *name)
{
    char path[2048];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return read_file(path);
}

static void check_trace(const char *folder, const char *name)
{
    const keyon_bytes text = read_in(folder, name);
    struct trace trace = { 0 };
    keyon_error error;
    if (!trace_parse(&trace, text, &error))
        fail_msg("%s:%s", name, error.text);
    for (size_t i = 0; i < trace.files.count; i++)
        trace.files.items[i].bytes = read_in(folder, trace.files.items[i].name);
    const bool mednafen = strcmp(trace.options.items[0], "model=mednafen") == 0;

    for (int baseline = 0; baseline < 2; baseline++) {
        const keyon_spu_options options = { mednafen ? KEYON_SPU_MEDNAFEN : KEYON_SPU_CONSOLE,
                                            baseline };
        struct run run = { keyon_spu_create(&options) };
        for (size_t i = 0; i < trace.steps.count; i++) {
            const struct step *step = &trace.steps.items[i];
            const keyon_bytes none = { 0 };
            if (!take_step(&run, step,
                           step_has_file(step) ? trace.files.items[step->file].bytes : none))
                fail_msg("%s/%s:%u fails; baseline is %d", folder, name, step->line, baseline);
        }
        keyon_spu_destroy(run.spu);
        free(run.cd.items);
    }
    for (size_t i = 0; i < trace.files.count; i++)
        free((void *)trace.files.items[i].bytes.data);
    trace_free(&trace);
    free((void *)text.data);
}

/* Returns the number of traces. */
static int check_folder(const char *path)
{
    DIR *folder = opendir(path);
    assert_non_null(folder);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *extension = strrchr(entry->d_name, '.');
        if (extension && strcmp(extension, ".trace") == 0) {
            check_trace(path, entry->d_name);
            count++;
        }
    }
    closedir(folder);
    return count;
}

static void shipped_traces_pass(void **unused)
{
    (void)unused;
    assert_int_equal(check_folder("plugins/psx_spu/vectors/console"), 69);
    assert_int_equal(check_folder("plugins/psx_spu/vectors/mednafen"), 69);
}

static void captures_from_consoles_pass(void **unused)
{
    (void)unused;
    const char *data = getenv("KEYON_TEST_DATA");
    if (!data || !data[0])
        skip();
    char path[1024];
    snprintf(path, sizeof path, "%s/conformance/psx_spu/hardware", data);
    assert_true(check_folder(path) >= 29);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shipped_traces_pass),
        cmocka_unit_test(captures_from_consoles_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
