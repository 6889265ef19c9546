/* An interrupt-driven driver for UART, which echoes its input in upper case. */
#include "tests/firmware/nordic/nrf.h"

static uint8_t queue[256];
static uint8_t head;
static uint8_t tail;
static bool sending;

static void send_next(void)
{
    if (!sending && tail != head) {
        sending = true;
        NRF(UART0, UART_TXD) = queue[tail++];
    }
}

IRQ_HANDLER(UART0_IRQ)
{
    while (NRF(UART0, UART_RXDRDY) != 0) {
        NRF(UART0, UART_RXDRDY) = 0;
        uint8_t byte = NRF(UART0, UART_RXD);
        queue[head++] = byte >= 'a' && byte <= 'z' ? byte - 'a' + 'A' : byte;
    }
    if (NRF(UART0, UART_TXDRDY) != 0) {
        NRF(UART0, UART_TXDRDY) = 0;
        sending = false;
    }
    send_next();
}

int main(void)
{
    NRF(UART0, UART_PSEL_TXD) = BY_CHIP(24, 6);
    NRF(UART0, UART_PSEL_RXD) = BY_CHIP(25, 8);
    NRF(UART0, UART_BAUDRATE) = UART_BAUD_115200;
    NRF(UART0, ENABLE) = UART_ENABLED;
    NRF(UART0, INTENSET) = INT(UART_RXDRDY) | INT(UART_TXDRDY);
    NRF(UART0, UART_STARTTX) = 1;
    NRF(UART0, UART_STARTRX) = 1;
    nvic_enable(UART0_IRQ);
    for (;;) {
        wait_for_interrupt();
    }
}
