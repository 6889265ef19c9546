/* An interrupt-driven driver for USART2 at 115200 baud. It echoes its input, and sends '|' when the
 * line falls idle. */
#include "tests/firmware/stm32/chip.h"

enum {
    RING_BYTES = 64
};

struct ring {
    volatile uint8_t bytes[RING_BYTES];
    volatile uint32_t added;
    volatile uint32_t taken;
};

static struct ring received;
static struct ring to_send;

static bool is_empty(const struct ring *ring)
{
    return ring->added == ring->taken;
}

static void add(struct ring *ring, uint8_t byte)
{
    CHECK(ring->added - ring->taken < RING_BYTES);
    ring->bytes[ring->added % RING_BYTES] = byte;
    ring->added++;
}

static uint8_t take(struct ring *ring)
{
    uint8_t byte = ring->bytes[ring->taken % RING_BYTES];
    ring->taken++;
    return byte;
}

IRQ_HANDLER(USART2_IRQ)
{
    uint32_t status = REG32(USART2 + USART_SR);
    if (status & (RXNE | IDLE)) {
        uint8_t byte = REG8(USART2 + USART_DR);
        add(&received, status & RXNE ? byte : '|');
    }
    if (is_empty(&to_send)) {
        REG32(USART2 + USART_CR1) &= ~TXEIE;
    } else if (status & TXE) {
        REG32(USART2 + USART_DR) = take(&to_send);
    }
}

/* With interrupts disabled. */
static void send(uint8_t byte)
{
    add(&to_send, byte);
    REG32(USART2 + USART_CR1) |= TXEIE;
}

int main(void)
{
    start_168_mhz();
    REG32(RCC_AHB1ENR) |= GPIOAEN;
    REG32(RCC_APB1ENR) |= USART2EN;
    REG32(GPIOA + AFRL) = FUNCTION(2, 7) | FUNCTION(3, 7);
    REG32(GPIOA + MODER) |= ALTERNATE(2) | ALTERNATE(3);
    REG32(USART2 + USART_BRR) = 365;
    interrupts_disable();
    REG32(USART2 + USART_CR1) = UE | TE | RE | RXNEIE | IDLEIE;
    nvic_enable(USART2_IRQ);
    send('>');
    for (;;) {
        while (!is_empty(&received)) {
            send(take(&received));
        }
        wait_for_interrupt();
        interrupts_enable();
        interrupts_disable();
    }
}
