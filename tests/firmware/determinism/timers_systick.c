/* The storm's interrupts on an ARMv7-M core. SysTick is the fast one. The slow one is TIM2 on the
 * STM32F407; on a chip without peripherals, SysTick's handler makes it pending now and then. */
#include "storm.h"

#define SLOW_IRQ 28 /* TIM2's */

#define SYST_CSR REG32(0xe000e010)
#define SYST_RVR REG32(0xe000e014)
#define SYST_CVR REG32(0xe000e018)
#define SYSTICK_PRIORITY REG8(0xe000ed23)
#define DEMCR REG32(0xe000edfc)
#define DWT_CTRL REG32(0xe0001000)
#define DWT_CYCCNT REG32(0xe0001004)
#define RCC_APB1ENR REG32(0x40023840)
#define TIM2_CR1 REG32(0x40000000)
#define TIM2_DIER REG32(0x4000000c)
#define TIM2_SR REG32(0x40000010)
#define TIM2_CNT REG32(0x40000024)
#define TIM2_ARR REG32(0x4000002c)

enum {
    SYST_CSR_ENABLE = 1 << 0,
    SYST_CSR_TICKINT = 1 << 1,
    SYST_CSR_CLKSOURCE = 1 << 2,
    DEMCR_TRCENA = 1 << 24,
    DWT_CTRL_CYCCNTENA = 1 << 0,
    RCC_APB1ENR_TIM2EN = 1 << 0,
    TIM_CR1_CEN = 1 << 0,
    TIM_DIER_UIE = 1 << 0,
};

void SysTick_Handler(void)
{
    uint32_t cycles = storm_fast_tick(DWT_CYCCNT);
    SYST_RVR = cycles;
#ifndef HAS_TIM2
    if (cycles % 5 == 0) {
        nvic_set_pending(SLOW_IRQ);
    }
#endif
}

IRQ_HANDLER(SLOW_IRQ)
{
#ifdef HAS_TIM2
    TIM2_SR = 0;
    storm_slow_tick(TIM2_CNT + SYST_CVR);
#else
    /* Lingers, so that the next tick often comes meanwhile. */
    while (SYST_CVR > 80) {
    }
    storm_slow_tick(SYST_CVR);
#endif
}

void storm_start_timers(void)
{
    DEMCR |= DEMCR_TRCENA;
    DWT_CTRL |= DWT_CTRL_CYCCNTENA;
    SYSTICK_PRIORITY = STORM_FAST_PRIORITY;
    nvic_set_priority(SLOW_IRQ, STORM_SLOW_PRIORITY);
    nvic_enable(SLOW_IRQ);
    SYST_RVR = 100;
    SYST_CVR = 0;
    SYST_CSR = SYST_CSR_ENABLE | SYST_CSR_TICKINT | SYST_CSR_CLKSOURCE;
#ifdef HAS_TIM2
    RCC_APB1ENR |= RCC_APB1ENR_TIM2EN;
    TIM2_ARR = 3330;
    TIM2_DIER = TIM_DIER_UIE;
    TIM2_CR1 = TIM_CR1_CEN;
#endif
}
