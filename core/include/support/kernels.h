/* A kernel has one source, which the build compiles once for each instruction set with
 * KEYON_KERNELS set to `baseline` or `avx2`. A core picks a build when it is created. */
#ifndef KEYON_SUPPORT_KERNELS_H
#define KEYON_SUPPORT_KERNELS_H

#include <stdbool.h>

#ifndef KEYON_KERNELS
#define KEYON_KERNELS baseline
#endif

#define KERNEL_JOIN(name, set) name##_##set
#define KERNEL_EXPAND(name, set) KERNEL_JOIN(name, set)

/* In a kernel's source: this build's name for a symbol, such as mix_avx2. */
#define KERNEL(name) KERNEL_EXPAND(name, KEYON_KERNELS)

/* Elsewhere: the address of the best build of a symbol that this processor runs. Without
 * KEYON_HAVE_AVX2, as when the sources are copied into another build, there is only one. */
#ifdef KEYON_HAVE_AVX2
static inline bool cpu_has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}
#define KERNEL_PICK(name, force_baseline)                                                          \
    (!(force_baseline) && cpu_has_avx2() ? &name##_avx2 : &name##_baseline)
#else
#define KERNEL_PICK(name, force_baseline) ((void)(force_baseline), &name##_baseline)
#endif

/* The entry for a class's options. */
#define KERNELS_OPTION                                                                             \
    {                                                                                              \
        "kernels", "auto", "auto|baseline",                                                        \
            "Whether to use AVX2 where the processor has it. The output is the same."              \
    }

#endif
