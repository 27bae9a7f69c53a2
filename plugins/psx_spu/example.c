/* The SPU inside an emulator: driven by guest cycles, with an interrupt line.
 *
 *     cc example.c $(pkg-config --cflags --libs keyon-psx_spu)
 *
 * The "guest" here plays a looping square wave for a second, and counts an interrupt at each
 * half of the loop, as a game that streams its music would. */
#include <stdio.h>

#include <keyon/psx_spu.h>

struct console {
    keyon_spu *spu;
    keyon_time cycles; /* the CPU's */
    unsigned long frames;
    int peak;
};

/* Brings the SPU up to the CPU. A real emulator would queue the frames for its sound card. */
static void catch_up(struct console *console)
{
    keyon_frame frames[1024];
    for (uint64_t due; (due = keyon_spu_frames_due(console->spu, console->cycles)) > 0;) {
        const size_t count = due < KEYON_COUNT(frames) ? (size_t)due : KEYON_COUNT(frames);
        keyon_spu_render(console->spu, NULL, frames, count);
        for (size_t i = 0; i < count; i++)
            console->peak = frames[i].left > console->peak ? frames[i].left : console->peak;
        console->frames += count;
    }
}

/* The emulator's handler for a 16-bit store. A read, or a DMA transfer, always catches up first. */
static void store(struct console *console, uint32_t address, uint16_t value)
{
    if (keyon_spu_write_at(console->spu, console->cycles, address, value))
        return;
    catch_up(console);
    keyon_spu_write(console->spu, address, value);
}

/* ---- The guest ---- */

enum {
    BLOCKS = 450,
    START = 0x1000 / 8,
    HALF = BLOCKS * 16 / 2 / 8,
    RUNNING = 0xc000,
    IRQ_ON = 0x40
};

static void guest_boot(struct console *console)
{
    static uint8_t sample[BLOCKS][16];
    for (size_t block = 0; block < BLOCKS; block++) {
        for (size_t i = 2; i < 16; i++)
            sample[block][i] = block % 2 ? 0x44 : 0xcc;
    }
    sample[0][1] = 4;                    /* loop start */
    sample[BLOCKS - 1][1] = 3;           /* end and repeat */
    store(console, 0x1f801daa, RUNNING); /* SPUCNT */
    store(console, 0x1f801da6, START);   /* transfer address */
    keyon_spu_dma_write(console->spu, (const uint8_t *)sample, sizeof sample);

    store(console, 0x1f801d80, 0x3fff); /* main volume, left */
    store(console, 0x1f801c00, 0x3fff); /* voice 0: left volume */
    store(console, 0x1f801c04, 0x1000); /* pitch */
    store(console, 0x1f801c06, START);
    store(console, 0x1f801c08, 0x00ff); /* ADSR */
    store(console, 0x1f801d88, 1);      /* KON */
}

/* Acknowledges the interrupt, and arms it for the other half of the loop. */
static void guest_arm(struct console *console, unsigned interrupts)
{
    store(console, 0x1f801daa, RUNNING);
    store(console, 0x1f801da4, interrupts % 2 ? START : START + HALF);
    store(console, 0x1f801daa, RUNNING | IRQ_ON);
}

int main(void)
{
    struct console console = { .spu = keyon_spu_create(NULL) };
    if (!console.spu)
        return 1;
    unsigned interrupts = 0;
    guest_boot(&console);
    guest_arm(&console, interrupts);

    const keyon_time end = KEYON_SPU_CLOCK_HZ;
    while (console.cycles < end) {
        /* The CPU runs until the next event. Ask again after any access to the SPU. */
        const keyon_time next = keyon_spu_next_irq(console.spu);
        console.cycles = next < end ? next : end;
        catch_up(&console);
        if (keyon_spu_irq(console.spu)) {
            printf("interrupt at cycle %lu\n", (unsigned long)console.cycles);
            guest_arm(&console, ++interrupts);
        }
    }
    printf("%lu frames, peak %d, %u interrupts\n", console.frames, console.peak, interrupts);
    keyon_spu_destroy(console.spu);

    /* Half the loop is 6300 samples, a seventh of a second. */
    return console.frames == 44100 && console.peak > 0 && interrupts == 7 ? 0 : 1;
}
