/*
 * The serial box: SPI, SPIM, SPIS, TWI, TWIM and TWIS with one id are a single block, and share
 * its registers. ENABLE chooses a personality, each of which is a file that gives the registers
 * their behaviour and is listed in serial_box.c.
 */
#pragma once

#include "sim/devices/nordic/peripheral.h"

enum {
    TASK_STARTRX = 0x000,
    TASK_STARTTX = 0x008,
    TASK_STOP = 0x014,
    TASK_SUSPEND = 0x01c,
    TASK_RESUME = 0x020,

    BOX_PINS = 4,
};

#define INTEN_FIELDS(FIELD)      \
    FIELD(INTEN, STOPPED, 1, 1)  \
    FIELD(INTEN, RXDREADY, 2, 1) \
    FIELD(INTEN, TXDSENT, 7, 1)  \
    FIELD(INTEN, ERROR, 9, 1)    \
    FIELD(INTEN, BB, 14, 1)      \
    FIELD(INTEN, SUSPENDED, 18, 1)
FIELDS(INTEN);
#define SHORTS_FIELDS(FIELD)        \
    FIELD(SHORTS, BB_SUSPEND, 0, 1) \
    FIELD(SHORTS, BB_STOP, 1, 1)
FIELDS(SHORTS);
#define ERRORSRC_FIELDS(FIELD)     \
    FIELD(ERRORSRC, OVERRUN, 0, 1) \
    FIELD(ERRORSRC, ANACK, 1, 1)   \
    FIELD(ERRORSRC, DNACK, 2, 1)
FIELDS(ERRORSRC);

#define SERIAL_BOX_STATE(REG, REGS, VAR, VARS)                              \
    REG(TASKS_STARTRX, TASK_STARTRX, NRF_TASK)                              \
    REG(TASKS_STARTTX, TASK_STARTTX, NRF_TASK)                              \
    REG(TASKS_STOP, TASK_STOP, NRF_TASK)                                    \
    REG(TASKS_SUSPEND, TASK_SUSPEND, NRF_TASK)                              \
    REG(TASKS_RESUME, TASK_RESUME, NRF_TASK)                                \
    REG(EVENTS_STOPPED, 0x104, NRF_EVENT)                                   \
    REG(EVENTS_RXDREADY, 0x108, NRF_EVENT)                                  \
    REG(EVENTS_TXDSENT, 0x11c, NRF_EVENT)                                   \
    REG(EVENTS_ERROR, 0x124, NRF_EVENT)                                     \
    REG(EVENTS_BB, 0x138, NRF_EVENT)                                        \
    REG(EVENTS_SUSPENDED, 0x148, NRF_EVENT)                                 \
    REG(SHORTS, NRF_SHORTS_OFFSET, .rw = ALL_FIELDS(SHORTS), NAMED(SHORTS)) \
    NRF_INTERRUPT_REGS(REG)                                                 \
    REG(ERRORSRC, 0x4c4, .w1c = ALL_FIELDS(ERRORSRC), NAMED(ERRORSRC))      \
    REG(ENABLE, 0x500, .rw = 0xf, .written = enable_written)                \
    REGS(PSEL, 0x508, BOX_PINS, NRF_PSEL) /* numbered by the personality */ \
    REG(RXD, 0x518, .read = rxd_read)                                       \
    REG(TXD, 0x51c, .rw = 0xff, .written = txd_written)                     \
    REG(FREQUENCY, 0x524, .reset = 0x04000000, .rw = UINT32_MAX)            \
    REG(ADDRESS, 0x588, .rw = 0x7f)                                         \
    NRF_POWER_REG(REG)                                                      \
    VAR(uint8_t, phase) /* numbered by the personality; 0 is idle */        \
    VAR(uint64_t, phase_end_tick)                                           \
    VAR(uint8_t, requests) /* tasks that wait for the end of a byte */      \
    VAR(bool, reading)                                                      \
    VAR(bool, txd_full)                                                     \
    VAR(bool, rxd_full)                                                     \
    VAR(uint8_t, shifter)                                                   \
    VAR(uint8_t, target) /* ADDRESS as it was sent */                       \
    VARS(uint8_t, held_pins, BOX_PINS, .retained = true)
DEVICE_STATE(serial_box, SERIAL_BOX_STATE);

struct box_personality {
    uint32_t enable;    /* the value of ENABLE that chooses it */
    unsigned pin_count; /* it takes the pins of this many PSEL registers from their port */
    void (*task)(struct device *dev, unsigned task);
    /* Begins whatever can begin now. Returns the tick at which `finish` is due, or NEVER. */
    uint64_t (*proceed)(struct device *dev);
    void (*finish)(struct device *dev);
};

extern const struct box_personality nrf_twi_personality;
