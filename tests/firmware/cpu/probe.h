/*
 * Watches exceptions for the CPU's test firmware. Every handler notes what it was entered with,
 * calls the test's hook, and steps over a faulting instruction. Each expectation is both checked
 * and logged, so that the log can be compared with another simulator's.
 */
#pragma once

#include "cortex_m.h"

/* Nothing answers here on any of the chips. */
#define UNMAPPED 0x30000000U

struct sighting {
    uint32_t exception;
    uint32_t exc_return;
    uint32_t frame_address;
    uint32_t pc; /* from the frame, unless stacking or unstacking failed */
    uint32_t xpsr;
    uint32_t control;
    uint32_t icsr;
    uint32_t shcsr;
    uint32_t cfsr;
    uint32_t hfsr;
    uint32_t mmfar;
    uint32_t bfar;
};

/* The last exception and the last fault. */
extern volatile struct sighting seen;
extern volatile struct sighting fault;

typedef void probe_hook(struct frame *frame);
extern probe_hook *volatile hooks[IRQ3 + 1];

/* If a hook sets this, its handler returns with it in place of its own EXC_RETURN. */
extern volatile uint32_t return_with;

/* Runs a test from the state after reset, but with the faults and interrupts 0 to 3 enabled. */
#define RUN(test) probe_run(#test, test)
void probe_run(const char *name, void (*test)(void));
/* What main returns. */
int probe_verdict(void);

#define EXPECT(actual, expected) \
    probe_expect(__LINE__, #actual, (uint32_t)(actual), (uint32_t)(expected), (uint32_t)(expected))
#define EXPECT_RANGE(actual, low, high) \
    probe_expect(__LINE__, #actual, (uint32_t)(actual), (uint32_t)(low), (uint32_t)(high))
void probe_expect(unsigned line, const char *text, uint32_t actual, uint32_t low, uint32_t high);

/* The exceptions since the last such check, by number: "16(17())18()" says that 17 preempted 16,
 * and that 18 came afterwards. */
#define EXPECT_TRACE(expected) probe_expect_trace(__LINE__, expected)
void probe_expect_trace(unsigned line, const char *expected);

/* There was one fault since the last such check, with this CFSR. It was taken as `exception`, or
 * as a forced HardFault where that exception is not enabled. ARMv6-M has HardFault alone. */
#define EXPECT_FAULT(exception, cfsr) probe_expect_fault(__LINE__, exception, cfsr)
#define EXPECT_NO_FAULT() probe_expect_fault(__LINE__, THREAD, 0)
void probe_expect_fault(unsigned line, enum exception exception, uint32_t cfsr);

/* Executes `setup` and then `text`, whose address goes to `struck_at`. Both may use r0 to r3, and
 * find `value` in %[x]. */
extern volatile uint32_t struck_at;
#define STRIKE(text, value) STRIKE_AFTER("", text, value)
#define STRIKE_AFTER(setup, text, value)                                \
    ASM("adr r3, 9f\n str r3, [%[at]]\n" setup "\n .balign 4\n 9:" text \
        :                                                               \
        : [at] "l"(&struck_at), [x] "l"(value)                          \
        : "r0", "r1", "r2", "r3", "cc", "memory")

/* Calls `function`. A fault abandons it, and comes back here: privileged, on the main stack. */
void attempt(void (*function)(void));

/* Calls `function` with the process stack pointer at `top`. */
void on_process_stack(void (*function)(void), void *top);

/* QEMU refuses semihosting to unprivileged code, so nothing is logged between these two. */
void drop_privilege(void);
void regain_privilege(void);

void set_priority(enum exception exception, uint8_t priority);
void make_pending(enum exception exception);

static inline void supervisor_call(void)
{
    ASM("svc #0" ::: "memory");
}
