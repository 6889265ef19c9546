#include "port.h"

enum {
    BAUD = 115200,
    RING_BYTES = 256,
};

static volatile uint8_t ring[RING_BYTES];
static volatile unsigned put_count;
static volatile unsigned taken_count;

void port_init(uint32_t interrupts)
{
    usart2_route();
    USART2->BRR = (CORE_HZ + BAUD / 2) / BAUD;
    USART2->CR1 = USART_CR1_UE | USART_CR1_TE | USART_CR1_RE | interrupts;
    nvic_enable(USART2_IRQn);
}

void port_print(const char *text)
{
    for (; *text != '\0'; text++) {
        while ((USART2->SR & USART_SR_TXE) == 0) {
        }
        USART2->DR = *text;
    }
}

void ring_put(uint8_t byte)
{
    if (put_count - taken_count < RING_BYTES) {
        ring[put_count % RING_BYTES] = byte;
        put_count++;
    }
}

bool ring_is_empty(void)
{
    return put_count == taken_count;
}

uint8_t ring_take(void)
{
    uint8_t byte = ring[taken_count % RING_BYTES];
    taken_count++;
    return byte;
}

uint8_t ring_await(void)
{
    interrupts_disable();
    while (ring_is_empty()) {
        wait_for_interrupt();
        interrupts_enable();
        interrupts_disable();
    }
    interrupts_enable();
    return ring_take();
}

void tick_start(void)
{
    SysTick->LOAD = CYCLES_PER_MS - 1;
    SysTick->CTRL = SysTick_CTRL_ON;
}

const char *after_word(const char *line, const char *word)
{
    for (; *word != '\0'; word++, line++) {
        if (*line != *word) {
            return NULL;
        }
    }
    return line;
}
