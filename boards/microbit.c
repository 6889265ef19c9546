/* The BBC micro:bit, version 1.3. */
#include "boards/boards.h"
#include "boards/nrf_chips.h"

enum {
    PIN_SCL = 0,
    PIN_SDA = 30,
};

/* An LED of the matrix lights while its row is high and its column low. The buttons connect their
 * pin to ground. The three rings have 10 megohm pull-ups, far weaker than a pad's own pulls. */
static const struct board_pin pins[] = {
    {"ROW1", 13, PULL_NONE},   {"ROW2", 14, PULL_NONE},   {"ROW3", 15, PULL_NONE},
    {"COL1", 4, PULL_NONE},    {"COL2", 5, PULL_NONE},    {"COL3", 6, PULL_NONE},
    {"COL4", 7, PULL_NONE},    {"COL5", 8, PULL_NONE},    {"COL6", 9, PULL_NONE},
    {"COL7", 10, PULL_NONE},   {"COL8", 11, PULL_NONE},   {"COL9", 12, PULL_NONE},
    {"BUTTON_A", 17, PULL_UP}, {"BUTTON_B", 26, PULL_UP}, {"BUTTON_RESET", 19, PULL_UP},
    {"RING0", 3, PULL_NONE},   {"RING1", 2, PULL_NONE},   {"RING2", 1, PULL_NONE},
    {"SCL", PIN_SCL, PULL_UP}, {"SDA", PIN_SDA, PULL_UP}, {"UART_TX", 24, PULL_NONE},
    {"UART_RX", 25, PULL_UP},
};

static const struct board_i2c_bus i2c_buses[] = {{"I2C", PIN_SCL, PIN_SDA}};

const struct board board_microbit = {
    .key = "microbit",
    .title = "BBC micro:bit v1.3",
    .chip = &chip_nrf51822,
    .pins = pins,
    .pin_count = COUNT_OF(pins),
    .i2c_buses = i2c_buses,
    .i2c_bus_count = COUNT_OF(i2c_buses),
};
