/* Every fault but the MPU's and the FPU's: its exception, its status and the state that it leaves,
 * and how it escalates. */
#include "probe.h"

#define BUS_ERROR (CFSR_PRECISERR | CFSR_BFARVALID)

static _Alignas(8) volatile uint32_t words[4] = {0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c};
static volatile uint32_t target;

/* The instruction `text` faults, and the frame points at it. */
#define EXPECT_STRUCK(text, value, exception, cfsr) \
    do {                                            \
        STRIKE(text, value);                        \
        EXPECT_FAULT(exception, cfsr);              \
        EXPECT(fault.pc, struck_at);                \
    } while (0)
#define EXPECT_UNALIGNED(text, offset) \
    EXPECT_STRUCK(text, (uint32_t)words + (offset), USAGE_FAULT, CFSR_UNALIGNED)

static void undefined_instructions(void)
{
    EXPECT_STRUCK("udf #1", 0, USAGE_FAULT, CFSR_UNDEFINSTR);
    EXPECT_STRUCK(".inst.w 0xf7f0a000", 0, USAGE_FAULT, CFSR_UNDEFINSTR); /* udf.w */
    EXPECT_STRUCK(".inst.w 0xee100710", 0, USAGE_FAULT, CFSR_NOCP);       /* mrc p7 */
#if ARMV7M
    CPACR = 0;
    barrier();
#endif
    EXPECT_STRUCK(".inst.w 0xee300a00", 0, USAGE_FAULT, CFSR_NOCP); /* vadd.f32 */
}

static void call_target(void)
{
    ASM("blx %0" ::"r"(target) : "lr", "memory");
}

static void branch_without_the_thumb_bit(void)
{
    target = (uint32_t)undefined_instructions & ~1U;
    attempt(call_target);
    EXPECT_FAULT(USAGE_FAULT, CFSR_INVSTATE);
    EXPECT(fault.pc, target);
    EXPECT(fault.xpsr & XPSR_THUMB, 0);
}

static void clear_thumb_bit(struct frame *frame)
{
    frame->xpsr &= ~XPSR_THUMB;
}

static void return_without_the_thumb_bit(void)
{
    hooks[SV_CALL] = clear_thumb_bit;
    attempt(supervisor_call);
    EXPECT_FAULT(USAGE_FAULT, CFSR_INVSTATE);
    EXPECT(fault.exc_return, EXC_RETURN_MAIN);
}

static void fetch_from_where_there_is_no_code(void)
{
    /* EXC_RETURN is only an address in Thread mode. QEMU's Cortex-M0 would execute all but the
     * first of these: see beyond_qemu.c. */
    static const uint32_t never_executable[] = {0xa0000000, 0x40000000, 0xe000e000,
                                                EXC_RETURN_MAIN & ~1U};
    target = UNMAPPED | 1;
    attempt(call_target);
    EXPECT_FAULT(BUS_FAULT, CFSR_IBUSERR);
    EXPECT(fault.pc, UNMAPPED);
    for (unsigned i = 0; i < (ARMV7M ? 4 : 1); i++) {
        target = never_executable[i] | 1;
        attempt(call_target);
        EXPECT_FAULT(MEM_MANAGE, CFSR_IACCVIOL);
        EXPECT(fault.pc, never_executable[i]);
    }
}

static void load_from_nowhere(void)
{
    EXPECT_STRUCK("ldrb r0, [%[x], #5]", UNMAPPED, BUS_FAULT, BUS_ERROR);
    EXPECT(fault.bfar, ARMV7M ? UNMAPPED + 5 : 0);

    /* Neither the destination nor the base changes. */
    uint32_t base = UNMAPPED;
    uint32_t value = 7;
    ASM("ldm %0!, {%1}" : "+l"(base), "+l"(value)::"memory");
    EXPECT_FAULT(BUS_FAULT, BUS_ERROR);
    EXPECT(base, UNMAPPED);
    EXPECT(value, 7);
}

static void store_to_target(void)
{
    REG32(target) = 1;
    barrier();
}

static void store_to_nowhere(void)
{
    target = UNMAPPED;
    attempt(store_to_target);
    /* The architecture lets a buffered store fault late, so the status is left out of the log. */
    EXPECT_TRACE(ARMV7M && (SHCSR & SHCSR_FAULTS_ENABLED) ? "5()" : "3()");
    EXPECT(!ARMV7M || fault.cfsr == BUS_ERROR || fault.cfsr == CFSR_IMPRECISERR, true);
}

