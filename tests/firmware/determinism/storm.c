/*
 * Four preempted threads under nested interrupts that come at irregular times. Each thread checks
 * its own results, and the handlers fold the interrupted instruction's address and the timers'
 * counts into a digest, so that an interrupt taken one cycle late shows on the console.
 */
#include "storm.h"

#include "tests/firmware/cpu/cortex_m.h"

#define SHPR3_PENDSV_LOWEST (0xffU << 16)
#define MOVS_R0 0x2000
#define BX_LR 0x4770

enum {
    THREAD_COUNT = 4,
    STACK_WORDS = 256,
    SWITCHES = 400,
    SWITCHES_A_LINE = 50,
    FRAME_PC = 6,
    FRAME_XPSR = 7,
};

/* A thread's stack as switch.S leaves it, when the thread has not used the FPU. */
struct context {
    uint32_t exception_return;
    uint32_t r4_to_r11[8];
    uint32_t frame[8];
};

static struct thread {
    _Alignas(8) uint32_t stack[STACK_WORDS];
    struct context *context;
    volatile uint32_t turns;
} threads[THREAD_COUNT];

static volatile uint32_t digest = 1;
static volatile uint32_t fast_ticks;
static volatile uint32_t slow_ticks;
static volatile uint32_t nested_ticks;
static volatile uint32_t switches;
static volatile bool in_slow_tick;
static volatile float handler_level;
static uint32_t shared_count;

static uint32_t scramble(uint32_t value, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        value = value & 1 ? value * 3 + 1 : value >> 1 ^ 0x80200003U;
    }
    return value;
}

static void count_atomically(void)
{
#ifdef __ARM_ARCH_6M__
    interrupts_disable();
    shared_count++;
    interrupts_enable();
#else
    __atomic_fetch_add(&shared_count, 1, __ATOMIC_SEQ_CST);
#endif
}

uint32_t storm_fast_tick(uint32_t reading)
{
    const uint32_t *frame = NULL;
    __asm__ volatile("mrs %0, psp" : "=r"(frame));
    digest = (digest ^ frame[FRAME_PC] ^ frame[FRAME_XPSR]) * 2654435761U + reading;
    fast_ticks++;
    nested_ticks += in_slow_tick;
    count_atomically();
    return 400 + (digest >> 23);
}

void storm_slow_tick(uint32_t reading)
{
    in_slow_tick = true;
    digest += scramble(reading, 20);
    /* Only some ticks use the FPU, so that lazy stacking is sometimes called for. */
    if (slow_ticks++ % 3 == 0) {
        handler_level = handler_level / 2 + (float)(reading & 0xff);
    }
    ICSR = ICSR_PENDSVSET;
    in_slow_tick = false;
}

void SVC_Handler(void)
{
    ICSR = ICSR_PENDSVSET;
}

/* Called by switch.S. */
struct context *storm_switch(struct context *leaving)
{
    if (switches != 0) {
        threads[(switches - 1) % THREAD_COUNT].context = leaving;
    }
    return threads[switches++ % THREAD_COUNT].context;
}

static void compute_integers(void)
{
    static volatile uint32_t start = 27;
    uint32_t first = scramble(start, 100);
    for (;; threads[0].turns++) {
        CHECK_EQ(scramble(start, 100), first);
        count_atomically();
    }
}

static void compute_reals(void)
{
    static volatile float step = 0.25F;
    for (;; threads[1].turns++) {
        float sum = 0;
        float square_sum = 0;
        for (int i = 1; i <= 8; i++) {
            sum += step * (float)i;
            square_sum += step * (float)i * (float)i;
        }
        CHECK(sum == 9.0F && square_sum == 51.0F);
    }
}

static void rewrite_code(void)
{
    static volatile uint16_t code[] = {MOVS_R0, BX_LR};
    for (;; threads[2].turns++) {
        uint8_t value = (uint8_t)digest;
        code[0] = MOVS_R0 | value;
        barrier();
        for (int call = 0; call < 20; call++) {
            CHECK_EQ(((uint32_t(*)(void))((uintptr_t)code | 1))(), value);
        }
        __asm__ volatile("svc 0" ::: "memory");
    }
}

static _Noreturn void finish(void)
{
    interrupts_disable();
    for (int i = 0; i < THREAD_COUNT; i++) {
        CHECK(threads[i].turns >= 10);
    }
    CHECK(nested_ticks >= 10);
    /* The first thread may have been stopped between its two counts. */
    CHECK_RANGE(shared_count - fast_ticks - threads[0].turns, 0, 1);
    semihost_print("calm\n");
    semihost_exit(0);
}

/* Waits in both of the ways that the simulator skips over: asleep, and in a loop. */
static void wait_and_report(void)
{
    for (uint32_t line_at = SWITCHES_A_LINE; line_at <= SWITCHES; threads[3].turns++) {
        wait_for_interrupt();
        uint32_t ticks = fast_ticks;
        while (fast_ticks == ticks) {
        }
        if (switches >= line_at) {
            line_at += SWITCHES_A_LINE;
            semihost_print_hex(digest);
            semihost_print("\n");
        }
    }
    finish();
}

int main(void)
{
    static const runtime_handler entries[THREAD_COUNT] = {compute_integers, compute_reals,
                                                          rewrite_code, wait_and_report};
    for (int i = 0; i < THREAD_COUNT; i++) {
        struct context *context = (struct context *)&threads[i].stack[STACK_WORDS] - 1;
        context->exception_return = EXC_RETURN_PROCESS;
        context->frame[FRAME_PC] = (uintptr_t)entries[i] & ~1U;
        context->frame[FRAME_XPSR] = XPSR_THUMB;
        threads[i].context = context;
    }
    /* Where the first switch puts the context of main, which is never resumed. */
    static uint32_t spare_stack[64];
    __asm__ volatile("msr psp, %0" : : "r"(&spare_stack[48]));
    SHPR3 |= SHPR3_PENDSV_LOWEST;
    storm_start_timers();
    for (;;) {
        wait_for_interrupt();
    }
}
