/* The floating-point context across exceptions: the extended frame, and its lazy filling. */
#include "probe.h"

#define FPCCR_DEFAULT (FPCCR_ASPEN | FPCCR_LSPEN)
#define FPCCR_ALL_READY (FPCCR_HFRDY | FPCCR_MMRDY | FPCCR_BFRDY)
/* QEMU also sets a bit that only ARMv8-M has. */
#define FPCCR_DEFINED 0xc000017bU
#define FPSCR_MODES 0x07c00000U
#define THREAD_FPSCR 0xa0c00011U
#define POISON 0xdeadbeefU

enum {
    STACK_WORDS = 64,
    SINGLE_COUNT = 32,
    THREAD_VALUE = 0x100,
    HANDLER_VALUE = 0x200,
};

static _Alignas(8) uint32_t stack[STACK_WORDS];
static volatile struct frame *const thread_frame =
    (struct frame *)&stack[STACK_WORDS - EXTENDED_FRAME_BYTES / 4];
static uint32_t singles[SINGLE_COUNT];

static volatile struct {
    uint32_t fpccr;
    uint32_t fpcar;
    uint32_t control;
    uint32_t stacked_s0;
} before, after;
static volatile uint32_t handler_fpscr;

static uint32_t read_fpscr(void)
{
    uint32_t value = 0;
    ASM("vmrs %0, fpscr" : "=r"(value)::"memory");
    return value;
}

/* The compiler is given no floating-point work here, so it keeps nothing in these registers. */
static void fill_registers(uint32_t first, uint32_t fpscr)
{
    for (unsigned i = 0; i < SINGLE_COUNT; i++) {
        singles[i] = first + i;
    }
    ASM("vldm %0, {s0-s31}\n vmsr fpscr, %1" ::"r"(singles), "r"(fpscr) : "memory");
}

static void call_with_context(void)
{
    for (unsigned i = 0; i < STACK_WORDS; i++) {
        stack[i] = POISON;
    }
    fill_registers(THREAD_VALUE, THREAD_FPSCR);
    on_process_stack(supervisor_call, &stack[STACK_WORDS]);
    ASM("vstm %0, {s0-s31}" ::"r"(singles) : "memory");
}

#define NOTE(at)                              \
    do {                                      \
        (at).fpccr = FPCCR & FPCCR_DEFINED;   \
        (at).fpcar = FPCAR;                   \
        (at).control = MRS(control);          \
        (at).stacked_s0 = thread_frame->s[0]; \
    } while (0)

static void leave_fpu_alone(struct frame *frame)
{
    (void)frame;
    NOTE(before);
}

static void use_fpu(struct frame *frame)
{
    (void)frame;
    NOTE(before);
    handler_fpscr = read_fpscr();
    NOTE(after);
    fill_registers(HANDLER_VALUE, 0);
}

/* The frame holds the thread's registers, and those that it has no room for were not restored. */
static void expect_context_saved(void)
{
    unsigned stacked = 0;
    unsigned restored = 0;
    for (unsigned i = 0; i < 16; i++) {
        stacked += thread_frame->s[i] == THREAD_VALUE + i;
        restored += singles[i] == THREAD_VALUE + i;
    }
    EXPECT(stacked, 16);
    EXPECT(restored, 16);
    EXPECT(singles[16], HANDLER_VALUE + 16);
    EXPECT(thread_frame->fpscr, THREAD_FPSCR);
    EXPECT(read_fpscr(), THREAD_FPSCR);
    EXPECT(MRS(control), CONTROL_FPCA);
}

static void frame_is_basic_until_the_fpu_is_used(void)
{
    EXPECT(FPCCR, FPCCR_DEFAULT);
    EXPECT(FPDSCR, 0);
    EXPECT(CPACR, CPACR_FPU_FULL);
    hooks[SV_CALL] = use_fpu;
    supervisor_call();
    EXPECT(seen.exc_return, EXC_RETURN_MAIN);
    EXPECT(MRS(control), 0);
    read_fpscr();
    EXPECT(MRS(control), CONTROL_FPCA);
    supervisor_call();
    EXPECT(seen.exc_return, EXC_RETURN_MAIN & ~EXC_RETURN_BASIC_FRAME);
}

