/* Stays in stop mode, and toggles the green LED at each press of the user button. */
#include "tests/firmware/stm32/chip.h"

IRQ_HANDLER(EXTI0_IRQ)
{
    REG32(EXTI_PR) = 1;
    CHECK(REG32(GPIOA + IDR) & 1);
    REG32(GPIOD + ODR) ^= 1U << 12;
}

int main(void)
{
    REG32(RCC_AHB1ENR) |= GPIOAEN | GPIODEN;
    REG32(GPIOD + MODER) = OUTPUT(12);
    REG32(GPIOA + PUPDR) |= PULLED_UP(0);
    CHECK_EQ(REG32(GPIOA + IDR) & 1, 0); /* the board's resistor wins */
    REG32(EXTI_RTSR) = 1;
    REG32(EXTI_IMR) = 1;
    nvic_enable(EXTI0_IRQ);
    REG32(SCB_SCR) = SLEEPDEEP;
    for (;;) {
        wait_for_interrupt();
    }
}
