/* Mednafen save states. To keep inputs small, each is also tried with a RAM's worth of bytes after
 * it, so that one can end where the data of its SPURAM entry starts. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "keyon/psx_spu.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static keyon_spu *spu;
    static keyon_frame out[1500];
    spu = spu ? spu : keyon_spu_create(NULL);
    keyon_error error;
    keyon_spu_load_mednafen(spu, (keyon_bytes){ data, size }, &error);

    uint8_t *whole = malloc(size + KEYON_SPU_RAM_BYTES);
    memcpy(whole, data, size);
    memset(whole + size, size ? data[size / 2] : 0, KEYON_SPU_RAM_BYTES);
    if (keyon_spu_load_mednafen(spu, (keyon_bytes){ whole, size + KEYON_SPU_RAM_BYTES }, &error)) {
        keyon_spu_next_irq(spu);
        keyon_spu_render(spu, NULL, out, KEYON_COUNT(out));
    }
    free(whole);
    return 0;
}
