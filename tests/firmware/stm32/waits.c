/* Waits at 168 MHz in each way that must be skipped, for about 10 s each, and then comes to rest
 * with the timer and the calendar still running. */
#include "tests/firmware/stm32/chip.h"

static volatile uint32_t updates;

IRQ_HANDLER(TIM2_IRQ)
{
    REG32(TIM2 + TIM_SR) = ~UIF;
    updates++;
}

int main(void)
{
    start_168_mhz();
    REG32(RCC_APB1ENR) |= TIM2EN;
    REG32(TIM2 + TIM_PSC) = 8400 - 1;
    REG32(TIM2 + TIM_ARR) = 10 * 10000 - 1;
    REG32(TIM2 + TIM_EGR) = UG;
    REG32(TIM2 + TIM_SR) = 0;
    REG32(TIM2 + TIM_CR1) = CEN;
    wait_for(TIM2 + TIM_SR, UIF);
    semihost_print("flag ");

    REG32(TIM2 + TIM_CR1) = CEN | OPM;
    while (REG32(TIM2 + TIM_CR1) & CEN) {
    }
    semihost_print("pulse ");

    REG32(TIM2 + TIM_SR) = 0;
    REG32(TIM2 + TIM_DIER) = UIE;
    REG32(TIM2 + TIM_CR1) = CEN;
    nvic_enable(TIM2_IRQ);
    while (updates == 0) {
    }
    REG32(TIM2 + TIM_DIER) = 0;
    semihost_print("interrupt ");

    /* With these prescalers, a second of the calendar is 1.024 s of LSI. */
    REG32(PWR_CR) |= DBP;
    REG32(RCC_CSR) = LSION;
    REG32(RCC_BDCR) = RTCSEL_LSI | RTCEN;
    while (REG32(RTC_TR) != 0x11) {
    }
    semihost_print("calendar ");

    REG32(RTC_WPR) = 0xca;
    REG32(RTC_WPR) = 0x53;
    REG32(RTC_WUTR) = 10 * 2000 - 1;
    REG32(RTC_CR) = WUTE;
    wait_for(RTC_ISR, WUTF);
    semihost_print("wake-up");

    REG32(RTC_ISR) = ~(WUTF | INIT);
    REG32(TIM2 + TIM_SR) = 0;
    CHECK_EQ(REG32(RTC_ISR) & WUTF, 0);
    CHECK_EQ(REG32(TIM2 + TIM_SR), 0);
    for (;;) {
    }
}
