/* The nRF52840-QIAA, revision 2 (nRF52840 Product Specification 1.7). */
#include "boards/nrf_chips.h"
#include "sim/cpu/arm/cortex_m.h"

#define SERIES NRF52

static const struct cortex_m_config core = {
    .architecture = ARM_V7EM,
    .has_fpu = true,
    .has_vtor = true,
    .resets_on_lockup = true,
    .cpuid = 0x410fc241,
    .irq_count = 48,
    .priority_bits = 3,
    .mpu_regions = 8,
    .systick_calibration = 0xc0000000, /* no reference clock, and no calibration */
};

/* The identifiers and keys are arbitrary, and the same in every session. */
/* clang-format off */
static const uint32_t ficr[] = {
    NRF_WORD(0x010) = 4 * KIB, 256,                                   /* CODEPAGESIZE, CODESIZE */
    NRF_WORD(0x060) = 0x9b27e4d1, 0x36fa8c05,                         /* DEVICEID */
    NRF_WORD(0x080) = 0x2d71b9e3, 0xa4085cf6, 0x7e93d21a, 0xc15f6847, /* ER */
    NRF_WORD(0x090) = 0xf36c0a92, 0x58e1b74d, 0x0b9a35c8, 0x94d7fe60, /* IR */
    NRF_WORD(0x0a0) = UINT32_MAX, 0x41e86bd7, 0xffffe95a,             /* a random DEVICEADDR */
    NRF_WORD(0x100) = 0x52840, 0x41414430 /* AAD0 */, 0x2004 /* QI */, 256, 1024, /* INFO */
    NRF_WORD(0x130) = 8, 3,                   /* the chip and its revision, for start-up code */
    NRF_WORD(0x350) = 0xbb42319f, 0xbb42319f, 0xbb42319f,             /* PRODTEST */
    NRF_WORD(0x404) = 0x326, 0x348, 0x3aa, 0x40e, 0x4bd, 0x5a3,       /* TEMP.A */
    NRF_WORD(0x41c) = 0x3fef, 0x3fbe, 0x3fbe, 0x12, 0x124, 0x27c,     /* TEMP.B */
    NRF_WORD(0x434) = 0xe2, 0x00, 0x19, 0x3c, 0x50,                   /* TEMP.T */
    NRF_WORD(0x450) = 0x6c83d25f, 0x1ea7490b, 0xb5f0732e, 0x8d14c6a9, /* NFC */
};

/* The identifiers of the debug ROM table. */
static const uint32_t rom_table[] = {
    NRF_WORD(0xfd0) = 0x02,
    NRF_WORD(0xfe0) = 0x08, 0x40, 0x3c, 0x00,
    NRF_WORD(0xff0) = 0x0d, 0x10, 0x05, 0xb1,
};
/* clang-format on */

static const struct memory_config memories[] = {
    {"FLASH", MEMORY_FLASH, NRF_FLASH_BASE, 1 * MIB, NRF_FLASH, SECTORS({256, 4 * KIB})},
    {"RAM", MEMORY_RAM, NRF_RAM_BASE, 256 * KIB, .has_alias = true, .alias = 0x00800000},
    {"FICR", MEMORY_ROM, NRF_FICR_BASE, 4 * KIB, NRF_FACTORY(ficr)},
    {"UICR", MEMORY_FLASH, NRF_UICR_BASE, 4 * KIB, NRF_FLASH, SECTORS({1, 4 * KIB})},
    {"ROMTABLE", MEMORY_ROM, 0xf0000000, 4 * KIB, NRF_FACTORY(rom_table)},
};

enum {
    HCLK64M = 1,
    PCLK16M,
    LFCLK,
    WDTCLK,
};

static const struct clock_config clocks[] = {
    [HCLK64M] = {"HCLK64M", .hz = 64000000},
    [PCLK16M] = {"PCLK16M", .parent = HCLK64M, .divider = 4},
    [LFCLK] = {"LFCLK", .hz = 32768, .off = true},
    [WDTCLK] = {"WDTCLK", .hz = 32768},
};

