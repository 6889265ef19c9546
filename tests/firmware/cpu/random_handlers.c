/* The exception handlers of random programs (tests/fuzz/cpu). A program cannot tell that they ran,
 * but for the instruction that a fault makes them step over. */
#include "cortex_m.h"
#include "tests/fuzz/cpu/layout.h"

#define TALLY ((volatile struct tally *)HANDLER_RAM)

enum {
    /* Long enough for the handler to return, and for the program to get a little further. */
    TICK_CYCLES_MIN = 64,
    TICK_CYCLES_SPREAD = 64,
};

static void note(const struct frame *frame, uint32_t exc_return)
{
    TALLY->checksum = TALLY->checksum * 33 + (frame->pc ^ frame->xpsr ^ frame->r[0]) + exc_return;
#if HAS_FPU
    /* Half of the time, the lazily reserved space is filled, and has to be restored from. */
    if (!(exc_return & EXC_RETURN_BASIC_FRAME) && (TALLY->checksum & 4)) {
        ASM("vdiv.f32 s0, s1, s2\n vcmp.f32 s0, s15\n vmov.f32 s15, #1.0" ::: "s0", "s15");
    }
#endif
}

uint32_t on_fault(struct frame *frame, uint32_t exc_return)
{
#if ARMV7M
    CFSR = UINT32_MAX;
#endif
    TALLY->faults++;
    note(frame, exc_return);
    frame_step_over(frame);
    return exc_return;
}

uint32_t on_call(struct frame *frame, uint32_t exc_return)
{
    note(frame, exc_return);
    if (REG8(frame->pc - 2) == SVC_FINISH) {
        SYST_CSR = 0;
        ICSR = ICSR_PENDSTCLR;
    }
    return exc_return;
}

uint32_t on_tick(struct frame *frame, uint32_t exc_return)
{
    TALLY->ticks++;
    note(frame, exc_return);
    SYST_RVR = TICK_CYCLES_MIN + (TALLY->checksum >> 3) % TICK_CYCLES_SPREAD;
    SYST_CVR = 0;
    ICSR = ICSR_PENDSTCLR;
    return exc_return;
}

FRAME_HANDLER(HardFault_Handler, on_fault)
FRAME_HANDLER(SVC_Handler, on_call)
FRAME_HANDLER(SysTick_Handler, on_tick)

/* Each case sets the program counter. */
int main(void)
{
    return 1;
}
