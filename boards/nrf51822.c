/* The nRF51822-QFAA, revision 3 (nRF51 Series Reference Manual 3.0). */
#include "boards/nrf_chips.h"
#include "sim/cpu/arm/cortex_m.h"

static const struct cortex_m_config core = {
    .architecture = ARM_V6M,
    .resets_on_lockup = true,
    .cpuid = 0x410cc200,
    .irq_count = 32,
    .priority_bits = 2,
};

static const struct memory_config memories[] = {
    {"FLASH", MEMORY_FLASH, 0x00000000, 256 * KIB, .blank = 0xff, .no_dma = true},
    {"RAM", MEMORY_RAM, 0x20000000, 16 * KIB, .blank = 0},
    {"FICR", MEMORY_ROM, 0x10000000, 1 * KIB, .blank = 0xff, .no_dma = true},
    {"UICR", MEMORY_FLASH, 0x10001000, 1 * KIB, .blank = 0xff, .no_dma = true},
};

enum {
    HFCLK = 1,
    LFCLK,
};

static const struct clock_config clocks[] = {
    [HFCLK] = {"HFCLK", .hz = 16000000},
    [LFCLK] = {"LFCLK", .hz = 32768, .off = true},
};

static const struct device_config devices[] = {
    {"CPU", &cortex_m_core, .parameters = &core},
    {"NVIC", &cortex_m_nvic, 0xe000e100, 0x400, .parameters = &core},
    {"SCB", &cortex_m_scb, 0xe000e000, 0x1000, .parameters = &core},
    {"SEMIHOSTING", &semihosting, .parameters = NULL},
    {"CLOCK", &unmodelled_block, NRF_PERIPHERAL(0)},
    {"RADIO", &unmodelled_block, NRF_PERIPHERAL(1)},
    {"UART0", &unmodelled_block, NRF_PERIPHERAL(2)},
    {"TWI0", &unmodelled_block, NRF_PERIPHERAL(3)},
    {"TWI1", &unmodelled_block, NRF_PERIPHERAL(4)},
    {"GPIOTE", &unmodelled_block, NRF_PERIPHERAL(6)},
    {"ADC", &unmodelled_block, NRF_PERIPHERAL(7)},
    {"TIMER0", &unmodelled_block, NRF_PERIPHERAL(8)},
    {"TIMER1", &unmodelled_block, NRF_PERIPHERAL(9)},
    {"TIMER2", &unmodelled_block, NRF_PERIPHERAL(10)},
    {"RTC0", &unmodelled_block, NRF_PERIPHERAL(11)},
    {"TEMP", &unmodelled_block, NRF_PERIPHERAL(12)},
    {"RNG", &unmodelled_block, NRF_PERIPHERAL(13)},
    {"ECB", &unmodelled_block, NRF_PERIPHERAL(14)},
    {"CCM", &unmodelled_block, NRF_PERIPHERAL(15)},
    {"WDT", &unmodelled_block, NRF_PERIPHERAL(16)},
    {"RTC1", &unmodelled_block, NRF_PERIPHERAL(17)},
    {"QDEC", &unmodelled_block, NRF_PERIPHERAL(18)},
    {"LPCOMP", &unmodelled_block, NRF_PERIPHERAL(19)},
    {"NVMC", &unmodelled_block, NRF_PERIPHERAL(30)},
    {"PPI", &unmodelled_block, NRF_PERIPHERAL(31)},
    {"GPIO", &unmodelled_block, 0x50000000, 0x1000, .parameters = NULL},
    {"ROMTABLE", &unmodelled_block, 0xf0000000, 0x1000, .parameters = NULL},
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
