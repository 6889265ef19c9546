/* The nRF51822-QFAA, revision 3 (nRF51 Series Reference Manual 3.0). */
#include "boards/nrf_chips.h"
#include "sim/cpu/arm/cortex_m.h"

#define SERIES NRF51

static const struct cortex_m_config core = {
    .architecture = ARM_V6M,
    .resets_on_lockup = true,
    .cpuid = 0x410cc200,
    .irq_count = 32,
    .priority_bits = 2,
};

/* The identifiers and keys are arbitrary, and the same in every session. */
/* clang-format off */
static const uint32_t ficr[] = {
    NRF_WORD(0x010) = 1 * KIB, 256,                                   /* CODEPAGESIZE, CODESIZE */
    NRF_WORD(0x028) = UINT32_MAX, UINT32_MAX,                         /* CLENR0, PPFC */
    NRF_WORD(0x034) = 2, 8 * KIB, 8 * KIB, UINT32_MAX, UINT32_MAX,    /* the blocks of RAM */
    NRF_WORD(0x05c) = 0xffff0072,                                     /* CONFIGID */
    NRF_WORD(0x060) = 0x5e1d7a93, 0xc40b62f8,                         /* DEVICEID */
    NRF_WORD(0x080) = 0x8f3a61c5, 0x27d9e04b, 0xb1568dfa, 0x4ce273a9, /* ER */
    NRF_WORD(0x090) = 0x19b4c86e, 0xe7025f31, 0x6ad3914c, 0xd85f2b07, /* IR */
    NRF_WORD(0x0a0) = UINT32_MAX, 0x73c9a51e, 0xffffd24b,             /* a random DEVICEADDR */
    NRF_WORD(0x0ac) = UINT32_MAX,                                     /* OVERRIDEEN */
};

/* Start-up code tells the revision from the identifiers of the debug ROM table. */
static const uint32_t rom_table[] = {
    NRF_WORD(0xfd0) = 0x02,
    NRF_WORD(0xfe0) = 0x01, 0x40, 0x9c, 0x00,
    NRF_WORD(0xff0) = 0x0d, 0x10, 0x05, 0xb1,
};
/* clang-format on */

static const struct memory_config memories[] = {
    {"FLASH", MEMORY_FLASH, NRF_FLASH_BASE, 256 * KIB, NRF_FLASH, SECTORS({256, 1 * KIB})},
    {"RAM", MEMORY_RAM, NRF_RAM_BASE, 16 * KIB, .blank = 0},
    {"FICR", MEMORY_ROM, NRF_FICR_BASE, 1 * KIB, NRF_FACTORY(ficr)},
    {"UICR", MEMORY_FLASH, NRF_UICR_BASE, 1 * KIB, NRF_FLASH, SECTORS({1, 1 * KIB})},
    {"ROMTABLE", MEMORY_ROM, 0xf0000000, 4 * KIB, NRF_FACTORY(rom_table)},
};

enum {
    HFCLK = 1,
    LFCLK,
    WDTCLK,
};

static const struct clock_config clocks[] = {
    [HFCLK] = {"HFCLK", .hz = 16000000},
    [LFCLK] = {"LFCLK", .hz = 32768, .off = true},
    [WDTCLK] = {"WDTCLK", .hz = 32768},
};

static const struct nrf_power_clock_config start_up = {
    .hfxo_start_us = 800,
    .lfrc_start_us = 390,
    .lfxo_start_us = 300000,
};
static const struct nrf_nvmc_config flash = {
    .page_bytes = 1 * KIB,
    .write_us = 46,
    .erase_page_us = 22300,
    .erase_all_us = 22300,
};
static const struct nrf_gpio_config port = {.port = 0, .pins = 0x7fffffff};
static const struct nrf_uart_config uart = {.has_uart = true};
static const struct nrf_serial_box_config spi_and_twi = {NRF_SPI | NRF_TWI};
static const struct nrf_timer_config wide_timer = {.channels = 4, .bits = 32};
static const struct nrf_timer_config narrow_timer = {.channels = 4, .bits = 16};
static const struct nrf_rtc_config small_rtc = {.channels = 3};
static const struct nrf_rtc_config large_rtc = {.channels = 4};