static void first_instruction_fills_the_frame(void)
{
    hooks[SV_CALL] = use_fpu;
    call_with_context();
    EXPECT(seen.exc_return, EXC_RETURN_PROCESS & ~EXC_RETURN_BASIC_FRAME);
    EXPECT(seen.frame_address, thread_frame);
    EXPECT(before.fpccr, FPCCR_DEFAULT | FPCCR_ALL_READY | FPCCR_THREAD | FPCCR_LSPACT);
    EXPECT(before.fpcar, thread_frame->s);
    EXPECT(before.control, 0);
    EXPECT(before.stacked_s0, POISON);
    EXPECT(after.fpccr & FPCCR_LSPACT, 0);
    EXPECT(after.control, CONTROL_FPCA);
    EXPECT(after.stacked_s0, THREAD_VALUE);
    expect_context_saved();
}

static void unused_space_is_neither_written_nor_read(void)
{
    hooks[SV_CALL] = leave_fpu_alone;
    SHCSR = 0;
    call_with_context();
    EXPECT(before.fpccr, FPCCR_DEFAULT | FPCCR_HFRDY | FPCCR_THREAD | FPCCR_LSPACT);
    EXPECT(FPCCR & FPCCR_LSPACT, 0);
    EXPECT(thread_frame->s[15], POISON);
    EXPECT(singles[15], THREAD_VALUE + 15);
    EXPECT(read_fpscr(), THREAD_FPSCR);
    EXPECT(MRS(psp), &stack[STACK_WORDS]);
}

static void skip_an_instruction(struct frame *frame)
{
    ASM("cmp r0, r0\n it ne\n vaddne.f32 s0, s0, s0" ::: "cc", "memory");
    leave_fpu_alone(frame);
}

static void skipped_instruction_does_not_count(void)
{
    hooks[SV_CALL] = skip_an_instruction;
    call_with_context();
    EXPECT(before.fpccr & FPCCR_LSPACT, FPCCR_LSPACT);
    EXPECT(before.control, 0);
}

static void pend_interrupt(struct frame *frame)
{
    (void)frame;
    make_pending(IRQ0);
}

static void later_handler_fills_the_first_frame(void)
{
    hooks[SV_CALL] = pend_interrupt;
    hooks[IRQ0] = use_fpu;
    call_with_context();
    EXPECT_TRACE("11()16()");
    EXPECT(seen.exc_return, EXC_RETURN_PROCESS & ~EXC_RETURN_BASIC_FRAME);
    expect_context_saved();

    set_priority(SV_CALL, 0x80);
    call_with_context();
    EXPECT_TRACE("11(16())");
    EXPECT(seen.exc_return, EXC_RETURN_HANDLER);
    EXPECT(before.fpcar, thread_frame->s);
    expect_context_saved();
}

static void use_fpu_around_an_interrupt(struct frame *frame)
{
    (void)frame;
    ASM("vmov s3, %0" ::"r"(33) : "memory");
    make_pending(IRQ0);
    ASM("vmov %0, s3" : "=r"(handler_fpscr)::"memory");
}

static void handlers_have_contexts_of_their_own(void)
{
    set_priority(SV_CALL, 0x80);
    hooks[SV_CALL] = use_fpu_around_an_interrupt;
    hooks[IRQ0] = use_fpu;
    call_with_context();
    EXPECT(seen.exc_return, EXC_RETURN_HANDLER & ~EXC_RETURN_BASIC_FRAME);
    EXPECT(before.fpccr, FPCCR_DEFAULT | FPCCR_ALL_READY | FPCCR_LSPACT);
    EXPECT(before.fpcar, seen.frame_address + BASIC_FRAME_BYTES);
    EXPECT(handler_fpscr, 33);
    expect_context_saved();
}

static void without_lspen_entry_fills_the_frame(void)
{
    FPCCR = FPCCR_ASPEN;
    hooks[SV_CALL] = use_fpu;
    call_with_context();
    EXPECT(before.fpccr & FPCCR_LSPACT, 0);
    EXPECT(before.stacked_s0, THREAD_VALUE);
    expect_context_saved();
    FPCCR = FPCCR_DEFAULT;
}

