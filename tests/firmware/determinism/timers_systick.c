/* The storm's interrupts on an ARMv7-M core. SysTick is the fast one. The slow one is TIM2 on the
 * STM32F407; on a chip without peripherals, SysTick's handler makes it pending now and then. */
#include "storm.h"

#include "tests/firmware/stm32/chip.h"

#define SLOW_IRQ TIM2_IRQ
#define SYSTICK_PRIORITY REG8(0xe000ed23)

void SysTick_Handler(void)
{
    uint32_t period = storm_fast_tick(cycles());
    REG32(SYSTICK_RVR) = period;
#ifndef HAS_TIM2
    if (period % 5 == 0) {
        nvic_set_pending(SLOW_IRQ);
    }
#endif
}

IRQ_HANDLER(SLOW_IRQ)
{
#ifdef HAS_TIM2
    REG32(TIM2 + TIM_SR) = 0;
    storm_slow_tick(REG32(TIM2 + TIM_CNT) + REG32(SYSTICK_CVR));
#else
    /* Lingers, so that the next tick often comes meanwhile. */
    while (REG32(SYSTICK_CVR) > 80) {
    }
    storm_slow_tick(REG32(SYSTICK_CVR));
#endif
}

void storm_start_timers(void)
{
    start_cycle_counter();
    SYSTICK_PRIORITY = STORM_FAST_PRIORITY;
    nvic_set_priority(SLOW_IRQ, STORM_SLOW_PRIORITY);
    nvic_enable(SLOW_IRQ);
    REG32(SYSTICK_RVR) = 100;
    REG32(SYSTICK_CVR) = 0;
    REG32(SYSTICK_CSR) = SYSTICK_ENABLE | SYSTICK_TICKINT | SYSTICK_CLKSOURCE;
#ifdef HAS_TIM2
    REG32(RCC_APB1ENR) |= TIM2EN;
    REG32(TIM2 + TIM_ARR) = 3330;
    REG32(TIM2 + TIM_DIER) = UIE;
    REG32(TIM2 + TIM_CR1) = CEN;
#endif
}