static const struct device_config devices[] = {
    /* Its MPU has no regions, and so is not there. */
    CORTEX_M_DEVICES(&core, "POWER_CLOCK", "POWER_CLOCK"),
    {"PPI", &nrf_ppi, NRF_RANGE(31), .variant = SERIES, .clocks = {HFCLK}},
    {"POWER_CLOCK", &nrf_power_clock, NRF_AT(0), .variant = SERIES,
     .clocks = {LFCLK, HFCLK, WDTCLK}, NRF_POWER_LINKS, .parameters = &start_up},
    {"RADIO", &unmodelled_block, NRF_AT(1)},
    {"UART0", &nrf_uart, NRF_BLOCK(2, HFCLK), .parameters = &uart},
    {"SPI0_TWI0", &nrf_serial_box, NRF_BLOCK(3, HFCLK), .parameters = &spi_and_twi},
    {"SPI1_TWI1", &nrf_serial_box, NRF_BLOCK(4, HFCLK), .parameters = &spi_and_twi},
    {"GPIOTE", &nrf_gpiote, NRF_BLOCK(6, HFCLK)},
    {"ADC", &nrf_adc, NRF_BLOCK(7, HFCLK)},
    {"TIMER0", &nrf_timer, NRF_BLOCK(8, HFCLK), .parameters = &wide_timer},
    {"TIMER1", &nrf_timer, NRF_BLOCK(9, HFCLK), .parameters = &narrow_timer},
    {"TIMER2", &nrf_timer, NRF_BLOCK(10, HFCLK), .parameters = &narrow_timer},
    {"RTC0", &nrf_rtc, NRF_AT(11), .variant = SERIES, .clocks = {LFCLK},
     .links = {[NRF_LINK_PPI] = "PPI", [NRF_LINK_RTC] = "RTC1"}, .parameters = &small_rtc},
    {"TEMP", &nrf_temp, NRF_BLOCK(12, HFCLK)},
    {"RNG", &nrf_rng, NRF_BLOCK(13, HFCLK)},
    {"ECB", &nrf_ecb, NRF_BLOCK(14, HFCLK)},
    {"CCM_AAR", &unmodelled_block, NRF_AT(15)},
    {"WDT", &nrf_wdt, NRF_BLOCK(16, WDTCLK)},
    {"RTC1", &nrf_rtc, NRF_BLOCK(17, LFCLK), .parameters = &large_rtc},
    {"QDEC", &unmodelled_block, NRF_AT(18)},
    {"LPCOMP", &unmodelled_block, NRF_AT(19)},
    {"NVMC", &nrf_nvmc, NRF_RANGE(30), .variant = SERIES, .clocks = {HFCLK},
     .links = {[NRF_LINK_CPU] = "CPU"}, .parameters = &flash},
    {"APB", &unmodelled_block, NRF_UNDOCUMENTED},
    {"GPIO", &nrf_gpio, 0x50000000, 0x1000, .variant = SERIES, NRF_GPIO_LINKS, .parameters = &port},
};

static const char *const pin_names[] = {NRF_PORT0_PIN_NAMES};

const struct chip chip_nrf51822 = {
    .name = "nRF51822",
    .cpu = &cortex_m0_cpu,
    .core_clock = HFCLK,
    .memories = memories,
    .memory_count = COUNT_OF(memories),
    .clocks = clocks,
    .clock_count = COUNT_OF(clocks),
    .devices = devices,
    .device_count = COUNT_OF(devices),
    .pin_names = pin_names,
    .pin_count = COUNT_OF(pin_names),
};
