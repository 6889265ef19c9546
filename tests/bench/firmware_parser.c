/* A parser of the frames of frame.h, on the STM32F407's USART2 at 115200 baud. An interrupt moves
 * each byte between the UART and a ring, in both directions, and the main loop sleeps between them.
 */
#include "tests/bench/frame.h"
#include "tests/firmware/stm32/chip.h"

#define UART_IRQ 38

enum {
    RING_BYTES = 64,
    PIN_TX = 2,
    PIN_RX = 3,
    FUNCTION_USART2 = 7,
    BUS_HZ = 16000000,
    BAUD = 115200,
};

struct ring {
    uint8_t bytes[RING_BYTES];
    uint32_t head;
    uint32_t tail;
};

static volatile struct ring received;
static volatile struct ring to_send;

static bool ring_is_empty(const volatile struct ring *ring)
{
    return ring->head == ring->tail;
}

/* A full ring drops the byte. */
static void ring_put(volatile struct ring *ring, uint8_t byte)
{
    if (ring->head - ring->tail < RING_BYTES) {
        ring->bytes[ring->head % RING_BYTES] = byte;
        ring->head++;
    }
}

static uint8_t ring_take(volatile struct ring *ring)
{
    uint8_t byte = ring->bytes[ring->tail % RING_BYTES];
    ring->tail++;
    return byte;
}

IRQ_HANDLER(UART_IRQ)
{
    uint32_t status = REG32(USART2 + USART_SR);
    if ((status & RXNE) != 0) {
        ring_put(&received, (uint8_t)REG32(USART2 + USART_DR));
    }
    if ((status & TXE) != 0 && !ring_is_empty(&to_send)) {
        REG32(USART2 + USART_DR) = ring_take(&to_send);
        if (ring_is_empty(&to_send)) {
            REG32(USART2 + USART_CR1) &= ~TXEIE;
        }
    }
}

static void start_uart(void)
{
    REG32(RCC_AHB1ENR) |= GPIOAEN;
    REG32(RCC_APB1ENR) |= USART2EN;
    (void)REG32(RCC_APB1ENR);
    route_pin(GPIOA, PIN_TX, FUNCTION_USART2);
    route_pin(GPIOA, PIN_RX, FUNCTION_USART2);
    REG32(USART2 + USART_BRR) = (BUS_HZ + BAUD / 2) / BAUD;
    REG32(USART2 + USART_CR1) = UE | TE | RE | RXNEIE;
    nvic_enable(UART_IRQ);
}

static void send(const char *text)
{
    interrupts_disable();
    for (; *text != '\0'; text++) {
        ring_put(&to_send, (uint8_t)*text);
    }
    REG32(USART2 + USART_CR1) |= TXEIE;
    interrupts_enable();
}

static uint8_t next_byte(void)
{
    while (ring_is_empty(&received)) {
        interrupts_disable();
        if (ring_is_empty(&received)) {
            wait_for_interrupt();
        }
        interrupts_enable();
    }
    return ring_take(&received);
}

static void send_receipt(uint16_t receipt)
{
    char line[] = "0000\n";
    for (unsigned i = 0; i < 4; i++) {
        line[i] = "0123456789abcdef"[receipt >> (12 - 4 * i) & 0xf];
    }
    send(line);
}

/* Where an application would find it. */
static volatile uint8_t payload[FRAME_MAX_PAYLOAD_BYTES];

static void serve_frame(void)
{
    while (next_byte() != FRAME_START) {
    }
    uint8_t address = next_byte();
    uint8_t sequence = next_byte();
    uint8_t length = next_byte();
    if (length > FRAME_MAX_PAYLOAD_BYTES) {
        send(PARSER_REFUSAL);
        return;
    }
    uint16_t crc = frame_crc_add(FRAME_CRC_INITIAL, length);
    for (unsigned i = 0; i < length; i++) {
        payload[i] = next_byte();
        crc = frame_crc_add(crc, payload[i]);
    }
    uint8_t high = next_byte();
    if ((high << 8 | next_byte()) == crc) {
        send_receipt(frame_receipt(address, sequence, crc));
    } else {
        send(PARSER_REFUSAL);
    }
}

int main(void)
{
    start_uart();
    send(PARSER_GREETING);
    for (;;) {
        serve_frame();
    }
}
