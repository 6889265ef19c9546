/* Takes lines from USART2 by interrupt, and does what the first letter of each says. */
#include "tests/firmware/stm32/chip.h"

#define RCC_AHB2ENR 0x40023834U
#define RNGEN (1U << 6)
#define RNG_CR 0x50060800U
#define RNG_SR 0x50060804U
#define RNG_DR 0x50060808U
#define RNG_ENABLE (1U << 2)
#define RNG_READY (1U << 0)

enum {
    LINE_BYTES = 64,
    LED_PIN = 12,
};

static volatile char line[LINE_BYTES];
static volatile uint32_t length;
static volatile bool has_line;
static bool polls;
volatile uint32_t sum;
const char *volatile mood = "calm";

IRQ_HANDLER(USART2_IRQ)
{
    char byte = (char)REG8(USART2 + USART_DR);
    line[length++ % LINE_BYTES] = byte;
    has_line = has_line || byte == '\n';
}

void SysTick_Handler(void)
{
}

static void send(const char *text)
{
    for (; *text != '\0'; text++) {
        wait_for(USART2 + USART_SR, TXE);
        REG32(USART2 + USART_DR) = (uint8_t)*text;
    }
}

__attribute__((noinline)) void answer(void)
{
    uint32_t total = 0;
    for (uint32_t i = 0; i < length; i++) {
        total += (uint8_t)line[i % LINE_BYTES];
    }
    sum = total;
    send(total % 2 == 0 ? "ok\n" : "no\n");
}

static void print_random_number(void)
{
    REG32(RCC_AHB2ENR) |= RNGEN;
    REG32(RNG_CR) = RNG_ENABLE;
    wait_for(RNG_SR, RNG_READY);
    semihost_print_hex(REG32(RNG_DR));
}

static void obey(char command)
{
    switch (command) {
    case 'C': /* chatter, of which only the start differs */
        semihost_print_decimal((uint8_t)line[1] % 2);
        for (int i = 0; i < 2000; i++) {
            semihost_print("fifty bytes that say nothing at all, once again \xff\n");
        }
        break;
    case 'E':
        semihost_exit(line[1] - '0');
    case 'F':
        __builtin_trap();
    case 'G': /* the port has no clock */
        REG32(GPIOB + MODER) = 1;
        break;
    case 'H':
        wait_for(RNG_SR, RNG_READY);
        break;
    case 'L':
        REG32(GPIOD + MODER) |= 1U << 2 * LED_PIN;
        REG32(GPIOD + ODR) = 1U << LED_PIN;
        mood = "lit";
        break;
    case 'P':
        polls = true;
        break;
    case 'R':
        print_random_number();
        break;
    case 'T':
        REG32(SYSTICK_RVR) = 168000 - 1;
        REG32(SYSTICK_CSR) = SYSTICK_ENABLE | SYSTICK_TICKINT | SYSTICK_CLKSOURCE;
        break;
    default:
        answer();
    }
}

static void await_line(void)
{
    while (polls && !has_line) {
    }
    interrupts_disable();
    while (!has_line) {
        wait_for_interrupt();
        interrupts_enable();
        interrupts_disable();
    }
    interrupts_enable();
}

int main(void)
{
    start_168_mhz();
    REG32(RCC_AHB1ENR) |= GPIOAEN | GPIODEN;
    REG32(RCC_APB1ENR) |= USART2EN;
    route_pin(GPIOA, 2, 7);
    route_pin(GPIOA, 3, 7);
    REG32(USART2 + USART_BRR) = 365;
    REG32(USART2 + USART_CR1) = UE | TE | RE | RXNEIE;
    nvic_enable(USART2_IRQ);
    for (;;) {
        await_line();
        char command = line[0];
        has_line = false;
        obey(command);
        length = 0;
    }
}
