/* Plays a song of a ROM: example GAME.gba SONG SECONDS OUT.raw
 * The output is 48 kHz stereo, 16 bits. */
#include <stdlib.h>

#include <keyon/gba_m4a.h>

enum { RATE_HZ = 48000, BLOCK_FRAMES = 800 };

static void warn(void *context, const char *text)
{
    fprintf(context, "warning: %s\n", text);
}

static bool play(gba_m4a *core, gba_m4a_image image, uint32_t song, long seconds, FILE *out,
                 keyon_error *error)
{
    gba_m4a_layout layout;
    if (!gba_m4a_scan(image, NULL, &layout, 1, error) || !gba_m4a_boot(core, image, &layout, error))
        return false;
    if (!gba_m4a_play(core, song, GBA_M4A_START))
        return keyon_fail(error, "the ROM has %u songs", (unsigned)layout.song_count);

    const gba_m4a_length length = gba_m4a_measure(core, 600ULL * GBA_M4A_CLOCK_HZ);
    printf("intro %.2f s, loop %.2f s\n", (double)length.intro / GBA_M4A_CLOCK_HZ,
           (double)length.loop / GBA_M4A_CLOCK_HZ);

    for (long block = 0; block < seconds * RATE_HZ / BLOCK_FRAMES; block++) {
        keyon_frame frames[BLOCK_FRAMES];
        gba_m4a_render(core, frames, BLOCK_FRAMES);
        if (fwrite(frames, sizeof frames, 1, out) != 1)
            return keyon_fail(error, "cannot write the output");
    }
    return true;
}

int main(int argc, char **argv)
{
    static uint8_t rom[GBA_M4A_ROM_BYTES];
    FILE *in = argc == 5 ? fopen(argv[1], "rb") : NULL;
    FILE *out = in ? fopen(argv[4], "wb") : NULL;
    if (!out) {
        fprintf(stderr, "usage: %s GAME.gba SONG SECONDS OUT.raw\n", argv[0]);
        return 2;
    }
    const gba_m4a_image image = { { rom, fread(rom, 1, sizeof rom, in) }, GBA_M4A_ROM };
    fclose(in);

    keyon_error error;
    const gba_m4a_config config = { .rate_hz = RATE_HZ, .warn = warn, .context = stderr };
    gba_m4a *core = gba_m4a_create(&config, &error);
    const bool played =
        core && play(core, image, (uint32_t)atol(argv[2]), atol(argv[3]), out, &error);
    if (!played)
        fprintf(stderr, "%s: %s\n", argv[1], error.text);
    gba_m4a_destroy(core);
    return fclose(out) == 0 && played ? 0 : 1;
}
