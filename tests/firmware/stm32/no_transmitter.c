/* A driver's mistake: it sends on USART2 without enabling it. */
#include "tests/firmware/stm32/chip.h"

int main(void)
{
    REG32(RCC_APB1ENR) |= USART2EN;
    REG32(USART2 + USART_BRR) = 139;
    REG32(USART2 + USART_DR) = 'x';
    wait_for(USART2 + USART_SR, TXE);
    return 0;
}
