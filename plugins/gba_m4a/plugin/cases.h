/* Runs `.cases` files, whose format docs/gba_m4a.md gives. Needs only the core. */
#ifndef GBA_M4A_CASES_H
#define GBA_M4A_CASES_H

#include "keyon/gba_m4a.h"

/* The file that the header's `image` line names. False if the header is not this device's. */
bool m4a_cases_image(keyon_bytes text, keyon_bytes *name, keyon_error *error);

struct case_runner {
    keyon_bytes image;
    bool baseline_kernels;
    /* Called once for each case. `mismatch` is null if it passed under every variant that it
     * names, and otherwise starts with a line number. */
    void (*report)(void *context, keyon_bytes name, const char *mismatch);
    void *context;
};

/* False if the header is malformed, or there is no case. */
bool m4a_run_cases(keyon_bytes text, const struct case_runner *runner, keyon_error *error);

#endif
