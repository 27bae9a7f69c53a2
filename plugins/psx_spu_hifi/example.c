/* The floating-point SPU: the bus is the exact chip's, and only the sound is taken differently.
 *
 *     cc example.c $(pkg-config --cflags --libs keyon-psx_spu_hifi)
 *
 * Three voices play one loud sample together. The console would clip their sum. */
#include <stdio.h>

#include <keyon/psx_spu_hifi.h>

int main(void)
{
    keyon_spu_hifi *hifi = keyon_spu_hifi_create(NULL);
    if (!hifi)
        return 1;
    keyon_spu *spu = keyon_spu_hifi_chip(hifi);

    /* One block that loops: a square wave at half of full scale. */
    const uint8_t block[16] = { 0x00, 0x07, 0x44, 0x44, 0x44, 0x44, 0x44, 0x44,
                                0x44, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc };
    keyon_spu_poke(spu, 0x1000, block, sizeof block);
    keyon_spu_write(spu, 0x1f801daa, 0xc000); /* SPUCNT */
    keyon_spu_write(spu, 0x1f801d80, 0x3fff); /* main volume, left */
    for (uint32_t voice = KEYON_SPU_BASE; voice < KEYON_SPU_BASE + 3 * 16; voice += 16) {
        keyon_spu_write(spu, voice + 0, 0x3fff); /* left volume */
        keyon_spu_write(spu, voice + 4, 0x0700); /* pitch */
        keyon_spu_write(spu, voice + 6, 0x1000 / 8);
        keyon_spu_write(spu, voice + 8, 0x00ff); /* ADSR */
    }
    keyon_spu_write(spu, 0x1f801d88, 7); /* KON */

    keyon_float_frame frames[735];
    keyon_spu_hifi_render(hifi, NULL, frames, KEYON_COUNT(frames));
    keyon_spu_hifi_destroy(hifi);

    float peak = 0;
    for (size_t i = 0; i < KEYON_COUNT(frames); i++)
        peak = frames[i].left > peak ? frames[i].left : peak;
    printf("peak %.2f of full scale\n", peak);
    return peak > 1.5F ? 0 : 1;
}
