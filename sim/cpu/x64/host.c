/* What the JIT needs from the host's processor itself. */
#include "sim/cpu/ir/float32.h"
#include "sim/cpu/x64/compiler.h"
#include "sim/cpu/x64/jit.h"

#ifdef __x86_64__

#include <xmmintrin.h>

enum {
    MXCSR_INVALID = 1 << 0,
    MXCSR_OTHER_FLAGS = 0xf << 2, /* in the order of FPSCR's, which start one bit lower */
    MXCSR_CONTROLS = 0xffc0,
    MXCSR_DEFAULT = 0x1f80, /* to nearest, with denormals and no traps */
};

/* Every processor that has BMI2 has LZCNT too. */
bool jit_is_supported(void)
{
    return __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("avx") && __builtin_cpu_supports("fma");
}

static uint32_t guest_flags(uint32_t mxcsr)
{
    return ((mxcsr & MXCSR_INVALID) != 0 ? FLOAT_INVALID : 0) | (mxcsr & MXCSR_OTHER_FLAGS) >> 1;
}

/* Writing MXCSR is slow, so flags that the guest has already are left standing. */
uint32_t host_float_begin(uint32_t status)
{
    uint32_t mxcsr = _mm_getcsr();
    if ((mxcsr & MXCSR_CONTROLS) != MXCSR_DEFAULT || (guest_flags(mxcsr) & ~status) != 0) {
        _mm_setcsr(MXCSR_DEFAULT);
    }
    return mxcsr;
}

void host_float_end(uint32_t saved, uint32_t *status)
{
    *status |= guest_flags(_mm_getcsr());
    if ((saved & MXCSR_CONTROLS) != MXCSR_DEFAULT) {
        _mm_setcsr(saved);
    }
}

#else

/* No JIT is made on such a host, so the other two are never called. */
bool jit_is_supported(void)
{
    return false;
}

uint32_t host_float_begin(uint32_t status)
{
    return status;
}

void host_float_end(uint32_t saved, uint32_t *status)
{
    *status = saved;
}

#endif