static void unaligned_single_accesses_fault(void)
{
    for (unsigned offset = 1; offset < 4; offset++) {
        EXPECT_UNALIGNED("ldr r0, [%[x]]", offset);
        EXPECT_UNALIGNED("str r0, [%[x]]", offset);
    }
    EXPECT_UNALIGNED("ldrh r0, [%[x]]", 1);
    EXPECT_UNALIGNED("strh r0, [%[x]]", 3);
    STRIKE("ldrh r0, [%[x]]\n ldrb r0, [%[x], #1]", (uint32_t)words + 2);
    EXPECT_NO_FAULT();
    EXPECT(words[0], 0x03020100);
    EXPECT(words[1], 0x07060504);
}

static uint32_t load_word(uint32_t address)
{
    ASM("ldr %0, [%0]" : "+l"(address)::"memory");
    return address;
}

static void unaligned_accesses(void)
{
#if ARMV7M
    /* Often enough to be compiled before the trap is turned on. */
    uint32_t sum = 0;
    for (unsigned i = 0; i < 1000; i++) {
        sum |= load_word((uint32_t)words + 3);
    }
    EXPECT(sum, 0x06050403);
    EXPECT_NO_FAULT();
    EXPECT_UNALIGNED("ldrd r0, r1, [%[x]]", 2);
    EXPECT_UNALIGNED("strd r0, r1, [%[x]]", 1);
    EXPECT_UNALIGNED("ldmdb %[x], {r0, r1}", 10);
    EXPECT_UNALIGNED("stmdb %[x], {r0, r1}", 11);
    EXPECT_UNALIGNED("ldrex r0, [%[x]]", 2);
    EXPECT_UNALIGNED("ldrexh r0, [%[x]]", 1);
    STRIKE("ldrd r0, r1, [%[x]]", (uint32_t)words + 4);
    EXPECT_NO_FAULT();
#endif
    EXPECT_UNALIGNED("ldm %[x]!, {r0, r1}", 2);
    EXPECT_UNALIGNED("stm %[x]!, {r0, r1}", 1);
#if ARMV7M
    CCR |= CCR_UNALIGN_TRP;
    barrier();
#endif
    load_word((uint32_t)words + 3);
    EXPECT_FAULT(USAGE_FAULT, CFSR_UNALIGNED);
    unaligned_single_accesses_fault();
}

static void call_again(struct frame *frame)
{
    (void)frame;
    STRIKE("svc #0", 0);
}

static void carry_on(struct frame *frame)
{
    (void)frame;
}

static void supervisor_call_that_cannot_preempt(void)
{
    hooks[HARD_FAULT] = carry_on;
    hooks[SV_CALL] = call_again;
    supervisor_call();
    EXPECT_TRACE("11(3())");
    EXPECT_FAULT(HARD_FAULT, 0);
    EXPECT(fault.pc, struck_at + 2);
}

static void breakpoint_without_a_debugger(void)
{
    STRIKE("bkpt #1", 0);
    EXPECT_TRACE("3()");
    EXPECT(fault.pc, struck_at);
}

#if ARMV7M
static uint32_t divide(uint32_t divisor, bool is_signed)
{
    uint32_t quotient = 99;
    if (is_signed) {
        ASM("sdiv %0, %0, %1" : "+r"(quotient) : "r"(divisor) : "memory");
    } else {
        ASM("udiv %0, %0, %1" : "+r"(quotient) : "r"(divisor) : "memory");
    }
    return quotient;
}

static void division_by_zero(void)
{
    for (unsigned is_signed = 0; is_signed < 2; is_signed++) {
        CCR &= ~CCR_DIV_0_TRP;
        barrier();
        uint32_t quotients = 0;
        for (unsigned i = 0; i < 1000; i++) {
            quotients |= divide(0, is_signed);
        }
        EXPECT(quotients, 0);
        CCR |= CCR_DIV_0_TRP;
        barrier();
        EXPECT(divide(9, is_signed), 11);
        EXPECT_NO_FAULT();
        EXPECT(divide(0, is_signed), 99);
        EXPECT_FAULT(USAGE_FAULT, CFSR_DIVBYZERO);
    }
}

static void fault_inside_an_it_block(void)
{
    STRIKE_AFTER("cmp r0, r0\n .balign 4\n nop\n ite eq", "ldreq r0, [%[x]]\n ldrne r0, [%[x]]",
                 UNMAPPED);
    EXPECT_FAULT(BUS_FAULT, BUS_ERROR);
    EXPECT(fault.pc, struck_at);
    EXPECT(fault.xpsr & (XPSR_IT | XPSR_NZCV), 0x0c00 | XPSR_Z | XPSR_C);
}

