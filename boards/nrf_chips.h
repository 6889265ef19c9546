/* Nordic's chips, and the shorthand that their tables share. */
#pragma once

#include "sim/devices/nordic/nordic.h"

extern const struct chip chip_nrf51822;
extern const struct chip chip_nrf52840;

/* The number of the pin that the manuals call P<port>.<index>. */
#define NRF_PIN(port, index) ((port)*32 + (index))

/* A peripheral's id gives both its address and its interrupt. */
#define NRF_RANGE(id) .base = NRF_PERIPHERAL_BASE + (id)*0x1000, .size = 0x1000
#define NRF_AT(id) NRF_RANGE(id), .irqs = {IRQ(id)}

/* A block with events, on one clock. The chip's file defines SERIES. */
#define NRF_BLOCK(id, clock) NRF_AT(id), .variant = SERIES, .clocks = {clock}, .links = {"PPI"}

/* The ids that no documented block has. Errata workarounds write to some of them. */
#define NRF_UNDOCUMENTED .base = NRF_PERIPHERAL_BASE, .size = 0x80000

#define NRF_GPIO_LINKS .links = {[NRF_LINK_GPIOTE] = "GPIOTE", [NRF_LINK_POWER] = "POWER_CLOCK"}
#define NRF_POWER_LINKS \
    .links = {[NRF_LINK_PPI] = "PPI", [NRF_LINK_RTC] = "RTC0", [NRF_LINK_WDT] = "WDT"}

#define NRF_FLASH .blank = 0xff, .no_dma = true, .controller = "NVMC"
#define NRF_FACTORY(words) \
    .blank = 0xff, .no_dma = true, .contents = (words), .contents_size = sizeof(words)

/* For the word at a byte offset, in an array of factory contents. */
#define NRF_WORD(offset) [(offset) / sizeof(uint32_t)]

/* clang-format off */
#define NRF_PORT0_PIN_NAMES                                                 \
    "P0_00", "P0_01", "P0_02", "P0_03", "P0_04", "P0_05", "P0_06", "P0_07", \
    "P0_08", "P0_09", "P0_10", "P0_11", "P0_12", "P0_13", "P0_14", "P0_15", \
    "P0_16", "P0_17", "P0_18", "P0_19", "P0_20", "P0_21", "P0_22", "P0_23", \
    "P0_24", "P0_25", "P0_26", "P0_27", "P0_28", "P0_29", "P0_30"
/* clang-format on */