static const struct nrf_power_clock_config start_up = {
    .hfxo_start_us = 104,
    .lfrc_start_us = 600,
    .lfxo_start_us = 250000,
};
static const struct nrf_nvmc_config flash = {
    .page_bytes = 4 * KIB,
    .write_us = 41,
    .erase_page_us = 85000,
    .erase_all_us = 169000,
};
static const struct nrf_gpio_config port0 = {.port = 0, .pins = 0xffffffff};
static const struct nrf_gpio_config port1 = {.port = 1, .pins = 0x0000ffff};
static const struct nrf_uart_config uart_and_uarte = {.has_uart = true, .has_uarte = true};
static const struct nrf_uart_config uarte = {.has_uarte = true};
static const struct nrf_serial_box_config spi_and_twi = {NRF_SPI | NRF_SPIM | NRF_TWI | NRF_TWIM};
static const struct nrf_serial_box_config spi = {NRF_SPI | NRF_SPIM};
static const struct nrf_serial_box_config spim = {NRF_SPIM};
static const struct nrf_timer_config small_timer = {.channels = 4, .bits = 32};
static const struct nrf_timer_config large_timer = {.channels = 6, .bits = 32};
static const struct nrf_rtc_config small_rtc = {.channels = 3};
static const struct nrf_rtc_config large_rtc = {.channels = 4};