static void unprivileged_access_to_system_registers(void)
{
    drop_privilege();
    STRIKE("ldr r0, [%[x]]", &ICSR);
    regain_privilege();
    EXPECT_FAULT(BUS_FAULT, BUS_ERROR);
    EXPECT(fault.bfar, &ICSR);

    drop_privilege();
    STRIKE_AFTER("movs r0, #0", "str r0, [%[x]]", &STIR);
    regain_privilege();
    EXPECT_FAULT(BUS_FAULT, BUS_ERROR);
    EXPECT_STRUCK("ldrt r0, [%[x]]", &SYST_CSR, BUS_FAULT, BUS_ERROR);
}

static void execute_undefined(struct frame *frame)
{
    (void)frame;
    STRIKE("udf #0", 0);
}

static void fault_that_cannot_preempt(void)
{
    set_priority(USAGE_FAULT, 0x40);
    hooks[IRQ0] = execute_undefined;
    set_priority(IRQ0, 0x50);
    make_pending(IRQ0);
    EXPECT_FAULT(USAGE_FAULT, CFSR_UNDEFINSTR);
    set_priority(IRQ0, 0x40);
    make_pending(IRQ0);
    EXPECT_FAULT(HARD_FAULT, CFSR_UNDEFINSTR);
    EXPECT_TRACE("16(6())16(3())");

    MSR(basepri, 0x40);
    EXPECT_STRUCK("udf #0", 0, HARD_FAULT, CFSR_UNDEFINSTR);
    MSR(basepri, 0);
    interrupts_disable();
    EXPECT_STRUCK("ldr r0, [%[x]]", UNMAPPED, HARD_FAULT, BUS_ERROR);
    interrupts_enable();
    EXPECT(SHCSR, SHCSR_FAULTS_ENABLED);
}

static void call_with_a_bad_stack(void)
{
    on_process_stack(supervisor_call, (void *)(UNMAPPED + 0x100));
}

static void stacking_fails(void)
{
    set_priority(SV_CALL, 0x80);
    attempt(call_with_a_bad_stack);
    EXPECT_FAULT(BUS_FAULT, CFSR_STKERR);
    EXPECT(fault.exc_return, EXC_RETURN_PROCESS);
    EXPECT(fault.frame_address, UNMAPPED + 0x100 - BASIC_FRAME_BYTES);
    /* The call is left pending behind the fault. */
    EXPECT_TRACE(SHCSR & SHCSR_FAULTS_ENABLED ? "5()11()" : "3()11()");
}

static void return_to_a_bad_stack(struct frame *frame)
{
    (void)frame;
    MSR(psp, UNMAPPED);
    return_with = EXC_RETURN_PROCESS;
}

static void unstacking_fails(void)
{
    hooks[SV_CALL] = return_to_a_bad_stack;
    attempt(supervisor_call);
    EXPECT_FAULT(BUS_FAULT, CFSR_UNSTKERR);
    EXPECT(fault.exc_return, EXC_RETURN_PROCESS);
    EXPECT(fault.frame_address, UNMAPPED);
    EXPECT(fault.shcsr & SHCSR_SVCALLACT, 0);
}

static void return_with_target(struct frame *frame)
{
    (void)frame;
    return_with = target;
}

static void reserved_exc_return(void)
{
    static const uint32_t reserved[] = {0xfffffff3, 0xfffffff5, 0xfffffff7, 0xfffffffb};
    static uint32_t spare[16];
    MSR(psp, spare);
    hooks[SV_CALL] = return_with_target;
    for (unsigned i = 0; i < 4; i++) {
        target = reserved[i];
        attempt(supervisor_call);
        EXPECT_FAULT(USAGE_FAULT, CFSR_INVPC);
        EXPECT(fault.exc_return, reserved[i]);
    }
}

static void deactivate_self(struct frame *frame)
{
    (void)frame;
    SHCSR &= ~SHCSR_SVCALLACT;
}

static void claim_to_be_a_handler(struct frame *frame)
{
    frame->xpsr |= PEND_SV;
}

static void return_that_contradicts_the_state(void)
{
    static probe_hook *const mistakes[] = {deactivate_self, claim_to_be_a_handler,
                                           return_with_target};
    target = EXC_RETURN_HANDLER;
    for (unsigned i = 0; i < 3; i++) {
        hooks[SV_CALL] = mistakes[i];
        attempt(supervisor_call);
        EXPECT_FAULT(USAGE_FAULT, CFSR_INVPC);
    }
}

static void pretend_to_be_nested(struct frame *frame)
{
    (void)frame;
    SHCSR |= SHCSR_PENDSVACT;
}

