/*
 * Reads registers of every kind in tight loops, while time, interrupts and the loop's own writes
 * change them, and keeps a hash of all that it has read. It checks nothing: the test compares.
 */
#if __ARM_ARCH == 7
#include "tests/firmware/stm32/chip.h"
#include "tests/firmware/stm32/timers.h"
#else
#include "tests/firmware/nordic/nrf.h"
#endif

enum {
    READS = 400,
    HASH_FACTOR = 31,
    LAST_ROUNDS = 50, /* of reads that can all be repeated */
};

static volatile uint32_t hash;

#define READ_OFTEN(name, access)                                             \
    static __attribute__((noinline)) void name(uint32_t one, uint32_t other) \
    {                                                                        \
        uint32_t sum = hash;                                                 \
        for (unsigned i = 0; i < READS; i++) {                               \
            sum = sum * HASH_FACTOR + access(one);                           \
            sum = sum * HASH_FACTOR + access(other);                         \
        }                                                                    \
        hash = sum;                                                          \
    }
READ_OFTEN(read_words, REG32)
READ_OFTEN(read_bytes, REG8)

/* The write comes between two reads by the same instruction, at no regular interval. */
static __attribute__((noinline)) void read_and_write(uint32_t read, uint32_t written, uint32_t mask)
{
    uint32_t sum = hash;
    for (unsigned i = 0; i < READS; i++) {
        sum = sum * HASH_FACTOR + REG32(read) + 1;
        if ((sum >> 8) % 16 == 0) {
            REG32(written) = sum & mask;
        }
    }
    hash = sum;
}

#if __ARM_ARCH == 7

#define BIT_OF(address, bit) (0x42000000U + ((address)-0x40000000U) * 32 + (bit)*4)
#define UNDECLARED (USART2 + 0x40)
#define PORT (GPIOD + IDR)
#define COUNTER DWT_CYCCNT
#define WAVE_PIN 6
#define PWM_MODE_1 (6U << 4)

void SysTick_Handler(void)
{
    REG32(GPIOD + ODR) ^= 1U << 12;
}

static void start_timer(uint32_t timer, uint32_t prescaler, uint32_t top, uint32_t control)
{
    REG32(timer + TIM_PSC) = prescaler;
    REG32(timer + TIM_ARR) = top;
    REG32(timer + TIM_CR1) = control | CEN;
}

static void start(void)
{
    REG32(RCC_AHB1ENR) |= GPIOAEN | GPIODEN;
    REG32(RCC_APB1ENR) |= USART2EN | TIM2EN | TIM3EN | TIM4EN;
    REG32(GPIOD + MODER) = 0x55000000;
    route_pin(GPIOA, 2, 7);
    route_pin(GPIOA, 3, 7);
    route_pin(GPIOA, WAVE_PIN, 2);
    REG32(USART2 + USART_BRR) = 139;
    REG32(USART2 + USART_CR1) = UE | TE | RE;
    REG32(TIM3 + TIM_CCMR1) = PWM_MODE_1;
    REG32(TIM3 + TIM_CCR1) = 100;
    REG32(TIM3 + TIM_CCER) = 1;
    start_timer(TIM2, 2, 700, 0);
    start_timer(TIM3, 0, 333, DIR);
    start_timer(TIM4, 6, 90, CENTRE_ALIGNED);
    start_cycle_counter();
    REG32(SYSTICK_RVR) = 2999;
    REG32(SYSTICK_CSR) = SYSTICK_ENABLE | SYSTICK_TICKINT | SYSTICK_CLKSOURCE;
}

static void read_all(void)
{
    read_words(USART2 + USART_SR, USART2 + USART_DR);
    read_words(USART2 + USART_SR, USART2 + USART_SR);
    read_words(GPIOA + IDR, GPIOD + IDR);
    read_words(TIM2 + TIM_CNT, TIM3 + TIM_CNT);
    read_words(TIM4 + TIM_CNT, TIM4 + TIM_CR1);
    read_words(SYSTICK_CVR, DWT_CYCCNT);
    read_words(SYSTICK_CSR, BIT_OF(TIM2 + TIM_CNT, 0));
    read_words(UNDECLARED, BIT_OF(GPIOA + IDR, WAVE_PIN));
    read_words(GPIOB + ODR, GPIOD + ODR); /* the first has no clock */
    read_bytes(TIM2 + TIM_CNT, TIM3 + TIM_CNT);
    read_bytes(TIM2 + TIM_CNT + 1, DWT_CYCCNT);
    read_and_write(GPIOD + IDR, GPIOD + ODR, 0xf000);
    read_and_write(TIM2 + TIM_CNT, TIM2 + TIM_CNT, 0x3ff);
    read_and_write(TIM2 + TIM_SR, TIM2 + TIM_SR, 0);
}

/* At a rate whose ticks are no whole picoseconds, with SysTick on its other clock and unwatched. */
static void change_clocks(void)
{
    start_168_mhz();
    REG32(SYSTICK_RVR) = 199;
    REG32(SYSTICK_CSR) = SYSTICK_ENABLE;
}

#else

#define PORT (P0 + GPIO_IN)
#define COUNTER (RTC0 + RTC_COUNTER)

IRQ_HANDLER(TIMER1_IRQ)
{
    NRF(TIMER1, TIMER_COMPARE) = 0;
    NRF(P0, GPIO_OUT) ^= 1U << 4;
}

static void start(void)
{
    NRF(P0, NTH(GPIO_PIN_CNF, 4)) = 1; /* an output that can be read */
    NRF(P0, NTH(GPIO_PIN_CNF, 5)) = 1;
    NRF(TIMER1, TIMER_CC) = 300;
    NRF(TIMER1, SHORTS) = TIMER_COMPARE0_CLEAR;
    NRF(TIMER1, INTENSET) = INT(TIMER_COMPARE);
    NRF(TIMER1, TIMER_START) = 1;
    nvic_enable(TIMER1_IRQ);
    NRF(TIMER2, TIMER_CC) = 70;
    NRF(TIMER2, SHORTS) = TIMER_COMPARE0_CLEAR;
    NRF(TIMER2, TIMER_START) = 1;
    NRF(RTC0, RTC_PRESCALER) = 1;
    NRF(RTC0, RTC_START) = 1;
    NRF(UART0, UART_PSEL_RXD) = 25;
    NRF(UART0, UART_BAUDRATE) = UART_BAUD_115200;
    NRF(UART0, ENABLE) = UART_ENABLED;
    NRF(UART0, UART_STARTRX) = 1;
}

static void read_all(void)
{
    read_words(UART0 + UART_RXDRDY, UART0 + UART_RXD);
    read_words(P0 + GPIO_IN, RTC0 + RTC_COUNTER);
    read_bytes(RTC0 + RTC_COUNTER, RTC0 + RTC_COUNTER + 2);
    read_words(RTC0 + RTC_COUNTER, UART0 + 0x600);
    read_and_write(P0 + GPIO_IN, P0 + GPIO_OUT, 1U << 5);
    read_and_write(TIMER2 + TIMER_COMPARE, TIMER2 + TIMER_COMPARE, 0);
}

/* The RTC has had no clock so far. It is then left shortly before its overflow. */
static void change_clocks(void)
{
    lfclk_start();
    NRF(RTC0, RTC_TRIGOVRFLW) = 1;
}

#endif

int main(void)
{
    start();
    read_all();
    change_clocks();
    read_all();
    read_all();
    for (unsigned round = 0; round < LAST_ROUNDS; round++) {
        read_words(PORT, COUNTER);
    }
    semihost_print("read\n");
    return 0;
}
