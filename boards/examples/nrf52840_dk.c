/* The nRF52840 DK: UARTE0, which moves bytes by EasyDMA, on the pins of the virtual COM port. */
#include "board.h"
#include "serial.h"

#define CLOCK_TASKS_HFCLKSTART REGISTER(0x40000000)
#define CLOCK_EVENTS_HFCLKSTARTED REGISTER(0x40000100)

#define P0_OUTSET REGISTER(0x50000508)
#define P0_PIN_CNF(pin) REGISTER(0x50000700 + 4 * (pin))

#define UARTE_TASKS_STARTRX REGISTER(0x40002000)
#define UARTE_TASKS_STARTTX REGISTER(0x40002008)
#define UARTE_EVENTS_ENDRX REGISTER(0x40002110)
#define UARTE_EVENTS_ENDTX REGISTER(0x40002120)
#define UARTE_INTENSET REGISTER(0x40002304)
#define UARTE_ENABLE REGISTER(0x40002500)
#define UARTE_PSEL_TXD REGISTER(0x4000250c)
#define UARTE_PSEL_RXD REGISTER(0x40002514)
#define UARTE_BAUDRATE REGISTER(0x40002524)
#define UARTE_RXD_PTR REGISTER(0x40002534)
#define UARTE_RXD_MAXCNT REGISTER(0x40002538)
#define UARTE_TXD_PTR REGISTER(0x40002544)
#define UARTE_TXD_MAXCNT REGISTER(0x40002548)

enum {
    PIN_TX = 6,
    PIN_RX = 8,
    PIN_CNF_INPUT = 0,
    PIN_CNF_OUTPUT = 3,
    INTEN_ENDRX = 1 << 4,
    INTEN_ENDTX = 1 << 8,
    ENABLE_UARTE = 8,
    BAUDRATE_115200 = 0x01d60000,
    IRQ_UARTE0 = 2,
};

const char board_name[] = "the nRF52840 DK";

/* EasyDMA reaches only RAM. */
static volatile uint8_t outgoing;
static volatile uint8_t incoming;

void uart_init(void)
{
    /* The RC oscillator is not exact enough for a UART. */
    CLOCK_TASKS_HFCLKSTART = 1;
    while (CLOCK_EVENTS_HFCLKSTARTED == 0) {
    }
    P0_OUTSET = 1U << PIN_TX;
    P0_PIN_CNF(PIN_TX) = PIN_CNF_OUTPUT;
    P0_PIN_CNF(PIN_RX) = PIN_CNF_INPUT;

    UARTE_PSEL_TXD = PIN_TX;
    UARTE_PSEL_RXD = PIN_RX;
    UARTE_BAUDRATE = BAUDRATE_115200;
    UARTE_ENABLE = ENABLE_UARTE;
    UARTE_TXD_PTR = (uintptr_t)&outgoing;
    UARTE_TXD_MAXCNT = sizeof(outgoing);
    UARTE_RXD_PTR = (uintptr_t)&incoming;
    UARTE_RXD_MAXCNT = sizeof(incoming);
    UARTE_INTENSET = INTEN_ENDRX | INTEN_ENDTX;
    enable_irq(IRQ_UARTE0);
}

void uart_send(uint8_t byte)
{
    outgoing = byte;
    UARTE_TASKS_STARTTX = 1;
}

void uart_listen(void)
{
    UARTE_TASKS_STARTRX = 1;
}

static void uarte0_handler(void)
{
    if (UARTE_EVENTS_ENDTX != 0) {
        UARTE_EVENTS_ENDTX = 0;
        serial_sent();
    }
    if (UARTE_EVENTS_ENDRX != 0) {
        UARTE_EVENTS_ENDRX = 0;
        serial_received(incoming);
    }
}

DEVICE_VECTORS static const handler device_vectors[] = {[IRQ_UARTE0] = uarte0_handler};
