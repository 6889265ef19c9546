/* The handlers and the log of the CPU's test firmware. */
#include "probe.h"

#define STACKING_ERRORS (CFSR_STKERR | CFSR_UNSTKERR | CFSR_MSTKERR | CFSR_MUNSTKERR)

volatile struct sighting seen;
volatile struct sighting fault;
probe_hook *volatile hooks[IRQ3 + 1];
volatile uint32_t return_with;
volatile uint32_t struck_at;

/* Where the stack pointer was inside `attempt`, or 0 outside it. */
volatile uint32_t attempt_stack;

static char trace[96];
static volatile unsigned trace_length;
static volatile unsigned fault_count;
static volatile bool wants_privilege;
static unsigned failure_count;

static void trace_add(char c)
{
    if (trace_length < sizeof trace - 1) {
        trace[trace_length++] = c;
    }
}

static void log_failure(unsigned line)
{
    failure_count++;
    semihost_print("FAILED at line ");
    semihost_print_decimal(line);
    semihost_print(": expected ");
}

void probe_expect(unsigned line, const char *text, uint32_t actual, uint32_t low, uint32_t high)
{
    semihost_print(text);
    semihost_print(" = ");
    semihost_print_hex(actual);
    semihost_print("\n");
    if (actual < low || actual > high) {
        log_failure(line);
        semihost_print_hex(low);
        if (high != low) {
            semihost_print(" to ");
            semihost_print_hex(high);
        }
        semihost_print("\n");
    }
}

void probe_expect_trace(unsigned line, const char *expected)
{
    trace[trace_length] = '\0';
    trace_length = 0;
    semihost_print("trace ");
    semihost_print(trace);
    semihost_print("\n");
    unsigned i = 0;
    while (trace[i] == expected[i] && trace[i] != '\0') {
        i++;
    }
    if (trace[i] != expected[i]) {
        log_failure(line);
        semihost_print(expected);
        semihost_print("\n");
    }
}

void probe_expect_fault(unsigned line, enum exception exception, uint32_t cfsr)
{
    unsigned count = exception != THREAD;
    probe_expect(line, "faults", fault_count, count, count);
    fault_count = 0;
    if (count == 0) {
        return;
    }
    if (!ARMV7M || !(SHCSR & SHCSR_FAULTS_ENABLED)) {
        exception = HARD_FAULT;
    }
    probe_expect(line, "exception", fault.exception, exception, exception);
    if (ARMV7M) {
        uint32_t hfsr = exception == HARD_FAULT ? HFSR_FORCED : 0;
        probe_expect(line, "CFSR", fault.cfsr, cfsr, cfsr);
        probe_expect(line, "HFSR", fault.hfsr, hfsr, hfsr);
    }
}

void probe_run(const char *name, void (*test)(void))
{
    NVIC_ICPR = UINT32_MAX;
    NVIC_ISER = 0xf;
    NVIC_IPR0 = 0;
    SHPR2 = 0;
    SHPR3 = 0;
    SCR = 0;
#if ARMV7M
    MPU_CTRL = 0;
    SHPR1 = 0;
    SHCSR = SHCSR_FAULTS_ENABLED;
    AIRCR = AIRCR_KEY;
    CCR = CCR_STKALIGN;
#endif
    MSR(control, 0);
    barrier();
    for (unsigned i = 0; i <= IRQ3; i++) {
        hooks[i] = NULL;
    }
    trace_length = 0;
    fault_count = 0;

    semihost_print("# ");
    semihost_print(name);
    semihost_print("\n");
    test();
}

int probe_verdict(void)
{
    return failure_count != 0;
}

__attribute__((naked)) void attempt(__attribute__((unused)) void (*function)(void))
{
    ASM("push {r3-r7, lr}\n"
        "mov r2, r8\n mov r3, r9\n mov r4, r10\n mov r5, r11\n"
        "push {r2-r5}\n"
        "ldr r1, =attempt_stack\n mov r2, sp\n str r2, [r1]\n"
        "blx r0\n"
        "attempt_end:\n"
        "ldr r1, =attempt_stack\n movs r2, #0\n str r2, [r1]\n"
        "pop {r2-r5}\n"
        "mov r8, r2\n mov r9, r3\n mov r10, r4\n mov r11, r5\n"
        "pop {r3-r7, pc}\n"
        ".ltorg");
}

/* Returns from the exception to the end of `attempt`, through a frame made for the purpose. */
__attribute__((naked)) static void return_to_attempt(void)
{
    ASM("ldr r0, =attempt_stack\n ldr r0, [r0]\n mov sp, r0\n"
        "ldr r6, =attempt_end\n ldr r7, =0x01000000\n" /* pc and xPSR */
        "push {r0-r7}\n"
        "ldr r0, =0xfffffff9\n bx r0\n"
        ".ltorg");
}