static void return_to_thread_mode_from_a_nest(void)
{
    set_priority(PEND_SV, 0x80);
    hooks[SV_CALL] = pretend_to_be_nested;
    attempt(supervisor_call);
    EXPECT_FAULT(USAGE_FAULT, CFSR_INVPC);

    CCR |= CCR_NONBASETHRDENA;
    attempt(supervisor_call);
    EXPECT_NO_FAULT();
    EXPECT(SHCSR & SHCSR_PENDSVACT, SHCSR_PENDSVACT);
    SHCSR &= ~SHCSR_PENDSVACT;
}

static _Alignas(512) runtime_handler vectors[IRQ0];

static void use_vectors_in_ram(void)
{
    for (unsigned i = 0; i < IRQ0; i++) {
        vectors[i] = runtime_vectors[i];
    }
    VTOR = (uint32_t)vectors;
}

static void vector_without_the_thumb_bit(void)
{
    use_vectors_in_ram();
    set_priority(SV_CALL, 0x80);
    vectors[SV_CALL] = (runtime_handler)((uint32_t)SVC_Handler & ~1U);
    barrier();
    attempt(supervisor_call);
    VTOR = (uint32_t)runtime_vectors;
    EXPECT_FAULT(USAGE_FAULT, CFSR_INVSTATE);
    EXPECT(fault.pc, vectors[SV_CALL]);
    EXPECT(fault.xpsr & (XPSR_THUMB | XPSR_EXCEPTION), SV_CALL);
}

uint32_t leave_status(struct frame *frame, uint32_t exc_return)
{
    frame_step_over(frame);
    return exc_return;
}
FRAME_HANDLER(leave_status_handler, leave_status)

static void status_accumulates_until_written(void)
{
    use_vectors_in_ram();
    vectors[HARD_FAULT] = leave_status_handler;
    SHCSR = 0;
    barrier();
    STRIKE("udf #0\n ldr r0, [%[x]]\n .inst.w 0xee100710", UNMAPPED); /* the last is mrc p7 */
    VTOR = (uint32_t)runtime_vectors;
    CFSR = 0;
    EXPECT(CFSR, CFSR_UNDEFINSTR | CFSR_NOCP | BUS_ERROR);
    EXPECT(REG8((uint32_t)&CFSR + 1), BUS_ERROR >> 8);
    REG16((uint32_t)&CFSR + 2) = CFSR_NOCP >> 16;
    EXPECT(CFSR, CFSR_UNDEFINSTR | BUS_ERROR);
    CFSR = UINT32_MAX;
    EXPECT(CFSR, 0);
    EXPECT(HFSR, HFSR_FORCED);
    HFSR = HFSR_FORCED;
    EXPECT(HFSR, 0);
}

static void (*current)(void);

static void escalated(void)
{
    SHCSR = 0;
    barrier();
    current();
}

/* Once with the fault's own handler, and once with it disabled. */
#define RUN_BOTH_WAYS(test)                        \
    do {                                           \
        RUN(test);                                 \
        current = test;                            \
        probe_run(#test ", escalated", escalated); \
    } while (0)
#else
#define RUN_BOTH_WAYS RUN
#endif

int main(void)
{
    RUN_BOTH_WAYS(undefined_instructions);
    RUN_BOTH_WAYS(branch_without_the_thumb_bit);
    RUN_BOTH_WAYS(return_without_the_thumb_bit);
    RUN_BOTH_WAYS(fetch_from_where_there_is_no_code);
    RUN_BOTH_WAYS(load_from_nowhere);
    RUN_BOTH_WAYS(store_to_nowhere);
    RUN_BOTH_WAYS(unaligned_accesses);
    RUN(supervisor_call_that_cannot_preempt);
    RUN(breakpoint_without_a_debugger);
#if ARMV7M
    RUN_BOTH_WAYS(division_by_zero);
    RUN_BOTH_WAYS(fault_inside_an_it_block);
    RUN_BOTH_WAYS(unprivileged_access_to_system_registers);
    RUN_BOTH_WAYS(stacking_fails);
    RUN_BOTH_WAYS(unstacking_fails);
    RUN_BOTH_WAYS(reserved_exc_return);
    RUN_BOTH_WAYS(return_that_contradicts_the_state);
    RUN_BOTH_WAYS(return_to_thread_mode_from_a_nest);
    RUN_BOTH_WAYS(vector_without_the_thumb_bit);
    RUN(fault_that_cannot_preempt);
    RUN(status_accumulates_until_written);
#endif
    return probe_verdict();
}
