/* Exception entry and return: the frame, its alignment, the two stacks and privilege. */
#include "probe.h"

enum {
    STACK_WORDS = 128
};

static _Alignas(8) uint32_t process_stack[STACK_WORDS];
static uint32_t stacked[8];
static volatile uint32_t after[8];

static void copy_then_change_frame(struct frame *frame)
{
    uint32_t *words = (uint32_t *)frame;
    for (unsigned i = 0; i < 8; i++) {
        stacked[i] = words[i];
    }
    for (unsigned i = 0; i < 6; i++) {
        words[i] += 0x100;
    }
    frame->xpsr ^= XPSR_NZCV;
}

static void frame_holds_the_callers_registers(void)
{
    hooks[SV_CALL] = copy_then_change_frame;
    ASM("adr r0, 1f\n str r0, [%[at]]\n"
        "movs r0, #14\n mov r12, r0\n movs r0, #15\n mov lr, r0\n"
        "movs r0, #10\n movs r1, #11\n movs r2, #12\n movs r3, #13\n"
        "cmp r0, r1\n" /* N alone */
        ".balign 4\n 1: svc #42\n"
        "str r0, [%[after]]\n str r1, [%[after], #4]\n"
        "str r2, [%[after], #8]\n str r3, [%[after], #12]\n"
        "mov r0, r12\n str r0, [%[after], #16]\n"
        "mov r0, lr\n str r0, [%[after], #20]\n"
        "mrs r0, xpsr\n str r0, [%[after], #28]"
        :
        : [at] "l"(&struck_at), [after] "l"(after)
        : "r0", "r1", "r2", "r3", "r12", "lr", "cc", "memory");
    for (unsigned i = 0; i < 6; i++) {
        EXPECT(stacked[i], 10 + i);
        EXPECT(after[i], 0x100 + 10 + i);
    }
    EXPECT(stacked[6], struck_at + 2);
    EXPECT(stacked[7] & ~XPSR_REALIGNED, XPSR_N | XPSR_THUMB);
    EXPECT(after[7], XPSR_Z | XPSR_C | XPSR_V);
    EXPECT(seen.exception, SV_CALL);
    EXPECT(seen.exc_return, EXC_RETURN_MAIN);
}

/* Makes a supervisor call with the stack pointer at `stack`, and returns where it is afterwards. */
static uint32_t call_with_stack(uint32_t stack)
{
    ASM("mov r4, sp\n mov sp, %0\n svc #0\n mov %0, sp\n mov sp, r4"
        : "+l"(stack)
        :
        : "r4", "memory");
    return stack;
}

static void frame_is_aligned_to_eight_bytes(void)
{
    uint32_t top = (uint32_t)&process_stack[STACK_WORDS];
    EXPECT(call_with_stack(top), top);
    EXPECT(seen.frame_address, top - BASIC_FRAME_BYTES);
    EXPECT(seen.xpsr & XPSR_REALIGNED, 0);

    EXPECT(call_with_stack(top - 4), top - 4);
    EXPECT(seen.frame_address, top - 8 - BASIC_FRAME_BYTES);
    EXPECT(seen.xpsr & XPSR_REALIGNED, XPSR_REALIGNED);
#if ARMV7M
    CCR = 0;
    barrier();
    EXPECT(call_with_stack(top - 4), top - 4);
    EXPECT(seen.frame_address, top - 4 - BASIC_FRAME_BYTES);
    EXPECT(seen.xpsr & XPSR_REALIGNED, 0);
#endif
}

static void note_handler_stack(struct frame *frame)
{
    (void)frame;
    /* A handler cannot select the process stack. */
    MSR(control, CONTROL_SPSEL);
    after[0] = MRS(control);
    ASM("mrs r0, msp\n mov r1, sp\n subs %0, r0, r1" : "=l"(after[1])::"r0", "r1", "cc");
}

static void call_from_process_stack(void)
{
    uint32_t main_stack = MRS(msp);
    uint32_t stack = (uint32_t)&process_stack[STACK_WORDS / 2];
    EXPECT(call_with_stack(stack), stack);
    EXPECT(seen.frame_address, stack - BASIC_FRAME_BYTES);
    EXPECT(MRS(control), CONTROL_SPSEL);
    EXPECT(MRS(msp), main_stack);
}

static void handlers_use_the_main_stack(void)
{
    hooks[SV_CALL] = note_handler_stack;
    on_process_stack(call_from_process_stack, &process_stack[STACK_WORDS]);
    EXPECT(seen.exc_return, EXC_RETURN_PROCESS);
    EXPECT(seen.control, 0);
    EXPECT(after[0], 0);
    EXPECT(after[1], 0);
    EXPECT(MRS(psp), &process_stack[STACK_WORDS]);
}

static void pend_interrupt(struct frame *frame)
{
    (void)frame;
    make_pending(IRQ0);
}

static void nested_frame_names_the_outer_handler(void)
{
    set_priority(SV_CALL, 0x80);
    hooks[SV_CALL] = pend_interrupt;
    on_process_stack(supervisor_call, &process_stack[STACK_WORDS]);
    EXPECT_TRACE("11(16())");
    EXPECT(seen.exc_return, EXC_RETURN_HANDLER);
    EXPECT(seen.xpsr & XPSR_EXCEPTION, SV_CALL);
}

static void other_task(uint32_t argument)
{
    after[0] = argument;
    after[1] = MRS(control);
    supervisor_call();
}

