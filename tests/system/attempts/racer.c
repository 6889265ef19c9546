/* Counts events both in its main loop and in the handlers of a UART and a button. The loop's
 * increment is not atomic unless FIXED is defined, so an interrupt inside it is lost. */
#include "tests/firmware/stm32/checksums.h"
#include "tests/firmware/stm32/chip.h"

enum {
    WORK_CYCLES = 168 * 120, /* 120 us, which is longer than a byte takes */
    PAUSE_CYCLES = 20,
    BAUD_115200 = 365,
};

static volatile uint32_t events;
static volatile uint32_t interrupts;
static volatile uint32_t luck;

static void count_interrupt(void)
{
    events++;
    interrupts++;
}

IRQ_HANDLER(USART2_IRQ)
{
    (void)REG32(USART2 + USART_DR);
    count_interrupt();
}

IRQ_HANDLER(EXTI0_IRQ)
{
    REG32(EXTI_PR) = 1;
    count_interrupt();
}

static void count_round(void)
{
#ifdef FIXED
    interrupts_disable();
#endif
    events++;
#ifdef FIXED
    interrupts_enable();
#endif
}

static void listen(void)
{
    REG32(RCC_AHB1ENR) |= GPIOAEN;
    REG32(RCC_AHB2ENR) |= RNG_CLOCK;
    REG32(RCC_APB1ENR) |= USART2EN;
    route_pin(GPIOA, 3, 7);
    REG32(USART2 + USART_BRR) = BAUD_115200;
    REG32(USART2 + USART_CR1) = UE | RE | RXNEIE;
    REG32(EXTI_RTSR) = 1;
    REG32(EXTI_IMR) = 1;
    nvic_enable(USART2_IRQ);
    nvic_enable(EXTI0_IRQ);
}

int main(void)
{
    start_168_mhz();
    start_cycle_counter();
    listen();
    semihost_print("ready\n");
    uint32_t rounds = 0;
    for (uint32_t start = cycles(); cycles() - start < WORK_CYCLES; rounds++) {
        count_round();
        spend_cycles(PAUSE_CYCLES);
    }
    REG32(RNG_CR) = RNGEN;
    wait_for(RNG_SR, DRDY);
    luck = REG32(RNG_DR);
    interrupts_disable();
    if (events != rounds + interrupts) {
        semihost_print("lost one\n");
        __builtin_trap(); /* the lost event */
    }
    return 0;
}