static const struct device_config devices[] = {
    CORTEX_M_DEVICES(&core, "POWER_CLOCK", "POWER_CLOCK"),
    CORTEX_M_SYSTICK(&core, HCLK64M, NO_CLOCK),
    CORTEX_M_DEBUG_DEVICES(HCLK64M),
    {"PPI", &nrf_ppi, NRF_RANGE(31), .variant = SERIES, .clocks = {PCLK16M}},
    {"POWER_CLOCK", &nrf_power_clock, NRF_AT(0), .variant = SERIES,
     .clocks = {LFCLK, HCLK64M, WDTCLK}, NRF_POWER_LINKS, .parameters = &start_up},
    {"RADIO", &unmodelled_block, NRF_AT(1)},
    {"UARTE0", &nrf_uart, NRF_BLOCK(2, PCLK16M), .parameters = &uart_and_uarte},
    {"SPI0_TWI0", &nrf_serial_box, NRF_BLOCK(3, PCLK16M), .parameters = &spi_and_twi},
    {"SPI1_TWI1", &nrf_serial_box, NRF_BLOCK(4, PCLK16M), .parameters = &spi_and_twi},
    {"NFCT", &unmodelled_block, NRF_AT(5)},
    {"GPIOTE", &nrf_gpiote, NRF_BLOCK(6, PCLK16M)},
    {"SAADC", &nrf_saadc, NRF_BLOCK(7, PCLK16M)},
    {"TIMER0", &nrf_timer, NRF_BLOCK(8, PCLK16M), .parameters = &small_timer},
    {"TIMER1", &nrf_timer, NRF_BLOCK(9, PCLK16M), .parameters = &small_timer},
    {"TIMER2", &nrf_timer, NRF_BLOCK(10, PCLK16M), .parameters = &small_timer},
    {"RTC0", &nrf_rtc, NRF_AT(11), .variant = SERIES, .clocks = {LFCLK},
     .links = {[NRF_LINK_PPI] = "PPI", [NRF_LINK_RTC] = "RTC1"}, .parameters = &small_rtc},
    {"TEMP", &nrf_temp, NRF_BLOCK(12, PCLK16M)},
    {"RNG", &nrf_rng, NRF_BLOCK(13, PCLK16M)},
    {"ECB", &nrf_ecb, NRF_BLOCK(14, PCLK16M)},
    {"CCM_AAR", &unmodelled_block, NRF_AT(15)},
    {"WDT", &nrf_wdt, NRF_BLOCK(16, WDTCLK)},
    {"RTC1", &nrf_rtc, NRF_AT(17), .variant = SERIES, .clocks = {LFCLK},
     .links = {[NRF_LINK_PPI] = "PPI", [NRF_LINK_RTC] = "RTC2"}, .parameters = &large_rtc},
    {"QDEC", &unmodelled_block, NRF_AT(18)},
    {"COMP_LPCOMP", &unmodelled_block, NRF_AT(19)},
    {"EGU0", &nrf_egu, NRF_BLOCK(20, PCLK16M)},
    {"EGU1", &nrf_egu, NRF_BLOCK(21, PCLK16M)},
    {"EGU2", &nrf_egu, NRF_BLOCK(22, PCLK16M)},
    {"EGU3", &nrf_egu, NRF_BLOCK(23, PCLK16M)},
    {"EGU4", &nrf_egu, NRF_BLOCK(24, PCLK16M)},
    {"EGU5", &nrf_egu, NRF_BLOCK(25, PCLK16M)},
    {"TIMER3", &nrf_timer, NRF_BLOCK(26, PCLK16M), .parameters = &large_timer},
    {"TIMER4", &nrf_timer, NRF_BLOCK(27, PCLK16M), .parameters = &large_timer},
    {"PWM0", &nrf_pwm, NRF_BLOCK(28, PCLK16M)},
    {"PDM", &unmodelled_block, NRF_AT(29)},
    {"NVMC", &nrf_nvmc, NRF_RANGE(30), .variant = SERIES, .clocks = {HCLK64M},
     .links = {[NRF_LINK_CPU] = "CPU"}, .parameters = &flash},
    {"MWU", &unmodelled_block, NRF_AT(32)},
    {"PWM1", &nrf_pwm, NRF_BLOCK(33, PCLK16M)},
    {"PWM2", &nrf_pwm, NRF_BLOCK(34, PCLK16M)},
    {"SPI2", &nrf_serial_box, NRF_BLOCK(35, PCLK16M), .parameters = &spi},
    {"RTC2", &nrf_rtc, NRF_BLOCK(36, LFCLK), .parameters = &large_rtc},
    {"I2S", &unmodelled_block, NRF_AT(37)},
    {"FPU", &unmodelled_block, NRF_AT(38)},
    {"USBD", &unmodelled_block, NRF_AT(39)},
    {"UARTE1", &nrf_uart, NRF_BLOCK(40, PCLK16M), .parameters = &uarte},
    {"QSPI", &unmodelled_block, NRF_AT(41)},
    {"PWM3", &nrf_pwm, NRF_BLOCK(45, PCLK16M)},
    {"SPIM3", &nrf_serial_box, NRF_AT(47), .variant = SERIES | NRF_FAST_SPIM, .clocks = {PCLK16M},
     .links = {"PPI"}, .parameters = &spim},
    {"APB", &unmodelled_block, NRF_UNDOCUMENTED},
    /* The ports' registers begin at offset 0x504, so their ranges overlap; P0's is the smaller. */
    {"P0", &nrf_gpio, 0x50000000, 0x800, .variant = SERIES, NRF_GPIO_LINKS, .parameters = &port0},
    {"P1", &nrf_gpio, 0x50000300, 0xd00, .variant = SERIES, NRF_GPIO_LINKS, .parameters = &port1},
    {"CRYPTOCELL", &unmodelled_block, 0x5002a000, 0x2000, .irqs = {IRQ(42)}},
    /* The window onto the external flash. */
    {"QSPI_XIP", &unmodelled_block, 0x12000000, 128 * MIB, .parameters = NULL},
};

/* clang-format off */
static const char *const pin_names[] = {
    NRF_PORT0_PIN_NAMES, "P0_31",
    "P1_00", "P1_01", "P1_02", "P1_03", "P1_04", "P1_05", "P1_06", "P1_07",
    "P1_08", "P1_09", "P1_10", "P1_11", "P1_12", "P1_13", "P1_14", "P1_15",
};
/* clang-format on */

const struct chip chip_nrf52840 = {
    .name = "nRF52840",
    .cpu = &cortex_m4_cpu,
    .core_clock = HCLK64M,
    .memories = memories,
    .memory_count = COUNT_OF(memories),
    .clocks = clocks,
    .clock_count = COUNT_OF(clocks),
    .devices = devices,
    .device_count = COUNT_OF(devices),
    .pin_names = pin_names,
    .pin_count = COUNT_OF(pin_names),
};
