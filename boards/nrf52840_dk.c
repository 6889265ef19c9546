/* Nordic's nRF52840 DK (PCA10056). */
#include "boards/boards.h"
#include "boards/nrf_chips.h"

/* The LEDs light when their pin is low. The buttons connect theirs to ground, and have no
 * resistor: firmware must turn on the pad's pull-up. */
static const struct board_pin pins[] = {
    {"LED1", NRF_PIN(0, 13), PULL_NONE},    {"LED2", NRF_PIN(0, 14), PULL_NONE},
    {"LED3", NRF_PIN(0, 15), PULL_NONE},    {"LED4", NRF_PIN(0, 16), PULL_NONE},
    {"BUTTON1", NRF_PIN(0, 11), PULL_NONE}, {"BUTTON2", NRF_PIN(0, 12), PULL_NONE},
    {"BUTTON3", NRF_PIN(0, 24), PULL_NONE}, {"BUTTON4", NRF_PIN(0, 25), PULL_NONE},
    {"UART_RTS", NRF_PIN(0, 5), PULL_NONE}, {"UART_TX", NRF_PIN(0, 6), PULL_NONE},
    {"UART_CTS", NRF_PIN(0, 7), PULL_DOWN}, {"UART_RX", NRF_PIN(0, 8), PULL_UP},
};

const struct board board_nrf52840_dk = {
    .key = "nrf52840_dk",
    .title = "Nordic nRF52840 DK",
    .chip = &chip_nrf52840,
    .pins = pins,
    .pin_count = COUNT_OF(pins),
};