static void abandon_attempt(uint32_t exception)
{
#if ARMV7M
    static const uint32_t active_bits[] = {[MEM_MANAGE] = SHCSR_MEMFAULTACT,
                                           [BUS_FAULT] = SHCSR_BUSFAULTACT,
                                           [USAGE_FAULT] = SHCSR_USGFAULTACT};
    /* The handlers that the fault preempted are abandoned too. */
    SHCSR = (SHCSR & (SHCSR_FAULTS_ENABLED | SHCSR_SVCALLPENDED)) | active_bits[exception];
#else
    (void)exception;
#endif
    MSR(control, 0);
    return_to_attempt();
}

__attribute__((naked)) void on_process_stack(__attribute__((unused)) void (*function)(void),
                                             __attribute__((unused)) void *top)
{
    ASM("push {r4, lr}\n"
        "msr psp, r1\n"
        "movs r4, #2\n" /* CONTROL.SPSEL */
        "mrs r1, control\n orrs r1, r4\n msr control, r1\n isb\n"
        "blx r0\n"
        "mrs r1, control\n bics r1, r4\n msr control, r1\n isb\n"
        "pop {r4, pc}");
}

void drop_privilege(void)
{
    MSR(control, MRS(control) | CONTROL_NPRIV);
}

void regain_privilege(void)
{
    wants_privilege = true;
    supervisor_call();
}

void set_priority(enum exception exception, uint8_t priority)
{
    if (exception >= IRQ0) {
        nvic_set_priority(exception - IRQ0, priority);
        return;
    }
    volatile uint32_t *word = &SHPR1 + (exception - MEM_MANAGE) / 4;
    unsigned shift = exception % 4 * 8;
    *word = (*word & ~(0xffU << shift)) | (uint32_t)priority << shift;
    barrier();
}

void make_pending(enum exception exception)
{
    if (exception >= IRQ0) {
        NVIC_ISPR = BIT(exception - IRQ0);
    } else if (exception == NMI) {
        ICSR = ICSR_NMIPENDSET;
    } else {
        ICSR = exception == PEND_SV ? ICSR_PENDSVSET : ICSR_PENDSTSET;
    }
    barrier();
}

static void look(volatile struct sighting *at, const struct frame *frame, uint32_t exc_return)
{
    at->exception = MRS(ipsr);
    at->exc_return = exc_return;
    at->frame_address = (uint32_t)frame;
    at->control = MRS(control);
    at->icsr = ICSR;
#if ARMV7M
    at->shcsr = SHCSR;
    at->cfsr = CFSR;
    at->hfsr = HFSR;
    at->mmfar = MMFAR;
    at->bfar = BFAR;
#endif
    if (!(at->cfsr & STACKING_ERRORS) && (uint32_t)frame < UNMAPPED - EXTENDED_FRAME_BYTES) {
        at->pc = frame->pc;
        at->xpsr = frame->xpsr;
    }
}

static void note_fault(struct frame *frame, uint32_t exc_return)
{
    look(&fault, frame, exc_return);
    fault_count++;
#if ARMV7M
    CFSR = fault.cfsr;
    HFSR = fault.hfsr;
#endif
}

uint32_t probe_dispatch(struct frame *frame, uint32_t exc_return)
{
    uint32_t exception = MRS(ipsr);
    if (exception == SV_CALL && wants_privilege) {
        wants_privilege = false;
        MSR(control, MRS(control) & ~CONTROL_NPRIV);
        return exc_return;
    }
    bool is_fault = exception >= HARD_FAULT && exception <= USAGE_FAULT;
    look(&seen, frame, exc_return);
    if (is_fault) {
        note_fault(frame, exc_return);
    }

    if (exception >= 10) {
        trace_add('1');
    }
    trace_add((char)('0' + exception % 10));
    trace_add('(');
    probe_hook *hook = hooks[exception];
    if (hook != NULL) {
        hook(frame);
    }
    trace_add(')');

    if (is_fault && attempt_stack != 0) {
        abandon_attempt(exception);
    } else if (is_fault && hook == NULL) {
        frame_step_over(frame);
    }
    if (return_with != 0) {
        exc_return = return_with;
        return_with = 0;
    }
    return exc_return;
}

FRAME_HANDLER(NMI_Handler, probe_dispatch)

#define SAME_HANDLER(name) void name##_Handler(void) __attribute__((alias("NMI_Handler")))
SAME_HANDLER(HardFault);
SAME_HANDLER(MemManage);
SAME_HANDLER(BusFault);
SAME_HANDLER(UsageFault);
SAME_HANDLER(SVC);
SAME_HANDLER(PendSV);
SAME_HANDLER(SysTick);
SAME_HANDLER(IRQ0);
SAME_HANDLER(IRQ1);
SAME_HANDLER(IRQ2);
SAME_HANDLER(IRQ3);
