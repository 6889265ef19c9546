/* An interrupt-driven driver for UARTE, which echoes its input in upper case. A shortcut keeps the
 * receiver going round a ring, and each transmission takes all that has come. */
#include "tests/firmware/nordic/nrf.h"

enum {
    RING_BYTES = 64
};

static uint8_t ring[RING_BYTES];
static uint32_t prepared;
static uint32_t received;
static uint32_t sent;
static bool sending;

static void send_next(void)
{
    if (sending || sent == received) {
        return;
    }
    uint32_t to_end = RING_BYTES - sent % RING_BYTES;
    NRF(UART0, UART_TXD_PTR) = (uint32_t)&ring[sent % RING_BYTES];
    NRF(UART0, UART_TXD_MAXCNT) = received - sent < to_end ? received - sent : to_end;
    NRF(UART0, UART_STARTTX) = 1;
    sending = true;
}

static bool take_event(uint32_t event)
{
    if (NRF(UART0, event) == 0) {
        return false;
    }
    NRF(UART0, event) = 0;
    return true;
}

IRQ_HANDLER(UART0_IRQ)
{
    if (take_event(UART_ENDRX)) {
        volatile uint8_t *byte = &ring[received++ % RING_BYTES];
        if (*byte >= 'a' && *byte <= 'z') {
            *byte -= 'a' - 'A';
        }
    }
    if (take_event(UART_RXSTARTED)) {
        NRF(UART0, UART_RXD_PTR) = (uint32_t)&ring[++prepared % RING_BYTES];
    }
    if (take_event(UART_ENDTX)) {
        sent += NRF(UART0, UART_TXD_AMOUNT);
        sending = false;
    }
    send_next();
}

int main(void)
{
    NRF(UART0, UART_PSEL_TXD) = 6;
    NRF(UART0, UART_PSEL_RXD) = 8;
    NRF(UART0, UART_BAUDRATE) = UARTE_BAUD_115200;
    NRF(UART0, ENABLE) = UARTE_ENABLED;
    NRF(UART0, SHORTS) = UART_ENDRX_STARTRX;
    NRF(UART0, INTEN) = INT(UART_ENDRX) | INT(UART_RXSTARTED) | INT(UART_ENDTX);
    NRF(UART0, UART_RXD_PTR) = (uint32_t)ring;
    NRF(UART0, UART_RXD_MAXCNT) = 1;
    NRF(UART0, UART_STARTRX) = 1;
    nvic_enable(UART0_IRQ);
    for (;;) {
        wait_for_interrupt();
    }
}
