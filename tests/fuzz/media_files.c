/* Every reader of PS1 files on one input: sector framing, ISO 9660, PROT.DAT, VAG, XA and the scan.
 * With an odd first byte, the rest follows the sixteen empty sectors that start a disc. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "media.h"
#include "rig.h"

static void call(const keyon_method *methods, const char *name, keyon_argument first,
                 keyon_argument second, int64_t third)
{
    const keyon_argument arguments[] = { first, second, { .integer = third } };
    keyon_error error;
    rig_method(methods, name)
        ->call(NULL, &(keyon_call){ arguments, .reply = &rig_reply, .error = &error });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    const size_t lead = data[0] % 2 * 16 * 2048;
    uint8_t *image = calloc(1, lead + size - 1);
    memcpy(image + lead, data + 1, size - 1);
    keyon_bytes bytes = { image, lead + size - 1 };
    const keyon_argument whole = { .bytes = bytes, .file = rig_file(&bytes) }, none = { 0 };
    const keyon_argument some = { .integer = data[0],
                                  .bytes = { (const uint8_t *)"\2\0\0\0\3", 5 } };

    call(media_disc_functions, "describe_image", whole, none, 0);
    call(media_disc_functions, "read_data", whole, some, 5000);
    for (int64_t entry = 0; entry < 3; entry++)
        call(media_disc_functions, "read_prot_entry", whole, none, entry);
    call(media_scan_functions, "scan", whole, some, 0);
    call(media_find_functions, "describe_score", whole, none, 0);
    call(media_find_functions, "describe_bank", whole, none, 0);
    call(media_find_functions, "describe_vag", whole, none, 0);
    call(media_find_functions, "fit_body", whole, whole, 0);
    free(image);
    return 0;
}
