/*
 * What test firmware gets from the runtime. Start-up enables the FPU, prepares memory and the C
 * library, calls main and exits with what it returns.
 *
 * Handle an exception by defining its handler: those declared below, or IRQ6_Handler for interrupt
 * 6. The others lead to Default_Handler, which loops for ever.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REG8(address) (*(volatile uint8_t *)(address))
#define REG16(address) (*(volatile uint16_t *)(address))
#define REG32(address) (*(volatile uint32_t *)(address))

/* A variable that start-up leaves alone, so that it outlasts a reset. */
#define NOINIT __attribute__((section(".noinit")))

/* A function that start-up copies to RAM. */
#define IN_RAM __attribute__((section(".ram_code"), noinline, long_call))

/* IRQ_HANDLER(UART0_IRQ) { ... }, where UART0_IRQ is a macro for a decimal number. */
#define IRQ_HANDLER(number) IRQ_HANDLER_EXPANDED(number)
#define IRQ_HANDLER_EXPANDED(number) void IRQ##number##_Handler(void)

enum {
    RUNTIME_VECTOR_COUNT = 16 + 100
};

typedef void (*runtime_handler)(void);
extern const runtime_handler runtime_vectors[RUNTIME_VECTOR_COUNT];

void Reset_Handler(void);
void NMI_Handler(void);
void HardFault_Handler(void);
void MemManage_Handler(void);
void BusFault_Handler(void);
void UsageFault_Handler(void);
void SVC_Handler(void);
void DebugMon_Handler(void);
void PendSV_Handler(void);
void SysTick_Handler(void);
void Default_Handler(void);

uint32_t semihost_call(uint32_t operation, const void *argument);
void semihost_print(const char *text);
void semihost_print_hex(uint32_t value); /* eight digits */
void semihost_print_decimal(uint32_t value);
_Noreturn void semihost_exit(int code);

/* A failed check prints its place and its values, and exits with 1. */
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
#define CHECK_EQ(actual, expected) \
    check_range(__FILE__, __LINE__, #actual, (uint32_t)(actual), (uint32_t)(expected), 0)
/* `actual` is from `low` to `high`, both included. `low` is evaluated twice. */
#define CHECK_RANGE(actual, low, high)                                            \
    check_range(__FILE__, __LINE__, #actual, (uint32_t)(actual), (uint32_t)(low), \
                (uint32_t)(high) - (uint32_t)(low))

_Noreturn void check_failed(const char *file, unsigned line, const char *condition);
void check_range(const char *file, unsigned line, const char *expression, uint32_t actual,
                 uint32_t low, uint32_t span);

static inline void nvic_enable(unsigned irq)
{
    REG32(0xe000e100 + irq / 32 * 4) = 1U << irq % 32;
}

static inline void nvic_disable(unsigned irq)
{
    REG32(0xe000e180 + irq / 32 * 4) = 1U << irq % 32;
}

static inline void nvic_set_pending(unsigned irq)
{
    REG32(0xe000e200 + irq / 32 * 4) = 1U << irq % 32;
    __asm__ volatile("dsb\n isb" ::: "memory");
}

static inline void nvic_clear_pending(unsigned irq)
{
    REG32(0xe000e280 + irq / 32 * 4) = 1U << irq % 32;
}

/* By whole words, which is all that ARMv6-M allows. */
static inline void nvic_set_priority(unsigned irq, uint8_t priority)
{
    uint32_t address = 0xe000e400 + irq / 4 * 4;
    unsigned shift = irq % 4 * 8;
    REG32(address) = (REG32(address) & ~(0xffU << shift)) | (uint32_t)priority << shift;
}

static inline void interrupts_disable(void)
{
    __asm__ volatile("cpsid i" ::: "memory");
}

static inline void interrupts_enable(void)
{
    __asm__ volatile("cpsie i\n isb" ::: "memory");
}

static inline void wait_for_interrupt(void)
{
    __asm__ volatile("wfi" ::: "memory");
}
