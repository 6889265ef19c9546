/* Firmware with two bugs that any fuzzer soon finds: after a '!', a byte with its top bit set makes
 * it fault, and a '#' makes it hang. */
#include "runtime.h"

#define RCC_AHB1ENR REG32(0x40023830)
#define RCC_APB1ENR REG32(0x40023840)
#define GPIOA_MODER REG32(0x40020000)
#define GPIOA_AFRL REG32(0x40020020)
#define USART2_SR REG32(0x40004400)
#define USART2_DR REG32(0x40004404)
#define USART2_BRR REG32(0x40004408)
#define USART2_CR1 REG32(0x4000440c)

enum {
    AHB1ENR_GPIOA = 1 << 0,
    APB1ENR_USART2 = 1 << 17,
    MODER_PA3_ALTERNATE = 2 << 6,
    AFRL_PA3_USART2 = 7 << 12,
    BRR_115200 = 139,
    CR1_RE = 1 << 2,
    CR1_UE = 1 << 13,
    SR_RXNE = 1 << 5,
    TOP_BIT = 0x80,
};

static uint8_t receive(void)
{
    while ((USART2_SR & SR_RXNE) == 0) {
    }
    return (uint8_t)USART2_DR;
}

static __attribute__((noinline)) void await_reply(void)
{
    for (;;) {
    }
}

static __attribute__((noinline)) void obey(uint8_t order)
{
    if ((order & TOP_BIT) != 0) {
        __asm__ volatile("udf #0");
    } else if (order == '#') {
        await_reply();
    }
}

int main(void)
{
    RCC_AHB1ENR |= AHB1ENR_GPIOA;
    RCC_APB1ENR |= APB1ENR_USART2;
    GPIOA_MODER |= MODER_PA3_ALTERNATE;
    GPIOA_AFRL |= AFRL_PA3_USART2;
    USART2_BRR = BRR_115200;
    USART2_CR1 = CR1_UE | CR1_RE;
    obey(0); /* so that a place which inputs reach is reached on the way to the start too */
    semihost_print("it's on\n");
    for (;;) {
        if (receive() == '!') {
            obey(receive());
        }
    }
}
