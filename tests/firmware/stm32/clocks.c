/* Starts the chip at 168 MHz, and measures the clocks against each other. */
#include "tests/firmware/stm32/chip.h"

enum {
    SLACK_CYCLES = 30 /* for the instructions around a measurement */
};

#define CHECK_CYCLES_SINCE(start, expected) \
    CHECK_RANGE(cycles() - (start), expected, (expected) + SLACK_CYCLES)

static void check_timer(uint32_t timer, uint32_t cycles_per_tick)
{
    REG32(timer + TIM_ARR) = 9999;
    uint32_t start = cycles();
    REG32(timer + TIM_CR1) = CEN;
    wait_for(timer + TIM_SR, UIF);
    CHECK_CYCLES_SINCE(start, 10000 * cycles_per_tick);
}

int main(void)
{
    start_cycle_counter();
    start_168_mhz();

    /* SysTick's reference is an eighth of HCLK. */
    REG32(SYSTICK_RVR) = 999;
    REG32(SYSTICK_CVR) = 0;
    uint32_t start = cycles();
    REG32(SYSTICK_CSR) = SYSTICK_ENABLE;
    wait_for(SYSTICK_CSR, SYSTICK_COUNTFLAG);
    CHECK_CYCLES_SINCE(start, 8000 - 8);
    REG32(SYSTICK_CSR) = 0;

    /* Timers run at twice the rate of a divided bus. */
    REG32(RCC_APB1ENR) |= TIM2EN;
    REG32(RCC_APB2ENR) |= 1;
    check_timer(TIM2, 2);
    check_timer(TIM1, 1);

    /* The crystal takes as long to start again, and 168 MHz is left without a false alarm. */
    REG32(RCC_CFGR) = 0;
    REG32(FLASH_ACR) = 0;
    REG32(RCC_CR) &= ~(PLLON | HSEON);
    CHECK_EQ(REG32(RCC_CR) & (PLLRDY | HSERDY), 0);
    start = cycles();
    REG32(RCC_CR) |= HSEON;
    wait_for(RCC_CR, HSERDY);
    CHECK_CYCLES_SINCE(start, 500 * 16);
    return 0;
}