static void without_aspen_nothing_is_saved(void)
{
    FPCCR = 0;
    hooks[SV_CALL] = use_fpu;
    call_with_context();
    EXPECT(seen.exc_return, EXC_RETURN_PROCESS);
    EXPECT(MRS(control), 0);
    EXPECT(singles[0], HANDLER_VALUE);
    FPCCR = FPCCR_DEFAULT;
}

static void new_context_takes_its_modes_from_fpdscr(void)
{
    FPDSCR = UINT32_MAX;
    EXPECT(FPDSCR, FPSCR_MODES);
    FPDSCR = 0x03400000;
    hooks[SV_CALL] = use_fpu;
    call_with_context();
    EXPECT(handler_fpscr & FPSCR_MODES, 0x03400000);
    expect_context_saved();
    FPDSCR = 0;
}

static void extended_frame_is_aligned(void)
{
    read_fpscr();
    on_process_stack(supervisor_call, &stack[STACK_WORDS - 1]);
    EXPECT(seen.frame_address, (uint32_t)thread_frame - 8);
    EXPECT(seen.xpsr & XPSR_REALIGNED, XPSR_REALIGNED);
    EXPECT(MRS(psp), &stack[STACK_WORDS - 1]);
}

static void cpacr_grants_access(void)
{
    CPACR = CPACR_FPU_PRIVILEGED;
    barrier();
    drop_privilege();
    STRIKE("vadd.f32 s0, s0, s0", 0);
    regain_privilege();
    EXPECT_FAULT(USAGE_FAULT, CFSR_NOCP);
    EXPECT(fault.pc, struck_at);
    EXPECT(MRS(control), 0);
    STRIKE("vadd.f32 s0, s0, s0", 0);
    EXPECT_NO_FAULT();

    CPACR = CPACR_FPU_FULL;
    hooks[SV_CALL] = leave_fpu_alone;
    drop_privilege();
    STRIKE("vadd.f32 s0, s0, s0\n svc #0", 0);
    regain_privilege();
    EXPECT_NO_FAULT();
    EXPECT(before.fpccr & FPCCR_USER, FPCCR_USER);
}

static void transfers_must_be_aligned(void)
{
    STRIKE("vldr s0, [%[x]]", (uint32_t)stack + 2);
    EXPECT_FAULT(USAGE_FAULT, CFSR_UNALIGNED);
    STRIKE("vstm %[x], {s0-s3}", (uint32_t)stack + 1);
    EXPECT_FAULT(USAGE_FAULT, CFSR_UNALIGNED);
    STRIKE("vldr d0, [%[x]]", (uint32_t)stack + 4);
    EXPECT_NO_FAULT();
}

static void move_reserved_space_to_nowhere(struct frame *frame)
{
    (void)frame;
    FPCAR = UNMAPPED;
    read_fpscr();
}

static void lazy_stacking_fails(void)
{
    set_priority(SV_CALL, 0x80);
    hooks[SV_CALL] = move_reserved_space_to_nowhere;
    attempt(call_with_context);
    FPCCR = FPCCR_DEFAULT;
    EXPECT_TRACE("11(5()");
    EXPECT_FAULT(BUS_FAULT, CFSR_LSPERR);
}

int main(void)
{
    RUN(frame_is_basic_until_the_fpu_is_used);
    RUN(first_instruction_fills_the_frame);
    RUN(unused_space_is_neither_written_nor_read);
    RUN(skipped_instruction_does_not_count);
    RUN(later_handler_fills_the_first_frame);
    RUN(handlers_have_contexts_of_their_own);
    RUN(without_lspen_entry_fills_the_frame);
    RUN(without_aspen_nothing_is_saved);
    RUN(new_context_takes_its_modes_from_fpdscr);
    RUN(extended_frame_is_aligned);
    RUN(cpacr_grants_access);
    RUN(transfers_must_be_aligned);
    RUN(lazy_stacking_fails);
    return probe_verdict();
}
