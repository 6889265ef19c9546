/* Does one small thing as often as its settings say, and checks that each was done. Every loop
 * counts its turns, so a simulator cannot skip it as one that changes nothing. */
#include "runtime.h"
#include "tests/bench/settings.h"

#define NVIC_ISPR REG32(0xe000e200)
#define PENDED_IRQ 6

static volatile uint32_t handled;

/* The rewind table starts its attempts here, and looks for changes of this variable on QEMU. */
volatile uint32_t dirty_turns;
void dirty_state(uint32_t address, uint32_t count);

void SVC_Handler(void)
{
    handled++;
}

void SysTick_Handler(void) __attribute__((alias("SVC_Handler")));
IRQ_HANDLER(PENDED_IRQ) __attribute__((alias("SVC_Handler")));

static void read_status(uint32_t address, uint32_t count)
{
    uint32_t first = REG32(address);
    uint32_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        sum += REG32(address);
    }
    CHECK_EQ(sum, first * count);
}

static void read_counter(uint32_t address, uint32_t count)
{
    uint32_t first = REG32(address);
    uint32_t moved_bits = 0;
    for (uint32_t i = 0; i < count; i++) {
        moved_bits |= REG32(address) ^ first;
    }
    CHECK(moved_bits != 0 || count == 0);
}

static void call_supervisor(uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        __asm__ volatile("svc 0" ::: "memory");
    }
    CHECK_EQ(handled, count);
}

static void interrupt_self(uint32_t count)
{
    nvic_enable(PENDED_IRQ);
    for (uint32_t i = 0; i < count; i++) {
        NVIC_ISPR = 1U << PENDED_IRQ;
        __asm__ volatile("dsb\n isb" ::: "memory");
    }
    CHECK_EQ(handled, count);
}

static void sleep_for_ticks(uint32_t count)
{
    while (handled < count) {
        wait_for_interrupt();
    }
}

/* A second attempt passes only if RAM and the register have both been put back. */
__attribute__((noipa)) void dirty_state(uint32_t address, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        dirty_turns++;
        REG32(address)++;
    }
    if (dirty_turns != count || REG32(address) != count) {
        semihost_exit(1);
    }
}

int main(void)
{
    uint32_t address = bench_settings.address;
    uint32_t count = bench_settings.count;
    switch (bench_settings.kind) {
    case EVENT_READ_STATUS:
        read_status(address, count);
        return 0;
    case EVENT_READ_COUNTER:
        read_counter(address, count);
        return 0;
    case EVENT_SVC:
        call_supervisor(count);
        return 0;
    case EVENT_INTERRUPT:
        interrupt_self(count);
        return 0;
    case EVENT_SLEEP:
        sleep_for_ticks(count);
        return 0;
    case EVENT_DIRTY:
        dirty_state(address, count);
        return 0;
    default:
        return 1;
    }
}
