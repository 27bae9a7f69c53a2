/* Plays a SEQ on a VAB with the two cores and nothing else, as a port would.
 *
 *     cc example.c $(pkg-config --cflags --libs keyon-libsnd keyon-psx_spu) -o example
 *     ./example demo.seq demo.vab demo.raw
 *
 * The output is the intro and one loop, as 16-bit stereo at 44100 Hz. */
#include <keyon/libsnd.h>
#include <keyon/psx_spu.h>

enum { RATE = 60, TICK_FRAMES = 44100 / RATE, MAX_FILE_BYTES = 1 << 20, STUDIO_C = 4 };

static uint16_t read16(void *spu, uint32_t address)
{
    return keyon_spu_read(spu, address);
}

static void write16(void *spu, uint32_t address, uint16_t value)
{
    keyon_spu_write(spu, address, value);
}

static void dma_write(void *spu, const uint8_t *data, size_t size)
{
    keyon_spu_dma_write(spu, data, size);
}

/* Empty if the file cannot be read, which the parsers then report. */
static keyon_bytes read_file(const char *path, uint8_t buffer[MAX_FILE_BYTES])
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return (keyon_bytes){ buffer, 0 };
    const size_t size = fread(buffer, 1, MAX_FILE_BYTES, file);
    fclose(file);
    return (keyon_bytes){ buffer, size };
}

static bool start(keyon_libsnd *snd, keyon_bytes seq, keyon_bytes vab, keyon_error *error)
{
    /* Sony's calls only say -1. The parsers say why. */
    keyon_score score;
    keyon_vab bank;
    if (!keyon_score_parse(&score, seq, error) || !keyon_vab_parse(&bank, vab, error))
        return false;
    const keyon_bytes body = { vab.data + bank.header.size, vab.size - bank.header.size };

    keyon_SsSetTickMode(snd, RATE);
    const int id = keyon_SsVabOpenHead(snd, bank.header, -1);
    if (keyon_SsVabTransBody(snd, body, id) < 0)
        return keyon_fail(error, "the bank does not fit in the SPU");
    keyon_SsVabTransCompleted(snd, 1);
    keyon_SsUtSetReverbType(snd, STUDIO_C);
    keyon_SsUtReverbOn(snd);
    keyon_SsUtSetReverbDepth(snd, 50, 50);
    keyon_SsSepPlay(snd, keyon_SsSeqOpen(snd, seq, id), 0, 1, 1);
    return true;
}

static bool play(keyon_libsnd *snd, keyon_spu *spu, const char *path, keyon_error *error)
{
    FILE *out = fopen(path, "wb");
    if (!out)
        return keyon_fail(error, "cannot create %s", path);
    const keyon_libsnd_length length = keyon_libsnd_measure(snd, 600 * RATE);
    bool written = true;
    for (uint32_t tick = 0; tick < length.intro_ticks + length.loop_ticks; tick++) {
        keyon_frame frames[TICK_FRAMES];
        keyon_SsSeqCalledTbyT(snd);
        keyon_spu_render(spu, NULL, frames, TICK_FRAMES);
        written &= fwrite(frames, sizeof frames, 1, out) == 1;
    }
    return (fclose(out) == 0 && written) || keyon_fail(error, "cannot write %s", path);
}

int main(int count, char **arguments)
{
    if (count != 4) {
        fputs("usage: example SCORE.seq BANK.vab OUT.raw\n", stderr);
        return 2;
    }
    static uint8_t seq[MAX_FILE_BYTES], vab[MAX_FILE_BYTES];
    keyon_spu *spu = keyon_spu_create(NULL);
    const keyon_libsnd_config config = {
        .context = spu, .read16 = read16, .write16 = write16, .dma_write = dma_write
    };
    keyon_libsnd *snd = spu ? keyon_libsnd_create(&config) : NULL;

    keyon_error error = { "out of memory" };
    const bool done =
        snd && start(snd, read_file(arguments[1], seq), read_file(arguments[2], vab), &error) &&
        play(snd, spu, arguments[3], &error);
    if (!done)
        fprintf(stderr, "example: %s\n", error.text);
    keyon_libsnd_destroy(snd);
    keyon_spu_destroy(spu);
    return !done;
}
