/* The blocks of Nordic's nRF51 and nRF52 chips, as chip tables use them. */
#pragma once

#include "sim/core/device.h"

/* The values of `device_config.variant`. */
enum {
    NRF51 = 1 << 0,
    NRF52 = 1 << 1,
    NRF_FAST_SPIM = 1 << 2, /* with NRF52: a serial box that has SPIM3's extras */
};

/* The places in `device_config.links`. Every block that has events is linked to PPI. */
enum {
    NRF_LINK_PPI,
    NRF_LINK_GPIOTE,                /* from a GPIO port */
    NRF_LINK_POWER,                 /* from a GPIO port */
    NRF_LINK_WDT,                   /* from POWER */
    NRF_LINK_CPU = NRF_LINK_WDT,    /* from NVMC */
    NRF_LINK_RTC = NRF_LINK_GPIOTE, /* from POWER to the first, and from each to the next */
};

/* A block's first clock is the 16 MHz peripheral clock, unless its line here says otherwise. */
extern const struct device_model nrf_adc;
extern const struct device_model nrf_ecb;
extern const struct device_model nrf_egu;
extern const struct device_model nrf_gpiote;
extern const struct device_model nrf_pwm;
extern const struct device_model nrf_rng;
extern const struct device_model nrf_saadc;
extern const struct device_model nrf_temp;
extern const struct device_model nrf_wdt; /* 32768 Hz, which the watchdog keeps running */

/* PPI comes before the other blocks in a chip's table, so that an event never reaches it at the
 * instant at which it is about to trigger tasks. */
extern const struct device_model nrf_ppi;

extern const struct device_model nrf_gpio;
struct nrf_gpio_config {
    uint8_t port;
    uint32_t pins; /* a bit for each pin that the package has */
};

/* Its clock is LFCLK. */
extern const struct device_model nrf_rtc;
struct nrf_rtc_config {
    uint8_t channels;
};

extern const struct device_model nrf_serial_box;
enum {
    NRF_SPI = 1 << 0,
    NRF_SPIM = 1 << 1,
    NRF_TWI = 1 << 2,
    NRF_TWIM = 1 << 3,
};
struct nrf_serial_box_config {
    uint8_t kinds; /* what ENABLE can make of it */
};

extern const struct device_model nrf_timer;
struct nrf_timer_config {
    uint8_t channels;
    uint8_t bits; /* the widest BITMODE that it has */
};

extern const struct device_model nrf_uart;
struct nrf_uart_config {
    bool has_uart;  /* ENABLE = 4 */
    bool has_uarte; /* ENABLE = 8 */
};

/* POWER and CLOCK. Its clocks are LFCLK, the core's and the watchdog's. */
extern const struct device_model nrf_power_clock;
struct nrf_power_clock_config {
    uint32_t hfxo_start_us; /* without the nRF52's debounce time */
    uint32_t lfrc_start_us;
    uint32_t lfxo_start_us;
};

/* The label that a board gives the pin of its 32768 Hz crystal, if it has one. */
#define NRF_LFXO_LABEL "XL1"

/* The flash controller. Its clock is the core's. */
extern const struct device_model nrf_nvmc;
struct nrf_nvmc_config {
    uint32_t page_bytes;
    uint32_t write_us;
    uint32_t erase_page_us;
    uint32_t erase_all_us;
};

/* Addresses that are the same on every chip. */
enum {
    NRF_FLASH_BASE = 0x00000000,
    NRF_FICR_BASE = 0x10000000,
    NRF_UICR_BASE = 0x10001000,
    NRF_RAM_BASE = 0x20000000,
    NRF_PERIPHERAL_BASE = 0x40000000,
};
