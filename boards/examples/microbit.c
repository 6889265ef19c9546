/* The micro:bit: the nRF51822's UART, on the pins that go to the USB interface chip. */
#include "board.h"
#include "serial.h"

#define CLOCK_TASKS_HFCLKSTART REGISTER(0x40000000)
#define CLOCK_EVENTS_HFCLKSTARTED REGISTER(0x40000100)

#define GPIO_OUTSET REGISTER(0x50000508)
#define GPIO_PIN_CNF(pin) REGISTER(0x50000700 + 4 * (pin))

#define UART_TASKS_STARTRX REGISTER(0x40002000)
#define UART_TASKS_STARTTX REGISTER(0x40002008)
#define UART_EVENTS_RXDRDY REGISTER(0x40002108)
#define UART_EVENTS_TXDRDY REGISTER(0x4000211c)
#define UART_INTENSET REGISTER(0x40002304)
#define UART_INTENCLR REGISTER(0x40002308)
#define UART_ENABLE REGISTER(0x40002500)
#define UART_PSELTXD REGISTER(0x4000250c)
#define UART_PSELRXD REGISTER(0x40002514)
#define UART_RXD REGISTER(0x40002518)
#define UART_TXD REGISTER(0x4000251c)
#define UART_BAUDRATE REGISTER(0x40002524)

enum {
    PIN_TX = 24,
    PIN_RX = 25,
    PIN_CNF_INPUT = 0,
    PIN_CNF_OUTPUT = 3,
    INTEN_RXDRDY = 1 << 2,
    INTEN_TXDRDY = 1 << 7,
    ENABLE_UART = 4,
    BAUDRATE_115200 = 0x01d7e000,
    IRQ_UART = 2,
};

const char board_name[] = "the micro:bit";

void uart_init(void)
{
    /* The RC oscillator is not exact enough for a UART. */
    CLOCK_TASKS_HFCLKSTART = 1;
    while (CLOCK_EVENTS_HFCLKSTARTED == 0) {
    }
    GPIO_OUTSET = 1U << PIN_TX;
    GPIO_PIN_CNF(PIN_TX) = PIN_CNF_OUTPUT;
    GPIO_PIN_CNF(PIN_RX) = PIN_CNF_INPUT;

    UART_PSELTXD = PIN_TX;
    UART_PSELRXD = PIN_RX;
    UART_BAUDRATE = BAUDRATE_115200;
    UART_ENABLE = ENABLE_UART;
    UART_INTENSET = INTEN_TXDRDY;
    UART_TASKS_STARTTX = 1;
    UART_TASKS_STARTRX = 1;
    enable_irq(IRQ_UART);
}

void uart_send(uint8_t byte)
{
    UART_TXD = byte;
}

void uart_listen(void)
{
    UART_INTENSET = INTEN_RXDRDY;
}

static void uart_handler(void)
{
    if (UART_EVENTS_TXDRDY != 0) {
        UART_EVENTS_TXDRDY = 0;
        serial_sent();
    }
    if (UART_EVENTS_RXDRDY != 0 && (UART_INTENSET & INTEN_RXDRDY) != 0) {
        UART_INTENCLR = INTEN_RXDRDY;
        UART_EVENTS_RXDRDY = 0; /* first, as reading RXD may raise it for the next byte */
        serial_received((uint8_t)UART_RXD);
    }
}

DEVICE_VECTORS static const handler device_vectors[] = {[IRQ_UART] = uart_handler};
