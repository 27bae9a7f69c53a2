/* What each fuzz target defines. It aborts on a fault and returns 0. */
#ifndef KEYON_TESTS_FUZZ_H
#define KEYON_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