/* As a kernel does: the first return goes to a new task, and the second back to the old one. */
static void switch_tasks(struct frame *frame)
{
    if (MRS(ipsr) == SV_CALL) {
        return_with = EXC_RETURN_MAIN;
        return;
    }
    frame = (struct frame *)&process_stack[STACK_WORDS / 2];
    frame->r[0] = 77;
    frame->pc = (uint32_t)other_task & ~1U;
    frame->xpsr = XPSR_THUMB;
    MSR(psp, frame);
    return_with = EXC_RETURN_PROCESS;
}

static void exc_return_chooses_the_stack(void)
{
    hooks[PEND_SV] = switch_tasks;
    hooks[SV_CALL] = switch_tasks;
    make_pending(PEND_SV);
    EXPECT_TRACE("14()11()");
    EXPECT(after[0], 77);
    EXPECT(after[1], CONTROL_SPSEL);
    EXPECT(MRS(control), 0);
}

#if ARMV7M
static void it_state_is_stacked_and_resumed(void)
{
    uint32_t done = 0;
    ASM("cmp %0, #0\n"
        "ittet eq\n svceq #0\n addeq %0, #1\n addne %0, #2\n addeq %0, #4"
        : "+l"(done)
        :
        : "cc", "memory");
    EXPECT(done, 5);
    /* ITTET EQ is 0x05, and 0x0a after one instruction. */
    EXPECT(seen.xpsr & XPSR_IT, 0x04000800);
    ASM("cmp %0, %0\n it ne\n svcne #0" ::"l"(done) : "cc", "memory");
    EXPECT_TRACE("11()");
}

static void unprivileged_code_cannot_change_special_registers(void)
{
    MSR(psp, 0x20001000);
    drop_privilege();
    ASM("cpsid if");
    MSR(basepri, 0x40);
    MSR(control, CONTROL_SPSEL);
    MSR(psp, 0x20002000);
    uint32_t control = MRS(control);
    uint32_t main_stack = MRS(msp);
    supervisor_call();
    uint32_t control_after_call = MRS(control);
    regain_privilege();
    EXPECT(control, CONTROL_NPRIV);
    EXPECT(main_stack, 0);
    EXPECT(seen.control, CONTROL_NPRIV);
    EXPECT(control_after_call, CONTROL_NPRIV);
    EXPECT(MRS(primask) | MRS(faultmask) | MRS(basepri), 0);
    EXPECT(MRS(psp), 0x20001000);
}

static _Alignas(512) runtime_handler vectors[RUNTIME_VECTOR_COUNT];

static void moved_handler(void)
{
    after[0] = MRS(ipsr);
}

/* Any instruction that loads pc can return from an exception. */
__attribute__((naked)) static void return_by_pop(void)
{
    ASM("push {r4, lr}\n bl %c0\n pop {r4, pc}" ::"i"(moved_handler));
}

__attribute__((naked)) static void return_by_load(void)
{
    ASM("str lr, [sp, #-8]!\n bl %c0\n ldr pc, [sp], #8" ::"i"(moved_handler));
}

__attribute__((naked)) static void return_by_load_multiple(void)
{
    ASM("push {r8, lr}\n bl %c0\n mov r0, sp\n add sp, #8\n ldm r0, {r8, pc}" ::"i"(moved_handler));
}

static void vector_table_can_move(void)
{
    static const runtime_handler handlers[] = {moved_handler, return_by_pop, return_by_load,
                                               return_by_load_multiple};
    uint32_t original = VTOR;
    VTOR = (uint32_t)vectors | 0x7f;
    EXPECT(VTOR, vectors);
    for (unsigned i = 0; i < 4; i++) {
        vectors[IRQ0 + i] = handlers[i];
        barrier();
        make_pending(IRQ0 + i);
        EXPECT(after[0], IRQ0 + i);
        EXPECT(MRS(ipsr), THREAD);
    }
    VTOR = original;
    EXPECT_TRACE("");
}

static uint32_t store_exclusive(uint32_t value)
{
    uint32_t failed = 0;
    ASM("strex %0, %2, %1" : "=&r"(failed), "+Q"(after[0]) : "r"(value));
    return failed;
}

static void load_exclusive(struct frame *frame)
{
    (void)frame;
    ASM("ldrex r0, %0" ::"Q"(after[0]) : "r0");
}

static void try_store_exclusive(struct frame *frame)
{
    (void)frame;
    after[1] = store_exclusive(3);
}

static void entry_and_return_open_the_exclusive_monitor(void)
{
    load_exclusive(NULL);
    EXPECT(store_exclusive(1), 0);
    EXPECT(store_exclusive(2), 1);

    hooks[SV_CALL] = try_store_exclusive;
    load_exclusive(NULL);
    supervisor_call();
    EXPECT(after[1], 1);

    hooks[SV_CALL] = load_exclusive;
    supervisor_call();
    EXPECT(store_exclusive(4), 1);
    EXPECT(after[0], 1);
}
#else
static void there_is_no_unprivileged_mode(void)
{
    drop_privilege();
    EXPECT(MRS(control), 0);
}
#endif

int main(void)
{
    RUN(frame_holds_the_callers_registers);
    RUN(frame_is_aligned_to_eight_bytes);
    RUN(handlers_use_the_main_stack);
    RUN(nested_frame_names_the_outer_handler);
    RUN(exc_return_chooses_the_stack);
#if ARMV7M
    RUN(it_state_is_stacked_and_resumed);
    RUN(unprivileged_code_cannot_change_special_registers);
    RUN(vector_table_can_move);
    RUN(entry_and_return_open_the_exclusive_monitor);
#else
    RUN(there_is_no_unprivileged_mode);
#endif
    return probe_verdict();
}
