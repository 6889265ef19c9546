/* A short run through the states that are easy to lose when a run is stopped or saved: inside IT
 * blocks, unprivileged under the MPU, between exclusives, and with lazy stacking pending. */
#include "cortex_m.h"

enum {
    ROUNDS = 4,
    STACK_WORDS = 96,
};

static _Alignas(8) uint32_t process_stack[STACK_WORDS];
static _Alignas(32) volatile uint32_t secret[8];
static volatile uint32_t sum;
static volatile uint32_t violations;
static volatile uint32_t shared;

uint32_t on_violation(struct frame *frame, uint32_t exc_return)
{
    violations++;
    frame_step_over(frame);
    return exc_return;
}
FRAME_HANDLER(MemManage_Handler, on_violation)

void SVC_Handler(void)
{
    if (++secret[0] <= ROUNDS) {
        ASM("vmov.f32 s0, #-1.0" ::: "s0");
        return;
    }
    CHECK_EQ(sum, 4 * (1 + 2 + 8) + 2 * 16 + 2 * 32 + 4 * 3);
    CHECK_EQ(violations, ROUNDS);
    CHECK_EQ(shared, ROUNDS);
    semihost_print("done\n");
    semihost_exit(0);
}

static void thread(void)
{
    for (uint32_t round = 0; round < ROUNDS; round++) {
        uint32_t total = sum;
        ASM("vmov.f32 s0, #3.0\n"
            "cmp r0, r0\n"
            "ittet eq\n addeq %[total], #1\n addeq.w %[total], #2\n addne %[total], #4\n"
            "addeq %[total], #8\n"
            /* The flags change in the middle of this block. */
            "itte eq\n tsteq %[round], #1\n addeq %[total], #16\n addne %[total], #32\n"
            "cmp r0, r0\n"
            "itete eq\n ldreq r0, [%[secret]]\n svcne #1\n svceq #0\n addne %[total], #64\n"
            "vcvt.u32.f32 s0, s0\n vmov r0, s0\n add %[total], r0\n"
            "ldrex r0, [%[shared]]\n adds r0, #1\n strex r1, r0, [%[shared]]"
            : [total] "+l"(total)
            : [round] "r"(round), [secret] "r"(secret), [shared] "r"(&shared)
            : "r0", "r1", "s0", "cc", "memory");
        sum = total;
    }
    ASM("svc #0" ::: "memory");
}

int main(void)
{
    SHCSR = SHCSR_FAULTS_ENABLED;
    MPU_RBAR = MPU_RBAR_VALID | 0;
    MPU_RASR = MPU_RASR_AP(AP_FULL) | MPU_RASR_SIZE(30) | MPU_RASR_ENABLE;
    MPU_RBAR = (uint32_t)secret | MPU_RBAR_VALID | 1;
    MPU_RASR = MPU_RASR_AP(AP_PRIVILEGED) | MPU_RASR_SIZE(5) | MPU_RASR_ENABLE;
    MPU_CTRL = MPU_CTRL_ENABLE;
    MSR(psp, &process_stack[STACK_WORDS]);
    ASM("msr control, %0\n isb\n bx %1" ::"r"(CONTROL_SPSEL | CONTROL_NPRIV), "r"(thread));
    return 1;
}
