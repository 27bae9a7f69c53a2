/* The core inside an emulator that has its own memory and scheduler, and no Lua.
 *
 *     cc example.c $(pkg-config --cflags --libs keyon-psp_sceaudio)
 *
 * A movie thread and an effects thread write to one channel. The movie takes the one waiting
 * place, so the effects are refused. */
#include <keyon/psp_sceaudio.h>

enum { RAM_START = 0x08800000, FRAMES = 1024, THREADS = 2, CALLS_EACH = 3 };

struct thread {
    const char *name;
    int calls_made;
    enum { READY, ASLEEP, WOKEN } state;
};

struct emulator {
    keyon_frame ram[FRAMES];
    struct thread threads[THREADS]; /* the most urgent first */
    psp_sceaudio *audio;
    size_t loud_frames;
};

static uint8_t *memory(void *context, uint32_t address, uint32_t size)
{
    struct emulator *emulator = context;
    const uint64_t offset = address - RAM_START;
    return offset + size <= sizeof emulator->ram ? (uint8_t *)emulator->ram + offset : NULL;
}

static void wake(void *context, uint32_t thread)
{
    ((struct emulator *)context)->threads[thread].state = WOKEN;
}

static void hear(void *context, const void *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((struct emulator *)context)->loud_frames += ((const keyon_frame *)frames)[i].left != 0;
}

/* Makes or finishes one call. A real emulator would let a more urgent thread in during its cost. */
static void step(struct emulator *emulator, uint32_t id)
{
    psp_sceaudio *audio = emulator->audio;
    struct thread *thread = &emulator->threads[id];
    const psp_sceaudio_call call = { PSP_sceAudioOutputBlocking, { 0, 0x8000, RAM_START }, id };
    const psp_sceaudio_result result =
        thread->state == WOKEN ? psp_sceaudio_resume(audio, id) : psp_sceaudio_enter(audio, &call);
    thread->state = result.status == PSP_SCEAUDIO_ASLEEP ? ASLEEP : READY;
    if (thread->state == ASLEEP)
        return;
    thread->calls_made++;
    psp_sceaudio_advance(audio, psp_sceaudio_now(audio) + result.cost);
    printf("%8u us  %-7s  %08x\n", (unsigned)(psp_sceaudio_now(audio) / PSP_SCEAUDIO_US),
           thread->name, (unsigned)result.value);
}

static void run(struct emulator *emulator)
{
    for (;;) {
        uint32_t id = 0;
        while (id < THREADS && (emulator->threads[id].state == ASLEEP ||
                                emulator->threads[id].calls_made == CALLS_EACH))
            id++;
        if (id < THREADS)
            step(emulator, id);
        else if (psp_sceaudio_next_wake(emulator->audio) != KEYON_NEVER)
            psp_sceaudio_advance(emulator->audio, psp_sceaudio_next_wake(emulator->audio));
        else
            return;
    }
}

int main(void)
{
    static struct emulator emulator = { .threads = { { "movie" }, { "effects" } } };
    for (size_t i = 0; i < FRAMES; i++)
        emulator.ram[i] = (keyon_frame){ 1000, 1000 };
    emulator.audio = psp_sceaudio_create(&(psp_sceaudio_config){ memory, wake, &emulator });
    if (!emulator.audio)
        return 1;
    psp_sceaudio_attach(emulator.audio, PSP_SCEAUDIO_OUTPUT, (keyon_sink){ hear, &emulator });
    psp_sceaudio_enter(emulator.audio,
                       &(psp_sceaudio_call){ PSP_sceAudioChReserve, { 0, FRAMES } });

    run(&emulator);
    psp_sceaudio_advance(emulator.audio, psp_sceaudio_drained_at(emulator.audio));
    printf("%u frames were heard\n", (unsigned)emulator.loud_frames);
    psp_sceaudio_destroy(emulator.audio);
    return emulator.loud_frames == CALLS_EACH * FRAMES ? 0 : 1;
}
