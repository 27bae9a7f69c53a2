/* Calls into the PSP's driver, with damaged states loaded between them. */
#include "../psp_sceaudio/traffic.h"
#include "fuzz.h"
#include "support/bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct traffic traffic;
    if (size == 0)
        return 0;
    traffic_open(&traffic, data[size - 1] & 1, data[size - 1] & 2);
    psp_sceaudio_load(traffic.audio, (keyon_bytes){ data, size }, NULL);
    for (; size >= TRAFFIC_STEP_BYTES; size -= TRAFFIC_STEP_BYTES, data += TRAFFIC_STEP_BYTES) {
        if (data[0] == 255 && data[1] >= 128)
            traffic_damage(&traffic, load_le16(data + 2), data[4]);
        else
            traffic_step(&traffic, data);
    }
    traffic_close(&traffic);
    return 0;
}
